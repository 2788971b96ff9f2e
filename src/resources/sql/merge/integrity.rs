//! Holding back what cannot be written without harm to later work: a row that a later row refers to, a row whose
//! parent has gone or whose unique value is taken, and an item that another has come to need.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::Decision;
use super::keys::{Case, Scanner, Slice, Values};
use super::needs::{Decisions, keep_what_is_needed, leave_out_what_lacks, outcome};
use crate::model::{Engine, ItemId};
use crate::resources::sql::table::cells;
use crate::resources::sql::table::item::{Constraint, Item, Items, Reference, Table};
use crate::resources::sql::table::rows::{RowWriter, hash_of};
use crate::resources::sql::table::shelf::Shelf;

/// For each table, the hashes of the identities of rows that must stay as they are now.
type Holds = BTreeMap<ItemId, HashSet<u64>>;

struct World<'a> {
    shelf: &'a Shelf<'a>,
    links: Scanner<'a>,
    now: &'a Items,
    decisions: &'a Decisions,
}

pub(super) fn hold_back(
    shelf: &Shelf,
    engine: Engine,
    now: &Items,
    decisions: &mut Decisions,
) -> Result<()> {
    loop {
        while keep_what_is_needed(now, decisions) || leave_out_what_lacks(now, decisions) {}
        let world = World {
            shelf,
            links: Scanner::for_foreign_keys(shelf, engine),
            now,
            decisions,
        };
        let mut has_changed = false;
        for (id, held) in world.holds()? {
            if let Some(decision) = decisions.get_mut(&id) {
                has_changed |= hold_rows(shelf, now.get(&id), decision, &held)?;
            }
        }
        if !has_changed {
            return Ok(());
        }
    }
}

/// True if that changes the target.
fn hold_rows(
    shelf: &Shelf,
    now: Option<&Item>,
    decision: &mut Decision,
    held: &HashSet<u64>,
) -> Result<bool> {
    let Some(target) = decision
        .target
        .as_mut()
        .and_then(|item| item.table.as_mut())
    else {
        return Ok(false);
    };
    let present = now.and_then(|item| item.table.as_ref());
    if present.is_some_and(|table| table.cell_names() != target.cell_names()) {
        decision.stay(now, "its old rows would break a key of rows written since");
        return Ok(true);
    }
    let places = target.identity();
    let mut key = Vec::new();
    let mut is_held = |row: &[u8]| {
        cells::pick(row, &places, &mut key);
        held.contains(&(hash_of(&key) as u64))
    };
    let mut out = RowWriter::new(shelf);
    shelf.each_row(target.blocks(), |row| {
        if is_held(row) { Ok(()) } else { out.push(row) }
    })?;
    shelf.each_row(present.map_or(&[], Table::blocks), |row| {
        if is_held(row) { out.push(row) } else { Ok(()) }
    })?;
    let kept = out.finish()?;
    let Some(rows) = (target.rows.as_mut()).filter(|rows| rows.essence() != kept.essence()) else {
        return Ok(false);
    };
    rows.blocks = kept.blocks;
    decision.clashes.held_rows += held.len() as u64;
    decision.is_as_before = false;
    Ok(true)
}

impl<'a> World<'a> {
    fn holds(&self) -> Result<Holds> {
        let mut holds = Holds::new();
        for (id, item) in outcome(self.now, self.decisions) {
            for constraint in item
                .parts
                .iter()
                .filter_map(|part| part.constraint.as_ref())
            {
                match constraint {
                    Constraint::Unique(columns) => self.check_unique(id, columns, &mut holds)?,
                    Constraint::Reference(reference) if reference.is_checked => {
                        if !(self.is_as_before(id) && self.is_as_before(&reference.parent)) {
                            self.check_children(id, reference, &mut holds)?;
                            self.check_parents(id, reference, &mut holds)?;
                        }
                    }
                    Constraint::Reference(_) => {}
                }
            }
        }
        Ok(holds)
    }

    fn is_as_before(&self, id: &ItemId) -> bool {
        self.decisions.get(id).is_some_and(|one| one.is_as_before)
    }

