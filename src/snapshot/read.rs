//! Reading the files that the cache could not vouch for, hardest to replace first, within the budget.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use rayon::prelude::*;

use super::Reach;
use super::walk::{Folder, Tier};
use crate::disk::{self, CHUNK};
use crate::model::{Body, GapCause, Node, Timestamp};
use crate::resources::git;
use crate::store::LargeFile;
use crate::store::Store;
use crate::store::content::{Batch, HOLD_FROM, Holder};

/// A file this large that no command names is read again only until its copies of the last hour reach [`CHURN_BYTES`].
const CHURN_FROM: u64 = 64 << 20;
const CHURN_BYTES: u64 = 1 << 30;

/// An amount that threads draw on.
pub(super) struct Allowance(AtomicU64);

impl Allowance {
    pub(super) fn of(limit: Option<u64>) -> Self {
        Self(AtomicU64::new(limit.unwrap_or(u64::MAX)))
    }

    fn take(&self, amount: u64, otherwise: GapCause) -> Result<(), GapCause> {
        self.0
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(amount))
            .map(drop)
            .map_err(|_| otherwise)
    }
}

pub(super) struct Budget {
    pub deadline: Option<Instant>,
    files: Allowance,
    bytes: Allowance,
    room: OnceLock<Allowance>,
    pub bytes_read: AtomicU64,
}

impl Budget {
    pub(super) fn new(store: &Store, deadline: Option<Instant>) -> Self {
        let (files, bytes) = (
            Allowance::of(store.settings().max_files),
            Allowance::of(store.settings().max_bytes),
        );
        Self {
            deadline,
            files,
            bytes,
            room: OnceLock::new(),
            bytes_read: AtomicU64::new(0),
        }
    }

    /// Looks at the disk only once there is something to write to it.
    pub(super) fn measure_room(&self, store: &Store) {
        const FOR_THE_JOURNAL: u64 = 1 << 20;
        let above_floor = |free: u64| {
            free.saturating_sub(store.settings().min_free_bytes)
                .saturating_sub(FOR_THE_JOURNAL)
        };
        self.room
            .get_or_init(|| Allowance::of(disk::free_bytes(store.dir()).ok().map(above_floor)));
    }

    fn spend(&self, files: u64, bytes: u64) -> Result<(), GapCause> {
        /// What a file's rows take in the database and its log.
        const OVERHEAD: u64 = 512;
        self.files.take(files, GapCause::TooManyFiles)?;
        self.bytes.take(bytes, GapCause::TooManyBytes)?;
        self.room
            .get()
            .map_or(Ok(()), |room| room.take(bytes + OVERHEAD, GapCause::NoRoom))?;
        self.bytes_read.fetch_add(bytes, Relaxed);
        Ok(())
    }
}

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
        while let Some(Folder {
            path,
            place,
            entries,
            below,
            ..
        }) = pending.pop()
        {
            let wanted = entries.iter_mut().filter(|(_, node)| Self::is_wanted(node));
            let folder = &**path;
            jobs.extend(wanted.map(|(name, node)| Job {
                folder,
                name: OsStr::from_bytes(name),
                node,
                tier: place.tier,
                reach,
            }));
            pending.extend(below.iter_mut().map(|(_, folder)| folder));
        }
    }
}

pub(super) struct Reader<'a> {
    pub batch: &'a Batch,
    pub holder: Holder,
    pub salt: i64,
    pub budget: &'a Budget,
    /// What large files that no command names may still take of the store.
    pub share: Allowance,
    pub large_known: Vec<LargeFile>,
    pub large_read: &'a Mutex<Vec<LargeFile>>,
}

