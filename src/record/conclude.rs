//! Working out what an action changed, at its end or whenever someone looks while that is unknown.

use std::time::Duration;

use anyhow::Result;

use super::{attribute, harm};
use crate::model::{Action, Change, Counts, Doubt, Ending, Gap, GapCause, Origin, Timestamp};
use crate::resources::{Ask, Readings};
use crate::snapshot::{Found, Root, Snapshot};
use crate::store::{self, Store};

/// An action whose end never comes is looked at for this long. After that it would only be blamed for other work.
const LONGEST_WATCH: Duration = Duration::from_hours(12);

/// Allows for the client's own delay in reporting an end, and for coarse clocks.
const START_SLACK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// The action is over.
    Last,
    Meanwhile,
}

/// Brings up to date the changes of every action that has no certain end. Call it before showing or undoing anything.
pub(crate) fn settle(store: &Store) -> Result<()> {
    let mut just_scanned = Vec::new();
    for mut action in store.journal().unsettled()? {
        match conclude(store, &mut action, Look::Meanwhile, &mut just_scanned) {
            // What is on record can still be shown and undone.
            Err(error)
                if store::is_full(&error) || error.is::<crate::store::content::Damaged>() => {}
            concluded => drop(concluded?),
        }
    }
    Ok(())
}

/// Closes an action that never ran.
pub(super) fn dismiss(store: &Store, action: &mut Action) -> Result<()> {
    let journal = store.journal();
    let before: Option<Snapshot> = journal.open_snapshot(action.id)?;
    (action.gaps, action.counts, action.destroys) = (Vec::new(), Counts::default(), false);
    store.write(|| {
        journal.set_changes(action.id, &[])?;
        journal.drop_open_snapshot(action.id)?;
        journal.update(action)
    })?;
    before.map_or(Ok(()), |before| before.release_survivors(store, action.id))
}

/// Whether an action that was reported as denied left its mark all the same.
pub(super) fn seems_to_have_run(store: &Store, action: &Action) -> Result<bool> {
    let Some(mut before) = store.journal().open_snapshot(action.id)? else {
        return Ok(false);
    };
    before.roots.retain(|root| root.reach.is_named());
    before.readings = Readings::default();
    let found = before.changes(
        &before
            .again(store, Ask::OnlyLocal, &mut Vec::new())?
            .snapshot,
        store,
    )?;
    // An overlapping action may have left the changes of these paths to this one.
    let overlaps = || Ok::<_, anyhow::Error>(store.journal().last_id()? > action.id);
    let unexplained = attribute::own_changes(
        store,
        action,
        found
            .into_iter()
            .map(|found| Change {
                origin: Origin::Uncertain(Doubt::EndUnknown),
                ..found.change
            })
            .collect(),
        &[],
    )?;
    Ok(unexplained.iter().any(|change| change.after.is_absent())
        || !unexplained.is_empty() && overlaps()?)
}

#[derive(Default)]
pub(super) struct Concluded {
    pub bytes_read: u64,
    /// What was destroyed without having been saved, and has not been named to the person yet.
    pub losses: Vec<Gap>,
}

