//! A repository's `config`: the format that it names, and merging it.
//!
//! Deleting a branch and any later `git config` would collide line by line, so it also merges by section.

use std::path::Path;

use bstr::ByteSlice;

use super::layout::is_inside_git_dir;
use crate::model::State;
use crate::store::Store;
use crate::text::git_config;

/// That of a repository with a work tree, or of one of its submodules.
pub(super) fn is_config(path: &Path) -> bool {
    let is_a_submodules = || is_inside_git_dir(path) && path.with_file_name("objects").is_dir();
    path.ends_with(".git/config") || path.ends_with("config") && is_a_submodules()
}

/// How a repository stores things. Git cannot read files of one format under a `config` that names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub hash: ObjectHash,
    pub refs: RefStorage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ObjectHash {
    Sha1,
    Sha256,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RefStorage {
    Files,
    Reftable,
}

impl ObjectHash {
    /// False for an object or a pack that is named by the other hash, and for an index of packs or commits.
    pub(super) fn may_name(self, inside_git_dir: &Path) -> bool {
        const SHA1_DIGITS: usize = 40;
        const FEWEST_DIGITS: usize = SHA1_DIGITS - 2;
        let name = inside_git_dir.file_name().unwrap_or_default();
        let name = name.as_encoded_bytes();
        let runs = name.split(|byte| !byte.is_ascii_hexdigit());
        match runs.map(<[u8]>::len).max().unwrap_or(0) {
            _ if !inside_git_dir.starts_with("objects") => true,
            ..FEWEST_DIGITS => !matches!(
                name,
                b"commit-graph" | b"commit-graph-chain" | b"multi-pack-index"
            ),
            FEWEST_DIGITS..=SHA1_DIGITS => self == Self::Sha1,
            _ => self == Self::Sha256,
        }
    }
}

impl Format {
    /// Git alone writes these two settings, and reads them from no included file.
    pub(super) fn named_in(config: &[u8]) -> Self {
        let has = |name: &str, wanted: &str| {
            git_config::value_of(config, "extensions", name)
                .is_some_and(|value| value == wanted.as_bytes())
        };
        Self {
            hash: if has("objectformat", "sha256") {
                ObjectHash::Sha256
            } else {
                ObjectHash::Sha1
            },
            refs: if has("refstorage", "reftable") {
                RefStorage::Reftable
            } else {
                RefStorage::Files
            },
        }
    }

    pub(super) fn on_disk(common_dir: &Path) -> Self {
        Self::named_in(&std::fs::read(common_dir.join("config")).unwrap_or_default())
    }

    pub(super) fn saved_in(store: &Store, config: &State) -> Option<Self> {
        let object = store.contents().object_of(config.node()?).ok()??;
        Some(Self::named_in(&object.read().ok()?))
    }

    /// A `config` that says this and nothing else.
    pub(super) fn config(self) -> String {
        let mut config = "[core]\nrepositoryformatversion = 1\n[extensions]\n".to_owned();
        if self.hash == ObjectHash::Sha256 {
            config.push_str("objectformat = sha256\n");
        }
        if self.refs == RefStorage::Reftable {
            config.push_str("refstorage = reftable\n");
        }
        config
    }
}

fn sections(config: &[u8]) -> Vec<Vec<u8>> {
    let lines: Vec<&[u8]> = config.lines_with_terminator().collect();
    lines
        .chunk_by(|_, next| !next.starts_with(b"["))
        .map(<[&[u8]]>::concat)
        .collect()
}

/// A three-way merge of lines, or failing that of whole sections.
pub(super) fn merge_config(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    crate::text::diff::merge_text(base, ours, theirs).or_else(|| {
        let [base, mut merged, theirs] = [base, ours, theirs].map(sections);
        for dropped in base.iter().filter(|section| !theirs.contains(section)) {
            merged.remove(merged.iter().position(|section| section == dropped)?);
        }
        for added in theirs.into_iter().filter(|section| !base.contains(section)) {
            match merged
                .iter()
                .find(|section| section.lines().next() == added.lines().next())
            {
                Some(namesake) if *namesake == added => {}
                None if merged.last().is_none_or(|last| last.ends_with(b"\n")) => {
                    merged.push(added)
                }
                _ => return None,
            }
        }
        Some(merged.concat())
    })
}
