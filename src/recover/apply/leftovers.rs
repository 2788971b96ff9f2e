//! Clearing away staged names, without ever deleting a file of the user's that came out under one.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, Mode};

use super::metadata;
use super::op::{staged_name, staged_prefix};
use super::rename::{hash_of, is_the_same_entry, rename_into_void};
use crate::disk;
use crate::model::{Body, Change, Intent, Node, raw_path};
use crate::text::visible_path;

/// Clears up after a restore that swapped nothing, so that every staged name is its own.
pub(super) fn clear_staged(intent: &Intent) {
    let prefix = staged_prefix(intent.token);
    for folder in intent
        .folders
        .iter()
        .map(|folder| raw_path::from_bytes(folder))
    {
        let names = disk::open_to_list(folder).and_then(|folder| {
            disk::list_where(&folder, |name| name.starts_with(prefix.as_bytes()))
        });
        names
            .iter()
            .flatten()
            .for_each(|name| remove_staged(&folder.join(OsStr::from_bytes(name))));
    }
    metadata::relock(&intent.unlocked);
}

/// Clears up after a restore that was killed while it swapped. `intended` are its changes.
pub(super) fn clear_after_swapping(intended: &[Change], intent: &Intent) {
    metadata::unlock(&intent.unlocked);
    for (path, change) in intended
        .iter()
        .filter_map(|change| Some((change.subject.file()?, change)))
    {
        let name = staged_name(path, intent.token);
        let Ok((parent, _)) = disk::open_parent(path) else {
            continue;
        };
        let Ok(Some(leftover)) = disk::stat_at(&parent, &name) else {
            continue;
        };
        let is_displaced = change
            .before
            .node()
            .is_some_and(|before| before.stamp.inode == leftover.stamp.inode);
        let removed = match (change.before.node(), change.after.node()) {
            (Some(before), _) if is_displaced => {
                let flags = if leftover.is_folder() {
                    AtFlags::REMOVEDIR
                } else {
                    AtFlags::empty()
                };
                is_the_same_entry(&parent, &name, before)
                    && rustix::fs::unlinkat(&parent, &name, flags).is_ok()
            }
            (before, after) => {
                let is_staged = before.is_none()
                    || after.is_some_and(|after| is_staged_copy(&parent, &name, &leftover, after));
                is_staged && remove_below(parent.as_fd(), &name).is_ok()
            }
        };
        if !removed {
            keep(&parent, &name, path);
        }
    }
    metadata::relock(&intent.unlocked);
}

fn is_staged_copy(parent: &OwnedFd, name: &OsStr, leftover: &Node, target: &Node) -> bool {
    match &target.body {
        Body::File(wanted) => hash_of(parent, name) == Some(*wanted),
        _ => (leftover.mode, leftover.size()) == (target.mode, target.size()),
    }
}

/// Gives a file that someone wrote to during a swap a name of its own beside `path`, and says so.
pub(super) fn keep(parent: &OwnedFd, name: &OsStr, path: &Path) -> io::Error {
    let own_name = path.file_name().unwrap_or_default().as_bytes();
    let suffix = format!(
        ".doover-kept-{}",
        crate::model::Timestamp::now().as_millis()
    );
    let kept = path.with_file_name(OsStr::from_bytes(
        &[&own_name[..own_name.len().min(200)], suffix.as_bytes()].concat(),
    ));
    match rename_into_void(parent, name, kept.file_name().unwrap_or_default()) {
        Ok(()) => io::Error::other(format!(
            "it was written to while the restore was under way; that version is in {}",
            visible_path(&kept)
        )),
        Err(error) => error,
    }
}

/// Removes something that a restore built and never moved into place.
pub(super) fn remove_staged(staged: &Path) {
    if let Ok((parent, name)) = disk::open_parent(staged) {
        let _ = disk::on_workers(|| remove_below(parent.as_fd(), name));
    }
}

fn remove_below(parent: BorrowedFd, name: &OsStr) -> io::Result<()> {
    if !disk::stat_at(parent, name)?.is_some_and(|node| node.is_folder()) {
        return Ok(rustix::fs::unlinkat(parent, name, AtFlags::empty())?);
    }
    rustix::fs::chmodat(parent, name, Mode::RWXU, AtFlags::empty())?;
    let folder = disk::open_child(parent, name)?;
    disk::list_names(&folder)?
        .iter()
        .try_for_each(|child| remove_below(folder.as_fd(), OsStr::from_bytes(child)))?;
    Ok(rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}
