//! Cleanup, health checks and repair.

mod cleanup;
mod doctor;
mod marks;
mod rehearsal;
mod status;
mod verify;

pub use cleanup::{Cleanup, CleanupPlan, clean_up_if_due, forget};
pub use doctor::{Check, Health, examine, places};
pub use status::{Status, usage};
