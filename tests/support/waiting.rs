//! Waiting for something to happen, and never for ever.

use std::fs::TryLockError;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

#[track_caller]
pub fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let check = || is_so().then_some(()).ok_or(TryLockError::WouldBlock);
    let waited = doover::disk::wait_for_lock(Duration::from_mins(2), check);
    assert!(waited.is_ok(), "it never happened that {what}");
}

/// Until the disk's clock has ticked, after which doover trusts the stamps of the files that were just written.
pub fn let_stamps_settle() {
    let stamp = || {
        let probe = tempfile::tempfile().unwrap();
        probe.metadata().unwrap().modified().unwrap()
    };
    let wanted = stamp() + doover::disk::TICK;
    wait_until("the disk's clock moved on", || stamp() > wanted);
}

/// A process that keeps something open until it is told to go on.
pub struct Waiting(Child);

impl Waiting {
    /// The command prints a line when it is ready, and then reads one.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        assert_ne!(output.read_line(&mut String::new()).unwrap(), 0);
        Self(child)
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn finish(&mut self) {
        writeln!(self.0.stdin.take().unwrap()).unwrap();
        assert!(self.0.wait().unwrap().success());
    }
}
