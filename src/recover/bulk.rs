//! Keeping the undo of a huge delete out of memory.
//!
//! The plain files of folders that are gone cannot be in conflict, and come back inside those folders.
//! So past [`MOST_LISTED`] changes they are not steps of the plan, but are read from the journal, a page
//! at a time, whenever they are needed.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::observe::look_at;
use crate::disk;
use crate::model::{Action, ActionId, Change, Link, Node, State, Step, Subject, Verdict, raw_path};
use crate::resources::git;
use crate::snapshot::{MOST_LISTED, is_plain};
use crate::store::Store;

/// The files that come back without being steps.
#[derive(Clone, Debug)]
pub(crate) struct Bulk {
    action: ActionId,
    pub files: usize,
    pub bytes: u64,
    /// The folders that they are in.
    folders: HashSet<Vec<u8>>,
    /// The plain files in those folders that are steps all the same, since they are lost.
    listed: HashSet<Vec<u8>>,
}

fn deleted(change: &Change) -> Option<(&Path, &Node)> {
    match (&change.subject, &change.before, &change.after) {
        (Subject::Path(path), State::Node(node), State::Absent) => Some((path, node)),
        _ => None,
    }
}

impl Bulk {
    /// All that one action changed, if that is too much to list: the links that have to be steps, and the rest.
    pub(super) fn of(store: &Store, action: &Action) -> Result<Option<(Vec<Link>, Self)>> {
        if action.counts.total() <= MOST_LISTED {
            return Ok(None);
        }
        let mut bulk = Self {
            action: action.id,
            files: 0,
            bytes: 0,
            folders: HashSet::new(),
            listed: HashSet::new(),
        };
        let mut links = Vec::new();
        for page in store.journal().change_pages(action.id) {
            let page = page?;
            page.iter().for_each(|change| bulk.note_folder(change));
            let (plain, others): (Vec<_>, Vec<_>) =
                page.into_iter().partition(|change| bulk.includes(change));
            let lost = bulk.count_in(store, plain)?;
            links.extend(
                others
                    .into_iter()
                    .chain(lost)
                    .map(|change| Link::new(action.id, change)),
            );
        }
        links.sort_by(|one, other| one.change.subject.cmp(&other.change.subject));
        Ok(Some((links, bulk)))
    }

    fn note_folder(&mut self, change: &Change) {
        let Some((path, _)) =
            deleted(change).filter(|(_, node)| node.is_folder() && node.unsaved().is_none())
        else {
            return;
        };
        let is_gone = || {
            self.folders
                .contains(raw_path::bytes(raw_path::parent(path)))
                || look_at(path) == Ok(State::Absent)
        };
        if !git::is_inside_git_dir(&path.join("HEAD")) && is_gone() {
            self.folders.insert(raw_path::bytes(path).to_vec());
        }
    }

    fn includes(&self, change: &Change) -> bool {
        deleted(change).is_some_and(|(path, node)| {
            is_plain(node)
                && self
                    .folders
                    .contains(raw_path::bytes(raw_path::parent(path)))
                && !self.listed.contains(raw_path::bytes(path))
        })
    }

    /// Takes in the files that the store still has, and gives the others.
    fn count_in(&mut self, store: &Store, changes: Vec<Change>) -> Result<Vec<Change>> {
        let holdings = store.holdings();
        let is_held = |change: &Change| {
            change
                .before
                .node()
                .and_then(|node| holdings.intact_link_of(node))
                .is_some()
        };
        let held: Vec<bool> = disk::on_workers(|| changes.par_iter().map(is_held).collect());
        let mut lost = Vec::new();
        for (change, is_held) in changes.into_iter().zip(held) {
            let copy = change
                .before
                .content()
                .map(|hash| store.contents().object(&hash));
            if is_held || copy.transpose()?.flatten().is_some() {
                self.files += 1;
                self.bytes += change.before.node().map_or(0, Node::size);
            } else {
                self.listed.extend(
                    change
                        .subject
                        .file()
                        .map(|path| raw_path::bytes(path).to_vec()),
                );
                lost.push(change);
            }
        }
        Ok(lost)
    }

    /// Leaves out the folders that the plan does not bring back, whose own steps say why.
    pub(super) fn keep_to(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps.iter().filter(|step| !step.writes()) {
            let was_gone = self.folders.remove(raw_path::bytes(step.path()));
            ensure!(
                !was_gone || step.verdict != Verdict::Done,
                "a folder was made again while the plan was drawn up; try again"
            );
        }
        Ok(())
    }

    /// The files as steps, a page at a time, in the order of their paths.
    pub(in crate::recover) fn pages<'a>(
        &'a self,
        store: &'a Store,
    ) -> impl Iterator<Item = Result<Vec<Step>>> + 'a {
        let step_of = |change: Change| Step {
            worth: change.worth,
            ..Step::new(
                change.subject,
                State::Absent,
                change.before,
                Verdict::Restore,
            )
        };
        let pages = store.journal().change_pages(self.action);
        pages.map(move |page| {
            let included = page?.into_iter().filter(|change| self.includes(change));
            Ok(included.map(step_of).collect())
        })
    }
}
