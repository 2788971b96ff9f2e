//! What a bare `undo` means: the newest action that destroyed something which is still gone.

use std::path::Path;

use anyhow::Result;

use super::select::{self, Selection};
use super::warnings::what_was_watched;
use super::{Blocked, Cause, NothingToDo, Plan, Request, Step, Verdict};
use crate::model::{Action, ActionId, Effect, GapCause, Kind, Worth};
use crate::store::Store;
use crate::store::journal::Filter;

/// How much of an action the restores that still stand have taken back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undone {
    Not,
    InPart,
    Wholly,
}

pub(super) fn newest_in_force(
    store: &Store,
    request: &Request,
    project: Option<&Path>,
    plan_of: impl Fn(&Request, Selection) -> Result<Plan>,
) -> Result<Plan> {
    let in_place = Request {
        to: None,
        ..request.clone()
    };
    let undo_of = |request: &Request, actions| {
        let selection = select::of_actions(store, request, Kind::Undo, actions)?;
        plan_of(request, selection)
    };
    let mut found = None;
    let mut passed_over = 0;
    let filter = candidates(request, project);
    store.journal().newest(&filter, |action| {
        if !request.may_mean(action) {
            return Ok(false);
        }
        let undone = how_undone(store, action.id)?;
        // Walking back must not cost a look at all that is already undone.
        if passed_over == 0 || undone != Undone::Wholly {
            let plan = undo_of(&in_place, vec![action.clone()])?;
            // A glance does not look at databases, so the journal has to speak for them.
            let is_unseen =
                request.is_a_glance() && undone == Undone::Not && action.counts.tables > 0;
            found = (is_unseen || is_in_force(store, &plan, undone)?).then_some(plan);
        }
        passed_over += 1;
        Ok(found.is_some())
    })?;
    match found {
        Some(plan) if request.to.is_some() => undo_of(request, plan.actions),
        Some(plan) => Ok(plan),
        None => Err(nothing_in_force(store, request, project)?.into()),
    }
}

/// Asked for a path, a person means whatever last destroyed it, also an edit.
fn candidates(request: &Request, project: Option<&Path>) -> Filter {
    let destroying = Filter {
        destroys: true,
        ..Filter::default()
    };
    match request.paths.first() {
        Some(path) => Filter {
            path: Some(path.clone()),
            ..destroying
        },
        None => Filter {
            project: project.map(Path::to_owned),
            kind: Some(Kind::Shell),
            ..destroying
        },
    }
}

fn nothing_in_force(
    store: &Store,
    request: &Request,
    project: Option<&Path>,
) -> Result<NothingToDo> {
    if !request.is_a_glance() {
        store.journal().check_actions_after(ActionId::NONE)?;
    }
    let place = match project {
        _ if request.asker.is_some() => "of this agent's",
        Some(_) => "in this project",
        None => "on record",
    };
    let mut message = format!(
        "nothing to undo: no command {place} deleted or overwrote anything that is still gone. `doover log --changed` lists every change"
    );
    let here = Filter {
        project: project.map(Path::to_owned),
        ..Filter::default()
    };
    let is_relevant = |action: &Action| Ok(action.effect > Effect::Safe);
    let last = store.journal().newest(&here, is_relevant)?;
    if let Some(watched) = last.as_ref().and_then(what_was_watched) {
        message.push_str(&format!(". {watched}"));
    }
    Ok(NothingToDo(message))
}

fn how_undone(store: &Store, action: ActionId) -> Result<Undone> {
    let restores = store.journal().standing_restores(action)?;
    Ok(if restores.is_empty() {
        Undone::Not
    } else if restores.iter().any(|(_, is_whole)| *is_whole) {
        Undone::Wholly
    } else {
        Undone::InPart
    })
}

fn is_in_force(store: &Store, plan: &Plan, undone: Undone) -> Result<bool> {
    let mut steps = plan.steps.iter().filter(|step| step.worth != Worth::Noise);
    Ok(match undone {
        Undone::Not => steps.any(is_outstanding) || plan.steps.is_empty() && plan.falls_short(),
        Undone::InPart => {
            let restores = store.journal().standing_restores(plan.actions[0].id)?;
            steps.any(|step| is_left_to_do(step) || has_hunks_left(step, &restores))
        }
        Undone::Wholly => is_lost_again(store, plan)?,
    })
}

fn brings_back(step: &Step) -> bool {
    !step.target.is_absent() || step.subject.file().is_none()
}

fn is_outstanding(step: &Step) -> bool {
    let is_settled = matches!(
        step.verdict,
        Verdict::Done | Verdict::Lost(GapCause::BuildFolder)
    );
    brings_back(step) && !is_settled
}

fn is_left_to_do(step: &Step) -> bool {
    step.writes() && brings_back(step)
        || matches!(step.verdict, Verdict::Blocked(Blocked::Unreachable(_)))
}

/// Whether the only later change is that one of `restores` took back some of the file's hunks.
fn has_hunks_left(step: &Step, restores: &[(ActionId, bool)]) -> bool {
    let is_a_restore = |cause| restores.iter().any(|(id, _)| cause == Cause::Later(*id));
    step.conflict()
        .is_some_and(|conflict| is_a_restore(conflict.cause))
}

/// Whether something that came back has gone again, with no action on record to account for that.
fn is_lost_again(store: &Store, plan: &Plan) -> Result<bool> {
    let is_missing =
        |step: &&Step| brings_back(step) && step.now.is_absent() && step.worth != Worth::Noise;
    for step in plan.writes().filter(is_missing) {
        let journal = store.journal();
        let later = journal.changes_of(&step.subject, plan.actions[0].id)?;
        if later
            .last()
            .is_some_and(|last| !last.change.after.is_absent())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
