//! What the changed files inside a git folder amount to in the record.
//!
//! Where git could read the repository before and after, its refs and index are recorded as what they mean, not as the
//! files that hold them, and objects are only ever put back. Otherwise the git folder counts as rebuilt, and all of its
//! state files are recorded, changed or not, so that git can read them when a plan needs to know what they meant.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Repository;
use super::layout::{Role, is_inside_git_dir, owner_of_worktree};
use crate::model::{Body, Change, Node, State, Subject, raw_path};
use crate::resources::{Compared, Found};

/// What an action did to a git folder as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Course {
    /// Its state was read on both sides.
    Understood,
    CameOrWent,
    /// It was replaced or converted, or git could not read it.
    Rebuilt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Path,
    Pruned,
    NotRecorded,
}

/// Rewrites the changes inside git folders. `read` are the repositories whose state was read both before and after.
/// Gives the git folders for which those readings do not count.
pub(super) fn sort_out(
    compared: &Compared,
    read: &[&Repository],
    found: &mut Vec<Found>,
) -> Result<Vec<PathBuf>> {
    let mut fates = vec![Fate::Path; found.len()];
    let mut companions = Vec::new();
    let mut rebuilt = Vec::new();
    // A git folder comes before those within it, which then have the last word on their own files.
    for git_dir in touched_git_dirs(found) {
        let range = range_below(found, &git_dir);
        let inside = &found[range.clone()];
        let course = if came_or_went(found, &git_dir) {
            Course::CameOrWent
        } else {
            course_of(compared, read, &rebuilt, &git_dir, inside)?
        };
        for (fate, Found { change, .. }) in fates[range].iter_mut().zip(inside) {
            *fate = fate_of(change, &git_dir, course);
        }
        if course == Course::Rebuilt {
            companions.extend(unchanged_state_files(compared, &git_dir, inside)?);
        }
        if course != Course::Understood {
            rebuilt.push(git_dir);
        }
    }
    let mut fates = fates.into_iter();
    found.retain_mut(|Found { change, .. }| {
        let fate = fates.next();
        if let (Some(Fate::Pruned), Subject::Path(path)) = (fate, &change.subject) {
            change.subject = Subject::Pruned(path.clone());
        }
        fate != Some(Fate::NotRecorded)
    });
    found.append(&mut companions);
    Ok(rebuilt)
}

fn path_of(found: &Found) -> &Path {
    found.change.subject.file().unwrap_or(Path::new(""))
}

fn range_below(found: &[Found], folder: &Path) -> Range<usize> {
    let subject = Subject::Path(folder.to_owned());
    let start = found.partition_point(|one| one.change.subject <= subject);
    let count = found[start..].partition_point(|one| path_of(one).starts_with(folder));
    start..start + count
}

/// The git folders in which something changed.
fn touched_git_dirs(found: &[Found]) -> BTreeSet<PathBuf> {
    let mut possible: BTreeSet<&Path> = BTreeSet::new();
    let mut last_folder = Path::new("/");
    for siblings in found.chunk_by(|one, next| raw_path::are_siblings(path_of(one), path_of(next)))
    {
        let folder = raw_path::parent(path_of(&siblings[0]));
        let has_telltale = siblings.iter().map(path_of).any(is_telltale);
        if has_telltale || owner_of_worktree(folder).is_some() {
            possible.insert(folder);
        }
        let is_new = |above: &&Path| !raw_path::is_within(last_folder, above);
        for above in folder.ancestors().take_while(is_new) {
            if is_telltale(above) {
                possible.insert(raw_path::parent(above));
            } else if raw_path::bytes(above).ends_with(b"/.git") {
                possible.insert(above);
            }
        }
        last_folder = folder;
    }
    let git_dirs = possible.into_iter().filter(|it| is_git_dir(found, it));
    git_dirs.map(Path::to_owned).collect()
}

/// Whether its name is one that the top of a git folder has.
fn is_telltale(path: &Path) -> bool {
    let name = raw_path::bytes(path).rsplit(|byte| *byte == b'/').next();
    matches!(
        name.unwrap_or_default(),
        b"HEAD"
            | b"FETCH_HEAD"
            | b"index"
            | b"packed-refs"
            | b"refs"
            | b"reftable"
            | b"logs"
            | b"objects"
    )
}

