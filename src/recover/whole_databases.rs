//! Half of one version and half of another is a corrupt SQLite database, so its files share one fate.

use super::by_path::ByPath;
use super::{Cause, Choice, Conflict, Request, Stays, Step, Verdict};
use crate::model::{State, raw_path, sqlite_family};

const LEFT_AS_NOISE: Verdict = Verdict::Stays(Stays::Noise);
const LOG: &[u8] = b"-wal";
const SHARED_MEMORY: &[u8] = b"-shm";

pub(super) fn keep_databases_whole(steps: &mut ByPath, request: &Request) {
    let members_of = |log: &Step| {
        let family = sqlite_family(log.path());
        let members = family.iter().map(|member| steps.get(member).cloned());
        members.collect::<Option<Vec<Step>>>()
    };
    let logs = steps.iter().filter(|step| has_suffix(step, LOG));
    for mut members in logs.filter_map(members_of).collect::<Vec<_>>() {
        let shared = shared_verdict(&members, request);
        for step in &mut members {
            step.verdict = verdict_of(step, &shared);
        }
        steps.set(members);
    }
}

fn has_suffix(step: &Step, suffix: &[u8]) -> bool {
    raw_path::bytes(step.path()).ends_with(suffix)
}

/// Any reader changes the shared memory and makes an empty log, so these cause neither a conflict nor a restore.
fn has_a_say(step: &Step) -> bool {
    let is_empty = |state: &State| state.node().is_none_or(|node| node.size() == 0);
    let is_an_empty_log = has_suffix(step, LOG) && is_empty(&step.now) && is_empty(&step.target);
    !is_an_empty_log && !has_suffix(step, SHARED_MEMORY)
}

/// The worst of the members' verdicts.
fn shared_verdict(members: &[Step], request: &Request) -> Verdict {
    let deciding = || members.iter().filter(|step| has_a_say(step));
    let is_hopeless = |step: &&Step| matches!(step.verdict, Verdict::Lost(_) | Verdict::Blocked(_));
    if let Some(hopeless) = deciding().find(is_hopeless) {
        return hopeless.verdict.clone();
    }
    if let Some(first) = deciding().find_map(Step::conflict) {
        let chosen = members
            .iter()
            .find_map(|step| request.choices.get(&step.subject).copied())
            .filter(|choice| *choice != Choice::Merge);
        return Verdict::Conflict(Conflict {
            cause: Cause::SameDatabase,
            merges: deciding().filter_map(Step::conflict).any(|one| one.merges),
            choice: chosen.or(first.choice),
        });
    }
    if deciding().all(|step| step.verdict == Verdict::Done) {
        Verdict::Done
    } else if deciding().any(|step| step.verdict == LEFT_AS_NOISE) {
        LEFT_AS_NOISE
    } else {
        Verdict::Restore
    }
}

/// A member that is in conflict itself keeps its own cause.
fn verdict_of(step: &Step, shared: &Verdict) -> Verdict {
    if step.now.same_body_and_mode(&step.target) {
        return Verdict::Done;
    }
    match (shared, step.conflict()) {
        (Verdict::Conflict(shared), Some(own)) if has_a_say(step) => Verdict::Conflict(Conflict {
            cause: own.cause,
            ..*shared
        }),
        _ => shared.clone(),
    }
}
