//! Cleanup, health checks and repair.

mod cleanup;
mod doctor;
mod marks;
mod rehearsal;
mod status;
mod verify;

pub use cleanup::{CleanupPlan, clean_up_if_due, forget};
pub use doctor::{Health, examine, places};
pub use status::{Status, usage};
