//! Merging the rows of three versions of a table, whose columns may differ.

use std::collections::BTreeSet;

use anyhow::Result;

use super::definition::Merge;
use super::{Missing, Resolve};
use crate::resources::sql::table::cells;
use crate::resources::sql::table::item::{Column, Form, Table};
use crate::resources::sql::table::join::{self, Matching};
use crate::resources::sql::table::rows::{RowWriter, hash_of, without};

const NOT_NULL: &str = " NOT NULL";

/// A row with a place for every column of any version. `None` is a column that its version lacks.
type Wide<'r> = Vec<Option<&'r [u8]>>;

pub(super) struct RowMerge<'m, 'a> {
    merge: &'m mut Merge<'a>,
    /// The merged table's own columns, followed by those that go.
    names: Vec<String>,
    /// The merged table's own columns.
    kept: Vec<Column>,
    /// For base, ours and theirs: where each cell goes in a wide row.
    places: [Vec<usize>; 3],
    out: RowWriter<'a>,
    line: Vec<u8>,
    /// The columns for which some row had no value.
    unfilled: BTreeSet<usize>,
}

fn has_default(column: &Column) -> bool {
    let definition = column.definition.to_uppercase();
    ["DEFAULT", "IDENTITY", "AUTO_INCREMENT"]
        .iter()
        .any(|word| definition.contains(word))
}

/// Equal in the columns that both versions have.
fn agree(one: Option<&Wide>, other: Option<&Wide>) -> bool {
    match one.zip(other) {
        Some((one, other)) => (one.iter().zip(other))
            .all(|(one, other)| one == other || one.is_none() || other.is_none()),
        None => one.is_none() && other.is_none(),
    }
}

/// `first`, with the columns that it lacks taken from `second`.
fn filled<'r>(first: Option<&Wide<'r>>, second: Option<&Wide<'r>>) -> Option<Wide<'r>> {
    let cells = first?.iter().enumerate();
    Some(
        cells
            .map(|(at, cell)| cell.or_else(|| second?[at]))
            .collect(),
    )
}

/// `None` if both sides changed one cell.
fn merge_cells<'r>(base: &Wide<'r>, ours: &Wide<'r>, theirs: &Wide<'r>) -> Option<Wide<'r>> {
    let merge = |at: usize| match (base[at], ours[at], theirs[at]) {
        (_, None, cell) | (_, cell, None) => Some(cell),
        (base, ours, theirs) if ours == base => Some(theirs),
        (base, ours, theirs) if theirs == base || theirs == ours => Some(ours),
        _ => None,
    };
    (0..base.len()).map(merge).collect()
}

impl<'m, 'a> RowMerge<'m, 'a> {
    /// Gives `merged` its rows. `versions` are base, ours and theirs.
    pub(super) fn run(
        merge: &'m mut Merge<'a>,
        versions: [&Table; 3],
        merged: &mut Table,
    ) -> Result<()> {
        let mut names: Vec<String> = merged.cell_names().into_iter().map(Into::into).collect();
        let places = versions.map(|version| {
            let place_of = |name: &str| {
                names
                    .iter()
                    .position(|known| known == name)
                    .unwrap_or_else(|| {
                        names.push(name.to_owned());
                        names.len() - 1
                    })
            };
            version.cell_names().into_iter().map(place_of).collect()
        });
        let stored = merged.columns.iter().filter(|column| !column.is_generated);
        let mut this = Self {
            out: RowWriter::new(merge.shelf),
            merge,
            names,
            kept: stored.cloned().collect(),
            places,
            line: Vec::new(),
            unfilled: BTreeSet::new(),
        };
        let matching = join::matching(&versions);
        if matching.is_key {
            this.by_key(versions, &matching)?;
        } else {
            this.as_bag(versions, &matching)?;
        }
        this.finish(merged)
    }

    fn by_key(&mut self, [base, ours, theirs]: [&Table; 3], matching: &Matching) -> Result<()> {
        let is_alike = |places: &Vec<usize>| places.iter().copied().eq(0..self.names.len());
        // The action changed no row in a block that it left as it was.
        let mut untouched = Vec::new();
        if self.places.iter().all(is_alike) && self.merge.missing == Missing::WasRemovedLater {
            untouched = without(base.blocks(), &without(base.blocks(), theirs.blocks()));
        }
        let sides = [base, ours, theirs]
            .map(|version| matching.side(version, without(version.blocks(), &untouched)));
        let our_key = sides[1].key.clone();
        self.out.keep(&without(ours.blocks(), &sides[1].blocks));
        join::by_key(self.merge.shelf, sides, |group| {
            let [base, ours, theirs] =
                [0, 1, 2].map(|side| group[side].first().map(|row| self.widen(side, row)));
            if let (None, Some(row), Some(_)) = (&base, group[1].first(), &theirs)
                && !agree(ours.as_ref(), theirs.as_ref())
            {
                self.note_taken_key(row, &our_key);
            }
            match self.one_row(base.as_ref(), ours.as_ref(), theirs.as_ref()) {
                Some(row) => self.write(&row),
                None => Ok(()),
            }
        })
    }

