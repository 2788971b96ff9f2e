//! From a client's events to actions in the journal: open, close, attribute.

mod asker;
mod at_risk;
mod attribute;
mod begin;
mod conclude;
mod databases;
mod describe;
mod end;
mod gaps;
mod glance;
mod handover;
mod harm;
mod held;
mod hook;
mod look;
mod neighbours;
mod renames;
mod shell;
mod timing;
mod waiting;
mod warm;
mod worth;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::clients::Reply;
use crate::disk;
use crate::settings::Settings;
use crate::store::journal::inbox::{self, Note};
use crate::store::journal::markers::{self, Markers};
use crate::store::{self, Store, shelter};
use crate::trace::Run;

pub(crate) use asker::{Asker, asker};
pub(crate) use at_risk::risk_of_command;
pub(crate) use conclude::{ensure_settled, settle};
pub(crate) use glance::settle_for_list;
pub(crate) use held::is_worth_saying;
pub(crate) use renames::{Renames, renames, renames_among};
pub(crate) use shell::{ShellEnd, Starter};
pub(crate) use waiting::save_again_for_waiting;
pub(crate) use warm::warm;

/// Once the inbox is this long, even a hook with nothing to save moves it into the journal.
const FULL_INBOX: u64 = 256 << 10;

/// Slow work that the caller should hand to a process of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Chore {
    /// Snapshot this project ahead of the first command.
    Warm(PathBuf),
    /// The same for its files only, because a hook was slow or cut short there.
    WarmFiles(PathBuf),
    /// Tell later snapshots what changes in this large project.
    Watch(PathBuf),
    CleanUp,
    /// Finish writing the index after a command that changed very much.
    SettleWrites,
    /// Wait for the shell of a command to end.
    AwaitEnd {
        session: String,
        call: String,
        run: String,
    },
}

/// Records the calls of one session, and gathers what should be said about them.
pub(crate) struct Recorder<'a> {
    settings: &'a Settings,
    agent: &'a str,
    session: &'a str,
    subagent: Option<&'a str>,
    /// A permission prompt would reach a person.
    person_can_answer: bool,
    cwd: PathBuf,
    pub starter: Starter,
    /// Of the command that doover is about to start itself.
    run: Option<Run>,
    pub reply: Reply,
    pub chores: Vec<Chore>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        agent: &'a str,
        session: &'a str,
        cwd: &Path,
    ) -> Self {
        Self {
            settings,
            agent,
            session,
            subagent: None,
            person_can_answer: false,
            cwd: cwd.to_owned(),
            starter: Starter::Client,
            run: None,
            reply: Reply::default(),
            chores: Vec::new(),
        }
    }

    fn markers(&self) -> Markers {
        Markers::of(&self.settings.store_dir(), self.session)
    }

    fn key_of(&self, call_id: &str) -> String {
        markers::digest(&[self.session, call_id])
    }

    fn say(&mut self, message: &str) {
        let said = self.reply.to_person.get_or_insert_default();
        *said += if said.is_empty() {
            "doover: "
        } else {
            "\ndoover: "
        };
        *said += message;
    }

    fn say_once(&mut self, cause: &[&str], message: &str) {
        if self.markers().is_news(cause) {
            self.say(message);
        }
    }

    fn tell_agent(&mut self, message: &str) {
        let told = self.reply.to_agent.get_or_insert_default();
        *told += if told.is_empty() { "" } else { "\n" };
        *told += message;
    }

    /// For a process that no client listens to.
    pub(crate) fn leave_reply_for_the_next_hook(&mut self) {
        let markers = self.markers();
        if let Some(message) = self.reply.to_person.take() {
            let _ = markers.leave_for_person(&message);
        }
        if let Some(notice) = self.reply.to_agent.take() {
            let _ = markers.leave_for_agent(&notice);
        }
    }

    /// A newer store is not even told that it was refused.
    pub(crate) fn report(&mut self, error: &anyhow::Error) {
        let text = format!("{error:#}");
        if store::is_newer(error) {
            self.say(&text);
        } else {
            self.complain(&text);
        }
    }

    /// Reports a failure of doover's own, to the person and in the journal.
    pub(crate) fn complain(&mut self, text: &str) {
        let text = crate::text::visible(text).into_owned();
        let _ = self.post(&Note::Trouble {
            at: crate::model::Timestamp::now(),
            text: text.clone(),
        });
        self.say_once(
            &[&text],
            &format!("{text}. `doover doctor` checks the setup."),
        );
    }

    fn post(&mut self, note: &Note) -> Result<()> {
        let dir = self.settings.store_dir();
        let waiting = inbox::post(&dir, note).or_else(|error| {
            match error.downcast_ref::<std::io::Error>() {
                Some(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                    store::prepare_folder(&dir)?;
                    inbox::post(&dir, note)
                }
                _ => Err(error),
            }
        })?;
        if waiting > FULL_INBOX {
            self.with_store(|recorder, store| recorder.schedule_cleanup(store, 0))?;
        }
        Ok(())
    }

    /// Runs `work` on the open store, and once more after a rebuild if the index proves damaged halfway.
    fn with_store<T>(&mut self, mut work: impl FnMut(&mut Self, &Store) -> Result<T>) -> Result<T> {
        store::again_if_ruined(|| {
            let store = Store::open_to_record(self.settings)?;
            if let Some(rebuilt) = store.rebuilt() {
                self.say(&rebuilt.to_string());
            }
            // Cleanup opens the store whole, and so finishes the upgrade.
            if store.is_upgrading() && !self.chores.contains(&Chore::CleanUp) {
                self.chores.push(Chore::CleanUp);
            }
            work(self, &store)
        })
    }

    /// Asks for a cleanup every so many actions, or at once after a snapshot that was a good part of the store.
    fn schedule_cleanup(&mut self, store: &Store, bytes_read: u64) -> Result<()> {
        let Some(every) = self.settings.gc_every else {
            return Ok(());
        };
        self.make_room_if_low(store)?;
        let path = store.dir().join("cleanup-due");
        let last_id = store.journal().last_id()?.0.unsigned_abs();
        let since: Option<u64> = std::fs::read_to_string(&path)
            .ok()
            .and_then(|text| text.parse().ok());
        let is_large = self
            .settings
            .max_store_bytes
            .is_some_and(|limit| bytes_read > limit / 10);
        let is_due = is_large || last_id.abs_diff(since.unwrap_or(0)) >= every;
        if is_due || since.is_none() {
            let from = if is_due { last_id } else { 0 };
            disk::write_private(&path, &from.to_string())?;
            self.chores.extend(is_due.then_some(Chore::CleanUp));
        }
        Ok(())
    }

    fn bring_store_home(&mut self, occasion: shelter::Occasion) {
        if let Err(error) = shelter::come_home(self.settings, occasion) {
            self.complain(&format!(
                "the store stays in {} for now: {error:#}",
                self.settings.shelter().display()
            ));
        }
    }
}
