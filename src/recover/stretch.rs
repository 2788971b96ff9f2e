//! Which actions a person means by a project, a time, a session or a prompt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::warnings::what_was_watched;
use super::{NothingToDo, What};
use crate::disk;
use crate::model::{Action, ActionId, Kind, Subject, Timestamp};
use crate::snapshot::project_of;
use crate::store::Store;
use crate::store::journal::{Filter, Towards};
use crate::text::{Clock, When, visible_path};

/// The project that a person in `cwd` means: the repository, or a folder that an agent has worked in. `None` outside any.
pub(crate) fn project_here(store: &Store, cwd: &Path) -> Result<Option<PathBuf>> {
    let cwd = disk::resolve(cwd);
    let around = project_of(&cwd, store.settings());
    if around.join(".git").exists() && !store.settings().is_too_wide(&around) {
        return Ok(Some(around));
    }
    for folder in cwd
        .ancestors()
        .take_while(|folder| !store.settings().is_too_wide(folder))
    {
        if store.journal().has_project(folder)? {
            return Ok(Some(folder.to_owned()));
        }
    }
    Ok(None)
}

/// The lowest id that `when` takes in. Order comes from ids, so a time reaches back only to the newest action that
/// began before it, whatever the clock said for older ones.
pub(crate) fn oldest_since(store: &Store, when: When) -> Result<ActionId> {
    let time = match when {
        When::Action(id) => return Ok(id),
        When::Time(time) => time,
    };
    let before = store.journal().last_before(time)?;
    Ok(before.unwrap_or(ActionId::NONE).offset(1))
}

/// A time stands for the first action from then on that changed something in the project.
pub(crate) fn action_at(store: &Store, when: When, cwd: &Path) -> Result<ActionId> {
    let time = match when {
        When::Action(id) => return Ok(id),
        When::Time(time) => time,
    };
    let filter = Filter {
        project: project_here(store, cwd)?,
        changed: true,
        ..Filter::default()
    };
    let before = oldest_since(store, when)?.previous();
    let first = store
        .journal()
        .beside(&filter, before, Towards::Newer, 1)?
        .pop();
    Ok(first.ok_or_else(|| nothing_since(time))?.id)
}

fn nothing_since(time: Timestamp) -> NothingToDo {
    NothingToDo(format!(
        "no action here has changed anything since {}",
        Clock::Full.show(time)
    ))
}

/// The actions of a stretch that left a mark, oldest first. If none did, those that may have without being seen.
pub(super) fn actions_of(store: &Store, what: &What) -> Result<Vec<Action>> {
    let journal = store.journal();
    let of_session = |session: String| {
        journal.actions(&Filter {
            session: Some(session),
            ..Filter::default()
        })
    };
    let mut actions = match what {
        What::Since(id) => since_action(store, &journal.action(*id)?)?,
        What::Recent { project, since } => since_time(store, project.as_deref(), *since)?,
        What::Session(session) => of_session(journal.session_named(session)?)?,
        What::Prompt(id) => {
            let member = journal.action(*id)?;
            let (prompt, _) = member.prompt.with_context(|| {
                format!("no prompt is on record for #{id}; --since and --session name several actions too")
            })?;
            let mut actions = of_session(member.session)?;
            actions.retain(|action| {
                action
                    .prompt
                    .as_ref()
                    .is_some_and(|(its, _)| *its == prompt)
            });
            actions
        }
        _ => bail!("this is not a stretch of actions"),
    };
    if actions.iter().any(left_a_mark) {
        actions.retain(left_a_mark);
    } else {
        actions.retain(|action| what_was_watched(action).is_some());
    }
    actions.reverse();
    Ok(actions)
}

fn left_a_mark(action: &Action) -> bool {
    let did_something = action.counts.total() > 0
        || !action.gaps.is_empty()
        || action.beyond_undo().next().is_some();
    did_something && action.kind != Kind::Copy
}

fn since_action(store: &Store, first: &Action) -> Result<Vec<Action>> {
    let from_first = Filter {
        oldest: Some(first.id),
        ..Filter::default()
    };
    let project = if first.project.join(".git").exists() {
        first.project.clone()
    } else {
        let later = store.journal().actions(&Filter {
            session: Some(first.session.clone()),
            ..from_first.clone()
        })?;
        let visited = later.iter().map(|action| action.project.as_path());
        widest_around(
            &first.project,
            visited.filter(|project| !store.settings().is_too_wide(project)),
        )
        .to_owned()
    };
    let in_project = store.journal().actions(&Filter {
        project: Some(project),
        ..from_first.clone()
    })?;
    with_work_in_new_repositories(store, in_project, &from_first)
}

/// Adds the actions that ran in a clone, a worktree or a moved repository that one of `actions` put in its place.
fn with_work_in_new_repositories(
    store: &Store,
    actions: Vec<Action>,
    stretch: &Filter,
) -> Result<Vec<Action>> {
    let journal = store.journal();
    let mut taken: BTreeMap<ActionId, Action> = actions.into_iter().map(|it| (it.id, it)).collect();
    let since = stretch.oldest.unwrap_or_default().previous();
    let changing = Filter {
        changed: true,
        ..stretch.clone()
    };
    for action in journal.actions(&changing)?.into_iter().rev() {
        if taken.contains_key(&action.id) {
            continue;
        }
        let marker = Subject::Path(action.project.join(".git"));
        let changes = journal.changes_of(&marker, since)?;
        let is_new = changes.first().is_some_and(|first| {
            first.change.before.is_absent() && taken.contains_key(&first.action)
        });
        if is_new {
            taken.insert(action.id, action);
        }
    }
    Ok(taken.into_values().rev().collect())
}

/// Outside a repository, each folder counts as a project, so the agent may have moved up within what is really one.
fn widest_around<'p>(project: &'p Path, visited: impl Iterator<Item = &'p Path>) -> &'p Path {
    visited
        .filter(|other| project.starts_with(other))
        .min()
        .unwrap_or(project)
}

fn since_time(store: &Store, project: Option<&Path>, since: Timestamp) -> Result<Vec<Action>> {
    let mut actions = store.journal().actions(&Filter {
        project: project.map(Path::to_owned),
        oldest: Some(oldest_since(store, When::Time(since))?),
        ..Filter::default()
    })?;
    actions.retain(left_a_mark);
    let newest = actions.first().ok_or_else(|| nothing_since(since))?;
    if project.is_none()
        && let Some(other) = actions.iter().find(|other| other.project != newest.project)
    {
        bail!(
            "since then both {} and {} have changed; run this in the project that you mean",
            visible_path(&newest.project),
            visible_path(&other.project)
        );
    }
    Ok(actions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_widens_only_to_a_folder_around_it() {
        let table: [(&[&str], &str); 4] = [
            (&[], "/w/site/css"),
            (&["/w/site/js", "/w/site/css/old"], "/w/site/css"),
            (&["/w/site"], "/w/site"),
            (&["/w/site", "/w", "/other"], "/w"),
        ];
        for (visited, wanted) in table {
            let found = widest_around(Path::new("/w/site/css"), visited.iter().map(Path::new));
            assert_eq!(found, Path::new(wanted), "{visited:?}");
        }
    }
}
