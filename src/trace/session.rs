//! Pairing a shell that is about to run a command with the action that the pre hook opened for it.
//!
//! The shell knows no call id, so the pre hook leaves a ticket named for the command and its folder. While no ticket
//! waits, their folder is not there, and a shell finds that out without starting a process.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::run::{create_folder_of_runs, folder_of_runs, is_trusted, names_in};
use super::{Run, shell};
use crate::disk;
use crate::model::ActionId;
use crate::settings::Settings;
use crate::store::journal::markers::digest;

pub(super) const PREFIX: &str = "session-";
const WAITING: &str = "waiting";
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A session whose client runs our line of shell before each command.
pub(crate) struct Session {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub call: String,
    pub action: ActionId,
    pub run: String,
    /// The machine's uptime when the snapshot was ready.
    pub issued: Duration,
    pub in_background: bool,
}

fn name_for(command: &str, cwd: &Path) -> String {
    digest(&[command, &cwd.to_string_lossy()])
}

impl Session {
    fn named(settings: &Settings, session: &str) -> Self {
        let name = format!("{PREFIX}{}", digest(&[session]));
        let folder = folder_of_runs(settings).join(name);
        Self { folder }
    }

    /// Adds our line to `file`, whose text the client runs before each command.
    pub(crate) fn start(settings: &Settings, session: &str, file: &Path) -> Result<()> {
        create_folder_of_runs(settings)?;
        let folder = Self::named(settings, session).folder;
        let line = shell::prelude(settings, session, &folder.join(WAITING))?;
        let text = fs::read_to_string(file).unwrap_or_default();
        if !text.contains(&line) {
            let is_ended = text.is_empty() || text.ends_with('\n');
            let start = if is_ended { "" } else { "\n" };
            let mut file = disk::private_file().append(true).open(file)?;
            file.write_all(format!("{start}{line}\n").as_bytes())?;
        }
        Ok(disk::create_private_folder(&folder)?)
    }

    pub(crate) fn of(settings: &Settings, session: &str) -> Option<Self> {
        let session = Self::named(settings, session);
        (session.folder.is_dir() && is_trusted(settings)).then_some(session)
    }

    pub(crate) fn end(settings: &Settings, session: &str) {
        if let Some(session) = Self::of(settings, session) {
            let _ = fs::remove_dir_all(session.folder);
        }
    }

    /// `cwd` has no link in it.
    pub(crate) fn issue(&self, command: &str, cwd: &Path, ticket: &Ticket) -> Result<()> {
        const TRIES: usize = 3;
        let partial = self.folder.join(&ticket.run);
        disk::write_private(&partial, &serde_json::to_string(ticket)?)?;
        let waiting = self.folder.join(WAITING);
        let place = waiting.join(format!("{}.{}", name_for(command, cwd), ticket.run));
        // A shell that takes the last ticket removes the folder.
        let put =
            || disk::create_private_folder(&waiting).and_then(|()| fs::rename(&partial, &place));
        let mut result: io::Result<()> = put();
        for _ in 1..TRIES {
            result = result.or_else(|_| put());
        }
        Ok(result?)
    }

    /// Takes the ticket for the command that `script` is about to run, and gives it with that command.
    pub(crate) fn claim(&self, script: &str, cwd: &Path) -> Option<(String, Ticket)> {
        let mut names = names_in(&self.folder.join(WAITING));
        // The newest first: an older one for the same command was turned down at its prompt.
        names.sort_by_key(|name| std::cmp::Reverse(action_in(name)));
        shell::commands_in(script).find_map(|command| {
            let wanted = name_for(&command, cwd);
            let mut matching = names.iter().filter(|name| name.starts_with(&wanted));
            let ticket = matching.find_map(|name| self.take(name))?;
            Some((command, ticket))
        })
    }

    /// Takes back the ticket of a command that never started.
    pub(crate) fn withdraw(&self, run: &Run) {
        let ending = format!(".{}", run.name());
        for name in names_in(&self.folder.join(WAITING)) {
            if name.ends_with(&ending) {
                self.take(&name);
            }
        }
    }

    /// Of shells that try together, one gets it.
    fn take(&self, name: &str) -> Option<Ticket> {
        let waiting = self.folder.join(WAITING);
        let text = fs::read(waiting.join(name)).ok()?;
        fs::remove_file(waiting.join(name)).ok()?;
        let _ = fs::remove_dir(waiting);
        serde_json::from_slice(&text).ok()
    }
}

fn action_in(ticket_name: &str) -> Option<ActionId> {
    ticket_name.split(['.', '-']).nth(1)?.parse().ok()
}

pub(super) fn remove_if_stale(folder: &Path) {
    if disk::age_of(folder).is_some_and(|idle| idle > LONGEST_IDLE) {
        let _ = fs::remove_dir_all(folder);
    }
}
