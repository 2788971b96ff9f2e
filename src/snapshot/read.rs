//! Saving the files that the cache could not vouch for, hardest to replace first, within the budget.

mod versions;

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;

use super::Reach;
use super::budget::{Allowance, Budget};
use super::keeping::{self, Case, HOLD_FROM, Way};
use super::place::Tier;
use super::scan::Moment;
use super::walk::Folder;
use crate::disk::{self, CHUNK, OpenFiles};
use crate::model::{Body, GapCause, Hash, Node, Stamp, Timestamp};
use crate::resources::git;
use crate::store::LargeFile;
use crate::store::content::{Batch, Holder, Holdings};
use versions::Versions;

/// One file to save. Its node is replaced by the result.
pub(super) struct Job<'a> {
    pub folder: &'a Path,
    pub name: &'a OsStr,
    pub node: &'a mut Node,
    pub tier: Tier,
    pub reach: Reach,
}

impl<'a> Job<'a> {
    pub(super) fn is_wanted(node: &Node) -> bool {
        node.is_file() && node.unsaved() == Some(GapCause::OutOfTime)
    }

    pub(super) fn collect(folder: &'a mut Folder, reach: Reach, jobs: &mut Vec<Self>) {
        let mut pending = vec![folder];
        while let Some(folder) = pending.pop() {
            let wanted = folder
                .entries
                .iter_mut()
                .filter(|(_, node)| Self::is_wanted(node));
            jobs.extend(wanted.map(|(name, node)| Job {
                folder: &folder.path,
                name: OsStr::from_bytes(name),
                node,
                tier: folder.place.tier,
                reach,
            }));
            pending.extend(folder.below.iter_mut().map(|(_, folder)| folder));
        }
    }

    /// One of the few files in a git folder that are not objects.
    fn is_gits_own(&self) -> bool {
        self.tier == Tier::Working
            && (self.folder.ends_with(".git") || git::is_inside_git_dir(self.folder))
    }

    fn path(&self) -> PathBuf {
        self.folder.join(self.name)
    }
}

pub(super) struct Reader<'a> {
    pub batch: &'a Batch,
    pub holdings: &'a Holdings,
    pub moment: Moment,
    /// All that the command names, in which nothing may be held.
    pub doomed: &'a [PathBuf],
    pub budget: &'a Budget,
    pub patient_budget: &'a Budget,
    /// The space on the store's disk.
    pub room: &'a Allowance,
    /// What large files that no command names may still take of the store.
    pub share: Allowance,
    pub bytes_read: &'a AtomicU64,
    pub open_files: &'a OnceLock<OpenFiles>,
    pub large_known: Vec<LargeFile>,
    pub large_read: &'a Mutex<Vec<LargeFile>>,
}

/// What the files of one folder share.
struct Neighbourhood<'a> {
    folder: OwnedFd,
    holder: &'a dyn Fn() -> Option<Arc<Holder>>,
    amount: Amount,
}

/// How much the command unlinks in all.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Amount {
    QuickToCopy,
    Bulk,
}

/// Whether these files are read sooner than a thread starts or wakes.
fn is_too_little_to_share(jobs: &[Job]) -> bool {
    const FEW: usize = 16;
    let bytes = || jobs.iter().map(|job| job.node.size()).sum::<u64>();
    jobs.len() == 1 || jobs.len() <= FEW && bytes() <= CHUNK
}

