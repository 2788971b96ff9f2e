//! Telling the stat cache about files whose hashes are known without reading them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use crate::disk;
use crate::model::Node;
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
        let mut cache = CachedFolders::new();
        for folder in by_folder.keys() {
            caches.load_folder(folder.as_ref(), &mut cache)?;
        }
        let listings = disk::share_out(by_folder.into_iter().collect(), |(folder, entries)| {
            let cached = cache.get(folder.as_bytes());
            let cached = cached.and_then(|cached| Page::entries(&cached.leaves));
            let mut pages = NewPages::default();
            let hash = pages.add(&merged(entries, cached.unwrap_or_default()), |_| false);
            (folder, hash, pages)
        });
        for (folder, hash, pages) in listings {
            store.contents().insert_pages(&pages)?;
            caches.set_folder(folder.as_ref(), &hash, None)?;
        }
        Ok(())
    })
}

/// Of two entries with one name, the new one stays.
fn merged(mut new: Listing<Node>, old: Listing<Node>) -> Listing<Node> {
    new.extend(old);
    new.sort_by(|(one, _), (other, _)| one.cmp(other));
    new.dedup_by(|(one, _), (other, _)| one == other);
    new
}
