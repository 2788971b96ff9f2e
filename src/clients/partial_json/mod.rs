//! Reads one JSON object from a stream, keeping only the parts asked for.
//!
//! A payload can hold a whole file or a command's whole output, in any order of fields, and a
//! command runs unsaved if its payload is refused. No crate reads that both leniently and in
//! bounded memory. `serde_json`, `actson` and `json-event-parser` buffer each string that they
//! hand over whole. `struson` streams strings, but gives up on invalid UTF-8 and on a lone
//! surrogate, which a client in JavaScript sends when it cuts an output in the middle of an emoji.
//! So the bounds of values are found here, and `serde_json` decodes the pieces that are kept.

mod scanner;
mod strings;

use std::io::BufRead;

use serde_json::{Map, Value};

use super::WireError;
use scanner::Scanner;

/// Ends a string that was cut. In a command it reads as an unknown program or a syntax error,
/// so the part that was kept is never taken for the whole.
pub(super) const CUT: &str = "\n…";

/// The longest string that is kept whole, in bytes of JSON.
pub(super) const LONGEST: usize = 4 << 20;
/// What all the values kept by [`Keep::Any`] may take together.
const ALLOWANCE: usize = 2 << 20;
/// What any one string among them may take.
pub(super) const LOOSE_STRING: usize = 512 << 10;
/// What a value costs beside its text.
const VALUE_COST: usize = 128;
const MAX_KEY: usize = 1024;
const MAX_ITEMS: usize = 1024;
const MAX_DEPTH: usize = 64;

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
    let mut reader = Reader {
        scanner: Scanner::new(input)?,
        allowance: ALLOWANCE,
    };
    match reader.scanner.peek() {
        Ok(b'{') => reader.object(fields, 0),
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

struct Reader<R> {
    scanner: Scanner<R>,
    allowance: usize,
}

impl<R: BufRead> Reader<R> {
    fn value(&mut self, keep: Keep, depth: usize) -> Result<Value, WireError> {
        let takes_any = matches!(keep, Keep::Any | Keep::OrAny(_)) && depth < MAX_DEPTH;
        match (self.scanner.peek()?, keep) {
            (b'"', _) => self.string(keep),
            (b'{', Keep::Fields(fields) | Keep::FieldsOrText(fields)) => self.object(fields, depth),
            (b'{', _) if takes_any => self.object(|_| Keep::Any, depth),
            (b'[', Keep::Items(item)) => self.array(*item, depth),
            (b'[', _) if takes_any => self.array(Keep::Any, depth),
            (b'{' | b'[', _) => self.skip(),
            // Any word that is not JSON, such as `NaN`, reads as null.
            _ => Ok(serde_json::from_slice(&self.scanner.word()?).unwrap_or_default()),
        }
    }

    fn skip(&mut self) -> Result<Value, WireError> {
        self.scanner.skip().map(|()| Value::Null)
    }

    fn string(&mut self, keep: Keep) -> Result<Value, WireError> {
        let scanner = &mut self.scanner;
        let text = match keep {
            Keep::Scalar(limit) | Keep::OrAny(limit) => strings::read(scanner, limit)?,
            Keep::FieldsOrText(_) => strings::read(scanner, LONGEST)?,
            Keep::Ends => strings::read_ends(scanner)?,
            Keep::Any => {
                let text = strings::read(scanner, self.allowance.min(LOOSE_STRING))?;
                self.allowance = self.allowance.saturating_sub(text.len());
                text
            }
            Keep::Nothing | Keep::Fields(_) | Keep::Items(_) => return self.skip(),
        };
        Ok(Value::String(text))
    }

    fn object(&mut self, fields: fn(&str) -> Keep, depth: usize) -> Result<Value, WireError> {
        let mut kept = Map::new();
        self.scanner.expect(b'{')?;
        while !self.scanner.eat(b'}')? {
            let key = strings::read(&mut self.scanner, MAX_KEY)?;
            self.scanner.expect(b':')?;
            if let Some(value) = self.member(fields(&key), key.len(), depth)? {
                kept.insert(key, value);
            }
            self.scanner.end_member(b'}')?;
        }
        Ok(Value::Object(kept))
    }

    fn array(&mut self, item: Keep, depth: usize) -> Result<Value, WireError> {
        let mut kept = Vec::new();
        self.scanner.expect(b'[')?;
        while !self.scanner.eat(b']')? {
            let has_room = matches!(item, Keep::Any) || kept.len() < MAX_ITEMS;
            let keep = if has_room { item } else { Keep::Nothing };
            kept.extend(self.member(keep, 0, depth)?);
            self.scanner.end_member(b']')?;
        }
        Ok(Value::Array(kept))
    }

    /// `None` if the member is not wanted, or draws on an allowance that has run out.
    fn member(
        &mut self,
        keep: Keep,
        key_bytes: usize,
        depth: usize,
    ) -> Result<Option<Value>, WireError> {
        let is_kept = match keep {
            Keep::Nothing => false,
            Keep::Any => {
                let is_affordable = self.allowance > 0;
                self.allowance = self.allowance.saturating_sub(VALUE_COST + key_bytes);
                is_affordable
            }
            _ => true,
        };
        let value = self.value(if is_kept { keep } else { Keep::Nothing }, depth + 1)?;
        Ok(is_kept.then_some(value))
    }
}
