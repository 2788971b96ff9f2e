//! One pass over shell source that lifts out what nests, and bounds the rest.
//!
//! It also respells the valid bash that brush-parser rejects or misreads: `[[ ]]`, `(( ))`,
//! `( (`, `select`, `{fd}>` and extended globs; and zsh's operators and patterns.

mod redirects;
mod words;

use super::{CONDITION, FIRST_PLACEHOLDER, Lifted, MAX_FLAT, MAX_SOURCE, zsh};
use crate::risk::marked;

const MAX_NESTING: usize = 32;
/// brush-parser's time doubles with each level of these.
const MAX_NESTED_CASES: usize = 5;

/// The source with placeholders, or `None` if it is malformed or past a limit.
pub(crate) fn flatten(source: &str, lifted: &mut Vec<Lifted>) -> Option<String> {
    if source.len() > MAX_SOURCE {
        return None;
    }
    Scanner {
        rest: source,
        lifted,
        depth: 0,
    }
    .commands(Until::End)
}

struct Scanner<'a> {
    rest: &'a str,
    lifted: &'a mut Vec<Lifted>,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Subshell,
    Array,
    Case,
    Block,
}

/// Where a list of commands stops.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    End,
    /// The one that closes a substitution.
    Parenthesis,
}

/// A here-document whose body starts on the next line.
struct Awaited {
    index: usize,
    tag: String,
    quoted: bool,
    strips_tabs: bool,
}

/// The state of one list of commands.
#[derive(Default)]
struct Level {
    flat: String,
    open: Vec<Open>,
    awaited: Vec<Awaited>,
    /// A command has begun, so a reserved word is only a word.
    in_command: bool,
    last_word: String,
}

fn placeholder(index: usize) -> String {
    format!("${{{}}}", index + FIRST_PLACEHOLDER)
}

fn ends_word(c: char) -> bool {
    " \t\n;&|<>()".contains(c)
}

