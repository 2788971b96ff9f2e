//! Changed rows laid out as a table of text, for the console and the command line to colour.

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::table::compare::{CellView, RowView};
use super::view::{self, ItemDiff, States};
use crate::model::Subject;
use crate::store::Store;
use crate::text::{shorten, visible};

/// In a wider table, the columns that changed are moved up beside the first, where they are in sight.
const NARROW_TABLE: usize = 60;
/// How much of a long value is kept in front of the place where it changed.
const LEAD_IN: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For each table.
    pub rows: usize,
    pub cell_columns: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineRole {
    Title,
    Note,
    Header,
    Removed,
    Added,
    /// A line of a definition that is the same on both sides.
    Context,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PieceRole {
    Plain,
    /// A cell that differs from the one in the row's other version.
    Changed,
    Null,
    Rule,
}

/// All of its text is safe to print.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GridLine {
    pub role: LineRole,
    pub pieces: Vec<(String, PieceRole)>,
}

impl GridLine {
    fn plain(role: LineRole, text: &str) -> Self {
        Self {
            role,
            pieces: vec![(
                visible(&text.replace('\t', "    ")).into_owned(),
                PieceRole::Plain,
            )],
        }
    }

    pub(crate) fn text(&self) -> String {
        self.pieces.iter().map(|(text, _)| text.as_str()).collect()
    }
}

/// The difference between two states of a table, or of a file of a SQLite database. `None` for anything else.
pub(crate) fn grid(
    store: &Store,
    subject: &Subject,
    states: States,
    limits: Limits,
) -> Option<Result<Vec<GridLine>>> {
    let lay_out = |diffs: Vec<ItemDiff>| {
        let blocks: Vec<_> = diffs.iter().map(|diff| lines_of(diff, limits)).collect();
        blocks.join(&GridLine::plain(LineRole::Note, ""))
    };
    Some(view::diff(store, subject, states, limits.rows)?.map(lay_out))
}

fn lines_of(diff: &ItemDiff, limits: Limits) -> Vec<GridLine> {
    let title = format!("{}: {}", diff.title, diff.summary);
    let mut lines = vec![GridLine::plain(LineRole::Title, &title)];
    if !diff.rows.is_empty() {
        lines.extend(table_lines(diff, limits.cell_columns));
    }
    let unshown = diff.tally.total() - diff.rows.len() as u64;
    if unshown > 0 {
        let note = format!("and {} more", super::rows_in_words(unshown));
        lines.push(GridLine::plain(LineRole::Note, &note));
    }
    if let Some((old, new)) = &diff.definitions {
        lines.extend((!diff.rows.is_empty()).then(|| GridLine::plain(LineRole::Note, "")));
        lines.extend(definition_lines(old, new));
    }
    lines
}

fn definition_lines(old: &str, new: &str) -> Vec<GridLine> {
    let line = |change: similar::Change<&str>| {
        let role = match change.tag() {
            similar::ChangeTag::Delete => LineRole::Removed,
            similar::ChangeTag::Insert => LineRole::Added,
            similar::ChangeTag::Equal => LineRole::Context,
        };
        GridLine::plain(role, change.value().trim_end())
    };
    let diff = similar::TextDiff::from_lines(old, new);
    diff.iter_all_changes().map(line).collect()
}

type Cells = Vec<(String, PieceRole)>;

fn table_lines(diff: &ItemDiff, cell_columns: usize) -> Vec<GridLine> {
    let name = |name: &String| {
        (
            shorten(&visible(name), cell_columns).into_owned(),
            PieceRole::Plain,
        )
    };
    let mut rows: Vec<(LineRole, Cells)> =
        vec![(LineRole::Header, diff.columns.iter().map(name).collect())];
    for row in &diff.rows {
        let sides = [(LineRole::Removed, &row.old), (LineRole::Added, &row.new)];
        for (role, side) in sides {
            rows.extend(
                side.as_ref()
                    .map(|side| (role, cells_of(row, side, cell_columns))),
            );
        }
    }
    let width_of = |at: usize| rows.iter().map(|(_, cells)| cells[at].0.width()).max();
    let widths: Vec<usize> = (0..diff.columns.len()).filter_map(width_of).collect();
    let mut order: Vec<usize> = (0..widths.len()).collect();
    if widths.iter().sum::<usize>() > NARROW_TABLE {
        order.sort_by_cached_key(|at| *at > 0 && !diff.rows.iter().any(|row| row.is_changed[*at]));
    }
    let line = |(role, cells): &(LineRole, Cells)| {
        let mut pieces = Vec::new();
        for (nth, at) in order.iter().enumerate() {
            let (text, piece_role) = &cells[*at];
            // The mark shows where there is no colour.
            let mark = if *piece_role == PieceRole::Changed {
                "*"
            } else {
                " "
            };
            pieces.extend((nth > 0).then(|| ("│ ".to_owned(), PieceRole::Rule)));
            pieces.push((text.clone(), *piece_role));
            let padding = " ".repeat(widths[*at] - text.width());
            pieces.push((format!("{mark}{padding}"), PieceRole::Rule));
        }
        GridLine {
            role: *role,
            pieces,
        }
    };
    rows.iter().map(line).collect()
}

fn cells_of(row: &RowView, side: &[CellView], cell_columns: usize) -> Cells {
    let cell = |(at, cell): (usize, &CellView)| {
        let (text, role) = match cell {
            CellView::NoColumn => return (String::new(), PieceRole::Plain),
            CellView::Null => ("NULL".to_owned(), PieceRole::Null),
            CellView::Value(value) => {
                let shown = match first_difference(row, at).checked_sub(LEAD_IN) {
                    Some(start) if start + 2 * LEAD_IN > cell_columns => {
                        "…".to_owned() + &value.chars().skip(start).collect::<String>()
                    }
                    _ => value.clone(),
                };
                (
                    shorten(&visible(&shown), cell_columns).into_owned(),
                    PieceRole::Plain,
                )
            }
        };
        (
            text,
            if row.is_changed[at] {
                PieceRole::Changed
            } else {
                role
            },
        )
    };
    side.iter().enumerate().map(cell).collect()
}

/// How many characters the two versions of a changed cell start with alike.
fn first_difference(row: &RowView, at: usize) -> usize {
    match row
        .old
        .as_ref()
        .zip(row.new.as_ref())
        .map(|(old, new)| (&old[at], &new[at]))
    {
        Some((CellView::Value(old), CellView::Value(new))) if row.is_changed[at] => {
            let pairs = old.chars().zip(new.chars());
            pairs.take_while(|(old, new)| old == new).count()
        }
        _ => 0,
    }
}
