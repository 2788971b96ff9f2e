//! The scan of a root whose watcher has answered: from the last baseline to the next.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use bstr::BString;

use super::baseline::{Baseline, Remark, Rules};
use super::hint::Hint;
use super::ignored::{self, Ignores};
use super::place::Place;
use super::watcher::{self, Address, Answer, Clock, Connection, Pace};
use super::{Reach, Root};
use crate::disk;
use crate::model::{Body, Node, raw_path};
use crate::settings::Settings;
use crate::store::content::Listing;
use crate::store::{CachedFolders, Store};

/// The kernel does not tell of quite everything, so a project in use is walked in the background this often.
const WALK_DUE: Duration = Duration::from_mins(5);
/// If that has not happened for this long, the hook walks.
const WALK_OVERDUE: Duration = Duration::from_mins(30);
/// With more to remember than this, a hint would spare little.
const MOST_REMARKED: usize = 20_000;

/// Whether a scan goes by what a watcher says, or only notes its clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hints {
    Follow,
    Ignore,
}

/// What came of asking for a root's watcher.
pub(super) enum Contact {
    NoWatcher,
    /// It is slow or not ready, or it cannot hear of every change.
    NoAnswer,
    Answered(Box<Watched>),
}

pub(super) struct Watched {
    clock: Clock,
    rules: Rules,
    build_names: Vec<String>,
    earlier: Option<Baseline>,
    pub hint: Option<Hint>,
    started_at: Duration,
    remarks: Mutex<Vec<Remark>>,
}

/// What a scan asks with.
pub(super) struct Asker<'a> {
    pub store: &'a Store<'a>,
    pub pace: Pace,
    pub hints: Hints,
    pub tracked_build_folders: &'a [PathBuf],
}

impl Asker<'_> {
    /// Must come before the first look at the root, or a change in between would be missed for good.
    pub(super) fn ask(&self, root: &Root) -> Result<Contact> {
        if !root.reach.is_project() {
            return Ok(Contact::NoWatcher);
        }
        let address = Address::of(self.store.dir(), &root.path);
        let Ok(connection) = Connection::open(&address, self.pace) else {
            return Ok(Contact::NoWatcher);
        };
        if !watcher::can_watch(&root.path) {
            return Ok(Contact::NoAnswer);
        }
        let earlier = Baseline::load(self.store, &root.path)?;
        let since = earlier.as_ref().map(|earlier| earlier.clock);
        let entered = earlier.as_ref().map(Baseline::entered_build_folders);
        let names = build_names(root.reach, self.store.settings());
        match connection.ask(&root.path, since, names, entered.unwrap_or_default()) {
            Ok(answer) => Ok(Contact::Answered(
                self.follow(root, earlier, answer)?.into(),
            )),
            Err(_) => Ok(Contact::NoAnswer),
        }
    }

    fn follow(&self, root: &Root, earlier: Option<Baseline>, answer: Answer) -> Result<Watched> {
        let rules = self.rules_for(root);
        let is_usable =
            |earlier: &&Baseline| self.hints == Hints::Follow && !is_older(earlier, WALK_OVERDUE);
        let hint = match earlier.as_ref().filter(is_usable).zip(answer.changed) {
            Some((earlier, changed)) => Hint::of(self.store, &root.path, earlier, &rules, changed)?,
            None => None,
        };
        Ok(Watched {
            clock: answer.clock,
            rules,
            build_names: build_names(root.reach, self.store.settings()).to_vec(),
            earlier,
            hint,
            started_at: disk::uptime(),
            remarks: Mutex::default(),
        })
    }

    fn rules_for(&self, root: &Root) -> Rules {
        let settings = self.store.settings();
        let user = (rustix::process::geteuid(), rustix::process::getgroups());
        let facts = (root.reach, &settings.skip_dirs, &settings.home, user);
        let mut digest = blake3::Hasher::new();
        digest.update(format!("{facts:?}").as_bytes());
        digest.update(&ignored::global_rules());
        let mut tracked: Vec<BString> = (self.tracked_build_folders.iter())
            .map(|folder| raw_path::bytes(folder).into())
            .collect();
        tracked.sort();
        tracked.dedup();
        Rules {
            digest: digest.finalize(),
            tracked_build_folders: tracked,
        }
    }
}

