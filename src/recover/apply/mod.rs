//! Carrying out a plan. The order of writes is what keeps the promises:
//!
//! 1. Take the restore lock, and make the plan afresh.
//! 2. Save all that will be replaced or removed. Note where files will be staged.
//! 3. Stage each new file beside its place, checking its hash. Meanwhile, journal every change that is to be made.
//! 4. Sync the staged files and the journal.
//! 5. Swap each path in one step, and look at what came out.
//! 6. Write refs and other resources, each only if it still is what was found.
//!
//! A kill leaves whole files. The next restore clears the leftovers, and finishes what the journal says was begun.

mod beyond_files;
mod entry;
mod files;
mod leftovers;
mod metadata;
mod notify;
mod save;
mod stage;
mod swap;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};

use super::planner::{plan, resumption};
use super::{Blocked, Plan, Request, Verdict, Warning, What};
use crate::model::{ActionId, Intent, State, Subject, raw_path};
use crate::store::Store;
use crate::{disk, record};

use files::FileWork;

const LOCK: &str = "restore.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(600);

/// How far a restore has got, for another thread to show.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

#[derive(Debug)]
pub(crate) struct Outcome {
    /// The plan that was carried out, or the one that holds now if none was.
    pub plan: Plan,
    pub ended: Ended,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ended {
    /// `action` is the restore's own entry in the journal, if there was anything to write.
    Applied {
        action: Option<ActionId>,
        failures: Vec<Failure>,
    },
    /// A conflict has no choice. Nothing was written.
    Refused,
    /// The disk is no longer as the confirmed plan found it. Nothing was written.
    Stale,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    pub subject: Subject,
    pub reason: String,
}

/// For each subject that was to be written: what it became, if that is not just the step's target, or why it failed.
type Results = BTreeMap<Subject, Result<State, String>>;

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
    let request = &Request {
        glance: false,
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
        let ids = |plan: &Plan| {
            plan.actions
                .iter()
                .map(|action| action.id)
                .collect::<Vec<_>>()
        };
        wanted = plan(store, request)?;
        if ids(&wanted) == ids(&finished.plan)
            && wanted
                .steps
                .iter()
                .all(|step| !step.writes() && !step.falls_short() && step.conflict().is_none())
        {
            return Ok(finished);
        }
    }
    let outcome = match wanted {
        plan if is_stale(&plan) => {
            return Ok(Outcome {
                plan,
                ended: Ended::Stale,
            });
        }
        plan if plan.undecided().next().is_some() => Outcome {
            plan,
            ended: Ended::Refused,
        },
        plan if expect.is_some() => execute(store, plan, progress)?,
        plan => go_on_where_unseen(store, request, execute(store, plan, progress)?, progress)?,
    };
    if outcome.ended == Ended::Stale {
        Ok(Outcome {
            plan: plan(store, request)?,
            ..outcome
        })
    } else {
        Ok(outcome)
    }
}

/// Once a folder is readable again, what the actions did inside it can be found, and is taken back as part of the same restore.
fn go_on_where_unseen(
    store: &Store,
    request: &Request,
    first: Outcome,
    progress: &Progress,
) -> Result<Outcome> {
    let is_unseen = |warning: &Warning| matches!(warning, Warning::Unseen(_));
    let Ended::Applied {
        action: Some(id),
        failures,
    } = &first.ended
    else {
        return Ok(first);
    };
    if !failures.is_empty() || request.is_partial() || !first.plan.warnings.iter().any(is_unseen) {
        return Ok(first);
    }
    record::settle(store)?;
    let same_actions = Request {
        what: What::Actions(first.plan.actions.iter().map(|action| action.id).collect()),
        ..request.clone()
    };
    let more = Plan {
        kind: first.plan.kind,
        extends: Some(*id),
        ..plan(store, &same_actions)?
    };
    if more.undecided().next().is_some() {
        return Ok(first);
    }
    let mut second = go_on_where_unseen(store, request, execute(store, more, progress)?, progress)?;
    if second.ended == Ended::Stale {
        return Ok(first);
    }
    second
        .plan
        .steps
        .retain(|step| step.verdict != Verdict::Done);
    second
        .plan
        .steps
        .extend(first.plan.steps.into_iter().filter(|step| step.writes()));
    second
        .plan
        .steps
        .sort_by(|one, other| one.subject.cmp(&other.subject));
    Ok(second)
}

