//! The window that says what came of a restore.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, FRAME, Titles};
use super::dialogs::WINDOW_WIDTH;
use super::parts::{Spans, prose};
use super::tally::{Tense, phrases};
use crate::model::Kind;
use crate::text::count;
use crate::text::highlight::Theme;
use crate::tui::Console;
use crate::tui::state::{Deed, Report, homely};

/// Of each of the failures and the warnings.
const MOST_SHOWN: usize = 4;

impl Console {
    pub(super) fn draw_report(&self, canvas: &mut Canvas, body: Rect, report: &Report) {
        let width = WINDOW_WIDTH.min(usize::from(body.width - FRAME - 2));
        let lines = self.report_lines(report, canvas.theme, width);
        let name = if report.is_complete {
            "Done"
        } else {
            "Done in part"
        };
        let titles = Titles {
            name: name.to_owned(),
            beside: vec![Span::raw(report.title.clone())],
            ..Titles::default()
        };
        let area = canvas.window(body, width, lines.len() + 1, titles);
        canvas.lines(area, lines);
    }

    fn report_lines(&self, report: &Report, theme: &Theme, width: usize) -> Vec<Spans> {
        let mut lines = vec![Vec::new()];
        let mut say = |sign, words: &str, style| lines.extend(prose(sign, words, style, width));
        if report.failures.is_empty() {
            for (deed, phrase) in phrases(&report.tally, Tense::Done, theme) {
                let sign = match deed {
                    Deed::CannotBringBack => "✗",
                    Deed::LeaveAlone => "·",
                    _ => "✓",
                };
                say(sign, &phrase.content, phrase.style);
            }
        } else {
            let steps = count(report.failures.len(), "step");
            let words =
                format!("{steps} failed, and the rest is done. Mend the cause and undo again.");
            say("", &words, theme.strong);
        }
        if let Some(folder) = &report.destination {
            let words = format!("into {}", homely(folder, &self.settings));
            say(" ", &words, Style::new());
        }
        let lists = [
            ("✗", &report.failures, theme.danger),
            ("!", &report.warnings, theme.warning),
        ];
        for (sign, list, style) in lists {
            for words in list.iter().take(MOST_SHOWN) {
                say(sign, words, style);
            }
            if list.len() > MOST_SHOWN {
                let words = format!("and {}", count(list.len() - MOST_SHOWN, "other"));
                say(" ", &words, style);
            }
        }
        if let Some(action) = report.action {
            let verb = if report.kind == Kind::Undo {
                "redo"
            } else {
                "undo"
            };
            let words =
                format!("Changed your mind? Press r, or later run `doover {verb} {action}`.");
            say("", "", Style::new());
            say("", &words, theme.muted);
        }
        lines
    }
}
