//! What follows the swap: held files that are back in their places stop being held, and the next
//! snapshot is spared reading what was just written.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::path::Path;

use anyhow::Result;
use bstr::BString;
use rayon::prelude::*;

use crate::disk;
use crate::model::{ActionId, Hash, Node, State, Step, raw_path};
use crate::recover::{Extent, Plan};
use crate::snapshot;
use crate::store::Store;

const LONGEST_RUN: usize = 4096;

fn siblings_among<'s>(steps: &'s [&'s Step]) -> impl Iterator<Item = &'s [&'s Step]> {
    steps.chunk_by(|one, next| raw_path::are_siblings(one.path(), next.path()))
}

/// Calls `work` for each run of steps that share a folder, on all workers.
fn by_folder<T: Send>(steps: &[&Step], work: impl Fn(&OwnedFd, &[&Step]) -> T + Sync) -> Vec<T> {
    let runs: Vec<_> = siblings_among(steps)
        .flat_map(|run| run.chunks(LONGEST_RUN))
        .collect();
    let on_run = |run: &[&Step]| {
        let folder = disk::open_folder(raw_path::parent(run[0].path())).ok()?;
        Some(work(&folder, run))
    };
    disk::on_workers(|| runs.into_par_iter().filter_map(on_run).collect())
}

fn look(folder: &OwnedFd, step: &Step) -> Option<Node> {
    disk::stat_at(folder, step.path().file_name()?).ok()?
}

fn held_files(step: &Step) -> impl Iterator<Item = &Node> {
    let nodes = step.now.node().into_iter().chain(step.target.node());
    nodes.filter(|node| node.is_held())
}

/// The links that open actions need, other than those that the plan takes back.
pub(super) fn links_awaited(store: &Store, plan: &Plan) -> Result<HashSet<Hash>> {
    if store.holdings().all().is_empty() {
        return Ok(HashSet::new());
    }
    let undone: Vec<_> = plan.actions.iter().map(|action| action.id).collect();
    snapshot::links_awaited(store, &undone)
}

/// Drops the link of each held file that is at its step's path, so that no file of the user's shares
/// its inode with the store. It serves a restore that was called off too. Gives how many are back.
/// A link that is `awaited` is left for its open action to drop.
pub(super) fn release_held(store: &Store, steps: &[Step], awaited: &HashSet<Hash>) -> usize {
    let steps: Vec<&Step> = steps
        .iter()
        .filter(|step| held_files(step).next().is_some())
        .collect();
    if steps.is_empty() {
        return 0;
    }
    let holdings = store.holdings();
    let release = |folder: &OwnedFd, step: &Step| {
        let Some(present) = look(folder, step).filter(Node::is_linked) else {
            return false;
        };
        let is_it = |held: &&Node| held.stamp.inode == present.stamp.inode;
        let is_awaited = |held: &Node| held.held_as().is_some_and(|key| awaited.contains(&key));
        held_files(step)
            .find(is_it)
            .is_some_and(|held| is_awaited(held) || holdings.release(held))
    };
    let counts = by_folder(&steps, |folder, run| {
        run.iter().filter(|step| release(folder, step)).count()
    });
    counts.into_iter().sum()
}

/// Does both for the files that are not steps, and gives how many links went.
pub(super) fn finish_bulk(store: &Store, plan: &Plan, awaited: &HashSet<Hash>) -> Result<usize> {
    let mut released = 0;
    for page in plan.bulk.iter().flat_map(|bulk| bulk.pages(store)) {
        let steps = page?;
        released += release_held(store, &steps, awaited);
        let _ = prime_cache(store, plan, &steps);
    }
    Ok(released)
}

/// Brings up to date what the restore holds, and what the actions do whose files it moved back.
pub(super) fn recount_held(
    store: &Store,
    plan: &Plan,
    restore: ActionId,
    released: usize,
) -> Result<()> {
    let is_held = |state: &State| state.node().is_some_and(Node::is_held);
    if plan
        .writes()
        .any(|step| step.displaces_file() && is_held(&step.now))
    {
        store.recount_held(restore)?;
    }
    if released == 0 {
        return Ok(());
    }
    // After a redo, the files are on that action's account and not on the one that is undone.
    let sample = plan
        .steps
        .iter()
        .find(|step| is_held(&step.target))
        .or(plan.writes().next());
    let sharers = match sample {
        Some(step) => store.journal().changes_of(&step.subject, ActionId::NONE)?,
        None => Vec::new(),
    };
    let mut holders = store.actions_noted_as_holding()?;
    holders.retain(|holder| {
        let is_undone = plan.actions.iter().any(|action| action.id == holder.id);
        holder.id != restore && (is_undone || sharers.iter().any(|one| one.action == holder.id))
    });
    let files: usize = holders
        .iter()
        .flat_map(|holder| &holder.held)
        .map(|held| held.files)
        .sum();
    for holder in holders {
        if released >= files && plan.extent == Extent::Whole {
            store.set_held(holder.id, None)?;
        } else {
            store.recount_held(holder.id)?;
        }
    }
    Ok(())
}

/// Either so many files or so many bytes.
struct Enough {
    files: usize,
    bytes: u64,
}

impl Enough {
    fn is_reached_by(&self, steps: &[&Step]) -> bool {
        let nodes = steps.iter().filter_map(|step| step.target.node());
        steps.len() >= self.files || nodes.map(Node::size).sum::<u64>() >= self.bytes
    }
}

/// Tells the stat cache the hashes of the files that came back, if reading them would take longer than that.
pub(super) fn prime_cache(store: &Store, plan: &Plan, steps: &[Step]) -> Result<()> {
    const IN_A_FOLDER: Enough = Enough {
        files: 8,
        bytes: 128 << 10,
    };
    const IN_ALL: Enough = Enough {
        files: 200,
        bytes: 8 << 20,
    };
    let is_back =
        |step: &&Step| step.writes() && step.now.is_absent() && step.target.content().is_some();
    let steps: Vec<&Step> = steps.iter().filter(is_back).collect();
    // What is left to be read must not use up the next snapshot's allowance.
    let most_files = store.settings().limits.files.unwrap_or(u64::MAX);
    let may_leave_some = plan.bulk.is_none() && plan.write_count() as u64 <= most_files / 2;
    let folders =
        siblings_among(&steps).filter(|run| !may_leave_some || IN_A_FOLDER.is_reached_by(run));
    let steps: Vec<&Step> = folders.flatten().copied().collect();
    if !IN_ALL.is_reached_by(&steps) {
        return Ok(());
    }
    let listings = by_folder(&steps, |folder, run| {
        let entries = run.iter().filter_map(|step| entry_of(folder, step));
        (
            raw_path::parent(run[0].path()).to_owned(),
            entries.collect::<Vec<_>>(),
        )
    });
    snapshot::vouch_for(store, listings)
}

/// The file has its old mtime again, so a write since it was staged would show.
fn entry_of(folder: &OwnedFd, step: &Step) -> Option<(BString, Node)> {
    let (seen, target) = look(folder, step).zip(step.target.node())?;
    let written = (target.stamp.size, target.stamp.mtime, target.mode);
    if (seen.stamp.size, seen.stamp.mtime, seen.mode) != written {
        return None;
    }
    let node = Node {
        body: target.body.clone(),
        xattrs: target.xattrs.clone(),
        settled: true,
        ..seen
    };
    let name = Path::new(step.path().file_name()?);
    Some((raw_path::bytes(name).into(), node))
}
