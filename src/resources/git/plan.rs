//! The steps of a repository, and the rules that keep it sound when its refs are restored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::write::objects_wanted_by;
use crate::model::{GapCause, Link, Step, Subject, Verdict, chains, raw_path};
use crate::resources::Judge;
use crate::store::Store;

/// Takes the links of refs, stash entries, index entries and pruned files out of `links`, and gives their steps.
pub(super) fn steps(judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
    let is_own = |link: &mut Link| link.change.subject.is_part_of_a_repository();
    let own: Vec<Link> = links.extract_if(.., is_own).collect();
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let returning = returning_git_dirs(links);
    let mut steps = judge.steps(&own)?;
    for (step, chain) in steps.iter_mut().zip(chains(&own)) {
        let is_returning = |git_dir: &Path| returning.contains(git_dir);
        // A repository that this plan restores will be as it was left. Git checks that before it writes.
        if matches!(step.verdict, Verdict::Blocked(_))
            && step.subject.git_dir().is_some_and(is_returning)
        {
            *step = judge.step(chain, Ok(chain[0].change.after.clone()))?;
        }
    }
    let rescues = rescue_objects(judge.store(), &mut steps, &own)?;
    steps.extend(judge.steps(&rescues)?);
    drop_useless_pruned_files(&mut steps, &returning);
    Ok(steps)
}

/// The git folders whose HEAD the plan puts back.
fn returning_git_dirs(links: &[Link]) -> BTreeSet<PathBuf> {
    let newest = chains(links).map(|chain| &chain[0].change);
    newest
        .filter(|change| change.after.is_absent())
        .filter_map(|change| change.subject.file().filter(|path| is_head_file(path)))
        .map(|head| raw_path::parent(head).to_owned())
        .collect()
}

fn is_head_file(path: &Path) -> bool {
    raw_path::bytes(path).ends_with(b"/HEAD")
}

/// Finds the objects that later actions pruned, if the refs that are coming back need any. What none can supply is lost.
fn rescue_objects(store: &Store, steps: &mut [Step], links: &[Link]) -> Result<Vec<Link>> {
    let mut by_git_dir: BTreeMap<PathBuf, Vec<&mut Step>> = BTreeMap::new();
    for step in steps.iter_mut().filter(|step| step.writes()) {
        if let Some(git_dir) = step.subject.git_dir() {
            by_git_dir.entry(git_dir.to_owned()).or_default().push(step);
        }
    }
    let first_action = links.iter().map(|link| link.action).min();
    let since = first_action.unwrap_or_default().previous();
    let is_selected = |subject: &Subject| {
        let place = links.binary_search_by(|link| link.change.subject.cmp(subject));
        place.is_ok()
    };
    let mut rescues = BTreeMap::new();
    for (git_dir, mut steps) in by_git_dir {
        let git = Git::unhurried(store.settings, &git_dir);
        let Some(common_dir) = git.common_dir() else {
            continue;
        };
        let wanted: Vec<&[u8]> = steps
            .iter()
            .flat_map(|step| objects_wanted_by(step))
            .collect();
        if git.has_objects(&wanted) {
            continue;
        }
        let objects = common_dir.join("objects");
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
        let wanted = objects_wanted_by(step);
        if wanted.iter().any(|id| missing.contains(*id)) {
            step.verdict = Verdict::Lost(GapCause::Pruned);
        }
    }
}

/// Objects without their repository would make a broken `.git`, and the log of a lost branch would name missing objects.
fn drop_useless_pruned_files(steps: &mut Vec<Step>, returning: &BTreeSet<PathBuf>) {
    let is_lost = |step: &Step| step.verdict == Verdict::Lost(GapCause::Pruned);
    let has_lost_ref = steps.iter().any(is_lost);
    let is_git_dir = |folder: &Path| returning.contains(folder) || folder.join("HEAD").is_file();
    steps.retain(|step| match &step.subject {
        Subject::Pruned(path) => !has_lost_ref && path.ancestors().skip(1).any(is_git_dir),
        _ => true,
    });
}

pub(super) fn reconcile(judge: &dyn Judge, steps: &mut Vec<Step>) {
    if steps.iter().any(|step| step.subject.git_dir().is_some()) {
        drop_refs_of_leaving_repositories(steps);
        spare_branches_in_use(judge, steps);
    }
}

/// A repository that goes takes its refs with it.
fn drop_refs_of_leaving_repositories(steps: &mut Vec<Step>) {
    let leaving: BTreeSet<PathBuf> = steps
        .iter()
        .filter(|step| step.writes() && step.now.is_folder() && step.target.is_absent())
        .filter_map(|step| Some(step.subject.file()?.to_owned()))
        .collect();
    steps.retain(|step| {
        let git_dir = step.subject.git_dir();
        git_dir.is_none_or(|git_dir| !leaving.contains(git_dir))
    });
}

/// A branch that stays checked out is not removed unasked.
fn spare_branches_in_use(judge: &dyn Judge, steps: &mut [Step]) {
    let is_head = |subject: &Subject| match subject {
        Subject::Ref { name, .. } => name == "HEAD",
        _ => subject.file().is_some_and(is_head_file),
    };
    let moves_head = |step: &Step| step.writes() && is_head(&step.subject);
    if steps.iter().any(moves_head) {
        return;
    }
    for step in steps {
        if let Subject::Ref { git_dir, name } = &step.subject
            && step.verdict == Verdict::Restore
            && step.target.is_absent()
            && name.starts_with(b"refs/heads/")
            && Git::unhurried(judge.store().settings, git_dir).is_in_use(name)
        {
            step.verdict = judge.in_the_way(&step.subject);
        }
    }
}
