//! What a client told the hook, and what the hook may answer, whichever client it is.

use std::path::PathBuf;
use std::time::Duration;

use super::Agent;
use super::descriptor::Moment;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub agent: Agent,
    /// The client's own name for the event, which a reply must repeat.
    pub name: String,
    pub session: String,
    pub subagent: Option<String>,
    /// Absolute. For a call, the folder in which it starts.
    pub cwd: PathBuf,
    pub happening: Happening,
    /// Someone is there to answer the client's permission prompt. Where nobody is, a request for
    /// that prompt refuses the call.
    pub person_can_answer: bool,
    pub(super) moment: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    SessionStart,
    SessionEnd,
    /// The person began a turn.
    Prompt {
        text: String,
    },
    Before(Call),
    /// The client waits for the person to allow this call, whose id it does not repeat here.
    Asking(Call),
    After {
        call: Call,
        end: CallEnd,
        duration: Option<Duration>,
    },
    /// These calls are over. Any that is still open never ran.
    Settled {
        calls: Vec<String>,
    },
    /// Background commands have ended, each with its exit status if that is known.
    BackgroundEnded {
        calls: Vec<(String, Option<i32>)>,
    },
    /// An event or a tool that puts nothing at risk.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Pairs `Before` with `After`. Where the client gives none, a digest of the tool and its input.
    pub id: String,
    pub tool: String,
    pub description: Option<String>,
    pub work: Work,
    /// What else the call may turn out to do. That is covered too, and not shown.
    pub other_readings: Vec<Work>,
    /// The client is asked not to wait for its end.
    pub in_background: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    Shell {
        command: String,
    },
    /// A tool that writes these absolute paths and nothing else.
    Files {
        paths: Vec<PathBuf>,
    },
    /// An MCP tool.
    Tool {
        arguments: serde_json::Value,
    },
}

impl Work {
    pub(super) fn shell(command: impl Into<String>) -> Self {
        Self::Shell {
            command: command.into(),
        }
    }

    /// A program that nothing is known about, so the project around it is saved.
    pub(super) fn opaque() -> Self {
        Self::shell("unknown-tool")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallEnd {
    /// With the exit status, if the client tells it.
    Exited(Option<i32>),
    /// Sent to the background, at once or at its timeout.
    StillRunning,
    /// Killed partway.
    Interrupted,
    /// It never ran.
    Denied,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub to_person: Option<String>,
    pub to_agent: Option<String>,
    /// Hands the call to the client's own permission prompt, with this reason.
    pub ask: Option<String>,
}
