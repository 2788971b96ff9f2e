//! Building each new entry beside its place. A new folder is built whole, so that one rename brings back all in it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow, bail};
use rustix::fs::{AtFlags, Mode, OFlags};

use super::files::{FileWork, How, Op, for_each};
use super::{Intent, metadata};
use crate::disk;
use crate::model::{Body, Node, raw_path, sqlite_family};
use crate::store::Store;
use crate::store::content::Damaged;
use crate::text::visible_path;

impl FileWork<'_> {
    pub(super) fn find_objects(&mut self, store: &Store) -> Result<()> {
        store.read(|| {
            for op in self.ops.iter_mut().filter(|op| op.stages()) {
                op.object = op
                    .step
                    .target
                    .node()
                    .map(|node| store.contents().object_of(node))
                    .transpose()?
                    .flatten();
            }
            Ok(())
        })
    }

    /// Stages everything and makes it durable, while this thread does `work`.
    pub(super) fn stage_during(
        &self,
        intent: &Intent,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.is_small() {
            return work().and_then(|()| self.stage(intent));
        }
        let sync = || {
            self.sync_volumes()
                .map_err(|error| anyhow!("the restored files could not be synced: {error}"))
        };
        std::thread::scope(|scope| {
            let staging = scope.spawn(|| self.stage(intent).and_then(|()| sync()));
            let worked = work();
            staging
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .and(worked)
        })
    }

    fn stage(&self, intent: &Intent) -> Result<()> {
        metadata::unlock(&intent.unlocked);
        let staging = || self.ops.iter().filter(|op| op.stages());
        let folders = || staging().filter(|op| op.step.target.is_folder());
        let leaders = self.leaders_of_linked_files();
        let leader_of = |op: &Op| {
            leaders
                .get(&link_group(op)?)
                .filter(|leader| leader.path != op.path)
        };

        let mut levels: BTreeMap<usize, Vec<&Op>> = BTreeMap::new();
        folders().for_each(|op| {
            levels
                .entry(memchr::memchr_iter(b'/', raw_path::bytes(op.path)).count())
                .or_default()
                .push(op)
        });
        for level in levels.values() {
            for_each(level.iter().copied(), true, |op, parent| {
                Ok(rustix::fs::mkdirat(parent, op.staged_name(), Mode::RWXU)?)
            });
        }
        let unlinked =
            staging().filter(|op| !op.step.target.is_folder() && leader_of(op).is_none());
        self.while_syncing(|| for_each(unlinked, true, |op, parent| self.build(op, parent)));
        for_each(
            staging().filter(|op| leader_of(op).is_some()),
            false,
            |op, parent| {
                let linked = leader_of(op)
                    .filter(|leader| !leader.has_failed())
                    .is_some_and(|leader| link(leader, op, parent).is_ok());
                if linked {
                    Ok(())
                } else {
                    self.build(op, parent)
                }
            },
        );
        if let Some(op) = self
            .ops
            .iter()
            .find(|op| op.failure.get().is_some_and(disk::is_full))
        {
            let needed: u64 = staging()
                .filter_map(Op::target)
                .map(|node| node.size().next_multiple_of(4096))
                .sum();
            bail!(
                "the disk that holds {} is full, so nothing was changed. The restore needs {} there",
                visible_path(op.path),
                bytesize::ByteSize(needed)
            );
        }
        self.spread_failures();
        // Children first, since a folder may be about to become read-only.
        for level in levels.values().rev() {
            for_each(level.iter().copied(), true, |op, parent| {
                let folder = disk::open_child(parent, op.staged_name())?;
                op.target()
                    .map_or(Ok(()), |node| metadata::apply(&folder, node, true))
            });
        }
        Ok(())
    }

    fn leaders_of_linked_files(&self) -> HashMap<(u64, i64, u64), &Op<'_>> {
        self.ops
            .iter()
            .rev()
            .filter(|op| op.stages())
            .filter_map(|op| Some((link_group(op)?, op)))
            .collect()
    }

    fn build(&self, op: &Op, parent: &OwnedFd) -> io::Result<()> {
        let Some(node) = op.target() else {
            return Ok(());
        };
        // A file that replaces another has to look new, or build tools would keep what they made from that one.
        let keeps_mtime = op.how != How::Replace;
        let built = match &node.body {
            Body::Link(target) => {
                rustix::fs::symlinkat(target.as_slice(), parent, op.staged_name())
                    .map_err(Into::into)
            }
            Body::Fifo => make_fifo(op, parent),
            _ => self.build_file(op, node, parent, keeps_mtime),
        };
        let finished = built.and_then(|()| {
            if node.is_file() {
                Ok(())
            } else {
                metadata::apply_by_name(parent, op.staged_name(), node, keeps_mtime)
            }
        });
        if finished.is_err() {
            let _ = rustix::fs::unlinkat(parent, op.staged_name(), AtFlags::empty());
        }
        self.progress.done.fetch_add(1, Relaxed);
        finished
    }

    fn build_file(
        &self,
        op: &Op,
        node: &Node,
        parent: &OwnedFd,
        keeps_mtime: bool,
    ) -> io::Result<()> {
        let object = op.object.as_ref().ok_or(Damaged)?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        // Attributes can be set only on a file that its owner may write. Most files get their mode here, at no cost.
        let mode = metadata::mode(node.permissions() & 0o777 | 0o600);
        let file = File::from(rustix::fs::openat(parent, op.staged_name(), flags, mode)?);
        let hash = object.copy_to(&file, node.sparse)?;
        if node.content().is_none() {
            let _ = op.became.set(Node {
                body: Body::File(hash),
                ..node.clone()
            });
        }
        metadata::apply(&file, node, keeps_mtime)?;
        if self.is_small() {
            file.sync_all()
        } else {
            Ok(())
        }
    }

    /// A database's files stay as they are if one of them cannot be restored.
    fn spread_failures(&self) {
        let failed: Vec<_> = self
            .ops
            .iter()
            .filter(|op| op.has_failed())
            .flat_map(|op| sqlite_family(op.path))
            .collect();
        let members = failed.iter().filter_map(|member| {
            self.ops
                .binary_search_by_key(&member.as_path(), |op| op.path)
                .ok()
        });
        for op in members
            .map(|at| &self.ops[at])
            .filter(|op| !op.has_failed() && !op.step.target.is_folder())
        {
            super::leftovers::remove_staged(&op.staged);
            let _ = op.failure.set(io::Error::other(
                "another file of this database could not be restored",
            ));
        }
    }

    /// One last look at everything before the first swap, so that a late change stops all of the plan, not part of it.
    pub(super) fn is_as_found(&self) -> bool {
        let moved = std::sync::atomic::AtomicBool::new(false);
        for_each(
            self.ops.iter().filter(|op| op.how != How::Carried),
            true,
            |op, parent| {
                let is_same = match (disk::stat_at(parent, op.name())?, op.step.now.node()) {
                    (Some(seen), Some(found)) if found.is_folder() => seen.is_folder(),
                    (Some(seen), Some(found)) => seen.stamp == found.stamp,
                    (seen, found) => seen.is_none() && found.is_none(),
                };
                moved.fetch_or(!is_same, Relaxed);
                Ok(())
            },
        );
        !moved.into_inner()
    }
}

/// Files that were one inode become one inode again.
fn link_group(op: &Op) -> Option<(u64, i64, u64)> {
    op.target()
        .filter(|node| node.linked)
        .map(|node| (node.stamp.inode, node.stamp.mtime, node.stamp.size))
}

fn link(leader: &Op, op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let (folder, name) = disk::open_parent(&leader.staged)?;
    let is_same = leader
        .target()
        .zip(op.target())
        .is_some_and(|(one, other)| one.same(other));
    if is_same {
        Ok(rustix::fs::linkat(
            folder,
            name,
            parent,
            op.staged_name(),
            AtFlags::empty(),
        )?)
    } else {
        Err(io::ErrorKind::InvalidInput.into())
    }
}

#[cfg(target_os = "linux")]
fn make_fifo(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    Ok(rustix::fs::mknodat(
        parent,
        op.staged_name(),
        rustix::fs::FileType::Fifo,
        Mode::RUSR | Mode::WUSR,
        0,
    )?)
}

#[cfg(not(target_os = "linux"))]
fn make_fifo(op: &Op, _parent: &OwnedFd) -> io::Result<()> {
    let path = std::ffi::CString::new(crate::model::raw_path::bytes(&op.staged))?;
    // SAFETY: the path is a valid C string for the length of the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
