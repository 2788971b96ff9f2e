//! Moving staged entries into place. Each path changes in one system call that cannot overwrite: what was there comes
//! out under the staged name, and is deleted only if it is what the plan found and saved.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;

use bstr::BString;
use rustix::fs::{AtFlags, RenameFlags};
use rustix::io::Errno;

use super::files::FileWork;
use super::in_place::rewrite;
use super::leftovers;
use super::metadata::{self, Mtime};
use super::op::{How, Op, by_depth, in_order, in_parallel};
use super::rename::{is_the_same_entry, is_unsupported, raced, rename_into_void};
use crate::disk;
use crate::model::{Intent, Node, raw_path};

impl<'p> FileWork<'p> {
    pub(super) fn swap(&self, intent: &Intent) {
        in_parallel(self.not_over_folders(How::Create), create);
        in_parallel(self.not_over_folders(How::Replace), exchange);
        in_order(self.not_over_folders(How::Rewrite), rewrite);
        self.remove_files();
        self.remove_folders();
        in_order(self.not_over_folders(How::CreateLast), create);
        let stays_staged = |op: &&Op| op.has_failed() && op.stages() && op.how != How::Carried;
        for op in self.ops.iter().filter(stays_staged) {
            leftovers::remove_staged(&op.staged);
        }
        // If this fails, the files are whole all the same, and the store still has them.
        let _ = self.sync_names();
        self.relock(&intent.unlocked);
        in_order(
            self.ops.iter().rev().filter(|op| op.how == How::Adjust),
            adjust,
        );
        let is_uncounted = |op: &&Op| {
            op.how == How::Adjust || op.step.now.is_folder() || op.step.target.is_folder()
        };
        self.progress
            .advance(self.ops.iter().filter(is_uncounted).count());
    }

    fn not_over_folders(&self, how: How) -> impl Iterator<Item = &Op<'p>> {
        self.ops
            .iter()
            .filter(move |op| op.how == how && !op.step.now.is_folder())
    }

    /// After a move, the new name stays if the old one did not come back.
    fn remove_files(&self) {
        let failed = self.ops.iter().filter(|op| op.has_failed());
        let not_back: HashSet<_> = failed.filter_map(|op| op.target()?.saved_as()).collect();
        in_parallel(self.not_over_folders(How::Remove), |op, parent| {
            self.progress.advance(1);
            match op.step.now.node().and_then(Node::saved_as) {
                Some(hash) if not_back.contains(&hash) => Err(io::Error::other(
                    "it stays, since its other copy could not be restored",
                )),
                _ => remove(op, parent),
            }
        });
    }

    /// Children first.
    fn remove_folders(&self) {
        let is_leaving =
            |op: &&Op| op.step.now.is_folder() && matches!(op.how, How::Remove | How::Replace);
        for level in by_depth(self.ops.iter().filter(is_leaving))
            .into_iter()
            .rev()
        {
            in_parallel(level.into_iter(), |op, parent| match op.how {
                How::Remove => delete(op, parent, op.name()),
                _ => exchange(op, parent),
            });
        }
    }

    fn relock(&self, unlocked: &[(BString, u32)]) {
        let was_replaced = |folder: &BString| {
            let op = self.op_at(raw_path::from_bytes(folder));
            op.is_some_and(|op| op.how == How::Replace)
        };
        let mut folders = unlocked.to_vec();
        folders.retain(|(folder, _)| !was_replaced(folder));
        metadata::relock(&folders);
    }
}

fn create(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    rename_into_void(parent, op.staged_name(), op.name())
}

fn exchange(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let (staged, name) = (op.staged_name(), op.name());
    let trade = || rustix::fs::renameat_with(parent, staged, parent, name, RenameFlags::EXCHANGE);
    let ours = disk::stat_at(parent, staged)?;
    match trade() {
        Err(error) if is_unsupported(error) => return replace_without_exchange(op, parent),
        Err(Errno::BUSY) if is_file_over_file(op) => return rewrite(op, parent),
        traded => traded?,
    }
    if is_as_found(op, parent, staged) && delete(op, parent, staged).is_ok() {
        return Ok(());
    }
    // A writer that got hold of our file in that instant keeps its work too.
    let is_untouched = |(now, ours): (Node, Node)| now.stamp.same_bytes(&ours.stamp);
    if trade().is_ok()
        && disk::stat_at(parent, staged)?
            .zip(ours)
            .is_some_and(is_untouched)
    {
        Err(raced())
    } else {
        Err(leftovers::keep(parent, staged, op.path))
    }
}

fn is_file_over_file(op: &Op) -> bool {
    let states = [&op.step.now, &op.step.target];
    states
        .iter()
        .all(|state| state.node().is_some_and(Node::is_file))
}

/// For file systems that cannot exchange. It leaves the shortest gap that they allow.
fn replace_without_exchange(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    if !is_as_found(op, parent, op.name()) {
        return Err(raced());
    }
    if op.step.now.is_folder() || op.step.target.is_folder() {
        delete(op, parent, op.name())?;
    }
    match rustix::fs::renameat(parent, op.staged_name(), parent, op.name()) {
        Err(Errno::BUSY) if is_file_over_file(op) => rewrite(op, parent),
        renamed => Ok(renamed?),
    }
}

fn remove(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    rustix::fs::renameat(parent, op.name(), parent, op.staged_name())?;
    if is_as_found(op, parent, op.staged_name()) {
        return delete(op, parent, op.staged_name());
    }
    match rename_into_void(parent, op.staged_name(), op.name()) {
        Ok(()) => Err(raced()),
        Err(_) => Err(leftovers::keep(parent, op.staged_name(), op.path)),
    }
}

fn delete(op: &Op, parent: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let flags = if op.step.now.is_folder() {
        AtFlags::REMOVEDIR
    } else {
        AtFlags::empty()
    };
    Ok(rustix::fs::unlinkat(parent, name, flags)?)
}

fn is_as_found(op: &Op, parent: &OwnedFd, name: &OsStr) -> bool {
    let found = op.step.now.node();
    found.is_some_and(|found| is_the_same_entry(parent, name, found))
}

fn adjust(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    metadata::apply_by_name(op, parent, op.name(), Mtime::Untouched)?;
    // A file with no hash on record is known by its stamp, which has just changed.
    if let Some(node) = op
        .target()
        .filter(|node| node.is_file() && node.content().is_none())
        && let Some(seen) = disk::stat_at(parent, op.name())?
    {
        op.note_became(Node {
            stamp: seen.stamp,
            ..node.clone()
        });
    }
    Ok(())
}
