//! What each change of an action is worth: the loss of an only copy, an ordinary change, or noise.
//!
//! This runs in the hook. Most changes are told by their names, and git is asked only about what was deleted or
//! overwritten.

mod noise;
mod only_copies;
mod origin;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Action, Change, Subject, Worth};
use crate::resources::git::Keepers;
use crate::store::Store;
use crate::text::name_files;

use noise::NoiseNames;

/// `named` are the paths that the command itself named. It may run git, so the journal should not be locked.
pub(super) fn assess(store: &Store, action: &Action, changes: &mut [Change], named: &[&Path]) -> Result<()> {
    let expendable = expendable(store, action, changes);
    let named: HashSet<&Path> = named.iter().copied().collect();
    for (at, top) in &expendable {
        let path = changes[*at].subject.file().unwrap_or(top);
        // `rm app.log` means the log. `prettier --write .` does not.
        let is_meant = path.ancestors().take_while(|above| above.starts_with(top)).any(|above| named.contains(above));
        if !is_meant {
            changes[*at].worth = Worth::Noise;
        }
    }
    let expendable = expendable.into_iter().map(|(at, _)| at).collect();
    for at in only_copies::find(store, action, changes, &expendable)? {
        changes[at].worth = Worth::OnlyCopy;
    }
    Ok(())
}

/// The places of the changes to untracked logs, caches and build output, each with the path whose name says so.
fn expendable(store: &Store, action: &Action, changes: &[Change]) -> Vec<(usize, PathBuf)> {
    let mut names = NoiseNames::new(store.settings(), &action.project);
    let is_index_entry = |change: &&Change| matches!(change.subject, Subject::Staged { .. });
    let staged: HashSet<&Path> = changes.iter().filter(is_index_entry).filter_map(|change| change.subject.path()).collect();
    let mut found = Vec::new();
    let mut perhaps_tracked = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        let Some(path) = change.subject.file().filter(|_| !change.subject.is_git_file()) else {
            continue;
        };
        let is_folder = change.before.is_folder() || change.after.is_folder();
        let top = if is_folder { names.around_folder(path) } else { names.around_file(path) };
        let Some(top) = top.filter(|_| !staged.contains(path)) else {
            continue;
        };
        if is_folder || change.before.is_absent() || grew_in_place(change) && names.is_ignored(path) {
            found.push((at, top));
        } else {
            perhaps_tracked.push((at, path, top));
        }
    }
    if perhaps_tracked.is_empty() {
        return found;
    }
    let paths: Vec<_> = perhaps_tracked.iter().map(|(_, path, _)| *path).collect();
    let tracked = Keepers::new(store, changes).tracked(&paths);
    let untracked = perhaps_tracked.into_iter().filter(|(_, path, _)| !tracked.contains(path));
    found.extend(untracked.map(|(at, _, top)| (at, top)));
    found
}

/// As the log of a running server does during every command.
fn grew_in_place(change: &Change) -> bool {
    let both = change.before.node().zip(change.after.node());
    both.is_some_and(|(old, new)| old.stamp.inode == new.stamp.inode && old.size() < new.size())
}

/// What the person and the agent are told when only copies have gone that undo can return.
pub(super) struct Announcement {
    pub to_person: String,
    pub to_agent: String,
}

impl Announcement {
    pub(super) fn of(action: &Action, changes: &[Change]) -> Option<Self> {
        let is_news = |change: &&Change| change.worth == Worth::OnlyCopy && change.lost().is_none();
        let gone: Vec<_> = changes.iter().filter(is_news).collect();
        let labels: Vec<_> = gone.iter().map(|change| change.subject.label(&action.project)).collect();
        let (id, names) = (action.id, name_files(&labels));
        let it = if gone.len() == 1 { "it" } else { "them" };
        let what = match gone.iter().filter(|change| change.after.is_absent()).count() {
            _ if gone.is_empty() => return None,
            deleted if deleted == gone.len() => format!("deleted the only copy of {names}"),
            _ => format!("discarded the only copy of the work in {names}"),
        };
        Some(Self {
            to_person: format!("#{id} {what}. `doover undo {id}` brings {it} back."),
            to_agent: format!(
                "doover: your command {what}, which git cannot return. If that was not intended, \
                 run `doover undo {id}` to bring {it} back."
            ),
        })
    }
}
