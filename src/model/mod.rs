//! The values that every other module passes around. Their encoding is part of the store's format.

mod action;
mod change;
mod effect;
mod gap;
mod node;
pub mod raw_path;

pub use action::{Action, ActionId, Counts, Ending, Kind, Millis, Reason, now_ms};
pub use change::{Change, ChangeKind, Resource, SQLITE_SIDE_FILES, State, Subject, sqlite_family};
pub use effect::Effect;
pub use gap::{Gap, GapCause};
pub use node::{Body, Hash, Node, Stamp};
