//! How much a change matters to the person.

use serde::Serialize;

/// In the order in which every list gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Worth {
    /// It took away content that git cannot return, and that the session's shell commands did not make.
    OnlyCopy,
    #[default]
    Ordinary,
    /// It is to an untracked log, cache, coverage report or build output that the command did not name.
    Noise,
}

impl Worth {
    pub const ALL: [Self; 3] = [Self::OnlyCopy, Self::Ordinary, Self::Noise];
}

/// Whether a list has noise in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Noise {
    #[default]
    Folded,
    Shown,
}

impl Noise {
    pub fn admits(self, worth: Worth) -> bool {
        self == Self::Shown || worth != Worth::Noise
    }
}
