//! Which action took which back, and restores that are under way.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Journal;
use crate::model::ActionId;
use crate::store::index::Packed;

impl Journal<'_> {
    pub fn set_reverts(&self, restore: ActionId, targets: &[ActionId], whole: bool) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO reverts VALUES (?, ?, ?)";
        targets
            .iter()
            .try_for_each(|target| self.execute(sql, params![target, restore, whole]).map(drop))
    }

    /// The actions that a restore took back, oldest first.
    pub fn targets_of(&self, restore: ActionId) -> Result<Vec<ActionId>> {
        self.rows(
            "SELECT target FROM reverts WHERE action = ? ORDER BY target",
            [restore],
            |row| row.get(0),
        )
    }

    /// The restores that took back all or part of `target` and have not been taken back themselves, newest first,
    /// each with whether it took back all that it could.
    pub fn standing_restores(&self, target: ActionId) -> Result<Vec<(ActionId, bool)>> {
        self.standing_restores_with(target, &mut HashMap::new())
    }

    fn standing_restores_with(
        &self,
        target: ActionId,
        stands: &mut HashMap<ActionId, bool>,
    ) -> Result<Vec<(ActionId, bool)>> {
        let sql = "SELECT action, whole FROM reverts WHERE target = ? ORDER BY action DESC";
        let mut restores: Vec<(ActionId, bool)> = self.rows(sql, [target], |row| row.try_into())?;
        for (restore, _) in &restores {
            if !stands.contains_key(restore) {
                let reverted = self
                    .standing_restores_with(*restore, stands)?
                    .iter()
                    .any(|(_, whole)| *whole);
                stands.insert(*restore, !reverted);
            }
        }
        restores.retain(|(restore, _)| stands[restore]);
        Ok(restores)
    }

    /// Whether a restore that still stands took back the whole of `target`.
    pub fn is_reverted(&self, target: ActionId) -> Result<bool> {
        Ok(self
            .standing_restores(target)?
            .iter()
            .any(|(_, whole)| *whole))
    }

    /// `restore` is `None` until the restore has an entry of its own.
    pub fn set_intent(&self, restore: Option<ActionId>, progress: &impl Serialize) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO intents VALUES (1, ?, ?)",
            params![restore, Packed(progress)],
        )
        .map(drop)
    }

    /// The restore that is under way or was killed.
    pub fn intent<T: DeserializeOwned>(&self) -> Result<Option<(Option<ActionId>, T)>> {
        Ok(self
            .rows("SELECT action, progress FROM intents", [], |row| {
                Ok((row.get(0)?, row.get::<_, Packed<T>>(1)?.0))
            })?
            .pop())
    }

    /// The restore that is under way or was killed, if it has an entry of its own.
    pub fn unfinished_restore(&self) -> Result<Option<ActionId>> {
        let sql = "SELECT action FROM intents WHERE action IS NOT NULL";
        Ok(self.rows(sql, [], |row| row.get(0))?.pop())
    }

    pub fn end_intent(&self) -> Result<()> {
        self.execute("DELETE FROM intents", []).map(drop)
    }
}
