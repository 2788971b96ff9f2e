//! Erasing old history, and giving its space back.
//!
//! The long work (marking, repacking) runs beside hooks and restores. Only deleting needs the store to itself, and just
//! before it does, whatever has been recorded meanwhile is marked too.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::marks::Marks;
use super::status::usage;
use crate::disk::{self, CHUNK};
use crate::model::{ActionId, Hash, Timestamp};
use crate::store::content::Entry;
use crate::store::journal::{Revision, markers};
use crate::store::{Store, shelter};

const HOUR: Duration = Duration::from_hours(1);
const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
const PATIENCE: Duration = Duration::from_secs(20);
const ACTION_BYTES: u64 = 400;
/// In the store: its size after the last cleanup.
const LAST_SIZE: &str = "size-after-cleanup";

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Cleanup {
    pub actions_erased: usize,
    pub bytes_freed: u64,
}

/// What a cleanup would erase. Making one changes nothing.
pub(crate) struct CleanupPlan<'a> {
    store: &'a Store<'a>,
    cutoff: Timestamp,
    actions: Vec<ActionId>,
    cached_folders: Vec<PathBuf>,
    marks: Marks<'a>,
    objects: Vec<Entry>,
    pages: Vec<(Hash, u64)>,
    revision: Revision,
    /// Leave no byte of what is erased behind, however little space that gains.
    is_thorough: bool,
    _lock: File,
}

fn cutoff_for(now: Timestamp, keep_days: Option<u64>) -> Timestamp {
    keep_days.map_or(Timestamp::MIN, |days| {
        now - (24 * HOUR).saturating_mul(days.try_into().unwrap_or(u32::MAX))
    })
}

/// The automatic cleanup. It does nothing unless something has expired or the store has grown.
pub(crate) fn clean_up_if_due(store: &Store) -> Result<()> {
    let settings = store.settings();
    let last: u64 = std::fs::read_to_string(store.dir().join(LAST_SIZE))
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(0);
    let (size, cutoff) = (
        usage(store.dir()),
        cutoff_for(store.journal().now()?, settings.keep_days),
    );
    let has_grown = size > last + (last / 8).max(8 << 20)
        || settings.max_store_bytes.is_some_and(|limit| size > limit);
    if has_grown
        || store
            .journal()
            .candidates()?
            .iter()
            .any(|action| !action.must_stay && action.heard_at < cutoff)
    {
        CleanupPlan::new(store, settings.keep_days)?.carry_out()?;
    }
    Ok(())
}

/// Erases one action now, with all content that nothing else needs.
pub(crate) fn forget(store: &Store, id: ActionId) -> Result<Cleanup> {
    let (journal, size_before) = (store.journal(), usage(store.dir()));
    ensure!(
        journal.action(id)?.pin.is_none(),
        "#{id} is pinned; `doover unpin {id}` releases it"
    );
    ensure!(
        !journal.must_stay(id)?,
        "a restore of #{id} is under way or unfinished; `doover undo` finishes it"
    );
    store.erase_thoroughly()?;
    store.write(|| {
        // A folder that has not been scanned since still vouches for the old content.
        let changes = journal.changes(id)?;
        let folders: BTreeSet<_> = changes
            .iter()
            .filter_map(|change| change.subject.file())
            .flat_map(|path| path.ancestors().take(2))
            .collect();
        folders
            .into_iter()
            .try_for_each(|folder| store.caches().drop_folder(folder))?;
        journal.forget(id)
    })?;
    markers::withdraw_notices(store.dir());
    crate::store::diagnostics::clear(store.dir());
    CleanupPlan {
        is_thorough: true,
        ..CleanupPlan::within(store, Timestamp::MIN, u64::MAX)?
    }
    .carry_out()?;
    Ok(Cleanup {
        actions_erased: 1,
        bytes_freed: size_before.saturating_sub(usage(store.dir())),
    })
}

impl<'a> CleanupPlan<'a> {
    /// `None` keeps actions of any age.
    pub(crate) fn new(store: &'a Store<'a>, keep_days: Option<u64>) -> Result<Self> {
        let settings = store.settings();
        ensure!(
            settings.faults.is_empty(),
            "nothing was erased, since a setting cannot be read: {}",
            settings.faults.join("; ")
        );
        // Going a little below the limit keeps the next few commands from setting off another cleanup.
        let limit = settings
            .max_store_bytes
            .filter(|limit| usage(store.dir()) > *limit)
            .map_or(u64::MAX, |limit| limit / 10 * 9);
        Self::within(store, cutoff_for(store.journal().now()?, keep_days), limit)
    }

