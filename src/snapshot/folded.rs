//! Keeping a huge delete out of memory.
//!
//! Past [`MOST_LISTED`] changes, the plain files of a folder that went whole are not made into changes
//! one by one. One stands for its siblings while changes are attributed, and the others are
//! read from the folder's listing again as the journal is written.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::BString;
use rayon::prelude::*;

use super::place::Tier;
use crate::disk;
use crate::model::{ActionId, Change, Counts, Hash, Node, State, Subject, raw_path};
use crate::resources::git;
use crate::store::content::{Damaged, Listing, Page};
use crate::store::journal::ChangeWriter;
use crate::store::{HeldTally, Store};

pub(crate) const MOST_LISTED: usize = 100_000;

/// A regular file that needs no other to come back with it.
pub(crate) fn is_plain(node: &Node) -> bool {
    node.saved_as().is_some() && !node.is_linked()
}

struct FoldedFolder {
    listing: Hash,
    /// The plain files that are changes of their own all the same.
    listed: HashSet<BString>,
    /// The one of those that stands for the rest.
    sample: Option<Sample>,
}

struct Sample {
    name: BString,
    /// Nobody would miss it, which says nothing of its siblings.
    is_trifle: bool,
}

pub(crate) struct Folded {
    /// Tells a file that nobody would miss by its name.
    is_noise: fn(&Path) -> bool,
    /// Build folders have an allowance of their own, or `node_modules` would use up that of the sources beside it.
    listed_in_builds: usize,
    listed_elsewhere: usize,
    /// In the order of subjects.
    folders: BTreeMap<PathBuf, FoldedFolder>,
    held: HeldTally,
}

fn leaves_of(store: &Store, listing: &Hash) -> Result<Vec<Page>> {
    let contents = store.contents();
    contents.leaves(contents.page(listing)?.context(Damaged)?)
}

fn entries_of(leaf: Page) -> Result<Listing<Node>> {
    Page::entries(&[leaf]).context(Damaged)
}

