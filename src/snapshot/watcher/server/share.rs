//! The watchers' share of the user's inotify watches, most of which are left to editors.
//!
//! Each watcher locks a file, which makes it the project's only one. The file holds its process id
//! and how many watches it has.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::disk;
use crate::model::raw_path;
use crate::snapshot::watcher::Address;

pub(super) const LOCK: &str = "lock";

/// With more watches than this, a watcher would need more than 64 MB.
const MOST_WATCHES: usize = 150_000;

/// How many watches one watcher may have in all.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub for_folders: usize,
    /// Files get watches of their own only while the total stays within this.
    pub for_files: usize,
}

pub(super) struct Share {
    lock: File,
    path: PathBuf,
    limit: usize,
}

/// A container can have a lower limit than its machine.
pub(super) fn limit_of_user() -> io::Result<usize> {
    let read = |file: &str| std::fs::read_to_string(file).ok()?.trim().parse().ok();
    let files = [
        "/proc/sys/fs/inotify/max_user_watches",
        "/proc/sys/user/max_inotify_watches",
    ];
    let lowest = files.into_iter().filter_map(read).min();
    lowest.ok_or_else(|| io::Error::other("the limit of inotify watches cannot be read"))
}

impl Share {
    /// `None` if another watcher has the project.
    pub(super) fn claim(address: &Address, limit: usize) -> io::Result<Option<Self>> {
        let path = address.file(LOCK);
        let lock = disk::private_file().open(&path)?;
        // Other watchers lock it for a moment, to see whether its owner lives.
        if disk::wait_for_lock(Duration::from_millis(100), || lock.try_lock()).is_err() {
            return Ok(None);
        }
        let share = Self { lock, path, limit };
        share.declare(0);
        Ok(Some(share))
    }

    pub(super) fn declare(&self, watches: usize) {
        let line = format!("{:<10} {watches:<10}\n", std::process::id());
        let _ = self.lock.write_all_at(line.as_bytes(), 0);
    }

    pub(super) fn room(&self) -> Room {
        let of_others: usize = disk::entries_in(raw_path::parent(&self.path))
            .map(|file| file.path())
            .filter(|file| *file != self.path && file.extension() == Some(LOCK.as_ref()))
            .filter_map(|file| watches_of_living(&file))
            .sum();
        let left_of = |share: usize| share.saturating_sub(of_others).min(MOST_WATCHES);
        Room {
            for_folders: left_of(self.limit * 49 / 100),
            for_files: left_of(self.limit / 4),
        }
    }
}

fn watches_of_living(lock: &Path) -> Option<usize> {
    let file = File::open(lock).ok()?;
    if file.try_lock_shared().is_ok() {
        return None;
    }
    let line = io::read_to_string(file).ok()?;
    line.split_whitespace().nth(1)?.parse().ok()
}
