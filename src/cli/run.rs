//! `run`: recording a command that no client's hook sees.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGQUIT};

use super::{Context, arguments, hook, output};
use crate::clients::{Agent, Call, CallEnd, Work};
use crate::record::{Recorder, Starter};
use crate::store;

/// What shells give for a program that is not found, and for one that cannot be run.
const NOT_FOUND: u8 = 127;
const CANNOT_RUN: u8 = 126;

/// The first argument with which doover replaces itself with the program that follows.
pub(super) const BECOME: &str = "--become";

pub(super) fn run(context: &Context, arguments: &arguments::Run) -> Result<u8> {
    let words = arguments.line.as_ref().map_or_else(
        || arguments.program.clone(),
        |line| ["bash", "-c", line].map(Into::into).to_vec(),
    );
    let command = match &arguments.line {
        Some(line) => line.clone(),
        None => String::from_utf8_lossy(&shlex::bytes::try_join(
            words.iter().map(|word| word.as_encoded_bytes()),
        )?)
        .into_owned(),
    };
    let call = Call {
        id: format!(
            "{}-{}",
            std::process::id(),
            crate::model::Timestamp::now().as_millis()
        ),
        tool: "run".to_owned(),
        description: None,
        work: Work::Shell { command },
        other_readings: Vec::new(),
        in_background: false,
    };
    let of_agent = Agent::session_in(&context.settings.env).cloned();
    let session =
        of_agent.unwrap_or_else(|| format!("run-{}", std::os::unix::process::parent_id()));
    let mut recorder = Recorder::new(&context.settings, &arguments.agent, &session, &context.cwd);
    if recorder.is_taken_over(&call) {
        return execute(&words, None).map(|status| status as u8);
    }
    if store::is_confined(&context.settings) {
        output::warn(
            "the store cannot be written from here, so `run` saves nothing. In an agent's sandbox, the agent's hooks still do",
        );
        return execute(&words, None).map(|status| status as u8);
    }
    recorder.starter = Starter::Doover;
    let begun = recorder.begin(&call);
    report(&mut recorder, begun);
    let start = Instant::now();
    let status = execute(&words, recorder.command_starts())?;
    let ended = recorder.end(&call, CallEnd::Exited(Some(status)), Some(start.elapsed()));
    report(&mut recorder, ended);
    hook::start_chores(&recorder.chores);
    Ok(status as u8)
}

/// Gives the exit status as a shell would.
fn execute(words: &[OsString], library: Option<PathBuf>) -> Result<i32> {
    // The terminal sends these to the command too. Outliving it is the only way to record what it did.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let mut command = match library {
        Some(library) => through_the_library(&library, &words[0])?,
        None => Command::new(&words[0]),
    };
    Ok(match command.args(&words[1..]).status() {
        Ok(status) => (status.code())
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1),
        Err(error) => cannot_run(&words[0], &error).into(),
    })
}

/// Only the library can tell whether a program can take it. So doover starts itself with the library, and that process
/// becomes the program.
fn through_the_library(library: &Path, program: &OsStr) -> Result<Command> {
    let mut preload = std::env::var_os("LD_PRELOAD").map_or_else(OsString::new, |mut users| {
        users.push(":");
        users
    });
    preload.push(library);
    let mut command = Command::new(std::env::current_exe()?);
    command.env("LD_PRELOAD", preload).arg(BECOME).arg(program);
    Ok(command)
}

/// Returns only if the program cannot be run.
pub(super) fn become_program(program: &OsStr, arguments: &[OsString]) -> u8 {
    cannot_run(program, &Command::new(program).args(arguments).exec())
}

fn cannot_run(program: &OsStr, error: &io::Error) -> u8 {
    output::warn(&format!(
        "cannot run {}: {error}",
        program.to_string_lossy()
    ));
    match error.kind() {
        io::ErrorKind::NotFound => NOT_FOUND,
        _ => CANNOT_RUN,
    }
}

fn report(recorder: &mut Recorder, result: Result<()>) {
    if let Err(error) = result {
        recorder.report(&error);
    }
    recorder
        .reply
        .to_person
        .take()
        .iter()
        .flat_map(|said| said.lines())
        .for_each(|line| output::warn(line.trim_start_matches("doover: ")));
}
