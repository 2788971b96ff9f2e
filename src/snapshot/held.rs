//! What becomes of held files once their command has run: the link of a file that is gone is now
//! its copy, and the link of one that survived is dropped.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;

use super::keeping::{copy_within, is_quick_to_copy};
use super::{Reach, Root, Snapshot};
use crate::disk;
use crate::model::{ActionId, Body, Change, GapCause, Hash, Node, State};
use crate::store::content::{Batch, Holdings, Link};
use crate::store::{HeldTally, Store};

/// Fewer are checked sooner than a thread starts.
const CHANGES_A_WORKER: usize = 256;

/// A held file that still has a name of the user's, or whose link is gone.
struct Unsecured<'c> {
    node: &'c mut Node,
    link: Option<Link>,
}

/// The links on which open actions other than `except` rely, since they may still delete those files.
pub(crate) fn links_awaited(store: &Store, except: &[ActionId]) -> Result<HashSet<Hash>> {
    let mut awaited = HashSet::new();
    let mut open = store.journal().unsettled()?;
    open.retain(|action| !except.contains(&action.id));
    for action in open {
        if let Some(snapshot) = store.journal().open_snapshot(action.id)? {
            let doomed = snapshot.roots.iter().filter(|it| it.reach.is_unlinked());
            for_each_held(store, doomed, |node| awaited.extend(node.held_as()))?;
        }
    }
    Ok(awaited)
}

fn for_each_held<'r>(
    store: &Store,
    roots: impl Iterator<Item = &'r Root>,
    mut visit: impl FnMut(&Node),
) -> Result<()> {
    let mut pending: Vec<Node> = roots.filter_map(|root| root.node.clone()).collect();
    while let Some(node) = pending.pop() {
        match node.body {
            Body::Held(_) => visit(&node),
            Body::Folder(hash) => {
                let entries = store.contents().listing::<Node>(&hash)?.into_iter();
                let nodes = entries.map(|(_, node)| node);
                pending.extend(nodes.filter(|node| node.is_held() || node.is_folder()));
            }
            _ => {}
        }
    }
    Ok(())
}

impl Snapshot {
    /// Makes sure that each held file in `changes` is safe from any name that it has left, and adds them up.
    /// `closing` is this snapshot's action, if this is the last look at it.
    pub(crate) fn secure(
        &self,
        store: &Store,
        changes: &mut [Change],
        batch: &Batch,
        tally: &mut HeldTally,
        closing: Option<ActionId>,
    ) -> Result<()> {
        let is_held = |change: &Change| change.before.node().is_some_and(Node::is_held);
        if !changes.iter().any(is_held) {
            return Ok(());
        }
        let afterwards = changes.iter().filter_map(|change| change.after.node());
        let moved: HashSet<Hash> = afterwards.filter_map(Node::held_as).collect();
        let holdings = store.holdings();
        let tally = Mutex::new(tally);
        let check = |change| self.check(change, holdings, &tally);
        let unsecured: Vec<Unsecured> = if changes.len() <= CHANGES_A_WORKER {
            changes.iter_mut().filter_map(check).collect()
        } else {
            let changes = changes.par_iter_mut().with_min_len(CHANGES_A_WORKER);
            disk::on_workers(|| changes.filter_map(check).collect())
        };
        if unsecured.is_empty() {
            return Ok(());
        }
        let awaited = links_awaited(store, closing.as_slice())?;
        let is_quick = is_quick_to_copy(unsecured.iter().map(|one| &*one.node));
        let deadline = store
            .settings()
            .snapshot_time
            .map(|time| Instant::now() + time);
        let mut room = store.room();
        for Unsecured { node, link } in unsecured {
            // Undo finds a file that was moved under its new name.
            let is_moved = node.held_as().is_some_and(|key| moved.contains(&key));
            let is_awaited = node.held_as().is_some_and(|key| awaited.contains(&key));
            if is_quick || !is_moved {
                match copy(node, link.as_ref(), batch, deadline, &mut room) {
                    Ok(copy) => *node = copy,
                    Err(_) if is_moved => {}
                    Err(why) => node.body = Body::Unsaved(why),
                }
            }
            // Git's packs stay held for other snapshots.
            if let Some(link) = link.filter(|_| !is_awaited && (is_moved || !node.is_read_only())) {
                link.remove();
            }
        }
        Ok(())
    }

    fn check<'c>(
        &self,
        change: &'c mut Change,
        holdings: &Holdings,
        tally: &Mutex<&mut HeldTally>,
    ) -> Option<Unsecured<'c>> {
        let State::Node(
            node @ Node {
                body: Body::Held(_),
                ..
            },
        ) = &mut change.before
        else {
            return None;
        };
        let link = holdings.link_of(node);
        let Some(only) = link.as_ref().filter(|link| !link.is_shared()) else {
            return Some(Unsecured { node, link });
        };
        if !only.is_intact(node) {
            if !self.could_only_unlink(change.subject.file()?) {
                node.body = Body::Unsaved(GapCause::WrittenWhileHeld);
                return None;
            }
            // It was written to while a prompt waited. The link has what the command then deleted.
            node.stamp.size = only.now.stamp.size;
            node.stamp.mtime = only.now.stamp.mtime;
        }
        tally
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .add(node, only);
        None
    }

    fn could_only_unlink(&self, path: &Path) -> bool {
        let is_around = |root: &Root| root.reach == Reach::Replaced && path.starts_with(&root.path);
        !self.roots.iter().any(is_around)
    }

    /// Drops this snapshot's links to files that the command did not delete after all.
    pub(crate) fn release_survivors(&self, store: &Store, action: ActionId) -> Result<()> {
        let survives =
            |root: &&Root| root.reach.is_unlinked() && root.path.symlink_metadata().is_ok();
        let roots: Vec<&Root> = self.roots.iter().filter(survives).collect();
        if roots.is_empty() || store.holdings().all().is_empty() {
            return Ok(());
        }
        // Links are shared, so the last action that needs one drops it.
        let awaited = links_awaited(store, &[action])?;
        for_each_held(store, roots.into_iter(), |node| {
            if node.held_as().is_some_and(|key| !awaited.contains(&key)) {
                store.holdings().release_survivor(node);
            }
        })?;
        store.holdings().remove_empty();
        Ok(())
    }
}

fn copy(
    node: &Node,
    link: Option<&Link>,
    batch: &Batch,
    deadline: Option<Instant>,
    room: &mut u64,
) -> Result<Node, GapCause> {
    let link = link.ok_or(GapCause::NotHeld)?;
    if !link.is_intact(node) {
        return Err(GapCause::WrittenWhileHeld);
    }
    let file = File::open(link.path()).map_err(|_| GapCause::Unreadable)?;
    Ok(Node {
        body: Body::File(copy_within(batch, &file, node.size(), deadline, room)?),
        xattrs: disk::read_xattrs(&file),
        ..node.clone()
    })
}
