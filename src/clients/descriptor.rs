//! The form in which a client is described: what it sends, what it reads back, and where its
//! hooks are set.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::calls::{self, Reading, ToolUse};
use super::install::{Places, Source, Survey};
use super::{CallEnd, Env, Happening, Phase, WireError};

pub(super) struct Descriptor {
    /// The name after `--agent`, and on the timeline.
    pub(super) name: &'static str,
    /// The name in a sentence.
    pub(super) title: &'static str,
    pub(super) wire: Wire,
    pub(super) replies: Replies,
    pub(super) setup: Setup,
}

/// What an event of a client marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    SessionStart,
    Prompt,
    BeforeCall,
    /// The client waits for the person to allow a call.
    Asking,
    AfterCall,
    CallFailed,
    CallDenied,
    /// All the calls of one message are over.
    AfterBatch,
    SessionEnd,
}

impl Moment {
    pub(super) fn phase(self) -> Phase {
        match self {
            Self::BeforeCall => Phase::Pre,
            Self::AfterCall | Self::CallFailed | Self::CallDenied => Phase::Post,
            Self::SessionStart
            | Self::Prompt
            | Self::Asking
            | Self::AfterBatch
            | Self::SessionEnd => Phase::Event,
        }
    }
}

/// What a client sends.
pub(super) struct Wire {
    /// The events that `init` adds a hook to.
    pub(super) events: &'static [(&'static str, Moment)],
    /// Events that are understood if a person adds a hook to them.
    pub(super) other_events: &'static [(&'static str, Moment)],
    /// Knows the client by its payload, when it runs a hook that does not name it.
    pub(super) has_sent: fn(payload: &Value) -> bool,
    /// Whether the client also runs a hook of its own for what another client's hook was told.
    pub(super) has_own_hook: fn(&Env) -> bool,
    /// Tools that run a command line. The first is the usual one.
    pub(super) shell_tools: &'static [&'static str],
    /// Tools that write the file, or apply the patch, that they are given.
    pub(super) file_tools: &'static [&'static str],
    /// Tools that put nothing at risk, although they may be given a command or a path.
    pub(super) harmless_tools: &'static [&'static str],
    /// The name of an MCP tool, where the client's own for it does not start with `mcp_`.
    pub(super) mcp_name: fn(tool: &str, payload: &Value) -> Option<String>,
    /// What a call puts at risk, if anything.
    pub(super) read_tool: fn(&ToolUse) -> Result<Option<Reading>, WireError>,
    /// Tells a person's prompt from a notice that the client sends as one.
    pub(super) read_prompt: fn(&str) -> Happening,
    /// How a call ended that the client does not report as failed.
    pub(super) read_end: fn(payload: &Value) -> CallEnd,
    /// Each call comes with an id that no other has.
    pub(super) gives_call_ids: bool,
    /// No call runs on into the next turn, unless it was reported to be in the background.
    pub(super) ends_calls_with_turn: bool,
    /// The variable in which a command finds the id of its session.
    pub(super) session_variable: Option<&'static str>,
    /// The variable that names, when a session starts, a file of shell code that the client runs
    /// before each command.
    pub(super) prelude_variable: Option<&'static str>,
}

impl Wire {
    pub(super) const PLAIN: Self = Self {
        events: &[],
        other_events: &[],
        has_sent: |_| false,
        has_own_hook: |_| false,
        shell_tools: &[],
        file_tools: &[],
        harmless_tools: &[],
        mcp_name: |_, _| None,
        read_tool: calls::read_tool,
        read_prompt: |text| Happening::Prompt { text: text.into() },
        read_end: |_| CallEnd::Exited(None),
        gives_call_ids: true,
        ends_calls_with_turn: false,
        session_variable: None,
        prelude_variable: None,
    };
}

/// What a client reads from a hook's output.
pub(super) struct Replies {
    /// The moments at which a note reaches the model.
    pub(super) listens_at: &'static [Moment],
    /// The key of that note at the top of the reply. Without one it goes in `hookSpecificOutput`.
    pub(super) context_key: Option<&'static str>,
    /// No output may count as output that is not JSON, which blocks the call.
    pub(super) needs_json: bool,
    /// Whether a person would answer the client's permission prompt. `None` where a hook's
    /// request for that prompt is not known to work.
    pub(super) is_attended: Option<fn(payload: &Value, &Env) -> bool>,
}

impl Replies {
    pub(super) const PLAIN: Self = Self {
        listens_at: &[Moment::AfterCall],
        context_key: None,
        needs_json: false,
        is_attended: None,
    };
}

/// Where a client's hooks are set, and in what form.
pub(super) struct Setup {
    /// The client's executables, by which `init --all` finds it.
    pub(super) programs: &'static [&'static str],
    pub(super) user_folder: fn(&Places) -> PathBuf,
    pub(super) project_folder: &'static str,
    /// The file that `init` writes in either folder.
    pub(super) file: &'static str,
    pub(super) format: Format,
    /// A call goes ahead although its hook was killed.
    pub(super) tolerates_killed_hook: bool,
    /// A command line that is in several settings files runs once.
    pub(super) merges_equal_lines: bool,
    /// The other files that the client takes hooks from, the weakest first.
    pub(super) more_sources: fn(&Places) -> Vec<Source>,
    /// Notes the settings that keep hooks from running.
    pub(super) review: fn(&mut Survey, &Places),
    /// What the person has to do after `init`.
    pub(super) next_step: Option<&'static str>,
}

impl Setup {
    pub(super) const PLAIN: Self = Self {
        programs: &[],
        user_folder: |places| places.home.clone(),
        project_folder: "",
        file: "settings.json",
        format: Format::PLAIN,
        tolerates_killed_hook: false,
        merges_equal_lines: false,
        more_sources: |_| Vec::new(),
        review: |_, _| {},
        next_step: None,
    };
}

/// The shape of a file of hooks.
pub(super) struct Format {
    pub(super) syntax: Syntax,
    pub(super) layout: Layout,
    /// The file is doover's alone, and goes when its hooks do.
    pub(super) is_own_file: bool,
    pub(super) command_key: &'static str,
    pub(super) timeout_key: &'static str,
    /// What 1 means in a timeout.
    pub(super) timeout_unit: Duration,
}

impl Format {
    pub(super) const PLAIN: Self = Self {
        syntax: Syntax::Json,
        layout: Layout::Grouped,
        is_own_file: false,
        command_key: "command",
        timeout_key: "timeout",
        timeout_unit: Duration::from_secs(1),
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    JsonWithComments,
    /// The source of a plugin, which has the JSON between two marks.
    Script(&'static str),
}

/// What the list under an event holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Groups, each with its entries in `hooks`.
    Grouped,
    /// Entries, in a file that says `"version": 1`.
    Flat,
}
