//! A plan: what a restore would write, what it found, and what stands in its way.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::model::{Action, ActionId, Body, ChangeKind, Gap, GapCause, Kind, Node, State, Subject};
use crate::text::{visible, visible_path};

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
    pub warnings: Vec<Warning>,
    /// Covers what the plan will write and what it found.
    pub fingerprint: String,
    /// It was not limited to some of what the actions changed.
    pub(super) is_whole: bool,
    /// It finishes this restore, which was killed.
    pub resumes: Option<ActionId>,
    /// It goes on where this restore could not see, and becomes part of it.
    pub(super) extends: Option<ActionId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub subject: Subject,
    pub now: State,
    /// What it becomes if the step is written. For a conflict that is not merged, what overwriting would give.
    pub target: State,
    pub verdict: Verdict,
    /// The bytes of a `target` that the store does not have, as after a merge.
    pub made: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Restore,
    /// It is already as it was before.
    Done,
    Conflict(Conflict),
    /// What was there before cannot come back.
    Lost(GapCause),
    /// Left alone on purpose.
    Stays(Stays),
    Blocked(Blocked),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    pub cause: Cause,
    /// A three-way merge is clean.
    pub merges: bool,
    /// Without one, the whole plan is refused.
    pub choice: Option<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "cause", content = "action")]
