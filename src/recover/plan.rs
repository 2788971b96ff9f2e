//! A plan: what a restore would write, what it found, and what stands in its way.

use std::path::PathBuf;

use serde::Serialize;

use super::bulk::Bulk;
use super::stand_ins::Found;
use crate::model::{Action, ActionId, Body, Kind, State, Step, Verdict, Warning};

/// How much of what its actions changed a plan was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    Part,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// What the journal will call it.
    pub kind: Kind,
    /// The actions that it takes back, oldest first.
    pub actions: Vec<Action>,
    /// The folder that paths are best shown relative to.
    pub project: PathBuf,
    /// In the order of their subjects.
    pub steps: Vec<Step>,
    /// Files that come back as well, and are too many to be steps.
    pub bulk: Option<Bulk>,
    pub warnings: Vec<Warning>,
    /// Covers what the plan will write and what it found.
    pub fingerprint: String,
    pub(super) extent: Extent,
    /// Where it finds the held files that have no link.
    pub(super) stand_ins: Found,
    /// It finishes this restore, which was killed.
    pub resumes: Option<ActionId>,
    /// It goes on where this restore could not see, and becomes part of it.
    pub(super) extends: Option<ActionId>,
    /// The agent that asked for it, if it was not the person.
    pub(super) asker: Option<crate::record::Asker>,
}

impl Plan {
    pub(crate) fn writes(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.writes())
    }

    /// How many subjects it writes.
    pub(crate) fn write_count(&self) -> usize {
        self.writes().count() + self.bulk_files()
    }

    fn bulk_files(&self) -> usize {
        self.bulk.as_ref().map_or(0, |bulk| bulk.files)
    }

    /// The conflicts that have no choice yet. One is enough to refuse the plan.
    pub(crate) fn undecided(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_undecided())
    }

    /// Even if all goes well, not everything comes back.
    pub(crate) fn falls_short(&self) -> bool {
        let is_shortfall = |warning: &Warning| match warning {
            Warning::BeyondUndo { .. } => self.kind != Kind::Copy,
            Warning::Uncovered { gap, .. } => gap.why.hides_changes() || self.steps.is_empty(),
            _ => false,
        };
        self.steps.iter().any(Step::falls_short) || self.warnings.iter().any(is_shortfall)
    }

    /// Such as `undo #4 #7`.
    pub(crate) fn title(&self) -> String {
        const MOST_NAMED: usize = 4;
        let verb = match self.kind {
            Kind::Redo => "redo",
            Kind::Copy => "copy from before",
            _ => "undo",
        };
        match self.actions.as_slice() {
            [first, .., last] if self.actions.len() > MOST_NAMED => {
                format!(
                    "{verb} {} actions, #{} to #{}",
                    self.actions.len(),
                    first.id,
                    last.id
                )
            }
            actions => actions.iter().fold(verb.to_owned(), |title, action| {
                format!("{title} #{}", action.id)
            }),
        }
    }

    pub(super) fn seal(mut self) -> Self {
        let mut hasher = blake3::Hasher::new();
        let mut buffer = Vec::new();
        for step in self
            .steps
            .iter()
            .filter(|step| step.verdict != Verdict::Done)
        {
            buffer.clear();
            let _ = postcard::to_io(
                &(
                    &step.subject,
                    step.verb(),
                    essence(&step.now),
                    essence(&step.target),
                ),
                &mut buffer,
            );
            hasher.update(&buffer);
        }
        hasher.update(&self.bulk_files().to_le_bytes());
        hasher.update(self.title().as_bytes());
        self.fingerprint = hasher.finalize().to_hex()[..16].to_owned();
        self
    }
}

/// What makes a state the one that it is, without the times and inodes that do not.
fn essence(state: &State) -> impl Serialize + '_ {
    let node = state.node().map(|node| {
        let is_known_by_stamp = node.is_file() && !matches!(node.body, Body::File(_));
        (
            node.mode,
            (!node.is_folder()).then_some(&node.body),
            is_known_by_stamp.then_some(node.stamp),
        )
    });
    (node, state.value())
}
