//! What every pane is drawn on: frames, their titles, and rows.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::symbols::merge::MergeStrategy;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::parts::{Spans, fit, prose, shorten_start, span, width_of};
use crate::text::highlight::Theme;

/// The columns that a frame and its padding take.
pub(super) const FRAME: u16 = 4;

/// What stands beside a title is left out sooner than cut to less than this.
const SHORTEST_BESIDE: usize = 16;

/// Less of a pane than this beside a window is only scraps of words, so the window takes the whole width.
const NARROWEST_BESIDE: usize = 10;

/// Whether the keys go to a pane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    Here,
    Elsewhere,
}

/// How much of its text a pane gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// It has to share its room.
    Brief,
    Full,
}

/// What a pane has on its frame.
#[derive(Default)]
pub(super) struct Titles {
    pub name: String,
    pub beside: Spans,
    pub right: Spans,
    /// The rows on screen, and how many there are.
    pub scroll: (Range<usize>, usize),
}

pub(super) struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
}

impl Canvas<'_> {
    /// Gives the room inside.
    pub(super) fn frame(&mut self, area: Rect, focus: Focus) -> Rect {
        let style = if focus == Focus::Here {
            self.theme.focused_border
        } else {
            self.theme.border
        };
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .merge_borders(MergeStrategy::Fuzzy);
        block
            .border_style(Style::reset().patch(style))
            .render(area, self.buffer);
        area.inner(Margin::new(FRAME / 2, 1))
    }

    /// A frame over the middle of `area`, with room for so many columns and rows.
    pub(super) fn window(
        &mut self,
        area: Rect,
        width: usize,
        height: usize,
        titles: Titles,
    ) -> Rect {
        self.buffer
            .set_style(area, Style::reset().patch(self.theme.border));
        let wanted = width + usize::from(FRAME + 2);
        let width = if wanted + 2 * NARROWEST_BESIDE > area.width.into() {
            area.width
        } else {
            wanted as u16
        };
        let height = (height + 2).min(area.height.into()) as u16;
        let outer = Rect::new(
            area.x + (area.width - width) / 2,
            area.y + (area.height - height) / 2,
            width,
            height,
        );
        Clear.render(
            outer.outer(Margin::new(1, 0)).intersection(area),
            self.buffer,
        );
        let inner = self.frame(outer, Focus::Here);
        self.titles(outer, titles, Focus::Here);
        inner.inner(Margin::new(1, 0))
    }

    pub(super) fn titles(&mut self, outer: Rect, titles: Titles, focus: Focus) {
        let room = usize::from(outer.width.saturating_sub(FRAME + 2));
        let name = shorten_start(&titles.name, room);
        let right_width = Some(width_of(&titles.right))
            .filter(|width| *width > 0 && name.width() + width + 3 <= room);
        let room = room - right_width.map_or(0, |width| width + 3);
        let has_beside = !titles.beside.is_empty()
            && name.width() + 2 + width_of(&titles.beside).min(SHORTEST_BESIDE) <= room;
        let mut left = vec![span(
            name,
            if focus == Focus::Here {
                self.theme.focused_title
            } else {
                self.theme.strong
            },
        )];
        left.extend(
            [Span::raw("  ")]
                .into_iter()
                .chain(titles.beside)
                .filter(|_| has_beside),
        );
        let left = fit(left, room);
        let mut put = |x: u16, spans: Spans| {
            let padded: Line = [Span::raw(" ")]
                .into_iter()
                .chain(spans)
                .chain([Span::raw(" ")])
                .collect();
            self.buffer
                .set_line(x, outer.y, &padded.style(Style::reset()), outer.width);
        };
        if !titles.name.is_empty() {
            put(outer.x + 1, left);
        }
        if let Some(width) = right_width {
            put(outer.right() - width as u16 - 3, titles.right);
        }
        self.thumb(outer, titles.scroll, focus);
    }

    fn thumb(&mut self, outer: Rect, (shown, all): (Range<usize>, usize), focus: Focus) {
        let track = usize::from(outer.height.saturating_sub(2));
        if shown.len() >= all || track == 0 {
            return;
        }
        let length = (track * shown.len() / all).max(1);
        let start = ((track - length) * shown.start / (all - shown.len())).min(track - length);
        let style = Style::reset().patch(if focus == Focus::Here {
            self.theme.focused_border
        } else {
            self.theme.faint
        });
        (start..start + length).for_each(|y| {
            self.buffer
                .set_string(outer.right() - 1, outer.y + 1 + y as u16, "┃", style)
        });
    }

    /// `left` gives way to `right` if both do not fit.
    pub(super) fn row(&mut self, area: Rect, line: usize, left: Spans, right: Spans) {
        if line >= area.height.into() {
            return;
        }
        let y = area.y + line as u16;
        let right = fit(right, area.width.into());
        let taken = width_of(&right) as u16;
        let room = area
            .width
            .saturating_sub(if taken > 0 { taken + 1 } else { 0 });
        self.buffer
            .set_line(area.x, y, &fit(left, room.into()).into(), room);
        self.buffer
            .set_line(area.right() - taken, y, &right.into(), taken);
    }

    /// The bar in the margin tells the selected row even without colour.
    pub(super) fn select(&mut self, area: Rect, line: usize, focus: Focus) {
        let row = Rect {
            y: area.y + line as u16,
            height: 1,
            ..area
        }
        .intersection(area);
        if !row.is_empty() {
            let (band, bar) = match focus {
                Focus::Here => (self.theme.selection, self.theme.accent),
                Focus::Elsewhere => (self.theme.idle_selection, self.theme.faint),
            };
            self.buffer.set_string(row.x - 1, row.y, "▌", bar);
            // A match of the search keeps its own background.
            for position in row
                .outer(Margin::new(1, 0))
                .intersection(self.buffer.area)
                .positions()
            {
                if self.buffer[position].bg == Color::Reset {
                    self.buffer[position].set_style(band);
                }
            }
        }
    }

    pub(super) fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Spans>) {
        lines
            .into_iter()
            .take(area.height.into())
            .enumerate()
            .for_each(|(at, line)| self.row(area, at, line, Vec::new()));
    }

    pub(super) fn centre(&mut self, area: Rect, lines: Vec<Line>) {
        let top = area.height.saturating_sub(lines.len() as u16) / 2;
        lines
            .into_iter()
            .zip(area.rows().skip(top.into()))
            .for_each(|(line, row)| line.centered().render(row, self.buffer));
    }

    /// For a pane with nothing in it: what that means, and what to do.
    pub(super) fn explain(&mut self, area: Rect, headline: &str, advice: &[&str]) {
        let width = usize::from(area.width).min(64);
        let advice = advice.iter().flat_map(|text| {
            [Vec::new()]
                .into_iter()
                .chain(prose("", text, self.theme.muted, width))
        });
        self.centre(
            area,
            prose("", headline, self.theme.strong, width)
                .into_iter()
                .chain(advice)
                .map(Line::from)
                .collect(),
        );
    }
}
