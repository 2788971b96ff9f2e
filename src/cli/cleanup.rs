//! `gc` and `forget`.

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::{Value, json};

use super::output::{self, Out, YELLOW};
use super::{Context, Exit, arguments, json, status};
use crate::model::ActionId;
use crate::store::Store;
use crate::text::count;
use crate::upkeep::{self, Cleanup, Retention};

pub(super) fn gc(context: &Context, arguments: &arguments::Gc, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let retention = match arguments.keep_days {
        None => Retention::usual(&store),
        Some(0) => Retention::Forever,
        Some(days) => Retention::DaysByDate(days),
    };
    let cleanup = output::with_progress("Cleaning up", |_| {
        if arguments.dry_run {
            upkeep::forecast(&store, retention)
        } else {
            upkeep::clean_up(&store, retention)
        }
    })?;
    let used = upkeep::usage(store.dir());
    if context.json {
        let head = json!({ "applied": !arguments.dry_run, "used_bytes": used });
        out.json(&json::with(head, form_of(&cleanup)))?;
    } else if arguments.dry_run {
        show_forecast(&cleanup, out)?;
    } else {
        show_result(&store, &cleanup, used, out)?;
    }
    Ok(Exit::Done)
}

pub(super) fn forget(context: &Context, id: ActionId, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let cleanup = output::with_progress("Erasing", |_| upkeep::forget(&store, id))?;
    if context.json {
        out.json(&json::with(json!({ "id": id }), form_of(&cleanup)))?;
    } else {
        out.line(format_args!(
            "Erased #{id}, and the content that only it held ({} freed).",
            ByteSize(cleanup.bytes_freed)
        ))?;
    }
    Ok(Exit::Done)
}

fn form_of(cleanup: &Cleanup) -> Value {
    json!({
        "actions_erased": cleanup.actions_erased,
        "versions_evicted": cleanup.versions_evicted,
        "holds_freed": cleanup.holds_freed.len(),
        "bytes_freed": cleanup.bytes_freed,
    })
}

fn show_forecast(cleanup: &Cleanup, out: &mut Out) -> Result<()> {
    out.line(format_args!(
        "Dry run: this would erase {} and free about {}.",
        count(cleanup.actions_erased, "action"),
        ByteSize(cleanup.bytes_freed)
    ))?;
    for loss in given_up(cleanup) {
        let sentence =
            format!("To make room, it would give up {loss}, which undo could then not bring back.");
        out.styled_line(YELLOW, sentence)?;
    }
    Ok(())
}

fn show_result(store: &Store, cleanup: &Cleanup, used: u64, out: &mut Out) -> Result<()> {
    out.line(format_args!(
        "Erased {} and freed {}. The store takes {}.",
        count(cleanup.actions_erased, "action"),
        ByteSize(cleanup.bytes_freed),
        ByteSize(used)
    ))?;
    for loss in given_up(cleanup) {
        let sentence =
            format!("To make room, it gave up {loss}, which undo can no longer bring back.");
        out.styled_line(YELLOW, sentence)?;
    }
    let limit = store.settings().max_store_bytes;
    if limit.is_some_and(|limit| used > limit) {
        out.styled_line(
            YELLOW,
            "The store is still over its limit: pins, the last hour and the projects in use are never evicted for space.",
        )?;
    }
    let holding = store.holding_actions()?;
    if !holding.is_empty() {
        out.line(
            "Besides that, deleted files still take space, so that undo can bring them back:",
        )?;
    }
    holding
        .iter()
        .try_for_each(|action| status::show_held(store, action, out))
}

/// What goes although its action stays in the log.
fn given_up(cleanup: &Cleanup) -> Vec<String> {
    let mut losses = Vec::new();
    for action in &cleanup.holds_freed {
        losses.extend(action.held.as_ref().map(|held| {
            let files = count(held.files, "file");
            format!(
                "{files} ({}) that #{} deleted",
                ByteSize(held.bytes),
                action.id
            )
        }));
    }
    if cleanup.versions_evicted > 0 {
        let versions = count(cleanup.versions_evicted, "old version");
        losses.push(format!("{versions} of large files"));
    }
    losses
}
