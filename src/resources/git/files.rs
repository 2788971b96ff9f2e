//! What a changed file inside a git folder amounts to.
//!
//! A git folder that came or went is plain files. In one that stayed, refs and the index are recorded as what they
//! mean, not as the files that hold them, and objects are only ever put back.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Repository;
use crate::model::{Body, Change, Subject, raw_path};
use crate::resources::Found;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Path,
    Pruned,
    /// Not recorded.
    GitsOwn,
}

/// Rewritten by git in passing, or recorded through the repository's state.
const STATE_FILES: [&str; 15] = [
    "HEAD",
    "index",
    "packed-refs",
    "refs",
    "reftable",
    "logs",
    "FETCH_HEAD",
    "ORIG_HEAD",
    "COMMIT_EDITMSG",
    "AUTO_MERGE",
    "gc.pid",
    "gc.log",
    "info/refs",
    "rr-cache",
    "fsmonitor--daemon",
];

pub(crate) fn is_inside_git_dir(path: &Path) -> bool {
    let path = raw_path::bytes(path);
    memchr::memchr_iter(b'.', path).any(|dot| dot > 0 && path[dot - 1..].starts_with(b"/.git/"))
}

/// Drops the changes that are git's own business, and marks what it pruned.
/// `understood` are the repositories whose state was read both before and after.
pub(super) fn sort_out(found: &mut Vec<Found>, understood: &[&Repository]) {
    let came_or_went = |path: &Path| {
        Found::position(found, path).is_some_and(|at| {
            found[at].change.before.is_folder() != found[at].change.after.is_folder()
        })
    };
    let fate = |Found { change, .. }: &Found| match change.subject.file() {
        Some(path) => fate_of(path, change, understood, came_or_went),
        None => Fate::Path,
    };
    let mut fates = found.iter().map(fate).collect::<Vec<_>>().into_iter();
    found.retain_mut(|Found { change, .. }| {
        let fate = fates.next();
        if let (Some(Fate::Pruned), Subject::Path(path)) = (fate, &change.subject) {
            change.subject = Subject::Pruned(path.clone());
        }
        fate != Some(Fate::GitsOwn)
    });
}

fn fate_of(
    path: &Path,
    change: &Change,
    understood: &[&Repository],
    came_or_went: impl Fn(&Path) -> bool,
) -> Fate {
    let is_understood = |folder: &Path| {
        understood
            .iter()
            .any(|known| known.git_dir == folder || known.common_dir == folder)
    };
    let is_git_dir = |folder: &Path| folder.ends_with(".git") || is_understood(folder);
    let may_be_inside = is_inside_git_dir(path)
        || understood
            .iter()
            .any(|known| path.starts_with(&known.common_dir));
    let Some(git_dir) = path
        .ancestors()
        .skip(1)
        .take_while(|_| may_be_inside)
        .find(|above| is_git_dir(above))
    else {
        return Fate::Path;
    };
    let mut inside = path.strip_prefix(git_dir).unwrap_or(path);
    if let Some(name) = inside
        .strip_prefix("worktrees")
        .ok()
        .and_then(|rest| rest.iter().next())
    {
        let worktree = git_dir.join("worktrees").join(name);
        if came_or_went(&worktree) {
            return Fate::Path;
        }
        inside = path.strip_prefix(worktree).unwrap_or(inside);
    }
    if came_or_went(git_dir) {
        Fate::Path
    } else {
        fate_inside(inside, change, is_understood(git_dir))
    }
}

fn fate_inside(inside: &Path, change: &Change, is_understood: bool) -> Fate {
    let name = inside.file_name().unwrap_or_default().as_bytes();
    let saved_file = change
        .before
        .node()
        .filter(|node| node.is_file() && node.unsaved().is_none());
    let was_pruned = saved_file.is_some() && change.after.is_absent();
    let in_objects = inside.starts_with("objects")
        || inside.starts_with("lfs")
        || inside.starts_with("modules") && inside.iter().any(|part| part == "objects");
    let is_derived = inside.starts_with("objects/info") && name != b"alternates"
        || name.starts_with(b"multi-pack-index")
        || name.starts_with(b"tmp_");
    match () {
        () if name.ends_with(b".lock") || is_derived => Fate::GitsOwn,
        () if in_objects && was_pruned => Fate::Pruned,
        () if in_objects => {
            let was_overwritten = saved_file.is_some_and(|node| matches!(node.body, Body::File(_)))
                && change.before.content() != change.after.content();
            let was_wrecked =
                !is_understood && !change.before.is_absent() && change.after.is_absent();
            if was_overwritten || was_wrecked {
                Fate::Path
            } else {
                Fate::GitsOwn
            }
        }
        () if !is_understood => Fate::Path,
        () if inside.starts_with("logs")
            && was_pruned
            && inside != Path::new("logs/refs/stash") =>
        {
            Fate::Pruned
        }
        () if STATE_FILES.iter().any(|own| inside.starts_with(own))
            || name.starts_with(b"sharedindex.") =>
        {
            Fate::GitsOwn
        }
        () => Fate::Path,
    }
}
