//! Cleanup, health checks and repair.

mod advice;
mod cleanup;
mod doctor;
mod hooks;
mod marks;
mod rehearsal;
mod status;
mod verify;

pub(crate) use cleanup::{CleanupPlan, clean_up_if_due, forget};
pub(crate) use doctor::{Health, examine};
pub(crate) use hooks::{installations, launcher, places};
pub(crate) use status::{Status, usage};

pub(crate) use advice::advice_for;