pub(super) fn conclude(
    store: &Store,
    action: &mut Action,
    look: Look,
    just_scanned: &mut Vec<Root>,
) -> Result<Concluded> {
    let (journal, contents) = (store.journal(), store.contents());
    let Some(before) = journal.open_snapshot(action.id)? else {
        if look == Look::Last {
            action.destroys = harm::destroys(store, action, &[]);
            journal.update(action)?;
        }
        return Ok(Concluded::default());
    };
    let (as_listed, is_old) = (action.clone(), action.started_at.age() > LONGEST_WATCH);
    if is_old && action.ended_at.is_none() {
        action.ended_at = Some(Timestamp::now());
        action.ending = if action.ending == Ending::Open {
            Ending::Interrupted
        } else {
            action.ending
        };
    }
    let ask = match look {
        Look::Last => Ask::Everything,
        Look::Meanwhile => Ask::OnlyLocal,
    };
    let after = before.again(store, ask, just_scanned)?;
    let found = store.read(|| before.changes(&after.snapshot, store))?;
    let mut changes = by_their_times(found, action, &before, look);
    let batch = contents.batch();
    before.secure(store, &mut changes, &batch);
    // What could not be seen now is looked for again later.
    let is_blind = after.gaps.iter().any(|gap| gap.why == GapCause::Unlisted)
        || changes.iter().any(Change::locks_a_folder);
    let is_over = look == Look::Last || action.ending == Ending::Finished;
    let is_final = is_over && !before.detaches && !is_blind || is_old;
    for name in after
        .gaps
        .iter()
        .filter(|gap| gap.why == GapCause::ReadFailed)
        .flat_map(|gap| &gap.names)
    {
        Gap::note(&mut action.gaps, GapCause::ReadFailed, || name.clone());
    }
    // It may run git, which should not happen while the journal is locked.
    let destroys_before_attribution = harm::destroys(store, action, &changes);

    let losses = batch.commit(store, || {
        // The hook that closes it may have come first while this was only a look.
        if look == Look::Meanwhile && journal.find(action.id)?.as_ref() != Some(&as_listed) {
            return Ok(Vec::new());
        }
        let (earlier, count) = (journal.changes(action.id)?, changes.len());
        let changes = attribute::own_changes(store, action, changes, &earlier)?;
        let is_same = |(one, other): (&Change, &Change)| {
            (&one.subject, one.origin) == (&other.subject, other.origin)
                && one.after.same(&other.after)
        };
        if changes.len() != earlier.len() || !changes.iter().zip(&earlier).all(is_same) {
            journal.set_changes(action.id, &changes)?;
        }
        let losses = note_losses(action, &changes);
        action.counts = Counts::of(&changes);
        action.destroys = if changes.len() == count && earlier.is_empty() {
            destroys_before_attribution
        } else {
            harm::destroys(store, action, &changes)
        };
        if look == Look::Last || *action != as_listed {
            journal.update(action)?;
        }
        if is_final {
            journal.drop_open_snapshot(action.id)?;
        }
        Ok(losses)
    })?;
    if is_final {
        before.release_survivors(store, action.id)?;
    }
    Ok(Concluded {
        bytes_read: after.bytes_read,
        losses,
    })
}

/// Drops what happened before the command started, and marks what may have happened after it ended.
fn by_their_times(
    found: Vec<Found>,
    action: &Action,
    before: &Snapshot,
    look: Look,
) -> Vec<Change> {
    let end = action
        .ended_at
        .filter(|_| action.ending == Ending::Finished);
    // The client's duration leaves out the wait at a permission prompt. A time before the snapshot means a file system
    // with a clock of its own, which proves nothing.
    let wait = end.zip(action.duration_ms).map(|(end, duration)| {
        before.ready_at - START_SLACK
            ..end - Duration::from_millis(duration.unsigned_abs()) - START_SLACK
    });
    let wait = wait.filter(|wait| wait.end > before.ready_at);
    let millis = |found: &Found| Timestamp::from_millis(found.no_later_than / 1_000_000);
    let came_earlier = |found: &Found| {
        wait.as_ref()
            .is_some_and(|wait| wait.contains(&millis(found)))
    };
    // If the command seems to have done nothing at all, it may rather be that its end was reported late.
    let is_timing_doubtful = found.iter().all(came_earlier);
    let kept = found
        .into_iter()
        .filter(|found| !came_earlier(found) || is_timing_doubtful && found.change.named);
    let is_certain = |found: &Found| {
        end.is_some_and(|end| look == Look::Last || millis(found) <= end) && !came_earlier(found)
    };
    kept.map(|found| Change {
        origin: if is_certain(&found) {
            Origin::Inferred
        } else {
            Origin::Uncertain(Doubt::EndUnknown)
        },
        ..found.change
    })
    .collect()
}

/// Adds to the action's gaps what was destroyed without having been saved, and gives the part that is news.
fn note_losses(action: &mut Action, changes: &[Change]) -> Vec<Gap> {
    let (known, mut news): (Vec<GapCause>, _) =
        (action.gaps.iter().map(|gap| gap.why).collect(), Vec::new());
    for (change, why) in changes
        .iter()
        .filter_map(|change| Some((change, change.lost()?)))
    {
        let name = || change.subject.label("/".as_ref());
        if !known.contains(&why) {
            Gap::note(&mut action.gaps, why, name);
        }
        if !known.contains(&why) || !change.named {
            Gap::note(&mut news, why, name);
        }
    }
    news
}
