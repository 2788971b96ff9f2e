//! The number by which an action is known.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Ids grow with each action that begins, and are never used again. They are the order of history.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct ActionId(pub i64);

impl ActionId {
    /// Comes before every action.
    pub const NONE: Self = Self(0);
    /// Comes after every action.
    pub const MAX: Self = Self(i64::MAX);

    /// The id that is `steps` later, or earlier if that is negative. There may be no such action.
    pub fn offset(self, steps: i64) -> Self {
        Self(self.0.saturating_add(steps))
    }

    pub fn previous(self) -> Self {
        self.offset(-1)
    }
}

impl fmt::Display for ActionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ActionId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}
