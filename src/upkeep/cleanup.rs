//! Erasing old history, and giving its space back.
//!
//! A cleanup first erases what has expired and makes the rest smaller. Only if the store is still over its limit does
//! it give up anything else. The long work runs beside hooks and restores.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::choice::{Choice, Retention};
use super::held::{self, bytes_held};
use super::marks::Marks;
use super::status::usage;
use crate::disk;
use crate::model::{Action, ActionId, Change, Hash, raw_path};
use crate::store::content::{Rewrite, Waste};
use crate::store::journal::markers;
use crate::store::{self, Store, diagnostics, shelter};

const WEEK: Duration = Duration::from_hours(7 * 24);
const PATIENCE: Duration = Duration::from_secs(20);
/// A cleanup that compresses a large store for the first time takes a while.
const PATIENCE_WITH_A_CLEANUP: Duration = Duration::from_mins(10);
/// Old copies are deleted each time that this much has been written again.
const BYTES_A_ROUND: u64 = 1 << 30;
/// In the store: its size after the last cleanup.
const LAST_SIZE: &str = "size-after-cleanup";

#[derive(Clone, Debug, Default)]
pub(crate) struct Cleanup {
    pub actions_erased: usize,
    /// Versions of large files that were given up, although their actions stay.
    pub versions_evicted: usize,
    /// The actions whose held files were deleted for room, as they were before that. The actions themselves stay.
    pub holds_freed: Vec<Action>,
    /// With held files.
    pub bytes_freed: u64,
}

/// The automatic cleanup. It does nothing unless something has expired or the store has grown.
pub(crate) fn clean_up_if_due(store: &Store) -> Result<()> {
    let settings = store.settings();
    // A sheltered store may have left content at home.
    if settings.gc_every.is_none() || store.dir() != settings.home || !is_due(store)? {
        return Ok(());
    }
    ensure_settings_are_sound(store)?;
    match Cleaner::begin(store, Duration::ZERO) {
        Ok(cleaner) => cleaner.clean_up(Retention::usual(store)).map(drop),
        Err(error) if error.is::<Busy>() => Ok(()),
        Err(error) => Err(error),
    }
}

fn is_due(store: &Store) -> Result<bool> {
    let noted = std::fs::read_to_string(store.dir().join(LAST_SIZE));
    let last: u64 = noted.ok().and_then(|text| text.parse().ok()).unwrap_or(0);
    let has_grown = usage(store.dir()) > last + (last / 8).max(8 << 20);
    let (journal, retention) = (store.journal(), Retention::usual(store));
    let now = journal.now()?;
    Ok(has_grown
        || size_to_reach(store).is_some()
        || journal.has_forgotten()?
        || !held::due(store)?.is_empty()
        || journal
            .candidates()?
            .iter()
            .any(|action| retention.has_expired(action, now)))
}

fn ensure_settings_are_sound(store: &Store) -> Result<()> {
    let faults = &store.settings().faults;
    ensure!(
        faults.is_empty(),
        "nothing was erased, since a setting cannot be read: {}",
        faults.join("; ")
    );
    Ok(())
}

/// `None` if the store is within its limit. Going a little below that keeps the next few commands from setting off
/// another cleanup.
fn size_to_reach(store: &Store) -> Option<u64> {
    let limit = store.settings().max_store_bytes?;
    (usage(store.dir()) > limit).then_some(limit / 10 * 9)
}

pub(crate) fn clean_up(store: &Store, retention: Retention) -> Result<Cleanup> {
    ensure_settings_are_sound(store)?;
    Cleaner::begin(store, PATIENCE_WITH_A_CLEANUP)?.clean_up(retention)
}

