//! The timeline's rows.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, Focus, Titles};
use super::flags::{Flag, count_spans, flags_of};
use super::parts::{Spans, join, marked, span, width_of};
use crate::model::Action;
use crate::recover::browse::Only;
use crate::text::highlight::Theme;
use crate::text::{Clock, count, visible};
use crate::tui::Console;
use crate::tui::state::{Group, TimelineRow, homely};

/// In a narrower list, flags are signs without their words.
const WORDS_FROM: u16 = 52;

impl Console {
    pub(super) fn draw_timeline(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        focus: Focus,
    ) -> Titles {
        self.timeline.set_height(area.height);
        let shown = self
            .timeline
            .cursor
            .show(self.timeline.rows.len(), area.height.into());
        let theme = canvas.theme;
        let timeline = &self.timeline;
        let id_width = timeline
            .window
            .actions
            .first()
            .map_or(0, |newest| newest.id.to_string().len() + 1);
        for (line, row) in timeline.rows[shown.clone()].iter().enumerate() {
            let (left, right) = match row {
                TimelineRow::Space => continue,
                TimelineRow::Heading(Group::Session, at) => {
                    session_row(&timeline.window.actions[*at], area.width, theme)
                }
                TimelineRow::Heading(Group::Prompt, at) => {
                    self.prompt_row(&timeline.window.actions[*at], area.width, theme)
                }
                TimelineRow::Action(at) => {
                    self.action_row(&timeline.window.actions[*at], id_width, area.width, theme)
                }
                TimelineRow::Fold(range) => {
                    let has_noise = timeline.window.actions[range.clone()]
                        .iter()
                        .any(|action| action.counts.noise > 0);
                    let but = if has_noise { " but noise" } else { "" };
                    let words = format!(
                        " {:>id_width$} {} that changed nothing{but}",
                        "▸",
                        count(range.len(), "command")
                    );
                    (vec![span(words, theme.faint)], Vec::new())
                }
            };
            canvas.row(area, line, left, right);
        }
        if !timeline.rows.is_empty() {
            canvas.select(area, timeline.cursor.at - shown.start, focus);
        } else if timeline.is_loaded {
            self.explain_empty_timeline(canvas, area);
        }
        let marks = timeline.marks.len();
        Titles {
            name: "Timeline".to_owned(),
            beside: self.filter_words(theme),
            right: Vec::from_iter(
                (marks > 0).then(|| span(format!("● {marks} marked"), theme.accent)),
            ),
            scroll: (shown, timeline.rows.len()),
        }
    }

    fn prompt_row(&self, action: &Action, width: u16, theme: &Theme) -> (Spans, Spans) {
        let left = match &action.prompt {
            Some((_, text)) => marked(text, theme.strong, "", theme),
            None if action.kind.is_restore() => vec![span("Taken back", theme.strong)],
            None => vec![span("No prompt on record", theme.muted)],
        };
        let project = action
            .project
            .file_name()
            .filter(|_| self.timeline.query.filter.project.is_none());
        let project = project
            .map(|name| format!("{} · ", visible(&name.to_string_lossy())))
            .unwrap_or_default();
        let who = if width >= WORDS_FROM {
            format!("{project}{} · ", visible(&action.agent))
        } else {
            project
        };
        (
            left,
            vec![span(
                format!(" {who}{}", Clock::Minutes.show(action.started_at)),
                theme.faint,
            )],
        )
    }

