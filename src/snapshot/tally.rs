//! What a walk counts and finds besides the tree.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use bstr::BString;

use super::Reach;
use super::baseline::Remark;
use super::place::Place;
use crate::model::{Node, raw_path};
use crate::store::content::Listing;

#[derive(Default)]
pub(super) struct Tally {
    pub entries: AtomicU64,
    /// Of those, the ones in folders that were not cached.
    pub new_entries: AtomicU64,
    /// Of large files that need no reading.
    pub large_bytes_cached: AtomicU64,
    pub work_trees: Mutex<Vec<PathBuf>>,
    /// The links of a project that may lead out of it.
    pub links: Mutex<Vec<PathBuf>>,
}

impl Tally {
    /// Fewer entries are walked sooner than threads start and end.
    pub(super) fn is_many(&self) -> bool {
        self.entries.load(Relaxed) > 300
    }

    /// Notes what is in a folder that has been entered.
    pub(super) fn note(&self, folder: &Path, place: Place, reach: Reach, entries: &Listing<Node>) {
        let git = entries.binary_search_by(|(name, _)| name.as_slice().cmp(b".git"));
        if git.is_ok() {
            push(&self.work_trees, folder.to_owned());
        }
        if reach.is_project() {
            self.add_links(folder, place.links_out(entries));
        }
    }

    /// Notes what a walk would have found in a folder that a hint has kept.
    pub(super) fn note_kept(&self, remark: &Remark) {
        self.large_bytes_cached
            .fetch_add(remark.large_bytes, Relaxed);
        if remark.is_work_tree {
            push(&self.work_trees, remark.path().to_owned());
        }
        self.add_links(remark.path(), remark.links_out.iter());
    }

    fn add_links<'n>(&self, folder: &Path, names: impl Iterator<Item = &'n BString>) {
        names.for_each(|name| push(&self.links, folder.join(raw_path::from_bytes(name))));
    }
}

fn push(paths: &Mutex<Vec<PathBuf>>, path: PathBuf) {
    paths
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(path);
}