/// What a cleanup would do if compressing gained nothing.
pub(crate) fn forecast(store: &Store, retention: Retention) -> Result<Cleanup> {
    ensure_settings_are_sound(store)?;
    let choice = Choice::make(store, retention, size_to_reach(store).unwrap_or(u64::MAX))?;
    let marks = &choice.marks;
    let objects = marks
        .objects
        .iter()
        .map(|(hash, entry)| (hash, &entry.stored));
    let dead = objects
        .chain(&marks.pages)
        .filter(|(hash, _)| !marks.live.contains(hash));
    let evicted: HashSet<Hash> = choice
        .versions_to_evict
        .iter()
        .map(|version| version.hash)
        .collect();
    let holds_freed = held::due(store)?;
    let erased: HashSet<_> = choice.actions_to_erase.iter().collect();
    let mut letting_go = store.holding_actions()?;
    letting_go.retain(|action| erased.contains(&action.id) || holds_freed.contains(action));
    let held_bytes: u64 = letting_go.iter().map(Action::held_bytes).sum();
    Ok(Cleanup {
        actions_erased: choice.actions_to_erase.len(),
        versions_evicted: evicted.difference(&marks.live).count(),
        holds_freed,
        bytes_freed: held_bytes + dead.map(|(_, bytes)| bytes).sum::<u64>(),
    })
}

/// Erases one action now, with all content that nothing else needs.
pub(crate) fn forget(store: &Store, id: ActionId) -> Result<Cleanup> {
    let journal = store.journal();
    journal.action(id)?;
    let mut cleaner = Cleaner::begin(store, PATIENCE_WITH_A_CLEANUP)?;
    // Other actions may name the same links, and on a full disk the rest needs the room.
    if ensure_can_be_forgotten(store, id)?.held.is_some() {
        store.release_held(id)?;
    }
    store.write_durably(|| {
        ensure_can_be_forgotten(store, id)?;
        drop_cached_folders_of(store, id)?;
        journal.forget(id)
    })?;
    cleaner.done.actions_erased = 1;
    markers::withdraw_notices(store.dir());
    diagnostics::clear(store.dir());
    cleaner.erase(Retention::Forever, u64::MAX)?;
    cleaner.finish()
}

fn ensure_can_be_forgotten(store: &Store, id: ActionId) -> Result<Action> {
    let action = store.journal().action(id)?;
    ensure!(
        action.pin.is_none(),
        "#{id} is pinned; `doover unpin {id}` releases it"
    );
    ensure!(
        !store.journal().must_stay(id)?,
        "a restore of #{id} is under way or unfinished; `doover undo` finishes it"
    );
    Ok(action)
}

/// A folder that has not been scanned since the action still vouches for the old content.
fn drop_cached_folders_of(store: &Store, id: ActionId) -> Result<()> {
    let others = std::iter::once(store.journal().changes_by_others(id));
    for page in store.journal().change_pages(id).chain(others) {
        let page = page?;
        let mut folders: Vec<&Path> = page.iter().flat_map(folders_of).collect();
        folders.dedup();
        folders
            .into_iter()
            .try_for_each(|folder| store.caches().drop_folder(folder))?;
    }
    Ok(())
}

/// The folder that the change is in, and the one that it is about.
fn folders_of(change: &Change) -> impl Iterator<Item = &Path> {
    let path = change.subject.file();
    let is_folder = change.before.is_folder() || change.after.is_folder();
    let around = path.map(raw_path::parent).into_iter();
    around.chain(path.filter(|_| is_folder))
}

#[derive(Debug, thiserror::Error)]
#[error("another cleanup is under way")]
struct Busy;

/// The one cleanup that is under way.
struct Cleaner<'a> {
    store: &'a Store<'a>,
    size_before: u64,
    done: Cleanup,
    _lock: File,
}

impl<'a> Cleaner<'a> {
    fn begin(store: &'a Store<'a>, patience: Duration) -> Result<Self> {
        let lock = disk::private_file().open(store.dir().join("cleanup.lock"))?;
        store.aside(|| disk::wait_for_lock(patience, || lock.try_lock()).context(Busy))?;
        store.prepare_for_bulk()?;
        // What a damaged index does not list would look like garbage.
        store.check_index()?;
        store.erase_thoroughly()?;
        Ok(Self {
            store,
            size_before: usage(store.dir()) + bytes_held(store)?,
            done: Cleanup::default(),
            _lock: lock,
        })
    }

