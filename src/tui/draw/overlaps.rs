//! The window in which one overlap is decided.

use bstr::ByteSlice;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, FRAME, Titles};
use super::parts::{Spans, span};
use crate::text::diff::LineKind;
use crate::text::highlight::{self, Look, Theme};
use crate::text::visible_path;
use crate::tui::state::Overlaps;

const WIDTH: usize = 100;
const BAR: &str = "▎ ";
const BAR_COLUMNS: usize = 2;

/// Text is styled only once it is on screen, since an overlap can be as long as its file.
enum Row<'o> {
    Words(Spans),
    /// Long lines are wrapped, since the two sides may differ only at their ends.
    Piece {
        line: &'o [u8],
        nth: usize,
        bar: Style,
    },
}

pub(super) fn draw_overlaps(canvas: &mut Canvas, body: Rect, overlaps: &mut Overlaps) {
    let theme = canvas.theme;
    let overlap = &overlaps.list[overlaps.at];
    let width = WIDTH.min(usize::from(body.width - FRAME - 2));
    let columns = width - BAR_COLUMNS;
    let sides = [
        ("e", "Mine, as it is now", &overlap.mine, theme.good),
        ("O", "Old, as it was before", &overlap.old, theme.warning),
    ];
    let mut rows = vec![Row::Words(Vec::new())];
    for (key, heading, text, bar) in sides {
        let heading = span(format!(" {heading}"), theme.strong);
        rows.push(Row::Words(vec![span(key, theme.key), heading]));
        rows.extend(rows_of(text, bar, columns, theme));
        rows.push(Row::Words(Vec::new()));
    }

    let height = rows.len().min(usize::from(body.height) - 2);
    overlaps.top = overlaps.top.min(rows.len() - height);
    let name = overlaps.path.file_name().unwrap_or_default();
    let titles = Titles {
        name: format!("Overlap {} of {}", overlaps.at + 1, overlaps.list.len()),
        beside: vec![span(
            format!("{}, line {}", visible_path(name.as_ref()), overlap.line),
            theme.muted,
        )],
        right: Vec::new(),
        scroll: (overlaps.top..overlaps.top + height, rows.len()),
    };
    let area = canvas.window(body, width, height, titles);
    let shown = rows.into_iter().skip(overlaps.top);
    canvas.lines(area, shown.map(|row| row.spans(columns, theme)));
}

fn rows_of<'o>(text: &'o [u8], bar: Style, columns: usize, theme: &Theme) -> Vec<Row<'o>> {
    if text.is_empty() {
        return vec![Row::Words(vec![
            span(BAR, bar),
            span("no lines here", theme.faint),
        ])];
    }
    let pieces = |line| {
        (0..highlight::piece_count(line, columns)).map(move |nth| Row::Piece { line, nth, bar })
    };
    text.lines().flat_map(pieces).collect()
}

impl Row<'_> {
    fn spans(self, columns: usize, theme: &Theme) -> Spans {
        match self {
            Self::Words(spans) => spans,
            Self::Piece { line, nth, bar } => {
                let look = Look::new(theme, None, LineKind::Context);
                let range = highlight::piece(line, columns, nth);
                let (text, _) = highlight::spans(line, range, columns, look);
                [vec![span(BAR, bar)], text].concat()
            }
        }
    }
}