    fn present(&self, id: &ItemId) -> Option<&'a Table> {
        self.now.get(id)?.table.as_ref()
    }

    fn target(&self, id: &ItemId) -> Option<&'a Table> {
        match self.decisions.get(id) {
            Some(decision) => decision.target.as_ref()?.table.as_ref(),
            None => self.present(id),
        }
    }

    /// The blocks of a table's target that it does not have now.
    fn coming(&self, id: &ItemId) -> Option<Slice<'a>> {
        Some(Slice::apart_from(self.target(id)?, self.present(id)))
    }

    /// The blocks that a table has now, and its target has not.
    fn going(&self, id: &ItemId) -> Option<Slice<'a>> {
        Some(Slice::apart_from(self.present(id)?, self.target(id)))
    }

    fn scanner(&self, case: Case) -> Scanner<'a> {
        let shelf = self.shelf;
        Scanner { shelf, case }
    }

    /// A parent row stays while a row that stays refers to it.
    fn check_children(&self, id: &ItemId, reference: &Reference, holds: &mut Holds) -> Result<()> {
        let parent = &reference.parent;
        let columns = &reference.parent_columns;
        let (Some(going), Some(child)) = (self.going(parent), self.target(id)) else {
            return Ok(());
        };
        let lost = (self.links).values_only_in(going.table, self.target(parent), columns)?;
        let in_use = self.links.found_in(child, &reference.columns, &lost)?;
        let held = identities_where(&self.links, &going, columns, &in_use, |_| true)?;
        hold(holds, parent, held);
        Ok(())
    }

    /// A row does not come back to a parent that has gone since.
    fn check_parents(&self, id: &ItemId, reference: &Reference, holds: &mut Holds) -> Result<()> {
        let columns = &reference.columns;
        let parent_columns = &reference.parent_columns;
        let parent = (self.target(&reference.parent)).filter(|it| reference.can_be_checked_in(it));
        let (Some(coming), Some(parent)) = (self.coming(id), parent) else {
            return Ok(());
        };
        let gained = (self.links).values_only_in(coming.table, self.present(id), columns)?;
        let mut orphans = self.links.missing_from(parent, parent_columns, gained)?;
        if let Some(present) = self.present(&reference.parent) {
            // A parent that is there now is held instead.
            orphans = self.links.missing_from(present, parent_columns, orphans)?;
        }
        let held = identities_where(&self.links, &coming, columns, &orphans, |_| true)?;
        hold(holds, id, held);
        self.check_taken_keys(id, reference, holds)
    }

    /// A row does not come back to a parent that only has its old parent's key.
    fn check_taken_keys(
        &self,
        id: &ItemId,
        reference: &Reference,
        holds: &mut Holds,
    ) -> Result<()> {
        let is_by_key = (self.target(&reference.parent))
            .is_some_and(|parent| parent.key == reference.parent_columns);
        let Some(parent) = self.decisions.get(&reference.parent).filter(|_| is_by_key) else {
            return Ok(());
        };
        let taken = Values::new(parent.clashes.taken_keys.clone());
        self.hold_new_rows(id, &reference.columns, Case::Ignored, &taken, holds)
    }

    /// A row does not come back if a later row has taken its unique value.
    fn check_unique(&self, id: &ItemId, columns: &[String], holds: &mut Holds) -> Result<()> {
        let Some(coming) = self.coming(id).filter(|_| self.present(id).is_some()) else {
            return Ok(());
        };
        if coming.blocks.is_empty() || self.is_as_before(id) || columns == coming.table.key {
            return Ok(());
        }
        let mut hashes = Vec::new();
        let all = Slice::all_of(coming.table);
        (self.scanner(Case::Matters)).scan(&all, columns, |_, hash| hashes.push(hash))?;
        hashes.sort_unstable();
        let twins = hashes.windows(2).filter(|pair| pair[0] == pair[1]);
        let taken = Values::new(twins.map(|pair| pair[0]).collect());
        self.hold_new_rows(id, columns, Case::Matters, &taken, holds)
    }

    /// Holds the rows that would come into a table with one of `values` in `columns`.
    fn hold_new_rows(
        &self,
        id: &ItemId,
        columns: &[String],
        case: Case,
        values: &Values,
        holds: &mut Holds,
    ) -> Result<()> {
        let Some(coming) = self.coming(id).filter(|_| !values.is_empty()) else {
            return Ok(());
        };
        let mut hashes = Vec::new();
        let going = self.going(id).map(|rows| rows.blocks).unwrap_or_default();
        self.shelf.each_row(&going, |row| {
            hashes.push(hash_of(row) as u64);
            Ok(())
        })?;
        let present = Values::new(hashes);
        let is_new = |row: &[u8]| !present.has(hash_of(row) as u64);
        let held = identities_where(&self.scanner(case), &coming, columns, values, is_new)?;
        hold(holds, id, held);
        Ok(())
    }
}

/// The hashes of the identities of those `rows` that have one of `values` in `columns`, and that are meant.
fn identities_where(
    scanner: &Scanner,
    rows: &Slice,
    columns: &[String],
    values: &Values,
    is_meant: impl Fn(&[u8]) -> bool,
) -> Result<Vec<u64>> {
    let mut identities = Vec::new();
    if values.is_empty() {
        return Ok(identities);
    }
    let places = rows.table.identity();
    let mut key = Vec::new();
    scanner.scan(rows, columns, |row, hash| {
        if values.has(hash) && is_meant(row) {
            cells::pick(row, &places, &mut key);
            identities.push(hash_of(&key) as u64);
        }
    })?;
    Ok(identities)
}

fn hold(holds: &mut Holds, id: &ItemId, identities: Vec<u64>) {
    if !identities.is_empty() {
        holds.entry(id.clone()).or_default().extend(identities);
    }
}

/// MySQL and SQLite can hold rows that have no parent. If an action took such rows from `old`, their foreign key must
/// not keep them from coming back. Only `before`, the whole database as it was, can tell them from rows whose parent
/// goes later.
pub(crate) fn excuse_orphans(
    shelf: &Shelf,
    engine: Engine,
    before: &Items,
    old: &mut Item,
    new: Option<&Item>,
) -> Result<()> {
    let Some(table) = old.table.as_ref().filter(|_| engine != Engine::Postgres) else {
        return Ok(());
    };
    let left = new.and_then(|item| item.table.as_ref());
    let links = Scanner::for_foreign_keys(shelf, engine);
    for part in &mut old.parts {
        if let Some(Constraint::Reference(reference)) = &mut part.constraint
            && let Some(parent) = before
                .get(&reference.parent)
                .and_then(|it| it.table.as_ref())
            && reference.can_be_checked_in(parent)
        {
            let taken = links.values_only_in(table, left, &reference.columns)?;
            let orphans = links.missing_from(parent, &reference.parent_columns, taken)?;
            reference.is_checked &= orphans.is_empty();
        }
    }
    Ok(())
}

impl Reference {
    fn can_be_checked_in(&self, parent: &Table) -> bool {
        parent.rows.is_some() && parent.places_of(&self.parent_columns).is_some()
    }
}
