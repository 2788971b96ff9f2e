//! Resources outside the file system, read and written by the programs that a user's rule names.
//!
//! No shell is involved: the key is an argument or a variable, and states travel by standard streams and a file.

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::disk;
use crate::model::Resource;
use crate::risk::{self, ResourcePrograms};
use crate::settings::Settings;
use crate::text::{secrets, visible, visible_bytes};

pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(15);
const SIZE_LIMIT: usize = 4 << 20;

pub(crate) fn programs(settings: &Settings, resource: &Resource) -> Result<ResourcePrograms> {
    let rules = settings.user_rules();
    risk::resource_programs(&rules, &resource.rule).with_context(|| {
        format!(
            "the rule {} is no longer in {}",
            visible(&resource.rule),
            rules.display()
        )
    })
}

pub(crate) fn read(settings: &Settings, resource: &Resource, time: Duration) -> Result<Vec<u8>> {
    run(
        command(settings, resource, &programs(settings, resource)?.read)?,
        b"",
        time.min(TIME_LIMIT),
    )
}

/// The writer finds the state that it is to replace in the file named by `DOOVER_EXPECTED`.
pub(crate) fn write(
    settings: &Settings,
    resource: &Resource,
    expected: &[u8],
    wanted: &[u8],
) -> Result<()> {
    let mut expected_file = tempfile::Builder::new()
        .prefix(disk::TEMP_PREFIX)
        .tempfile_in(settings.store_dir())?;
    expected_file.write_all(expected)?;
    let mut command = command(settings, resource, &programs(settings, resource)?.write)?;
    command.env("DOOVER_EXPECTED", expected_file.path());
    run(command, wanted, TIME_LIMIT).map(drop)
}

/// Equal bytes, or the same JSON in another layout.
pub(crate) fn same_state(one: &[u8], other: &[u8]) -> bool {
    let json = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).ok();
    one == other || json(one).is_some_and(|value| Some(value) == json(other))
}

/// Programs start in the folder of the rules, so that a script beside its rule is found, and none from a project is.
fn command(settings: &Settings, resource: &Resource, words: &[String]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("the rule names no program")?;
    let rules = settings.user_rules();
    let mut command = if program.contains('/') {
        Command::new(rules.join(program))
    } else {
        Command::new(program)
    };
    command.args(
        arguments
            .iter()
            .map(|word| if word == "{key}" { &resource.key } else { word }),
    );
    command
        .env_clear()
        .envs(&settings.env)
        .env("DOOVER_KEY", &resource.key)
        .current_dir(rules);
    Ok(command)
}

fn run(mut command: Command, input: &[u8], time: Duration) -> Result<Vec<u8>> {
    let program = visible_bytes(command.get_program().as_encoded_bytes()).into_owned();
    let output = disk::output_within(&mut command, input, time, SIZE_LIMIT)
        .with_context(|| format!("{program} failed"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} failed ({}): {}",
        output.status,
        visible(&secrets::mask(complaint.lines().last().unwrap_or_default()))
    );
    Ok(output.stdout)
}
