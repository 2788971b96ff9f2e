//! Bringing a store of format 1 to this format, in steps that a kill or a full disk can interrupt at any point.
//!
//! [`begin`] is one short transaction, after which a hook can work. [`finish`] does all that grows with the store.
//! No content is touched, and listings keep their old encoding for as long as they are needed.

pub(super) mod format_1;
mod rows;

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};

use super::clock::Clock;
use super::content::{PACKS, pack};
use super::index::columns::hash_in;
use super::index::{FORMAT, Index, SCHEMA};
use super::journal::Journal;
use super::log;
use super::records::{Entry, Form, PackTable, Packed};
use crate::disk;
use crate::model::{ActionId, Timestamp};

const OLD_INBOX: &str = "inbox";
const LOCK: &str = "upgrade.lock";
const PATIENCE: Duration = Duration::from_mins(10);
/// How many rows one transaction moves. A hook may have to wait for one.
const ROWS_A_STEP: usize = 4_000;
/// Between two transactions, so that a hook that waits gets its turn.
const PAUSE: Duration = Duration::from_millis(2);

const MAKE_WAY: &str = "
    ALTER TABLE actions RENAME TO actions_1;
    ALTER TABLE changes RENAME TO changes_1;
    ALTER TABLE objects ADD COLUMN form INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE objects ADD COLUMN stored INTEGER;
    DROP TABLE large_files;
    DROP TABLE git_reads;";

pub(super) fn begin(index: &Index) -> Result<()> {
    index.write_unlogged(|| {
        if index.format()? == FORMAT {
            return Ok(());
        }
        if index.dir().join(log::FILE).exists() {
            return Err(index.ruin("it has an older format than the log"));
        }
        index.script(MAKE_WAY)?;
        index.script(SCHEMA)?;
        let sql = "SELECT coalesce(ended_at, started_at) FROM actions_1 ORDER BY id DESC LIMIT 1";
        let newest = index.value(sql, [])?.unwrap_or_else(Timestamp::now);
        index.start_state(Clock::set_to(newest, newest))?;
        index.script("UPDATE state SET upgrading = 1")?;
        index.apply(&Entry::LastIds {
            action: index.last_id_in("actions_1")?,
            prompt: 0,
        })?;
        rows::move_work_under_way(index)?;
        for id in index.rows("SELECT action FROM open_snapshots", [], |row| row.get(0))? {
            while rows::move_changes(index, id, ROWS_A_STEP)? > 0 {}
            rows::move_action(index, id)?;
        }
        move_some_actions(index).map(drop)
    })?;
    // The number of the format has to reach the file itself, where an older doover's hook looks for it.
    let _ = index.empty_wal();
    Ok(())
}

/// Moves actions, newest first, each only once all its changes are there. False if there were none left.
fn move_some_actions(index: &Index) -> Result<bool> {
    /// Moving an action takes about as long as moving this many changes.
    const ROWS_AN_ACTION: usize = 8;
    let mut left = ROWS_A_STEP;
    while left > 0 {
        let newest = "SELECT id FROM actions_1 ORDER BY id DESC LIMIT 1";
        let Some(id) = index.value::<ActionId>(newest, [])? else {
            return Ok(false);
        };
        left -= rows::move_changes(index, id, left)?;
        if left > 0 {
            rows::move_action(index, id)?;
            left = left.saturating_sub(ROWS_AN_ACTION);
        }
    }
    Ok(true)
}

/// Taking a note in twice does no harm.
pub(super) fn take_in_old_inbox(index: &Index) -> Result<()> {
    let path = index.dir().join(OLD_INBOX);
    let Ok(lines) = std::fs::read(&path) else {
        return Ok(());
    };
    let lines = lines.split(|byte| *byte == b'\n');
    let mut notes = lines.filter_map(|line| serde_json::from_slice::<format_1::Note>(line).ok());
    index.write(|| notes.try_for_each(|note| Journal::new(index).take(note.into())))?;
    let _ = std::fs::remove_file(path);
    Ok(())
}

pub(super) fn finish(index: &Index) -> Result<()> {
    let lock = disk::private_file().open(index.dir().join(LOCK))?;
    disk::wait_for_lock(PATIENCE, || lock.try_lock()).context("another process is at it")?;
    if !index.state()?.is_upgrading {
        return Ok(());
    }
    index.prepare_for_bulk()?;
    describe_packs(index)?;
    if index.has_old_tables()? {
        while index.write_unlogged(|| move_some_actions(index))? {
            index.shorten_wal();
            std::thread::sleep(PAUSE);
        }
        index.write_unlogged(|| index.script("DROP TABLE actions_1; DROP TABLE changes_1"))?;
    }
    index.rewrite_log()?;
    index.write_unlogged(|| index.script("UPDATE state SET upgrading = 0"))
}

/// Gives each pack that has no table one in a file beside it.
fn describe_packs(index: &Index) -> Result<()> {
    let mut tables: BTreeMap<pack::PackId, PackTable> = BTreeMap::new();
    let sql = "SELECT hash, pack, offset, size FROM objects WHERE pack IS NOT NULL";
    index.each(sql, [], |row| {
        tables.entry(row.get(1)?).or_default().objects.push(Packed {
            hash: (&hash_in(row, 0)?).into(),
            offset: row.get(2)?,
            size: row.get(3)?,
            form: Form::Fresh,
            stored: row.get(3)?,
        });
        Ok(())
    })?;
    let store = index.dir();
    for (id, table) in &tables {
        // The last bytes of a large file may look like any table, so only one that agrees with the index counts.
        let own = pack::read_table(store, *id)?;
        let first = table.objects[0].hash;
        if own.is_some_and(|own| own.objects.iter().any(|object| object.hash == first)) {
            continue;
        }
        let file = disk::private_file()
            .truncate(true)
            .open(pack::table_path(store, *id))?;
        pack::write_table(&file, 0, table)?;
        disk::write_through(&file)?;
    }
    if !tables.is_empty() && store.join(PACKS).exists() {
        disk::flush(&File::open(store.join(PACKS))?)?;
    }
    Ok(())
}
