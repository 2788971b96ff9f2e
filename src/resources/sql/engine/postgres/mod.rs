//! PostgreSQL. Rows travel by `COPY`, and a restore is one transaction, definitions included.

mod catalog;
mod script;

use std::collections::BTreeSet;
use std::io::{BufRead, Write};
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow};
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};
use serde::de::DeserializeOwned;

use super::work::Work;
use super::{Door, Listed, Moment, Obstacle, Patience, Proof, Session, quoted};
use crate::model::{GapCause, ItemId};
use crate::resources::sql::find::Login;
use crate::resources::sql::table::item::Table;
use crate::resources::sql::table::rows::RowWriter;
use crate::resources::sql::table::shelf::Shelf;

pub(super) use script::write_script;

const QUOTE: char = '"';

/// With these, each value has one spelling, and that spelling gives the value back exactly.
const SETTINGS: &str = "SET search_path = ''; SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres; \
    SET TimeZone = 'UTC'; SET extra_float_digits = 3; SET bytea_output = hex; SET lc_monetary = 'C'; \
    SET xmloption = content; SET array_nulls = on; SET standard_conforming_strings = on; \
    SET quote_all_identifiers = off; SET row_security = off; SET synchronize_seqscans = off; SET jit = off; \
    SET check_function_bodies = off; SET client_min_messages = warning; SET idle_in_transaction_session_timeout = 0";

struct Postgres {
    client: Client,
    patience: Patience,
    /// A database with no encoding can hold any bytes, which must not be taken for UTF-8.
    copy_options: &'static str,
    /// The search path that the application has, which the functions behind checks and indexes count on.
    own_path: String,
}

fn sql_name(id: &ItemId) -> String {
    format!("{}.{}", quoted(&id.schema, QUOTE), quoted(&id.name, QUOTE))
}

/// ` (a, b)`, or nothing for a table with no columns.
fn column_list(table: &Table) -> String {
    match table.cell_list(QUOTE) {
        list if list.is_empty() => list,
        list => format!(" ({list})"),
    }
}

/// The last number that the sequence in a query's FROM gave out, or the one before its first.
fn last_number(descends: bool) -> &'static str {
    if descends {
        "last_value::numeric + (NOT is_called)::int"
    } else {
        "last_value::numeric - (NOT is_called)::int"
    }
}

/// The server's own words, without the detail, which may quote rows.
fn explain(error: postgres::Error) -> anyhow::Error {
    let Some(refusal) = error.as_db_error() else {
        return anyhow!(error).context(Obstacle(GapCause::DatabaseStopped));
    };
    let cause = match refusal.code().code() {
        "55P03" | "40P01" => GapCause::DatabaseLocked,
        "57014" => GapCause::DatabaseOutOfTime,
        "57P01" | "57P03" => GapCause::DatabaseStopped,
        "28P01" | "28000" => GapCause::DatabaseRefused,
        _ => return anyhow!("{}", refusal.message()),
    };
    Obstacle(cause).into()
}

fn explain_io(error: std::io::Error) -> anyhow::Error {
    error.downcast().map_or_else(Into::into, explain)
}

fn configure(login: &Login, door: &Door, database: &str) -> Config {
    let mut config = Config::new();
    config.user(&login.user).dbname(database);
    config.application_name("doover");
    if let Some(password) = &login.password {
        config.password(password);
    }
    match door {
        Door::Address(address) => config.hostaddr(address.ip()).port(address.port()),
        Door::Host(host, port) => config.host(host).port(*port),
        // The driver wants the folder and the port that the socket's name is made of.
        Door::Socket(path) => {
            let port = path
                .extension()
                .and_then(|port| port.to_str()?.parse().ok());
            config.host_path(path.parent().unwrap_or(path));
            config.port(port.unwrap_or_default())
        }
    };
    config
}

pub(super) fn connect(
    login: &Login,
    door: &Door,
    database: &str,
    patience: Patience,
) -> Result<Option<Box<dyn Session>>> {
    let config = configure(login, door, database);
    // The driver's own timeout ends with the TCP handshake, which even a frozen server completes.
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(config.connect(NoTls)).is_ok())?;
    let answer = receiver.recv_timeout(patience.for_connecting());
    let client = match answer.map_err(|_| Obstacle(GapCause::DatabaseSilent))? {
        Ok(client) => client,
        Err(error) if error.code() == Some(&SqlState::INVALID_CATALOG_NAME) => return Ok(None),
        Err(error) if login.password.is_none() && wants_a_password(&error) => {
            return Err(Obstacle(GapCause::DatabaseRefused).into());
        }
        Err(error) => return Err(explain(error)),
    };
    let mut session = Postgres {
        client,
        patience,
        copy_options: "",
        own_path: String::new(),
    };
    session.set_up()?;
    Ok(Some(Box::new(session)))
}

fn wants_a_password(error: &postgres::Error) -> bool {
    std::error::Error::source(error).is_some_and(|cause| cause.to_string() == "password missing")
}

impl Postgres {
    fn set_up(&mut self) -> Result<()> {
        let lock_wait = self.patience.for_a_lock().as_millis();
        let mut answers = self.values(&format!(
            "SHOW search_path; SHOW server_encoding; {SETTINGS}; SET lock_timeout = {lock_wait}; {}",
            self.time_limit()
        ))?;
        if answers.pop().is_some_and(|name| name == "SQL_ASCII") {
            self.copy_options = " (ENCODING 'SQL_ASCII')";
        }
        self.own_path = answers.pop().unwrap_or_default();
        Ok(())
    }

