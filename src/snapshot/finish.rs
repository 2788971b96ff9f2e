//! The end of a scan: folders become listings, from the leaves up, and what is still unsaved becomes gaps.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::Reach;
use super::place::{Tier, root_place};
use super::scanning::Scanning;
use super::walk::Folder;
use super::watched::Watched;
use crate::disk;
use crate::model::{Body, Gap, GapCause, Hash, Node, Stamp, raw_path};
use crate::settings::Settings;
use crate::store::content::NewPages;
use crate::store::{CachedFolders, Store};
use crate::text::visible_path;

/// What could not be saved, and could not be made again either.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shortfall {
    pub gaps: Vec<Gap>,
    pub bytes: u64,
}

#[derive(Default)]
pub(super) struct Finished {
    pub gaps: Vec<Gap>,
    pub shortfall: Shortfall,
    pages: NewPages,
    folders: Vec<(PathBuf, Hash, Option<Stamp>)>,
    vanished: Vec<PathBuf>,
}

/// One thing that a scan left unsaved.
struct Unsaved {
    why: GapCause,
    bytes: u64,
    reach: Reach,
    tier: Tier,
}

impl Unsaved {
    /// A limit that the project meets at every command is no news before this one.
    fn is_at_stake(&self) -> bool {
        use GapCause::{Churning, OverShare, Shallow, Unreadable};
        let is_standing = matches!(self.why, Unreadable | Shallow | Churning | OverShare);
        match self.reach {
            Reach::Entry => false,
            reach => self.tier != Tier::Build && (reach.is_named() || !is_standing),
        }
    }
}

impl Finished {
    pub(super) fn add_root(
        &mut self,
        one: &mut Scanning,
        cache: &CachedFolders,
        settings: &Settings,
    ) {
        let root = &mut *one.root;
        if let (Some(folder), Some(node)) = (one.folder.take(), &mut root.node) {
            let finisher = Finisher {
                cache,
                reach: root.reach,
                watched: one.contact.watched(),
                finished: Mutex::new(&mut *self),
            };
            node.body = Body::Folder(finisher.finish(folder));
        }
        let why = match &root.node {
            _ if one.is_hidden => Some(GapCause::Unreadable),
            Some(node) => node.unsaved(),
            None => None,
        };
        if let Some(why) = why {
            let unsaved = Unsaved {
                why,
                bytes: root.node.as_ref().map_or(0, Node::size),
                reach: root.reach,
                tier: root_place(&root.path, root.reach, settings).tier,
            };
            self.note(&unsaved, || visible_path(&root.path).into_owned());
        }
        // Most guesses are files that never existed, and have no cache to drop.
        if root.node.is_none() && (root.reach != Reach::Likely || one.was_a_folder) {
            self.vanished.push(root.path.clone());
        }
    }

    fn note(&mut self, unsaved: &Unsaved, name: impl Fn() -> String) {
        if unsaved.reach == Reach::Likely || unsaved.why.is_expected() {
            return;
        }
        Gap::note(&mut self.gaps, unsaved.why, &name);
        if unsaved.is_at_stake() {
            Gap::note(&mut self.shortfall.gaps, unsaved.why, name);
            self.shortfall.bytes += unsaved.bytes;
        }
    }

    fn note_entries(&mut self, folder: &Folder, reach: Reach) {
        for (name, node) in &folder.entries {
            let Some(why) = node.unsaved() else {
                continue;
            };
            let unsaved = Unsaved {
                why,
                bytes: node.size(),
                reach,
                tier: folder.place.tier,
            };
            self.note(&unsaved, || match why {
                GapCause::Shallow => format!("the folders in {}", visible_path(&folder.path)),
                _ => visible_path(&folder.path.join(OsStr::from_bytes(name))).into_owned(),
            });
        }
    }

    pub(super) fn is_as_cached(&self) -> bool {
        self.vanished.is_empty() && self.folders.is_empty() && self.pages.is_empty()
    }

    pub(super) fn store_in(&self, store: &Store) -> Result<()> {
        let caches = store.caches();
        store.contents().insert_pages(&self.pages)?;
        self.vanished
            .iter()
            .try_for_each(|path| caches.drop_tree(path))?;
        let mut folders = self.folders.iter();
        folders.try_for_each(|(path, hash, stamp)| caches.set_folder(path, hash, *stamp))
    }
}

/// Finishes the folders of one root.
struct Finisher<'a> {
    cache: &'a CachedFolders,
    reach: Reach,
    watched: Option<&'a Watched>,
    finished: Mutex<&'a mut Finished>,
}

impl Finisher<'_> {
    /// Gives the hash of the folder's listing.
    fn finish(&self, mut folder: Folder) -> Hash {
        let below = std::mem::take(&mut folder.below);
        for (at, hash) in disk::share_out(below, |(at, below)| (at, self.finish(below))) {
            folder.entries[at].1.body = Body::Folder(hash);
        }
        if let Some(watched) = self.watched {
            watched.note(&folder.path, folder.place, &folder.entries);
        }
        let cached = self.cache.get(raw_path::bytes(&folder.path));
        let cached = cached.filter(|_| folder.cache_is_sound);
        let is_stored = |hash: &Hash| {
            cached.is_some_and(|cached| {
                cached.hash == *hash || cached.leaves.iter().any(|leaf| leaf.hash == *hash)
            })
        };
        let mut pages = NewPages::default();
        let hash = pages.add(&folder.entries, is_stored);

        let mut finished = self.finished.lock().unwrap_or_else(PoisonError::into_inner);
        finished.note_entries(&folder, self.reach);
        finished.pages.append(pages);
        finished.vanished.append(&mut folder.vanished);
        if cached.is_none_or(|cached| (cached.hash, cached.stamp) != (hash, folder.stamp)) {
            finished.folders.push((folder.path, hash, folder.stamp));
        }
        hash
    }
}
