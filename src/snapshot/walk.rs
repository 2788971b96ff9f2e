//! The parallel walk: one `stat` for each entry, relative to its folder's handle. It reads no file.
//!
//! A folder in which nothing changed is reduced to its cached hash at once, so memory follows what changed.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bstr::BString;
use rayon::prelude::*;

use super::Reach;
use super::hint::Hint;
use super::ignored::Ignores;
use super::place::{Place, Tier, is_build_name};
use super::tally::Tally;
use super::watched::Watched;
use crate::disk::{self, CHUNK};
use crate::model::{Body, GapCause, Node, Stamp, raw_path};
use crate::settings::Settings;
use crate::store::CachedFolders;
use crate::store::content::{Listing, Page};

/// A folder that differs from the cache, or in which something is still to be read.
pub(super) struct Folder {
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

pub(super) struct Walk<'a> {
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
    /// In folders that are not cached.
    pub most_new_entries: u64,
    /// Leaves folders that are not cached and easy to replace for [`Walk::catch_up`].
    pub puts_off: bool,
    pub tally: &'a Tally,
    pub watched: Option<&'a Watched>,
    /// With one, `cache` has only the hint's listings, and all other folders are kept or put off.
    pub hint: Option<&'a Hint>,
}

impl Folder {
    /// Adds the folders in and below this one that have not been entered.
    pub(super) fn add_put_off(&self, paths: &mut Vec<PathBuf>) {
        let mut pending = vec![self];
        while let Some(folder) = pending.pop() {
            let entries = folder.entries.iter();
            let put_off = entries.filter(|(_, node)| node.unsaved() == Some(GapCause::Unlisted));
            paths.extend(put_off.map(|(name, _)| folder.path.join(os(name))));
            pending.extend(folder.below.iter().map(|(_, below)| below));
        }
    }
}

fn os(name: &BString) -> &OsStr {
    OsStr::from_bytes(name)
}

/// Only the workers have the stack and the descriptors for a deep tree.
const DEEPEST_WITHOUT_WORKERS: usize = 32;

/// The mode of an entry that has not been looked at yet, or turned out not to be there.
const NOTHING: u32 = 0;

/// Gives `entries` exactly these names, keeping what is known of each. True if it had others.
fn take_names(entries: &mut Listing<Node>, names: Vec<BString>) -> bool {
    if entries.iter().map(|(name, _)| name).eq(&names) {
        return false;
    }
    let unknown = Node {
        mode: NOTHING,
        ..Node::new_folder()
    };
    let mut known = std::mem::take(entries).into_iter().peekable();
    entries.extend(names.into_iter().map(|name| {
        while known.next_if(|(other, _)| *other < name).is_some() {}
        known
            .next_if(|(other, _)| *other == name)
            .unwrap_or_else(|| (name, unknown.clone()))
    }));
    true
}

fn folders_among(entries: &Listing<Node>) -> impl Iterator<Item = &(BString, Node)> {
    entries.iter().filter(|(_, node)| node.is_folder())
}

/// Whether nothing is left to read, and the folders among `entries` are as they were.
fn is_finished_with(entries: &Listing<Node>, old_folders: &Listing<Node>) -> bool {
    let is_done = |(_, node): &(BString, Node)| node.unsaved().is_none_or(GapCause::is_expected);
    folders_among(entries).eq(old_folders) && entries.iter().all(is_done)
}

/// The paths of the folders that were in `folder`, and are not among its `entries` now.
fn vanished_from(
    folder: &Path,
    old_folders: &Listing<Node>,
    entries: &Listing<Node>,
) -> Vec<PathBuf> {
    let is_gone = |name: &&BString| {
        let place = entries.binary_search_by(|(other, _)| other.cmp(name));
        !place.is_ok_and(|at| entries[at].1.is_folder())
    };
    let names = old_folders.iter().map(|(name, _)| name).filter(is_gone);
    names.map(|name| folder.join(os(name))).collect()
}

