//! An open store: its folder, its index, and the lock that keeps cleanup away while it is in use.
//!
//! Open one for a piece of work and drop it afterwards. Cleanup cannot finish while another is open.

mod caches;
mod clock;
pub mod content;
pub(crate) mod diagnostics;
mod holds;
mod index;
pub mod journal;
mod log;
mod read_only;
mod rebuild;
mod records;
pub mod shelter;
mod upgrade;
mod volume;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::disk;
use crate::model::sqlite_family;
use crate::settings::{Settings, is_private};
use crate::text::visible_path;

use content::{Contents, Holdings};
use index::{Durability, Index};
use journal::Journal;

pub(crate) use caches::{CachedFolders, Caches, LargeFile};
pub(crate) use holds::{DAY, HeldTally};
pub use index::FORMAT;
pub(crate) use index::{is_full, is_newer, is_ruined, stop_counting_memory};
pub(crate) use read_only::{StandIn, is_confined};
pub(crate) use rebuild::Rebuilt;

pub const RUINS_PREFIX: &str = "ruined-";
const LOCK: &str = "history.lock";
const PATIENCE: Duration = Duration::from_secs(10);

/// Space kept back, and given up when the disk is full, so that the journal can still record an undo.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: u64 = 512 << 10;

pub struct Store<'a> {
    settings: &'a Settings,
    index: Index,
    rebuilt: Option<Rebuilt>,
    is_upgrading: bool,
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
            lock,
        })
    }

    /// Opens the store for a person who wants something back, even if its disk is full.
    pub fn open_to_recover(settings: &'a Settings) -> Result<Self> {
        let dir = settings.store_dir();
        if disk::free_bytes(&dir).is_ok_and(|free| free < RESERVE_BYTES) {
            let _ = std::fs::remove_file(dir.join(RESERVE));
        }
        Self::open(settings)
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

    /// Sets the reserve aside again, if there is plenty of room.
    pub fn keep_reserve(&self) {
        let path = self.dir().join(RESERVE);
        let plenty = self
            .settings
            .min_free_bytes
            .saturating_add(4 * RESERVE_BYTES);
        if !path.exists() && disk::free_bytes(self.dir()).is_ok_and(|free| free > plenty) {
            // Random bytes, which no file system can compress away.
            let mut filler = vec![0; RESERVE_BYTES as usize];
            blake3::Hasher::new().finalize_xof().fill(&mut filler);
            let _ = disk::private_file()
                .open(path)
                .and_then(|file| disk::write_at(&file, 0, &filler, false));
        }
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

    pub(crate) fn is_read_only(&self) -> Result<bool> {
        self.index.is_read_only()
    }

    /// Checks all of the index. If it is damaged, the error is one that [`is_ruined`] knows.
    pub(crate) fn check_index(&self) -> Result<()> {
        self.index.audit()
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
        self.settle_writes();
    }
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

/// Finds the store, creating its folder if need be, and locks it.
pub fn lock_store(
    settings: &Settings,
    lock: fn(&File) -> Result<(), std::fs::TryLockError>,
) -> Result<(PathBuf, File)> {
    loop {
        let dir = settings.store_dir();
        prepare_folder(&dir)?;
        let file = match disk::private_file().open(dir.join(LOCK)) {
            Err(error) if is_confined(settings) => anyhow::bail!(
                "it is not writable from here ({error}). In an agent's sandbox only log, show, diff and cat work, so run this outside it"
            ),
            opened => opened?,
        };
        disk::wait_for_lock(PATIENCE, || lock(&file))
            .context("another doover process holds its lock")?;
        if settings.store_dir() == dir {
            return Ok((dir, file));
        }
    }
}

/// Creates the store's folder, and closes it to others even if someone else made it.
pub fn prepare_folder(dir: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    const STICKY: u32 = 0o1000;
    if is_private(dir) {
        return Ok(());
    }
    let close = |()| match dir.metadata()?.permissions().mode() & STICKY {
        0 => std::fs::set_permissions(dir, std::fs::Permissions::from_mode(0o700)),
        _ => Err(std::io::Error::other(
            "it is shared with other users, and the store needs a folder of its own",
        )),
    };
    let named = |error: std::io::Error| {
        std::io::Error::new(
            error.kind(),
            format!("cannot use {} as the store: {error}", visible_path(dir)),
        )
    };
    disk::create_private_folder(dir)
        .and_then(close)
        .map_err(named)
}
