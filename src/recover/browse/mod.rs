//! Looking through the history with the disk in mind: what could be taken back, what is still gone, and what a file
//! has been. Nothing here writes or calls out, and memory does not grow with the size of an action.

mod lost;
mod lost_files;
mod query;
mod standing;
mod versions;

use std::path::Path;

use anyhow::Result;

use super::judge::Verdicts;
use super::{NothingToDo, Purpose, Request, Step, What, plan};
use crate::model::{Action, ActionId, Effect, Gap, Kind, Link};
use crate::resources::Judge;
use crate::store::Store;
use crate::store::journal::Filter;

pub(crate) use lost::{Gone, LOSS_IS_NEWS, Loss, losses, recently_gone};
pub(crate) use lost_files::{LostFile, each_lost_file};
pub(crate) use query::{Only, Query, Window};
pub(crate) use standing::{Standing, Undone};
pub(crate) use versions::{Moment, Version, state_at, versions};

/// An action with more changes is judged a page at a time, without the checks that relate one path to another.
const MOST_PLANNED_WHOLE: usize = 2_000;

/// Says whether slow work should go on. If not, what it gives is incomplete and is to be thrown away.
pub(crate) type IsWanted<'a> = &'a dyn Fn() -> bool;

fn glance(what: What) -> Request {
    Request {
        purpose: Purpose::Glance,
        ..Request::new(what)
    }
}

/// Visits each step of an undo of `action`, as it would be now.
pub(crate) fn each_step(
    store: &Store,
    action: &Action,
    is_wanted: IsWanted,
    mut visit: impl FnMut(&Step),
) -> Result<()> {
    let request = &glance(What::Actions(vec![action.id]));
    if action.counts.total() <= MOST_PLANNED_WHOLE {
        return plan(store, request).map(|plan| plan.steps.iter().for_each(visit));
    }
    for page in store
        .journal()
        .change_pages(action.id)
        .take_while(|_| is_wanted())
    {
        let mut page = page?;
        // The refs of a repository that is gone come back with its files.
        page.retain(|change| {
            !change.subject.calls_out() && change.subject.git_dir().is_none_or(Path::is_dir)
        });
        let links: Vec<_> = page
            .into_iter()
            .map(|change| Link::new(action.id, change))
            .collect();
        for step in Verdicts::of(store, request, &links).steps(&links)? {
            visit(&step);
        }
    }
    Ok(())
}

/// The action that a bare undo would take, going by the journal alone.
fn likely_undo(store: &Store, project: Option<&Path>) -> Result<Option<Action>> {
    let project = project.map(Path::to_owned);
    let filter = Filter {
        project,
        kind: Some(Kind::Shell),
        destroys: true,
        ..Filter::default()
    };
    store.journal().newest(&filter, |action| {
        Ok(!store.journal().is_reverted(action.id)?)
    })
}

/// The action that a bare undo would take.
fn next_undo(store: &Store, project: Option<&Path>) -> Result<Option<ActionId>> {
    if let Some(large) =
        likely_undo(store, project)?.filter(|action| action.counts.total() > MOST_PLANNED_WHOLE)
    {
        return Ok(Some(large.id));
    }
    match plan(
        store,
        &glance(What::Newest {
            project: project.map(Path::to_owned),
        }),
    ) {
        Err(error) if error.is::<NothingToDo>() => Ok(None),
        plan => Ok(plan?.actions.first().map(|action| action.id)),
    }
}

/// Where the console opens, going by the journal alone: see [`most_pressing`].
pub(crate) fn likely_most_pressing(
    store: &Store,
    project: Option<&Path>,
) -> Result<Option<ActionId>> {
    let undo = likely_undo(store, project)?;
    let loss = recent_loss(store, project, undo.as_ref(), |action| {
        Ok(!store.journal().is_reverted(action.id)?)
    })?;
    Ok(loss.or(undo).map(|action| action.id))
}

/// The newest action whose only copies are still gone, or else the one that a bare undo would take.
pub(crate) fn most_pressing(store: &Store, project: Option<&Path>) -> Result<Option<ActionId>> {
    let undo = likely_undo(store, project)?;
    match recent_loss(store, project, undo.as_ref(), |action| {
        Loss::exists(store, action)
    })? {
        Some(loss) => Ok(Some(loss.id)),
        None => next_undo(store, project),
    }
}

/// A loss of long ago gives way to what `undo` has just destroyed.
fn recent_loss(
    store: &Store,
    project: Option<&Path>,
    undo: Option<&Action>,
    is_gone: impl Fn(&Action) -> Result<bool>,
) -> Result<Option<Action>> {
    let filter = Filter {
        project: project.map(Path::to_owned),
        only_copies: true,
        ..Filter::default()
    };
    let is_recent = |loss: &Action| {
        undo.is_none_or(|undo| undo.started_at.since(loss.started_at) < LOSS_IS_NEWS)
    };
    Ok(store.journal().newest(&filter, is_gone)?.filter(is_recent))
}

/// It could have changed something, and nothing says that it is over.
pub(crate) fn has_unknown_end(action: &Action) -> bool {
    action.ending.is_uncertain() && action.effect != Effect::Safe
}

/// The gaps that are about more than build output, which is noise.
pub(crate) fn notable_gaps(action: &Action) -> impl Iterator<Item = &Gap> {
    action.gaps.iter().filter(|gap| !gap.why.is_about_a_build())
}