impl Walk<'_> {
    /// Walks the folder that `node` stands for. With `None`, the node's body says how that ended.
    pub(super) fn enter(
        &self,
        parent: BorrowedFd,
        name: &OsStr,
        path: PathBuf,
        node: &mut Node,
        place: Place,
    ) -> Option<Folder> {
        if let Some(why) = self.reason_to_pass(&path, name, place) {
            node.body = Body::Unsaved(why);
            if why == GapCause::BuildFolder && !node.settled {
                self.see_if_emptied(parent, name, node);
            }
            return None;
        }
        let cached = self.cache.get(raw_path::bytes(&path));
        if self.is_late() || cached.is_none() && self.leaves_new_folder(place) {
            return None;
        }
        node.body = Body::Unsaved(GapCause::Unreadable);
        let known = cached.and_then(|cached| Page::entries::<Node>(&cached.leaves));
        let cached = cached.filter(|_| known.is_some());
        let names_are_known = cached.is_some_and(|cached| cached.stamp == Some(node.stamp));
        let handle = if names_are_known && node.settled {
            disk::open_child_to_search(parent, name).ok()?
        } else {
            disk::open_child(parent, name).ok()?
        };
        if !node.settled {
            node.xattrs = disk::read_xattrs(&handle);
            node.settled = disk::is_settled(&node.stamp, self.started_ns);
        }
        let mut entries = known.unwrap_or_default();
        let old_folders: Vec<_> = folders_among(&entries).cloned().collect();
        let stamp = (names_are_known || node.settled && disk::tracks_changes(&handle))
            .then_some(node.stamp);
        let names_changed =
            !names_are_known && take_names(&mut entries, disk::list_names(&handle).ok()?);
        self.tally.entries.fetch_add(entries.len() as u64, Relaxed);
        if self.tally.is_many() || place.depth > DEEPEST_WITHOUT_WORKERS {
            disk::start_workers();
        }
        let has_changed = self.refresh_all(&handle, &mut entries).ok()? || names_changed;
        self.tally.note(&path, place, self.reach, &entries);
        if cached.is_none() {
            self.tally
                .new_entries
                .fetch_add(entries.len() as u64, Relaxed);
        }
        if let Some(hint) = self.hint {
            hint.keep_unchanged(&path, &old_folders, &mut entries);
        }
        let below = self.enter_children(handle.as_fd(), &path, &mut entries, place);

        let is_as_cached = cached.is_some_and(|cached| cached.stamp == stamp)
            && !has_changed
            && is_finished_with(&entries, &old_folders);
        if let Some(cached) = cached.filter(|_| is_as_cached) {
            if let Some(watched) = self.watched {
                watched.note(&path, place, &entries);
            }
            node.body = Body::Folder(cached.hash);
            return None;
        }
        let vanished = vanished_from(&path, &old_folders, &entries);
        Some(Folder {
            path,
            place,
            stamp,
            entries,
            below,
            vanished,
            cache_is_sound: cached.is_some(),
        })
    }

    fn is_late(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
            || self.tally.entries.load(Relaxed) > self.most_entries
    }

    /// Whether a folder that is not cached is left for [`Walk::catch_up`], or for another scan.
    fn leaves_new_folder(&self, place: Place) -> bool {
        self.hint.is_some()
            || self.puts_off && place.tier != Tier::Working && place.depth > 0
            || self.tally.new_entries.load(Relaxed) > self.most_new_entries
    }

    /// Brings each entry up to date with one `stat`. True if any but a folder changed.
    fn refresh_all(&self, folder: &File, entries: &mut Listing<Node>) -> io::Result<bool> {
        const SHARE: usize = 256;
        let refresh_some = |some: &mut [(BString, Node)]| {
            some.iter_mut().try_fold(false, |any, (name, node)| {
                Ok(self.refresh(folder, os(name), node)? || any)
            })
        };
        let has_changed: io::Result<bool> = match entries.len() {
            ..=SHARE => refresh_some(entries),
            _ => disk::on_workers(|| {
                let shares = entries.par_chunks_mut(SHARE).map(refresh_some);
                shares.try_reduce(|| false, |one, other| Ok(one || other))
            }),
        };
        entries.retain(|(_, node)| node.mode != NOTHING);
        has_changed
    }

    fn refresh(&self, folder: &File, name: &OsStr, node: &mut Node) -> io::Result<bool> {
        let Some(mut seen) = disk::stat_at(folder, name)? else {
            node.mode = NOTHING;
            return Ok(true);
        };
        let is_unchanged = node.vouches_for(&seen);
        if is_unchanged && node.is_folder() {
            node.body = seen.body;
            return Ok(false);
        }
        if is_unchanged && node.unsaved().is_none() {
            if node.stamp.size > CHUNK && !node.sparse {
                let cached = &self.tally.large_bytes_cached;
                cached.fetch_add(node.stamp.size, Relaxed);
            }
            return Ok(false);
        }
        if seen.is_link() {
            seen.body = disk::read_link(folder, name);
            seen.settled = disk::is_settled(&seen.stamp, self.started_ns);
        }
        Ok(std::mem::replace(node, seen) != *node)
    }

    fn enter_children(
        &self,
        folder: BorrowedFd,
        path: &Path,
        entries: &mut Listing<Node>,
        place: Place,
    ) -> Vec<(usize, Folder)> {
        let waiting: Vec<_> = entries
            .iter_mut()
            .enumerate()
            .filter(|(_, (_, node))| node.unsaved() == Some(GapCause::Unlisted))
            .collect();
        let enter = |(at, (name, node)): (usize, &mut (BString, Node))| {
            let place = place.below(name, self.settings);
            let entered = self.enter(folder, os(name), raw_path::join(path, name), node, place)?;
            Some((at, entered))
        };
        disk::share_out(waiting, enter)
            .into_iter()
            .flatten()
            .collect()
    }

    /// Walks what an earlier walk put off.
    pub(super) fn catch_up(&self, folder: &mut Folder) {
        disk::share_out(folder.below.iter_mut().collect(), |(_, below)| {
            self.catch_up(below)
        });
        if folder
            .entries
            .iter()
            .any(|(_, node)| node.unsaved() == Some(GapCause::Unlisted))
            && let Ok(handle) = disk::open_folder(&folder.path)
        {
            let entered = self.enter_children(
                handle.as_fd(),
                &folder.path,
                &mut folder.entries,
                folder.place,
            );
            folder.below.extend(entered);
        }
    }

    /// A build folder that has files is not looked into again until its stamp changes.
    fn see_if_emptied(&self, parent: BorrowedFd, name: &OsStr, node: &mut Node) {
        let Ok(folder) = disk::open_child(parent, name) else {
            return;
        };
        if disk::holds_no_file(&folder) {
            node.body = Body::Unsaved(GapCause::EmptyBuildFolder);
        } else {
            node.xattrs = disk::read_xattrs(&folder);
            node.settled = disk::is_settled(&node.stamp, self.started_ns);
        }
    }

    /// The work tree whose ignored build folders are passed over. A guess may lie in one, or be one.
    fn work_tree(&self) -> Option<PathBuf> {
        match self.reach {
            Reach::WorkTree => Some(self.root.to_owned()),
            Reach::Likely => {
                let top = super::project_of(self.root, self.settings);
                let mut inside = self.root.strip_prefix(&top).ok()?.iter();
                let is_built = inside.any(|name| is_build_name(name.as_bytes(), self.settings));
                (!is_built && top.join(".git").exists()).then_some(top)
            }
            _ => None,
        }
    }

    fn reason_to_pass(&self, path: &Path, name: &OsStr, place: Place) -> Option<GapCause> {
        let is_ignored_build_folder = || {
            place.tier == Tier::Build
                && is_build_name(name.as_bytes(), self.settings)
                && !self
                    .tracked_build_folders
                    .iter()
                    .any(|tracked| tracked == path)
                && self
                    .work_tree()
                    .is_some_and(|top| self.ignores.ignores(&top, path))
        };
        match place.depth {
            0 => None,
            _ if self
                .own_folders
                .iter()
                .any(|own| own.as_os_str() == path.as_os_str()) =>
            {
                Some(GapCause::OwnStore)
            }
            1 if super::scope::is_kernels(path) => Some(GapCause::Special),
            _ if self.reach == Reach::Shallow => Some(GapCause::Shallow),
            depth if depth > disk::MAX_DEPTH => Some(GapCause::TooDeep),
            _ => is_ignored_build_folder().then_some(GapCause::BuildFolder),
        }
    }
}
