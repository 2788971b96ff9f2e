//! SQLite. Rows are written through SQLite itself, in one transaction, so a program that has the file open sees them.

mod catalog;
mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::work::Work;
use super::{Listed, Moment, Proof, Session, quoted};
use crate::model::ItemId;
use crate::resources::sql::table::cells::Cell;
use crate::resources::sql::table::item::Table;
use crate::resources::sql::table::rows::RowWriter;
use crate::resources::sql::table::shelf::Shelf;

pub(super) use script::write_script;

const QUOTE: char = '"';

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

struct Sqlite {
    db: Connection,
}

pub(crate) fn open(path: &Path, access: Access) -> Result<Box<dyn Session>> {
    let flags = match access {
        Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
        Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE,
    };
    let db = Connection::open_with_flags(path, flags)?;
    // No delete cascades, and tables can come in any order.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    Ok(Box::new(Sqlite { db }))
}

/// How many rows each table has, by its name. The file is a copy, which SQLite may have to recover.
pub(crate) fn row_counts(copy: &Path) -> Result<BTreeMap<String, u64>> {
    let db = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let mut counts = BTreeMap::new();
    for name in catalog::table_names(&db)? {
        let query = format!("SELECT count(*) FROM {}", quoted(&name, QUOTE));
        counts.insert(name, db.query_row(&query, [], |row| row.get(0))?);
    }
    Ok(counts)
}

fn each_row(db: &Connection, query: &str, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut statement = db.prepare(query)?;
    let width = statement.column_count();
    let mut rows = statement.query([])?;
    let mut line = Vec::new();
    while let Some(row) = rows.next()? {
        line.clear();
        for at in 0..width {
            line.extend((at > 0).then_some(b'\t'));
            match row.get_ref(at)? {
                ValueRef::Null => Cell::Null.write(&mut line),
                ValueRef::Integer(number) => Cell::Integer(&number.to_string()).write(&mut line),
                ValueRef::Real(number) => Cell::Real(&format!("{number:?}")).write(&mut line),
                ValueRef::Text(text) => Cell::Text(text.into()).write(&mut line),
                ValueRef::Blob(bytes) => Cell::Blob(bytes.into()).write(&mut line),
            }
        }
        each(&line)?;
    }
    Ok(())
}

fn parameter<'a>(cell: &'a Cell) -> Result<ValueRef<'a>> {
    Ok(match cell {
        Cell::Null | Cell::Default => ValueRef::Null,
        Cell::Integer(digits) => ValueRef::Integer(digits.parse()?),
        Cell::Real(digits) => ValueRef::Real(digits.parse()?),
        Cell::Text(text) => ValueRef::Text(text),
        Cell::Blob(bytes) => ValueRef::Blob(bytes),
    })
}

/// Values are bound, since SQLite does not promise to read every real number back from its digits.
fn execute(db: &Connection, sql: &str, cells: &[Cell]) -> Result<()> {
    if cells.is_empty() {
        return Ok(db.execute_batch(sql)?);
    }
    let values: Vec<_> = cells.iter().map(parameter).collect::<Result<_>>()?;
    let sql = [sql, " (?", &", ?".repeat(cells.len() - 1), ")"].concat();
    db.prepare_cached(&sql)?.execute(params_from_iter(values))?;
    Ok(())
}

impl Session for Sqlite {
    fn begin_reading(&mut self) -> Result<()> {
        self.run("BEGIN")
    }

    fn moment(&mut self) -> Result<Moment> {
        Ok(Moment {
            identity: self.db.path().unwrap_or_default().to_owned(),
            mark: None,
        })
    }

    fn list(&mut self, only: Option<&BTreeSet<ItemId>>) -> Result<Vec<Listed>> {
        let mut items = catalog::list(&self.db)?;
        items.retain(|id, _| only.is_none_or(|only| only.contains(id)));
        let listed = |(id, item)| Listed::new(id, item);
        Ok(items.into_iter().map(listed).collect())
    }

    fn is_unchanged(&mut self, _id: &ItemId, _proof: &Proof) -> Result<bool> {
        Ok(false)
    }

    fn read_rows(&mut self, id: &ItemId, table: &Table, out: &mut RowWriter) -> Result<()> {
        let name = quoted(&id.name, QUOTE);
        let query = format!("SELECT {} FROM {name}", table.cell_list(QUOTE));
        each_row(&self.db, &query, |row| out.push(row))
    }

    fn lock(&mut self, work: &Work) -> Result<BTreeSet<ItemId>> {
        // With the usual two megabytes, each row of a large undo would read and write a page of each index.
        self.run("PRAGMA cache_size = -32768; BEGIN IMMEDIATE")?;
        Ok(&work.written | &work.neighbours)
    }

    fn write(&mut self, shelf: &Shelf, work: &Work) -> Result<Vec<(ItemId, anyhow::Error)>> {
        script::carry_out(shelf, work, &mut |sql, cells| execute(&self.db, sql, cells))?;
        Ok(Vec::new())
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        execute(&self.db, sql, &[])
    }
}
