//! A hint: the folders that a scan has to enter, because all others are as its baseline has them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use bstr::BString;

use super::baseline::{Baseline, Remark, Rules};
use super::ignored;
use super::watcher::Extent;
use crate::model::{Body, Hash, Node, Stamp, raw_path};
use crate::store::content::{Listing, Page};
use crate::store::{CachedFolders, Store};

pub(super) struct Hint {
    /// The changed folders, and all that lead to them.
    extents: HashMap<PathBuf, Extent>,
    /// The baseline's listings of those among them that need no walk below.
    pub listings: CachedFolders,
    /// The folders that were taken from the baseline, with all that is below them.
    kept: Mutex<HashSet<PathBuf>>,
}

impl Hint {
    /// `None` if the whole project has to be walked.
    pub(super) fn of(
        store: &Store,
        root: &Path,
        baseline: &Baseline,
        rules: &Rules,
        changed: Vec<(BString, Extent)>,
    ) -> Result<Option<Self>> {
        if rules.digest != baseline.rules.digest {
            return Ok(None);
        }
        let mut hint = Self {
            extents: HashMap::from([(root.to_owned(), Extent::Folder)]),
            listings: CachedFolders::new(),
            kept: Mutex::default(),
        };
        for (folder, extent) in changed.iter().chain(&doubts(baseline, rules)) {
            hint.add(root, raw_path::from_bytes(folder), *extent);
        }
        if hint.distrusts_all_below(root) {
            return Ok(None);
        }
        let is_loaded = store.read(|| hint.load_listings(store, root, baseline))?;
        Ok(is_loaded.then_some(hint))
    }

    fn add(&mut self, root: &Path, folder: &Path, extent: Extent) {
        let mut wanted = extent;
        for above in folder
            .ancestors()
            .take_while(|above| above.starts_with(root))
        {
            if let Some(known) = self.extents.get_mut(above) {
                *known = wanted.max(*known);
                return;
            }
            self.extents.insert(above.to_owned(), wanted);
            wanted = Extent::Folder;
        }
    }

    /// False if one is missing, or if one that leads to others is damaged.
    fn load_listings(&mut self, store: &Store, root: &Path, baseline: &Baseline) -> Result<bool> {
        let mut waiting: Vec<(PathBuf, Hash, Option<Stamp>)> =
            vec![(root.to_owned(), baseline.listing, baseline.stamp)];
        let parents: HashSet<&Path> = self.extents.keys().filter_map(|it| it.parent()).collect();
        while let Some((path, hash, stamp)) = waiting.pop() {
            let Some(cached) = store.caches().folder_with(&hash, stamp)? else {
                return Ok(false);
            };
            let leads_on = parents.contains(path.as_path());
            let leaves = if leads_on { &cached.leaves[..] } else { &[] };
            let Some(entries) = Page::entries::<Node>(leaves) else {
                return Ok(false);
            };
            for (name, node) in entries {
                let Body::Folder(hash) = node.body else {
                    continue;
                };
                let below = path.join(raw_path::from_bytes(&name));
                if self.extents.get(&below) == Some(&Extent::Folder) {
                    waiting.push((below, hash, node.settled.then_some(node.stamp)));
                }
            }
            self.listings.insert(raw_path::bytes(&path).into(), cached);
        }
        Ok(true)
    }

    /// Gives each folder among `entries` its old listing, if neither the watcher nor its stamp objects.
    pub(super) fn keep_unchanged(
        &self,
        folder: &Path,
        old_folders: &Listing<Node>,
        entries: &mut Listing<Node>,
    ) {
        let mut kept = Vec::new();
        for (name, old) in old_folders {
            let Ok(at) = entries.binary_search_by(|(other, _)| other.cmp(name)) else {
                continue;
            };
            let node = &mut entries[at].1;
            let path = folder.join(raw_path::from_bytes(name));
            let was_entered = matches!(old.body, Body::Folder(_));
            if was_entered && old.vouches_for(node) && !self.extents.contains_key(&path) {
                node.clone_from(old);
                kept.push(path);
            }
        }
        let mut all = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        all.extend(kept);
    }

    pub(super) fn distrusts_all_below(&self, folder: &Path) -> bool {
        self.extents.get(folder) == Some(&Extent::Tree)
    }

    /// The baseline's remarks on what the scan has not entered.
    pub(super) fn kept_remarks(&self, baseline: &Baseline) -> Vec<Remark> {
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let is_kept = |remark: &&Remark| remark.path().ancestors().any(|up| kept.contains(up));
        baseline.remarks.iter().filter(is_kept).cloned().collect()
    }
}

/// What may have changed without the watcher hearing of it.
fn doubts(baseline: &Baseline, rules: &Rules) -> Vec<(BString, Extent)> {
    let unsure = baseline.remarks.iter().filter(|remark| remark.is_unsure);
    let mut doubts: Vec<_> = unsure
        .map(|remark| (remark.path.clone(), Extent::Folder))
        .collect();
    for (folder, digest) in &baseline.unwatched_ignores {
        if ignored::digest_of_level(raw_path::from_bytes(folder)) != *digest {
            doubts.push((folder.clone(), Extent::Tree));
        }
    }
    let then: HashSet<_> = baseline.rules.tracked_build_folders.iter().collect();
    let now: HashSet<_> = rules.tracked_build_folders.iter().collect();
    let differing = then.symmetric_difference(&now);
    doubts.extend(differing.map(|folder| (BString::clone(folder), Extent::Tree)));
    doubts
}
