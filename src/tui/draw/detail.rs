//! One action in full: its command, how it stands, and the facts about it.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Extent, Titles};
use super::flags::{Flag, flags_of};
use super::parts::{Spans, marked, prose, span};
use crate::model::{Action, Ending};
use crate::text::diff::LineKind;
use crate::text::highlight::{self, Look, Theme};
use crate::text::{Clock, size, visible};
use crate::tui::Console;
use crate::tui::state::{Pane, Screen, TimelineRow, homely};

/// Of a long command, while the pane has to share its room.
const COMMAND_ROWS: usize = 3;
const MOST_ROWS: usize = 2_000;

impl Console {
    pub(super) fn draw_detail(&mut self, canvas: &mut Canvas, area: Rect) -> Titles {
        let theme = canvas.theme;
        let height = usize::from(area.height);
        let extent = if self.place.focus == Pane::Detail {
            Extent::Full
        } else {
            Extent::Brief
        };
        let lines = self.detail_lines(theme, area.width.into(), height, extent);
        self.detail_top = self.detail_top.min(lines.len().saturating_sub(height));
        let scroll = (
            self.detail_top..lines.len().min(self.detail_top + height),
            lines.len(),
        );
        canvas.lines(area, lines.into_iter().skip(self.detail_top));
        let titles = match self.action() {
            _ if self.place.screen == Screen::Plan => self.plan_titles(theme),
            Some(action) => Titles {
                name: format!("#{}", action.id),
                beside: action
                    .description
                    .as_deref()
                    .map(|about| marked(about, Style::new(), "", theme))
                    .unwrap_or_default(),
                right: vec![span(Clock::Seconds.show(action.started_at), theme.muted)],
                ..Titles::default()
            },
            None if let Some((group, _)) = self.timeline.group() => self.group_titles(group, theme),
            None => Titles {
                name: "Changed nothing".to_owned(),
                ..Titles::default()
            },
        };
        Titles { scroll, ..titles }
    }

    pub(super) fn detail_lines(
        &self,
        theme: &Theme,
        width: usize,
        height: usize,
        extent: Extent,
    ) -> Vec<Spans> {
        // The rows that a command or a prompt may take.
        let most = match extent {
            Extent::Brief => (height / 2).clamp(1, COMMAND_ROWS),
            Extent::Full => self
                .detail_top
                .saturating_add(2 * height)
                .clamp(1, MOST_ROWS),
        };
        match (self.place.screen, self.action(), self.timeline.row()) {
            (Screen::Plan, ..) => self.plan_lines(theme, width, extent),
            (_, Some(action), _) => {
                let mut lines = self.command_rows(action, theme, width, most);
                lines.extend(self.lines_below_command(action, theme, width, extent));
                lines
            }
            (Screen::Timeline, _, Some(TimelineRow::Fold(range))) => {
                let folded = self.timeline.window.actions[range.clone()].iter();
                let within_reach = folded.take(self.detail_top.saturating_add(height + 1));
                within_reach
                    .map(|action| folded_line(action, theme))
                    .collect()
            }
            (Screen::Timeline, ..) if let Some((group, newest)) = self.timeline.group() => {
                self.group_lines(group, newest, theme, width, most)
            }
            _ => Vec::new(),
        }
    }

    fn lines_below_command(
        &self,
        action: &Action,
        theme: &Theme,
        width: usize,
        extent: Extent,
    ) -> Vec<Spans> {
        let mut lines = Vec::new();
        match &action.prompt {
            _ if extent == Extent::Full => lines.push(Vec::new()),
            Some((_, prompt)) if self.place.screen != Screen::Timeline => {
                lines.push(marked(&format!("Prompt: {prompt}"), theme.muted, "", theme));
            }
            _ => {}
        }
        lines.extend(self.standing_lines(action, theme, width));
        for sentence in self.what_is_not_its_own(action, extent) {
            lines.extend(prose("", &sentence, theme.muted, width));
        }
        lines.extend(prose("", &self.facts(action), theme.faint, width));
        if extent == Extent::Full {
            lines.push(Vec::new());
            for line in background(action) {
                lines.extend(prose("", &line, theme.muted, width));
            }
        }
        lines
    }

