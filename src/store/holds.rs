//! How much each action holds, how long that stays, and freeing it.
//!
//! Held files are apart from the store's limit, so that one large delete does not push out the rest
//! of history. What takes the store above the limit stays for a day.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::Store;
use super::content::Link;
use super::journal::Filter;
use crate::disk;
use crate::model::{Action, ActionId, Change, Gap, GapCause, Hash, Held, Node, Timestamp};
use crate::settings::Settings;

pub(crate) const DAY: Duration = Duration::from_hours(24);

#[derive(Default)]
pub(crate) struct HeldTally {
    files: usize,
    bytes_by_folder: HashMap<PathBuf, u64>,
    /// The inodes of files that had several names, which take their space only once.
    linked: HashSet<u64>,
}

impl HeldTally {
    pub(crate) fn add(&mut self, recorded: &Node, link: &Link) {
        self.files += 1;
        if recorded.is_linked() && !self.linked.insert(recorded.stamp.inode) {
            return;
        }
        let folder = link.holder().path();
        if let Some(bytes) = self.bytes_by_folder.get_mut(folder) {
            *bytes += link.now.size();
        } else {
            self.bytes_by_folder
                .insert(folder.to_owned(), link.now.size());
        }
    }

    pub(crate) fn sum(self, settings: &Settings) -> Option<Held> {
        let bytes = self.bytes_by_folder.values().sum();
        let (folder, _) = self
            .bytes_by_folder
            .into_iter()
            .max_by_key(|(_, bytes)| *bytes)?;
        let is_low = |free: &u64| free / 2 < settings.min_free_bytes;
        Some(Held {
            files: self.files,
            bytes,
            free_when_low: disk::free_bytes(&folder).ok().filter(is_low),
            folder,
        })
    }
}

/// Whether the disk is so low that the files must go. A disk that was low all along is no reason:
/// that is when a copy is least possible. It has to have filled further, or stayed so for a day.
fn is_crowding(held: &Held, free: u64, age: Duration, settings: &Settings) -> bool {
    /// About what recording the delete itself may have taken since.
    const OWN_BYTES: u64 = 4 << 20;
    const OWN_BYTES_A_FILE: u64 = 1 << 10;
    let has_filled = held.free_when_low.is_none_or(|then| {
        let own = OWN_BYTES + OWN_BYTES_A_FILE * held.files as u64;
        then.saturating_sub(free) > own.max(then / 2)
    });
    free < settings.min_free_bytes && (has_filled || age > DAY)
}

fn held_before(change: &Change) -> Option<&Node> {
    change.before.node().filter(|node| node.is_held())
}

