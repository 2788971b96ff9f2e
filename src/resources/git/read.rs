//! Reading a repository's state. Git is run only if one of the files behind that state has a new stamp.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use rusqlite::{OptionalExtension, params};
use rustix::fs::CWD;
use serde::{Deserialize, Serialize};

use super::{Git, Repository, SYMBOLIC};
use crate::disk;
use crate::model::{Change, Hash, State, Subject, raw_path};
use crate::store::Store;
use crate::store::content::{Contents, Listing, NewPages};
use crate::store::index::{self, Packed};

pub(super) const STASH_REF: &str = "refs/stash";
/// Starts the name of a stash entry in the listing of refs.
const STASH_ENTRY: &[u8] = b"stash/";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub repository: Repository,
    refs: Answer,
    index: Answer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Answer {
    listing: Hash,
    /// Folders that are named like build folders but hold tracked files.
    build_folders: Vec<BString>,
}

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
            path.read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|entry| self.add(&entry.path()));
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

        let skip_dirs = &store.settings.skip_dirs;
        let index_file = [git_dir.join("index")];
        let of_index = Fingerprint::of(&index_file, skip_dirs.join(",").as_bytes());
        let read_index = || {
            git.index()
                .map(|index| (build_folders_in(&index, skip_dirs), index))
                .map(|(folders, index)| (index, folders))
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
        let Repository {
            work_tree,
            git_dir,
            common_dir,
        } = &self.repository;
        let change = |subject, old: Option<BString>, new: Option<BString>| {
            Change::new(
                subject,
                old.map_or(State::Absent, State::Value),
                new.map_or(State::Absent, State::Value),
            )
        };
        let mut changes = Vec::new();
        for (name, old, new) in
            contents.differences(Some(&self.refs.listing), Some(&later.refs.listing))?
        {
            let is_per_worktree = ["HEAD", "refs/bisect/", "refs/worktree/", "refs/rewritten/"]
                .iter()
                .any(|own| name.starts_with_str(own));
            let git_dir = if is_per_worktree { git_dir } else { common_dir }.clone();
            match name.strip_prefix(STASH_ENTRY) {
                // It only moved up or down the list.
                Some(_) if old.is_some() && new.is_some() => {}
                Some(commit) => changes.push(change(
                    Subject::Stash {
                        git_dir,
                        commit: commit.into(),
                    },
                    old,
                    new,
                )),
                None => changes.push(change(Subject::Ref { git_dir, name }, old, new)),
            }
        }
        for (name, old, new) in
            contents.differences(Some(&self.index.listing), Some(&later.index.listing))?
        {
            let path = work_tree.join(raw_path::from_bytes(&name));
            changes.push(change(
                Subject::Staged {
                    git_dir: git_dir.clone(),
                    name,
                    path,
                },
                old,
                new,
            ));
        }
        Ok(changes)
    }
}

