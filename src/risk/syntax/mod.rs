//! From shell source to brush-parser's tree, in bounded time and memory.
//!
//! brush-parser hangs, overflows the stack or misreads some here-documents and nested expansions,
//! and it cannot be interrupted. So it never sees them: [`flatten`] first lifts each one out and
//! leaves a numbered placeholder. What remains is called flat, and every level of nesting is
//! parsed on its own.

pub(super) mod braces;
mod flatten;
pub(crate) mod makefile;
pub(crate) mod mentions;
pub(crate) mod sed_and_awk;
pub(crate) mod zsh;

use std::panic::catch_unwind;

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPiece};
use brush_parser::{Parser, ParserOptions};

pub(super) use flatten::flatten;

/// The longest source that is read, here-documents included.
const MAX_SOURCE: usize = 4 << 20;
/// The longest text handed to brush-parser, which has no here-documents in it.
const MAX_FLAT: usize = 128 << 10;
/// Placeholders are `${10}` and up. A real `${10}` is itself lifted, so the two never meet.
const FIRST_PLACEHOLDER: usize = 10;

/// The name of the simple command that `[[ ... ]]` is turned into.
pub(super) const CONDITION: &str = "'[['";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quoting {
    Quoted,
    Bare,
}

/// What a placeholder stands for. The text is flattened in its turn.
#[derive(Clone)]
pub(super) enum Lifted {
    Command {
        flat: String,
        source: String,
    },
    /// A whole `${...}`.
    Parameter(String),
    /// What follows a `$` that zsh reads further than bash does, as in `$f:h`.
    Unbraced(String),
    Arithmetic(String),
    /// The body of a here-document whose tag is not quoted.
    Document(String),
    Literal(String),
    /// zsh's qualifier `(N)`: the pattern before it vanishes if nothing matches.
    NullGlob,
}

/// The place in the lifted parts of the placeholder `${number}`.
pub(super) fn placeholder_index(number: u32) -> Option<usize> {
    (number as usize).checked_sub(FIRST_PLACEHOLDER)
}

/// The places in the lifted parts of the placeholders in flat text.
pub(crate) fn placeholders_in(flat: &str) -> impl Iterator<Item = usize> {
    let numbers = flat
        .split("${")
        .skip(1)
        .filter_map(|rest| rest.split_once('}')?.0.parse().ok());
    numbers.filter_map(placeholder_index)
}

fn options() -> ParserOptions {
    ParserOptions {
        enable_extended_globbing: false,
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

pub(super) fn program(flat: &str) -> Option<Program> {
    if flat.len() > MAX_FLAT {
        return None;
    }
    catch_unwind(|| {
        Parser::new(flat.as_bytes(), &options())
            .parse_program()
            .ok()
    })
    .ok()?
}

pub(super) fn word(flat: &str) -> Option<Vec<WordPiece>> {
    if !flat.contains(['$', '\'', '"', '\\']) {
        return Some(vec![WordPiece::Text(flat.to_owned())]);
    }
    let pieces = catch_unwind(|| word::parse(flat, &options()).ok()).ok()??;
    Some(pieces.into_iter().map(|found| found.piece).collect())
}

pub(super) fn document(flat: &str) -> Option<Vec<WordPiece>> {
    let pieces = catch_unwind(|| word::parse_heredoc(flat, &options()).ok()).ok()??;
    Some(pieces.into_iter().map(|found| found.piece).collect())
}
