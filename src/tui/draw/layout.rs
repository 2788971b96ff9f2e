//! Where each pane goes: in two columns if there is room, stacked if not, and one at a time in a small terminal.

use ratatui::layout::Rect;

use super::canvas::{Extent, FRAME};
use crate::text::highlight::Theme;
use crate::tui::Console;
use crate::tui::state::{Pane, Screen};

const TWO_COLUMNS_FROM: u16 = 120;
const WIDEST_LIST: u16 = 90;
const ALL_PANES_FROM: (u16, u16) = (80, 18);

/// How two panes meet, and with that how many cells they have in common.
#[derive(Clone, Copy)]
enum Borders {
    Apart = 0,
    Shared = 1,
}

/// The first `rows` inside a frame, and the rest.
fn cut_top(area: Rect, rows: u16, borders: Borders) -> (Rect, Rect) {
    let height = rows.saturating_add(2).min(area.height);
    let rest = height.saturating_sub(borders as u16);
    (
        Rect { height, ..area },
        Rect {
            y: area.y + rest,
            height: area.height - rest,
            ..area
        },
    )
}

fn cut_left(area: Rect, width: u16, borders: Borders) -> (Rect, Rect) {
    let rest = width - borders as u16;
    (
        Rect { width, ..area },
        Rect {
            x: area.x + rest,
            width: area.width - rest,
            ..area
        },
    )
}

fn share(whole: u16, percent: u32) -> u16 {
    (u32::from(whole) * percent / 100) as u16
}

impl Console {
    pub(super) fn arrange(&self, theme: &Theme, body: Rect) -> Vec<(Pane, Rect)> {
        let screen = self.place.screen;
        let focus = self.place.focus;

        let is_empty = self.action().is_none()
            && (screen != Screen::Timeline || self.timeline.rows.is_empty());
        match screen {
            Screen::Plan if focus != Pane::Detail => self.arrange_plan(theme, body),
            _ if self.is_one_pane(body) || screen == Screen::Plan => vec![(focus, body)],
            _ if is_empty => vec![(Pane::List, body)],
            _ if body.width >= TWO_COLUMNS_FROM => self.arrange_columns(theme, body),
            _ => self.arrange_stack(body),
        }
    }

    fn is_one_pane(&self, body: Rect) -> bool {
        self.is_zoomed || body.width < ALL_PANES_FROM.0 || body.height < ALL_PANES_FROM.1
    }

    fn detail_rows(&self, theme: &Theme, area: Rect) -> u16 {
        let lines = self.detail_lines(
            theme,
            usize::from(area.width - FRAME),
            area.height.into(),
            Extent::Brief,
        );
        lines.len().min(area.height.into()) as u16
    }

    /// Whether there is anything to show below the detail.
    fn has_changes(&self) -> bool {
        let has_changes = match self.place.screen {
            Screen::Timeline => self.timeline.has_changes(),
            _ => self
                .action()
                .is_some_and(|action| action.counts.total() > 0),
        };
        has_changes && self.place.focus != Pane::Detail
    }

    fn arrange_columns(&self, theme: &Theme, body: Rect) -> Vec<(Pane, Rect)> {
        // Two sides of a diff need the room more than the list does.
        let width = if self.diff.wants_split {
            share(body.width, 30)
        } else {
            share(body.width, 44).max(56)
        };
        let (list, right) = cut_left(body, width.min(WIDEST_LIST), Borders::Apart);
        if !self.has_changes() {
            return vec![(Pane::List, list), (Pane::Detail, right)];
        }
        let (detail, below) = cut_top(
            right,
            self.detail_rows(theme, right).max(4).min(right.height / 4),
            Borders::Apart,
        );
        let mut panes = vec![
            (Pane::List, list),
            (Pane::Detail, detail),
            (Pane::Diff, below),
        ];
        if self.place.screen == Screen::Timeline {
            let most = share(
                below.height,
                if self.place.focus == Pane::Files {
                    45
                } else {
                    28
                },
            );
            let rows = self
                .files
                .as_ref()
                .map_or(0, |files| files.rows.len())
                .max(4)
                .min(most.into());
            let (files, diff) = cut_top(below, rows as u16, Borders::Apart);
            panes.splice(2.., [(Pane::Files, files), (Pane::Diff, diff)]);
        }
        panes
    }

    /// The losses take their room from the list, which gets some of it back.
    fn rows_for_further_losses(&self) -> u16 {
        match self.place.screen {
            Screen::Timeline => self.losses().len().saturating_sub(1).min(2) as u16,
            _ => 0,
        }
    }

    fn arrange_stack(&self, body: Rect) -> Vec<(Pane, Rect)> {
        let rows = if self.place.focus == Pane::List {
            share(body.height, 38) + self.rows_for_further_losses()
        } else {
            (body.height / 7).max(3)
        };
        let (list, below) = cut_top(body, rows, Borders::Shared);
        if !self.has_changes() {
            return vec![(Pane::List, list), (Pane::Detail, below)];
        }
        let (detail, below) = cut_top(below, (body.height / 8).max(3), Borders::Shared);
        let mut panes = vec![
            (Pane::List, list),
            (Pane::Detail, detail),
            (Pane::Diff, below),
        ];
        if self.place.screen == Screen::Timeline
            && !(self.diff.wants_split && self.place.focus != Pane::Files)
        {
            let percent = if self.place.focus == Pane::Diff {
                28
            } else {
                40
            };
            let (files, diff) = cut_left(below, share(below.width, percent), Borders::Shared);
            panes.splice(2.., [(Pane::Files, files), (Pane::Diff, diff)]);
        }
        panes
    }

    /// The summary is always in sight, since it is what the person confirms.
    fn arrange_plan(&self, theme: &Theme, body: Rect) -> Vec<(Pane, Rect)> {
        let is_wide = body.width >= TWO_COLUMNS_FROM;
        let borders = if is_wide {
            Borders::Apart
        } else {
            Borders::Shared
        };
        let (summary, below) = cut_top(
            body,
            self.detail_rows(theme, body).min(body.height - 4),
            borders,
        );
        let sheet = self
            .review
            .as_ref()
            .filter(|review| review.error.is_none())
            .and_then(|review| review.sheet.as_ref());
        if sheet.is_none_or(|sheet| sheet.rows.is_empty()) {
            return vec![(Pane::Detail, body)];
        } else if self.is_one_pane(body) {
            return vec![(Pane::Detail, summary), (self.place.focus, below)];
        }
        // In a narrow terminal, the diff needs the room only where there is something to decide.
        let is_routine =
            sheet.is_some_and(|sheet| !sheet.has_remarks) && self.place.focus == Pane::List;
        let percent = if self.diff.wants_split {
            28
        } else if is_routine && !is_wide {
            52
        } else {
            44
        };
        let (steps, diff) = cut_left(below, share(below.width, percent).min(WIDEST_LIST), borders);
        vec![
            (Pane::Detail, summary),
            (Pane::List, steps),
            (Pane::Diff, diff),
        ]
    }
}
