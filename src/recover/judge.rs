//! The verdict on one subject, from its changes and what it is now.

use anyhow::Result;

use super::observe::Seen;
use super::select::Chain;
use super::{Blocked, Cause, Choice, Conflict, Request, Step, Verdict, content};
use crate::disk;
use crate::model::{ActionId, Body, Change, ChangeKind, GapCause, Node, State, Subject};
use crate::resources::{custom, git};
use crate::store::Store;
use crate::text::diff;

pub(super) struct Judge<'a> {
    pub store: &'a Store<'a>,
    pub request: &'a Request,
}

/// A merged state, with its bytes if they are new.
type Merged = (State, Option<Vec<u8>>);

type Merger = fn(&[u8], &[u8], &[u8]) -> Option<Vec<u8>>;

/// Where following a chain back from now comes to a stop.
struct Snag<'c> {
    /// The changes that are still to be taken back, newest first.
    rest: &'c [(ActionId, Change)],
    state: State,
    is_uncertain: bool,
}

/// Whether `state` is what `change` had on one `side`.
fn is_at(state: &State, side: &State, change: &Change) -> bool {
    match (&change.subject, state.value().zip(side.value())) {
        (Subject::Stash { .. }, _) => state.is_absent() == side.is_absent(),
        (Subject::Custom(_), Some((state, side))) => custom::same_state(state, side),
        // A folder that came or went is there or not, whatever its mode has become.
        _ if change.before.is_folder() != change.after.is_folder() && side.is_folder() => {
            state.is_folder()
        }
        _ if change.before.same_body_and_mode(&change.after)
            && change.kind() != ChangeKind::Unchanged =>
        {
            state.same(side)
        }
        _ => state.same_body_and_mode(side),
    }
}

fn is_git_config(subject: &Subject) -> bool {
    subject.file().is_some_and(git::is_config)
}

fn follow<'c>(chain: &'c Chain, now: &State) -> Option<Snag<'c>> {
    // Newer changes that are taken back already are passed over.
    let start = chain
        .iter()
        .position(|(_, change)| {
            is_at(now, &change.after, change) || is_at(now, &change.before, change)
        })
        .unwrap_or(0);
    let mut state = now;
    for (at, (_, change)) in chain.iter().enumerate().skip(start) {
        let is_as_left = is_at(state, &change.after, change);
        if is_at(state, &change.before, change) {
            continue;
        }
        if !is_as_left || change.uncertain && !state.is_absent() {
            return Some(Snag {
                rest: &chain[at..],
                state: state.clone(),
                is_uncertain: is_as_left,
            });
        }
        state = &change.before;
    }
    None
}