    fn standing_lines(&self, action: &Action, theme: &Theme, width: usize) -> Vec<Spans> {
        // Elsewhere the keys act on one file, so how the whole action stands would mislead.
        let is_timeline = self.place.screen == Screen::Timeline;
        let standing = self.timeline.standing(action.id).filter(|_| is_timeline);
        let flags = flags_of(action, standing);
        let mut lines = Vec::new();
        for (flag, words) in &flags {
            let (sign, _, style) = flag.look(theme);
            let is_calm = matches!(flag, Flag::Denied | Flag::Pinned);
            let style = if is_calm { theme.muted } else { style };
            lines.extend(prose(sign, words, style, width));
        }
        let mut holds = self.overview.iter().flat_map(|overview| &overview.holds);
        if let Some(hold) = holds.find(|hold| hold.action == action.id) {
            let words = format!(
                "Its files still take up {} {}. D erases them for good.",
                size(hold.bytes),
                hold.until
            );
            lines.extend(prose("·", &words, theme.warning, width));
        }
        if flags.is_empty() && action.counts.total() == 0 {
            lines.extend(prose("", "It changed nothing.", theme.muted, width));
        }
        lines
    }

    /// What the action's list of changes leaves out: what was not seen, and what others did.
    fn what_is_not_its_own(&self, action: &Action, extent: Extent) -> Vec<String> {
        const NAMED_IN_BRIEF: usize = 2;
        let mut sentences = Vec::new();
        let blind_spots: Vec<String> = action.watch.blind_spots().collect();
        if !blind_spots.is_empty() {
            sentences.push(format!("Not seen: {}.", blind_spots.join(", ")));
        }
        let all = self
            .current_files()
            .map_or(&[][..], |files| &files.tree.by_others);
        let most = if extent == Extent::Brief {
            NAMED_IN_BRIEF
        } else {
            all.len()
        };
        let named = &all[..most.min(all.len())];
        if !named.is_empty() {
            let more = if action.watch.by_others > named.len() {
                " and more"
            } else {
                ""
            };
            sentences.push(format!(
                "Changed meanwhile by others, and left alone: {}{more}.",
                named.join(", ")
            ));
        }
        sentences
    }

    fn command_rows(
        &self,
        action: &Action,
        theme: &Theme,
        width: usize,
        most: usize,
    ) -> Vec<Spans> {
        let paints = self
            .command_paint
            .as_ref()
            .filter(|(id, _)| *id == action.id)
            .map(|(_, paints)| paints);
        let width = width.saturating_sub(2);
        let mut pieces = action
            .command
            .lines()
            .map(str::as_bytes)
            .enumerate()
            .flat_map(|(nth, line)| {
                (0..highlight::piece_count(line, width))
                    .map(move |piece| (nth, line, highlight::piece(line, width, piece)))
            });
        let row = |(nth, line, range)| {
            let look = Look::new(
                theme,
                paints.and_then(|paints| paints.get(nth)),
                LineKind::Context,
            );
            highlight::spans(
                line,
                range,
                width,
                Look {
                    sought: &self.sought,
                    ..look
                },
            )
            .0
        };
        let mut rows: Vec<Spans> = pieces.by_ref().take(most).map(row).collect();
        if let Some(last) = rows.last_mut().filter(|_| pieces.next().is_some()) {
            last.push(span(" …", theme.faint));
        }
        rows
    }

    fn facts(&self, action: &Action) -> String {
        let ending = match (action.ending, action.status) {
            (Ending::Finished, status) => status.map(|status| format!("exit {status}")),
            (Ending::Open, _) => Some("no end reported".to_owned()),
            (Ending::Background, _) => Some("in the background".to_owned()),
            (Ending::Interrupted, _) => Some("interrupted".to_owned()),
            (Ending::Denied, _) => None,
        };
        let duration = action
            .duration_ms
            .filter(|_| action.ending == Ending::Finished)
            .map(|ms| match ms {
                ..1_000 => format!("{ms} ms"),
                _ => format!("{:.1} s", ms as f64 / 1e3),
            });
        let agent = format!(
            "{}{}",
            visible(&action.agent),
            if action.subagent.is_some() {
                " (subagent)"
            } else {
                ""
            }
        );
        let facts = [
            Some(agent),
            Some(homely(&action.cwd, &self.settings)),
            ending,
            duration,
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

fn folded_line(action: &Action, theme: &Theme) -> Spans {
    let mut line = vec![span(format!("#{} ", action.id), theme.faint)];
    line.extend(marked(&action.command, theme.muted, "", theme));
    line
}

/// What only the full detail has room for.
fn background(action: &Action) -> Vec<String> {
    let watched = action.watched().map(|watch| watch.summary().to_owned());
    let facts = [
        ("Watched", watched.as_ref()),
        ("About", action.description.as_ref()),
        ("Prompt", action.prompt.as_ref().map(|(_, text)| text)),
        ("Session", Some(&action.session)),
    ];
    let mut lines = Vec::new();
    for (label, text) in facts {
        if let Some(text) = text
            && !text.is_empty()
        {
            lines.push(format!("{label}: {text}"));
        }
    }
    lines
}
