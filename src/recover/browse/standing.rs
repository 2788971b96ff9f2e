//! How an action stands against the disk now.

use anyhow::Result;

use super::{IsWanted, each_step};
use crate::model::{Action, ActionId, Subject};
use crate::recover::{Cause, Conflict, Verdict};
use crate::store::Store;

/// How an action stands against the disk now.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub restorable: usize,
    pub conflicts: usize,
    pub first_conflict: Option<(Subject, Conflict)>,
    /// Changes of an action with an unknown end, which may be someone else's.
    pub doubtful: usize,
    /// What cannot come back.
    pub lost: usize,
    /// The newest restore that took it back and still stands, and whether that took all of it.
    pub undone_by: Option<(ActionId, bool)>,
}

impl Standing {
    pub(crate) fn of(store: &Store, action: &Action, is_wanted: IsWanted) -> Result<Self> {
        let undone_by = store
            .journal()
            .standing_restores(action.id)?
            .first()
            .copied();
        // An outside resource is not asked, so the journal has to speak for it.
        let restorable = if undone_by.is_some_and(|(_, whole)| whole) {
            0
        } else {
            action.counts.outside
        };
        let mut standing = Self {
            undone_by,
            restorable,
            ..Self::default()
        };
        each_step(store, action, is_wanted, |step| match step.verdict {
            Verdict::Restore => standing.restorable += 1,
            Verdict::Conflict(Conflict {
                cause: Cause::UncertainEnd,
                ..
            }) => standing.doubtful += 1,
            Verdict::Conflict(conflict) => {
                standing.conflicts += 1;
                standing
                    .first_conflict
                    .get_or_insert_with(|| (step.subject.clone(), conflict));
            }
            Verdict::Lost(_) | Verdict::Blocked(_) => standing.lost += 1,
            Verdict::Done | Verdict::Stays(_) => {}
        })?;
        Ok(standing)
    }

    /// Taken back, though a merge or later work may have left the files different from before.
    pub(crate) fn is_undone(&self) -> bool {
        self.restorable == 0
            && self.undone_by.map_or(
                self.conflicts + self.doubtful + self.lost == 0,
                |(_, whole)| whole,
            )
    }
}
