//! Proving that file calls are followed: a shell that starts as under an agent deletes a file that no analysis can name,
//! outside its project, and undo brings it back. It all happens in a scratch home.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::doctor::{Checks, Health};
use super::rehearsal::{TEXT, undo_brings_back};
use crate::clients::{Call, CallEnd, Work};
use crate::disk;
use crate::record::Recorder;
use crate::settings::Settings;
use crate::trace::{self, Session};

const SESSION: &str = "doctor";
/// It deletes `../elsewhere/precious`.
const COMMAND: &str = r#"rm "$(echo ../ryfrjurer/cerpvbhf | tr a-z n-za-m)""#;

pub(super) fn check(settings: &Settings, checks: &mut Checks) {
    const NAME: &str = "tracing";
    const WITHOUT: &str = "so what a program changes outside its project is not saved";
    if !trace::IS_AVAILABLE {
        let finding = format!("file calls cannot be followed on this system, {WITHOUT}");
        return checks.add(NAME, Health::Ok, finding, "");
    }
    if !settings.trace || !settings.snapshot_unknown {
        let finding = format!("the settings turn it off, {WITHOUT}");
        return checks.add(NAME, Health::Ok, finding, "");
    }
    match prove(settings) {
        Ok(shell) => {
            let finding = format!(
                "a command in {shell} deleted a scratch file outside the project, and undo brought it back"
            );
            checks.add(NAME, Health::Ok, finding, "");
        }
        Err(error) => checks.add(
            NAME,
            Health::Warning,
            format!("file calls are not followed, {WITHOUT}: {error:#}"),
            "It needs bash or zsh, and a /var/tmp that has room and lets programs run.",
        ),
    }
}

/// Gives the shell that was tried.
fn prove(settings: &Settings) -> Result<&'static str> {
    let uses_zsh = (settings.env.get("SHELL")).is_some_and(|shell| shell.ends_with("/zsh"));
    let shell = if uses_zsh { "zsh" } else { "bash" };
    let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
    let home = disk::resolve(scratch.path());
    let mut env = settings.env.clone();
    env.insert("HOME".into(), home.to_string_lossy().into_owned());
    env.insert("DOOVER_MIN_FREE_BYTES".into(), "0".into());
    env.remove("DOOVER_HOME");
    let settings = Settings::resolve(env)?;
    let result = delete_and_undo(&settings, &home, shell);
    trace::remove_all(&settings);
    result.map(|()| shell)
}

fn delete_and_undo(settings: &Settings, home: &Path, shell: &str) -> Result<()> {
    let project = home.join("project");
    let file = home.join("elsewhere/precious");
    std::fs::create_dir(&project)?;
    std::fs::create_dir(home.join("elsewhere"))?;
    std::fs::write(&file, TEXT)?;
    let prelude = home.join("prelude");
    Session::start(settings, SESSION, &prelude)?;

    let call = Call {
        id: SESSION.to_owned(),
        tool: "Bash".to_owned(),
        description: None,
        work: Work::Shell {
            command: COMMAND.to_owned(),
        },
        other_readings: Vec::new(),
        in_background: false,
    };
    let mut recorder = Recorder::new(settings, SESSION, SESSION, &project);
    recorder.begin(&call)?;
    let script = format!("{}: && eval '{COMMAND}'", std::fs::read_to_string(prelude)?);
    let mut command = Command::new(shell);
    command.args(["-c", &script]).current_dir(&project);
    command.env_clear().envs(&settings.env);
    disk::output_within(&mut command, b"", settings.event_timeout(), 1 << 20)
        .with_context(|| format!("cannot run {shell}"))?;
    ensure!(!file.exists(), "{shell} did not delete the scratch file");
    recorder.end(&call, CallEnd::Exited(Some(0)), None)?;

    let if_unrecorded = format!("{shell} did not load the library from /var/tmp");
    undo_brings_back(settings, &file, &if_unrecorded)
}
