//! The file steps of a plan, found by path. A sorted list, since a map would hold a large plan twice while it is built.

use std::ops::Deref;
use std::path::Path;

use super::Step;
use crate::model::raw_path;

/// Each folder comes just before what is in it.
pub(super) struct ByPath(Vec<Step>);

impl Step {
    /// Empty if the subject is not a file or folder.
    pub(super) fn path(&self) -> &Path {
        self.subject.file().unwrap_or(Path::new(""))
    }
}

impl ByPath {
    pub(super) fn new(mut steps: Vec<Step>) -> Self {
        steps.sort_unstable_by(|one, other| {
            raw_path::compare(one.path(), other.path())
                .then_with(|| one.subject.cmp(&other.subject))
        });
        // One action may have pruned a file that another deleted with its whole repository.
        steps.dedup_by(|one, other| raw_path::bytes(one.path()) == raw_path::bytes(other.path()));
        Self(steps)
    }

    fn position(&self, path: &Path) -> Option<usize> {
        self.0
            .binary_search_by(|step| raw_path::compare(step.path(), path))
            .ok()
    }

    pub(super) fn get(&self, path: &Path) -> Option<&Step> {
        self.position(path).map(|at| &self.0[at])
    }

    pub(super) fn get_mut(&mut self, path: &Path) -> Option<&mut Step> {
        self.position(path).map(|at| &mut self.0[at])
    }

    /// The caller leaves their subjects as they are.
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.0.iter_mut()
    }

    /// Adds steps, in place of any for the same paths.
    pub(super) fn set(&mut self, steps: Vec<Step>) {
        let mut added = Vec::new();
        for step in steps {
            match self.get_mut(step.path()) {
                Some(known) => *known = step,
                None => added.push(step),
            }
        }
        if !added.is_empty() {
            self.0.append(&mut added);
            *self = Self::new(std::mem::take(&mut self.0));
        }
    }

    pub(super) fn into_steps(self) -> Vec<Step> {
        self.0
    }
}

impl Deref for ByPath {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}
