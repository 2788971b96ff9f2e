//! The file steps of a plan, sorted into the ways in which they are written.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Result;
use bstr::BString;

use super::op::{Deviation, How, Op, staged_name};
use super::{Progress, Results};
use crate::disk::{self, Spellings};
use crate::model::{Kind, Node, State, Step, raw_path};
use crate::recover::{Extent, Plan};
use crate::resources::Written;
use crate::store::Store;
use crate::store::content::{Damaged, Holdings, Link};

pub(super) struct FileWork<'p> {
    /// Parents come before their children.
    pub ops: Vec<Op<'p>>,
    pub plan: &'p Plan,
    pub holdings: &'p Holdings,
    pub progress: &'p Progress,
    /// The inodes of the held files that the plan takes away from a name.
    leaving: HashSet<u64>,
    /// What went wrong among the plan's bulk.
    pub of_bulk: Results,
}

/// The file now and as it was, if it was changed in place and had other names even then.
fn changed_under_other_names(step: &Step) -> Option<(&Node, &Node)> {
    let (now, target) = step.now.node().zip(step.target.node())?;
    let is_shared = now.is_linked() && target.is_linked();
    (is_shared && now.stamp.inode == target.stamp.inode).then_some((now, target))
}

/// Chooses how each step is written. It must see the steps in the order of their paths.
struct Sorter<'p> {
    token: i64,
    /// For each file that was changed under other names, how many of its names the plan writes.
    names_in_plan: HashMap<u64, usize>,
    staged_folders: HashMap<&'p [u8], PathBuf>,
    spellings: Spellings,
}

impl<'p> Sorter<'p> {
    fn op_of(&mut self, path: &'p Path, step: &'p Step) -> Op<'p> {
        let parent = raw_path::bytes(raw_path::parent(path));
        let op = match self.staged_folders.get(parent) {
            Some(carrier) => {
                let staged = carrier.join(path.file_name().unwrap_or_default());
                Op::new(step, path, How::Carried, staged)
            }
            None => {
                let staged = path.with_file_name(staged_name(path, self.token));
                Op::new(step, path, self.how(path, step), staged)
            }
        };
        if step.target.is_folder() && op.stages() {
            let staged = op.staged.clone();
            self.staged_folders.insert(raw_path::bytes(path), staged);
        }
        if let Some((_, target)) = self
            .shared_beyond_plan(step)
            .filter(|_| op.how == How::Replace)
        {
            let reason = "it is back, but its other hard links keep the newer content, since one of them was made later";
            op.note_shortfall(target.clone(), reason.to_owned());
        }
        op
    }

    fn how(&self, path: &Path, step: &Step) -> How {
        // A name that was added since, as by `cp -al`, is someone's copy of the newer content.
        let has_only_its_old_names =
            |(now, target): (&Node, &Node)| now.other_names <= target.other_names;
        match (&step.now, &step.target) {
            (State::Absent, _) if self.spellings.is_exact(path) => How::Create,
            (State::Absent, _) => How::CreateLast,
            (_, State::Absent) => How::Remove,
            _ if step.only_adjusts() => How::Adjust,
            _ if self
                .shared_beyond_plan(step)
                .is_some_and(has_only_its_old_names) =>
            {
                How::Rewrite
            }
            _ => How::Replace,
        }
    }

    /// Like [`changed_under_other_names`], if the plan writes none of those names.
    fn shared_beyond_plan<'s>(&self, step: &'s Step) -> Option<(&'s Node, &'s Node)> {
        changed_under_other_names(step).filter(|(now, _)| self.names_in_plan[&now.stamp.inode] == 1)
    }
}

impl<'p> FileWork<'p> {
    pub(super) fn new(
        store: &'p Store,
        plan: &'p Plan,
        token: i64,
        progress: &'p Progress,
    ) -> Self {
        let with_path = |step: &'p Step| Some((step.subject.file()?, step));
        let mut steps: Vec<_> = plan.writes().filter_map(with_path).collect();
        steps.sort_by(|(one, _), (other, _)| raw_path::compare(one, other));
        let mut sorter = Sorter {
            token,
            names_in_plan: HashMap::new(),
            staged_folders: HashMap::new(),
            spellings: Spellings::default(),
        };
        for (now, _) in steps
            .iter()
            .filter_map(|(_, step)| changed_under_other_names(step))
        {
            *sorter.names_in_plan.entry(now.stamp.inode).or_default() += 1;
        }
        let displacing = plan.steps.iter().filter(|step| step.displaces_file());
        let displaced = displacing.filter_map(|step| step.now.node());
        let ops = steps
            .into_iter()
            .map(|(path, step)| sorter.op_of(path, step));
        Self {
            ops: ops.collect(),
            plan,
            holdings: store.holdings(),
            progress,
            leaving: displaced
                .filter(|now| now.is_held())
                .map(|now| now.stamp.inode)
                .collect(),
            of_bulk: Results::new(),
        }
    }

