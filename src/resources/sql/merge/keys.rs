//! Which values the rows of a table have in the columns of a key. Only their hashes are held in memory.

use anyhow::Result;

use crate::model::Engine;
use crate::resources::sql::table::cells;
use crate::resources::sql::table::item::{Block, Table};
use crate::resources::sql::table::rows::{hash_of, without};
use crate::resources::sql::table::shelf::Shelf;

/// The hashes of some values, sorted.
#[derive(Default)]
pub(super) struct Values(Vec<u64>);

/// Some of the rows of a table.
pub(super) struct Slice<'a> {
    pub table: &'a Table,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Matters,
    Ignored,
}

pub(super) struct Scanner<'a> {
    pub shelf: &'a Shelf<'a>,
    pub case: Case,
}

impl Values {
    pub(super) fn new(mut hashes: Vec<u64>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, hash: u64) -> bool {
        self.0.binary_search(&hash).is_ok()
    }

    pub(super) fn without(mut self, others: &Self) -> Self {
        self.0.retain(|hash| !others.has(*hash));
        self
    }
}

impl<'a> Slice<'a> {
    pub(super) fn all_of(table: &'a Table) -> Self {
        Self::apart_from(table, None)
    }

    /// The blocks of `table` that another version of it does not have.
    pub(super) fn apart_from(table: &'a Table, other: Option<&Table>) -> Self {
        let alike = other.filter(|other| other.cell_names() == table.cell_names());
        let blocks = without(table.blocks(), alike.map_or(&[], Table::blocks));
        Self { table, blocks }
    }
}

impl<'a> Scanner<'a> {
    /// MySQL's usual collations match a child to its parent in any case.
    pub(super) fn for_foreign_keys(shelf: &'a Shelf<'a>, engine: Engine) -> Self {
        let case = match engine {
            Engine::Mysql => Case::Ignored,
            _ => Case::Matters,
        };
        Self { shelf, case }
    }

    /// Calls `each` with every row that has a value in all of `columns`, and the hash of those values.
    pub(super) fn scan(
        &self,
        rows: &Slice,
        columns: &[String],
        mut each: impl FnMut(&[u8], u64),
    ) -> Result<()> {
        let Some(places) = rows.table.places_of(columns) else {
            return Ok(());
        };
        let mut value = Vec::new();
        self.shelf.each_row(&rows.blocks, |row| {
            cells::pick(row, &places, &mut value);
            if cells::split(&value).all(|cell| cell != cells::NULL && cell != cells::DEFAULT) {
                if self.case == Case::Ignored {
                    value.make_ascii_lowercase();
                }
                each(row, hash_of(&value) as u64);
            }
            Ok(())
        })
    }

    fn values_in(&self, rows: &Slice, columns: &[String]) -> Result<Values> {
        let mut hashes = Vec::new();
        self.scan(rows, columns, |_, hash| {
            // Many rows share a value, so those go before the list is let grow.
            if hashes.len() == hashes.capacity() {
                hashes = Values::new(std::mem::take(&mut hashes)).0;
                hashes.reserve_exact(hashes.len() / 2 + 1024);
            }
            hashes.push(hash);
        })?;
        Ok(Values::new(hashes))
    }

    /// The values of the rows that `table` has and `other` has not, unless rows that only `other` has have them too.
    pub(super) fn values_only_in(
        &self,
        table: &Table,
        other: Option<&Table>,
        columns: &[String],
    ) -> Result<Values> {
        let own = self.values_in(&Slice::apart_from(table, other), columns)?;
        let Some(other) = other.filter(|_| !own.is_empty()) else {
            return Ok(own);
        };
        let others = self.values_in(&Slice::apart_from(other, Some(table)), columns)?;
        Ok(own.without(&others))
    }

    /// Those of `values` that rows of `table` have in `columns`.
    pub(super) fn found_in(
        &self,
        table: &Table,
        columns: &[String],
        values: &Values,
    ) -> Result<Values> {
        if values.is_empty() {
            return Ok(Values::default());
        }
        let mut is_found = vec![false; values.0.len()];
        self.scan(&Slice::all_of(table), columns, |_, hash| {
            if let Ok(at) = values.0.binary_search(&hash) {
                is_found[at] = true;
            }
        })?;
        let found = values.0.iter().zip(is_found).filter(|(_, found)| *found);
        Ok(Values(found.map(|(hash, _)| *hash).collect()))
    }

    /// Those of `values` that no row of `table` has in `columns`.
    pub(super) fn missing_from(
        &self,
        table: &Table,
        columns: &[String],
        values: Values,
    ) -> Result<Values> {
        let found = self.found_in(table, columns, &values)?;
        Ok(values.without(&found))
    }
}
