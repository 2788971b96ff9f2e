//! Erasing history.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::{CHANGE_BYTES, HEAVY_BYTES, Journal};
use crate::model::{ActionId, Timestamp};
use crate::store::records::Entry;

/// An action, as far as cleanup cares.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub id: ActionId,
    /// When it was last heard of, on the store's clock: see [`Journal::now`].
    pub heard_at: Timestamp,
    /// The same, as the wall clock had it.
    pub dated: Timestamp,
    /// It is pinned, or a restore of it or by it is under way.
    pub must_stay: bool,
    pub record_bytes: u64,
}

/// An action that may take [`HEAVY_BYTES`] or more.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heavy {
    pub id: ActionId,
    /// What it takes, if it names no content, so that this is known without reading its changes.
    pub known_bytes: Option<u64>,
}

/// Grows with each write to the journal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Revision(i64);

const MUST_STAY: &str = "pin IS NOT NULL OR id IN (SELECT action FROM intent WHERE action NOTNULL UNION ALL SELECT target FROM reverts JOIN intent USING (action))";

impl Journal<'_> {
    /// The time on the store's own clock, which does not follow the wall clock when that is set.
    pub(crate) fn now(&self) -> Result<Timestamp> {
        self.index.now()
    }

    /// Every action, newest first.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        let sql = format!(
            "SELECT id, heard_at, coalesce(ended_at, started_at), {MUST_STAY}, length(sealed) FROM actions ORDER BY id DESC"
        );
        self.index.rows(&sql, [], |row| {
            Ok(Candidate {
                id: row.get(0)?,
                heard_at: row.get(1)?,
                dated: row.get(2)?,
                must_stay: row.get(3)?,
                record_bytes: row.get(4)?,
            })
        })
    }

    /// The actions that have changes or a snapshot.
    pub(crate) fn actions_with_content(&self) -> Result<HashSet<ActionId>> {
        let sql = "SELECT abs(action) FROM (SELECT DISTINCT action FROM changes) UNION ALL SELECT action FROM open_snapshots";
        let ids = self.index.rows(sql, [], |row| row.get(0))?;
        Ok(ids.into_iter().collect())
    }

    /// Newest first. An open snapshot is not weighed, so its action is among them.
    pub(crate) fn heavy_actions(&self) -> Result<Vec<Heavy>> {
        let sql = format!(
            "SELECT id, iif(weight = changes * {CHANGE_BYTES}, weight, NULL) FROM actions INDEXED BY actions_of_note
                 WHERE weight >= {HEAVY_BYTES} AND id NOT IN (SELECT action FROM open_snapshots)
             UNION ALL SELECT action, NULL FROM open_snapshots ORDER BY 1 DESC"
        );
        self.index.rows(&sql, [], |row| {
            Ok(Heavy {
                id: row.get(0)?,
                known_bytes: row.get(1)?,
            })
        })
    }

    /// The oldest action that is kept. One that must stay counts only if all must, since it outlasts those around it.
    pub(crate) fn oldest_kept(&self) -> Result<Option<ActionId>> {
        let sql = format!(
            "SELECT coalesce((SELECT id FROM actions WHERE NOT ({MUST_STAY}) ORDER BY id LIMIT 1), (SELECT min(id) FROM actions))"
        );
        Ok(self.index.value(&sql, [])?.flatten())
    }

    /// How long ago an action was last heard of, on the store's own clock.
    pub(crate) fn age_of(&self, id: ActionId) -> Result<Duration> {
        let sql = "SELECT heard_at FROM actions WHERE id = ?";
        let heard_at = self.index.row(sql, [id], |row| row.get(0))?;
        let now = self.now()?;
        Ok(now.since(heard_at.unwrap_or(now)))
    }

    pub fn must_stay(&self, id: ActionId) -> Result<bool> {
        let sql = format!("SELECT 1 FROM actions WHERE id = ? AND ({MUST_STAY})");
        self.index.exists(&sql, [id])
    }

    pub fn erase(&self, id: ActionId) -> Result<()> {
        self.index.write(|| {
            // A restore's description repeats the command that it took back.
            for mut restore in self.select(
                "a.id IN (SELECT action FROM reverts WHERE target = ?)",
                [id],
            )? {
                restore.description = None;
                self.update(&restore)?;
            }
            self.index.record(&Entry::Erase { action: id.0 })
        })
    }

    /// Erases an action, and has the next cleanup leave no byte of it behind.
    pub(crate) fn forget(&self, id: ActionId) -> Result<()> {
        self.index.write(|| {
            self.erase(id)?;
            self.index.record(&Entry::Forgotten)
        })
    }

    /// Whether something was forgotten since the last cleanup that got to its end.
    pub(crate) fn has_forgotten(&self) -> Result<bool> {
        Ok(self.index.state()?.has_forgotten)
    }

    /// Erases troubles from before `cutoff`, and prompts that no action has or can still get.
    pub fn erase_notes(&self, cutoff: Timestamp) -> Result<()> {
        self.index
            .execute("DELETE FROM troubles WHERE at < ?", [cutoff])?;
        self.index.execute(
            "DELETE FROM prompts WHERE id NOT IN (SELECT prompt FROM actions WHERE prompt IS NOT NULL)
             AND (at < ? OR id NOT IN (SELECT max(id) FROM prompts GROUP BY session))",
            [cutoff],
        )
    }

    /// How many actions there are, and how many of them are pinned.
    pub fn totals(&self) -> Result<(usize, usize)> {
        let sql = "SELECT (SELECT count(*) FROM actions), (SELECT count(*) FROM actions WHERE pin IS NOT NULL)";
        Ok(self
            .index
            .row(sql, [], |row| row.try_into())?
            .unwrap_or_default())
    }

    /// The id of the newest action there has ever been.
    pub fn last_id(&self) -> Result<ActionId> {
        self.index.last_id_in("actions").map(ActionId)
    }

    pub(crate) fn revision(&self) -> Result<Revision> {
        Ok(Revision(self.index.state()?.commits))
    }

    /// The actions whose changes have been written since the journal had this revision.
    pub(crate) fn revised_since(&self, revision: Revision) -> Result<Vec<ActionId>> {
        let sql = "SELECT id FROM actions WHERE revision >= ?";
        self.index.rows(sql, [revision.0], |row| row.get(0))
    }
}
