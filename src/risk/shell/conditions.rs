//! Conditions whose outcome follows from their text alone. Files are never asked: the line, or
//! anyone else, may change them first.

use crate::risk::marked::{self, Case, STAR};

/// Whether a subject fits a pattern, if that can be told.
pub(super) fn fits(pattern: &str, subject: &str) -> Option<bool> {
    // A lone star may stand for an extended glob, which can fail to match.
    if pattern.chars().eq([STAR]) || !marked::is_known(pattern) || !marked::is_known(subject) {
        return None;
    }
    if !marked::fits(pattern, subject, Case::Either) {
        return Some(false);
    }
    (pattern == subject).then_some(true)
}

/// The outcome of `test`, `[` or `[[`, given the words between the brackets.
pub(super) fn test(words: &[String]) -> Option<bool> {
    if !words.iter().all(|word| marked::is_known(word)) {
        return None;
    }
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    outcome(&words)
}

fn outcome(words: &[&str]) -> Option<bool> {
    let has_wildcard = |word: &str| word.contains(marked::is_wildcard);
    match *words {
        [] => Some(false),
        [word] => Some(!word.is_empty()),
        [left, "=" | "==", right] if !has_wildcard(left) => fits(right, left),
        [left, "!=", right] if !has_wildcard(left) => fits(right, left).map(|same| !same),
        ["!", _] | ["!", _, _] | ["!", _, _, _] => outcome(&words[1..]).map(|holds| !holds),
        ["-n", word] => Some(!word.is_empty()),
        ["-z", word] => Some(word.is_empty()),
        ["-d" | "-e" | "-f" | "-s" | "-r" | "-w" | "-x" | "-L", ""] => Some(false),
        [left, operator, right] => {
            let order = left.parse::<u32>().ok()?.cmp(&right.parse().ok()?);
            match operator {
                "-eq" => Some(order.is_eq()),
                "-ne" => Some(order.is_ne()),
                "-lt" => Some(order.is_lt()),
                "-le" => Some(order.is_le()),
                "-gt" => Some(order.is_gt()),
                "-ge" => Some(order.is_ge()),
                _ => None,
            }
        }
        _ => None,
    }
}
