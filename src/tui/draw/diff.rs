//! The diff, in one column or two.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Titles};
use super::parts::{Spans, join, prose, span};
use super::picture::draw_picture;
use crate::text::diff::LineKind;
use crate::text::highlight::{self, Look, Row, TextDiff, Theme};
use crate::text::{count, number};
use crate::tui::Console;
use crate::tui::state::{DiffPane, Motion, Pane, Screen};

/// In a narrower column, a line has one number instead of two.
const BOTH_NUMBERS_FROM: u16 = 72;

/// Which line numbers a column shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Numbers {
    Old,
    New,
    Either,
    Both,
}

struct Column {
    area: Rect,
    numbers: Numbers,
    digits: usize,
}

impl Column {
    /// The numbers, each with a space after it, and then the sign and a space.
    fn gutter(&self) -> usize {
        (self.digits + 1) * if self.numbers == Numbers::Both { 2 } else { 1 } + 2
    }

    fn text_width(&self) -> usize {
        usize::from(self.area.width)
            .saturating_sub(self.gutter())
            .max(1)
    }
}

impl Console {
    pub(super) fn draw_diff(&mut self, canvas: &mut Canvas, area: Rect) -> Titles {
        let theme = canvas.theme;
        let Some(preview) = self.diff.preview.clone() else {
            return Titles {
                name: "Diff".to_owned(),
                ..Titles::default()
            };
        };
        let notes: Vec<_> = preview
            .notes
            .iter()
            .flat_map(|note| prose("", note, theme.muted, area.width.into()))
            .collect();
        let taken = (notes.len() as u16).min(area.height);
        canvas.lines(area, notes);
        let mut titles = Titles {
            name: preview.title,
            right: vec![span(preview.caption, theme.muted)],
            ..Titles::default()
        };
        let area = Rect {
            y: area.y + taken,
            height: area.height - taken,
            ..area
        };
        if let Some((heading, picture)) = &preview.picture
            && area.height > 2
        {
            canvas.row(
                area,
                1,
                vec![span(heading.clone(), theme.muted)],
                Vec::new(),
            );
            let below = Rect {
                y: area.y + 2,
                height: area.height - 2,
                ..area
            };
            draw_picture(canvas, below, picture);
        }
        if let Some(lines) = &preview.rows {
            self.draw_rows(canvas, area, lines, &mut titles);
            return titles;
        }
        let Some(text) = preview.text else {
            return titles;
        };
        let columns = columns(&text, area, &self.diff);
        self.diff.size = (columns[0].text_width(), area.height.into());
        self.diff.scroll(Motion::Rows(0));
        let has_hunks = self.file_with_hunks().is_some();
        let marked = self
            .current_files()
            .filter(|_| has_hunks)
            .and_then(|files| Some(files.hunks_marked_in(files.leaf()?)));
        let is_match = self.place.screen == Screen::Found && self.sought.is_empty();
        let view = View {
            pane: &self.diff,
            text: &text,
            sought: if is_match {
                &self.found.text
            } else {
                &self.sought
            },
            theme,
            current_hunk: (has_hunks && self.place.focus == Pane::Diff).then_some(self.diff.hunk),
            marked_hunks: marked.unwrap_or_default(),
        };
        titles.scroll = (
            self.diff.top.0..view.draw(canvas, area, &columns),
            self.diff.rows().len(),
        );
        let counts = [
            ("+", text.added, theme.good),
            ("−", text.removed, theme.danger),
        ];
        let counts = counts.into_iter().filter(|(_, lines, _)| *lines > 0);
        let counts = counts
            .map(|(sign, lines, style)| vec![span(format!("{sign}{}", number(lines)), style)]);
        let pan = (self.diff.pan > 0 && !self.diff.wraps).then(|| {
            vec![span(
                format!(" from column {}", number(self.diff.pan + 1)),
                theme.muted,
            )]
        });
        titles.beside = join(counts.chain(pan), Span::raw(" "));
        titles
    }
}

fn columns(text: &TextDiff, area: Rect, pane: &DiffPane) -> Vec<Column> {
    let highest = text
        .lines
        .iter()
        .rev()
        .take(8)
        .flat_map(|line| [line.old_number, line.new_number])
        .flatten()
        .max();
    let digits = highest
        .unwrap_or(0)
        .max(text.removed)
        .to_string()
        .len()
        .max(2);
    if pane.is_split() {
        let left = Rect {
            width: area.width.saturating_sub(1) / 2,
            ..area
        };
        let right = Rect {
            x: area.right() - left.width,
            ..left
        };
        return vec![
            Column {
                area: left,
                numbers: Numbers::Old,
                digits,
            },
            Column {
                area: right,
                numbers: Numbers::New,
                digits,
            },
        ];
    }
    let numbers = if area.width >= BOTH_NUMBERS_FROM && !text.is_one_sided() {
        Numbers::Both
    } else {
        Numbers::Either
    };
    vec![Column {
        area,
        numbers,
        digits,
    }]
}

