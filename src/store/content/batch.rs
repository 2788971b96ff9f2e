//! Adding content from many threads. Nothing is named in the database until all of it is on disk.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, params};

use super::{PACKS, pack_path};
use crate::disk::{self, CHUNK};
use crate::model::Hash;
use crate::store::index;

/// Up to this much goes into SQLite, where it needs no sync of its own.
const INLINE_BYTES: usize = 64 << 10;
const BUFFER_BYTES: usize = 1 << 20;
const PACK_BYTES: u64 = 64 << 20;
const WRITERS: usize = 8;

pub struct Batch {
    dir: PathBuf,
    known: Mutex<Known>,
    writers: [Mutex<Writer>; WRITERS],
    /// Every pack that was begun. They are removed again unless the batch is committed.
    packs: Mutex<Vec<i64>>,
    rows: Mutex<Vec<ObjectRow>>,
    /// A write failed after the hashes of what it held had been handed out.
    spoiled: AtomicBool,
    rewrites: bool,
}

struct ObjectRow {
    hash: Hash,
    pack: i64,
    offset: u64,
    size: u64,
}

/// What need not be written again. It has a connection of its own, since workers cannot share the caller's.
#[derive(Default)]
struct Known {
    db: Option<Connection>,
    added: HashSet<Hash>,
    pack_exists: HashMap<i64, bool>,
}

#[derive(Default)]
struct Writer {
    pack: Option<(i64, File)>,
    written: u64,
    buffer: Vec<u8>,
    buffered: Vec<(Hash, usize)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Known {
    fn is_stored(&mut self, dir: &Path, hash: &Hash) -> Result<bool> {
        let db = match &self.db {
            Some(db) => db,
            None => {
                let db = index::open(dir)?;
                db.execute_batch("BEGIN")?;
                self.db.insert(db)
            }
        };
        let mut select = db.prepare_cached("SELECT pack FROM objects WHERE hash = ?")?;
        Ok(
            match select
                .query_row([hash.as_bytes()], |row| row.get(0))
                .optional()?
            {
                Some(Some(pack)) => *self
                    .pack_exists
                    .entry(pack)
                    .or_insert_with(|| pack_path(dir, pack).exists()),
                Some(None) => true,
                None => false,
            },
        )
    }
}

impl Batch {
    pub(super) fn new(dir: &Path) -> Self {
        let (known, writers, packs, rows, spoiled) = Default::default();
        Self {
            dir: dir.to_owned(),
            known,
            writers,
            packs,
            rows,
            spoiled,
            rewrites: false,
        }
    }

    /// Writes content even if the store lists it already, and makes the new copy the one that counts.
    pub fn rewriting(mut self) -> Self {
        self.rewrites = true;
        self
    }

    /// Whether the caller is the one who has to write `hash`.
    fn claim(&self, hash: Hash) -> bool {
        let mut known = locked(&self.known);
        known.added.insert(hash)
            && (self.rewrites || !known.is_stored(&self.dir, &hash).unwrap_or(false))
    }

    /// A name for a new pack.
    fn begin_pack(&self) -> io::Result<(i64, PathBuf)> {
        let pack = (std::hash::RandomState::new().hash_one(disk::now_ns()) >> 1) as i64;
        let mut packs = locked(&self.packs);
        if packs.is_empty() {
            disk::create_private_folder(&self.dir.join(PACKS))?;
        }
        packs.push(pack);
        Ok((pack, pack_path(&self.dir, pack)))
    }

    fn abandon_pack(&self, pack: i64) {
        let _ = std::fs::remove_file(pack_path(&self.dir, pack));
        locked(&self.packs).retain(|other| *other != pack);
    }

    /// Saves the first `size` bytes of a file that was just opened.
    pub fn save_file(&self, file: &File, size: u64, deadline: Option<Instant>) -> io::Result<Hash> {
        if size > CHUNK {
            return self.save_large(file, size, deadline);
        }
        let mut writer =
            locked(&self.writers[rayon::current_thread_index().unwrap_or(0) % WRITERS]);
        let start = writer.buffer.len();
        writer.buffer.resize(start + size as usize, 0);
        if let Err(error) = { file }.read_exact(&mut writer.buffer[start..]) {
            writer.buffer.truncate(start);
            return Err(error);
        }
        self.keep_tail(&mut writer, start)
    }

    pub fn save_bytes(&self, bytes: &[u8]) -> io::Result<Hash> {
        if bytes.len() as u64 > CHUNK {
            let mut file = tempfile::tempfile_in(&self.dir)?;
            file.write_all(bytes)?;
            return self.save_large(&file, bytes.len() as u64, None);
        }
        let mut writer = locked(&self.writers[0]);
        let start = writer.buffer.len();
        writer.buffer.extend_from_slice(bytes);
        self.keep_tail(&mut writer, start)
    }

    /// Makes the buffer's bytes from `start` on an object, or drops them if they are known.
    fn keep_tail(&self, writer: &mut Writer, start: usize) -> io::Result<Hash> {
        let hash = blake3::hash(&writer.buffer[start..]);
        if self.claim(hash) {
            let size = writer.buffer.len() - start;
            writer.buffered.push((hash, size));
        } else {
            writer.buffer.truncate(start);
        }
        if writer.buffer.len() >= BUFFER_BYTES {
            self.flush(writer)
                .inspect_err(|_| self.spoiled.store(true, Ordering::Relaxed))?;
        }
        Ok(hash)
    }

