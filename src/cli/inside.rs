//! The calls of `doover hook` that come from a command's own shell, and the process that waits for that shell to end.
//! No client listens to these, and what they print is run, so they print nothing else.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::hook::{Farewell, do_chore, leave_quietly_on_signals, start_chores};
use crate::record::{Recorder, ShellEnd};
use crate::settings::Settings;
use crate::trace::shell::{END, START};

pub(super) const AWAIT_END: &str = "--await-end";

/// The command waits for these, as it does for its hooks.
const TIMEOUT: Duration = Duration::from_secs(300);

/// `None` if the words are those of another hook.
pub(super) fn main(words: &[String]) -> Option<ExitCode> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        [START, session, process, script] => with_recorder(session, Some(TIMEOUT), |recorder| {
            let code = recorder.shell_starts(process.parse()?, script)?;
            Ok(writeln!(std::io::stdout(), "{}", code.join("\n"))?)
        }),
        [END, session, call, run, status] => with_recorder(session, Some(TIMEOUT), |recorder| {
            recorder.shell_ends(call, run, ShellEnd::Exited(status.parse()?))
        }),
        [AWAIT_END, session, call, run] => {
            with_recorder(session, None, |recorder| recorder.await_end(call, run));
        }
        _ => return None,
    }
    Some(ExitCode::SUCCESS)
}

fn with_recorder(
    session: &str,
    timeout: Option<Duration>,
    work: impl Fn(&mut Recorder) -> Result<()>,
) {
    let Ok(mut settings) = Settings::from_process() else {
        return;
    };
    if timeout.is_some() {
        leave_quietly_on_signals(Farewell::None);
        settings.start_deadline(timeout);
    }
    let cwd = std::env::current_dir().unwrap_or_else(|_| Path::new("/").to_owned());
    do_chore(&settings, "trace", || {
        let mut recorder = Recorder::new(&settings, "", session, &cwd);
        let result = work(&mut recorder);
        recorder.leave_reply_for_the_next_hook();
        start_chores(&recorder.chores);
        result
    });
}
