//! What a plan does, in numbers.

use std::collections::BTreeMap;

use crate::model::{ChangeKind, ItemKind, Node};
use crate::recover::{Choice, Plan, Step, Verdict};

/// In the order in which they are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Deed {
    BringBack,
    Revert,
    Merge,
    Overwrite,
    Remove,
    RestoreTable,
    /// Views, types and all else in a database.
    RestoreDefinition,
    ChangeGit,
    WriteResource,
    LeaveAlone,
    CannotBringBack,
}

impl Deed {
    /// `None` if the step has nothing to do, or waits for a choice.
    fn of(step: &Step) -> Option<Self> {
        let choice = step.conflict().and_then(|conflict| conflict.choice);
        Some(match (&step.verdict, choice) {
            (Verdict::Done | Verdict::Stays(_), _) | (Verdict::Conflict(_), None) => return None,
            (Verdict::Lost(_) | Verdict::Blocked(_), _) => Self::CannotBringBack,
            (_, Some(Choice::Keep)) if !step.writes() => Self::LeaveAlone,
            _ if let Some(item) = step.subject.database_item() => match item.id.kind {
                ItemKind::Table => Self::RestoreTable,
                _ => Self::RestoreDefinition,
            },
            _ if step.subject.is_part_of_a_repository() => Self::ChangeGit,
            _ if step.subject.file().is_none() => Self::WriteResource,
            (_, Some(Choice::Merge)) => Self::Merge,
            (_, Some(Choice::Overwrite)) => Self::Overwrite,
            _ => match ChangeKind::between(&step.now, &step.target) {
                ChangeKind::Created => Self::BringBack,
                ChangeKind::Deleted => Self::Remove,
                _ => Self::Revert,
            },
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub deeds: BTreeMap<Deed, usize>,
    pub bytes_brought_back: u64,
    /// Conflicts that have no choice yet.
    pub undecided: usize,
}

impl Tally {
    /// The files of a huge delete, which come back without being steps.
    pub(super) fn of_bulk(plan: &Plan) -> Self {
        let mut tally = Self::default();
        if let Some(bulk) = plan.bulk.as_ref().filter(|bulk| bulk.files > 0) {
            tally.deeds.insert(Deed::BringBack, bulk.files);
            tally.bytes_brought_back = bulk.bytes;
        }
        tally
    }

    pub(super) fn add(&mut self, step: &Step) {
        let Some(deed) = Deed::of(step) else {
            self.undecided += usize::from(step.conflict().is_some());
            return;
        };
        *self.deeds.entry(deed).or_default() += 1;
        if deed == Deed::BringBack {
            self.bytes_brought_back += step.target.node().map_or(0, Node::size);
        }
    }
}