    fn action_row(
        &self,
        action: &Action,
        id_width: usize,
        width: u16,
        theme: &Theme,
    ) -> (Spans, Spans) {
        let mut flags: Vec<_> = flags_of(action, self.timeline.standing(action.id))
            .into_iter()
            .map(|(flag, _)| flag)
            .collect();
        flags.dedup();
        flags.retain(|flag| *flag != Flag::Remark);
        let is_quiet = matches!(
            flags.first(),
            Some(Flag::Undone | Flag::Redone | Flag::AsBefore | Flag::Denied)
        ) || flags.is_empty() && action.counts.notable() == 0;
        let mark = if self.timeline.marks.contains(&action.id) {
            "●"
        } else {
            " "
        };
        let mut left = vec![
            span(mark, theme.accent),
            span(
                format!("{:>id_width$} ", format!("#{}", action.id)),
                theme.faint,
            ),
        ];
        left.extend(marked(
            &action.command,
            if is_quiet { theme.muted } else { Style::new() },
            &self.sought,
            theme,
        ));

        (left, counts_and_flags(action, &flags, width, theme))
    }

    fn filter_words(&self, theme: &Theme) -> Spans {
        let query = &self.timeline.query;
        let words = [
            query
                .filter
                .agent
                .as_deref()
                .map(|agent| visible(agent).into_owned()),
            (query.only != Only::Any).then(|| query.only.words().to_owned()),
            query
                .filter
                .oldest
                .map(|_| format!("since {}", visible(&self.timeline.since))),
            query
                .filter
                .path
                .as_deref()
                .map(|path| homely(path, &self.settings)),
        ];
        let words: Vec<_> = words.into_iter().flatten().collect();
        Vec::from_iter(
            (!words.is_empty())
                .then(|| span(format!("only: {}", words.join(" · ")), theme.warning)),
        )
    }

    fn explain_empty_timeline(&self, canvas: &mut Canvas, area: Rect) {
        if self.timeline.query != self.unfiltered() {
            return canvas.explain(
                area,
                "No action matches the filter.",
                &["Press f to change the filter, or Esc to clear it."],
            );
        }
        let first = match self
            .overview
            .as_ref()
            .map(|overview| &overview.hook_trouble)
        {
            Some(Some((_, remedy))) => remedy,
            Some(None) => {
                "The hooks are in place. What your agent does will appear here as it happens."
            }
            None => return,
        };
        canvas.explain(
            area,
            "Nothing is on record yet.",
            &[first, "`doover demo` stages an incident to practise on."],
        );
    }
}

/// The first flag is spelt out, and the others are signs. That it can be undone goes without saying beside them.
fn counts_and_flags(action: &Action, flags: &[Flag], width: u16, theme: &Theme) -> Spans {
    let has_words = width >= WORDS_FROM;
    let column = if has_words { Flag::WIDEST } else { 3 };
    let mut before = Vec::new();
    let mut signs = Spans::new();
    for (nth, flag) in flags.iter().enumerate() {
        let (sign, words, style) = flag.look(theme);
        if nth == 0 {
            let is_calm = matches!(flag, Flag::CanUndo | Flag::CanRedo);
            let of_words = if is_calm { theme.muted } else { style };
            signs.push(span(sign, style));
            signs.extend(has_words.then(|| span(format!(" {words}"), of_words)));
        } else if matches!(flag, Flag::CanUndo | Flag::BuiltUpon) {
            continue;
        } else if width_of(&signs) + 2 <= column {
            signs.push(span(format!(" {sign}"), style));
        } else {
            // A sign that the column has no room for goes before the counts, so that the rows stay in line.
            before.push(vec![span(sign, style)]);
        }
    }
    before.push(count_spans(action.counts, theme));
    let mut row = join(before, Span::raw(" "));
    if !row.is_empty() || !signs.is_empty() {
        let padding = " ".repeat(column.saturating_sub(width_of(&signs)));
        row.push(Span::raw("  "));
        row.extend(signs);
        row.push(Span::raw(padding));
    }
    row
}

fn session_row(action: &Action, width: u16, theme: &Theme) -> (Spans, Spans) {
    let words = format!(
        "── {} session {} ",
        visible(&action.agent),
        visible(action.short_session())
    );
    let rule = "─".repeat(usize::from(width).saturating_sub(words.width()));
    (
        vec![span(words, theme.faint), span(rule, theme.border)],
        Vec::new(),
    )
}
