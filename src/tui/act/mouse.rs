//! The mouse scrolls whichever pane it is over, and selects. It never confirms anything.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Margin, Position};

use crate::store::journal::Towards;
use crate::tui::Console;
use crate::tui::state::{Dialog, Motion, Pane, Screen};

const LINES_A_NOTCH: isize = 3;

impl Console {
    /// Gives whether it did anything.
    pub(super) fn point(&mut self, mouse: MouseEvent) -> bool {
        let direction = match mouse.kind {
            MouseEventKind::ScrollDown => 1,
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::Down(MouseButton::Left) => 0,
            _ => return false,
        };
        if let Some(Dialog::Help { top }) = &mut self.dialog {
            *top = top.saturating_add_signed(direction * LINES_A_NOTCH);
            return true;
        }
        let position = Position::new(mouse.column, mouse.row);
        if direction == 0 && self.dialog.is_none() && self.losses_area.contains(position) {
            let row = usize::from(mouse.row - self.losses_area.y);
            if let Some(loss) = self.losses().get(row) {
                self.go_to_loss(loss.action.id);
                self.is_touched = true;
            }
            return true;
        }
        let under = self
            .areas
            .iter()
            .find(|(_, area)| area.outer(Margin::new(1, 0)).contains(position));
        let Some(&(pane, area)) = under.filter(|_| self.dialog.is_none() && !self.is_writing())
        else {
            return false;
        };
        self.notice = None;
        self.is_touched = true;
        match (direction, pane) {
            (0, _) => self.click(pane, usize::from(mouse.row - area.y)),
            (_, Pane::Diff | Pane::Detail) => {
                self.go(pane, Motion::Rows(direction * LINES_A_NOTCH))
            }
            _ => self.go(pane, Motion::Rows(direction)),
        }
        true
    }

    /// A second click on a folder or a fold opens it.
    fn click(&mut self, pane: Pane, line: usize) {
        self.place.focus = pane;
        let is_timeline = (self.place.screen, pane) == (Screen::Timeline, Pane::List);
        let Some((cursor, len)) = self.list_of(pane) else {
            return;
        };
        match cursor.top + line {
            row if row >= len => {}
            row if row != cursor.at && is_timeline => {
                self.timeline.select_near(row, Towards::Older)
            }
            row if row != cursor.at => cursor.at = row,
            _ if is_timeline => drop(self.timeline.toggle_fold()),
            _ if pane == Pane::Files
                && let Some(files) = &mut self.files =>
            {
                _ = files.toggle_fold()
            }
            _ => {}
        }
    }
}
