//! The diff pane: what it shows, how, and how far it is scrolled.

use std::collections::{BTreeSet, HashMap};

use super::{Motion, Preview};
use crate::text::diff::{Line, LineKind};
use crate::text::highlight::{self, Paint, Row, TextDiff};

/// Lines are painted this many at a time.
pub(crate) const PAINT_PAGE: usize = 128;
const MOST_PAGES_KEPT: usize = 64;
const PAN_STEP: isize = 16;
const ROWS_ABOVE_A_MATCH: isize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Compare {
    #[default]
    BeforeAfter,
    AfterNow,
    BeforeNow,
    /// The whole file, compared with nothing.
    Before,
    After,
}

/// A row, and with wrapping a piece of it.
type Spot = (usize, usize);

#[derive(Default)]
pub(crate) struct DiffPane {
    pub preview: Option<Preview>,
    /// Grows with each new preview, to tell which one a page of paint is for.
    pub serial: u64,
    pub compare: Compare,
    pub wants_split: bool,
    pub wraps: bool,
    pub top: Spot,
    pub pan: usize,
    /// The hunk that a mark would be put on. It is always in sight.
    pub hunk: usize,
    /// The line that the search last stopped at.
    pub found: Option<usize>,
    /// As last drawn: the columns of text on one side, and the rows.
    pub size: (usize, usize),
    paints: HashMap<usize, Vec<Paint>>,
}

impl Compare {
    pub(crate) fn caption(self) -> &'static str {
        match self {
            Self::BeforeAfter => "before → after",
            Self::AfterNow => "after → now",
            Self::BeforeNow => "before → now",
            Self::Before => "whole file, before",
            Self::After => "whole file, after",
        }
    }

    /// The two that are compared. For a whole file, both are the same.
    pub(crate) fn sides<T: Clone>(self, before: T, after: T, now: T) -> [T; 2] {
        match self {
            Self::BeforeAfter => [before, after],
            Self::AfterNow => [after, now],
            Self::BeforeNow => [before, now],
            Self::Before => [before.clone(), before],
            Self::After => [after.clone(), after],
        }
    }

    pub(crate) fn next(self) -> Self {
        match self {
            Self::BeforeAfter => Self::AfterNow,
            Self::AfterNow => Self::BeforeNow,
            _ => Self::BeforeAfter,
        }
    }

    pub(crate) fn next_whole(self) -> Self {
        match self {
            Self::Before => Self::After,
            Self::After => Self::BeforeAfter,
            _ => Self::Before,
        }
    }
}

impl DiffPane {
    pub(crate) fn show(&mut self, preview: Option<Preview>) {
        let both = self.preview.as_ref().zip(preview.as_ref());
        if both.is_some_and(|(shown, new)| shown.is_same(new)) {
            return;
        }
        let is_new_subject = both
            .is_none_or(|(shown, new)| (&shown.title, shown.caption) != (&new.title, new.caption));
        self.preview = preview;
        self.serial += 1;
        self.found = None;
        self.top.1 = 0;
        self.paints.clear();
        if is_new_subject {
            let far = self.text().and_then(TextDiff::far_change).unwrap_or(0);
            self.top = (0, 0);
            self.hunk = 0;
            self.pan = far.saturating_sub(PAN_STEP as usize);
        }
    }

    pub(crate) fn text(&self) -> Option<&TextDiff> {
        self.preview.as_ref()?.text.as_deref()
    }

    pub(crate) fn is_split(&self) -> bool {
        self.wants_split && self.text().is_some_and(|text| !text.is_one_sided())
    }

    pub(crate) fn rows(&self) -> &[Row] {
        match self.text() {
            Some(text) if self.is_split() => &text.split,
            Some(text) => &text.unified,
            None => &[],
        }
    }

    pub(crate) fn height_of(&self, row: usize) -> usize {
        let Some(text) = self.text().filter(|_| self.wraps) else {
            return 1;
        };
        self.rows()[row]
            .lines()
            .map(|line| highlight::piece_count(text.text(line), self.size.0))
            .max()
            .unwrap_or(1)
    }

    fn moved(&self, (mut row, piece): Spot, by: isize) -> Spot {
        let Some(last) = self.rows().len().checked_sub(1) else {
            return (0, 0);
        };
        row = row.min(last);
        let mut piece = piece as isize + by;
        while piece < 0 && row > 0 {
            row -= 1;
            piece += self.height_of(row) as isize;
        }
        while piece >= self.height_of(row) as isize && row < last {
            piece -= self.height_of(row) as isize;
            row += 1;
        }
        (row, (piece.max(0) as usize).min(self.height_of(row) - 1))
    }

