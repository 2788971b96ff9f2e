//! Saving again for a command whose targets a restore has just written.
//!
//! With hooks only, nothing says when a command that waits at a prompt starts. Its snapshot would describe files that
//! the restore has replaced, and would not keep those that it brought back.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::model::{Action, ActionId, Change, Ending, Gap};
use crate::snapshot::{Root, Snapshot};
use crate::store::Store;
use crate::trace::Run;

/// Call it once the restore that wrote these paths is on record. True if any snapshot was taken again.
pub(crate) fn save_again_for_waiting(store: &Store, written: &[&Path]) -> Result<bool> {
    let mut has_saved = false;
    for action in store.journal().unsettled()? {
        if may_be_waiting(store, &action)
            && let Some(snapshot) = store.journal().open_snapshot(action.id)?
            && names_any(&snapshot, written)
        {
            has_saved |= save_again(store, &action, &snapshot)?;
        }
    }
    Ok(has_saved)
}

/// A shell that reports its start has the snapshot taken again then.
fn may_be_waiting(store: &Store, action: &Action) -> bool {
    action.ending == Ending::Open
        && action.counts.total() + action.watch.by_others == 0
        && Run::of(store.settings(), action).is_none()
}

fn names_any(snapshot: &Snapshot, written: &[&Path]) -> bool {
    let named = snapshot.roots.iter().filter(|root| root.reach.is_named());
    let targets: HashSet<&Path> = named.map(|Root { path, .. }| path.as_path()).collect();
    let mut around = written.iter().flat_map(|path| path.ancestors());
    around.any(|path| targets.contains(path))
}

/// False if the command may have begun, so that the old snapshot is the one that counts.
fn save_again(store: &Store, listed: &Action, old: &Snapshot) -> Result<bool> {
    let journal = store.journal();
    let Some(taken) = old.take_again(store)? else {
        return Ok(false);
    };
    for found in old.changed_files(&taken.snapshot, store, None)? {
        if !is_on_record(store, &found.change, listed.id)? {
            return Ok(false);
        }
    }
    let mut action = listed.clone();
    for gap in &taken.gaps {
        Gap::merge(&mut action.gaps, gap);
    }
    store.write(|| {
        // Its end may have been reported meanwhile.
        if journal.find(listed.id)?.as_ref() != Some(listed) {
            return Ok(false);
        }
        journal.set_open_snapshot(action.id, &taken.snapshot)?;
        journal.begin_again(action.id)?;
        journal.update(&action).map(|()| true)
    })
}

/// Whether the subject is as another action left it.
fn is_on_record(store: &Store, change: &Change, waiting: ActionId) -> Result<bool> {
    let last = store
        .journal()
        .change_until(&change.subject, ActionId::MAX)?;
    Ok(last.is_some_and(|last| {
        last.action != waiting && last.change.after.same_body_and_mode(&change.after)
    }))
}
