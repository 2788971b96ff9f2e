//! A plan: what it comes to in a few lines, and what the person has to decide.

use std::sync::atomic::Ordering::Relaxed;

use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Extent, Titles};
use super::parts::{Spans, fit, join, marked, number, prose, span, width_of};
use super::steps::look_of;
use super::tally::{Tense, tally_spans};
use crate::recover::{Choice, Conflict, Progress, Step};
use crate::text::count;
use crate::text::highlight::Theme;
use crate::tui::Console;
use crate::tui::keys::{self, Command};
use crate::tui::state::{Review, Sheet, homely};

/// Of each of the actions and the warnings, while the summary has to share its room.
const MOST_LISTED: usize = 3;
const MOST_LISTED_IN_FULL: usize = 500;

/// As many parts to a line as fit.
fn flow(parts: Vec<Spans>, between: &Span<'static>, width: usize) -> Vec<Spans> {
    let mut lines: Vec<Spans> = Vec::new();
    for part in parts {
        match lines
            .last_mut()
            .filter(|line| width_of(line) + between.width() + width_of(&part) <= width)
        {
            Some(line) => line.extend([between.clone()].into_iter().chain(part)),
            None => lines.push(part),
        }
    }
    lines
}

impl Console {
    pub(super) fn plan_titles(&mut self, theme: &Theme) -> Titles {
        let Some(review) = &mut self.review else {
            return Titles::default();
        };
        review.is_shown = self.dialog.is_none();
        let title = review
            .sheet
            .as_ref()
            .map(|sheet| sheet.plan.title())
            .unwrap_or_default();
        let state = if review.progress.is_some() {
            "writing"
        } else {
            "nothing is written yet"
        };
        let right = Vec::from_iter(review.error.is_none().then(|| span(state, theme.muted)));
        Titles {
            name: "Plan".to_owned(),
            beside: vec![Span::raw(title)],
            right,
            ..Titles::default()
        }
    }

    pub(super) fn plan_lines(&self, theme: &Theme, width: usize, extent: Extent) -> Vec<Spans> {
        let Some(review) = &self.review else {
            return Vec::new();
        };
        let sheet = match (&review.error, &review.sheet) {
            (Some(error), _) => return prose("✗", error, theme.danger, width),
            (_, None) => {
                return vec![vec![span(
                    "Checking the files as they are now…",
                    theme.muted,
                )]];
            }
            (_, Some(sheet)) => sheet,
        };
        let (plan, most) = (
            &sheet.plan,
            if extent == Extent::Brief {
                MOST_LISTED
            } else {
                MOST_LISTED_IN_FULL
            },
        );
        let more = |all: usize, noun| {
            (all > most).then(|| {
                vec![span(
                    format!("and {} (Shift-Tab)", count(all - most, noun)),
                    theme.faint,
                )]
            })
        };
        let mut lines = Vec::new();
        if review.went_stale {
            let words = "The files changed after you saw the plan, so nothing was written. This is the plan now.";
            lines.extend(prose("!", words, theme.warning.patch(theme.strong), width));
        }
        for action in plan.actions.iter().rev().take(most) {
            let about = action
                .description
                .as_ref()
                .filter(|_| action.kind.is_restore())
                .map(|about| span(format!("  {}", crate::text::visible(about)), theme.muted));
            let id = span(format!("#{} ", action.id), theme.faint);
            lines.push(
                [
                    vec![id],
                    marked(&action.command, Style::new(), "", theme),
                    Vec::from_iter(about),
                ]
                .concat(),
            );
        }
        lines.extend(more(plan.actions.len(), "more action"));
        let mut parts: Vec<_> = tally_spans(sheet.tally, Tense::Planned, theme)
            .into_iter()
            .map(|part| vec![part])
            .collect();
        let open = sheet.tally.undecided;
        parts.extend((open > 0).then(|| {
            vec![span(
                format!("{} to decide", count(open, "conflict")),
                theme.warning.patch(theme.strong),
            )]
        }));
        parts.extend(review.request.to.as_ref().map(|folder| {
            vec![Span::raw(format!(
                "into {}",
                homely(folder, &self.settings)
            ))]
        }));
        lines.extend(flow(parts, &span("  ·  ", theme.faint), width));
        lines.extend(
            plan.warnings
                .iter()
                .take(most)
                .flat_map(|warning| prose("!", &warning.to_string(), theme.warning, width)),
        );
        lines.extend(more(plan.warnings.len(), "more warning"));
        lines.push(Vec::new());
        match &review.progress {
            Some(progress) => lines.push(progress_bar(progress, width, theme)),
            None => lines.extend(next_step(review, sheet, theme, width)),
        }
        lines
    }
}

