//! The history: actions, what each changed, and which took which back.

mod actions;
mod browse;
mod changes;
pub mod inbox;
pub mod markers;
mod restores;
mod retention;

use std::path::Path;

use rusqlite::Connection;

pub use actions::Filter;
pub use browse::Towards;
pub use changes::Recorded;
pub use retention::Candidate;

#[derive(Clone, Copy)]
pub struct Journal<'a> {
    db: &'a Connection,
    dir: &'a Path,
}

impl<'a> Journal<'a> {
    pub fn new(db: &'a Connection, dir: &'a Path) -> Self {
        Self { db, dir }
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> anyhow::Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }
}
