//! Finding the content that is still needed, and what keeping each thing adds to the store's size.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::model::{ActionId, Body, Change, Hash, Node};
use crate::store::Store;
use crate::store::content::Damaged;

/// About what a change takes in the journal, with its indexes.
const CHANGE_BYTES: u64 = 400;

pub(super) struct Marks<'a> {
    store: &'a Store<'a>,
    sizes: HashMap<Hash, u64>,
    pub live: HashSet<Hash>,
    /// Listings whose folders have been followed too. The cache of a folder keeps only that folder's own files.
    followed: HashSet<Hash>,
    /// The marks since the last call of [`Marks::keep_if_within`].
    fresh: Vec<Hash>,
    pub bytes: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(store: &'a Store<'a>, sizes: HashMap<Hash, u64>) -> Self {
        let (live, followed, fresh) = Default::default();
        Self {
            store,
            sizes,
            live,
            followed,
            fresh,
            bytes: 0,
        }
    }

    /// Runs `mark`, and takes its marks back if the total then exceeds `limit`.
    pub(super) fn keep_if_within(
        &mut self,
        limit: u64,
        mark: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        let before = self.bytes;
        self.fresh.clear();
        mark(self)?;
        let fits = self.bytes <= limit;
        if !fits {
            self.bytes = before;
            self.followed.clear();
            for hash in &self.fresh {
                self.live.remove(hash);
            }
        }
        Ok(fits)
    }

    fn add(&mut self, hash: Hash, size_if_unlisted: u64) -> bool {
        let is_new = self.live.insert(hash);
        if is_new {
            self.fresh.push(hash);
            self.bytes += self.sizes.get(&hash).copied().unwrap_or(size_if_unlisted);
        }
        is_new
    }

    fn file(&mut self, node: &Node) {
        if let Body::File(hash) | Body::Held(hash) = node.body {
            let is_only_a_link = matches!(node.body, Body::Held(_)) && node.mode & 0o222 == 0;
            self.add(hash, if is_only_a_link { 0 } else { node.size() });
        }
    }

    pub(super) fn change(&mut self, change: &Change) {
        self.bytes += CHANGE_BYTES;
        [&change.before, &change.after]
            .into_iter()
            .filter_map(|state| state.node())
            .for_each(|node| self.file(node));
    }

    pub(super) fn action(&mut self, id: ActionId) -> Result<()> {
        let journal = self.store.journal();
        for changes in [journal.changes(id)?, journal.changes_by_others(id)?] {
            changes.iter().for_each(|change| self.change(change));
        }
        self.open_snapshot(id)
    }

    pub(super) fn open_snapshot(&mut self, id: ActionId) -> Result<()> {
        let Some(snapshot) = self.store.journal().open_snapshot(id)? else {
            return Ok(());
        };
        snapshot
            .readings
            .listings()
            .try_for_each(|listing| self.pages(listing))?;
        let mut pending: Vec<Node> = snapshot
            .roots
            .into_iter()
            .filter_map(|root| root.node)
            .collect();
        while let Some(node) = pending.pop() {
            match node.body {
                Body::Folder(hash) if self.followed.insert(hash) => {
                    self.pages(hash)?;
                    pending.extend(self.entries(&hash)?);
                }
                _ => self.file(&node),
            }
        }
        Ok(())
    }

    pub(super) fn cached_folder(&mut self, listing: Hash) -> Result<()> {
        if !self.live.contains(&listing) {
            self.pages(listing)?;
            self.entries(&listing)?
                .iter()
                .for_each(|node| self.file(node));
        }
        Ok(())
    }

    /// A listing's own pages, whatever its entries are.
    pub(super) fn pages(&mut self, listing: Hash) -> Result<()> {
        if self.add(listing, 0) {
            let parts = self
                .store
                .contents()
                .page(&listing)?
                .and_then(|page| page.parts());
            for part in parts.into_iter().flatten() {
                self.add(part, 0);
            }
        }
        Ok(())
    }

    fn entries(&self, listing: &Hash) -> Result<Vec<Node>> {
        match self.store.contents().listing::<Node>(listing) {
            Err(error) if error.is::<Damaged>() => Ok(Vec::new()),
            entries => Ok(entries?.into_iter().map(|(_, node)| node).collect()),
        }
    }
}
