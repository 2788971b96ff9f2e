//! What lies over the panes for a moment: help, a line to type, the filter, the result of a restore, a notice.

use std::path::PathBuf;

use tui_input::Input;

use super::Tally;
use crate::model::{ActionId, Kind};
use crate::recover::Request;

pub(crate) enum Dialog {
    Help { top: usize },
    Prompt(Prompt),
    Filter(FilterMenu),
    Report(Report),
}

pub(crate) struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
}

pub(crate) enum Purpose {
    Search,
    Note(ActionId),
    /// With the folder that a relative path is taken from.
    Destination(Box<Request>, PathBuf),
    FilterPath,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Project,
    Agent,
    State,
    Path,
}

impl Field {
    pub(crate) const ALL: [Self; 4] = [Self::Project, Self::Agent, Self::State, Self::Path];
}

#[derive(Default)]
pub(crate) struct FilterMenu {
    /// A place in [`Field::ALL`].
    pub at: usize,
    pub agents: Vec<String>,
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
