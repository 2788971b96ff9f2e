//! What a large file shares with its last version. Hashing it tells that, far sooner than cutting it would.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;

use super::batch::PacksOnDisk;
use super::{Contents, in_time};
use crate::disk::{self, CHUNK};
use crate::model::Hash;

/// The hash of each chunk that is not all zeros, by its offset.
pub(super) type Chunks = BTreeMap<u64, Hash>;

pub(super) struct Piece {
    pub bytes: Range<u64>,
    pub hash: Hash,
}

/// A version that was cut, with those of its pieces that the store still has.
pub(super) struct Earlier {
    chunks: Chunks,
    pieces: Vec<Piece>,
}

impl Contents<'_> {
    pub(super) fn earlier_version(&self, hash: &Hash) -> Result<Option<Earlier>> {
        let Some(recipe) = self.recipe_of(hash)? else {
            return Ok(None);
        };
        let mut packs = PacksOnDisk::default();
        let mut pieces = Vec::new();
        for (offset, hash) in recipe.pieces {
            let hash = hash.into();
            pieces.extend(packs.stored(self.index, &hash)?.map(|object| Piece {
                bytes: offset..offset + object.size(),
                hash,
            }));
        }
        let chunks = recipe.chunks.into_iter();
        Ok(Some(Earlier {
            chunks: chunks.map(|(at, hash)| (at, hash.into())).collect(),
            pieces,
        }))
    }
}

impl Earlier {
    /// Finds its pieces that lie wholly in chunks which `file` has too.
    pub(super) fn shared_with(
        self,
        file: &File,
        size: u64,
        deadline: Option<Instant>,
    ) -> io::Result<Shared> {
        let now = disk::hash_each_chunk(file, size, |_, _| in_time(deadline))?;
        let chunks: Chunks = now.into_iter().flatten().collect();
        let is_the_same = |number: u64| {
            let hash = chunks.get(&(number * CHUNK));
            hash.is_some() && hash == self.chunks.get(&(number * CHUNK))
        };
        let mut pieces = self.pieces;
        pieces.retain(|Piece { bytes, .. }| {
            (bytes.start / CHUNK..bytes.end.div_ceil(CHUNK)).all(is_the_same)
        });
        if pieces.is_empty() {
            return Ok(Shared::default());
        }
        Ok(Shared { pieces, chunks })
    }
}

/// The pieces that a file has in common with an earlier version, in order. By default there are none.
#[derive(Default)]
pub(super) struct Shared {
    pub pieces: Vec<Piece>,
    /// All of the file's chunks, as they were when these pieces were found.
    pub chunks: Chunks,
}

impl Shared {
    /// The offsets of the chunks that hold more than these pieces.
    pub(super) fn chunks_to_cut(&self, file: &File, size: u64) -> Vec<u64> {
        if self.pieces.is_empty() {
            return disk::chunks_with_data(file, size);
        }
        let has_more = |offset: &u64| !self.uncovered(*offset..size.min(offset + CHUNK)).is_empty();
        self.chunks.keys().copied().filter(has_more).collect()
    }

    /// Whether a chunk that holds a part of these pieces has been written to since, given its hash now.
    pub(super) fn is_outdated(&self, offset: u64, hash: Option<Hash>) -> bool {
        self.chunks.get(&offset) != hash.as_ref()
            && self.pieces_in(offset..offset + CHUNK).next().is_some()
    }

    /// The parts of these bytes that no piece covers.
    pub(super) fn uncovered(&self, bytes: Range<u64>) -> Vec<Range<u64>> {
        let mut parts = Vec::new();
        let mut start = bytes.start;
        for piece in self.pieces_in(bytes.clone()) {
            parts.push(start..piece.bytes.start);
            start = piece.bytes.end;
        }
        parts.push(start..bytes.end);
        parts.retain(|part| !part.is_empty());
        parts
    }

    fn pieces_in(&self, bytes: Range<u64>) -> impl Iterator<Item = &Piece> {
        let first = (self.pieces).partition_point(|piece| piece.bytes.end <= bytes.start);
        let later = self.pieces[first..].iter();
        later.take_while(move |piece| piece.bytes.start < bytes.end)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;
    use crate::model::Node;
    use crate::settings::Settings;
    use crate::store::Store;

    /// Overwrites, zeroes, appends, cuts short or inserts, near the edges of chunks as often as not.
    fn change(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
        let chunk = CHUNK as usize;
        let anywhere = random.usize(..bytes.len());
        let at = if random.bool() {
            anywhere
        } else {
            anywhere / chunk * chunk
        };
        let end = bytes
            .len()
            .min(at + [1, 5_000, 2 * chunk][random.usize(..3)]);
        let fresh: Vec<u8> = (at..end).map(|_| random.u8(..)).collect();
        match random.u8(..5) {
            0 => bytes[at..end].copy_from_slice(&fresh),
            1 => bytes[at..end].fill(0),
            2 => bytes.extend(fresh),
            3 => bytes.truncate(at.max(3 * chunk)),
            _ => drop(bytes.splice(at..at, fresh.into_iter().take(100))),
        }
    }

    #[test]
    fn a_version_made_from_the_last_reads_back_whole_even_if_it_is_written_to_meanwhile() {
        let home = tempfile::tempdir().unwrap();
        let variables = [("HOME".to_owned(), home.path().to_str().unwrap().to_owned())];
        let settings = Settings::resolve(variables.into()).unwrap();
        let store = Store::open(&settings).unwrap();
        let file = tempfile::tempfile_in(home.path()).unwrap();
        let mut random = fastrand::Rng::with_seed(5);
        let mut bytes = vec![0; 5 * CHUNK as usize + 77];
        random.fill(&mut bytes);
        let mut last = None;
        let mut pieces_shared = 0;
        for round in 0..40 {
            change(&mut bytes, &mut random);
            let size = bytes.len() as u64;
            file.write_all_at(&bytes, 0).unwrap();
            let batch = store.contents().batch();
            let earlier = last.and_then(|hash| batch.earlier_version(&hash));
            let shared = earlier.map(|earlier| earlier.shared_with(&file, size, None).unwrap());
            let shared = shared.unwrap_or_default();
            pieces_shared += shared.pieces.len();
            // The last byte of a chunk that is about to be read again.
            if let Some(offset) = shared
                .chunks_to_cut(&file, size)
                .first()
                .filter(|_| round % 3 == 0)
            {
                let at = size.min(offset + CHUNK) - 1;
                bytes[at as usize] ^= 1;
                file.write_all_at(&bytes[at as usize..][..1], at).unwrap();
            }
            let cut = batch.save_pieces(&file, size, shared, None).unwrap();
            batch.add_recipe(&cut).unwrap();
            batch.commit(&store, || Ok(())).unwrap();

            assert_eq!(cut.hash, disk::hash_bytes(&bytes), "round {round}");
            let saved = store.contents().object(&cut.hash).unwrap().unwrap();
            assert!(saved.read().unwrap() == bytes, "round {round}");
            let node = Node::new_file(cut.hash, size);
            let start = store.contents().start_of(&node, 2 << 20).unwrap();
            assert!(start.unwrap() == bytes[..2 << 20], "round {round}");
            last = Some(cut.hash);
        }
        assert!(pieces_shared > 500, "{pieces_shared}");
    }
}
