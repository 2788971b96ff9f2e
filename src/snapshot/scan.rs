//! One scan of a group of roots: walk, read, then store the listings and bring the cache up to date.

use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use super::budget::{Allowance, Budget};
use super::finish::{Finished, Shortfall};
use super::ignored::Ignores;
use super::keeping::HOLD_FROM;
use super::place::{Tier, root_place};
use super::read::{Job, Reader};
use super::walk::{Folder, Tally, Walk};
use super::{Reach, Root};
use crate::disk::{self, OpenFiles, Spellings};
use crate::model::{Gap, GapCause, Node};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::content::Batch;
use crate::store::{CachedFolders, LargeFile};
use crate::text::visible_path;

/// A guess with more than this in it is not saved: it is more likely a place that is read than one that is written.
const LIKELY_ENTRIES: u64 = 20_000;
const LIKELY_BYTES: u64 = 512 << 20;
const SMALLEST_SHARE: u64 = 256 << 20;

/// Which side of the command a scan is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    Before,
    After,
}

/// A scan goes over its roots twice, so that a limit cuts off what is easiest to replace.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    WorkingFiles,
    TheRest,
}

pub(super) struct Scanner<'a> {
    pub store: &'a Store<'a>,
    pub gaps: Vec<Gap>,
    /// Of the gaps, those in what cannot be made again.
    pub shortfall: Shortfall,
    pub tracked_build_folders: Vec<PathBuf>,
    /// Folders with a `.git` in them.
    pub work_trees: Vec<PathBuf>,
    /// The links that may lead out of a project.
    pub links: Vec<PathBuf>,
    /// What the command names. Nothing may be held in there.
    pub doomed: Vec<PathBuf>,
    pub budget: Budget,
    /// For targets that are about to be destroyed.
    pub patient_budget: Budget,
    moment: Moment,
    room: OnceLock<Allowance>,
    open_files: OnceLock<OpenFiles>,
    bytes_read: AtomicU64,
    ignores: Ignores,
}

