//! What an engine must be able to do. All that differs between PostgreSQL, MySQL and SQLite is below this module.

mod mysql;
mod postgres;
mod sqlite;
mod statements;
pub(super) mod work;

use std::collections::BTreeSet;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::find::Login;
use super::table::item::{Item, Rows, Table};
use super::table::rows::RowWriter;
use super::table::shelf::Shelf;
use crate::model::{Engine, GapCause, ItemId};

pub(super) use sqlite::{Access, open as open_sqlite, row_counts};
use work::Work;

/// An open connection to one database.
pub(crate) trait Session {
    /// Starts one consistent view of the database, which lasts until [`Session::end_reading`].
    fn begin_reading(&mut self) -> Result<()>;

    fn end_reading(&mut self) -> Result<()> {
        self.run("ROLLBACK")
    }

    fn moment(&mut self) -> Result<Moment>;

    /// Every item, or only these tables. No rows are read.
    fn list(&mut self, only: Option<&BTreeSet<ItemId>>) -> Result<Vec<Listed>>;

    /// Whether a table whose mark is as in `proof` still has those rows.
    fn is_unchanged(&mut self, id: &ItemId, proof: &Proof) -> Result<bool>;

    fn read_rows(&mut self, id: &ItemId, table: &Table, out: &mut RowWriter) -> Result<()>;

    /// Does what can be done before the lock without changing anything that anyone uses.
    fn stage(&mut self, _shelf: &Shelf, _work: &Work) -> Result<()> {
        Ok(())
    }

    /// Keeps other writers away from the tables of `work`, and gives those that can now be read and relied on.
    fn lock(&mut self, work: &Work) -> Result<BTreeSet<ItemId>>;

    /// After an error nothing has changed. What fails once that can no longer be said is given back instead.
    fn write(&mut self, shelf: &Shelf, work: &Work) -> Result<Vec<(ItemId, anyhow::Error)>>;

    fn commit(&mut self) -> Result<()> {
        self.run("COMMIT")
    }

    /// Clears away what was staged and written.
    fn abandon(&mut self, _work: &Work) {
        let _ = self.run("ROLLBACK");
    }

    /// Runs a statement outside any transaction.
    fn run(&mut self, sql: &str) -> Result<()>;
}

/// A point in a database's history.
pub(crate) struct Moment {
    /// The same however the database is reached.
    pub identity: String,
    /// It stays the same for as long as nothing is written. `None` if the engine cannot tell.
    pub mark: Option<String>,
}

pub(crate) struct Listed {
    pub id: ItemId,
    pub item: Item,
    /// About how much its rows take.
    pub bytes: u64,
    /// If this changes, the rows must be read again. `None` if they always must.
    pub mark: Option<String>,
    pub is_readable: bool,
}

impl Listed {
    fn new(id: ItemId, item: Item) -> Self {
        Self {
            id,
            item,
            bytes: 0,
            mark: None,
            is_readable: true,
        }
    }
}

/// Rows that a table was known to have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Proof {
    pub table_mark: String,
    /// The database's mark at that time.
    pub moment: String,
    pub rows: Rows,
}

/// Where exactly to connect to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Door {
    Address(SocketAddr),
    /// A host that the user listed.
    Host(String, u16),
    Socket(PathBuf),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience {
    /// `None` for a restore, which a person is waiting for.
    pub deadline: Option<Instant>,
}

impl Patience {
    pub(crate) const ENDLESS: Self = Self { deadline: None };

    pub(crate) fn time_left(self) -> Option<Duration> {
        let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        // To the servers, a limit of zero is no limit.
        self.deadline
            .map(|deadline| left(deadline).max(Duration::from_millis(1)))
    }

    fn for_connecting(self) -> Duration {
        match self.time_left() {
            Some(left) => left.min(Duration::from_secs(2)),
            None => Duration::from_secs(10),
        }
    }

    fn for_a_lock(self) -> Duration {
        match self.deadline {
            Some(_) => Duration::from_millis(300),
            None => Duration::from_secs(5),
        }
    }
}

/// A failure that has a gap of its own.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Obstacle(pub GapCause);

impl Obstacle {
    pub(crate) fn cause_of(error: &anyhow::Error) -> GapCause {
        match error.downcast_ref::<Self>() {
            Some(Self(cause)) => *cause,
            None if crate::store::is_full(error) => GapCause::DatabaseNoRoom,
            None => GapCause::DatabaseFailed,
        }
    }
}

/// `None` if the server has no such database.
pub(crate) fn connect(
    login: &Login,
    door: &Door,
    patience: Patience,
) -> Result<Option<Box<dyn Session>>> {
    let name = &login.database.name;
    match login.database.engine {
        Engine::Postgres => postgres::connect(login, door, name, patience),
        _ => mysql::connect(login, door, Some(name), patience),
    }
}

/// Connects in such a way that the login's database can be made or dropped.
pub(crate) fn connect_beside(login: &Login, door: &Door) -> Result<Box<dyn Session>> {
    let session = match login.database.engine {
        Engine::Postgres => match postgres::connect(login, door, "postgres", Patience::ENDLESS) {
            Ok(Some(session)) => Some(session),
            _ => postgres::connect(login, door, "template1", Patience::ENDLESS)?,
        },
        _ => mysql::connect(login, door, None, Patience::ENDLESS)?,
    };
    session.ok_or_else(|| anyhow::anyhow!("the server has no database to start from"))
}

/// Writes the SQL that does `work`, for the engine's own client to run.
pub(crate) fn write_script(
    engine: Engine,
    shelf: &Shelf,
    work: &Work,
    out: &mut dyn Write,
) -> Result<()> {
    match engine {
        Engine::Postgres => postgres::write_script(shelf, work, out),
        Engine::Mysql => mysql::write_script(shelf, work, out),
        Engine::Sqlite => sqlite::write_script(shelf, work, out),
    }
}

/// The comments that a script starts with. `usage` is the command line that runs it.
fn write_heading(usage: &str, work: &Work, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "-- Written by doover. Run it with: {usage}")?;
    if let Some(creation) = work.database_creation() {
        let creation = creation.replace(['\n', '\r'], " ");
        writeln!(
            out,
            "-- If the database is still gone, first run: {creation};"
        )?;
    }
    Ok(())
}

/// `name` between `quote`s, with each of those inside it doubled.
fn quoted(name: &str, quote: char) -> String {
    let doubled = name.replace(quote, &format!("{quote}{quote}"));
    format!("{quote}{doubled}{quote}")
}

fn quoted_list(names: &[impl AsRef<str>], quote: char) -> String {
    let names: Vec<_> = (names.iter().map(|name| quoted(name.as_ref(), quote))).collect();
    names.join(", ")
}
