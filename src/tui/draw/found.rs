//! The matches of a search inside content.

use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, Focus, Titles};
use super::parts::{Spans, marked, path_spans, shorten_start, span, width_of};
use crate::model::Action;
use crate::recover::search::{Match, Went};
use crate::text::highlight::Theme;
use crate::text::{Clock, count, number, visible};
use crate::tui::Console;

impl Console {
    pub(super) fn draw_found(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) -> Titles {
        let theme = canvas.theme;
        let found = &mut self.found;
        let shown = found.cursor.show(found.matches.len(), area.height.into());
        for (line, (action, one)) in found.matches[shown.clone()].iter().enumerate() {
            let when = format!("#{}  {}", action.id, Clock::Minutes.show(action.started_at));
            let room = usize::from(area.width).saturating_sub(when.len() + 1);
            let left = match_spans(action, one, &found.text, room, theme);
            canvas.row(area, line, left, vec![span(when, theme.faint)]);
        }
        if !found.matches.is_empty() {
            canvas.select(area, found.cursor.at - shown.start, focus);
        } else if found.text.is_empty() {
            let advice = "Type a word that was in it, such as the name of a function.";
            canvas.explain(
                area,
                "Find the action that added or removed a text.",
                &[advice],
            );
        } else if found.is_done() {
            let headline = format!("No action added or removed “{}”.", found.text);
            canvas.explain(
                area,
                &headline,
                &["A text without capitals is found in any case. Press / to search again."],
            );
        }
        let mut state =
            number(found.matches.len()) + if found.is_done() { " found" } else { " so far" };
        if found.too_large > 0 {
            state += &format!(", {} too large", count(found.too_large, "version"));
        }
        Titles {
            name: "Find text".to_owned(),
            beside: vec![span(visible(&found.text).into_owned(), theme.warning)],
            right: vec![span(state, theme.muted)],
            scroll: (shown, found.matches.len()),
        }
    }
}

fn match_spans(action: &Action, one: &Match, text: &str, width: usize, theme: &Theme) -> Spans {
    let mut spans = vec![match one.went {
        Went::Added => span("+ ", theme.good),
        Went::Removed => span("− ", theme.danger),
    }];
    spans.extend(path_spans(
        &one.subject.label(&action.project),
        width * 2 / 5,
        "",
        theme,
    ));
    spans.push(span(format!(":{}  ", one.line), theme.faint));
    let room = width.saturating_sub(width_of(&spans));
    let excerpt = with_text_in_sight(&String::from_utf8_lossy(&one.excerpt), text, room);
    spans.extend(marked(&excerpt, Style::new(), text, theme));
    spans
}

/// Without as much of its start as would push `text` out of the room.
fn with_text_in_sight(excerpt: &str, text: &str, room: usize) -> String {
    let start = excerpt
        .to_ascii_lowercase()
        .find(&text.to_ascii_lowercase());
    let (before, rest) = excerpt.split_at(start.unwrap_or(0));
    // The last column may be needed to say that the line goes on.
    let for_before = room.saturating_sub(text.width() + 1);
    shorten_start(&before.replace('\t', " "), for_before) + rest
}
