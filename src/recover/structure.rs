//! The rules that tie one path's step to another's: parents, folders that are not empty, repositories.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::by_path::ByPath;
use super::judge::is_unsavable;
use super::observe::look_at_with;
use super::whole_databases::keep_databases_whole;
use super::{Blocked, Cause, Choice, Conflict, Request, Stays, Step, Verdict};
use crate::disk::{self, Spellings};
use crate::model::{GapCause, Node, State, Subject, raw_path};

pub(super) struct Files<'r> {
    pub steps: ByPath,
    pub request: &'r Request,
    pub spellings: Spellings,
}

impl Verdict {
    pub(super) fn in_the_way(request: &Request, subject: &Subject) -> Self {
        Self::Conflict(Conflict {
            cause: Cause::InTheWay,
            merges: false,
            choice: request.choice_for(subject, false),
        })
    }
}

impl Files<'_> {
    pub(super) fn reconcile(&mut self) {
        keep_databases_whole(&mut self.steps, self.request);
        self.spare_possible_last_copies();
        self.add_missing_parents();
        self.keep_folders_with_other_work();
        self.mind_other_spellings();
        self.block_orphans();
    }

    /// After a move, the new name must not go unless the old one comes back.
    fn spare_possible_last_copies(&mut self) {
        let staying = || self.steps.iter().filter(|step| step.falls_short());
        let has_losses = staying()
            .any(|step| matches!(step.verdict, Verdict::Lost(why) if !matches!(why, GapCause::BuildFolder | GapCause::Damaged | GapCause::Evicted)));
        let contents: HashSet<_> = staying()
            .filter_map(|step| {
                step.target
                    .node()
                    .filter(|node| node.size() > 0)?
                    .saved_as()
            })
            .collect();
        let moved_folders: HashSet<u64> = staying()
            .filter_map(|step| step.target.node())
            .filter(|node| node.is_folder())
            .map(|node| node.stamp.inode)
            .collect();
        // Where names ignore case, two steps can be about one and the same file.
        let only_names = self
            .steps
            .iter()
            .filter(|step| step.verdict == Verdict::Done)
            .filter_map(|step| step.now.node());
        let only_names: HashSet<_> = only_names
            .filter(|node| !node.is_linked())
            .map(|node| (node.stamp.inode, node.stamp.ctime))
            .collect();

        let targets = self.steps.iter().filter(|step| step.writes());
        let moving_back: HashSet<_> = targets
            .filter_map(|step| step.target.node()?.held_as())
            .collect();

        let mut spared_folder: Option<PathBuf> = None;
        for step in self
            .steps
            .iter_mut()
            .filter(|step| step.writes() && step.target.is_absent())
        {
            let Some(now) = step.now.node() else { continue };
            // It has to leave this name in order to reach its old one.
            if now.held_as().is_some_and(|key| moving_back.contains(&key)) {
                continue;
            }
            let is_moved_folder = now.is_folder() && moved_folders.contains(&now.stamp.inode);
            let is_inside = spared_folder
                .as_ref()
                .is_some_and(|folder| step.path().starts_with(folder));
            if is_moved_folder && !is_inside {
                spared_folder = Some(step.path().to_owned());
            }
            let is_copy = now.saved_as().is_some_and(|hash| contents.contains(&hash))
                || only_names.contains(&(now.stamp.inode, now.stamp.ctime));
            if has_losses || is_moved_folder || is_inside || is_copy {
                step.verdict = Verdict::Stays(Stays::MayBeOnlyCopy);
            }
        }
    }

    fn add_missing_parents(&mut self) {
        let puts = self
            .steps
            .iter()
            .filter(|step| !step.target.is_absent() && (step.writes() || step.is_undecided()));
        let mut puts: Vec<_> = puts.collect();
        puts.dedup_by(|one, other| raw_path::are_siblings(one.path(), other.path()));
        let has_own_fate = |folder: &Path| {
            self.steps.get(folder).is_some_and(|step| {
                step.verdict != Verdict::Done && !matches!(step.verdict, Verdict::Lost(_))
            })
        };
        let mut needed: BTreeMap<PathBuf, bool> = BTreeMap::new();
        for step in puts {
            let folder = raw_path::parent(step.path());
            if !has_own_fate(folder) {
                needed.insert(
                    folder.to_owned(),
                    matches!(step.subject, Subject::Pruned(_)),
                );
            }
        }
        let mut parents = Vec::new();
        while let Some((folder, is_for_pruned)) = needed.pop_last() {
            let now = look_at_with(&folder, &self.spellings);
            let Some(now) = now.ok().filter(|now| !now.is_folder()) else {
                continue;
            };
            let subject = if is_for_pruned {
                Subject::Pruned(folder.clone())
            } else {
                Subject::Path(folder.clone())
            };
            let verdict = if now.is_absent() {
                Verdict::Restore
            } else if is_unsavable(&now) {
                Verdict::Blocked(Blocked::Unreadable)
            } else {
                Verdict::in_the_way(self.request, &subject)
            };
            if let Some(parent) = folder.parent().filter(|parent| !has_own_fate(parent)) {
                needed.insert(parent.to_owned(), is_for_pruned);
            }
            parents.push(Step::new(
                subject,
                now,
                State::Node(Node::new_folder()),
                verdict,
            ));
        }
        self.steps.set(parents);
    }

    fn keep_folders_with_other_work(&mut self) {
        let leaving = self
            .steps
            .iter()
            .rev()
            .filter(|step| step.writes() && step.now.is_folder() && !step.target.is_folder());
        for folder in leaving
            .map(|step| step.path().to_owned())
            .collect::<Vec<_>>()
        {
            let is_leaving = |child: &PathBuf| {
                self.steps
                    .get(child)
                    .is_some_and(|step| step.outcome().is_absent())
            };
            if children_of(&folder).is_some_and(|children| children.iter().all(is_leaving)) {
                continue;
            }
            let Some(step) = self.steps.get(&folder) else {
                continue;
            };
            let verdict = match (step.target.is_absent(), step.conflict()) {
                (true, None) => Verdict::Stays(Stays::HoldsOtherWork),
                (_, Some(_)) => step.verdict.clone(),
                (false, None) => Verdict::in_the_way(self.request, &step.subject),
            };
            let is_overwritten = matches!(
                verdict,
                Verdict::Conflict(Conflict {
                    choice: Some(Choice::Overwrite),
                    ..
                })
            );
            let verdict = if is_overwritten && !self.clear_out(&folder) {
                Verdict::Blocked(Blocked::Unreadable)
            } else {
                verdict
            };
            if let Some(step) = self.steps.get_mut(&folder) {
                step.verdict = verdict;
            }
        }
    }

    /// Adds a removal for all that is below `folder`, unless some of it could not be saved.
    fn clear_out(&mut self, folder: &Path) -> bool {
        let mut pending = vec![folder.to_owned()];
        let mut removals = Vec::new();
        while let Some(folder) = pending.pop() {
            let Some(children) = children_of(&folder) else {
                return false;
            };
            for child in children {
                let Some(now) = self.if_savable(&child) else {
                    return false;
                };
                pending.extend(now.is_folder().then(|| child.clone()));
                removals.push(Step::new(
                    Subject::Path(child),
                    now,
                    State::Absent,
                    Verdict::Restore,
                ));
            }
        }
        self.steps.set(removals);
        true
    }

    /// Where a disk ignores case, `a.txt` can come back only if `A.txt` goes.
    fn mind_other_spellings(&mut self) {
        let is_new = |step: &Step| step.writes() && step.now.is_absent();
        let has_new_parent =
            |path: &Path| self.steps.get(raw_path::parent(path)).is_some_and(is_new);
        let mut topmost: Vec<&Path> = self
            .steps
            .iter()
            .filter(|step| is_new(step))
            .map(Step::path)
            .collect();
        topmost.dedup_by(|inner, outer| raw_path::is_within(inner, outer));
        let clashes: Vec<(PathBuf, PathBuf)> = topmost
            .into_iter()
            .filter(|path| !self.spellings.is_exact(path) && !has_new_parent(path))
            .map(|path| (path.to_owned(), self.spellings.on_disk(path)))
            .collect();
        for (path, namesake) in clashes {
            let is_settled = |step: &Step| step.outcome().is_absent() || step.is_undecided();
            if self.steps.get(&namesake).is_some_and(is_settled) {
                continue;
            }
            let subject = Subject::Path(path.clone());
            let mut verdict = Verdict::in_the_way(self.request, &subject);
            if self.request.choice_for(&subject, false) == Some(Choice::Overwrite)
                && !self.remove_whole(namesake)
            {
                verdict = Verdict::Blocked(Blocked::Unreadable);
            }
            if let Some(step) = self.steps.get_mut(&path) {
                step.verdict = verdict;
            }
        }
    }

    /// Adds a removal for `path` and all that is below it, unless some of it could not be saved.
    fn remove_whole(&mut self, path: PathBuf) -> bool {
        let Some(now) = self.if_savable(&path) else {
            return false;
        };
        if now.is_folder() && !self.clear_out(&path) {
            return false;
        }
        let removal = Step::new(Subject::Path(path), now, State::Absent, Verdict::Restore);
        self.steps.set(vec![removal]);
        true
    }

    fn if_savable(&self, path: &Path) -> Option<State> {
        let now = look_at_with(path, &self.spellings).ok()?;
        (!is_unsavable(&now)).then_some(now)
    }

    fn block_orphans(&mut self) {
        let mut missing: HashSet<Vec<u8>> = HashSet::new();
        for step in self.steps.iter_mut() {
            if step.writes()
                && !step.target.is_absent()
                && missing.contains(raw_path::bytes(raw_path::parent(step.path())))
            {
                step.verdict = Verdict::Blocked(Blocked::NoFolder);
            }
            if step.target.is_folder() && !step.outcome().is_folder() && !step.is_undecided()
                || step.now.is_folder() && !step.outcome().is_folder()
            {
                missing.insert(raw_path::bytes(step.path()).to_vec());
            }
        }
    }
}

fn children_of(folder: &Path) -> Option<Vec<PathBuf>> {
    let handle = disk::open_to_list(folder).ok()?;
    Some(
        disk::list_names(&handle)
            .ok()?
            .iter()
            .map(|name| folder.join(OsStr::from_bytes(name)))
            .collect(),
    )
}