/// About the selected step if it needs a word, and then what to press.
fn next_step(review: &Review, sheet: &Sheet, theme: &Theme, width: usize) -> Vec<Spans> {
    let mut lines = Vec::new();
    let conflict = review.step().and_then(Step::conflict);
    if let Some(step) = review.step().filter(|_| sheet.has_remarks) {
        let (sign, _) = look_of(step, theme);
        let remark = step
            .remark()
            .unwrap_or_else(|| "nothing stands in the way".to_owned());
        lines.extend(prose(
            sign,
            &format!("{}: {remark}.", step.subject.label(&sheet.plan.project)),
            Style::new(),
            width,
        ));
    }
    // The row is kept even for a step with no conflict, so that the list below stays still.
    if sheet.step(0).and_then(Step::conflict).is_some() {
        lines.push(
            conflict
                .map(|conflict| choices(conflict, review, theme, width))
                .unwrap_or_default(),
        );
    }
    let open = sheet.tally.undecided;
    if open == 0 && sheet.has_writes {
        lines.push(apply_button(theme, width));
        return lines;
    }

    fn apply_button(theme: &Theme, width: usize) -> Spans {
        let (key, word) = keys::hint(Command::Apply);
        let assurance = "  What it replaces is saved first, so this can be taken back.";
        let mut button = vec![
            span(format!(" {key} {word} "), theme.badge),
            span(assurance, theme.muted),
        ];
        if width_of(&button) > width {
            button.pop();
        }
        button
    }
    let words = match open {
        0 if sheet.rows.is_empty() => "Nothing to do: all that can be taken back already is.",
        0 => "This plan writes nothing.",
        1 => "Choose for the open conflict to go on.",
        _ => "Choose for each open conflict to go on.",
    };
    lines.extend(prose("", words, theme.muted, width));
    lines
}

/// With what each means, if there is room.
fn choices(conflict: Conflict, review: &Review, theme: &Theme, width: usize) -> Spans {
    let choices = [
        (
            Choice::Merge,
            conflict.merges || review.step().is_some_and(Step::may_merge_by_hand),
            if conflict.merges {
                " and keep the later edits"
            } else {
                ", choosing for each overlap"
            },
        ),
        (Choice::Keep, true, " as it is now"),
        (
            Choice::Overwrite,
            review.request.to.is_none(),
            " and drop the later edits",
        ),
    ];
    let row = |explains: bool| {
        let option = |(choice, _, meaning): (Choice, bool, &'static str)| {
            let ((key, word), is_chosen) = (
                keys::hint(Command::Choose(choice)),
                conflict.choice == Some(choice),
            );
            vec![
                if is_chosen {
                    span("  ● ", theme.good)
                } else {
                    span("  ○ ", theme.faint)
                },
                span(key, theme.key),
                span(
                    format!(" {word}"),
                    if is_chosen {
                        theme.strong
                    } else {
                        Style::new()
                    },
                ),
                span(if explains { meaning } else { "" }, theme.muted),
            ]
        };
        join(
            choices
                .into_iter()
                .filter(|(_, is_offered, _)| *is_offered)
                .map(option),
            Span::raw("  "),
        )
    };
    Some(row(true))
        .filter(|row| width_of(row) <= width)
        .unwrap_or_else(|| row(false))
}

fn progress_bar(progress: &Progress, width: usize, theme: &Theme) -> Spans {
    let total = progress.total.load(Relaxed);
    let (done, length) = (progress.done.load(Relaxed).min(total), (width / 2).min(48));
    let filled = (length * done).checked_div(total).unwrap_or(0);
    let words = if total == 0 {
        "Checking once more".to_owned()
    } else {
        format!("Restoring {} of {}", number(done), number(total))
    };
    let bar = vec![
        span("━".repeat(filled), theme.accent),
        span("─".repeat(length - filled), theme.border),
    ];
    fit(join([bar, vec![Span::raw(words)]], Span::raw("  ")), width)
}
