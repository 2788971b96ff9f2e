//! The tree of what an action changed.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Focus, Titles};
use super::flags::count_spans;
use super::parts::{Spans, join, marked, span, width_of};
use crate::model::{ChangeKind, Subject, Worth};
use crate::text::highlight::Theme;
use crate::text::{count, number, size};
use crate::tui::Console;
use crate::tui::state::{EntryKind, FileFlag, Files};

/// In a narrower pane, the name gets nearly all the room.
const ROOMY_FROM: u16 = 48;
const COLUMN: usize = 10;
const DEEPEST_INDENT: usize = 12;

impl Console {
    pub(super) fn draw_files(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) -> Titles {
        let theme = canvas.theme;
        let name = "Files".to_owned();
        let Some(files) = &mut self.files else {
            canvas.lines(area, [vec![span("Reading…", theme.faint)]]);
            return Titles {
                name,
                ..Titles::default()
            };
        };
        let shown = files.cursor.show(files.rows.len(), area.height.into());
        let marks = files.all_marked();
        for (line, at) in files.rows[shown.clone()].iter().enumerate() {
            let left = [
                Vec::from_iter((marks > 0).then(|| mark_of(files, *at, theme))),
                name_of(files, *at, &self.sought, theme),
            ]
            .concat();
            let flag = files.flags.get(*at).copied().unwrap_or_default();
            let right = facts_of(files, *at, area.width, theme);
            let has_room = width_of(&left) + width_of(&right) < area.width.into()
                || flag_of(flag, theme).is_some();
            canvas.row(area, line, left, if has_room { right } else { Vec::new() });
        }
        if !files.rows.is_empty() {
            canvas.select(area, files.cursor.at - shown.start, focus);
        }
        let right = match marks {
            0 => count_spans(files.tree.counts, theme),
            marked => vec![span(format!("● {} marked", number(marked)), theme.accent)],
        };
        Titles {
            name,
            right,
            scroll: (shown, files.rows.len()),
            ..Titles::default()
        }
    }
}

fn mark_of(files: &Files, at: usize, theme: &Theme) -> Span<'static> {
    let mark = match files.marks_in(at) {
        (0, _) if files.hunks_marked_in(&files.tree.entries[at]).is_empty() => "  ",
        (0, _) => "○ ",
        (_, 0) => "● ",
        _ => "○ ",
    };
    span(mark, theme.accent)
}

fn name_of(files: &Files, at: usize, sought: &str, theme: &Theme) -> Spans {
    let entry = &files.tree.entries[at];
    let sign = match entry.kind {
        EntryKind::Folder if files.folded.contains(&at) => span("▸ ", theme.muted),
        EntryKind::Folder => span("▾ ", theme.faint),
        EntryKind::Renamed => span("→ ", theme.info),
        EntryKind::Changed(kind) | EntryKind::Bundle(kind) => match kind {
            ChangeKind::Deleted => span("− ", theme.danger),
            ChangeKind::Created => span("+ ", theme.good),
            _ => span("~ ", theme.warning),
        },
    };

    let style = match (entry.worth, entry.kind) {
        (Worth::Noise, _) => theme.faint,
        (Worth::OnlyCopy, EntryKind::Folder) => theme.danger,
        (_, EntryKind::Folder) => theme.accent,
        _ => Style::new(),
    };
    let mut spans = vec![
        Span::raw("  ".repeat(entry.depth.min(DEEPEST_INDENT))),
        sign,
    ];
    spans.extend(marked(&entry.name, style, sought, theme));
    if let (EntryKind::Renamed, Some(old)) = (entry.kind, entry.companions.first()) {
        spans.push(span(
            format!("  from {}", old.label(&files.tree.project)),
            theme.muted,
        ));
    }
    spans
}

fn flag_of(flag: FileFlag, theme: &Theme) -> Option<(&'static str, &'static str, Style)> {
    match flag {
        FileFlag::Unknown | FileFlag::CanUndo => None,
        FileFlag::Back => Some(("↶", "as before", theme.info)),
        FileFlag::Stays => Some(("·", "stays", theme.muted)),
        FileFlag::Doubtful => Some(("…", "maybe not its work", theme.warning)),
        FileFlag::Merges => Some(("≠", "merges", theme.warning)),
        FileFlag::Conflict => Some(("≠", "conflict", theme.danger)),
        FileFlag::Lost => Some(("✗", "cannot return", theme.danger)),
    }
}

fn facts_of(files: &Files, at: usize, width: u16, theme: &Theme) -> Spans {
    let entry = &files.tree.entries[at];
    let flag = flag_of(files.flags.get(at).copied().unwrap_or_default(), theme);
    let amount = match (entry.kind, entry.lines) {
        (EntryKind::Folder, _) if entry.subject.is_none() && entry.worth == Worth::Ordinary => {
            Vec::new()
        }
        (EntryKind::Folder | EntryKind::Bundle(_), _) => {
            vec![span(count(entry.files, "file"), theme.muted)]
        }
        (_, Some((added, removed))) => {
            vec![
                span(format!("+{added}"), theme.good),
                span(format!(" −{removed}"), theme.danger),
            ]
        }
        _ => entry
            .rows
            .map_or(Vec::new(), |rows| super::rows::tally_spans(rows, theme)),
    };
    let has_size = matches!(entry.subject, Some(Subject::Path(_) | Subject::Pruned(_)));
    let bytes = Vec::from_iter(has_size.then(|| span(size(entry.bytes), theme.faint)));
    if width < ROOMY_FROM {
        let sign = Vec::from_iter(flag.map(|(sign, _, style)| span(sign, style)));
        return join(
            [if amount.is_empty() { bytes } else { amount }, sign],
            Span::raw(" "),
        );
    }
    // An open folder's flag would only repeat those below it.
    let words = flag.filter(|_| entry.kind != EntryKind::Folder || files.folded.contains(&at));
    let words =
        Vec::from_iter(words.map(|(sign, words, style)| span(format!("{sign} {words}"), style)));
    let in_column = |spans: Spans| {
        [
            vec![Span::raw(
                " ".repeat(COLUMN.saturating_sub(width_of(&spans)).max(1)),
            )],
            spans,
        ]
        .concat()
    };
    [words, in_column(amount), in_column(bytes)].concat()
}
