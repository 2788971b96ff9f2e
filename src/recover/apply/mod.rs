//! Carrying out a plan. The order of writes is what keeps the promises:
//!
//! 1. Take the restore lock, and make the plan afresh.
//! 2. Save all that will be replaced or removed. Journal the intent. Sync.
//! 3. Stage each new file beside its place, checking its hash. Sync.
//! 4. Swap each path in one step, and look at what came out.
//! 5. Set refs and outside resources, each only if it still is what was found.
//!
//! A kill at any point leaves whole files and an intent, from which the next restore finishes the job.

mod files;
mod litter;
mod metadata;
mod save;
mod stage;
mod swap;
mod tell;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;
use serde::{Deserialize, Serialize};

use super::planner::{plan, resumption};
use super::{Plan, Request, Step, Verdict, Warning};
use crate::git::Git;
use crate::history::History;
use crate::model::{Action, ActionId, Change, Counts, Ending, Kind, State, Subject, now_ms, sqlite_family};
use crate::risk::Effect;
use crate::text::visible_path;
use crate::{database, disk, outside};

use files::FileWork;

const LOCK: &str = "restore.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(600);

/// How far a restore has got, for another thread to show.
#[derive(Debug, Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

#[derive(Debug)]
pub struct Outcome {
    /// The plan that was carried out, or the one that holds now if none was.
    pub plan: Plan,
    pub ended: Ended,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    /// `action` is the restore's own entry in the journal, if there was anything to write.
    Applied { action: Option<ActionId>, failures: Vec<Failure> },
    /// A conflict has no choice. Nothing was written.
    Refused,
    /// The disk is no longer as the confirmed plan found it. Nothing was written.
    Stale,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub subject: Subject,
    pub reason: String,
}

/// What the next restore needs to clear up after one that was killed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Intent {
    /// Part of the name of every file that it stages.
    token: i64,
    /// From now on, a staged name may hold the user's own file.
    is_swapping: bool,
    /// Read-only folders that it makes writable for a moment, with their modes.
    unlocked: Vec<(BString, u32)>,
    is_whole: bool,
}

/// With `expect`, only a plan with that fingerprint is applied.
pub fn apply(history: &History, request: &Request, expect: Option<&str>, progress: &Progress) -> Result<Outcome> {
    let lock = disk::private_file().open(history.dir.join(LOCK))?;
    disk::wait_for_lock(LOCK_PATIENCE, || lock.try_lock()).context("another restore is still under way")?;
    let request = &Request { glance: false, ..request.clone() };
    let mut wanted = plan(history, request)?;
    if expect.is_some_and(|expected| expected != wanted.fingerprint) {
        return Ok(Outcome { plan: wanted, ended: Ended::Stale });
    }
    if wanted.undecided().next().is_some() {
        return Ok(Outcome { plan: wanted, ended: Ended::Refused });
    }
    if let Some((killed, intent)) = history.journal().intent::<Intent>()? {
        litter::clear(&history.journal().changes(killed)?, &intent);
        let finished = execute(history, Plan { is_whole: intent.is_whole, ..resumption(history, killed)? }, progress)?;
        let is_same_job = |plan: &Plan| {
            plan.actions.iter().map(|action| action.id).eq(finished.plan.actions.iter().map(|action| action.id))
        };
        if wanted.resumes.is_some() || !matches!(finished.ended, Ended::Applied { .. }) {
            return Ok(finished);
        }
        let confirmed = std::mem::replace(&mut wanted, plan(history, request)?);
        if is_same_job(&wanted) && wanted.writes().next().is_none() {
            return Ok(Outcome { plan: confirmed, ..finished });
        }
        if wanted.undecided().next().is_some() || expect.is_some_and(|expected| expected != wanted.fingerprint) {
            return Ok(Outcome { plan: wanted, ended: Ended::Stale });
        }
    }
    let outcome = execute(history, wanted, progress)?;
    if outcome.ended == Ended::Stale { Ok(Outcome { plan: plan(history, request)?, ..outcome }) } else { Ok(outcome) }
}