    /// The work for a page of the bulk, which is built inside folders that this work has staged.
    pub(super) fn inside<'s>(&'s self, steps: &'s [Step]) -> FileWork<'s> {
        let carried = |step: &'s Step| {
            let path = step.path();
            let folder = self.op_at(raw_path::parent(path))?;
            let staged = folder.staged.join(path.file_name()?);
            Some(Op::new(step, path, How::Carried, staged))
        };
        FileWork {
            ops: steps.iter().filter_map(carried).collect(),
            of_bulk: Results::new(),
            leaving: self.leaving.clone(),
            ..*self
        }
    }

    pub(super) fn op_at(&self, path: &Path) -> Option<&Op<'p>> {
        let at = self
            .ops
            .binary_search_by(|op| raw_path::compare(op.path, path));
        Some(&self.ops[at.ok()?])
    }

    /// Whether a held file is moved back. It is copied if it has to stay held, for its own place or for other names that
    /// the plan leaves out, and if it lives on under a name that it was given since.
    pub(super) fn moves_back(&self, node: &Node, link: &Link) -> bool {
        if self.plan.kind == Kind::Copy {
            false
        } else if node.is_linked() {
            self.plan.extent == Extent::Whole
        } else {
            !link.is_shared() || self.leaving.contains(&node.stamp.inode)
        }
    }

    /// The existing folders in which names come or go.
    pub(super) fn touched_folders(&self) -> Vec<&'p Path> {
        let touching = self
            .ops
            .iter()
            .filter(|op| !matches!(op.how, How::Carried | How::Adjust));
        let mut folders: Vec<_> = touching.map(|op| raw_path::parent(op.path)).collect();
        folders.sort_by(|one, other| raw_path::compare(one, other));
        folders.dedup_by_key(|folder| raw_path::bytes(folder));
        folders
    }

    /// The touched folders that their owner may not write, with their modes.
    pub(super) fn read_only_folders(&self) -> Vec<(BString, u32)> {
        const WRITE_AND_SEARCH: u32 = 0o300;
        let if_read_only = |folder: &Path| {
            let (parent, name) = disk::open_parent(folder).ok()?;
            let mode = disk::stat_at(parent, name).ok()??.permissions();
            let is_read_only = mode & WRITE_AND_SEARCH != WRITE_AND_SEARCH;
            is_read_only.then(|| (raw_path::bytes(folder).into(), mode))
        };
        self.touched_folders()
            .into_iter()
            .filter_map(if_read_only)
            .collect()
    }

    /// With so few, syncing each is quicker than syncing all that anyone wrote to the disk.
    pub(super) fn is_small(&self) -> bool {
        self.ops.len() <= 24 && self.plan.bulk.is_none()
    }

    pub(super) fn syncs_each_file(&self) -> bool {
        self.is_small() || !disk::CAN_SYNC_VOLUME
    }

    fn open_touched_folders(&self) -> impl Iterator<Item = File> {
        let folders = self.touched_folders().into_iter();
        folders.filter_map(|folder| disk::open_to_list(folder).ok())
    }

    /// Makes durable what was written in or below the touched folders, with one call for each file system.
    pub(super) fn sync_volumes(&self) -> io::Result<()> {
        let mut devices = BTreeSet::new();
        for folder in self.open_touched_folders() {
            if devices.insert(folder.metadata()?.dev()) {
                disk::sync_volume(&folder)?;
            }
        }
        Ok(())
    }

    /// Makes durable the names that came and went.
    pub(super) fn sync_names(&self) -> io::Result<()> {
        if self.syncs_each_file() {
            let mut folders = self.open_touched_folders();
            folders.try_for_each(|folder| disk::write_through(&folder))?;
        }
        if self.is_small() && disk::CAN_SYNC_VOLUME {
            return Ok(());
        }
        self.sync_volumes()
    }

    /// Runs `work` while the disk already writes what is finished, so that the sync afterwards has
    /// little left to do. Links alone give it nothing to write.
    pub(super) fn while_syncing(&self, work: impl FnOnce()) {
        const PAUSE: Duration = Duration::from_millis(20);
        if self.syncs_each_file() || self.ops.iter().all(|op| op.object.is_none()) {
            return work();
        }
        let (working, finished) = channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let is_working = || finished.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout);
                while is_working() && self.sync_volumes().is_ok() {}
            });
            let _working = working;
            work();
        });
    }

    /// How each op that deviated from its step ended.
    pub(super) fn finish(self, store: &Store) -> Result<Results> {
        let mut results = self.of_bulk;
        let mut failed_folder: Option<&Path> = None;
        for op in self.ops {
            let step = op.step;
            let is_stranded = op.how == How::Carried
                && failed_folder.is_some_and(|folder| op.path.starts_with(folder));
            if op.has_failed() && !is_stranded && step.target.is_folder() {
                failed_folder = Some(op.path);
            }
            if let Some(hash) = step.target.content()
                && op.failure().is_some_and(Damaged::is)
            {
                store.contents().discard(&hash)?;
            }
            let written = match op.into_deviation() {
                _ if is_stranded => Written::Failed("its folder could not be restored".to_owned()),
                None => continue,
                Some(Deviation::Failed(error)) => Written::Failed(error.to_string()),
                Some(Deviation::Became(node)) => Written::Became(State::Node(node)),
                Some(Deviation::FellShort { became, reason }) => Written::FellShort {
                    became: State::Node(became),
                    reason,
                },
            };
            results.insert(step.subject.clone(), written);
        }
        Ok(results)
    }
}
