//! Cleanup, health checks and repair.

mod advice;
mod choice;
mod cleanup;
mod doctor;
mod held;
mod hooks;
mod marks;
mod reach;
mod rehearsal;
mod status;
mod store_check;
mod sweep;
mod trace_check;
mod verify;

pub(crate) use advice::advice_for;
pub(crate) use choice::Retention;
pub(crate) use cleanup::{Cleanup, clean_up, clean_up_if_due, forecast, forget};
pub(crate) use doctor::{Health, examine};
pub(crate) use hooks::{installations, launcher, places};
pub(crate) use reach::Reach;
pub(crate) use status::{Status, usage};
