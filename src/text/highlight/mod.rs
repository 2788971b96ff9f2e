//! Text made good to read, for the console and the command line alike.
//!
//! Syntax and the words that changed are worked out apart, know nothing of colours, and meet the theme only when a
//! line is drawn. Nothing here is loaded until it is first used, since the same binary is the hook.

mod line;
mod syntax;
mod text_diff;
mod theme;
mod words;

pub use line::{Look, Paint, after_columns, for_stream, piece, piece_count, spans};
pub use syntax::{Token, grammar_licenses, paint_command};
pub use text_diff::{Row, TextDiff};
pub use theme::{Depth, Theme, ThemeName};

/// A longer line gets no syntax colours, and is measured in bytes, so that its length costs nothing.
const LONG_LINE: usize = 1_000;
