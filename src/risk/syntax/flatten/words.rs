//! The part of flattening that reads one word: its quotes and expansions.

use super::{Scanner, ends_word};
use crate::risk::marked;
use crate::risk::syntax::Lifted;

/// brush-parser's time grows many times over with each level of these.
const MAX_NESTED_BRACKETS: usize = 3;

/// Whether the unquoted brackets of a word nest little enough.
fn has_shallow_brackets(word: &str) -> bool {
    let (mut open, mut quote, mut chars) = (Vec::new(), None, word.chars());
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
        while let Some(c) = self.peek().filter(|&c| !ends_word(c)) {
            if "?*+@!".contains(c) && self.rest[1..].starts_with('(') {
                // An extended glob matches no more than `*` does.
                let group = self.take(balanced(&self.rest[2..], b'(', b')')? + 3);
                if group.contains('`') || group.contains("$(") {
                    return None;
                }
                flat.push('*');
            } else {
                self.piece(&mut flat)?;
            }
        }
        has_shallow_brackets(&flat).then_some(flat)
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
            self.expansion(flat, false)?;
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
            self.expansion(&mut flat, true)?;
        }
        self.next();
        Some(flat)
    }

    /// One character, escape or expansion.
    fn expansion(&mut self, flat: &mut String, quoted: bool) -> Option<()> {
        match self.next()? {
            '\\' => match self.next() {
                Some('\n') => {}
                escaped => flat.extend(['\\', escaped.unwrap_or('\\')]),
            },
            '`' => {
                let spelled = self.until_unescaped('`')?;
                let parts = spelled.split("\\\\").map(|part| {
                    let part = part.replace("\\`", "`").replace("\\$", "$");
                    if quoted {
                        part.replace("\\\"", "\"")
                    } else {
                        part
                    }
                });
                let source = parts.collect::<Vec<_>>().join("\\");
                let inner = self.inner(&source)?.commands(false)?;
                *flat += &self.lift(Lifted::Command {
                    flat: inner,
                    source,
                });
            }
            '$' => *flat += &self.after_dollar(quoted)?,
            c => flat.push(c),
        }
        Some(())
    }

    fn after_dollar(&mut self, quoted: bool) -> Option<String> {
        while self.eat("\\\n") {}
        if let Some(expression) = self.double_parentheses() {
            return self.arithmetic(expression);
        }
        if self.eat("[") {
            let expression = self.take(balanced(self.rest, b'[', b']')?);
            self.next();
            return self.arithmetic(expression);
        }
        let is_command = self.eat("(");
        if !is_command && !self.eat("{") {
            return Some(if self.eat("$") { "$$" } else { "$" }.to_owned());
        }
        let start = self.rest;
        let mut inner = self.inner(start)?;
        let flat = if is_command {
            inner.commands(true)?
        } else {
            inner.parameter(quoted)?
        };
        let length = start.len() - inner.rest.len();
        let source = &self.take(length)[..length - 1];
        Some(self.lift(if is_command {
            Lifted::Command {
                flat,
                source: source.to_owned(),
            }
        } else {
            Lifted::Parameter(flat)
        }))
    }

    fn parameter(&mut self, quoted: bool) -> Option<String> {
        let mut flat = "${".to_owned();
        while !self.eat("}") {
            if quoted && self.rest.starts_with('\'') {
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
