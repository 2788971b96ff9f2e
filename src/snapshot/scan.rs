//! One scan of a group of roots: walk, read, then store the listings and bring the cache up to date.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use super::ignored::Ignores;
use super::read::{Allowance, Budget, Job, Reader};
use super::walk::{Folder, Tally, Tier, Walk};
use super::{Reach, Root};
use crate::disk;
use crate::model::{Body, Gap, GapCause, Hash, Node, Stamp, raw_path};
use crate::store::content::{Batch, HOLD_FROM, NewPages};
use crate::store::{CachedFolders, LargeFile, Store};
use crate::text::visible_path;

/// A guess with more than this in it is not saved: it is more likely a place that is read than one that is written.
const LIKELY_ENTRIES: u64 = 20_000;
const LIKELY_BYTES: u64 = 512 << 20;
const SMALLEST_SHARE: u64 = 256 << 20;

pub(super) struct Scanner<'a> {
    pub store: &'a Store<'a>,
    pub salt: i64,
    pub gaps: Vec<Gap>,
    pub tracked_build_folders: Vec<PathBuf>,
    /// Folders with a `.git` in them.
    pub work_trees: Vec<PathBuf>,
    budget: Budget,
    ignores: Ignores,
}

/// A root on its way through the scan.
struct Scanning<'r> {
    root: &'r mut Root,
    folder: Option<Folder>,
    tally: Tally,
    /// Its parent could not be searched, so it is not known even to be absent.
    is_hidden: bool,
}

#[derive(Default)]
struct Output {
    pages: NewPages,
    folders: Vec<(PathBuf, Hash, Option<Stamp>)>,
    vanished: Vec<PathBuf>,
    gaps: Vec<Gap>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(store: &'a Store<'a>, salt: i64, time: Option<Duration>) -> Self {
        // The rest is for putting what was read on disk.
        let deadline = time.map(|time| Instant::now() + time.mul_f32(0.85));
        let (gaps, tracked_build_folders, work_trees, ignores) = Default::default();
        Self {
            store,
            salt,
            gaps,
            tracked_build_folders,
            work_trees,
            budget: Budget::new(store, deadline),
            ignores,
        }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.budget
            .deadline
            .map_or(Duration::from_secs(60), |deadline| {
                deadline.saturating_duration_since(Instant::now())
            })
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.budget.bytes_read.load(Relaxed)
    }

    /// Scans roots for the first time, and drops those about which nothing could be learnt.
    pub(super) fn scan(&mut self, roots: &mut Vec<Root>) -> Result<()> {
        let mut usable = self.scan_group(roots, true)?.into_iter();
        roots.retain(|_| usable.next().unwrap_or(false));
        Ok(())
    }

    /// A root that can no longer be seen keeps the state that it had, and counts as not listed.
    pub(super) fn scan_again(&mut self, roots: &mut [Root]) -> Result<()> {
        let seen = self.scan_group(roots, false)?;
        for (root, _) in roots.iter().zip(seen).filter(|(_, is_seen)| !is_seen) {
            Gap::note(&mut self.gaps, GapCause::Unlisted, || {
                visible_path(&root.path).into_owned()
            });
        }
        Ok(())
    }

