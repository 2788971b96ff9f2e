//! Choosing what a cleanup keeps. Choosing changes nothing.
//!
//! Things are kept in the order of their worth until the limit is reached:
//!
//! 1. pins, the last hour and the caches in use, whatever they take;
//! 2. older actions with their small files, from the newest back, in up to half of the room that is left;
//! 3. those actions' large only copies, and the rest of the actions, from the newest back;
//! 4. large versions that a later one has superseded;
//! 5. idle caches.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::marks::Marks;
use crate::disk::CHUNK;
use crate::model::{ActionId, Change, Hash, Node, Subject, Timestamp};
use crate::store::Store;
use crate::store::journal::{Candidate, Revision};

const HOUR: Duration = Duration::from_hours(1);
/// About what an action takes in the index and the log, besides its record.
const ACTION_BYTES: u64 = 300;
/// A file that was rewritten counts as large from here, since there may be very many versions of it.
const LARGE_VERSION_BYTES: u64 = 64 << 10;

/// How long actions are kept.
#[derive(Clone, Copy)]
pub(crate) enum Retention {
    Forever,
    /// Days on the store's own clock, so that a wrong wall clock erases nothing.
    Days(u64),
    /// Days by the dates that the log shows, as a person means them.
    DaysByDate(u64),
}

impl Retention {
    pub(crate) fn usual(store: &Store) -> Self {
        store.settings().keep_days.map_or(Self::Forever, Self::Days)
    }

    /// What was last of use before this has expired.
    pub(super) fn cutoff(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Forever => Timestamp::MIN,
            Self::Days(days) | Self::DaysByDate(days) => {
                now - (24 * HOUR).saturating_mul(days.try_into().unwrap_or(u32::MAX))
            }
        }
    }

    /// `now` is on the store's clock.
    pub(super) fn has_expired(self, action: &Candidate, now: Timestamp) -> bool {
        !action.must_stay
            && match self {
                Self::DaysByDate(_) => action.dated < self.cutoff(Timestamp::now()),
                _ => action.heard_at < self.cutoff(now),
            }
    }
}

/// One version of a large file, which can be given up while the rest of its action stays.
pub(super) struct Version {
    pub action: ActionId,
    pub subject: Subject,
    pub hash: Hash,
    /// The action replaced or deleted it, so its undo needs it. Otherwise the action made it.
    pub was_displaced: bool,
    was_deleted: bool,
}

impl Version {
    fn of(action: ActionId, change: &Change, node: &Node) -> Option<Self> {
        let hash = node.content()?;
        let is_rewritten = change.before.content().is_some() && change.after.content().is_some();
        let is_large = node.size()
            > if is_rewritten {
                LARGE_VERSION_BYTES
            } else {
                CHUNK
            };
        is_large.then(|| Self {
            action,
            subject: change.subject.clone(),
            hash,
            was_displaced: change.after.content() != Some(hash),
            was_deleted: change.after.content().is_none(),
        })
    }
}

struct CachedFolder {
    path: PathBuf,
    listing: Hash,
    /// `None` if the folder is gone.
    last_used: Option<Timestamp>,
}

pub(super) struct Choice<'a> {
    pub marks: Marks<'a>,
    /// That of the journal before anything was marked.
    pub revision: Revision,
    /// The store's time.
    pub now: Timestamp,
    pub cutoff: Timestamp,
    pub actions_to_erase: Vec<ActionId>,
    pub versions_to_evict: Vec<Version>,
    pub folders_to_drop: Vec<PathBuf>,
    /// Spares the others a search for their changes.
    with_content: HashSet<ActionId>,
}

impl<'a> Choice<'a> {
    pub(super) fn make(store: &'a Store<'a>, retention: Retention, limit: u64) -> Result<Self> {
        store.prepare_for_bulk()?;
        store.read(|| Self::choose(store, retention, limit))
    }

    fn choose(store: &'a Store<'a>, retention: Retention, limit: u64) -> Result<Self> {
        let now = store.journal().now()?;
        let mut choice = Self {
            revision: store.journal().revision()?,
            marks: Marks::new(store)?,
            now,
            cutoff: retention.cutoff(now),
            actions_to_erase: Vec::new(),
            versions_to_evict: Vec::new(),
            folders_to_drop: Vec::new(),
            with_content: HashSet::new(),
        };
        let mut certain = HashSet::new();
        let mut older = Vec::new();
        for action in store.journal().candidates()? {
            if retention.has_expired(&action, now) {
                choice.actions_to_erase.push(action.id);
            } else if action.must_stay || action.heard_at >= now - HOUR || limit == u64::MAX {
                choice.marks.bytes += row_bytes(&action);
                certain.insert(action.id);
            } else {
                older.push(action);
            }
        }
        choice.marks.actions(&certain)?;
        if !older.is_empty() {
            choice.with_content = store.journal().actions_with_content()?;
        }
        let is_busy = |folder: &CachedFolder| folder.last_used >= Some(now - HOUR);
        let (busy, idle) = cached_folders(store)?.into_iter().partition(is_busy);
        choice.keep_folders(busy, u64::MAX)?;
        choice
            .marks
            .keep_if_within(limit, Marks::cached_resources)?;
        choice.keep_older(&older, limit)?;
        choice.keep_folders(idle, limit)?;
        Ok(choice)
    }

