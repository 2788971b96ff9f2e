//! The list of files that agents took away and that are still gone, whatever they are worth.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lost::{LossCheck, is_there};
use crate::model::{Action, ActionId, ChangeKind, GapCause, Noise, Subject, Worth};
use crate::record::renames;
use crate::store::Store;
use crate::store::journal::Filter;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LostFile {
    pub action: ActionId,
    pub path: PathBuf,
    pub size: u64,
    pub worth: Worth,
    /// Something else is under its name now. Only an only copy is lost all the same.
    pub is_replaced: bool,
    /// Why it cannot come back, if it cannot.
    pub unsaved: Option<GapCause>,
}

/// Visits the files that agents took away and that are still gone: by their worth, and then the latest first.
pub(crate) fn each_lost_file(
    store: &Store,
    project: Option<&Path>,
    noise: Noise,
    mut visit: impl FnMut(&Action, LostFile) -> ControlFlow<()>,
) -> Result<()> {
    let journal = store.journal();
    let of_project = Filter {
        project: project.map(Path::to_owned),
        ..Filter::default()
    };
    for worth in Worth::ALL.into_iter().filter(|worth| noise.admits(*worth)) {
        let ids = match worth {
            Worth::OnlyCopy => ids_of(journal.actions(&Filter {
                only_copies: true,
                ..of_project.clone()
            })?),
            Worth::Ordinary => journal.deleters(&of_project)?,
            Worth::Noise => {
                let mut actions = journal.actions(&Filter {
                    changed: true,
                    ..of_project.clone()
                })?;
                actions.retain(|action| action.counts.noise > 0 && !action.kind.is_restore());
                ids_of(actions)
            }
        };
        for id in ids {
            if each_lost_by(store, &journal.action(id)?, worth, &mut visit)?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn ids_of(actions: Vec<Action>) -> Vec<ActionId> {
    actions.into_iter().map(|action| action.id).collect()
}

fn each_lost_by(
    store: &Store,
    action: &Action,
    worth: Worth,
    visit: &mut impl FnMut(&Action, LostFile) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    let journal = store.journal();
    let mut check = LossCheck::of(store, action.id)?;
    let moved = renames(store, action)?;
    let work_trees = removed_work_trees(store, action, worth)?;
    for page in journal.change_pages(action.id) {
        for change in page?.iter().filter(|change| change.worth == worth) {
            let (Subject::Path(path), Some(node)) = (&change.subject, change.before.node()) else {
                continue;
            };
            let is_lost = if worth == Worth::OnlyCopy {
                check.is_gone(change)?
            } else {
                change.kind() == ChangeKind::Deleted
                    && (!node.is_folder() || change.lost().is_some())
                    && !change.subject.is_git_file()
                    && check.is_missing(path)
                    && !moved.get(path).is_some_and(|new| is_there(new))
                    && !work_trees
                        .iter()
                        .any(|work_tree| path.starts_with(work_tree))
                    && !journal.is_deleted_again(path, action.id)?
            };
            if !is_lost {
                continue;
            }
            let file = LostFile {
                action: action.id,
                path: path.clone(),
                size: node.size(),
                worth,
                unsaved: change.lost(),
                is_replaced: !check.is_missing(path),
            };
            if visit(action, file).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// The linked work trees that an action removed. Apart from only copies, their files are still in the repository.
fn removed_work_trees(store: &Store, action: &Action, worth: Worth) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    if worth == Worth::OnlyCopy || action.counts.deleted < 2 {
        return Ok(found);
    }
    for page in store.journal().change_pages(action.id) {
        for change in page? {
            let is_deleted_file = change.after.is_absent() && !change.before.is_folder();
            let marker = change
                .subject
                .file()
                .filter(|path| is_deleted_file && path.ends_with(".git"));
            found.extend(marker.and_then(Path::parent).map(Path::to_owned));
        }
    }
    Ok(found)
}
