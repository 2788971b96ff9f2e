//! `status`, `doctor`, `gc` and `forget`.

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::output::{self, DIM, GREEN, Out, RED, YELLOW};
use super::{Context, Exit, arguments, json};
use crate::model::{Action, ActionId};
use crate::resources::sql;
use crate::snapshot;
use crate::store::Store;
use crate::text::{Clock, count, shorten, visible, visible_path};
use crate::upkeep::{self, Health, Reach, Retention, Status};

pub(super) fn status(context: &Context, out: &mut Out) -> Result<Exit> {
    let (store, settings) = (context.store()?, &context.settings);
    let (status, reach) = (Status::of(&store)?, Reach::of(&store)?);
    let databases = sql::coverage(&store, snapshot::site_of(&context.cwd, settings));
    let holding = store.holding_actions()?;
    if context.json {
        let held_form = |action: &Action| {
            json::held(&store, action).map(|held| json::with(json!({ "id": action.id }), held))
        };
        out.json(&json!({
            "store": json::path(&status.store),
            "used_bytes": status.used_bytes,
            "max_store_bytes": settings.max_store_bytes,
            "free_bytes": status.free_bytes,
            "headroom_bytes": status.headroom_bytes,
            "keep_days": settings.keep_days,
            "actions": status.actions,
            "pinned": status.pinned,
            "oldest_action": reach.oldest.as_ref().map(|action| json::time(action.started_at)),
            "evicted_until": reach.evicted_until.as_ref().map(|action| action.id),
            "current_bytes": reach.current_bytes,
            "largest": reach.holders.iter().map(|(action, bytes)| json!({ "id": action.id, "bytes": bytes })).collect::<Vec<_>>(),
            "held": holding.iter().map(held_form).collect::<Result<Vec<_>>>()?,
            "last_action": status.newest.as_ref().map(|action| json::time(action.started_at)),
            "gaps": status.with_gaps.iter().map(|action| json!({ "id": action.id, "gaps": json::gaps(&action.gaps) })).collect::<Vec<_>>(),
            "troubles": status.troubles.iter().map(|(at, text)| json!({ "time": json::time(*at), "text": text })).collect::<Vec<_>>(),
            "databases": databases,
            "set_aside": status.ruins.iter().map(|ruins| json::path(ruins)).collect::<Vec<_>>(),
        }))?;
        return Ok(Exit::Done);
    }
    let limit = settings
        .max_store_bytes
        .map(|limit| format!(" of {}", ByteSize(limit)))
        .unwrap_or_default();
    let kept = settings
        .keep_days
        .map_or("kept at any age".to_owned(), |days| {
            format!("kept for up to {}", count(days as usize, "day"))
        });
    out.field("Store", visible_path(&status.store))?;
    out.field(
        "Size",
        format_args!("{}{limit}", ByteSize(status.used_bytes)),
    )?;
    out.field(
        "Headroom",
        format_args!(
            "{} ({} free on its disk)",
            ByteSize(status.headroom_bytes),
            ByteSize(status.free_bytes)
        ),
    )?;
    out.field(
        "History",
        format_args!(
            "{}, {} pinned, {kept}",
            count(status.actions, "action"),
            status.pinned
        ),
    )?;
    show_reach(&reach, out)?;
    for action in &holding {
        show_held(&store, action, out)?;
    }
    out.field(
        "Newest",
        status.newest.map_or("none yet".to_owned(), |action| {
            format!(
                "#{}, {}",
                action.id,
                Clock::DayAndMinutes.show(action.started_at)
            )
        }),
    )?;
    for database in &databases {
        let style = if database.covered {
            anstyle::Style::new()
        } else {
            YELLOW
        };
        out.field("Database", out.paint(style, database))?;
    }
    if status.with_gaps.is_empty() {
        out.field("Gaps", "none in the last day")?;
    }
    for action in &status.with_gaps {
        action.gaps.iter().try_for_each(|gap| {
            out.field("Gap", out.paint(YELLOW, format!("#{} {gap}", action.id)))
        })?;
    }
    for (at, text) in &status.troubles {
        out.field(
            "Trouble",
            out.paint(
                YELLOW,
                format!("{} {}", Clock::Minutes.show(*at), visible(text)),
            ),
        )?;
    }
    status
        .ruins
        .iter()
        .try_for_each(|ruins| out.field("Damaged", visible_path(ruins)))?;
    Ok(Exit::Done)
}

pub(super) fn show_held(store: &Store, action: &Action, out: &mut Out) -> Result<()> {
    let Some(held) = &action.held else {
        return Ok(());
    };
    let id = action.id;
    out.field(
        "Held",
        format_args!(
            "{} in {} that #{id} deleted, {}. `doover forget {id}` frees the space",
            ByteSize(held.bytes),
            count(held.files, "file"),
            crate::text::held_until(store.held_until(action)?)
        ),
    )
}

