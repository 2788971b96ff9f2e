//! Rehashing all that the store holds. What is damaged stops being trusted, so that the next snapshot saves it afresh.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use rayon::prelude::*;

use crate::disk;
use crate::model::{ActionId, Hash, Subject};
use crate::recover::Progress;
use crate::store::content::Damaged;
use crate::store::{Store, index};

#[derive(Default)]
pub(super) struct Verified {
    pub objects: usize,
    pub damaged_objects: usize,
    pub damaged_pages: usize,
    /// What SQLite's own check says, if it is not content.
    pub database_fault: Option<String>,
    /// What can no longer be restored.
    pub unrestorable: Vec<(ActionId, Subject)>,
}

pub(super) fn verify(store: &Store, progress: &Progress) -> Result<Verified> {
    let contents = store.contents();
    let verdict: String = store
        .db
        .query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Ok(Verified {
            database_fault: Some(verdict),
            ..Verified::default()
        });
    }
    let entries = contents.entries()?;
    progress.total.store(entries.len(), Relaxed);
    let mut damaged: HashSet<Hash> = HashSet::new();
    for some in entries.chunks(1024) {
        let objects: Vec<_> = index::read(&store.db, || {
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
    let mut damaged_pages = Vec::new();
    for (hash, _) in contents.all_pages()? {
        damaged_pages.extend(
            contents
                .page(&hash)?
                .filter(|page| !page.is_sound())
                .map(|page| page.hash),
        );
    }
    index::write(&store.db, || {
        damaged.iter().try_for_each(|hash| contents.discard(hash))?;
        damaged_pages.iter().try_for_each(|hash| {
            contents
                .remove_page(hash)
                .and_then(|()| contents.forget_caches())
        })
    })?;

    let (mut unrestorable, mut row) = (Vec::new(), 0);
    while let page @ [.., last] = store.journal().changes_after_row(row)?.as_slice() {
        for recorded in page {
            if let Some(node) = recorded
                .change
                .before
                .node()
                .filter(|node| node.is_file() && node.unsaved().is_none())
                && !recorded
                    .change
                    .after
                    .node()
                    .is_some_and(|after| after.same_body(node))
                && contents.object_of(node)?.is_none()
            {
                unrestorable.push((recorded.action, recorded.change.subject.clone()));
            }
        }
        row = last.row;
    }
    Ok(Verified {
        objects: entries.len(),
        damaged_objects: damaged.len(),
        damaged_pages: damaged_pages.len(),
        database_fault: None,
        unrestorable,
    })
}
