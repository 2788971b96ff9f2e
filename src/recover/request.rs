//! What a person asks to have back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Choice, Lines, Picks, Side};
use crate::model::{Action, ActionId, Subject, Timestamp};
use crate::record::Asker;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum What {
    /// The newest shell action that deleted or overwrote something and is still in force. `None` is any project.
    Newest {
        project: Option<PathBuf>,
    },
    Actions(Vec<ActionId>),
    /// This action and all that followed it in its project.
    Since(ActionId),
    /// All that began in a project at this time or later. `None` will do if only one project has any.
    Recent {
        project: Option<PathBuf>,
        since: Timestamp,
    },
    Session(String),
    /// All that was done for the prompt that led to this action.
    Prompt(ActionId),
    /// What each action did to its path, and nothing else that it did.
    Picked(Vec<(ActionId, PathBuf)>),
    /// One path as it was just before an action, or just after it.
    Version {
        action: ActionId,
        path: PathBuf,
        side: Side,
    },
    /// The newest undo that has not been redone.
    RedoNewest {
        project: Option<PathBuf>,
    },
    /// An undo, or the action that it took back.
    Redo(ActionId),
}

/// What to do with a conflict that has no choice of its own. The first that applies wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Policy {
    pub merge: bool,
    pub force: bool,
    pub skip: bool,
}

/// What the answer to a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A quick look, which leaves out outside resources and the search for open files.
    Glance,
    /// A diff, which needs every change however many there are.
    Compare,
    /// A plan that a person may confirm.
    Review,
    /// A plan that is written at once.
    Apply,
    /// The rest of a restore that was killed.
    Resume,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub what: What,
    /// If any are given, only these paths and what is below them.
    pub paths: Vec<PathBuf>,
    /// Subjects that are not paths, to be taken along with `paths`.
    pub subjects: Vec<Subject>,
    /// Tables by name, to be taken along with `paths`.
    pub tables: Vec<String>,
    /// Of these files, only the hunks that touch these lines.
    pub lines: BTreeMap<PathBuf, Lines>,
    /// What the overlaps in a file get if it is merged.
    pub picks: BTreeMap<PathBuf, Picks>,
    pub policy: Policy,
    pub choices: BTreeMap<Subject, Choice>,
    /// Write the old files into this folder, and leave their own places alone.
    pub to: Option<PathBuf>,
    pub purpose: Purpose,
    /// The agent that asks, if it is not the person. The newest is then its own newest.
    pub asker: Option<Asker>,
}

impl Request {
    pub(crate) fn new(what: What) -> Self {
        Self {
            what,
            paths: Vec::new(),
            subjects: Vec::new(),
            tables: Vec::new(),
            lines: BTreeMap::new(),
            picks: BTreeMap::new(),
            policy: Policy::default(),
            choices: BTreeMap::new(),
            to: None,
            purpose: Purpose::Review,
            asker: None,
        }
    }

    /// Whether a request for the newest may mean this action.
    pub(super) fn may_mean(&self, action: &Action) -> bool {
        let is_its_own =
            |asker: &Asker| asker.session == action.session && asker.subagent == action.subagent;
        !self.paths.is_empty() || self.asker.as_ref().is_none_or(is_its_own)
    }

    pub(super) fn is_a_glance(&self) -> bool {
        self.purpose == Purpose::Glance
    }

    pub(super) fn is_partial(&self) -> bool {
        !self.paths.is_empty()
            || !self.subjects.is_empty()
            || !self.tables.is_empty()
            || matches!(self.what, What::Picked(_) | What::Version { .. })
    }

    pub(super) fn choice_for(&self, subject: &Subject, merges: bool) -> Option<Choice> {
        let Policy { merge, force, skip } = self.policy;
        let by_policy = [
            (merge, Choice::Merge),
            (force, Choice::Overwrite),
            (skip, Choice::Keep),
        ];
        let mut wishes = self.choices.get(subject).copied().into_iter().chain(
            by_policy
                .into_iter()
                .filter_map(|(on, choice)| on.then_some(choice)),
        );
        wishes.find(|choice| match choice {
            Choice::Merge => merges,
            Choice::Overwrite => self.to.is_none(),
            Choice::Keep => true,
        })
    }
}

/// The request names nothing that could be taken back.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct NothingToDo(pub String);
