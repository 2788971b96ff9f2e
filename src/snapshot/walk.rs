//! The parallel walk: one `stat` for each entry, relative to its folder's handle. It reads no file.
//!
//! A folder in which nothing changed is reduced to its cached hash at once, so memory follows what changed.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use bstr::BString;
use rayon::prelude::*;

use super::Reach;
use super::cache::CachedFolders;
use super::ignored::Ignores;
use crate::disk::{self, CHUNK};
use crate::model::{Body, Node, Stamp, Why, raw_path};
use crate::settings::Settings;
use crate::store::{Listing, Page};

/// Folders that tools fill again by themselves. They are saved last.
const CACHE_FOLDERS: [&str; 16] = [
    ".cache",
    "Caches",
    ".npm",
    ".cargo",
    ".rustup",
    ".pyenv",
    ".nvm",
    ".m2",
    ".bun",
    ".conda",
    "miniconda3",
    "anaconda3",
    "site-packages",
    ".vscode-server",
    ".Trash",
    "Trash",
];

/// How hard something is to replace, hardest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Working,
    GitObjects,
    Build,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub tier: Tier,
    pub depth: usize,
    pub in_git_dir: bool,
}

/// A folder that differs from the cache, or in which something is still to be read.
pub struct Folder {
    pub path: PathBuf,
    pub place: Place,
    pub stamp: Option<Stamp>,
    pub entries: Listing<Node>,
    /// The folders among `entries` that are like this one, by index.
    pub below: Vec<(usize, Folder)>,
    /// Cached folders that are here no longer.
    pub vanished: Vec<PathBuf>,
    pub cache_is_sound: bool,
}

/// What a walk counts and finds besides the tree.
#[derive(Default)]
pub struct Tally {
    pub entries: AtomicU64,
    /// Of large files that need no reading.
    pub large_bytes_cached: AtomicU64,
    pub work_trees: Mutex<Vec<PathBuf>>,
}

pub struct Walk<'a> {
    pub settings: &'a Settings,
    pub own_folders: &'a [PathBuf],
    pub cache: &'a CachedFolders,
    pub ignores: &'a Ignores,
    pub tracked_build_folders: &'a [PathBuf],
    pub root: &'a Path,
    pub reach: Reach,
    pub started_ns: i64,
    pub deadline: Option<Instant>,
    pub most_entries: u64,
    /// Leaves folders that are not cached and easy to replace for [`Walk::catch_up`].
    pub puts_off: bool,
    pub tally: &'a Tally,
}

fn os(name: &BString) -> &OsStr {
    OsStr::from_bytes(name)
}

