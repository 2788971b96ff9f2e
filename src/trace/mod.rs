//! Watching a command from the inside: its true start and end, and on Linux its own file calls.
//!
//! ```text
//! SessionStart   a line of shell is left with the client, which runs it before each command      session.rs
//! pre hook       the action gets a folder outside the home, and a ticket                          run.rs, rules.rs
//! the shell      that line finds a ticket, calls doover, and loads the library                    session.rs, shell.rs
//! each process   the library keeps what is about to be lost, and appends a record                 library/
//! post hook      the records become changes                                                       records.rs, changes.rs
//! ```

mod changes;
mod contents;
mod format;
mod programs;
mod records;
mod rules;
mod run;
mod session;
pub(crate) mod shell;
mod witness;

pub(crate) use changes::Additions;
pub(crate) use records::Trace;
pub(crate) use run::{Run, remove_all, sweep};
pub(crate) use session::{Session, Ticket};
pub(crate) use witness::Witness;

/// Empty on a platform that has no library.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/trace.so"));

/// Whether file calls can be followed on this platform.
pub(crate) const IS_AVAILABLE: bool = !LIBRARY.is_empty();