/// Clears the litter of a restore that was killed, and does the rest of it if it had got into the journal.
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
        return journal.end_intent().map(|()| None);
    };
    execute(
        store,
        Plan {
            is_whole: intent.is_whole,
            ..resumption(store, restore)?
        },
        progress,
    )
    .map(Some)
}

fn execute(store: &Store, mut plan: Plan, progress: &Progress) -> Result<Outcome> {
    // A loss is put on record once, so that the next bare undo goes further back.
    let has_new_loss = plan.is_whole
        && !plan
            .steps
            .iter()
            .any(|step| matches!(step.verdict, Verdict::Blocked(Blocked::Unreachable(_))))
        && plan.falls_short()
        && plan.actions.iter().any(|action| {
            action.destroys
                && store
                    .journal()
                    .standing_restores(action.id)
                    .is_ok_and(|restores| restores.is_empty())
        });
    if plan.writes().next().is_none() && plan.resumes.or(plan.extends).is_none() && !has_new_loss {
        return Ok(Outcome {
            plan,
            ended: Ended::Applied {
                action: None,
                failures: Vec::new(),
            },
        });
    }
    progress.done.store(0, Relaxed);
    progress.total.store(plan.writes().count(), Relaxed);
    beyond_files::prepare(store, &plan)?;
    let is_saved = save::displaced(store, &mut plan)
        .map_err(|error| save::explain_if_full(store, &plan, error))?;
    let written = if is_saved {
        write_files(store, &plan, progress)?
    } else {
        None
    };
    let Some((id, mut results)) = written else {
        return Ok(Outcome {
            plan,
            ended: Ended::Stale,
        });
    };
    results.extend(beyond_files::write(store, &mut plan, progress));
    let failures = entry::record_end(store, &plan, id, results)?;
    notify::agents(store, &plan, &failures)?;
    Ok(Outcome {
        plan,
        ended: Ended::Applied {
            action: Some(id),
            failures,
        },
    })
}

/// `None` if a path is no longer what the plan found. Then, and after an error, nothing has changed.
fn write_files(
    store: &Store,
    plan: &Plan,
    progress: &Progress,
) -> Result<Option<(ActionId, Results)>> {
    let (journal, token) = (store.journal(), disk::now_ns());
    let mut work = FileWork::new(plan, token, progress);
    let folders = work
        .touched_folders()
        .into_iter()
        .map(|folder| raw_path::bytes(folder).into())
        .collect();
    let staging = Intent {
        token,
        folders,
        unlocked: work.read_only_folders(),
        is_swapping: false,
        is_whole: plan.is_whole,
    };
    let swapping = Intent {
        is_swapping: true,
        ..staging.clone()
    };

    let mut recorded = None;
    let mut prepare = || {
        store.write_durably(|| journal.set_intent(plan.resumes, &staging))?;
        work.find_objects(store)?;
        work.stage_during(&staging, || {
            recorded = Some(entry::record_start(store, plan, &staging)?);
            store.settle_writes();
            Ok(())
        })?;
        store.write_durably(|| journal.set_intent(recorded, &swapping))?;
        Ok(recorded.filter(|_| work.is_as_found()))
    };
    match prepare() {
        Ok(Some(id)) => {
            work.swap(&swapping);
            Ok(Some((id, work.finish(store)?)))
        }
        stopped => {
            leftovers::clear_staged(&staging);
            let forgotten = store.write(|| match plan.resumes {
                Some(restore) => journal.set_intent(Some(restore), &staging),
                None => recorded
                    .filter(|_| plan.extends.is_none())
                    .map_or(Ok(()), |id| journal.erase(id))
                    .and_then(|()| journal.end_intent()),
            });
            stopped
                .map_err(|error| save::explain_if_full(store, plan, error))
                .and(forgotten)
                .map(|()| None)
        }
    }
}
