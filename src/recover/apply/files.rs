//! The file steps of a plan, sorted into the ways in which they are written.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Result;
use bstr::BString;
use rayon::prelude::*;

use super::{Progress, Results};
use crate::disk;
use crate::model::{Node, State, raw_path};
use crate::recover::{Plan, Step};
use crate::store::Store;
use crate::store::content::{Damaged, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum How {
    Create,
    /// Created inside a folder that is itself staged, and so moved into place with it.
    Carried,
    Replace,
    /// Written over in place, since the file has other names that only share its inode.
    Rewrite,
    Remove,
    Adjust,
}

pub(super) struct Op<'p> {
    pub step: &'p Step,
    pub path: &'p Path,
    pub how: How,
    /// Where the new entry waits, and where the old one goes to be looked at.
    pub staged: PathBuf,
    pub object: Option<Object>,
    /// What the path became, if the step's target does not say it exactly.
    pub became: OnceLock<Node>,
    pub failure: OnceLock<io::Error>,
}

impl Op<'_> {
    pub(super) fn target(&self) -> Option<&Node> {
        self.step.target.node()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    pub(super) fn stages(&self) -> bool {
        matches!(
            self.how,
            How::Create | How::Carried | How::Replace | How::Rewrite
        )
    }

    pub(super) fn staged_name(&self) -> &std::ffi::OsStr {
        self.staged.file_name().unwrap_or_default()
    }

    pub(super) fn name(&self) -> &std::ffi::OsStr {
        self.path.file_name().unwrap_or_default()
    }
}

pub(super) struct FileWork<'p> {
    /// Parents come before their children.
    pub ops: Vec<Op<'p>>,
    pub progress: &'p Progress,
}

pub(super) fn staged_prefix(token: i64) -> String {
    format!("{}{token:x}-", disk::TEMP_PREFIX)
}

pub(super) fn staged_name(path: &Path, token: i64) -> OsString {
    (staged_prefix(token) + &blake3::hash(raw_path::bytes(path)).to_hex()[..12]).into()
}

/// Runs `work` on each op that has not failed, with a handle of the folder that holds its staged name.
pub(super) fn for_each<'o, 'p: 'o>(
    ops: impl Iterator<Item = &'o Op<'p>>,
    in_parallel: bool,
    work: impl Fn(&Op, &OwnedFd) -> io::Result<()> + Sync,
) {
    let ops: Vec<&Op> = ops.filter(|op| !op.has_failed()).collect();
    let runs: Vec<_> = ops
        .chunk_by(|one, next| raw_path::are_siblings(&one.staged, &next.staged))
        .flat_map(|run| run.chunks(256))
        .collect();
    let do_run = |run: &&[&Op]| {
        let folder = disk::open_folder(raw_path::parent(&run[0].staged));
        for op in *run {
            if let Err(error) = folder
                .as_ref()
                .map_err(|error| io::Error::new(error.kind(), error.to_string()))
                .and_then(|folder| work(op, folder))
            {
                let _ = op.failure.set(error);
            }
        }
    };
    if in_parallel && runs.len() > 1 {
        disk::on_workers(|| runs.par_iter().for_each(do_run))
    } else {
        runs.iter().for_each(do_run)
    }
}

/// The inode of a hard-linked file that was changed in place.
fn shared_inode(step: &Step) -> Option<u64> {
    let (now, target) = step.now.node().zip(step.target.node())?;
    (now.linked && target.is_file() && now.stamp.inode == target.stamp.inode)
        .then_some(now.stamp.inode)
}