    fn flush(&self, writer: &mut Writer) -> io::Result<()> {
        let (buffer, buffered) = (
            std::mem::take(&mut writer.buffer),
            std::mem::take(&mut writer.buffered),
        );
        let (pack, mut file) = match writer.pack.take() {
            Some(open) if writer.written < PACK_BYTES => open,
            _ => {
                writer.written = 0;
                let (pack, path) = self.begin_pack()?;
                (pack, disk::private_file().create_new(true).open(path)?)
            }
        };
        file.write_all(&buffer)?;
        disk::start_writeback(&file);
        locked(&self.rows).extend(buffered.into_iter().map(|(hash, size)| {
            writer.written += size as u64;
            ObjectRow {
                hash,
                pack,
                offset: writer.written - size as u64,
                size: size as u64,
            }
        }));
        writer.pack = Some((pack, file));
        writer.buffer = buffer;
        writer.buffer.clear();
        Ok(())
    }

    fn save_large(&self, file: &File, size: u64, deadline: Option<Instant>) -> io::Result<Hash> {
        let (pack, path) = self.begin_pack()?;
        let copied = copy_large(file, size, &path, deadline);
        match copied {
            Ok(hash) if self.claim(hash) => locked(&self.rows).push(ObjectRow {
                hash,
                pack,
                offset: 0,
                size,
            }),
            _ => self.abandon_pack(pack),
        }
        copied
    }

    /// Takes in a file of the store that has no other name, without copying it.
    pub(super) fn adopt(&self, file: &Path, hash: Hash, size: u64) -> io::Result<()> {
        if self.claim(hash) {
            let (pack, path) = self.begin_pack()?;
            std::fs::hard_link(file, path)?;
            locked(&self.rows).push(ObjectRow {
                hash,
                pack,
                offset: 0,
                size,
            });
        }
        Ok(())
    }

    /// Puts the content on disk. Then, in one transaction, names it and runs `also`, which may refer to it.
    pub fn commit<T>(self, db: &Connection, also: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.spoiled.load(Ordering::Relaxed) {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        locked(&self.known).db = None;
        let waiting: usize = self
            .writers
            .iter()
            .map(|writer| locked(writer).buffer.len())
            .sum();
        for mut writer in self
            .writers
            .iter()
            .map(locked)
            .filter(|writer| waiting > INLINE_BYTES && !writer.buffered.is_empty())
        {
            self.flush(&mut writer)?;
        }
        self.sync()?;
        let result = index::write(db, || {
            self.insert_rows(db)?;
            also()
        })?;
        locked(&self.packs).clear();
        Ok(result)
    }

    fn sync(&self) -> io::Result<()> {
        let packs = locked(&self.packs).clone();
        if packs.is_empty() {
            return Ok(());
        }
        disk::on_workers(|| {
            packs
                .par_iter()
                .try_for_each(|pack| File::open(pack_path(&self.dir, *pack))?.sync_data())
        })?;
        File::open(self.dir.join(PACKS))?.sync_all()
    }

    fn insert_rows(&self, db: &Connection) -> Result<()> {
        let mut rows = std::mem::take(&mut *locked(&self.rows));
        if rows.is_empty()
            && self
                .writers
                .iter()
                .all(|writer| locked(writer).buffered.is_empty())
        {
            return Ok(());
        }
        rows.sort_unstable_by_key(|row| *row.hash.as_bytes());
        let mut insert = db.prepare_cached("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?)")?;
        for row in rows {
            insert.execute(params![row.hash.as_bytes(), row.pack, row.offset, row.size])?;
        }
        for writer in self.writers.iter().map(locked) {
            let mut rest = writer.buffer.as_slice();
            for (hash, size) in &writer.buffered {
                let bytes = rest.split_off(..*size).unwrap_or_default();
                db.prepare_cached("INSERT INTO inline_objects (bytes) VALUES (?)")?
                    .execute([bytes])?;
                insert.execute(params![
                    hash.as_bytes(),
                    None::<i64>,
                    db.last_insert_rowid(),
                    size
                ])?;
            }
        }
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for pack in locked(&self.packs).drain(..) {
            let _ = std::fs::remove_file(pack_path(&self.dir, pack));
        }
    }
}

/// Gives the hash of the bytes that reached `to`, whatever happens to `file` meanwhile.
fn copy_large(file: &File, size: u64, to: &Path, deadline: Option<Instant>) -> io::Result<Hash> {
    let in_time = || match deadline {
        Some(deadline) if Instant::now() > deadline => {
            Err(io::Error::from(io::ErrorKind::TimedOut))
        }
        _ => Ok(()),
    };
    if reflink_copy::reflink_file_to_path(file, to).is_ok() {
        std::fs::set_permissions(to, std::fs::Permissions::from_mode(0o600))?;
        return disk::hash_in_chunks(&File::open(to)?, size, |_, _| in_time());
    }
    let copy = disk::private_file().create_new(true).open(to)?;
    copy.set_len(size)?;
    let hash = disk::hash_in_chunks(file, size, |offset, bytes| {
        in_time()?;
        disk::write_at(&copy, offset, bytes, true)?;
        if offset % (16 * CHUNK) == 0 {
            disk::start_writeback(&copy);
        }
        Ok(())
    })?;
    disk::start_writeback(&copy);
    Ok(hash)
}
