//! The journal's letter box. A hook appends a line to it with one system call, and whoever next opens the journal moves
//! the lines into SQLite. So a command that only reads never pays for a database, or waits for one.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Journal;
use crate::disk;
use crate::model::{Action, Ending, Timestamp};
use crate::store::index::{self, Json};

const FILE: &str = "inbox";

/// Moving a note in twice does no harm, since a kill can come between the commit and emptying the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Prompt {
        session: String,
        at: Timestamp,
        text: String,
    },
    Began {
        call: String,
        action: Box<Action>,
    },
    Ended {
        call: String,
        end: End,
    },
    Trouble {
        at: Timestamp,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct End {
    pub at: Timestamp,
    pub ending: Ending,
    pub status: Option<i32>,
    pub duration_ms: Option<i64>,
}

/// Appends `note`, and gives the number of bytes that now wait.
pub fn post(store: &Path, note: &Note) -> Result<u64> {
    index::check_format(store)?;
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, note)?;
    let mut file = disk::private_file().append(true).open(store.join(FILE))?;
    file.lock_shared()?;
    file.write_all(&line)?;
    Ok(file.metadata()?.len())
}

/// A value that changes whenever the journal may have.
pub fn version(store: &Path) -> [Option<(u64, std::time::SystemTime)>; 2] {
    [store.join(FILE), index::log_of(store)].map(|file| {
        file.metadata()
            .ok()
            .and_then(|file| Some((file.len(), file.modified().ok()?)))
    })
}

impl Journal<'_> {
    pub fn drain_inbox(&self) -> Result<()> {
        let path = self.dir.join(FILE);
        if !path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        let mut file = File::options().read(true).write(true).open(path)?;
        // The database is locked first, so that no hook waits on the inbox while this waits on the database.
        index::write(self.db, || {
            file.lock()?;
            let mut lines = Vec::new();
            file.read_to_end(&mut lines)?;
            let notes = lines
                .split(|byte| *byte == b'\n')
                .filter_map(|line| serde_json::from_slice(line).ok());
            notes.into_iter().try_for_each(|note| self.take(note))
        })?;
        Ok(file.set_len(0)?)
    }

    /// Records a note without going through the inbox.
    pub fn take(&self, note: Note) -> Result<()> {
        match note {
            Note::Began { call, action } => self.begin(&call, &action).map(drop),
            Note::Prompt { session, at, text } => self
                .execute(
                    "INSERT OR IGNORE INTO prompts (session, at, text) VALUES (?, ?, ?)",
                    params![session, at, text],
                )
                .map(drop),
            Note::Trouble { at, text } => {
                self.execute("INSERT OR IGNORE INTO troubles VALUES (?, ?)", params![at, text]).map(drop)
            }
            Note::Ended { call, end } => self
                .execute(
                    "UPDATE actions SET ended_at = ?2, ending = ?3, status = ?4, duration_ms = ?5 WHERE id = (
                         SELECT max(id) FROM actions WHERE call = ?1 AND started_at <= ?2 AND ending = 'open'
                         AND id NOT IN (SELECT action FROM watches))",
                    params![call, end.at, Json(end.ending), end.status, end.duration_ms],
                )
                .map(drop),
        }
    }

    /// Hook calls that could not be understood or recorded, newest first.
    pub fn troubles(&self, since: Timestamp) -> Result<Vec<(Timestamp, String)>> {
        self.rows(
            "SELECT at, text FROM troubles WHERE at >= ? ORDER BY at DESC LIMIT 10",
            [since],
            |row| row.try_into(),
        )
    }
}