    fn keep_folders(&mut self, folders: Vec<CachedFolder>, limit: u64) -> Result<()> {
        for folder in folders {
            let is_current = folder.last_used.is_some_and(|used| used >= self.cutoff);
            let mark = |marks: &mut Marks| marks.cached_folder(folder.listing);
            if !(is_current && self.marks.keep_if_within(limit, mark)?) {
                self.folders_to_drop.push(folder.path);
            }
        }
        Ok(())
    }

    /// `actions` are newest first. History is cut at one point, and not left full of holes.
    fn keep_older(&mut self, actions: &[Candidate], limit: u64) -> Result<()> {
        let half_of_the_room = self.marks.bytes + limit.saturating_sub(self.marks.bytes) / 2;
        let mut versions = Vec::new();
        let mut kept = 0;
        while kept < actions.len()
            && self.keep_small(&actions[kept], half_of_the_room, &mut versions)?
        {
            kept += 1;
        }
        let mut superseded = Vec::new();
        loop {
            self.keep_only_copies(std::mem::take(&mut versions), limit, &mut superseded)?;
            match actions.get(kept) {
                Some(action) if self.keep_small(action, limit, &mut versions)? => kept += 1,
                _ => break,
            }
        }
        self.actions_to_erase
            .extend(actions[kept..].iter().map(|action| action.id));
        in_order_of_worth(superseded)
            .into_iter()
            .try_for_each(|version| self.keep_version(version, limit))
    }

    /// Keeps an action without its large files, which it adds to `versions`, if that much fits.
    fn keep_small(
        &mut self,
        action: &Candidate,
        limit: u64,
        versions: &mut Vec<Version>,
    ) -> Result<bool> {
        let mut own = Vec::new();
        let sets_apart = |change: &Change, node: &Node| {
            Version::of(action.id, change, node)
                .map(|version| own.push(version))
                .is_some()
        };
        let fits = self.marks.keep_if_within(limit, |marks| {
            marks.bytes += row_bytes(action);
            if self.with_content.contains(&action.id) {
                marks.action_except(action.id, sets_apart)?;
            }
            Ok(())
        })?;
        if fits {
            versions.append(&mut own);
        }
        Ok(fits)
    }

    fn keep_only_copies(
        &mut self,
        versions: Vec<Version>,
        limit: u64,
        superseded: &mut Vec<Version>,
    ) -> Result<()> {
        for version in versions {
            if version.was_deleted {
                self.keep_version(version, limit)?;
            } else {
                superseded.push(version);
            }
        }
        Ok(())
    }

    fn keep_version(&mut self, version: Version, limit: u64) -> Result<()> {
        if !self
            .marks
            .keep_if_within(limit, |marks| marks.content(version.hash))?
        {
            self.versions_to_evict.push(version);
        }
        Ok(())
    }
}

/// First what no action on record made, such as a file as the person left it. Then the steps in between, and last what
/// no undo needs. Each kind stays newest first.
fn in_order_of_worth(mut superseded: Vec<Version>) -> Vec<Version> {
    let made = superseded.iter().filter(|version| !version.was_displaced);
    let made: HashSet<Hash> = made.map(|version| version.hash).collect();
    superseded.sort_by_key(|version| (!version.was_displaced, made.contains(&version.hash)));
    superseded
}

fn row_bytes(action: &Candidate) -> u64 {
    ACTION_BYTES + 2 * action.record_bytes
}

fn cached_folders(store: &Store) -> Result<Vec<CachedFolder>> {
    /// The system cannot be asked about a longer path.
    const LONGEST_PATH: usize = 1000;
    let roots: HashMap<PathBuf, Timestamp> = store.caches().roots()?.into_iter().collect();
    let with_its_use = |(path, listing): (PathBuf, Hash)| {
        let scanned = path
            .ancestors()
            .filter_map(|above| roots.get(above).copied())
            .max();
        CachedFolder {
            last_used: scanned.filter(|_| path.is_dir() || path.as_os_str().len() > LONGEST_PATH),
            path,
            listing,
        }
    };
    Ok(store
        .caches()
        .folders()?
        .into_iter()
        .map(with_its_use)
        .collect())
}
