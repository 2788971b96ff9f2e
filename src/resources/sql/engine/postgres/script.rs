//! The statements that carry out a restore, whether they go to the server or into a file for `psql`.

use std::io::Write;

use anyhow::{Context, Result};

use super::{QUOTE, SETTINGS, column_list, last_number, sql_name};
use crate::model::ItemId;
use crate::resources::sql::engine::work::{Edit, Finish, Work};
use crate::resources::sql::engine::{quoted, quoted_list, write_heading};
use crate::resources::sql::table::cells::{self, Cell};
use crate::resources::sql::table::item::{Counter, Item, Stage, Table};
use crate::resources::sql::table::shelf::Shelf;
use crate::resources::sql::table::spool::{Removal, Source};

/// Writes the rows of one `COPY`.
pub(super) type Feed<'a> = &'a dyn Fn(&mut dyn Write) -> Result<()>;

pub(super) trait Sink {
    fn statement(&mut self, sql: &str) -> Result<()>;

    /// `into` is a table's name, perhaps with its columns.
    fn copy(&mut self, into: &str, feed: Feed) -> Result<()>;
}

struct ScriptFile<'a>(&'a mut dyn Write);

impl Sink for ScriptFile<'_> {
    fn statement(&mut self, sql: &str) -> Result<()> {
        Ok(writeln!(self.0, "{};", sql.trim_end())?)
    }

    fn copy(&mut self, into: &str, feed: Feed) -> Result<()> {
        writeln!(self.0, "COPY {into} FROM STDIN;")?;
        feed(self.0)?;
        Ok(writeln!(self.0, "\\.")?)
    }
}

pub(crate) fn write_script(shelf: &Shelf, work: &Work, out: &mut dyn Write) -> Result<()> {
    write_heading("psql DATABASE -f FILE", work, out)?;
    let mut file = ScriptFile(out);
    file.statement("SET client_encoding = 'UTF8'")?;
    file.statement(SETTINGS)?;
    file.statement("RESET search_path")?;
    file.statement("BEGIN")?;
    carry_out(shelf, work, &mut file)?;
    file.statement("COMMIT")
}

pub(super) fn carry_out(shelf: &Shelf, work: &Work, sink: &mut dyn Sink) -> Result<()> {
    let about = |id: &ItemId| format!("{} {id}", id.kind);
    // A check that is put off would keep its table from being altered.
    sink.statement("SET CONSTRAINTS ALL IMMEDIATE")?;
    for (id, part) in &work.dropped_parts {
        run_part(sink, part.stage, part.drop.as_slice()).with_context(|| about(id))?;
    }
    for (id, item) in &work.dropped {
        (item.removal().map_or(Ok(()), |sql| sink.statement(sql))).with_context(|| about(id))?;
    }
    for (id, item) in &work.made {
        make(sink, id, item).with_context(|| about(id))?;
    }
    // Also before the rows, since a default may draw on a sequence.
    for (id, counter) in &work.counters {
        sink.statement(&catching_up(id, counter, None))?;
    }
    for (id, table) in work.loads() {
        load(shelf, sink, id, table).with_context(|| about(id))?;
    }
    edit(shelf, sink, &work.edits)?;
    for finish in &work.finishing {
        let done = match finish {
            Finish::Item(id, item) => make(sink, id, item),
            Finish::Part(_, part) => run_part(sink, part.stage, &part.create),
        };
        done.with_context(|| about(finish.id()))?;
    }
    for (id, counter) in &work.counters {
        if let Some(column) = &counter.column {
            sink.statement(&catching_up(id, counter, Some(column)))?;
        }
    }
    Ok(())
}

fn make(sink: &mut dyn Sink, id: &ItemId, item: &Item) -> Result<()> {
    let statements = item.creation(&sql_name(id), QUOTE);
    statements.iter().try_for_each(|sql| sink.statement(sql))
}

/// A new server may lack the role that a grant names, which is no reason to leave the data out.
fn run_part(sink: &mut dyn Sink, stage: Stage, statements: &[String]) -> Result<()> {
    statements.iter().try_for_each(|sql| match stage {
        Stage::Extra => sink.statement(&if_allowed(&format!("EXECUTE {}", literal(sql)))),
        _ => sink.statement(sql),
    })
}

fn if_allowed(step: &str) -> String {
    let block = format!("BEGIN {step}; EXCEPTION WHEN OTHERS THEN NULL; END");
    format!("DO {}", literal(&block))
}

fn literal(text: &str) -> String {
    quoted(text, '\'')
}

