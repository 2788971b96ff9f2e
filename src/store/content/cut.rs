//! Cutting a large file where its content says so, so that a version which differs a little adds only a little.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use fastcdc::v2020::FastCDC;
use rayon::prelude::*;

use super::earlier::{Chunks, Piece, Shared};
use super::{Batch, in_time};
use crate::disk::{self, CHUNK};
use crate::model::Hash;
use crate::store::records::{self, Form, Recipe};

/// Changing these would only keep new pieces from matching old ones.
const SMALLEST_PIECE: usize = 16 << 10;
const USUAL_PIECE: usize = 64 << 10;
const LARGEST_PIECE: usize = 256 << 10;
/// How many chunks are in memory at a time.
const CHUNKS_AT_ONCE: usize = 8;

/// A file whose pieces are in a batch.
pub(crate) struct Cut {
    pub hash: Hash,
    /// The bytes of the pieces that the store did not have.
    pub added: u64,
    size: u64,
    pieces: Vec<Piece>,
    chunks: Chunks,
}

struct Cutter<'a> {
    batch: &'a Batch,
    /// Bytes that are in no piece yet, and their offset.
    waiting: Vec<u8>,
    offset: u64,
    pieces: Vec<Piece>,
    added: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    /// More follows, so the last piece may be longer than it seems.
    Waits,
    IsAPiece,
}

impl Cutter<'_> {
    fn push(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if offset != self.offset + self.waiting.len() as u64 {
            self.cut(Rest::IsAPiece)?;
            self.offset = offset;
        }
        self.waiting.extend_from_slice(bytes);
        Ok(())
    }

    fn cut(&mut self, rest: Rest) -> io::Result<()> {
        let cuts = FastCDC::new(&self.waiting, SMALLEST_PIECE, USUAL_PIECE, LARGEST_PIECE);
        let mut ranges: Vec<_> = cuts
            .map(|cut| cut.offset..cut.offset + cut.length)
            .collect();
        if rest == Rest::Waits {
            ranges.pop();
        }
        let save = |range: &Range<usize>| self.batch.save_small(&self.waiting[range.clone()]);
        let saved: Vec<_> =
            disk::on_workers(|| ranges.par_iter().map(save).collect::<io::Result<_>>())?;
        for (range, piece) in ranges.iter().zip(saved) {
            self.pieces.push(Piece {
                bytes: self.offset + range.start as u64..self.offset + range.end as u64,
                hash: piece.hash,
            });
            self.added += if piece.is_new { range.len() as u64 } else { 0 };
        }
        let done = ranges.last().map_or(0, |last| last.end);
        self.waiting.drain(..done);
        self.offset += done as u64;
        Ok(())
    }
}

/// A chunk as it was read. One of zeros has no hash, and is left out like a hole.
struct Chunk {
    offset: u64,
    bytes: Vec<u8>,
    hash: Option<Hash>,
}

impl Chunk {
    fn read(file: &File, size: u64, offset: u64) -> io::Result<Self> {
        let mut bytes = vec![0; CHUNK.min(size - offset) as usize];
        file.read_exact_at(&mut bytes, offset)?;
        Ok(Self {
            hash: disk::hash_of_chunk(offset, &bytes).map(|(_, hash)| hash),
            offset,
            bytes,
        })
    }
}

impl Batch {
    /// Saves the first `size` bytes of a large file in pieces. That takes longer than a copy, and less room.
    /// `earlier` is a version that is likely to have most of them.
    pub(crate) fn save_in_pieces(
        &self,
        file: &File,
        size: u64,
        earlier: Option<&Hash>,
        deadline: Option<Instant>,
    ) -> io::Result<Cut> {
        let shared = match earlier.and_then(|hash| self.earlier_version(hash)) {
            Some(earlier) => earlier.shared_with(file, size, deadline)?,
            None => Shared::default(),
        };
        let cut = self.save_pieces(file, size, shared, deadline)?;
        if self.claim(cut.hash, size) {
            self.add_recipe(&cut)?;
        }
        Ok(cut)
    }

    /// Cuts all but the `shared` pieces. The hash is that of the bytes that were saved, whatever happens to `file`
    /// meanwhile.
    pub(super) fn save_pieces(
        &self,
        file: &File,
        size: u64,
        shared: Shared,
        deadline: Option<Instant>,
    ) -> io::Result<Cut> {
        let mut chunks = shared.chunks.clone();
        let mut cutter = Cutter {
            batch: self,
            waiting: Vec::new(),
            offset: 0,
            pieces: Vec::new(),
            added: 0,
        };
        for offsets in shared.chunks_to_cut(file, size).chunks(CHUNKS_AT_ONCE) {
            in_time(deadline)?;
            let read = offsets.par_iter().map(|at| Chunk::read(file, size, *at));
            let read: io::Result<Vec<Chunk>> = disk::on_workers(|| read.collect());
            for Chunk {
                offset,
                bytes,
                hash,
            } in read?
            {
                if shared.is_outdated(offset, hash) {
                    let afresh = self.save_pieces(file, size, Shared::default(), deadline)?;
                    let added = cutter.added + afresh.added;
                    return Ok(Cut { added, ..afresh });
                }
                let Some(hash) = hash else {
                    chunks.remove(&offset);
                    continue;
                };
                chunks.insert(offset, hash);
                for part in shared.uncovered(offset..offset + bytes.len() as u64) {
                    let within = (part.start - offset) as usize..(part.end - offset) as usize;
                    cutter.push(part.start, &bytes[within])?;
                }
            }
            cutter.cut(Rest::Waits)?;
        }
        cutter.cut(Rest::IsAPiece)?;

        let mut pieces = shared.pieces;
        pieces.append(&mut cutter.pieces);
        pieces.sort_by_key(|piece| piece.bytes.start);
        Ok(Cut {
            hash: disk::hash_of_chunks(size, chunks.clone().into_iter().map(Some)),
            added: cutter.added,
            size,
            pieces,
            chunks,
        })
    }

    pub(super) fn add_recipe(&self, cut: &Cut) -> io::Result<()> {
        let pieces = cut.pieces.iter();
        let chunks = cut.chunks.iter();
        let recipe = Recipe {
            hash: (&cut.hash).into(),
            pieces: (pieces.map(|piece| (piece.bytes.start, (&piece.hash).into()))).collect(),
            chunks: chunks
                .map(|(offset, hash)| (*offset, hash.into()))
                .collect(),
        };
        self.add(&cut.hash, cut.size, Form::Cut, &records::seal(&recipe))
    }
}
