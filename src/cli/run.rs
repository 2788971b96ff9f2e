//! `run`: recording a command that no client's hook sees.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGQUIT};

use super::{Context, arguments, hook, output};
use crate::clients::{Agent, Call, CallEnd, Work};
use crate::record::Recorder;
use crate::store;

/// What shells give for a program that is not found, and for one that cannot be run.
const NOT_FOUND: i32 = 127;
const CANNOT_RUN: i32 = 126;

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
        return execute(&words).map(|status| status as u8);
    }
    if store::is_confined(&context.settings) {
        output::warn(
            "the store cannot be written from here, so `run` saves nothing. In an agent's sandbox, the agent's hooks still do",
        );
        return execute(&words).map(|status| status as u8);
    }
    let begun = recorder.begin(&call);
    report(&mut recorder, begun);
    let start = Instant::now();
    let status = execute(&words)?;
    let ended = recorder.end(&call, CallEnd::Exited(Some(status)), Some(start.elapsed()));
    report(&mut recorder, ended);
    hook::start_chores(&recorder.chores);
    Ok(status as u8)
}

/// Gives the exit status as a shell would.
fn execute(words: &[OsString]) -> Result<i32> {
    // The terminal sends these to the command too. Outliving it is the only way to record what it did.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let status = match Command::new(&words[0]).args(&words[1..]).status() {
        Ok(status) => status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1),
        Err(error) => {
            output::warn(&format!(
                "cannot run {}: {error}",
                words[0].to_string_lossy()
            ));
            if error.kind() == std::io::ErrorKind::NotFound {
                NOT_FOUND
            } else {
                CANNOT_RUN
            }
        }
    };
    Ok(status)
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
