//! Making a plan: select the changes, look at the present, judge each subject, then reconcile the steps.

use std::path::Path;

use anyhow::Result;

use super::by_path::ByPath;
use super::copies::copies;
use super::judge::Verdicts;
use super::newest::newest_in_force;
use super::open_databases::block_open_databases;
use super::select::{self, Selection};
use super::stand_ins;
use super::structure::Files;
use super::warnings::{
    files_held_open, warnings_about_actions, warnings_about_steps, warnings_of_resources,
};
use super::{Extent, Plan, Purpose, Request, Step, What};
use crate::model::{ActionId, Kind, Link, Warning};
use crate::record;
use crate::resources::{Judge, KINDS};
use crate::store::Store;

/// Call [`record::settle`] first, so that actions with no certain end have their changes.
pub(crate) fn plan(store: &Store, request: &Request) -> Result<Plan> {
    if !request.is_a_glance() {
        record::ensure_settled(store, |action| match &request.what {
            What::Actions(ids) => ids.contains(&action.id),
            _ => true,
        })?;
    }
    let unfinished = store.journal().unfinished_restore()?;
    let mut plan = store.read(|| match (&request.what, unfinished) {
        // To go further back would be a surprise to someone who is only trying again.
        (What::Newest { .. } | What::RedoNewest { .. }, Some(restore)) => {
            resumption(store, restore)
        }
        (What::Newest { project }, None) => {
            let plan_of = |request: &Request, selection| plan_of(store, request, selection);
            newest_in_force(store, request, project.as_deref(), plan_of)
        }
        _ => plan_of(store, request, select::select(store, request)?),
    })?;
    // A restore looks for open files itself, while it waits for the disk.
    if request.purpose == Purpose::Review {
        plan.warnings.extend(files_held_open(&plan.steps));
    }
    if !request.is_a_glance() {
        plan.warnings
            .extend(warnings_of_resources(store, &plan.steps));
        check_that_none_was_hidden(store, request, &plan)?;
    }
    Ok(plan)
}

/// The newest action is found through the index, where damage that nothing has noticed could hide a newer one.
fn check_that_none_was_hidden(store: &Store, request: &Request, plan: &Plan) -> Result<()> {
    let is_searched = matches!(request.what, What::Newest { .. } | What::RedoNewest { .. });
    match plan.actions.last() {
        Some(found) if is_searched => store.journal().check_actions_after(found.id),
        _ => Ok(()),
    }
}

/// The plan that finishes a restore that was killed.
pub(super) fn resumption(store: &Store, restore: ActionId) -> Result<Plan> {
    let mut request = Request::new(What::Actions(Vec::new()));
    request.policy.skip = true;
    request.purpose = Purpose::Resume;
    Ok(Plan {
        resumes: Some(restore),
        ..plan_of(store, &request, select::unfinished(store, restore)?)?
    })
}

fn plan_of(store: &Store, request: &Request, selection: Selection) -> Result<Plan> {
    let Selection {
        kind,
        actions,
        mut links,
        mut bulk,
    } = selection;
    stand_ins::use_copies(store, &mut links);
    let project = match actions.first() {
        Some(action) => action.project.clone(),
        None => store.settings().user_home.clone(),
    };
    let judge = Verdicts::of(store, request, &links);
    let (kind, steps) = match &request.to {
        Some(folder) => (Kind::Copy, copying_steps(&judge, &links, &project, folder)?),
        None => (kind, restoring_steps(&judge, links)?),
    };
    let mut warnings = warnings_about_actions(&actions, request);
    warnings.extend(warnings_about_steps(&steps));
    if let Some(bulk) = &mut bulk {
        bulk.keep_to(&steps)?;
        warnings.extend((bulk.files > 0).then_some(Warning::Unlisted(bulk.files)));
    }
    let plan = Plan {
        bulk,
        kind,
        actions,
        project,
        steps,
        warnings,
        fingerprint: String::new(),
        extent: if request.is_partial() {
            Extent::Part
        } else {
            Extent::Whole
        },
        stand_ins: judge.into_stand_ins(),
        resumes: None,
        extends: None,
        asker: request.asker.clone(),
    };
    Ok(plan.seal())
}

fn copying_steps(
    judge: &Verdicts,
    links: &[Link],
    project: &Path,
    folder: &Path,
) -> Result<Vec<Step>> {
    let steps = copies(judge, links, project, folder)?;
    Ok(reconcile_files(steps, judge.request))
}

fn restoring_steps(judge: &Verdicts, mut links: Vec<Link>) -> Result<Vec<Step>> {
    if judge.request.is_a_glance() {
        links.retain(|link| !link.change.subject.calls_out());
    }
    let mut of_resources = Vec::new();
    for kind in KINDS {
        of_resources.extend(kind.plan(judge, &mut links)?);
    }
    let mut steps = judge.steps(&links)?;
    drop(links);
    steps.append(&mut of_resources);
    let mut steps = reconcile_files(steps, judge.request);
    for kind in KINDS {
        kind.reconcile(judge, &mut steps);
    }
    if !judge.request.is_a_glance() {
        block_open_databases(&mut steps);
    }
    Ok(steps)
}

/// Applies the rules among files and folders, and puts all steps in the order of their subjects.
fn reconcile_files(mut steps: Vec<Step>, request: &Request) -> Vec<Step> {
    let others: Vec<_> = steps
        .extract_if(.., |step| step.subject.file().is_none())
        .collect();
    let mut files = Files {
        steps: ByPath::new(steps),
        spellings: Default::default(),
        request,
    };
    files.reconcile();
    let mut steps = files.steps.into_steps();
    steps.extend(others);
    steps.sort_unstable_by(|one, other| one.subject.cmp(&other.subject));
    steps
}
