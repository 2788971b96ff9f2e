//! A real accident in small: the installed hook sees a file deleted, and undo brings it back. It has a store of its own,
//! so that the history stays the user's.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::clients::Agent;
use crate::disk;
use crate::recover::{self, Progress, Request, What};
use crate::settings::Settings;
use crate::store::Store;

pub(super) const TEXT: &str = "doover doctor\n";

/// Gives the time that the two hooks took.
pub(super) fn rehearse(
    settings: &Settings,
    agent: Agent,
    pre: &[String],
    post: &[String],
) -> Result<Duration> {
    let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
    let folder = disk::resolve(scratch.path());
    let file = folder.join("precious.txt");
    std::fs::write(&file, TEXT)?;
    let mut env = settings.env.clone();
    let store = folder.join("store").to_string_lossy().into_owned();
    env.insert("DOOVER_HOME".into(), store);
    env.insert("DOOVER_MIN_FREE_BYTES".into(), "0".into());

    let fire = |words: &[String], moment: &str| {
        let payload = json!({
            "session_id": "doctor", "cwd": folder, "tool_name": agent.shell_tool(),
            "tool_input": { "command": "rm precious.txt" }, "tool_use_id": "doctor",
        });
        let (program, arguments) = words.split_first().context("the hook's command is empty")?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(&env)
            .current_dir(&folder);
        let output = disk::output_within(
            &mut command,
            payload.to_string().as_bytes(),
            settings.event_timeout(),
            1 << 20,
        )?;
        ensure!(
            output.status.success(),
            "the hook {moment} the command failed ({})",
            output.status
        );
        Ok(())
    };
    let start = Instant::now();
    fire(pre, "before")?;
    std::fs::remove_file(&file)?;
    fire(post, "after")?;
    let took = start.elapsed();

    undo_brings_back(&Settings::resolve(env)?, &file, "the hook recorded nothing")?;
    Ok(took)
}

/// `file` held [`TEXT`]. `if_unrecorded` says what it means that there is nothing to undo.
pub(super) fn undo_brings_back(
    settings: &Settings,
    file: &Path,
    if_unrecorded: &str,
) -> Result<()> {
    let request = Request::new(What::Newest { project: None });
    recover::apply(
        &Store::open(settings)?,
        &request,
        None,
        &Progress::default(),
    )
    .with_context(|| if_unrecorded.to_owned())?;
    ensure!(
        std::fs::read_to_string(file).is_ok_and(|text| text == TEXT),
        "undo did not bring the scratch file back"
    );
    Ok(())
}
