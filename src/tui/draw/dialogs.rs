//! The windows that open over the panes: help, the filter, and the result of a restore.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Focus, Titles};
use super::flags::Flag;
use super::overlaps::draw_overlaps;
use super::parts::{Spans, prose, span};
use super::tally::{Tense, tally_spans};
use crate::model::Kind;
use crate::text::highlight::Theme;
use crate::text::{count, visible};
use crate::tui::Console;
use crate::tui::keys::{self, Topic};
use crate::tui::state::{Dialog, Field, FilterMenu, Report, homely};

const KEYS_WIDTH: usize = 15;
const HELP_COLUMN: usize = 57;
const WINDOW_WIDTH: usize = 60;
const MOST_FAILURES_SHOWN: usize = 4;

fn titled(name: &str) -> Titles {
    Titles {
        name: name.to_owned(),
        ..Titles::default()
    }
}

impl Console {
    pub(super) fn draw_dialog(&mut self, canvas: &mut Canvas, body: Rect) {
        match &mut self.dialog {
            Some(Dialog::Help { top }) => draw_help(canvas, body, top),
            Some(Dialog::Overlaps(overlaps)) => draw_overlaps(canvas, body, overlaps),
            _ => {}
        }
        match &self.dialog {
            Some(Dialog::Filter(menu)) => self.draw_filter(canvas, body, menu),
            Some(Dialog::Report(report)) => self.draw_report(canvas, body, report),
            _ => {}
        }
    }

    fn draw_filter(&self, canvas: &mut Canvas, body: Rect, menu: &FilterMenu) {
        let (theme, query) = (canvas.theme, &self.timeline.query);
        let area = canvas.window(
            body,
            WINDOW_WIDTH,
            Field::ALL.len() + 2,
            titled("Filter the timeline"),
        );
        let path = |path: &Option<std::path::PathBuf>| {
            path.as_deref().map(|path| homely(path, &self.settings))
        };
        for (line, field) in Field::ALL.into_iter().enumerate() {
            let (label, value) = match field {
                Field::Project => ("Project", path(&query.filter.project)),
                Field::Agent => (
                    "Agent",
                    query
                        .filter
                        .agent
                        .as_deref()
                        .map(|agent| visible(agent).into_owned()),
                ),
                Field::State => (
                    "State",
                    (query.only != Default::default()).then(|| query.only.words().to_owned()),
                ),
                Field::Since => (
                    "Since",
                    query
                        .filter
                        .oldest
                        .map(|_| visible(&self.timeline.since).into_owned()),
                ),
                Field::Path => ("Path", path(&query.filter.path)),
            };
            let value = value.map_or(span("any", theme.muted), |value| span(value, theme.strong));
            let how = (line == menu.at).then(|| {
                span(
                    if matches!(field, Field::Since | Field::Path) {
                        "Enter"
                    } else {
                        "← →"
                    },
                    theme.key,
                )
            });
            canvas.row(
                area,
                line + 1,
                vec![Span::raw(format!(" {label:10}")), value],
                Vec::from_iter(how),
            );
        }
        canvas.select(area, menu.at + 1, Focus::Here);
    }

    fn draw_report(&self, canvas: &mut Canvas, body: Rect, report: &Report) {
        let theme = canvas.theme;
        let width = WINDOW_WIDTH.min(usize::from(body.width) - 6);
        let mut lines = vec![Vec::new()];
        let done = tally_spans(report.tally, Tense::Done, theme)
            .into_iter()
            .filter(|_| report.failures.is_empty());
        lines.extend(done.flat_map(|part| {
            prose(
                if part.content.starts_with("Could") {
                    "✗"
                } else {
                    "✓"
                },
                &part.content,
                part.style,
                width,
            )
        }));
        if let Some(folder) = &report.destination {
            lines.extend(prose(
                " ",
                &format!("into {}", homely(folder, &self.settings)),
                Style::new(),
                width,
            ));
        }
        if !report.failures.is_empty() {
            let words = format!(
                "{} failed, and the rest is done. Mend the cause and undo again.",
                count(report.failures.len(), "step")
            );
            lines.extend(prose("", &words, theme.strong, width));
        }
        lines.extend(
            report
                .failures
                .iter()
                .take(MOST_FAILURES_SHOWN)
                .flat_map(|failure| prose("✗", failure, theme.danger, width)),
        );
        lines.extend(
            report
                .warnings
                .iter()
                .take(MOST_FAILURES_SHOWN)
                .flat_map(|warning| prose("!", warning, theme.warning, width)),
        );
        if let Some(action) = report.action {
            let verb = if report.kind == Kind::Undo {
                "redo"
            } else {
                "undo"
            };
            let words =
                format!("Changed your mind? Press r, or later run `doover {verb} {action}`.");
            lines.extend(
                [Vec::new()]
                    .into_iter()
                    .chain(prose("", &words, theme.muted, width)),
            );
        }
        let titles = Titles {
            beside: vec![Span::raw(report.title.clone())],
            ..titled(if report.is_complete {
                "Done"
            } else {
                "Done in part"
            })
        };
        let area = canvas.window(body, width, lines.len() + 1, titles);
        canvas.lines(area, lines);
    }
}

fn help_sections(theme: &Theme) -> Vec<Vec<Spans>> {
    let heading = |title: &'static str| vec![span(title, theme.strong)];
    let of_topic = |topic: Topic| {
        let rows = keys::bindings()
            .into_iter()
            .filter(|row| row.topic == topic)
            .map(|row| {
                vec![
                    span(
                        format!("{:KEYS_WIDTH$}", row.names().collect::<Vec<_>>().join(" ")),
                        theme.key,
                    ),
                    Span::raw(row.help),
                ]
            });
        [heading(topic.title())].into_iter().chain(rows).collect()
    };
    let legend = Flag::LEGEND.chunks(3).map(|flags| {
        let entry = |(sign, words, style)| span(format!("{sign} {words:0$}", Flag::WIDEST), style);
        flags.iter().map(|flag| entry(flag.look(theme))).collect()
    });
    let mut sections: Vec<_> = Topic::ALL.into_iter().map(of_topic).collect();
    sections.insert(
        sections.len() / 2,
        [heading("Flags")].into_iter().chain(legend).collect(),
    );
    sections
}

fn draw_help(canvas: &mut Canvas, body: Rect, top: &mut usize) {
    let sections = help_sections(canvas.theme);
    let halves = if usize::from(body.width) >= 2 * HELP_COLUMN + 6 {
        2
    } else {
        1
    };
    let (first, second) = sections.split_at(if halves == 2 {
        sections.len().div_ceil(2)
    } else {
        sections.len()
    });
    let columns = [first, second].map(|sections| {
        [
            vec![Vec::new()],
            sections.join(&Vec::new()),
            vec![Vec::new()],
        ]
        .concat()
    });
    let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
    let height = rows.min(usize::from(body.height) - 2);
    *top = (*top).min(rows - height);
    let area = canvas.window(
        body,
        halves * HELP_COLUMN,
        height,
        Titles {
            scroll: (*top..*top + height, rows),
            ..titled("Keys")
        },
    );
    for (nth, column) in columns.into_iter().take(halves).enumerate() {
        let offset = (nth * HELP_COLUMN) as u16;
        canvas.lines(
            Rect {
                x: area.x + offset,
                width: area.width - offset,
                ..area
            },
            column.into_iter().skip(*top),
        );
    }
}
