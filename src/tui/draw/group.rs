//! The detail of a prompt or a session: what was asked for, and what came of it.

use ratatui::style::Style;

use super::canvas::Titles;
use super::flags::{Flag, in_words};
use super::parts::{Spans, prose, span};
use crate::model::{Action, Counts};
use crate::recover::Net;
use crate::text::highlight::Theme;
use crate::text::{Clock, count, shorten};
use crate::tui::Console;
use crate::tui::state::{Group, Source, homely};

const MOST_WARNINGS: usize = 3;
const COMMAND_COLUMNS: usize = 60;

impl Console {
    pub(super) fn group_titles(&self, group: Group, theme: &Theme) -> Titles {
        let actions = self
            .net()
            .map(|net| net.actions.as_slice())
            .unwrap_or_default();
        let times = actions.first().zip(actions.last()).map(|(first, last)| {
            let [from, to] = [first, last].map(|action| Clock::Minutes.show(action.started_at));
            span(
                if from == to {
                    from
                } else {
                    format!("{from} to {to}")
                },
                theme.muted,
            )
        });
        let name = match group {
            Group::Session => "Session",
            Group::Prompt => "Prompt",
        };
        Titles {
            name: name.to_owned(),
            right: Vec::from_iter(times),
            ..Titles::default()
        }
    }

    /// A prompt gets at most `prompt_rows`, so that what came of it stays in sight.
    pub(super) fn group_lines(
        &self,
        group: Group,
        newest: &Action,
        theme: &Theme,
        width: usize,
        prompt_rows: usize,
    ) -> Vec<Spans> {
        let mut lines = match &newest.prompt {
            Some((_, text)) if group == Group::Prompt => {
                prompt_lines(text, theme, width, prompt_rows)
            }
            _ => Vec::new(),
        };
        if !self.timeline.has_changes() {
            lines.extend(prose("", "Nothing was changed for it.", theme.muted, width));
        }
        if let Some((net, files)) = self.net().zip(self.current_files()) {
            lines.extend(prose(
                "",
                &net_in_words(net, files.tree.counts),
                Style::new(),
                width,
            ));
            let beyond = net
                .actions
                .iter()
                .filter(|action| action.beyond_undo().next().is_some());
            for action in beyond.take(MOST_WARNINGS) {
                let (sign, _, style) = Flag::BeyondUndo.look(theme);
                let command = shorten(&action.command, COMMAND_COLUMNS);
                let words = format!("Undo cannot reach #{}: {command}", action.id);
                lines.extend(prose(sign, &words, style, width));
            }
        }
        let facts = format!(
            "{} · {} · session {}",
            newest.agent,
            homely(&newest.project, &self.settings),
            newest.session
        );
        lines.extend(prose("", &facts, theme.faint, width));
        lines
    }

    fn net(&self) -> Option<&Net> {
        match &self.current_files()?.tree.source {
            Source::Net(net) => Some(net),
            Source::Action(_) => None,
        }
    }
}

fn prompt_lines(text: &str, theme: &Theme, width: usize, most: usize) -> Vec<Spans> {
    let mut lines = prose("", text, theme.strong, width);
    if lines.len() > most {
        lines.truncate(most);
        lines[most - 1].push(span(" …", theme.faint));
    }
    lines
}

fn net_in_words(net: &Net, counts: Counts) -> String {
    match counts.total() {
        0 => "In the end, all is as it was before.".to_owned(),
        _ if counts.notable() == 0 => {
            "In the end, only logs, caches or build output have changed.".to_owned()
        }
        _ => format!(
            "In all, {} {}.",
            count(net.actions.len(), "action"),
            in_words(counts)
        ),
    }
}
