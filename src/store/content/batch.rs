//! Adding content from many threads. Nothing is named in the index until all of it is on disk.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;

use super::earlier::Earlier;
use super::pack::{self, PACKS, PackId};
use super::whole::copy_large;
use super::{Contents, Located, Object};
use crate::disk::{self, CHUNK};
use crate::model::Hash;
use crate::store::Store;
use crate::store::index::Index;
use crate::store::records::{Entry, Form, PackTable, Packed, Raw};

/// Up to this much goes into the log and the index, where it needs no sync of its own.
pub(super) const INLINE_BYTES: usize = 64 << 10;
/// Up to this much is looked up only when it is committed, which spares most hooks a second connection.
const LOOKED_UP_LATE: u64 = 32 << 10;
const BUFFER_BYTES: usize = 1 << 20;
pub(super) const PACK_BYTES: u64 = 64 << 20;
const WRITERS: usize = 8;
const COMPRESSION_LEVEL: i32 = 3;

pub struct Batch {
    dir: PathBuf,
    known: Mutex<Known>,
    writers: [Mutex<Writer>; WRITERS],
    /// Every pack that was begun. They are removed again unless the batch is committed.
    packs: Mutex<Vec<PackId>>,
    rows: Mutex<Vec<(PackId, Packed)>>,
    /// A write failed after the hashes of what it held had been handed out.
    spoiled: AtomicBool,
    mode: Mode,
}

/// What becomes of content that the store lists already.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Trusting,
    /// It is written again, and the new copy is the one that counts.
    Rewriting,
    /// It is checked, since it is about to stand in for another copy. What is written is compressed.
    Compacting,
}

/// Content of at most one chunk, once it is in a batch.
pub(super) struct Saved {
    pub hash: Hash,
    pub is_new: bool,
}

/// What need not be written again. It has a connection of its own, since workers cannot share the caller's.
#[derive(Default)]
struct Known {
    index: Option<Index>,
    added: HashSet<Hash>,
    bytes_not_looked_up: u64,
    packs: PacksOnDisk,
}

#[derive(Default)]
pub(super) struct PacksOnDisk(HashMap<PathBuf, bool>);

#[derive(Default)]
struct Writer {
    pack: Option<(PackId, File)>,
    /// What is in the pack and then what is in the buffer, with the offsets that they have or will have.
    table: PackTable,
    written: u64,
    buffer: Vec<u8>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Known {
    fn stored(&mut self, dir: &Path, hash: &Hash) -> Result<Option<Object>> {
        self.packs.stored(opened(&mut self.index, dir)?, hash)
    }
}

fn opened<'i>(index: &'i mut Option<Index>, dir: &Path) -> Result<&'i Index> {
    match index {
        Some(index) => Ok(index),
        None => Ok(index.insert(Index::open_to_look_up(dir)?)),
    }
}

impl PacksOnDisk {
    /// The object, if the index lists it and its packs are still there.
    pub(super) fn stored(&mut self, index: &Index, hash: &Hash) -> Result<Option<Object>> {
        let object = Contents::new(index).object(hash)?;
        Ok(object.filter(|object| self.has_all_of(object)))
    }

    fn has_all_of(&mut self, object: &Object) -> bool {
        match object {
            Object::Packed(Located { pack, .. }) => {
                *self.0.entry(pack.clone()).or_insert_with(|| pack.exists())
            }
            Object::Cut { pieces, .. } => pieces.iter().all(|(_, piece)| self.has_all_of(piece)),
            _ => true,
        }
    }
}

