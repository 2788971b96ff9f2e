//! Marked text: text of which parts may be unknown.
//!
//! A value is a plain `String`, so that joining and cutting need no special code. What is not
//! literal is marked by code points that Unicode leaves unassigned. Bytes that are not UTF-8, and
//! real occurrences of the marks, are carried in another unassigned range.

use std::ffi::{CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Any text at all: it may be a flag or an absolute path.
pub(super) const ANY: char = '\u{FDD0}';
/// Unknown text that is no flag and does not lead out of its folder, such as a date.
pub(super) const SOME: char = '\u{FDD1}';
/// The random part of a new temporary name.
pub(super) const FRESH: char = '\u{FDD2}';
/// An unquoted `*`, `?` and `[`.
const WILDCARDS: [(char, char); 3] = [('*', '\u{FDD3}'), ('?', '\u{FDD4}'), ('[', '\u{FDD5}')];
pub(super) const STAR: char = WILDCARDS[0].1;

const RAW_BYTES: u32 = 0x4_0000;
const LISTINGS: std::ops::Range<u32> = 0x5_0000..0xD_0000;

/// The mark that stands for a numbered list of possible values.
pub(super) fn listing_mark(index: usize) -> char {
    let code = LISTINGS.clone().nth(index);
    code.and_then(char::from_u32).unwrap_or(ANY)
}

pub(super) fn listing_index(mark: char) -> Option<usize> {
    let code = u32::from(mark);
    LISTINGS
        .contains(&code)
        .then(|| (code - LISTINGS.start) as usize)
}

pub(super) fn is_listing(c: char) -> bool {
    listing_index(c).is_some()
}

pub(super) fn is_wildcard(c: char) -> bool {
    WILDCARDS.iter().any(|&(_, mark)| mark == c)
}

pub(super) fn is_unknown(c: char) -> bool {
    matches!(c, ANY | SOME | FRESH) || is_listing(c)
}

pub(super) fn is_known(text: &str) -> bool {
    !text.contains(is_unknown)
}

/// The text up to its first unknown part.
pub(crate) fn known_start(text: &str) -> &str {
    &text[..text.find(is_unknown).unwrap_or(text.len())]
}

/// A path, or if a part of it is unknown, the folder that holds that part.
pub(crate) fn known_folder_or_all(path: &str) -> &str {
    match known_start(path) {
        known if known.len() == path.len() => path,
        known => &known[..known.rfind('/').unwrap_or(0)],
    }
}

/// Makes the wildcards of unquoted text take effect.
pub(super) fn live(text: &str) -> String {
    let mark = |c| {
        WILDCARDS
            .iter()
            .find(|pair| pair.0 == c)
            .map_or(c, |pair| pair.1)
    };
    text.chars().map(mark).collect()
}

/// Turns wildcards back into the characters that were typed.
pub(super) fn literal(text: &str) -> String {
    let typed = |c| {
        WILDCARDS
            .iter()
            .find(|pair| pair.1 == c)
            .map_or(c, |pair| pair.0)
    };
    text.chars().map(typed).collect()
}

pub(super) fn from_bytes(bytes: &[u8]) -> String {
    let raw = |&byte: &u8| char::from_u32(RAW_BYTES + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if !c.is_ascii() && (is_unknown(c) || is_wildcard(c) || raw_byte(c).is_some()) {
                text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(raw));
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(raw));
    }
    text
}

fn raw_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(RAW_BYTES)?).ok()
}

pub(super) fn from_path(path: impl AsRef<Path>) -> String {
    from_bytes(path.as_ref().as_os_str().as_bytes())
}

pub(super) fn to_path(text: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Case {
    Exact,
    Either,
}

/// Whether `name` fits a pattern with live wildcards. Unknown parts of the pattern fit anything.
pub(super) fn fits(pattern: &str, name: &str, case: Case) -> bool {
    let mut spelled = String::new();
    for c in pattern.chars() {
        match c {
            '*' | '?' | '[' | '\\' => spelled.extend(['\\', c]),
            c if is_unknown(c) => spelled.push('*'),
            c => spelled.push(c),
        }
    }
    fnmatch(&literal(&spelled), name, case)
}

/// Whether `name` fits a pattern as `find -name` takes it.
pub(super) fn fnmatch(pattern: &str, name: &str, case: Case) -> bool {
    // The C locale counts bytes, so each other character is folded into one.
    let fold = |c: char| {
        u8::try_from(c)
            .ok()
            .filter(u8::is_ascii)
            .unwrap_or(c as u8 | 0x80)
    };
    let narrow = |text: &str| CString::new(text.chars().map(fold).collect::<Vec<u8>>());
    let (Ok(pattern), Ok(name)) = (narrow(pattern), narrow(name)) else {
        return false;
    };
    let flags = if case == Case::Either {
        libc::FNM_CASEFOLD
    } else {
        0
    };
    // SAFETY: both pointers are to NUL-terminated strings that outlive the call.
    unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), flags) == 0 }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Decodes the backslash escapes of `$'...'`, `printf` and `echo -e`.
pub(super) fn unescape(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let (start, radix, most) = match after.as_bytes().first() {
            Some(b'x') => (1, 16, 2),
            Some(b'u') => (1, 16, 4),
            Some(b'U') => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits = after[start..]
            .chars()
            .take(most)
            .take_while(|c| c.is_digit(radix));
        let end = start + digits.count();
        if let Ok(code) = u32::from_str_radix(&after[start..end], radix) {
            let bytes = match char::from_u32(code) {
                Some(c) if most > 3 => c.to_string().into_bytes(),
                _ => vec![code as u8],
            };
            decoded.push_str(&from_bytes(&bytes));
            rest = &after[end..];
            continue;
        }
        let escape = after.chars().next().and_then(|c| "abefnrtv\\'\"".find(c));
        decoded.push(escape.map_or('\\', |at| {
            char::from(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\""[at])
        }));
        rest = &after[usize::from(escape.is_some())..];
    }
    decoded + rest
}