    fn within(store: &'a Store<'a>, cutoff: Timestamp, limit: u64) -> Result<Self> {
        let lock = disk::private_file().open(store.dir().join("cleanup.lock"))?;
        store.aside(|| {
            disk::wait_for_lock(PATIENCE, || lock.try_lock())
                .context("another cleanup is under way")
        })?;
        let (journal, contents) = (store.journal(), store.contents());
        let (revision, objects, pages) = (
            journal.revision()?,
            contents.entries()?,
            contents.all_pages()?,
        );
        let size_on_disk = |entry: &Entry| {
            entry
                .pack
                .filter(|_| entry.size > CHUNK)
                .map_or(entry.size, |pack| contents.pack_size(pack))
        };
        let sizes = objects
            .iter()
            .map(|entry| (entry.hash, size_on_disk(entry)))
            .chain(pages.iter().copied());
        let marks = Marks::new(store, sizes.collect());
        let mut plan = Self {
            store,
            cutoff,
            actions: Vec::new(),
            cached_folders: Vec::new(),
            marks,
            objects,
            pages,
            revision,
            is_thorough: false,
            _lock: lock,
        };
        plan.choose(limit)?;
        Ok(plan)
    }

    /// Keeps things in the order of their worth until `limit` is reached: pins and the last hour whatever they take,
    /// then the caches in use, then older actions from the newest back, then idle caches.
    fn choose(&mut self, limit: u64) -> Result<()> {
        let (caches, hour_ago) = (self.store.caches(), self.store.journal().now()? - HOUR);
        let (certain, older): (Vec<_>, Vec<_>) = self
            .store
            .journal()
            .candidates()?
            .into_iter()
            .partition(|action| action.must_stay || action.heard_at >= hour_ago);
        let roots: HashMap<PathBuf, Timestamp> = caches.roots()?.into_iter().collect();
        let last_used = |folder: &PathBuf| {
            folder
                .ancestors()
                .filter_map(|above| roots.get(above).copied())
                .max()
                .filter(|_| folder.is_dir() || folder.as_os_str().len() > 1000)
        };
        let (busy, idle): (Vec<_>, Vec<_>) = caches
            .folders()?
            .into_iter()
            .map(|(folder, listing)| (last_used(&folder), folder, listing))
            .partition(|(used, ..)| *used >= Some(hour_ago));

        for (actions, folders, mut limit) in [(certain, busy, u64::MAX), (older, idle, limit)] {
            for action in actions {
                let mark = |marks: &mut Marks| {
                    marks.bytes += ACTION_BYTES + 2 * action.record_bytes;
                    if action.holds_content {
                        marks.action(action.id)
                    } else {
                        Ok(())
                    }
                };
                let has_expired = action.heard_at < self.cutoff && !action.must_stay;
                if has_expired || limit == 0 || !self.marks.keep_if_within(limit, mark)? {
                    self.actions.push(action.id);
                    // History is cut at one point, and not left full of holes.
                    limit = if has_expired { limit } else { 0 };
                }
            }
            for (used, folder, listing) in folders {
                if used.is_none_or(|used| used < self.cutoff)
                    || limit == 0
                    || !self
                        .marks
                        .keep_if_within(limit, |marks| marks.cached_folder(listing))?
                {
                    self.cached_folders.push(folder);
                }
            }
        }
        Ok(())
    }

    /// What carrying it out would do. The bytes are those of content, before any repacking.
    pub(crate) fn forecast(&self) -> Cleanup {
        let sizes = self
            .objects
            .iter()
            .map(|entry| (&entry.hash, entry.size))
            .chain(self.pages.iter().map(|(hash, size)| (hash, *size)));
        Cleanup {
            actions_erased: self.actions.len(),
            bytes_freed: sizes
                .filter(|(hash, _)| !self.marks.live.contains(hash))
                .map(|(_, size)| size)
                .sum(),
        }
    }

