//! Making a plan: select the changes, look at the present, judge each subject, then reconcile the steps.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::apply::Intent;
use super::by_path::ByPath;
use super::judge::Judge;
use super::observe::{look_at, observe};
use super::repositories::{
    drop_pruned_without_repository, keep_git_consistent, rescue_git_objects,
};
use super::select::{self, Chain, Link, Selection, chains};
use super::structure::Files;
use super::warnings::{add_warnings_about_now, warnings_about, warnings_about_steps};
use super::{Blocked, NothingToDo, Plan, Request, Step, Verdict, What};
use crate::disk;
use crate::model::{ActionId, GapCause, Kind, Node, State, Subject};
use crate::store::journal::Filter;
use crate::store::{Store, index};

/// Call [`crate::record::settle`] first, so that actions with no certain end have their changes.
pub(crate) fn plan(store: &Store, request: &Request) -> Result<Plan> {
    let unfinished = store
        .journal()
        .intent::<Intent>()?
        .and_then(|(restore, _)| restore);
    let mut plan = index::read(&store.db, || match (&request.what, unfinished) {
        // To go further back would be a surprise to someone who is only trying again.
        (What::Newest { .. } | What::RedoNewest { .. }, Some(restore)) => {
            resumption(store, restore)
        }
        (What::Newest { project }, None) => newest_in_force(store, request, project.clone()),
        _ => plan_of(store, request, select::select(store, request)?),
    })?;
    if !request.glance {
        add_warnings_about_now(store, &mut plan);
    }
    Ok(plan)
}

pub(super) fn resumption(store: &Store, restore: ActionId) -> Result<Plan> {
    let mut request = Request::new(What::Actions(Vec::new()));
    request.policy.skip = true;
    Ok(Plan {
        resumes: Some(restore),
        ..plan_of(store, &request, select::unfinished(store, restore)?)?
    })
}

fn newest_in_force(store: &Store, request: &Request, project: Option<PathBuf>) -> Result<Plan> {
    let journal = store.journal();
    let place = if project.is_some() {
        "in this project"
    } else {
        "on record"
    };
    // Asked for a path, a person means whatever last destroyed it, also an edit.
    let filter = match request.paths.first() {
        Some(path) => Filter {
            path: Some(path.clone()),
            ..Filter::default()
        },
        None => Filter {
            project,
            kind: Some(Kind::Shell),
            ..Filter::default()
        },
    };
    let (mut found, mut is_newest) = (None, true);
    journal.newest(
        &Filter {
            destroys: true,
            ..filter
        },
        |action| {
            let restores = journal.standing_restores(action.id)?;
            // Walking back must not cost a look at all that is already undone.
            if !std::mem::take(&mut is_newest) && restores.iter().any(|(_, whole)| *whole) {
                return Ok(false);
            }
            let in_place = Request {
                to: None,
                ..request.clone()
            };
            let plan = plan_of(
                store,
                &in_place,
                select::of_actions(store, request, Kind::Undo, vec![action.clone()])?,
            )?;
            let is_in_force = if restores.is_empty() {
                is_still_in_force(&plan)
            } else {
                has_more_to_undo(store, &plan, &restores)?
            };
            found = is_in_force.then_some(plan);
            Ok(is_in_force)
        },
    )?;
    match found {
        Some(plan) if request.to.is_some() => plan_of(store, request, select::of_actions(store, request, Kind::Undo, plan.actions)?),
        Some(plan) => Ok(plan),
        None => Err(NothingToDo(format!("nothing to undo: no command {place} deleted or overwrote anything that is still gone. `doover log --changed` lists every change")).into()),
    }
}

fn brings_back(step: &Step) -> bool {
    !step.target.is_absent() || step.subject.file().is_none()
}

fn is_still_in_force(plan: &Plan) -> bool {
    let is_outstanding = |step: &Step| {
        brings_back(step)
            && !matches!(
                step.verdict,
                Verdict::Done | Verdict::Lost(GapCause::BuildFolder)
            )
    };
    plan.steps.iter().any(is_outstanding) || plan.steps.is_empty() && plan.falls_short()
}

/// After an undo in part, the rest is still to do. After a whole one, only what has been lost again outside doover is.
fn has_more_to_undo(store: &Store, plan: &Plan, restores: &[(ActionId, bool)]) -> Result<bool> {
    let is_whole = restores.iter().any(|(_, whole)| *whole);
    for step in plan
        .writes()
        .filter(|step| brings_back(step) && (!is_whole || step.now.is_absent()))
    {
        let last_on_record = store
            .journal()
            .changes_of(&step.subject, plan.actions[0].id)?
            .pop();
        if !is_whole || last_on_record.is_some_and(|last| !last.change.after.is_absent()) {
            return Ok(true);
        }
    }
    Ok(!is_whole
        && plan
            .steps
            .iter()
            .any(|step| matches!(step.verdict, Verdict::Blocked(Blocked::Unreachable(_)))))
}

