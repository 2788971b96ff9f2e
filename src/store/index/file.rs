//! Making, opening, checking and shrinking the index's file.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tempfile::TempPath;

use super::{FORMAT, Index, NewerFormat};
use crate::disk;
use crate::model::{SQLITE_HEADER, Timestamp, raw_path, sqlite_family};
use crate::store::clock::Clock;
use crate::store::volume;

pub(in crate::store) const FILE: &str = "history.db";
pub(in crate::store) const SCHEMA: &str = include_str!("schema.sql");

/// Each process reads the whole of SQLite's write-ahead log when it opens the index, so that is kept short.
const LONGEST_WAL: u64 = 384 << 10;
/// Emptying a longer one takes several times as long as starting a process.
const VERY_LONG_WAL: u64 = 2 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

/// Spares each of SQLite's allocations a lock. It must be called before there is a second thread.
pub(crate) fn stop_counting_memory() {
    // SAFETY: no other thread is in SQLite, and the option takes one int.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

fn wait_a_moment(tries: i32) -> bool {
    const PAUSE: Duration = Duration::from_micros(500);
    std::thread::sleep(PAUSE);
    PAUSE * tries.unsigned_abs() < PATIENCE
}

/// Refuses a newer store without the cost of SQLite. The process must have no connection open.
pub(in crate::store) fn check_format(store: &Path) -> Result<(), NewerFormat> {
    let mut header = [0; 64];
    let read =
        std::fs::File::open(store.join(FILE)).and_then(|file| file.read_exact_at(&mut header, 0));
    let format = u32::from_be_bytes([header[60], header[61], header[62], header[63]]);
    if read.is_ok() && header.starts_with(SQLITE_HEADER) && format > FORMAT {
        Err(NewerFormat(format.into()))
    } else {
        Ok(())
    }
}

/// The database goes last, since SQLite would apply an old write-ahead log to a new one.
pub(in crate::store) fn remove_files(store: &Path) -> std::io::Result<()> {
    for file in sqlite_family(&store.join(FILE)).iter().rev() {
        if file.exists() {
            std::fs::remove_file(file)?;
        }
    }
    Ok(())
}

impl Index {
    fn connect(store: &Path, file: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut db = Connection::open_with_flags(file, flags)?;
        db.set_prepared_statement_cache_capacity(64);
        db.busy_handler(Some(wait_a_moment))?;
        Ok(Self {
            db,
            dir: store.to_owned(),
            holdings: Default::default(),
            writing: Default::default(),
            durability: Default::default(),
            is_audited: Default::default(),
            has_met_damage: Default::default(),
            must_not_repeat: Default::default(),
            is_shared: volume::may_be_shared_by_hosts(store),
        })
    }

    /// Opens the index as it is, whatever its format, unless that is newer.
    pub(in crate::store) fn open(store: &Path) -> Result<Self> {
        let index = Self::connect(store, &store.join(FILE))?;
        match index.format()? {
            0 => return Err(index.ruin("it is empty")),
            1..=FORMAT => {}
            newer => return Err(NewerFormat(newer.into()).into()),
        }
        index
            .db
            .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // On macOS, only a full sync keeps the order of writes.
        index.script(
            "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0; PRAGMA temp_store = MEMORY",
        )?;
        if index.is_shared {
            index.script("PRAGMA journal_mode = DELETE")?;
        }
        Ok(index)
    }

    pub(in crate::store) fn format(&self) -> Result<u32> {
        Ok(self.value("PRAGMA user_version", [])?.unwrap_or(0))
    }

    /// Makes an index aside, lets `fill` write to it, and then gives it its name, unless another process was first.
    pub(in crate::store) fn create(
        store: &Path,
        fill: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let builder = tempfile::Builder::new()
            .prefix(disk::TEMP_PREFIX)
            .tempfile_in(store)?;
        let path: TempPath = builder.into_temp_path();
        let index = Self::connect(store, &path)?;
        index.script(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA auto_vacuum = INCREMENTAL; BEGIN",
        )?;
        index.script(SCHEMA)?;
        index.start_state(Clock::set_to(Timestamp::default(), Timestamp::now()))?;
        fill(&index)?;
        index.script("COMMIT")?;
        if !index.is_shared {
            index.script("PRAGMA journal_mode = WAL")?;
        }
        drop(index);
        // Closing any descriptor of a database drops this process's locks on it, so that is done before it has a name.
        std::fs::File::open(&path)?.sync_data()?;
        match path.persist_noclobber(store.join(FILE)) {
            Err(failed) if failed.error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(failed.error.into())
            }
            _ => Ok(()),
        }
    }

    /// A second connection that only looks things up, for threads that cannot share the first.
    pub(in crate::store) fn open_to_look_up(store: &Path) -> Result<Self> {
        let index = Self::open(store)?;
        // One long transaction spares a lock for each lookup, but without a write-ahead log it keeps writers out.
        if !index.is_shared {
            index.script("BEGIN")?;
        }
        Ok(index)
    }

    /// Trades memory for speed, for a connection that reads a whole project's listings or adds many rows.
    pub(in crate::store) fn prepare_for_bulk(&self) -> Result<()> {
        if !self.is_shared {
            self.script("PRAGMA mmap_size = 268435456")?;
        }
        self.script("PRAGMA cache_size = -16000")
    }

    pub(in crate::store) fn is_read_only(&self) -> Result<bool> {
        self.checked(self.db.is_readonly("main"))
    }

    /// Empties a long write-ahead log into the database, unless someone else is using it just now.
    pub(in crate::store) fn shorten_wal(&self) {
        if self.length_of_wal() > LONGEST_WAL {
            let _ = self.empty_wal_in_haste();
        }
    }

    pub(in crate::store) fn has_very_long_wal(&self) -> bool {
        self.length_of_wal() > VERY_LONG_WAL
    }

    fn length_of_wal(&self) -> u64 {
        let wal = raw_path::with_suffix(&self.dir.join(FILE), "-wal");
        wal.metadata().map_or(0, |wal| wal.len())
    }

    fn empty_wal_in_haste(&self) -> Result<()> {
        self.db.busy_timeout(Duration::ZERO)?;
        let emptied = self.empty_wal();
        self.db.busy_timeout(PATIENCE)?;
        emptied
    }

    /// Puts all that has been committed on disk, in the database itself.
    pub(in crate::store) fn empty_wal(&self) -> Result<()> {
        self.exists("PRAGMA wal_checkpoint(TRUNCATE)", []).map(drop)
    }

    /// Gives the space of deleted rows back.
    pub(in crate::store) fn shrink(&self) -> Result<()> {
        self.each("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.empty_wal()
    }
}
