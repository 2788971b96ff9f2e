//! Moving the rows of format 1 into the tables of this one. Each is deleted in the transaction that adds it anew.

use anyhow::Result;
use rusqlite::{Row, params};
use serde::de::DeserializeOwned;

use super::format_1;
use crate::model::{Action, ActionId, Change, Doubt, Intent, Origin, Snapshot, Subject};
use crate::store::index::Index;
use crate::store::index::columns::{bytes_in, path_in, unsound};
use crate::store::records::{self, ActionRow, ChangeRows, Entry, Raw};

fn postcard_in<Old: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<Old> {
    postcard::from_bytes(bytes_in(row, column)?).map_err(|_| unsound())
}

/// JSON, or the default for NULL.
fn json_in<Old: DeserializeOwned + Default>(row: &Row, column: usize) -> rusqlite::Result<Old> {
    match row.get_ref(column)?.as_str_or_null()? {
        Some(text) => serde_json::from_str(text).map_err(|_| unsound()),
        None => Ok(Old::default()),
    }
}

/// The name of a variant.
fn word_in<Old: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<Old> {
    serde_json::from_value(row.get_ref(column)?.as_str()?.into()).map_err(|_| unsound())
}

fn action_in(row: &Row) -> rusqlite::Result<format_1::Action> {
    Ok(format_1::Action {
        kind: word_in(row, 2)?,
        agent: row.get(3)?,
        session: row.get(4)?,
        subagent: row.get(5)?,
        cwd: bytes_in(row, 7)?.into(),
        project: bytes_in(row, 8)?.into(),
        command: row.get(9)?,
        description: row.get(10)?,
        effect: word_in(row, 11)?,
        reasons: json_in(row, 12)?,
        started_at: row.get(13)?,
        ended_at: row.get(14)?,
        duration_ms: row.get(15)?,
        ending: word_in(row, 16)?,
        status: row.get(17)?,
        gaps: json_in(row, 18)?,
        counts: json_in(row, 19)?,
        destroys: row.get(20)?,
    })
}

/// The store's clock starts at the wall clock's time of the newest action, so older ones keep their times.
pub(super) fn move_action(index: &Index, id: ActionId) -> Result<()> {
    index.each("SELECT * FROM actions_1 WHERE id = ?", [id], |row| {
        let action: Action = action_in(row)?.into();
        let call: Option<String> = row.get(1)?;
        let pin: Option<String> = row.get(21)?;
        index.apply(&Entry::Action(ActionRow {
            id: id.0,
            call: call.as_deref(),
            prompt: row.get(6)?,
            heard_at: action.ended_at.unwrap_or(action.started_at).as_millis(),
            sealed: Raw(&records::seal(&action)),
            pin: pin.as_deref(),
        }))
    })?;
    // Its changes came before it had a row, and were not weighed.
    index.execute(
        "UPDATE actions SET weight = ?2 + changes * ?3 WHERE id = ?1 AND changes > 0",
        params![id, records::HEAVY_BYTES, records::CHANGE_BYTES],
    )?;
    index.execute("DELETE FROM actions_1 WHERE id = ?", [id])
}

fn change_in(row: &Row) -> rusqlite::Result<Change> {
    let subject = match row.get_ref(1)?.as_blob_or_null()? {
        Some(_) => postcard_in::<format_1::Subject>(row, 1)?.into(),
        None => Subject::Path(path_in(row, 0)?),
    };
    let before: format_1::State = postcard_in(row, 2)?;
    let after: format_1::State = postcard_in(row, 3)?;
    let mut change = Change::new(subject, before.into(), after.into());
    change.named = row.get(4)?;
    if row.get(5)? {
        change.origin = Origin::Uncertain(Doubt::EndUnknown);
    }
    Ok(change)
}

/// Moves up to `most` of the changes that an action has left, and gives their number.
pub(super) fn move_changes(index: &Index, action: ActionId, most: usize) -> Result<usize> {
    let next = "FROM changes_1 WHERE action = ? ORDER BY id LIMIT ?";
    let sql = format!("SELECT path, subject, before, after, named, uncertain {next}");
    let changes = index.rows(&sql, params![action, most], change_in)?;
    if changes.is_empty() {
        return Ok(0);
    }
    let sql = "SELECT place + 1 FROM changes WHERE action = ? ORDER BY place DESC LIMIT 1";
    index.apply(&Entry::Changes {
        action: action.0,
        first: index.value(sql, [action])?.unwrap_or(0),
        rows: ChangeRows::of(&changes).rows(),
    })?;
    let sql = format!("DELETE FROM changes_1 WHERE id IN (SELECT id {next})");
    index.execute(&sql, params![action, most])?;
    Ok(changes.len())
}

/// Moves the open snapshots and the unfinished restore.
pub(super) fn move_work_under_way(index: &Index) -> Result<()> {
    index.each("SELECT action, snapshot FROM watches", [], |row| {
        let snapshot: Snapshot = postcard_in::<format_1::Snapshot>(row, 1)?.into();
        index.apply(&Entry::OpenSnapshot {
            action: row.get(0)?,
            sealed: Some(Raw(&records::seal(&snapshot))),
        })
    })?;
    index.each("SELECT action, progress FROM intents", [], |row| {
        let intent: Intent = postcard_in::<format_1::Intent>(row, 1)?.into();
        index.apply(&Entry::Intent {
            action: row.get(0)?,
            sealed: Some(Raw(&records::seal(&intent))),
        })
    })?;
    index.script("DROP TABLE watches; DROP TABLE intents")
}
