//! Where a value starts and ends, and what it looks like.
//!
//! The text may be shell, JSON, YAML or prose, or one quoted inside another, so nothing here
//! tracks the state of quotes: each value is judged from where it stands. Every range starts and
//! ends beside an ASCII byte or at a character boundary.

use std::ops::Range;

/// How far to look ahead before deciding. The bound keeps the whole scan linear.
pub(super) const GLANCE: usize = 200;

/// The end of the run of bytes from `start` that pass `test`.
pub(super) fn run(text: &str, start: usize, test: impl Fn(u8) -> bool) -> usize {
    start
        + text.as_bytes()[start..]
            .iter()
            .take_while(|&&byte| test(byte))
            .count()
}

pub(super) fn after_blanks(text: &str, start: usize) -> usize {
    run(text, start, |byte| matches!(byte, b' ' | b'\t'))
}

/// `text`, ending at most `bytes` after `start`.
pub(super) fn within(text: &str, start: usize, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(start + bytes)]
}

/// At most the last `bytes` of `text`.
pub(super) fn last_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The quote at `at`, with the backslashes that escape it.
pub(super) fn quote_at(text: &str, at: usize) -> Option<&str> {
    let quote = run(within(text, at, 8), at, |byte| byte == b'\\');
    matches!(text.as_bytes().get(quote), Some(b'"' | b'\'')).then(|| &text[at..=quote])
}

pub(super) struct Value<'a> {
    pub range: Range<usize>,
    pub text: &'a str,
    pub quote: Option<&'a str>,
}

impl<'a> Value<'a> {
    pub(super) fn at(text: &'a str, start: usize) -> Self {
        let quote = quote_at(text, start);
        let range = match quote {
            Some(quote) => quoted(text, start + quote.len(), quote),
            None => bare(text, start),
        };
        Self {
            text: &text[range.clone()],
            range,
            quote,
        }
    }

    /// A value whose ends are known, and whose place does not matter.
    pub(super) fn of(text: &'a str) -> Self {
        Self {
            range: 0..text.len(),
            text,
            quote: None,
        }
    }

    /// The value at `start`, if its beginning passes `test`.
    pub(super) fn secret(
        text: &str,
        start: usize,
        test: impl Fn(&Value) -> bool,
    ) -> Option<Range<usize>> {
        let glance = Value::at(within(text, start, GLANCE), start);
        (glance.is_literal() && test(&glance)).then(|| Value::at(text, start).range)
    }

    /// Not empty, and no stand-in for a secret that is kept elsewhere.
    pub(super) fn is_literal(&self) -> bool {
        let is_variable = match self.text.trim_start_matches('\\').as_bytes() {
            [b'$', b'{' | b'(', ..] => true,
            [b'$', name @ ..] if self.quote == Some("'") => name
                .iter()
                .all(|&byte| byte.is_ascii_uppercase() || byte == b'_'),
            [b'$', b'0'..=b'9', rest @ ..] => !rest.contains(&b'$'),
            [b'$', ..] => true,
            _ => false,
        };
        let is_template = ["{{", "%s", "%v", "%q", "...", "`"]
            .iter()
            .any(|start| self.text.starts_with(start))
            || [('<', '>'), ('{', '}')]
                .iter()
                .any(|&(open, close)| self.text.starts_with(open) && self.text.ends_with(close));
        !(self.text.is_empty() || is_variable || is_template)
    }

    pub(super) fn is_path(&self) -> bool {
        ["./", "../", "~/", "@"]
            .iter()
            .any(|start| self.text.starts_with(start) && self.text.contains(['/', '.']))
            || self.text.contains("://")
            || (self.text.starts_with('/')
                && self
                    .text
                    .bytes()
                    .skip(1)
                    .take(3)
                    .all(|byte| byte.is_ascii_lowercase()))
    }

    /// Letters with digits or symbols among them, unlike a word or an identifier.
    pub(super) fn is_mixed(&self) -> bool {
        self.text.len() >= 6
            && self
                .text
                .contains(|letter: char| letter.is_ascii_alphabetic())
            && self
                .text
                .contains(|letter: char| letter.is_ascii_digit() || "!@#%^+".contains(letter))
            && !self.text.contains(' ')
    }

    /// Like something that a machine generated: long, and often changing between kinds of character.
    pub(super) fn is_random(&self) -> bool {
        let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = self.text.as_bytes().windows(2).filter(|pair| {
            pair.iter().all(u8::is_ascii_alphanumeric) && kind(pair[0]) != kind(pair[1])
        });
        self.text.len() >= 12 && self.is_mixed() && changes.count() * 6 >= self.text.len()
    }
}

/// Empty if the quote before `start` closes a string, as in `grep "password=" file`.
fn quoted(text: &str, start: usize, quote: &str) -> Range<usize> {
    let bytes = text.as_bytes();
    if bytes
        .get(start)
        .is_none_or(|byte| byte.is_ascii_whitespace() || b",;|)]}".contains(byte))
    {
        return start..start;
    }
    let mut end = start;
    while end < bytes.len() && bytes[end] != b'\n' {
        if bytes[end..].starts_with(quote.as_bytes()) {
            return start..end;
        }
        end += if bytes[end] == b'\\' && quote == "\"" {
            2
        } else {
            1
        };
    }
    bare(text, start)
}

fn bare(text: &str, start: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let mut end = start;
    loop {
        match &bytes[end..] {
            []
            | [b'\\']
            | [
                b'\\',
                b'n' | b'r' | b'\n' | b'\r' | b'"' | b'\'' | b'\\',
                ..,
            ] => break,
            [b'\\', _, ..] => end += 2,
            [b'&' | b',', ..] if starts_next_item(text, end + 1) => break,
            [b'|', ..] if end > start && continues_after_bar(text, start..end) => end += 1,
            [byte, ..] if byte.is_ascii_whitespace() || b"\"'`;|<>()".contains(byte) => break,
            _ => end += 1,
        }
    }
    start..start + text[start..end].trim_end_matches(['}', ']']).len()
}

/// Whether the `&` or `,` before `at` separates items, and is not part of a password.
fn starts_next_item(text: &str, at: usize) -> bool {
    let name_end = run(text, at, super::is_word_byte);
    name_end == at || matches!(text.as_bytes().get(name_end), Some(b'=' | b':' | b'['))
}

/// Whether the `|` after `so_far` is part of a token, such as `17|Xk2...`, and no pipe into a program.
fn continues_after_bar(text: &str, so_far: Range<usize>) -> bool {
    let start = so_far.end + 1;
    let end = run(within(text, start, GLANCE), start, super::is_word_byte);
    let next = &text[start..end];
    let is_numbered = so_far.len() <= 12 && text[so_far].bytes().all(|byte| byte.is_ascii_digit());
    let closes_quotes = text[end..].starts_with(['\'', '"']);
    let is_like_no_program =
        next.len() >= 12 || next.contains(char::is_uppercase) || next.starts_with(char::is_numeric);
    !next.is_empty() && (is_numbered || is_like_no_program || closes_quotes)
}
