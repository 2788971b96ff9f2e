//! Bringing together the rows that have the same key in several versions of a table, in bounded memory.
//!
//! What does not fit is dealt out by the hash of its key to piles in a scratch file, and taken up pile by pile.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::cells;
use super::item::{Block, Table};
use super::rows::{hash_of, without};
use super::shelf::Shelf;

const PILE_BYTES: u64 = 24 << 20;
/// What a row takes in memory besides its text and its key.
const ROW_OVERHEAD: u64 = 56;
const BUFFER_BYTES: usize = 16 << 10;
/// The side, the length of the key, and the length of the row.
const HEADER_BYTES: usize = 9;

pub(crate) struct Side {
    pub blocks: Vec<Block>,
    /// The places of the cells that make up the key.
    pub key: Vec<usize>,
}

#[derive(Clone, Default)]
struct Pile {
    /// The offset and length of each stretch of it in the scratch file.
    spilled: Vec<(u64, usize)>,
    buffer: Vec<u8>,
}

struct Entry<'a> {
    key: &'a [u8],
    row: &'a [u8],
    side: u8,
}

/// Calls `each` once for every key, with the rows that each side has for it.
pub(crate) fn by_key<const N: usize>(
    shelf: &Shelf,
    sides: [Side; N],
    mut each: impl FnMut(&[Vec<&[u8]>; N]) -> Result<()>,
) -> Result<()> {
    let (piles, scratch) = deal_out(shelf, &sides)?;
    for pile in piles {
        let bytes = pile.take_up(scratch.as_ref())?;
        let mut entries = parse(&bytes);
        // Short keys first, which puts numbers in their order.
        entries.sort_unstable_by_key(|entry| (entry.key.len(), entry.key));
        let mut group: [Vec<&[u8]>; N] = std::array::from_fn(|_| Vec::new());
        for same_key in entries.chunk_by(|one, next| one.key == next.key) {
            group.iter_mut().for_each(Vec::clear);
            for entry in same_key {
                group[usize::from(entry.side)].push(entry.row);
            }
            each(&group)?;
        }
    }
    Ok(())
}

fn deal_out(shelf: &Shelf, sides: &[Side]) -> Result<(Vec<Pile>, Option<File>)> {
    let blocks = sides.iter().flat_map(|side| &side.blocks);
    let weight: u64 = blocks
        .map(|block| block.bytes + block.rows * ROW_OVERHEAD)
        .sum();
    let mut piles = vec![Pile::default(); weight.div_ceil(PILE_BYTES).max(1) as usize];
    let count = piles.len() as u64;
    let scratch = (count > 1).then(|| shelf.scratch_file()).transpose()?;
    let mut spilled_bytes = 0;
    let mut key = Vec::new();
    for (number, side) in sides.iter().enumerate() {
        shelf.each_row(&side.blocks, |row| {
            cells::pick(row, &side.key, &mut key);
            let pile = &mut piles[(hash_of(&key) as u64 % count) as usize];
            pile.push(number as u8, &key, row);
            if let Some(scratch) = &scratch
                && pile.buffer.len() >= BUFFER_BYTES
            {
                scratch.write_all_at(&pile.buffer, spilled_bytes)?;
                pile.spilled.push((spilled_bytes, pile.buffer.len()));
                spilled_bytes += std::mem::take(&mut pile.buffer).len() as u64;
            }
            Ok(())
        })?;
    }
    Ok((piles, scratch))
}

impl Pile {
    fn push(&mut self, side: u8, key: &[u8], row: &[u8]) {
        self.buffer.push(side);
        self.buffer.extend((key.len() as u32).to_le_bytes());
        self.buffer.extend((row.len() as u32).to_le_bytes());
        self.buffer.extend_from_slice(key);
        self.buffer.extend_from_slice(row);
    }

    fn take_up(self, scratch: Option<&File>) -> Result<Vec<u8>> {
        let mut bytes = self.buffer;
        let Some(scratch) = scratch else {
            return Ok(bytes);
        };
        bytes.reserve_exact(self.spilled.iter().map(|(_, length)| length).sum());
        for (offset, length) in self.spilled {
            let start = bytes.len();
            bytes.resize(start + length, 0);
            scratch.read_exact_at(&mut bytes[start..], offset)?;
        }
        Ok(bytes)
    }
}

fn parse(mut bytes: &[u8]) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    while let Some((header, rest)) = bytes.split_first_chunk::<HEADER_BYTES>() {
        let [side, k0, k1, k2, k3, r0, r1, r2, r3] = *header;
        let (key, rest) = rest.split_at(u32::from_le_bytes([k0, k1, k2, k3]) as usize);
        let (row, rest) = rest.split_at(u32::from_le_bytes([r0, r1, r2, r3]) as usize);
        entries.push(Entry { key, row, side });
        bytes = rest;
    }
    entries
}

/// The columns by which the rows of these versions of a table can be matched.
pub(crate) struct Matching<'a> {
    pub columns: Vec<&'a str>,
    /// They are the primary key of every version, and not just all the columns that the versions share.
    pub is_key: bool,
}

pub(crate) fn matching<'a>(tables: &[&'a Table]) -> Matching<'a> {
    let first = tables[0];
    if (tables.iter()).all(|table| !table.is_bag() && table.key == first.key) {
        return Matching {
            columns: first.key.iter().map(String::as_str).collect(),
            is_key: true,
        };
    }
    let mut columns = first.cell_names();
    for table in tables {
        let names = table.cell_names();
        columns.retain(|name| names.contains(name));
    }
    Matching {
        columns,
        is_key: false,
    }
}

impl Matching<'_> {
    pub(crate) fn side(&self, table: &Table, blocks: Vec<Block>) -> Side {
        Side {
            blocks,
            key: table.places_of(&self.columns).unwrap_or_default(),
        }
    }
}

/// Calls `each` with the old and the new version of every row that differs. If the columns differ, every row does.
pub(crate) fn differences(
    shelf: &Shelf,
    old: &Table,
    new: &Table,
    mut each: impl FnMut(Option<&[u8]>, Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    let same_columns = old.cell_names() == new.cell_names();
    let own_blocks = |table: &Table, other: &Table| {
        without(
            table.blocks(),
            if same_columns { other.blocks() } else { &[] },
        )
    };
    let old_blocks = own_blocks(old, new);
    let new_blocks = own_blocks(new, old);
    if old_blocks.is_empty() || new_blocks.is_empty() {
        shelf.each_row(&old_blocks, |row| each(Some(row), None))?;
        return shelf.each_row(&new_blocks, |row| each(None, Some(row)));
    }
    let matching = matching(&[old, new]);
    let sides = [
        matching.side(old, old_blocks),
        matching.side(new, new_blocks),
    ];
    by_key(shelf, sides, |[olds, news]| {
        for nth in 0..olds.len().max(news.len()) {
            let old_row = olds.get(nth).copied();
            let new_row = news.get(nth).copied();
            if old_row != new_row || !same_columns {
                each(old_row, new_row)?;
            }
        }
        Ok(())
    })
}
