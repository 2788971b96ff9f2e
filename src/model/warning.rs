//! What a person should know about a plan, besides its steps.

use std::path::PathBuf;

use super::{ActionId, Gap, Subject};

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
    /// An opaque action changed nothing in these places, which is all that can be said of it.
    OnlyWatched {
        action: ActionId,
        places: Vec<String>,
    },
    /// Every file call of the action was followed, and none changed anything.
    NothingSeen(ActionId),
    /// The action's trace did not see these programs or calls.
    NotFollowed {
        action: ActionId,
        blind_spots: Vec<String>,
    },
    /// Others changed this many things while the action was open.
    LeftToOthers {
        action: ActionId,
        count: usize,
    },
    /// The snapshot is from before a permission prompt.
    PromptWaited(ActionId),
    HeldOpen {
        path: PathBuf,
        pid: u32,
        program: String,
    },
    /// The folder cannot be read, so what the action did in it is not known yet.
    Unseen(PathBuf),
    /// This many files come back that the plan does not list.
    Unlisted(usize),
    /// The resource's writer cannot make its write conditional.
    Unconditional(Subject),
    /// What this restore removed is held, and still takes this much space.
    StillHeld {
        restore: ActionId,
        bytes: u64,
    },
    /// Read again after the write, the resource was not what had been written.
    Differs(Subject),
}