impl<'p> FileWork<'p> {
    pub(super) fn new(plan: &'p Plan, token: i64, progress: &'p Progress) -> Self {
        let mut steps: Vec<_> = plan
            .writes()
            .filter_map(|step| Some((step.subject.file()?, step)))
            .collect();
        steps.sort_by(|(one, _), (other, _)| raw_path::compare(one, other));
        let mut names: HashMap<u64, usize> = HashMap::new();
        steps
            .iter()
            .filter_map(|(_, step)| shared_inode(step))
            .for_each(|inode| *names.entry(inode).or_default() += 1);
        let mut staged_folders: HashMap<&[u8], PathBuf> = HashMap::new();
        let mut op_of = |(path, step): (&'p Path, &'p Step)| {
            let carrier = staged_folders.get(raw_path::bytes(raw_path::parent(path)));
            let how = match (&step.now, &step.target) {
                _ if carrier.is_some() => How::Carried,
                (State::Absent, _) => How::Create,
                (_, State::Absent) => How::Remove,
                _ if step.only_adjusts() => How::Adjust,
                _ if shared_inode(step).is_some_and(|inode| names[&inode] == 1) => How::Rewrite,
                _ => How::Replace,
            };
            let staged = carrier.map_or_else(
                || path.with_file_name(staged_name(path, token)),
                |folder| folder.join(path.file_name().unwrap_or_default()),
            );
            if step.target.is_folder() && how != How::Adjust {
                staged_folders.insert(raw_path::bytes(path), staged.clone());
            }
            Op {
                step,
                path,
                how,
                staged,
                object: None,
                became: OnceLock::new(),
                failure: OnceLock::new(),
            }
        };
        Self {
            ops: steps.into_iter().map(&mut op_of).collect(),
            progress,
        }
    }

    /// The existing folders in which names come or go.
    pub(super) fn touched_folders(&self) -> BTreeSet<&'p Path> {
        self.ops
            .iter()
            .filter(|op| !matches!(op.how, How::Carried | How::Adjust))
            .filter_map(|op| op.path.parent())
            .collect()
    }

    pub(super) fn read_only_folders(&self) -> Vec<(BString, u32)> {
        let mode_of = |folder: &Path| {
            disk::open_parent(folder)
                .and_then(|(parent, name)| disk::stat_at(parent, name))
                .ok()?
                .map(|node| node.permissions())
        };
        let with_modes = self
            .touched_folders()
            .into_iter()
            .filter_map(|folder| Some((raw_path::bytes(folder).into(), mode_of(folder)?)));
        with_modes
            .filter(|(_, mode)| mode & 0o300 != 0o300)
            .collect()
    }

    /// Makes durable what was written in or below the touched folders, with one call for each file system.
    pub(super) fn sync_volumes(&self) -> io::Result<()> {
        use std::os::unix::fs::MetadataExt;
        let mut devices = BTreeSet::new();
        for folder in self.open_touched_folders() {
            if devices.insert(folder.metadata()?.dev()) {
                disk::sync_volume(&folder)?;
            }
        }
        Ok(())
    }

    /// Runs `work` while the disk already writes what is finished, so that the sync afterwards has little left to do.
    pub(super) fn while_syncing(&self, work: impl FnOnce()) {
        const PAUSE: Duration = Duration::from_millis(20);
        if self.is_small() {
            return work();
        }
        let (working, finished) = channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while finished.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout)
                    && self.sync_volumes().is_ok()
                {}
            });
            let _working = working;
            work();
        });
    }

    pub(super) fn open_touched_folders(&self) -> impl Iterator<Item = File> {
        self.touched_folders()
            .into_iter()
            .filter_map(|folder| disk::open_to_list(folder).ok())
    }

    /// With so few, syncing each is quicker than syncing all that anyone wrote to the disk.
    pub(super) fn is_small(&self) -> bool {
        self.ops.len() <= 24
    }

    pub(super) fn finish(self, store: &Store) -> Result<Results> {
        let mut results = Results::new();
        let mut failed_folder: Option<&Path> = None;
        for op in self.ops {
            let is_stranded = op.how == How::Carried
                && failed_folder.is_some_and(|folder| op.path.starts_with(folder));
            if op.has_failed() && !is_stranded && op.step.target.is_folder() {
                failed_folder = Some(op.path);
            }
            if let (Some(hash), Some(true)) =
                (op.step.target.content(), op.failure.get().map(Damaged::is))
            {
                store.contents().discard(&hash)?;
            }
            let result = match (op.failure.into_inner(), op.became.into_inner()) {
                _ if is_stranded => Err("its folder could not be restored".to_owned()),
                (Some(error), _) => Err(error.to_string()),
                (None, Some(node)) => Ok(State::Node(node)),
                (None, None) => continue,
            };
            results.insert(op.step.subject.clone(), result);
        }
        Ok(results)
    }
}
