//! Carrying out a choice: erasing history, and deleting the content that nothing needs.
//!
//! Only deleting needs the store to itself. Just before it, whatever has been recorded since the choice is marked too.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::choice::{Choice, Version};
use crate::model::{ActionId, Gap, GapCause, Hash, Timestamp};
use crate::store::Store;

impl Choice<'_> {
    /// Works in short transactions, so that no hook waits for long. Gives the number of actions erased.
    pub(super) fn erase_history(&mut self, store: &Store) -> Result<usize> {
        let journal = store.journal();
        let mut erased = 0;
        for ids in self.actions_to_erase.chunks(200) {
            store.write(|| {
                for id in ids {
                    // It may have been pinned since.
                    if journal.must_stay(*id)? {
                        self.marks.action(*id)?;
                    } else {
                        journal.erase(*id)?;
                        erased += 1;
                    }
                }
                Ok(())
            })?;
        }
        store.write(|| {
            self.drop_caches(store)?;
            journal.erase_notes(Timestamp::now() - self.now.since(self.cutoff))
        })?;
        Ok(erased)
    }

    fn drop_caches(&self, store: &Store) -> Result<()> {
        let caches = store.caches();
        self.folders_to_drop
            .iter()
            .try_for_each(|folder| caches.drop_folder(folder))?;
        for (file, _) in caches.readings()? {
            if !file.parent().is_some_and(|git_dir| git_dir.is_dir()) {
                caches.drop_reading(&file)?;
            }
        }
        caches.drop_roots_before(self.cutoff)
    }

    /// Must run with the store to itself. Gives the number of versions evicted.
    pub(super) fn sweep(&mut self, store: &Store) -> Result<usize> {
        let contents = store.contents();
        let known_packs = self
            .marks
            .objects
            .values()
            .filter_map(|entry| entry.pack)
            .collect();
        let evicted = store.write(|| {
            self.mark_what_is_new(store)?;
            let evicted = self.note_evictions(store)?;
            self.remove_dead_rows(store).map(|()| evicted)
        })?;
        contents.remove_unnamed_packs(&known_packs)?;
        contents.remove_unwanted_links(&self.marks.live)?;
        Ok(evicted)
    }

    fn mark_what_is_new(&mut self, store: &Store) -> Result<()> {
        let (journal, marks) = (store.journal(), &mut self.marks);
        for id in journal.revised_since(self.revision)? {
            marks.action(id)?;
        }
        for id in self
            .versions_to_evict
            .iter()
            .map(|version| version.action)
            .collect::<HashSet<_>>()
        {
            if journal.must_stay(id)? {
                marks.action(id)?;
            }
        }
        for action in journal.unsettled()? {
            marks.open_snapshot(action.id)?;
        }
        for (_, listing) in store.caches().folders()? {
            marks.cached_folder(listing)?;
        }
        for (_, listing) in store.caches().readings()? {
            marks.pages(listing)?;
        }
        loop {
            // A file may have been cut since it was marked, into pieces that nothing else needs.
            for file in store.contents().cut_files()? {
                let is_known = marks.objects.contains_key(&file.hash);
                if marks.live.contains(&file.hash) || !is_known {
                    marks.pieces(&file.hash)?;
                }
            }
            let may_be_missing =
                |hash: &Hash| marks.live.contains(hash) && !marks.objects.contains_key(hash);
            if !store.contents().find_strays(may_be_missing)? {
                return Ok(());
            }
        }
    }

    /// Says on each action which of its files can no longer come back.
    fn note_evictions(&mut self, store: &Store) -> Result<usize> {
        let live = &self.marks.live;
        self.versions_to_evict
            .retain(|version| !live.contains(&version.hash));
        let evicted: HashSet<Hash> = self
            .versions_to_evict
            .iter()
            .map(|version| version.hash)
            .collect();
        evicted
            .iter()
            .try_for_each(|hash| store.contents().note_evicted(hash))?;
        store
            .contents()
            .prune_evicted(|hash| live.contains(hash) || evicted.contains(hash))?;

        let mut losses: BTreeMap<ActionId, Vec<&Version>> = BTreeMap::new();
        for version in self
            .versions_to_evict
            .iter()
            .filter(|version| version.was_displaced)
        {
            losses.entry(version.action).or_default().push(version);
        }
        for (id, versions) in losses {
            let mut action = store.journal().action(id)?;
            for version in versions {
                Gap::note(&mut action.gaps, GapCause::Evicted, || {
                    version.subject.label("/".as_ref())
                });
            }
            store.journal().update(&action)?;
        }
        Ok(evicted.len())
    }

    fn remove_dead_rows(&self, store: &Store) -> Result<()> {
        let (contents, marks) = (store.contents(), &self.marks);
        store.caches().drop_baselines()?;
        let is_dead = |hash: &&Hash| !marks.live.contains(hash);
        marks
            .objects
            .keys()
            .filter(is_dead)
            .try_for_each(|hash| contents.remove_object(hash))?;
        marks
            .pages
            .keys()
            .filter(is_dead)
            .try_for_each(|hash| contents.remove_page(hash))?;
        contents.remove_unnamed_inline()?;
        store.caches().prune_large_files()
    }
}