impl Reader<'_> {
    pub(super) fn read_all(&self, mut jobs: Vec<Job>) {
        const LONGEST_RUN: usize = 128;
        let unlinked = jobs.iter().filter(|job| job.reach.is_unlinked());
        let is_bulk = !keeping::is_quick_to_copy(unlinked.map(|job| &*job.node));
        let amount = if is_bulk {
            Amount::Bulk
        } else {
            Amount::QuickToCopy
        };
        // Files that need no reading stay in the order of the walk, so that neighbours share their folder's handle.
        let weight = |job: &Job| match job.node.size() {
            size if size <= CHUNK || is_bulk && job.reach == Reach::Removed => 0,
            size => size,
        };
        let rank = |job: &Job| (job.tier, weight(job));
        if !jobs.is_sorted_by_key(rank) {
            jobs.sort_by_key(rank);
        }
        let same_class = |one: &Job, next: &Job| {
            one.tier == next.tier && (weight(one) > 0) == (weight(next) > 0)
        };
        let together =
            |one: &Job, next: &Job| weight(next) == 0 && std::ptr::eq(one.folder, next.folder);
        // Each class ends before the next begins, or a thread that is ahead would spend what a slower one still needs.
        for class in jobs.chunk_by_mut(same_class) {
            let is_little = is_too_little_to_share(class);
            let runs = class
                .chunk_by_mut(together)
                .flat_map(|run| run.chunks_mut(LONGEST_RUN));
            let read = |run| self.read_run(run, amount);
            if is_little {
                runs.for_each(read);
            } else {
                disk::on_workers(|| runs.par_bridge().for_each(read));
            }
        }
    }

    fn read_run(&self, jobs: &mut [Job], amount: Amount) {
        let path = jobs[0].folder;
        if self.budget.is_late() && self.patient_budget.is_late() {
            return;
        }
        let Ok(folder) = disk::open_folder(path) else {
            return jobs
                .iter_mut()
                .for_each(|job| job.node.body = Body::Unsaved(GapCause::Unreadable));
        };
        let holder = LazyCell::new(|| self.holdings.holder_for(path, self.doomed));
        let neighbourhood = Neighbourhood {
            folder,
            holder: &|| (*holder).clone(),
            amount,
        };
        for job in jobs {
            match self.save(&neighbourhood, job) {
                Ok(node) => *job.node = node,
                Err(why) => job.node.body = Body::Unsaved(why),
            }
        }
    }

    fn save(&self, around: &Neighbourhood, job: &Job) -> Result<Node, GapCause> {
        let held = self.holdings.held_already(job.node);
        if let Some(held) = held.as_ref().filter(|_| self.is_held_for_this_command(job)) {
            return Ok(held.clone());
        }
        let mut why = GapCause::OutOfTime;
        for way in keeping::ways(self.case_of(around, job, held.as_ref().unwrap_or(job.node))) {
            let saved = match way {
                Way::Hold => self.hold(around, job).ok_or(why),
                Way::Copy => self.copy(&around.folder, job, self.budget),
                Way::CopyPatiently => self.copy(&around.folder, job, self.patient_budget),
            };
            match saved {
                Ok(_) => return saved,
                // That limit is on how many files are taken in, in whichever way.
                Err(GapCause::TooManyFiles) if around.amount == Amount::QuickToCopy => {
                    return saved;
                }
                Err(cause) => why = cause,
            }
        }
        Err(why)
    }

    /// Afterwards it is a file that survived or was moved. Before, the project holds a named target.
    fn is_held_for_this_command(&self, job: &Job) -> bool {
        if job.reach.is_named() {
            return self.moment == Moment::After;
        }
        let path = job.path();
        self.doomed.iter().any(|doomed| path.starts_with(doomed))
    }

    fn case_of(&self, around: &Neighbourhood, job: &Job, node: &Node) -> Case {
        let reach = match job.reach {
            reach if self.moment == Moment::After && reach.is_named() => Reach::Entry,
            reach => reach,
        };
        let is_in_bulk = around.amount == Amount::Bulk && reach.is_unlinked() && !job.is_gits_own();
        let is_bulky = node.size() >= HOLD_FROM || is_in_bulk;
        let is_open = || self.may_be_open_to_write(&around.folder, job);
        Case {
            reach,
            tier: job.tier,
            is_bulky,
            has_another_way_in: node.is_linked() || is_bulky && reach.is_unlinked() && is_open(),
            is_read_only: node.is_read_only(),
        }
    }

    /// Asking about one file is quicker than listing all that are open, and asking about thousands is not.
    fn may_be_open_to_write(&self, folder: &OwnedFd, job: &Job) -> bool {
        if job.node.size() >= HOLD_FROM
            && let Some(has_a_writer) = disk::has_a_writer(folder, job.name)
        {
            return has_a_writer;
        }
        let open_files = self.open_files.get_or_init(OpenFiles::now);
        open_files.may_include(&job.path())
    }

    fn hold(&self, around: &Neighbourhood, job: &Job) -> Option<Node> {
        // The link that git's pack gets in the store must not become a folder on another disk.
        let holder = if job.reach.is_named() {
            (around.holder)()?
        } else {
            self.holdings.own()?
        };
        holder.hold(&around.folder, job.name, job.node)
    }

    fn copy(&self, folder: &OwnedFd, job: &Job, budget: &Budget) -> Result<Node, GapCause> {
        const TRIES: usize = 3;
        if budget.is_late() {
            return Err(GapCause::OutOfTime);
        }
        let open = || disk::open_file(folder, job.name).map_err(|_| GapCause::Unreadable);
        let (mut file, mut node) = open()?;
        if node.size() >= HOLD_FROM {
            if let Some(known) = self.earlier_copy(job, &node)? {
                return Ok(known);
            }
            if !node.settled {
                // Far cheaper than reading it all again at the next hook.
                std::thread::sleep(disk::TICK);
                (file, node) = open()?;
            }
        }
        self.spend(&file, &node, job, budget)?;
        for attempt in 1..=TRIES {
            let saved = self.save_content(&file, node.size(), job, budget);
            let kept_still = disk::stat_open(&file).is_ok_and(|after| after.stamp == node.stamp);
            let is_last = kept_still || attempt == TRIES || node.size() >= HOLD_FROM;
            match saved {
                Ok((hash, added)) if is_last => {
                    node.body = Body::File(hash);
                    node.settled &= kept_still;
                    self.remember(job, &node, added);
                    return Ok(node);
                }
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    self.remember(job, &node, None);
                    return Err(GapCause::OutOfTime);
                }
                Err(error) if disk::is_full(&error) => return Err(GapCause::NoRoom),
                Err(_) if is_last => break,
                _ => (file, node) = open()?,
            }
        }
        Err(GapCause::Unreadable)
    }

    /// Gives the hash and, if the file was cut into pieces, the bytes of those that were new.
    fn save_content(
        &self,
        file: &File,
        size: u64,
        job: &Job,
        budget: &Budget,
    ) -> io::Result<(Hash, Option<u64>)> {
        let versions = (size >= HOLD_FROM).then(|| self.versions_of(job));
        if let Some(versions) = versions.filter(|versions| versions.are_best_cut(size)) {
            let last = versions.0.last().and_then(|last| last.hash.as_ref());
            let cut = self
                .batch
                .save_in_pieces(file, size, last, budget.deadline)?;
            return Ok((cut.hash, Some(cut.added)));
        }
        Ok((self.batch.save_file(file, size, budget.deadline)?, None))
    }

    fn versions_of(&self, job: &Job) -> Versions<'_> {
        let path = job.path();
        let is_saved_version = |known: &&LargeFile| known.path == path && known.hash.is_some();
        Versions(self.large_known.iter().filter(is_saved_version).collect())
    }

    fn spend(&self, file: &File, node: &Node, job: &Job, budget: &Budget) -> Result<(), GapCause> {
        /// What a file's rows take in the database and its log.
        const OVERHEAD: u64 = 512;
        let bytes = match node.sparse.then(|| file.metadata()) {
            Some(Ok(found)) => found.blocks() * 512,
            _ => node.size(),
        };
        if bytes > CHUNK && !job.reach.is_named() {
            self.share.take(bytes, GapCause::OverShare)?;
        }
        // Git's few files of its own do not take the place of the user's.
        budget
            .files
            .take(u64::from(!job.is_gits_own()), GapCause::TooManyFiles)?;
        budget.bytes.take(bytes, GapCause::TooManyBytes)?;
        self.room.take(bytes + OVERHEAD, GapCause::NoRoom)?;
        self.bytes_read.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// A large file's copy from an earlier snapshot. An error says why it is not worth reading.
    fn earlier_copy(&self, job: &Job, node: &Node) -> Result<Option<Node>, GapCause> {
        let earlier = self
            .large_known
            .iter()
            .find(|known| known.stamp == node.stamp);
        if let Some(hash) = earlier.and_then(|earlier| earlier.hash) {
            return Ok(Some(Node {
                body: Body::File(hash),
                ..node.clone()
            }));
        }
        if job.reach.is_named() {
            return Ok(None);
        }
        if earlier.is_some_and(LargeFile::is_recent) {
            return Err(GapCause::OutOfTime);
        }
        if self.versions_of(job).are_churning(node.size()) {
            Err(GapCause::Churning)
        } else {
            Ok(None)
        }
    }

    fn remember(&self, job: &Job, node: &Node, added: Option<u64>) {
        if node.size() < HOLD_FROM {
            return;
        }
        // A stamp that cannot vouch for the hash still counts as a copy that was made.
        let inode = if node.settled { node.stamp.inode } else { 0 };
        let file = LargeFile {
            stamp: Stamp {
                inode,
                ..node.stamp
            },
            path: job.path(),
            hash: node.content(),
            at: Timestamp::now(),
            added,
        };
        let mut read = self
            .large_read
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        read.push(file);
    }
}
