//! Erasing history.

use anyhow::Result;

use super::Journal;
use crate::model::{ActionId, Timestamp};

/// An action, as far as cleanup cares.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub id: ActionId,
    /// When it was last heard of.
    pub at: Timestamp,
    /// It is pinned, or a restore of it or by it is under way.
    pub must_stay: bool,
    /// It has changes or a snapshot.
    pub holds_content: bool,
    pub text_bytes: u64,
}

const MUST_STAY: &str = "pin IS NOT NULL OR id IN (SELECT action FROM intents WHERE action NOTNULL UNION SELECT target FROM reverts JOIN intents USING (action))";

impl Journal<'_> {
    /// Every action, newest first.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        let sql = format!(
            "SELECT id, coalesce(ended_at, started_at), {MUST_STAY},
                 EXISTS (SELECT 1 FROM changes WHERE action = actions.id) OR id IN (SELECT action FROM watches), length(command)
             FROM actions ORDER BY id DESC"
        );
        self.rows(&sql, [], |row| {
            Ok(Candidate {
                id: row.get(0)?,
                at: row.get(1)?,
                must_stay: row.get(2)?,
                holds_content: row.get(3)?,
                text_bytes: row.get(4)?,
            })
        })
    }

    pub fn must_stay(&self, id: ActionId) -> Result<bool> {
        Ok(self
            .db
            .prepare_cached(&format!(
                "SELECT 1 FROM actions WHERE id = ? AND ({MUST_STAY})"
            ))?
            .exists([id])?)
    }

    pub fn erase(&self, id: ActionId) -> Result<()> {
        let statements = [
            // A restore's description repeats the command that it took back.
            "UPDATE actions SET description = NULL WHERE id IN (SELECT action FROM reverts WHERE target = ?1)",
            "DELETE FROM changes WHERE action = ?1",
            "DELETE FROM watches WHERE action = ?1",
            "DELETE FROM reverts WHERE target = ?1 OR action = ?1",
            "DELETE FROM actions WHERE id = ?1",
        ];
        statements
            .iter()
            .try_for_each(|sql| self.execute(sql, [id]).map(drop))
    }

    /// Erases troubles from before `cutoff`, and prompts that no action has or can still get.
    pub fn erase_notes(&self, cutoff: Timestamp) -> Result<()> {
        self.execute("DELETE FROM troubles WHERE at < ?", [cutoff])?;
        self.execute(
            "DELETE FROM prompts WHERE id NOT IN (SELECT prompt FROM actions WHERE prompt IS NOT NULL)
             AND (at < ? OR id NOT IN (SELECT max(id) FROM prompts GROUP BY session))",
            [cutoff],
        )
        .map(drop)
    }

    /// How many actions there are, and how many of them are pinned.
    pub fn totals(&self) -> Result<(usize, usize)> {
        Ok(self
            .db
            .query_row("SELECT count(*), count(pin) FROM actions", [], |row| {
                row.try_into()
            })?)
    }

    /// The id of the newest action there has ever been.
    pub fn last_id(&self) -> Result<ActionId> {
        self.last_in("actions").map(ActionId)
    }

    /// The newest row of a change there has ever been.
    pub fn last_row(&self) -> Result<i64> {
        self.last_in("changes")
    }

    fn last_in(&self, table: &str) -> Result<i64> {
        Ok(self
            .rows(
                "SELECT seq FROM sqlite_sequence WHERE name = ?",
                [table],
                |row| row.get(0),
            )?
            .pop()
            .unwrap_or(0))
    }
}
