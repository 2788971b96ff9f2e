//! Merging one item: whether it exists, its parts and its columns, and then its rows.

use anyhow::Result;

use super::rows::RowMerge;
use super::{Clashes, Missing, Resolve};
use crate::resources::sql::table::cells;
use crate::resources::sql::table::item::{self, Column, Form, Item, Part, Rows, Table};
use crate::resources::sql::table::rows::hash_of;
use crate::resources::sql::table::shelf::Shelf;

pub(super) struct Merge<'a> {
    pub shelf: &'a Shelf<'a>,
    pub resolve: Resolve,
    pub missing: Missing,
    pub clashes: &'a mut Clashes,
}

/// Something of which an item has a list, and which is known by its name.
trait Named: Clone {
    fn is_namesake(&self, other: &Self) -> bool;
    fn is_same(&self, other: &Self) -> bool;
    fn label(&self) -> String;
}

impl Named for Part {
    fn is_namesake(&self, other: &Self) -> bool {
        (self.stage, &self.name) == (other.stage, &other.name)
    }

    fn is_same(&self, other: &Self) -> bool {
        self.same(other)
    }

    fn label(&self) -> String {
        match self.name.as_str() {
            "" => "its definition".to_owned(),
            name => name.to_owned(),
        }
    }
}

impl Named for Column {
    fn is_namesake(&self, other: &Self) -> bool {
        self.name == other.name
    }

    fn is_same(&self, other: &Self) -> bool {
        self.same(other)
    }

    fn label(&self) -> String {
        format!("column {}", self.name)
    }
}

fn namesake<'a, T: Named>(list: &'a [T], of: &T) -> Option<&'a T> {
    list.iter().find(|one| one.is_namesake(of))
}

fn both_same<T: Named>(one: Option<&T>, other: Option<&T>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.is_same(other),
        _ => one.is_none() && other.is_none(),
    }
}

impl Merge<'_> {
    pub(super) fn item(
        &mut self,
        base: Option<&Item>,
        ours: Option<&Item>,
        theirs: Option<&Item>,
    ) -> Result<Option<Item>> {
        if item::same(ours, theirs) {
            return Ok(ours.cloned());
        }
        let comes_back = ours.is_none() && self.missing == Missing::ComesBack;
        if item::same(ours, base) || comes_back {
            return Ok(theirs.cloned());
        }
        let Some((our_item, their_item)) = ours.zip(theirs) else {
            self.clash(if ours.is_none() {
                "it has been dropped since"
            } else {
                "it has been written to since it was made"
            });
            let is_overwritten = self.resolve == Resolve::TakeTheirs;
            return Ok(if is_overwritten { theirs } else { ours }.cloned());
        };
        let merged = self.both(base.unwrap_or(&Item::default()), our_item, their_item)?;
        let is_left = match self.resolve {
            Resolve::KeepOurs => self.clashes.whole.is_some() || !self.clashes.loosened.is_empty(),
            Resolve::Merge => self.clashes.whole.is_some(),
            Resolve::TakeTheirs => false,
        };
        Ok(Some(if is_left { our_item.clone() } else { merged }))
    }

    pub(super) fn clash(&mut self, why: &str) {
        self.clashes.whole.get_or_insert_with(|| why.to_owned());
    }

    fn both(&mut self, base: &Item, ours: &Item, theirs: &Item) -> Result<Item> {
        let mut counters = theirs.counters.clone();
        let is_new = |name: &String| {
            let mut older = base.counters.iter().chain(&theirs.counters);
            older.all(|counter| counter.name != *name)
        };
        counters.extend(
            (ours.counters.iter())
                .filter(|ours| is_new(&ours.name))
                .cloned(),
        );
        let table = match ours.table.as_ref().zip(theirs.table.as_ref()) {
            Some((ours, theirs)) => Some(self.table(base.table.as_ref(), ours, theirs)?),
            None => None,
        };
        Ok(Item {
            parts: self.list(&base.parts, &ours.parts, &theirs.parts),
            table,
            counters,
        })
    }

    /// In their order, followed by what only we have.
    fn list<T: Named>(&mut self, base: &[T], ours: &[T], theirs: &[T]) -> Vec<T> {
        let only_ours = ours.iter().filter(|one| namesake(theirs, one).is_none());
        let mut merged = Vec::new();
        for one in theirs.iter().chain(only_ours) {
            let [base, ours, theirs] = [base, ours, theirs].map(|list| namesake(list, one));
            let comes_back = ours.is_none() && self.missing == Missing::ComesBack;
            let chosen = if comes_back || both_same(ours, base) {
                theirs
            } else if both_same(base, theirs) || both_same(ours, theirs) {
                ours
            } else {
                self.clash(&format!("{} has been changed since", one.label()));
                theirs
            };
            merged.extend(chosen.cloned());
        }
        merged
    }

    fn value<T: Clone + PartialEq>(&mut self, base: &T, ours: &T, theirs: &T) -> T {
        if base == theirs {
            return ours.clone();
        }
        if ours != base && ours != theirs {
            self.clash("its definition has been changed since");
        }
        theirs.clone()
    }

    fn table(&mut self, base: Option<&Table>, ours: &Table, theirs: &Table) -> Result<Table> {
        // A table that was dropped and has been made again starts from no rows.
        let mut base = base.cloned().unwrap_or_else(|| Table {
            rows: Some(Rows::default()),
            ..theirs.clone()
        });
        let mut ours = ours.clone();
        let has_taken_their_shape = ours.same_shape(theirs) && !base.same_shape(theirs);
        if !has_taken_their_shape {
            self.undo_renames(&mut base, &mut ours, theirs)?;
        }
        let mut merged = Table {
            form: self.value(&base.form, &ours.form, &theirs.form),
            columns: self.list(&base.columns, &ours.columns, &theirs.columns),
            key: self.value(&base.key, &ours.key, &theirs.key),
            rows: None,
        };
        if matches!(merged.form, Form::Whole(_)) && merged.form != ours.form {
            merged.columns.clone_from(&theirs.columns);
        }
        RowMerge::run(self, [&base, &ours, theirs], &mut merged)?;
        Ok(merged)
    }

    /// A column that the action only renamed gets its old name back, so that later rows keep their value for it.
    fn undo_renames(&self, base: &mut Table, ours: &mut Table, theirs: &Table) -> Result<()> {
        for (at, old) in theirs.columns.iter().enumerate() {
            let Some(new) = base.columns.get(at).cloned() else {
                break;
            };
            let may_be_renamed = namesake(&base.columns, old).is_none()
                && namesake(&ours.columns, old).is_none()
                && namesake(&theirs.columns, &new).is_none()
                && old.definition == new.definition;
            if may_be_renamed && self.digest(base, &new)? == self.digest(theirs, old)? {
                rename(base, &new.name, &old.name);
                rename(ours, &new.name, &old.name);
            }
        }
        Ok(())
    }

    fn digest(&self, table: &Table, column: &Column) -> Result<u128> {
        let places = table.places_of(&[&column.name]).unwrap_or_default();
        let mut digest = 0u128;
        let mut cell = Vec::new();
        self.shelf.each_row(table.blocks(), |row| {
            cells::pick(row, &places, &mut cell);
            digest = digest.wrapping_add(hash_of(&cell));
            Ok(())
        })?;
        Ok(digest)
    }
}

fn rename(table: &mut Table, from: &str, to: &str) {
    let columns = table.columns.iter_mut().map(|column| &mut column.name);
    for name in columns.chain(&mut table.key).filter(|name| *name == from) {
        to.clone_into(name);
    }
}
