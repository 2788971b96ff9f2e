//! What `doctor` checks of the store: its room, its place, its content, and what has gone wrong in it.

use std::path::Path;

use anyhow::Result;
use bytesize::ByteSize;

use super::doctor::{Checks, Health};
use super::status::Status;
use super::verify::verify;
use crate::disk;
use crate::recover::Progress;
use crate::settings::Settings;
use crate::store::{self, Store};
use crate::text::{count, visible_path};

pub(super) fn check(
    settings: &Settings,
    rehash: Option<&Progress>,
    checks: &mut Checks,
) -> Result<()> {
    let store = Store::open_to_recover(settings)?;
    if rehash.is_some() {
        store.check_index()?;
    }
    let status = Status::of(&store)?;
    let folder = visible_path(&status.store).into_owned();
    tempfile::Builder::new()
        .prefix(disk::TEMP_PREFIX)
        .tempfile_in(&status.store)
        .map_err(|error| anyhow::anyhow!("{folder} is not writable: {error}"))?;
    if store.is_read_only()? {
        anyhow::bail!("the index in {folder} is not writable");
    }
    check_room(settings, &status, checks);
    check_place(settings, &status, checks);
    for ruins in &status.ruins {
        let health = if store.rebuilt().is_some() || rehash.is_some() {
            Health::Fault
        } else {
            Health::Warning
        };
        checks.add(
            "store",
            health,
            format!("a damaged journal was set aside in {}", ruins.display()),
            "Delete that folder once you need nothing from it.",
        );
    }
    if store.journal().intent()?.is_some() {
        checks.add(
            "store",
            Health::Fault,
            "a restore did not finish",
            "Run `doover undo` to finish it.",
        );
    }
    check_events(&status, checks);
    check_packs(&store, checks)?;
    check_diagnostics(&store, checks);
    rehash.map_or(Ok(()), |progress| check_content(&store, progress, checks))
}

fn check_room(settings: &Settings, status: &Status, checks: &mut Checks) {
    let folder = visible_path(&status.store);
    let finding = format!(
        "{folder} holds {} in {}, with room for {} more",
        count(status.actions, "action"),
        ByteSize(status.used_bytes),
        ByteSize(status.headroom_bytes)
    );
    match status.free_bytes.checked_sub(settings.min_free_bytes) {
        None => checks.add(
            "store",
            Health::Fault,
            format!(
                "the disk under {folder} is nearly full ({} free), so nothing new is saved",
                ByteSize(status.free_bytes)
            ),
            "Free some space, or lower DOOVER_MIN_FREE_BYTES.",
        ),
        Some(_) if status.headroom_bytes < status.used_bytes / 20 => checks.add(
            "store",
            Health::Warning,
            format!("nearly full: {finding}"),
            "Run `doover gc`, or raise DOOVER_MAX_STORE_BYTES.",
        ),
        Some(_) => checks.add("store", Health::Ok, finding, ""),
    }
}

fn check_place(settings: &Settings, status: &Status, checks: &mut Checks) {
    let folder = visible_path(&status.store);
    if !disk::is_private(&status.store) {
        checks.add(
            "store",
            Health::Warning,
            format!("others can look into {folder}"),
            format!("Run `chmod 700 {folder}`."),
        );
    }
    if status.store != settings.home {
        checks.add(
            "store",
            Health::Warning,
            format!(
                "a command threatens {}, so the store is sheltered",
                settings.home.display()
            ),
            "It moves home by itself.",
        );
    }
}

fn check_events(status: &Status, checks: &mut Checks) {
    if status.newest.is_none() {
        checks.add(
            "events",
            Health::Warning,
            "no event has been received from any agent yet",
            "Have the agent run a command. If nothing shows in `doover log`, restart the agent.",
        );
    }
    for (_, trouble) in status.troubles.iter().take(3) {
        checks.add(
            "events",
            Health::Warning,
            format!("in the last day: {trouble}"),
            "",
        );
    }
}

fn check_packs(store: &Store, checks: &mut Checks) -> Result<()> {
    let unaccounted = store.contents().unaccounted_packs()?;
    if let Some(first) = unaccounted.first() {
        let finding = format!(
            "cleanup leaves {} alone, such as {}, since nothing says what is in there",
            count(unaccounted.len(), "pack"),
            first.display()
        );
        checks.add(
            "store",
            Health::Warning,
            finding,
            "Delete such a pack once you need nothing from it.",
        );
    }
    Ok(())
}

/// The newest of what went wrong in the last week where no one was watching, each thing once.
fn check_diagnostics(store: &Store, checks: &mut Checks) {
    const SHOWN: usize = 5;
    const RECENT: std::time::Duration = std::time::Duration::from_hours(7 * 24);
    let mut seen = std::collections::HashSet::new();
    let newest_first = store::diagnostics::read(store.dir()).into_iter().rev();
    let recent =
        newest_first.filter(|line| line.at.age() < RECENT && seen.insert(line.text.clone()));
    for line in recent.take(SHOWN) {
        let hours = count((line.at.age().as_secs() / 3_600 + 1) as usize, "hour");
        let finding = format!("{}, less than {hours} ago: {}", line.topic, line.text);
        checks.add("logged", Health::Warning, finding, "");
    }
}

fn check_content(store: &Store, progress: &Progress, checks: &mut Checks) -> Result<()> {
    let verified = verify(store, progress)?;
    match verified.damaged_objects {
        0 => checks.add(
            "content",
            Health::Ok,
            format!("{} rehashed", count(verified.objects, "object")),
            "",
        ),
        damaged => checks.add(
            "content",
            Health::Fault,
            format!("{} damaged", count(damaged, "object")),
            "Files that still exist will be saved afresh by the next snapshot.",
        ),
    }
    for (action, subject) in verified.unrestorable.iter().take(20) {
        let finding = format!(
            "{} of #{action} cannot be restored: its saved copy is damaged",
            subject.label(Path::new("/"))
        );
        checks.add(
            "content",
            Health::Fault,
            finding,
            format!("The rest of #{action} can be. `doover forget {action}` erases it."),
        );
    }
    Ok(())
}
