//! What an item of a database is at one moment. These types are stored as they are: a test pins their bytes, and a
//! change to them needs a new [`FORMAT`].

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Hash, ItemId, State};
use crate::store::content::Damaged;

const FORMAT: u8 = 1;

pub(crate) type Items = BTreeMap<ItemId, Item>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub parts: Vec<Part>,
    pub table: Option<Table>,
    pub counters: Vec<Counter>,
}

/// When a part is made. Parts are dropped in the opposite order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    /// Before its item, as the sequence that a column draws from.
    Prelude,
    /// The item itself.
    Main,
    /// A clause of the statement that makes a table.
    Inline,
    Index,
    ForeignKey,
    /// It acts when rows are written, so it is taken away meanwhile.
    Trigger,
    Setting,
    /// An owner, a grant or a comment. Data comes back even if the server refuses this.
    Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub stage: Stage,
    pub name: String,
    pub create: Vec<String>,
    pub drop: Option<String>,
    /// The other items that must exist first.
    pub needs: Vec<ItemId>,
    pub constraint: Option<Constraint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Constraint {
    Unique(Vec<String>),
    Reference(Reference),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub columns: Vec<String>,
    pub parent: ItemId,
    pub parent_columns: Vec<String>,
    /// Deleting a parent row sets something off at once, even if the row is put back in the same statement.
    pub acts_on_delete: bool,
    /// Every row is known to have its parent among the rows of that very table.
    pub is_checked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Table {
    pub form: Form,
    pub columns: Vec<Column>,
    /// The primary key. Without one, the table is a bag of rows.
    pub key: Vec<String>,
    /// `None` if they could not be read.
    pub rows: Option<Rows>,
}

/// How the statement that makes a table is put together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Form {
    /// `verb NAME (columns, inline parts) options`
    Assembled {
        verb: String,
        options: String,
    },
    Whole(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    /// All that follows the name.
    pub definition: String,
    /// The engine computes it, so rows have no cell for it.
    pub is_generated: bool,
    pub needs: Vec<ItemId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rows {
    pub blocks: Vec<Block>,
    /// Some cells are left to their column's default.
    pub has_defaults: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub hash: Hash,
    pub rows: u64,
    pub bytes: u64,
    /// The sum of its rows' hashes, which does not depend on their order.
    pub digest: u128,
}

/// The last number that a sequence or an auto-increment column gave out. A restore never sets it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counter {
    pub name: String,
    pub value: i64,
    pub descends: bool,
    /// The column that draws from it.
    pub column: Option<String>,
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, vec![FORMAT]).expect("plain data can be written to memory")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match bytes.split_first() {
        Some((&FORMAT, rest)) => postcard::from_bytes(rest).map_err(|_| Damaged.into()),
        _ => bail!(Damaged),
    }
}

impl Default for Form {
    fn default() -> Self {
        Self::Whole(String::new())
    }
}

impl Item {
    pub(crate) fn of(state: &State) -> Result<Option<Self>> {
        state.value().map(decode).transpose()
    }

    pub(crate) fn state(item: Option<&Self>) -> State {
        item.map_or(State::Absent, |item| State::Value(encode(item).into()))
    }

    /// Something of which only its being there is known.
    pub(crate) fn unread() -> Self {
        Self {
            table: Some(Table::default()),
            ..Self::default()
        }
    }

    pub(crate) fn rows(&self) -> Option<&Rows> {
        self.table.as_ref()?.rows.as_ref()
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        self.rows().map_or(&[], |rows| &rows.blocks)
    }

    pub(crate) fn is_unread(&self) -> bool {
        self.table.is_some() && self.rows().is_none()
    }

    pub(crate) fn can_be_made(&self) -> bool {
        let has_statement = |part: &Part| part.stage == Stage::Main && !part.create.is_empty();
        self.rows().is_some() || self.parts.iter().any(has_statement)
    }

