//! The verdict on one subject, from its changes and what it is now.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::merge::{self, Merged};
use super::observe::observe;
use super::stand_ins::{Finder, Found, StandIn};
use super::{Blocked, Cause, Choice, Conflict, Purpose, Request, Step, Verdict, hunks, noise};
use crate::model::{
    Body, Chain, Change, ChangeKind, Doubt, GapCause, Link, Seen, State, Subject, chains,
};
use crate::resources::{Ask, Asked, Judge, kind_of};
use crate::store::Store;
use crate::store::content::Object;

/// Enough files to keep the workers busy. Looking at all of them first would only take memory.
const FILES_AT_ONCE: usize = 4096;

/// Judges subjects for one request.
pub(super) struct Verdicts<'a> {
    pub store: &'a Store<'a>,
    pub request: &'a Request,
    /// The paths that the request names.
    named: HashSet<&'a Path>,
    stand_ins: RefCell<Finder>,
}

/// Where following a chain back from now comes to a stop.
struct Snag<'c> {
    /// The changes that are still to be taken back, newest first.
    rest: &'c Chain,
    /// What the subject is once the newer changes are taken back.
    state: &'c State,
    reason: Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    /// The subject is not as the change left it.
    ChangedSince,
    /// It is, but the change may be someone else's.
    Doubt(Doubt),
}

/// Whether `state` is what `change` had on one `side`.
fn is_at(state: &State, side: &State, change: &Change) -> bool {
    if let Some(kind) = kind_of(&change.subject) {
        return kind.is_same(&change.subject, state, side);
    }
    // A folder that came or went is there or not, whatever its mode has become.
    if change.before.is_folder() != change.after.is_folder() && side.is_folder() {
        return state.is_folder();
    }
    let only_changed_metadata =
        change.before.same_body_and_mode(&change.after) && change.kind() != ChangeKind::Unchanged;
    if only_changed_metadata {
        state.same(side)
    } else {
        state.same_body_and_mode(side)
    }
}

/// Takes the changes back one by one, starting from `now`. `None` if nothing is in the way.
fn first_snag<'c>(chain: &'c Chain, now: &'c State) -> Option<Snag<'c>> {
    let is_on_either_side = |Link { change, .. }: &Link| {
        is_at(now, &change.after, change) || is_at(now, &change.before, change)
    };
    // Newer changes that are taken back already are passed over.
    let start = chain.iter().position(is_on_either_side).unwrap_or(0);
    let mut state = now;
    for (at, Link { change, .. }) in chain.iter().enumerate().skip(start) {
        if is_at(state, &change.before, change) {
            continue;
        }
        let reason = if !is_at(state, &change.after, change) {
            Stop::ChangedSince
        } else if let Some(doubt) = change.origin.doubt().filter(|_| !state.is_absent()) {
            Stop::Doubt(doubt)
        } else {
            state = &change.before;
            continue;
        };
        return Some(Snag {
            rest: &chain[at..],
            state,
            reason,
        });
    }
    None
}

/// Why what was in a folder is not known. Such a folder is never done, even if one is there now.
fn unknown_contents(change: &Change) -> Option<GapCause> {
    let why = change.lost().filter(|_| change.before.is_folder())?;
    (why != GapCause::BuildFolder).then_some(why)
}

/// It is there, and what it holds cannot be read.
pub(super) fn is_unsavable(now: &State) -> bool {
    matches!(
        now.unsaved(),
        Some(GapCause::Unreadable | GapCause::Special)
    )
}

impl Judge for Verdicts<'_> {
    fn store(&self) -> &Store<'_> {
        self.store
    }

    fn look(&self, asked: &[Asked]) -> Vec<Seen> {
        observe(self.store, asked, Ask::Everything)
    }

    fn step(&self, chain: &Chain, seen: Seen) -> Result<Step> {
        let newest = &chain[0].change;
        let oldest = &chain[chain.len() - 1].change;
        let step_from = |now: State, verdict| {
            Step::new(newest.subject.clone(), now, oldest.before.clone(), verdict)
        };
        let now = match seen {
            Ok(now) => now,
            Err(blocked) => return Ok(step_from(newest.after.clone(), Verdict::Blocked(blocked))),
        };
        let unknown = unknown_contents(oldest);
        if unknown.is_none() && self.is_back(oldest, &now)? {
            return Ok(step_from(now, Verdict::Done));
        }
        if let Some(why) = self.loss(&now, oldest)?.or(unknown) {
            return Ok(step_from(now, Verdict::Lost(why)));
        }
        let mut step = step_from(now, Verdict::Restore);
        if is_unsavable(&step.now) && !step.only_adjusts() {
            step.verdict = Verdict::Blocked(Blocked::Unreadable);
        } else if let Some(snag) = first_snag(chain, &step.now) {
            return self.conflict(step.clone(), &snag);
        }
        Ok(step)
    }

    fn steps(&self, links: &[Link]) -> Result<Vec<Step>> {
        let all: Vec<&Chain> = chains(links).collect();
        let file_count = all.partition_point(|chain| chain[0].change.subject.file().is_some());
        let (files, resources) = all.split_at(file_count);
        let mut steps = Vec::with_capacity(all.len());
        for some in files.chunks(FILES_AT_ONCE).chain([resources]) {
            let asked: Vec<_> = some.iter().map(|chain| Asked::of_chain(chain)).collect();
            let seen = self.look(&asked);
            for (chain, seen) in some.iter().zip(seen) {
                let whole = noise::weigh(self.request, &self.named, chain, self.step(chain, seen)?);
                steps.push(hunks::narrow(self.store, self.request, chain, whole)?);
            }
        }
        Ok(steps)
    }

    fn in_the_way(&self, subject: &Subject) -> Verdict {
        Verdict::in_the_way(self.request, subject)
    }

    fn choice_for(&self, subject: &Subject, merges: bool) -> Option<Choice> {
        self.request.choice_for(subject, merges)
    }

    fn is_a_glance(&self) -> bool {
        self.request.is_a_glance()
    }

    fn is_resuming(&self) -> bool {
        self.request.purpose == Purpose::Resume
    }
}