impl Store<'_> {
    /// The actions that hold files, newest first.
    pub(crate) fn holding_actions(&self) -> Result<Vec<Action>> {
        if self.holdings().all().is_empty() {
            return Ok(Vec::new());
        }
        self.actions_noted_as_holding()
    }

    /// Also those whose holding folder has gone since.
    pub(crate) fn actions_noted_as_holding(&self) -> Result<Vec<Action>> {
        self.journal().actions(&Filter {
            holds: true,
            ..Filter::default()
        })
    }

    /// About when an action's held files go. `None` if it is pinned, or nothing ever expires.
    pub(crate) fn held_until(&self, action: &Action) -> Result<Option<Timestamp>> {
        let settings = self.settings();
        let all: u64 = self.holding_actions()?.iter().map(Action::held_bytes).sum();
        let days = match settings.max_store_bytes {
            Some(limit) if all > limit => Some(1),
            _ => settings.keep_days,
        };
        let stay = |days: u64| DAY.saturating_mul(days.try_into().unwrap_or(u32::MAX));
        let since = action.ended_at.unwrap_or(action.started_at);
        Ok(days
            .filter(|_| action.pin.is_none())
            .map(|days| since + stay(days)))
    }

    /// Looks at each link of an action, and notes on it what it still holds.
    pub(crate) fn recount_held(&self, id: ActionId) -> Result<()> {
        let holdings = self.holdings();
        let mut tally = HeldTally::default();
        for page in self.journal().change_pages(id) {
            let page = page?;
            let with_only_link = |change| {
                let node = held_before(change)?;
                let link = holdings.link_of(node).filter(|link| !link.is_shared())?;
                Some((node, link))
            };
            let held: Vec<_> =
                disk::on_workers(|| page.par_iter().filter_map(with_only_link).collect());
            held.iter().for_each(|(node, link)| tally.add(node, link));
        }
        self.set_held(id, tally.sum(self.settings()))
    }

    pub(crate) fn set_held(&self, id: ActionId, held: Option<Held>) -> Result<()> {
        let journal = self.journal();
        self.write(|| {
            journal.update(&Action {
                held,
                ..journal.action(id)?
            })
        })
    }

    /// The holding actions whose files must go for their disks to have room again, oldest first.
    pub(crate) fn crowding_actions(&self) -> Result<Vec<Action>> {
        let holders = self.holdings().all();
        let measured = holders
            .iter()
            .filter_map(|one| Some((one.path(), disk::free_bytes(one.path()).ok()?)));
        let mut free: HashMap<_, _> = measured.collect();
        if free
            .values()
            .all(|free| *free >= self.settings().min_free_bytes)
        {
            return Ok(Vec::new());
        }
        let mut crowding = Vec::new();
        for action in self.holding_actions()?.into_iter().rev() {
            if let Some(held) = &action.held
                && let Some(free) = free.get_mut(held.folder.as_path())
                && is_crowding(
                    held,
                    *free,
                    self.journal().age_of(action.id)?,
                    self.settings(),
                )
                && self.may_free(&action)?
            {
                *free += held.bytes;
                crowding.push(action);
            }
        }
        Ok(crowding)
    }

    /// False if the action is pinned or being restored, or another such action needs the same files.
    pub(crate) fn may_free(&self, action: &Action) -> Result<bool> {
        let journal = self.journal();
        let first_page = journal
            .change_pages(action.id)
            .next()
            .transpose()?
            .unwrap_or_default();
        let mut sharers = vec![action.id];
        if let Some(change) = first_page
            .iter()
            .find(|change| held_before(change).is_some())
        {
            let all = journal
                .changes_of(&change.subject, ActionId::NONE)?
                .into_iter();
            let key = held_before(change).and_then(Node::held_as);
            let sharing =
                all.filter(|other| held_before(&other.change).and_then(Node::held_as) == key);
            sharers.extend(sharing.map(|other| other.action));
        }
        for sharer in sharers {
            if journal.must_stay(sharer)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A file that came back and was deleted again has the same link, which is then the later action's.
    fn links_held_after(&self, id: ActionId) -> Result<HashSet<Hash>> {
        let mut keys = HashSet::new();
        let mut later = self.actions_noted_as_holding()?;
        later.retain(|action| action.id > id);
        for action in later {
            for page in self.journal().change_pages(action.id) {
                keys.extend(page?.iter().filter_map(|it| held_before(it)?.held_as()));
            }
        }
        Ok(keys)
    }

    /// Deletes an action's held files for good, and names them.
    pub(crate) fn release_held(&self, id: ActionId) -> Result<Vec<Gap>> {
        let holdings = self.holdings();
        let of_later_actions = self.links_held_after(id)?;
        // A link with another name frees nothing, and a delete that is yet to run may rely on it.
        let is_its_own = |node: &&Node| {
            node.held_as()
                .is_some_and(|key| !of_later_actions.contains(&key))
                && holdings.link_of(node).is_some_and(|link| !link.is_shared())
        };
        let releases = |change: &&Change| {
            let own = held_before(change).filter(is_its_own);
            own.is_some_and(|node| holdings.release(node))
        };
        let mut gaps = Vec::new();
        for page in self.journal().change_pages(id) {
            let page = page?;
            let released: Vec<_> = disk::on_workers(|| page.par_iter().filter(releases).collect());
            for change in released {
                Gap::note(&mut gaps, GapCause::NotHeld, || {
                    change.subject.label("/".as_ref())
                });
            }
        }
        holdings.remove_empty();
        Ok(gaps)
    }

    /// Like [`Store::release_held`], for an action that stays and has to say what it has lost.
    pub(crate) fn free_held(&self, id: ActionId) -> Result<()> {
        let mut gaps = self.release_held(id)?;
        self.write(|| {
            let mut action = self.journal().action(id)?;
            action.counts.lost += gaps.iter().map(|gap| gap.count).sum::<usize>();
            action.gaps.append(&mut gaps);
            action.held = None;
            self.journal().update(&action)
        })
    }
}