impl Reader<'_> {
    pub(super) fn read_all(&self, mut jobs: Vec<Job>) {
        // Small files stay in the order of the walk, so that neighbours share their folder's handle.
        jobs.sort_by_key(|job| {
            (
                job.tier,
                if job.node.stamp.size > CHUNK {
                    job.node.stamp.size
                } else {
                    0
                },
            )
        });
        let together = |one: &Job, next: &Job| {
            next.node.stamp.size <= CHUNK && std::ptr::eq(one.folder, next.folder)
        };
        // Each rank ends before the next begins, or a thread that is ahead would spend what a slower one still needs.
        let rank = |job: &Job| (job.tier, job.node.stamp.size > CHUNK);
        for ranked in jobs.chunk_by_mut(|one, next| rank(one) == rank(next)) {
            let runs = ranked
                .chunk_by_mut(together)
                .flat_map(|run| run.chunks_mut(64));
            disk::on_workers(|| runs.par_bridge().for_each(|run| self.read_run(run)));
        }
    }

    fn read_run(&self, jobs: &mut [Job]) {
        let folder = disk::open_folder(jobs[0].folder);
        for job in jobs {
            if self
                .budget
                .deadline
                .is_some_and(|deadline| Instant::now() > deadline)
            {
                return;
            }
            match folder
                .as_ref()
                .map_err(|_| GapCause::Unreadable)
                .and_then(|folder| self.read(folder, job))
            {
                Ok(node) => *job.node = node,
                Err(why) => job.node.body = Body::Unsaved(why),
            }
        }
    }

    fn read(&self, folder: &OwnedFd, job: &Job) -> Result<Node, GapCause> {
        const TRIES: usize = 3;
        let open = || disk::open_file(folder, job.name).map_err(|_| GapCause::Unreadable);
        let (mut file, mut node) = open()?;
        if node.stamp.size >= HOLD_FROM {
            if let Some(kept) = self.without_reading(folder, job, &node)? {
                return Ok(kept);
            }
            if !node.settled {
                // Far cheaper than reading it all again at the next hook.
                std::thread::sleep(disk::TICK);
                (file, node) = open()?;
            }
        }
        self.spend(&file, &node, job)?;
        for attempt in 1..=TRIES {
            let saved = self
                .batch
                .save_file(&file, node.stamp.size, self.budget.deadline);
            let held_still = disk::stat_open(&file).is_ok_and(|after| after.stamp == node.stamp);
            let is_last = held_still || attempt == TRIES || node.stamp.size >= HOLD_FROM;
            match saved {
                Ok(hash) if is_last => {
                    (node.body, node.settled) = (Body::File(hash), node.settled && held_still);
                    self.remember(job, &node);
                    return Ok(node);
                }
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    self.remember(job, &node);
                    return Err(GapCause::OutOfTime);
                }
                Err(error) if disk::is_full(&error) => return Err(GapCause::NoRoom),
                Err(_) if is_last => break,
                _ => (file, node) = open()?,
            }
        }
        Err(GapCause::Unreadable)
    }

    fn spend(&self, file: &File, node: &Node, job: &Job) -> Result<(), GapCause> {
        let on_disk = || {
            file.metadata()
                .map_or(node.stamp.size, |found| found.blocks() * 512)
        };
        let bytes = if node.sparse {
            on_disk()
        } else {
            node.stamp.size
        };
        if bytes > CHUNK && !job.reach.is_named() {
            self.share.take(bytes, GapCause::OverShare)?;
        }
        // Git's few files of its own do not take the place of the user's.
        let is_gits_own = job.tier == Tier::Working
            && (job.folder.ends_with(".git") || git::is_inside_git_dir(job.folder));
        self.budget.spend(u64::from(!is_gits_own), bytes)
    }

    /// Deals with a large file in one of the ways that cost nothing, if one applies.
    fn without_reading(
        &self,
        folder: &OwnedFd,
        job: &Job,
        node: &Node,
    ) -> Result<Option<Node>, GapCause> {
        let path = job.folder.join(job.name);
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
        let held = match job.reach {
            Reach::Removed => {
                let has_no_other_way_in =
                    || !node.linked && !disk::OpenFiles::now().may_include(&path);
                self.holder
                    .hold(folder, job.name, node, self.salt, has_no_other_way_in)
            }
            Reach::WorkTree | Reach::Folder
                if job.tier == Tier::GitObjects && node.mode & 0o222 == 0 =>
            {
                self.holder.hold(folder, job.name, node, 0, || true)
            }
            _ => None,
        };
        if held.is_some() || job.reach.is_named() {
            return Ok(held);
        }
        if earlier.is_some_and(LargeFile::is_recent) {
            return Err(GapCause::OutOfTime);
        }
        let copies = self
            .large_known
            .iter()
            .filter(|known| known.path == path && known.is_recent());
        let copied: u64 = copies.map(|known| known.stamp.size).sum();
        let is_churning = !node.sparse
            && node.stamp.size >= CHURN_FROM
            && copied > 0
            && copied + node.stamp.size > CHURN_BYTES;
        if is_churning {
            Err(GapCause::Churning)
        } else {
            Ok(None)
        }
    }

    fn remember(&self, job: &Job, node: &Node) {
        if node.stamp.size >= HOLD_FROM {
            // A stamp that cannot vouch for the hash still counts as a copy that was made.
            let stamp = crate::model::Stamp {
                inode: if node.settled { node.stamp.inode } else { 0 },
                ..node.stamp
            };
            let file = LargeFile {
                stamp,
                path: job.folder.join(job.name),
                hash: node.content(),
                at: Timestamp::now(),
                added: None,
            };
            self.large_read
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(file);
        }
    }
}