impl<'a> Verdicts<'a> {
    pub(super) fn of(store: &'a Store<'a>, request: &'a Request, links: &[Link]) -> Self {
        Self {
            store,
            request,
            named: request.paths.iter().map(PathBuf::as_path).collect(),
            stand_ins: RefCell::new(Finder::among(links)),
        }
    }

    pub(super) fn into_stand_ins(self) -> Found {
        self.stand_ins.into_inner().found
    }

    /// Whether the subject is already as it was before `change`.
    fn is_back(&self, change: &Change, now: &State) -> Result<bool> {
        let is_pruned_and_back = matches!(change.subject, Subject::Pruned(_)) && !now.is_absent();
        Ok(is_pruned_and_back
            || is_at(now, &change.before, change)
            || self.equals_held(now, change)?)
    }

    /// A held file has no hash on record, so one is worked out if the sizes agree.
    fn equals_held(&self, now: &State, change: &Change) -> Result<bool> {
        let (Some(now), Some(goal)) = (now.node(), change.before.node()) else {
            return Ok(false);
        };
        let may_be_equal = matches!(goal.body, Body::Held(_))
            && now.mode == goal.mode
            && now.size() == goal.size()
            && now.content().is_some();
        if !may_be_equal {
            return Ok(false);
        }
        let hash = match self.store.contents().object_of(goal)? {
            Some(link) => link.verify().ok(),
            None => (self.stand_in_for(change)?).and_then(|it| it.read(goal, Object::verify).ok()),
        };
        Ok(hash == now.content())
    }

    /// For the held file that was there before `change`.
    fn stand_in_for(&self, change: &Change) -> Result<Option<StandIn>> {
        let Some((path, node)) = change.subject.file().zip(change.before.node()) else {
            return Ok(None);
        };
        let mut finder = self.stand_ins.borrow_mut();
        Ok(finder.find(self.store, path, node)?.cloned())
    }

    /// Why what was there before `change` cannot be put in place of `now`, if it cannot.
    pub(super) fn loss(&self, now: &State, change: &Change) -> Result<Option<GapCause>> {
        let Some(goal) = change.before.node() else {
            return Ok(None);
        };
        if now.node().is_some_and(|now| now.same_body(goal)) {
            return Ok(None);
        }
        if !goal.is_file() || goal.unsaved().is_some() {
            return Ok(goal.unsaved());
        }
        let contents = self.store.contents();
        if contents.object_of(goal)?.is_some() || self.stand_in_for(change)?.is_some() {
            return Ok(None);
        }
        contents.why_missing(goal).map(Some)
    }

    fn conflict(&self, mut step: Step, snag: &Snag) -> Result<Step> {
        let merged = match snag.reason {
            Stop::ChangedSince => merge::take_back(self.store, snag.rest, snag.state),
            Stop::Doubt(_) => None,
        };
        let changes_nothing = |merged: &Merged| merged.state.same_body_and_mode(&step.now);
        if merged.as_ref().is_some_and(changes_nothing) {
            step.verdict = Verdict::Done;
            return Ok(step);
        }
        let merges = merged.is_some();
        let has_own_choice = self.request.choices.contains_key(&step.subject);
        let choice = if merges && !has_own_choice && merge::is_unasked(&step.subject) {
            Some(Choice::Merge)
        } else {
            self.request.choice_for(&step.subject, merges)
        };
        step.verdict = Verdict::Conflict(Conflict {
            cause: self.cause(&step.subject, snag)?,
            merges,
            choice,
        });
        if let Some(merged) = merged.filter(|_| choice == Some(Choice::Merge)) {
            step.target = merged.state;
            step.made = merged.new_bytes;
        }
        Ok(step)
    }

    fn cause(&self, subject: &Subject, snag: &Snag) -> Result<Cause> {
        if let Stop::Doubt(doubt) = snag.reason {
            return Ok(doubt.into());
        }
        let journal = self.store.journal();
        let mut later = journal.changes_of(subject, snag.rest[0].action)?;
        later.retain(|one| {
            // Beside a running server, each command's changes are in that doubt, and are on record all the same.
            let is_a_commands =
                one.change.origin.is_certain() || one.change.origin.doubt() == Some(Doubt::Overlap);
            one.change.kind() != ChangeKind::Unchanged && is_a_commands
        });
        let culprit = later
            .iter()
            .rfind(|one| is_at(snag.state, &one.change.after, &one.change));
        Ok(match culprit {
            Some(culprit) => Cause::Later(culprit.action),
            None if let Some(build) =
                noise::builder_of(self.store, subject, snag.state, snag.rest[0].action)? =>
            {
                Cause::Later(build)
            }
            None => Cause::Unrecorded(later.last().map(|last| last.action)),
        })
    }
}
