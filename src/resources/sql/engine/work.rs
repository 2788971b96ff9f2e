//! From what a database is and what it is to become, to an order in which that can be done.
//!
//! Nothing is ever dropped with CASCADE. What depends on something that must be made anew is taken away first, and put
//! back afterwards.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use crate::model::{Engine, ItemId, ItemKind};
use crate::resources::sql::table::item::{Counter, Item, Items, Part, Rows, Stage, Table};
use crate::resources::sql::table::shelf::Shelf;
use crate::resources::sql::table::spool::Delta;

/// From this many rows on, checking a foreign key once at the end is quicker than checking it for each row.
const BULK_ROWS: u64 = 5_000;

pub(crate) type Targets = BTreeMap<ItemId, Option<Item>>;

type Entry<'a> = (&'a ItemId, &'a Item);

/// The fields are in the order in which they are carried out.
#[derive(Default)]
pub(crate) struct Work<'a> {
    pub new_database: Option<Entry<'a>>,
    pub dropped_parts: Vec<(&'a ItemId, &'a Part)>,
    pub dropped: Vec<Entry<'a>>,
    /// Tables, which are then filled, and what they need.
    pub made: Vec<Entry<'a>>,
    pub edits: Vec<Edit<'a>>,
    pub finishing: Vec<Finish<'a>>,
    pub counters: Vec<(&'a ItemId, &'a Counter)>,
    pub dropped_database: Option<Entry<'a>>,
    /// The tables that exist and are written, altered or dropped.
    pub written: BTreeSet<ItemId>,
    /// The other tables that a foreign key ties to those.
    pub neighbours: BTreeSet<ItemId>,
}

/// A change to the rows of a table that stays.
pub(crate) struct Edit<'a> {
    pub id: &'a ItemId,
    pub table: &'a Table,
    pub delta: Delta,
}

pub(crate) enum Finish<'a> {
    Item(&'a ItemId, &'a Item),
    Part(&'a ItemId, &'a Part),
}

struct Planner<'a> {
    now: &'a Items,
    outcome: BTreeMap<&'a ItemId, &'a Item>,
    /// Items that exist, and are dropped for good or to be made anew.
    going: BTreeSet<&'a ItemId>,
    /// The engine refuses to drop what something else refers to, and checks foreign keys while it writes.
    is_strict: bool,
}

impl<'a> Work<'a> {
    pub(crate) fn new(
        shelf: &Shelf,
        engine: Engine,
        now: &'a Items,
        targets: &'a Targets,
    ) -> Result<Self> {
        let untouched = now.iter().filter(|(id, _)| !targets.contains_key(id));
        let decided = (targets.iter()).filter_map(|(id, item)| Some((id, item.as_ref()?)));
        let mut planner = Planner {
            now,
            outcome: untouched.chain(decided).collect(),
            going: BTreeSet::new(),
            is_strict: engine == Engine::Postgres,
        };
        planner.find_going()?;
        let mut work = Self {
            edits: planner.edits(shelf)?,
            ..Self::default()
        };
        work.dropped_parts = planner.dropped_parts(&work.edits);
        planner.order_drops(&mut work);
        planner.order_makes(&mut work);
        planner.find_counters(&mut work);
        planner.find_tables(&mut work);
        Ok(work)
    }

    /// The tables that are made and filled.
    pub(crate) fn loads(&self) -> impl Iterator<Item = (&'a ItemId, &'a Table)> {
        (self.made.iter()).filter_map(|(id, item)| Some((*id, item.table.as_ref()?)))
    }

    pub(crate) fn database_creation(&self) -> Option<String> {
        let (_, item) = self.new_database?;
        item.creation("", '"').into_iter().next()
    }

    pub(crate) fn database_removal(&self) -> Option<&str> {
        self.dropped_database?.1.removal()
    }

    /// The triggers that exist, and are dropped by themselves or with their table to be made again.
    pub(crate) fn remade_triggers(&self) -> impl Iterator<Item = &'a Part> {
        let alone = self.dropped_parts.iter().map(|(_, part)| *part);
        let with_tables = self.dropped.iter().flat_map(|(_, item)| &item.parts);
        let comes_back = |part: &&Part| {
            let is_it = |finish: &Finish| matches!(finish, Finish::Part(_, it) if it.same(part));
            part.stage == Stage::Trigger && self.finishing.iter().any(is_it)
        };
        alone.chain(with_tables).filter(comes_back)
    }

    pub(crate) fn changes_definitions(&self) -> bool {
        !(self.dropped_parts.is_empty() && self.made.is_empty() && self.finishing.is_empty())
    }
}

impl<'a> Planner<'a> {
    fn is_made(&self, id: &ItemId) -> bool {
        self.going.contains(id) || !self.now.contains_key(id)
    }

