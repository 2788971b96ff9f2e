//! Each client's wire format to one [`Event`], and its settings file.

mod calls;
mod endings;
mod event;
mod reply;
mod sieve;
mod wire;

pub use event::{Agent, Call, CallEnd, Event, Happening, Reply, UnknownAgent, Work};
pub use sieve::WireError;
pub use wire::{Phase, read_event};
