//! The steps of repositories, and the rules that keep a repository sound when its refs are restored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::BString;

use super::config::{Format, is_config};
use super::layout::folder_of_head;
use super::{Git, Repository, index, objects, rebuild};
use crate::model::{
    Blocked, Chain, GapCause, Link, Seen, State, Stays, Step, Subject, Verdict, chains,
};
use crate::resources::{Asked, Judge};
use crate::store::Store;

/// Takes the links of refs, stash entries, index entries and git's own files out of `links`, and gives their steps.
pub(super) fn steps(judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
    let mut steps = rebuild::steps(judge, links)?;
    let is_own = |link: &mut Link| link.change.subject.is_part_of_a_repository();
    let own: Vec<Link> = links.extract_if(.., is_own).collect();
    if !own.is_empty() {
        let returning = returning_git_dirs(links, &steps);
        steps.extend(steps_in_place(judge, &own, &returning)?);
    }
    Ok(steps)
}

/// The git folders whose HEAD the plan puts back as a file.
fn returning_git_dirs(links: &[Link], steps: &[Step]) -> BTreeSet<PathBuf> {
    let newest = chains(links).map(|chain| &chain[0].change);
    let deleted = newest.filter(|change| change.after.is_absent());
    let written = steps.iter().filter(|step| step.writes());
    let subjects = deleted
        .map(|change| &change.subject)
        .chain(written.map(|step| &step.subject));
    subjects
        .filter_map(|subject| Some(folder_of_head(subject.file()?)?.to_owned()))
        .collect()
}

/// The steps for repositories that the plan does not rebuild.
fn steps_in_place(
    judge: &dyn Judge,
    links: &[Link],
    returning: &BTreeSet<PathBuf>,
) -> Result<Vec<Step>> {
    let asked: Vec<Asked> = chains(links).map(Asked::of_chain).collect();
    let mut steps = Vec::new();
    for (chain, seen) in chains(links).zip(judge.look(&asked)) {
        steps.push(step_in_place(judge, chain, seen, returning)?);
    }
    let rescues = objects::rescue(judge.store(), &mut steps, links)?;
    steps.extend(judge.steps(&rescues)?);
    drop_useless_pruned_files(&mut steps, returning);
    Ok(steps)
}

