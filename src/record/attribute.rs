//! Telling an action's own changes from those of the actions that ran while it was open.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::harm;
use crate::history::History;
use crate::model::{Action, ActionId, Change, ChangeKind, Counts, State, Subject};

/// New `after` states for changes of other actions, which had taken in this one's work.
type Claims = BTreeMap<ActionId, BTreeMap<Subject, State>>;

/// `found` is the difference between the action's snapshot and now; `earlier` is what an earlier look recorded.
pub(super) fn own_changes(
    history: &History,
    action: &Action,
    found: Vec<Change>,
    earlier: &[Change],
) -> Result<Vec<Change>> {
    if found.is_empty() && earlier.is_empty() {
        return Ok(found);
    }
    let mut others = history.journal().ended_since(action.started_at)?;
    others.retain(|other| other.id != action.id);
    if others.is_empty() && earlier.is_empty() {
        return Ok(found);
    }
    let first_other = others.iter().map(|other| other.id).min().unwrap_or(ActionId::MAX);
    let order: HashMap<ActionId, (usize, &Action)> =
        others.iter().enumerate().map(|(at, other)| (other.id, (at, other))).collect();

    // A change that a later action reversed shows no difference any more, but it did happen.
    let is_settled = |change: &Change| action.ended_at.is_some() && !change.uncertain;
    let reversed = earlier
        .iter()
        .filter(|change| change.kind() != ChangeKind::Unchanged)
        .map(|change| Change { after: change.before.clone(), ..change.clone() });
    let was_reversed: BTreeMap<Subject, (Change, bool)> =
        reversed.map(|change| (change.subject.clone(), (change, true))).collect();
    let mut candidates = was_reversed;
    candidates.extend(found.into_iter().map(|change| (change.subject.clone(), (change, false))));

    let (mut own, mut claims) = (BTreeMap::new(), Claims::new());
    for (subject, (change, is_reversed)) in candidates {
        let is_companion = !is_reversed && change.kind() == ChangeKind::Unchanged;
        // Of two actions that only may have made a change, the one that ended first keeps it.
        let is_a_guess = change.uncertain && !change.named && !is_reversed;
        let recorded = history.journal().changes_of(&subject, first_other - 1)?;
        let mut theirs: Vec<_> = recorded
            .iter()
            .filter(|one| !one.change.uncertain || is_a_guess)
            .filter_map(|one| Some((*order.get(&one.action)?, &one.change)))
            .collect();
        theirs.sort_by_key(|((at, _), _)| *at);
        let change =
            unexplained(action, change, theirs.iter().map(|((_, other), change)| (*other, *change)), &mut claims);
        if is_companion || change.kind() != ChangeKind::Unchanged {
            own.insert(subject, change);
        }
    }
    own.extend(
        earlier.iter().filter(|change| is_settled(change)).map(|change| (change.subject.clone(), change.clone())),
    );
    hand_over(history, claims)?;
    Ok(own.into_values().collect())
}

/// Follows one subject through the other actions' changes, and gives the first stretch that none of them accounts for.
fn unexplained<'o>(
    action: &Action,
    mut ours: Change,
    theirs: impl Iterator<Item = (&'o Action, &'o Change)>,
    claims: &mut Claims,
) -> Change {
    for (other, their) in theirs {
        let has_better_claim = ours.named && !ours.uncertain && !their.named && !other.kind.is_restore();
        if has_better_claim && their.after.same(&ours.after) {
            claims.entry(other.id).or_default().insert(ours.subject.clone(), ours.before.clone());
        } else if their.before.alike(&ours.before) {
            ours.before = their.after.clone();
        } else if other.id > action.id {
            ours.after = their.before.clone();
            break;
        } else if their.after.same(&ours.after) {
            // It began before our snapshot, so its `before` is older than ours.
            ours.before = their.after.clone();
        }
    }
    ours
}

/// An opaque action that closed first took in what this one named and did. That part leaves its record.
fn hand_over(history: &History, claims: Claims) -> Result<()> {
    let journal = history.journal();
    for (id, claimed) in claims {
        let mut changes = journal.changes(id)?;
        changes.retain_mut(|change| {
            claimed.get(&change.subject).is_none_or(|left| {
                change.after = left.clone();
                change.kind() != ChangeKind::Unchanged
            })
        });
        let other = journal.action(id)?;
        journal.set_changes(id, &changes)?;
        journal.update(&Action {
            counts: Counts::of(&changes),
            destroys: harm::destroys(history, &other, &changes),
            ..other
        })?;
    }
    Ok(())
}
