//! The statements that carry out a restore, whether they go to the database or into a file for `sqlite3`.

use std::io::Write;

use anyhow::{Context, Result};

use super::QUOTE;
use crate::model::ItemId;
use crate::resources::sql::engine::work::{Edit, Finish, Work};
use crate::resources::sql::engine::{quoted, quoted_list, write_heading};
use crate::resources::sql::table::cells::{self, Cell};
use crate::resources::sql::table::item::{Counter, Table};
use crate::resources::sql::table::shelf::Shelf;
use crate::resources::sql::table::spool::{Removal, Source};

/// Takes a statement, and the list of values that it ends with, if any.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&str, &[Cell]) -> Result<()>;

pub(crate) fn write_script(shelf: &Shelf, work: &Work, out: &mut dyn Write) -> Result<()> {
    write_heading("sqlite3 DATABASE < FILE", work, out)?;
    writeln!(out, ".bail on\nPRAGMA foreign_keys = OFF;\nBEGIN;")?;
    carry_out(shelf, work, &mut |sql, cells| {
        let values: Vec<String> = cells.iter().map(literal).collect();
        Ok(match values.as_slice() {
            // The statement may end in a comment.
            [] => writeln!(out, "{sql}\n;"),
            values => writeln!(out, "{sql} ({});", values.join(", ")),
        }?)
    })?;
    Ok(writeln!(out, "COMMIT;")?)
}

fn literal(cell: &Cell) -> String {
    match cell {
        Cell::Null | Cell::Default => "NULL".to_owned(),
        Cell::Integer(digits) | Cell::Real(digits) => digits.replace("inf", "9e999"),
        Cell::Blob(bytes) => format!("x'{}'", cells::hex(bytes)),
        Cell::Text(bytes) => match std::str::from_utf8(bytes) {
            Ok(text) if !text.contains(['\0', '\r']) => quoted(text, '\''),
            _ => format!("CAST(x'{}' AS text)", cells::hex(bytes)),
        },
    }
}

pub(super) fn carry_out(shelf: &Shelf, work: &Work, sink: Sink) -> Result<()> {
    for (_, part) in &work.dropped_parts {
        run_all(part.drop.as_slice(), sink)?;
    }
    for (_, item) in &work.dropped {
        run_all(item.removal().as_slice(), sink)?;
    }
    for (_, item) in &work.made {
        run_all(&item.creation("", QUOTE), sink)?;
    }
    for (id, table) in work.loads() {
        let rows = Source::Blocks(table.blocks().to_vec());
        insert(shelf, id, table, &rows, sink).with_context(|| format!("table {id}"))?;
    }
    for one in &work.edits {
        edit(shelf, one, sink).with_context(|| format!("table {}", one.id))?;
    }
    for finish in &work.finishing {
        match finish {
            Finish::Item(_, item) => run_all(&item.creation("", QUOTE), sink)?,
            Finish::Part(_, part) => run_all(&part.create, sink)?,
        }
    }
    for (_, counter) in work
        .counters
        .iter()
        .filter(|(_, counter)| counter.value > 0)
    {
        run_all(&catching_up(counter), sink)?;
    }
    Ok(())
}

fn run_all(statements: &[impl AsRef<str>], sink: Sink) -> Result<()> {
    statements
        .iter()
        .try_for_each(|sql| sink(sql.as_ref(), &[]))
}

/// With ABORT, whatever the table says: its own REPLACE would delete a later row to make room.
fn insert(shelf: &Shelf, id: &ItemId, table: &Table, rows: &Source, sink: Sink) -> Result<()> {
    let name = quoted(&id.name, QUOTE);
    let statement = |columns: &[&str]| {
        let columns = quoted_list(columns, QUOTE);
        format!("INSERT OR ABORT INTO {name} ({columns}) VALUES")
    };
    let all_columns = table.cell_names();
    let of_all_columns = statement(&all_columns);
    rows.each_row(shelf, |row| {
        let cells: Vec<Cell> = cells::split(row).map(Cell::parse).collect();
        if !cells.contains(&Cell::Default) {
            return sink(&of_all_columns, &cells);
        }
        let named = all_columns.iter().zip(cells);
        let (columns, cells): (Vec<&str>, Vec<Cell>) =
            named.filter(|(_, cell)| *cell != Cell::Default).unzip();
        sink(&statement(&columns), &cells)
    })
}

fn edit(shelf: &Shelf, Edit { id, table, delta }: &Edit, sink: Sink) -> Result<()> {
    let delete = format!("DELETE FROM {}", quoted(&id.name, QUOTE));
    match &delta.removed {
        Removal::Everything { .. } => sink(&delete, &[])?,
        Removal::Keys(keys) => {
            let sql = format!("{delete} WHERE ({}) =", quoted_list(&table.key, QUOTE));
            keys.each_row(shelf, |key| {
                sink(
                    &sql,
                    &cells::split(key).map(Cell::parse).collect::<Vec<_>>(),
                )
            })?;
        }
    }
    insert(shelf, id, table, &delta.added, sink)
}

fn catching_up(Counter { name, value, .. }: &Counter) -> [String; 2] {
    let name = quoted(name, '\'');
    [
        format!("UPDATE sqlite_sequence SET seq = max(seq, {value}) WHERE name = {name}"),
        format!("INSERT INTO sqlite_sequence SELECT {name}, {value} WHERE changes() = 0"),
    ]
}
