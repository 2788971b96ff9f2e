//! What a client would run, going by its settings files, and what is wrong with that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Access, access};
use serde_json::Value;

use super::document::{self, Document};
use super::entries::{Author, Entry};
use super::faults::SettingsFault;
use super::places::{Client, Places, Scope};
use crate::clients::{Agent, Phase};
use crate::text::{visible_path, without_bom};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Installation {
    /// The files that hold doover's hooks. Empty if it is not installed.
    pub files: Vec<PathBuf>,
    /// Argument lists that run the installed hooks as the client does.
    pub pre_command: Option<Vec<String>>,
    pub post_command: Option<Vec<String>>,
    /// `None` where the hooks look for `doover` on `PATH`.
    pub binary: Option<PathBuf>,
    pub faults: Vec<SettingsFault>,
}

/// Reads the user's and the project's settings. Runs nothing.
pub fn inspect(agent: Agent, places: &Places, snapshot_time: Duration) -> Installation {
    let client = Client::from(agent);
    let Survey {
        hooks,
        disabled,
        unparsable: mut faults,
    } = Survey::of(client, places);
    let (others, hooks): (Vec<_>, Vec<_>) = hooks
        .into_iter()
        .partition(|hook| hook.entry.author == Author::OtherDoover);

    faults.extend(disabled);
    faults.extend(others.iter().map(|hook| SettingsFault::OtherDoover {
        file: hook.file.clone(),
        action: if hooks.iter().all(|ours| ours.file == hook.file) {
            hook.repair()
        } else {
            hook.removal()
        },
    }));
    faults.extend(hooks.iter().find_map(Hook::missing_binary));
    faults.extend(installed_twice(&hooks));
    faults.extend(
        hooks
            .iter()
            .find_map(|hook| hook.short_timeout(snapshot_time)),
    );
    faults.extend(missing_events(client, &hooks));
    if client == Client::Codex {
        faults.extend(untrusted(places, &hooks));
    }
    faults.dedup();

    let mut files: Vec<_> = hooks.iter().map(|hook| hook.file.clone()).collect();
    files.dedup();
    let command = |phase| {
        let (event, _) = client.events().iter().find(|event| event.1 == phase)?;
        hooks
            .iter()
            .find(|hook| hook.event == *event)
            .map(|hook| hook.entry.argv.clone())
    };
    Installation {
        files,
        pre_command: command(Phase::Pre),
        post_command: command(Phase::Post),
        binary: hooks.iter().find_map(Hook::binary).map(Path::to_owned),
        faults,
    }
}

/// One of doover's entries, where it was found.
pub(super) struct Hook {
    client: Client,
    pub file: PathBuf,
    /// `None` for a file that `doover init` does not write.
    scope: Option<Scope>,
    pub event: String,
    /// The index of its group, and its index in that group.
    position: (usize, usize),
    matcher: Option<String>,
    timeout: Option<Duration>,
    pub entry: Entry,
}

impl Hook {
    pub(super) fn all_in(
        client: Client,
        settings: &Value,
        file: &Path,
        scope: Option<Scope>,
    ) -> Vec<Self> {
        fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
            list.as_array().into_iter().flatten().enumerate()
        }
        let mut hooks = Vec::new();
        for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
            for (group_index, group) in items(groups) {
                hooks.extend(items(&group["hooks"]).filter_map(|(index, entry)| {
                    let seconds = entry["timeout"]
                        .as_f64()
                        .map(|units| units * client.timeout_unit().as_secs_f64());
                    Some(Self {
                        entry: Entry::recognise(client, entry)?,
                        client,
                        file: file.to_owned(),
                        scope,
                        event: event.clone(),
                        position: (group_index, index),
                        matcher: group["matcher"].as_str().map(str::to_owned),
                        timeout: seconds
                            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                    })
                }));
            }
        }
        hooks
    }

    fn action(&self, flag: &str) -> String {
        match self.scope.filter(|_| self.entry.author != Author::Person) {
            Some(scope) => format!("run `{}{flag}`", self.client.init_command(scope)),
            None => format!("edit {}", visible_path(&self.file)),
        }
    }

    fn repair(&self) -> String {
        self.action("")
    }

    pub(super) fn removal(&self) -> String {
        self.action(" --remove")
    }

    fn binary(&self) -> Option<&Path> {
        Some(Path::new(&self.entry.program)).filter(|program| program.is_absolute())
    }

    fn missing_binary(&self) -> Option<SettingsFault> {
        let binary = self
            .binary()
            .filter(|binary| !binary.is_file() || access(*binary, Access::EXEC_OK).is_err())?;
        Some(SettingsFault::BinaryMissing {
            binary: binary.to_owned(),
            action: self.repair(),
        })
    }

    fn short_timeout(&self, snapshot_time: Duration) -> Option<SettingsFault> {
        let takes_snapshots = self
            .client
            .events()
            .iter()
            .any(|&(event, phase)| event == self.event && phase != Phase::Event);
        let timeout = self
            .timeout
            .filter(|&timeout| takes_snapshots && timeout <= snapshot_time)?;
        Some(SettingsFault::TimeoutTooShort {
            timeout,
            snapshot_time,
            action: self.repair(),
        })
    }
}

