//! Each client's wire format to one [`Event`], and its settings file.

mod event;

pub use event::{Agent, Call, CallEnd, Event, Happening, Reply, Work};
