//! `log`, `show`, `pin` and `unpin`.

use anstyle::Style;
use anyhow::Result;
use bytesize::ByteSize;
use chrono::{DateTime, Local};
use serde_json::json;

use super::output::{BOLD, CYAN, DIM, GREEN, Out, RED, YELLOW};
use super::{Context, Exit, arguments, diff, json};
use crate::model::{
    Action, ActionId, Change, ChangeKind, Counts, Effect, Ending, Subject, Timestamp,
};
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::{count, shorten, visible};

const COMMAND_COLUMNS: usize = 160;
const MOST_CHANGES_SHOWN: usize = 200;

pub(super) fn local_time(at: Timestamp, format: &str) -> String {
    DateTime::from_timestamp_millis(at.as_millis())
        .map(|time| time.with_timezone(&Local).format(format).to_string())
        .unwrap_or_default()
}

pub(super) fn log(context: &Context, arguments: &arguments::Log, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let filter = Filter {
        path: arguments.path.as_deref().map(|path| context.locate(path)),
        session: arguments
            .session
            .as_deref()
            .map(|session| store.journal().session_named(session))
            .transpose()?,
        changed: arguments.changed,
        limit: (arguments.limit > 0).then_some(arguments.limit),
        ..Filter::default()
    };
    let actions = store.journal().actions(&filter)?;
    if context.json {
        let rows = crate::store::index::read(&store.db, || {
            actions
                .iter()
                .map(|action| json::action(&store, action))
                .collect::<Result<Vec<_>>>()
        })?;
        drop(store);
        return out.json(&rows).map(|()| Exit::Done);
    }
    if actions.is_empty() {
        let is_new = store.journal().last_id()? == ActionId::NONE;
        super::output::warn(if is_new {
            "no actions yet. `doover init` sets up the hooks, and `doover demo` shows what to expect"
        } else {
            "no action matches"
        });
    }
    let flags = crate::store::index::read(&store.db, || {
        actions
            .iter()
            .map(|action| flags_of(&store, action))
            .collect::<Result<Vec<_>>>()
    })?;
    // A pager must not keep cleanup waiting.
    drop(store);
    let width_of = |width: fn(&Action) -> usize| actions.iter().map(width).max().unwrap_or(0);
    let id_width = width_of(|action| action.id.to_string().len() + 1);
    let agent_width = width_of(|action| action.agent.len());
    let counts_width = width_of(|action| summary(action.counts).len());
    for (action, flags) in actions.iter().zip(flags) {
        let flags: String = flags
            .into_iter()
            .map(|(style, flag)| format!("  {}", out.paint(style, format!("[{flag}]"))))
            .collect();
        out.line(format_args!(
            "{:<id_width$}  {}  {:<agent_width$}  {:<counts_width$}  {}{flags}",
            out.paint(YELLOW, format!("#{}", action.id)),
            out.paint(DIM, local_time(action.started_at, "%b %d %H:%M")),
            out.paint(DIM, visible(&action.agent)),
            out.paint(
                if action.counts.deleted > 0 { RED } else { CYAN },
                summary(action.counts)
            ),
            out.paint(
                if action.counts.total() > 0 {
                    Style::new()
                } else {
                    DIM
                },
                shorten(&visible(&action.command), COMMAND_COLUMNS)
            ),
        ))?;
    }
    Ok(Exit::Done)
}

