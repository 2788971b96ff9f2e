//! A restore's own entry in the journal: what it sets out to do, and then what it did.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Failure, Results};
use crate::model::{
    Action, ActionId, Change, Counts, Effect, Ending, Intent, Kind, State, Subject, Timestamp,
    Worth, sqlite_family,
};
use crate::recover::{Blocked, Extent, Plan, Step, Verdict, Warning};
use crate::resources::Written;
use crate::store::Store;
use crate::text::shorten;

const DESCRIPTION_COLUMNS: usize = 200;

/// The plan's writes as changes. The unchanged files of a database go along, so that a redo treats them as one too.
fn intended_changes(plan: &Plan) -> Vec<Change> {
    let step_of = |path: &Path| {
        plan.steps
            .binary_search_by(|step| step.subject.cmp(&Subject::Path(path.to_owned())))
            .ok()
            .map(|at| &plan.steps[at])
    };
    let is_companion = |step: &Step| {
        if step.is_companion {
            return true;
        }
        let members = step
            .subject
            .file()
            .map(|path| sqlite_family(path).map(|member| step_of(&member)));
        members.is_some_and(|members| {
            members.iter().all(Option::is_some)
                && members.iter().flatten().any(|member| member.writes())
        })
    };
    let recorded = plan
        .steps
        .iter()
        .filter(|step| step.writes() || step.verdict == Verdict::Done && is_companion(step));
    recorded.map(change_of).collect()
}

fn change_of(step: &Step) -> Change {
    let after = unstamped(step.outcome().clone());
    Change {
        named: true,
        // What a restore replaces is saved, and was shown in its plan.
        worth: step.worth.max(Worth::Ordinary),
        ..Change::new(step.subject.clone(), step.now.clone(), after)
    }
}

/// Journals the changes of the steps with those of the bulk in their places, and counts them all.
fn journal_changes(store: &Store, plan: &Plan, id: ActionId) -> Result<Counts> {
    let mut writer = store.journal().write_changes(id);
    let mut counts = Counts::default();
    let mut listed = intended_changes(plan).into_iter().peekable();
    for page in plan.bulk.iter().flat_map(|bulk| bulk.pages(store)) {
        let mut merged = Vec::new();
        for step in page? {
            merged.extend(std::iter::from_fn(|| {
                listed.next_if(|change| change.subject < step.subject)
            }));
            merged.push(change_of(&step));
        }
        counts += Counts::of(&merged);
        merged
            .into_iter()
            .try_for_each(|change| writer.push(change))?;
    }
    let rest: Vec<_> = listed.collect();
    counts += Counts::of(&rest);
    rest.into_iter()
        .try_for_each(|change| writer.push(change))?;
    writer.finish().map(|()| counts)
}

/// A state that is about to be written has a stamp that no file will have.
fn unstamped(mut state: State) -> State {
    if let State::Node(node) = &mut state {
        node.settled = false;
    }
    state
}

/// Records every change that the plan is about to make.
pub(super) fn record_start(store: &Store, plan: &Plan, intent: &Intent) -> Result<ActionId> {
    let journal = store.journal();
    store.write(|| {
        let id = match (plan.resumes, plan.extends) {
            (Some(id), _) => id,
            (None, Some(id)) => {
                let mut changes = [journal.changes(id)?, intended_changes(plan)].concat();
                changes.sort_by(|one, other| one.subject.cmp(&other.subject));
                journal.set_changes(id, &changes).map(|()| id)?
            }
            (None, None) => add_action(store, plan)?,
        };
        journal.set_intent(Some(id), intent).map(|()| id)
    })
}

fn add_action(store: &Store, plan: &Plan) -> Result<ActionId> {
    let journal = store.journal();
    let only_action = plan.actions.first().filter(|_| plan.actions.len() == 1);
    let mut action = Action {
        kind: plan.kind,
        agent: "doover".to_owned(),
        cwd: plan.project.clone(),
        project: plan.project.clone(),
        command: plan.title(),
        description: only_action
            .map(|action| shorten(&action.command, DESCRIPTION_COLUMNS).into_owned()),
        effect: Effect::Mutating,
        started_at: Timestamp::now(),
        ..Action::default()
    };
    if let Some(asker) = plan.asker.clone() {
        action.agent = asker.agent;
        action.session = asker.session;
        action.subagent = asker.subagent;
    }
    action.id = journal.insert(None, &action)?;
    action.counts = journal_changes(store, plan, action.id)?;
    journal.update(&action)?;
    set_reverts(store, plan, action.id, Extent::Part).map(|()| action.id)
}

fn set_reverts(store: &Store, plan: &Plan, id: ActionId, done: Extent) -> Result<()> {
    let targets: Vec<_> = plan
        .actions
        .iter()
        .filter(|_| plan.kind != Kind::Copy)
        .map(|action| action.id)
        .collect();
    store
        .journal()
        .set_reverts(id, &targets, done == Extent::Whole)
}

fn failure_of((subject, written): (&Subject, &Written)) -> Option<Failure> {
    match written {
        Written::Failed(reason) | Written::FellShort { reason, .. } => Some(Failure {
            subject: subject.clone(),
            reason: reason.clone(),
        }),
        Written::AsPlanned | Written::Became(_) => None,
    }
}

/// The changes that were journaled, less those that were not made, and with what each subject really became.
fn changes_made(mut changes: Vec<Change>, plan: &Plan, results: &Results) -> Vec<Change> {
    let is_skipped = |step: &&Step| !step.writes() && step.verdict != Verdict::Done;
    let skipped: BTreeSet<_> = plan
        .steps
        .iter()
        .filter(is_skipped)
        .map(|step| &step.subject)
        .collect();
    changes.retain_mut(|change| match results.get(&change.subject) {
        Some(Written::Failed(_)) => false,
        Some(Written::Became(became) | Written::FellShort { became, .. }) => {
            change.after = became.clone();
            true
        }
        Some(Written::AsPlanned) | None => !skipped.contains(&change.subject),
    });
    changes
}

/// Whether another restore of the same actions could take back more.
fn leaves_more(plan: &Plan) -> bool {
    let can_follow = |step: &Step| match step.verdict {
        Verdict::Conflict(_) => !step.writes(),
        Verdict::Blocked(Blocked::Unreachable(_)) => true,
        _ => false,
    };
    let is_unseen = |warning: &Warning| matches!(warning, Warning::Unseen(_));
    plan.extent == Extent::Part
        || plan.steps.iter().any(can_follow)
        || plan.warnings.iter().any(is_unseen)
}

pub(super) fn record_end(
    store: &Store,
    plan: &Plan,
    id: ActionId,
    results: Results,
) -> Result<Vec<Failure>> {
    let journal = store.journal();
    let failures: Vec<_> = results.iter().filter_map(failure_of).collect();
    store.write(|| {
        let mut action = journal.action(id)?;
        if !results.is_empty() || plan.resumes.or(plan.extends).is_some() {
            let changes = changes_made(journal.changes(id)?, plan, &results);
            journal.set_changes(id, &changes)?;
            action.counts = Counts::of(&changes);
        }
        let done = if failures.is_empty() && !leaves_more(plan) {
            Extent::Whole
        } else {
            Extent::Part
        };
        set_reverts(store, plan, id, done)?;
        let now = Timestamp::now();
        action.ended_at = Some(now);
        action.duration_ms = Some(now.since(action.started_at).as_millis() as i64);
        action.ending = Ending::Finished;
        journal.update(&action)?;
        journal.end_intent()
    })?;
    Ok(failures)
}
