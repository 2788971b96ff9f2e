//! Renames that cannot overwrite, and the check of what came out.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::RenameFlags;
use rustix::io::Errno;

use crate::disk;
use crate::model::{Hash, Node};

pub(super) fn raced() -> io::Error {
    io::Error::other("it was written to while the restore was under way, and was left as it is")
}

pub(super) fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&error)
}

/// Renames only if nothing has the new name.
pub(super) fn rename_into_void(parent: &OwnedFd, from: &OsStr, to: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(parent, from, parent, to, RenameFlags::NOREPLACE) {
        Err(Errno::EXIST) => Err(raced()),
        Err(error) if is_unsupported(error) => match disk::stat_at(parent, to)? {
            Some(_) => Err(raced()),
            None => Ok(rustix::fs::renameat(parent, from, parent, to)?),
        },
        renamed => Ok(renamed?),
    }
}

/// Whether `name` is the very entry that `found` describes, although a rename has changed its ctime.
pub(super) fn is_the_same_entry(parent: &OwnedFd, name: &OsStr, found: &Node) -> bool {
    let Ok(Some(seen)) = disk::stat_at(parent, name) else {
        return false;
    };
    if found.is_folder() {
        return seen.is_folder();
    }
    // Whatever was written to a held file is held too.
    let stamp_is_enough = found.settled || !found.is_file() || found.is_held();
    seen.mode == found.mode
        && seen.stamp.same_bytes(&found.stamp)
        && (stamp_is_enough || hash_of(parent, name) == found.content())
}

pub(super) fn hash_of(parent: &OwnedFd, name: &OsStr) -> Option<Hash> {
    let (file, node) = disk::open_file(parent, name).ok()?;
    disk::hash_file(&file, node.stamp.size).ok()
}
