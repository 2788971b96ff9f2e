//! The rules that tie one path's step to another's: databases, parents, folders that are not empty, repositories.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::observe::look_at;
use super::{Blocked, Cause, Choice, Conflict, Request, Stays, Step, Verdict};
use crate::disk;
use crate::model::{Node, State, Subject, Why, raw_path, sqlite_family};

pub(super) struct Files<'r> {
    pub steps: BTreeMap<PathBuf, Step>,
    pub request: &'r Request,
}

impl Verdict {
    pub(super) fn in_the_way(request: &Request, subject: &Subject) -> Self {
        Self::Conflict(Conflict { cause: Cause::InTheWay, merges: false, choice: request.choice_for(subject, false) })
    }
}

impl Files<'_> {
    pub fn reconcile(&mut self) {
        self.keep_databases_whole();
        self.spare_possible_last_copies();
        self.add_missing_parents();
        self.keep_folders_with_other_work();
        self.block_orphans();
    }

    fn below(&mut self, folder: &Path) -> impl Iterator<Item = &mut Step> {
        let after = self.steps.range_mut::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.take_while(move |(path, _)| path.starts_with(folder)).map(|(_, step)| step)
    }

    /// Half of one version and half of another is a corrupt database, so its files share one fate.
    fn keep_databases_whole(&mut self) {
        let logs = self.steps.keys().filter(|path| raw_path::bytes(path).ends_with(b"-wal"));
        let families: Vec<_> = logs
            .map(|log| sqlite_family(log))
            .filter(|family| family.iter().all(|member| self.steps.contains_key(member)))
            .collect();
        for family in families {
            let (wal, shm) = (&family[1], &family[2]);
            let is_empty = |state: &State| state.node().is_none_or(|node| node.size() == 0);
            // Any reader changes these two, so they are never the cause of a conflict, or of a restore.
            let is_scratch = |member: &PathBuf, step: &Step| {
                member == shm || member == wal && is_empty(&step.now) && is_empty(&step.target)
            };
            let real: Vec<Step> = family
                .iter()
                .filter(|member| !is_scratch(member, &self.steps[*member]))
                .map(|member| self.steps[member].clone())
                .collect();
            let hopeless = real.iter().find(|step| matches!(step.verdict, Verdict::Lost(_) | Verdict::Blocked(_)));
            let choices: Vec<_> = real.iter().filter_map(Step::conflict).map(|conflict| conflict.choice).collect();
            let chosen =
                family.iter().find_map(|member| self.request.choices.get(&self.steps[member].subject)).copied();
            let choice = choices.first().map(|first| chosen.filter(|choice| *choice != Choice::Merge).or(*first));
            for member in &family {
                let Some(step) = self.steps.get_mut(member) else { continue };
                let cause = step
                    .conflict()
                    .filter(|_| !is_scratch(member, step))
                    .map_or(Cause::SameDatabase, |conflict| conflict.cause);
                step.verdict = match (hopeless, choice) {
                    _ if step.now.alike(&step.target) || real.iter().all(|step| step.verdict == Verdict::Done) => {
                        Verdict::Done
                    }
                    (Some(hopeless), _) => hopeless.verdict.clone(),
                    (None, Some(choice)) => Verdict::Conflict(Conflict { cause, merges: false, choice }),
                    (None, None) => Verdict::Restore,
                };
            }
        }
    }

    /// After a move, the new name must not go unless the old one comes back.
    fn spare_possible_last_copies(&mut self) {
        let staying = || self.steps.values().filter(|step| step.falls_short());
        let has_losses = staying()
            .any(|step| matches!(step.verdict, Verdict::Lost(why) if why != Why::BuildFolder && why != Why::Damaged));
        let contents: HashSet<_> =
            staying().filter_map(|step| step.target.node().filter(|node| node.size() > 0)?.content()).collect();
        let moved_folders: HashSet<u64> = staying()
            .filter_map(|step| step.target.node())
            .filter(|node| node.is_folder())
            .map(|node| node.stamp.inode)
            .collect();
        // Where names ignore case, two steps can be about one and the same file.
        let only_names =
            self.steps.values().filter(|step| step.verdict == Verdict::Done).filter_map(|step| step.now.node());
        let only_names: HashSet<_> =
            only_names.filter(|node| !node.linked).map(|node| (node.stamp.inode, node.stamp.ctime)).collect();

        let mut spared_folder: Option<&Path> = None;
        for (path, step) in self.steps.iter_mut().filter(|(_, step)| step.writes() && step.target.is_absent()) {
            let Some(now) = step.now.node() else { continue };
            let is_moved_folder = now.is_folder() && moved_folders.contains(&now.stamp.inode);
            let is_inside = spared_folder.is_some_and(|folder| path.starts_with(folder));
            if is_moved_folder && !is_inside {
                spared_folder = Some(path);
            }
            let is_copy = now.content().is_some_and(|hash| contents.contains(&hash))
                || only_names.contains(&(now.stamp.inode, now.stamp.ctime));
            if has_losses || is_moved_folder || is_inside || is_copy {
                step.verdict = Verdict::Stays(Stays::MayBeOnlyCopy);
            }
        }
    }

    fn add_missing_parents(&mut self) {
        let puts = self.steps.iter().filter(|(_, step)| {
            !step.target.is_absent()
                && (step.writes() || step.conflict().is_some_and(|conflict| conflict.choice.is_none()))
        });
        let mut needed: BTreeMap<PathBuf, bool> = BTreeMap::new();
        let mut puts: Vec<_> = puts.collect();
        puts.dedup_by(|(one, _), (other, _)| raw_path::are_siblings(one, other));
        for (path, step) in puts {
            needed.insert(raw_path::parent(path).to_owned(), matches!(step.subject, Subject::Pruned(_)));
        }
        while let Some((folder, is_for_pruned)) = needed.pop_last() {
            let has_own_fate = |step: &Step| step.verdict != Verdict::Done && !matches!(step.verdict, Verdict::Lost(_));
            let now = match self.steps.get(&folder) {
                Some(step) if has_own_fate(step) => continue,
                _ => look_at(&folder),
            };
            let Some(now) = now.ok().filter(|now| !now.is_folder()) else { continue };
            let subject = if is_for_pruned { Subject::Pruned(folder.clone()) } else { Subject::Path(folder.clone()) };
            let verdict = match now.unsaved() {
                _ if now.is_absent() => Verdict::Restore,
                Some(Why::Unreadable | Why::Special) => Verdict::Blocked(Blocked::Unreadable),
                _ => Verdict::in_the_way(self.request, &subject),
            };
            needed.extend(folder.parent().map(|parent| (parent.to_owned(), is_for_pruned)));
            self.steps.insert(folder, Step::new(subject, now, State::Node(Node::new_folder()), verdict));
        }
    }

    fn keep_folders_with_other_work(&mut self) {
        let leaving = self
            .steps
            .iter()
            .rev()
            .filter(|(_, step)| step.writes() && step.now.is_folder() && !step.target.is_folder());
        for folder in leaving.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            let is_leaving = |child: &PathBuf| self.steps.get(child).is_some_and(|step| step.outcome().is_absent());
            if children_of(&folder).is_some_and(|children| children.iter().all(is_leaving)) {
                continue;
            }
            let step = &self.steps[&folder];
            let verdict = match (step.target.is_absent(), step.conflict()) {
                (true, None) => Verdict::Stays(Stays::HoldsOtherWork),
                (_, Some(_)) => step.verdict.clone(),
                (false, None) => Verdict::in_the_way(self.request, &step.subject),
            };
            let is_overwritten = matches!(verdict, Verdict::Conflict(Conflict { choice: Some(Choice::Overwrite), .. }));
            let verdict = if is_overwritten && !self.clear_out(&folder) {
                Verdict::Blocked(Blocked::Unreadable)
            } else {
                verdict
            };
            if folder.ends_with(".git") && !is_overwritten {
                self.below(&folder)
                    .filter(|step| step.writes())
                    .for_each(|step| step.verdict = Verdict::Stays(Stays::RepositoryInUse));
            }
            self.steps.entry(folder).and_modify(|step| step.verdict = verdict);
        }
    }

    /// Adds a removal for all that is below `folder`, unless some of it could not be saved.
    fn clear_out(&mut self, folder: &Path) -> bool {
        let (mut pending, mut removals) = (vec![folder.to_owned()], Vec::new());
        while let Some(folder) = pending.pop() {
            let Some(children) = children_of(&folder) else { return false };
            for child in children {
                let Some(now) =
                    look_at(&child).ok().filter(|now| !matches!(now.unsaved(), Some(Why::Unreadable | Why::Special)))
                else {
                    return false;
                };
                pending.extend(now.is_folder().then(|| child.clone()));
                removals.push((child.clone(), Step::new(Subject::Path(child), now, State::Absent, Verdict::Restore)));
            }
        }
        self.steps.extend(removals);
        true
    }

    fn block_orphans(&mut self) {
        let mut missing: HashSet<&[u8]> = HashSet::new();
        for (path, step) in &mut self.steps {
            let is_undecided = step.conflict().is_some_and(|conflict| conflict.choice.is_none());
            if step.writes() && !step.target.is_absent() && missing.contains(raw_path::bytes(raw_path::parent(path))) {
                step.verdict = Verdict::Blocked(Blocked::NoFolder);
            }
            if step.target.is_folder() && !step.outcome().is_folder() && !is_undecided
                || step.now.is_folder() && !step.outcome().is_folder()
            {
                missing.insert(raw_path::bytes(path));
            }
        }
    }
}

fn children_of(folder: &Path) -> Option<Vec<PathBuf>> {
    let handle = disk::open_to_list(folder).ok()?;
    Some(disk::list_names(&handle).ok()?.iter().map(|name| folder.join(OsStr::from_bytes(name))).collect())
}