/// Every file that a client reads hooks from.
pub(super) struct Survey {
    pub hooks: Vec<Hook>,
    pub disabled: Option<SettingsFault>,
    unparsable: Vec<SettingsFault>,
}

impl Survey {
    pub(super) fn of(client: Client, places: &Places) -> Self {
        let mut survey = Self {
            hooks: Vec::new(),
            disabled: None,
            unparsable: Vec::new(),
        };
        for (file, scope) in places.files(client) {
            let settings = match Document::open(file.clone(), client) {
                Ok(document) => document.value(),
                Err(error) => {
                    survey.unparsable.push(SettingsFault::Unparsable {
                        file,
                        reason: error.to_string(),
                    });
                    continue;
                }
            };
            survey
                .hooks
                .extend(Hook::all_in(client, &settings, &file, scope));
            let (setting, is_off) = match client {
                Client::Claude => ("disableAllHooks", settings["disableAllHooks"].as_bool()),
                Client::Gemini => (
                    "hooksConfig.enabled",
                    settings["hooksConfig"]["enabled"].as_bool().map(|on| !on),
                ),
                Client::Codex => continue,
            };
            if let Some(is_off) = is_off {
                survey.disabled = is_off.then_some(SettingsFault::HooksDisabled { file, setting });
            }
        }
        survey
    }
}

fn installed_twice(hooks: &[Hook]) -> Option<SettingsFault> {
    let mut first_of_event = HashMap::new();
    hooks.iter().find_map(|hook| {
        let first: &Hook = first_of_event.entry(&hook.event).or_insert(hook);
        let is_same_line = first.entry.argv == hook.entry.argv;
        let (files, action) = if first.file != hook.file {
            // Claude Code runs a command line once, however many files have it.
            (!is_same_line || hook.client != Client::Claude)
                .then(|| (vec![first.file.clone(), hook.file.clone()], hook.removal()))?
        } else {
            let repeats = first.position != hook.position && first.matcher == hook.matcher;
            repeats.then(|| (vec![hook.file.clone()], hook.repair()))?
        };
        Some(SettingsFault::InstalledTwice { files, action })
    })
}

fn missing_events(client: Client, hooks: &[Hook]) -> Option<SettingsFault> {
    let action = format!(
        "run `{}`",
        client.init_command(hooks.first()?.scope.unwrap_or(Scope::Project))
    );
    let events: Vec<_> = client
        .events()
        .iter()
        .map(|event| event.0)
        .filter(|event| !hooks.iter().any(|hook| hook.event == *event))
        .collect();
    (!events.is_empty()).then_some(SettingsFault::MissingEvents { events, action })
}

/// Codex notes each trusted hook in its `config.toml`, by file, event and position. The hash
/// beside it is in a form of Codex's own, so a hook that changed since it was trusted passes here.
fn untrusted(places: &Places, hooks: &[Hook]) -> Option<SettingsFault> {
    let file = places
        .file(Client::Codex, Scope::User)
        .with_file_name("config.toml");
    let text = document::read(&file).ok()?.unwrap_or_default();
    let config = match toml::from_str::<Value>(without_bom(&text)) {
        Ok(config) => config,
        Err(error) => {
            let line = text
                .bytes()
                .take(error.span().map_or(0, |span| span.start))
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            let reason = format!("cannot parse {} at line {line}", visible_path(&file));
            return Some(SettingsFault::Unparsable { file, reason });
        }
    };
    if config["features"]["hooks"] == false {
        return Some(SettingsFault::HooksDisabled {
            file,
            setting: "features.hooks",
        });
    }
    let is_trusted = |hook: &Hook| {
        let event = snake_case(&hook.event);
        [Some(hook.file.clone()), hook.file.canonicalize().ok()]
            .into_iter()
            .flatten()
            .any(|file| {
                let state = &config["hooks"]["state"][format!(
                    "{}:{event}:{}:{}",
                    file.display(),
                    hook.position.0,
                    hook.position.1
                )];
                state["trusted_hash"].is_string() && state["enabled"] != false
            })
    };
    let names = Client::Codex.events().iter().map(|event| event.0);
    let events: Vec<_> = names
        .filter(|event| {
            hooks
                .iter()
                .any(|hook| hook.event == *event && !is_trusted(hook))
        })
        .collect();
    (!events.is_empty()).then_some(SettingsFault::NotTrusted { events })
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