    fn find_going(&mut self) -> Result<()> {
        let holds_others =
            |id: &ItemId| id.kind <= ItemKind::Extension && self.outcome.contains_key(id);
        let must_go = |(id, item): &Entry| match self.outcome.get(id) {
            Some(target) => {
                !item.same_core(target) || target.rows().is_some_and(|rows| rows.has_defaults)
            }
            None => true,
        };
        let mut more: Vec<Entry> = self.now.iter().filter(must_go).collect();
        more.retain(|(id, _)| !holds_others(id));
        let mut going = BTreeSet::new();
        while !more.is_empty() {
            going.extend(more.iter().map(|(id, _)| *id));
            let follows = |(id, item): &Entry| {
                !going.contains(id) && item.core_needs().any(|need| going.contains(need))
            };
            more = self.now.iter().filter(follows).collect();
            more.retain(|_| self.is_strict);
        }
        self.going = going;
        for (id, item) in self.now.iter().filter(|(id, _)| self.going.contains(id)) {
            if !item.can_be_made() {
                bail!("{} {id} would have to go, and it cannot be saved", id.kind);
            }
        }
        Ok(())
    }

    /// Each item that stays, as it is and as it is to be.
    fn staying(&self) -> impl Iterator<Item = (&'a ItemId, &'a Item, &'a Item)> {
        let staying = self.now.iter().filter(|(id, _)| !self.going.contains(id));
        staying.filter_map(|(id, item)| Some((id, item, *self.outcome.get(id)?)))
    }