fn show_reach(reach: &Reach, out: &mut Out) -> Result<()> {
    const COMMAND_COLUMNS: usize = 50;
    let when = |action: &Action| {
        let (time, hours) = (
            Clock::DayAndMinutes.show(action.started_at),
            action.started_at.age().as_secs() / 3_600,
        );
        let age = match hours as usize {
            0 => "under an hour".to_owned(),
            hours @ 1..48 => count(hours, "hour"),
            hours => count(hours / 24, "day"),
        };
        format!("#{}, {time}, {age} ago", action.id)
    };
    if let Some(oldest) = &reach.oldest {
        out.field("Back to", when(oldest))?;
    }
    if let Some(action) = &reach.evicted_until {
        let evicted = format!(
            "some large files were given up for space, up to {}",
            when(action)
        );
        out.field("Evicted", out.paint(YELLOW, evicted))?;
    }
    if !reach.holders.is_empty() {
        out.field(
            "Holds",
            format_args!(
                "{} for your files as they are now",
                ByteSize(reach.current_bytes)
            ),
        )?;
    }
    for (action, bytes) in &reach.holders {
        let first_line = visible(action.command.lines().next().unwrap_or_default());
        let command = shorten(&first_line, COMMAND_COLUMNS);
        out.field(
            "Holds",
            format_args!("{} for #{}  {command}", ByteSize(*bytes), action.id),
        )?;
    }
    Ok(())
}

pub(super) fn doctor(
    context: &Context,
    arguments: &arguments::Doctor,
    out: &mut Out,
) -> Result<Exit> {
    let checks = output::with_progress("Checking", |progress| {
        upkeep::examine(
            &context.settings,
            &context.cwd,
            arguments.verify.then_some(progress),
        )
    });
    let is_healthy = checks.iter().all(|check| check.health != Health::Fault);
    if context.json {
        out.json(&json!({ "ok": is_healthy, "checks": checks }))?;
    }
    for check in checks.iter().filter(|_| !context.json) {
        let (style, word) = match check.health {
            Health::Ok => (GREEN, "ok"),
            Health::Warning => (YELLOW, "warning"),
            Health::Fault => (RED, "FAULT"),
        };
        out.line(format_args!(
            "{:<9}{:<10}{}",
            out.paint(style, word),
            out.paint(DIM, check.topic),
            check.finding
        ))?;
        check
            .remedy
            .iter()
            .try_for_each(|remedy| out.line(format_args!("{:19}{remedy}", "")))?;
    }
    Ok(if is_healthy { Exit::Done } else { Exit::Error })
}

pub(super) fn gc(context: &Context, arguments: &arguments::Gc, out: &mut Out) -> Result<Exit> {
    let arguments::Gc { keep_days, dry_run } = *arguments;
    let store = context.store()?;
    let retention = match keep_days {
        None => Retention::usual(&store),
        Some(0) => Retention::Forever,
        Some(days) => Retention::DaysByDate(days),
    };
    let cleanup = output::with_progress("Cleaning up", |_| {
        if dry_run {
            upkeep::forecast(&store, retention)
        } else {
            upkeep::clean_up(&store, retention)
        }
    })?;
    let mut erased = count(cleanup.actions_erased, "action");
    if cleanup.versions_evicted > 0 {
        erased += &format!(
            " and {} of large files,",
            count(cleanup.versions_evicted, "version")
        );
    }
    if cleanup.holds_freed > 0 {
        erased += &format!(
            " and the held files of {},",
            count(cleanup.holds_freed, "action")
        );
    }
    let bytes = ByteSize(cleanup.bytes_freed);
    let used = upkeep::usage(store.dir());
    if context.json {
        out.json(&json::with(
            json!({ "applied": !dry_run, "used_bytes": used }),
            json!(cleanup),
        ))?;
    } else if dry_run {
        out.line(format_args!(
            "Dry run: this would erase {erased} and free about {bytes}."
        ))?;
    } else {
        out.line(format_args!(
            "Erased {erased} and freed {bytes}. The store takes {}.",
            ByteSize(used)
        ))?;
    }
    if !context.json
        && !dry_run
        && context
            .settings
            .max_store_bytes
            .is_some_and(|limit| used > limit)
    {
        out.styled_line(
            YELLOW,
            "It is still over its limit: pins, the last hour and the projects in use are never evicted for space.",
        )?;
    }
    Ok(Exit::Done)
}

pub(super) fn forget(context: &Context, id: ActionId, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let cleanup = output::with_progress("Erasing", |_| upkeep::forget(&store, id))?;
    if context.json {
        out.json(&json::with(json!({ "id": id }), json!(cleanup)))?;
    } else {
        out.line(format_args!(
            "Erased #{id}, and the content that only it held ({} freed).",
            ByteSize(cleanup.bytes_freed)
        ))?;
    }
    Ok(Exit::Done)
}
