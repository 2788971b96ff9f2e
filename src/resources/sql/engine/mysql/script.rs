//! The statements that carry out a restore, whether they go to the server or into a file for its client.

use std::io::Write;

use anyhow::{Context, Result};

use super::QUOTE;
use super::literals::in_batches;
use crate::model::{ItemId, ItemKind};
use crate::resources::sql::engine::work::{Edit, Finish, Work};
use crate::resources::sql::engine::{quoted, quoted_list, write_heading};
use crate::resources::sql::table::item::{Counter, Item, Part, Stage, Table};
use crate::resources::sql::table::rows::hash_of;
use crate::resources::sql::table::shelf::Shelf;
use crate::resources::sql::table::spool::{Removal, Source};

pub(super) const SCRATCH_PREFIX: &str = "doover_restoring_";

/// Lenient, since a table may hold values that a strict server would not take today. A zero stays a zero.
pub(super) const USUAL_MODE: &str = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', \
    time_zone = '+00:00', collation_connection = 'utf8mb4_general_ci'";

/// For later rows that go into a column of another type, and must not be cut to fit.
const STRICT_MODE: &str =
    "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,STRICT_ALL_TABLES'";

/// With foreign keys off, no delete cascades, and tables can come in any order.
pub(super) const SETTINGS: [&str; 3] = [
    "SET NAMES utf8mb4",
    "SET foreign_key_checks = 0, sql_quote_show_create = 1, sql_safe_updates = 0",
    USUAL_MODE,
];

/// Past some thousand keys, the server would scan the table for each statement.
const KEYS_AT_ONCE: usize = 500;

pub(super) type Sink<'a> = &'a mut dyn FnMut(&str) -> Result<()>;

pub(crate) fn write_script(shelf: &Shelf, work: &Work, out: &mut dyn Write) -> Result<()> {
    write_heading("mysql DATABASE < FILE", work, out)?;
    let sink = &mut |sql: &str| {
        // Only a stored program has a semicolon of its own.
        if sql.starts_with("CREATE") && sql.contains(';') {
            return Ok(writeln!(out, "DELIMITER ;;\n{sql}\n;;\nDELIMITER ;")?);
        }
        Ok(writeln!(out, "{sql};")?)
    };
    SETTINGS.into_iter().try_for_each(&mut *sink)?;
    stage(shelf, work, sink)?;
    sink("SET autocommit = 0")?;
    match carry_out(shelf, work, sink)?.pop() {
        Some((_, error)) => Err(error),
        None => Ok(()),
    }
}

fn name_of(id: &ItemId) -> String {
    quoted(&id.name, QUOTE)
}

/// The same each time, so that the next restore clears away what a killed one left.
fn scratch_name(id: &ItemId) -> String {
    format!(
        "{SCRATCH_PREFIX}{:016x}",
        hash_of(id.name.as_bytes()) as u64
    )
}

pub(super) fn stage(shelf: &Shelf, work: &Work, sink: Sink) -> Result<()> {
    let is_dropped = |id: &ItemId| work.dropped.iter().find(|(dropped, _)| *dropped == id);
    for (id, item) in &work.made {
        if id.kind == ItemKind::Sequence && is_dropped(id).is_none() {
            make(id, item, sink)?;
        }
    }
    for (id, item) in work.made.iter().filter(|(_, item)| item.table.is_some()) {
        let present = is_dropped(id).map(|(_, present)| *present);
        build(shelf, &scratch_name(id), item, present, sink)
            .with_context(|| format!("table {id}"))?;
    }
    Ok(())
}

fn build(shelf: &Shelf, name: &str, item: &Item, present: Option<&Item>, sink: Sink) -> Result<()> {
    let Some(table) = &item.table else {
        return Ok(());
    };
    sink(&format!("DROP TABLE IF EXISTS {name}"))?;
    item.creation(name, QUOTE)
        .iter()
        .try_for_each(|sql| sink(sql))?;
    for counter in &item.counters {
        sink(&catching_up(name, counter))?;
    }
    let present = present.and_then(|present| present.table.as_ref());
    if present.is_some_and(|present| changes_a_type(present, table)) {
        sink(STRICT_MODE)?;
    }
    insert(
        shelf,
        name,
        table,
        &Source::Blocks(table.blocks().to_vec()),
        sink,
    )?;
    sink(USUAL_MODE)
}

fn changes_a_type(present: &Table, target: &Table) -> bool {
    target.columns.iter().any(|column| {
        (present.columns.iter()).any(|now| now.name == column.name && !now.same(column))
    })
}

pub(super) fn clear_away(work: &Work, sink: Sink) {
    let scratch =
        (work.loads()).map(|(id, _)| format!("DROP TABLE IF EXISTS {}", scratch_name(id)));
    for sql in ["ROLLBACK".to_owned(), "UNLOCK TABLES".to_owned()]
        .into_iter()
        .chain(scratch)
    {
        let _ = sink(&sql);
    }
}

