//! Masks secrets in commands, prompts and JSON before they are written anywhere.
//!
//! This runs in a cold process around every command, so there is no regex to compile: one pass
//! over the words, each looked up in a few tables. A secret is known by its own shape
//! ([`shapes`]), its place in a URL ([`addresses`]), the name it is given ([`names`]), the program
//! it is passed to ([`programs`]), its place in code ([`code`]), or by being random ([`random`]).
//! Each table row has an example, with `{}` for the secret, which a test runs.

mod addresses;
mod arguments;
mod code;
mod names;
mod program_table;
mod programs;
mod random;
mod shapes;
mod value;
mod vocabulary;

use std::borrow::Cow;
use std::ops::Range;

const MASK: &str = "***";

/// `text` with each secret replaced by `***`, and all else as it was. Takes linear time.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut secrets = find(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start > done || masked.is_empty() {
            masked.push_str(&text[done..secret.start]);
            masked.push_str(MASK);
        }
        done = done.max(secret.end);
    }
    masked.push_str(&text[done..]);
    Cow::Owned(masked)
}

fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut programs = programs::Programs::default();
    let mut previous = "";
    let mut at = 0;
    // A path or a URL has many words, and is judged once for how random it is.
    let mut judged_to = 0;
    while let Some(word) = next_word(text, at) {
        at = word.end;
        programs.find(text, &word, &mut secrets);
        if text[word.end..].starts_with("://") {
            judged_to = addresses::find(text, word.end + "://".len(), &mut secrets);
        } else if let Some(secret) = shapes::find(text, &word) {
            at = at.max(secret.end);
            secrets.push(secret);
        } else {
            if word.start >= judged_to {
                let (end, secret) = random::find(text, word.start);
                judged_to = end;
                secrets.extend(secret);
            }
            let secret = code::find(text, &word, previous)
                .or_else(|| addresses::without_scheme(text, &word))
                .or_else(|| names::find(text, &word, previous));
            if let Some(secret) = secret {
                at = at.max(secret.end);
                secrets.push(secret);
            }
        }
        previous = &text[word];
    }
    secrets.retain(|secret| !secret.is_empty());
    secrets
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut start = from;
    while !is_word_byte(*bytes.get(start)?) {
        // The letter of an escaped line end or tab is no part of the next word.
        start += if matches!(bytes[start..], [b'\\', b'n' | b'r' | b't', ..]) {
            2
        } else {
            1
        };
    }
    Some(start..value::run(text, start, is_word_byte))
}

/// Asserts that the secret, and nothing else, is masked in a table's example.
#[cfg(test)]
fn check_example(example: &str, secret: &str) {
    assert!(example.contains("{}"), "no secret in {example}");
    assert_eq!(
        mask(&example.replace("{}", secret)),
        example.replace("{}", MASK)
    );
}
