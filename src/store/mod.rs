//! An open store: its folder, its index, and the lock that keeps cleanup away while it is in use.
//!
//! Open one for a piece of work and drop it afterwards. Cleanup cannot finish while another is open.

mod caches;
mod clock;
pub mod content;
pub(crate) mod diagnostics;
mod folder;
mod holds;
mod index;
pub mod journal;
mod log;
mod read_only;
mod rebuild;
mod records;
mod reserve;
pub mod shelter;
mod upgrade;
mod volume;

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::disk;
use crate::model::sqlite_family;
use crate::settings::Settings;
use crate::text::visible_path;

use content::{Contents, Holdings};
use index::{Durability, Index};
use journal::Journal;

pub(crate) use caches::{CachedFolders, Caches, LargeFile};
pub use folder::{lock_store, prepare_folder};
pub(crate) use holds::{DAY, HeldTally};
pub use index::FORMAT;
pub(crate) use index::{is_full, is_newer, is_ruined, stop_counting_memory};
pub(crate) use read_only::{StandIn, is_confined};
pub(crate) use rebuild::Rebuilt;
pub(crate) use reserve::spare_room_for_a_note;

pub const RUINS_PREFIX: &str = "ruined-";

pub struct Store<'a> {
    settings: &'a Settings,
    index: Index,
    rebuilt: Option<Rebuilt>,
    is_upgrading: bool,
    settles_when_dropped: Cell<bool>,
    lock: File,
}

impl<'a> Store<'a> {
    /// Opens the store with all of its history, after rebuilding its index or upgrading it if need be.
    pub fn open(settings: &'a Settings) -> Result<Self> {
        let open_whole = || {
            let mut store = Self::open_to_record(settings)?;
            if store.is_upgrading {
                upgrade::finish(&store.index).context("cannot upgrade the store")?;
                store.is_upgrading = false;
            }
            Ok(store)
        };
        again_if_ruined(open_whole)
    }

    /// Opens the store for a hook, which must not wait for an upgrade. Older history may then be out of sight.
    pub(crate) fn open_to_record(settings: &'a Settings) -> Result<Self> {
        let opened = match Self::open_as_it_is(settings) {
            Err(error) if is_ruined(&error) => rebuild::rebuild(settings).and_then(|rebuilt| {
                let mut store = Self::open_as_it_is(settings)?;
                store.rebuilt = rebuilt;
                Ok(store)
            }),
            opened => opened,
        };
        opened.with_context(|| {
            format!(
                "cannot open the store in {}",
                visible_path(&settings.store_dir())
            )
        })
    }

    fn open_as_it_is(settings: &'a Settings) -> Result<Self> {
        let (dir, lock) = lock_store(settings, File::try_lock_shared)?;
        let index = open_index(&dir)?;
        let state = index.state()?;
        let level = || {
            index.follow_log(state.applied)?;
            if state.is_upgrading {
                upgrade::take_in_old_inbox(&index)?;
            }
            Journal::new(&index).drain_inbox()
        };
        match level() {
            // What could not be taken in waits where it is; reading the rest must work on a full disk.
            Err(error) if is_full(&error) => {}
            levelled => levelled?,
        }
        Ok(Self {
            settings,
            index,
            rebuilt: None,
            is_upgrading: state.is_upgrading,
            settles_when_dropped: Cell::new(true),
            lock,
        })
    }

