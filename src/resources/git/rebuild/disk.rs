//! Git's own files in a git folder as they are now, and the steps that lead from those to others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::super::layout::Role;
use super::history::{Files, History};
use crate::disk::entries_in;
use crate::model::{Change, Link, State, Step, Subject};
use crate::resources::{Asked, Judge};

/// The files and folders in a git folder that are not plain. No link is followed.
#[derive(Default)]
pub(super) struct OwnFiles {
    pub state: Vec<PathBuf>,
    pub objects: Vec<PathBuf>,
    pub locks: Vec<PathBuf>,
}

impl OwnFiles {
    pub(super) fn of(git_dir: &Path) -> Self {
        let mut own = Self::default();
        let mut pending = vec![git_dir.to_owned()];
        pending.retain(|folder| !folder.is_symlink());
        while let Some(folder) = pending.pop() {
            for entry in entries_in(&folder) {
                let path = entry.path();
                let inside = path.strip_prefix(git_dir).unwrap_or(&path);
                let role = Role::of(inside);
                let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
                if is_folder && role != Role::Plain {
                    pending.push(path.clone());
                }
                match role {
                    Role::State => own.state.push(path),
                    Role::Object | Role::Derived => own.objects.push(path),
                    Role::Lock => own.locks.push(path),
                    Role::Plain => {}
                }
            }
        }
        own
    }
}

/// The steps that turn the files at `present` into `wanted`. None is a conflict: what these files mean is judged apart.
pub(super) fn replace(
    judge: &dyn Judge,
    history: &History,
    present: &[PathBuf],
    wanted: &Files,
) -> Result<Vec<Step>> {
    let paths: BTreeSet<&PathBuf> = present.iter().chain(wanted.keys()).collect();
    let subjects: Vec<_> = paths
        .iter()
        .map(|it| Subject::Path((*it).clone()))
        .collect();
    let asked: Vec<Asked> = paths
        .iter()
        .zip(&subjects)
        .map(|(path, subject)| Asked {
            subject,
            known: history.known_states(path),
        })
        .collect();
    let mut steps = Vec::new();
    for ((path, subject), seen) in paths.iter().zip(&subjects).zip(judge.look(&asked)) {
        let target = wanted.get(*path).cloned().unwrap_or(State::Absent);
        let now = seen.clone().unwrap_or(State::Absent);
        let change = Change::new(subject.clone(), target, now);
        steps.push(judge.step(&[Link::new(history.first_rebuild(), change)], seen)?);
    }
    Ok(steps)
}

/// The steps that put back those of `objects` that are missing, never to be removed again.
pub(super) fn put_back(judge: &dyn Judge, history: &History, objects: Files) -> Result<Vec<Step>> {
    let is_object = |path: &Path| Role::within(&history.git_dir, path) == Role::Object;
    let links: Vec<Link> = objects
        .into_iter()
        .filter(|(path, state)| is_object(path) && !state.is_folder())
        .map(|(path, state)| Change::new(Subject::Pruned(path), state, State::Absent))
        .map(|change| Link::new(history.first_rebuild(), change))
        .collect();
    judge.steps(&links)
}
