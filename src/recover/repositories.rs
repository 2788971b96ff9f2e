//! The rules that keep a repository sound when its refs are restored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::select::Link;
use super::{Request, Step, Verdict};
use crate::model::{GapCause, Subject, raw_path};
use crate::resources::git::{Git, Update};
use crate::store::Store;

impl Step {
    pub(super) fn update(&self) -> Update<'_> {
        Update {
            subject: &self.subject,
            found: &self.now,
            wanted: &self.target,
        }
    }
}

/// Finds the objects that later actions pruned, if the refs that are coming back need any. What none can supply is lost.
pub(super) fn rescue_git_objects(
    store: &Store,
    steps: &mut [Step],
    links: &[Link],
) -> Result<Vec<Link>> {
    let git_dirs: BTreeSet<PathBuf> = steps
        .iter()
        .filter(|step| step.writes())
        .filter_map(|step| Some(step.subject.git_dir()?.to_owned()))
        .collect();
    let mut rescues = BTreeMap::new();
    for git_dir in &git_dirs {
        let git = Git::new(store.settings, git_dir, Git::UNHURRIED);
        let Some(common_dir) = git.common_dir() else {
            continue;
        };
        let is_ours = |step: &Step| step.writes() && step.subject.git_dir() == Some(git_dir);
        let wanted: Vec<_> = steps
            .iter()
            .filter(|step| is_ours(step))
            .flat_map(|step| step.update().objects())
            .collect();
        if git.has_objects(&wanted) {
            continue;
        }
        let missing = git.missing(&wanted);
        let since = links
            .iter()
            .map(|(action, _)| *action)
            .min()
            .unwrap_or_default();
        let pruned = store
            .journal()
            .pruned_from(&common_dir.join("objects"), since.previous())?;
        if pruned.is_empty() {
            let needs_missing = |step: &Step| {
                step.update()
                    .objects()
                    .iter()
                    .any(|id| missing.iter().any(|gone| gone == id))
            };
            steps
                .iter_mut()
                .filter(|step| is_ours(step) && needs_missing(step))
                .for_each(|step| step.verdict = Verdict::Lost(GapCause::Pruned));
        }
        let is_selected = |subject: &Subject| {
            links
                .binary_search_by(|(_, change)| change.subject.cmp(subject))
                .is_ok()
        };
        let deletions = pruned
            .into_iter()
            .filter(|one| one.change.after.is_absent() && !is_selected(&one.change.subject));
        rescues.extend(deletions.map(|one| (one.change.subject.clone(), (one.action, one.change))));
    }
    Ok(rescues.into_values().collect())
}

/// Objects alone, without the repository that they were in, would only make a broken `.git`.
pub(super) fn drop_pruned_without_repository(steps: &mut Vec<Step>) {
    let heads = steps
        .iter()
        .map(Step::path)
        .filter(|path| raw_path::bytes(path).ends_with(b"/HEAD"));
    let coming_back: BTreeSet<PathBuf> = heads
        .map(|head| raw_path::parent(head).to_owned())
        .collect();
    let is_git_dir = |folder: &Path| coming_back.contains(folder) || folder.join("HEAD").is_file();
    steps.retain(|step| !matches!(&step.subject, Subject::Pruned(path) if !path.ancestors().skip(1).any(is_git_dir)));
}

/// A branch that is checked out is in use, and the log of a branch that stays lost would name missing objects.
pub(super) fn keep_git_consistent(store: &Store, request: &Request, steps: &mut Vec<Step>) {
    if steps
        .iter()
        .any(|step| step.verdict == Verdict::Lost(GapCause::Pruned))
    {
        steps.retain(|step| !matches!(step.subject, Subject::Pruned(_)));
    }
    let is_head = |subject: &Subject| {
        matches!(subject, Subject::Ref { name, .. } if name == "HEAD")
            || subject
                .file()
                .is_some_and(|path| raw_path::bytes(path).ends_with(b"/HEAD"))
    };
    let moves_head = steps
        .iter()
        .any(|step| step.writes() && is_head(&step.subject));
    let removals = steps
        .iter_mut()
        .filter(|step| !moves_head && step.verdict == Verdict::Restore && step.target.is_absent());
    for step in removals {
        if let Subject::Ref { git_dir, name } = &step.subject
            && name.starts_with(b"refs/heads/")
            && Git::new(store.settings, git_dir, Git::UNHURRIED).is_in_use(name)
        {
            step.verdict = Verdict::in_the_way(request, &step.subject);
        }
    }
}
