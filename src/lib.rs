//! Undo for what coding agents do in a shell.

pub mod clients;
pub mod risk;
