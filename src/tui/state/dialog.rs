//! What lies over the panes for a moment: help, a line to type, the filter, the result of a restore, a notice.

use std::path::PathBuf;

use tui_input::Input;

use super::Tally;
use crate::model::{ActionId, Kind};
use crate::recover::{Overlap, Picks, Request};

pub(crate) enum Dialog {
    Help { top: usize },
    Prompt(Prompt),
    Filter(FilterMenu),
    Report(Report),
    Overlaps(Overlaps),
}

pub(crate) struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
}

pub(crate) enum Purpose {
    Search,
    /// Text to find inside files and rows.
    Content,
    Note(ActionId),
    /// The word that confirms that an action is to be erased.
    Forget(ActionId),
    /// With the folder that a relative path is taken from.
    Destination(Box<Request>, PathBuf),
    FilterPath,
    FilterSince,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Project,
    Agent,
    State,
    Since,
    Path,
}

impl Field {
    pub(crate) const ALL: [Self; 5] = [
        Self::Project,
        Self::Agent,
        Self::State,
        Self::Since,
        Self::Path,
    ];
}

#[derive(Default)]
pub(crate) struct FilterMenu {
    /// A place in [`Field::ALL`].
    pub at: usize,
    pub agents: Vec<String>,
}

/// The overlaps of one file, which are decided one after the other.
pub(crate) struct Overlaps {
    pub path: PathBuf,
    pub list: Vec<Overlap>,
    pub at: usize,
    /// How far a long one is scrolled.
    pub top: usize,
    pub picks: Picks,
}

pub(crate) struct Report {
    pub kind: Kind,
    pub title: String,
    /// The restore's own action, if it wrote anything.
    pub action: Option<ActionId>,
    pub tally: Tally,
    pub destination: Option<PathBuf>,
    /// Each subject that failed, with why.
    pub failures: Vec<String>,
    pub warnings: Vec<String>,
    pub is_complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Hint,
    Bad,
}

/// It stays until the next key.
pub(crate) struct Notice {
    pub tone: Tone,
    pub text: String,
}
