//! Cutting a large file where its content says so, so that a version which differs a little adds only a little.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use fastcdc::v2020::FastCDC;
use rayon::prelude::*;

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
    pieces: Vec<(u64, Hash)>,
}

struct Cutter<'a> {
    batch: &'a Batch,
    /// Bytes that are in no piece yet, and their offset.
    waiting: Vec<u8>,
    offset: u64,
    pieces: Vec<(u64, Hash)>,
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
        let save =
            |range: &std::ops::Range<usize>| self.batch.save_small(&self.waiting[range.clone()]);
        let saved: Vec<_> = ranges.par_iter().map(save).collect::<io::Result<_>>()?;
        for (range, piece) in ranges.iter().zip(saved) {
            self.pieces
                .push((self.offset + range.start as u64, piece.hash));
            self.added += if piece.is_new { range.len() as u64 } else { 0 };
        }
        let done = ranges.last().map_or(0, |last| last.end);
        self.waiting.drain(..done);
        self.offset += done as u64;
        Ok(())
    }
}

impl Batch {
    /// Saves the first `size` bytes of a large file in pieces. That takes longer than a copy, and less room.
    pub(crate) fn save_in_pieces(
        &self,
        file: &File,
        size: u64,
        deadline: Option<Instant>,
    ) -> io::Result<Cut> {
        let cut = self.save_pieces(file, size, deadline)?;
        if self.claim(cut.hash, size) {
            self.add_recipe(&cut)?;
        }
        Ok(cut)
    }

    /// The hash is that of the bytes that were saved, whatever happens to `file` meanwhile.
    pub(super) fn save_pieces(
        &self,
        file: &File,
        size: u64,
        deadline: Option<Instant>,
    ) -> io::Result<Cut> {
        let read = |offset: &u64| {
            let mut bytes = vec![0; CHUNK.min(size - offset) as usize];
            file.read_exact_at(&mut bytes, *offset)?;
            io::Result::Ok((disk::hash_of_chunk(*offset, &bytes), bytes))
        };
        disk::on_workers(|| {
            let mut cutter = Cutter {
                batch: self,
                waiting: Vec::new(),
                offset: 0,
                pieces: Vec::new(),
                added: 0,
            };
            let mut chunk_hashes = Vec::new();
            for offsets in disk::chunks_with_data(file, size).chunks(CHUNKS_AT_ONCE) {
                in_time(deadline)?;
                let chunks: Vec<_> = offsets.par_iter().map(read).collect::<io::Result<_>>()?;
                for (hashed, bytes) in chunks {
                    // A chunk of zeros has no hash, and is left out like a hole.
                    if let Some((offset, _)) = hashed {
                        cutter.push(offset, &bytes)?;
                    }
                    chunk_hashes.push(hashed);
                }
                cutter.cut(Rest::Waits)?;
            }
            cutter.cut(Rest::IsAPiece)?;
            Ok(Cut {
                hash: disk::hash_of_chunks(size, chunk_hashes),
                added: cutter.added,
                size,
                pieces: cutter.pieces,
            })
        })
    }

    pub(super) fn add_recipe(&self, cut: &Cut) -> io::Result<()> {
        let recipe = Recipe {
            hash: (&cut.hash).into(),
            pieces: cut
                .pieces
                .iter()
                .map(|(offset, hash)| (*offset, hash.into()))
                .collect(),
        };
        self.add(&cut.hash, cut.size, Form::Cut, &records::seal(&recipe))
    }
}
