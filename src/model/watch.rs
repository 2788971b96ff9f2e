//! How an action was watched, and how sure it therefore is that a change is its own.

use std::fmt;

use serde::Serialize;

use super::Action;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// It differs between the looks before and after the command, and nothing points to anyone else.
    #[default]
    Inferred,
    /// The command was seen to make it.
    Seen,
    /// Putting back what is missing is safe all the same. Anything more is a conflict.
    Uncertain(Doubt),
    /// Someone else made it while the action was open. It is on record, and no part of the action.
    Others,
}

impl Origin {
    pub fn doubt(self) -> Option<Doubt> {
        match self {
            Self::Uncertain(doubt) => Some(doubt),
            _ => None,
        }
    }

    pub fn is_certain(self) -> bool {
        matches!(self, Self::Inferred | Self::Seen)
    }
}

/// Why a change may be someone else's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    EndUnknown,
    BeforeTheStart,
    Overlap,
    Commit,
    Unseen,
    EditedSince,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::EndUnknown => "the command's end is unknown, so this may be someone else's work",
            Self::BeforeTheStart => "this may have been changed before the command started",
            Self::Overlap => "another command ran at the same time, and may have made this change",
            Self::Commit => "the command is not known to have made this commit or worktree",
            Self::Unseen => {
                "the command was not seen to make this change, but may have had it made"
            }
            Self::EditedSince => "this was written again after the command had finished with it",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    pub method: Method,
    /// The first few places that were saved in case the command reached them, the project first. Ready to be shown.
    pub places: Vec<String>,
    pub unfollowed: Vec<Unfollowed>,
    /// A process could not write down one of its calls, as on a full disk.
    pub missed_calls: bool,
    /// The command's shell was seen to end.
    pub has_true_end: bool,
    /// A permission prompt waited after the snapshot, which could not be brought up to date.
    pub prompt_waited: bool,
    /// How many changes are set apart as someone else's.
    pub by_others: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Looks from the client's hooks.
    #[default]
    Hooks,
    /// Looks from the true start of the command's shell.
    Shell,
    /// The command's file calls were followed as well.
    Trace,
}

/// A program whose file calls were not seen, nor those of the programs that it started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unfollowed {
    /// Its name, safe to print.
    pub program: String,
    pub why: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Static,
    OwnCalls,
    OtherLoader,
    OtherUser,
    Confined,
    Sensitive,
    AsksAServer,
    Unknown,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Static => "it is statically linked",
            Self::OwnCalls => "it makes its own system calls",
            Self::OtherLoader => "it is built for another C library or processor",
            Self::OtherUser => "it runs as another user",
            Self::Confined => "it runs in a sandbox",
            Self::Sensitive => "it would notice being followed",
            Self::AsksAServer => "a server does its work",
            Self::Unknown => "it could not be examined",
        })
    }
}

impl fmt::Display for Unfollowed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.program, self.why)
    }
}

impl Action {
    /// How it was watched. `None` if there was nothing to watch, as for a command that only reads.
    pub fn watched(&self) -> Option<&Watch> {
        let was_looked_at = self.watch != Watch::default() || self.counts.total() > 0;
        (was_looked_at && !self.kind.is_restore()).then_some(&self.watch)
    }
}

impl Watch {
    /// Whether every file call of the command was seen.
    pub fn is_complete(&self) -> bool {
        self.method == Method::Trace && self.unfollowed.is_empty() && !self.missed_calls
    }

    /// What was watched, as a phrase.
    pub fn summary(&self) -> &'static str {
        match self.method {
            Method::Hooks => "snapshots, from the hooks",
            Method::Shell => "snapshots, from the command's true start",
            Method::Trace if self.is_complete() => "every file call, anywhere on disk",
            Method::Trace => "snapshots, and some of the command's file calls",
        }
    }

    /// What a trace did not see, as phrases.
    pub fn blind_spots(&self) -> impl Iterator<Item = String> {
        let missed = "some calls that could not be written down";
        let programs = self.unfollowed.iter().map(Unfollowed::to_string);
        programs.chain(self.missed_calls.then(|| missed.to_owned()))
    }
}
