//! Reads one JSON object from a stream, keeping only the parts asked for.
//!
//! A payload can hold a whole file or a command's whole output, in any order of fields. A strict
//! parser would buffer each string it keeps however long it is, and would give up on a stray byte
//! or a deep value that nobody needs. Here what is skipped is only counted, never checked.

use std::io::{self, BufRead};

use bstr::{BString, ByteSlice};
use serde_json::{Map, Value};

/// Ends a string that was cut. In a command it reads as an unknown program or a syntax error,
/// so the part that was kept is never taken for the whole.
pub(super) const CUT: &str = "\n…";

/// The longest string that is kept whole, in bytes of JSON.
pub(super) const LONGEST: usize = 4 << 20;
/// What all the values kept by [`Keep::Any`] may take together, and any one string among them.
const ALLOWANCE: usize = 2 << 20;
const LOOSE_STRING: usize = 512 << 10;
/// What a value costs beside its text.
const VALUE_COST: usize = 128;
const MAX_KEY: usize = 1024;
const MAX_ITEMS: usize = 1024;
const MAX_DEPTH: usize = 64;
const END_BYTES: usize = 256;

/// Why a payload could not be read. No variant holds any of its content.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("the hook's input could not be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("the hook's input is empty; it takes one JSON event on standard input")]
    Empty,
    #[error("the hook's input is not a JSON object")]
    NotAnObject,
    #[error("the hook's input stops in the middle of its JSON, after byte {0}")]
    Unfinished(u64),
    #[error("the hook's input is not valid JSON at byte {0}")]
    Malformed(u64),
    #[error("the hook's input is larger than 1 GiB")]
    TooLarge,
    #[error("the event has no text in `{0}`")]
    Missing(&'static str),
}

/// What to keep of a value. One of another shape than expected reads as null.
#[derive(Clone, Copy)]
pub(super) enum Keep {
    Nothing,
    /// A scalar, with a string cut at this many bytes.
    Scalar(usize),
    /// A scalar, with only the start and the end of a string.
    Ends,
    /// These fields of an object.
    Fields(fn(&str) -> Keep),
    /// These fields of an object, or else a string, which may hold the object's JSON.
    FieldsOrText(fn(&str) -> Keep),
    Items(&'static Keep),
    /// As much as the shared allowance has room for.
    Any,
    /// A string up to this many bytes, outside the allowance, or else like [`Keep::Any`].
    OrAny(usize),
}

/// Stops at the object's closing brace, so it does not wait for the stream to end.
pub(super) fn read_object(
    input: impl BufRead,
    fields: fn(&str) -> Keep,
) -> Result<Value, WireError> {
    let mut sieve = Sieve {
        input,
        offset: 0,
        allowance: ALLOWANCE,
    };
    for byte in "\u{feff}".bytes() {
        if sieve.input.fill_buf()?.first() == Some(&byte) {
            sieve.advance(1);
        }
    }
    match sieve.peek() {
        Ok(b'{') => sieve.object(fields, 0),
        Ok(_) => Err(WireError::NotAnObject),
        Err(WireError::Unfinished(_)) => Err(WireError::Empty),
        Err(error) => Err(error),
    }
}

/// The first of these fields that holds any text.
pub(super) fn text<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter()
        .find_map(|key| object[key].as_str().filter(|text| !text.is_empty()))
}

struct Sieve<R> {
    input: R,
    offset: u64,
    allowance: usize,
}

impl<R: BufRead> Sieve<R> {
    fn buffer(&mut self) -> Result<&[u8], WireError> {
        if self.offset > 1 << 30 {
            return Err(WireError::TooLarge);
        }
        while self
            .input
            .fill_buf()
            .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
        {}
        match self.input.fill_buf()? {
            [] => Err(WireError::Unfinished(self.offset)),
            bytes => Ok(bytes),
        }
    }

    fn advance(&mut self, bytes: usize) {
        self.input.consume(bytes);
        self.offset += bytes as u64;
    }

