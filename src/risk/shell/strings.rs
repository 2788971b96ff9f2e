//! The string operations behind the parameter operators.

use brush_parser::word::SubstringMatchKind;

use crate::risk::marked::{self, ANY, Case, SOME};

/// What is left of a value with unknown parts after its end has been changed: its known folder.
pub(super) fn blurred(value: &str) -> String {
    let known = marked::known_start(value);
    let folder = &known[..known.rfind('/').map_or(0, |at| at + 1)];
    format!(
        "{folder}{}",
        if value.contains(ANY) || folder.is_empty() {
            ANY
        } else {
            SOME
        }
    )
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    Shortest,
    Longest,
}

fn cuts(value: &str) -> impl DoubleEndedIterator<Item = usize> {
    value.char_indices().map(|(at, _)| at).chain([value.len()])
}

pub(super) fn without_suffix(value: &str, pattern: &str, cut: Cut) -> String {
    let mut places = cuts(value).filter(|&at| marked::fits(pattern, &value[at..], Case::Exact));
    let place = if cut == Cut::Longest {
        places.next()
    } else {
        places.next_back()
    };
    value[..place.unwrap_or(value.len())].to_owned()
}

pub(super) fn without_prefix(value: &str, pattern: &str, cut: Cut) -> String {
    let mut places = cuts(value).filter(|&at| marked::fits(pattern, &value[..at], Case::Exact));
    let place = if cut == Cut::Longest {
        places.next_back()
    } else {
        places.next()
    };
    value[place.unwrap_or(0)..].to_owned()
}

pub(super) fn replaced(
    value: &str,
    pattern: &str,
    with: &str,
    kind: &SubstringMatchKind,
) -> String {
    let mut result = String::new();
    let mut from = 0;
    let is_anchored = matches!(
        kind,
        SubstringMatchKind::Prefix | SubstringMatchKind::Suffix
    );
    for start in cuts(value).filter(|&at| at == 0 || !matches!(kind, SubstringMatchKind::Prefix)) {
        let mut ends = cuts(value)
            .rev()
            .take_while(|&end| start >= from && (end > start || is_anchored && end == start));
        let fits = |&end: &usize| {
            let reaches = end == value.len() || !matches!(kind, SubstringMatchKind::Suffix);
            let part = &value[start..end];
            reaches
                && (part == pattern
                    || pattern.contains(marked::is_wildcard)
                        && marked::fits(pattern, part, Case::Exact))
        };
        if let Some(end) = ends.find(fits) {
            result = result + &value[from..start] + with;
            from = end;
            if !matches!(kind, SubstringMatchKind::Anywhere) {
                break;
            }
        }
    }
    result + &value[from..]
}

pub(super) fn slice<T: Clone>(items: &[T], offset: isize, length: Option<isize>) -> Vec<T> {
    let place = |at: isize| {
        if at < 0 {
            items.len().saturating_add_signed(at)
        } else {
            at.unsigned_abs().min(items.len())
        }
    };
    let start = place(offset);
    let end = length.map_or(items.len(), |length| {
        if length < 0 {
            place(length)
        } else {
            start + place(length)
        }
    });
    items
        .get(start..end.min(items.len()))
        .unwrap_or_default()
        .to_vec()
}

/// The value with `change` applied to its first character alone.
pub(super) fn with_first(value: &str, change: fn(&str) -> String) -> String {
    let (first, rest) = value.split_at(cuts(value).nth(1).unwrap_or(value.len()));
    change(first) + rest
}
