//! The real terminal: taking it over, the loop, and giving it back on every way out.

use std::io::{self, BufWriter, Stdout, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self, DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste,
    EnableFocusChange, EnableMouseCapture,
};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;

use super::console::Errand;
use super::state::Tone;
use super::work::{Lane, Message};
use super::{Console, Launch};
use crate::text::highlight::Theme;

/// The first frame waits this long for the timeline, so that it does not open on an empty one.
const FIRST_FRAME_PATIENCE: Duration = Duration::from_millis(40);

type Terminal = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

/// The terminal while it is the console's. Dropping it gives the terminal back.
struct Screen(Terminal);

impl Screen {
    fn take() -> io::Result<Self> {
        let screen = Self(Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(1 << 16, io::stdout()),
        ))?);
        terminal::enable_raw_mode()?;
        let clear = Clear(ClearType::All);
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            clear,
            EnableMouseCapture,
            EnableBracketedPaste,
            EnableFocusChange
        )?;
        Ok(screen)
    }

    /// Gives the terminal back for as long as `work` takes.
    fn lend<T>(self, work: impl FnOnce() -> T) -> io::Result<(Self, T)> {
        drop(self);
        // Meanwhile Ctrl-z stops the whole job, as it does for any program.
        // SAFETY: a zeroed action is the default one, and what is put back is what was taken out.
        let result = unsafe {
            let (default, mut ours): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            libc::sigaction(SIGTSTP, &default, &mut ours);
            let result = work();
            libc::sigaction(SIGTSTP, &ours, std::ptr::null_mut());
            result
        };
        Ok((Self::take()?, result))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Ratatui would otherwise try this in its own drop, and panic over a terminal that has hung up.
        let _ = self.0.show_cursor();
        give_back();
    }
}

