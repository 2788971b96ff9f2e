//! Reading a repository's state. Git is run only if one of the files behind that state has a new stamp.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use rustix::fs::CWD;

use super::refs::{STASH_REF, file_of, is_same};
use super::{Git, Repository};
use crate::disk;
use crate::model::{Answer, Change, Hash, Reading, State, Subject, raw_path};
use crate::store::Store;
use crate::store::content::{Contents, Listing, NewPages};

struct Fingerprint {
    hasher: blake3::Hasher,
    started_ns: i64,
    is_settled: bool,
}

impl Fingerprint {
    fn of(paths: &[PathBuf], extra: &[u8]) -> Self {
        let mut fingerprint = Self {
            hasher: blake3::Hasher::new(),
            started_ns: disk::now_ns(),
            is_settled: true,
        };
        fingerprint.hasher.update(extra);
        paths.iter().for_each(|path| fingerprint.add(path));
        fingerprint
    }

    fn add(&mut self, path: &Path) {
        let Ok(Some(node)) = disk::stat_at(CWD, path.as_os_str()) else {
            self.hasher.update(b"-");
            return;
        };
        let stamp = node.stamp;
        self.hasher.update(
            [
                stamp.inode as i64,
                stamp.size as i64,
                stamp.mtime,
                stamp.ctime,
            ]
            .map(i64::to_le_bytes)
            .as_flattened(),
        );
        self.is_settled &= disk::is_settled(&stamp, self.started_ns) && !node.is_link();
        if node.is_folder() {
            disk::entries_in(path).for_each(|entry| self.add(&entry.path()));
        }
    }
}

impl Reading {
    /// `None` if git cannot read the repository.
    pub(super) fn of(store: &Store, git: &Git, repository: &Repository) -> Result<Option<Self>> {
        let Repository {
            git_dir,
            common_dir,
            ..
        } = repository;
        let shared = ["refs", "packed-refs", "reftable", "logs/refs/stash"]
            .map(|name| common_dir.join(name));
        let own = ["HEAD", "refs", "reftable"].map(|name| git_dir.join(name));
        let own = &own[..if git_dir == common_dir { 1 } else { own.len() }];
        let of_refs = Fingerprint::of(&[&shared[..], own].concat(), b"");
        let Some(refs) = cached(store, &own[0], &of_refs, || Ok((git.refs()?, Vec::new())))? else {
            return Ok(None);
        };

        let skip_dirs = &store.settings().skip_dirs;
        let index_file = [git_dir.join("index")];
        let of_index = Fingerprint::of(&index_file, skip_dirs.join(",").as_bytes());
        let read_index = || {
            let index = git.index()?;
            let build_folders = build_folders_in(&index, skip_dirs);
            Ok((index, build_folders))
        };
        let Some(index) = cached(store, &index_file[0], &of_index, read_index)? else {
            return Ok(None);
        };

        Ok(Some(Self {
            repository: repository.clone(),
            refs,
            index,
        }))
    }

    pub(crate) fn tracked_build_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.index
            .build_folders
            .iter()
            .map(|folder| self.repository.work_tree.join(raw_path::from_bytes(folder)))
    }

    pub(crate) fn listings(&self) -> [Hash; 2] {
        [self.refs.listing, self.index.listing]
    }

    pub(crate) fn changes(&self, later: &Self, contents: Contents) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let mut add = |subject, old: Option<BString>, new: Option<BString>| {
            let [old, new] = [old, new].map(|value| value.map_or(State::Absent, State::Value));
            if !is_same(&subject, &old, &new) {
                changes.push(Change::new(subject, old, new));
            }
        };
        let differences = |old: &Answer, new: &Answer| {
            contents.differences(Some(&old.listing), Some(&new.listing))
        };
        for (name, old, new) in differences(&self.refs, &later.refs)? {
            add(self.repository.ref_subject(name), old, new);
        }
        for (name, old, new) in differences(&self.index, &later.index)? {
            add(self.repository.staged_subject(name), old, new);
        }
        Ok(changes)
    }
}

/// The latest moment at which a subject of a repository can have changed, in nanoseconds.
pub(super) fn changed_no_later_than(subject: &Subject) -> i64 {
    let file = match subject {
        Subject::Stash { git_dir, .. } => Some(git_dir.join("logs").join(STASH_REF)),
        _ => file_of(subject),
    };
    let node = file.and_then(|file| disk::stat_at(CWD, file.as_os_str()).ok()?);
    node.map_or(i64::MAX, |node| node.stamp.ctime)
}

fn build_folders_in(index: &Listing<BString>, skip_dirs: &[String]) -> Vec<BString> {
    let mut folders: Vec<&[u8]> = index
        .iter()
        .filter_map(|(name, _)| Some(name.rsplit_once_str("/")?.0))
        .collect();
    folders.dedup();
    let is_build_folder = |folder: &&Path| {
        folder
            .file_name()
            .is_some_and(|name| skip_dirs.iter().any(|skipped| name == skipped.as_str()))
    };
    let found = folders
        .into_iter()
        .flat_map(|folder| raw_path::from_bytes(folder).ancestors())
        .filter(is_build_folder);
    found
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(|folder| raw_path::bytes(folder).into())
        .collect()
}

fn cached(
    store: &Store,
    file: &Path,
    fingerprint: &Fingerprint,
    ask_git: impl FnOnce() -> Result<(Listing<BString>, Vec<BString>)>,
) -> Result<Option<Answer>> {
    let digest = fingerprint.hasher.finalize();
    if let Some(answer) = store.caches().reading(file, &digest)? {
        return Ok(Some(answer));
    }
    let Ok((listing, build_folders)) = ask_git() else {
        return Ok(None);
    };
    let mut pages = NewPages::default();
    let answer = Answer {
        listing: pages.add(&listing, |_| false),
        build_folders,
    };
    store.write(|| {
        store.contents().insert_pages(&pages)?;
        if fingerprint.is_settled {
            store.caches().set_reading(file, &digest, &answer)?;
        }
        Ok(Some(answer))
    })
}
