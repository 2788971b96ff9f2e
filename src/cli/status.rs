//! `status`.

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::output::{Out, YELLOW};
use super::{Context, Exit, json};
use crate::model::Action;
use crate::resources::sql;
use crate::settings::Settings;
use crate::snapshot;
use crate::store::Store;
use crate::text::{Clock, count, shorten, visible, visible_path};
use crate::upkeep::{Reach, Status};

pub(super) fn status(context: &Context, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let settings = &context.settings;
    let status = Status::of(&store)?;
    let reach = Reach::of(&store)?;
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
    show_size(&status, settings, out)?;
    show_reach(&reach, out)?;
    for action in &holding {
        show_held(&store, action, out)?;
    }
    out.field(
        "Newest",
        status
            .newest
            .as_ref()
            .map_or("none yet".to_owned(), |action| {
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
    show_troubles(&status, out)?;
    Ok(Exit::Done)
}

fn show_size(status: &Status, settings: &Settings, out: &mut Out) -> Result<()> {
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
    )
}

fn show_troubles(status: &Status, out: &mut Out) -> Result<()> {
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
        .try_for_each(|ruins| out.field("Damaged", visible_path(ruins)))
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