    fn scan_group(&mut self, roots: &mut [Root], is_first: bool) -> Result<Vec<bool>> {
        if roots.is_empty() {
            return Ok(Vec::new());
        }
        let caches = self.store.caches();
        let mut scanning: Vec<_> = roots.iter_mut().map(look_at_root).collect();
        let mut cache = CachedFolders::new();
        if entered(&scanning).next().is_some() {
            self.store.prepare_for_bulk()?;
        }
        self.store.read(|| {
            entered(&scanning).try_for_each(|root| {
                caches.load(&root.path, root.reach != Reach::Shallow, &mut cache)
            })
        })?;
        let batch = self.store.contents().batch();
        let large_read = Mutex::default();
        for puts_off in [true, false] {
            self.walk(&mut scanning, &cache, puts_off, is_first);
            if is_first && puts_off {
                scanning
                    .iter_mut()
                    .filter(|one| one.root.reach == Reach::Likely)
                    .for_each(Scanning::drop_if_large);
            }
            self.read(&mut scanning, &batch, &large_read, puts_off)?;
        }
        let output = self.finish(&mut scanning, &cache);
        batch.commit(self.store, || {
            self.store.contents().insert_pages(&output.pages)?;
            output
                .vanished
                .iter()
                .try_for_each(|path| caches.drop_tree(path))?;
            output
                .folders
                .iter()
                .try_for_each(|(path, hash, stamp)| caches.set_folder(path, hash, *stamp))?;
            large_read
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner)
                .iter()
                .try_for_each(|file| caches.add_large_file(file))?;
            entered(&scanning).try_for_each(|root| caches.touch_root(&root.path))
        })?;
        Ok(scanning.iter().map(|one| !one.is_hidden).collect())
    }

    fn walk(
        &self,
        scanning: &mut [Scanning],
        cache: &CachedFolders,
        puts_off: bool,
        is_first: bool,
    ) {
        let waits = |one: &Scanning| {
            if puts_off {
                one.root.node.as_ref().is_some_and(Node::is_folder) && !one.is_hidden
            } else {
                one.folder.is_some()
            }
        };
        let waiting: Vec<_> = scanning
            .iter_mut()
            .filter(|one| waits(one) && one.root.reach != Reach::Entry)
            .collect();
        if waiting.is_empty() {
            return;
        }
        let settings = self.store.settings();
        let own_folders = [
            settings.home.clone(),
            settings
                .shelter()
                .parent()
                .map(Path::to_owned)
                .unwrap_or_default(),
        ];
        // A tree too large to list must leave time to save what was listed.
        let deadline = self
            .budget
            .deadline
            .map(|_| Instant::now() + self.time_left().mul_f32(0.6));
        let (ignores, tracked_build_folders, started_ns) =
            (&self.ignores, &self.tracked_build_folders, disk::now_ns());
        let walk_one = |Scanning {
                            root: Root { path, reach, node },
                            folder,
                            tally,
                            ..
                        }: &mut Scanning| {
            let is_vetted = is_first && *reach == Reach::Likely;
            let walk = Walk {
                settings,
                own_folders: &own_folders,
                cache,
                ignores,
                tracked_build_folders,
                root: path,
                reach: *reach,
                started_ns,
                deadline,
                most_entries: if is_vetted { LIKELY_ENTRIES } else { u64::MAX },
                puts_off: puts_off && !is_vetted,
                tally,
            };
            match (folder.as_mut(), node, disk::open_parent(path)) {
                (Some(folder), ..) => walk.catch_up(folder),
                (None, Some(node), Ok((parent, name))) => {
                    *folder =
                        walk.enter(parent.as_fd(), name, path.clone(), node, walk.root_place())
                }
                _ => {}
            }
        };
        disk::on_workers(|| waiting.into_par_iter().for_each(walk_one));
    }

    fn read(
        &self,
        scanning: &mut [Scanning],
        batch: &Batch,
        large_read: &Mutex<Vec<LargeFile>>,
        only_working: bool,
    ) -> Result<()> {
        let cached_bytes: u64 = scanning
            .iter()
            .map(|one| one.tally.large_bytes_cached.load(Relaxed))
            .sum();
        let mut jobs = Vec::new();
        scanning
            .iter_mut()
            .filter(|one| !one.is_hidden)
            .for_each(|one| one.collect_jobs(&mut jobs));
        jobs.retain(|job| !only_working || job.tier == Tier::Working);
        if jobs.is_empty() {
            return Ok(());
        }
        self.budget.measure_room(self.store);
        let has_large = jobs.iter().any(|job| job.node.stamp.size >= HOLD_FROM);
        let share = |limit: u64| {
            (limit / 2)
                .max(SMALLEST_SHARE)
                .saturating_sub(cached_bytes + self.bytes_read())
        };
        let reader = Reader {
            batch,
            holder: self.store.contents().holder(),
            salt: self.salt,
            budget: &self.budget,
            share: Allowance::of(self.store.settings().max_store_bytes.map(share)),
            large_known: if has_large {
                self.store.caches().large_files()?
            } else {
                Vec::new()
            },
            large_read,
        };
        reader.read_all(jobs);
        Ok(())
    }

    fn finish(&mut self, scanning: &mut [Scanning], cache: &CachedFolders) -> Output {
        let output = Mutex::new(Output {
            gaps: std::mem::take(&mut self.gaps),
            ..Output::default()
        });
        for Scanning {
            root,
            folder,
            tally,
            is_hidden,
        } in scanning
        {
            let reports = root.reach != Reach::Likely;
            if let (Some(folder), Some(node)) = (folder.take(), &mut root.node) {
                node.body = Body::Folder(disk::on_workers(|| {
                    finish_folder(folder, cache, reports, &output)
                }));
            }
            let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
            let why = if *is_hidden {
                Some(GapCause::Unreadable)
            } else {
                root.node.as_ref().and_then(Node::unsaved)
            };
            if let Some(why) = why.filter(|why| reports && !why.is_expected()) {
                Gap::note(&mut output.gaps, why, || {
                    visible_path(&root.path).into_owned()
                });
            }
            if root.node.is_none() {
                output.vanished.push(root.path.clone());
            }
            if root.reach != Reach::Removed {
                self.work_trees.append(
                    tally
                        .work_trees
                        .get_mut()
                        .unwrap_or_else(PoisonError::into_inner),
                );
            }
        }
        let mut output = output.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.gaps = std::mem::take(&mut output.gaps);
        output
    }
}

