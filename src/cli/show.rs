//! `show`, `pin` and `unpin`.

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;

use super::output::{BOLD, CYAN, DIM, GREEN, Out, RED, YELLOW};
use super::{Context, Exit, comparison, json};
use crate::model::{Action, Change, ChangeKind, Ending, Worth};
use crate::recover::browse::Undone;
use crate::store::Store;
use crate::text::{Clock, When, count, visible};

const MOST_CHANGES_SHOWN: usize = 200;

#[derive(Serialize)]
struct Shown<'c> {
    #[serde(flatten)]
    action: serde_json::Value,
    changes: Vec<json::ChangeForm<'c>>,
    by_others: Vec<json::ChangeForm<'c>>,
}

pub(super) fn show(context: &Context, when: When, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let id = context.action_at(&store, when)?;
    let action = store.journal().action(id)?;
    let changes = without_companions(store.journal().changes(id)?);
    let by_others = without_companions(store.journal().changes_by_others(id)?);
    if context.json {
        let shown = Shown {
            action: json::action(&store, &action)?,
            changes: forms_of(&changes, &action),
            by_others: forms_of(&by_others, &action),
        };
        return out.json(&shown).map(|()| Exit::Done);
    }
    out.styled_line(YELLOW.bold(), format_args!("#{id}"))?;
    comparison::print_command(&action.command, out)?;
    out.line("")?;
    show_facts(&store, &action, out)?;
    out.line("")?;
    if changes.is_empty() {
        out.styled_line(DIM, "No change is on record.")?;
    }
    list_changes(&store, changes, &action, out)?;
    if !by_others.is_empty() {
        out.line("")?;
        out.styled_line(BOLD, "Changed meanwhile by others")?;
        list_changes(&store, by_others, &action, out)?;
        out.styled_line(
            DIM,
            format_args!("Undo leaves these alone. `doover undo {id} --path PATH` takes one back."),
        )?;
    }
    Ok(Exit::Done)
}

fn without_companions(mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| change.kind() != ChangeKind::Unchanged);
    changes
}

fn forms_of<'c>(changes: &'c [Change], action: &Action) -> Vec<json::ChangeForm<'c>> {
    changes
        .iter()
        .map(|change| json::change(change, &action.project))
        .collect()
}

fn list_changes(
    store: &Store,
    mut changes: Vec<Change>,
    action: &Action,
    out: &mut Out,
) -> Result<()> {
    // What matters most in a deleted repository is not its thousands of objects.
    changes.sort_by_cached_key(|change| (change.worth, change.subject.is_git_file()));
    let notable = changes.partition_point(|change| change.worth != Worth::Noise);
    let shown = match notable {
        _ if !out.is_terminal => changes.len(),
        0 => changes.len().min(MOST_CHANGES_SHOWN),
        _ => notable.min(MOST_CHANGES_SHOWN),
    };
    changes[..shown]
        .iter()
        .try_for_each(|change| show_change(store, change, action, out))?;
    if shown < changes.len() {
        out.styled_line(
            DIM,
            format_args!(
                "and {}{}; in a pipe, all are listed",
                count(changes.len() - shown, "other"),
                if shown >= notable {
                    " in logs, caches or build output"
                } else {
                    ""
                }
            ),
        )?;
    }
    Ok(())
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
    let undone_by = match Undone::of(store, action)? {
        Undone::Not => None,
        Undone::InPart(restore) => Some(format!("#{restore} (in part)")),
        Undone::Wholly(restore) => Some(format!("#{restore}")),
    };
    let fields = [
        ("About", action.description.clone()),
        ("Prompt", action.prompt.clone().map(|(_, text)| text)),
        (
            "When",
            Some(format!(
                "{}, {ending}{duration}",
                Clock::Full.show(action.started_at)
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
        (
            "Watched",
            action.watched().map(|watch| watch.summary().to_owned()),
        ),
        ("Undone by", undone_by),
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
    super::status::show_held(store, action, out)?;
    for blind_spot in action.watch.blind_spots() {
        out.field("Not seen", out.paint(YELLOW, blind_spot))?;
    }
    for reason in action.beyond_undo() {
        out.field("No undo", out.paint(RED, visible(&reason.text)))?;
    }
    action
        .gaps
        .iter()
        .try_for_each(|gap| out.field("Not saved", out.paint(YELLOW, gap)))
}

fn show_change(store: &Store, change: &Change, action: &Action, out: &mut Out) -> Result<()> {
    let (style, word, state) = match change.kind() {
        ChangeKind::Deleted => (RED, "deleted", &change.before),
        ChangeKind::Created => (GREEN, "created", &change.after),
        _ => (CYAN, "modified", &change.after),
    };
    let worth = match change.worth {
        Worth::OnlyCopy => format!("  {}", out.paint(RED, "only copy")),
        Worth::Ordinary => String::new(),
        Worth::Noise => format!("  {}", out.paint(DIM, "noise")),
    };
    let slash = if state.is_folder() { "/" } else { "" };
    let remark = match (change.lost(), state.node()) {
        (Some(why), _) => format!("  {}", out.paint(YELLOW, format!("not saved: {why}"))),
        (None, Some(node)) if node.is_file() => {
            format!("  {}", out.paint(DIM, ByteSize(node.size())))
        }
        _ => match crate::resources::sql::summary(store, change) {
            Some(summary) => format!("  {}", out.paint(DIM, summary)),
            None => String::new(),
        },
    };
    out.line(format_args!(
        "{:<10}{}{slash}{remark}{worth}",
        out.paint(style, word),
        change.subject.label(&action.project)
    ))
}

pub(super) fn pin(
    context: &Context,
    when: When,
    note: Option<&str>,
    out: &mut Out,
) -> Result<Exit> {
    let store = context.store()?;
    let id = context.action_at(&store, when)?;
    store.journal().set_pin(id, note)?;
    match note {
        _ if context.json => out.json(&json::action(&store, &store.journal().action(id)?)?)?,
        Some(_) => out.line(format_args!(
            "{} It stays through any cleanup.",
            out.paint(BOLD, format!("Pinned #{id}."))
        ))?,
        None => out.line(format_args!(
            "{} It expires like any other action.",
            out.paint(BOLD, format!("Unpinned #{id}."))
        ))?,
    }
    Ok(Exit::Done)
}
