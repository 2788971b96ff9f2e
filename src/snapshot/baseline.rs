//! The baseline: a scan's result with the watcher's clock, from which the next scan goes on.
//!
//! It is whole in itself, and names its tree by hash. So it does not matter which of several scans
//! stores its baseline last, or what becomes of the cached folders. Whoever deletes content drops
//! all baselines first.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bstr::BString;
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::watcher::Clock;
use crate::disk::CHUNK;
use crate::model::{Body, GapCause, Hash, Node, Stamp, raw_path};
use crate::store::Store;
use crate::store::content::Listing;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub clock: Clock,
    /// The uptime at which the whole project was last walked.
    pub walked_at: Duration,
    pub rules: Rules,
    /// The ignore rules that can change without an event: their folder, and their digest.
    pub unwatched_ignores: Vec<(BString, Hash)>,
    pub listing: Hash,
    /// The stamp that vouches for the names in the root.
    pub stamp: Option<Stamp>,
    pub remarks: Vec<Remark>,
}

/// What decides which folders a walk passes over, besides the project's own files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Rules {
    /// Of all that may matter anywhere in the project.
    pub digest: Hash,
    pub tracked_build_folders: Vec<BString>,
}

/// What a scan must know of a folder even if it does not enter it. Most folders need none.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Remark {
    pub path: BString,
    /// It can differ at the next scan although the watcher has heard nothing.
    pub is_unsure: bool,
    pub is_work_tree: bool,
    pub is_build_folder: bool,
    /// Of its large files.
    pub large_bytes: u64,
    /// The inodes of its files that have other names.
    pub linked: Vec<u64>,
    /// The names of its symbolic links that may lead out of the project.
    pub links_out: Vec<BString>,
}

impl Remark {
    /// The remarks that follow from a folder's entries: on itself, and on the folders in it.
    pub(super) fn all_on(
        folder: &Path,
        place: Place,
        entries: &Listing<Node>,
        builds: &[String],
    ) -> Vec<Self> {
        let mut remarks = Vec::new();
        let mut own = Self {
            links_out: place.links_out(entries).cloned().collect(),
            ..Self::default()
        };
        for (name, node) in entries {
            own.is_work_tree |= name == ".git";
            if !matches!(node.body, Body::Folder(_)) {
                own.count(node);
                continue;
            }
            let is_build_folder = builds.iter().any(|build| name == build.as_str());
            if is_build_folder || !node.settled {
                remarks.push(Self {
                    path: raw_path::bytes(&folder.join(raw_path::from_bytes(name))).into(),
                    is_unsure: !node.settled,
                    is_build_folder,
                    ..Self::default()
                });
            }
        }
        if own != Self::default() {
            own.path = raw_path::bytes(folder).into();
            remarks.push(own);
        }
        remarks
    }

    fn count(&mut self, node: &Node) {
        let is_missing = node
            .unsaved()
            .is_some_and(|why| why != GapCause::BuildFolder);
        self.is_unsure |= is_missing || !node.settled || node.is_linked() || node.is_held();
        if node.is_linked() {
            self.linked.push(node.stamp.inode);
        }
        if node.saved_as().is_some() && node.size() > CHUNK && !node.sparse {
            self.large_bytes += node.size();
        }
    }

    pub(super) fn path(&self) -> &Path {
        raw_path::from_bytes(&self.path)
    }
}

impl Baseline {
    /// One that is damaged is as good as none.
    pub(super) fn load(store: &Store, root: &Path) -> Result<Option<Self>> {
        let bytes = store.caches().baseline(root)?;
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub(super) fn save(&self, store: &Store, root: &Path) -> Result<()> {
        store
            .caches()
            .set_baseline(root, &postcard::to_stdvec(self)?)
    }

    /// Leaves nothing that a hint could go on from.
    pub(super) fn spoil(&mut self) {
        self.rules.digest = Hash::from_bytes([0; 32]);
        self.remarks.clear();
    }

    /// The build folders that the scan did not pass over.
    pub(super) fn entered_build_folders(&self) -> Vec<BString> {
        let entered = self.remarks.iter().filter(|remark| remark.is_build_folder);
        entered.map(|remark| remark.path.clone()).collect()
    }

    pub(super) fn linked_inodes(&self) -> impl Iterator<Item = u64> {
        let remarks = self.remarks.iter();
        remarks.flat_map(|remark| remark.linked.iter().copied())
    }
}
