//! What a plan comes to, in words.

use ratatui::style::Style;
use ratatui::text::Span;

use super::parts::{number, size, span};
use crate::text::count;
use crate::text::highlight::Theme;
use crate::tui::state::Tally;

#[derive(Clone, Copy)]
pub(super) enum Tense {
    Planned,
    Done,
}

/// What a plan does or did, such as `brings back 214 files (12 MiB)`.
pub(super) fn tally_spans(tally: Tally, tense: Tense, theme: &Theme) -> Vec<Span<'static>> {
    let files = |amount| count(amount, "file");
    let parts = [
        (
            tally.restored,
            ["brings back", "brought back"],
            format!("{} ({})", files(tally.restored), size(tally.restored_bytes)),
            theme.good,
        ),
        (
            tally.reverted,
            ["reverts", "reverted"],
            files(tally.reverted),
            theme.good,
        ),
        (
            tally.merged,
            ["merges", "merged"],
            files(tally.merged),
            theme.good,
        ),
        (
            tally.overwritten,
            ["overwrites", "overwrote"],
            files(tally.overwritten),
            theme.warning,
        ),
        (
            tally.removed,
            ["removes", "removed"],
            files(tally.removed),
            theme.warning,
        ),
        (
            tally.tables,
            ["restores", "restored"],
            count(tally.tables, "table"),
            theme.good,
        ),
        (
            tally.definitions,
            ["restores", "restored"],
            count(tally.definitions, "definition"),
            theme.good,
        ),
        (
            tally.git,
            ["makes", "made"],
            format!("{} to git", count(tally.git, "change")),
            theme.good,
        ),
        (
            tally.custom,
            ["writes", "wrote"],
            count(tally.custom, "outside resource"),
            theme.good,
        ),
        (
            tally.kept,
            ["leaves", "left"],
            format!("{} alone", count(tally.kept, "conflict")),
            theme.muted,
        ),
        (
            tally.lost,
            ["cannot bring back", "could not bring back"],
            number(tally.lost),
            theme.danger,
        ),
    ];
    let phrase = |(_, verbs, what, style): (usize, [&str; 2], String, Style)| {
        let mut words = format!("{} {what}", verbs[tense as usize]);
        words[..1].make_ascii_uppercase();
        span(words, style.patch(theme.strong))
    };
    parts
        .into_iter()
        .filter(|(amount, ..)| *amount > 0)
        .map(phrase)
        .collect()
}
