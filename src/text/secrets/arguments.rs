//! The arguments of one command, read from the middle of any text.

use std::ops::Range;

use super::value::{Value, after_blanks, run, within};

/// Whether `argument` is `wanted`, or a bundle of short flags such as `-sSu` that holds it.
pub(super) fn gives(argument: &str, wanted: &str) -> bool {
    let bundle = |word| {
        str::strip_prefix(word, '-').filter(|letters| {
            letters.len() <= 6 && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
        })
    };
    argument == wanted
        || bundle(argument)
            .zip(bundle(wanted))
            .is_some_and(|(given, wanted)| wanted.chars().all(|letter| given.contains(letter)))
}

/// The words of a command, up to its end.
pub(super) struct Arguments<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
}

impl Arguments<'_> {
    /// Where the value of the next of these flags starts.
    pub(super) fn value_of(&mut self, flags: &str) -> Option<usize> {
        loop {
            let argument = self.next()?;
            let word = &self.text[argument.clone()];
            for flag in flags.split(' ') {
                match word.strip_prefix(flag) {
                    Some("") => return self.next().map(|value| value.start),
                    Some(rest) if rest.starts_with('=') => {
                        return Some(argument.start + flag.len() + 1);
                    }
                    Some(_) if flag.len() == 2 => return Some(argument.start + 2),
                    None if flag.len() == 2 && word.ends_with(&flag[1..]) && gives(word, flag) => {
                        return self.next().map(|value| value.start);
                    }
                    _ => {}
                }
            }
        }
    }

    /// The text of the command's here-string or here-document.
    pub(super) fn redirected_input(&mut self) -> Option<Range<usize>> {
        let text = self.text;
        let operator = self
            .find(|argument| text[argument.start..].starts_with("<<"))?
            .start;
        let start = after_blanks(
            text,
            run(text, operator, |byte| matches!(byte, b'<' | b'-')),
        );
        if text[operator..].starts_with("<<<") {
            return Value::secret(text, start, |_| true);
        }
        let tag = Value::at(within(text, start, 64), start).text;
        let body = run(text, start, |byte| byte != b'\n') + 1;
        self.at = body.min(text.len());
        let length: usize = text
            .get(body..)?
            .split_inclusive('\n')
            .take_while(|line| line.trim() != tag)
            .map(str::len)
            .sum();
        self.at = body + length;
        let content = text[body..self.at].trim_end();
        Value::at(content, 0)
            .is_literal()
            .then(|| body..body + content.len())
    }
}

impl Iterator for Arguments<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let bytes = self.text.as_bytes();
        self.at = after_blanks(self.text, self.at);
        while let Some(joined) = ["\\\n", "\\\r\n"]
            .iter()
            .find(|end| self.text[self.at..].starts_with(**end))
        {
            self.at = after_blanks(self.text, self.at + joined.len());
        }
        let start = self.at;
        let mut quote = None;
        while let Some(&byte) = bytes.get(self.at) {
            match (quote, byte) {
                (None | Some(b'"'), b'\\') => self.at = (self.at + 1).min(bytes.len() - 1),
                (None, b'"' | b'\'') => quote = Some(byte),
                (None, b'&') if self.at > start && bytes[self.at - 1] == b'>' => {}
                (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&') => break,
                (Some(open), _) if open == byte => quote = None,
                _ => {}
            }
            self.at += 1;
        }
        (self.at > start).then_some(start..self.at)
    }
}
