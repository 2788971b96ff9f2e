//! SQLite. Rows are written through SQLite itself, in one transaction, so a program that has the file open sees them.

mod catalog;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params, params_from_iter};

use super::work::{Edit, Finish, Work};
use super::{Listed, Moment, Proof, Session, quoted, quoted_list};
use crate::model::ItemId;
use crate::resources::sql::table::cells::{self, Cell};
use crate::resources::sql::table::item::{Counter, Item, Table};
use crate::resources::sql::table::rows::RowWriter;
use crate::resources::sql::table::shelf::Shelf;
use crate::resources::sql::table::spool::{Removal, Source};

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

impl Sqlite {
    fn execute(&self, sql: &str, cells: &[Cell]) -> Result<()> {
        let values: Vec<_> = cells.iter().map(parameter).collect::<Result<_>>()?;
        let mut statement = self.db.prepare_cached(sql)?;
        statement.execute(params_from_iter(values))?;
        Ok(())
    }

    /// With ABORT, whatever the table says: its own REPLACE would delete a later row to make room.
    fn insert(&self, shelf: &Shelf, id: &ItemId, table: &Table, rows: &Source) -> Result<()> {
        let name = quoted(&id.name, QUOTE);
        let all_columns = table.cell_names();
        rows.each_row(shelf, |row| {
            let named = all_columns.iter().zip(cells::split(row).map(Cell::parse));
            let (columns, cells): (Vec<&str>, Vec<Cell>) =
                named.filter(|(_, cell)| *cell != Cell::Default).unzip();
            let places = vec!["?"; cells.len()].join(", ");
            let columns = quoted_list(&columns, QUOTE);
            let sql = format!("INSERT OR ABORT INTO {name} ({columns}) VALUES ({places})");
            self.execute(&sql, &cells)
        })
    }

    fn edit(&self, shelf: &Shelf, Edit { id, table, delta }: &Edit) -> Result<()> {
        let delete = format!("DELETE FROM {}", quoted(&id.name, QUOTE));
        match &delta.removed {
            Removal::Everything { .. } => self.execute(&delete, &[])?,
            Removal::Keys(keys) => {
                let places = vec!["?"; table.key.len()].join(", ");
                let key = quoted_list(&table.key, QUOTE);
                let sql = format!("{delete} WHERE ({key}) = ({places})");
                keys.each_row(shelf, |key| {
                    let cells: Vec<Cell> = cells::split(key).map(Cell::parse).collect();
                    self.execute(&sql, &cells)
                })?;
            }
        }
        self.insert(shelf, id, table, &delta.added)
    }

    fn run_all(&self, statements: &[impl AsRef<str>]) -> Result<()> {
        let run = |sql: &str| self.db.execute_batch(sql);
        Ok(statements.iter().try_for_each(|sql| run(sql.as_ref()))?)
    }

    fn make(&self, item: &Item) -> Result<()> {
        self.run_all(&item.creation("", QUOTE))
    }

    fn catch_up(&self, Counter { name, value, .. }: &Counter) -> Result<()> {
        let raise = "UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1";
        if *value > 0 && self.db.execute(raise, params![name, value])? == 0 {
            let add = "INSERT INTO sqlite_sequence VALUES (?, ?)";
            self.db.execute(add, params![name, value])?;
        }
        Ok(())
    }
}

impl Session for Sqlite {
    fn begin_reading(&mut self) -> Result<()> {
        self.run("BEGIN")
    }

    fn end_reading(&mut self) -> Result<()> {
        self.run("ROLLBACK")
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
        let listed = |(id, item)| Listed {
            id,
            item,
            bytes: 0,
            mark: None,
            is_readable: true,
        };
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
        self.run("BEGIN IMMEDIATE")?;
        Ok(&work.written | &work.neighbours)
    }

    fn write(&mut self, shelf: &Shelf, work: &Work) -> Result<Vec<(ItemId, anyhow::Error)>> {
        for (_, part) in &work.dropped_parts {
            self.run_all(part.drop.as_slice())?;
        }
        for (_, item) in &work.dropped {
            self.run_all(item.removal().as_slice())?;
        }
        work.made.iter().try_for_each(|(_, item)| self.make(item))?;
        for (id, table) in work.loads() {
            let rows = Source::Blocks(table.blocks().to_vec());
            (self.insert(shelf, id, table, &rows)).with_context(|| format!("table {id}"))?;
        }
        for edit in &work.edits {
            (self.edit(shelf, edit)).with_context(|| format!("table {}", edit.id))?;
        }
        for finish in &work.finishing {
            match finish {
                Finish::Item(_, item) => self.make(item)?,
                Finish::Part(_, part) => self.run_all(&part.create)?,
            }
        }
        for (_, counter) in &work.counters {
            self.catch_up(counter)?;
        }
        Ok(Vec::new())
    }

    fn commit(&mut self) -> Result<()> {
        self.run("COMMIT")
    }

    fn abandon(&mut self, _work: &Work) {
        let _ = self.run("ROLLBACK");
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.run_all(&[sql])
    }
}