fn entered<'s>(scanning: &'s [Scanning]) -> impl Iterator<Item = &'s Root> {
    let roots = scanning
        .iter()
        .filter(|one| !one.is_hidden)
        .map(|one| &*one.root);
    roots.filter(|root| {
        root.reach != Reach::Entry && root.node.as_ref().is_some_and(Node::is_folder)
    })
}

fn look_at_root(root: &mut Root) -> Scanning<'_> {
    let look = |(parent, name): (std::os::fd::OwnedFd, &OsStr)| {
        let mut node = disk::stat_at(&parent, name)?;
        match &mut node {
            Some(node) if node.is_link() => node.body = disk::read_link(&parent, name),
            Some(node) if node.is_folder() && root.reach == Reach::Entry => {
                node.body = Node::new_folder().body;
                node.xattrs = disk::open_child(&parent, name)
                    .map(|folder| disk::read_xattrs(&folder))
                    .unwrap_or_default();
            }
            _ => {}
        }
        Ok(node)
    };
    let seen = disk::open_parent(&root.path)
        .and_then(look)
        .or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound
            | io::ErrorKind::NotADirectory
            | io::ErrorKind::InvalidFilename => Ok(None),
            _ => Err(error),
        });
    let is_hidden = seen.map(|node| root.node = node).is_err();
    Scanning {
        root,
        folder: None,
        tally: Tally::default(),
        is_hidden,
    }
}

impl Scanning<'_> {
    fn collect_jobs<'j>(&'j mut self, jobs: &mut Vec<Job<'j>>) {
        let Root { path, reach, node } = &mut *self.root;
        match (&mut self.folder, node, path.parent().zip(path.file_name())) {
            (Some(folder), ..) => Job::collect(folder, *reach, jobs),
            (None, Some(node), Some((folder, name))) if Job::is_wanted(node) => jobs.push(Job {
                folder,
                name,
                node,
                tier: Tier::Working,
                reach: *reach,
            }),
            _ => {}
        }
    }

    fn drop_if_large(&mut self) {
        let mut jobs = Vec::new();
        self.collect_jobs(&mut jobs);
        let bytes: u64 = jobs.iter().map(|job| job.node.stamp.size).sum();
        if bytes > LIKELY_BYTES || self.tally.entries.load(Relaxed) > LIKELY_ENTRIES {
            (self.folder, self.is_hidden, self.tally) = (None, true, Tally::default());
        }
    }
}

fn finish_folder(
    mut folder: Folder,
    cache: &CachedFolders,
    reports: bool,
    output: &Mutex<Output>,
) -> Hash {
    let finish_below =
        |(at, below): (usize, Folder)| (at, finish_folder(below, cache, reports, output));
    for (at, hash) in folder
        .below
        .into_par_iter()
        .map(finish_below)
        .collect::<Vec<_>>()
    {
        folder.entries[at].1.body = Body::Folder(hash);
    }
    let cached = cache
        .get(raw_path::bytes(&folder.path))
        .filter(|_| folder.cache_is_sound);
    let is_stored = |hash: &Hash| {
        cached.is_some_and(|cached| {
            cached.hash == *hash || cached.leaves.iter().any(|leaf| leaf.hash == *hash)
        })
    };
    let mut pages = NewPages::default();
    let hash = pages.add(&folder.entries, is_stored);

    let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
    for (name, node) in folder.entries.iter().filter(|_| reports) {
        match node.unsaved() {
            Some(GapCause::Shallow) => Gap::note(&mut output.gaps, GapCause::Shallow, || {
                format!("the folders in {}", visible_path(&folder.path))
            }),
            Some(why) if !why.is_expected() => Gap::note(&mut output.gaps, why, || {
                visible_path(&folder.path.join(OsStr::from_bytes(name))).into_owned()
            }),
            _ => {}
        }
    }
    output.pages.append(pages);
    output.vanished.append(&mut folder.vanished);
    if cached.is_none_or(|cached| (cached.hash, cached.stamp) != (hash, folder.stamp)) {
        output.folders.push((folder.path, hash, folder.stamp));
    }
    hash
}
