//! After a call: close its action in the way that its end allows.

use std::time::Duration;

use anyhow::{Context, Result};

use super::Recorder;
use super::begin::{command_of, uncovered};
use super::conclude::{Look, conclude, dismiss, seems_to_have_run};
use crate::clients::{Call, CallEnd};
use crate::model::{Action, Effect, Ending, GapCause, Kind, Timestamp};
use crate::snapshot;
use crate::store::Store;
use crate::store::journal::inbox::{End, Note};
use crate::store::shelter::Occasion;

fn end_of(how: CallEnd, duration: Option<Duration>) -> End {
    let (ending, status) = match how {
        CallEnd::Exited(status) => (Ending::Finished, status),
        CallEnd::StillRunning => (Ending::Background, None),
        CallEnd::Interrupted => (Ending::Interrupted, None),
        CallEnd::Denied => (Ending::Denied, None),
    };
    End {
        at: Timestamp::now(),
        ending,
        status,
        duration_ms: duration.map(|duration| duration.as_millis() as i64),
    }
}

impl Recorder<'_> {
    pub(crate) fn end(
        &mut self,
        call: &Call,
        how: CallEnd,
        duration: Option<Duration>,
    ) -> Result<()> {
        let (key, end) = (self.key_of(&call.id), end_of(how, duration));
        let is_open = if how == CallEnd::Denied {
            self.markers().is_open(&key)
        } else {
            self.markers().mark_ran(&key)
        };
        if is_open {
            return self.close(&key, end, Some(call));
        }
        let risk = self.risk_of(call);
        if snapshot::is_needed(&risk) && end.ending != Ending::Denied {
            return self
                .with_store(|recorder, store| recorder.close_unsaved(store, &key, end, call));
        }
        // Nothing was at risk, so there is nothing uncertain about how it ended.
        let ending = if end.ending.is_uncertain() {
            Ending::Finished
        } else {
            end.ending
        };
        self.post(&Note::Ended {
            call: key,
            end: End { ending, ..end },
        })
    }

    pub(super) fn close_if_open(&mut self, call_id: &str, how: CallEnd) -> Result<()> {
        let key = self.key_of(call_id);
        if self.markers().is_open(&key) {
            self.close(&key, end_of(how, None), None)
        } else {
            Ok(())
        }
    }

    /// Closes the calls that got no end although the agent has moved on. A subagent's go on into the next turn.
    pub(super) fn close_abandoned(&mut self, with_subagents: bool) -> Result<()> {
        for key in self.markers().open_calls() {
            let is_abandoned = |action: &Action| {
                action.ending == Ending::Open && (with_subagents || action.subagent.is_none())
            };
            if self.with_store(|_, store| {
                Ok(store
                    .journal()
                    .actions_of_call(&key)?
                    .iter()
                    .any(is_abandoned))
            })? {
                self.close(&key, end_of(CallEnd::Interrupted, None), None)?;
            }
        }
        Ok(())
    }

    fn close(&mut self, key: &str, end: End, call: Option<&Call>) -> Result<()> {
        let is_over = self.with_store(|recorder, store| {
            let mut waiting = store.journal().actions_of_call(key)?;
            waiting.retain(|action| action.ended_at.is_none());
            let is_running = |action: &Action| action.ending == Ending::Background;
            // A batch lists a call that went to the background along with those that never ran.
            let Some(at) = waiting
                .iter()
                .position(|action| end.ending != Ending::Denied || !is_running(action))
            else {
                return Ok(waiting.is_empty());
            };
            // The hook that should have closed it may have been killed, or never been called.
            let has_run = end.ending == Ending::Denied
                && (recorder.markers().has_run(key) || seems_to_have_run(store, &waiting[at])?);
            let end = if has_run {
                End {
                    ending: Ending::Interrupted,
                    ..end
                }
            } else {
                end
            };
            let action = recorder.close_action(store, waiting.remove(at), end, call)?;
            Ok(waiting.is_empty() && action.ended_at.is_some())
        });
        if is_over.context("what this command changed could not be recorded")? {
            self.markers().mark_closed(key);
            self.bring_store_home(Occasion::CallEnded(key));
        }
        Ok(())
    }

    fn close_action(
        &mut self,
        store: &Store,
        mut action: Action,
        end: End,
        call: Option<&Call>,
    ) -> Result<Action> {
        let known_gaps = action.gaps.clone();
        if action.ending == Ending::Open {
            (action.ending, action.duration_ms) = (end.ending, end.duration_ms);
        }
        (action.ended_at, action.status) = (
            (end.ending != Ending::Background).then_some(end.at),
            end.status,
        );
        if let Some(call) = call.filter(|call| {
            action.kind == Kind::Shell && command_of(call, &action.project) != action.command
        }) {
            self.note_rewrite(&mut action, call);
        }
        match end.ending {
            Ending::Denied => dismiss(store, &mut action)?,
            Ending::Background => store.journal().update(&action)?,
            _ => {
                let concluded = conclude(store, &mut action, Look::Last, &mut Vec::new())?;
                self.schedule_cleanup(store, concluded.bytes_read)?;
                concluded
                    .losses
                    .iter()
                    .for_each(|loss| self.announce_gap(&action.project, loss, true));
            }
        }
        let is_untold = |why: GapCause| {
            why == GapCause::HookFailed
                || why.hides_changes() && known_gaps.iter().all(|known| known.why != why)
        };
        for gap in action.gaps.iter().filter(|gap| is_untold(gap.why)) {
            self.announce_gap(&action.project, gap, true);
        }
        Ok(action)
    }

    /// Another hook replaced the command after doover had seen it. The journal keeps the one that ran.
    fn note_rewrite(&self, action: &mut Action, call: &Call) {
        let mut risk = self.risk_of(call);
        let ran = self.describe(call, &risk);
        if action.effect == Effect::Unknown {
            let is_outside = |path: &std::path::PathBuf| !path.starts_with(&action.project);
            risk.targets.retain(|target| is_outside(&target.path));
            risk.projects.retain(is_outside);
            risk.repositories.retain(is_outside);
        }
        action.gaps.extend(uncovered(&risk, GapCause::Rewritten));
        (action.command, action.effect, action.reasons) = (ran.command, ran.effect, ran.reasons);
    }

    /// A call that needed a snapshot has none: its start was missed, or it was rewritten from a harmless one.
    fn close_unsaved(&mut self, store: &Store, key: &str, end: End, call: &Call) -> Result<()> {
        let journal = store.journal();
        let action = match journal.actions_of_call(key)?.into_iter().next() {
            Some(action) if action.ended_at.is_some() => return Ok(()),
            Some(action) => action,
            None => {
                let risk = self.risk_of(call);
                let missed = Action {
                    gaps: uncovered(&risk, GapCause::HookFailed),
                    ..self.describe(call, &risk)
                };
                Action {
                    id: journal.insert(Some(key), &missed)?,
                    ..missed
                }
            }
        };
        self.close_action(store, action, end, Some(call)).map(drop)
    }
}