/// The latest moment at which a subject of a repository can have changed, in nanoseconds.
pub(super) fn changed_no_later_than(subject: &Subject) -> i64 {
    let file = match subject {
        Subject::Ref { git_dir, name } => git_dir.join(raw_path::from_bytes(name)),
        Subject::Stash { git_dir, .. } => git_dir.join("logs").join(STASH_REF),
        Subject::Staged { git_dir, .. } => git_dir.join("index"),
        _ => return i64::MAX,
    };
    disk::stat_at(CWD, file.as_os_str())
        .ok()
        .flatten()
        .map_or(i64::MAX, |file| file.stamp.ctime)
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
    let (db, digest) = (&store.db, fingerprint.hasher.finalize());
    let mut select =
        db.prepare_cached("SELECT answer FROM git_reads WHERE file = ? AND fingerprint = ?")?;
    if let Some(Packed(answer)) = select
        .query_row(params![raw_path::bytes(file), digest.as_bytes()], |row| {
            row.get(0)
        })
        .optional()?
    {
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
    index::write(db, || {
        store.contents().insert_pages(&pages)?;
        if fingerprint.is_settled {
            db.execute(
                "INSERT OR REPLACE INTO git_reads VALUES (?, ?, ?)",
                params![raw_path::bytes(file), digest.as_bytes(), Packed(&answer)],
            )?;
        }
        Ok(Some(answer))
    })
}

/// Each file whose reading is cached, with the listing that the cache names.
pub(crate) fn cached_listings(contents: Contents) -> Result<Vec<(PathBuf, Hash)>> {
    let mut select = contents.db.prepare("SELECT file, answer FROM git_reads")?;
    let rows = select.query_map([], |row| {
        Ok((
            raw_path::from_bytes(row.get_ref(0)?.as_blob()?).to_owned(),
            row.get::<_, Packed<Answer>>(1)?.0.listing,
        ))
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

pub(crate) fn drop_cached_readings(contents: Contents, file: &Path) -> Result<()> {
    contents.db.execute(
        "DELETE FROM git_reads WHERE file = ?",
        [raw_path::bytes(file)],
    )?;
    Ok(())
}

/// The value of a stash entry.
pub(super) struct StashEntry<'a> {
    /// Counted from the oldest.
    pub place: usize,
    pub message: &'a [u8],
}

impl<'a> StashEntry<'a> {
    pub(super) fn parse(value: &'a [u8]) -> Self {
        let (place, message) = value.split_once_str(" ").unwrap_or_default();
        Self {
            place: place.to_str_lossy().parse().unwrap_or(usize::MAX),
            message,
        }
    }
}

impl Git<'_> {
    /// HEAD, the refs and the stash entries.
    fn refs(&self) -> Result<Listing<BString>> {
        let mut listing: Listing<BString> = Vec::new();
        let symbolic = |target: &[u8]| BString::from([SYMBOLIC, target].concat());
        let mut head = None;
        for line in self
            .run(
                &[
                    "for-each-ref",
                    "--format=%(HEAD)%00%(objectname)%00%(refname)%00%(symref)",
                ],
                b"",
            )?
            .lines()
        {
            let [mark, id, name, target] = line.split_str("\0").collect::<Vec<_>>()[..] else {
                continue;
            };
            if mark == b"*" {
                head = Some(symbolic(name));
            }
            // With its log expired, the stash is just a ref.
            let stash = if name == STASH_REF.as_bytes() {
                self.stash()?
            } else {
                Vec::new()
            };
            if stash.is_empty() {
                listing.push((
                    name.into(),
                    if target.is_empty() {
                        id.into()
                    } else {
                        symbolic(target)
                    },
                ));
            }
            for (place, (commit, message)) in stash.into_iter().enumerate() {
                listing.push((
                    [STASH_ENTRY, &commit].concat().into(),
                    [format!("{place} ").as_bytes(), &message].concat().into(),
                ));
            }
        }
        let head = match head.map_or_else(
            || {
                self.run(&["symbolic-ref", "-q", "HEAD"], b"")
                    .map(|name| symbolic(name.trim_ascii()))
            },
            Ok,
        ) {
            Ok(head) => head,
            Err(_) => self
                .run(&["rev-parse", "--verify", "HEAD"], b"")?
                .trim_ascii()
                .into(),
        };
        listing.push(("HEAD".into(), head));
        listing.sort();
        listing.dedup_by(|one, other| one.0 == other.0);
        Ok(listing)
    }

    /// Each entry's commit and message, oldest first. There must be a stash.
    pub(super) fn stash(&self) -> Result<Vec<(BString, BString)>> {
        let log = self.run(
            &["log", "--walk-reflogs", "--format=%H %gs", STASH_REF, "--"],
            b"",
        )?;
        Ok(log
            .lines()
            .rev()
            .filter_map(|line| line.split_once_str(" "))
            .map(|(commit, message)| (commit.into(), message.into()))
            .collect())
    }

    /// The present state of subjects of this git folder.
    pub(super) fn states_of(&self, subjects: &[&Subject]) -> Result<Vec<State>> {
        let is_staged = |subject: &&Subject| matches!(subject, Subject::Staged { .. });
        let index = if subjects.iter().any(is_staged) {
            self.index()?
        } else {
            Vec::new()
        };
        let refs = if subjects.iter().all(is_staged) {
            Vec::new()
        } else {
            self.refs()?
        };
        let state_in = |listing: &Listing<BString>, name: &[u8]| match listing
            .binary_search_by(|(other, _)| other.as_slice().cmp(name))
        {
            Ok(at) => State::Value(listing[at].1.clone()),
            Err(_) => State::Absent,
        };
        let state_of = |subject: &&Subject| match subject {
            Subject::Staged { name, .. } => state_in(&index, name),
            Subject::Ref { name, .. } => state_in(&refs, name),
            Subject::Stash { commit, .. } => state_in(&refs, &[STASH_ENTRY, commit].concat()),
            _ => State::Absent,
        };
        Ok(subjects.iter().map(state_of).collect())
    }
}
