//! The journal's letter box. A hook appends a note to it with one system call, and whoever next opens the journal moves
//! the notes into it. So a command that only reads never pays for a database, or waits for one.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::Journal;
use crate::disk;
use crate::model::{Action, Ending, Timestamp};
use crate::store::log::frames::{self, Frames, Places};
use crate::store::records::{self, Entry};
use crate::store::{index, log};

const FILE: &str = "history.inbox";

/// Moving a note in twice does no harm, since a kill can come between the commit and emptying the file.
#[derive(Debug, PartialEq)]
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct End {
    pub at: Timestamp,
    pub ending: Ending,
    pub status: Option<i32>,
    pub duration_ms: Option<i64>,
}

/// Appends `note`, and gives the number of bytes that now wait.
pub fn post(store: &Path, note: &Note) -> Result<u64> {
    index::check_format(store)?;
    let payload = records::encode(note);
    let frame = [frames::head(0, frames::ENDS, &payload)?, payload].concat();
    let mut file = disk::private_file().append(true).open(store.join(FILE))?;
    file.lock_shared()?;
    file.write_all(&frame)?;
    Ok(file.metadata()?.len())
}

/// A value that changes whenever the journal may have.
pub fn version(store: &Path) -> [Option<(u64, std::time::SystemTime)>; 2] {
    [store.join(FILE), store.join(log::FILE)].map(|file| {
        file.metadata()
            .ok()
            .and_then(|file| Some((file.len(), file.modified().ok()?)))
    })
}

impl Journal<'_> {
    pub fn drain_inbox(&self) -> Result<()> {
        let path = self.index.dir().join(FILE);
        if !path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        let file = File::options().read(true).write(true).open(path)?;
        // The index is locked first, so that no hook waits on the inbox while this waits on the index.
        self.index.write(|| {
            file.lock()?;
            let mut frames = Frames::of(&file, 0..file.metadata()?.len(), Places::Unchecked);
            while let Some(frame) = frames.read()? {
                records::decode(&frame.payload).map_or(Ok(()), |note| self.take(note))?;
            }
            Ok(())
        })?;
        Ok(file.set_len(0)?)
    }

    /// Records a note without going through the inbox.
    pub fn take(&self, note: Note) -> Result<()> {
        self.index.write(|| match note {
            Note::Began { call, action } => self.begin(&call, &action).map(drop),
            Note::Prompt { session, at, text } => self.add_prompt(&session, at, &text),
            Note::Ended { call, end } => self.end_open_call(&call, end),
            Note::Trouble { at, text } => self.index.execute(
                "INSERT OR IGNORE INTO troubles VALUES (?, ?)",
                params![at, text],
            ),
        })
    }

    fn add_prompt(&self, session: &str, at: Timestamp, text: &str) -> Result<()> {
        let sql = "SELECT 1 FROM prompts WHERE session = ? AND at = ?";
        if self.index.exists(sql, params![session, at])? {
            return Ok(());
        }
        self.index.record(&Entry::Prompt {
            id: self.index.last_id_in("prompts")? + 1,
            session,
            at: at.as_millis(),
            text,
        })
    }

    /// Ends the newest open action of a call that has no snapshot.
    fn end_open_call(&self, call: &str, end: End) -> Result<()> {
        // The time only tells a note that was moved in before.
        let condition = "call = ?1 AND is_open AND a.id NOT IN (SELECT action FROM open_snapshots)
            AND NOT EXISTS (SELECT 1 FROM actions WHERE call = ?1 AND ended_at = ?2) ORDER BY a.id DESC LIMIT 1";
        let Some(action) = self.select(condition, params![call, end.at])?.pop() else {
            return Ok(());
        };
        self.update(&Action {
            ended_at: Some(end.at),
            ending: end.ending,
            status: end.status,
            duration_ms: end.duration_ms,
            ..action
        })
    }

    /// Hook calls that could not be understood or recorded, newest first.
    pub fn troubles(&self, since: Timestamp) -> Result<Vec<(Timestamp, String)>> {
        let sql = "SELECT at, text FROM troubles WHERE at >= ? ORDER BY at DESC LIMIT 10";
        self.index.rows(sql, [since], |row| row.try_into())
    }
}
