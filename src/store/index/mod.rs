//! The SQLite file under both the journal and the content index, so that one commit covers both.
//!
//! Every hook is a new process, so a connection neither checkpoints nor syncs unless it is asked to.

mod columns;

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior, ffi};

use crate::disk;
use crate::model::raw_path;

pub use columns::{Json, Packed};

pub const FILE: &str = "history.db";

/// Entry N brings a store from format N to N + 1.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

/// Each process reads the whole log when it opens the database, so the log is kept short.
const LONGEST_LOG: u64 = 384 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error(
    "the store has format {0}, but this doover reads up to format {FORMAT}; it was left untouched. Upgrade doover"
)]
pub struct NewerFormat(pub u32);

pub fn open(store: &Path) -> Result<Connection> {
    let path = store.join(FILE);
    if !path.exists() {
        // A log without its database would be replayed into the new one. The database is always made first.
        if log_of(store).exists() && !path.exists() {
            return Err(ruin("the database is missing"));
        }
        create(store)?;
    }
    let db = connect(&path)?;
    let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format > FORMAT {
        return Err(NewerFormat(format).into());
    }
    if format == 0 {
        return Err(ruin("the database is empty"));
    }
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA temp_store = MEMORY",
    )?;
    if format < FORMAT {
        migrate(&db)?;
    }
    Ok(db)
}

/// Trades memory for speed, for a connection that reads a whole project's listings or adds many objects.
pub fn prepare_for_bulk(db: &Connection) -> Result<()> {
    Ok(db.execute_batch("PRAGMA cache_size = -16000; PRAGMA mmap_size = 268435456")?)
}

pub fn log_of(store: &Path) -> PathBuf {
    raw_path::with_suffix(&store.join(FILE), "-wal")
}

/// An error that [`is_ruined`] knows.
pub fn ruin(finding: &str) -> anyhow::Error {
    rusqlite::Error::SqliteFailure(
        ffi::Error::new(ffi::SQLITE_CORRUPT),
        Some(finding.to_owned()),
    )
    .into()
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let mut db = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    db.set_prepared_statement_cache_capacity(48);
    db.busy_handler(Some(|tries: i32| {
        const PAUSE: Duration = Duration::from_micros(500);
        std::thread::sleep(PAUSE);
        PAUSE * tries.unsigned_abs() < PATIENCE
    }))?;
    Ok(db)
}

/// Builds the file aside and then links it in, since hooks race to be the first.
fn create(store: &Path) -> Result<()> {
    let fresh = tempfile::Builder::new()
        .prefix(disk::TEMP_PREFIX)
        .tempfile_in(store)?;
    let db = connect(fresh.path())?;
    db.execute_batch(
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL",
    )?;
    migrate(&db)?;
    db.execute_batch("PRAGMA journal_mode = WAL")?;
    drop(db);
    fresh.as_file().sync_data()?;
    // Closing any descriptor of a database drops this process's locks on it, so it is closed before it has a name.
    match fresh.into_temp_path().persist_noclobber(store.join(FILE)) {
        Err(error) if error.error.kind() != std::io::ErrorKind::AlreadyExists => {
            Err(error.error.into())
        }
        _ => Ok(()),
    }
}

fn migrate(db: &Connection) -> Result<()> {
    write(db, || {
        let format: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        MIGRATIONS
            .iter()
            .skip(format)
            .try_for_each(|step| db.execute_batch(step))?;
        Ok(db.pragma_update(None, "user_version", FORMAT)?)
    })
}

/// Refuses a newer store without the cost of SQLite. The process must have no connection open.
pub fn check_format(store: &Path) -> Result<(), NewerFormat> {
    let mut header = [0; 64];
    let read =
        std::fs::File::open(store.join(FILE)).and_then(|file| file.read_exact_at(&mut header, 0));
    let format = u32::from_be_bytes([header[60], header[61], header[62], header[63]]);
    if read.is_ok() && header.starts_with(b"SQLite format 3\0") && format > FORMAT {
        Err(NewerFormat(format))
    } else {
        Ok(())
    }
}

/// Runs `work` in one transaction, or as part of the one that is open. It survives a kill, but not yet a power cut.
pub fn write<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    transact(db, TransactionBehavior::Immediate, work)
}

/// Like [`write`], and on disk when it returns, along with every earlier transaction.
pub fn write_durably<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    db.execute_batch("PRAGMA synchronous = FULL")?;
    let result = write(db, work);
    db.execute_batch("PRAGMA synchronous = NORMAL")?;
    result
}

/// Runs many reads against one state of the database, and locks only once for all of them.
pub fn read<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    transact(db, TransactionBehavior::Deferred, work)
}

fn transact<T>(
    db: &Connection,
    behavior: TransactionBehavior,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if !db.is_autocommit() {
        return work();
    }
    let transaction = Transaction::new_unchecked(db, behavior)?;
    let result = work()?;
    transaction.commit()?;
    Ok(result)
}

/// Empties a long log into the database, unless someone else is using it just now.
pub fn shorten_log(store: &Path) {
    if log_of(store)
        .metadata()
        .is_ok_and(|log| log.len() > LONGEST_LOG)
    {
        // A connection of its own, so that the caller's stays patient.
        let hasty =
            connect(&store.join(FILE)).and_then(|db| db.busy_timeout(Duration::ZERO).map(|()| db));
        let _ = hasty.and_then(|db| {
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
                .and_then(|_| empty_log(&db))
        });
    }
}

pub fn empty_log(db: &Connection) -> rusqlite::Result<()> {
    db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
}

fn has_code(error: &anyhow::Error, codes: &[ErrorCode]) -> bool {
    let code = |cause: &(dyn std::error::Error + 'static)| {
        cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
    };
    error
        .chain()
        .filter_map(code)
        .any(|code| codes.contains(&code))
}

pub fn is_ruined(error: &anyhow::Error) -> bool {
    has_code(
        error,
        &[ErrorCode::NotADatabase, ErrorCode::DatabaseCorrupt],
    )
}

pub fn is_full(error: &anyhow::Error) -> bool {
    has_code(error, &[ErrorCode::DiskFull])
        || error
            .chain()
            .filter_map(|cause| cause.downcast_ref())
            .any(disk::is_full)
}