/// A root on its way through the scan.
pub(super) struct Scanning<'r> {
    pub root: &'r mut Root,
    pub folder: Option<Folder>,
    pub tally: Tally,
    /// Its parent could not be searched, so it is not known even to be absent.
    pub is_hidden: bool,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(store: &'a Store<'a>, moment: Moment, time: Option<Duration>) -> Self {
        Self {
            store,
            gaps: Vec::new(),
            shortfall: Shortfall::default(),
            tracked_build_folders: Vec::new(),
            work_trees: Vec::new(),
            links: Vec::new(),
            doomed: Vec::new(),
            budget: Budget::new(store.settings().limits, time),
            patient_budget: Budget::new(store.settings().chosen_limits, time),
            moment,
            room: OnceLock::new(),
            open_files: OnceLock::new(),
            bytes_read: AtomicU64::new(0),
            ignores: Ignores::default(),
        }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.budget.time_left().unwrap_or(Duration::from_secs(60))
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    /// Scans roots for the first time, and drops those about which nothing could be learnt.
    pub(super) fn scan(&mut self, roots: &mut Vec<Root>) -> Result<()> {
        let mut usable = self.scan_group(roots)?.into_iter();
        roots.retain(|_| usable.next().unwrap_or(false));
        Ok(())
    }

    /// A root that can no longer be seen keeps the state that it had, and counts as not listed.
    pub(super) fn scan_again(&mut self, roots: &mut [Root]) -> Result<()> {
        let seen = self.scan_group(roots)?;
        for (root, _) in roots.iter().zip(seen).filter(|(_, is_seen)| !is_seen) {
            Gap::note(&mut self.gaps, GapCause::Unlisted, || {
                visible_path(&root.path).into_owned()
            });
        }
        Ok(())
    }

    /// Says of each root whether it could be seen.
    fn scan_group(&mut self, roots: &mut [Root]) -> Result<Vec<bool>> {
        if roots.is_empty() {
            return Ok(Vec::new());
        }
        let spellings = Spellings::default();
        let mut scanning: Vec<_> = roots
            .iter_mut()
            .map(|root| Scanning::of(root, &spellings))
            .collect();
        let cache = self.load_cache(&scanning)?;
        let batch = self.store.contents().batch();
        let large_read = Mutex::default();
        for pass in [Pass::WorkingFiles, Pass::TheRest] {
            self.walk(&mut scanning, &cache, pass);
            if pass == Pass::WorkingFiles && self.moment == Moment::Before {
                let guesses = scanning
                    .iter_mut()
                    .filter(|one| one.root.reach == Reach::Likely);
                guesses.for_each(|guess| guess.drop_if_large(self.store.settings()));
            }
            self.read(&mut scanning, &batch, &large_read, pass)?;
        }
        self.store.holdings().sync()?;
        let finished = self.finish(&mut scanning, &cache);
        let large_read = large_read
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        batch.commit(self.store, || {
            let caches = self.store.caches();
            finished.store_in(self.store)?;
            large_read
                .iter()
                .try_for_each(|file| caches.add_large_file(file))?;
            entered(&scanning).try_for_each(|root| caches.touch_root(&root.path))
        })?;
        Ok(scanning.iter().map(|one| !one.is_hidden).collect())
    }

    fn load_cache(&self, scanning: &[Scanning]) -> Result<CachedFolders> {
        let mut cache = CachedFolders::new();
        if entered(scanning).next().is_none() {
            return Ok(cache);
        }
        self.store.prepare_for_bulk()?;
        let caches = self.store.caches();
        self.store.read(|| {
            entered(scanning).try_for_each(|root| {
                caches.load(&root.path, root.reach != Reach::Shallow, &mut cache)
            })
        })?;
        Ok(cache)
    }

    fn walk(&self, scanning: &mut [Scanning], cache: &CachedFolders, pass: Pass) {
        let waits = |one: &&mut Scanning| match pass {
            Pass::WorkingFiles => one.is_entered(),
            Pass::TheRest => one.folder.is_some(),
        };
        let waiting: Vec<_> = scanning.iter_mut().filter(waits).collect();
        if waiting.is_empty() {
            return;
        }
        let settings = self.store.settings();
        let yard = settings.shelter().parent().map(Path::to_owned);
        let own_folders: Vec<PathBuf> = yard.into_iter().chain([settings.home.clone()]).collect();
        let deadline = walk_deadline(&self.budget);
        let patient_deadline = walk_deadline(&self.patient_budget);
        let started_ns = disk::now_ns();
        let moment = self.moment;
        let ignores = &self.ignores;
        let tracked_build_folders = &self.tracked_build_folders;
        let walk_one = |one: &mut Scanning| {
            let Root { path, reach, node } = &mut *one.root;
            let is_vetted = moment == Moment::Before && *reach == Reach::Likely;
            let walk = Walk {
                settings,
                own_folders: &own_folders,
                cache,
                ignores,
                tracked_build_folders,
                root: path,
                reach: *reach,
                started_ns,
                deadline: if reach.is_named() {
                    patient_deadline
                } else {
                    deadline
                },
                most_entries: if is_vetted { LIKELY_ENTRIES } else { u64::MAX },
                puts_off: pass == Pass::WorkingFiles && !is_vetted,
                tally: &one.tally,
            };
            if let Some(folder) = &mut one.folder {
                return walk.catch_up(folder);
            }
            if let (Some(node), Ok((parent, name))) = (node, disk::open_parent(path)) {
                let place = root_place(path, *reach, settings);
                one.folder = walk.enter(parent.as_fd(), name, path.clone(), node, place);
            }
        };
        disk::on_workers(|| waiting.into_par_iter().for_each(walk_one));
    }

    fn read(
        &self,
        scanning: &mut [Scanning],
        batch: &Batch,
        large_read: &Mutex<Vec<LargeFile>>,
        pass: Pass,
    ) -> Result<()> {
        let cached = scanning
            .iter()
            .map(|one| one.tally.large_bytes_cached.load(Relaxed));
        let taken = cached.sum::<u64>() + self.bytes_read();
        let mut jobs = Vec::new();
        for one in scanning.iter_mut().filter(|one| !one.is_hidden) {
            one.collect_jobs(&mut jobs, self.store.settings());
        }
        jobs.retain(|job| pass == Pass::TheRest || job.tier == Tier::Working);
        if jobs.is_empty() {
            return Ok(());
        }
        let has_large = jobs.iter().any(|job| job.node.size() >= HOLD_FROM);
        let share = |limit: u64| (limit / 2).max(SMALLEST_SHARE).saturating_sub(taken);
        let reader = Reader {
            batch,
            holdings: self.store.holdings(),
            moment: self.moment,
            doomed: &self.doomed,
            budget: &self.budget,
            patient_budget: &self.patient_budget,
            room: self
                .room
                .get_or_init(|| Allowance::of(Some(self.store.room()))),
            share: Allowance::of(self.store.settings().max_store_bytes.map(share)),
            bytes_read: &self.bytes_read,
            open_files: &self.open_files,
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

    fn finish(&mut self, scanning: &mut [Scanning], cache: &CachedFolders) -> Finished {
        let mut finished = Finished::default();
        finished.gaps = std::mem::take(&mut self.gaps);
        finished.shortfall = std::mem::take(&mut self.shortfall);
        for one in scanning {
            finished.add_root(one, cache, self.store.settings());
            if one.root.reach != Reach::Removed {
                let work_trees = one.tally.work_trees.get_mut();
                self.work_trees
                    .append(work_trees.unwrap_or_else(PoisonError::into_inner));
                let links = one.tally.links.get_mut();
                self.links
                    .append(links.unwrap_or_else(PoisonError::into_inner));
            }
        }
        self.gaps = std::mem::take(&mut finished.gaps);
        self.shortfall = std::mem::take(&mut finished.shortfall);
        finished
    }
}

/// A tree too large to list must leave time to save what was listed.
fn walk_deadline(budget: &Budget) -> Option<Instant> {
    Some(Instant::now() + budget.time_left()?.mul_f32(0.6))
}

fn entered<'s>(scanning: &'s [Scanning]) -> impl Iterator<Item = &'s Root> {
    scanning
        .iter()
        .filter(|one| one.is_entered())
        .map(|one| &*one.root)
}

