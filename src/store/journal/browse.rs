//! Queries for moving about in a history that is too long to load.

use anyhow::Result;
use rusqlite::{params, params_from_iter};

use super::{Filter, Journal, Recorded};
use crate::model::{Action, ActionId, Change, Subject, raw_path};

/// How many changes are read at a time.
const CHANGES_A_PAGE: usize = 2_000;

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
        let deletes = "counts ->> 'deleted' > 0 AND kind IN ('shell', 'edit')";
        let sql = format!(
            "SELECT a.id FROM actions a WHERE {deletes} AND {conditions} ORDER BY a.id DESC"
        );
        self.rows(&sql, params_from_iter(values), |row| row.get(0))
    }

    pub fn agents(&self) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT agent FROM actions ORDER BY 1", [], |row| {
            row.get(0)
        })
    }

    /// An action's changes in the order of their subjects, a page at a time.
    pub fn change_pages(&self, action: ActionId) -> impl Iterator<Item = Result<Vec<Change>>> {
        let mut after_row = Some(0);
        std::iter::from_fn(move || {
            let wanted = params![action, after_row.take()?, CHANGES_A_PAGE];
            let page = self
                .select_changes("action = ? AND id > ? ORDER BY id LIMIT ?", wanted)
                .map(|page| {
                    after_row = page.get(CHANGES_A_PAGE - 1).map(|last| last.row);
                    page.into_iter().map(|recorded| recorded.change).collect()
                });
            Some(page)
        })
    }

    /// The last change of a subject by `action` or by one before it.
    pub fn change_until(&self, subject: &Subject, action: ActionId) -> Result<Option<Recorded>> {
        let (path, packed) = super::changes::subject_columns(subject);
        let condition = "path IS ? AND action <= ? AND subject IS ? ORDER BY action DESC LIMIT 1";
        Ok(self
            .select_changes(condition, params![path, action, packed])?
            .pop())
    }

    /// Whether an agent deleted this path again after `action`.
    pub fn is_deleted_again(&self, path: &std::path::Path, action: ActionId) -> Result<bool> {
        let sql = "SELECT 1 FROM changes c JOIN actions a ON a.id = action
            WHERE path = ? AND action > ? AND subject IS NULL AND c.kind = 'deleted' AND a.kind IN ('shell', 'edit')";
        Ok(self
            .db
            .prepare_cached(sql)?
            .exists(params![raw_path::bytes(path), action])?)
    }
}
