//! Whether a repository has the objects that restored refs and index entries need, and finding those that were pruned.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::index::IndexEntry;
use super::{Git, SYMBOLIC};
use crate::disk;
use crate::model::{GapCause, Link, Step, Subject, Verdict};
use crate::store::Store;

/// The objects that a step's target names.
fn wanted_by(step: &Step) -> Vec<&[u8]> {
    let Some(value) = step.target.value() else {
        return Vec::new();
    };
    match &step.subject {
        Subject::Stash { commit, .. } => vec![commit],
        Subject::Staged { .. } => IndexEntry::all_in(value)
            .filter_map(|entry| entry.object())
            .collect(),
        _ if value.starts_with(SYMBOLIC) => Vec::new(),
        _ => vec![value],
    }
}

/// The deletions of objects by later actions, if the steps need any objects. A step that nothing can supply is lost.
pub(super) fn rescue(store: &Store, steps: &mut [Step], selected: &[Link]) -> Result<Vec<Link>> {
    let mut by_git_dir: BTreeMap<PathBuf, Vec<&mut Step>> = BTreeMap::new();
    for step in steps.iter_mut().filter(|step| step.writes()) {
        if let Some(git_dir) = step.subject.git_dir() {
            by_git_dir.entry(git_dir.to_owned()).or_default().push(step);
        }
    }
    let first_action = selected.iter().map(|link| link.action).min();
    let since = first_action.unwrap_or_default().previous();
    let is_selected = |subject: &Subject| {
        let place = selected.binary_search_by(|link| link.change.subject.cmp(subject));
        place.is_ok()
    };
    let mut rescues = BTreeMap::new();
    for (git_dir, mut steps) in by_git_dir {
        let git = Git::unhurried(store.settings(), &git_dir);
        let Some(common_dir) = git.common_dir() else {
            continue;
        };
        let objects = common_dir.join("objects");
        let mut wanted: Vec<&[u8]> = steps.iter().flat_map(|step| wanted_by(step)).collect();
        if is_partial_clone(&objects) && !git.has_objects(&wanted) {
            let promised = git.promised();
            wanted.retain(|id| !promised.contains(*id));
        }
        if git.has_objects(&wanted) {
            continue;
        }
        let pruned = store.journal().pruned_from(&objects, since)?;
        if pruned.is_empty() {
            let missing = git.missing(&wanted);
            mark_as_lost(&mut steps, &missing);
        }
        for one in pruned {
            if one.change.after.is_absent() && !is_selected(&one.change.subject) {
                let link = Link::new(one.action, one.change);
                rescues.insert(link.change.subject.clone(), link);
            }
        }
    }
    Ok(rescues.into_values().collect())
}

fn mark_as_lost(steps: &mut [&mut Step], missing: &BTreeSet<Vec<u8>>) {
    for step in steps {
        if wanted_by(step).iter().any(|id| missing.contains(*id)) {
            step.verdict = Verdict::Lost(GapCause::Pruned);
        }
    }
}

fn is_partial_clone(objects: &Path) -> bool {
    disk::entries_in(&objects.join("pack"))
        .any(|pack| pack.path().extension().is_some_and(|it| it == "promisor"))
}

fn one_to_a_line(ids: &[&[u8]]) -> Vec<u8> {
    ids.iter().flat_map(|id| [*id, b"\n"].concat()).collect()
}

impl Git<'_> {
    /// Whether these objects, and all that they lead to, are in the repository. A partial clone needs only what it made itself.
    fn has_objects(&self, ids: &[&[u8]]) -> bool {
        let arguments = [
            "rev-list",
            "--exclude-promisor-objects",
            "--objects",
            "--quiet",
            "--stdin",
            "--not",
            "--branches",
            "--tags",
        ];
        ids.is_empty() || self.run(&arguments, &one_to_a_line(ids)).is_ok()
    }

    /// Those of `ids` that are not in the repository.
    fn missing(&self, ids: &[&[u8]]) -> BTreeSet<Vec<u8>> {
        let answers = self.run(&["cat-file", "--batch-check"], &one_to_a_line(ids));
        let answers = answers.unwrap_or_default();
        let missing = answers
            .lines()
            .filter_map(|it| it.strip_suffix(b" missing"));
        missing.map(<[u8]>::to_vec).collect()
    }

    /// The objects of a partial clone's history that it has not fetched yet.
    fn promised(&self) -> BTreeSet<Vec<u8>> {
        let arguments = [
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=print",
            "--all",
            "--reflog",
        ];
        let answers = self.run(&arguments, b"").unwrap_or_default();
        let promised = answers.lines().filter_map(|it| it.strip_prefix(b"?"));
        promised.map(<[u8]>::to_vec).collect()
    }
}
