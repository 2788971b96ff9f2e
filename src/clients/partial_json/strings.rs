//! Decodes as much of a JSON string as is wanted, whatever bytes it holds.

use std::io::BufRead;

use bstr::{BString, ByteSlice};

use super::CUT;
use super::scanner::{Scanner, ends_in_escape, fill};
use crate::clients::WireError;

/// How much is kept at each end of a tool's output.
const END_BYTES: usize = 512;
const LONGEST_ESCAPE: usize = r"\u0000".len();

/// The string that comes next. One longer than `limit` bytes is cut, and ends in [`CUT`].
pub(super) fn read(scanner: &mut Scanner<impl BufRead>, limit: usize) -> Result<String, WireError> {
    let mut raw = Vec::new();
    let mut is_cut = false;
    scanner.raw_string(|bytes| is_cut |= !fill(&mut raw, bytes, limit).is_empty())?;
    if is_cut {
        drop_split_escape(&mut raw);
    }
    let bytes = unescape(raw).ok_or_else(|| scanner.malformed())?;
    let mut text = String::from_utf8(bytes).unwrap_or_else(|error| mend(error.into_bytes()));
    // Mending can treble the length.
    if is_cut || text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push_str(CUT);
        text.shrink_to_fit();
    }
    Ok(text)
}

/// Enough of a tool's output to find a status line at either end.
pub(super) fn read_ends(scanner: &mut Scanner<impl BufRead>) -> Result<String, WireError> {
    let mut start = Vec::new();
    let mut end = Vec::new();
    scanner.raw_string(|bytes| {
        end.extend_from_slice(fill(&mut start, bytes, END_BYTES));
        end.drain(..end.len().saturating_sub(END_BYTES));
    })?;
    start.append(&mut end);
    let text = start.to_str_lossy();
    Ok(text.replace("\\n", "\n").replace("\\\"", "\""))
}

fn drop_split_escape(raw: &mut Vec<u8>) {
    let mut tail = raw.iter().rev().take(LONGEST_ESCAPE - 1);
    if let Some(after_backslash) = tail.position(|&byte| byte == b'\\') {
        raw.truncate(raw.len() - after_backslash);
    }
    if ends_in_escape(raw) {
        raw.pop();
    }
}

fn unescape(mut raw: Vec<u8>) -> Option<Vec<u8>> {
    if !raw.contains(&b'\\') {
        return Some(raw);
    }
    raw.insert(0, b'"');
    raw.push(b'"');
    // Read as bytes, a string may hold invalid UTF-8 and lone surrogates.
    serde_json::from_slice::<BString>(&raw).ok().map(Vec::from)
}

/// A client hands a lone surrogate to the system as one U+FFFD, so that is what a name holds.
fn mend(mut bytes: Vec<u8>) -> String {
    for at in 0..bytes.len() {
        if let [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] = bytes[at..] {
            bytes[at..at + 3].copy_from_slice("\u{fffd}".as_bytes());
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