impl Judge<'_> {
    pub(super) fn step(&self, subject: &Subject, chain: &Chain, seen: Seen) -> Result<Step> {
        let oldest = &chain[chain.len() - 1].1;
        let step =
            |now: State, verdict| Step::new(subject.clone(), now, oldest.before.clone(), verdict);
        let now = match seen {
            Ok(now) => now,
            Err(blocked) => return Ok(step(chain[0].1.after.clone(), Verdict::Blocked(blocked))),
        };
        let is_unknown_folder = oldest.before.is_folder()
            && oldest
                .lost()
                .is_some_and(|why| why != GapCause::BuildFolder);
        let is_pruned_and_back = matches!(subject, Subject::Pruned(_)) && !now.is_absent();
        if !is_unknown_folder
            && (is_pruned_and_back
                || is_at(&now, &oldest.before, oldest)
                || self.equals_held(&now, &oldest.before)?)
        {
            return Ok(step(now, Verdict::Done));
        }
        if let Some(why) = self
            .loss(&now, &oldest.before)?
            .or(oldest.lost().filter(|_| is_unknown_folder))
        {
            return Ok(step(now, Verdict::Lost(why)));
        }
        let snag = follow(chain, &now);
        let mut step = step(now, Verdict::Restore);
        if matches!(
            step.now.unsaved(),
            Some(GapCause::Unreadable | GapCause::Special)
        ) && !step.only_adjusts()
        {
            step.verdict = Verdict::Blocked(Blocked::Unreadable);
        } else if let Some(snag) = snag {
            self.make_conflict(&mut step, &snag)?;
        }
        Ok(step)
    }

    /// A held file has no hash on record, so one is worked out if the sizes agree.
    fn equals_held(&self, now: &State, goal: &State) -> Result<bool> {
        let Some((
            now,
            goal @ Node {
                body: Body::Held(_),
                ..
            },
        )) = now.node().zip(goal.node())
        else {
            return Ok(false);
        };
        let hash = || {
            Ok::<_, anyhow::Error>(
                self.store
                    .contents()
                    .object_of(goal)?
                    .and_then(|object| object.verify().ok()),
            )
        };
        Ok((now.mode, now.size()) == (goal.mode, goal.size())
            && now.content().is_some()
            && now.content() == hash()?)
    }

    pub(super) fn loss(&self, now: &State, goal: &State) -> Result<Option<GapCause>> {
        Ok(match goal.node() {
            Some(goal) if now.node().is_some_and(|now| now.same_body(goal)) => None,
            Some(goal) if goal.is_file() && goal.unsaved().is_none() => self
                .store
                .contents()
                .object_of(goal)?
                .is_none()
                .then_some(GapCause::Damaged),
            _ => goal.unsaved(),
        })
    }

    fn make_conflict(&self, step: &mut Step, snag: &Snag) -> Result<()> {
        let merged = if snag.is_uncertain {
            None
        } else {
            self.merge(&step.subject, snag)
        };
        if merged
            .as_ref()
            .is_some_and(|(state, _)| state.same_body_and_mode(&step.now))
        {
            step.verdict = Verdict::Done;
            return Ok(());
        }
        // Git's own bookkeeping merges without being asked to.
        let by_itself = (merged.is_some() && is_git_config(&step.subject)).then_some(Choice::Merge);
        let choice = self
            .request
            .choices
            .get(&step.subject)
            .map_or(by_itself, |_| None)
            .or(self.request.choice_for(&step.subject, merged.is_some()));
        step.verdict = Verdict::Conflict(Conflict {
            cause: self.cause(&step.subject, snag)?,
            merges: merged.is_some(),
            choice,
        });
        if let Some(merged) = merged.filter(|_| choice == Some(Choice::Merge)) {
            (step.target, step.made) = merged;
        }
        Ok(())
    }

    fn cause(&self, subject: &Subject, snag: &Snag) -> Result<Cause> {
        if snag.is_uncertain {
            return Ok(Cause::UncertainEnd);
        }
        let mut later = self.store.journal().changes_of(subject, snag.rest[0].0)?;
        later.retain(|later| {
            later.change.kind() != ChangeKind::Unchanged && !later.change.uncertain
        });
        Ok(
            match later
                .iter()
                .rfind(|later| is_at(&snag.state, &later.change.after, &later.change))
            {
                Some(later) => Cause::Later(later.action),
                None => Cause::Unrecorded(later.last().map(|later| later.action)),
            },
        )
    }

    /// Takes back each change's lines and keeps all others.
    fn merge(&self, subject: &Subject, snag: &Snag) -> Option<Merged> {
        let (mut state, mut made) = (snag.state.clone(), None::<Vec<u8>>);
        for (_, change) in snag.rest {
            let bytes_of = |state: &State| {
                content(self.store, subject, state)
                    .bytes()
                    .map(<[u8]>::to_vec)
            };
            let merge_bytes = |merge: Merger| {
                merge(
                    &bytes_of(&change.after)?,
                    &made.clone().or_else(|| bytes_of(&state))?,
                    &bytes_of(&change.before)?,
                )
            };
            match (
                subject,
                state.node(),
                change.after.node(),
                change.before.node(),
            ) {
                _ if change.uncertain => return None,
                (Subject::Custom(_), ..) => {
                    let is_json = change.after.value().is_some_and(|value| {
                        serde_json::from_slice::<serde::de::IgnoredAny>(value).is_ok()
                    });
                    let bytes = merge_bytes(if is_json {
                        diff::merge_json
                    } else {
                        diff::merge_text
                    })?;
                    state = State::Value(bytes.into());
                }
                (Subject::Path(_), Some(ours), Some(base), Some(theirs))
                    if [ours, base, theirs].iter().all(|node| node.is_file()) =>
                {
                    let mode = if base.mode == theirs.mode {
                        ours.mode
                    } else {
                        theirs.mode
                    };
                    if ![base.mode, mode].contains(&ours.mode) {
                        return None;
                    }
                    let mut node = Node {
                        mode,
                        ..ours.clone()
                    };
                    if !base.same_body(theirs) {
                        let bytes = merge_bytes(if is_git_config(subject) {
                            git::merge_config
                        } else {
                            diff::merge_text
                        })?;
                        node.body = Body::File(disk::hash_bytes(&bytes));
                        (node.stamp.size, node.linked, made) =
                            (bytes.len() as u64, false, Some(bytes));
                    }
                    state = State::Node(node);
                }
                _ => return None,
            }
        }
        Some((state, made))
    }
}
