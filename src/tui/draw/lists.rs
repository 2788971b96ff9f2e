//! The lists of lost files and of one file's versions.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Focus, Titles};
use super::parts::{marked, path_spans, span, width_of};
use crate::model::{Subject, Worth};
use crate::recover::Side;
use crate::text::{Clock, count, number, size, visible};
use crate::tui::Console;

/// A narrower list leaves out the time.
const ROOMY_FROM: u16 = 52;

impl Console {
    pub(super) fn draw_lost(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) -> Titles {
        let theme = canvas.theme;
        let name = "Lost files".to_owned();
        let shown = self
            .lost
            .cursor
            .show(self.lost.files().len(), area.height.into());
        let lost = &self.lost;
        let Some(page) = &lost.page else {
            canvas.lines(area, [vec![span("Looking…", theme.faint)]]);
            return Titles {
                name,
                ..Titles::default()
            };
        };
        let id_width = page
            .actions
            .keys()
            .last()
            .map_or(0, |newest| newest.to_string().len() + 1);
        for (line, file) in page.files[shown.clone()].iter().enumerate() {
            let action = &page.actions[&file.action];
            let time = if area.width >= ROOMY_FROM {
                format!("  {}", Clock::Minutes.show(action.started_at))
            } else {
                String::new()
            };
            let amount = match file.unsaved {
                Some(_) => span("✗ not saved", theme.danger),
                None if file.is_replaced => span("replaced", theme.warning),
                None => span(size(file.size), theme.muted),
            };
            let right = vec![
                amount,
                span(
                    format!("  {:>id_width$}{time}", format!("#{}", file.action)),
                    theme.faint,
                ),
            ];
            let is_marked = lost.marks.contains(&(file.action, file.path.clone()));
            let sign = match file.worth {
                _ if is_marked => span("● ", theme.accent),
                Worth::OnlyCopy => span("✗ ", theme.danger),
                Worth::Ordinary => span("− ", theme.muted),
                Worth::Noise => span("· ", theme.faint),
            };
            let room = usize::from(area.width).saturating_sub(width_of(&right) + 3);
            // A work tree inside the project has files of the same names.
            let base = self
                .timeline
                .query
                .filter
                .project
                .as_ref()
                .unwrap_or(&action.project);
            let label =
                Subject::Path(file.path.clone()).short_label(base, &self.settings.user_home);
            canvas.row(
                area,
                line,
                [vec![sign], path_spans(&label, room, &lost.sought, theme)].concat(),
                right,
            );
        }
        match (page.files.is_empty(), lost.sought.as_str()) {
            (false, _) => canvas.select(area, lost.cursor.at - shown.start, focus),
            (_, "") => canvas.explain(
                area,
                "Nothing is missing.",
                &["A file is listed here while an agent has deleted it and it is still gone."],
            ),
            (_, sought) => canvas.explain(
                area,
                &format!("No lost file matches “{sought}”."),
                &["Esc clears the search."],
            ),
        }
        let right = match lost.marks.len() {
            0 => span(
                format!(
                    "{}{}",
                    if page.has_more { "over " } else { "" },
                    count(page.files.len(), "file")
                ),
                theme.muted,
            ),
            marks => span(format!("● {} marked", number(marks)), theme.accent),
        };
        let beside = if lost.sought.is_empty() {
            let has_only_copies = page
                .files
                .first()
                .is_some_and(|file| file.worth == Worth::OnlyCopy);
            has_only_copies.then(|| span("✗ is an only copy", theme.muted))
        } else {
            Some(span(
                format!("only: {}", visible(&lost.sought)),
                theme.warning,
            ))
        };
        Titles {
            name,
            beside: Vec::from_iter(beside),
            right: vec![right],
            scroll: (shown, page.files.len()),
        }
    }

    pub(super) fn draw_versions(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        focus: Focus,
    ) -> Titles {
        let theme = canvas.theme;
        let Some(versions) = &mut self.versions else {
            return Titles::default();
        };
        let shown = versions
            .cursor
            .show(versions.list.len(), area.height.into());
        let id_width = versions
            .list
            .first()
            .map_or(0, |newest| newest.action.id.to_string().len() + 1);
        for (line, version) in versions.list[shown.clone()].iter().enumerate() {
            let action = &version.action;
            let left = if version.side == Side::After {
                let id = span(
                    format!("{:>id_width$} ", format!("#{}", action.id)),
                    theme.faint,
                );
                [
                    vec![id],
                    marked(&action.command, Style::new(), &self.sought, theme),
                ]
                .concat()
            } else {
                vec![span(
                    format!("{:id_width$} as #{} found it", "", action.id),
                    theme.muted,
                )]
            };
            let amount = match version.state.node() {
                None => span("  deleted", theme.danger),
                Some(node) if node.unsaved().is_some() => span("✗ not saved", theme.danger),
                Some(node) => span(format!("{:>9}", size(node.size())), theme.muted),
            };
            let mut right = vec![
                span(if version.is_current { "● now " } else { "" }, theme.good),
                amount,
            ];
            if area.width >= ROOMY_FROM {
                let who = if version.side == Side::After {
                    visible(&action.agent)
                } else {
                    "".into()
                };
                right.extend([
                    Span::raw("  "),
                    span(
                        format!("{who:>6} {}", Clock::Minutes.show(action.started_at)),
                        theme.faint,
                    ),
                ]);
            }
            canvas.row(area, line, left, right);
        }
        if !versions.list.is_empty() {
            canvas.select(area, versions.cursor.at - shown.start, focus);
        }
        Titles {
            name: "History".to_owned(),
            beside: vec![Span::raw(
                Subject::Path(versions.path.clone()).label(&versions.project),
            )],
            right: vec![span(count(versions.list.len(), "version"), theme.muted)],
            scroll: (shown, versions.list.len()),
        }
    }
}
