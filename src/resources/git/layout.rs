//! What each file inside a git folder is for.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::model::raw_path;

/// They hold the refs, the stash and the index, or git rewrites them in passing.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Its bytes say little: git holds the same refs and index in ever different files.
    State,
    /// Objects, which git adds and repacks as it likes.
    Object,
    /// What git works out from the objects, and can do without.
    Derived,
    /// Git is changing the file beside it.
    Lock,
    /// A file like any other, such as `config` or a hook. Also all of a git folder within this one.
    Plain,
}

impl Role {
    /// `inside` is relative to the git folder.
    pub(super) fn of(inside: &Path) -> Self {
        let name = inside.file_name().unwrap_or_default().as_bytes();
        if inside.starts_with("worktrees") || inside.starts_with("modules") {
            Self::Plain
        } else if name.ends_with(b".lock") {
            Self::Lock
        } else if inside.starts_with("objects") || inside.starts_with("lfs") {
            let is_derived = inside.starts_with("objects/info") && name != b"alternates"
                || name.starts_with(b"multi-pack-index")
                || name.starts_with(b"tmp_");
            if is_derived {
                Self::Derived
            } else {
                Self::Object
            }
        } else if STATE_FILES.iter().any(|state| inside.starts_with(state))
            || name.starts_with(b"sharedindex.")
            // `git gc` makes this folder for `info/refs`. What else is in it is plain.
            || inside == Path::new("info")
        {
            Self::State
        } else {
            Self::Plain
        }
    }

    /// The role of `path` in `git_dir`. What is not inside it is plain.
    pub(super) fn within(git_dir: &Path, path: &Path) -> Self {
        path.strip_prefix(git_dir).map_or(Self::Plain, Self::of)
    }
}

pub(crate) fn is_inside_git_dir(path: &Path) -> bool {
    let path = raw_path::bytes(path);
    memchr::memchr_iter(b'.', path).any(|dot| dot > 0 && path[dot - 1..].starts_with(b"/.git/"))
}

/// The work tree whose refs, stash or index this file helps to hold.
pub(super) fn work_tree_of_state_file(path: &Path) -> Option<&Path> {
    if !is_inside_git_dir(path) {
        return None;
    }
    let git_dir = path.ancestors().find(|above| above.ends_with(".git"))?;
    let is_state = Role::within(git_dir, path) == Role::State;
    git_dir.parent().filter(|_| is_state)
}

/// The folder of a file that is named HEAD.
pub(super) fn folder_of_head(path: &Path) -> Option<&Path> {
    let is_head = raw_path::bytes(path).ends_with(b"/HEAD");
    is_head.then(|| raw_path::parent(path))
}

/// The git folder that a linked worktree's own git folder is in.
pub(super) fn owner_of_worktree(git_dir: &Path) -> Option<&Path> {
    let list = git_dir
        .parent()
        .filter(|list| list.ends_with("worktrees"))?;
    list.parent().filter(|_| !git_dir.ends_with(".git"))
}
