//! The JSON forms of actions, changes and plans. They are a promise to scripts, so they are spelt out here and do not
//! follow the types.

use std::path::Path;

use anyhow::Result;
use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};

use crate::model::{Action, Change, Gap, State, Subject, Timestamp};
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
        "undone": store.journal().is_reverted(action.id)?,
        "pinned": action.pin.is_some(),
        "note": action.pin.as_ref().filter(|note| !note.is_empty()),
    }))
}

pub(super) fn subject(subject: &Subject, project: &Path) -> Value {
    let kind = subject.json_name();
    json!({ "subject": kind, "name": subject.label(project), "path": subject.path().or(subject.file()).map(path) })
}

fn state(state: &State) -> Value {
    let Some(node) = state.node() else {
        return state
            .value()
            .map(|value| json!({ "type": "value", "size": value.len() }))
            .into();
    };
    let kind = [
        (node.is_file(), "file"),
        (node.is_folder(), "folder"),
        (node.is_link(), "link"),
    ]
    .into_iter()
    .find(|(is, _)| *is);
    json!({ "type": kind.map_or("special", |(_, kind)| kind), "mode": format!("{:o}", node.permissions()), "size": node.size() })
}

/// The fields of `more` after those of `base`.
pub(super) fn with(mut base: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (base.as_object_mut(), more) {
        fields.extend(more);
    }
    base
}

pub(super) fn change(change: &Change, project: &Path) -> Value {
    let details = json!({
        "change": change.kind(), "before": state(&change.before), "after": state(&change.after),
        "lost": change.lost(), "uncertain": change.uncertain,
    });
    with(subject(&change.subject, project), details)
}

pub(super) fn step(step: &Step, plan: &Plan, diff: Option<String>) -> Value {
    let conflict = step
        .conflict()
        .map(|conflict| with(json!(conflict.cause), json!({ "merges": conflict.merges })));
    let details = json!({
        "step": step.verb(), "reason": step.remark(), "conflict": conflict,
        "now": state(&step.now), "target": state(&step.target), "diff": diff,
    });
    with(subject(&step.subject, &plan.project), details)
}
