//! The JSON forms of actions, changes and plans. They are a promise to scripts, so they are spelt out here and do not
//! follow the types.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use bstr::ByteVec;
use chrono::{DateTime, SecondsFormat};
use serde::Serialize;
use serde_json::{Value, json};

use super::comparison::Comparison;
use crate::model::{
    Action, Change, ChangeKind, Doubt, Gap, GapCause, State, Subject, Timestamp, Unfollowed, Watch,
    Worth,
};
use crate::recover::browse::Undone;
use crate::recover::search::{Match, Went};
use crate::recover::{Plan, Step};
use crate::store::Store;

pub(super) fn time(at: Timestamp) -> Option<String> {
    Some(
        DateTime::from_timestamp_millis(at.as_millis())?
            .to_rfc3339_opts(SecondsFormat::Millis, true),
    )
}

pub(super) fn path(path: &Path) -> Value {
    path.to_string_lossy().into()
}

pub(super) fn gaps(gaps: &[Gap]) -> Value {
    gaps.iter()
        .map(|gap| json!({ "why": gap.why, "reason": gap.why.to_string(), "count": gap.count, "paths": gap.names }))
        .collect()
}

fn watch(watch: &Watch) -> Value {
    let program = |one: &Unfollowed| json!({ "program": one.program, "why": one.why, "reason": one.why.to_string() });
    json!({
        "method": watch.method,
        "complete": watch.is_complete(),
        "places": watch.places,
        "not_followed": watch.unfollowed.iter().map(program).collect::<Vec<_>>(),
        "missed_calls": watch.missed_calls,
        "by_others": watch.by_others,
    })
}

pub(super) fn action(store: &Store, action: &Action) -> Result<Value> {
    Ok(json!({
        "id": action.id,
        "kind": action.kind,
        "command": action.command,
        "description": action.description,
        "prompt": action.prompt.as_ref().map(|(_, text)| text),
        "agent": action.agent,
        "session": action.session,
        "subagent": action.subagent,
        "cwd": path(&action.cwd),
        "project": path(&action.project),
        "started": time(action.started_at),
        "duration_ms": action.duration_ms,
        "ending": action.ending,
        "status": action.status,
        "effect": action.effect,
        "beyond_undo": action.beyond_undo().map(|reason| &reason.text).collect::<Vec<_>>(),
        "counts": action.counts,
        "gaps": gaps(&action.gaps),
        "watched": action.watched().map(watch),
        "held": held(store, action)?,
        "undone": Undone::of(store, action)?.is_whole(),
        "pinned": action.pin.is_some(),
        "note": action.pin.as_ref().filter(|note| !note.is_empty()),
    }))
}

pub(super) fn subject(subject: &Subject, project: &Path) -> Value {
    json!(SubjectForm::of(subject, project))
}

// An action can have a great many changes, so these are written out directly, and never built up as a `Value`.
#[derive(Serialize)]
struct SubjectForm<'s> {
    subject: &'static str,
    name: String,
    path: Option<Cow<'s, str>>,
}

impl<'s> SubjectForm<'s> {
    fn of(subject: &'s Subject, project: &Path) -> Self {
        Self {
            subject: subject.json_name(),
            name: subject.label(project),
            path: subject.path().or(subject.file()).map(Path::to_string_lossy),
        }
    }
}

#[derive(Serialize)]
struct StateForm {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
    size: u64,
}

#[derive(Serialize)]
pub(super) struct ChangeForm<'c> {
    #[serde(flatten)]
    subject: SubjectForm<'c>,
    change: ChangeKind,
    before: Option<StateForm>,
    after: Option<StateForm>,
    lost: Option<GapCause>,
    worth: Worth,
    uncertain: bool,
    doubt: Option<Doubt>,
}

fn state(state: &State) -> Option<StateForm> {
    let Some(node) = state.node() else {
        let size = state.value()?.len() as u64;
        return Some(StateForm {
            r#type: "value",
            mode: None,
            size,
        });
    };
    let kinds = [
        (node.is_file(), "file"),
        (node.is_folder(), "folder"),
        (node.is_link(), "link"),
    ];
    Some(StateForm {
        r#type: kinds
            .into_iter()
            .find(|(is, _)| *is)
            .map_or("special", |(_, kind)| kind),
        mode: Some(format!("{:o}", node.permissions())),
        size: node.size(),
    })
}

/// The fields of `more` after those of `base`.
pub(super) fn with(mut base: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (base.as_object_mut(), more) {
        fields.extend(more);
    }
    base
}

pub(super) fn change<'c>(change: &'c Change, project: &Path) -> ChangeForm<'c> {
    ChangeForm {
        subject: SubjectForm::of(&change.subject, project),
        change: change.kind(),
        before: state(&change.before),
        after: state(&change.after),
        lost: change.lost(),
        worth: change.worth,
        uncertain: change.origin.doubt().is_some(),
        doubt: change.origin.doubt(),
    }
}

pub(super) fn found(found: &Match, project: &Path) -> Value {
    let details = json!({
        "change": match found.went {
            Went::Added => "added",
            Went::Removed => "removed",
        },
        "line": found.line,
        "text": String::from_utf8_lossy(&found.excerpt),
    });
    with(subject(&found.subject, project), details)
}

#[derive(Serialize)]
pub(super) struct DiffForm<'c> {
    #[serde(flatten)]
    subject: SubjectForm<'c>,
    diff: String,
}

pub(super) fn diff<'c>(comparison: &Comparison<'c>) -> DiffForm<'c> {
    DiffForm {
        subject: SubjectForm::of(comparison.subject, comparison.project),
        diff: comparison.patch().into_string_lossy(),
    }
}

#[derive(Serialize)]
pub(super) struct StepForm<'s> {
    #[serde(flatten)]
    subject: SubjectForm<'s>,
    step: &'static str,
    reason: Option<String>,
    worth: Worth,
    conflict: Option<Value>,
    now: Option<StateForm>,
    target: Option<StateForm>,
    diff: Option<String>,
}

pub(super) fn step<'s>(step: &'s Step, plan: &Plan, diff: Option<String>) -> StepForm<'s> {
    let conflict = step
        .conflict()
        .map(|conflict| with(json!(conflict.cause), json!({ "merges": conflict.merges })));
    StepForm {
        subject: SubjectForm::of(&step.subject, &plan.project),
        step: step.verb(),
        reason: step.remark(),
        worth: step.worth,
        conflict,
        now: state(&step.now),
        target: state(&step.target),
        diff,
    }
}

/// What an action holds, or null.
pub(super) fn held(store: &Store, action: &Action) -> Result<Value> {
    let Some(held) = &action.held else {
        return Ok(Value::Null);
    };
    Ok(json!({
        "files": held.files,
        "bytes": held.bytes,
        "folder": path(&held.folder),
        "until": store.held_until(action)?.map(time),
    }))
}
