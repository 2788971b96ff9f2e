//! A place in a list, and the part of the list that is on screen.

use std::ops::Range;

/// Rows kept in sight on either side of the cursor, where there is room.
const MARGIN: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    Rows(isize),
    HalfPages(isize),
    First,
    Last,
}

impl Motion {
    pub(crate) fn rows(self, height: usize) -> isize {
        match self {
            Self::Rows(rows) => rows,
            Self::HalfPages(halves) => halves * (height as isize / 2).max(1),
            Self::First => isize::MIN,
            Self::Last => isize::MAX,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    pub at: usize,
    pub top: usize,
    /// As last drawn.
    pub height: usize,
}

impl Cursor {
    pub(crate) fn go(&mut self, motion: Motion, len: usize) {
        self.at = self
            .at
            .saturating_add_signed(motion.rows(self.height))
            .min(len.saturating_sub(1));
    }

    /// Scrolls as little as will show the cursor, and gives the rows to draw.
    pub(crate) fn show(&mut self, len: usize, height: usize) -> Range<usize> {
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        self.height = height;
        self.at = self.at.min(len.saturating_sub(1));
        self.top = self
            .top
            .max((self.at + margin + 1).saturating_sub(height))
            .min(self.at.saturating_sub(margin));
        self.top = self.top.min(len.saturating_sub(height));
        self.on_screen(len)
    }

    pub(crate) fn on_screen(&self, len: usize) -> Range<usize> {
        self.top.min(len)..(self.top + self.height).min(len)
    }
}
