//! Whose commit or worktree it is. Taking one back drops work that looks safe to whoever made it, so a command is not
//! credited with one on a guess.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Git, SYMBOLIC};
use crate::model::{Change, ChangeKind, Doubt, Node, Origin, Subject, raw_path};
use crate::settings::Settings;

/// This runs in a hook.
const PATIENCE: Duration = Duration::from_secs(2);

/// The files of which git writes at least one when it changes the subject. None for what is not part of a repository.
pub(crate) fn files_written_for(subject: &Subject) -> Vec<PathBuf> {
    let (git_dir, name) = match subject {
        Subject::Ref { git_dir, name } => (git_dir, raw_path::from_bytes(name)),
        Subject::Stash { git_dir, .. } => (git_dir, Path::new("refs/stash")),
        Subject::Staged { git_dir, .. } => return vec![git_dir.join("index")],
        _ => return Vec::new(),
    };
    let file = git_dir.join(name);
    let mut files = vec![git_dir.join("reftable/tables.list")];
    // A commit locks HEAD without changing it. Any other ref may be packed, and then only its lock shows.
    if name != "HEAD" {
        files.push(raw_path::with_suffix(&file, ".lock"));
    }
    files.push(file);
    files
}

/// Marks as uncertain each commit and worktree that is only inferred to be the command's, with its files.
pub(crate) fn doubt_commits_and_worktrees(settings: &Settings, changes: &mut [Change]) {
    let is_guess = |change: &Change| change.origin == Origin::Inferred && !change.named;
    let guesses = || changes.iter().filter(|change| is_guess(change));
    let made: HashSet<&Path> = guesses().filter_map(made_path).collect();
    let is_in_an_old_repository =
        |change: &&Change| (change.subject.git_dir()).is_some_and(|it| !made.contains(it));
    let has_commit = (guesses().filter(is_in_an_old_repository))
        .any(|change| leads_to_a_new_commit(settings, change));
    let worktrees: Vec<PathBuf> = guesses().filter_map(new_worktree).collect();
    if !has_commit && worktrees.is_empty() {
        return;
    }
    let committed: HashSet<PathBuf> = (guesses().filter(|_| has_commit))
        .filter_map(staged_path)
        .map(Path::to_owned)
        .collect();
    let is_part_of_it = |path: &Path| {
        committed.contains(path)
            || is_about_a_worktree(path)
            || worktrees.iter().any(|tree| path.starts_with(tree))
    };
    for change in changes.iter_mut().filter(|change| is_guess(change)) {
        if change.subject.git_dir().is_some() || change.subject.file().is_some_and(is_part_of_it) {
            change.origin = Origin::Uncertain(Doubt::Commit);
        }
    }
}

/// A command that merely reads the status rewrites the index. An entry goes with its file, or with the commit.
pub(crate) fn settle_index_entries(changes: &mut [Change]) {
    let files_from = |origin: Origin| -> HashSet<PathBuf> {
        let theirs = changes.iter().filter(|change| change.origin == origin);
        theirs
            .filter_map(|change| Some(change.subject.file()?.to_owned()))
            .collect()
    };
    let is_others_ref = |change: &Change| {
        change.origin == Origin::Others && matches!(change.subject, Subject::Ref { .. })
    };
    let have_others_committed = changes.iter().any(is_others_ref);
    let others_files = files_from(Origin::Others);
    if !have_others_committed && others_files.is_empty() {
        return;
    }
    for change in changes.iter_mut().filter(|it| it.origin == Origin::Seen) {
        if staged_path(change).is_some_and(|it| have_others_committed || others_files.contains(it))
        {
            change.origin = Origin::Others;
        }
    }
}

fn staged_path(change: &Change) -> Option<&Path> {
    change.subject.git_dir().and(change.subject.path())
}

fn made_path(change: &Change) -> Option<&Path> {
    (change.subject.file()).filter(|_| change.kind() == ChangeKind::Created)
}

/// A linked worktree has a file for its `.git`.
fn new_worktree(change: &Change) -> Option<PathBuf> {
    let path = made_path(change).filter(|path| path.ends_with(".git"))?;
    let is_linked = change.after.node().is_some_and(Node::is_file);
    is_linked.then(|| raw_path::parent(path).to_owned())
}

fn is_about_a_worktree(path: &Path) -> bool {
    path.ancestors().any(|it| it.ends_with(".git/worktrees"))
}

/// A branch that only went back to where it had been has lost commits, not gained any.
fn leads_to_a_new_commit(settings: &Settings, change: &Change) -> bool {
    let Subject::Ref { git_dir, name } = &change.subject else {
        return false;
    };
    let is_a_branch = name == "HEAD" || name.starts_with(b"refs/heads/");
    match (change.before.value(), change.after.value()) {
        (_, None) => false,
        (_, Some(new)) if !is_a_branch || new.starts_with(SYMBOLIC) => false,
        (Some(old), Some(_)) if old.starts_with(SYMBOLIC) => false,
        (Some(old), Some(new)) => !Git::new(settings, git_dir, PATIENCE).is_ancestor(new, old),
        (None, Some(_)) => true,
    }
}
