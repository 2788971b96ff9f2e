//! One scan of a group of roots: walk, read, then store the listings and bring the cache up to date.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::budget::{Allowance, Budget};
use super::finish::{Finished, Shortfall};
use super::ignored::Ignores;
use super::keeping::HOLD_FROM;
use super::place::{Tier, root_place};
use super::read::Reader;
use super::scanning::{LIKELY_ENTRIES, Scanning};
use super::tally::Tally;
use super::walk::Walk;
use super::watched::{Hints, Watched};
use super::watcher::Pace;
use super::{Reach, Root};
use crate::disk::{self, OpenFiles, Spellings};
use crate::model::{Gap, GapCause};
use crate::store::Store;
use crate::store::content::Batch;
use crate::store::{CachedFolders, LargeFile};
use crate::text::visible_path;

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
    /// Comes before those two, and enters only the folders that a hint names.
    Hinted,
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
    pub pace: Pace,
    pub hints: Hints,
    /// How many entries of a root may be in folders that are not cached.
    pub most_new_entries: u64,
    /// Of projects only.
    pub entries_walked: u64,
    /// The projects whose next scan a warm-up would make quicker or more complete.
    pub cold_projects: Vec<PathBuf>,
    moment: Moment,
    room: OnceLock<Allowance>,
    open_files: OnceLock<OpenFiles>,
    bytes_read: AtomicU64,
    pub ignores: Ignores,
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
            pace: Pace::Hurried,
            hints: Hints::Follow,
            most_new_entries: u64::MAX,
            entries_walked: 0,
            cold_projects: Vec::new(),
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
        let mut hints = self.hints;
        loop {
            let mut scanning = self.begin(roots, hints)?;
            let finished = self.save(&mut scanning)?;
            if !scanning.iter().any(Scanning::has_met_a_new_link) {
                self.adopt(finished, &mut scanning);
                return Ok(scanning.iter().map(|one| !one.is_hidden).collect());
            }
            hints = Hints::Ignore;
        }
    }

    fn begin<'r>(&mut self, roots: &'r mut [Root], hints: Hints) -> Result<Vec<Scanning<'r>>> {
        let spellings = Spellings::default();
        let mut scanning = Vec::new();
        for root in roots {
            let contact = self.ask_watcher(root, hints)?;
            if contact.watched().is_some() {
                // Rules that were read before the answer may be older than it.
                self.ignores = Ignores::default();
            }
            scanning.push(Scanning::of(root, contact, &spellings));
        }
        Ok(scanning)
    }

    fn save(&self, scanning: &mut [Scanning]) -> Result<Finished> {
        self.walk(scanning, &CachedFolders::new(), Pass::Hinted);
        let cache = self.load_cache(scanning)?;
        let batch = self.store.contents().batch();
        let large_read = Mutex::default();
        for pass in [Pass::WorkingFiles, Pass::TheRest] {
            self.walk(scanning, &cache, pass);
            if pass == Pass::WorkingFiles && self.moment == Moment::Before {
                let guesses = scanning
                    .iter_mut()
                    .filter(|one| one.root.reach == Reach::Likely);
                guesses.for_each(|guess| guess.drop_if_large(self.store.settings()));
            }
            self.read(scanning, &batch, &large_read, pass)?;
        }
        self.store.holdings().sync()?;
        let finished = self.finish(scanning, &cache);
        let baselines = self.next_baselines(scanning);
        let large_read = large_read
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let is_as_cached = finished.is_as_cached()
            && baselines.is_empty()
            && batch.is_empty()
            && large_read.is_empty();
        let entered = scanning.iter().filter(|one| one.is_entered());
        let roots: Vec<&Path> = entered.map(|one| one.root.path.as_path()).collect();
        // The roots are noted as in use once for each command, before it runs.
        if is_as_cached && (roots.is_empty() || self.moment == Moment::After) {
            return Ok(finished);
        }
        if !is_as_cached && scanning.iter().any(|one| one.tally.is_many()) {
            self.store.prepare_for_bulk()?;
        }
        batch.commit(self.store, || {
            let caches = self.store.caches();
            finished.store_in(self.store)?;
            baselines
                .iter()
                .try_for_each(|next| next.store_in(self.store))?;
            large_read
                .iter()
                .try_for_each(|file| caches.add_large_file(file))?;
            roots.iter().try_for_each(|root| caches.touch_root(root))
        })?;
        Ok(finished)
    }

    /// Of a hinted root, only what is below the folders that the hint could not vouch for is loaded.
    fn load_cache(&self, scanning: &mut [Scanning]) -> Result<CachedFolders> {
        let mut cache = CachedFolders::new();
        let mut trees = Vec::new();
        let mut tops = Vec::new();
        for one in scanning.iter_mut().filter(|one| one.is_entered()) {
            match one.contact.take_listings() {
                Some(listings) => cache.extend(listings),
                None if one.root.reach == Reach::Shallow => tops.push(one.root.path.clone()),
                None => trees.push(one.root.path.clone()),
            }
            one.folder
                .iter()
                .for_each(|folder| folder.add_put_off(&mut trees));
        }
        if trees.is_empty() && tops.is_empty() {
            return Ok(cache);
        }
        let caches = self.store.caches();
        if let Some(first) = trees.first()
            && (trees.len() > 1 || caches.has_many_below(first)?)
        {
            disk::start_workers();
            self.store.prepare_for_bulk()?;
        }
        self.store.read(|| {
            tops.iter()
                .try_for_each(|top| caches.load_folder(top, &mut cache))?;
            trees
                .iter()
                .try_for_each(|tree| caches.load_tree(tree, &mut cache))
        })?;
        Ok(cache)
    }

    fn walk(&self, scanning: &mut [Scanning], cache: &CachedFolders, pass: Pass) {
        let waits = |one: &&mut Scanning| match pass {
            Pass::Hinted => one.is_hinted(),
            Pass::WorkingFiles if !one.is_hinted() => one.is_entered(),
            Pass::WorkingFiles | Pass::TheRest => one.folder.is_some(),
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
        let most_new_entries = self.most_new_entries;
        let ignores = &self.ignores;
        let tracked_build_folders = &self.tracked_build_folders;
        let walk_one = |one: &mut Scanning| {
            let Root { path, reach, node } = &mut *one.root;
            let is_vetted = moment == Moment::Before && *reach == Reach::Likely;
            let hint = one.contact.hint().filter(|_| pass == Pass::Hinted);
            let walk = Walk {
                settings,
                own_folders: &own_folders,
                cache: hint.map_or(cache, |hint| &hint.listings),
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
                most_new_entries: if is_vetted {
                    u64::MAX
                } else {
                    most_new_entries
                },
                puts_off: pass == Pass::WorkingFiles && !is_vetted,
                tally: &one.tally,
                watched: one.contact.watched(),
                hint,
            };
            if let Some(folder) = &mut one.folder {
                return walk.catch_up(folder);
            }
            if let (Some(node), Ok((parent, name))) = (node, disk::open_parent(path)) {
                let place = root_place(path, *reach, settings);
                one.folder = walk.enter(parent.as_fd(), name, path.clone(), node, place);
            }
            let kept = one.contact.watched().map(Watched::kept_remarks);
            kept.iter()
                .flatten()
                .for_each(|remark| one.tally.note_kept(remark));
        };
        disk::share_out(waiting, walk_one);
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

    fn finish(&self, scanning: &mut [Scanning], cache: &CachedFolders) -> Finished {
        let mut finished = Finished::default();
        finished.gaps.clone_from(&self.gaps);
        finished.shortfall.clone_from(&self.shortfall);
        for one in scanning {
            finished.add_root(one, cache, self.store.settings());
        }
        finished
    }

    /// Takes over what a scan has found besides its trees.
    fn adopt(&mut self, finished: Finished, scanning: &mut [Scanning]) {
        self.gaps = finished.gaps;
        self.shortfall = finished.shortfall;
        for one in scanning {
            let Tally {
                work_trees, links, ..
            } = &mut one.tally;
            if one.root.reach != Reach::Removed {
                self.work_trees
                    .append(work_trees.get_mut().unwrap_or_else(PoisonError::into_inner));
            }
            self.links
                .append(links.get_mut().unwrap_or_else(PoisonError::into_inner));
            if one.root.reach.is_project() {
                self.note_project(one);
            }
        }
    }
}

/// A tree too large to list must leave time to save what was listed.
fn walk_deadline(budget: &Budget) -> Option<Instant> {
    Some(Instant::now() + budget.time_left()?.mul_f32(0.6))
}