/// Moves a sequence on to its saved number, or past the numbers in `column`. It never moves back.
fn catching_up(table: &ItemId, counter: &Counter, column: Option<&String>) -> String {
    let Counter { name, descends, .. } = counter;
    let (furthest, is_beyond) = if *descends {
        ("min", "<")
    } else {
        ("max", ">")
    };
    let wanted = match column {
        Some(column) => format!(
            "(SELECT {furthest}({}) FROM {})",
            quoted(column, QUOTE),
            sql_name(table)
        ),
        None => format!("({})", counter.value),
    };
    // The rows may hold a number that the sequence could never give.
    let last = last_number(*descends);
    if_allowed(&format!(
        "PERFORM setval({}, {wanted}) FROM {name} WHERE {wanted} {is_beyond} {last}",
        literal(name)
    ))
}

fn copy(shelf: &Shelf, sink: &mut dyn Sink, into: &str, rows: &Source) -> Result<()> {
    sink.copy(into, &|out| {
        rows.each_row(shelf, |row| {
            if !has_default(row) {
                out.write_all(row)?;
                out.write_all(b"\n")?;
            }
            Ok(())
        })
    })
}

fn has_default(row: &[u8]) -> bool {
    memchr::memchr(b'\\', row).is_some() && cells::split(row).any(|cell| cell == cells::DEFAULT)
}

fn load(shelf: &Shelf, sink: &mut dyn Sink, id: &ItemId, table: &Table) -> Result<()> {
    let Some(rows) = table.rows.as_ref().filter(|rows| rows.count() > 0) else {
        return Ok(());
    };
    let into = sql_name(id) + &column_list(table);
    copy(shelf, sink, &into, &Source::Blocks(rows.blocks.clone()))?;
    if !rows.has_defaults {
        return Ok(());
    }
    let value = |cell: &[u8]| match Cell::parse(cell) {
        Cell::Default => "DEFAULT".to_owned(),
        cell => cell
            .shown()
            .map_or("NULL".to_owned(), |text| literal(&text)),
    };
    shelf.each_row(&rows.blocks, |row| {
        if !has_default(row) {
            return Ok(());
        }
        let values: Vec<String> = cells::split(row).map(value).collect();
        let values = values.join(", ");
        sink.statement(&format!(
            "INSERT INTO {into} OVERRIDING SYSTEM VALUE VALUES ({values})"
        ))
    })
}

/// All rows go and come in one statement. Foreign keys are checked at its end, so their order does not matter.
fn edit(shelf: &Shelf, sink: &mut dyn Sink, edits: &[Edit]) -> Result<()> {
    let mut clauses = Vec::new();
    for (nth, one) in edits.iter().enumerate() {
        if one.delta.removes() {
            clauses.push(format!(
                "gone_{nth} AS ({})",
                deletion(shelf, sink, one, nth)?
            ));
        }
        if one.delta.added.count() > 0 {
            clauses.push(format!(
                "come_{nth} AS ({})",
                insertion(shelf, sink, one, nth)?
            ));
        }
    }
    if clauses.is_empty() {
        return Ok(());
    }
    sink.statement(&format!("WITH {}\nSELECT", clauses.join(",\n")))
}

/// An empty table that has these columns of table `id`, and goes with the transaction.
fn make_holder(sink: &mut dyn Sink, holder: &str, id: &ItemId, columns: &str) -> Result<()> {
    sink.statement(&format!(
        "CREATE TEMP TABLE {holder} ON COMMIT DROP AS SELECT {columns} FROM {} WITH NO DATA",
        sql_name(id)
    ))
}

fn deletion(shelf: &Shelf, sink: &mut dyn Sink, edit: &Edit, nth: usize) -> Result<String> {
    let mut sql = format!("DELETE FROM ONLY {}", sql_name(edit.id));
    if let Removal::Keys(keys) = &edit.delta.removed {
        let key = quoted_list(&edit.table.key, QUOTE);
        let going = format!("pg_temp.doover_going_{nth}");
        make_holder(sink, &going, edit.id, &key)?;
        copy(shelf, sink, &going, keys)?;
        // Or the server takes it for a few keys, and looks up each of a million on its own.
        sink.statement(&format!("ANALYZE {going}"))?;
        sql += &format!(" WHERE ({key}) IN (TABLE {going})");
    }
    Ok(sql + " RETURNING 1")
}

fn insertion(shelf: &Shelf, sink: &mut dyn Sink, edit: &Edit, nth: usize) -> Result<String> {
    let Edit { id, table, delta } = edit;
    let coming = format!("pg_temp.doover_coming_{nth}");
    make_holder(sink, &coming, id, &table.cell_list(QUOTE))?;
    copy(shelf, sink, &coming, &delta.added)?;
    let into = sql_name(id) + &column_list(table);
    let mut sql = format!("INSERT INTO {into} OVERRIDING SYSTEM VALUE SELECT * FROM {coming}");
    if delta.removes() {
        // This makes the deletion run first.
        sql += &format!(" WHERE (SELECT count(*) FROM gone_{nth}) >= 0");
    }
    if !table.is_bag() {
        // An index is filled far more quickly in its own order.
        sql += &format!(" ORDER BY {}", quoted_list(&table.key, QUOTE));
    }
    Ok(sql)
}
