//! Gathering rows into blocks, and telling which blocks two versions of a table do not share.

use std::collections::HashMap;

use anyhow::Result;
use twox_hash::XxHash3_128;

use super::item::{Block, Rows};
use super::shelf::Shelf;
use crate::model::Hash;

const SMALLEST_BLOCK: usize = 64 << 10;
/// Past the smallest size, a block ends after this many bytes on average.
const MEAN_STRETCH: u64 = 128 << 10;
const LARGEST_BLOCK: usize = 768 << 10;

pub(crate) fn hash_of(bytes: &[u8]) -> u128 {
    XxHash3_128::oneshot(bytes)
}

pub(crate) struct RowWriter<'a> {
    shelf: &'a Shelf<'a>,
    /// Asked before each block is saved. Its error ends the writing.
    may_go_on: Option<&'a dyn Fn() -> Result<()>>,
    blocks: Vec<Block>,
    buffer: Vec<u8>,
    rows: u64,
    digest: u128,
}

impl<'a> RowWriter<'a> {
    pub(crate) fn new(shelf: &'a Shelf<'a>) -> Self {
        Self {
            shelf,
            may_go_on: None,
            blocks: Vec::new(),
            buffer: Vec::new(),
            rows: 0,
            digest: 0,
        }
    }

    pub(crate) fn checking(mut self, may_go_on: &'a dyn Fn() -> Result<()>) -> Self {
        self.may_go_on = Some(may_go_on);
        self
    }

    /// `row` has no line end.
    pub(crate) fn push(&mut self, row: &[u8]) -> Result<()> {
        let hash = hash_of(row);
        self.buffer.extend_from_slice(row);
        self.buffer.push(b'\n');
        self.rows += 1;
        self.digest = self.digest.wrapping_add(hash);
        let ends_a_block = hash as u64 % MEAN_STRETCH <= row.len() as u64;
        if ends_a_block && self.buffer.len() >= SMALLEST_BLOCK || self.buffer.len() >= LARGEST_BLOCK
        {
            self.end_block()?;
        }
        Ok(())
    }

    /// Takes over blocks that are in the store already.
    pub(crate) fn keep(&mut self, blocks: &[Block]) {
        self.blocks.extend_from_slice(blocks);
    }

    fn end_block(&mut self) -> Result<()> {
        if let Some(may_go_on) = self.may_go_on {
            may_go_on()?;
        }
        self.blocks.push(Block {
            hash: self.shelf.put(&self.buffer)?,
            rows: std::mem::take(&mut self.rows),
            bytes: self.buffer.len() as u64,
            digest: std::mem::take(&mut self.digest),
        });
        self.buffer.clear();
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Rows> {
        if self.rows > 0 {
            self.end_block()?;
        }
        Ok(Rows {
            blocks: self.blocks,
            has_defaults: false,
        })
    }
}

/// The blocks of `these` that `others` does not have. A block that occurs twice counts twice.
pub(crate) fn without(these: &[Block], others: &[Block]) -> Vec<Block> {
    let mut unmatched: HashMap<Hash, usize> = HashMap::new();
    for block in others {
        *unmatched.entry(block.hash).or_default() += 1;
    }
    let is_left = |block: &&Block| match unmatched.get_mut(&block.hash) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    };
    these.iter().filter(is_left).copied().collect()
}
