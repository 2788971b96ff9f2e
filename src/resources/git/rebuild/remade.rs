//! A git folder that one action deleted and made again, of which only the files that differed are on record.
//!
//! Format 1 recorded it so. What stayed the same, most often HEAD, is taken from the folder as it was next seen, which
//! makes the record whole like that of any other rebuild.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::super::layout::Role;
use super::disk::OwnFiles;
use super::history::{Files, change_of, links_of};
use crate::model::{ActionId, Change, Link, State, Subject, sort_links};
use crate::resources::{Asked, Judge};

/// Where refs are kept. One that came later would hide what the old repository had under that name.
const OF_REFS: [&str; 4] = ["refs", "packed-refs", "reftable", "logs/refs/stash"];

pub(super) fn complete_records(judge: &dyn Judge, links: &mut Vec<Link>) -> Result<()> {
    for (action, git_dir) in without_their_folder(links).into_iter().rev() {
        let unchanged = unchanged_files(judge, links, &git_dir, action)?;
        if unchanged.is_empty() {
            continue;
        }
        for (path, state) in unchanged {
            let change = Change::new(Subject::Path(path), state.clone(), state);
            links.push(Link::new(action, change));
        }
        links.sort_by_key(|link| Reverse(link.action));
        sort_links(links);
    }
    Ok(())
}

/// Each action that took objects from a git folder which is not in its record, with that folder.
fn without_their_folder(links: &[Link]) -> BTreeSet<(ActionId, PathBuf)> {
    let mut found = BTreeSet::new();
    for link in links {
        if let Subject::Pruned(path) = &link.change.subject
            && let Some(git_dir) = path.ancestors().find(|above| above.ends_with(".git"))
            && Role::within(git_dir, path) == Role::Object
            && change_of(links, git_dir, link.action).is_none()
        {
            found.insert((link.action, git_dir.to_owned()));
        }
    }
    found
}

/// The git folder and its state files as an action found them, as far as its record has them.
fn found_by(links: &[Link], git_dir: &Path, action: ActionId) -> Files {
    let own = links.iter().filter(|link| link.action == action);
    let entry = |link: &Link| match &link.change.subject {
        Subject::Path(path) if path == git_dir || Role::within(git_dir, path) == Role::State => {
            Some((path.clone(), link.change.before.clone()))
        }
        _ => None,
    };
    own.filter_map(entry).collect()
}

/// Empty if the action changed no state file, or what it left cannot be told.
fn unchanged_files(
    judge: &dyn Judge,
    links: &[Link],
    git_dir: &Path,
    action: ActionId,
) -> Result<Files> {
    let changed = found_by(links, git_dir, action);
    let ended_at = judge.store().journal().action(action)?.ended_at;
    let Some(ended_at) = ended_at.filter(|_| !changed.is_empty()) else {
        return Ok(Files::new());
    };
    let mut files = next_seen(judge, links, git_dir, action);
    files.retain(|path, state| !state.is_absent() && !changed.contains_key(path));
    let is_later_ref = |path: &PathBuf, state: &mut State| {
        let file = state.node().filter(|node| node.is_file());
        file.is_some_and(|file| file.stamp.mtime / 1_000_000 > ended_at.as_millis())
            && (OF_REFS.iter()).any(|name| path.starts_with(git_dir.join(name)))
    };
    let later: Files = files.extract_if(.., is_later_ref).collect();
    // A ref that seems to be the action's may have been in the packed list of that time.
    let is_new_ref = |(path, state): (&PathBuf, &State)| {
        state.is_absent() && path.starts_with(git_dir.join("refs"))
    };
    let is_unclear =
        later.contains_key(&git_dir.join("packed-refs")) && changed.iter().any(is_new_ref);
    let head = git_dir.join("HEAD");
    let has_head = files.contains_key(&head) || changed.contains_key(&head);
    if is_unclear || !has_head || !files.get(git_dir).is_some_and(State::is_folder) {
        files.clear();
    }
    Ok(files)
}

/// The git folder and its state files before the next rebuild, or else as they are now.
fn next_seen(judge: &dyn Judge, links: &[Link], git_dir: &Path, action: ActionId) -> Files {
    let of_folder = links_of(links, &Subject::Path(git_dir.to_owned()));
    if let Some(next) = of_folder.iter().rfind(|link| link.action > action) {
        return found_by(links, git_dir, next.action);
    }
    let mut paths = OwnFiles::of(git_dir).state;
    paths.push(git_dir.to_owned());
    let subjects: Vec<Subject> = paths.iter().cloned().map(Subject::Path).collect();
    let unknown = |subject| Asked {
        subject,
        known: Vec::new(),
    };
    let seen = judge.look(&subjects.iter().map(unknown).collect::<Vec<_>>());
    let states = seen.into_iter().map(|seen| seen.unwrap_or(State::Absent));
    paths.into_iter().zip(states).collect()
}
