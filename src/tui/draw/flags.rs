//! How an action stands, in a sign and a word, and in a sentence. Each state has a sign of its own, so none needs colour.

use ratatui::style::Style;
use ratatui::text::Span;

use super::parts::{Spans, join, span};
use crate::model::{Action, Counts, Effect, Ending, Kind, Worth};
use crate::recover::browse::{Standing, Undone, has_unknown_end, notable_gaps};
use crate::text::highlight::Theme;
use crate::text::{count, number};

/// From the most pressing to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flag {
    OnlyCopyGone,
    Irreversible,
    Undone,
    Redone,
    AsBefore,
    EndUnknown,
    Conflict,
    PartlyCovered,
    BeyondUndo,
    PartlyUndone,
    BuiltUpon,
    CanUndo,
    CanRedo,
    Denied,
    Pinned,
    /// Said only in the detail.
    Remark,
}

impl Flag {
    pub(super) const WIDEST: usize = 16;
    pub(super) const LEGEND: [Self; 11] = {
        use Flag::*;
        [
            OnlyCopyGone,
            CanUndo,
            BuiltUpon,
            Conflict,
            Undone,
            AsBefore,
            PartlyCovered,
            EndUnknown,
            BeyondUndo,
            Irreversible,
            Pinned,
        ]
    };

    pub(super) fn look(self, theme: &Theme) -> (&'static str, &'static str, Style) {
        match self {
            Self::OnlyCopyGone => ("✗", "only copy gone", theme.danger),
            Self::AsBefore => ("=", "as before", theme.muted),
            Self::BuiltUpon => ("·", "built upon", theme.muted),
            Self::Remark => ("·", "remark", theme.muted),
            Self::Irreversible => ("!", "irreversible", theme.danger),
            Self::Undone => ("↶", "undone", theme.info),
            Self::Redone => ("↷", "redone", theme.info),
            Self::Conflict => ("≠", "conflict", theme.warning),
            Self::PartlyCovered => ("◐", "partly covered", theme.warning),
            Self::EndUnknown => ("…", "end unknown", theme.muted),
            Self::BeyondUndo => ("↗", "beyond undo", theme.warning),
            Self::PartlyUndone => ("↶", "partly undone", theme.info),
            Self::CanUndo => ("✓", "can undo", theme.good),
            Self::CanRedo => ("✓", "can redo", theme.good),
            Self::Denied => ("×", "denied", theme.faint),
            Self::Pinned => ("◆", "pinned", theme.accent),
        }
    }
}

/// Every flag that holds, the most pressing first, each with what it means here.
pub(super) fn flags_of(action: &Action, standing: Option<&Standing>) -> Vec<(Flag, String)> {
    let beyond = action.beyond_undo().map(|reason| {
        let flag = if reason.effect == Effect::Irreversible {
            Flag::Irreversible
        } else {
            Flag::BeyondUndo
        };
        (flag, format!("Undo cannot reach this. {}", reason.text))
    });
    let gaps = action.gaps.iter().map(|gap| {
        let is_notable = notable_gaps(action).any(|notable| notable == gap);
        let flag = if is_notable {
            Flag::PartlyCovered
        } else {
            Flag::Remark
        };
        (flag, format!("Not saved: {gap}."))
    });
    let loss = standing.and_then(only_copy_gone);
    let ending = match action.ending {
        Ending::Denied => Some((Flag::Denied, "It was denied, so it never ran.")),
        _ if !has_unknown_end(action) => None,
        _ if action.kind.is_restore() => Some((
            Flag::EndUnknown,
            "This restore has not finished. The next one finishes it.",
        )),
        _ => Some((
            Flag::EndUnknown,
            "It may still be running, so some of these changes may be someone else's.",
        )),
    };
    let pin = action.pin.as_ref().map(|note| match note.as_str() {
        "" => (
            Flag::Pinned,
            "Pinned, so it stays through any cleanup.".to_owned(),
        ),
        note => (Flag::Pinned, format!("Pinned: {note}")),
    });
    let now = standing
        .filter(|_| action.counts.total() > 0)
        .and_then(|standing| against_disk(action, standing));
    let mut flags: Vec<_> = beyond
        .chain(loss)
        .chain(gaps)
        .chain(ending.map(|(flag, words)| (flag, words.to_owned())))
        .chain(now)
        .chain(pin)
        .collect();
    flags.sort_by_key(|(flag, _)| *flag);
    flags
}

fn only_copy_gone(standing: &Standing) -> Option<(Flag, String)> {
    let names = &standing.loss.as_ref()?.names;
    let words = match standing.lost {
        0 => format!("Git cannot return {names}, but doover can."),
        _ => format!("Git cannot return {names}."),
    };
    Some((Flag::OnlyCopyGone, words))
}

