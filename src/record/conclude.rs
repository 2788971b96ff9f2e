//! Working out what an action changed, at its end or whenever someone looks while that is unknown.

use anyhow::Result;

use super::{attribute, harm};
use crate::database;
use crate::history::History;
use crate::model::{Action, Body, Change, Counts, Ending, Gap, Millis, Node, State, Why, now_ms};
use crate::snapshot::{Found, Root, Snapshot};

/// An action whose end never comes is looked at for this long. After that it would only be blamed for other work.
const LONGEST_WATCH: Millis = 12 * 3_600_000;

/// Allows for the client's own delay in reporting an end, and for coarse clocks.
const START_SLACK: Millis = 1_500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// The action is over.
    Last,
    Meanwhile,
}

/// Brings up to date the changes of every action that has no certain end. Call it before showing or undoing anything.
pub fn settle(history: &History) -> Result<()> {
    let mut just_scanned = Vec::new();
    for mut action in history.journal().watched()? {
        let is_old = now_ms() - action.started_at > LONGEST_WATCH;
        if is_old && action.ending == Ending::Open {
            action.ending = Ending::Interrupted;
        }
        action.ended_at = action.ended_at.or(is_old.then(now_ms));
        match conclude(history, &mut action, Look::Meanwhile, &mut just_scanned) {
            // What is on record can still be shown and undone.
            Err(error) if database::is_full(&error) || error.is::<crate::store::Damaged>() => {}
            concluded => drop(concluded?),
        }
    }
    Ok(())
}

/// Closes an action that never ran.
pub(super) fn dismiss(history: &History, action: &mut Action) -> Result<()> {
    let journal = history.journal();
    let before: Option<Snapshot> = journal.watch(action.id)?;
    (action.gaps, action.counts, action.destroys) = (Vec::new(), Counts::default(), false);
    database::write(&history.db, || {
        journal.set_changes(action.id, &[])?;
        journal.end_watch(action.id)?;
        journal.update(action)
    })?;
    before.map_or(Ok(()), |before| before.release_survivors(history.store()))
}

/// Gives the number of bytes that were read.
pub(super) fn conclude(
    history: &History,
    action: &mut Action,
    look: Look,
    just_scanned: &mut Vec<Root>,
) -> Result<u64> {
    let (journal, store) = (history.journal(), history.store());
    let Some(before) = journal.watch::<Snapshot>(action.id)? else { return journal.update(action).map(|()| 0) };
    let on_record = journal.action(action.id)?;
    let after = before.again(history, look == Look::Last, just_scanned)?;
    let mut found = database::read(&history.db, || before.changes(&after.snapshot, store))?;
    drop_what_came_before_the_start(&mut found, action, &before);

    let is_certain = look == Look::Last && action.ending == Ending::Finished;
    let mut changes: Vec<Change> =
        found.into_iter().map(|found| Change { uncertain: !is_certain, ..found.change }).collect();
    let batch = store.batch();
    for change in &mut changes {
        if let State::Node(node @ Node { body: Body::Held(_), .. }) = &mut change.before {
            store.secure(node, &batch);
        }
    }
    let is_cut_short = after.gaps.iter().any(|gap| gap.why == Why::Unlisted);
    let is_final = match look {
        Look::Last => !before.detaches && !is_cut_short,
        Look::Meanwhile => now_ms() - action.started_at > LONGEST_WATCH,
    };
    for name in after.gaps.iter().filter(|gap| gap.why == Why::ReadFailed).flat_map(|gap| &gap.names) {
        Gap::note(&mut action.gaps, Why::ReadFailed, || name.clone());
    }
    let destroys_before_attribution = harm::destroys(history, action, &changes);

    batch.commit(&history.db, || {
        // The hook that closes it may have come first while this was only a look.
        if look == Look::Meanwhile && journal.find(action.id)?.as_ref() != Some(&on_record) {
            return Ok(());
        }
        let (earlier, count) = (journal.changes(action.id)?, changes.len());
        let changes = attribute::own_changes(history, action, changes, &earlier)?;
        let is_same = |(one, other): (&Change, &Change)| {
            (&one.subject, one.uncertain) == (&other.subject, other.uncertain) && one.after.same(&other.after)
        };
        if changes.len() != earlier.len() || !changes.iter().zip(&earlier).all(is_same) {
            journal.set_changes(action.id, &changes)?;
        }
        note_losses(action, &changes);
        action.counts = Counts::of(&changes);
        action.destroys = if changes.len() == count && earlier.is_empty() {
            destroys_before_attribution
        } else {
            harm::destroys(history, action, &changes)
        };
        if *action != on_record {
            journal.update(action)?;
        }
        if is_final { journal.end_watch(action.id) } else { Ok(()) }
    })?;
    if is_final {
        before.release_survivors(store)?;
    }
    Ok(after.bytes_read)
}

/// The client's duration leaves out the wait at a permission prompt, and what changed during that wait is someone else's.
fn drop_what_came_before_the_start(found: &mut Vec<Found>, action: &Action, before: &Snapshot) {
    let Some((end, duration)) = action.ended_at.zip(action.duration_ms).filter(|_| action.ending == Ending::Finished)
    else {
        return;
    };
    // A time before the snapshot means a file system with a clock of its own, which proves nothing.
    let wait = before.ready_at - START_SLACK..end - duration - START_SLACK;
    if wait.end > before.ready_at {
        found.retain(|found| !wait.contains(&(found.no_later_than / 1_000_000)));
    }
}

/// Adds what was destroyed without having been saved, if the gaps do not have it already.
fn note_losses(action: &mut Action, changes: &[Change]) {
    let known: Vec<Why> = action.gaps.iter().map(|gap| gap.why).collect();
    for (change, why) in
        changes.iter().filter_map(|change| Some((change, change.lost()?))).filter(|(_, why)| !known.contains(why))
    {
        Gap::note(&mut action.gaps, why, || change.subject.label("/".as_ref()));
    }
}
