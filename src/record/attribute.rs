//! Telling an action's own changes from those of the actions that ran while it was open.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::harm;
use crate::model::{Action, ActionId, Change, ChangeKind, Counts, Effect, Ending, State, Subject};
use crate::snapshot::Reach;
use crate::store::Store;

/// New `after` states for changes of other actions, which had taken in this one's work.
type Claims = BTreeMap<ActionId, BTreeMap<Subject, State>>;

/// `found` is the difference between the action's snapshot and now; `earlier` is what an earlier look recorded.
pub(super) fn own_changes(
    store: &Store,
    action: &Action,
    found: Vec<Change>,
    earlier: &[Change],
) -> Result<Vec<Change>> {
    if found.is_empty() && earlier.is_empty() {
        return Ok(found);
    }
    let found = without_what_running_actions_name(store, action, found)?;
    let mut others = store.journal().ended_during(action)?;
    others.retain(|other| other.id != action.id);
    if others.is_empty() && earlier.is_empty() {
        return Ok(found);
    }
    let first_other = others
        .iter()
        .map(|other| other.id)
        .min()
        .unwrap_or(ActionId::MAX);
    let order: HashMap<ActionId, (usize, &Action)> = others
        .iter()
        .enumerate()
        .map(|(at, other)| (other.id, (at, other)))
        .collect();

    // A change that a later action reversed shows no difference any more, but it did happen.
    let is_settled = |change: &Change| action.ended_at.is_some() && change.origin.is_certain();
    let reversed = earlier
        .iter()
        .filter(|change| change.kind() != ChangeKind::Unchanged)
        .map(|change| Change {
            after: change.before.clone(),
            ..change.clone()
        });
    let was_reversed: BTreeMap<Subject, (Change, bool)> = reversed
        .map(|change| (change.subject.clone(), (change, true)))
        .collect();
    let mut candidates = was_reversed;
    candidates.extend(
        found
            .into_iter()
            .map(|change| (change.subject.clone(), (change, false))),
    );

    let (mut own, mut claims) = (BTreeMap::new(), Claims::new());
    for (subject, (change, is_reversed)) in candidates {
        let is_companion = !is_reversed && change.kind() == ChangeKind::Unchanged;
        // Of two actions that only may have made a change, the one that ended first keeps it.
        let is_a_guess = !change.origin.is_certain() && !change.named && !is_reversed;
        let recorded = store
            .journal()
            .changes_of(&subject, first_other.previous())?;
        let mut theirs: Vec<_> = recorded
            .iter()
            .filter(|one| one.change.origin.is_certain() || is_a_guess)
            .filter_map(|one| Some((*order.get(&one.action)?, &one.change)))
            .collect();
        theirs.sort_by_key(|((at, _), _)| *at);
        let change = unexplained(
            action,
            change,
            theirs.iter().map(|((_, other), change)| (*other, *change)),
            &mut claims,
        );
        if is_companion || change.kind() != ChangeKind::Unchanged {
            own.insert(subject, change);
        }
    }
    own.extend(
        earlier
            .iter()
            .filter(|change| is_settled(change))
            .map(|change| (change.subject.clone(), change.clone())),
    );
    hand_over(store, claims)?;
    Ok(own.into_values().collect())
}

/// An action that is still running will find the changes to its own targets, and has the better claim to them.
fn without_what_running_actions_name(
    store: &Store,
    action: &Action,
    mut found: Vec<Change>,
) -> Result<Vec<Change>> {
    // In one agent's own sequence, a call that got no end is over once the next begins.
    let may_be_running = |other: &Action| {
        let is_another_agent =
            (&other.session, &other.subagent) != (&action.session, &action.subagent);
        other.id != action.id
            && other.ended_at.is_none()
            && (other.ending == Ending::Background || is_another_agent)
    };
    let mut targets = BTreeSet::new();
    for other in store
        .journal()
        .unsettled()?
        .into_iter()
        .filter(may_be_running)
    {
        let roots = store
            .journal()
            .open_snapshot(other.id)?
            .into_iter()
            .flat_map(|snapshot| snapshot.roots);
        // A target as wide as the project says nothing about who changed what in it.
        targets.extend(
            roots
                .filter(|root| {
                    root.reach.is_named()
                        && root.reach != Reach::Entry
                        && !action.project.starts_with(&root.path)
                })
                .map(|root| root.path),
        );
    }
    let is_theirs = |change: &Change| {
        !change.named
            && change
                .subject
                .file()
                .is_some_and(|path| path.ancestors().any(|above| targets.contains(above)))
    };
    found.retain(|change| targets.is_empty() || !is_theirs(change));
    Ok(found)
}

/// Follows one subject through the other actions' changes, and gives the first stretch that none of them accounts for.
fn unexplained<'o>(
    action: &Action,
    mut ours: Change,
    theirs: impl Iterator<Item = (&'o Action, &'o Change)>,
    claims: &mut Claims,
) -> Change {
    for (other, their) in theirs {
        let is_contested = ours.origin.is_certain()
            && !their.named
            && !other.kind.is_restore()
            && their.after.same(&ours.after);
        let is_better_understood =
            action.effect < Effect::Unknown && other.effect >= Effect::Unknown;
        if is_contested && (ours.named || is_better_understood && ours.subject.file().is_none()) {
            claims
                .entry(other.id)
                .or_default()
                .insert(ours.subject.clone(), ours.before.clone());
        } else if is_contested && is_better_understood && other.id < action.id {
            // Either may have done it, as when `git reset` ran during a long test. Undoing either brings it back.
        } else if their.before.same_body_and_mode(&ours.before) {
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
fn hand_over(store: &Store, claims: Claims) -> Result<()> {
    let journal = store.journal();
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
            destroys: harm::destroys(store, &other, &changes),
            ..other
        })?;
    }
    Ok(())
}
