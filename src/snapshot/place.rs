//! Where a folder lies, as far as that says how hard its files are to replace.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;

use super::Reach;
use crate::model::{Body, Node};
use crate::settings::Settings;
use crate::store::content::Listing;

/// Folders that tools fill again by themselves. They are saved last.
const CACHE_FOLDERS: [&str; 16] = [
    ".cache",
    "Caches",
    ".npm",
    ".cargo",
    ".rustup",
    ".pyenv",
    ".nvm",
    ".m2",
    ".bun",
    ".conda",
    "miniconda3",
    "anaconda3",
    "site-packages",
    ".vscode-server",
    ".Trash",
    "Trash",
];

/// How hard something is to replace, hardest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Working,
    GitObjects,
    Build,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub tier: Tier,
    pub depth: usize,
    pub in_git_dir: bool,
}

pub(super) fn is_build_name(name: &[u8], settings: &Settings) -> bool {
    settings
        .skip_dirs
        .iter()
        .any(|skipped| skipped.as_bytes() == name)
}

impl Place {
    /// The names of the symbolic links among a folder's entries that may lead out of the project.
    pub(super) fn links_out(self, entries: &Listing<Node>) -> impl Iterator<Item = &BString> {
        let leads_out = move |text: &BString| {
            let steps_up = text
                .split(|byte| *byte == b'/')
                .filter(|part| *part == b"..");
            self.tier == Tier::Working && (text.starts_with(b"/") || steps_up.count() > self.depth)
        };
        entries
            .iter()
            .filter(move |(_, node)| matches!(&node.body, Body::Link(text) if leads_out(text)))
            .map(|(name, _)| name)
    }

    pub(super) fn below(self, name: &[u8], settings: &Settings) -> Self {
        let is_cache = || CACHE_FOLDERS.iter().any(|cache| cache.as_bytes() == name);
        let tier = match name {
            b"objects" if self.in_git_dir => Tier::GitObjects,
            _ if self.in_git_dir => Tier::Working,
            _ if is_build_name(name, settings) || is_cache() => Tier::Build,
            _ => Tier::Working,
        };
        Self {
            tier: tier.max(self.tier),
            depth: self.depth + 1,
            in_git_dir: self.in_git_dir || name == b".git",
        }
    }
}

pub(super) fn root_place(root: &Path, reach: Reach, settings: &Settings) -> Place {
    let mut place = Place {
        tier: Tier::Working,
        depth: 0,
        in_git_dir: root.iter().any(|name| name.as_bytes().ends_with(b".git")),
    };
    // Among many targets, as in `rm -rf ~/.*` or `rm -rf target/*`, a cache must wait its turn too.
    if reach.is_named() {
        let names = [root.parent().and_then(Path::file_name), root.file_name()];
        for name in names.into_iter().flatten() {
            place = place.below(name.as_bytes(), settings);
        }
    }
    Place { depth: 0, ..place }
}
