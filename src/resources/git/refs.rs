//! Asking git for HEAD, the refs and the stash, and naming the subjects that they are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::{Git, Repository, SYMBOLIC};
use crate::model::{State, Subject, raw_path};
use crate::store::content::Listing;

pub(super) const STASH_REF: &str = "refs/stash";
/// Starts the name of a stash entry in the listing of refs.
const STASH_ENTRY: &[u8] = b"stash/";
/// Each work tree has its own of these.
const PER_WORKTREE: [&str; 4] = ["HEAD", "refs/bisect/", "refs/worktree/", "refs/rewritten/"];

/// Each entry's commit and message, oldest first.
pub(super) type Stash = Vec<(BString, BString)>;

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

impl Repository {
    /// The subject behind a name in the listing of refs.
    pub(super) fn ref_subject(&self, name: BString) -> Subject {
        let is_own = PER_WORKTREE.iter().any(|own| name.starts_with_str(own));
        let git_dir = if is_own {
            self.git_dir.clone()
        } else {
            self.common_dir.clone()
        };
        match name.strip_prefix(STASH_ENTRY) {
            Some(commit) => Subject::Stash {
                git_dir,
                commit: commit.into(),
            },
            None => Subject::Ref { git_dir, name },
        }
    }

    /// The subject behind a name in the listing of the index.
    pub(super) fn staged_subject(&self, name: BString) -> Subject {
        Subject::Staged {
            git_dir: self.git_dir.clone(),
            path: self.work_tree.join(raw_path::from_bytes(&name)),
            name,
        }
    }
}

/// A stash entry is there or not, wherever in the list it has moved.
pub(super) fn is_same(subject: &Subject, one: &State, other: &State) -> bool {
    match subject {
        Subject::Stash { .. } => one.is_absent() == other.is_absent(),
        _ => one == other,
    }
}

/// The file that holds a subject, where refs are files.
pub(super) fn file_of(subject: &Subject) -> Option<PathBuf> {
    let name = match subject {
        Subject::Ref { name, .. } => raw_path::from_bytes(name),
        Subject::Stash { .. } => Path::new(STASH_REF),
        _ => Path::new("index"),
    };
    Some(subject.git_dir()?.join(name))
}

fn symbolic(target: &[u8]) -> BString {
    [SYMBOLIC, target].concat().into()
}

impl Git<'_> {
    /// HEAD, the refs and the stash entries.
    pub(super) fn refs(&self) -> Result<Listing<BString>> {
        self.refs_with(Self::stash)
    }

    pub(super) fn refs_with(
        &self,
        read_stash: impl Fn(&Self) -> Result<Stash>,
    ) -> Result<Listing<BString>> {
        let format = "--format=%(HEAD)%00%(objectname)%00%(refname)%00%(symref)";
        let mut listing: Listing<BString> = Vec::new();
        let mut head = None;
        for line in self.run(&["for-each-ref", format], b"")?.lines() {
            let [mark, id, name, target] = line.split_str("\0").collect::<Vec<_>>()[..] else {
                continue;
            };
            if mark == b"*" {
                head = Some(symbolic(name));
            }
            if name == STASH_REF.as_bytes() {
                let stash = read_stash(self)?;
                // With its log expired, the stash is just a ref.
                if !stash.is_empty() {
                    listing.extend(stash_listing(stash));
                    continue;
                }
            }
            let value = if target.is_empty() {
                id.into()
            } else {
                symbolic(target)
            };
            listing.push((name.into(), value));
        }
        let head = match head {
            Some(head) => head,
            None => self.unborn_or_detached_head()?,
        };
        listing.push(("HEAD".into(), head));
        listing.sort();
        listing.dedup_by(|one, other| one.0 == other.0);
        Ok(listing)
    }

    fn unborn_or_detached_head(&self) -> Result<BString> {
        if let Ok(branch) = self.run(&["symbolic-ref", "-q", "HEAD"], b"") {
            return Ok(symbolic(branch.trim_ascii()));
        }
        let commit = self.run(&["rev-parse", "--verify", "HEAD"], b"")?;
        Ok(commit.trim_ascii().into())
    }

    /// Those of the `leaving` branches that a work tree has checked out. One that shares no history with a branch
    /// that stays does not count: it was checked out before its first commit, and can be so again.
    pub(super) fn branches_in_use(&self, leaving: &BTreeSet<BString>) -> BTreeSet<BString> {
        let format = "--format=%(refname) %(worktreepath)";
        let list = self.run(&["for-each-ref", format, "refs/heads"], b"");
        let list = list.unwrap_or_default();
        let (going, staying): (Vec<_>, Vec<_>) = list
            .lines()
            .filter_map(|line| line.split_once_str(" "))
            .partition(|(name, _)| leaving.contains(name.as_bstr()));
        let shares_history = |branch: &[u8]| {
            let mut arguments = vec![&b"merge-base"[..], branch];
            arguments.extend(staying.iter().map(|(name, _)| *name));
            !staying.is_empty() && self.run_bytes(&arguments).is_ok()
        };
        going
            .into_iter()
            .filter(|(name, work_tree)| !work_tree.is_empty() && shares_history(name))
            .map(|(name, _)| name.into())
            .collect()
    }

    /// There must be a stash.
    pub(super) fn stash(&self) -> Result<Stash> {
        let arguments = ["log", "--walk-reflogs", "--format=%H %gs", STASH_REF, "--"];
        let log = self.run(&arguments, b"")?;
        let entries = log.lines().rev().filter_map(|it| it.split_once_str(" "));
        Ok(entries
            .map(|(commit, message)| (commit.into(), message.into()))
            .collect())
    }

    /// The present state of subjects of this git folder.
    pub(super) fn states_of(&self, subjects: &[&Subject]) -> Result<Vec<State>> {
        let is_staged = |subject: &&Subject| matches!(subject, Subject::Staged { .. });
        let mut index = Vec::new();
        let mut refs = Vec::new();
        if subjects.iter().any(is_staged) {
            index = self.index()?;
        }
        if !subjects.iter().all(is_staged) {
            refs = self.refs()?;
        }
        let state_of = |subject: &&Subject| match subject {
            Subject::Staged { name, .. } => state_in(&index, name),
            Subject::Ref { name, .. } => state_in(&refs, name),
            Subject::Stash { commit, .. } => state_in(&refs, &[STASH_ENTRY, commit].concat()),
            _ => State::Absent,
        };
        Ok(subjects.iter().map(state_of).collect())
    }
}

fn stash_listing(stash: Stash) -> impl Iterator<Item = (BString, BString)> {
    stash
        .into_iter()
        .enumerate()
        .map(|(place, (commit, message))| {
            let name = [STASH_ENTRY, &commit].concat();
            let value = [format!("{place} ").as_bytes(), &message].concat();
            (name.into(), value.into())
        })
}

fn state_in(listing: &Listing<BString>, name: &[u8]) -> State {
    match listing.binary_search_by(|(other, _)| other.as_slice().cmp(name)) {
        Ok(at) => State::Value(listing[at].1.clone()),
        Err(_) => State::Absent,
    }
}
