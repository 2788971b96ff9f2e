//! The state of each client's hooks, for `init`, `doctor` and the console.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::doctor::{Checks, Health};
use super::rehearsal::rehearse;
use crate::clients::{self, Agent, Installation, Launcher, Places, Scope, SettingsFault};
use crate::settings::Settings;
use crate::text::visible_path;
use crate::{disk, snapshot};

/// Where the clients' settings are, for someone working in `cwd`.
pub(crate) fn places(settings: &Settings, cwd: &Path) -> Places {
    let project = snapshot::project_of(&disk::resolve(cwd), settings);
    Places::new(&settings.user_home, &project, cwd, &settings.env)
}

/// What `init` has the clients run.
pub(crate) fn launcher(settings: &Settings, places: &Places) -> Result<Launcher> {
    Ok(Launcher {
        binary: lasting_name(std::env::current_exe()?, places),
        call_timeout: settings.call_timeout(),
        event_timeout: settings.event_timeout(),
    })
}

/// A package manager keeps each version in a folder of its own. Only its link outlasts an upgrade.
fn lasting_name(binary: PathBuf, places: &Places) -> PathBuf {
    let real = disk::resolve(&binary);
    let mut on_path = disk::on_path("doover", &places.env);
    on_path
        .find(|name| name.is_absolute() && disk::resolve(name) == real)
        .unwrap_or(binary)
}

pub(crate) fn installations(
    settings: &Settings,
    places: &Places,
) -> Result<Vec<(Agent, Installation)>> {
    let launcher = launcher(settings, places)?;
    let snapshot_time = settings.snapshot_time.unwrap_or(settings.hook_patience());
    let inspect = |&agent| {
        let installation = clients::inspect(agent, places, &launcher, snapshot_time);
        (agent, installation)
    };
    Ok(Agent::ALL.iter().map(inspect).collect())
}

pub(super) fn check(settings: &Settings, cwd: &Path, checks: &mut Checks) {
    let places = places(settings, cwd);
    let found = match installations(settings, &places) {
        Ok(found) => found,
        Err(error) => return checks.add("hooks", Health::Fault, format!("{error:#}"), ""),
    };
    let is_any_protected = found.iter().any(|(_, hooks)| !hooks.files.is_empty());
    for (agent, installation) in &found {
        for fault in &installation.faults {
            let health = match fault {
                SettingsFault::Outdated { .. } => Health::Warning,
                // A broken file of a client that doover does not protect breaks nothing of doover's.
                SettingsFault::Unparsable { .. } | SettingsFault::HooksDisabled { .. }
                    if installation.files.is_empty() && is_any_protected =>
                {
                    Health::Warning
                }
                _ => Health::Fault,
            };
            checks.add(agent.name(), health, fault.to_string(), fault.remedy());
        }
        if !installation.files.is_empty() {
            check_recovery(settings, *agent, installation, checks);
        } else if is_any_protected && clients::is_present(*agent, &places) {
            let finding = format!(
                "{} is installed, but has no hooks of its own",
                agent.title()
            );
            let remedy = format!("To protect it, run `{}`.", agent.init_command(Scope::User));
            checks.add(agent.name(), Health::Warning, finding, remedy);
        }
    }
    if !is_any_protected {
        let finding = "no agent has doover's hooks, so nothing is protected";
        let remedy = "Run `doover init`, or `doover init --all` for every agent that is installed.";
        checks.add("hooks", Health::Fault, finding, remedy);
    }
}

fn check_recovery(settings: &Settings, agent: Agent, hooks: &Installation, checks: &mut Checks) {
    let (Some(pre), Some(post)) = (&hooks.pre_command, &hooks.post_command) else {
        return;
    };
    // That they work when doover runs them would be false comfort.
    if hooks.faults.iter().any(SettingsFault::turns_hooks_off) {
        return;
    }
    let files: Vec<_> = hooks.files.iter().map(|file| visible_path(file)).collect();
    match rehearse(settings, agent, pre, post) {
        Ok(took) => {
            let finding = format!(
                "the hooks in {} saved a scratch file in {} ms, and undo brought it back",
                files.join(" and "),
                took.as_millis()
            );
            checks.add(agent.name(), Health::Ok, finding, "");
        }
        Err(error) => checks.add(
            agent.name(),
            Health::Fault,
            format!("a scratch file was not recovered: {error:#}"),
            format!("Run `{}`.", agent.init_command(Scope::User)),
        ),
    }
}
