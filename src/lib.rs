//! Undo for what coding agents do in a shell.
//!
//! ```text
//! Event -> Risk -> Snapshot -> Changes      Changes + the world now -> Plan -> Outcome
//! (hook)                       (journal)                              (console, command line)
//! ```
//!
//! `docs/architecture.md` says what each module is for and which may import which.

#![warn(unreachable_pub)]

pub mod cli;
pub mod clients;
pub mod disk;
pub mod model;
mod record;
mod recover;
mod resources;
pub mod risk;
pub mod settings;
mod snapshot;
pub mod store;
pub mod text;
mod trace;
pub mod tui;
mod upkeep;
