//! Three-way merges that are clean or nothing. They have no deadline, because a plan must come
//! out the same each time it is made; limits on size keep them quick.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use similar::TextMerge;

use super::is_text;
use crate::text::without_bom;

/// Text with more lines than this is not merged.
pub const MAX_MERGE_LINES: usize = 100_000;

/// Both sides' changes to `base`. `None` if they overlap or touch, or if any version is not
/// [text](is_text) or has over [`MAX_MERGE_LINES`] lines.
pub fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if ![base, ours, theirs].into_iter().all(can_merge) {
        return None;
    }
    let merge = TextMerge::from_lines(base, ours, theirs);
    if merge.is_conflicted() {
        return None;
    }
    let mut merged = Vec::with_capacity(ours.len());
    merge.to_writer(&mut merged).ok()?;
    Some(merged)
}

pub(super) fn can_merge(bytes: &[u8]) -> bool {
    let line_ends =
        memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    is_text(bytes) && line_ends.count() <= MAX_MERGE_LINES
}

/// Both sides' changes to `base`, field by field. Keys keep the order they have in `ours`, and
/// values their spelling. An array is one value, and a string changed on both sides is merged as
/// text. `None` if a field conflicts, or any version is not JSON or not [text](is_text).
pub fn merge_json(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let base = document(base)?;
    let our_value = document(ours)?;
    let theirs = document(theirs)?;
    let merged = merge_value(Some(base), Some(our_value), Some(theirs), 0).ok()??;
    // Whatever surrounds our value stays: a byte order mark, the final line end.
    let start = memchr::memmem::find(ours, our_value.as_bytes())?;
    Some(
        [
            &ours[..start],
            merged.as_bytes(),
            &ours[start + our_value.len()..],
        ]
        .concat(),
    )
}

/// Objects that both sides changed are followed this deep. Each level reads its text again.
const MAX_DEPTH: usize = 32;

struct Conflict;

type Fields<'a> = BTreeMap<String, &'a RawValue>;

fn document(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok().filter(|_| is_text(bytes))?;
    serde_json::from_str::<&RawValue>(without_bom(text))
        .ok()
        .map(RawValue::get)
}

/// Values are JSON text, and `None` is a field that is absent.
fn merge_value<'a>(
    base: Option<&'a str>,
    ours: Option<&'a str>,
    theirs: Option<&'a str>,
    depth: usize,
) -> Result<Option<Cow<'a, str>>, Conflict> {
    if same(base, theirs) || same(ours, theirs) {
        return Ok(ours.map(Cow::Borrowed));
    }
    if same(base, ours) {
        return Ok(theirs.map(Cow::Borrowed));
    }
    let (ours, theirs) = ours.zip(theirs).ok_or(Conflict)?;
    let merged = if ours.starts_with('{') && depth < MAX_DEPTH {
        merge_object(base.unwrap_or("{}"), ours, theirs, depth)
    } else {
        base.and_then(|base| merge_string(base, ours, theirs))
    };
    merged.map(|text| Some(Cow::Owned(text))).ok_or(Conflict)
}

fn same(left: Option<&str>, right: Option<&str>) -> bool {
    let value = |text: Option<&str>| serde_json::from_str::<Value>(text?).ok();
    // Longer numbers can differ and still parse to the same float.
    let is_exact = |text: Option<&str>| {
        let mut numbers = text
            .unwrap_or_default()
            .split(|letter: char| !letter.is_ascii_digit() && letter != '.');
        numbers.all(|number| number.len() <= f64::DIGITS as usize)
    };
    left == right
        || (is_exact(left)
            && is_exact(right)
            && value(left).is_some_and(|left| Some(left) == value(right)))
}

fn merge_string(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let [base, ours, theirs] =
        [base, ours, theirs].map(|text| serde_json::from_str::<String>(text).ok());
    let merged = merge_text(base?.as_bytes(), ours?.as_bytes(), theirs?.as_bytes())?;
    serde_json::to_string(str::from_utf8(&merged).ok()?).ok()
}

fn merge_object(base: &str, ours: &str, theirs: &str, depth: usize) -> Option<String> {
    let inside = &ours[1..ours.len() - 1];
    let opening = &inside[..inside.len() - inside.trim_start().len()];
    let closing = &inside[inside.trim_end().len()..];
    let colon = if opening.is_empty() { ":" } else { ": " };

    let [base, ours, theirs] =
        [base, ours, theirs].map(|text| serde_json::from_str::<Fields>(text).ok());
    let base = base?;
    let ours = ours?;
    let theirs = theirs?;
    let mut members = Vec::new();
    for key in key_order(&ours, &theirs) {
        let [base, ours, theirs] =
            [&base, &ours, &theirs].map(|fields| fields.get(key).map(|raw| raw.get()));
        if let Some(value) = merge_value(base, ours, theirs, depth + 1).ok()? {
            members.push(format!("{opening}{}{colon}{value}", Value::from(key)));
        }
    }
    Some(format!("{{{}{closing}}}", members.join(",")))
}

/// Our keys in our order, with each key that only they have after the one it follows there.
fn key_order<'a>(ours: &'a Fields, theirs: &'a Fields) -> impl Iterator<Item = &'a str> {
    // Each value is a slice of its object's text, so addresses give the order as written.
    let place_of = |value: &RawValue| value.get().as_ptr().addr();
    let mut their_fields: Vec<_> = theirs.iter().collect();
    their_fields.sort_by_key(|(_, value)| place_of(value));

    let mut placed: Vec<_> = ours
        .iter()
        .map(|(key, value)| (key, place_of(value)))
        .collect();
    let mut place = 0;
    for (key, _) in their_fields {
        match ours.get(key) {
            Some(value) => place = place_of(value),
            None => placed.push((key, place)),
        }
    }
    placed.sort_by_key(|&(_, place)| place);
    placed.into_iter().map(|(key, _)| key.as_str())
}
