//! Writing to the person: colour on a terminal, plain in a pipe, and progress for work that takes a while.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::Result;

use crate::recover::Progress;
use crate::text::visible;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

pub(super) struct Out {
    writer: BufWriter<io::Stdout>,
    pub has_colour: bool,
    pub is_terminal: bool,
}

/// Text in a style, if the stream takes styles.
pub(super) struct Painted<T>(Style, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0.render())?;
        self.1.fmt(f)?;
        write!(f, "{}", self.0.render_reset())
    }
}

impl Out {
    pub(super) fn new() -> Self {
        let stdout = io::stdout();
        let has_colour = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        Self {
            has_colour,
            is_terminal: stdout.is_terminal(),
            writer: BufWriter::with_capacity(1 << 16, stdout),
        }
    }

    pub(super) fn paint<T>(&self, style: Style, text: T) -> Painted<T> {
        Painted(if self.has_colour { style } else { Style::new() }, text)
    }

    /// The caller makes any text of a user's visible first.
    pub(super) fn line(&mut self, text: impl Display) -> Result<()> {
        Ok(writeln!(self.writer, "{text}")?)
    }

    pub(super) fn styled_line(&mut self, style: Style, text: impl Display) -> Result<()> {
        self.line(self.paint(style, text))
    }

    /// A label and its value, in two columns.
    pub(super) fn field(&mut self, label: &str, value: impl Display) -> Result<()> {
        self.line(format_args!("{:<10}{value}", self.paint(DIM, label)))
    }

    pub(super) fn stream(&mut self) -> &mut dyn Write {
        &mut self.writer
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.writer.write_all(bytes)?)
    }

    /// JSON leaves direction marks and some controls as they are, so those are escaped here.
    pub(super) fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        let text = serde_json::to_string_pretty(value)?;
        if text.is_ascii() && !text.contains('\x7f') {
            return self.line(text);
        }
        for run in text.split_inclusive(|char: char| char > '~') {
            match run
                .char_indices()
                .next_back()
                .filter(|(at, char)| *char > '~' && visible(&run[*at..]) != run[*at..])
            {
                Some((at, char)) => {
                    self.raw(&run.as_bytes()[..at])?;
                    char.encode_utf16(&mut [0; 2])
                        .iter()
                        .try_for_each(|unit| write!(self.writer, "\\u{unit:04x}"))?;
                }
                None => self.raw(run.as_bytes())?,
            }
        }
        self.raw(b"\n")
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}

pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub(super) fn warn(message: &str) {
    let _ = writeln!(
        anstream::stderr(),
        "{YELLOW}doover:{YELLOW:#} {}",
        visible(message)
    );
}

/// Gives the message that it printed.
pub(super) fn fail(error: &anyhow::Error) -> String {
    let mut message = format!("{error:#}");
    if let Some(advice) = crate::upkeep::advice_for(error) {
        message += &format!(". {advice}");
    }
    let _ = writeln!(
        anstream::stderr(),
        "{RED}doover:{RED:#} {}",
        visible(&message)
    );
    message
}

/// Runs `work`, and shows how far it has got if it takes long and a person is watching.
pub(super) fn with_progress<T>(label: &'static str, work: impl FnOnce(&Progress) -> T) -> T {
    const QUIET_START: Duration = Duration::from_millis(400);
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    let (working, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut wait, mut bar) = (QUIET_START, None);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let bar = bar.get_or_insert_with(|| {
                    indicatif::ProgressBar::new_spinner()
                        .with_finish(indicatif::ProgressFinish::AndClear)
                });
                bar.set_message(match progress.total.load(Relaxed) {
                    0 => label.to_owned(),
                    total => format!(
                        "{label} {} of {total}",
                        progress.done.load(Relaxed).min(total)
                    ),
                });
                bar.tick();
                wait = Duration::from_millis(80);
            }
        });
        let _working = working;
        work(progress)
    })
}
