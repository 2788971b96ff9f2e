//! Undo for what coding agents do in a shell.
//!
//! ```text
//! Event -> Risk -> Snapshot -> Changes          Changes + the disk now -> Plan -> Outcome
//! (hook)                       (journal)                                 (console, command line)
//! ```
//!
//! `docs/architecture.md` says what each module is for and which may import which.

pub mod cli;
pub mod clients;
pub mod database;
pub mod demo;
pub mod diff;
pub mod disk;
pub mod git;
pub mod highlight;
pub mod history;
pub mod journal;
pub mod model;
pub mod outside;
pub mod record;
pub mod recover;
pub mod risk;
pub mod secrets;
pub mod settings;
pub mod shelter;
pub mod snapshot;
pub mod store;
pub mod text;
pub mod tui;
pub mod upkeep;