fn give_back() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let mut out = io::stdout();
        let _ = execute!(
            out,
            DisableFocusChange,
            DisableBracketedPaste,
            DisableMouseCapture,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// Runs the console until the person quits.
pub fn run(launch: Launch) -> Result<()> {
    return_large_blocks();
    let mut console = Console::new(launch);
    let settings = console.settings.clone();
    let is_lent = Arc::new(AtomicBool::new(false));
    forward_signals(console.workers.outbox.clone(), is_lent.clone())?;
    console.theme = Theme::for_terminal(|name| settings.env.get(name).cloned());
    give_back_on_panic();

    let ended = Screen::take()
        .context("cannot take over the terminal")
        .and_then(|screen| serve(&mut console, screen, &is_lent));
    finish_writing(&mut console)?;
    ended
}

/// A restore, a pin or an erasure outlasts the screen.
fn finish_writing(console: &mut Console) -> Result<()> {
    if console.is_writing() {
        let _ = writeln!(
            io::stderr(),
            "doover: finishing the restore that is under way"
        );
    }
    while console.workers.is_busy(Lane::Write) {
        if let Message::Answer(answer) = console.workers.inbox.recv()?
            && console.workers.accept(&answer)
            && answer.lane == Lane::Write
        {
            return answer.effect.map(drop);
        }
    }
    Ok(())
}

fn serve(console: &mut Console, mut screen: Screen, is_lent: &AtomicBool) -> Result<()> {
    let read_on = forward_input(console.workers.outbox.clone());
    let started = Instant::now();
    let mut ticked = started;
    let mut is_dirty = true;
    loop {
        let patience = FIRST_FRAME_PATIENCE
            .checked_sub(started.elapsed())
            .filter(|_| !console.timeline.is_loaded);
        if patience.is_none() && std::mem::take(&mut is_dirty) {
            screen.0.draw(|frame| console.draw(frame))?;
        }
        let wait = patience.unwrap_or(console.pulse().saturating_sub(ticked.elapsed()));
        for message in console.workers.receive(wait) {
            let is_input = matches!(message, Message::Input(_));
            let mut errands = Vec::new();
            is_dirty |= deliver(console, message, &mut errands);
            for errand in errands {
                let Some(back) = run_errand(console, screen, errand, is_lent)? else {
                    return Ok(());
                };
                screen = back;
                is_dirty = true;
            }
            if is_input {
                let _ = read_on.send(());
            }
        }
        if ticked.elapsed() >= console.pulse() {
            ticked = Instant::now();
            is_dirty |= console.tick();
        }
    }
}

/// Gives whether there is anything new to draw.
fn deliver(console: &mut Console, message: Message, errands: &mut Vec<Errand>) -> bool {
    let mut is_dirty = false;
    match message {
        Message::Answer(answer) => is_dirty = console.take(answer),
        Message::Signal(SIGTSTP) => errands.push(Errand::Suspend),
        Message::Signal(_) => errands.push(Errand::Quit),
        Message::Input(events) => {
            for event in events {
                is_dirty |= console.handle(&event);
                errands.extend(console.errand.take());
            }
        }
    }
    is_dirty
}

/// Gives the screen back, unless the errand was to quit.
fn run_errand(
    console: &mut Console,
    mut screen: Screen,
    errand: Errand,
    is_lent: &AtomicBool,
) -> Result<Option<Screen>> {
    let (screen, result) = match errand {
        Errand::Quit => return Ok(None),
        Errand::Copy(text) => {
            execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
            return Ok(Some(screen));
        }
        Errand::Repaint => {
            let size = screen.0.size()?;
            screen.0.resize(size.into())?;
            return Ok(Some(screen));
        }
        Errand::Suspend => screen.lend(|| Ok(kill_current_process_group(Signal::TSTP)?))?,
        Errand::Page(text) => {
            is_lent.store(true, Relaxed);
            let paged = screen.lend(|| page(console.settings.env.get("PAGER"), &text));
            is_lent.store(false, Relaxed);
            paged?
        }
    };
    if let Err(error) = result {
        console.say(Tone::Bad, crate::text::visible(&format!("{error:#}")));
    }
    console.look_again();
    Ok(Some(screen))
}

fn page(pager: Option<&String>, text: &str) -> Result<()> {
    let pager = pager.map_or("", |pager| pager.trim());
    let pager = if pager.is_empty() { "less" } else { pager };
    // With the usual F in LESS, a short text would be gone again at once.
    let mut child = Command::new("sh")
        .args(["-c", pager])
        .env("LESS", "R")
        .stdin(Stdio::piped())
        .spawn()?;
    // A pager that is closed early has read enough.
    let _ = child
        .stdin
        .take()
        .map(|mut input| input.write_all(text.as_bytes()));
    let status = child.wait()?;
    ensure!(
        status.code().is_none_or(|code| code == 0),
        "The pager `{pager}` failed ({status}). Set PAGER to another."
    );
    Ok(())
}

/// After each batch the reader waits to be told to go on, so that it takes no keys that are meant for a pager.
fn forward_input(outbox: Sender<Message>) -> Sender<()> {
    let (read_on, may_read) = channel();
    std::thread::spawn(move || {
        while let Ok(first) = event::read() {
            let waiting =
                std::iter::from_fn(|| event::poll(Duration::ZERO).ok()?.then(event::read)?.ok());
            let events = std::iter::once(first).chain(waiting.take(64)).collect();
            if outbox.send(Message::Input(events)).is_err() || may_read.recv().is_err() {
                return;
            }
        }
        let _ = outbox.send(Message::Signal(SIGHUP));
    });
    read_on
}

fn forward_signals(outbox: Sender<Message>, is_lent: Arc<AtomicBool>) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            // Keys pressed in the pager send these to the console too.
            if !(matches!(signal, SIGINT | SIGQUIT) && is_lent.load(Relaxed)) {
                let _ = outbox.send(Message::Signal(signal));
            }
        }
    });
    Ok(())
}

/// Once it has seen large blocks freed, glibc keeps them, and apart for each thread. Fixing its threshold stops that.
fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes plain numbers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// A panic on a worker is shown in the console. One on this thread is printed after the terminal is given back.
fn give_back_on_panic() {
    let report = std::panic::take_hook();
    let drawer = std::thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == drawer {
            give_back();
            report(panic);
        }
    }));
}
