//! What a client told the hook, and what the hook may answer, whichever client it is.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

impl Agent {
    pub const ALL: [Self; 5] = [
        Self::Claude,
        Self::Codex,
        Self::Gemini,
        Self::Cursor,
        Self::Copilot,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the agents are claude, codex, gemini, cursor and copilot")]
pub struct UnknownAgent;

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Self, UnknownAgent> {
        Self::ALL
            .into_iter()
            .find(|agent| agent.name().eq_ignore_ascii_case(name))
            .ok_or(UnknownAgent)
    }
}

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
