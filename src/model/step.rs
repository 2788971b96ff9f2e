//! One step of a plan: what a subject is now, what it is to become, and the verdict on that.

use serde::Serialize;

use super::Worth;
use super::{ActionId, Doubt, GapCause, Node, State, Subject};

/// What a subject is now, or why that cannot be told.
pub(crate) type Seen = Result<State, Blocked>;

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub subject: Subject,
    pub now: State,
    /// What it becomes if the step is written. For a conflict that is not merged, what overwriting would give.
    pub target: State,
    pub verdict: Verdict,
    /// Of its changes, the one that matters most.
    pub worth: Worth,
    /// The bytes of a `target` that the store does not have, as after a merge.
    pub made: Option<Vec<u8>>,
    /// It goes on record even if it is done, since it makes sense only together with steps that are written.
    pub is_companion: bool,
    /// What its kind has to say of it, such as how many rows come back. It is safe to print.
    pub note: Option<String>,
    /// If its conflict is kept, that is only a part of it, and the target holds the rest.
    pub writes_the_rest: bool,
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

impl Conflict {
    pub(crate) fn is_kept(&self) -> bool {
        self.choice == Some(Choice::Keep)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "cause", content = "action")]
pub(crate) enum Cause {
    Later(ActionId),
    /// After this later action, if one changed it too.
    #[serde(rename = "outside")]
    Unrecorded(Option<ActionId>),
    UncertainEnd,
    /// For another reason than that, the change may not be the action's own.
    MayBeOthers(#[serde(skip)] Doubt),
    /// Another file of the same SQLite database is in conflict.
    SameDatabase,
    /// Something that the action did not put there stands in the way.
    InTheWay,
}

impl From<Doubt> for Cause {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::EndUnknown => Self::UncertainEnd,
            doubt => Self::MayBeOthers(doubt),
        }
    }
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
    /// Something is in the way, and it is not worth a conflict.
    Noise,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blocked {
    /// What is there now cannot be read, so it cannot be saved, so it is not replaced.
    Unreadable,
    NoFolder,
    /// With what git or the read program said.
    Unreachable(String),
}

impl Step {
    pub(crate) fn new(subject: Subject, now: State, target: State, verdict: Verdict) -> Self {
        Self {
            subject,
            now,
            target,
            verdict,
            made: None,
            note: None,
            writes_the_rest: false,
            worth: Worth::Ordinary,
            is_companion: false,
        }
    }

    pub(crate) fn conflict(&self) -> Option<Conflict> {
        match self.verdict {
            Verdict::Conflict(conflict) => Some(conflict),
            _ => None,
        }
    }

    pub(crate) fn writes(&self) -> bool {
        match self.conflict().and_then(|conflict| conflict.choice) {
            Some(Choice::Merge | Choice::Overwrite) => true,
            Some(Choice::Keep) => self.writes_the_rest,
            None => self.verdict == Verdict::Restore,
        }
    }

    /// It will not come back, although the person would want it to.
    pub(crate) fn falls_short(&self) -> bool {
        match &self.verdict {
            Verdict::Lost(_) | Verdict::Blocked(_) | Verdict::Stays(Stays::RepositoryInUse) => true,
            Verdict::Conflict(conflict) => conflict.is_kept(),
            _ => false,
        }
    }

    /// What the subject will be once the plan is applied.
    pub(crate) fn outcome(&self) -> &State {
        if self.writes() {
            &self.target
        } else {
            &self.now
        }
    }

    /// Only its mode, owner or attributes change, so it keeps its inode.
    pub(crate) fn only_adjusts(&self) -> bool {
        self.now
            .node()
            .zip(self.target.node())
            .is_some_and(|(now, target)| now.same_body(target))
    }

    /// Writing it takes a file's bytes away.
    pub(crate) fn displaces_file(&self) -> bool {
        self.writes() && self.now.node().is_some_and(Node::is_file) && !self.only_adjusts()
    }

    /// It is a conflict that has no choice yet.
    pub(crate) fn is_undecided(&self) -> bool {
        self.conflict()
            .is_some_and(|conflict| conflict.choice.is_none())
    }
}
