//! Undo for what coding agents do in a shell.

pub mod clients;
pub mod diff;
pub mod risk;
pub mod secrets;
pub mod text;
