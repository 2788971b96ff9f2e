//! From shell source to brush-parser's tree, in bounded time and memory.
//!
//! brush-parser hangs, overflows the stack or misreads some here-documents and nested expansions,
//! and it cannot be interrupted. So it never sees them: [`mask`] first lifts each one out and
//! leaves a numbered placeholder, and every level of nesting is parsed on its own.

pub(super) mod braces;
mod mask;

use std::panic::catch_unwind;

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPiece};
use brush_parser::{Parser, ParserOptions};

pub(super) use mask::mask;

/// The longest source that is read, here-documents included.
const MAX_SOURCE: usize = 4 << 20;
/// The longest text handed to brush-parser, which has no here-documents in it.
const MAX_MASKED: usize = 128 << 10;
/// Placeholders are `${10}` and up. A real `${10}` is itself lifted, so the two never meet.
const FIRST_PLACEHOLDER: usize = 10;

/// The name of the simple command that `[[ ... ]]` is turned into.
pub(super) const CONDITION: &str = "'[['";

/// What a placeholder stands for. The text is masked in its turn.
#[derive(Clone)]
pub(super) enum Lifted {
    Command {
        masked: String,
        source: String,
    },
    /// A whole `${...}`.
    Parameter(String),
    Arithmetic(String),
    /// The body of a here-document whose tag is not quoted.
    Document(String),
    Literal(String),
}

/// The place in the lifted parts of the placeholder `${number}`.
pub(super) fn placeholder_index(number: u32) -> Option<usize> {
    (number as usize).checked_sub(FIRST_PLACEHOLDER)
}

fn options() -> ParserOptions {
    ParserOptions {
        enable_extended_globbing: false,
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

pub(super) fn program(masked: &str) -> Option<Program> {
    if masked.len() > MAX_MASKED {
        return None;
    }
    catch_unwind(|| {
        Parser::new(masked.as_bytes(), &options())
            .parse_program()
            .ok()
    })
    .ok()?
}

pub(super) fn word(masked: &str) -> Option<Vec<WordPiece>> {
    if !masked.contains(['$', '\'', '"', '\\']) {
        return Some(vec![WordPiece::Text(masked.to_owned())]);
    }
    let pieces = catch_unwind(|| word::parse(masked, &options()).ok()).ok()??;
    Some(pieces.into_iter().map(|found| found.piece).collect())
}

pub(super) fn document(masked: &str) -> Option<Vec<WordPiece>> {
    let pieces = catch_unwind(|| word::parse_heredoc(masked, &options()).ok()).ok()??;
    Some(pieces.into_iter().map(|found| found.piece).collect())
}
