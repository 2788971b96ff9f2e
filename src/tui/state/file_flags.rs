//! How each entry of a tree stands against the disk now.

use std::collections::BTreeMap;

use anyhow::Result;

use super::leaves::git_dir_around;
use super::{EntryKind, Source, Tree};
use crate::model::{Subject, Worth};
use crate::recover::browse::{self, IsWanted};
use crate::recover::{Cause, Step, Verdict};
use crate::store::Store;

/// From the least to the most pressing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileFlag {
    #[default]
    Unknown,
    Back,
    Stays,
    CanUndo,
    Doubtful,
    Merges,
    Conflict,
    Lost,
}

impl FileFlag {
    fn of(step: &Step) -> Self {
        match step.verdict {
            Verdict::Restore => Self::CanUndo,
            Verdict::Done => Self::Back,
            Verdict::Stays(_) => Self::Stays,
            Verdict::Conflict(conflict) => match conflict.cause {
                Cause::UncertainEnd | Cause::MayBeOthers(_) => Self::Doubtful,
                _ if conflict.merges => Self::Merges,
                _ => Self::Conflict,
            },
            Verdict::Lost(_) | Verdict::Blocked(_) if step.worth == Worth::Noise => Self::Stays,
            Verdict::Lost(_) | Verdict::Blocked(_) => Self::Lost,
        }
    }
}

impl Tree {
    /// A flag for each entry. A folder has the most pressing of what it holds.
    pub(crate) fn flags(&self, store: &Store, is_wanted: IsWanted) -> Result<Vec<FileFlag>> {
        let Source::Action(action) = &self.source else {
            return Ok(Vec::new());
        };
        let places = self.places_of_leaves();
        let mut flags = vec![FileFlag::Unknown; self.entries.len()];
        browse::each_step(store, action, is_wanted, |step| {
            let bundle = || {
                let git_dir = git_dir_around(step.subject.file()?)?;
                places.get(&Subject::Path(git_dir.to_owned()))
            };
            if let Some(&at) = places.get(&step.subject).or_else(bundle) {
                flags[at] = flags[at].max(FileFlag::of(step));
            }
        })?;
        for (at, entry) in self.entries.iter().enumerate() {
            flags[at] = flags[at..entry.end]
                .iter()
                .copied()
                .max()
                .unwrap_or_default();
        }
        Ok(flags)
    }

    fn places_of_leaves(&self) -> BTreeMap<&Subject, usize> {
        let mut places = Vec::new();
        for (at, entry) in self.entries.iter().enumerate() {
            if entry.kind != EntryKind::Folder {
                let subjects = entry.subject.iter().chain(&entry.companions);
                places.extend(subjects.map(|subject| (subject, at)));
            }
        }
        BTreeMap::from_iter(places)
    }
}
