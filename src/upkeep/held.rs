//! Freeing held files: those that crowd their disk, and after a day those above the store's limit.

use anyhow::Result;

use super::status::usage;
use crate::model::Action;
use crate::store::{DAY, Store};

/// The actions whose held files should go now.
pub(super) fn due(store: &Store) -> Result<Vec<Action>> {
    let mut due = store.crowding_actions()?;
    let mut staying = store.holding_actions()?;
    staying.retain(|action| due.iter().all(|due| due.id != action.id));
    let Some(limit) = store
        .settings()
        .max_store_bytes
        .filter(|_| !staying.is_empty())
    else {
        return Ok(due);
    };
    let mut total = usage(store.dir()) + staying.iter().map(Action::held_bytes).sum::<u64>();
    for action in staying.iter().rev() {
        if total > limit && store.journal().age_of(action.id)? > DAY && store.may_free(action)? {
            total -= action.held_bytes();
            due.push(action.clone());
        }
    }
    Ok(due)
}

pub(super) fn bytes_held(store: &Store) -> Result<u64> {
    Ok(store
        .holding_actions()?
        .iter()
        .map(Action::held_bytes)
        .sum())
}
