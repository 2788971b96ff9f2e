//! Counting and picking out the rows in which two versions of a table differ.

use anyhow::Result;

use super::cells::{self, Cell};
use super::item::{Item, Rows, Table};
use super::shelf::Shelf;
use super::{join, rows};
use crate::resources::sql::rows_in_words;

/// Past this much that differs, rows are not told apart just to be counted for a list.
const COUNTED_BYTES: u64 = 16 << 20;
/// A value is cut here. Whether it changed is judged from all of it.
const LONGEST_CELL: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub deleted: u64,
    pub changed: u64,
    pub added: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RowView {
    pub old: Option<Vec<CellView>>,
    pub new: Option<Vec<CellView>>,
    /// For each column, whether both versions exist and differ in it.
    pub is_changed: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CellView {
    /// The table has no such column on this side.
    NoColumn,
    Null,
    /// Control characters are still in it.
    Value(String),
}

impl Tally {
    pub(crate) fn total(&self) -> u64 {
        self.deleted + self.changed + self.added
    }

    /// Such as `3 rows deleted, 1 added`, with a word for each of the three counts.
    fn in_words(&self, words: [&str; 3]) -> Option<String> {
        let counts = [self.deleted, self.changed, self.added]
            .into_iter()
            .zip(words);
        let phrase = |(nth, (count, word)): (usize, (u64, &str))| match nth {
            0 => format!("{} {word}", rows_in_words(count)),
            _ => format!("{count} {word}"),
        };
        let counts = counts.filter(|(count, _)| *count > 0).enumerate();
        (self.total() > 0).then(|| counts.map(phrase).collect::<Vec<_>>().join(", "))
    }
}

/// Two versions of a table. A side that has none is one with the other's columns and no rows.
pub(crate) struct Pair {
    pub old: Table,
    pub new: Table,
    pub columns: Vec<String>,
}

impl Pair {
    pub(crate) fn of(old: Option<&Item>, new: Option<&Item>) -> Option<Self> {
        let side = |own: Option<&Item>, other: Option<&Item>| match own {
            Some(item) => item.table.clone().filter(|table| table.rows.is_some()),
            None => Some(Table {
                rows: Some(Rows::default()),
                ..other?.table.clone()?
            }),
        };
        let (old, new) = side(old, new).zip(side(new, old))?;
        let mut columns: Vec<String> = old.cell_names().into_iter().map(Into::into).collect();
        for name in new.cell_names() {
            if !columns.iter().any(|known| known == name) {
                columns.push(name.to_owned());
            }
        }
        Some(Self { old, new, columns })
    }

    pub(crate) fn is_quick_to_count(&self) -> bool {
        let own_bytes = |table: &Table, other: &Table| -> u64 {
            let own = rows::without(table.blocks(), other.blocks());
            own.iter().map(|block| block.bytes).sum()
        };
        self.old.blocks().is_empty()
            || self.new.blocks().is_empty()
            || own_bytes(&self.old, &self.new) + own_bytes(&self.new, &self.old) <= COUNTED_BYTES
    }

    /// Counts the rows that differ, and keeps the first `most` of them.
    pub(crate) fn compare(&self, shelf: &Shelf, most: usize) -> Result<(Tally, Vec<RowView>)> {
        let count = |table: &Table| table.rows.as_ref().map_or(0, Rows::count);
        let mut tally = Tally::default();
        let mut views = Vec::new();
        if most == 0 && (count(&self.old) == 0 || count(&self.new) == 0) {
            tally.deleted = count(&self.old);
            tally.added = count(&self.new);
            return Ok((tally, views));
        }
        let places = |table: &Table| -> Vec<Option<usize>> {
            let place = |name: &String| table.places_of(&[name])?.pop();
            self.columns.iter().map(place).collect()
        };
        let old_places = places(&self.old);
        let new_places = places(&self.new);
        join::differences(shelf, &self.old, &self.new, |old, new| {
            let is_shown = views.len() < most;
            if is_shown || old_places != new_places {
                let view = row_view(
                    old.map(|row| spread(row, &old_places)),
                    new.map(|row| spread(row, &new_places)),
                );
                if old.is_some() && new.is_some() && !view.is_changed.contains(&true) {
                    return Ok(());
                }
                views.extend(is_shown.then_some(view));
            }
            match (old, new) {
                (Some(_), Some(_)) => tally.changed += 1,
                (Some(_), None) => tally.deleted += 1,
                (None, _) => tally.added += 1,
            }
            Ok(())
        })?;
        Ok((tally, views))
    }

    /// In words, or as the bare numbers of rows where counting would be slow.
    pub(crate) fn describe(&self, shelf: &Shelf, words: [&str; 3]) -> Result<Option<String>> {
        let [old, new] =
            [&self.old, &self.new].map(|table| table.rows.as_ref().map_or(0, Rows::count));
        if !self.is_quick_to_count() {
            return Ok(Some(format!("very many rows differ: {old} become {new}")));
        }
        Ok(self.compare(shelf, 0)?.0.in_words(words))
    }
}

type Spread<'r> = Vec<Option<&'r [u8]>>;

fn spread<'r>(row: &'r [u8], places: &[Option<usize>]) -> Spread<'r> {
    let cells: Vec<&[u8]> = cells::split(row).collect();
    places
        .iter()
        .map(|place| cells.get((*place)?).copied())
        .collect()
}

fn row_view(old: Option<Spread>, new: Option<Spread>) -> RowView {
    let cell = |cell: &Option<&[u8]>| match cell.map(|cell| Cell::parse(cell).shown()) {
        None => CellView::NoColumn,
        Some(None) => CellView::Null,
        Some(Some(text)) if text.len() > LONGEST_CELL => {
            CellView::Value(text[..text.floor_char_boundary(LONGEST_CELL)].to_owned() + "…")
        }
        Some(Some(text)) => CellView::Value(text),
    };
    let differs = |(old, new): (&Option<&[u8]>, &Option<&[u8]>)| {
        old.unwrap_or(cells::NULL) != new.unwrap_or(cells::NULL)
    };
    let is_changed = match (&old, &new) {
        (Some(old), Some(new)) => old.iter().zip(new).map(differs).collect(),
        (Some(only), None) | (None, Some(only)) => vec![false; only.len()],
        (None, None) => Vec::new(),
    };
    RowView {
        old: old.map(|row| row.iter().map(cell).collect()),
        new: new.map(|row| row.iter().map(cell).collect()),
        is_changed,
    }
}
