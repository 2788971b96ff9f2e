//! Paging through the actions that pass a filter.

use anyhow::Result;

use super::{IsWanted, Loss, Standing, has_unknown_end, notable_gaps};
use crate::model::{Action, ActionId};
use crate::store::Store;
use crate::store::journal::{Filter, Towards};

/// A state that actions can be filtered by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Only {
    #[default]
    Any,
    Changed,
    Destroyed,
    CanUndo,
    Conflict,
    Undone,
    BeyondUndo,
    PartlyCovered,
    EndUnknown,
    Pinned,
    SoleCopyGone,
}

impl Only {
    pub(crate) const ALL: [Self; 11] = {
        use Only::*;
        [
            Any,
            Changed,
            Destroyed,
            CanUndo,
            Conflict,
            Undone,
            BeyondUndo,
            PartlyCovered,
            EndUnknown,
            Pinned,
            SoleCopyGone,
        ]
    };

    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Changed => "changed something",
            Self::Destroyed => "deleted or overwrote",
            Self::CanUndo => "can undo",
            Self::Conflict => "conflict",
            Self::Undone => "undone",
            Self::BeyondUndo => "beyond undo",
            Self::PartlyCovered => "partly covered",
            Self::EndUnknown => "end unknown",
            Self::Pinned => "pinned",
            Self::SoleCopyGone => "only copy gone",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Query {
    pub filter: Filter,
    pub only: Only,
}

/// A stretch of the actions that a query lists.
#[derive(Debug, Default)]
pub(crate) struct Window {
    /// Newest first.
    pub actions: Vec<Action>,
    pub has_newer: bool,
    pub has_older: bool,
}

impl Query {
    /// Up to `reach` actions that are newer than `anchor`, and as many that are not.
    pub(crate) fn window(
        &self,
        store: &Store,
        anchor: ActionId,
        reach: usize,
        is_wanted: IsWanted,
    ) -> Result<Window> {
        let mut actions = self.beside(store, anchor, Towards::Newer, reach, is_wanted)?;
        let older = self.beside(store, anchor.offset(1), Towards::Older, reach, is_wanted)?;
        let (has_newer, has_older) = (actions.len() == reach, older.len() == reach);
        actions.reverse();
        actions.extend(older);
        Ok(Window {
            actions,
            has_newer,
            has_older,
        })
    }

    /// Up to `limit` actions on one side of `from`, nearest first.
    pub(crate) fn beside(
        &self,
        store: &Store,
        mut from: ActionId,
        towards: Towards,
        limit: usize,
        is_wanted: IsWanted,
    ) -> Result<Vec<Action>> {
        let filter = Filter {
            changed: matches!(
                self.only,
                Only::Changed | Only::CanUndo | Only::Conflict | Only::Undone
            ),
            destroys: self.only == Only::Destroyed,
            with_gaps: self.only == Only::PartlyCovered,
            only_copies: self.only == Only::SoleCopyGone,
            pinned: self.only == Only::Pinned,
            ..self.filter.clone()
        };
        let mut found = Vec::new();
        while found.len() < limit && is_wanted() {
            let page = store.journal().beside(&filter, from, towards, limit)?;
            let Some(last) = page.last() else { break };
            from = last.id;
            for action in page {
                if found.len() < limit && self.admits(store, &action, is_wanted)? {
                    found.push(action);
                }
            }
        }
        Ok(found)
    }

    /// For the states that the journal cannot filter by.
    fn admits(&self, store: &Store, action: &Action, is_wanted: IsWanted) -> Result<bool> {
        let standing = || Standing::of(store, action, is_wanted);
        Ok(match self.only {
            Only::CanUndo => standing().map(|now| now.restorable > 0 && now.conflicts == 0)?,
            Only::Conflict => standing().map(|now| now.conflicts > 0 && !now.is_undone())?,
            Only::Undone => standing()?.is_undone(),
            Only::BeyondUndo => action.beyond_undo().next().is_some(),
            Only::EndUnknown => has_unknown_end(action),
            Only::SoleCopyGone => Loss::exists(store, action)?,
            Only::PartlyCovered => notable_gaps(action).next().is_some(),
            _ => true,
        })
    }
}
