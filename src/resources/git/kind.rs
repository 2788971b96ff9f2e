//! Repositories as a kind of resource.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::layout::work_tree_of_state_file;
use super::{Git, Reading, Repository, config, files, harm, plan, read, refs, write};
use crate::disk;
use crate::model::{
    Action, Blocked, Change, Gap, GapCause, Hash, Link, Seen, State, Step, Subject,
};
use crate::resources::subjects::label_of_path;
use crate::resources::{
    Asked, Capture, Compared, Found, Judge, MergeOfBytes, Readings, ResourceKind, ShownAs, Stage,
    Whereabouts, Written,
};
use crate::risk::Risk;
use crate::store::Store;
use crate::text::{visible_bytes, visible_path};

/// Reading a repository for the first time takes several runs of git. Any more are saved as plain files.
const MOST_REPOSITORIES: usize = 32;
const SHORT_ID: usize = 8;

pub(in crate::resources) struct Repositories;

impl ResourceKind for Repositories {
    fn owns(&self, subject: &Subject) -> bool {
        subject.git_dir().is_some()
    }

    fn whereabouts(&self) -> Whereabouts {
        Whereabouts::Files
    }

    fn is_at_risk(&self, risk: &Risk) -> bool {
        !risk.repositories.is_empty()
    }

    fn read_before(
        &self,
        capture: &mut Capture,
        risk: &Risk,
        stage: Stage,
        before: &mut Readings,
    ) -> Result<()> {
        let mut repositories = std::mem::take(&mut capture.repositories);
        repositories.extend(match stage {
            Stage::BeforeProject => written_by_hand(risk),
            Stage::AfterProject => other_worktrees(risk, before),
        });
        for repository in repositories {
            let is_named = stage == Stage::BeforeProject;
            let known = &mut before.repositories;
            let is_new = known.iter().all(|known| known.repository != repository);
            let has_time = is_named || !capture.time_left().is_zero();
            if !is_new || !has_time || known.len() >= MOST_REPOSITORIES {
                continue;
            }
            let reading = read_one(capture, &repository)?;
            // The files of a git folder inside the project are saved anyway, refs and index among them.
            let is_saved_as_files = repository.common_dir.starts_with(&repository.work_tree);
            if reading.is_none() && is_named && !is_saved_as_files {
                Gap::note(capture.gaps, GapCause::GitFailed, || {
                    visible_path(&repository.work_tree).into_owned()
                });
            }
            known.extend(reading);
        }
        Ok(())
    }

    fn read_after(
        &self,
        capture: &mut Capture,
        before: &Readings,
        after: &mut Readings,
    ) -> Result<()> {
        for Reading { repository, .. } in &before.repositories {
            if repository.exists() && !capture.time_left().is_zero() {
                after.repositories.extend(read_one(capture, repository)?);
            }
        }
        Ok(())
    }

    fn add_changes(&self, compared: &Compared, found: &mut Vec<Found>) -> Result<()> {
        let mut pairs = Vec::new();
        for old in &compared.before.repositories {
            let mut later = compared.after.repositories.iter();
            let new = later.find(|new| new.repository == old.repository);
            pairs.extend(new.map(|new| (old, new)));
        }
        let read: Vec<_> = pairs.iter().map(|(old, _)| &old.repository).collect();
        let rebuilt = files::sort_out(compared, &read, found)?;
        pairs.retain(|(Reading { repository, .. }, _)| {
            !rebuilt.contains(&repository.git_dir) && !rebuilt.contains(&repository.common_dir)
        });
        for (old, new) in pairs {
            for change in old.changes(new, compared.store.contents())? {
                found.push(Found {
                    no_later_than: read::changed_no_later_than(&change.subject),
                    change,
                });
            }
        }
        Ok(())
    }

    fn listings(&self, readings: &Readings) -> Vec<Hash> {
        let repositories = readings.repositories.iter();
        repositories.flat_map(Reading::listings).collect()
    }

    fn destroys(&self, store: &Store, action: &Action, change: &Change) -> bool {
        harm::destroys(store.settings(), action, change)
    }

