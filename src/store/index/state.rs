//! The one row that says how far the index has followed the log, and what time it is in the store.

use anyhow::Result;
use rusqlite::params;

use super::{FORMAT, Index};
use crate::store::clock::Clock;
use crate::store::log::Position;

#[derive(Clone, Copy)]
pub(in crate::store) struct State {
    pub applied: Position,
    /// Counts the transactions that wrote to the log.
    pub commits: i64,
    /// As of the last of those.
    pub clock: Clock,
    pub is_upgrading: bool,
    pub has_forgotten: bool,
}

impl Index {
    /// Makes a database that has the schema an index of this format, which has followed no log yet.
    pub(in crate::store) fn start_state(&self, clock: Clock) -> Result<()> {
        self.script(&format!(
            "PRAGMA user_version = {FORMAT}; INSERT INTO state VALUES (0, 0, 0, 0, 0, 0, 0, 0, 0)"
        ))?;
        self.set_state(Position::default(), clock)
    }

    pub(in crate::store) fn state(&self) -> Result<State> {
        let sql = "SELECT generation, applied, commits, now, wall, highest_wall, uptime, upgrading, forgotten FROM state";
        let state = self.row(sql, [], |row| {
            Ok(State {
                applied: Position {
                    generation: row.get(0)?,
                    offset: row.get(1)?,
                },
                commits: row.get(2)?,
                clock: Clock {
                    now: row.get(3)?,
                    wall: row.get(4)?,
                    highest_wall: row.get(5)?,
                    uptime: row.get(6)?,
                },
                is_upgrading: row.get(7)?,
                has_forgotten: row.get(8)?,
            })
        })?;
        state.ok_or_else(|| self.ruin("its state is missing"))
    }

    pub(in crate::store) fn set_state(&self, applied: Position, clock: Clock) -> Result<()> {
        self.execute(
            "UPDATE state SET generation = ?, applied = ?, commits = commits + 1, now = ?, wall = ?, highest_wall = ?, uptime = ?",
            params![
                applied.generation,
                applied.offset,
                clock.now,
                clock.wall,
                clock.highest_wall,
                clock.uptime
            ],
        )
    }

    /// Whether rows of an older format still wait in tables of their own.
    pub(in crate::store) fn has_old_tables(&self) -> Result<bool> {
        self.exists("SELECT 1 FROM sqlite_schema WHERE name = 'actions_1'", [])
    }

    /// The time on the store's own clock.
    pub(in crate::store) fn now(&self) -> Result<crate::model::Timestamp> {
        Ok(self.state()?.clock.advanced().now)
    }
}
