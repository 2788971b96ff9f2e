//! The scale of harm. The build script includes this file to compile the shipped rules.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much harm a command can do. A line's effect is the highest of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    #[default]
    Safe,
    /// Only creates or appends.
    Mutating,
    Externalizing,
    Destructive,
    Unknown,
    Irreversible,
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Safe => "safe",
            Self::Mutating => "mutating",
            Self::Externalizing => "externalizing",
            Self::Destructive => "destructive",
            Self::Unknown => "unknown",
            Self::Irreversible => "irreversible",
        })
    }
}
