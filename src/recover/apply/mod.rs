//! Carrying out a plan: which plan that is, under the restore lock, and what a killed restore left
//! to finish first. [`execute`] has the order of the writes.

mod afterwards;
mod beyond_files;
mod build;
mod entry;
mod execute;
mod files;
mod in_place;
mod leftovers;
mod metadata;
mod notify;
mod op;
mod outcome;
mod rename;
mod save;
mod stage;
mod swap;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};

use super::planner::{plan, resumption};
use super::{Extent, Plan, Purpose, Request, What};
use crate::model::{ActionId, Step, Subject, Verdict, Warning};
use crate::resources::Written;
use crate::store::Store;
use crate::{disk, record};

use execute::execute;
pub(crate) use outcome::{Ended, Failure, Outcome, Progress};

const LOCK: &str = "restore.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(600);

/// How each write ended that did not go just as planned.
type Results = BTreeMap<Subject, Written>;

/// With `expect`, only a plan with that fingerprint is applied.
pub(crate) fn apply(
    store: &Store,
    request: &Request,
    expect: Option<&str>,
    progress: &Progress,
) -> Result<Outcome> {
    let lock = disk::private_file().open(store.dir().join(LOCK))?;
    disk::wait_for_lock(LOCK_PATIENCE, || lock.try_lock())
        .context("another restore is still under way")?;
    store.holdings().refresh();
    let request = &Request {
        purpose: Purpose::Apply,
        ..request.clone()
    };
    let is_stale = |plan: &Plan| expect.is_some_and(|expected| expected != plan.fingerprint);
    let mut wanted = plan(store, request)?;
    if !is_stale(&wanted)
        && let Some(finished) = finish_killed_restore(store, progress)?
    {
        if wanted.resumes.is_some() || !matches!(finished.ended, Ended::Applied { .. }) {
            return Ok(finished);
        }
        wanted = plan(store, request)?;
        if was_the_same_wish(&finished.plan, &wanted) {
            return Ok(finished);
        }
    }
    if is_stale(&wanted) {
        return Ok(Ended::Stale.with(wanted));
    }
    if wanted.undecided().next().is_some() {
        return Ok(Ended::Refused.with(wanted));
    }
    let mut outcome = execute(store, wanted, progress)?;
    if expect.is_none() {
        outcome = go_on_where_unseen(store, request, outcome, progress)?;
    }
    if outcome.ended == Ended::Stale {
        outcome.plan = plan(store, request)?;
    }
    Ok(outcome)
}

fn action_ids(plan: &Plan) -> Vec<ActionId> {
    plan.actions.iter().map(|action| action.id).collect()
}

/// Whether finishing a killed restore has done all that `wanted` is about.
fn was_the_same_wish(finished: &Plan, wanted: &Plan) -> bool {
    let is_open = |step: &Step| step.writes() || step.falls_short() || step.conflict().is_some();
    action_ids(finished) == action_ids(wanted) && !wanted.steps.iter().any(is_open)
}

/// Once a folder is readable again, what the actions did inside it can be found, and is taken back
/// as part of the same restore.
fn go_on_where_unseen(
    store: &Store,
    request: &Request,
    first: Outcome,
    progress: &Progress,
) -> Result<Outcome> {
    let is_unseen = |warning: &Warning| matches!(warning, Warning::Unseen(_));
    let restore = match &first.ended {
        Ended::Applied { action, failures } if failures.is_empty() => *action,
        _ => None,
    };
    if restore.is_none() || request.is_partial() || !first.plan.warnings.iter().any(is_unseen) {
        return Ok(first);
    }
    record::settle(store)?;
    let same_actions = Request {
        what: What::Actions(action_ids(&first.plan)),
        ..request.clone()
    };
    let more = Plan {
        kind: first.plan.kind,
        extends: restore,
        ..plan(store, &same_actions)?
    };
    if more.undecided().next().is_some() {
        return Ok(first);
    }
    let second = execute(store, more, progress)?;
    let mut both = go_on_where_unseen(store, request, second, progress)?;
    if both.ended == Ended::Stale {
        return Ok(first);
    }
    let steps = &mut both.plan.steps;
    steps.retain(|step| step.verdict != Verdict::Done);
    steps.extend(first.plan.steps.into_iter().filter(Step::writes));
    steps.sort_by(|one, other| one.subject.cmp(&other.subject));
    Ok(both)
}

/// Clears the leftovers of a restore that was killed, and does the rest of it if it had got into the journal.
fn finish_killed_restore(store: &Store, progress: &Progress) -> Result<Option<Outcome>> {
    let journal = store.journal();
    let Some((restore, intent)) = journal.intent()? else {
        return Ok(None);
    };
    match restore.filter(|_| intent.is_swapping) {
        Some(restore) => leftovers::clear_after_swapping(&journal.changes(restore)?, &intent),
        None => leftovers::clear_staged(&intent),
    }
    let Some(restore) = restore else {
        journal.end_intent()?;
        return Ok(None);
    };
    let rest = Plan {
        extent: if intent.is_whole {
            Extent::Whole
        } else {
            Extent::Part
        },
        ..resumption(store, restore)?
    };
    execute(store, rest, progress).map(Some)
}
