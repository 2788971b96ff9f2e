//! The true start and end of a command, as its own shell reports them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::conclude::Open;
use super::end::Reporter;
use super::look::gap_in_trace;
use super::{Chore, Recorder, risk_of_command};
use crate::clients::{Call, Work};
use crate::disk;
use crate::model::{Action, Ending, Timestamp};
use crate::risk::Risk;
use crate::snapshot::{Snapshot, Taken};
use crate::store::journal::inbox::End;
use crate::store::journal::markers::digest;
use crate::store::{self, Store, diagnostics};
use crate::trace::{self, Run, Session, Ticket, shell};

/// A command that starts later than this after its snapshot may have waited at a prompt that no hook reported.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// How long a client is given to report an end itself, with the status that only it knows.
const GRACE: Duration = Duration::from_millis(500);

/// Who starts the command, and so can get into it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Starter {
    Client,
    Doover,
}

impl Recorder<'_> {
    pub(super) fn note_prompt(&self, call: &Call) -> Result<()> {
        if let Work::Shell { command } = &call.work {
            self.markers().mark_asked(&digest(&[command]))?;
        }
        Ok(())
    }

    /// Whether a prompt was reported for this command, and its shell has not started since. The mark stays, since the
    /// last hook of a command in the background can come before its start.
    pub(super) fn has_prompt(&self, call: &Call) -> bool {
        matches!(&call.work, Work::Shell { command } if self.markers().is_asked(&digest(&[command])))
    }

    /// Makes ready for the command's shell, if that will report. Without it the snapshot still stands.
    pub(super) fn expect_shell(&mut self, call: &Call, begun: &Begun) {
        if let Err(error) = self.issue_ticket(call, begun) {
            self.do_without_trace(begun, &error);
        }
    }

    /// `doover run` is not followed, and nor would be what it starts.
    fn wants_trace(&self, risk: &Risk) -> bool {
        let is_on = trace::IS_AVAILABLE && self.settings.trace && self.settings.snapshot_unknown;
        is_on && risk.is_opaque() && !risk.runs_doover_run
    }

    /// The person counts on a cover that a full disk has taken away, so that is a gap.
    fn do_without_trace(&mut self, begun: &Begun, error: &anyhow::Error) {
        diagnostics::note(self.settings, "trace", format_args!("{error:#}"));
        if !store::is_full(error) || !self.wants_trace(begun.risk) {
            return;
        }
        let mut action = begun.action.clone();
        let gap = gap_in_trace();
        self.announce_gap(&gap);
        action.gaps.push(gap);
        if let Err(error) = self.with_store(|_, store| store.journal().update(&action)) {
            self.report(&error);
        }
    }

    fn issue_ticket(&mut self, call: &Call, begun: &Begun) -> Result<()> {
        let Work::Shell { command } = &call.work else {
            return Ok(());
        };
        self.markers().forget_asked(&digest(&[command]));
        if self.starter == Starter::Doover {
            self.run = Some(self.prepare_run(begun)?);
        } else if let Some(session) = Session::of(self.settings, self.session) {
            let ticket = Ticket {
                run: self.prepare_run(begun)?.name().to_owned(),
                call: begun.key.to_owned(),
                action: begun.action.id,
                issued: disk::uptime(),
                in_background: call.in_background,
            };
            session.issue(command, &begun.action.cwd, &ticket)?;
        }
        Ok(())
    }

    fn prepare_run(&mut self, begun: &Begun) -> Result<Run> {
        let settings = self.settings;
        let run = Run::create(settings, begun.action)?;
        if self.wants_trace(begun.risk) {
            let prepared = run.prepare_trace(
                settings,
                begun.key,
                begun.action,
                begun.snapshot,
                begun.since,
            );
            if let Err(error) = prepared {
                self.do_without_trace(begun, &error);
            }
        }
        Ok(run)
    }

    /// For a command that doover starts itself, at once. Gives the library to preload, if its calls are to be followed.
    pub(crate) fn command_starts(&self) -> Option<PathBuf> {
        let run = self.run.as_ref()?;
        run.mark_started(std::process::id()).ok()?;
        run.has_trace().then(|| run.preloaded_library())
    }

    /// A shell is about to run `script`. Gives the code that it should run first.
    pub(crate) fn shell_starts(&mut self, process: u32, script: &str) -> Result<Vec<String>> {
        let settings = self.settings;
        let session = Session::of(settings, self.session);
        let cwd = disk::resolve(&self.cwd);
        let Some((command, ticket)) = session.and_then(|it| it.claim(script, &cwd)) else {
            return Ok(Vec::new());
        };
        let run = Run::find(settings, &ticket.run).context("the command's folder is gone")?;
        // The mark of a prompt stays until the start is on record, so that the last hook finds one or the other.
        let prompt = digest(&[&command]);
        let has_waited = self.markers().is_asked(&prompt)
            || disk::uptime().saturating_sub(ticket.issued) > FRESH_FOR;
        if has_waited
            && let Err(error) =
                self.with_store(|recorder, store| recorder.refresh(store, &ticket, &command))
        {
            diagnostics::note(settings, "trace", format_args!("{error:#}"));
            run.mark_stale()?;
        }
        run.mark_started(process)?;
        self.markers().forget_asked(&prompt);
        self.chores.push(Chore::AwaitEnd {
            session: self.session.to_owned(),
            call: ticket.call.clone(),
            run: ticket.run,
        });
        let mut code = Vec::new();
        if ticket.in_background {
            code.push(shell::report_the_end(
                settings,
                self.session,
                &ticket.call,
                &run,
            )?);
        }
        if run.has_trace() {
            code.push(shell::load_library(&run)?);
        }
        Ok(code)
    }

    /// Takes the snapshot again, and reads the command again too, since its globs may match more by now.
    fn refresh(&mut self, store: &Store, ticket: &Ticket, command: &str) -> Result<()> {
        let journal = store.journal();
        let open = Open::take(store, &journal.action(ticket.action)?)?;
        let Some(mut open) = open.filter(|open| open.run.is_some()) else {
            return Ok(());
        };
        let earlier = open.snapshot()?;
        let action = &mut open.action;
        let since = Timestamp::now();
        let risk = risk_of_command(self.settings, command, &action.cwd);
        let mut taken = Snapshot::take(store, &risk, &action.cwd, self.settings.snapshot_time)?;
        if let Some((earlier, run)) = earlier.zip(open.run.as_ref())
            && fall_back_on_earlier_rows(&mut taken, earlier)
        {
            run.mark_stale()?;
        }
        self.announce_gaps_of(&taken, &action.project);
        action.gaps = taken.gaps;
        action.counts = Default::default();
        action.destroys = false;
        store.write(|| {
            journal.set_changes(action.id, &[])?;
            journal.set_open_snapshot(action.id, &taken.snapshot)?;
            journal.begin_again(action.id)?;
            journal.update(action)
        })?;
        let begun = Begun {
            key: &ticket.call,
            action,
            risk: &risk,
            snapshot: &taken.snapshot,
            since,
        };
        self.prepare_run(&begun).map(drop)
    }

    /// Stays until the command's shell is gone, and closes its action if no hook does. That is so after an interrupt, and
    /// for a command that was moved to the background.
    pub(crate) fn await_end(&mut self, call: &str, run: &str) -> Result<()> {
        let Some(run) = Run::find(self.settings, run).filter(Run::wait_for_the_end) else {
            return Ok(());
        };
        std::thread::sleep(GRACE);
        self.shell_ends(call, run.name(), ShellEnd::Vanished)
    }

    pub(crate) fn shell_ends(&mut self, call: &str, run: &str, how: ShellEnd) -> Result<()> {
        let Some(run) = Run::find(self.settings, run) else {
            return Ok(());
        };
        if !self.markers().is_open(call) {
            return Ok(());
        }
        let (ending, status) = match how {
            ShellEnd::Exited(status) => (Ending::Finished, Some(status)),
            ShellEnd::Vanished => (Ending::Interrupted, None),
        };
        let end = End {
            at: run.ended_at().unwrap_or_else(|| run.mark_ended()),
            ending,
            status,
            duration_ms: None,
        };
        self.close(call, end, Reporter::Shell)
    }
}

/// Of a database that cannot be read now, the rows from before the wait are better than none. True if there were any.
fn fall_back_on_earlier_rows(taken: &mut Taken, earlier: Snapshot) -> bool {
    if !taken.gaps.iter().any(|gap| gap.why.hides_rows()) {
        return false;
    }
    let now = &mut taken.snapshot.readings.databases;
    let mut missing = earlier.readings.databases;
    missing.retain(|old| now.iter().all(|new| new.database != old.database));
    let has_any = !missing.is_empty();
    now.append(&mut missing);
    has_any
}

#[derive(Clone, Copy)]
pub(crate) enum ShellEnd {
    Exited(i32),
    Vanished,
}

/// An action whose snapshot has just been taken.
pub(super) struct Begun<'a> {
    pub key: &'a str,
    pub action: &'a Action,
    pub risk: &'a Risk,
    pub snapshot: &'a Snapshot,
    /// When the snapshot began.
    pub since: Timestamp,
}
