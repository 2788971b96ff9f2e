//! Erasing history.

use std::time::Duration;

use anyhow::Result;

use super::Journal;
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
    /// It has changes or a snapshot.
    pub holds_content: bool,
    pub record_bytes: u64,
}

/// Grows with each write to the journal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Revision(i64);

const MUST_STAY: &str = "pin IS NOT NULL OR id IN (SELECT action FROM intent WHERE action NOTNULL UNION SELECT target FROM reverts JOIN intent USING (action))";

impl Journal<'_> {
    /// The time on the store's own clock, which does not follow the wall clock when that is set.
    pub(crate) fn now(&self) -> Result<Timestamp> {
        self.index.now()
    }

    /// Every action, newest first.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        let sql = format!(
            "SELECT id, heard_at, coalesce(ended_at, started_at), {MUST_STAY},
                 EXISTS (SELECT 1 FROM changes WHERE action IN (actions.id, -actions.id)) OR id IN (SELECT action FROM open_snapshots),
                 length(sealed)
             FROM actions ORDER BY id DESC"
        );
        self.index.rows(&sql, [], |row| {
            Ok(Candidate {
                id: row.get(0)?,
                heard_at: row.get(1)?,
                dated: row.get(2)?,
                must_stay: row.get(3)?,
                holds_content: row.get(4)?,
                record_bytes: row.get(5)?,
            })
        })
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
        let sql = "SELECT count(*), count(pin) FROM actions";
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
