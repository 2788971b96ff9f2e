//! What agents took away that is still gone.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Action, ActionId, ChangeKind, GapCause, State, Subject};
use crate::record::renames;
use crate::resources::git::is_inside_git_dir;
use crate::store::Store;
use crate::store::journal::Filter;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LostFile {
    pub action: ActionId,
    pub path: PathBuf,
    pub size: u64,
    /// Why it cannot come back, if it cannot.
    pub unsaved: Option<GapCause>,
}

/// Visits the files that agents deleted and that are still missing, the latest deletion first. One that was only moved
/// is not lost while it is in its new place.
pub(crate) fn each_lost_file(
    store: &Store,
    project: Option<&Path>,
    mut visit: impl FnMut(&Action, LostFile) -> ControlFlow<()>,
) -> Result<()> {
    let journal = store.journal();
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    for id in journal.deleters(&Filter {
        project: project.map(Path::to_owned),
        ..Filter::default()
    })? {
        let action = journal.action(id)?;
        let moved = renames(store, &action)?;
        for page in journal.change_pages(id) {
            for change in page?
                .into_iter()
                .filter(|change| change.kind() == ChangeKind::Deleted)
            {
                let unsaved = change.lost();
                let (Subject::Path(path), State::Node(node)) = (change.subject, change.before)
                else {
                    continue;
                };
                let is_lost = (!node.is_folder() || unsaved.is_some())
                    && !is_inside_git_dir(&path)
                    && !is_there(&path)
                    && !moved.get(&path).is_some_and(|new| is_there(new))
                    && !journal.is_deleted_again(&path, id)?;
                if is_lost
                    && visit(
                        &action,
                        LostFile {
                            action: id,
                            path,
                            size: node.size(),
                            unsaved,
                        },
                    )
                    .is_break()
                {
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}
