//! The history: actions, what each changed, and which took which back. Every write goes to the log as well as the index.

mod actions;
mod browse;
mod changes;
mod filter;
pub mod inbox;
pub mod markers;
mod proof;
mod restores;
mod retention;

use super::index::Index;

pub(crate) use super::records::{CHANGE_BYTES, HEAVY_BYTES};
pub use browse::Towards;
pub(crate) use changes::ChangeWriter;
pub use changes::Recorded;
pub use filter::Filter;
pub use retention::Candidate;
pub(crate) use retention::Revision;

#[derive(Clone, Copy)]
pub struct Journal<'a> {
    index: &'a Index,
}

impl<'a> Journal<'a> {
    pub(super) fn new(index: &'a Index) -> Self {
        Self { index }
    }
}