    /// Passes bytes to `sink` up to the one that `find` stops at, and returns that one unread.
    fn until(
        &mut self,
        find: impl Fn(&[u8]) -> Option<usize>,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<u8, WireError> {
        loop {
            let buffer = self.buffer()?;
            let length = find(buffer).unwrap_or(buffer.len());
            let found = buffer.get(length).copied();
            sink(&buffer[..length]);
            self.advance(length);
            if let Some(byte) = found {
                return Ok(byte);
            }
        }
    }

    fn peek(&mut self) -> Result<u8, WireError> {
        self.until(
            |bytes| bytes.iter().position(|byte| !byte.is_ascii_whitespace()),
            |_| {},
        )
    }

    fn malformed(&self) -> WireError {
        WireError::Malformed(self.offset + 1)
    }

    fn eat(&mut self, byte: u8) -> Result<bool, WireError> {
        let found = self.peek()? == byte;
        self.advance(usize::from(found));
        Ok(found)
    }

    fn value(&mut self, keep: Keep, depth: usize) -> Result<Value, WireError> {
        match (self.peek()?, keep) {
            (b'"', Keep::Scalar(limit) | Keep::OrAny(limit)) => {
                self.string(limit).map(Value::String)
            }
            (_, Keep::OrAny(_)) => self.value(Keep::Any, depth),
            (b'"', Keep::FieldsOrText(_)) => self.string(LONGEST).map(Value::String),
            (b'"', Keep::Ends) => self.string_ends().map(Value::String),
            (b'"', Keep::Any) => {
                let text = self.string(self.allowance.min(LOOSE_STRING))?;
                self.allowance = self.allowance.saturating_sub(text.len());
                Ok(Value::String(text))
            }
            (b'{', Keep::Fields(fields) | Keep::FieldsOrText(fields)) => self.object(fields, depth),
            (b'{', Keep::Any) if depth < MAX_DEPTH => self.object(|_| Keep::Any, depth),
            (b'[', Keep::Items(item)) => self.array(*item, depth),
            (b'[', Keep::Any) if depth < MAX_DEPTH => self.array(Keep::Any, depth),
            (b'"' | b'{' | b'[', _) => self.skip().map(|()| Value::Null),
            _ => self.literal(),
        }
    }

    /// `keep`, unless it draws on an allowance that has run out.
    fn afford(&mut self, keep: Keep, key_bytes: usize) -> Keep {
        match keep {
            Keep::Any if self.allowance == 0 => return Keep::Nothing,
            Keep::Any => self.allowance = self.allowance.saturating_sub(VALUE_COST + key_bytes),
            _ => {}
        }
        keep
    }

    /// Calls `member` at each member of the object or array that starts here.
    fn members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<(), WireError>,
    ) -> Result<(), WireError> {
        self.advance(1);
        while !self.eat(close)? {
            member(self)?;
            if !self.eat(b',')? && self.peek()? != close {
                return Err(self.malformed());
            }
        }
        Ok(())
    }

    fn object(&mut self, fields: fn(&str) -> Keep, depth: usize) -> Result<Value, WireError> {
        let mut kept = Map::new();
        self.members(b'}', |sieve| {
            if sieve.peek()? != b'"' {
                return Err(sieve.malformed());
            }
            let key = sieve.string(MAX_KEY)?;
            if !sieve.eat(b':')? {
                return Err(sieve.malformed());
            }
            let keep = sieve.afford(fields(&key), key.len());
            let value = sieve.value(keep, depth + 1)?;
            if !matches!(keep, Keep::Nothing) {
                kept.insert(key, value);
            }
            Ok(())
        })?;
        Ok(Value::Object(kept))
    }

    fn array(&mut self, item: Keep, depth: usize) -> Result<Value, WireError> {
        let mut kept = Vec::new();
        self.members(b']', |sieve| {
            let has_room = matches!(item, Keep::Any) || kept.len() < MAX_ITEMS;
            let keep = if has_room {
                sieve.afford(item, 0)
            } else {
                Keep::Nothing
            };
            let value = sieve.value(keep, depth + 1)?;
            if !matches!(keep, Keep::Nothing) {
                kept.push(value);
            }
            Ok(())
        })?;
        Ok(Value::Array(kept))
    }

