//! The part of flattening that reads one word: its quotes and expansions.

use super::{Scanner, Until, ends_word};
use crate::risk::marked;
use crate::risk::syntax::zsh::{self, ZshParameter};
use crate::risk::syntax::{Lifted, Quoting};

/// brush-parser's time grows many times over with each level of these.
const MAX_NESTED_BRACKETS: usize = 3;

/// Whether the unquoted brackets of a word nest little enough.
fn has_shallow_brackets(word: &str) -> bool {
    let mut open = Vec::new();
    let mut quote = None;
    let mut chars = word.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '\'' | '"') => quote = Some(c),
            (Some(mark), _) if mark == c => quote = None,
            (None, '[') => open.push(']'),
            (None, '(') => open.push(')'),
            (None, _) => drop(open.pop_if(|closer| *closer == c)),
            _ => {}
        }
        if open.len() > MAX_NESTED_BRACKETS {
            return false;
        }
    }
    true
}

/// The length of `text` up to the first `close` that has no `open` before it.
fn balanced(text: &str, open: u8, close: u8) -> Option<usize> {
    let mut depth = 0isize;
    text.bytes().position(|byte| {
        depth += isize::from(byte == open) - isize::from(byte == close);
        depth < 0
    })
}

impl<'a> Scanner<'a> {
    pub(super) fn word(&mut self) -> Option<String> {
        let mut flat = String::new();
        while let Some(c) = self.peek() {
            // Of these patterns, none matches more than `*` does.
            if let Some(length) = self.zsh_pattern_length(&flat) {
                let group = self.take(length);
                flat += &self.star_for(group);
            } else if ends_word(c) {
                break;
            } else if "?*+@!".contains(c) && self.rest[1..].starts_with('(') {
                let group = self.take(balanced(&self.rest[2..], b'(', b')')? + 3);
                if group.contains('`') || group.contains("$(") || group[2..].starts_with(':') {
                    return None;
                }
                flat += &self.star_for(group);
            } else {
                self.piece(&mut flat)?;
            }
        }
        has_shallow_brackets(&flat).then_some(flat)
    }

    fn star_for(&mut self, group: &str) -> String {
        if group.contains('N') {
            format!("*{}", self.lift(Lifted::NullGlob))
        } else {
            "*".to_owned()
        }
    }

    /// The length of a pattern of zsh's that comes next in a word, where bash would end the word.
    fn zsh_pattern_length(&self, word_so_far: &str) -> Option<usize> {
        let is_in_a_path = || word_so_far.contains(['/', '*', '.']) && !word_so_far.ends_with('=');
        zsh::number_range_length(self.rest)
            .or_else(|| zsh::group_length(self.rest).filter(|_| is_in_a_path()))
    }

    /// One character, quotation or expansion, outside double quotes.
    fn piece(&mut self, flat: &mut String) -> Option<()> {
        if self.eat("$'") {
            let quoted = self.until_unescaped('\'')?;
            *flat += &format!(
                "\"{}\"",
                self.lift(Lifted::Literal(marked::unescape(quoted)))
            );
        } else if self.rest.starts_with('\'') {
            if flat.ends_with('$') {
                flat.push_str("\"\"");
            }
            *flat += self.take(self.rest[1..].find('\'')? + 2);
        } else if self.eat("\"") || self.eat("$\"") {
            *flat += &format!("\"{}\"", self.expanding(Some('"'))?);
        } else {
            self.expansion(flat, Quoting::Bare)?;
        }
        Some(())
    }

    fn until_unescaped(&mut self, end: char) -> Option<&'a str> {
        let start = self.rest;
        loop {
            match self.next()? {
                '\\' => drop(self.next()),
                c if c == end => return Some(&start[..start.len() - self.rest.len() - 1]),
                _ => {}
            }
        }
    }

    /// Text in which only expansions and escapes count, up to `end` or to the end of the source.
    pub(super) fn expanding(&mut self, end: Option<char>) -> Option<String> {
        let mut flat = String::new();
        while self.peek() != end {
            self.expansion(&mut flat, Quoting::Quoted)?;
        }
        self.next();
        Some(flat)
    }

    /// One character, escape or expansion.
    fn expansion(&mut self, flat: &mut String, quoting: Quoting) -> Option<()> {
        match self.next()? {
            '\\' => match self.next() {
                Some('\n') => {}
                escaped => flat.extend(['\\', escaped.unwrap_or('\\')]),
            },
            '`' => {
                let spelled = self.until_unescaped('`')?;
                let parts = spelled.split("\\\\").map(|part| {
                    let part = part.replace("\\`", "`").replace("\\$", "$");
                    if quoting == Quoting::Quoted {
                        part.replace("\\\"", "\"")
                    } else {
                        part
                    }
                });
                let source = parts.collect::<Vec<_>>().join("\\");
                let inner = self.inner(&source)?.commands(Until::End)?;
                *flat += &self.lift(Lifted::Command {
                    flat: inner,
                    source,
                });
            }
            '$' => *flat += &self.after_dollar(quoting)?,
            c => flat.push(c),
        }
        Some(())
    }

    fn after_dollar(&mut self, quoting: Quoting) -> Option<String> {
        while self.eat("\\\n") {}
        if let Some(expression) = self.double_parentheses() {
            self.arithmetic(expression)
        } else if self.eat("[") {
            let expression = self.take(balanced(self.rest, b'[', b']')?);
            self.next();
            self.arithmetic(expression)
        } else if self.eat("(") {
            let (flat, source) = self.enclosed(|inner| inner.commands(Until::Parenthesis))?;
            Some(self.lift(Lifted::Command {
                flat,
                source: source.to_owned(),
            }))
        } else if self.eat("{") {
            let (flat, _) = self.enclosed(|inner| inner.parameter(quoting))?;
            Some(self.lift(Lifted::Parameter(flat)))
        } else if let Some(parameter) = ZshParameter::after_dollar(self.rest) {
            let spelled = self.take(parameter.length).to_owned();
            Some(self.lift(Lifted::Unbraced(spelled)))
        } else {
            Some(if self.eat("$") { "$$" } else { "$" }.to_owned())
        }
    }

    /// Lets `read` take a nested part and its closing mark. Gives the part flat, and as it was written.
    fn enclosed(
        &mut self,
        read: impl FnOnce(&mut Scanner) -> Option<String>,
    ) -> Option<(String, &'a str)> {
        let start = self.rest;
        let mut inner = self.inner(start)?;
        let flat = read(&mut inner)?;
        let length = start.len() - inner.rest.len();
        Some((flat, &self.take(length)[..length - 1]))
    }

    fn parameter(&mut self, quoting: Quoting) -> Option<String> {
        let mut flat = "${".to_owned();
        while !self.eat("}") {
            if quoting == Quoting::Quoted && self.rest.starts_with('\'') {
                // Here single quotes may or may not quote, so nothing that runs may hide in them.
                let span = &self.rest[..self.rest[1..].find('\'')? + 1];
                if span.contains('`') || span.contains("$(") {
                    return None;
                }
            }
            self.piece(&mut flat)?;
        }
        has_shallow_brackets(&flat).then(|| flat + "}")
    }

    /// Takes `((...))` if that is what comes next, and not two subshells.
    pub(super) fn double_parentheses(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix("((")?;
        let (expression, after) = inside.split_at(balanced(inside, b'(', b')')?);
        self.rest = after.strip_prefix("))")?;
        Some(expression)
    }

    pub(super) fn arithmetic(&mut self, expression: &str) -> Option<String> {
        let flat = self.inner(expression)?.expanding(None)?;
        Some(self.lift(Lifted::Arithmetic(flat)))
    }
}