impl Batch {
    pub(super) fn new(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            known: Mutex::default(),
            writers: Default::default(),
            packs: Mutex::default(),
            rows: Mutex::default(),
            spoiled: AtomicBool::new(false),
            mode: Mode::Trusting,
        }
    }

    /// Writes content even if the store lists it already, and makes the new copy the one that counts.
    pub fn rewriting(mut self) -> Self {
        self.mode = Mode::Rewriting;
        self
    }

    pub(super) fn compacting(mut self) -> Self {
        self.mode = Mode::Compacting;
        self
    }

    /// Whether the caller is the one who has to write the content that has this hash and size.
    pub(super) fn claim(&self, hash: Hash, size: u64) -> bool {
        let mut known = locked(&self.known);
        if !known.added.insert(hash) {
            return false;
        }
        if self.mode == Mode::Rewriting {
            return true;
        }
        if self.mode == Mode::Trusting && known.bytes_not_looked_up + size <= LOOKED_UP_LATE {
            known.bytes_not_looked_up += size;
            return true;
        }
        let stored = known.stored(&self.dir, &hash).ok().flatten();
        drop(known);
        stored.is_none_or(|object| self.mode == Mode::Compacting && object.verify().is_err())
    }

    /// `None` unless the store has this content in pieces, and they may be trusted.
    pub(super) fn earlier_version(&self, hash: &Hash) -> Option<Earlier> {
        if self.mode != Mode::Trusting {
            return None;
        }
        let mut known = locked(&self.known);
        let index = opened(&mut known.index, &self.dir).ok()?;
        Contents::new(index).earlier_version(hash).ok()?
    }

    /// A name for a new pack.
    fn begin_pack(&self) -> io::Result<(PackId, PathBuf)> {
        let pack = pack::new_id();
        let mut packs = locked(&self.packs);
        if packs.is_empty() {
            disk::create_private_folder(&self.dir.join(PACKS))?;
        }
        packs.push(pack);
        Ok((pack, pack::unfinished_path(&self.dir, pack)))
    }

    fn abandon_pack(&self, pack: PackId) {
        let _ = std::fs::remove_file(pack::unfinished_path(&self.dir, pack));
        locked(&self.packs).retain(|other| *other != pack);
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        locked(&self.writers[rayon::current_thread_index().unwrap_or(0) % WRITERS])
    }

    /// Saves the first `size` bytes of a file that was just opened.
    pub fn save_file(&self, file: &File, size: u64, deadline: Option<Instant>) -> io::Result<Hash> {
        if size > CHUNK {
            return self.save_whole(file, size, deadline);
        }
        let mut writer = self.writer();
        let start = writer.buffer.len();
        writer.buffer.resize(start + size as usize, 0);
        if let Err(error) = { file }.read_exact(&mut writer.buffer[start..]) {
            writer.buffer.truncate(start);
            return Err(error);
        }
        let hash = blake3::hash(&writer.buffer[start..]);
        if self.claim(hash, size) {
            self.keep_tail(&mut writer, start, &hash, size, Form::Fresh)?;
        } else {
            writer.buffer.truncate(start);
        }
        Ok(hash)
    }

    pub fn save_bytes(&self, bytes: &[u8]) -> io::Result<Hash> {
        if bytes.len() as u64 > CHUNK {
            let mut file = tempfile::tempfile_in(&self.dir)?;
            file.write_all(bytes)?;
            return self.save_whole(&file, bytes.len() as u64, None);
        }
        self.save_small(bytes).map(|saved| saved.hash)
    }

    pub(super) fn save_small(&self, bytes: &[u8]) -> io::Result<Saved> {
        let hash = blake3::hash(bytes);
        let is_new = self.claim(hash, bytes.len() as u64);
        if is_new && self.mode == Mode::Compacting {
            self.add_compressed(&hash, bytes)?;
        } else if is_new {
            self.add(&hash, bytes.len() as u64, Form::Fresh, bytes)?;
        }
        Ok(Saved { hash, is_new })
    }

    /// Adds content compressed, if that saves a sixteenth of it.
    pub(super) fn add_compressed(&self, hash: &Hash, bytes: &[u8]) -> io::Result<()> {
        let compressed = zstd::bulk::compress(bytes, COMPRESSION_LEVEL)?;
        if compressed.len() < bytes.len() - bytes.len() / 16 {
            self.add(hash, bytes.len() as u64, Form::Compressed, &compressed)
        } else {
            self.add(hash, bytes.len() as u64, Form::Plain, bytes)
        }
    }

    /// Adds an object of `size` bytes that has been claimed, and is kept as `stored`.
    pub(super) fn add(&self, hash: &Hash, size: u64, form: Form, stored: &[u8]) -> io::Result<()> {
        let mut writer = self.writer();
        let start = writer.buffer.len();
        writer.buffer.extend_from_slice(stored);
        self.keep_tail(&mut writer, start, hash, size, form)
    }

    /// Makes the buffer's bytes from `start` on an object.
    fn keep_tail(
        &self,
        writer: &mut Writer,
        start: usize,
        hash: &Hash,
        size: u64,
        form: Form,
    ) -> io::Result<()> {
        writer.table.objects.push(Packed {
            hash: hash.into(),
            offset: writer.written + start as u64,
            size,
            form,
            stored: (writer.buffer.len() - start) as u64,
        });
        if writer.buffer.len() < BUFFER_BYTES {
            return Ok(());
        }
        let mut written = self.flush(writer);
        if written.is_ok() && writer.written >= PACK_BYTES {
            written = self.end_pack(writer);
        }
        written.inspect_err(|_| self.spoiled.store(true, Ordering::Relaxed))
    }

    fn flush(&self, writer: &mut Writer) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut writer.buffer);
        let (_, file) = match &mut writer.pack {
            Some(open) => open,
            none => {
                let (pack, path) = self.begin_pack()?;
                none.insert((pack, disk::private_file().create_new(true).open(path)?))
            }
        };
        file.write_all(&buffer)?;
        disk::start_writeback(file);
        writer.written += buffer.len() as u64;
        buffer.clear();
        writer.buffer = buffer;
        Ok(())
    }

    /// The writer's buffer must be empty.
    fn end_pack(&self, writer: &mut Writer) -> io::Result<()> {
        let ended = std::mem::take(writer);
        let Some((pack, file)) = ended.pack else {
            return Ok(());
        };
        pack::write_table(&file, ended.written, &ended.table)?;
        locked(&self.rows).extend(ended.table.objects.into_iter().map(|object| (pack, object)));
        Ok(())
    }

    /// Saves a large file as a pack of its own.
    fn save_whole(&self, file: &File, size: u64, deadline: Option<Instant>) -> io::Result<Hash> {
        let (pack, path) = self.begin_pack()?;
        let copied = copy_large(file, size, &path, deadline);
        match copied {
            Ok(object) if self.claim(object.hash.into(), size) => {
                locked(&self.rows).push((pack, object))
            }
            _ => self.abandon_pack(pack),
        }
        copied.map(|object| object.hash.into())
    }

    pub(crate) fn is_empty(&self) -> bool {
        locked(&self.known).added.is_empty()
    }

    /// Puts the content on disk. Then, in one transaction, names it and runs `also`, which may refer to it.
    pub fn commit<T>(self, store: &Store, also: impl FnOnce() -> Result<T>) -> Result<T> {
        self.commit_to(&store.index, also)
    }

    pub(super) fn commit_to<T>(self, index: &Index, also: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.spoiled.load(Ordering::Relaxed) {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        locked(&self.known).index = None;
        if !self.fits_inline() {
            for mut writer in self.writers.iter().map(locked) {
                if !writer.table.objects.is_empty() {
                    self.flush(&mut writer)?;
                    self.end_pack(&mut writer)?;
                }
            }
        }
        self.finish_packs()?;
        let result = index.write(|| {
            self.name_content(index)?;
            also()
        })?;
        locked(&self.packs).clear();
        Ok(result)
    }

    fn fits_inline(&self) -> bool {
        let mut waiting = 0;
        for writer in self.writers.iter().map(locked) {
            let is_fresh = |object: &Packed| object.form == Form::Fresh;
            if writer.pack.is_some() || !writer.table.objects.iter().all(is_fresh) {
                return false;
            }
            waiting += writer.buffer.len();
        }
        waiting <= INLINE_BYTES
    }

    fn finish_packs(&self) -> io::Result<()> {
        let packs = locked(&self.packs).clone();
        if packs.is_empty() {
            return Ok(());
        }
        let finish = |pack: &PackId| {
            let unfinished = pack::unfinished_path(&self.dir, *pack);
            disk::write_through(&File::open(&unfinished)?)?;
            std::fs::rename(unfinished, pack::path(&self.dir, *pack))
        };
        disk::on_workers(|| packs.par_iter().try_for_each(finish))?;
        disk::flush(&File::open(self.dir.join(PACKS))?)
    }

    fn name_content(&self, index: &Index) -> Result<()> {
        let rows = std::mem::take(&mut *locked(&self.rows));
        if !rows.is_empty() {
            Contents::new(index).add_rows(rows)?;
        }
        for pack in locked(&self.packs).iter() {
            index.log(&Entry::Pack { id: *pack })?;
        }
        let mut packs = PacksOnDisk::default();
        for writer in self.writers.iter().map(locked) {
            for object in &writer.table.objects {
                if self.mode == Mode::Trusting
                    && packs.stored(index, &object.hash.into())?.is_some()
                {
                    continue;
                }
                let bytes = &writer.buffer[object.offset as usize..][..object.size as usize];
                index.record(&Entry::Object {
                    hash: object.hash,
                    bytes: Raw(bytes),
                })?;
            }
        }
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for pack in locked(&self.packs).drain(..) {
            let _ = std::fs::remove_file(pack::unfinished_path(&self.dir, pack));
            let _ = pack::remove(&self.dir, pack);
        }
    }
}
