//! The changed rows of a database, as a table in the diff pane.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::canvas::{Canvas, Titles};
use super::parts::{Spans, marked, span, width_of};
use crate::resources::sql::{GridLine, LineRole, PieceRole, Tally};
use crate::text::highlight::Theme;
use crate::text::number;
use crate::tui::Console;
use crate::tui::state::Motion;

/// The sign, and a space.
const GUTTER: u16 = 2;

impl Console {
    /// The pane scrolls and searches a plain copy of the same lines.
    pub(super) fn draw_rows(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        lines: &[GridLine],
        titles: &mut Titles,
    ) {
        // A table is never wrapped, so the pane is told that every line fits.
        self.diff.size = (usize::from(u16::MAX), area.height.into());
        self.diff.scroll(Motion::Rows(0));
        let top = self.diff.top.0.min(lines.len());
        let shown = top..lines.len().min(top + usize::from(area.height));
        for (y, at) in (area.y..).zip(shown.clone()) {
            let header = header_above(lines, at).filter(|_| at == top);
            self.draw_grid_line(
                canvas,
                Rect {
                    y,
                    height: 1,
                    ..area
                },
                header.unwrap_or(&lines[at]),
            );
        }
        titles.scroll = (shown, lines.len());
        if self.diff.pan > 0 {
            let words = format!("from column {}", number(self.diff.pan + 1));
            titles.beside = vec![span(words, canvas.theme.muted)];
        }
    }

    fn draw_grid_line(&self, canvas: &mut Canvas, area: Rect, line: &GridLine) {
        let theme = canvas.theme;
        let (sign, tint) = match line.role {
            LineRole::Removed => (span("− ", theme.danger), theme.removed_line),
            LineRole::Added => (span("+ ", theme.good), theme.added_line),
            LineRole::Title => (Span::raw(""), Style::new()),
            _ => (Span::raw("  "), Style::new()),
        };
        let pan = if line.role == LineRole::Title {
            0
        } else {
            self.diff.pan
        };
        let mut spans = vec![sign];
        spans.extend(pieces_from(line, pan, &self.sought, theme));
        if width_of(&spans) > area.width.max(GUTTER).into() {
            canvas
                .buffer
                .set_string(area.right(), area.y, "›", theme.faint);
        }
        canvas.buffer.set_style(area, tint);
        canvas
            .buffer
            .set_line(area.x, area.y, &Line::from(spans), area.width);
    }
}

/// Such as `−3 ~1 +2 rows`.
pub(super) fn tally_spans(tally: Tally, theme: &Theme) -> Spans {
    let counts = [
        ("−", tally.deleted, theme.danger),
        ("~", tally.changed, theme.warning),
        ("+", tally.added, theme.good),
    ];
    let counts = counts.into_iter().filter(|(_, rows, _)| *rows > 0);
    let signed = |(sign, rows, style)| span(format!("{sign}{} ", number(rows as usize)), style);
    let noun = (tally.total() > 0).then_some(if tally.total() == 1 { "row" } else { "rows" });
    counts
        .map(signed)
        .chain(noun.map(|noun| span(noun, theme.muted)))
        .collect()
}

/// The names of the columns, if the line at `at` is one of their rows. They stay in sight while the rows scroll.
fn header_above(lines: &[GridLine], at: usize) -> Option<&GridLine> {
    let is_a_row = |line: &&GridLine| matches!(line.role, LineRole::Removed | LineRole::Added);
    let above = lines[..=at].iter().rfind(|line| !is_a_row(line));
    above.filter(|line| line.role == LineRole::Header)
}

fn pieces_from(line: &GridLine, mut skipped: usize, sought: &str, theme: &Theme) -> Spans {
    let mut spans = Spans::new();
    for (text, role) in &line.pieces {
        let rest = text.trim_start_matches(|character: char| {
            let is_skipped = skipped > 0;
            skipped = skipped.saturating_sub(character.width().unwrap_or(0));
            is_skipped
        });
        let style = match (line.role, role) {
            (LineRole::Removed, PieceRole::Changed) => theme.removed_word.patch(theme.strong),
            (_, PieceRole::Changed) => theme.added_word.patch(theme.strong),
            (_, PieceRole::Null | PieceRole::Rule) => theme.faint,
            (LineRole::Title, _) => theme.strong,
            (LineRole::Header, _) => theme.accent,
            (LineRole::Note | LineRole::Context, _) => theme.muted,
            _ => Style::new(),
        };
        spans.extend(marked(rest, style, sought, theme));
    }
    spans
}
