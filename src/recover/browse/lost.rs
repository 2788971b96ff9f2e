//! What agents took away that is still gone.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::IsWanted;
use crate::model::{Action, ActionId, Change, ChangeKind, GapCause, Noise, Subject, Worth};
use crate::record::renames;
use crate::recover::states_now;
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::FileNames;

/// For this long, a loss is what a person most likely wants to hear of.
pub(crate) const LOSS_IS_NEWS: Duration = Duration::from_secs(12 * 3_600);

/// The only copies that one action took away, and that are still gone.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub action: Action,
    pub count: usize,
    /// A few of them, ready to be shown.
    pub names: String,
}

impl Loss {
    /// Unlike [`Loss::of`], it stops at the first file that is still gone.
    pub(crate) fn exists(store: &Store, action: &Action) -> Result<bool> {
        if action.counts.only_copies == 0 {
            return Ok(false);
        }
        for page in store.journal().change_pages(action.id) {
            for change in page? {
                if change.worth == Worth::OnlyCopy && is_only_copy_gone(store, action.id, &change)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(crate) fn of(store: &Store, action: &Action, is_wanted: IsWanted) -> Result<Option<Self>> {
        if action.counts.only_copies == 0 {
            return Ok(None);
        }
        let mut names = FileNames::default();
        for page in store
            .journal()
            .change_pages(action.id)
            .take_while(|_| is_wanted())
        {
            for change in page?
                .iter()
                .filter(|change| change.worth == Worth::OnlyCopy)
            {
                if is_only_copy_gone(store, action.id, change)? {
                    names.push(
                        change
                            .subject
                            .short_label(&action.project, &store.settings().user_home),
                    );
                }
            }
        }
        Ok((names.count() > 0).then(|| Self {
            action: action.clone(),
            count: names.count(),
            names: names.to_string(),
        }))
    }
}

/// Of the actions that pass `filter`, newest first.
pub(crate) fn losses(store: &Store, filter: Filter, is_wanted: IsWanted) -> Result<Vec<Loss>> {
    let actions = store.journal().actions(&Filter {
        only_copies: true,
        ..filter
    })?;
    actions
        .iter()
        .filter_map(|action| Loss::of(store, action, is_wanted).transpose())
        .collect()
}

/// Another file under the same name, such as the empty database that a server makes, is not the one that was lost.
fn is_only_copy_gone(store: &Store, action: ActionId, change: &Change) -> Result<bool> {
    let journal = store.journal();
    let path = change.subject.file();
    if let Some(path) = path
        && change.after.is_absent()
        && !is_there(path)
    {
        return Ok(!journal.is_deleted_again(path, action)?);
    }
    let restores = journal.standing_restores(action)?;
    for later in journal.changes_of(&change.subject, action)? {
        let is_back = later.change.after.same_body_and_mode(&change.before)
            && !journal.is_reverted(later.action)?;
        if is_back || restores.iter().any(|(restore, _)| *restore == later.action) {
            return Ok(false);
        }
    }
    let now = states_now(store, std::slice::from_ref(change))
        .pop()
        .flatten();
    Ok(
        now.is_none_or(|now| match now.node().zip(change.before.node()) {
            Some((now, before)) => !now.same_body(before),
            None => now.is_absent() || path.is_some(),
        }),
    )
}

fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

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
    let moved = renames(store, action)?;
    let work_trees = removed_work_trees(store, action, worth)?;
    for page in journal.change_pages(action.id) {
        for change in page?.iter().filter(|change| change.worth == worth) {
            let (Subject::Path(path), Some(node)) = (&change.subject, change.before.node()) else {
                continue;
            };
            let is_lost = if worth == Worth::OnlyCopy {
                is_only_copy_gone(store, action.id, change)?
            } else {
                change.kind() == ChangeKind::Deleted
                    && (!node.is_folder() || change.lost().is_some())
                    && !change.subject.is_git_file()
                    && !is_there(path)
                    && !moved.get(path).is_some_and(|new| is_there(new))
                    && !work_trees
                        .iter()
                        .any(|work_tree| path.starts_with(work_tree))
                    && !journal.is_deleted_again(path, action.id)?
            };
            let file = || LostFile {
                action: action.id,
                path: path.clone(),
                size: node.size(),
                worth,
                unsaved: change.lost(),
                is_replaced: is_there(path),
            };
            if is_lost && visit(action, file()).is_break() {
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
