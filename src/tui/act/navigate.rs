//! Moving within panes, between them, and between screens.

use crate::recover::browse::Query;
use crate::tui::Console;
use crate::tui::state::{Cursor, Files, Motion, Pane, Place, Screen, Tone, Versions};
use crate::tui::work::Lane;

impl Console {
    /// The cursor of a pane that is a plain list, with the list's length.
    pub(super) fn list_of(&mut self, pane: Pane) -> Option<(&mut Cursor, usize)> {
        match (pane, self.place.screen) {
            (Pane::Files, _) => self
                .files
                .as_mut()
                .map(|files| (&mut files.cursor, files.rows.len())),
            (Pane::Detail | Pane::Diff, _) => None,
            (_, Screen::Timeline) => Some((&mut self.timeline.cursor, self.timeline.rows.len())),
            (_, Screen::Lost) => {
                Some((&mut self.lost.cursor, self.lost.page.as_ref()?.files.len()))
            }
            (_, Screen::Found) => Some((&mut self.found.cursor, self.found.matches.len())),
            (_, Screen::History) => self
                .versions
                .as_mut()
                .map(|versions| (&mut versions.cursor, versions.list.len())),
            (_, Screen::Plan) => {
                let review = self.review.as_mut()?;
                Some((&mut review.cursor, review.sheet.as_ref()?.rows.len()))
            }
        }
    }

    pub(super) fn go(&mut self, pane: Pane, motion: Motion) {
        match (pane, self.place.screen) {
            (Pane::Diff, _) => self.diff.scroll(motion),
            (Pane::Detail, _) => {
                let height = self
                    .areas
                    .iter()
                    .find(|(drawn, _)| *drawn == pane)
                    .map_or(0, |(_, area)| area.height);
                self.detail_top = self
                    .detail_top
                    .saturating_add_signed(motion.rows(height.into()));
            }
            (Pane::List, Screen::Timeline) => self.timeline.go(motion),
            (Pane::List, Screen::Lost) if motion == Motion::Last => {
                self.lost
                    .with_whole_list(|lost| lost.cursor.at = lost.files().len().saturating_sub(1));
            }
            _ => {
                if let Some((cursor, len)) = self.list_of(pane) {
                    cursor.go(motion, len);
                }
            }
        }
    }

    fn panes_in_use(&self) -> Vec<Pane> {
        let has_files = self.timeline.has_changes();
        let is_in_use = |pane: &Pane| match pane {
            Pane::Files | Pane::Diff if self.place.screen == Screen::Timeline => has_files,
            _ => true,
        };
        self.place
            .screen
            .panes()
            .iter()
            .copied()
            .filter(is_in_use)
            .collect()
    }

    pub(super) fn cycle_panes(&mut self, direction: isize) {
        let panes = self.panes_in_use();
        let at = panes
            .iter()
            .position(|pane| *pane == self.place.focus)
            .unwrap_or(0);
        self.place.focus =
            panes[(at as isize + direction).rem_euclid(panes.len() as isize) as usize];
    }

    /// Passes over the detail, unless there is nothing else to go to.
    pub(super) fn go_sideways(&mut self, direction: isize) {
        let mut panes = self.panes_in_use();
        if panes.len() > 2 {
            panes.retain(|pane| *pane != Pane::Detail);
        }
        let at = panes
            .iter()
            .position(|pane| *pane == self.place.focus)
            .unwrap_or(0);
        self.place.focus = panes[at.saturating_add_signed(direction).min(panes.len() - 1)];
    }

    pub(super) fn go_in(&mut self) {
        let has_folded = match (self.place.screen, self.place.focus) {
            (Screen::Timeline, Pane::List) => self.timeline.toggle_fold(),
            (_, Pane::Files) => self.files.as_mut().is_some_and(Files::toggle_fold),
            _ => false,
        };
        match self.place.focus {
            _ if has_folded => {}
            Pane::Diff | Pane::Detail => self.is_zoomed = !self.is_zoomed,
            _ => self.go_sideways(1),
        }
        if self.place.screen == Screen::Plan {
            self.say(Tone::Hint, "Enter never writes. Press y to apply the plan.");
        }
    }

    /// Takes one step back from wherever the person is.
    pub(super) fn go_out(&mut self) {
        let Place { screen, focus } = self.place;
        let unfiltered = self.unfiltered();
        match screen {
            _ if self.is_zoomed => self.is_zoomed = false,
            _ if !self.sought.is_empty() => self.sought.clear(),
            _ if focus == Pane::Detail => self.place.focus = Pane::List,
            _ if focus != Pane::List => self.go_sideways(-1),
            Screen::Plan => self.close_review(),
            Screen::History => {
                if let Some(versions) = self.versions.take() {
                    self.move_to(versions.came_from);
                }
            }
            Screen::Lost if !self.lost.sought.is_empty() => self.lost.search(""),
            Screen::Lost if !self.lost.marks.is_empty() => self.lost.marks.clear(),
            Screen::Lost | Screen::Found => self.switch_to(Screen::Timeline),
            Screen::Timeline if self.marked_files() + self.timeline.marks.len() > 0 => {
                self.clear_marks()
            }
            Screen::Timeline if self.timeline.query != unfiltered => {
                self.timeline.set_query(unfiltered)
            }
            Screen::Timeline => self.say(
                Tone::Hint,
                "There is nothing to go back to. Press q to quit.",
            ),
        }
    }

    /// The timeline's query with nothing but the choice of project.
    pub(in crate::tui) fn unfiltered(&self) -> Query {
        let mut query = Query::default();
        query
            .filter
            .project
            .clone_from(&self.timeline.query.filter.project);
        query
    }

    pub(super) fn move_to(&mut self, place: Place) {
        if place.screen != self.place.screen {
            self.diff.show(None);
            [Lane::Preview, Lane::List, Lane::Search]
                .into_iter()
                .for_each(|lane| self.workers.cancel(lane));
        }
        self.place = place;
        self.is_zoomed = false;
    }

    pub(super) fn switch_to(&mut self, screen: Screen) {
        self.versions = None;
        self.move_to(Place {
            screen,
            focus: Pane::List,
        });
        if screen == Screen::Lost {
            self.look_again();
        }
    }

    /// From a match, it opens on the match's action.
    pub(super) fn open_timeline(&mut self) {
        if let Some(action) = self.action().filter(|_| self.place.screen == Screen::Found) {
            self.timeline.reveal(action.id);
        }
        self.switch_to(Screen::Timeline);
    }

    pub(super) fn open_history(&mut self) {
        let of_group = self.timeline.group().map(|(_, newest)| newest);
        let Some((path, action)) = self.path().zip(self.action().or(of_group)) else {
            return;
        };
        self.versions = Some(Versions {
            path: path.to_owned(),
            project: action.project.clone(),
            list: Vec::new(),
            cursor: Cursor::default(),
            shows_steps: false,
            came_from: self.place,
        });
        self.move_to(Place {
            screen: Screen::History,
            focus: Pane::List,
        });
    }

    pub(super) fn step_to_file(&mut self, direction: isize) {
        match (self.place.screen, &mut self.files) {
            (Screen::Timeline, Some(files)) => {
                if !files.step_to_file(direction) {
                    self.say(Tone::Hint, "There is no further file that way.");
                }
            }
            _ => self.go(Pane::List, Motion::Rows(direction)),
        }
    }
}
