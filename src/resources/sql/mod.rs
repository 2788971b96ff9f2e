//! Local databases: PostgreSQL and MySQL through their protocols, and SQLite files by row.
//!
//! ```text
//! find -> listener -> visit -> image          changes + image now -> merge -> engine::work -> restore
//! ```
//!
//! A subject is one item of a database, such as a table. Its state holds its definition and names the blocks in the
//! store that hold its rows. So a change is one entry of the journal however many rows it touches, and rows are judged
//! inside its step. Recording only ever reads, and lets go of the database before the command starts.

mod capture;
mod coverage;
mod engine;
mod find;
mod flags;
mod grid;
mod image;
mod kind;
mod listener;
mod memo;
mod merge;
mod picking;
mod restore;
mod sql_file;
mod sqlite_files;
mod steps;
mod table;
mod view;
mod visit;
mod wipes;

pub(crate) use capture::warm;
pub(crate) use coverage::coverage;
pub(crate) use flags::{has_met_a_server, lift_flags};
pub(crate) use grid::{GridLine, Limits, LineRole, PieceRole, grid};
pub(super) use kind::Databases;
pub(crate) use picking::pick_tables;
pub(crate) use table::compare::Tally;
pub(crate) use view::{States, each_difference, summary, tally};
pub(crate) use wipes::{is_merged_back, wipes_a_table};

/// Such as `1 row` and `2,000 rows`.
fn rows_in_words(rows: u64) -> String {
    crate::text::count(rows as usize, "row")
}
