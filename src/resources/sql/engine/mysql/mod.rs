//! MySQL and MariaDB. Rows are written in one transaction, but each change of a definition commits by itself. So new
//! tables are built beside the old ones, and a restore that is killed leaves nothing that the next cannot finish.

mod catalog;
mod definition;
mod literals;
mod marks;
mod script;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, OptsBuilder, Row, Value};

use super::work::Work;
use super::{Door, Listed, Moment, Obstacle, Patience, Proof, Session, quoted};
use crate::model::{GapCause, ItemId};
use crate::resources::sql::find::Login;
use crate::resources::sql::table::cells::Cell;
use crate::resources::sql::table::item::{Column, Part, Table};
use crate::resources::sql::table::rows::RowWriter;
use crate::resources::sql::table::shelf::Shelf;

pub(super) use script::write_script;

const QUOTE: char = '`';
const BINARY_CHARSET: u16 = 63;
const UNKNOWN_DATABASE: u16 = 1049;
const NEEDS_SUPER: u16 = 1227;
const TRIGGER_EXISTS: u16 = 1359;
const MAY_NOT_READ: [u16; 2] = [1142, 1143];

/// The most that the protocol allows. The server sends a row whole, even if it would not take a statement that long.
const LARGEST_ROW: usize = 1 << 30;

struct Mysql {
    connection: Conn,
    database: String,
    /// As of the last [`Session::moment`].
    activity: marks::Activity,
    /// The moment just before the view of the database was taken.
    moment: Option<Moment>,
}

fn explain(error: mysql::Error) -> anyhow::Error {
    use std::io::ErrorKind::{TimedOut, WouldBlock};
    let is_timeout = |cause: &(dyn std::error::Error + 'static)| {
        (cause.downcast_ref::<std::io::Error>())
            .is_some_and(|cause| matches!(cause.kind(), TimedOut | WouldBlock))
    };
    let cause = match &error {
        mysql::Error::MySqlError(refusal) => match refusal.code {
            1205 | 1213 => GapCause::DatabaseLocked,
            1044 | 1045 | 1130 | 1698 => GapCause::DatabaseRefused,
            _ => return anyhow!("{}", refusal.message),
        },
        mysql::Error::IoError(cause) if is_timeout(cause) => GapCause::DatabaseSilent,
        mysql::Error::CodecError(cause)
            if std::error::Error::source(cause).is_some_and(is_timeout) =>
        {
            GapCause::DatabaseSilent
        }
        // MySQL also asks a user whom it does not know for some way to log in, picked at random.
        mysql::Error::DriverError(
            DriverError::UnknownAuthPlugin(_)
            | DriverError::CleartextPluginDisabled
            | DriverError::OldMysqlPasswordDisabled,
        ) => GapCause::DatabaseRefused,
        _ if error.is_connectivity_error() => GapCause::DatabaseStopped,
        _ => return anyhow!(error),
    };
    Obstacle(cause).into()
}

fn has_code(error: &mysql::Error, code: u16) -> bool {
    matches!(error, mysql::Error::MySqlError(refusal) if refusal.code == code)
}

pub(super) fn connect(
    login: &Login,
    door: &Door,
    database: Option<&str>,
    patience: Patience,
) -> Result<Option<Box<dyn Session>>> {
    // The server cannot wait for a lock for less than a second.
    let lock_wait = patience.for_a_lock().max(Duration::from_secs(1));
    let silence = patience.deadline.map(|_| patience.for_connecting());
    let options = OptsBuilder::new()
        .user(Some(&login.user))
        .pass(login.password.as_ref())
        .db_name(database)
        .prefer_socket(false)
        .max_allowed_packet(Some(LARGEST_ROW))
        .tcp_connect_timeout(Some(patience.for_connecting()))
        .read_timeout(silence)
        .write_timeout(silence);
    let options = match door {
        Door::Address(address) => options
            .ip_or_hostname(Some(address.ip().to_string()))
            .tcp_port(address.port()),
        Door::Host(host, port) => options.ip_or_hostname(Some(host)).tcp_port(*port),
        Door::Socket(path) => options.socket(Some(path.to_string_lossy())),
    };
    let connection = match Conn::new(options) {
        Err(error) if has_code(&error, UNKNOWN_DATABASE) => return Ok(None),
        connected => connected.map_err(explain)?,
    };
    let mut session = Mysql {
        connection,
        database: database.unwrap_or_default().to_owned(),
        activity: marks::Activity::default(),
        moment: None,
    };
    script::SETTINGS
        .iter()
        .try_for_each(|sql| session.run(sql))?;
    // MySQL 8 otherwise tells of its tables from a day's cache. Other servers pass over the comment.
    session.run(&format!(
        "SET lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}, sql_select_limit = 18446744073709551615
         /*!80003 , information_schema_stats_expiry = 0 */",
        lock_wait.as_secs()
    ))?;
    Ok(Some(Box::new(session)))
}

/// A FLOAT is printed with six digits, which is too few to give it back.
fn exactly(column: &Column) -> String {
    let name = quoted(&column.name, QUOTE);
    if column.definition.starts_with("float") {
        format!("{name} + 0e0")
    } else {
        name
    }
}

