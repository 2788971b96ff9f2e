//! Every file that a client reads hooks from, and doover's hooks in them.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::Value;

use super::document::Document;
use super::entries::{Author, Entry};
use super::faults::SettingsFault;
use super::places::{Places, Scope};
use crate::clients::Agent;
use crate::text::{visible, visible_path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::clients) struct Source {
    pub(in crate::clients) file: PathBuf,
    pub(in crate::clients) origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::clients) enum Origin {
    /// A file that `init` writes.
    Init(Scope),
    /// Another of the person's own.
    Personal,
    /// An organisation's.
    Managed,
    Plugin {
        id: String,
        is_managed: bool,
    },
}

impl Origin {
    pub(in crate::clients) fn is_managed(&self) -> bool {
        match self {
            Self::Init(_) | Self::Personal => false,
            Self::Managed => true,
            Self::Plugin { is_managed, .. } => *is_managed,
        }
    }
}

/// One of doover's entries, and where it was found.
pub(in crate::clients) struct Hook {
    agent: Agent,
    pub(in crate::clients) source: Source,
    pub(in crate::clients) event: String,
    /// The index of its group, and its index in that group.
    pub(in crate::clients) position: (usize, usize),
    pub(super) matcher: Option<String>,
    pub(super) entry: Entry,
}

impl Hook {
    pub(super) fn all_in(agent: Agent, source: &Source, settings: &Value) -> Vec<Self> {
        let mut hooks = Vec::new();
        for (event, items) in settings["hooks"].as_object().into_iter().flatten() {
            for (group, item) in items.as_array().into_iter().flatten().enumerate() {
                let entries = item["hooks"].as_array();
                let entries = entries.map_or(std::slice::from_ref(item), Vec::as_slice);
                hooks.extend(entries.iter().enumerate().filter_map(|(index, entry)| {
                    Some(Self {
                        entry: Entry::recognise(agent, entry)?,
                        agent,
                        source: source.clone(),
                        event: event.clone(),
                        position: (group, index),
                        matcher: item["matcher"].as_str().map(str::to_owned),
                    })
                }));
            }
        }
        hooks
    }

    /// The scope in which `init` would rewrite this entry, if it would.
    pub(super) fn scope(&self) -> Option<Scope> {
        match self.source.origin {
            Origin::Init(scope) if self.entry.author != Author::Person => Some(scope),
            _ => None,
        }
    }

    /// Whether it is left over from the other doover, which wrote only to a person's settings.
    pub(super) fn is_other_doovers(&self) -> bool {
        self.entry.author == Author::OtherDoover
            && matches!(self.source.origin, Origin::Init(_) | Origin::Personal)
    }

    /// A plugin's line counts as one of its own, whatever it says.
    pub(super) fn has_same_line_as(&self, other: &Self) -> bool {
        let is_plugins = |hook: &Self| matches!(hook.source.origin, Origin::Plugin { .. });
        self.entry.argv == other.entry.argv && !is_plugins(self) && !is_plugins(other)
    }

    /// How to set it right, as the end of a sentence.
    pub(super) fn repair(&self) -> String {
        match self.scope() {
            Some(scope) => format!("run `{}`", self.agent.init_command(scope)),
            None => format!("edit {}", visible_path(&self.source.file)),
        }
    }

    /// How to be rid of it, as the end of a sentence.
    pub(super) fn removal(&self) -> String {
        match (self.scope(), &self.source.origin) {
            (Some(scope), _) => format!("run `{} --remove`", self.agent.init_command(scope)),
            (None, Origin::Plugin { id, .. }) => format!("turn off the plugin {}", visible(id)),
            (None, _) => self.repair(),
        }
    }
}

pub(in crate::clients) struct Survey {
    agent: Agent,
    /// Where these disagree on a setting, the later one wins.
    settings: Vec<(Source, Value)>,
    pub(in crate::clients) hooks: Vec<Hook>,
    /// Files that cannot be read, and settings that keep the hooks from running.
    pub(in crate::clients) faults: Vec<SettingsFault>,
}

impl Survey {
    pub(super) fn of(agent: Agent, places: &Places) -> Self {
        let mut survey = Self {
            agent,
            settings: Vec::new(),
            hooks: Vec::new(),
            faults: Vec::new(),
        };
        for source in sources(agent, places) {
            match Document::open(source.file.clone(), agent) {
                Ok(document) => survey.add(source, document.value()),
                Err(error) => survey.faults.push(SettingsFault::Unparsable {
                    file: source.file,
                    reason: error.to_string(),
                }),
            }
        }
        (agent.setup().review)(&mut survey, places);
        survey
    }

    pub(in crate::clients) fn add(&mut self, source: Source, settings: Value) {
        let hooks = Hook::all_in(self.agent, &source, &settings);
        self.hooks.extend(hooks);
        if !matches!(source.origin, Origin::Plugin { .. }) {
            self.settings.push((source, settings));
        }
    }

    /// The value in force at a JSON pointer, and the file that sets it.
    pub(in crate::clients) fn setting(&self, pointer: &str) -> Option<(&Source, &Value)> {
        let mut strongest_first = self.settings.iter().rev();
        strongest_first.find_map(|(source, settings)| Some((source, settings.pointer(pointer)?)))
    }

    /// Notes a setting, written with dots, that turns hooks off when it has the value `off`.
    /// Only an organisation can turn off its own.
    pub(in crate::clients) fn heed_switch(&mut self, setting: &'static str, off: &Value) {
        let pointer = format!("/{}", setting.replace('.', "/"));
        let Some((source, _)) = self.setting(&pointer).filter(|(_, value)| *value == off) else {
            return;
        };
        if source.origin.is_managed() || !self.has_managed_hooks() {
            let file = source.file.clone();
            self.faults
                .push(SettingsFault::HooksDisabled { file, setting });
        }
    }

    /// Notes a setting with which an organisation lets no hooks run but its own.
    pub(in crate::clients) fn heed_managed_only(&mut self, setting: &'static str) {
        let Some((source, value)) = self.setting(&format!("/{setting}")) else {
            return;
        };
        if *value != true || !source.origin.is_managed() {
            return;
        }
        if self.has_managed_hooks() {
            self.hooks.retain(|hook| hook.source.origin.is_managed());
        } else {
            let file = source.file.clone();
            self.faults
                .push(SettingsFault::OnlyManagedHooks { file, setting });
        }
    }

    fn has_managed_hooks(&self) -> bool {
        (self.hooks.iter()).any(|hook| hook.source.origin.is_managed())
    }
}

/// The files that exist, each once, the weakest first.
fn sources(agent: Agent, places: &Places) -> Vec<Source> {
    let written = [Scope::User, Scope::Project].map(|scope| Source {
        file: places.file(agent, scope),
        origin: Origin::Init(scope),
    });
    let mut sources = Vec::from(written);
    sources.extend((agent.setup().more_sources)(places));
    let mut seen = HashSet::new();
    sources.retain(|source| (source.file.canonicalize()).is_ok_and(|real| seen.insert(real)));
    sources
}
