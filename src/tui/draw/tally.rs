//! What a plan comes to, in words.

use ratatui::text::Span;

use super::parts::span;
use crate::text::highlight::Theme;
use crate::text::{count, number, size};
use crate::tui::state::{Deed, Tally};

#[derive(Clone, Copy)]
pub(super) enum Tense {
    Planned,
    Done,
}

/// What a plan does or did, such as `Brings back 214 files (12 MiB)`.
pub(super) fn phrases(tally: &Tally, tense: Tense, theme: &Theme) -> Vec<(Deed, Span<'static>)> {
    let phrase = |(&deed, &amount)| {
        let words = format!("{} {}", verb(deed, tense), object(deed, amount, tally));
        let style = match deed {
            Deed::Overwrite | Deed::Remove => theme.warning,
            Deed::LeaveAlone => theme.muted,
            Deed::CannotBringBack => theme.danger,
            _ => theme.good,
        };
        (deed, span(words, style.patch(theme.strong)))
    };
    tally.deeds.iter().map(phrase).collect()
}

fn verb(deed: Deed, tense: Tense) -> &'static str {
    let [planned, done] = match deed {
        Deed::BringBack => ["Brings back", "Brought back"],
        Deed::Revert => ["Reverts", "Reverted"],
        Deed::Merge => ["Merges", "Merged"],
        Deed::Overwrite => ["Overwrites", "Overwrote"],
        Deed::Remove => ["Removes", "Removed"],
        Deed::RestoreTable | Deed::RestoreDefinition => ["Restores", "Restored"],
        Deed::ChangeGit => ["Makes", "Made"],
        Deed::WriteResource => ["Writes", "Wrote"],
        Deed::LeaveAlone => ["Leaves", "Left"],
        Deed::CannotBringBack => ["Cannot bring back", "Could not bring back"],
    };
    match tense {
        Tense::Planned => planned,
        Tense::Done => done,
    }
}

fn object(deed: Deed, amount: usize, tally: &Tally) -> String {
    let files = count(amount, "file");
    match deed {
        Deed::BringBack => format!("{files} ({})", size(tally.bytes_brought_back)),
        Deed::Revert | Deed::Merge | Deed::Overwrite | Deed::Remove => files,
        Deed::RestoreTable => count(amount, "table"),
        Deed::RestoreDefinition => count(amount, "definition"),
        Deed::ChangeGit => format!("{} to git", count(amount, "change")),
        Deed::WriteResource => count(amount, "outside resource"),
        Deed::LeaveAlone => format!("{} alone", count(amount, "conflict")),
        Deed::CannotBringBack => number(amount),
    }
}
