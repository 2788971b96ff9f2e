//! The states that one subject has been in.

use std::path::Path;

use anyhow::Result;

use crate::model::{Action, ActionId, Change, State, Subject};
use crate::recover::{Side, states_now};
use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Before(ActionId),
    After(ActionId),
    Now,
}

/// `None` if that is not known, as for an outside resource now.
pub(crate) fn state_at(store: &Store, subject: &Subject, moment: Moment) -> Result<Option<State>> {
    let last_until = |action| {
        Ok::<_, anyhow::Error>(
            store
                .journal()
                .change_until(subject, action)?
                .map(|it| it.change),
        )
    };
    Ok(match moment {
        Moment::Before(action) => last_until(action)?.map(|change| change.before),
        Moment::After(action) => last_until(action)?.map(|change| change.after),
        Moment::Now => {
            last_until(ActionId::MAX)?.and_then(|change| states_now(store, [&change]).pop()?)
        }
    })
}

/// One state that a path has been in.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub action: Action,
    /// It is from before the action only if no one on record made it.
    pub side: Side,
    pub state: State,
    pub is_current: bool,
}

impl Version {
    pub(crate) fn moment(&self) -> Moment {
        match self.side {
            Side::Before => Moment::Before(self.action.id),
            Side::After => Moment::After(self.action.id),
        }
    }
}

/// Newest first.
pub(crate) fn versions(store: &Store, path: &Path) -> Result<Vec<Version>> {
    let subject = Subject::Path(path.to_owned());
    let now = state_at(store, &subject, Moment::Now)?;
    let mut versions: Vec<Version> = Vec::new();
    for recorded in store.journal().changes_of(&subject, ActionId::NONE)? {
        let action = store.journal().action(recorded.action)?;
        let Change { before, after, .. } = recorded.change;
        for (state, side) in [(before, Side::Before), (after, Side::After)] {
            let is_new = versions
                .last()
                .is_none_or(|last| !last.state.same_body_and_mode(&state));
            if is_new && (side == Side::After || !state.is_absent()) {
                let is_current = now
                    .as_ref()
                    .is_some_and(|now| now.same_body_and_mode(&state));
                versions.push(Version {
                    action: action.clone(),
                    side,
                    state,
                    is_current,
                });
            }
        }
    }
    versions.reverse();
    Ok(versions)
}
