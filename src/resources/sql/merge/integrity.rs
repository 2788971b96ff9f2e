//! Holding back what cannot be written without harm to later work: a row that a later row refers to, a row whose
//! parent has gone or whose unique value is taken, and an item that another has come to need.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::Decision;
use super::needs::{Decisions, keep_what_is_needed, leave_out_what_lacks, outcome};
use crate::model::{Engine, ItemId};
use crate::resources::sql::table::cells;
use crate::resources::sql::table::item::{Block, Constraint, Item, Items, Reference, Table};
use crate::resources::sql::table::rows::{RowWriter, hash_of, without};
use crate::resources::sql::table::shelf::Shelf;

/// For each table, the hashes of the identities of rows that must stay as they are now.
type Holds = BTreeMap<ItemId, HashSet<u64>>;

/// The hashes of the values that some columns have, sorted.
struct Values(Vec<u64>);

struct World<'a> {
    shelf: &'a Shelf<'a>,
    engine: Engine,
    now: &'a Items,
    decisions: &'a Decisions,
}

/// One version of a table, with the blocks that the other version does not have.
struct Version<'a> {
    table: &'a Table,
    own_blocks: Vec<Block>,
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
            engine,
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

impl Values {
    fn new(mut hashes: Vec<u64>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    fn place_of(&self, hash: u64) -> Option<usize> {
        self.0.binary_search(&hash).ok()
    }

    fn without(mut self, others: &Self) -> Self {
        self.0.retain(|hash| others.place_of(*hash).is_none());
        self
    }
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

    /// The rows that go from a table, and those that come.
    fn movement(&self, id: &ItemId) -> [Option<Version<'a>>; 2] {
        let version = |table: Option<&'a Table>, other: Option<&Table>| {
            let table = table?;
            let alike = other.filter(|other| other.cell_names() == table.cell_names());
            let own_blocks = without(table.blocks(), alike.map_or(&[], Table::blocks));
            Some(Version { table, own_blocks })
        };
        let present = self.present(id);
        let target = self.target(id);
        [version(present, target), version(target, present)]
    }

    /// Calls `each` with every row that has a value in all of `columns`, and the hash of those values.
    fn scan(
        &self,
        table: &Table,
        blocks: &[Block],
        columns: &[String],
        mut each: impl FnMut(&[u8], u64),
    ) -> Result<()> {
        let Some(places) = table.places_of(columns) else {
            return Ok(());
        };
        let mut value = Vec::new();
        self.shelf.each_row(blocks, |row| {
            cells::pick(row, &places, &mut value);
            if cells::split(&value).all(|cell| cell != cells::NULL && cell != cells::DEFAULT) {
                each(row, hash_of(&value) as u64);
            }
            Ok(())
        })
    }

    /// As [`World::scan`], for a foreign key. MySQL's usual collations match a child to its parent in any case.
    fn scan_links(
        &self,
        table: &Table,
        blocks: &[Block],
        columns: &[String],
        mut each: impl FnMut(&[u8], u64),
    ) -> Result<()> {
        if self.engine != Engine::Mysql {
            return self.scan(table, blocks, columns, each);
        }
        let places = table.places_of(columns).unwrap_or_default();
        let mut value = Vec::new();
        self.scan(table, blocks, columns, |row, _| {
            cells::pick(row, &places, &mut value);
            value.make_ascii_lowercase();
            each(row, hash_of(&value) as u64);
        })
    }

    fn links_in(&self, version: Option<&Version>, columns: &[String]) -> Result<Values> {
        let mut hashes = Vec::new();
        if let Some(Version { table, own_blocks }) = version {
            self.scan_links(table, own_blocks, columns, |_, hash| {
                if hashes.len() == hashes.capacity() {
                    hashes = Values::new(std::mem::take(&mut hashes)).0;
                    hashes.reserve_exact(hashes.len() / 2 + 1024);
                }
                hashes.push(hash);
            })?;
        }
        Ok(Values::new(hashes))
    }

    /// Those of `values` that rows of `table` have in `columns`.
    fn found_in(&self, table: &Table, columns: &[String], values: &Values) -> Result<Values> {
        if values.0.is_empty() {
            return Ok(Values(Vec::new()));
        }
        let mut is_found = vec![false; values.0.len()];
        self.scan_links(table, table.blocks(), columns, |_, hash| {
            if let Some(at) = values.place_of(hash) {
                is_found[at] = true;
            }
        })?;
        let found = values.0.iter().zip(is_found).filter(|(_, found)| *found);
        Ok(Values(found.map(|(hash, _)| *hash).collect()))
    }

