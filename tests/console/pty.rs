//! A program in a pseudo-terminal, with a terminal emulator on the other side.

#![allow(
    dead_code,
    reason = "the tests, the benchmark and the screenshots each use their own part"
)]

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only ever waited out by a test that is about to fail.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub const DARK: [[u8; 3]; 2] = [[0xd5, 0xda, 0xe5], [0x14, 0x16, 0x1c]];
pub const LIGHT: [[u8; 3]; 2] = [[0x22, 0x27, 0x33], [0xff, 0xff, 0xff]];

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    /// The text and the background, as it tells them when asked.
    pub colours: [[u8; 3]; 2],
    /// All that the program has written.
    pub written: Vec<u8>,
}

fn size((cols, rows): (u16, u16)) -> PtySize {
    PtySize {
        rows,
        cols,
        pixel_width: 0,
        pixel_height: 0,
    }
}

impl Pty {
    pub fn start(
        words: &[&str],
        cwd: &Path,
        env: &BTreeMap<String, String>,
        (cols, rows): (u16, u16),
    ) -> Self {
        let pair = native_pty_system().openpty(size((cols, rows))).unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env_clear();
        command.cwd(cwd);
        command.env("TERM", "xterm-256color");
        command.env("COLORTERM", "truecolor");
        env.iter()
            .for_each(|(name, value)| command.env(name, value));
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let child = pair.slave.spawn_command(command).unwrap();
        let writer = pair.master.take_writer().unwrap();
        let emulator = vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0);
        Self {
            master: pair.master,
            writer,
            child,
            output,
            emulator,
            colours: DARK,
            written: Vec::new(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(
            rustix::process::Pid::from_raw(self.pid() as i32).unwrap(),
            signal,
        )
        .unwrap();
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    pub fn text(&self) -> String {
        self.screen()
            .rows(0, self.screen().size().1.get())
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn send(&mut self, keys: &str) {
        self.writer.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, (cols, rows): (u16, u16)) {
        let cols = cols.try_into().unwrap();
        let rows = rows.try_into().unwrap();
        self.emulator.screen_mut().set_size(rows, cols);
        self.master.resize(size((cols.get(), rows.get()))).unwrap();
    }

    /// Takes in the next output, and answers the questions in it. Gives whether any came in time.
    pub fn read(&mut self, patience: Duration) -> bool {
        let Ok(bytes) = self.output.recv_timeout(patience) else {
            return false;
        };
        let asks = |question: &str| memchr::memmem::find(&bytes, question.as_bytes()).is_some();
        for (code, [red, green, blue]) in [10, 11].into_iter().zip(self.colours) {
            if asks(&format!("\x1b]{code};?")) {
                self.send(&format!(
                    "\x1b]{code};rgb:{red:02x}/{green:02x}/{blue:02x}\x1b\\"
                ));
            }
        }
        if asks("\x1b[c") {
            self.send("\x1b[?62c");
        }
        self.emulator.process(&bytes);
        self.written.extend(bytes);
        true
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            assert!(
                self.read(deadline.saturating_duration_since(Instant::now())),
                "never saw {what}:\n{}",
                self.text()
            );
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |pty| pty.text().contains(text));
    }

    /// Sends keys, and waits for what they should bring up.
    #[track_caller]
    pub fn press(&mut self, keys: &str, text: &str) {
        self.send(keys);
        self.wait_for(text);
    }

    #[track_caller]
    pub fn wait_for_quiet(&mut self, quiet: Duration) {
        let deadline = Instant::now() + PATIENCE;
        while self.read(quiet) {
            assert!(
                Instant::now() < deadline,
                "it never fell quiet:\n{}",
                self.text()
            );
        }
    }

    /// The output ends a moment before the process does.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        self.wait_for_quiet(PATIENCE);
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status.exit_code();
            }
            assert!(
                Instant::now() < deadline,
                "it never exited:\n{}",
                self.text()
            );
            std::thread::yield_now();
        }
    }

    /// The main screen, a cursor, no mouse reports, and lines that are echoed and edited.
    pub fn is_restored(&self) -> bool {
        let modes = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        let screen = self.screen();
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && modes.contains("ICANON")
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            // The library's own kill only hangs up, which a stopped or stuck program outlasts.
            self.signal(rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
