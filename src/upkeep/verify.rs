//! Rehashing all that the store holds. What is damaged stops being trusted, so that the next snapshot saves it afresh.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use rayon::prelude::*;

use crate::disk;
use crate::model::{ActionId, Change, GapCause, Hash, Subject};
use crate::recover::Progress;
use crate::store::Store;
use crate::store::content::Damaged;

#[derive(Default)]
pub(super) struct Verified {
    pub objects: usize,
    pub damaged_objects: usize,
    /// What can no longer be restored.
    pub unrestorable: Vec<(ActionId, Subject)>,
}

pub(super) fn verify(store: &Store, progress: &Progress) -> Result<Verified> {
    let contents = store.contents();
    let entries = contents.entries()?;
    progress.total.store(entries.len(), Relaxed);
    let mut damaged: HashSet<Hash> = HashSet::new();
    for some in entries.chunks(1024) {
        let objects: Vec<_> = store.read(|| {
            some.iter()
                .map(|entry| Ok((entry.hash, contents.object(&entry.hash)?)))
                .collect()
        })?;
        let is_damaged = |(_, object): &&(Hash, Option<crate::store::content::Object>)| {
            object
                .as_ref()
                .is_some_and(|object| object.verify().is_err_and(|error| Damaged::is(&error)))
        };
        damaged.extend(disk::on_workers(|| {
            objects
                .par_iter()
                .filter(is_damaged)
                .map(|(hash, _)| *hash)
                .collect::<Vec<_>>()
        }));
        progress.done.fetch_add(some.len(), Relaxed);
    }
    store.write(|| damaged.iter().try_for_each(|hash| contents.discard(hash)))?;
    Ok(Verified {
        objects: entries.len(),
        damaged_objects: damaged.len(),
        unrestorable: store.read(|| unrestorable(store))?,
    })
}

fn unrestorable(store: &Store) -> Result<Vec<(ActionId, Subject)>> {
    let mut found = Vec::new();
    for action in store.journal().candidates()?.iter().rev() {
        for page in store.journal().change_pages(action.id) {
            for change in page? {
                if is_lost_to_damage(store, &change)? {
                    found.push((action.id, change.subject));
                }
            }
        }
    }
    Ok(found)
}

fn is_lost_to_damage(store: &Store, change: &Change) -> Result<bool> {
    let saved = change
        .before
        .node()
        .filter(|node| node.is_file() && node.unsaved().is_none());
    let Some(before) = saved else {
        return Ok(false);
    };
    let body_stayed = change
        .after
        .node()
        .is_some_and(|after| after.same_body(before));
    Ok(!body_stayed
        && store.contents().object_of(before)?.is_none()
        && store.contents().why_missing(before)? == GapCause::Damaged)
}
