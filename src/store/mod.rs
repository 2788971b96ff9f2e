//! An open store: its folder, its database, and the lock that keeps cleanup away while it is in use.
//!
//! Open one for a piece of work and drop it afterwards. Cleanup cannot finish while another is open.

pub mod content;
pub mod index;
pub mod journal;
pub mod shelter;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::Connection;

use crate::disk;
use crate::model::{Timestamp, sqlite_family};
use crate::settings::{Settings, is_private};
use crate::text::visible_path;

use content::Contents;
use journal::Journal;

pub const RUINS_PREFIX: &str = "ruined-";
const LOCK: &str = "history.lock";
const PATIENCE: Duration = Duration::from_secs(10);

/// Space kept back, and given up when the disk is full, so that the journal can still record an undo.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: u64 = 512 << 10;

pub struct Store<'a> {
    pub settings: &'a Settings,
    pub dir: PathBuf,
    pub db: Connection,
    /// Where a ruined database was put, if opening found one.
    pub set_aside: Option<PathBuf>,
    lock: File,
}

impl<'a> Store<'a> {
    pub fn open(settings: &'a Settings) -> Result<Self> {
        let opened = match Self::open_as_it_is(settings) {
            Err(error) if index::is_ruined(&error) => set_aside(settings).and_then(|ruins| {
                let mut store = Self::open_as_it_is(settings)?;
                store.set_aside = ruins;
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
        let store = Self {
            settings,
            db: index::open(&dir)?,
            dir,
            set_aside: None,
            lock,
        };
        match store.journal().drain_inbox() {
            Err(error) if index::is_ruined(&error) => return Err(error),
            // What is left in the inbox waits there; reading the rest must work on a full disk.
            Err(error) if index::is_full(&error) => {}
            drained => drained?,
        }
        Ok(store)
    }

    /// Opens the store for a person who wants something back, even if its disk is full.
    pub fn open_to_recover(settings: &'a Settings) -> Result<Self> {
        let dir = settings.store_dir();
        if disk::free_bytes(&dir).is_ok_and(|free| free < RESERVE_BYTES) {
            let _ = std::fs::remove_file(dir.join(RESERVE));
        }
        Self::open(settings)
    }

    /// Sets the reserve aside again, if there is plenty of room.
    pub fn keep_reserve(&self) {
        let path = self.dir.join(RESERVE);
        if !path.exists()
            && disk::free_bytes(&self.dir).is_ok_and(|free| {
                free > self
                    .settings
                    .min_free_bytes
                    .saturating_add(4 * RESERVE_BYTES)
            })
        {
            // Random bytes, which no file system can compress away.
            let mut filler = vec![0; RESERVE_BYTES as usize];
            blake3::Hasher::new().finalize_xof().fill(&mut filler);
            let _ = disk::private_file()
                .open(path)
                .and_then(|file| disk::write_at(&file, 0, &filler, false));
        }
    }

    pub fn journal(&self) -> Journal<'_> {
        Journal::new(&self.db, &self.dir)
    }

    pub fn contents(&self) -> Contents<'_> {
        Contents::new(&self.db, &self.dir)
    }

    /// Runs `work` while no one else has the store open.
    pub fn alone<T>(&self, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.aside(|| {
            disk::wait_for_lock(patience, || self.lock.try_lock())
                .context("other doover processes kept the store busy; try again")?;
            let result = work();
            self.lock.unlock()?;
            result
        })
    }

    /// Runs `wait` without keeping cleanup away meanwhile.
    pub fn aside<T>(&self, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        self.lock.unlock()?;
        let result = wait();
        self.lock.lock_shared()?;
        result
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        index::shorten_log(&self.dir);
    }
}

/// Finds the store, creating its folder if need be, and locks it.
pub fn lock_store(
    settings: &Settings,
    lock: fn(&File) -> Result<(), std::fs::TryLockError>,
) -> Result<(PathBuf, File)> {
    loop {
        let dir = settings.store_dir();
        prepare_folder(&dir)?;
        let file = disk::private_file().open(dir.join(LOCK))?;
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

/// Moves a ruined database, with the content that only it could name, into a folder of its own.
/// Gives `None` if it turns out to be sound, as when another process has done this already.
pub fn set_aside(settings: &Settings) -> Result<Option<PathBuf>> {
    let (dir, _lock) = lock_store(settings, File::try_lock)?;
    let verdict = index::open(&dir).and_then(|db| {
        Ok(db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?)
    });
    match verdict {
        Ok(verdict) if verdict == "ok" => return Ok(None),
        Err(error) if !index::is_ruined(&error) => return Err(error),
        _ => {}
    }
    let ruins = dir.join(format!("{RUINS_PREFIX}{}", Timestamp::now().as_millis()));
    disk::create_private_folder(&ruins)?;
    // The database goes last: until it is gone, the next process starts this over.
    let parts = sqlite_family(Path::new(index::FILE))
        .into_iter()
        .chain([content::PACKS, content::HELD].map(PathBuf::from));
    for part in parts.rev().filter(|part| dir.join(part).exists()) {
        std::fs::rename(dir.join(&part), ruins.join(&part))?;
    }
    Ok(Some(ruins))
}
