//! Building each new entry beside its place. A new folder is built whole, so that one rename brings back all in it.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use rustix::fs::{AtFlags, Mode};

use super::files::FileWork;
use super::metadata::{self, Mtime};
use super::op::{How, Op, by_depth, in_order, in_parallel};
use super::{Results, leftovers};
use crate::disk;
use crate::model::{Body, Intent, sqlite_family};
use crate::store::Store;
use crate::store::content::OpenPacks;
use crate::text::visible_path;

/// What the names of one file have in common: its inode, mtime and size.
type LinkGroup = (u64, i64, u64);

impl<'p> FileWork<'p> {
    pub(super) fn find_objects(&mut self, store: &Store) -> Result<()> {
        let mut packs = OpenPacks::default();
        store.read(|| {
            for op in self.ops.iter_mut().filter(|op| op.stages()) {
                if let Some(hash) = op.step.target.content() {
                    op.object = store.contents().object(&hash)?;
                    op.object
                        .iter_mut()
                        .for_each(|object| packs.lend_to(object));
                }
            }
            Ok(())
        })
    }

    /// Stages everything and makes it durable, while this thread does `work`.
    pub(super) fn stage_during(
        &mut self,
        store: &Store,
        intent: &Intent,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // The bulk is read from the journal, which only this thread can do.
        if self.is_small() || self.plan.bulk.is_some() {
            work()?;
            let mut of_bulk = Results::new();
            self.stage(intent, || self.stage_bulk(store, &mut of_bulk))?;
            self.of_bulk = of_bulk;
            return Ok(());
        }
        std::thread::scope(|scope| {
            let staging = scope.spawn(|| self.stage(intent, || Ok(())));
            let worked = work();
            let staged = staging.join();
            staged
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .and(worked)
        })
    }

    fn stage_bulk(&self, store: &Store, results: &mut Results) -> Result<()> {
        for page in self.plan.bulk.iter().flat_map(|bulk| bulk.pages(store)) {
            let steps = page?;
            let mut work = self.inside(&steps);
            work.find_objects(store)?;
            work.stage_files()?;
            results.append(&mut work.finish(store)?);
        }
        Ok(())
    }

    /// `fill` runs when the new folders are there, and can still be written.
    fn stage(&self, intent: &Intent, fill: impl FnOnce() -> Result<()>) -> Result<()> {
        metadata::unlock(&intent.unlocked);
        let levels = by_depth(self.staging().filter(|op| op.step.target.is_folder()));
        for level in &levels {
            in_parallel(level.iter().copied(), |op, parent| {
                Ok(rustix::fs::mkdirat(parent, op.staged_name(), Mode::RWXU)?)
            });
        }
        self.stage_files()?;
        fill()?;
        // Children first, since a folder may be about to become read-only.
        for level in levels.iter().rev() {
            in_parallel(level.iter().copied(), finish_folder);
        }
        if self.is_small() && disk::CAN_SYNC_VOLUME {
            return Ok(());
        }
        self.sync_volumes()
            .context("the restored files could not be synced")
    }

    fn staging(&self) -> impl DoubleEndedIterator<Item = &Op<'p>> {
        self.ops.iter().filter(|op| op.stages())
    }

    /// Of the names that were one file, the first is built and the others are linked to it.
    fn stage_files(&self) -> Result<()> {
        let with_group = |op| Some((link_group(op)?, op));
        let firsts: HashMap<LinkGroup, &Op> = self.staging().rev().filter_map(with_group).collect();
        let first_name = |op: &Op| {
            firsts
                .get(&link_group(op)?)
                .filter(|first| first.path != op.path)
        };
        let files = self.staging().filter(|op| !op.step.target.is_folder());
        let (built, linked): (Vec<_>, Vec<_>) = files.partition(|op| first_name(op).is_none());
        self.while_syncing(|| in_parallel(built.into_iter(), |op, parent| self.build(op, parent)));
        in_order(linked.into_iter(), |op, parent| match first_name(op) {
            Some(first) if link(first, op, parent).is_ok() => Ok(()),
            _ => self.build(op, parent),
        });
        self.stop_if_full()?;
        self.spread_failures();
        Ok(())
    }

    fn stop_if_full(&self) -> Result<()> {
        const BLOCK: u64 = 4096;
        let Some(op) = self
            .ops
            .iter()
            .find(|op| op.failure().is_some_and(disk::is_full))
        else {
            return Ok(());
        };
        let targets = self.staging().filter_map(Op::target);
        let copies = targets.filter(|node| !matches!(node.body, Body::Held(_)));
        let needed: u64 = copies
            .map(|node| node.size().max(1).next_multiple_of(BLOCK))
            .sum();
        bail!(
            "the disk that holds {} is full, so nothing was changed. The restore needs {} there",
            visible_path(op.path),
            bytesize::ByteSize(needed.max(BLOCK))
        )
    }

    /// A database's files stay as they are if one of them cannot be restored.
    fn spread_failures(&self) {
        let failed = self.ops.iter().filter(|op| op.has_failed());
        let members: Vec<_> = failed.flat_map(|op| sqlite_family(op.path)).collect();
        for op in members.iter().filter_map(|member| self.op_at(member)) {
            if !op.has_failed() && !op.step.target.is_folder() {
                leftovers::remove_staged(&op.staged);
                op.fail(io::Error::other(
                    "another file of this database could not be restored",
                ));
            }
        }
    }

    /// One last look at everything before the first swap, so that a late change stops all of the plan, not part of it.
    pub(super) fn is_as_found(&self) -> bool {
        let has_moved = AtomicBool::new(false);
        let in_sight = self
            .ops
            .iter()
            .filter(|op| !matches!(op.how, How::Carried | How::CreateLast));
        in_parallel(in_sight, |op, parent| {
            let is_same = match (disk::stat_at(parent, op.name())?, op.step.now.node()) {
                (Some(seen), Some(found)) if found.is_folder() => seen.is_folder(),
                // Holding a file, and staging it under another name, changes its ctime.
                (Some(seen), Some(found)) if found.is_held() => seen.stamp.same_bytes(&found.stamp),
                (Some(seen), Some(found)) => seen.stamp == found.stamp,
                (seen, found) => seen.is_none() && found.is_none(),
            };
            has_moved.fetch_or(!is_same, Relaxed);
            Ok(())
        });
        !has_moved.into_inner()
    }
}

fn finish_folder(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let folder = disk::open_child(parent, op.staged_name())?;
    match op.target() {
        Some(node) => metadata::apply(op, &folder, node, Mtime::AsRecorded),
        None => Ok(()),
    }
}

/// Held names need none, since each is linked to the same held file.
fn link_group(op: &Op) -> Option<LinkGroup> {
    let node = op
        .target()
        .filter(|node| node.is_linked() && !node.is_held())?;
    Some((node.stamp.inode, node.stamp.mtime, node.stamp.size))
}

fn link(first: &Op, op: &Op, parent: &OwnedFd) -> io::Result<()> {
    if first.has_failed() || !first.step.target.same(&op.step.target) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let (folder, name) = disk::open_parent(&first.staged)?;
    Ok(rustix::fs::linkat(
        folder,
        name,
        parent,
        op.staged_name(),
        AtFlags::empty(),
    )?)
}
