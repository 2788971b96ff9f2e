//! The hook's process. Whatever happens in it, it exits 0 before its deadline, so that it never blocks a command.

use std::any::Any;
use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};

use super::inside;
use crate::clients::{self, Event, Phase, Reply};
use crate::record::{self, Chore, Recorder};
use crate::settings::Settings;
use crate::store::{self, Store};
use crate::{disk, snapshot, upkeep};

/// The words after `hook` with which doover hands a chore to a process of its own.
const WARM: &str = "--warm";
const WARM_FILES: &str = "--warm-files";
const WATCH: &str = "--watch";
const CLEAN_UP: &str = "--clean-up";
const SETTLE_WRITES: &str = "--settle-writes";

pub(super) fn main(words: &[String]) -> ExitCode {
    std::panic::set_hook(Box::new(|_| {}));
    if let Some(status) = inside::main(words) {
        return status;
    }
    let reply = std::panic::catch_unwind(|| {
        let mut settings = Settings::from_process()?;
        match words {
            [chore, folder] if chore == WARM => {
                do_chore(&settings, "first snapshot", || {
                    record::warm(&settings, Path::new(folder), start_watcher)
                });
                Ok(None)
            }
            [chore, folder] if chore == WARM_FILES => {
                do_chore(&settings, "warm-up", || {
                    snapshot::warm(&settings, Path::new(folder), start_watcher)
                });
                Ok(None)
            }
            [chore, folder] if chore == WATCH => {
                do_chore(&settings, "watcher", || {
                    snapshot::watch(&settings, Path::new(folder))
                });
                Ok(None)
            }
            [chore] if chore == CLEAN_UP => {
                do_chore(&settings, "cleanup", || {
                    upkeep::clean_up_if_due(&Store::open(&settings)?)
                });
                Ok(None)
            }
            [chore] if chore == SETTLE_WRITES => {
                do_chore(&settings, "index", || store::settle_writes(&settings));
                Ok(None)
            }
            _ => anyhow::Ok(respond(&mut settings, words)),
        }
    });
    let excuse = |cause: String| {
        Reply {
            to_person: Some(format!("doover: this command is not covered: {cause}")),
            ..Reply::default()
        }
        .render(None)
    };
    let reply = match reply {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => excuse(format!("{error:#}")),
        Err(panic) => excuse(bug_report(panic.as_ref())),
    };
    if let Some(reply) = reply {
        let _ = writeln!(std::io::stdout(), "{reply}");
    }
    ExitCode::SUCCESS
}

/// No one is watching, so a failure goes to the diagnostic log.
pub(super) fn do_chore(settings: &Settings, name: &str, chore: impl FnMut() -> Result<()>) {
    match std::panic::catch_unwind(AssertUnwindSafe(|| store::again_if_ruined(chore))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) if store::is_newer(&error) => {}
        Ok(Err(error)) => store::diagnostics::note(settings, name, format_args!("{error:#}")),
        Err(panic) => store::diagnostics::note(settings, name, bug_report(panic.as_ref())),
    }
}

fn bug_report(panic: &(dyn Any + Send)) -> String {
    let said = panic.downcast_ref::<String>().map(String::as_str);
    format!(
        "a bug in doover ({})",
        said.or(panic.downcast_ref().copied()).unwrap_or("panic")
    )
}

fn respond(settings: &mut Settings, words: &[String]) -> Option<String> {
    let words: Vec<&str> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let timeout = option::<u32>(&words, "--timeout").filter(|&seconds| seconds > 0);
    leave_quietly_on_signals(Farewell::ToTheClient);
    settings.start_deadline(timeout.map(|seconds| Duration::from_secs(seconds.into())));
    let event = read_event(settings, &words);
    let recorder = match &event {
        Ok(event) => Recorder::handle(settings, event),
        Err(error) => {
            let mut recorder = Recorder::new(settings, "", "", Path::new("/"));
            recorder.complain(&format!(
                "a hook call was not understood, so nothing was saved for it: {error:#}"
            ));
            recorder
        }
    };
    start_chores(&recorder.chores);
    recorder.reply.render(event.as_ref().ok())
}

fn read_event(settings: &Settings, words: &[&str]) -> Result<Event> {
    let word = words
        .first()
        .context("`doover hook` needs pre, post or event")?;
    let phase = Phase::named(word)
        .with_context(|| format!("`doover hook` takes pre, post or event, not {word:?}"))?;
    let agent = option(words, "--agent").unwrap_or_default();
    let input = std::io::stdin().lock();
    Ok(clients::read_event(input, phase, agent, &settings.env)?)
}

/// An option from another version is no reason to save nothing, so none is ever refused.
fn option<T: std::str::FromStr>(words: &[&str], name: &str) -> Option<T> {
    let pair = words.windows(2).find(|pair| pair[0] == name)?;
    pair[1].parse().ok()
}

fn start_watcher(project: &Path) {
    start_chores(&[Chore::Watch(project.to_owned())]);
}

pub(super) fn start_chores(chores: &[Chore]) {
    for chore in chores {
        let Ok(program) = std::env::current_exe() else {
            return;
        };
        let mut command = Command::new(program);
        match chore {
            Chore::Warm(folder) => command.args(["hook", WARM]).arg(folder),
            Chore::AwaitEnd { session, call, run } => {
                command.args(["hook", inside::AWAIT_END, session, call, run])
            }
            Chore::WarmFiles(folder) => command.args(["hook", WARM_FILES]).arg(folder),
            Chore::Watch(folder) => command.args(["hook", WATCH]).arg(folder),
            Chore::CleanUp => command.args(["hook", CLEAN_UP]),
            Chore::SettleWrites => command.args(["hook", SETTLE_WRITES]),
        };
        let _ = disk::spawn_detached(&mut command);
    }
}

/// The deadline, the client's own timeout and a failed allocation all end the same way. The journal already says that
/// the snapshot is missing, and an unfinished transaction simply never happened.
pub(super) fn leave_quietly_on_signals(farewell: Farewell) {
    extern "C" fn leave(signal: libc::c_int) {
        if signal != libc::SIGALRM || !disk::put_off_alarm() {
            // SAFETY: `_exit` may be called in a signal handler.
            unsafe { libc::_exit(0) }
        }
    }
    extern "C" fn tell_and_leave(signal: libc::c_int) {
        const MESSAGE: &[u8] = b"{\"systemMessage\":\"doover: the hook was stopped before it had finished, so this command may not be covered.\"}\n";
        if signal != libc::SIGALRM || !disk::put_off_alarm() {
            // SAFETY: `write` and `_exit` may be called in a signal handler.
            unsafe {
                libc::write(libc::STDOUT_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
                libc::_exit(0);
            }
        }
    }
    let handler = match farewell {
        Farewell::ToTheClient => tell_and_leave,
        Farewell::None => leave,
    };
    for signal in [
        libc::SIGALRM,
        libc::SIGTERM,
        libc::SIGABRT,
        libc::SIGBUS,
        libc::SIGXFSZ,
    ] {
        // SAFETY: the handler only makes calls that are safe in one.
        unsafe { libc::signal(signal, handler as *const () as libc::sighandler_t) };
    }
}

#[derive(Clone, Copy)]
pub(super) enum Farewell {
    ToTheClient,
    None,
}
