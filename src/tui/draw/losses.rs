//! The only copies that are gone, kept in sight above the timeline however far down their actions are.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Focus, Titles};
use super::parts::{key_hint, marked, span};
use crate::text::Clock;
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::Screen;

const MOST_ROWS: u16 = 6;
/// With its frame.
const LEFT_TO_THE_TIMELINE: u16 = 6;

impl Console {
    /// Takes its room from the top of the list's, and gives what is left.
    pub(super) fn draw_losses(&mut self, canvas: &mut Canvas, list: Rect) -> Rect {
        let room = list
            .height
            .saturating_sub(LEFT_TO_THE_TIMELINE + 1)
            .min(MOST_ROWS);
        let rows = self.losses().len().min(room.into()) as u16;
        if rows == 0
            || self.place.screen != Screen::Timeline
            || self.timeline.query != self.unfiltered()
        {
            return list;
        }
        let theme = canvas.theme;
        let outer = Rect {
            height: rows + 2,
            ..list
        };
        self.losses_area = canvas.frame(outer, Focus::Elsewhere);
        let losses = self.losses();
        let id_width = losses[0].action.id.to_string().len() + 1;
        for (line, loss) in losses.iter().enumerate().take(rows.into()) {
            let action = &loss.action;
            let mut left = vec![
                span(
                    format!(" {:>id_width$} ", format!("#{}", action.id)),
                    theme.faint,
                ),
                span(format!("{}  ", loss.names), theme.danger),
            ];
            left.extend(marked(&action.command, theme.muted, "", theme));
            let time = span(Clock::Minutes.show(action.started_at), theme.faint);
            canvas.row(self.losses_area, line, left, vec![time]);
        }
        let more = losses.len() - usize::from(rows);
        let titles = Titles {
            name: "Only copies gone".to_owned(),
            beside: Vec::from_iter(
                (more > 0).then(|| span(format!("and {more} earlier"), theme.muted)),
            ),
            right: key_hint(Command::NextLoss, None, theme),
            ..Titles::default()
        };
        canvas.titles(outer, titles, Focus::Elsewhere);
        // The two share a border.
        Rect {
            y: list.y + rows + 1,
            height: list.height - rows - 1,
            ..list
        }
    }
}
