//! The steps that are not files: a repository's state, and outside resources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{Progress, Results};
use crate::disk;
use crate::model::{State, Subject};
use crate::recover::{Plan, Step, Warning};
use crate::resources::custom;
use crate::resources::git::Git;
use crate::store::Store;
use crate::text::visible_path;

pub(super) fn wait_for_git(plan: &Plan) -> Result<()> {
    let locks: BTreeSet<PathBuf> = plan
        .writes()
        .filter_map(|step| step.update().lock_file())
        .collect();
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

pub(super) fn write_git(store: &Store, plan: &Plan, progress: &Progress) -> Results {
    let mut by_git_dir: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for (git_dir, step) in plan
        .writes()
        .filter_map(|step| Some((step.subject.git_dir()?, step)))
    {
        by_git_dir.entry(git_dir).or_default().push(step.update());
    }
    let mut results = Results::new();
    for (git_dir, updates) in by_git_dir {
        let applied = Git::new(store.settings, git_dir, Git::UNHURRIED).apply(&updates);
        results.extend(updates.iter().zip(applied).filter_map(|(update, result)| {
            Some((update.subject.clone(), Err(format!("{:#}", result.err()?))))
        }));
        progress.done.fetch_add(updates.len(), Relaxed);
    }
    results
}

pub(super) fn write_outside(store: &Store, plan: &Plan, progress: &Progress) -> Results {
    let write = |step: &Step| {
        let Subject::Custom(resource) = &step.subject else {
            return None;
        };
        let (settings, found, wanted) = (store.settings, step.now.value()?, step.target.value()?);
        let read = || custom::read(settings, resource, custom::TIME_LIMIT);
        let written = read().and_then(|now| {
            ensure!(
                custom::same_state(&now, found),
                "it changed while the restore was under way, and was left as it is"
            );
            let result = custom::write(settings, resource, &now, wanted);
            // A write that reports failure may still have landed, and the service may have stored it in its own way.
            match (result, read()) {
                (Err(error), after)
                    if !after
                        .as_ref()
                        .is_ok_and(|after| custom::same_state(after, wanted)) =>
                {
                    Err(error)
                }
                (_, Ok(after)) if custom::same_state(&after, found) => {
                    bail!("the write was accepted, but nothing changed")
                }
                (_, after) => Ok(State::Value(
                    after.unwrap_or_else(|_| wanted.to_vec()).into(),
                )),
            }
        });
        progress.done.fetch_add(1, Relaxed);
        Some((
            step.subject.clone(),
            written.map_err(|error| format!("{error:#}")),
        ))
    };
    plan.writes().filter_map(write).collect()
}

/// A warning for each resource that is not now what was written to it.
pub(super) fn surprises(plan: &Plan, results: &Results) -> Vec<Warning> {
    let differs = |step: &&Step| match (results.get(&step.subject), step.target.value()) {
        (Some(Ok(State::Value(became))), Some(wanted)) => !custom::same_state(became, wanted),
        _ => false,
    };
    plan.writes()
        .filter(differs)
        .map(|step| Warning::Differs(step.subject.clone()))
        .collect()
}
