//! Finding the content that is still needed, and what keeping each thing adds to the store's size.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::model::{ActionId, Body, Change, Hash, Node};
use crate::resources::{KINDS, kind_of};
use crate::store::Store;
use crate::store::content::{Damaged, StoredObject};
use crate::store::journal::CHANGE_BYTES;

pub(super) struct Marks<'a> {
    store: &'a Store<'a>,
    /// Every object and page that the store had when marking began, with the room that it takes.
    pub objects: HashMap<Hash, StoredObject>,
    pub pages: HashMap<Hash, u64>,
    pub live: HashSet<Hash>,
    /// Listings whose folders have been followed too. The cache of a folder keeps only that folder's own files.
    followed: HashSet<Hash>,
    /// The marks since the last call of [`Marks::keep_if_within`].
    fresh: Vec<Hash>,
    pub bytes: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(store: &'a Store<'a>) -> Result<Self> {
        let objects = store.contents().entries()?.into_iter();
        Ok(Self {
            store,
            objects: objects.map(|entry| (entry.hash, entry)).collect(),
            pages: store.contents().all_pages()?.into_iter().collect(),
            live: HashSet::new(),
            followed: HashSet::new(),
            fresh: Vec::new(),
            bytes: 0,
        })
    }

    /// With all marked that the cached folders hold: the files as they were last seen.
    pub(super) fn of_caches(store: &'a Store<'a>) -> Result<Self> {
        let mut marks = Self::new(store)?;
        for (_, listing) in store.caches().folders()? {
            marks.cached_folder(listing)?;
        }
        marks.cached_resources()?;
        Ok(marks)
    }

    /// Runs `mark`, and takes its marks back if they bring the total above `limit`.
    pub(super) fn keep_if_within(
        &mut self,
        limit: u64,
        mark: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        let before = self.bytes;
        self.fresh.clear();
        mark(self)?;
        let fits = self.bytes <= limit || self.bytes == before;
        if !fits {
            self.bytes = before;
            self.followed.clear();
            for hash in &self.fresh {
                self.live.remove(hash);
            }
        }
        Ok(fits)
    }

    fn add(&mut self, hash: Hash, bytes: u64) -> bool {
        let is_new = self.live.insert(hash);
        if is_new {
            self.fresh.push(hash);
            self.bytes += bytes;
        }
        is_new
    }

    /// An object, with its pieces if it is cut.
    pub(super) fn content(&mut self, hash: Hash) -> Result<()> {
        let entry = self.objects.get(&hash).copied();
        if self.add(hash, entry.map_or(0, |entry| entry.stored))
            && entry.is_some_and(|entry| entry.is_cut())
        {
            self.pieces(&hash)?;
        }
        Ok(())
    }

    pub(super) fn pieces(&mut self, hash: &Hash) -> Result<()> {
        let pieces = self.store.contents().pieces_of(hash)?;
        pieces.into_iter().try_for_each(|piece| self.content(piece))
    }

    fn file(&mut self, node: &Node) -> Result<()> {
        match node.body {
            Body::File(hash) => self.content(hash)?,
            // Held files are apart from the store's limit.
            Body::Held(key) => drop(self.add(key, 0)),
            _ => {}
        }
        Ok(())
    }

    /// An action with all that it needs.
    pub(super) fn action(&mut self, id: ActionId) -> Result<()> {
        self.action_except(id, |_, _| false)
    }

    /// An action, without the content of the files that `sets_apart` picks.
    pub(super) fn action_except(
        &mut self,
        id: ActionId,
        mut sets_apart: impl FnMut(&Change, &Node) -> bool,
    ) -> Result<()> {
        let store = self.store;
        let others = std::iter::once(store.journal().changes_by_others(id));
        for page in store.journal().change_pages(id).chain(others) {
            for change in &page? {
                self.change_except(change, &mut sets_apart)?;
            }
        }
        self.open_snapshot(id)
    }

    /// Like [`Marks::action`] for each, and quicker where they are most of the history.
    pub(super) fn actions(&mut self, ids: &HashSet<ActionId>) -> Result<()> {
        let journal = self.store.journal();
        journal.visit_changes(ids, |change| self.change_except(change, |_, _| false))?;
        let open = journal.unsettled()?.into_iter();
        open.filter(|action| ids.contains(&action.id))
            .try_for_each(|action| self.open_snapshot(action.id))
    }

    fn change_except(
        &mut self,
        change: &Change,
        mut sets_apart: impl FnMut(&Change, &Node) -> bool,
    ) -> Result<()> {
        self.bytes += CHANGE_BYTES;
        self.values(change)?;
        let nodes = change.before.node().into_iter().chain(change.after.node());
        nodes
            .filter(|node| !sets_apart(change, node))
            .try_for_each(|node| self.file(node))
    }

    /// The content that the states of a resource name, such as a table's rows.
    fn values(&mut self, change: &Change) -> Result<()> {
        let Some(kind) = kind_of(&change.subject) else {
            return Ok(());
        };
        for state in [&change.before, &change.after] {
            self.bytes += 2 * state.value().map_or(0, <[u8]>::len) as u64;
            self.contents(kind.content_of_state(state))?;
        }
        Ok(())
    }

    fn contents(&mut self, hashes: Vec<Hash>) -> Result<()> {
        hashes.into_iter().try_for_each(|hash| self.content(hash))
    }

    /// What the kinds of resource last read, such as a database as it was last seen.
    pub(super) fn cached_resources(&mut self) -> Result<()> {
        let store = self.store;
        (KINDS.iter()).try_for_each(|kind| self.contents(kind.cached_content(store)))
    }

    pub(super) fn open_snapshot(&mut self, id: ActionId) -> Result<()> {
        let Some(snapshot) = self.store.journal().open_snapshot(id)? else {
            return Ok(());
        };
        snapshot
            .readings
            .listings()
            .try_for_each(|listing| self.pages(listing))?;
        for kind in KINDS {
            self.contents(kind.content_of_readings(self.store, &snapshot.readings))?;
        }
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
                _ => self.file(&node)?,
            }
        }
        Ok(())
    }

    pub(super) fn cached_folder(&mut self, listing: Hash) -> Result<()> {
        if !self.live.contains(&listing) {
            self.pages(listing)?;
            self.entries(&listing)?
                .iter()
                .try_for_each(|node| self.file(node))?;
        }
        Ok(())
    }

    /// A listing's own pages, whatever its entries are.
    pub(super) fn pages(&mut self, listing: Hash) -> Result<()> {
        if self.page(listing) {
            let parts = self
                .store
                .contents()
                .page(&listing)?
                .and_then(|page| page.parts());
            for part in parts.into_iter().flatten() {
                self.page(part);
            }
        }
        Ok(())
    }

    /// A page is in both the index and the log.
    fn page(&mut self, hash: Hash) -> bool {
        self.add(hash, self.pages.get(&hash).map_or(0, |bytes| 2 * bytes))
    }

    fn entries(&self, listing: &Hash) -> Result<Vec<Node>> {
        match self.store.contents().listing::<Node>(listing) {
            Err(error) if error.is::<Damaged>() => Ok(Vec::new()),
            entries => Ok(entries?.into_iter().map(|(_, node)| node).collect()),
        }
    }
}
