//! One file step of a plan, with the way in which it is written and how that went.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::disk;
use crate::model::{Node, Step, raw_path};
use crate::store::content::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum How {
    Create,
    /// Created once a name that differs only in case has been removed.
    CreateLast,
    /// Created inside a folder that is itself staged, and so moved into place with it.
    Carried,
    Replace,
    /// Written over in place, since the file has other names that only share its inode.
    Rewrite,
    Remove,
    /// Only its mode, owner or attributes are set.
    Adjust,
}

/// What is worth saying about an op that did not go exactly as planned.
pub(super) enum Deviation {
    Failed(io::Error),
    /// It was written, and the step's target does not describe the result exactly.
    Became(Node),
    /// It was written, but not all of it came back.
    FellShort {
        became: Node,
        reason: String,
    },
}

pub(super) struct Op<'p> {
    pub step: &'p Step,
    pub path: &'p Path,
    pub how: How,
    /// Where the new entry waits, and where the old one goes to be looked at.
    pub staged: PathBuf,
    pub object: Option<Object>,
    failure: OnceLock<io::Error>,
    remark: OnceLock<Box<Deviation>>,
}

impl<'p> Op<'p> {
    pub(super) fn new(step: &'p Step, path: &'p Path, how: How, staged: PathBuf) -> Self {
        Self {
            step,
            path,
            how,
            staged,
            object: None,
            failure: OnceLock::new(),
            remark: OnceLock::new(),
        }
    }

    pub(super) fn target(&self) -> Option<&'p Node> {
        self.step.target.node()
    }

    pub(super) fn stages(&self) -> bool {
        !matches!(self.how, How::Remove | How::Adjust)
    }

    pub(super) fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub(super) fn staged_name(&self) -> &OsStr {
        self.staged.file_name().unwrap_or_default()
    }

    pub(super) fn failure(&self) -> Option<&io::Error> {
        self.failure.get()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The first failure is the one that is kept.
    pub(super) fn fail(&self, error: io::Error) {
        let _ = self.failure.set(error);
    }

    pub(super) fn note_became(&self, became: Node) {
        let _ = self.remark.set(Box::new(Deviation::Became(became)));
    }

    pub(super) fn note_shortfall(&self, became: Node, reason: String) {
        let _ = self
            .remark
            .set(Box::new(Deviation::FellShort { became, reason }));
    }

    pub(super) fn into_deviation(self) -> Option<Deviation> {
        let remark = self.remark.into_inner().map(|remark| *remark);
        self.failure.into_inner().map(Deviation::Failed).or(remark)
    }
}

pub(super) fn staged_prefix(token: i64) -> String {
    format!("{}{token:x}-", disk::TEMP_PREFIX)
}

pub(super) fn staged_name(path: &Path, token: i64) -> OsString {
    (staged_prefix(token) + &blake3::hash(raw_path::bytes(path)).to_hex()[..12]).into()
}

/// Runs `work` on each op that has not failed, with a handle of the folder that holds its staged name.
pub(super) fn in_order<'o, 'p: 'o>(
    ops: impl Iterator<Item = &'o Op<'p>>,
    work: impl Fn(&Op, &OwnedFd) -> io::Result<()>,
) {
    let ops: Vec<&Op> = ops.filter(|op| !op.has_failed()).collect();
    runs_of(&ops).for_each(|run| work_on_run(run, &work));
}

/// Like [`in_order`], on all workers.
pub(super) fn in_parallel<'o, 'p: 'o>(
    ops: impl Iterator<Item = &'o Op<'p>>,
    work: impl Fn(&Op, &OwnedFd) -> io::Result<()> + Sync,
) {
    let ops: Vec<&Op> = ops.filter(|op| !op.has_failed()).collect();
    match runs_of(&ops).collect::<Vec<_>>().as_slice() {
        [] => {}
        [only] => work_on_run(only, &work),
        runs => disk::on_workers(|| runs.par_iter().for_each(|run| work_on_run(run, &work))),
    }
}

/// The ops of each depth, from the top down. Those of one depth do not depend on each other.
pub(super) fn by_depth<'o, 'p: 'o>(ops: impl Iterator<Item = &'o Op<'p>>) -> Vec<Vec<&'o Op<'p>>> {
    let mut levels: BTreeMap<usize, Vec<&Op>> = BTreeMap::new();
    for op in ops {
        let depth = memchr::memchr_iter(b'/', raw_path::bytes(op.path)).count();
        levels.entry(depth).or_default().push(op);
    }
    levels.into_values().collect()
}

fn runs_of<'r, 'o, 'p>(ops: &'r [&'o Op<'p>]) -> impl Iterator<Item = &'r [&'o Op<'p>]> {
    const LONGEST_RUN: usize = 256;
    ops.chunk_by(|one, next| raw_path::are_siblings(&one.staged, &next.staged))
        .flat_map(|run| run.chunks(LONGEST_RUN))
}

fn work_on_run(run: &[&Op], work: &impl Fn(&Op, &OwnedFd) -> io::Result<()>) {
    let folder = disk::open_folder(raw_path::parent(&run[0].staged));
    for op in run {
        let result = match &folder {
            Ok(folder) => work(op, folder),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        };
        result.unwrap_or_else(|error| op.fail(error));
    }
}
