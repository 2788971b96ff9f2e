//! A plan: what it comes to in a few lines, and what the person has to decide.

use std::sync::atomic::Ordering::Relaxed;

use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Extent, Titles};
use super::parts::{Spans, fit, join, marked, prose, span, width_of};
use super::steps::look_of;
use super::tally::{Tense, phrases};
use crate::model::Action;
use crate::recover::{Choice, Conflict, Progress, Step};
use crate::text::highlight::Theme;
use crate::text::{count, number, visible};
use crate::tui::Console;
use crate::tui::keys::{self, Command};
use crate::tui::state::{Review, Sheet, homely};

/// Of each of the actions and the warnings, while the summary has to share its room.
const MOST_LISTED: usize = 3;
const MOST_LISTED_IN_FULL: usize = 500;

/// As many parts to a line as fit.
fn flow(parts: Vec<Span<'static>>, between: &Span<'static>, width: usize) -> Vec<Spans> {
    let mut lines: Vec<Spans> = Vec::new();
    for part in parts {
        match lines
            .last_mut()
            .filter(|line| width_of(line) + between.width() + part.width() <= width)
        {
            Some(line) => line.extend([between.clone(), part]),
            None => lines.push(vec![part]),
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
        let plan = &sheet.plan;
        let most = match extent {
            Extent::Brief => MOST_LISTED,
            Extent::Full => MOST_LISTED_IN_FULL,
        };
        let more = |all: usize, noun| {
            let words = format!("and {} (Shift-Tab)", count(all.saturating_sub(most), noun));
            (all > most).then(|| vec![span(words, theme.faint)])
        };
        let mut lines = Vec::new();
        if review.went_stale {
            let words = "The files changed after you saw the plan, so nothing was written. This is the plan now.";
            lines.extend(prose("!", words, theme.warning.patch(theme.strong), width));
        }
        for action in plan.actions.iter().rev().take(most) {
            lines.push(action_line(action, theme));
        }
        lines.extend(more(plan.actions.len(), "more action"));
        let summary = self.summary(review, sheet, theme);
        lines.extend(flow(summary, &span("  ·  ", theme.faint), width));
        for warning in plan.warnings.iter().take(most) {
            lines.extend(prose("!", &warning.to_string(), theme.warning, width));
        }
        lines.extend(more(plan.warnings.len(), "more warning"));
        lines.push(Vec::new());
        match &review.progress {
            Some(progress) => lines.push(progress_bar(progress, width, theme)),
            None => lines.extend(next_step(review, sheet, theme, width)),
        }
        lines
    }

    fn summary(&self, review: &Review, sheet: &Sheet, theme: &Theme) -> Vec<Span<'static>> {
        let phrases = phrases(&sheet.tally, Tense::Planned, theme).into_iter();
        let mut parts: Vec<_> = phrases.map(|(_, phrase)| phrase).collect();
        if sheet.tally.undecided > 0 {
            let words = format!("{} to decide", count(sheet.tally.undecided, "conflict"));
            parts.push(span(words, theme.warning.patch(theme.strong)));
        }
        if let Some(folder) = &review.request.to {
            parts.push(format!("into {}", homely(folder, &self.settings)).into());
        }
        parts
    }
}

fn action_line(action: &Action, theme: &Theme) -> Spans {
    let mut line = vec![span(format!("#{} ", action.id), theme.faint)];
    line.extend(marked(&action.command, Style::new(), "", theme));
    if let Some(about) = &action.description
        && action.kind.is_restore()
    {
        line.push(span(format!("  {}", visible(about)), theme.muted));
    }
    line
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
    let words = match open {
        0 if sheet.rows.is_empty() => "Nothing to do: all that can be taken back already is.",
        0 => "This plan writes nothing.",
        1 => "Choose for the open conflict to go on.",
        _ => "Choose for each open conflict to go on.",
    };
    lines.extend(prose("", words, theme.muted, width));
    lines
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

/// With what each means, if there is room.
fn choices(conflict: Conflict, review: &Review, theme: &Theme, width: usize) -> Spans {
    let mut offered = Vec::new();
    if conflict.merges {
        offered.push((Choice::Merge, " and keep the later edits"));
    } else if review.step().is_some_and(Step::may_merge_by_hand) {
        offered.push((Choice::Merge, ", choosing for each overlap"));
    }
    offered.push((Choice::Keep, " as it is now"));
    if review.request.to.is_none() {
        offered.push((Choice::Overwrite, " and drop the later edits"));
    }
    let explained = offered
        .iter()
        .map(|(choice, meaning)| option(*choice, meaning, conflict, theme));
    let explained = join(explained, Span::raw("  "));
    if width_of(&explained) <= width {
        return explained;
    }
    let bare = offered
        .iter()
        .map(|(choice, _)| option(*choice, "", conflict, theme));
    join(bare, Span::raw("  "))
}

fn option(choice: Choice, meaning: &'static str, conflict: Conflict, theme: &Theme) -> Spans {
    let (key, word) = keys::hint(Command::Choose(choice));
    let (bullet, style) = if conflict.choice == Some(choice) {
        (span("  ● ", theme.good), theme.strong)
    } else {
        (span("  ○ ", theme.faint), Style::new())
    };
    vec![
        bullet,
        span(key, theme.key),
        span(format!(" {word}"), style),
        span(meaning, theme.muted),
    ]
}

fn progress_bar(progress: &Progress, width: usize, theme: &Theme) -> Spans {
    let total = progress.total.load(Relaxed);
    let done = progress.done.load(Relaxed).min(total);
    let length = (width / 2).min(48);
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