    fn time_limit(&self) -> String {
        let left = self.patience.time_left().map_or(0, |left| left.as_millis());
        format!("SET statement_timeout = {}", left.min(i32::MAX as u128))
    }

    /// The first cell of every row that the statements give.
    fn values(&mut self, sql: &str) -> Result<Vec<String>> {
        let first_cell = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        let messages = self.client.simple_query(sql).map_err(explain)?;
        Ok(messages.iter().filter_map(first_cell).collect())
    }

    /// For statements whose rows are each one JSON value.
    fn records<T: DeserializeOwned>(&mut self, sql: &str) -> Result<Vec<T>> {
        let parse = |json: &String| {
            serde_json::from_str(json).context("the server's catalog was not understood")
        };
        self.values(sql)?.iter().map(parse).collect()
    }

    fn copy_out(&mut self, sql: &str, out: &mut RowWriter) -> Result<()> {
        let mut reader = self.client.copy_out(sql).map_err(explain)?;
        loop {
            // The protocol sends each row as a message of its own.
            let row = reader.fill_buf().map_err(explain_io)?;
            let length = row.len();
            match row.split_last() {
                Some((b'\n', row)) => out.push(row)?,
                Some(_) => return Err(anyhow!("the server sent a row in pieces")),
                None => return Ok(()),
            }
            reader.consume(length);
        }
    }
}

impl Session for Postgres {
    fn begin_reading(&mut self) -> Result<()> {
        self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    /// The mark is the set of transactions that have ended. Unlike the log's position, a checkpoint does not move it.
    fn moment(&mut self) -> Result<Moment> {
        let answers = self.values(
            "SELECT pg_postmaster_start_time() || ' ' || oid FROM pg_database WHERE datname = current_database();
             SELECT txid_current_snapshot()",
        )?;
        let [identity, snapshot] = answers.as_slice() else {
            return Err(anyhow!("the server did not say what time it is"));
        };
        Ok(Moment {
            mark: Some(format!("{snapshot} {identity}")),
            identity: identity.clone(),
        })
    }

    fn list(&mut self, only: Option<&BTreeSet<ItemId>>) -> Result<Vec<Listed>> {
        let mut listed = catalog::list(self)?;
        listed.retain(|one| only.is_none_or(|only| only.contains(&one.id)));
        Ok(listed)
    }

    /// A table is unchanged if it has as many rows as then, and none from a transaction that had not ended then.
    fn is_unchanged(&mut self, id: &ItemId, proof: &Proof) -> Result<bool> {
        let (oldest, rest) = proof.moment.split_once(':').unwrap_or_default();
        let (_, identity) = rest.split_once(' ').unwrap_or_default();
        let answers = self.values(&format!(
            "{}; SELECT count(*) = {} AND coalesce(min(age(xmin)) > age('{}'::xid), true)
               AND starts_with({}, pg_postmaster_start_time()::text) FROM ONLY {}",
            self.time_limit(),
            proof.rows.count(),
            oldest.parse::<u64>()? as u32,
            quoted(identity, '\''),
            sql_name(id)
        ))?;
        Ok(answers == ["t"])
    }

    fn read_rows(&mut self, id: &ItemId, table: &Table, out: &mut RowWriter) -> Result<()> {
        let from = sql_name(id) + &column_list(table);
        let sql = format!("COPY {from} TO STDOUT{}", self.copy_options);
        let copied = self.copy_out(&sql, out);
        if copied.is_err() {
            // Or the driver would read to the end of the table before it lets go.
            let _ = self.client.cancel_token().cancel_query(NoTls);
        }
        copied
    }

    fn lock(&mut self, work: &Work) -> Result<BTreeSet<ItemId>> {
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE")?;
        for id in &work.written {
            self.run(&format!(
                "LOCK TABLE ONLY {} IN EXCLUSIVE MODE",
                sql_name(id)
            ))?;
        }
        Ok(work.written.clone())
    }

    fn write(&mut self, shelf: &Shelf, work: &Work) -> Result<Vec<(ItemId, anyhow::Error)>> {
        let path = quoted(&self.own_path, '\'');
        self.run(&format!("SELECT set_config('search_path', {path}, true)"))?;
        script::carry_out(shelf, work, self)?;
        self.run("SET LOCAL search_path = ''")?;
        Ok(Vec::new())
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).map_err(explain)
    }
}

impl script::Sink for Postgres {
    fn statement(&mut self, sql: &str) -> Result<()> {
        self.run(sql)
    }

    fn copy(&mut self, into: &str, feed: script::Feed) -> Result<()> {
        let sql = format!("COPY {into} FROM STDIN{}", self.copy_options);
        let writer = self.client.copy_in(&sql).map_err(explain)?;
        let mut writer = std::io::BufWriter::with_capacity(64 << 10, writer);
        feed(&mut writer)?;
        writer.flush().map_err(explain_io)?;
        let (writer, _) = writer.into_parts();
        writer.finish().map(drop).map_err(explain)
    }
}
