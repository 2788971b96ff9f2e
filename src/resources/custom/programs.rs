//! Running the programs that a user's rule names.
//!
//! No shell is involved: the key is an argument or a variable, and states travel by standard streams and a file.

use std::io::{ErrorKind, Write};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::disk;
use crate::model::Resource;
use crate::risk::{self, ResourcePrograms};
use crate::settings::Settings;
use crate::text::{secrets, visible, visible_bytes};

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(15);
const SIZE_LIMIT: usize = 4 << 20;

/// The reader and the writer of one resource.
pub(super) struct Programs<'a> {
    settings: &'a Settings,
    resource: &'a Resource,
    rule: ResourcePrograms,
}

impl<'a> Programs<'a> {
    pub(super) fn of(settings: &'a Settings, resource: &'a Resource) -> Result<Self> {
        let rules = settings.user_rules();
        let rule = risk::resource_programs(&rules, &resource.rule).with_context(|| {
            format!(
                "the rule {} is no longer in {}",
                visible(&resource.rule),
                rules.display()
            )
        })?;
        Ok(Self {
            settings,
            resource,
            rule,
        })
    }

    /// Whether the writer itself refuses unless the resource is in the expected state.
    pub(super) fn is_conditional(&self) -> bool {
        self.rule.conditional
    }

    pub(super) fn read(&self, time: Duration) -> Result<Vec<u8>> {
        run(self.command(&self.rule.read)?, b"", time.min(TIME_LIMIT))
    }

    /// The writer finds the state that it is to replace in the file named by `DOOVER_EXPECTED`.
    pub(super) fn write(&self, expected: &[u8], wanted: &[u8]) -> Result<()> {
        let mut expected_file = tempfile::Builder::new()
            .prefix(disk::TEMP_PREFIX)
            .tempfile_in(self.settings.store_dir())?;
        expected_file.write_all(expected)?;
        let mut command = self.command(&self.rule.write)?;
        command.env("DOOVER_EXPECTED", expected_file.path());
        run(command, wanted, TIME_LIMIT).map(drop)
    }

    /// Programs start in the folder of the rules, so that a script beside its rule is found, and none from a project is.
    fn command(&self, words: &[String]) -> Result<Command> {
        let (program, arguments) = words.split_first().context("the rule names no program")?;
        let rules = self.settings.user_rules();
        let key = &self.resource.key;
        let mut command = if program.contains('/') {
            Command::new(rules.join(program))
        } else {
            Command::new(program)
        };
        for word in arguments {
            command.arg(if word == "{key}" { key } else { word });
        }
        command
            .env_clear()
            .envs(&self.settings.env)
            .env("DOOVER_KEY", key)
            .current_dir(rules);
        Ok(command)
    }
}

fn run(mut command: Command, input: &[u8], time: Duration) -> Result<Vec<u8>> {
    let program = visible_bytes(command.get_program().as_encoded_bytes()).into_owned();
    let output = match disk::output_within(&mut command, input, time, SIZE_LIMIT) {
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            bail!(
                "{program} did not finish within {:.1} s",
                time.as_secs_f32()
            )
        }
        output => output.with_context(|| format!("{program} failed"))?,
    };
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} failed ({}): {}",
        output.status,
        visible(&secrets::mask(complaint.lines().last().unwrap_or_default()))
    );
    Ok(output.stdout)
}