    /// The parts that come and go with the item itself.
    pub(crate) fn core(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.stage <= Stage::Inline)
    }

    pub(crate) fn core_needs(&self) -> impl Iterator<Item = &ItemId> {
        let columns = self.table.iter().flat_map(|table| &table.columns);
        let of_columns = columns.flat_map(|column| &column.needs);
        self.core().flat_map(|part| &part.needs).chain(of_columns)
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = &ItemId> {
        let of_parts = self.parts.iter().flat_map(|part| &part.needs);
        of_parts.chain(self.core_needs())
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = &Reference> {
        self.parts.iter().filter_map(Part::reference)
    }

    pub(crate) fn has(&self, part: &Part) -> bool {
        self.parts.iter().any(|own| own.same(part))
    }

    /// Whether one can become the other without being made anew.
    pub(crate) fn same_core(&self, other: &Self) -> bool {
        let same_shape = match (&self.table, &other.table) {
            (Some(ours), Some(theirs)) => ours.same_shape(theirs),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        same_shape
            && self.core().count() == other.core().count()
            && self.core().all(|part| other.has(part))
    }

    pub(crate) fn same_definition(&self, other: &Self) -> bool {
        self.same_core(other)
            && self.parts.len() == other.parts.len()
            && self.parts.iter().all(|part| other.has(part))
    }

    /// The same definition and the same rows, in whatever order. Counters do not count.
    pub(crate) fn same(&self, other: &Self) -> bool {
        self.rows().map(Rows::essence) == other.rows().map(Rows::essence)
            && self.same_definition(other)
    }

    /// Whether a counter of this item would give out numbers that `other`'s has given out already.
    pub(crate) fn is_behind(&self, other: &Self) -> bool {
        self.counters
            .iter()
            .any(|ours| other.counters.iter().any(|theirs| ours.is_behind(theirs)))
    }

    /// Moves each counter on to where `other`'s is, if that is further.
    pub(crate) fn catch_up_with(&mut self, other: &Self) {
        for ours in &mut self.counters {
            if let Some(theirs) = other.counters.iter().find(|theirs| ours.is_behind(theirs)) {
                ours.value = theirs.value;
            }
        }
    }
}

pub(crate) fn same(one: Option<&Item>, other: Option<&Item>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.same(other),
        _ => one.is_none() && other.is_none(),
    }
}

impl Part {
    pub(crate) fn new(stage: Stage, name: &str, create: Vec<String>, drop: Option<String>) -> Self {
        Self {
            stage,
            name: name.to_owned(),
            create,
            drop,
            needs: Vec::new(),
            constraint: None,
        }
    }

    pub(crate) fn reference(&self) -> Option<&Reference> {
        match &self.constraint {
            Some(Constraint::Reference(reference)) => Some(reference),
            _ => None,
        }
    }

    pub(crate) fn same(&self, other: &Self) -> bool {
        let same_text = |(ours, theirs): (&String, &String)| {
            ours == theirs
                || ours.contains("ARRAY[") && without_casts(ours) == without_casts(theirs)
        };
        (self.stage, &self.name) == (other.stage, &other.name)
            && self.create.len() == other.create.len()
            && self.create.iter().zip(&other.create).all(same_text)
    }
}

/// PostgreSQL prints `x IN (…)` on a varchar in one way at first, and in another once it has read that back.
fn without_casts(sql: &str) -> String {
    let bare = sql.replace("::text[]", "").replace("::text", "");
    bare.replace(['(', ')'], "")
}

impl Table {
    /// The names of the cells of a row, in their order.
    pub(crate) fn cell_names(&self) -> Vec<&str> {
        let stored = self.columns.iter().filter(|column| !column.is_generated);
        stored.map(|column| column.name.as_str()).collect()
    }

    /// Where in a row these columns are, if all of them are.
    pub(crate) fn places_of(&self, names: &[impl AsRef<str>]) -> Option<Vec<usize>> {
        let own = self.cell_names();
        let place = |name: &str| own.iter().position(|own| *own == name);
        names.iter().map(|name| place(name.as_ref())).collect()
    }

    /// The cells that tell one row from another: the key, or else all of them.
    pub(crate) fn identity(&self) -> Vec<usize> {
        let key = self.places_of(&self.key).filter(|key| !key.is_empty());
        key.unwrap_or_else(|| (0..self.cell_names().len()).collect())
    }

    pub(crate) fn is_bag(&self) -> bool {
        self.key.is_empty() || self.places_of(&self.key).is_none()
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        self.rows.as_ref().map_or(&[], |rows| &rows.blocks)
    }

    pub(crate) fn same_shape(&self, other: &Self) -> bool {
        self.form == other.form
            && self.columns.len() == other.columns.len()
            && (self.columns.iter().zip(&other.columns)).all(|(ours, theirs)| ours.same(theirs))
    }
}

impl Column {
    pub(crate) fn same(&self, other: &Self) -> bool {
        self.name == other.name && self.definition == other.definition
    }
}

impl Rows {
    pub(crate) fn count(&self) -> u64 {
        self.blocks.iter().map(|block| block.rows).sum()
    }

    /// Equal for the same rows, in whatever order and blocks.
    pub(crate) fn essence(&self) -> (u64, u128) {
        let digests = self.blocks.iter().map(|block| block.digest);
        (self.count(), digests.fold(0, u128::wrapping_add))
    }
}

impl Counter {
    fn is_behind(&self, other: &Self) -> bool {
        let is_short = if self.descends {
            self.value > other.value
        } else {
            self.value < other.value
        };
        is_short && self.name == other.name && self.descends == other.descends
    }
}
