//! A row as a line of text: PostgreSQL's `COPY` format, with marks for what other engines need to tell apart.
//!
//! Tabs divide the cells. A tab, a line end or a backslash in a value is written with a backslash.

use std::borrow::Cow;

pub(crate) const NULL: &[u8] = b"\\N";
pub(crate) const DEFAULT: &[u8] = b"\\D";
const INTEGER: &[u8] = b"\\I";
const REAL: &[u8] = b"\\R";
const BLOB: &[u8] = b"\\X";

/// Each byte that is written with a backslash, and the letter that stands for it.
const ESCAPES: [(u8, u8); 7] = [
    (b'\\', b'\\'),
    (b'\t', b't'),
    (b'\n', b'n'),
    (b'\r', b'r'),
    (0x08, b'b'),
    (0x0b, b'v'),
    (0x0c, b'f'),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Null,
    /// Whatever the column's default gives.
    Default,
    /// An exact number, in digits.
    Integer(&'a str),
    Real(&'a str),
    Blob(Cow<'a, [u8]>),
    Text(Cow<'a, [u8]>),
}

pub(crate) fn split(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    row.split(|byte| *byte == b'\t')
}

/// Replaces `out` with the cells at `places`, as a row of their own.
pub(crate) fn pick(row: &[u8], places: &[usize], out: &mut Vec<u8>) {
    out.clear();
    let mut rest = split(row);
    let mut next = 0;
    for (nth, &place) in places.iter().enumerate() {
        if nth > 0 {
            out.push(b'\t');
        }
        if place < next {
            rest = split(row);
            next = 0;
        }
        out.extend_from_slice(rest.nth(place - next).unwrap_or_default());
        next = place + 1;
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digit = |half: u8| char::from(b"0123456789abcdef"[usize::from(half)]);
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(digit).collect()
}

fn unhex(digits: &[u8]) -> Vec<u8> {
    let half = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
    let pairs = digits.chunks_exact(2);
    pairs
        .map(|pair| half(pair[0]) << 4 | half(pair[1]))
        .collect()
}

impl<'a> Cell<'a> {
    pub(crate) fn parse(cell: &'a [u8]) -> Self {
        let digits = |rest| std::str::from_utf8(rest).unwrap_or_default();
        match cell.split_at_checked(2) {
            Some((NULL, _)) => Self::Null,
            Some((DEFAULT, _)) => Self::Default,
            Some((INTEGER, rest)) => Self::Integer(digits(rest)),
            Some((REAL, rest)) => Self::Real(digits(rest)),
            Some((BLOB, rest)) => Self::Blob(unhex(rest).into()),
            _ => Self::Text(unescape(cell)),
        }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let mut marked = |mark: &[u8], text: &str| {
            out.extend_from_slice(mark);
            out.extend_from_slice(text.as_bytes());
        };
        match self {
            Self::Null => marked(NULL, ""),
            Self::Default => marked(DEFAULT, ""),
            Self::Integer(digits) => marked(INTEGER, digits),
            Self::Real(digits) => marked(REAL, digits),
            Self::Blob(bytes) => marked(BLOB, &hex(bytes)),
            Self::Text(text) => escape(text, out),
        }
    }

    /// For a person to read. `None` is NULL. Control characters are still in it.
    pub(crate) fn shown(&self) -> Option<String> {
        Some(match self {
            Self::Null => return None,
            Self::Default => "(default)".to_owned(),
            Self::Integer(digits) | Self::Real(digits) => (*digits).to_owned(),
            Self::Blob(bytes) => format!("0x{}", hex(bytes)),
            Self::Text(text) => String::from_utf8_lossy(text).into_owned(),
        })
    }
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    if text.iter().all(|byte| *byte >= b' ' && *byte != b'\\') {
        return out.extend_from_slice(text);
    }
    for &byte in text {
        match ESCAPES.iter().find(|(raw, _)| *raw == byte) {
            Some((_, letter)) => out.extend([b'\\', *letter]),
            None => out.push(byte),
        }
    }
}

fn unescape(cell: &[u8]) -> Cow<'_, [u8]> {
    if !cell.contains(&b'\\') {
        return cell.into();
    }
    let mut text = Vec::with_capacity(cell.len());
    let mut bytes = cell.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            text.push(byte);
        } else if let Some(next) = bytes.next() {
            let escape = ESCAPES.iter().find(|(_, letter)| *letter == next);
            text.push(escape.map_or(next, |(raw, _)| *raw));
        }
    }
    text.into()
}