/// `None` if nothing is there under exactly that name.
fn look_at(root: &Root, spellings: &Spellings) -> io::Result<Option<Node>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    let look = || {
        let (parent, name) = disk::open_parent(&root.path)?;
        let found = disk::stat_at(&parent, name)?;
        let Some(mut node) = found.filter(|_| spellings.is_exact(&root.path)) else {
            return Ok(None);
        };
        if node.is_link() {
            node.body = disk::read_link(&parent, name);
        } else if node.is_folder() && root.reach == Reach::Entry {
            node.body = Node::new_folder().body;
            let folder = disk::open_child(&parent, name);
            node.xattrs = folder
                .map(|folder| disk::read_xattrs(&folder))
                .unwrap_or_default();
        }
        Ok(Some(node))
    };
    look().or_else(|error: io::Error| match error.kind() {
        NotFound | NotADirectory | InvalidFilename => Ok(None),
        _ => Err(error),
    })
}

impl Root {
    /// The entry at a path as it is now. A folder is not entered, and a file is not read.
    pub(crate) fn entry_at(path: PathBuf, spellings: &Spellings) -> io::Result<Self> {
        let mut root = Self {
            path,
            reach: Reach::Entry,
            node: None,
        };
        root.node = look_at(&root, spellings)?;
        Ok(root)
    }
}

impl<'r> Scanning<'r> {
    fn of(root: &'r mut Root, spellings: &Spellings) -> Self {
        let is_hidden = look_at(root, spellings)
            .map(|node| root.node = node)
            .is_err();
        Self {
            root,
            folder: None,
            tally: Tally::default(),
            is_hidden,
        }
    }

    fn is_entered(&self) -> bool {
        let is_folder = self.root.node.as_ref().is_some_and(Node::is_folder);
        is_folder && !self.is_hidden && self.root.reach != Reach::Entry
    }

    fn collect_jobs<'j>(&'j mut self, jobs: &mut Vec<Job<'j>>, settings: &Settings) {
        let Root { path, reach, node } = &mut *self.root;
        if let Some(folder) = &mut self.folder {
            return Job::collect(folder, *reach, jobs);
        }
        if let Some(node) = node.as_mut().filter(|node| Job::is_wanted(node))
            && let Some((folder, name)) = path.parent().zip(path.file_name())
        {
            jobs.push(Job {
                folder,
                name,
                node,
                tier: root_place(path, *reach, settings).tier,
                reach: *reach,
            });
        }
    }

    fn drop_if_large(&mut self, settings: &Settings) {
        let mut jobs = Vec::new();
        self.collect_jobs(&mut jobs, settings);
        let bytes: u64 = jobs.iter().map(|job| job.node.size()).sum();
        if bytes > LIKELY_BYTES || self.tally.entries.load(Relaxed) > LIKELY_ENTRIES {
            self.folder = None;
            self.is_hidden = true;
            self.tally = Tally::default();
        }
    }
}
