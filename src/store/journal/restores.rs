//! Which action took which back, and restores that are under way.

use std::collections::HashMap;

use anyhow::Result;

use super::Journal;
use crate::model::{ActionId, Intent};
use crate::store::index::columns::record_in;
use crate::store::records::{self, Entry, Raw};

impl Journal<'_> {
    pub fn set_reverts(&self, restore: ActionId, targets: &[ActionId], whole: bool) -> Result<()> {
        let record = |target: &ActionId| {
            self.index.record(&Entry::Revert {
                target: target.0,
                action: restore.0,
                whole,
            })
        };
        self.index.write(|| targets.iter().try_for_each(record))
    }

    /// The actions that a restore took back, oldest first.
    pub fn targets_of(&self, restore: ActionId) -> Result<Vec<ActionId>> {
        self.index.rows(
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
        let mut restores: Vec<(ActionId, bool)> =
            self.index.rows(sql, [target], |row| row.try_into())?;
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
    pub(crate) fn set_intent(&self, restore: Option<ActionId>, intent: &Intent) -> Result<()> {
        self.index.record(&Entry::Intent {
            action: restore.map(|id| id.0),
            sealed: Some(Raw(&records::seal(intent))),
        })
    }

    /// The restore that is under way or was killed.
    pub(crate) fn intent(&self) -> Result<Option<(Option<ActionId>, Intent)>> {
        let sql = "SELECT action, sealed FROM intent";
        self.index
            .row(sql, [], |row| Ok((row.get(0)?, record_in(row, 1)?)))
    }

    /// The restore that is under way or was killed, if it has an entry of its own.
    pub fn unfinished_restore(&self) -> Result<Option<ActionId>> {
        self.index
            .value("SELECT action FROM intent WHERE action IS NOT NULL", [])
    }

    pub fn end_intent(&self) -> Result<()> {
        self.index.record(&Entry::Intent {
            action: None,
            sealed: None,
        })?;
        // A second `undo` would now take back one more action.
        self.index.must_not_repeat.set(true);
        Ok(())
    }
}
