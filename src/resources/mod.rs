//! What a command can change besides plain files.
//!
//! Each kind implements [`ResourceKind`] in a module of its own. The rest of doover reaches it through [`KINDS`].

mod custom;
pub(crate) mod git;
mod kind;
pub(crate) mod sql;
mod subjects;

use std::path::Path;

use crate::model::{Hash, Step, Subject};

pub(crate) use crate::model::Readings;
pub(crate) use kind::{
    Ask, Asked, Capture, Compared, CopiedFile, Found, Judge, MergeOfBytes, ResourceKind, ShownAs,
    Site, Stage, Whereabouts, Written,
};

/// In the order in which they are read and written.
pub(crate) const KINDS: &[&dyn ResourceKind] = &[
    &git::Repositories,
    &sql::Databases,
    &custom::CustomResources,
];

impl Readings {
    /// The stored listings that cleanup must keep for these readings.
    pub(crate) fn listings(&self) -> impl Iterator<Item = Hash> {
        KINDS.iter().flat_map(|kind| kind.listings(self))
    }
}

/// `None` for a file or folder.
pub(crate) fn kind_of(subject: &Subject) -> Option<&'static dyn ResourceKind> {
    if subject.file().is_some() {
        return None;
    }
    KINDS.iter().copied().find(|kind| kind.owns(subject))
}

/// How a file merges if it is the bookkeeping of some kind.
pub(crate) fn merge_of_file(path: &Path) -> Option<MergeOfBytes> {
    KINDS.iter().find_map(|kind| kind.merge_of_file(path))
}

/// Each kind that has something to write, with those steps.
pub(crate) fn writes_by_kind(
    steps: &[Step],
) -> impl Iterator<Item = (&'static dyn ResourceKind, Vec<&Step>)> {
    KINDS.iter().filter_map(move |kind| {
        let is_own = |step: &&Step| step.writes() && kind.owns(&step.subject);
        let own: Vec<&Step> = steps.iter().filter(is_own).collect();
        (!own.is_empty()).then_some((*kind, own))
    })
}