    /// After a reset, numbers are given out again. The old row's children must not become the new row's.
    fn note_taken_key(&mut self, row: &[u8], key: &[usize]) {
        if self.merge.resolve != Resolve::TakeTheirs
            && self.merge.missing == Missing::WasRemovedLater
        {
            cells::pick(row, key, &mut self.line);
            self.line.make_ascii_lowercase();
            self.merge
                .clashes
                .taken_keys
                .push(hash_of(&self.line) as u64);
        }
    }

    fn widen<'r>(&self, side: usize, row: &'r [u8]) -> Wide<'r> {
        let mut wide = vec![None; self.names.len()];
        for (place, cell) in self.places[side].iter().zip(cells::split(row)) {
            wide[*place] = Some(cell).filter(|cell| *cell != cells::DEFAULT);
        }
        wide
    }

    fn one_row<'r>(
        &mut self,
        base: Option<&Wide<'r>>,
        ours: Option<&Wide<'r>>,
        theirs: Option<&Wide<'r>>,
    ) -> Option<Wide<'r>> {
        self.mind_later_values(base, ours);
        if ours.is_none() && self.merge.missing == Missing::ComesBack {
            return theirs.cloned();
        }
        if agree(base, theirs) || agree(ours, theirs) {
            return filled(ours, theirs);
        }
        if agree(ours, base) {
            return filled(theirs, ours);
        }
        let merged = match (base, ours, theirs) {
            (Some(base), Some(ours), Some(theirs)) => merge_cells(base, ours, theirs),
            _ => None,
        };
        self.merge.clashes.rows += 1;
        self.merge.clashes.unmergeable_rows += u64::from(merged.is_none());
        match self.merge.resolve {
            Resolve::TakeTheirs => filled(theirs, ours),
            Resolve::Merge if merged.is_some() => merged,
            _ => filled(ours, theirs),
        }
    }

    /// What has been written since into a column that the action added would go with it.
    fn mind_later_values(&mut self, base: Option<&Wide>, ours: Option<&Wide>) {
        let Some(ours) = ours else { return };
        let is_later = |at: &usize| {
            ours[*at].is_some_and(|cell| cell != cells::NULL)
                && base.is_none_or(|base| base[*at] != ours[*at])
        };
        if let Some(at) = (self.kept.len()..ours.len()).find(is_later) {
            let name = &self.names[at];
            (self.merge).clash(&format!(
                "column {name} has been written to since it was added"
            ));
        }
    }

    /// Rows with no key are counted: as many of each come back as the action removed.
    fn as_bag(&mut self, versions: [&Table; 3], matching: &Matching) -> Result<()> {
        let sides = || versions.map(|version| matching.side(version, version.blocks().to_vec()));
        let mut is_taken_back = true;
        join::by_key(self.merge.shelf, sides(), |group| {
            let [base, ours, theirs] = group.each_ref().map(Vec::len);
            is_taken_back &=
                (theirs <= base || ours >= theirs) && (theirs >= base || ours <= theirs);
            Ok(())
        })?;
        join::by_key(self.merge.shelf, sides(), |group| {
            let [base, ours, theirs] = group.each_ref().map(Vec::len);
            let wanted = match self.merge.missing {
                Missing::ComesBack if theirs >= base || ours < theirs => ours.max(theirs),
                _ if is_taken_back => ours,
                _ => (ours + theirs).saturating_sub(base),
            };
            for nth in 0..wanted {
                let row_of = |side: usize, nth: usize| {
                    let row = group[side].get(nth)?;
                    Some(self.widen(side, row))
                };
                let left = row_of(0, nth);
                let our_row = row_of(1, nth);
                // Those that come back are the last of theirs.
                let their_row = match our_row {
                    Some(_) => row_of(2, nth),
                    None => row_of(2, theirs.saturating_sub(wanted - nth)),
                };
                self.mind_later_values(left.as_ref(), our_row.as_ref());
                let row = filled(our_row.as_ref(), their_row.as_ref()).or(their_row);
                row.map_or(Ok(()), |row| self.write(&row))?;
            }
            Ok(())
        })
    }

    fn write(&mut self, row: &Wide) -> Result<()> {
        self.line.clear();
        for (at, column) in self.kept.iter().enumerate() {
            if at > 0 {
                self.line.push(b'\t');
            }
            let cell = row[at].unwrap_or_else(|| {
                self.unfilled.insert(at);
                if has_default(column) {
                    cells::DEFAULT
                } else {
                    cells::NULL
                }
            });
            self.line.extend_from_slice(cell);
        }
        self.out.push(&self.line)
    }

    fn finish(self, merged: &mut Table) -> Result<()> {
        let mut rows = self.out.finish()?;
        for name in self.unfilled.iter().map(|at| &self.names[*at]) {
            let Some(column) = merged.columns.iter_mut().find(|one| one.name == *name) else {
                continue;
            };
            if has_default(column) {
                rows.has_defaults = true;
            } else if !column.definition.contains(NOT_NULL) {
                continue;
            } else if matches!(merged.form, Form::Whole(_)) {
                let why = format!("some rows would have no value for {name}, which needs one");
                self.merge.clashes.held = Some(why);
            } else {
                column.definition = column.definition.replacen(NOT_NULL, "", 1);
                self.merge.clashes.loosened.push(name.clone());
            }
        }
        merged.rows = Some(rows);
        Ok(())
    }
}