    fn now(&self, store: &Store, asked: &[&Asked]) -> Vec<Seen> {
        let subjects: Vec<&Subject> = asked.iter().map(|asked| asked.subject).collect();
        for_each_git_dir(&subjects, |git_dir, places| {
            let subjects: Vec<_> = places.iter().map(|at| subjects[*at]).collect();
            let states = if git_dir.is_dir() {
                Git::unhurried(store.settings(), git_dir).states_of(&subjects)
            } else {
                Err(anyhow::anyhow!("the repository is gone"))
            };
            match states {
                Ok(states) => states.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(Blocked::Unreachable(format!("{error:#}"))); places.len()],
            }
        })
    }

    fn is_same(&self, subject: &Subject, one: &State, other: &State) -> bool {
        refs::is_same(subject, one, other)
    }

    fn merge_of_file(&self, path: &Path) -> Option<MergeOfBytes> {
        config::is_config(path).then_some(config::merge_config)
    }

    fn plan(&self, judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
        plan::steps(judge, links)
    }

    fn reconcile(&self, judge: &dyn Judge, steps: &mut Vec<Step>) {
        plan::reconcile(judge, steps);
    }

    fn prepare(&self, _store: &Store, steps: &[&Step]) -> Result<()> {
        write::wait_for_locks(steps)
    }

    fn write(&self, store: &Store, steps: &[&Step]) -> Vec<Written> {
        let subjects: Vec<&Subject> = steps.iter().map(|step| &step.subject).collect();
        for_each_git_dir(&subjects, |git_dir, places| {
            let steps: Vec<_> = places.iter().map(|at| steps[*at]).collect();
            Git::for_writing(store.settings(), git_dir).write(&steps)
        })
    }

    fn label(&self, subject: &Subject, base: &Path) -> String {
        let name = match subject {
            Subject::Staged { path, .. } => {
                return format!("git index: {}", label_of_path(path, base));
            }
            Subject::Stash { commit, .. } => {
                let short_id = &commit[..commit.len().min(SHORT_ID)];
                format!("git stash {}", visible_bytes(short_id))
            }
            Subject::Ref { name, .. } => label_of_ref(name),
            _ => String::new(),
        };
        match subject.git_dir() {
            Some(git_dir) if git_dir.parent() != Some(base) => {
                format!("{name} in {}", label_of_path(git_dir, base))
            }
            _ => name,
        }
    }

    fn json_name(&self, subject: &Subject) -> &'static str {
        match subject {
            Subject::Stash { .. } => "git_stash",
            Subject::Staged { .. } => "git_index",
            _ => "git_ref",
        }
    }

    fn shown_as(&self, _subject: &Subject) -> ShownAs {
        ShownAs::Value
    }
}

/// The repositories whose state files the command names, as in `rm .git/index`.
fn written_by_hand(risk: &Risk) -> Vec<Repository> {
    let paths = risk.targets.iter().map(|target| &target.path);
    let work_trees: BTreeSet<&Path> = paths.filter_map(|it| work_tree_of_state_file(it)).collect();
    let at = |work_tree| Repository::at(&disk::resolve(work_tree));
    work_trees.into_iter().filter_map(at).collect()
}

/// An opaque command may commit in any worktree of the project.
fn other_worktrees(risk: &Risk, before: &Readings) -> Vec<Repository> {
    if risk.projects.is_empty() {
        return Vec::new();
    }
    let read = before.repositories.iter().map(|it| &it.repository);
    read.flat_map(Repository::other_worktrees).collect()
}

fn read_one(capture: &Capture, repository: &Repository) -> Result<Option<Reading>> {
    let settings = capture.store.settings();
    let git = Git::new(settings, &repository.git_dir, capture.time_for_a_read());
    Reading::of(capture.store, &git, repository)
}

fn label_of_ref(name: &[u8]) -> String {
    if let Some(branch) = name.strip_prefix(b"refs/heads/") {
        format!("git branch {}", visible_bytes(branch))
    } else if let Some(tag) = name.strip_prefix(b"refs/tags/") {
        format!("git tag {}", visible_bytes(tag))
    } else {
        format!("git {}", visible_bytes(name))
    }
}

/// Asks once for each git folder, with the places of its subjects, and gives the answers in the order of `subjects`.
fn for_each_git_dir<T>(subjects: &[&Subject], ask: impl Fn(&Path, &[usize]) -> Vec<T>) -> Vec<T> {
    let mut places: BTreeMap<Option<&Path>, Vec<usize>> = BTreeMap::new();
    for (at, subject) in subjects.iter().enumerate() {
        places.entry(subject.git_dir()).or_default().push(at);
    }
    let mut answers = BTreeMap::new();
    for (git_dir, places) in places {
        let some = ask(git_dir.unwrap_or(Path::new("")), &places);
        answers.extend(places.into_iter().zip(some));
    }
    answers.into_values().collect()
}
