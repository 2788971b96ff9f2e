//! Whether a path that a line removes may also be written to.
//!
//! Capture keeps a file that is only unlinked by a hard link, which a write would spoil. So entries
//! are compared by device and inode: no link, bind mount or change of case can hide a write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::git_folder::GitFolder;
use super::{Access, marked, paths};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(found: &Metadata) -> Self {
        Self {
            device: found.dev(),
            inode: found.ino(),
        }
    }
}

pub(super) fn is_file_or_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !found.is_dir())
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// The folder whose entries are reached through `path`, under a name that is no link.
pub(super) fn entered(path: &Path) -> PathBuf {
    let real = (!is_real_folder(path)).then(|| path.canonicalize().ok());
    real.flatten().unwrap_or_else(|| path.to_owned())
}

/// The existing files and folders that a line may write to.
#[derive(Default)]
pub(super) struct Writes {
    written: BTreeSet<Identity>,
    above_written: BTreeSet<Identity>,
    is_unbounded: bool,
    /// For each folder that was asked about, itself and those above it.
    ancestors: BTreeMap<PathBuf, Vec<Identity>>,
}

impl Writes {
    pub(super) fn add(&mut self, path: &Path, access: Access) {
        if matches!(access, Access::Unlink | Access::Likely) {
            return;
        }
        // What does not exist yet is no file that could be kept.
        let Ok(found) = path.metadata() else {
            return;
        };
        if found.is_dir() && access == Access::Entry {
            return;
        }
        self.is_unbounded |= found.is_file() && found.nlink() > 1;
        self.written.insert(Identity::of(&found));
        let real = if path.is_symlink() {
            entered(path)
        } else {
            path.to_owned()
        };
        let above = self.ancestors_of(&real);
        self.above_written.extend(above);
    }

    /// Git rewrites some of its own files in place.
    pub(super) fn add_repository(&mut self, folder: &Path) {
        if let Some(git) = GitFolder::around(&marked::from_path(folder)) {
            self.add(&marked::to_path(&git.common), Access::Write);
        }
    }

    /// For a line that gives files second names.
    pub(super) fn may_reach_anything(&mut self) {
        self.is_unbounded = true;
    }

    pub(super) fn may_reach(&mut self, path: &Path) -> bool {
        if self.written.is_empty() && !self.is_unbounded {
            return false;
        }
        let Some(found) = path
            .symlink_metadata()
            .ok()
            .filter(|found| !found.is_symlink())
        else {
            return false;
        };
        let own = Identity::of(&found);
        let above = self.ancestors_of(path);
        self.is_unbounded
            || self.written.contains(&own)
            || self.above_written.contains(&own)
            || above.iter().any(|folder| self.written.contains(folder))
    }

    fn ancestors_of(&mut self, path: &Path) -> Vec<Identity> {
        let folder = path.parent().unwrap_or(path);
        let look_up = || {
            let real = folder.canonicalize().unwrap_or_default();
            let found = real.ancestors().filter_map(|above| above.metadata().ok());
            found.map(|found| Identity::of(&found)).collect()
        };
        self.ancestors
            .entry(folder.to_owned())
            .or_insert_with(look_up)
            .clone()
    }
}

/// One call of `mv`. Its sources keep their inodes, so a write at the destination is a write to them.
pub(super) struct Move {
    pub(super) sources: Vec<PathBuf>,
    pub(super) destinations: Vec<PathBuf>,
}

/// Paths that may be written, also those that do not exist yet, spelled so that any two can be compared.
#[derive(Default)]
pub(super) struct WrittenPaths {
    spellings: BTreeSet<PathBuf>,
    has_dangling_link: bool,
}

/// With links resolved as far as it exists, and in one case. `None` if it passes a dangling link.
fn comparable(path: &Path) -> Option<PathBuf> {
    let existing = path
        .ancestors()
        .find(|above| above.symlink_metadata().is_ok())?;
    let real = existing
        .canonicalize()
        .ok()?
        .join(path.strip_prefix(existing).ok()?);
    Some(paths::tidy(&real.to_string_lossy().to_lowercase()).into())
}

impl WrittenPaths {
    pub(super) fn add(&mut self, path: &Path) {
        match comparable(path) {
            Some(spelling) => drop(self.spellings.insert(spelling)),
            None => self.has_dangling_link = true,
        }
    }

    /// Whether one of them is at, above or below `path`.
    pub(super) fn overlap(&self, path: &Path) -> bool {
        let Some(path) = comparable(path).filter(|_| !self.has_dangling_link) else {
            return true;
        };
        let next = self.spellings.range(path.clone()..).next();
        next.is_some_and(|next| next.starts_with(&path))
            || path.ancestors().any(|above| self.spellings.contains(above))
    }
}