    fn clean_up(mut self, retention: Retention) -> Result<Cleanup> {
        let (store, contents) = (self.store, self.store.contents());
        // First, since the rest of a cleanup needs some room.
        for action in held::due(store)? {
            store.free_held(action.id)?;
            self.done.holds_freed.push(action);
        }
        self.erase(retention, u64::MAX)?;
        self.rewrite(contents.packs_to_rewrite(Waste::Little)?)?;
        self.rewrite(contents.files_to_cut(&HashSet::new())?)?;
        if size_to_reach(store).is_some() {
            // A clone counts with its whole size, however many of its blocks its other versions share.
            self.rewrite(contents.files_to_cut(&self.no_longer_in_use()?)?)?;
            self.shrink_journal()?;
        }
        if let Some(size) = size_to_reach(store) {
            self.erase(retention, size)?;
            self.rewrite(contents.packs_to_rewrite(Waste::Little)?)?;
        }
        self.finish()
    }

    fn erase(&mut self, retention: Retention, limit: u64) -> Result<()> {
        let store = self.store;
        let mut choice = Choice::make(store, retention, limit)?;
        self.done.actions_erased += choice.erase_history(store)?;
        self.done.versions_evicted += store.alone(PATIENCE, || choice.sweep(store))?;
        Ok(())
    }

    /// The objects that no cached folder holds.
    fn no_longer_in_use(&self) -> Result<HashSet<Hash>> {
        let marks = Marks::of_caches(self.store)?;
        Ok(marks
            .objects
            .keys()
            .filter(|hash| !marks.live.contains(hash))
            .copied()
            .collect())
    }

    /// Does those of `rewrites` for which there is room, and deletes the old copies. False if any was left out.
    fn rewrite(&self, rewrites: Vec<Rewrite>) -> Result<bool> {
        let store = self.store;
        let mut replaced = HashSet::new();
        let mut written = 0;
        let mut is_complete = true;
        for rewrite in rewrites {
            if written > BYTES_A_ROUND || !self.has_room_for(&rewrite) {
                self.delete_packs(&mut replaced)?;
                written = 0;
            }
            if self.has_room_for(&rewrite) {
                store.contents().rewrite(&rewrite)?;
                replaced.extend(rewrite.packs());
                written += rewrite.bytes();
            } else {
                is_complete = false;
            }
        }
        self.delete_packs(&mut replaced).map(|()| is_complete)
    }

    fn has_room_for(&self, rewrite: &Rewrite) -> bool {
        // A hook must still find room meanwhile, unless this is what makes room for it.
        let floor = self.store.settings().min_free_bytes.min(rewrite.bytes());
        disk::free_bytes(self.store.dir())
            .is_ok_and(|free| free > rewrite.bytes() + floor + (1 << 20))
    }

    fn delete_packs(&self, replaced: &mut HashSet<i64>) -> Result<()> {
        let packs = std::mem::take(replaced);
        if packs.is_empty() {
            return Ok(());
        }
        self.store
            .alone(PATIENCE, || self.store.contents().remove_replaced(&packs))
    }

    fn shrink_journal(&self) -> Result<()> {
        let store = self.store;
        store.write(|| store.contents().remove_unnamed_inline())?;
        match store.rewrite_log() {
            // The old log still serves, and the next cleanup tries again.
            Err(error) if store::is_full(&error) && !store.journal().has_forgotten()? => {}
            rewritten => rewritten?,
        }
        store.alone(PATIENCE, || store.shrink_index())
    }

    fn finish(mut self) -> Result<Cleanup> {
        let store = self.store;
        if store.journal().has_forgotten()? {
            if !self.rewrite(store.contents().packs_to_rewrite(Waste::None)?)? {
                return Err(io::Error::from(io::ErrorKind::StorageFull)).context(
                    "the action is erased, but some of its content is still in the store",
                );
            }
            self.shrink_journal()?;
            store.alone(PATIENCE, || store.scrub_index())?;
        } else {
            self.shrink_journal()?;
        }
        // The markers of an action that is still open stay, whatever the wall clock says.
        let oldest_open = store
            .journal()
            .unsettled()?
            .first()
            .map(|action| action.started_at.age());
        markers::expire(store.dir(), WEEK + oldest_open.unwrap_or_default());
        crate::trace::sweep(store)?;
        shelter::remove_old_spare(store.settings(), WEEK);
        store.keep_reserve();
        let size = usage(store.dir());
        disk::write_private(&store.dir().join(LAST_SIZE), &size.to_string())?;
        self.done.bytes_freed = self.size_before.saturating_sub(size + bytes_held(store)?);
        Ok(self.done)
    }
}