fn execute(history: &History, mut plan: Plan, progress: &Progress) -> Result<Outcome> {
    let journal = history.journal();
    // A loss is put on record once, so that the next bare undo goes further back.
    let has_new_loss = plan.is_whole
        && plan.steps.iter().any(|step| matches!(step.verdict, Verdict::Lost(_)))
        && plan.actions.iter().any(|action| action.destroys && !journal.is_reverted(action.id).unwrap_or(true));
    if plan.writes().next().is_none() && plan.resumes.is_none() && !has_new_loss {
        return Ok(Outcome { plan, ended: Ended::Applied { action: None, failures: Vec::new() } });
    }
    progress.done.store(0, Relaxed);
    progress.total.store(plan.writes().count(), Relaxed);
    wait_for_git(&plan)?;
    let Some(batch) = save::displaced(history, &mut plan)? else { return Ok(Outcome { plan, ended: Ended::Stale }) };

    let mut intent =
        Intent { token: disk::now_ns(), is_swapping: false, unlocked: Vec::new(), is_whole: plan.is_whole };
    let mut work = FileWork::new(&plan, intent.token, progress);
    intent.unlocked = work.read_only_folders();
    let id = batch
        .commit(&history.db, || Ok(()))
        .and_then(|()| record_intent(history, &plan, &intent))
        .map_err(|error| save::explain_if_full(history, &plan, error))?;

    let staged = work.stage(history, &intent).and_then(|is_fresh| {
        intent.is_swapping = is_fresh;
        journal.set_intent(id, &intent).map(|()| is_fresh)
    });
    if !matches!(staged, Ok(true)) {
        work.clear_up(&intent);
        if plan.resumes.is_none() {
            database::write(&history.db, || journal.erase(id))?;
        }
        drop(work);
        return staged.map(|_| Outcome { plan, ended: Ended::Stale });
    }
    work.swap(&intent);
    let mut results = work.finish(history)?;
    results.extend(write_git(history, &plan, progress));
    let outside = write_outside(history, &plan, progress);
    let differs = |step: &&Step| match outside.get(&step.subject) {
        Some(Ok(State::Value(became))) => {
            step.target.value().is_some_and(|wanted| !outside::same_state(became, wanted))
        }
        _ => false,
    };
    let surprises: Vec<_> = plan.writes().filter(differs).map(|step| Warning::Differs(step.subject.clone())).collect();
    plan.warnings.extend(surprises);
    results.extend(outside);
    let failures = record_end(history, &plan, id, results)?;
    tell::agents(history, &plan, &failures)?;
    Ok(Outcome { plan, ended: Ended::Applied { action: Some(id), failures } })
}

/// For each subject that was to be written: what it became, if that is not just the step's target, or why it failed.
type Results = BTreeMap<Subject, Result<State, String>>;

fn wait_for_git(plan: &Plan) -> Result<()> {
    let locks: std::collections::BTreeSet<PathBuf> =
        plan.writes().filter_map(|step| step.update().lock_file()).collect();
    let held = || locks.iter().find(|lock| lock.exists());
    let _ = disk::wait_for_lock(Duration::from_secs(2), || {
        held().map_or(Ok(()), |_| Err(std::fs::TryLockError::WouldBlock))
    });
    match held() {
        Some(lock) => bail!(
            "git is at work in this repository, so nothing was changed. Try again, or remove {} if no git is running",
            visible_path(lock)
        ),
        None => Ok(()),
    }
}

/// The plan's writes as changes. The unchanged files of a database go along, so that a redo treats them as one too.
fn intended_changes(plan: &Plan) -> Vec<Change> {
    let step_of = |path: &Path| {
        plan.steps
            .binary_search_by(|step| step.subject.cmp(&Subject::Path(path.to_owned())))
            .ok()
            .map(|at| &plan.steps[at])
    };
    let is_companion = |step: &Step| {
        let members = step.subject.file().map(|path| sqlite_family(path).map(|member| step_of(&member)));
        members.is_some_and(|members| {
            members.iter().all(Option::is_some) && members.iter().flatten().any(|member| member.writes())
        })
    };
    let recorded =
        plan.steps.iter().filter(|step| step.writes() || step.verdict == Verdict::Done && is_companion(step));
    recorded
        .map(|step| Change {
            named: true,
            ..Change::new(step.subject.clone(), step.now.clone(), unstamped(step.outcome().clone()))
        })
        .collect()
}

/// A state that is about to be written has a stamp that no file will have.
fn unstamped(mut state: State) -> State {
    if let State::Node(node) = &mut state {
        node.settled = false;
    }
    state
}

