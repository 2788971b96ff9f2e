//! The other actions that were open at the same time as one, and what that means for whose a change is.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::attribute::{Claims, Earlier, Party, Role, Theirs, attribute};
use super::harm;
use crate::model::{Action, ActionId, Change, ChangeKind, Counts, Doubt, Ending, Origin};
use crate::snapshot::{Reach, Root, Snapshot};
use crate::store::Store;
use crate::trace::{Run, Trace, Witness};

pub(super) struct Neighbours<'a> {
    store: &'a Store<'a>,
    action: &'a Action,
    /// Those with changes that ended since the action's snapshot, in the order in which they ended.
    ended: Vec<Action>,
    /// What those that have not ended name as their targets.
    named_by_open: BTreeMap<PathBuf, Target>,
    /// The projects in which an opaque command still runs unseen.
    shared_projects: Vec<PathBuf>,
}

struct Target {
    reach: Reach,
    /// Otherwise its command may still be waiting at a prompt.
    is_in_use: bool,
}

impl<'a> Neighbours<'a> {
    pub(super) fn of(store: &'a Store<'a>, action: &'a Action) -> Result<Self> {
        let journal = store.journal();
        let mut neighbours = Self {
            store,
            action,
            ended: journal.ended_during(action)?,
            named_by_open: BTreeMap::new(),
            shared_projects: Vec::new(),
        };
        for other in journal.unsettled()? {
            if may_run_beside(&other, action)
                && let Some(snapshot) = journal.open_snapshot(other.id)?
            {
                neighbours.add_running(&other, snapshot);
            }
        }
        Ok(neighbours)
    }

    fn add_running(&mut self, other: &Action, snapshot: Snapshot) {
        let is_opaque = |action| Party::of(action).role == Role::Opaque;
        let shares = is_opaque(self.action) && is_opaque(other) && runs_unseen(self.store, other);
        let is_in_use = other.ending == Ending::Background
            || Run::of(self.store.settings(), other).is_some_and(|run| run.has_started());
        for Root { path, reach, .. } in snapshot.roots {
            // A target as wide as the project says nothing about who changed what in it.
            let is_narrow = reach != Reach::Entry && !self.action.project.starts_with(&path);
            if reach.is_named() && is_narrow {
                self.named_by_open.insert(path, Target { reach, is_in_use });
            } else if shares && !reach.is_named() {
                self.shared_projects.push(path);
            }
        }
    }

    /// The action's own part of `found`. What it claims from other actions leaves their records.
    pub(super) fn own_changes(
        &self,
        mut found: Vec<Change>,
        earlier: &[Change],
    ) -> Result<Vec<Change>> {
        // An action that still runs will find the changes to its own targets, and has the better claim to them.
        // One that may not have started cannot answer for a loss, which stays here until it claims it.
        found.retain_mut(|change| match self.target_around(change) {
            None => true,
            Some(target) if target.is_in_use || change.before.is_absent() => false,
            Some(_) => {
                if change.origin.is_certain() {
                    change.origin = Origin::Uncertain(Doubt::Overlap);
                }
                true
            }
        });
        for change in found.iter_mut().filter(|it| self.is_shared(it)) {
            change.origin = Origin::Uncertain(Doubt::Overlap);
        }
        if self.ended.is_empty() && earlier.is_empty() {
            return Ok(found);
        }
        let theirs = self.changes_like(found.iter().chain(earlier))?;
        let earlier = match self.action.ended_at {
            Some(_) => Earlier::AfterTheEnd(earlier),
            None => Earlier::WhileRunning(earlier),
        };
        let attributed = attribute(Party::of(self.action), found, earlier, &theirs);
        self.hand_over(attributed.claims)?;
        Ok(attributed.changes)
    }

    /// The target of an open action that may explain a change.
    fn target_around(&self, change: &Change) -> Option<&Target> {
        if self.named_by_open.is_empty() || change.named || change.origin == Origin::Seen {
            return None;
        }
        let paths = change.subject.file()?.ancestors();
        let mut targets = paths.filter_map(|path| self.named_by_open.get(path));
        // A command that only unlinks will not find a write to a file that it holds.
        targets.find(|target| target.reach != Reach::Removed || !is_in_place(change))
    }

    fn is_shared(&self, change: &Change) -> bool {
        let place = change.subject.file().or(change.subject.git_dir());
        let is_in_one = |place: &Path| self.shared_projects.iter().any(|it| place.starts_with(it));
        change.origin == Origin::Inferred && !change.named && place.is_some_and(is_in_one)
    }

    fn changes_like<'c>(&self, ours: impl Iterator<Item = &'c Change>) -> Result<Theirs> {
        let mut theirs = Theirs::new();
        let Some(first) = self.ended.iter().map(|other| other.id).min() else {
            return Ok(theirs);
        };
        let places: HashMap<ActionId, usize> = (self.ended.iter().enumerate())
            .map(|(place, other)| (other.id, place))
            .collect();
        for Change { subject, .. } in ours {
            let mut recorded = self.store.journal().changes_of(subject, first.previous())?;
            recorded.retain(|one| places.contains_key(&one.action));
            recorded.sort_by_key(|one| places[&one.action]);
            let with_party = recorded
                .into_iter()
                .map(|one| (Party::of(&self.ended[places[&one.action]]), one.change));
            theirs.insert(subject.clone(), with_party.collect());
        }
        Ok(theirs)
    }

    fn hand_over(&self, claims: Claims) -> Result<()> {
        let journal = self.store.journal();
        for (id, claimed) in claims {
            let mut changes = journal.changes(id)?;
            changes.retain_mut(|change| {
                let Some(left) = claimed.get(&change.subject) else {
                    return true;
                };
                change.after = left.clone();
                change.kind() != ChangeKind::Unchanged
            });
            let other = journal.action(id)?;
            journal.set_changes(id, &changes)?;
            journal.update(&Action {
                counts: Counts::of(&changes),
                destroys: harm::destroys(self.store, &other, &changes),
                ..other
            })?;
        }
        Ok(())
    }
}

fn is_in_place(change: &Change) -> bool {
    let sides = change.before.node().zip(change.after.node());
    sides.is_some_and(|(old, new)| old.is_file() && old.stamp.inode == new.stamp.inode)
}

/// In one agent's own sequence, a call that got no end is over once the next begins.
fn may_run_beside(other: &Action, action: &Action) -> bool {
    let is_another_agent = other.session != action.session || other.subagent != action.subagent;
    other.id != action.id
        && other.ended_at.is_none()
        && (other.ending == Ending::Background || is_another_agent)
}

/// A command that waits at its prompt changes nothing, and one whose calls are all followed will claim what is its own.
fn runs_unseen(store: &Store, other: &Action) -> bool {
    let Some(run) = Run::of(store.settings(), other) else {
        return true;
    };
    let is_followed = |trace: Trace| Witness::of(&trace, std::iter::empty()).watch.is_complete();
    let trace = Trace::of(&run).ok().flatten();
    run.has_started() && !trace.is_some_and(is_followed)
}
