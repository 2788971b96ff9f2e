//! A file as it was at the time of an action, whether or not that action changed it.

use std::path::Path;

use anyhow::{Result, bail};

use super::observe::look_at;
use crate::model::{Action, State, Subject, Timestamp};
use crate::store::Store;
use crate::text::visible_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
}

/// Fails if someone changed the file between that time and the next look that doover had at it.
pub(crate) fn file_at(store: &Store, action: &Action, path: &Path, side: Side) -> Result<State> {
    let subject = Subject::Path(path.to_owned());
    let from_then_on = store.journal().changes_of(&subject, action.id.previous())?;
    let next_seen = match from_then_on.into_iter().next() {
        Some(own) if own.action == action.id && side == Side::After => return Ok(own.change.after),
        Some(own) if own.action == action.id => return Ok(own.change.before),
        Some(later) => Some(later.change.before),
        None => look_at(path).ok(),
    };
    let is_old_enough = |state: &State| {
        state.node().is_none_or(|node| {
            Timestamp::from_millis(node.stamp.mtime / 1_000_000) <= action.started_at
        })
    };
    match next_seen.filter(is_old_enough) {
        Some(state) => Ok(state),
        None => bail!(
            "#{} did not change {1}, and what it held then is not on record; `doover log --path {1}` lists its versions",
            action.id,
            visible_path(path)
        ),
    }
}