pub(crate) enum Cause {
    Later(ActionId),
    /// After this later action, if one changed it too.
    #[serde(rename = "outside")]
    Unrecorded(Option<ActionId>),
    UncertainEnd,
    /// Another file of the same SQLite database is in conflict.
    SameDatabase,
    /// Something that the action did not put there stands in the way.
    InTheWay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Choice {
    Keep,
    Merge,
    Overwrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stays {
    HoldsOtherWork,
    RepositoryInUse,
    MayBeOnlyCopy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blocked {
    /// What is there now cannot be read, so it cannot be saved, so it is not replaced.
    Unreadable,
    NoFolder,
    /// With what git or the read program said.
    Unreachable(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Warning {
    BeyondUndo {
        action: ActionId,
        reason: String,
    },
    /// The action may have changed things that the journal does not list.
    Uncovered {
        action: ActionId,
        gap: Gap,
    },
    HeldOpen {
        path: PathBuf,
        pid: u32,
        program: String,
    },
    /// The folder cannot be read, so what the action did in it is not known yet.
    Unseen(PathBuf),
    /// The resource's writer cannot make its write conditional.
    Unconditional(Subject),
    /// Read again after the write, the resource was not what had been written.
    Differs(Subject),
}

impl Step {
    pub(super) fn new(subject: Subject, now: State, target: State, verdict: Verdict) -> Self {
        Self {
            subject,
            now,
            target,
            verdict,
            made: None,
        }
    }

    pub(crate) fn conflict(&self) -> Option<Conflict> {
        match self.verdict {
            Verdict::Conflict(conflict) => Some(conflict),
            _ => None,
        }
    }

    pub(crate) fn writes(&self) -> bool {
        matches!(
            self.verdict,
            Verdict::Restore
                | Verdict::Conflict(Conflict {
                    choice: Some(Choice::Merge | Choice::Overwrite),
                    ..
                })
        )
    }

    /// It will not come back, although the person would want it to.
    pub(crate) fn falls_short(&self) -> bool {
        matches!(
            self.verdict,
            Verdict::Lost(_)
                | Verdict::Blocked(_)
                | Verdict::Conflict(Conflict {
                    choice: Some(Choice::Keep),
                    ..
                })
        )
    }

    /// What the subject will be once the plan is applied.
    pub(super) fn outcome(&self) -> &State {
        if self.writes() {
            &self.target
        } else {
            &self.now
        }
    }

    /// Only its mode, owner or attributes change, so it keeps its inode.
    pub(super) fn only_adjusts(&self) -> bool {
        self.now
            .node()
            .zip(self.target.node())
            .is_some_and(|(now, target)| now.same_body(target))
    }

    /// Writing it takes a file's bytes away.
    pub(super) fn displaces_file(&self) -> bool {
        self.writes() && self.now.node().is_some_and(Node::is_file) && !self.only_adjusts()
    }

    /// It is a conflict that has no choice yet.
    pub(crate) fn is_undecided(&self) -> bool {
        self.conflict()
            .is_some_and(|conflict| conflict.choice.is_none())
    }

    /// Its subject's label, with a slash after a folder.
    pub(crate) fn label(&self, base: &Path) -> String {
        let is_folder = self.target.is_folder() || self.target.is_absent() && self.now.is_folder();
        self.subject.label(base) + if is_folder { "/" } else { "" }
    }

    /// One word for what happens to the subject.
    pub(crate) fn verb(&self) -> &'static str {
        match &self.verdict {
            Verdict::Restore => match ChangeKind::between(&self.now, &self.target) {
                ChangeKind::Created => "restore",
                ChangeKind::Deleted => "remove",
                ChangeKind::Modified | ChangeKind::Unchanged => "revert",
            },
            Verdict::Done => "done",
            Verdict::Conflict(conflict) => match conflict.choice {
                None => "conflict",
                Some(Choice::Keep) => "keep",
                Some(Choice::Merge) => "merge",
                Some(Choice::Overwrite) => "overwrite",
            },
            Verdict::Lost(_) => "lost",
            Verdict::Stays(_) => "stays",
            Verdict::Blocked(_) => "blocked",
        }
    }

    /// Why, in plain words, if the verb does not say it all.
    pub(crate) fn remark(&self) -> Option<String> {
        match &self.verdict {
            Verdict::Restore | Verdict::Done => None,
            Verdict::Conflict(conflict) => Some(conflict.to_string()),
            Verdict::Lost(why @ (GapCause::Damaged | GapCause::Pruned)) => Some(why.to_string()),
            Verdict::Lost(why) => Some(format!("not saved: {why}")),
            Verdict::Stays(Stays::HoldsOtherWork) => Some("the folder holds other work".to_owned()),
            Verdict::Stays(Stays::RepositoryInUse) => {
                Some("the repository has been used since".to_owned())
            }
            Verdict::Stays(Stays::MayBeOnlyCopy) => {
                Some("it may be the only copy of something that is not coming back".to_owned())
            }
            Verdict::Blocked(Blocked::Unreadable) => {
                Some("what is there now cannot be saved, so it is not replaced".to_owned())
            }
            Verdict::Blocked(Blocked::NoFolder) => Some("its folder is not coming back".to_owned()),
            Verdict::Blocked(Blocked::Unreachable(reason)) => Some(visible(reason).into_owned()),
        }
    }
}

impl Plan {
    pub(crate) fn writes(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.writes())
    }

    /// The conflicts that have no choice yet. One is enough to refuse the plan.
    pub(crate) fn undecided(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_undecided())
    }

    /// Even if all goes well, not everything comes back.
    pub(crate) fn falls_short(&self) -> bool {
        let is_shortfall = |warning: &Warning| match warning {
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

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.cause {
            Cause::Later(action) => write!(f, "changed later by #{action}")?,
            Cause::Unrecorded(None) => write!(f, "changed later, outside doover")?,
            Cause::Unrecorded(Some(action)) => {
                write!(f, "changed later by #{action}, and then outside doover")?
            }
            Cause::UncertainEnd => {
                return write!(
                    f,
                    "the command's end is unknown, so this may be someone else's work"
                );
            }
            Cause::SameDatabase => return write!(f, "another file of this database changed later"),
            Cause::InTheWay => return write!(f, "it is in use, or something else is in its place"),
        }
        f.write_str(if self.merges {
            "; merges cleanly"
        } else {
            "; does not merge"
        })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BeyondUndo { action, reason } => {
                write!(f, "Undo cannot reach all of #{action}. {}", visible(reason))
            }
            Self::Uncovered { action, gap } => write!(
                f,
                "#{action} may have changed more than is listed, in {gap}."
            ),
            Self::HeldOpen { path, pid, program } => {
                write!(
                    f,
                    "{} (process {pid}) has {} open, and will go on using the file that is replaced.",
                    visible(program),
                    visible_path(path)
                )
            }
            Self::Unseen(folder) => write!(
                f,
                "{} was left unreadable, so changes inside it are not known yet. Undo again afterwards to take them back.",
                visible_path(folder)
            ),
            Self::Differs(subject) => {
                write!(
                    f,
                    "{} now differs from what was written: the service reworded it, or someone else wrote too.",
                    subject.label("/".as_ref())
                )
            }
            Self::Unconditional(subject) => {
                write!(
                    f,
                    "{} has no conditional write: an edit in the moment between the last check and the write would be lost.",
                    subject.label("/".as_ref())
                )
            }
        }
    }
}
