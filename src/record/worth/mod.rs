//! What each change of an action is worth: the loss of an only copy, an ordinary change, or noise.
//!
//! This runs in the hook. Most changes are told by their names, and git is asked only about what was deleted or
//! overwritten.

mod announce;
mod noise;
mod only_copies;
mod origin;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Action, Change, Subject, Worth};
use crate::resources::git::Keepers;
use crate::snapshot::Snapshot;
use crate::store::Store;
use noise::NoiseNames;

pub(super) use announce::TakenAway;
pub(super) use noise::is_noisy_file;

/// `before` tells which paths the command itself named. It may run git, so the journal should not be locked.
pub(super) fn assess(
    store: &Store,
    action: &Action,
    changes: &mut [Change],
    before: &Snapshot,
) -> Result<()> {
    let expendable = expendable(store, action, changes);
    let named: HashSet<&Path> = before
        .roots
        .iter()
        .filter(|root| root.reach.is_named())
        .map(|root| root.path.as_path())
        .collect();
    for (at, top) in &expendable {
        let path = changes[*at].subject.file().unwrap_or(top);
        // `rm app.log` means the log. `prettier --write .` and `git clean -fdx` only reach it.
        let is_target = path
            .ancestors()
            .take_while(|above| above.starts_with(top))
            .any(|above| named.contains(above));
        if !is_target || !is_spelt_in(&action.command, path, top) {
            changes[*at].worth = Worth::Noise;
        }
    }
    let expendable = expendable.into_iter().map(|(at, _)| at).collect();
    for at in only_copies::find(store, action, changes, &expendable)? {
        changes[at].worth = Worth::OnlyCopy;
    }
    Ok(())
}

/// By its own name, that of the folder of noise that it is in, or its extension, as in `*.log`.
fn is_spelt_in(command: &str, path: &Path, top: &Path) -> bool {
    let names = [path.file_name(), top.file_name()].into_iter().flatten();
    let pattern = top
        .extension()
        .map(|extension| format!("*.{}", extension.to_string_lossy()));
    let mut spellings = names
        .map(|name| name.to_string_lossy().into_owned())
        .chain(pattern);
    spellings.any(|spelling| command.contains(&spelling))
}

/// The places of the changes to untracked logs, caches and build output, each with the path whose name says so.
fn expendable(store: &Store, action: &Action, changes: &[Change]) -> Vec<(usize, PathBuf)> {
    let mut names = NoiseNames::new(store.settings(), &action.project);
    let is_index_entry = |change: &&Change| matches!(change.subject, Subject::Staged { .. });
    let staged: HashSet<&Path> = changes
        .iter()
        .filter(is_index_entry)
        .filter_map(|change| change.subject.path())
        .collect();
    let mut found = Vec::new();
    let mut perhaps_tracked = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        let Some(path) = change
            .subject
            .file()
            .filter(|_| !change.subject.is_git_file())
        else {
            continue;
        };
        let is_folder = change.before.is_folder() || change.after.is_folder();
        let top = if is_folder {
            names.around_folder(path)
        } else {
            names.around_file(path)
        };
        let Some(top) = top.filter(|_| !staged.contains(path)) else {
            continue;
        };
        if is_folder || change.before.is_absent() || grew_in_place(change) && names.is_ignored(path)
        {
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
    let untracked = perhaps_tracked
        .into_iter()
        .filter(|(_, path, _)| !tracked.contains(path));
    found.extend(untracked.map(|(at, _, top)| (at, top)));
    found
}

/// As the log of a running server does during every command.
fn grew_in_place(change: &Change) -> bool {
    let both = change.before.node().zip(change.after.node());
    both.is_some_and(|(old, new)| old.stamp.inode == new.stamp.inode && old.size() < new.size())
}