fn cell<'a>(column: &mysql::Column, value: Option<&'a Value>) -> Cell<'a> {
    use ColumnType::*;
    let Some(Value::Bytes(bytes)) = value else {
        return Cell::Null;
    };
    let digits = || std::str::from_utf8(bytes).unwrap_or_default();
    match column.column_type() {
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => Cell::Real(digits()),
        MYSQL_TYPE_TINY
        | MYSQL_TYPE_SHORT
        | MYSQL_TYPE_INT24
        | MYSQL_TYPE_LONG
        | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_DECIMAL
        | MYSQL_TYPE_NEWDECIMAL
        | MYSQL_TYPE_YEAR => Cell::Integer(digits()),
        MYSQL_TYPE_DATE | MYSQL_TYPE_TIME | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP
        | MYSQL_TYPE_JSON => Cell::Text(bytes.into()),
        _ if column.character_set() == BINARY_CHARSET => Cell::Blob(bytes.into()),
        _ => Cell::Text(bytes.into()),
    }
}

impl Mysql {
    /// The answer to a query, as text. NULL is empty.
    fn table(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        let text = |value: Value| match value {
            Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => String::new(),
        };
        let cells = |row: Row| row.unwrap().into_iter().map(text).collect();
        self.connection.query_map(sql, cells).map_err(explain)
    }

    fn ask_moment(&mut self) -> Result<Moment> {
        let (moment, activity) = marks::ask_moment(self)?;
        self.activity = activity;
        Ok(moment)
    }

    fn execute(&mut self, sql: &str) -> mysql::Result<()> {
        match self.connection.query_drop(sql) {
            Err(error) if has_code(&error, NEEDS_SUPER) => match definition::without_definer(sql) {
                Some(as_ourselves) => self.connection.query_drop(as_ourselves),
                None => Err(error),
            },
            ran => ran,
        }
    }

    /// With the binary log on, a user may drop a trigger that only an administrator can make again. The server checks
    /// the right before it finds that the trigger is there already.
    fn check_right_to_remake(&mut self, trigger: &Part) -> Result<()> {
        let tried = script::create(trigger, &mut |sql| match self.execute(sql) {
            Err(error) if has_code(&error, TRIGGER_EXISTS) => Ok(()),
            ran => ran.map_err(explain),
        });
        tried.with_context(|| {
            format!(
                "{} would have to be dropped and made again, and --to writes the SQL for a user who may",
                trigger.name
            )
        })
    }
}

impl Session for Mysql {
    /// The moment is asked first. A write between the two then shows as a change next time, and is not missed.
    fn begin_reading(&mut self) -> Result<()> {
        self.moment = Some(self.ask_moment()?);
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")?;
        self.run("START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT")
    }

    fn moment(&mut self) -> Result<Moment> {
        self.moment.take().map_or_else(|| self.ask_moment(), Ok)
    }

    fn list(&mut self, only: Option<&BTreeSet<ItemId>>) -> Result<Vec<Listed>> {
        catalog::list(self, only)
    }

    fn is_unchanged(&mut self, _id: &ItemId, _proof: &Proof) -> Result<bool> {
        Ok(true)
    }

    fn read_rows(&mut self, id: &ItemId, table: &Table, out: &mut RowWriter) -> Result<()> {
        let stored = table.columns.iter().filter(|column| !column.is_generated);
        let columns = stored.map(exactly).collect::<Vec<_>>().join(", ");
        let sql = format!("SELECT {columns} FROM {}", quoted(&id.name, QUOTE));
        let mut rows = match self.connection.query_iter(sql) {
            Err(error) if MAY_NOT_READ.iter().any(|code| has_code(&error, *code)) => {
                return Err(Obstacle(GapCause::DatabaseForbidden).into());
            }
            rows => rows.map_err(explain)?,
        };
        let mut line = Vec::new();
        let read = rows.try_for_each(|row| {
            let row = row.map_err(explain)?;
            line.clear();
            for (at, column) in row.columns_ref().iter().enumerate() {
                line.extend((at > 0).then_some(b'\t'));
                cell(column, row.as_ref(at)).write(&mut line);
            }
            out.push(&line)
        });
        if read.is_err() {
            // To drop it would be to read to the end of the table. The connection is closed instead.
            std::mem::forget(rows);
        }
        read
    }

    fn stage(&mut self, shelf: &Shelf, work: &Work) -> Result<()> {
        for trigger in work.remade_triggers() {
            self.check_right_to_remake(trigger)?;
        }
        script::stage(shelf, work, &mut |sql| self.run(sql))
    }

    /// With foreign keys switched off, nothing but the lock keeps the neighbours as they were checked.
    fn lock(&mut self, work: &Work) -> Result<BTreeSet<ItemId>> {
        let lock = |id: &ItemId, how: &str| format!("{} {how}", quoted(&id.name, QUOTE));
        // The server wants a sequence locked with each table that draws from it.
        let columns = work.edits.iter().flat_map(|edit| &edit.table.columns);
        let sequences = columns.flat_map(|column| &column.needs);
        let written: BTreeSet<&ItemId> = work.written.iter().chain(sequences).collect();
        let written = written.into_iter().map(|id| lock(id, "WRITE"));
        let read = work.neighbours.iter().map(|id| lock(id, "READ"));
        let locks: Vec<String> = written.chain(read).collect();
        self.run("SET autocommit = 0")?;
        if !locks.is_empty() {
            self.run(&format!("LOCK TABLES {}", locks.join(", ")))?;
        }
        Ok(&work.written | &work.neighbours)
    }

    fn write(&mut self, shelf: &Shelf, work: &Work) -> Result<Vec<(ItemId, anyhow::Error)>> {
        script::carry_out(shelf, work, &mut |sql| self.run(sql))
    }

    fn abandon(&mut self, work: &Work) {
        script::clear_away(work, &mut |sql| self.run(sql));
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.execute(sql).map_err(explain)
    }
}
