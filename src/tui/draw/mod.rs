//! From state to a frame. Drawing only ever touches the rows that are on screen.

mod bars;
mod canvas;
mod detail;
mod dialogs;
mod diff;
mod files;
mod flags;
mod found;
mod group;
mod header;
mod layout;
mod lists;
mod losses;
mod overlaps;
mod parts;
mod picture;
mod plan;
mod report;
mod rows;
mod steps;
mod tally;
mod timeline;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::Console;
use super::state::{Pane, Screen};
use canvas::{Canvas, Focus, Titles};

const SMALLEST: (u16, u16) = (36, 10);

impl Console {
    pub fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area();
        let theme = self.theme.clone();
        let canvas = &mut Canvas {
            buffer: frame.buffer_mut(),
            theme: &theme,
        };
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            if let Some(review) = &mut self.review {
                review.is_shown = false;
            }
            let needs = format!("needs {}×{}", SMALLEST.0, SMALLEST.1);
            return canvas.centre(
                area,
                vec![Line::from("Too small"), needs.into(), "q quits".into()],
            );
        }
        let [header, body, footer] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
        ])
        .areas(area);
        if self.place.focus != Pane::Detail {
            self.detail_top = 0;
        }
        self.draw_panes(canvas, body);
        self.draw_header(canvas, header);
        let cursor = self.draw_footer(canvas, footer);
        self.draw_dialog(canvas, body);
        self.draw_notice(canvas, body);
        if let Some(cursor) = cursor {
            frame.set_cursor_position(cursor);
        }
        self.load();
    }

    fn focus_of(&self, pane: Pane) -> Focus {
        if pane == self.place.focus {
            Focus::Here
        } else {
            Focus::Elsewhere
        }
    }

    fn draw_panes(&mut self, canvas: &mut Canvas, body: Rect) {
        let mut panes = self.arrange(canvas.theme, body);
        self.losses_area = Rect::ZERO;
        if let Some((_, list)) = panes.iter_mut().find(|(pane, _)| *pane == Pane::List) {
            *list = self.draw_losses(canvas, *list);
        }
        // Where panes share a border, it is the focused one's.
        panes.sort_by_key(|(pane, _)| *pane == self.place.focus);
        self.areas = panes
            .iter()
            .map(|(pane, area)| (*pane, canvas.frame(*area, self.focus_of(*pane))))
            .collect();
        for ((pane, outer), (_, inner)) in panes.into_iter().zip(self.areas.clone()) {
            let focus = self.focus_of(pane);
            let titles: Titles = match (pane, self.place.screen) {
                (Pane::List, Screen::Timeline) => self.draw_timeline(canvas, inner, focus),
                (Pane::List, Screen::Lost) => self.draw_lost(canvas, inner, focus),
                (Pane::List, Screen::Found) => self.draw_found(canvas, inner, focus),
                (Pane::List, Screen::History) => self.draw_versions(canvas, inner, focus),
                (Pane::List, Screen::Plan) => self.draw_steps(canvas, inner, focus),
                (Pane::Detail, _) => self.draw_detail(canvas, inner),
                (Pane::Files, _) => self.draw_files(canvas, inner, focus),
                (Pane::Diff, _) => self.draw_diff(canvas, inner),
            };
            canvas.titles(outer, titles, focus);
        }
    }
}
