//! Reading and writing what actions changed.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Row, params};

use super::Journal;
use crate::model::{ActionId, Change, Subject, raw_path};
use crate::store::index::{Json, Packed};

const SELECT: &str =
    "SELECT id, action, path, subject, before, after, named, uncertain FROM changes";

/// A change, with its place in the journal.
#[derive(Clone, Debug, PartialEq)]
pub struct Recorded {
    /// Grows with each row that is written.
    pub row: i64,
    pub action: ActionId,
    pub change: Change,
}

fn read_change(row: &Row) -> rusqlite::Result<Recorded> {
    let subject = match row.get::<_, Option<Packed<Subject>>>(3)? {
        Some(packed) => packed.0,
        None => Subject::Path(raw_path::from_bytes(row.get_ref(2)?.as_blob()?).to_owned()),
    };
    let (Packed(before), Packed(after)) = (row.get(4)?, row.get(5)?);
    let change = Change {
        subject,
        before,
        after,
        named: row.get(6)?,
        uncertain: row.get(7)?,
    };
    Ok(Recorded {
        row: row.get(0)?,
        action: row.get(1)?,
        change,
    })
}

pub(super) fn subject_columns(subject: &Subject) -> (Option<&[u8]>, Option<Packed<&Subject>>) {
    (
        subject.path().map(raw_path::bytes),
        (!matches!(subject, Subject::Path(_))).then_some(Packed(subject)),
    )
}

impl Journal<'_> {
    pub(super) fn select_changes(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<Recorded>> {
        self.rows(&format!("{SELECT} WHERE {condition}"), params, read_change)
    }

    /// Replaces an action's changes. They must be in the order of their subjects.
    pub fn set_changes(&self, action: ActionId, changes: &[Change]) -> Result<()> {
        self.execute("DELETE FROM changes WHERE action = ?", [action])?;
        let mut insert = self
            .db
            .prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for change in changes {
            let (path, subject) = subject_columns(&change.subject);
            let (before, after) = (Packed(&change.before), Packed(&change.after));
            insert.execute(params![
                action,
                path,
                subject,
                before,
                after,
                Json(change.kind()),
                change.named,
                change.uncertain
            ])?;
        }
        Ok(())
    }

    /// In the order of their subjects.
    pub fn changes(&self, action: ActionId) -> Result<Vec<Change>> {
        self.rows(
            &format!("{SELECT} WHERE action = ? ORDER BY id"),
            [action],
            |row| Ok(read_change(row)?.change),
        )
    }

    /// The changes of one subject by actions after `since`, oldest first.
    pub fn changes_of(&self, subject: &Subject, since: ActionId) -> Result<Vec<Recorded>> {
        let (path, packed) = subject_columns(subject);
        self.select_changes(
            "path IS ? AND action > ? AND subject IS ? ORDER BY action",
            params![path, since, packed],
        )
    }

    /// The objects and reflogs that actions after `since` pruned from a repository.
    pub fn pruned_from(&self, git_dir: &Path, since: ActionId) -> Result<Vec<Recorded>> {
        let mut found =
            self.select_changes("path IS NULL AND action > ? ORDER BY action", [since])?;
        found.retain(|recorded| matches!(&recorded.change.subject, Subject::Pruned(path) if path.starts_with(git_dir)));
        Ok(found)
    }

    /// A page of all changes, in the order in which they were written, from above the row `after`.
    pub fn changes_after_row(&self, after: i64) -> Result<Vec<Recorded>> {
        self.select_changes("id > ? ORDER BY id LIMIT 4096", [after])
    }
}
