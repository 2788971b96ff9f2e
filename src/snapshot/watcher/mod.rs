//! The watcher: one process for each large project, which says which folders have changed.
//!
//! A scan asks before it looks at anything, and keeps the [`Clock`] of the answer with its result.
//! The kernel queues an event before the call that caused it returns, and the watcher reads the
//! queue before it answers. So whatever a scan may have missed is in the answer to the next one.
//! A watcher that has lost track, or is new, knows no earlier clock, and the scan then walks.

mod address;
mod client;
mod protocol;
#[cfg(target_os = "linux")]
mod server;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub(super) use address::Address;
pub(super) use client::{Connection, can_watch};
pub(super) use protocol::{Answer, Clock, Extent, Pace};
#[cfg(target_os = "linux")]
pub(crate) use server::watch;

#[cfg(not(target_os = "linux"))]
pub(crate) fn watch(_: &crate::settings::Settings, _: &std::path::Path) -> anyhow::Result<()> {
    anyhow::bail!("projects are watched only on Linux")
}
