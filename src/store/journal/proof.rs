//! Proving that a search for the newest action has passed none over.
//!
//! A search goes by columns that repeat what an action's record says, and only the record has a checksum.

use anyhow::Result;
use rusqlite::Row;

use super::Journal;
use crate::model::{Action, ActionId, raw_path};
use crate::store::index::columns::{bytes_in, kind_column, record_in};

/// Whether a search finds the action of this row by what its record says.
fn is_findable(row: &Row) -> rusqlite::Result<bool> {
    let action: Action = record_in(row, 0)?;
    Ok(row.get_ref(1)?.as_str()? == kind_column(action.kind)
        && bytes_in(row, 2)? == raw_path::bytes(&action.project)
        && row.get::<_, bool>(3)? == (action.counts.total() > 0)
        && row.get::<_, bool>(4)? == action.destroys
        && row.get::<_, bool>(5)? == action.destroys)
}

impl Journal<'_> {
    /// Checks that damage to the index hides no action after `id`. If it does, the error says that the index is ruined.
    pub(crate) fn check_actions_after(&self, id: ActionId) -> Result<()> {
        self.index.read(|| {
            let given_out = self.last_id()?.0 - id.0;
            if given_out == 0 {
                return Ok(());
            }
            let sql = "SELECT sealed, kind, project, changed, destroys,
                    EXISTS (SELECT 1 FROM actions INDEXED BY actions_that_destroy WHERE destroys AND id = a.id AND project = a.project)
                FROM actions a WHERE id > ?";
            let findable = self.index.rows(sql, [id], is_findable)?;
            if findable.contains(&false) {
                return Err(self.index.ruin("it differs from an action's own record"));
            }
            // Only the log can tell an action that was erased from one that is missing.
            if findable.len() as i64 != given_out {
                self.index.audit()?;
            }
            Ok(())
        })
    }
}