struct View<'a> {
    pane: &'a DiffPane,
    text: &'a TextDiff,
    sought: &'a str,
    theme: &'a Theme,
    /// The hunk that a mark would be put on.
    current_hunk: Option<usize>,
    marked_hunks: &'a [Range<usize>],
}

impl View<'_> {
    /// Gives the row after the last one drawn.
    fn draw(&self, canvas: &mut Canvas, area: Rect, columns: &[Column]) -> usize {
        let rows = self.pane.rows();
        let (first, first_piece) = self.pane.top;
        let pieces = |row| {
            (if row == first { first_piece } else { 0 }..self.pane.height_of(row))
                .map(move |piece| (row, piece))
        };
        let mut end = first;
        for (y, (row, piece)) in (area.y..area.bottom()).zip((first..rows.len()).flat_map(pieces)) {
            end = row + 1;
            match rows[row] {
                Row::Skipped(lines) => {
                    let words = format!(
                        "{:>1$} {2}",
                        "⋯",
                        columns[0].gutter() - 1,
                        count(lines as usize, "unchanged line")
                    );
                    canvas.row(
                        area,
                        (y - area.y).into(),
                        vec![span(words, self.theme.faint)],
                        Vec::new(),
                    );
                }
                Row::Lines(lines) => {
                    if let Some(line) = rows[row].lines().next() {
                        self.draw_margin(canvas, area.x - 1, y, line);
                    }
                    if let [left, _] = columns {
                        canvas
                            .buffer
                            .set_string(left.area.right(), y, "│", self.theme.border);
                    }
                    for (column, line) in columns.iter().zip(lines) {
                        if let Some(line) = line {
                            self.draw_line(canvas, column, y, line as usize, piece);
                        }
                    }
                }
            }
        }
        end
    }

    fn draw_margin(&self, canvas: &mut Canvas, x: u16, y: u16, line: usize) {
        let hunk = self.text.hunk_of(line);
        let is_changed = self.text.lines[line].kind != LineKind::Context;
        if is_changed
            && !self.marked_hunks.is_empty()
            && self.marked_hunks.contains(&self.text.new_lines_of(hunk))
        {
            canvas.buffer.set_string(x, y, "●", self.theme.accent);
        } else if self.current_hunk == Some(hunk) {
            canvas.buffer.set_string(x, y, "▌", self.theme.accent);
        }
    }

    fn draw_line(&self, canvas: &mut Canvas, column: &Column, y: u16, line: usize, piece: usize) {
        let bytes = self.text.text(line);
        let width = column.text_width();
        // A whole file is easier to read without a tint.
        let kind = if self.text.is_one_sided() {
            LineKind::Context
        } else {
            self.text.lines[line].kind
        };
        let look = Look {
            sought: self.sought,
            ..Look::new(self.theme, self.pane.paint(line), kind)
        };
        let range = if self.pane.wraps {
            highlight::piece(bytes, width, piece)
        } else {
            highlight::after_columns(bytes, self.pane.pan)..bytes.len()
        };
        let is_last_piece = range.end == bytes.len() && (piece == 0 || !range.is_empty());
        let (text, is_whole) = highlight::spans(bytes, range, width, look);
        let mut spans = if piece == 0 {
            self.gutter(column, line)
        } else {
            vec![Span::raw(" ".repeat(column.gutter()))]
        };
        spans.extend(text);
        if kind != LineKind::Context && is_last_piece && is_whole && self.text.lacks_line_end(line)
        {
            spans.push(span("  no line end", self.theme.faint));
        }
        canvas.buffer.set_style(
            Rect {
                y,
                height: 1,
                ..column.area
            },
            look.tints().0,
        );
        canvas
            .buffer
            .set_line(column.area.x, y, &Line::from(spans), column.area.width);
        if !is_whole && !self.pane.wraps {
            canvas
                .buffer
                .set_string(column.area.right(), y, "›", self.theme.faint);
        }
    }

    fn gutter(&self, column: &Column, at: usize) -> Spans {
        let line = &self.text.lines[at];
        let (sign, style) = Look::new(self.theme, None, line.kind).sign();
        let numbers = match column.numbers {
            Numbers::Old => vec![line.old_number],
            Numbers::New => vec![line.new_number],
            Numbers::Either => vec![line.new_number.or(line.old_number)],
            Numbers::Both => vec![line.old_number, line.new_number],
        };
        let padded = |number: Option<usize>| {
            format!(
                "{:>1$} ",
                number.map(|it| it.to_string()).unwrap_or_default(),
                column.digits
            )
        };
        let number_style = match self.pane.found {
            Some(found) if found == at && !self.sought.is_empty() => self.theme.key,
            _ if self.text.is_one_sided() => self.theme.faint,
            _ => style,
        };
        vec![
            span(
                numbers.into_iter().map(padded).collect::<String>(),
                number_style,
            ),
            span(sign, style),
            Span::raw(" "),
        ]
    }
}
