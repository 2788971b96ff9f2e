//! The SQLite file that makes the log and the packs quick to search. Losing it costs only time.
//!
//! Every hook is a new process, so a connection neither checkpoints nor syncs unless it is asked to.

mod apply;
mod audit;
pub(super) mod columns;
mod dump;
mod errors;
mod file;
mod state;
mod transactions;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Params, Row, params_from_iter};

use super::content::Holdings;
use crate::disk;

pub(super) use errors::{NewerFormat, Ruined};
pub(crate) use errors::{is_full, is_newer, is_ruined};
pub(crate) use file::stop_counting_memory;
pub(super) use file::{FILE, SCHEMA, check_format, remove_files};
pub(super) use transactions::Durability;
use transactions::Writing;

pub const FORMAT: u32 = 2;

/// While this file is in the store, the index is known to be damaged.
pub(super) const DAMAGE_MARK: &str = "index-is-damaged";

pub(super) struct Index {
    db: Connection,
    dir: PathBuf,
    holdings: OnceCell<Holdings>,
    /// Set while a transaction holds the lock for writing.
    writing: RefCell<Option<Writing>>,
    /// How far the open transaction must get before it is done.
    durability: Cell<Durability>,
    /// Other hosts may use the store too, which rules out SQLite's shared memory.
    is_shared: bool,
    /// Connections that only browse may share it.
    pub is_audited: Arc<AtomicBool>,
    /// Once damage has been met, even by a caller that swallowed the error, nothing more is written.
    has_met_damage: Cell<bool>,
    /// This connection has done something that doing the same work again would do a second time.
    pub must_not_repeat: Cell<bool>,
}

impl Index {
    /// The store's folder.
    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn holdings(&self) -> &Holdings {
        self.holdings.get_or_init(|| Holdings::open(&self.dir))
    }

    /// Declares the index damaged. A caller may swallow the error, so the next process to open the store is told too.
    pub(super) fn ruin(&self, finding: impl ToString) -> anyhow::Error {
        let _ = disk::private_file().open(self.dir.join(DAMAGE_MARK));
        self.has_met_damage.set(true);
        let ruined = Ruined(finding.to_string());
        if self.must_not_repeat.get() {
            return anyhow::anyhow!("{ruined}. doover rebuilds it the next time that it runs");
        }
        ruined.into()
    }

    /// Every answer of SQLite passes through here.
    fn checked<T>(&self, answer: rusqlite::Result<T>) -> Result<T> {
        answer.map_err(|error| {
            if errors::shows_damage(&error) {
                self.ruin(error)
            } else {
                error.into()
            }
        })
    }

    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        let statement = self.db.prepare_cached(sql);
        self.checked(statement.and_then(|mut statement| statement.execute(params).map(drop)))
    }

    /// Runs `insert`, which ends where its values would begin. Many rows to a statement are twice as quick as one.
    pub(super) fn insert_all<'v, const COLUMNS: usize>(
        &self,
        insert: &str,
        mut rows: impl ExactSizeIterator<Item = [ValueRef<'v>; COLUMNS]>,
    ) -> Result<()> {
        const MANY: usize = 50;
        let one_row = format!("({})", ["?"; COLUMNS].join(","));
        for at_once in [MANY, 1] {
            let runs = rows.len() / at_once;
            if runs == 0 {
                continue;
            }
            let sql = format!(
                "{insert} VALUES {}",
                vec![one_row.as_str(); at_once].join(",")
            );
            let mut statement = self.checked(self.db.prepare_cached(&sql))?;
            for _ in 0..runs {
                let values = rows.by_ref().take(at_once).flatten();
                self.checked(statement.execute(params_from_iter(values)))?;
            }
        }
        Ok(())
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.checked(self.db.execute_batch(sql))
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let statement = self.db.prepare_cached(sql);
        self.checked(
            statement.and_then(|mut statement| statement.query_map(params, read)?.collect()),
        )
    }

    /// The first row, if there is one.
    pub(super) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let statement = self.db.prepare_cached(sql);
        self.checked(
            statement.and_then(|mut statement| statement.query_row(params, read).optional()),
        )
    }

    /// The first column of the first row, if there is one.
    pub(super) fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        self.row(sql, params, |row| row.get(0))
    }

    pub(super) fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.row(sql, params, |_| Ok(()))?.is_some())
    }

    /// Hands each row to `visit`, which may borrow from it and may fail for reasons of its own.
    pub(super) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.checked(self.db.prepare_cached(sql))?;
        let mut rows = self.checked(statement.query(params))?;
        while let Some(row) = self.checked(rows.next())? {
            visit(row).or_else(|error| self.checked(Err(error.downcast()?)))?;
        }
        Ok(())
    }

    /// The highest id that `table` has ever held.
    pub(super) fn last_id_in(&self, table: &str) -> Result<i64> {
        let last = self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", [table])?;
        Ok(last.unwrap_or(0))
    }
}