impl<'a> Scanner<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.take(c.len_utf8());
        Some(c)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn lift(&mut self, part: Lifted) -> String {
        self.lifted.push(part);
        placeholder(self.lifted.len() - 1)
    }

    fn inner<'b>(&'b mut self, rest: &'b str) -> Option<Scanner<'b>> {
        let depth = self.depth + 1;
        (depth <= MAX_NESTING).then_some(Scanner {
            rest,
            lifted: self.lifted,
            depth,
        })
    }

    fn commands(&mut self, until: Until) -> Option<String> {
        let mut level = Level::default();
        while let Some(c) = self.peek() {
            match c {
                ' ' | '\t' => level.flat.push(self.next()?),
                '\\' if self.eat("\\\n") => {}
                '#' => drop(self.take(self.rest.find('\n').unwrap_or(self.rest.len()))),
                // zsh's way to disown a job at once.
                '&' if !level.flat.ends_with(['&', '|']) && (self.eat("&!") || self.eat("&|")) => {
                    level.flat.push('&');
                    level.in_command = false;
                }
                '\n' | ';' | '&' | '|' => {
                    level.flat.push(self.next()?);
                    level.in_command = false;
                    if c == '\n' {
                        level
                            .awaited
                            .drain(..)
                            .try_for_each(|awaited| self.body(&awaited))?;
                    }
                }
                '<' if zsh::number_range_length(self.rest).is_some() => {
                    self.word_in_command(&mut level)?
                }
                '<' => self.input_redirect(&mut level)?,
                '>' => self.output_redirect(&mut level)?,
                '(' => self.open_parenthesis(&mut level)?,
                ')' if level.open.is_empty() => {
                    self.next();
                    return (until == Until::Parenthesis).then_some(level.flat);
                }
                ')' => self.close_parenthesis(&mut level)?,
                _ => self.word_in_command(&mut level)?,
            }
            let cases = level
                .open
                .iter()
                .filter(|&&open| open == Open::Case)
                .count();
            let is_too_slow = cases > MAX_NESTED_CASES || level.flat.len() << cases > 4 * MAX_FLAT;
            if level.open.len() > MAX_NESTING || is_too_slow {
                return None;
            }
        }
        (until == Until::End && level.open.is_empty()).then_some(level.flat)
    }

    fn open_parenthesis(&mut self, level: &mut Level) -> Option<()> {
        let after_for = level.last_word == "for";
        if (after_for || !level.in_command)
            && let Some(expression) = self.double_parentheses()
        {
            let part = self.arithmetic(expression)?;
            level.flat += &format!(" {} {part} ", if after_for { "_ in" } else { "let" });
            if after_for && self.rest.trim_start_matches(' ').starts_with("do") {
                level.flat.push(';');
            }
            level.in_command = false;
            level.last_word.clear();
            return Some(());
        }
        let is_array = level.flat.ends_with('=');
        level.open.push(if is_array {
            Open::Array
        } else {
            Open::Subshell
        });
        // Two in a row would be read as arithmetic, even with a blank between them.
        if level.flat.trim_end_matches([' ', '\t']).ends_with('(') {
            level.flat.push('\n');
        }
        level.flat.push(self.next()?);
        level.in_command = false;
        Some(())
    }

    fn close_parenthesis(&mut self, level: &mut Level) -> Option<()> {
        if level.open.last() != Some(&Open::Case) {
            level.open.pop().filter(|&open| open != Open::Block)?;
        }
        if level.last_word == "esac" {
            level.flat.push('\n');
        }
        level.flat.push(self.next()?);
        level.in_command = false;
        Some(())
    }

    fn word_in_command(&mut self, level: &mut Level) -> Option<()> {
        let may_be_reserved = !level.in_command && level.open.last() != Some(&Open::Array);
        let mut word = if may_be_reserved && self.rest.starts_with("!(") {
            self.take(1).to_owned()
        } else {
            self.word()?
        };
        if self.rest.starts_with(['<', '>']) {
            let braced = word
                .strip_prefix('{')
                .and_then(|rest| rest.strip_suffix('}'));
            if braced.is_some_and(marked::is_name) {
                word = "9".to_owned();
            } else if word.len() > 9 {
                word.push(' ');
            }
        }
        let is_pattern = self.rest.starts_with([')', '|']);
        level.in_command = !matches!(level.last_word.as_str(), "function" | "coproc");
        match word.as_str() {
            _ if !may_be_reserved => {}
            "[[" => word = self.condition()?,
            "case" if !is_pattern => level.open.push(Open::Case),
            "for" | "select" if !is_pattern => {
                level.open.push(Open::Block);
                word = "for".to_owned();
            }
            "{" | "if" | "while" | "until" if !is_pattern => {
                level.open.push(Open::Block);
                level.in_command = false;
            }
            "}" | "fi" | "done" | "esac" => {
                let closed = if word == "esac" {
                    Open::Case
                } else {
                    Open::Block
                };
                level.open.pop_if(|open| *open == closed);
                level.in_command = false;
            }
            "!" | "then" | "else" | "elif" | "do" | "time" | "-p" | "coproc" => {
                level.in_command = false;
            }
            _ => {}
        }
        if word == "do" && !may_be_reserved {
            // `for name do` needs no separator.
            level.in_command = level.flat.split_whitespace().rev().nth(1) != Some("for");
        }
        level.flat += &word;
        level.last_word = word;
        Some(())
    }

    /// The rest of `[[ ... ]]`, as a simple command with a dummy for each operator.
    fn condition(&mut self) -> Option<String> {
        let mut flat = CONDITION.to_owned();
        loop {
            match self.peek()? {
                '<' | '>' if self.rest[1..].starts_with('(') => return None,
                ' ' | '\t' | '\n' => drop(self.next()),
                '\\' if self.eat("\\\n") => {}
                c if ends_word(c) => flat += self.next().map(|_| " _")?,
                _ => match self.word()? {
                    word if word == "]]" => return Some(flat),
                    word => flat += &format!(" {word}"),
                },
            }
        }
    }
}
