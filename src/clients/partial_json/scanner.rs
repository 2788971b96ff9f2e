//! Finds where the tokens of a JSON stream begin and end. What it passes over is never checked.

use std::io::{self, BufRead};

use crate::clients::WireError;

const MAX_INPUT: u64 = 1 << 30;
const MAX_WORD: usize = 256;

pub(super) struct Scanner<R> {
    input: R,
    offset: u64,
}

impl<R: BufRead> Scanner<R> {
    /// Starts after the byte order mark, if there is one.
    pub(super) fn new(input: R) -> io::Result<Self> {
        let mut scanner = Self { input, offset: 0 };
        for byte in "\u{feff}".bytes() {
            if scanner.input.fill_buf()?.first() == Some(&byte) {
                scanner.advance(1);
            }
        }
        Ok(scanner)
    }

    pub(super) fn malformed(&self) -> WireError {
        WireError::Malformed(self.offset + 1)
    }

    /// The next byte that is not white space, which stays unread.
    pub(super) fn peek(&mut self) -> Result<u8, WireError> {
        self.until(|byte| !byte.is_ascii_whitespace(), |_| {})
    }

    /// Reads `byte` if it comes next.
    pub(super) fn eat(&mut self, byte: u8) -> Result<bool, WireError> {
        let found = self.peek()? == byte;
        self.advance(usize::from(found));
        Ok(found)
    }

    pub(super) fn expect(&mut self, byte: u8) -> Result<(), WireError> {
        if self.eat(byte)? {
            Ok(())
        } else {
            Err(self.malformed())
        }
    }

    /// Reads the comma after a member, unless the bracket `close` comes next.
    pub(super) fn end_member(&mut self, close: u8) -> Result<(), WireError> {
        if self.peek()? == close {
            Ok(())
        } else {
            self.expect(b',')
        }
    }

    /// The text of a number, `true`, `false` or `null`.
    pub(super) fn word(&mut self) -> Result<Vec<u8>, WireError> {
        let mut word = Vec::new();
        self.until(
            |byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte),
            |bytes| _ = fill(&mut word, bytes, MAX_WORD),
        )?;
        if word.is_empty() {
            return Err(self.malformed());
        }
        Ok(word)
    }

    /// Passes over the string, object or array that comes next, however deep it is.
    pub(super) fn skip(&mut self) -> Result<(), WireError> {
        let mut depth = 0_u64;
        loop {
            match self.until(|byte| b"\"{}[]".contains(&byte), |_| {})? {
                b'"' => self.raw_string(|_| {})?,
                b'{' | b'[' => {
                    depth += 1;
                    self.advance(1);
                }
                _ => {
                    depth -= 1;
                    self.advance(1);
                }
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Passes what is between the quotes to `sink`, escapes and all.
    pub(super) fn raw_string(&mut self, mut sink: impl FnMut(&[u8])) -> Result<(), WireError> {
        self.expect(b'"')?;
        // Each buffer is taken up to a point outside any escape.
        loop {
            let buffer = self.buffer()?;
            let closing =
                memchr::memchr_iter(b'"', buffer).find(|&quote| !ends_in_escape(&buffer[..quote]));
            if let Some(quote) = closing {
                sink(&buffer[..quote]);
                self.advance(quote + 1);
                return Ok(());
            }
            let splits_escape = ends_in_escape(buffer);
            let length = buffer.len();
            sink(buffer);
            self.advance(length);
            if splits_escape {
                sink(&self.buffer()?[..1]);
                self.advance(1);
            }
        }
    }

    /// Passes bytes to `sink` up to the first that `stops`, and returns that one unread.
    fn until(
        &mut self,
        stops: impl Fn(u8) -> bool,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<u8, WireError> {
        loop {
            let buffer = self.buffer()?;
            let length = buffer.iter().take_while(|&&byte| !stops(byte)).count();
            let found = buffer.get(length).copied();
            sink(&buffer[..length]);
            self.advance(length);
            if let Some(byte) = found {
                return Ok(byte);
            }
        }
    }

    /// At least one unread byte.
    fn buffer(&mut self) -> Result<&[u8], WireError> {
        if self.offset > MAX_INPUT {
            return Err(WireError::TooLarge);
        }
        let is_interruption = |error: io::Error| error.kind() == io::ErrorKind::Interrupted;
        while self.input.fill_buf().is_err_and(is_interruption) {}
        match self.input.fill_buf()? {
            [] => Err(WireError::Unfinished(self.offset)),
            bytes => Ok(bytes),
        }
    }

    fn advance(&mut self, bytes: usize) {
        self.input.consume(bytes);
        self.offset += bytes as u64;
    }
}

/// Appends to `kept` until it is `limit` long, and returns what did not fit.
pub(super) fn fill<'a>(kept: &mut Vec<u8>, bytes: &'a [u8], limit: usize) -> &'a [u8] {
    let (fits, rest) = bytes.split_at(bytes.len().min(limit - kept.len()));
    kept.extend_from_slice(fits);
    rest
}

/// Whether the byte after `bytes` is escaped.
pub(super) fn ends_in_escape(bytes: &[u8]) -> bool {
    let backslashes = bytes.iter().rev().take_while(|&&byte| byte == b'\\');
    backslashes.count() % 2 == 1
}
