//! The store, as far as rows are concerned: put a block, get a block.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::File;

use anyhow::Result;

use super::item::Block;
use crate::model::Hash;
use crate::store::Store;
use crate::store::content::{Batch, Damaged};

pub(crate) struct Shelf<'a> {
    store: &'a Store<'a>,
    waiting: RefCell<Option<(Batch, HashSet<Hash>)>>,
}

impl<'a> Shelf<'a> {
    pub(crate) fn new(store: &'a Store<'a>) -> Self {
        Self {
            store,
            waiting: RefCell::new(None),
        }
    }

    pub(crate) fn store(&self) -> &'a Store<'a> {
        self.store
    }

    /// Nothing stored may refer to the hash before the next [`Shelf::commit`].
    pub(crate) fn put(&self, bytes: &[u8]) -> Result<Hash> {
        let mut waiting = self.waiting.borrow_mut();
        let (batch, hashes) =
            waiting.get_or_insert_with(|| (self.store.contents().batch(), HashSet::new()));
        let hash = batch.save_bytes(bytes)?;
        hashes.insert(hash);
        Ok(hash)
    }

    pub(crate) fn commit(&self) -> Result<()> {
        match self.waiting.take() {
            Some((batch, _)) => batch.commit(self.store, || Ok(())),
            None => Ok(()),
        }
    }

    pub(crate) fn has(&self, hash: &Hash) -> Result<bool> {
        Ok(self.is_waiting(hash) || self.store.contents().object(hash)?.is_some())
    }

    fn is_waiting(&self, hash: &Hash) -> bool {
        let waiting = self.waiting.borrow();
        waiting.as_ref().is_some_and(|(_, all)| all.contains(hash))
    }

    pub(crate) fn get(&self, hash: &Hash) -> Result<Vec<u8>> {
        if self.is_waiting(hash) {
            self.commit()?;
        }
        let object = self.store.contents().object(hash)?.ok_or(Damaged)?;
        Ok(object.read()?)
    }

    pub(crate) fn each_row(
        &self,
        blocks: &[Block],
        mut each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        for block in blocks {
            let bytes = self.get(&block.hash)?;
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &bytes) {
                each(&bytes[start..end])?;
                start = end + 1;
            }
        }
        Ok(())
    }

    /// A private file with no name, for what does not fit in memory.
    pub(crate) fn scratch_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(self.store.dir())?)
    }
}