    pub(crate) fn scroll(&mut self, motion: Motion) {
        let end = self
            .rows()
            .len()
            .checked_sub(1)
            .map_or((0, 0), |last| (last, self.height_of(last) - 1));
        let lowest = self.moved(end, 1 - self.size.1.max(1) as isize);
        self.top = match motion {
            Motion::First => (0, 0),
            Motion::Last => lowest,
            _ => self.moved(self.top, motion.rows(self.size.1)).min(lowest),
        };
        if let Some(text) = self.text() {
            let first = text.hunk_of(self.first_line());
            let last = self
                .on_screen()
                .last()
                .map_or(first, |line| text.hunk_of(line));
            self.hunk = self.hunk.clamp(first, last);
        }
    }

    fn on_screen(&self) -> impl Iterator<Item = usize> {
        self.rows()
            .iter()
            .skip(self.top.0)
            .take(self.size.1)
            .flat_map(|row| row.lines())
    }

    pub(crate) fn first_line(&self) -> usize {
        self.on_screen().next().unwrap_or(0)
    }

    pub(crate) fn pan_by(&mut self, direction: isize) {
        let longest = self
            .text()
            .and_then(|text| self.on_screen().map(|line| text.text(line).len()).max());
        self.pan = self
            .pan
            .saturating_add_signed(direction * PAN_STEP)
            .min(longest.unwrap_or(0));
    }

    pub(crate) fn toggle_split(&mut self) {
        let line = (self.top.0 > 0).then(|| self.first_line());
        self.wants_split = !self.wants_split;
        self.top = (line.map_or(0, |line| self.row_of(line)), 0);
    }

    pub(crate) fn toggle_wrap(&mut self) {
        self.wraps = !self.wraps;
        self.top.1 = 0;
    }

    fn row_of(&self, line: usize) -> usize {
        self.rows()
            .iter()
            .position(|row| row.lines().any(|shown| shown == line))
            .unwrap_or(0)
    }

    /// Brings one byte of a line into sight.
    pub(crate) fn reveal(&mut self, line: usize, byte: usize) {
        let width = self.size.0.max(1);
        self.found = Some(line);
        self.top = (self.row_of(line), if self.wraps { byte / width } else { 0 });
        self.pan = if byte + PAN_STEP as usize > width {
            byte.saturating_sub(width / 2)
        } else {
            0
        };
        self.scroll(Motion::Rows(-ROWS_ABOVE_A_MATCH));
    }

    /// Brings into sight the added or removed line that has this number. Rows have no numbers, so there it is the first
    /// with the text.
    pub(crate) fn reveal_change(&mut self, kind: LineKind, number: usize, sought: &str) {
        let Some(text) = self.text() else { return };
        let number_of = |line: &Line| {
            if kind == LineKind::Added {
                line.new_number
            } else {
                line.old_number
            }
        };
        let sought = sought.to_ascii_lowercase();
        let byte_in =
            |line| memchr::memmem::find(&text.text(line).to_ascii_lowercase(), sought.as_bytes());
        let line = match self
            .preview
            .as_ref()
            .and_then(|preview| preview.rows.as_ref())
        {
            Some(_) => (0..text.lines.len()).find(|line| byte_in(*line).is_some()),
            None => text
                .lines
                .iter()
                .position(|line| number_of(line) >= Some(number)),
        };
        if let Some(line) = line {
            self.reveal(line, byte_in(line).unwrap_or(0));
        }
    }

    /// Gives whether there was another hunk that way.
    pub(crate) fn step_to_hunk(&mut self, direction: isize) -> bool {
        let next = self.hunk.checked_add_signed(direction);
        let first_line = next.and_then(|hunk| Some(self.text()?.hunks.get(hunk)?.0));
        let Some((hunk, first_line)) = next.zip(first_line) else {
            return false;
        };
        self.hunk = hunk;
        // The row above a hunk says how much is left out.
        self.top = (self.row_of(first_line).saturating_sub(1), 0);
        self.scroll(Motion::Rows(0));
        true
    }

    pub(crate) fn paint(&self, line: usize) -> Option<&Paint> {
        self.paints
            .get(&(line / PAINT_PAGE))?
            .get(line % PAINT_PAGE)
    }

    /// The first page that is on screen or close below it and has no paint.
    pub(crate) fn page_to_paint(&self) -> Option<usize> {
        let near = self
            .rows()
            .iter()
            .skip(self.top.0)
            .take(self.size.1 + PAINT_PAGE)
            .flat_map(|row| row.lines());
        near.map(|line| line / PAINT_PAGE)
            .find(|page| !self.paints.contains_key(page))
    }

    pub(crate) fn add_paint(&mut self, page: usize, paints: Vec<Paint>) {
        if self.paints.len() >= MOST_PAGES_KEPT {
            let shown: BTreeSet<_> = self.on_screen().map(|line| line / PAINT_PAGE).collect();
            self.paints.retain(|page, _| shown.contains(page));
        }
        self.paints.insert(page, paints);
    }
}
