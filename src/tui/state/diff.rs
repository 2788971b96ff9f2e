//! The diff pane: what it shows, how, and how far it is scrolled.

use std::collections::{BTreeSet, HashMap};

use super::{Motion, Preview};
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
    /// The line that the search last stopped at.
    pub found: Option<usize>,
    /// As last drawn: the columns of text on one side, and the rows.
    pub size: (usize, usize),
    paints: HashMap<usize, Vec<Paint>>,
}

impl DiffPane {
    pub(crate) fn show(&mut self, preview: Option<Preview>) {
        let both = self.preview.as_ref().zip(preview.as_ref());
        if both.is_some_and(|(shown, new)| shown.is_same(new)) {
            return;
        }
        let is_new_subject = both
            .is_none_or(|(shown, new)| (&shown.title, shown.caption) != (&new.title, new.caption));
        (self.preview, self.serial, self.found, self.top.1) = (preview, self.serial + 1, None, 0);
        self.paints.clear();
        if is_new_subject {
            let far = self.text().and_then(TextDiff::far_change).unwrap_or(0);
            (self.top, self.pan) = ((0, 0), far.saturating_sub(PAN_STEP as usize));
        }
    }

    pub(crate) fn text(&self) -> Option<&TextDiff> {
        self.preview.as_ref()?.text.as_deref()
    }

    pub(crate) fn is_split(&self) -> bool {
        self.wants_split && self.text().is_some_and(|text| !text.is_one_sided())
    }

    pub(crate) fn rows(&self) -> &[Row] {
        self.text().map_or(&[], |text| text.rows(self.is_split()))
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

    fn row_of(&self, line: usize) -> usize {
        self.rows()
            .iter()
            .position(|row| row.lines().any(|shown| shown == line))
            .unwrap_or(0)
    }

    /// Brings one byte of a line into sight.
    pub(crate) fn reveal(&mut self, line: usize, byte: usize) {
        let width = self.size.0.max(1);
        (self.found, self.top) = (
            Some(line),
            (self.row_of(line), if self.wraps { byte / width } else { 0 }),
        );
        self.pan = if byte + PAN_STEP as usize > width {
            byte.saturating_sub(width / 2)
        } else {
            0
        };
        self.scroll(Motion::Rows(-ROWS_ABOVE_A_MATCH));
    }

    /// Gives whether there was another hunk that way.
    pub(crate) fn step_to_hunk(&mut self, direction: isize) -> bool {
        let (rows, before) = (self.rows(), self.top);
        let is_start = |row: &usize| *row == 0 || matches!(rows[*row], Row::Skipped(_));
        let next = if direction > 0 {
            (before.0 + 1..rows.len()).find(is_start)
        } else {
            (0..before.0).rfind(is_start)
        };
        self.top = next.map_or(before, |row| (row, 0));
        self.scroll(Motion::Rows(0));
        self.top != before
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