fn record_intent(history: &History, plan: &Plan, intent: &Intent) -> Result<ActionId> {
    let journal = history.journal();
    database::write_durably(&history.db, || {
        let id = match plan.resumes {
            Some(id) => id,
            None => {
                let changes = intended_changes(plan);
                let mut action = Action {
                    kind: plan.kind,
                    agent: "doover".to_owned(),
                    cwd: plan.project.clone(),
                    project: plan.project.clone(),
                    command: plan.title(),
                    description: plan
                        .actions
                        .first()
                        .filter(|_| plan.actions.len() == 1)
                        .map(|action| crate::text::shorten(&action.command, 200).into_owned()),
                    effect: Effect::Mutating,
                    started_at: now_ms(),
                    counts: Counts::of(&changes),
                    ..Action::default()
                };
                action.id = journal.insert(None, &action)?;
                journal.update(&action)?;
                journal.set_changes(action.id, &changes)?;
                set_reverts(history, plan, action.id, false)?;
                action.id
            }
        };
        journal.set_intent(id, intent).map(|()| id)
    })
}

fn set_reverts(history: &History, plan: &Plan, id: ActionId, whole: bool) -> Result<()> {
    let targets: Vec<_> = plan.actions.iter().filter(|_| plan.kind != Kind::Copy).map(|action| action.id).collect();
    history.journal().set_reverts(id, &targets, whole)
}

fn record_end(history: &History, plan: &Plan, id: ActionId, results: Results) -> Result<Vec<Failure>> {
    let journal = history.journal();
    let failure = |(subject, result): (&Subject, &Result<State, String>)| {
        Some(Failure { subject: subject.clone(), reason: result.as_ref().err()?.clone() })
    };
    let failures: Vec<_> = results.iter().filter_map(failure).collect();
    database::write(&history.db, || {
        let mut action = journal.action(id)?;
        let skipped: std::collections::BTreeSet<_> = plan
            .steps
            .iter()
            .filter(|step| !step.writes() && step.verdict != Verdict::Done)
            .map(|step| &step.subject)
            .collect();
        if !results.is_empty() || plan.resumes.is_some() {
            let mut changes = journal.changes(id)?;
            changes.retain_mut(|change| match results.get(&change.subject) {
                Some(result) => result.as_ref().map(|became| change.after = became.clone()).is_ok(),
                None => !skipped.contains(&change.subject),
            });
            journal.set_changes(id, &changes)?;
            action.counts = Counts::of(&changes);
        }
        let is_blocked =
            plan.steps.iter().any(|step| matches!(step.verdict, Verdict::Blocked(super::Blocked::Unreachable(_))));
        set_reverts(history, plan, id, plan.is_whole && failures.is_empty() && !is_blocked)?;
        let now = now_ms();
        journal.update(&Action {
            ended_at: Some(now),
            duration_ms: Some(now - action.started_at),
            ending: Ending::Finished,
            ..action
        })?;
        journal.end_intent(id)
    })?;
    Ok(failures)
}

fn write_git(history: &History, plan: &Plan, progress: &Progress) -> Results {
    let mut by_git_dir: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for (git_dir, step) in plan.writes().filter_map(|step| Some((step.subject.git_dir()?, step))) {
        by_git_dir.entry(git_dir).or_default().push(step.update());
    }
    let mut results = Results::new();
    for (git_dir, updates) in by_git_dir {
        let applied = Git::new(history.settings, git_dir, Git::UNHURRIED).apply(&updates);
        results.extend(
            updates
                .iter()
                .zip(applied)
                .filter_map(|(update, result)| Some((update.subject.clone(), Err(format!("{:#}", result.err()?))))),
        );
        progress.done.fetch_add(updates.len(), Relaxed);
    }
    results
}

fn write_outside(history: &History, plan: &Plan, progress: &Progress) -> Results {
    let write = |step: &Step| {
        let Subject::Outside(resource) = &step.subject else { return None };
        let (settings, found, wanted) = (history.settings, step.now.value()?, step.target.value()?);
        let read = || outside::read(settings, resource, outside::TIME_LIMIT);
        let written = read().and_then(|now| {
            ensure!(
                outside::same_state(&now, found),
                "it changed while the restore was under way, and was left as it is"
            );
            let result = outside::write(settings, resource, &now, wanted);
            // A write that reports failure may still have landed, and the service may have stored it in its own way.
            match (result, read()) {
                (Err(error), after) if !after.as_ref().is_ok_and(|after| outside::same_state(after, wanted)) => {
                    Err(error)
                }
                (_, Ok(after)) if outside::same_state(&after, found) => {
                    bail!("the write was accepted, but nothing changed")
                }
                (_, after) => Ok(State::Value(after.unwrap_or_else(|_| wanted.to_vec()).into())),
            }
        });
        progress.done.fetch_add(1, Relaxed);
        Some((step.subject.clone(), written.map_err(|error| format!("{error:#}"))))
    };
    plan.writes().filter_map(write).collect()
}
