//! The hash of a file's bytes.
//!
//! Up to one [`CHUNK`] it is plain BLAKE3. A larger file is hashed chunk by chunk, and its hash covers its size and the
//! place and hash of each chunk that is not all zeros. So the work runs in parallel and a hole costs nothing, yet
//! equal bytes give equal hashes wherever the holes are.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};

use rayon::prelude::*;
use rustix::fs::SeekFrom;
use rustix::io::Errno;

use crate::model::Hash;

pub const CHUNK: u64 = 1 << 20;
const BLOCK: usize = 4096;

pub fn hash_bytes(bytes: &[u8]) -> Hash {
    if bytes.len() as u64 <= CHUNK {
        return blake3::hash(bytes);
    }
    let offsets = (0..).step_by(CHUNK as usize);
    hash_of_chunks(
        bytes.len() as u64,
        offsets
            .zip(bytes.chunks(CHUNK as usize))
            .map(|(offset, chunk)| hash_of_chunk(offset, chunk)),
    )
}

pub fn hash_file(file: &File, size: u64) -> io::Result<Hash> {
    if size > CHUNK {
        return hash_in_chunks(file, size, |_, _| Ok(()));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes)?;
    Ok(blake3::hash(&bytes))
}

/// Hashes a file larger than one chunk, and hands each chunk that holds data to `each`, with its offset.
pub fn hash_in_chunks(
    file: &File,
    size: u64,
    each: impl Fn(u64, &[u8]) -> io::Result<()> + Sync,
) -> io::Result<Hash> {
    Ok(hash_of_chunks(size, hash_each_chunk(file, size, each)?))
}

/// What [`hash_of_chunk`] gives for each chunk that may hold data.
pub fn hash_each_chunk(
    file: &File,
    size: u64,
    each: impl Fn(u64, &[u8]) -> io::Result<()> + Sync,
) -> io::Result<Vec<Option<(u64, Hash)>>> {
    let offsets = chunks_with_data(file, size);
    let hash_chunk = |buffer: &mut Vec<u8>, offset: u64| {
        buffer.resize(CHUNK.min(size - offset) as usize, 0);
        file.read_exact_at(buffer, offset)?;
        each(offset, buffer)?;
        Ok(hash_of_chunk(offset, buffer))
    };
    super::on_workers(|| {
        offsets
            .into_par_iter()
            .with_min_len(4)
            .map_init(Vec::new, hash_chunk)
            .collect()
    })
}

/// `None` for a chunk of zeros, which counts for nothing.
pub fn hash_of_chunk(offset: u64, bytes: &[u8]) -> Option<(u64, Hash)> {
    (!is_zeros(bytes)).then(|| (offset, blake3::hash(bytes)))
}

/// The hash of a large file, from what [`hash_of_chunk`] gave for its chunks in order.
pub fn hash_of_chunks(size: u64, chunks: impl IntoIterator<Item = Option<(u64, Hash)>>) -> Hash {
    let mut hasher = blake3::Hasher::new_derive_key("doover large file 1");
    hasher.update(&size.to_le_bytes());
    for (offset, hash) in chunks.into_iter().flatten() {
        hasher.update(&offset.to_le_bytes()).update(hash.as_bytes());
    }
    hasher.finalize()
}

/// The offset of each chunk that may hold data. Some systems call data a hole, so their word is
/// taken only on Linux, and only if what they call data accounts for the space that the file takes.
pub fn chunks_with_data(file: &File, size: u64) -> Vec<u64> {
    let allocated = file.metadata().map_or(size, |found| found.blocks() * 512);
    if cfg!(target_os = "linux") && allocated < size {
        let reported = chunks_outside_holes(file, size);
        // A part of the space is the file system's own map of the file.
        if reported.len() as u64 * CHUNK >= allocated - allocated / 64 {
            return reported;
        }
    }
    (0..size).step_by(CHUNK as usize).collect()
}

fn chunks_outside_holes(file: &File, size: u64) -> Vec<u64> {
    let mut offsets = Vec::new();
    let mut next = 0;
    while next < size {
        let data = match rustix::fs::seek(file, SeekFrom::Data(next)) {
            Ok(data) if data < size => data,
            Ok(_) | Err(Errno::NXIO) => break,
            Err(_) => next,
        };
        let hole = rustix::fs::seek(file, SeekFrom::Hole(data))
            .map_or(size, |hole| hole.clamp(data + 1, size));
        offsets.extend((data / CHUNK..hole.div_ceil(CHUNK)).map(|chunk| chunk * CHUNK));
        next = hole.next_multiple_of(CHUNK);
    }
    offsets
}

fn is_zeros(bytes: &[u8]) -> bool {
    bytes
        .chunks(BLOCK)
        .all(|block| block == &[0; BLOCK][..block.len()])
}

/// What becomes of blocks of zeros in a new file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zeros {
    Written,
    /// The caller then has to set the file's length.
    LeftAsHoles,
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8], zeros: Zeros) -> io::Result<()> {
    let mut run_start = 0;
    if zeros == Zeros::LeftAsHoles {
        for (at, block) in bytes
            .chunks(BLOCK)
            .enumerate()
            .filter(|(_, block)| is_zeros(block))
        {
            file.write_all_at(&bytes[run_start..at * BLOCK], offset + run_start as u64)?;
            run_start = at * BLOCK + block.len();
        }
    }
    file.write_all_at(&bytes[run_start..], offset + run_start as u64)
}
