//! The windows that open over the panes: which one is drawn, and the help and the filter.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Canvas, Focus, Titles};
use super::flags::Flag;
use super::overlaps::draw_overlaps;
use super::parts::{Spans, span};
use crate::text::highlight::Theme;
use crate::text::visible;
use crate::tui::Console;
use crate::tui::keys::{self, Topic};
use crate::tui::state::{Dialog, Field, FilterMenu, homely};

const KEYS_WIDTH: usize = 15;
const HELP_COLUMN: usize = 57;
pub(super) const WINDOW_WIDTH: usize = 60;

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
        let theme = canvas.theme;
        let query = &self.timeline.query;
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
}

fn help_sections(theme: &Theme) -> Vec<Vec<Spans>> {
    let heading = |title: &'static str| vec![span(title, theme.strong)];
    let of_topic = |topic: Topic| {
        let rows = keys::BINDINGS
            .iter()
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