impl Folded {
    pub(crate) fn new(is_noise: fn(&Path) -> bool) -> Self {
        Self {
            is_noise,
            listed_in_builds: 0,
            listed_elsewhere: 0,
            folders: BTreeMap::new(),
            held: HeldTally::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// The held files among those that were left out.
    pub(crate) fn take_held(&mut self) -> HeldTally {
        std::mem::take(&mut self.held)
    }

    /// Gives the entries of a deleted folder that have to be changes of their own.
    pub(super) fn fold(
        &mut self,
        store: &Store,
        folder: &Path,
        tier: Tier,
        listing: &Hash,
    ) -> Result<Listing<Node>> {
        const ENTRIES_A_LEAF: usize = 256;
        let leaves = leaves_of(store, listing)?;
        let listed = match tier {
            Tier::Build => &mut self.listed_in_builds,
            _ => &mut self.listed_elsewhere,
        };
        let about = *listed + ENTRIES_A_LEAF * leaves.len();
        if about <= MOST_LISTED || git::is_inside_git_dir(&folder.join("HEAD")) {
            let entries = store.contents().entries_in(&leaves)?;
            *listed += entries.len();
            return Ok(entries);
        }
        let mut folded = FoldedFolder {
            listing: *listing,
            listed: HashSet::new(),
            sample: None,
        };
        let mut kept = Listing::new();
        for leaf in leaves {
            self.sort_out(store, entries_of(leaf)?, &mut folded, &mut kept);
        }
        self.folders.insert(folder.to_owned(), folded);
        Ok(kept)
    }

    fn sort_out(
        &mut self,
        store: &Store,
        entries: Listing<Node>,
        folded: &mut FoldedFolder,
        kept: &mut Listing<Node>,
    ) {
        let holdings = store.holdings();
        let links: Vec<_> = disk::on_workers(|| {
            let entries = entries.par_iter().with_min_len(64);
            entries
                .map(|(_, node)| holdings.intact_link_of(node))
                .collect()
        });
        for ((name, node), link) in entries.into_iter().zip(links) {
            let link = link.filter(|link| !link.is_shared());
            let is_safe = is_plain(&node) && (link.is_some() || !node.is_held());
            let is_trifle = node.size() == 0 || (self.is_noise)(raw_path::from_bytes(&name));
            let is_better =
                (folded.sample.as_ref()).is_none_or(|sample| sample.is_trifle && !is_trifle);
            if is_safe && !is_better {
                link.inspect(|link| self.held.add(&node, link));
                continue;
            }
            if is_safe {
                let name = name.clone();
                folded.sample = Some(Sample { name, is_trifle });
            }
            if is_plain(&node) {
                folded.listed.insert(name.clone());
            }
            kept.push((name, node));
        }
    }

    /// Journals `changes` with the folded files in their places, and shows each to `visit`. Gives the counts of
    /// those files.
    pub(crate) fn journal(
        &self,
        store: &Store,
        action: ActionId,
        changes: &[Change],
        mut visit: impl FnMut(&Change),
    ) -> Result<Counts> {
        let mut merge = Merge {
            writer: store.journal().write_changes(action),
            open: Vec::new(),
            visit: &mut visit,
            counts: Counts::default(),
        };
        let mut folders = self.folders.iter().peekable();
        for change in changes.iter().map(Some).chain([None]) {
            let place = change.and_then(|change| match &change.subject {
                Subject::Path(path) => Some(path.as_path()),
                _ => None,
            });
            let is_passed =
                |(folder, _): &(&PathBuf, _)| place.is_none_or(|place| folder.as_path() < place);
            while let Some((folder, folded)) = folders.next_if(is_passed) {
                merge.write_until(Some(folder))?;
                merge
                    .open
                    .push(OpenFolder::of(store, folder, folded, changes)?);
            }
            merge.write_until(place)?;
            if let Some(change) = change {
                merge.write(change.clone())?;
            }
        }
        merge.writer.finish()?;
        Ok(merge.counts)
    }
}

/// A folded folder whose files are being written.
struct OpenFolder<'f> {
    path: &'f Path,
    listed: &'f HashSet<BString>,
    /// What its files have in common: who made the change, and what it is worth.
    pattern: Change,
    leaves: std::vec::IntoIter<Page>,
    /// The next files, last first.
    waiting: Vec<(PathBuf, Node)>,
}

impl<'f> OpenFolder<'f> {
    fn of(
        store: &Store,
        path: &'f Path,
        folded: &'f FoldedFolder,
        changes: &[Change],
    ) -> Result<Self> {
        let name = folded
            .sample
            .as_ref()
            .map_or(&[][..], |sample| &sample.name);
        let sample = Subject::Path(raw_path::join(path, name));
        let pattern = match changes.binary_search_by(|change| change.subject.cmp(&sample)) {
            Ok(at) => changes[at].clone(),
            Err(_) => Change::new(sample, State::Absent, State::Absent),
        };
        Ok(Self {
            path,
            listed: &folded.listed,
            pattern,
            leaves: leaves_of(store, &folded.listing)?.into_iter(),
            waiting: Vec::new(),
        })
    }

    fn peek(&mut self) -> Result<Option<&Path>> {
        while self.waiting.is_empty()
            && let Some(leaf) = self.leaves.next()
        {
            let entries = entries_of(leaf)?.into_iter().rev();
            let files =
                entries.filter(|(name, node)| is_plain(node) && !self.listed.contains(name));
            self.waiting
                .extend(files.map(|(name, node)| (raw_path::join(self.path, &name), node)));
        }
        Ok(self.waiting.last().map(|(path, _)| path.as_path()))
    }

    fn take(&mut self) -> Option<Change> {
        let (path, node) = self.waiting.pop()?;
        Some(Change {
            subject: Subject::Path(path),
            before: State::Node(node),
            after: State::Absent,
            ..self.pattern
        })
    }
}

struct Merge<'s, 'f> {
    writer: ChangeWriter<'s>,
    /// Each is inside the one before it.
    open: Vec<OpenFolder<'f>>,
    visit: &'f mut dyn FnMut(&Change),
    counts: Counts,
}

impl Merge<'_, '_> {
    fn write(&mut self, change: Change) -> Result<()> {
        (self.visit)(&change);
        self.writer.push(change)
    }

    /// Writes the files that come before `place`, or all that are left.
    fn write_until(&mut self, place: Option<&Path>) -> Result<()> {
        while let Some(folder) = self.open.last_mut() {
            let Some(next) = folder.peek()? else {
                self.open.pop();
                continue;
            };
            let order = place.map_or(Ordering::Less, |place| raw_path::compare(next, place));
            if order.is_gt() {
                break;
            }
            // A file may have become a change of its own after all, as a part of a database.
            if let Some(change) = folder.take().filter(|_| order.is_lt()) {
                self.counts += Counts::of(std::slice::from_ref(&change));
                self.write(change)?;
            }
        }
        Ok(())
    }
}