/// Outside a work tree, no folder is passed over for its name.
fn build_names(reach: Reach, settings: &Settings) -> &[String] {
    match reach {
        Reach::WorkTree => &settings.skip_dirs,
        _ => &[],
    }
}

fn is_older(baseline: &Baseline, age: Duration) -> bool {
    disk::uptime().saturating_sub(baseline.walked_at) > age
}

impl Reach {
    pub(crate) fn is_project(self) -> bool {
        matches!(self, Self::WorkTree | Self::Folder)
    }
}

impl Contact {
    pub(super) fn watched(&self) -> Option<&Watched> {
        match self {
            Self::Answered(watched) => Some(watched),
            _ => None,
        }
    }

    pub(super) fn hint(&self) -> Option<&Hint> {
        self.watched()?.hint.as_ref()
    }

    /// The hint's listings, once its walk is over.
    pub(super) fn take_listings(&mut self) -> Option<CachedFolders> {
        match self {
            Self::Answered(watched) => Some(std::mem::take(&mut watched.hint.as_mut()?.listings)),
            _ => None,
        }
    }
}

impl Watched {
    /// Each folder that the scan has entered is noted once, as it ends up.
    pub(super) fn note(&self, folder: &Path, place: Place, entries: &Listing<Node>) {
        let remarks = Remark::all_on(folder, place, entries, &self.build_names);
        if !remarks.is_empty() {
            let mut all = self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
            all.extend(remarks);
        }
    }

    /// The baseline that the hint goes on from.
    fn followed(&self) -> Option<&Baseline> {
        self.hint.as_ref().and(self.earlier.as_ref())
    }

    pub(super) fn kept_remarks(&self) -> Vec<Remark> {
        let both = self.hint.as_ref().zip(self.earlier.as_ref());
        both.map_or(Vec::new(), |(hint, earlier)| hint.kept_remarks(earlier))
    }

    pub(super) fn is_due_for_a_walk(&self) -> bool {
        self.followed()
            .is_some_and(|earlier| is_older(earlier, WALK_DUE))
    }

    /// Whether a file has turned up with a second name. Its first may be in a folder that was kept.
    pub(super) fn has_met_a_new_link(&self) -> bool {
        let Some(earlier) = self.followed() else {
            return false;
        };
        let known: HashSet<u64> = earlier.linked_inodes().collect();
        let remarks = self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        let mut linked = remarks.iter().flat_map(|remark| &remark.linked);
        linked.any(|inode| !known.contains(inode))
    }

    /// The baseline to store once the scan is finished, if there is a new one that can be relied on.
    pub(super) fn next_baseline(&self, root: &Root, ignores: &Ignores) -> Option<Baseline> {
        let node = root.node.as_ref()?;
        let Body::Folder(listing) = node.body else {
            return None;
        };
        let mut remarks = self.kept_remarks();
        remarks.extend_from_slice(&self.remarks.lock().unwrap_or_else(PoisonError::into_inner));
        remarks.sort();
        remarks.dedup();
        let followed = self.followed();
        let mut unwatched: BTreeMap<BString, _> = BTreeMap::new();
        if let Some((hint, earlier)) = self.hint.as_ref().zip(followed) {
            unwatched.extend(earlier.unwatched_ignores.iter().cloned());
            unwatched.retain(|folder, _| !hint.distrusts_all_below(raw_path::from_bytes(folder)));
        }
        unwatched.extend(ignores.unwatched_levels(&root.path));
        let mut next = Baseline {
            clock: self.clock,
            walked_at: followed.map_or(self.started_at, |earlier| earlier.walked_at),
            rules: self.rules.clone(),
            unwatched_ignores: unwatched.into_iter().collect(),
            listing,
            stamp: node.settled.then_some(node.stamp),
            remarks,
        };
        if next.remarks.len() + next.linked_inodes().count() > MOST_REMARKED {
            next.spoil();
        }
        let is_new = self.earlier.as_ref() != Some(&next);
        // Something may have been mounted while the scan ran.
        (is_new && !self.has_met_a_new_link() && watcher::can_watch(&root.path)).then_some(next)
    }
}
