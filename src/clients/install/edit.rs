//! The edit that `doover init` makes: planned as text first, so that a dry run shows the real thing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::document::Document;
use super::entries::{Author, Launcher};
use super::error::InstallError;
use super::places::{Places, Scope};
use super::survey::{Hook, Origin, Source, Survey};
use super::{SettingsFault, file, table};
use crate::clients::Agent;
use crate::clients::descriptor::Syntax;
use crate::text::{visible, visible_path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsEdit {
    pub path: PathBuf,
    /// `None` if there is no file yet.
    pub before: Option<String>,
    /// Empty if there is to be no file.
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
            return Ok(());
        }
        if file::read(&path)? != self.before {
            return Err(InstallError::Changed { path });
        }
        let written = if self.after.is_empty() {
            std::fs::remove_file(&path)
        } else {
            file::replace(&path, &self.after)
        };
        written.map_err(|cause| InstallError::Unwritable { path, cause })
    }
}

pub fn plan_install(
    agent: Agent,
    scope: Scope,
    places: &Places,
    launcher: &Launcher,
) -> Result<SettingsEdit, InstallError> {
    let mut edit = plan(agent, scope, places, &launcher.entries(agent, scope)?)?;
    let survey = Survey::of(agent, places);
    edit.notes.extend(notes_on_other_files(&survey, &edit.path));
    edit.notes.extend(notes_on_switches(&survey));
    edit.notes.extend(agent.setup().next_step.map(String::from));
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
    let mut edit = plan(agent, scope, places, &[])?;
    let survey = Survey::of(agent, places);
    edit.notes.extend(notes_on_other_files(&survey, &edit.path));
    Ok(edit)
}

/// Makes `wanted` doover's only entries in the file.
pub(super) fn plan(
    agent: Agent,
    scope: Scope,
    places: &Places,
    wanted: &[(&str, Value)],
) -> Result<SettingsEdit, InstallError> {
    let document = Document::open(places.file(agent, scope), agent)?;
    let source = Source {
        file: document.path.clone(),
        origin: Origin::Init(scope),
    };
    let old_settings = document.value();
    let present = Hook::all_in(agent, &source, &old_settings);
    let is_by_person = |hook: &Hook| hook.entry.author == Author::Person;

    // A person's own command line stands in for ours, so that the hook does not run twice.
    let is_customised =
        |event: &str| (present.iter()).any(|hook| hook.event == event && is_by_person(hook));
    let wanted: Vec<_> = (wanted.iter())
        .filter(|(event, _)| !is_customised(event))
        .collect();
    for (event, entry) in &wanted {
        table::set_entry(&document, agent, event, Some(entry));
    }
    for hook in present.iter().filter(|hook| !is_by_person(hook)) {
        if !wanted.iter().any(|(event, _)| *event == hook.event) {
            table::set_entry(&document, agent, &hook.event, None);
        }
    }
    Ok(SettingsEdit {
        after: new_text(&document, agent, &old_settings),
        path: document.path,
        before: document.text,
        notes: notes_on(&present),
    })
}

fn new_text(document: &Document, agent: Agent, old_settings: &Value) -> String {
    let format = &agent.setup().format;
    let settings = document.value();
    let has_hooks = (settings["hooks"].as_object()).is_some_and(|hooks| !hooks.is_empty());
    let has_code = matches!(format.syntax, Syntax::Script(_));
    if format.is_own_file && !has_hooks {
        String::new()
    } else if settings == *old_settings && !has_code {
        document.text.clone().unwrap_or_default()
    } else {
        document.render()
    }
}

fn notes_on(present: &[Hook]) -> Vec<String> {
    let mut notes = Vec::new();
    if present.iter().any(Hook::is_other_doovers) {
        notes.push(
            "This takes out the hooks of the other doover (0.2). Its history is left as it is."
                .to_owned(),
        );
    }
    for hook in present {
        if hook.entry.author == Author::Person {
            let event = visible(&hook.event);
            notes.push(format!(
                "Your own command line for {event} runs doover, and is left as it is."
            ));
        }
    }
    notes.dedup();
    notes
}

fn notes_on_other_files(survey: &Survey, edited: &Path) -> Vec<String> {
    let edited = edited.canonicalize().ok();
    let mut notes: Vec<_> = (survey.hooks.iter())
        .filter(|hook| hook.source.file.canonicalize().ok() != edited)
        .map(|hook| {
            format!(
                "{} also runs doover. To take it out, {}.",
                visible_path(&hook.source.file),
                hook.removal()
            )
        })
        .collect();
    notes.dedup();
    notes
}

/// That new hooks need to be trusted is said in any case, as the client's next step.
fn notes_on_switches(survey: &Survey) -> impl Iterator<Item = String> {
    (survey.faults.iter())
        .filter(|fault| fault.turns_hooks_off())
        .filter(|fault| !matches!(fault, SettingsFault::NotTrusted { .. }))
        .map(|fault| format!("{fault}. {}", fault.remedy()))
}
