//! Brace expansion. brush-parser's own takes exponential time and drops leading zeros.

use crate::risk::marked::{ANY, SOME};

const MAX_WORDS: usize = 1024;
const MAX_BRACES: usize = 256;

/// The words that a flat word stands for. Past a limit, the braces become an unknown part.
pub(crate) fn expand(word: &str) -> Vec<String> {
    let Some((first, _, _)) = first_group(word) else {
        return vec![word.to_owned()];
    };
    let mut waiting = vec![word.to_owned()];
    let mut words = Vec::new();
    while let Some(next) = waiting.pop() {
        match first_group(&next) {
            Some((open, close, members)) => {
                let joined = |member| format!("{}{member}{}", &next[..open], &next[close + 1..]);
                waiting.extend(members.iter().rev().map(joined));
            }
            None => words.push(next),
        }
        if waiting.len() + words.len() > MAX_WORDS {
            return vec![format!("{}{ANY}", &word[..first])];
        }
    }
    words
}

/// The place of the leftmost braces that expand, and their members.
fn first_group(word: &str) -> Option<(usize, usize, Vec<String>)> {
    if !word.contains('{') {
        return None;
    }
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut closed: Vec<Vec<usize>> = Vec::new();
    let mut quote = None;
    let mut chars = word.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '\'' | '"') => quote = Some(c),
            (Some(mark), _) if mark == c => quote = None,
            (None, '{') => open.push(vec![at]),
            (None, ',') => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            (None, '}') => closed.extend(open.pop().map(|cuts| [cuts, vec![at]].concat())),
            _ => {}
        }
    }
    closed.retain(|cuts| cuts.len() > 2 || sequence(&word[cuts[0] + 1..cuts[1]]).is_some());
    let cuts = closed.iter().min()?;
    let start = cuts[0];
    let end = *cuts.last()?;
    if closed.len() > MAX_BRACES {
        return Some((start, word.len() - 1, vec![ANY.into()]));
    }
    let members = match cuts.len() {
        2 => sequence(&word[start + 1..end])?,
        _ => cuts
            .windows(2)
            .map(|cut| word[cut[0] + 1..cut[1]].to_owned())
            .collect(),
    };
    Some((start, end, members))
}

fn sequence(inside: &str) -> Option<Vec<String>> {
    let (first, rest) = inside.get(..inside.len().min(80))?.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = usize::try_from(step.parse::<i64>().ok()?.unsigned_abs().max(1)).ok()?;
    let letter = |end: &str| end.parse().ok().filter(char::is_ascii_alphabetic);
    let letters = letter(first).zip(letter(last));
    let (from, to): (i64, i64) = match letters {
        Some((from, to)) => (u32::from(from).into(), u32::from(to).into()),
        None => (first.parse().ok()?, last.parse().ok()?),
    };
    if from.abs_diff(to) >= MAX_WORDS as u64 / 2 {
        return Some(vec![SOME.into()]);
    }
    let padded = |end: &str| end.trim_start_matches('-').starts_with('0') && end.len() > 1;
    let width = if padded(first) || padded(last) {
        first.len().max(last.len())
    } else {
        0
    };
    let spell = |distance: i64| match from + distance * (to - from).signum() {
        code if letters.is_some() => format!("\\{}", char::from(code as u8)),
        number => format!("{number:0width$}"),
    };
    Some((0..=(to - from).abs()).step_by(step).map(spell).collect())
}