fn step_in_place(
    judge: &dyn Judge,
    chain: &Chain,
    seen: Seen,
    returning: &BTreeSet<PathBuf>,
) -> Result<Step> {
    let newest = &chain[0].change;
    let git_dir = newest.subject.git_dir();
    match seen {
        // A repository that this plan mends will be as it was left. Git checks that before it writes.
        Err(_) if git_dir.is_some_and(|git_dir| returning.contains(git_dir)) => {
            judge.step(chain, Ok(newest.after.clone()))
        }
        Ok(now) if index::only_adds_intent(chain, &now) => {
            let mut chain = chain.to_vec();
            chain[0].change.after = now.clone();
            judge.step(&chain, Ok(now))
        }
        seen => judge.step(chain, seen),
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
    let heads = steps
        .iter()
        .filter_map(|step| folder_of_head(step.subject.file()?));
    let rewritten: BTreeSet<PathBuf> = heads.map(Path::to_owned).collect();
    for git_dir in &rewritten {
        keep_whole_if_staying(git_dir, steps);
    }
    keep_links_to_staying_git_dirs(steps);
    drop_refs_of_leaving_repositories(&rewritten, steps);
    refuse_lone_changes_of_format(judge.store(), &rewritten, steps);
    spare_branches_in_use(judge, &rewritten, steps);
}

/// The step of a path. `steps` are in the order of their subjects.
fn position(steps: &[Step], path: &Path) -> Option<usize> {
    let subject = Subject::Path(path.to_owned());
    steps.binary_search_by(|it| it.subject.cmp(&subject)).ok()
}

/// Whether a folder that was to go does not.
fn fails_to_leave(steps: &[Step], folder: &Path) -> bool {
    position(steps, folder).is_some_and(|at| {
        let step = &steps[at];
        step.now.is_folder() && !step.target.is_folder() && !step.writes()
    })
}

/// A git folder that cannot be removed, as when it holds other work, is not taken apart.
fn keep_whole_if_staying(git_dir: &Path, steps: &mut Vec<Step>) {
    let is_repository = || Repository::with_git_dir(git_dir, git_dir.to_owned()).is_some();
    if !fails_to_leave(steps, git_dir) || !is_repository() {
        return;
    }
    let folder = Subject::Path(git_dir.to_owned());
    steps.retain(|step| {
        let place = step.subject.file().or(step.subject.git_dir());
        let is_inside = place.is_some_and(|place| place.starts_with(git_dir));
        !is_inside || step.subject == folder || step.conflict().is_some() && !step.writes()
    });
    if let Some(at) = position(steps, git_dir).filter(|at| steps[*at].conflict().is_none()) {
        steps[at].verdict = Verdict::Stays(Stays::RepositoryInUse);
    }
}

/// The `.git` file of a worktree or a submodule stays as long as the git folder that it names.
fn keep_links_to_staying_git_dirs(steps: &mut [Step]) {
    let is_removed = |step: &Step| step.writes() && step.target.is_absent();
    let links: Vec<PathBuf> = steps
        .iter()
        .filter(|step| is_removed(step) && !step.now.is_folder())
        .filter_map(|step| step.subject.file().filter(|path| path.ends_with(".git")))
        .map(Path::to_owned)
        .collect();
    for link in links {
        let repository = link.parent().and_then(Repository::at);
        let is_in_use = |folder: &Path| {
            let verdict = position(steps, folder).map(|at| &steps[at].verdict);
            verdict == Some(&Verdict::Stays(Stays::RepositoryInUse))
        };
        let stays = |repository: Repository| repository.git_dir.ancestors().any(is_in_use);
        if !repository.is_some_and(stays) {
            continue;
        }
        for path in link.ancestors() {
            if let Some(at) = position(steps, path).filter(|at| is_removed(&steps[*at])) {
                steps[at].verdict = Verdict::Stays(if path == link {
                    Stays::RepositoryInUse
                } else {
                    Stays::HoldsOtherWork
                });
            }
        }
    }
}

/// A repository that goes takes its refs with it. A conflict is still shown.
fn drop_refs_of_leaving_repositories(rewritten: &BTreeSet<PathBuf>, steps: &mut Vec<Step>) {
    let is_leaving = |git_dir: &&PathBuf| {
        let head = position(steps, &git_dir.join("HEAD"));
        head.is_some_and(|at| steps[at].writes() && steps[at].target.is_absent())
    };
    let leaving: BTreeSet<&Path> = rewritten
        .iter()
        .filter(is_leaving)
        .map(AsRef::as_ref)
        .collect();
    steps.retain_mut(|step| {
        if step
            .subject
            .git_dir()
            .is_none_or(|it| !leaving.contains(it))
        {
            return true;
        }
        step.target = State::Absent;
        step.conflict().is_some()
    });
}

/// A `config` that names another way of storing refs or objects than the folder's own would break the repository.
fn refuse_lone_changes_of_format(store: &Store, rewritten: &BTreeSet<PathBuf>, steps: &mut [Step]) {
    for step in steps.iter_mut().filter(|step| step.writes()) {
        let config = step.subject.file().filter(|path| is_config(path));
        let Some(git_dir) = config.and_then(Path::parent) else {
            continue;
        };
        if rewritten.contains(git_dir) || step.now.is_absent() || step.target.is_absent() {
            continue;
        }
        let wanted = match &step.made {
            Some(bytes) => Some(Format::named_in(bytes)),
            None => Format::saved_in(store, &step.target),
        };
        if wanted.is_some_and(|wanted| wanted != Format::on_disk(git_dir)) {
            let reason =
                "it would no longer say how this repository is stored, and git could not read it";
            step.verdict = Verdict::Blocked(Blocked::Unreachable(reason.to_owned()));
        }
    }
}

/// A branch that stays checked out is not removed unasked.
fn spare_branches_in_use(judge: &dyn Judge, rewritten: &BTreeSet<PathBuf>, steps: &mut [Step]) {
    let is_head = |subject: &Subject| match subject {
        Subject::Ref { name, .. } => name == "HEAD",
        _ => subject.file().and_then(folder_of_head).is_some(),
    };
    if steps.iter().any(|it| it.writes() && is_head(&it.subject)) {
        return;
    }
    let mut leaving: BTreeMap<PathBuf, BTreeSet<BString>> = BTreeMap::new();
    for step in steps.iter() {
        if let Subject::Ref { git_dir, name } = &step.subject
            && step.verdict == Verdict::Restore
            && step.target.is_absent()
            && name.starts_with(b"refs/heads/")
            && !rewritten.contains(git_dir)
        {
            leaving
                .entry(git_dir.clone())
                .or_default()
                .insert(name.clone());
        }
    }
    for (git_dir, names) in leaving {
        let git = Git::unhurried(judge.store().settings(), &git_dir);
        for name in git.branches_in_use(&names) {
            let git_dir = git_dir.clone();
            let branch = Subject::Ref { git_dir, name };
            if let Ok(at) = steps.binary_search_by(|step| step.subject.cmp(&branch)) {
                steps[at].verdict = judge.in_the_way(&branch);
            }
        }
    }
}
