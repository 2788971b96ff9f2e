//! The hook's process. Whatever happens in it, it exits 0 before its deadline, so that it never blocks a command.

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

use crate::clients::{self, Agent, Phase, Reply};
use crate::record::{self, Chore, Recorder};
use crate::settings::Settings;
use crate::store::Store;
use crate::{disk, upkeep};

/// The words after `hook` with which doover hands a chore to a process of its own.
const WARM: &str = "--warm";
const CLEAN_UP: &str = "--clean-up";

pub(super) fn main(words: &[String]) -> ExitCode {
    std::panic::set_hook(Box::new(|_| {}));
    let reply = std::panic::catch_unwind(|| {
        let settings = Settings::from_process()?;
        match words {
            [chore, folder] if chore == WARM => {
                record::warm(&settings, Path::new(folder)).map(|()| None)
            }
            [chore] if chore == CLEAN_UP => {
                upkeep::clean_up_if_due(&Store::open(&settings)?).map(|()| None)
            }
            _ => Ok(respond(&settings, words)),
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
        Err(panic) => excuse(format!(
            "a bug in doover ({})",
            panic
                .downcast_ref::<String>()
                .map_or("panic", String::as_str)
        )),
    };
    if let Some(reply) = reply {
        let _ = writeln!(std::io::stdout(), "{reply}");
    }
    ExitCode::SUCCESS
}

fn respond(settings: &Settings, words: &[String]) -> Option<String> {
    leave_quietly_on_signals(settings.hook_deadline().as_secs() as u32);
    let event = parse(words)
        .and_then(|(phase, agent)| Ok(clients::read_event(std::io::stdin().lock(), phase, agent)?));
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

fn parse(words: &[String]) -> Result<(Phase, Option<Agent>)> {
    let words: Vec<&str> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let (phase, options) = words
        .split_first()
        .context("`doover hook` needs pre, post or event")?;
    let phase = match *phase {
        "pre" => Phase::Pre,
        "post" => Phase::Post,
        "event" => Phase::Event,
        other => bail!("`doover hook` takes pre, post or event, not {other:?}"),
    };
    // An option from another version is no reason to save nothing.
    let agent = options
        .windows(2)
        .find(|pair| pair[0] == "--agent")
        .and_then(|pair| pair[1].parse().ok());
    Ok((phase, agent))
}

pub(super) fn start_chores(chores: &[Chore]) {
    for chore in chores {
        let Ok(program) = std::env::current_exe() else {
            return;
        };
        let mut command = Command::new(program);
        match chore {
            Chore::Warm(folder) => command.args(["hook", WARM]).arg(folder),
            Chore::CleanUp => command.args(["hook", CLEAN_UP]),
        };
        let _ = disk::spawn_detached(&mut command);
    }
}

/// The deadline, the client's own timeout and a failed allocation all end the same way. The journal already says that
/// the snapshot is missing, and an unfinished transaction simply never happened.
fn leave_quietly_on_signals(deadline_seconds: u32) {
    extern "C" fn leave(_signal: libc::c_int) {
        const MESSAGE: &[u8] = b"{\"systemMessage\":\"doover: the hook was stopped before it had finished, so this command may not be covered.\"}\n";
        // SAFETY: `write` and `_exit` may be called in a signal handler.
        unsafe {
            libc::write(libc::STDOUT_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(0);
        }
    }
    for signal in [
        libc::SIGALRM,
        libc::SIGTERM,
        libc::SIGABRT,
        libc::SIGBUS,
        libc::SIGXFSZ,
    ] {
        // SAFETY: the handler only makes calls that are safe in one.
        unsafe { libc::signal(signal, leave as *const () as libc::sighandler_t) };
    }
    // SAFETY: it takes a plain number.
    unsafe { libc::alarm(deadline_seconds) };
}
