//! Moving staged entries into place. Each path changes in one system call that cannot overwrite: what was there comes
//! out under the staged name, and is deleted only if it is what the plan found and saved.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::files::{FileWork, How, Op, for_each};
use super::{Intent, leftovers, metadata};
use crate::disk;
use crate::model::Node;

fn raced() -> io::Error {
    io::Error::other("it was written to while the restore was under way, and was left as it is")
}

fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&error)
}

impl FileWork<'_> {
    pub(super) fn swap(&self, intent: &Intent) {
        let those = |how: How, was_folder: bool| {
            self.ops
                .iter()
                .filter(move |op| op.how == how && op.step.now.is_folder() == was_folder)
        };
        for_each(those(How::Create, false), true, |op, parent| {
            rename_into_void(parent, op.staged_name(), op.name())
        });
        for_each(those(How::Replace, false), true, exchange);
        for_each(those(How::Rewrite, false), false, rewrite);

        // After a move, the new name stays if the old one did not come back.
        let not_back: HashSet<_> = self
            .ops
            .iter()
            .filter(|op| op.has_failed())
            .filter_map(|op| op.step.target.content())
            .collect();
        for_each(those(How::Remove, false), true, |op, parent| {
            self.progress.done.fetch_add(1, Relaxed);
            match op.step.now.content() {
                Some(hash) if not_back.contains(&hash) => Err(io::Error::other(
                    "it stays, since its other copy could not be restored",
                )),
                _ => remove(op, parent),
            }
        });
        let leaving_folders =
            self.ops.iter().rev().filter(|op| {
                op.step.now.is_folder() && matches!(op.how, How::Remove | How::Replace)
            });
        for_each(leaving_folders, false, |op, parent| match op.how {
            How::Remove => Ok(rustix::fs::unlinkat(parent, op.name(), AtFlags::REMOVEDIR)?),
            _ => exchange(op, parent),
        });
        for op in self.ops.iter().filter(|op| {
            op.has_failed() && matches!(op.how, How::Create | How::Replace | How::Rewrite)
        }) {
            leftovers::remove_staged(&op.staged);
        }
        // If this fails, the files are whole all the same, and the store still has them.
        let _ = if self.is_small() {
            self.open_touched_folders()
                .try_for_each(|folder| folder.sync_all())
        } else {
            self.sync_volumes()
        };

        let is_still_folder = |path: &[u8]| {
            !self
                .ops
                .iter()
                .any(|op| op.how == How::Replace && crate::model::raw_path::bytes(op.path) == path)
        };
        metadata::relock(
            &intent
                .unlocked
                .iter()
                .filter(|(path, _)| is_still_folder(path))
                .cloned()
                .collect::<Vec<_>>(),
        );
        for_each(
            self.ops.iter().rev().filter(|op| op.how == How::Adjust),
            false,
            adjust,
        );
        self.progress.done.fetch_add(
            self.ops
                .iter()
                .filter(|op| {
                    op.how == How::Adjust || op.step.now.is_folder() || op.step.target.is_folder()
                })
                .count(),
            Relaxed,
        );
    }
}

pub(super) fn rename_into_void(parent: &OwnedFd, from: &OsStr, to: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(parent, from, parent, to, RenameFlags::NOREPLACE) {
        Err(Errno::EXIST) => Err(raced()),
        Err(error) if is_unsupported(error) && disk::stat_at(parent, to)?.is_some() => Err(raced()),
        Err(error) if is_unsupported(error) => Ok(rustix::fs::renameat(parent, from, parent, to)?),
        renamed => Ok(renamed?),
    }
}

fn exchange(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let trade = || {
        rustix::fs::renameat_with(
            parent,
            op.staged_name(),
            parent,
            op.name(),
            RenameFlags::EXCHANGE,
        )
    };
    let ours = disk::stat_at(parent, op.staged_name())?;
    match trade() {
        Err(error) if is_unsupported(error) => return replace_without_exchange(op, parent),
        traded => traded?,
    }
    if is_as_found(op, parent, op.staged_name()) && delete(op, parent, op.staged_name()).is_ok() {
        return Ok(());
    }
    // A writer that got hold of our file in that instant keeps its work too.
    let is_back = trade().is_ok()
        && disk::stat_at(parent, op.staged_name())?
            .zip(ours)
            .is_some_and(|(now, ours)| now.stamp.same_bytes(&ours.stamp));
    if is_back {
        Err(raced())
    } else {
        Err(leftovers::keep(parent, op.staged_name(), op.path))
    }
}

/// For file systems that cannot exchange. It leaves the shortest gap that they allow.
fn replace_without_exchange(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    if !is_as_found(op, parent, op.name()) {
        return Err(raced());
    }
    if op.step.now.is_folder() || op.step.target.is_folder() {
        delete(op, parent, op.name())?;
    }
    Ok(rustix::fs::renameat(
        parent,
        op.staged_name(),
        parent,
        op.name(),
    )?)
}

/// The one write that is not atomic. A new file in its place would leave the other names with what the action wrote.
fn rewrite(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let (mut staged, target) = (
        disk::open_file(parent, op.staged_name())?.0,
        op.target().ok_or_else(raced)?,
    );
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::openat(parent, op.name(), flags, Mode::empty())?);
    if !is_as_found(op, parent, op.name()) {
        return Err(raced());
    }
    let length = io::copy(&mut staged, &mut file)?;
    file.set_len(length)?;
    metadata::apply(&file, target, false)?;
    file.sync_all()?;
    delete(op, parent, op.staged_name())
}

fn remove(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    rustix::fs::renameat(parent, op.name(), parent, op.staged_name())?;
    if is_as_found(op, parent, op.staged_name()) {
        return delete(op, parent, op.staged_name());
    }
    Err(
        rename_into_void(parent, op.staged_name(), op.name()).map_or_else(
            |_| leftovers::keep(parent, op.staged_name(), op.path),
            |()| raced(),
        ),
    )
}

fn delete(op: &Op, parent: &OwnedFd, name: &OsStr) -> io::Result<()> {
    Ok(rustix::fs::unlinkat(
        parent,
        name,
        if op.step.now.is_folder() {
            AtFlags::REMOVEDIR
        } else {
            AtFlags::empty()
        },
    )?)
}

fn is_as_found(op: &Op, parent: &OwnedFd, name: &OsStr) -> bool {
    op.step
        .now
        .node()
        .is_some_and(|found| holds(parent, name, found))
}

/// Whether `name` is the very entry that `found` describes, although a rename has changed its ctime.
pub(super) fn holds(parent: &OwnedFd, name: &OsStr, found: &Node) -> bool {
    match disk::stat_at(parent, name) {
        Ok(Some(seen)) if found.is_folder() => seen.is_folder(),
        Ok(Some(seen)) => {
            seen.mode == found.mode
                && seen.stamp.same_bytes(&found.stamp)
                && (found.settled || !found.is_file() || hash_of(parent, name) == found.content())
        }
        _ => false,
    }
}

pub(super) fn hash_of(parent: &OwnedFd, name: &OsStr) -> Option<crate::model::Hash> {
    disk::open_file(parent, name)
        .and_then(|(file, node)| disk::hash_file(&file, node.stamp.size))
        .ok()
}

fn adjust(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let Some(node) = op.target() else {
        return Ok(());
    };
    metadata::apply_by_name(parent, op.name(), node, false)?;
    if let Some(seen) =
        disk::stat_at(parent, op.name())?.filter(|_| node.is_file() && node.content().is_none())
    {
        let _ = op.became.set(Node {
            stamp: seen.stamp,
            ..node.clone()
        });
    }
    Ok(())
}
