//! After a call: close its action in the way that its end allows.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::conclude::Open;
use super::describe::command_of;
use super::gaps::uncovered;
use super::{Chore, Recorder};
use crate::clients::{Call, CallEnd, Work};
use crate::model::{Action, Effect, Ending, Gap, GapCause, Kind, Timestamp};
use crate::risk::Risk;
use crate::snapshot;
use crate::store::Store;
use crate::store::journal::inbox::{End, Note};
use crate::store::shelter::Occasion;
use crate::trace::Run;

/// Who says that a call is over.
#[derive(Clone, Copy)]
pub(super) enum Reporter<'a> {
    /// The client, with the call as it ran.
    Hook(&'a Call),
    /// The client, in an event about something else.
    LaterEvent,
    /// The command's own shell, by ending.
    Shell,
}

impl Reporter<'_> {
    fn command(self) -> Option<String> {
        match self {
            Self::Hook(Call {
                work: Work::Shell { command },
                ..
            }) => Some(command.clone()),
            _ => None,
        }
    }
}

/// Which of a session's calls cannot be running any more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Over {
    /// A subagent's calls go on into the next turn.
    Turn,
    Session,
}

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
        let key = self.key_of(&call.id);
        let mut end = end_of(how, duration);
        let is_open = match how {
            CallEnd::Denied => self.markers().is_open(&key),
            _ => self.markers().mark_ran(&key),
        };
        if is_open {
            return self.close(&key, end, Reporter::Hook(call));
        }
        let risk = self.risk_of(call);
        if snapshot::is_needed(&risk) && end.ending != Ending::Denied {
            return self.with_store(|recorder, store| {
                let action = recorder.action_that_is_not_open(store, &key, call, &risk)?;
                let closing = Closing {
                    key: &key,
                    end,
                    reporter: Reporter::Hook(call),
                    risk: Some(&risk),
                };
                recorder.close_action(store, &action, closing).map(drop)
            });
        }
        if risk.restores() {
            self.markers().mark_closed(&key);
        }
        // Nothing was at risk, so there is nothing uncertain about how it ended.
        if end.ending.is_uncertain() {
            end.ending = Ending::Finished;
        }
        self.post(&Note::Ended { call: key, end })
    }

    pub(super) fn close_if_open(&mut self, call_id: &str, how: CallEnd) -> Result<()> {
        let key = self.key_of(call_id);
        if self.markers().is_open(&key) {
            self.close(&key, end_of(how, None), Reporter::LaterEvent)
        } else {
            self.markers().mark_closed(&key);
            Ok(())
        }
    }

    /// Closes the calls that got no end although the agent has moved on.
    pub(super) fn close_abandoned(&mut self, over: Over) -> Result<()> {
        let is_abandoned = |action: &Action| {
            action.ending == Ending::Open && (over == Over::Session || action.subagent.is_none())
        };
        for key in self.markers().open_calls() {
            let actions = self.with_store(|_, store| store.journal().actions_of_call(&key))?;
            if actions.is_empty() || actions.iter().any(is_abandoned) {
                self.close(
                    &key,
                    end_of(CallEnd::Interrupted, None),
                    Reporter::LaterEvent,
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn close(&mut self, key: &str, end: End, reporter: Reporter) -> Result<()> {
        let closing = Closing {
            key,
            end,
            reporter,
            risk: None,
        };
        let is_over = self.with_store(|recorder, store| recorder.close_next(store, closing));
        if is_over.context("what this command changed could not be recorded")? {
            self.markers().mark_closed(key);
            self.bring_store_home(Occasion::CallEnded(key));
        }
        Ok(())
    }

    /// Closes one action of the call. True if that leaves it none that is open.
    fn close_next(&mut self, store: &Store, closing: Closing) -> Result<bool> {
        let mut waiting = store.journal().actions_of_call(closing.key)?;
        waiting.retain(|action| action.ended_at.is_none());
        // A batch lists a call that went to the background along with those that never ran.
        let is_meant = |action: &&Action| {
            closing.end.ending != Ending::Denied || action.ending != Ending::Background
        };
        match waiting.iter().find(is_meant) {
            Some(action) => Ok(self.close_action(store, action, closing)? && waiting.len() == 1),
            None => Ok(waiting.is_empty()),
        }
    }

    /// True if the action has ended now.
    fn close_action(
        &mut self,
        store: &Store,
        listed: &Action,
        mut closing: Closing,
    ) -> Result<bool> {
        let Some(mut open) = Open::take(store, listed)? else {
            return Ok(true);
        };
        if open.action.ended_at.is_some() {
            add_late_report(store, open.action, closing.end)?;
            return Ok(true);
        }
        let mut end = closing.end;
        // The hook that should have closed it may have been killed, or never been called.
        if end.ending == Ending::Denied
            && (self.markers().has_run(closing.key) || open.seems_to_have_run()?)
        {
            end.ending = Ending::Interrupted;
        }
        let known_gaps = open.action.gaps.clone();
        // An event about something else can come long after the end, which the shell then knows better.
        let shell_ended = open.run.as_ref().and_then(Run::ended_at);
        if let (Reporter::LaterEvent, Some(at)) = (closing.reporter, shell_ended) {
            end.at = at;
            closing.reporter = Reporter::Shell;
        }
        self.note_end(&mut open.action, end, closing);
        match end.ending {
            Ending::Denied => open.dismiss()?,
            Ending::Background => store.journal().update(&open.action)?,
            _ => {
                open.command = closing.reporter.command();
                let concluded = self.conclude_with_databases(store, &mut open)?;
                self.schedule_cleanup(store, concluded.bytes_read)?;
                if store.put_off_settling() {
                    self.chores.push(Chore::SettleWrites);
                }
                self.announce_held(store, &open.action)?;
                self.announce_only_copies(open.action.id, &concluded.only_copies);
                for loss in &concluded.losses {
                    self.announce_gap(loss);
                }
            }
        }
        for gap in open
            .action
            .gaps
            .iter()
            .filter(|gap| is_untold(gap, &known_gaps))
        {
            self.announce_gap(gap);
        }
        Ok(open.action.ended_at.is_some())
    }

    fn note_end(&self, action: &mut Action, end: End, closing: Closing) {
        let was_in_background = action.ending == Ending::Background;
        if action.ending == Ending::Open {
            action.ending = end.ending;
            action.duration_ms = end.duration_ms;
        }
        action.ended_at = (end.ending != Ending::Background).then_some(end.at);
        action.status = end.status;
        match closing.reporter {
            Reporter::Shell => {
                action.watch.has_true_end = true;
                action.duration_ms = Some(end.at.since(action.started_at).as_millis() as i64);
                if was_in_background {
                    action.ending = Ending::Finished;
                }
            }
            Reporter::Hook(call) => {
                action.watch.prompt_waited |= self.has_prompt(call);
                if action.kind == Kind::Shell && command_of(call, &action.project) != action.command
                {
                    let risk = closing.risk.cloned();
                    self.note_rewrite(action, call, risk.unwrap_or_else(|| self.risk_of(call)));
                }
            }
            Reporter::LaterEvent => {}
        }
    }

    /// Another hook replaced the command after doover had seen it. The journal keeps the one that ran.
    fn note_rewrite(&self, action: &mut Action, call: &Call, mut risk: Risk) {
        let ran = self.describe(call, &risk);
        if action.effect == Effect::Unknown {
            let is_outside = |path: &PathBuf| !path.starts_with(&action.project);
            risk.targets.retain(|target| is_outside(&target.path));
            risk.projects.retain(is_outside);
            risk.repositories.retain(is_outside);
        }
        action.gaps.extend(uncovered(&risk, GapCause::Rewritten));
        action.command = ran.command;
        action.effect = ran.effect;
        action.reasons = ran.reasons;
    }

    /// The action of a call that needed a snapshot and is not open: it was rewritten from a harmless one, its shell has
    /// closed it already, or its start was missed.
    fn action_that_is_not_open(
        &self,
        store: &Store,
        key: &str,
        call: &Call,
        risk: &Risk,
    ) -> Result<Action> {
        let journal = store.journal();
        if let Some(action) = journal.actions_of_call(key)?.into_iter().next() {
            return Ok(action);
        }
        let mut missed = self.describe(call, risk);
        missed.gaps = uncovered(risk, GapCause::HookFailed);
        missed.id = journal.insert(Some(key), &missed)?;
        Ok(missed)
    }
}

#[derive(Clone, Copy)]
struct Closing<'a> {
    key: &'a str,
    end: End,
    reporter: Reporter<'a>,
    /// Of the call as it ran, if that has been analysed already.
    risk: Option<&'a Risk>,
}

/// A shell that was found gone passes for interrupted, until the client says better.
fn add_late_report(store: &Store, mut action: Action, end: End) -> Result<()> {
    let ran_to_its_end = matches!(end.ending, Ending::Finished | Ending::Background);
    if !action.watch.has_true_end || action.status.is_some() || !ran_to_its_end {
        return Ok(());
    }
    action.ending = Ending::Finished;
    action.status = end.status;
    store.journal().update(&action)
}

fn is_untold(gap: &Gap, known: &[Gap]) -> bool {
    gap.why == GapCause::HookFailed
        || gap.why.hides_changes() && known.iter().all(|known| known.why != gap.why)
}
