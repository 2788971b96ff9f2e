//! Telling the stat cache about files whose hashes are known without reading them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::model::{Node, raw_path};
use crate::store::CachedFolders;
use crate::store::Store;
use crate::store::content::{Listing, NewPages, Page};

/// Adds entries to the cached listings of their folders. The next walk lists those folders afresh,
/// and reads none of these files while its stamp holds.
pub(crate) fn vouch_for(store: &Store, known: Vec<(PathBuf, Listing<Node>)>) -> Result<()> {
    let mut by_folder: BTreeMap<OsString, Listing<Node>> = BTreeMap::new();
    for (folder, mut entries) in known {
        by_folder
            .entry(folder.into())
            .or_default()
            .append(&mut entries);
    }
    let caches = store.caches();
    store.write(|| {
        for (folder, mut entries) in by_folder {
            let folder = PathBuf::from(folder);
            let mut cache = CachedFolders::new();
            caches.load_folder(&folder, &mut cache)?;
            let cached = cache.get(raw_path::bytes(&folder));
            entries.extend(
                cached
                    .and_then(|cached| Page::entries(&cached.leaves))
                    .unwrap_or_default(),
            );
            // The sort is stable, so of two entries with one name the new one stays.
            entries.sort_by(|(one, _), (other, _)| one.cmp(other));
            entries.dedup_by(|(one, _), (other, _)| one == other);
            let mut pages = NewPages::default();
            let hash = pages.add(&entries, |_| false);
            store.contents().insert_pages(&pages)?;
            caches.set_folder(&folder, &hash, None)?;
        }
        Ok(())
    })
}