fn plan_of(store: &Store, request: &Request, selection: Selection) -> Result<Plan> {
    let Selection {
        kind,
        actions,
        mut links,
    } = selection;
    let project = actions.first().map_or_else(
        || store.settings.user_home.clone(),
        |action| action.project.clone(),
    );
    let judge = Judge { store, request };
    if request.glance && request.to.is_none() {
        links.retain(|(_, change)| !matches!(change.subject, Subject::Custom(_)));
    }
    let mut steps = match &request.to {
        Some(folder) => copies(&judge, &links, &project, folder)?,
        None => {
            let mut steps = judge_all(&judge, &links)?;
            let rescues = rescue_git_objects(store, &mut steps, &links)?;
            steps.extend(judge_all(&judge, &rescues)?);
            keep_git_consistent(store, request, &mut steps);
            drop_pruned_without_repository(&mut steps);
            steps
        }
    };
    drop(links);
    let other_steps: Vec<_> = steps
        .extract_if(.., |step| step.subject.file().is_none())
        .collect();
    let mut files = Files {
        steps: ByPath::new(steps),
        request,
    };
    files.reconcile();
    // A repository that goes takes its refs with it.
    let is_going = |git_dir: &Path| {
        files
            .steps
            .get(git_dir)
            .is_some_and(|folder| folder.writes() && folder.target.is_absent())
    };
    let other_steps: Vec<_> = other_steps
        .into_iter()
        .filter(|step| !step.subject.git_dir().is_some_and(is_going))
        .collect();
    let mut steps = files.steps.into_steps();
    steps.extend(other_steps);
    steps.sort_unstable_by(|one, other| one.subject.cmp(&other.subject));

    let kind = if request.to.is_some() {
        Kind::Copy
    } else {
        kind
    };
    let mut warnings = warnings_about(&actions, request);
    warnings.extend(warnings_about_steps(&steps));
    Ok(Plan {
        kind,
        actions,
        project,
        steps,
        warnings,
        fingerprint: String::new(),
        is_whole: !request.is_partial(),
        resumes: None,
        extends: None,
    }
    .seal())
}

fn judge_all(judge: &Judge, links: &[Link]) -> Result<Vec<Step>> {
    /// Enough files to keep the workers busy. Looking at all of them first would only take memory.
    const AT_ONCE: usize = 4096;
    let is_coming_back = |git_dir: &Path| {
        let head = Subject::Path(git_dir.join("HEAD"));
        links
            .get(links.partition_point(|(_, change)| change.subject < head))
            .is_some_and(|(_, newest)| newest.subject == head && newest.after.is_absent())
    };
    let all: Vec<&Chain> = chains(links).collect();
    let (files, others) =
        all.split_at(all.partition_point(|chain| chain[0].1.subject.file().is_some()));
    let mut steps = Vec::with_capacity(all.len());
    for some in files.chunks(AT_ONCE).chain([others]) {
        let known = |chain| {
            <&Chain>::into_iter(chain)
                .flat_map(|(_, change)| [&change.after, &change.before])
                .collect()
        };
        let asked: Vec<_> = some
            .iter()
            .map(|chain| (&chain[0].1.subject, known(chain)))
            .collect();
        for (chain, seen) in some.iter().zip(observe(judge.store.settings, &asked, true)) {
            let newest = &chain[0].1;
            // A repository that this plan restores will be as it was left. Git checks that before it writes.
            let is_assumed = seen.is_err() && newest.subject.git_dir().is_some_and(is_coming_back);
            steps.push(judge.step(
                &newest.subject,
                chain,
                if is_assumed {
                    Ok(newest.after.clone())
                } else {
                    seen
                },
            )?);
        }
    }
    Ok(steps)
}

/// Steps that write the old states below `folder`, laid out as they were in the project.
fn copies(judge: &Judge, links: &[Link], project: &Path, folder: &Path) -> Result<Vec<Step>> {
    let mut olds: Vec<_> = chains(links)
        .filter_map(<[Link]>::last)
        .map(|(_, change)| change)
        .collect();
    olds.retain(|change| {
        !change.before.is_absent()
            && matches!(change.subject, Subject::Path(_) | Subject::Custom(_))
    });
    let holds_all = |base: &&Path| {
        olds.iter()
            .filter_map(|change| change.subject.file())
            .all(|path| path.starts_with(base) && path != *base)
    };
    let base = project
        .ancestors()
        .find(holds_all)
        .unwrap_or(Path::new("/"));
    let mut steps = Vec::new();
    for change in &olds {
        let made = change.before.value().map(<[u8]>::to_vec);
        let (place, target) = match (change.subject.file(), &made) {
            (Some(path), _) => (
                folder.join(path.strip_prefix(base).unwrap_or(path)),
                change.before.clone(),
            ),
            (None, bytes) => {
                let bytes = bytes.as_deref().unwrap_or_default();
                let name = change.subject.label(base).replace(['/', ' '], "_");
                (
                    folder.join(format!("outside-{name}")),
                    State::Node(Node::new_file(disk::hash_bytes(bytes), bytes.len() as u64)),
                )
            }
        };
        let (subject, seen) = (Subject::Path(place.clone()), look_at(&place));
        let now = seen.clone().unwrap_or(State::Absent);
        let loss = if made.is_some() {
            None
        } else {
            judge.loss(&now, &target)?
        };
        let verdict = match (seen, loss) {
            (Err(blocked), _) => Verdict::Blocked(blocked),
            (_, Some(why)) => Verdict::Lost(why),
            _ if now.is_absent() => Verdict::Restore,
            _ if now.same_body_and_mode(&target) || now.is_folder() && target.is_folder() => {
                Verdict::Done
            }
            _ => Verdict::in_the_way(judge.request, &subject),
        };
        steps.push(Step {
            made,
            ..Step::new(subject, now, target, verdict)
        });
    }
    Ok(steps)
}
