//! The window in which one overlap is decided.

use bstr::ByteSlice;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Titles};
use super::parts::{Spans, span};
use crate::text::highlight::Theme;
use crate::text::{visible_bytes, visible_path};
use crate::tui::state::Overlaps;

const WIDTH: usize = 100;
const LONGEST_LINE: usize = 1_000;

pub(super) fn draw_overlaps(canvas: &mut Canvas, body: Rect, overlaps: &mut Overlaps) {
    let theme = canvas.theme;
    let overlap = &overlaps.list[overlaps.at];
    let mut lines = side("e", "Mine, as it is now", &overlap.mine, theme.good, theme);
    lines.extend(side(
        "O",
        "Old, as it was before",
        &overlap.old,
        theme.warning,
        theme,
    ));
    lines.push(Vec::new());

    let height = lines.len().min(usize::from(body.height) - 2);
    overlaps.top = overlaps.top.min(lines.len() - height);
    let name = overlaps.path.file_name().unwrap_or_default();
    let titles = Titles {
        name: format!("Overlap {} of {}", overlaps.at + 1, overlaps.list.len()),
        beside: vec![span(
            format!("{}, line {}", visible_path(name.as_ref()), overlap.line),
            theme.muted,
        )],
        right: Vec::new(),
        scroll: (overlaps.top..overlaps.top + height, lines.len()),
    };
    let area = canvas.window(body, WIDTH, height, titles);
    canvas.lines(area, lines.into_iter().skip(overlaps.top));
}

fn side(key: &'static str, heading: &str, text: &[u8], bar: Style, theme: &Theme) -> Vec<Spans> {
    let mut lines = vec![
        Vec::new(),
        vec![
            span(key, theme.key),
            span(format!(" {heading}"), theme.strong),
        ],
    ];
    for line in text.lines() {
        let start = line[..line.len().min(LONGEST_LINE)].replace("\t", "    ");
        lines.push(vec![
            span("▎ ", bar),
            span(visible_bytes(&start).into_owned(), Style::new()),
        ]);
    }
    if text.is_empty() {
        lines.push(vec![span("▎ ", bar), span("no lines here", theme.faint)]);
    }
    lines
}