pub(super) fn create(part: &Part, sink: Sink) -> Result<()> {
    let created = part.create.iter().try_for_each(|sql| sink(sql));
    if created.is_err() {
        sink(USUAL_MODE)?;
    }
    created
}

fn make(id: &ItemId, item: &Item, sink: Sink) -> Result<()> {
    match item.table {
        Some(_) => sink(&format!(
            "RENAME TABLE {} TO {}",
            scratch_name(id),
            name_of(id)
        )),
        None => item.core().try_for_each(|part| create(part, sink)),
    }
}

/// Once the rows are committed, it goes on past any failure, and gives back each with its item.
pub(super) fn carry_out(
    shelf: &Shelf,
    work: &Work,
    sink: Sink,
) -> Result<Vec<(ItemId, anyhow::Error)>> {
    write_rows(shelf, work, sink)?;
    let mut failures = Vec::new();
    let mut note = |id: &ItemId, result: Result<()>| {
        failures.extend(result.err().map(|error| (id.clone(), error)));
    };
    // While the lock holds, no write can slip past a missing trigger, or into a table that is about to go.
    let is_made = |id: &ItemId| work.loads().any(|(made, _)| made == id);
    let (urgent, later): (Vec<_>, Vec<_>) = work.finishing.iter().partition(|finish| {
        matches!(finish, Finish::Part(id, part) if part.stage == Stage::Trigger && !is_made(id))
    });
    for finish in urgent {
        note(finish.id(), finish_one(finish, sink));
    }
    let (tables, others): (Vec<_>, Vec<_>) =
        (work.dropped.iter()).partition(|(id, _)| id.kind == ItemKind::Table);
    for &(id, item) in tables {
        note(id, item.removal().map_or(Ok(()), &mut *sink));
    }
    note(&ItemId::of_database(), sink("UNLOCK TABLES"));
    for &(id, item) in others {
        note(id, item.removal().map_or(Ok(()), &mut *sink));
    }
    for (id, part) in &work.dropped_parts {
        if let Some(sql) = part.drop.as_ref().filter(|_| part.stage != Stage::Trigger) {
            note(id, sink(sql));
        }
    }
    for (id, item) in &work.made {
        note(id, make(id, item, sink));
    }
    for finish in later {
        note(finish.id(), finish_one(finish, sink));
    }
    for (id, counter) in work.counters.iter().filter(|(id, _)| !is_made(id)) {
        note(id, sink(&catching_up(&name_of(id), counter)));
    }
    Ok(failures)
}

fn finish_one(finish: &Finish, sink: Sink) -> Result<()> {
    match finish {
        Finish::Item(id, item) => make(id, item, sink),
        Finish::Part(_, part) => create(part, sink),
    }
}

/// A trigger cannot be switched off, so it is dropped. If the rows cannot be written, it is made again.
fn write_rows(shelf: &Shelf, work: &Work, sink: Sink) -> Result<()> {
    let mut silenced = Vec::new();
    let mut write = || {
        for (_, part) in &work.dropped_parts {
            if let Some(sql) = part.drop.as_ref().filter(|_| part.stage == Stage::Trigger) {
                sink(sql)?;
                silenced.push(*part);
            }
        }
        for one in &work.edits {
            edit(shelf, one, sink).with_context(|| format!("table {}", one.id))?;
        }
        sink("COMMIT")
    };
    let written = write();
    if written.is_err() && sink("ROLLBACK").is_ok() {
        silenced.iter().try_for_each(|part| create(part, sink))?;
    }
    written
}

fn edit(shelf: &Shelf, Edit { id, table, delta }: &Edit, sink: Sink) -> Result<()> {
    let name = name_of(id);
    match &delta.removed {
        Removal::Everything { .. } => sink(&format!("DELETE FROM {name}"))?,
        Removal::Keys(keys) => {
            let key = quoted_list(&table.key, QUOTE);
            let delete = |list: &str| format!("DELETE FROM {name} WHERE ({key}) IN ({list})");
            in_batches(shelf, keys, KEYS_AT_ONCE, delete, sink)?;
        }
    }
    insert(shelf, &name, table, &delta.added, sink)
}

fn insert(shelf: &Shelf, name: &str, table: &Table, rows: &Source, sink: Sink) -> Result<()> {
    let columns = table.cell_list(QUOTE);
    let insert = |list: &str| format!("INSERT INTO {name} ({columns}) VALUES\n{list}");
    in_batches(shelf, rows, usize::MAX, insert, sink)
}

/// The server itself never sets either kind of counter behind the rows.
fn catching_up(name: &str, counter: &Counter) -> String {
    match counter.column {
        Some(_) => {
            let next = counter.value.saturating_add(1);
            format!("ALTER TABLE {name} AUTO_INCREMENT = {next}")
        }
        None => format!("DO SETVAL({name}, {})", counter.value),
    }
}
