//! The one model of tables and rows that all engines share.
//!
//! A database is a set of **items**: tables, views, types and so on. An item is made of **parts**, each with the SQL
//! that makes it and drops it. A table also has columns and rows. Rows are lines of text, kept in the store in
//! **blocks** that end where the rows themselves say, so that a changed row costs one block.

pub(super) mod cells;
pub(super) mod compare;
#[cfg(test)]
mod golden;
pub(super) mod item;
pub(super) mod join;
pub(super) mod rows;
pub(super) mod shelf;
pub(super) mod spool;
