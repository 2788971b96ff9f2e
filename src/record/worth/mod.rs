//! What each change of an action is worth: the loss of an only copy, an ordinary change, or noise.
//!
//! This runs in the hook. Most changes are told by their names, and git is asked only about what was deleted or
//! overwritten.

mod announce;
mod noise;
mod only_copies;
mod origin;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use crate::model::{Action, Change, Subject, Worth, raw_path};
use crate::resources::git::Keepers;
use crate::snapshot::Snapshot;
use crate::store::Store;
use noise::NoiseNames;

pub(super) use announce::TakenAway;
pub(super) use noise::is_noisy_file;

/// A change to an untracked log, cache or build output.
struct Expendable<'c> {
    /// Its place among the changes.
    at: usize,
    path: &'c Path,
    /// The path whose name says so: its own, or that of a folder above it.
    top: &'c Path,
}

/// `before` tells which paths the command itself named. It may run git, so the journal should not be locked.
pub(super) fn assess(
    store: &Store,
    action: &Action,
    changes: &mut [Change],
    before: &Snapshot,
) -> Result<()> {
    let expendable = expendable(store, action, changes);
    let named = before.roots.iter().filter(|root| root.reach.is_named());
    let named = named.map(|root| root.path.as_os_str()).collect();
    let noise: Vec<usize> = (expendable.iter())
        .filter(|it| !it.is_meant_by(&action.command, &named))
        .map(|it| it.at)
        .collect();
    let expendable = expendable.into_iter().map(|it| it.at).collect();
    for at in noise {
        changes[at].worth = Worth::Noise;
    }
    for at in only_copies::find(store, action, changes, &expendable)? {
        changes[at].worth = Worth::OnlyCopy;
    }
    Ok(())
}

impl Expendable<'_> {
    /// `rm app.log` means the log. `prettier --write .` and `git clean -fdx` only reach it.
    fn is_meant_by(&self, command: &str, named: &HashSet<&OsStr>) -> bool {
        let below_the_top =
            (self.path.ancestors()).take_while(|above| raw_path::is_within(above, self.top));
        // The top comes first, since it answers for all of a large folder.
        let mut places = [self.top].into_iter().chain(below_the_top);
        self.is_spelt_in(command) && places.any(|place| named.contains(place.as_os_str()))
    }

    /// By its own name, that of the folder of noise that it is in, or its extension, as in `*.log`.
    fn is_spelt_in(&self, command: &str) -> bool {
        let mut names = [self.top, self.path]
            .into_iter()
            .filter_map(Path::file_name);
        let as_pattern = |extension: &OsStr| format!("*.{}", extension.to_string_lossy());
        names.any(|name| command.contains(&*name.to_string_lossy()))
            || (self.top.extension()).is_some_and(|it| command.contains(&as_pattern(it)))
    }
}

fn expendable<'c>(
    store: &'c Store,
    action: &'c Action,
    changes: &'c [Change],
) -> Vec<Expendable<'c>> {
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
            found.push(Expendable { at, path, top });
        } else {
            perhaps_tracked.push(Expendable { at, path, top });
        }
    }
    if perhaps_tracked.is_empty() {
        return found;
    }
    let paths: Vec<_> = perhaps_tracked.iter().map(|it| it.path).collect();
    let are_tracked = Keepers::new(store, changes).are_tracked(&paths);
    let untracked = perhaps_tracked.into_iter().zip(are_tracked);
    found.extend(untracked.filter_map(|(it, is_tracked)| (!is_tracked).then_some(it)));
    found
}

/// As the log of a running server does during every command.
fn grew_in_place(change: &Change) -> bool {
    let both = change.before.node().zip(change.after.node());
    both.is_some_and(|(old, new)| old.stamp.inode == new.stamp.inode && old.size() < new.size())
}