fn against_disk(action: &Action, standing: &Standing) -> Option<(Flag, String)> {
    if let Undone::InPart(by) | Undone::Wholly(by) = standing.undone
        && standing.is_undone()
    {
        return Some(match action.kind {
            Kind::Undo => (Flag::Redone, format!("Redone by #{by}.")),
            _ => (
                Flag::Undone,
                format!("Undone by #{by}. Press r to redo it."),
            ),
        });
    }
    if action.counts.notable() == 0 {
        return Some((
            Flag::Remark,
            "It changed only logs, caches or build output.".to_owned(),
        ));
    }
    if standing.leaves_nothing_to_undo() {
        return Some((
            Flag::AsBefore,
            "Nobody undid it, but all that it changed is as it was before.".to_owned(),
        ));
    }
    conflict(action, standing).or_else(|| what_is_left(action, standing))
}

/// Later work on the same files is how work goes. It is an alarm only where it has taken an only copy's place.
fn conflict(action: &Action, standing: &Standing) -> Option<(Flag, String)> {
    let (worth, subject, conflict) = standing.first_conflict.as_ref()?;
    let flag = if *worth == Worth::OnlyCopy {
        Flag::Conflict
    } else {
        Flag::BuiltUpon
    };
    let label = subject.label(&action.project);
    // Only a plan tries every way to merge, such as by the rows of a database.
    let mut words = if conflict.merges {
        format!("{label}: {conflict}.")
    } else {
        format!("{label}: {}.", conflict.cause)
    };
    if standing.conflicts > 1 {
        words += &format!(
            " An undo would ask about {}.",
            count(standing.conflicts, "file")
        );
    }
    Some((flag, words))
}

fn what_is_left(action: &Action, standing: &Standing) -> Option<(Flag, String)> {
    if standing.doubtful > 0 && !has_unknown_end(action) {
        let words = "Some of these changes may be someone else's, so an undo will ask about them.";
        return Some((Flag::Remark, words.to_owned()));
    }
    if standing.doubtful > 0 || standing.restorable == 0 && !action.gaps.is_empty() {
        return None;
    }
    if standing.lost > 0 && action.gaps.is_empty() {
        let lost = count(standing.lost, "change");
        return Some((
            Flag::PartlyCovered,
            format!("{lost} cannot be taken back. Press u to see why."),
        ));
    }
    if let Undone::InPart(by) = standing.undone {
        return Some((
            Flag::PartlyUndone,
            format!("Undone in part by #{by}. Press u for the rest."),
        ));
    }
    if action.kind == Kind::Undo {
        return Some((
            Flag::CanRedo,
            "This is an undo. Press r to take it back.".to_owned(),
        ));
    }
    let words = if standing.lost > 0 {
        "The rest can be undone.".to_owned()
    } else if action.counts.custom + action.counts.tables > 0 {
        "Its old state is saved. Press u to check how it is now.".to_owned()
    } else {
        format!("It {}. That can be undone.", in_words(action.counts))
    };
    Some((Flag::CanUndo, words))
}

/// Such as `deleted 214 files and changed 1`.
pub(super) fn in_words(counts: Counts) -> String {
    let of_files = [
        ("deleted", counts.deleted),
        ("changed", counts.modified),
        ("created", counts.created),
    ];
    let mut parts = Vec::new();
    for (verb, amount) in of_files.into_iter().filter(|(_, amount)| *amount > 0) {
        let amount = if parts.is_empty() {
            count(amount, "file")
        } else {
            number(amount)
        };
        parts.push(format!("{verb} {amount}"));
    }
    parts.extend((counts.tables > 0).then(|| "changed the database".to_owned()));
    parts.extend((counts.git > 0).then(|| "changed the repository".to_owned()));
    parts.extend(
        (counts.custom > 0)
            .then(|| format!("changed {}", count(counts.custom, "outside resource"))),
    );
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() {
        last
    } else {
        format!("{} and {last}", parts.join(", "))
    }
}

/// Such as `−214 ~3 +1`.
pub(super) fn count_spans(counts: Counts, theme: &Theme) -> Spans {
    let parts = [
        ("−", counts.deleted, theme.danger),
        (
            "~",
            counts.modified + counts.custom + counts.tables,
            theme.warning,
        ),
        ("+", counts.created, theme.good),
    ];
    let signed = parts.into_iter().filter(|(_, amount, _)| *amount > 0);
    let signed =
        signed.map(|(sign, amount, style)| vec![span(format!("{sign}{}", number(amount)), style)]);
    join(
        signed.chain((counts.git > 0).then(|| vec![span("git", theme.info)])),
        Span::raw(" "),
    )
}
