//! How an action stands: whether it was undone, and what an undo of it would meet on the disk now.

use anyhow::Result;

use super::{IsWanted, Loss, each_step};
use crate::model::{Action, ActionId, ChangeKind, Subject, Worth};
use crate::recover::{Cause, Conflict, Step, Verdict};
use crate::store::Store;

/// By the restores that still stand, each with the newest of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Undone {
    #[default]
    Not,
    InPart(ActionId),
    Wholly(ActionId),
}

impl Undone {
    pub(crate) fn of(store: &Store, action: &Action) -> Result<Self> {
        if action.counts.total() == 0 {
            return Ok(Self::Not);
        }
        let journal = store.journal();
        let mut restores = Vec::new();
        for (restore, is_whole) in journal.standing_restores(action.id)? {
            // An attempt that could bring nothing back is on record too.
            if journal
                .find(restore)?
                .is_some_and(|restore| restore.counts.total() == 0)
            {
                continue;
            }
            if is_whole {
                return Ok(Self::Wholly(restore));
            }
            restores.push(restore);
        }
        Ok(match restores.first() {
            None => Self::Not,
            Some(newest) if took_back_all(store, action, &restores)? => Self::Wholly(*newest),
            Some(newest) => Self::InPart(*newest),
        })
    }

    pub(crate) fn is_whole(self) -> bool {
        matches!(self, Self::Wholly(_))
    }
}

/// Whether restores that each were asked for a part have between them put back all but noise.
fn took_back_all(store: &Store, action: &Action, restores: &[ActionId]) -> Result<bool> {
    let journal = store.journal();
    for page in journal.change_pages(action.id) {
        for change in page? {
            if change.worth == Worth::Noise || change.kind() == ChangeKind::Unchanged {
                continue;
            }
            let later = journal.changes_of(&change.subject, action.id)?;
            let mut by_restores = later
                .iter()
                .filter(|later| restores.contains(&later.action));
            if !by_restores.any(|later| later.change.after.same_body_and_mode(&change.before)) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Noise has no part in it, unless the action changed nothing else.
#[derive(Clone, Debug, Default)]
pub(crate) struct Standing {
    pub restorable: usize,
    pub conflicts: usize,
    /// Of those, the one that is worth the most.
    pub first_conflict: Option<(Worth, Subject, Conflict)>,
    /// Changes that may be someone else's.
    pub doubtful: usize,
    /// What cannot come back.
    pub lost: usize,
    pub loss: Option<Loss>,
    pub undone: Undone,
}

impl Standing {
    pub(crate) fn of(store: &Store, action: &Action, is_wanted: IsWanted) -> Result<Self> {
        let undone = Undone::of(store, action)?;
        let mut standing = Self {
            undone,
            // An outside resource or a database is not asked, so the journal has to speak for it.
            restorable: if undone.is_whole() {
                0
            } else {
                action.counts.custom + action.counts.tables
            },
            loss: Loss::of(store, action, is_wanted)?,
            ..Self::default()
        };
        each_step(store, action, is_wanted, |step| {
            if step.worth != Worth::Noise || action.counts.notable() == 0 {
                standing.count(step);
            }
        })?;
        Ok(standing)
    }

    fn count(&mut self, step: &Step) {
        match step.verdict {
            Verdict::Restore => self.restorable += 1,
            Verdict::Conflict(conflict)
                if matches!(conflict.cause, Cause::UncertainEnd | Cause::MayBeOthers(_)) =>
            {
                self.doubtful += 1
            }
            Verdict::Conflict(conflict) => {
                self.conflicts += 1;
                if self
                    .first_conflict
                    .as_ref()
                    .is_none_or(|(worth, ..)| step.worth < *worth)
                {
                    self.first_conflict = Some((step.worth, step.subject.clone(), conflict));
                }
            }
            Verdict::Lost(_) | Verdict::Blocked(_) => self.lost += 1,
            Verdict::Done | Verdict::Stays(_) => {}
        }
    }

    /// Someone took it back, though a merge or later work may have left the files different from before.
    pub(crate) fn is_undone(&self) -> bool {
        match self.undone {
            Undone::Not => false,
            Undone::InPart(_) => self.leaves_nothing_to_undo(),
            Undone::Wholly(_) => self.restorable == 0,
        }
    }

    pub(crate) fn leaves_nothing_to_undo(&self) -> bool {
        self.restorable + self.conflicts + self.doubtful + self.lost == 0
    }
}
