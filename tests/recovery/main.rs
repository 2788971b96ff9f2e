//! The real binary, from hook to restore, in a scratch home.

#[path = "../support/mod.rs"]
mod support;

/// Ends the test early if a program that it needs is not installed.
macro_rules! needs {
    ($($program:literal),+) => {
        if !($(crate::support::has_program($program))&&+) {
            return;
        }
    };
}

mod cleanup;
mod commands;
mod conflicts;
mod crashes;
mod damage;
mod databases;
mod endings;
mod finding;
mod git;
mod git_histories;
mod harm;
mod held;
mod hooks;
mod hunks;
mod large;
mod limits;
mod odd_files;
mod outside;
mod properties;
mod rebuilding;
mod remade;
mod repositories;
mod round_trips;
mod selecting;
mod space;
mod surroundings;
mod upgrading;
#[cfg(target_os = "linux")]
mod volumes;
#[cfg(target_os = "linux")]
mod watcher;
mod watching;
mod worth;
