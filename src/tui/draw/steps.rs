//! The list of a plan's steps.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Focus, Titles};
use super::parts::{path_spans, span, width_of};
use crate::model::Node;
use crate::recover::{Choice, Step, Verdict};
use crate::text::highlight::Theme;
use crate::text::{number, size};
use crate::tui::Console;
use crate::tui::state::{Review, Sheet};

const SIZES_FROM: u16 = 44;

impl Console {
    pub(super) fn draw_steps(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) -> Titles {
        let theme = canvas.theme;
        let Some(Review {
            sheet: Some(sheet),
            cursor,
            ..
        }) = &mut self.review
        else {
            return Titles::default();
        };
        let shown = cursor.show(sheet.rows.len(), area.height.into());
        let verb_width = if sheet.has_remarks {
            "overwrite "
        } else {
            "restore "
        }
        .len();
        for (line, step) in shown.clone().filter_map(|row| sheet.step(row)).enumerate() {
            let (sign, style) = look_of(step, theme);

            let room = usize::from(area.width).saturating_sub(verb_width + 2);
            let label = path_spans(&step.label(&sheet.plan.project), room, &self.sought, theme);
            let bytes = step
                .target
                .node()
                .filter(|node| node.is_file())
                .map(Node::size);
            let fact = bytes.map(size).or(step.note.clone());
            let right = Vec::from_iter(fact.map(|fact| span(fact, theme.faint)));
            let right = if area.width >= SIZES_FROM && width_of(&label) + width_of(&right) < room {
                right
            } else {
                Vec::new()
            };
            canvas.row(
                area,
                line,
                [
                    vec![span(
                        format!("{sign} {:1$}", step.verb(), verb_width),
                        style,
                    )],
                    label,
                ]
                .concat(),
                right,
            );
        }
        canvas.select(area, cursor.at - shown.start, focus);
        Titles {
            name: "Steps".to_owned(),
            beside: Vec::from_iter(not_listed(sheet).map(|words| span(words, theme.muted))),
            right: vec![span(
                format!("{} of {}", number(cursor.at + 1), number(sheet.rows.len())),
                theme.muted,
            )],
            scroll: (shown, sheet.rows.len()),
        }
    }
}

/// What the plan writes beyond its rows.
fn not_listed(sheet: &Sheet) -> Option<String> {
    let in_bulk = sheet.plan.bulk.as_ref().map_or(0, |bulk| bulk.files);
    let amounts = [
        (in_bulk, "inside"),
        (sheet.folded, "of noise (z)"),
        (sheet.unlisted, "inside .git"),
    ];
    let parts: Vec<_> = amounts
        .into_iter()
        .filter(|(amount, _)| *amount > 0)
        .map(|(amount, words)| format!("and {} {words}", number(amount)))
        .collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

pub(super) fn look_of(step: &Step, theme: &Theme) -> (&'static str, Style) {
    match step.verdict {
        Verdict::Restore if step.now.is_absent() => ("+", theme.good),
        Verdict::Restore if step.target.is_absent() => ("−", theme.warning),
        Verdict::Restore => ("~", theme.info),
        Verdict::Conflict(conflict) => match conflict.choice {
            None => ("≠", theme.warning.patch(theme.strong)),
            Some(Choice::Keep) => ("≠", theme.muted),
            Some(Choice::Merge) => ("≠", theme.good),
            Some(Choice::Overwrite) => ("≠", theme.danger),
        },
        Verdict::Lost(_) | Verdict::Blocked(_) => ("✗", theme.danger),
        Verdict::Done | Verdict::Stays(_) => ("·", theme.muted),
    }
}