    /// A number, `true`, `false` or `null`. Any other word, such as `NaN`, reads as null.
    fn literal(&mut self) -> Result<Value, WireError> {
        let mut word = Vec::new();
        self.until(
            |bytes| {
                bytes
                    .iter()
                    .position(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte))
            },
            |bytes| _ = fill(&mut word, bytes, END_BYTES),
        )?;
        if word.is_empty() {
            return Err(self.malformed());
        }
        Ok(serde_json::from_slice(&word).unwrap_or_default())
    }

    /// Passes over a string, object or array of any depth.
    fn skip(&mut self) -> Result<(), WireError> {
        let mut open = 0_u64;
        loop {
            match self.until(
                |bytes| bytes.iter().position(|byte| b"\"{}[]".contains(byte)),
                |_| {},
            )? {
                b'"' => self.raw_string(|_| {})?,
                bracket => {
                    open = if matches!(bracket, b'{' | b'[') {
                        open + 1
                    } else {
                        open - 1
                    };
                    self.advance(1);
                }
            }
            if open == 0 {
                return Ok(());
            }
        }
    }

    /// Passes what is between the quotes to `sink`, escapes and all.
    fn raw_string(&mut self, mut sink: impl FnMut(&[u8])) -> Result<(), WireError> {
        self.advance(1);
        let mut escaped = false;
        loop {
            let buffer = self.buffer()?;
            let mut from = 0;
            while let Some(found) = memchr::memchr(b'"', &buffer[from..]) {
                let quote = from + found;
                if !ends_in_escape(&buffer[..quote], escaped) {
                    sink(&buffer[..quote]);
                    self.advance(quote + 1);
                    return Ok(());
                }
                from = quote + 1;
            }
            escaped = ends_in_escape(buffer, escaped);
            sink(buffer);
            let length = buffer.len();
            self.advance(length);
        }
    }

    fn string(&mut self, limit: usize) -> Result<String, WireError> {
        let mut raw = Vec::new();
        let mut cut = false;
        self.raw_string(|bytes| cut |= !fill(&mut raw, bytes, limit).is_empty())?;
        if cut {
            // The cut may have split an escape, which is at most six bytes long.
            if let Some(near) = raw.iter().rev().take(5).position(|&byte| byte == b'\\') {
                raw.truncate(raw.len() - near);
            }
            raw.truncate(raw.len() - usize::from(ends_in_escape(&raw, false)));
        }
        let bytes = unescape(raw).ok_or_else(|| self.malformed())?;
        let mut text = String::from_utf8(bytes).unwrap_or_else(|error| mend(error.into_bytes()));
        // Mending can treble the length.
        if cut || text.len() > limit {
            text.truncate(text.floor_char_boundary(limit));
            text.push_str(CUT);
            text.shrink_to_fit();
        }
        Ok(text)
    }

    /// Enough of a tool's output to find a status line at either end.
    fn string_ends(&mut self) -> Result<String, WireError> {
        let (mut start, mut end) = (Vec::new(), Vec::new());
        self.raw_string(|bytes| {
            end.extend_from_slice(fill(&mut start, bytes, END_BYTES));
            end.drain(..end.len().saturating_sub(END_BYTES));
        })?;
        start.append(&mut end);
        Ok(start
            .to_str_lossy()
            .replace("\\n", "\n")
            .replace("\\\"", "\""))
    }
}

/// Appends to `kept` until it is `limit` long, and returns what did not fit.
fn fill<'a>(kept: &mut Vec<u8>, bytes: &'a [u8], limit: usize) -> &'a [u8] {
    let (fits, rest) = bytes.split_at(bytes.len().min(limit - kept.len()));
    kept.extend_from_slice(fits);
    rest
}

/// Whether the byte after `bytes` is escaped, given whether their first one was.
fn ends_in_escape(bytes: &[u8], began_escaped: bool) -> bool {
    let backslashes = bytes
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'\\')
        .count();
    (backslashes % 2 == 1) != (began_escaped && backslashes == bytes.len())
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
