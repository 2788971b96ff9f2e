//! Printing the changed rows of a database. In a pipe each line is a comment, which `git apply` passes over.

use anyhow::Result;

use super::output::{BOLD, CYAN, DIM, GREEN, Out, RED};
use crate::model::{State, Subject, sqlite_family};
use crate::resources::sql::{self, GridLine, Limits, LineRole, PieceRole, States};
use crate::store::Store;

const LIMITS: Limits = Limits {
    rows: 10_000,
    cell_columns: 80,
};

/// The rows that differ in a table or a SQLite database. Of a database's files, only one stands for them.
pub(super) fn of(store: &Store, subject: &Subject, states: States) -> Vec<GridLine> {
    if let Some(path) = subject.file() {
        let [main, log, ..] = sqlite_family(path);
        let has_changed = |[old, new]: [State; 2]| !old.same_body_and_mode(&new);
        let has_main_changed = states(&Subject::Path(main.clone())).is_some_and(has_changed);
        if path != if has_main_changed { main } else { log } {
            return Vec::new();
        }
    }
    let lines = sql::grid(store, subject, states, LIMITS);
    lines.and_then(Result::ok).unwrap_or_default()
}

fn sign_of(line: &GridLine) -> &'static str {
    match line.role {
        LineRole::Title => "",
        LineRole::Removed => "- ",
        LineRole::Added => "+ ",
        _ => "  ",
    }
}

pub(super) fn as_comments(lines: &[GridLine]) -> String {
    let comment = |line: &GridLine| format!("# {}{}", sign_of(line), line.text());
    lines
        .iter()
        .map(|line| comment(line).trim_end().to_owned() + "\n")
        .collect()
}

pub(super) fn print(lines: &[GridLine], out: &mut Out) -> Result<()> {
    if !out.is_terminal {
        return out.raw(as_comments(lines).as_bytes());
    }
    for line in lines {
        let style = match line.role {
            LineRole::Title => BOLD,
            LineRole::Header => CYAN,
            LineRole::Removed => RED,
            LineRole::Added => GREEN,
            LineRole::Note | LineRole::Context => DIM,
        };
        let mut text = out.paint(style, sign_of(line)).to_string();
        for (piece, role) in &line.pieces {
            let style = match role {
                PieceRole::Plain => style,
                PieceRole::Changed => style.invert(),
                PieceRole::Null | PieceRole::Rule => DIM,
            };
            text += &out.paint(style, piece).to_string();
        }
        out.line(text)?;
    }
    Ok(())
}