    fn hold_where(
        &self,
        (id, version): (&ItemId, &Version),
        columns: &[String],
        values: &Values,
        holds: &mut Holds,
    ) -> Result<()> {
        if values.0.is_empty() {
            return Ok(());
        }
        let places = version.table.identity();
        self.scan_links(version.table, &version.own_blocks, columns, |row, hash| {
            if values.place_of(hash).is_some() {
                hold(holds, id, row, &places);
            }
        })
    }

    /// A parent row stays while a row that stays refers to it.
    fn check_children(&self, id: &ItemId, reference: &Reference, holds: &mut Holds) -> Result<()> {
        let columns = &reference.parent_columns;
        let ([Some(going), coming], Some(child)) =
            (self.movement(&reference.parent), self.target(id))
        else {
            return Ok(());
        };
        if going.own_blocks.is_empty() {
            return Ok(());
        }
        let lost = self.links_in(Some(&going), columns)?;
        let lost = lost.without(&self.links_in(coming.as_ref(), columns)?);
        let in_use = self.found_in(child, &reference.columns, &lost)?;
        self.hold_where((&reference.parent, &going), columns, &in_use, holds)
    }

    /// A row does not come back to a parent that has gone since.
    fn check_parents(&self, id: &ItemId, reference: &Reference, holds: &mut Holds) -> Result<()> {
        let columns = &reference.columns;
        let parent_columns = &reference.parent_columns;
        let is_known =
            |table: &&Table| table.rows.is_some() && table.places_of(parent_columns).is_some();
        let ([going, Some(coming)], Some(parent)) = (
            self.movement(id),
            self.target(&reference.parent).filter(is_known),
        ) else {
            return Ok(());
        };
        let gained = self.links_in(Some(&coming), columns)?;
        let gained = gained.without(&self.links_in(going.as_ref(), columns)?);
        let provided = self.found_in(parent, parent_columns, &gained)?;
        let mut orphans = gained.without(&provided);
        if let Some(present) = self.present(&reference.parent) {
            // Those are held in the parent instead.
            let held = self.found_in(present, parent_columns, &orphans)?;
            orphans = orphans.without(&held);
        }
        self.hold_where((id, &coming), columns, &orphans, holds)?;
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
        let taken = self
            .decisions
            .get(&reference.parent)
            .map(|one| one.clashes.taken_keys.clone());
        let taken = Values::new(taken.filter(|_| is_by_key).unwrap_or_default());
        let ([_, Some(coming)], false) = (self.movement(id), taken.0.is_empty()) else {
            return Ok(());
        };
        let Some(link) = coming.table.places_of(&reference.columns) else {
            return Ok(());
        };
        let identity = coming.table.identity();
        let is_new = self.new_rows(id)?;
        let mut value = Vec::new();
        self.shelf.each_row(&coming.own_blocks, |row| {
            cells::pick(row, &link, &mut value);
            value.make_ascii_lowercase();
            if taken.place_of(hash_of(&value) as u64).is_some() && is_new(row) {
                hold(holds, id, row, &identity);
            }
            Ok(())
        })
    }

    /// Tells the rows of a table's target that it does not have now.
    fn new_rows(&self, id: &ItemId) -> Result<impl Fn(&[u8]) -> bool> {
        let [going, _] = self.movement(id);
        let mut hashes = Vec::new();
        let blocks = going.map(|version| version.own_blocks).unwrap_or_default();
        self.shelf.each_row(&blocks, |row| {
            hashes.push(hash_of(row) as u64);
            Ok(())
        })?;
        let present = Values::new(hashes);
        Ok(move |row: &[u8]| present.place_of(hash_of(row) as u64).is_none())
    }

    /// A row does not come back if a later row has taken its unique value.
    fn check_unique(&self, id: &ItemId, columns: &[String], holds: &mut Holds) -> Result<()> {
        let [Some(_), Some(coming)] = self.movement(id) else {
            return Ok(());
        };
        let table = coming.table;
        if coming.own_blocks.is_empty() || self.is_as_before(id) || columns == table.key {
            return Ok(());
        }
        let mut hashes = Vec::new();
        self.scan(table, table.blocks(), columns, |_, hash| hashes.push(hash))?;
        hashes.sort_unstable();
        let twins = hashes.windows(2).filter(|pair| pair[0] == pair[1]);
        let taken = Values::new(twins.map(|pair| pair[0]).collect());
        if taken.0.is_empty() {
            return Ok(());
        }
        let is_new = self.new_rows(id)?;
        let places = table.identity();
        self.scan(table, &coming.own_blocks, columns, |row, hash| {
            if taken.place_of(hash).is_some() && is_new(row) {
                hold(holds, id, row, &places);
            }
        })
    }
}

fn hold(holds: &mut Holds, id: &ItemId, row: &[u8], identity: &[usize]) {
    let mut key = Vec::new();
    cells::pick(row, identity, &mut key);
    let held = holds.entry(id.clone()).or_default();
    held.insert(hash_of(&key) as u64);
}