    fn edits(&self, shelf: &Shelf) -> Result<Vec<Edit<'a>>> {
        let mut edits = Vec::new();
        for (id, now, target) in self.staying() {
            if let Some((present, table)) = now.table.as_ref().zip(target.table.as_ref())
                && now.rows().map(Rows::essence) != target.rows().map(Rows::essence)
            {
                let delta = Delta::between(shelf, present, table)?;
                edits.push(Edit { id, table, delta });
            }
        }
        Ok(edits)
    }

    /// The edited tables, and the partitioned ones above them, whose triggers fire for their rows too.
    fn firing(&self, edits: &[Edit<'a>]) -> BTreeSet<&'a ItemId> {
        let mut firing = BTreeSet::new();
        let mut pending: Vec<&ItemId> = edits.iter().map(|edit| edit.id).collect();
        while let Some(id) = pending.pop() {
            if id.kind == ItemKind::Table && firing.insert(id) {
                let core = self.now.get(id).into_iter().flat_map(Item::core);
                let main = core.filter(|part| part.stage == Stage::Main);
                pending.extend(main.flat_map(|part| &part.needs));
            }
        }
        firing
    }

    fn dropped_parts(&self, edits: &[Edit<'a>]) -> Vec<(&'a ItemId, &'a Part)> {
        let firing = self.firing(edits);
        let loses_an_index = |(_, now, target): &(&ItemId, &Item, &Item)| {
            (now.parts.iter()).any(|part| part.stage == Stage::Index && !target.has(part))
        };
        let reindexed: BTreeSet<&ItemId> = (self.staying().filter(loses_an_index))
            .map(|(id, ..)| id)
            .collect();
        let needs_what_goes = |part: &Part| part.needs.iter().any(|need| self.going.contains(need));
        let is_in_the_way = |id: &ItemId, part: &Part| match part.reference() {
            Some(reference) => {
                reindexed.contains(&reference.parent)
                    || edits.iter().any(|edit| edit.is_hindered_by(id, part))
            }
            None => false,
        };
        let mut dropped = Vec::new();
        for (id, item) in self.now {
            let target = self.outcome.get(id).filter(|_| !self.going.contains(id));
            let goes = |part: &&Part| match target {
                _ if part.stage <= Stage::Inline => false,
                _ if self.is_strict && needs_what_goes(part) => true,
                None => false,
                Some(target) => {
                    !target.has(part)
                        || part.stage == Stage::Trigger && firing.contains(id)
                        || self.is_strict && is_in_the_way(id, part)
                }
            };
            dropped.extend(item.parts.iter().filter(goes).map(|part| (id, part)));
        }
        dropped.sort_by_key(|(_, part)| std::cmp::Reverse(part.stage));
        dropped
    }

    fn order_drops(&self, work: &mut Work<'a>) {
        let mut waiting: BTreeMap<_, _> = (self.now.iter())
            .filter(|(id, _)| self.going.contains(id))
            .collect();
        work.dropped_database = waiting.remove_entry(&ItemId::of_database());
        for id in &self.going {
            take_with_needs(&mut waiting, id, &mut work.dropped);
        }
        work.dropped.reverse();
    }

    fn order_makes(&self, work: &mut Work<'a>) {
        let mut waiting = self.outcome.clone();
        waiting.retain(|id, _| self.is_made(id));
        work.new_database = waiting.remove_entry(&ItemId::of_database());
        let ids: Vec<&ItemId> = waiting.keys().copied().collect();
        for id in ids.iter().filter(|id| id.kind == ItemKind::Schema) {
            take_with_needs(&mut waiting, id, &mut work.made);
        }
        // A function's body can use any extension, and nothing says which.
        let is_early = |id: &&&ItemId| matches!(id.kind, ItemKind::Extension | ItemKind::Table);
        let is_plain_function = |id: &&&ItemId| {
            id.kind < ItemKind::Table
                && (self.outcome[**id].core_needs()).all(|need| need.kind < ItemKind::Function)
        };
        for id in ids
            .iter()
            .filter(|id| is_early(id) || is_plain_function(id))
        {
            take_with_needs(&mut waiting, id, &mut work.made);
        }
        let mut parts = self.parts_to_make(work);
        // Views come after keys, which their GROUP BY may rely on.
        parts.sort_by_key(|(id, part)| (id.kind != ItemKind::Table, part.stage));
        for (id, part) in parts {
            let mut items = Vec::new();
            for need in part.needs.iter().chain([id]) {
                take_with_needs(&mut waiting, need, &mut items);
            }
            let items = items.into_iter().map(|(id, item)| Finish::Item(id, item));
            work.finishing.extend(items);
            if part.stage > Stage::Inline {
                work.finishing.push(Finish::Part(id, part));
            }
        }
    }

    fn parts_to_make(&self, work: &Work<'a>) -> Vec<(&'a ItemId, &'a Part)> {
        let mut parts = Vec::new();
        for (&id, item) in &self.outcome {
            let present = self.now.get(id).filter(|_| !self.going.contains(id));
            let was_dropped = |part: &Part| {
                (work.dropped_parts.iter()).any(|(of, dropped)| *of == id && dropped.same(part))
            };
            let is_wanted = |part: &&Part| match present {
                Some(present) => {
                    part.stage > Stage::Inline && (!present.has(part) || was_dropped(part))
                }
                None => true,
            };
            parts.extend(item.parts.iter().filter(is_wanted).map(|part| (id, part)));
        }
        parts
    }

    fn find_counters(&self, work: &mut Work<'a>) {
        for (&id, item) in &self.outcome {
            let is_behind = self.now.get(id).is_some_and(|now| now.is_behind(item));
            if self.is_made(id) || is_behind || work.edits.iter().any(|edit| edit.id == id) {
                work.counters
                    .extend(item.counters.iter().map(|counter| (id, counter)));
            }
        }
    }

    fn find_tables(&self, work: &mut Work<'a>) {
        let finished = work.finishing.iter().map(Finish::id);
        let touched: BTreeSet<&ItemId> = (work.dropped_parts.iter().map(|(id, _)| *id))
            .chain(work.dropped.iter().chain(&work.made).map(|(id, _)| *id))
            .chain(work.edits.iter().map(|edit| edit.id))
            .chain(finished)
            .collect();
        let exists = |id: &&ItemId| self.now.get(id).is_some_and(|item| item.rows().is_some());
        work.written = touched.iter().copied().filter(exists).cloned().collect();
        for (&id, item) in &self.outcome {
            for pair in item.references().map(|reference| [id, &reference.parent]) {
                if pair.iter().any(|id| touched.contains(id)) {
                    let others = pair.into_iter().filter(|id| !touched.contains(id));
                    work.neighbours.extend(others.filter(exists).cloned());
                }
            }
        }
    }
}

/// Moves an item from `waiting` to the end of `ordered`, after all that it needs.
fn take_with_needs<'a>(
    waiting: &mut BTreeMap<&'a ItemId, &'a Item>,
    id: &ItemId,
    ordered: &mut Vec<Entry<'a>>,
) {
    if let Some((id, item)) = waiting.remove_entry(id) {
        for need in item.core_needs() {
            take_with_needs(waiting, need, ordered);
        }
        ordered.push((id, item));
    }
}

impl Edit<'_> {
    /// Whether a foreign key of `child` would cascade from this edit, or make it slow.
    fn is_hindered_by(&self, child: &ItemId, key: &Part) -> bool {
        let Some(reference) = key.reference() else {
            return false;
        };
        let is_parent = reference.parent == *self.id || key.needs.contains(self.id);
        let is_bulk = self.delta.size() >= BULK_ROWS;
        is_parent && self.delta.removes() && (reference.acts_on_delete || is_bulk)
            || child == self.id && is_bulk
    }
}

impl<'a> Finish<'a> {
    pub(crate) fn id(&self) -> &'a ItemId {
        match self {
            Self::Item(id, _) | Self::Part(id, _) => id,
        }
    }
}