    pub fn settings(&self) -> &'a Settings {
        self.settings
    }

    pub fn dir(&self) -> &Path {
        self.index.dir()
    }

    /// What came of it, if opening had to rebuild the index.
    pub(crate) fn rebuilt(&self) -> Option<&Rebuilt> {
        self.rebuilt.as_ref()
    }

    /// Whether an upgrade waits for a process that has time to finish it.
    pub(crate) fn is_upgrading(&self) -> bool {
        self.is_upgrading
    }

    pub fn journal(&self) -> Journal<'_> {
        Journal::new(&self.index)
    }

    pub fn contents(&self) -> Contents<'_> {
        Contents::new(&self.index)
    }

    pub fn holdings(&self) -> &Holdings {
        self.index.holdings()
    }

    /// How many bytes may be added before the store's disk is down to its floor.
    pub(crate) fn room(&self) -> u64 {
        const FOR_THE_JOURNAL: u64 = 1 << 20;
        let floor = self.settings.min_free_bytes.saturating_add(FOR_THE_JOURNAL);
        disk::free_bytes(self.dir()).map_or(u64::MAX, |free| free.saturating_sub(floor))
    }

    pub(crate) fn caches(&self) -> Caches<'_> {
        Caches::new(&self.index)
    }

    /// Runs many reads against one state of the store, and locks only once for all of them.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.index.read(work)
    }

    /// Runs `work` in one transaction, or as part of the one that is open. It survives a kill, but not yet a power cut.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.index.write(work)
    }

    /// Like [`Store::write`], and on disk when it returns, along with every earlier transaction.
    pub fn write_durably<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.index.write_so_that(Durability::SurvivesPowerCut, work)
    }

    /// Trades memory for speed, for work that reads a whole project's listings or adds many rows.
    pub(crate) fn prepare_for_bulk(&self) -> Result<()> {
        self.index.prepare_for_bulk()
    }

    /// Spares the next process from reading all that this one wrote. Dropping the store does it too.
    pub(crate) fn settle_writes(&self) {
        self.index.shorten_wal();
    }

    /// True if so much was written that the caller should have another process run [`settle_writes`].
    pub(crate) fn put_off_settling(&self) -> bool {
        let is_slow = self.index.has_very_long_wal();
        self.settles_when_dropped.set(!is_slow);
        is_slow
    }

    pub(crate) fn is_read_only(&self) -> Result<bool> {
        self.index.is_read_only()
    }

    /// Checks all of the index. If it is damaged, the error is one that [`is_ruined`] knows.
    pub(crate) fn check_index(&self) -> Result<()> {
        self.index.audit()
    }

    /// Has the index checked once for all the stores that are given this flag. Otherwise a program that opens the store
    /// for every key would check it at each file whose content is missing.
    pub(crate) fn share_audit(&mut self, is_audited: Arc<AtomicBool>) {
        self.index.is_audited = is_audited;
    }

    /// Has what is deleted from now on overwritten in the index.
    pub(crate) fn erase_thoroughly(&self) -> Result<()> {
        self.index.script("PRAGMA secure_delete = ON")
    }

    /// Replaces the log with one that leaves out all that has been erased.
    pub(crate) fn rewrite_log(&self) -> Result<()> {
        self.index.rewrite_log()
    }

    /// Gives back the index's unused space.
    pub(crate) fn shrink_index(&self) -> Result<()> {
        self.index.shrink()
    }

    /// Writes the whole index afresh, so that no unused part of it holds what was forgotten.
    pub(crate) fn scrub_index(&self) -> Result<()> {
        self.index
            .script("VACUUM; UPDATE state SET forgotten = 0")?;
        self.index.empty_wal()
    }

    /// Runs `work` while no one else has the store open.
    pub fn alone<T>(&self, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let inode = self.inode_of_index();
        self.aside(|| {
            disk::wait_for_lock(patience, || self.lock.try_lock())
                .context("other doover processes kept the store busy; try again")?;
            let result = self.ensure_index_is_still(inode).and_then(|()| work());
            self.lock.unlock()?;
            result
        })
    }

    /// Runs `wait` without keeping cleanup away meanwhile.
    pub fn aside<T>(&self, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        let inode = self.inode_of_index();
        self.lock.unlock()?;
        let result = wait();
        self.lock.lock_shared()?;
        self.ensure_index_is_still(inode).and(result)
    }

    fn inode_of_index(&self) -> Option<u64> {
        let file = self.settings.store_dir().join(index::FILE).metadata();
        file.ok()
            .map(|file| std::os::unix::fs::MetadataExt::ino(&file))
    }

    /// While the lock was let go, another process may have rebuilt the index or moved the store.
    fn ensure_index_is_still(&self, inode: Option<u64>) -> Result<()> {
        anyhow::ensure!(
            self.settings.store_dir() == self.dir() && self.inode_of_index() == inode,
            "the store was moved or repaired meanwhile; try again"
        );
        Ok(())
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        if self.settles_when_dropped.get() {
            self.settle_writes();
        }
    }
}

/// [`Store::settle_writes`] for a process that no one listens to. It leaves a missing index to one that can tell of it.
pub(crate) fn settle_writes(settings: &Settings) -> Result<()> {
    if settings.store_dir().join(index::FILE).exists() {
        let (dir, _lock) = lock_store(settings, File::try_lock_shared)?;
        Index::open(&dir)?.shorten_wal();
    }
    Ok(())
}

/// Runs `work`, which opens the store itself, once more if the index proves damaged halfway. Opening then rebuilds it.
pub(crate) fn again_if_ruined<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    match work() {
        Err(error) if is_ruined(&error) => work(),
        result => result,
    }
}

/// The files that hold the journal.
pub(crate) fn journal_files(store: &Path) -> impl Iterator<Item = PathBuf> {
    sqlite_family(&store.join(index::FILE))
        .into_iter()
        .chain([store.join(log::FILE)])
}

/// The index in this format. A store that has none and holds nothing is given one.
fn open_index(dir: &Path) -> Result<Index> {
    let is_missing = || !dir.join(index::FILE).exists();
    if is_missing() {
        // The index is made first, and another process may be making it just now.
        let folders = [content::PACKS, content::HELD, content::REGISTER].map(|name| dir.join(name));
        let mut traces = journal_files(dir).skip(1).chain(folders);
        if traces.any(|trace| trace.exists()) && is_missing() {
            return Err(index::Ruined("it is missing".to_owned()).into());
        }
        Index::create(dir, |_| Ok(()))?;
        volume::keep_out_of_backups(dir);
    }
    if dir.join(index::DAMAGE_MARK).exists() {
        index::check_format(dir)?;
        return Err(index::Ruined("an earlier process found that".to_owned()).into());
    }
    let index = Index::open(dir)?;
    if index.format()? < FORMAT {
        upgrade::begin(&index).context("cannot upgrade it")?;
        volume::keep_out_of_backups(dir);
    }
    Ok(index)
}
