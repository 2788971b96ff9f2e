//! A process that keeps something open until it is told to go on.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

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