fn summary(counts: Counts) -> String {
    let parts = [
        ("-", counts.deleted),
        ("~", counts.modified),
        ("+", counts.created),
        ("git:", counts.git),
        ("outside:", counts.outside),
    ];
    parts
        .into_iter()
        .filter(|(_, amount)| *amount > 0)
        .map(|(sign, amount)| format!("{sign}{amount}"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn flags_of(store: &Store, action: &Action) -> Result<Vec<(Style, &'static str)>> {
    let restores = if action.counts.total() > 0 {
        store.journal().standing_restores(action.id)?
    } else {
        Vec::new()
    };
    let is_undone = restores.iter().any(|(_, whole)| *whole);
    let beyond = action.beyond_undo().map(|reason| reason.effect).max();
    let flags = [
        (beyond == Some(Effect::Irreversible), RED, "irreversible"),
        (beyond == Some(Effect::Externalizing), YELLOW, "beyond undo"),
        (!action.gaps.is_empty(), YELLOW, "partly covered"),
        (
            crate::recover::browse::has_unknown_end(action),
            YELLOW,
            if action.kind.is_restore() {
                "unfinished"
            } else {
                "end unknown"
            },
        ),
        (action.ending == Ending::Denied, DIM, "denied"),
        (is_undone, GREEN, "undone"),
        (!is_undone && !restores.is_empty(), GREEN, "partly undone"),
        (action.pin.is_some(), CYAN, "pinned"),
    ];
    Ok(flags
        .into_iter()
        .filter(|(holds, ..)| *holds)
        .map(|(_, style, flag)| (style, flag))
        .collect())
}

pub(super) fn show(context: &Context, id: ActionId, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let action = store.journal().action(id)?;
    let mut changes = store.journal().changes(id)?;
    changes.retain(|change| change.kind() != ChangeKind::Unchanged);
    if context.json {
        let changes: Vec<_> = changes
            .iter()
            .map(|change| json::change(change, &action.project))
            .collect();
        return out
            .json(&json::with(
                json::action(&store, &action)?,
                json!({ "changes": changes }),
            ))
            .map(|()| Exit::Done);
    }
    out.styled_line(YELLOW.bold(), format_args!("#{id}"))?;
    diff::print_command(&action.command, out)?;
    out.line("")?;
    show_facts(&store, &action, out)?;
    out.line("")?;
    if changes.is_empty() {
        return out
            .styled_line(DIM, "No change is on record.")
            .map(|()| Exit::Done);
    }
    // What matters most in a deleted repository is not its thousands of objects.
    changes.sort_by_cached_key(|change| {
        matches!(change.subject, Subject::Pruned(_))
            || change
                .subject
                .file()
                .is_some_and(crate::resources::git::is_inside_git_dir)
    });
    let shown = if out.is_terminal {
        changes.len().min(MOST_CHANGES_SHOWN)
    } else {
        changes.len()
    };
    changes[..shown]
        .iter()
        .try_for_each(|change| show_change(change, &action, out))?;
    if shown < changes.len() {
        out.styled_line(
            DIM,
            format_args!(
                "and {}; in a pipe, all are listed",
                count(changes.len() - shown, "other")
            ),
        )?;
    }
    Ok(Exit::Done)
}

fn show_facts(store: &Store, action: &Action, out: &mut Out) -> Result<()> {
    let ending = match (action.ending, action.status) {
        (Ending::Finished, Some(status)) => format!("exit {status}"),
        (Ending::Finished, None) => "finished".to_owned(),
        (Ending::Open, _) => "no end was reported".to_owned(),
        (Ending::Background, _) => "ran in the background".to_owned(),
        (Ending::Interrupted, _) => "interrupted".to_owned(),
        (Ending::Denied, _) => "denied, so it never ran".to_owned(),
    };
    let duration = action
        .duration_ms
        .map(|ms| format!(", {ms} ms"))
        .unwrap_or_default();
    let subagent = action
        .subagent
        .as_ref()
        .map(|id| format!(" (subagent {id})"))
        .unwrap_or_default();
    let restores: Vec<_> = store
        .journal()
        .standing_restores(action.id)?
        .into_iter()
        .map(|(id, whole)| format!("#{id}{}", if whole { "" } else { " (in part)" }))
        .collect();
    let fields = [
        ("About", action.description.clone()),
        ("Prompt", action.prompt.clone().map(|(_, text)| text)),
        (
            "When",
            Some(format!(
                "{}, {ending}{duration}",
                local_time(action.started_at, "%Y-%m-%d %H:%M:%S")
            )),
        ),
        ("Agent", Some(format!("{}{subagent}", action.agent))),
        ("Session", Some(action.session.clone())),
        (
            "Folder",
            Some(crate::text::visible_path(&action.cwd).into_owned()),
        ),
        (
            "Effect",
            Some(action.effect.to_string()).filter(|_| !action.kind.is_restore()),
        ),
        ("Undone by", Some(restores.join(", "))),
        (
            "Pinned",
            action.pin.clone().map(|note| {
                if note.is_empty() {
                    "yes".to_owned()
                } else {
                    note
                }
            }),
        ),
    ];
    for (label, value) in fields {
        value
            .filter(|value| !value.is_empty())
            .map_or(Ok(()), |value| out.field(label, visible(&value)))?;
    }
    for reason in action.beyond_undo() {
        out.field("No undo", out.paint(RED, visible(&reason.text)))?;
    }
    action
        .gaps
        .iter()
        .try_for_each(|gap| out.field("Not saved", out.paint(YELLOW, gap)))
}

fn show_change(change: &Change, action: &Action, out: &mut Out) -> Result<()> {
    let (style, word, state) = match change.kind() {
        ChangeKind::Deleted => (RED, "deleted", &change.before),
        ChangeKind::Created => (GREEN, "created", &change.after),
        _ => (CYAN, "modified", &change.after),
    };
    let slash = if state.is_folder() { "/" } else { "" };
    let remark = match (change.lost(), state.node()) {
        (Some(why), _) => format!("  {}", out.paint(YELLOW, format!("not saved: {why}"))),
        (None, Some(node)) if node.is_file() => {
            format!("  {}", out.paint(DIM, ByteSize(node.size())))
        }
        _ => String::new(),
    };
    out.line(format_args!(
        "{:<10}{}{slash}{remark}",
        out.paint(style, word),
        change.subject.label(&action.project)
    ))
}

pub(super) fn pin(
    context: &Context,
    id: ActionId,
    note: Option<&str>,
    out: &mut Out,
) -> Result<Exit> {
    let store = context.store()?;
    store.journal().set_pin(id, note)?;
    match (context.json, note) {
        (true, _) => out.json(&json::action(&store, &store.journal().action(id)?)?)?,
        (false, Some(_)) => out.line(format_args!(
            "{} It stays through any cleanup.",
            out.paint(BOLD, format!("Pinned #{id}."))
        ))?,
        (false, None) => out.line(format_args!(
            "{} It expires like any other action.",
            out.paint(BOLD, format!("Unpinned #{id}."))
        ))?,
    }
    Ok(Exit::Done)
}
