//! What a client would run, going by its settings files, and what is wrong with that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Access, access};

use super::edit;
use super::entries::Launcher;
use super::faults::SettingsFault;
use super::places::{Places, Scope};
use super::survey::{Hook, Survey};
use crate::clients::descriptor::Moment;
use crate::clients::{Agent, Phase};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Installation {
    /// The files that hold doover's hooks. Empty if it is not installed.
    pub files: Vec<PathBuf>,
    /// Argument lists that run the installed hooks as the client does.
    pub pre_command: Option<Vec<String>>,
    pub post_command: Option<Vec<String>>,
    pub faults: Vec<SettingsFault>,
}

/// Reads the client's settings, and runs nothing. `launcher` is what `init` would write now.
pub fn inspect(
    agent: Agent,
    places: &Places,
    launcher: &Launcher,
    snapshot_time: Duration,
) -> Installation {
    let survey = Survey::of(agent, places);
    let (others, hooks): (Vec<_>, Vec<_>) =
        survey.hooks.into_iter().partition(Hook::is_other_doovers);

    let mut faults = survey.faults;
    faults.extend(others.iter().map(|other| left_over(other, &hooks)));
    faults.extend(hooks.iter().find_map(missing_binary));
    faults.extend(installed_twice(agent, &hooks));
    faults.extend(short_timeout(agent, &hooks, snapshot_time));
    faults.extend(missing_events(agent, &hooks));
    // The remedy of most other faults mends this one too.
    if faults.is_empty() {
        faults.extend(outdated(agent, places, launcher, &hooks));
    }
    faults.dedup();

    let mut files: Vec<_> = hooks.iter().map(|hook| hook.source.file.clone()).collect();
    files.dedup();
    let command_at = |moment| {
        let event = agent.event_at(moment)?;
        let hook = hooks.iter().find(|hook| hook.event == event)?;
        Some(hook.entry.argv.clone())
    };
    Installation {
        files,
        pre_command: command_at(Moment::BeforeCall),
        post_command: command_at(Moment::AfterCall),
        faults,
    }
}

fn left_over(other: &Hook, ours: &[Hook]) -> SettingsFault {
    let is_only_file = ours.iter().all(|hook| hook.source == other.source);
    SettingsFault::OtherDoover {
        file: other.source.file.clone(),
        action: if is_only_file {
            other.repair()
        } else {
            other.removal()
        },
    }
}

fn missing_binary(hook: &Hook) -> Option<SettingsFault> {
    let binary = Path::new(&hook.entry.program);
    let can_run = binary.is_file() && access(binary, Access::EXEC_OK).is_ok();
    (binary.is_absolute() && !can_run).then(|| SettingsFault::BinaryMissing {
        binary: binary.to_owned(),
        action: hook.repair(),
    })
}

fn installed_twice(agent: Agent, hooks: &[Hook]) -> Option<SettingsFault> {
    let mut first_of_event = HashMap::new();
    hooks.iter().find_map(|hook| {
        let first: &Hook = first_of_event.entry(&hook.event).or_insert(hook);
        let (files, action) = if first.source == hook.source {
            let repeats = first.position != hook.position && first.matcher == hook.matcher;
            repeats.then(|| (vec![hook.source.file.clone()], hook.repair()))?
        } else if agent.setup().merges_equal_lines && first.has_same_line_as(hook) {
            return None;
        } else {
            let files = vec![first.source.file.clone(), hook.source.file.clone()];
            let spare = if hook.source.origin.is_managed() {
                first
            } else {
                hook
            };
            (files, spare.removal())
        };
        Some(SettingsFault::InstalledTwice { files, action })
    })
}

/// A hook that the client stops before a snapshot is done, or sooner than the hook was told.
fn short_timeout(agent: Agent, hooks: &[Hook], snapshot_time: Duration) -> Option<SettingsFault> {
    let is_around_calls = |hook: &&Hook| {
        let moment = agent.moment_of(&hook.event);
        moment.is_some_and(|moment| moment.phase() != Phase::Event)
    };
    hooks.iter().filter(is_around_calls).find_map(|hook| {
        let timeout = hook.entry.timeout?;
        let told = hook.entry.told_timeout.unwrap_or_default();
        (timeout <= snapshot_time || timeout < told).then(|| SettingsFault::TimeoutTooShort {
            timeout,
            snapshot_time: snapshot_time.max(told),
            action: hook.repair(),
        })
    })
}

fn missing_events(agent: Agent, hooks: &[Hook]) -> Option<SettingsFault> {
    let scope = hooks.first()?.scope().unwrap_or(Scope::User);
    let events: Vec<_> = (agent.wire().events.iter())
        // All is still saved without this one.
        .filter(|event| event.1 != Moment::Asking)
        .map(|event| event.0)
        .filter(|event| !hooks.iter().any(|hook| hook.event == *event))
        .collect();
    (!events.is_empty()).then(|| SettingsFault::MissingEvents {
        events,
        action: format!("run `{}`", agent.init_command(scope)),
    })
}

/// Whether `init` would change more than which binary the hooks run.
fn outdated(
    agent: Agent,
    places: &Places,
    launcher: &Launcher,
    hooks: &[Hook],
) -> Option<SettingsFault> {
    let (hook, scope) = hooks.iter().find_map(|hook| Some((hook, hook.scope()?)))?;
    let launcher = Launcher {
        binary: PathBuf::from(&hook.entry.program),
        ..launcher.clone()
    };
    let wanted = launcher.entries(agent, scope).ok()?;
    let edit = edit::plan(agent, scope, places, &wanted).ok()?;
    edit.changes().then(|| SettingsFault::Outdated {
        file: edit.path,
        action: hook.repair(),
    })
}