    pub(crate) fn carry_out(mut self) -> Result<Cleanup> {
        let store = self.store;
        let size_before = usage(store.dir());
        store.erase_thoroughly()?;
        let actions_erased = self.erase_history()?;
        store.alone(PATIENCE, || self.sweep())?;
        if self.repack()? {
            store.alone(PATIENCE, || self.sweep())?;
        }
        store.rewrite_log()?;
        store.alone(PATIENCE, || store.shrink_index())?;
        markers::expire(store.dir(), WEEK);
        shelter::remove_old_spare(store.settings(), WEEK);
        store.keep_reserve();
        let size = usage(store.dir());
        disk::write_private(&store.dir().join(LAST_SIZE), &size.to_string())?;
        Ok(Cleanup {
            actions_erased,
            bytes_freed: size_before.saturating_sub(size),
        })
    }

    /// In short transactions, so that no hook waits for long.
    fn erase_history(&mut self) -> Result<usize> {
        let (store, journal, caches) = (self.store, self.store.journal(), self.store.caches());
        let mut erased = 0;
        for ids in self.actions.chunks(200) {
            store.write(|| {
                for id in ids {
                    match journal.must_stay(*id)? {
                        true => self.marks.action(*id)?,
                        false => journal.erase(*id).map(|()| erased += 1)?,
                    }
                }
                Ok(())
            })?;
        }
        store.write(|| {
            self.cached_folders
                .iter()
                .try_for_each(|folder| caches.drop_folder(folder))?;
            caches.drop_roots_before(self.cutoff)?;
            let is_gone = |(file, _): &(PathBuf, Hash)| {
                !file.parent().is_some_and(|git_dir| git_dir.is_dir())
            };
            caches
                .readings()?
                .into_iter()
                .filter(is_gone)
                .try_for_each(|(file, _)| caches.drop_reading(&file))?;
            journal.erase_notes(Timestamp::now() - journal.now()?.since(self.cutoff))
        })?;
        Ok(erased)
    }

    /// Must run with the store to itself.
    fn sweep(&mut self) -> Result<()> {
        let (journal, contents) = (self.store.journal(), self.store.contents());
        self.store.write(|| {
            for id in journal.revised_since(self.revision)? {
                self.marks.action(id)?;
            }
            journal
                .unsettled()?
                .iter()
                .try_for_each(|action| self.marks.open_snapshot(action.id))?;
            self.store
                .caches()
                .folders()?
                .into_iter()
                .try_for_each(|(_, listing)| self.marks.cached_folder(listing))?;
            self.store
                .caches()
                .readings()?
                .into_iter()
                .try_for_each(|(_, listing)| self.marks.pages(listing))?;

            let is_dead = |hash: &Hash| !self.marks.live.contains(hash);
            self.objects
                .extract_if(.., |entry| is_dead(&entry.hash))
                .try_for_each(|entry| contents.remove_object(&entry.hash))?;
            self.pages
                .extract_if(.., |(hash, _)| is_dead(hash))
                .try_for_each(|(hash, _)| contents.remove_page(&hash))?;
            contents.remove_unnamed_inline()?;
            self.store.caches().prune_large_files()
        })?;
        contents.remove_unnamed_files(&self.marks.live)
    }

    /// Copies what is left of wasteful packs into new ones.
    fn repack(&self) -> Result<bool> {
        let contents = self.store.contents();
        let mut packs: HashMap<i64, Vec<Entry>> = HashMap::new();
        for entry in contents
            .entries()?
            .into_iter()
            .filter(|entry| entry.size <= CHUNK)
        {
            entry
                .pack
                .into_iter()
                .for_each(|pack| packs.entry(pack).or_default().push(entry));
        }
        packs.retain(|pack, entries| {
            let (used, size) = (
                entries.iter().map(|entry| entry.size).sum::<u64>(),
                contents.pack_size(*pack),
            );
            let waste = size.saturating_sub(used);
            waste > if self.is_thorough { 0 } else { size / 8 }
                && disk::free_bytes(self.store.dir()).is_ok_and(|free| free > 2 * used)
        });
        for entries in packs.values() {
            let batch = contents.batch().rewriting();
            for entry in entries {
                match contents.object(&entry.hash)?.map(|object| object.read()) {
                    Some(Err(error)) if crate::store::content::Damaged::is(&error) => {
                        contents.discard(&entry.hash)?
                    }
                    Some(bytes) => drop(batch.save_bytes(&bytes?)?),
                    None => {}
                }
            }
            batch.commit(self.store, || Ok(()))?;
        }
        Ok(!packs.is_empty())
    }
}
