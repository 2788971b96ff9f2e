//! The steps of a scan that concern watchers.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::Root;
use super::baseline::Baseline;
use super::scan::Scanner;
use super::scanning::Scanning;
use super::warm::{LARGE_PROJECT, claim_warm_up, count_left_for_later};
use super::watched::{Asker, Contact, Hints, Watched};
use super::watcher::can_watch;
use crate::store::Store;

/// A baseline that waits to be stored along with its tree.
pub(super) struct NextBaseline<'s> {
    root: &'s Path,
    baseline: Baseline,
    was_hinted: bool,
}

impl NextBaseline<'_> {
    pub(super) fn store_in(&self, store: &Store) -> Result<()> {
        // Content may have been found damaged meanwhile, which drops the baseline that this one stems from.
        if self.was_hinted && store.caches().baseline(self.root)?.is_none() {
            return Ok(());
        }
        self.baseline.save(store, self.root)
    }
}

impl Scanner<'_> {
    pub(super) fn ask_watcher(&self, root: &Root, hints: Hints) -> Result<Contact> {
        let asker = Asker {
            store: self.store,
            pace: self.pace,
            hints,
            tracked_build_folders: &self.tracked_build_folders,
        };
        asker.ask(root)
    }

    pub(super) fn next_baselines<'s>(&self, scanning: &'s [Scanning]) -> Vec<NextBaseline<'s>> {
        let next_of = |one: &'s Scanning| {
            let watched = one.contact.watched().filter(|_| one.is_entered())?;
            Some(NextBaseline {
                root: &one.root.path,
                baseline: watched.next_baseline(one.root, &self.ignores)?,
                was_hinted: one.is_hinted(),
            })
        };
        scanning.iter().filter_map(next_of).collect()
    }

    /// Notes how large a scanned project is, and whether it needs a warm-up.
    pub(super) fn note_project(&mut self, one: &Scanning) {
        let path = &one.root.path;
        let entries = one.tally.entries.load(Relaxed);
        self.entries_walked += entries;
        let lacks_watcher = || matches!(one.contact, Contact::NoWatcher) && can_watch(path);
        let is_cold = one
            .contact
            .watched()
            .is_some_and(Watched::is_due_for_a_walk)
            || entries >= LARGE_PROJECT
                && (count_left_for_later(&self.gaps) > 0 || lacks_watcher());
        if is_cold {
            self.cold_projects.push(path.clone());
        }
    }

    /// The projects for which the caller should start a warm-up.
    pub(super) fn claim_warm_ups(&mut self) -> Vec<PathBuf> {
        let mut projects = std::mem::take(&mut self.cold_projects);
        projects.retain(|project| claim_warm_up(self.store, project));
        projects
    }
}