impl Walk<'_> {
    pub fn root_place(&self) -> Place {
        Place {
            tier: Tier::Working,
            depth: 0,
            in_git_dir: self.root.iter().any(|name| name.as_bytes().ends_with(b".git")),
        }
    }

    /// Fills in what `node` needs besides its `stat`. `known` is its entry in the parent's cached listing.
    pub fn describe(&self, parent: BorrowedFd, name: &OsStr, node: &mut Node, known: Option<&Node>) {
        match known.filter(|known| known.vouches_for(node)) {
            Some(known) if node.is_folder() => (node.xattrs, node.settled) = (known.xattrs.clone(), true),
            Some(known) if known.unsaved().is_none() => {
                node.clone_from(known);
                if node.stamp.size > CHUNK && !node.sparse {
                    self.tally.large_bytes_cached.fetch_add(node.stamp.size, Relaxed);
                }
            }
            _ if node.is_link() => {
                node.body = disk::read_link(parent, name);
                node.settled = disk::is_settled(&node.stamp, self.started_ns);
            }
            _ => {}
        }
    }

    /// Walks the folder that `node` stands for. With `None`, the node's body says how that ended.
    pub fn enter(
        &self,
        parent: BorrowedFd,
        name: &OsStr,
        path: PathBuf,
        node: &mut Node,
        place: Place,
    ) -> Option<Folder> {
        let cached = self.cache.get(raw_path::bytes(&path));
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline)
            || self.tally.entries.load(Relaxed) > self.most_entries;
        if let Some(why) = self.reason_to_pass(&path, name, place) {
            node.body = Body::Unsaved(why);
            return None;
        }
        if is_late || self.puts_off && cached.is_none() && place.tier != Tier::Working {
            return None;
        }
        node.body = Body::Unsaved(Why::Unreadable);
        let handle = disk::open_child(parent, name).ok()?;
        if !node.settled {
            node.xattrs = disk::read_xattrs(&handle);
            node.settled = disk::is_settled(&node.stamp, self.started_ns);
        }
        let known = cached.and_then(|cached| Page::entries::<Node>(&cached.leaves));
        let cache_is_sound = known.is_some();
        let known = known.unwrap_or_default();
        let names_are_known = cache_is_sound && cached.is_some_and(|cached| cached.stamp == Some(node.stamp));
        let (names, stamp) = if names_are_known {
            (known.iter().map(|(name, _)| name.clone()).collect(), Some(node.stamp))
        } else {
            (disk::list_names(&handle).ok()?, (node.settled && disk::tracks_changes(&handle)).then_some(node.stamp))
        };
        let mut entries = self.look_at_all(&handle, names, &known, names_are_known).ok()?;
        if entries.binary_search_by(|(name, _)| name.as_slice().cmp(b".git")).is_ok() {
            self.tally.work_trees.lock().unwrap_or_else(PoisonError::into_inner).push(path.clone());
        }
        let below = self.enter_children(handle.as_fd(), &path, &mut entries, place);

        let is_complete = entries.iter().all(|(_, node)| node.unsaved().is_none_or(Why::is_expected));
        if let Some(cached) =
            cached.filter(|cached| cache_is_sound && cached.stamp == stamp && is_complete && entries == known)
        {
            node.body = Body::Folder(cached.hash);
            return None;
        }
        let is_still_folder = |name: &BString| {
            entries.binary_search_by(|(other, _)| other.cmp(name)).is_ok_and(|at| entries[at].1.is_folder())
        };
        let vanished = known
            .iter()
            .filter(|(name, old)| old.is_folder() && !is_still_folder(name))
            .map(|(name, _)| path.join(os(name)))
            .collect();
        Some(Folder { path, place, stamp, entries, below, vanished, cache_is_sound })
    }

    fn look_at_all(
        &self,
        folder: &File,
        names: Vec<BString>,
        known: &Listing<Node>,
        in_step: bool,
    ) -> std::io::Result<Listing<Node>> {
        const WORTH_SHARING: usize = 512;
        self.tally.entries.fetch_add(names.len() as u64, Relaxed);
        let look = |(at, name): (usize, BString)| {
            let mut node = match disk::stat_at(folder, os(&name)) {
                Ok(node) => node?,
                Err(error) => return Some(Err(error)),
            };
            let at = if in_step { Some(at) } else { known.binary_search_by(|(other, _)| other.cmp(&name)).ok() };
            self.describe(folder.as_fd(), os(&name), &mut node, at.map(|at| &known[at].1));
            Some(Ok((name, node)))
        };
        if names.len() >= WORTH_SHARING {
            return names.into_par_iter().enumerate().filter_map(look).collect();
        }
        let mut entries = Vec::with_capacity(names.len());
        for entry in names.into_iter().enumerate().filter_map(look) {
            entries.push(entry?);
        }
        Ok(entries)
    }

    fn enter_children(
        &self,
        folder: BorrowedFd,
        path: &Path,
        entries: &mut Listing<Node>,
        place: Place,
    ) -> Vec<(usize, Folder)> {
        let waiting: Vec<_> =
            entries.iter_mut().enumerate().filter(|(_, (_, node))| node.unsaved() == Some(Why::Unlisted)).collect();
        let enter = |(at, (name, node)): (usize, &mut (BString, Node))| {
            Some((at, self.enter(folder, os(name), path.join(os(name)), node, self.place_of(name, place))?))
        };
        if waiting.len() < 2 {
            waiting.into_iter().filter_map(enter).collect()
        } else {
            waiting.into_par_iter().filter_map(enter).collect()
        }
    }

    /// Walks what an earlier walk put off.
    pub fn catch_up(&self, folder: &mut Folder) {
        folder.below.par_iter_mut().for_each(|(_, below)| self.catch_up(below));
        if folder.entries.iter().any(|(_, node)| node.unsaved() == Some(Why::Unlisted))
            && let Ok(handle) = disk::open_folder(&folder.path)
        {
            let entered = self.enter_children(handle.as_fd(), &folder.path, &mut folder.entries, folder.place);
            folder.below.extend(entered);
        }
    }

    fn is_build_name(&self, name: &[u8]) -> bool {
        self.settings.skip_dirs.iter().any(|skipped| skipped.as_bytes() == name)
    }

    fn place_of(&self, name: &[u8], parent: Place) -> Place {
        let tier = match name {
            b"objects" if parent.in_git_dir => Tier::GitObjects,
            _ if parent.in_git_dir => Tier::Working,
            _ if self.is_build_name(name) || CACHE_FOLDERS.iter().any(|cache| cache.as_bytes() == name) => Tier::Build,
            _ => Tier::Working,
        };
        Place { tier: tier.max(parent.tier), depth: parent.depth + 1, in_git_dir: parent.in_git_dir || name == b".git" }
    }

    fn reason_to_pass(&self, path: &Path, name: &OsStr, place: Place) -> Option<Why> {
        let is_ignored_build_folder = || {
            self.reach == Reach::WorkTree
                && place.tier == Tier::Build
                && self.is_build_name(name.as_bytes())
                && !self.tracked_build_folders.iter().any(|tracked| tracked == path)
                && self.ignores.ignores(self.root, path)
        };
        match place.depth {
            0 => None,
            _ if self.own_folders.iter().any(|own| own.as_os_str() == path.as_os_str()) => Some(Why::OwnStore),
            1 if super::scope::is_kernels(path) => Some(Why::Special),
            _ if self.reach == Reach::Shallow => Some(Why::Shallow),
            depth if depth > disk::MAX_DEPTH => Some(Why::TooDeep),
            _ => is_ignored_build_folder().then_some(Why::BuildFolder),
        }
    }
}
