//! The clients that doover knows. To add one, describe it in a file here and list it in `ALL`.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod qwen;
mod worktree;

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::Env;
use super::descriptor::{Descriptor, Moment, Replies, Setup, Wire};

/// A client.
#[derive(Clone, Copy)]
pub struct Agent(&'static Descriptor);

impl Agent {
    /// The first is the default.
    pub const ALL: &[Self] = &[
        Self(&claude::DESCRIPTOR),
        Self(&codex::DESCRIPTOR),
        Self(&gemini::DESCRIPTOR),
        Self(&cursor::DESCRIPTOR),
        Self(&copilot::DESCRIPTOR),
        Self(&opencode::DESCRIPTOR),
        Self(&qwen::DESCRIPTOR),
    ];

    pub fn names() -> Vec<&'static str> {
        Self::ALL.iter().map(|agent| agent.name()).collect()
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The name in a sentence.
    pub fn title(self) -> &'static str {
        self.0.title
    }

    /// Without ids of their own, two calls with the same input look like one.
    pub fn gives_call_ids(self) -> bool {
        self.wire().gives_call_ids
    }

    /// Whether a call that is still open when the next turn begins was abandoned.
    pub fn ends_calls_with_turn(self) -> bool {
        self.wire().ends_calls_with_turn
    }

    /// The variable in which a command finds the id of its session.
    pub fn session_variable(self) -> Option<&'static str> {
        self.wire().session_variable
    }

    /// The variable that names, when a session starts, a file of shell code that the client runs
    /// before each command.
    pub fn prelude_variable(self) -> Option<&'static str> {
        self.wire().prelude_variable
    }

    /// The session of the client that started a process with these variables.
    pub fn session_in(env: &Env) -> Option<&String> {
        Self::ALL
            .iter()
            .find_map(|agent| env.get(agent.session_variable()?))
    }

    /// The tool with which the client usually runs a command.
    pub fn shell_tool(self) -> &'static str {
        self.wire().shell_tools[0]
    }

    pub(super) fn wire(self) -> &'static Wire {
        &self.0.wire
    }

    pub(super) fn replies(self) -> &'static Replies {
        &self.0.replies
    }

    pub(super) fn setup(self) -> &'static Setup {
        &self.0.setup
    }

    /// The client that sent `payload` to a hook that was installed for this one.
    pub(super) fn sender_of(self, payload: &Value) -> Self {
        if self != Self::default() {
            return self;
        }
        let has_sent = |agent: &Self| (agent.wire().has_sent)(payload);
        Self::ALL.iter().copied().find(has_sent).unwrap_or(self)
    }

    /// Clients borrow each other's names for events, so any descriptor may know one.
    pub(super) fn moment_of(self, event: &str) -> Option<Moment> {
        let wires = [self].into_iter().chain(Self::ALL.iter().copied());
        wires
            .map(Self::wire)
            .flat_map(|wire| wire.events.iter().chain(wire.other_events))
            .find(|(name, _)| name.eq_ignore_ascii_case(event))
            .map(|&(_, moment)| moment)
    }

    pub(super) fn event_at(self, moment: Moment) -> Option<&'static str> {
        let mut events = self.wire().events.iter();
        events.find(|event| event.1 == moment).map(|event| event.0)
    }

    /// What names this client after `doover init` and `doover hook`.
    pub(super) fn flag(self) -> String {
        if self == Self::default() {
            String::new()
        } else {
            format!(" --agent {}", self.name())
        }
    }
}

impl Default for Agent {
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Agent {}

impl fmt::Debug for Agent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the agents are {}", Agent::names().join(", "))]
pub struct UnknownAgent;

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Self, UnknownAgent> {
        let mut all = Self::ALL.iter().copied();
        all.find(|agent| agent.name().eq_ignore_ascii_case(name))
            .ok_or(UnknownAgent)
    }
}