/// Whether it was one on either side of the action.
fn is_git_dir(found: &[Found], folder: &Path) -> bool {
    let has = |name: &str| {
        let path = folder.join(name);
        Found::position(found, &path).is_some() || path.exists()
    };
    folder.ends_with(".git") || has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

fn came_or_went(found: &[Found], folder: &Path) -> bool {
    Found::position(found, folder).is_some_and(|at| {
        let Change { before, after, .. } = &found[at].change;
        before.is_folder() != after.is_folder()
    })
}

fn course_of(
    compared: &Compared,
    read: &[&Repository],
    rebuilt: &[PathBuf],
    git_dir: &Path,
    inside: &[Found],
) -> Result<Course> {
    let is_read = |it: &&Repository| it.git_dir == git_dir || it.common_dir == git_dir;
    if read.iter().any(is_read) && !was_replaced(compared, git_dir, inside)? {
        return Ok(Course::Understood);
    }
    // A worktree that was not read is someone else's place of work, in a repository that is in order.
    let is_in_order = |owner: &Path| {
        read.iter().any(|it| it.common_dir == owner) && !rebuilt.iter().any(|it| it == owner)
    };
    let has_deletion = inside.iter().any(|one| one.change.after.is_absent());
    if owner_of_worktree(git_dir).is_some_and(is_in_order) && !has_deletion {
        return Ok(Course::Understood);
    }
    Ok(Course::Rebuilt)
}

/// Whether the refs are now stored in another way, or another repository has taken the place of this one.
fn was_replaced(compared: &Compared, git_dir: &Path, inside: &[Found]) -> Result<bool> {
    if !inside.iter().any(|one| one.change.after.is_absent()) {
        return Ok(false);
    }
    if Found::position(inside, &git_dir.join("reftable")).is_some() {
        return Ok(true);
    }
    // Git writes this file when it makes a repository, and never again. The folder's inode may well be used anew.
    let description = (compared.file)(&git_dir.join("description"))?;
    let stamp = |state: &State| state.node().map(|node| node.stamp);
    Ok(description.is_some_and(|change| stamp(&change.before) != stamp(&change.after)))
}

fn fate_of(change: &Change, git_dir: &Path, course: Course) -> Fate {
    let Some(path) = change.subject.file() else {
        return Fate::Path;
    };
    let is_saved_file = |node: &Node| node.is_file() && node.unsaved().is_none();
    let was_saved = change.before.node().is_some_and(is_saved_file);
    let was_pruned = was_saved && change.after.is_absent();
    let was_overwritten =
        change.before.content().is_some() && change.before.content() != change.after.content();
    // Objects that a push adds to a bare repository in a project are changed files like any other.
    let is_bare = !git_dir.ends_with(".git") && !is_inside_git_dir(git_dir);
    match (course, Role::within(git_dir, path)) {
        (Course::CameOrWent, _) | (_, Role::Plain) => Fate::Path,
        (Course::Rebuilt, _) if is_bare => Fate::Path,
        (_, Role::Lock | Role::Derived) => Fate::NotRecorded,
        (_, Role::Object) if was_pruned => Fate::Pruned,
        (_, Role::Object) if was_overwritten => Fate::Path,
        (Course::Rebuilt, Role::Object) if change.after.is_absent() => Fate::Path,
        (_, Role::Object) => Fate::NotRecorded,
        (Course::Rebuilt, Role::State) => Fate::Path,
        (_, Role::State) if was_pruned && is_reflog(git_dir, path) => Fate::Pruned,
        (_, Role::State) => Fate::NotRecorded,
    }
}

/// The stash's log is not one in this sense: it is the stash.
fn is_reflog(git_dir: &Path, path: &Path) -> bool {
    path.starts_with(git_dir.join("logs")) && path != git_dir.join("logs/refs/stash")
}

/// The git folder itself and those of its state files that did not change, if any did and the snapshots hold them all.
fn unchanged_state_files(
    compared: &Compared,
    git_dir: &Path,
    inside: &[Found],
) -> Result<Vec<Found>> {
    let is_state = |one: &&Found| Role::within(git_dir, path_of(one)) == Role::State;
    let changed = || inside.iter().filter(is_state);
    let (Some(no_later_than), Some(folder)) = (
        changed().map(|one| one.no_later_than).max(),
        (compared.file)(git_dir)?,
    ) else {
        return Ok(Vec::new());
    };
    let named = changed().any(|one| one.change.named);
    let mut unchanged = Vec::new();
    let is_folder_unchanged = folder.before.same(&folder.after);
    let mut pending = vec![(git_dir.to_owned(), folder.before)];
    while let Some((path, state)) = pending.pop() {
        match state.node().map(|node| &node.body) {
            Some(Body::Unsaved(_)) => return Ok(Vec::new()),
            Some(Body::Folder(hash)) => {
                for (name, node) in compared.store.contents().listing::<Node>(hash)? {
                    let child = path.join(raw_path::from_bytes(&name));
                    if Role::within(git_dir, &child) == Role::State {
                        pending.push((child, State::Node(node)));
                    }
                }
            }
            _ => {}
        }
        let belongs = path != git_dir || is_folder_unchanged;
        if belongs && Found::position(inside, &path).is_none() {
            let change = Change::new(Subject::Path(path), state.clone(), state);
            unchanged.push(Found {
                change: Change { named, ..change },
                no_later_than,
            });
        }
    }
    Ok(unchanged)
}
