//! The values that every other module passes around.

mod action;
mod chain;
mod change;
mod database;
mod effect;
mod gap;
mod held;
mod id;
mod intent;
mod node;
pub mod raw_path;
mod snapshot;
mod sqlite;
mod step;
mod time;
mod warning;
mod watch;
mod worth;

pub use action::{Action, Counts, Ending, Kind, Reason, Turns};
pub use change::{Change, ChangeKind, Resource, State, Subject};
pub use database::{Database, DatabaseItem, Engine, ItemId, ItemKind, Place};
pub use effect::Effect;
pub use gap::{Gap, GapCause};
pub use held::Held;
pub use id::ActionId;
pub use node::{Body, Hash, Node, Stamp};
pub use sqlite::{SQLITE_HEADER, SQLITE_SIDE_FILES, sqlite_database_of, sqlite_family};
pub use time::Timestamp;
pub use watch::{Doubt, Method, Obstacle, Origin, Unfollowed, Watch};

pub(crate) use chain::{Chain, Link, chains, sort_links};
pub(crate) use intent::Intent;
pub(crate) use snapshot::{
    Answer, DatabaseReading, Reach, Reading, Readings, Repository, Root, Snapshot,
};
pub(crate) use step::{Blocked, Cause, Choice, Conflict, Seen, Stays, Step, Verdict};
pub(crate) use warning::Warning;

pub use worth::{Noise, Worth};
