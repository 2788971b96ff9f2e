//! Queries for moving about in a history that is too long to load.

use std::path::Path;

use anyhow::Result;
use rusqlite::{params, params_from_iter};

use super::{Filter, Journal, Recorded};
use crate::model::{Action, ActionId, ChangeKind, Subject, Timestamp, raw_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Towards {
    Older,
    Newer,
}

impl Journal<'_> {
    /// Up to `limit` of the actions on one side of `from`, nearest first.
    pub fn beside(
        &self,
        filter: &Filter,
        from: ActionId,
        towards: Towards,
        limit: usize,
    ) -> Result<Vec<Action>> {
        let (conditions, mut values) = filter.conditions();
        values.extend([from.0, limit as i64].map(Into::into));
        let side = if towards == Towards::Older {
            "< ? ORDER BY a.id DESC"
        } else {
            "> ? ORDER BY a.id"
        };
        self.select(
            &format!("{conditions} AND a.id {side} LIMIT ?"),
            params_from_iter(values),
        )
    }

    /// The shell commands and edits that deleted something, newest first.
    pub fn deleters(&self, filter: &Filter) -> Result<Vec<ActionId>> {
        let (conditions, values) = filter.conditions();
        let deletes = "deletes AND kind IN ('shell', 'edit')";
        let sql = format!(
            "SELECT a.id FROM actions a WHERE {deletes} AND {conditions} ORDER BY a.id DESC"
        );
        self.index
            .rows(&sql, params_from_iter(values), |row| row.get(0))
    }

    /// The newest shell command after `since` that has ended, and that was running at this time.
    pub fn running_at(&self, time: Timestamp, since: ActionId) -> Result<Option<ActionId>> {
        let sql = "SELECT max(id) FROM actions WHERE id > ?1 AND kind = 'shell' AND ?2 BETWEEN started_at AND ended_at";
        Ok(self
            .index
            .rows(sql, params![since, time], |row| row.get(0))?
            .pop()
            .flatten())
    }

    /// False if no action passes a filter for this project. The filter itself would read all history to find that out.
    pub(crate) fn knows_of(&self, project: &Path) -> Result<bool> {
        let (from, to) = raw_path::range_below(project);
        let sql = "SELECT 1 FROM actions WHERE project = ?1 OR project >= ?2 AND project < ?3
            UNION ALL SELECT 1 FROM changes WHERE path = ?1 OR path >= ?2 AND path < ?3";
        self.index
            .exists(sql, params![raw_path::bytes(project), from, to])
    }

    /// The newest action that began before this time.
    pub(crate) fn last_before(&self, time: Timestamp) -> Result<Option<ActionId>> {
        let sql = "SELECT id FROM actions WHERE started_at < ? ORDER BY id DESC LIMIT 1";
        self.index.value(sql, [time])
    }

    /// The sessions in which an action that passes `filter` began after this time.
    pub(crate) fn sessions_since(&self, filter: &Filter, time: Timestamp) -> Result<Vec<String>> {
        let (conditions, mut values) = filter.conditions();
        values.push(time.as_millis().into());
        let sql = format!(
            "SELECT DISTINCT +session FROM actions a WHERE {conditions} AND started_at > ?"
        );
        self.index
            .rows(&sql, params_from_iter(values), |row| row.get(0))
    }

    pub fn agents(&self) -> Result<Vec<String>> {
        self.index
            .rows("SELECT DISTINCT agent FROM actions ORDER BY 1", [], |row| {
                row.get(0)
            })
    }

    /// The last change of a subject by `action` or by one before it.
    pub fn change_until(&self, subject: &Subject, action: ActionId) -> Result<Option<Recorded>> {
        let (path, record) = super::changes::subject_columns(subject);
        let condition =
            "path IS ? AND subject IS ? AND action BETWEEN 0 AND ? ORDER BY action DESC LIMIT 1";
        Ok(self
            .select_changes(condition, params![path, record, action])?
            .pop())
    }

    /// Whether an agent deleted this path again after `action`.
    pub fn is_deleted_again(&self, path: &Path, action: ActionId) -> Result<bool> {
        for later in self.changes_of(&Subject::Path(path.to_owned()), action)? {
            let sql = "SELECT 1 FROM actions WHERE id = ? AND kind IN ('shell', 'edit')";
            if later.change.kind() == ChangeKind::Deleted
                && self.index.exists(sql, [later.action])?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
