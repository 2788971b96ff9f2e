//! Taking actions back. [`plan`] decides and writes nothing; [`apply`] is the only code that writes the user's files.
//!
//! Undo, redo, rewind and restoring one version are all the same thing: for each subject, follow its changes from the
//! newest back to the oldest, starting from what is there now.
//!
//! ```text
//! before ──action──▶ after ──later work?──▶ now
//!    ▲                                       │
//!    └─────────────── undo ──────────────────┘   only if now is still after
//! ```

mod apply;
pub(crate) mod browse;
mod bulk;
mod by_path;
mod content;
mod copies;
mod hunks;
mod judge;
mod merge;
mod net;
mod newest;
mod noise;
mod observe;
mod open_databases;
mod past;
mod plan;
mod planner;
mod request;
pub(crate) mod search;
mod select;
mod stand_ins;
mod stretch;
mod structure;
mod wanted;
mod warnings;
mod whole_databases;
mod wording;

pub(crate) use crate::model::{Blocked, Cause, Choice, Conflict, Stays, Step, Verdict, Warning};
pub(crate) use apply::{Ended, Failure, Outcome, Progress, apply};
pub(crate) use content::{Content, ContentReader, content, shown_content, write_file};
pub(crate) use net::{Net, NetChange};
pub(crate) use observe::states_now;
pub(crate) use past::{Side, file_at};
use plan::Extent;
pub(crate) use plan::Plan;
pub(crate) use planner::plan;
pub(crate) use request::{NothingToDo, Policy, Purpose, Request, What};
pub(crate) use stretch::{action_at, oldest_since, project_here};

pub(crate) use hunks::{Lines, Overlap, Pick, Picks, overlaps};
