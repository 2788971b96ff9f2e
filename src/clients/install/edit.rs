//! The edit that `doover init` makes: planned as text first, so that a dry run shows the real thing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::{CstArray, CstNode};
use serde_json::Value;

use super::document::{self, Document};
use super::entries::{self, Author, Entry, PROGRAM};
use super::error::InstallError;
use super::inspect::{Hook, Survey};
use super::places::{Client, Places, Scope};
use crate::clients::Agent;
use crate::text::{visible, visible_path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsEdit {
    pub path: PathBuf,
    /// `None` if there is no file yet.
    pub before: Option<String>,
    pub after: String,
    /// Sentences for the person, safe to print.
    pub notes: Vec<String>,
}

impl SettingsEdit {
    pub fn changes(&self) -> bool {
        self.before.as_deref().unwrap_or_default() != self.after
    }

    /// Replaces the file atomically, unless it has changed since the plan was made. A symlink
    /// stays a symlink, and the file keeps its mode.
    pub fn write(&self) -> Result<(), InstallError> {
        let path = self.path.clone();
        if !self.changes() {
            Ok(())
        } else if document::read(&path)? != self.before {
            Err(InstallError::Changed { path })
        } else {
            document::replace(&path, &self.after)
                .map_err(|cause| InstallError::Unwritable { path, cause })
        }
    }
}

/// `binary` is named in the user's settings; a project's file finds `doover` on `PATH`.
/// `timeout` is how long the client lets a hook run.
pub fn plan_install(
    agent: Agent,
    scope: Scope,
    places: &Places,
    binary: &Path,
    timeout: Duration,
) -> Result<SettingsEdit, InstallError> {
    if (agent, scope) == (Agent::Copilot, Scope::User) {
        return Err(InstallError::CopilotNeedsProject);
    }
    let client = Client::from(agent);
    let program = match scope {
        Scope::User => binary
            .to_str()
            .filter(|program| binary.is_absolute() && entries::is_doover(program)),
        Scope::Project => Some(PROGRAM),
    };
    let wanted = program
        .and_then(|program| entries::wanted(client, scope, program, timeout))
        .ok_or_else(|| InstallError::UnusableBinary {
            path: binary.to_owned(),
        })?;
    let mut edit = plan(client, scope, places, wanted)?;
    if client == Client::Codex {
        edit.notes.push(
            "Codex skips a new or changed hook until you trust it: start codex and review doover's hooks under /hooks."
                .into(),
        );
    }
    if agent == Agent::Cursor {
        edit.notes.push(
            "Cursor runs these hooks once third-party configuration is turned on in its settings."
                .into(),
        );
    }
    if scope == Scope::Project {
        edit.notes.push(
            "These hooks look for `doover` on PATH, and do nothing for anyone who lacks it.".into(),
        );
    }
    Ok(edit)
}

pub fn plan_removal(
    agent: Agent,
    scope: Scope,
    places: &Places,
) -> Result<SettingsEdit, InstallError> {
    plan(agent.into(), scope, places, Vec::new())
}

fn plan(
    client: Client,
    scope: Scope,
    places: &Places,
    wanted: Vec<(&str, Vec<Value>)>,
) -> Result<SettingsEdit, InstallError> {
    let document = Document::open(places.file(client, scope), client)?;
    let settings = document.value();
    let present = Hook::all_in(client, &settings, &document.path, Some(scope));
    let mut notes = notes_on(&present);
    notes.extend(notes_on_other_files(
        client,
        places,
        &document.path,
        !wanted.is_empty(),
    ));

    // A person's own command line stands in for ours, so that the hook does not run twice.
    let is_customised = |event| {
        present
            .iter()
            .any(|hook| hook.event == event && hook.entry.author == Author::Person)
    };
    let mut wanted: Vec<_> = wanted
        .into_iter()
        .filter(|(event, _)| !is_customised(*event))
        .collect();
    for hook in present
        .iter()
        .filter(|hook| hook.entry.author != Author::Person)
    {
        if !wanted.iter().any(|(event, _)| *event == hook.event) {
            wanted.push((&hook.event, Vec::new()));
        }
    }
    for (event, groups) in &wanted {
        set_groups(&document, client, event, groups);
    }

    let after = if document.value() == settings {
        document.text.clone().unwrap_or_default()
    } else {
        document.render()
    };
    Ok(SettingsEdit {
        path: document.path,
        before: document.text,
        after,
        notes,
    })
}

fn notes_on(present: &[Hook]) -> Vec<String> {
    let by = |author| {
        present
            .iter()
            .filter(move |hook| hook.entry.author == author)
    };
    let other = by(Author::OtherDoover).take(1).map(|_| {
        "This takes out the hooks of the other doover (0.2). Its history is left as it is."
            .to_owned()
    });
    let custom = by(Author::Person).map(|hook| {
        format!(
            "Your own command line for {} runs doover, and is left as it is.",
            visible(&hook.event)
        )
    });
    let mut notes: Vec<_> = other.chain(custom).collect();
    notes.dedup();
    notes
}

fn notes_on_other_files(
    client: Client,
    places: &Places,
    edited: &Path,
    is_install: bool,
) -> Vec<String> {
    let survey = Survey::of(client, places);
    let elsewhere = survey
        .hooks
        .iter()
        .filter(|hook| hook.file.canonicalize().ok() != edited.canonicalize().ok());
    let mut notes: Vec<_> = elsewhere
        .map(|hook| {
            format!(
                "{} also runs doover. To take it out, {}.",
                visible_path(&hook.file),
                hook.removal()
            )
        })
        .collect();
    notes.dedup();
    notes.extend(
        survey
            .disabled
            .filter(|_| is_install)
            .map(|fault| format!("{fault}. {}", fault.remedy())),
    );
    notes
}

/// Makes `wanted` doover's only groups under `event`, and drops whatever that leaves empty.
fn set_groups(document: &Document, client: Client, event: &str, wanted: &[Value]) {
    let hooks = document.top().object_value_or_set("hooks");
    let groups = hooks.array_value_or_set(event);
    let ours: Vec<_> = groups
        .elements()
        .into_iter()
        .filter(|group| !replaceable(client, group).is_empty())
        .collect();
    if ours
        .iter()
        .filter_map(CstNode::to_serde_value)
        .eq(wanted.iter().cloned())
    {
        return;
    }
    // Codex trusts a hook by its position, so other groups should keep theirs.
    let mut place = None;
    for group in ours {
        replaceable(client, &group)
            .into_iter()
            .for_each(CstNode::remove);
        if entries_of(&group).is_some_and(|entries| entries.elements().is_empty()) {
            place = place.or(group.element_index());
            group.remove();
        }
    }
    for (group, index) in wanted
        .iter()
        .zip(place.unwrap_or(groups.elements().len())..)
    {
        groups.insert(index, document::to_input(group));
    }
    if groups.elements().is_empty() {
        hooks
            .get(event)
            .into_iter()
            .for_each(|property| property.remove());
    }
    if hooks.properties().is_empty() {
        document
            .top()
            .get("hooks")
            .into_iter()
            .for_each(|property| property.remove());
    }
}

fn entries_of(group: &CstNode) -> Option<CstArray> {
    group.as_object()?.array_value("hooks")
}

fn replaceable(client: Client, group: &CstNode) -> Vec<CstNode> {
    let mut entries = entries_of(group)
        .map(|entries| entries.elements())
        .unwrap_or_default();
    entries.retain(|entry| {
        entry
            .to_serde_value()
            .and_then(|entry| Entry::recognise(client, &entry))
            .is_some_and(|entry| entry.author != Author::Person)
    });
    entries
}
