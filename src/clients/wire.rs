//! From any client's payload to an [`Event`]. The clients copy each other's format loosely, so
//! one reader knows every spelling of a field.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::descriptor::Moment;
use super::partial_json::{self, Keep, LONGEST, LOOSE_STRING, text};
use super::{Agent, Env, Event, Happening, WireError, calls, endings};

/// Which `doover hook` subcommand was called. It decides when a payload names no event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pre,
    Post,
    Event,
}

impl Phase {
    pub fn named(word: &str) -> Option<Self> {
        let all = [Self::Pre, Self::Post, Self::Event];
        all.into_iter().find(|phase| phase.name() == word)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pre => "pre",
            Self::Post => "post",
            Self::Event => "event",
        }
    }
}

const NAME: Keep = Keep::Scalar(1 << 10);
const LONGEST_PATH: usize = 64 << 10;

/// Reads one event, in under 64 MB of memory whatever the input. A command is kept up to 4 MiB,
/// a prompt up to 256 KiB, and an MCP tool's arguments up to 2 MiB; what was cut ends in `…`.
///
/// `installed_for` is the client in whose settings the hook is. Other clients also run the hooks
/// of the default one, so there the payload decides.
pub fn read_event(
    input: impl Read,
    phase: Phase,
    installed_for: Agent,
    env: &Env,
) -> Result<Event, WireError> {
    let input = BufReader::with_capacity(64 << 10, input);
    let mut payload = partial_json::read_object(input, payload_field)?;
    let agent = installed_for.sender_of(&payload);
    let stated_name = text(&payload, &["hook_event_name", "hookEventName"]);
    let moment = match stated_name {
        _ if agent != installed_for && (agent.wire().has_own_hook)(env) => None,
        Some(name) => agent.moment_of(name),
        None => implied_moment(&payload, phase),
    };
    let name = stated_name.or_else(|| agent.event_at(moment?));
    let mut event = Event {
        agent,
        name: name.unwrap_or_default().to_owned(),
        session: text(&payload, &["session_id", "sessionId", "conversation_id"])
            .unwrap_or_default()
            .to_owned(),
        subagent: text(&payload, &["agent_id"]).map(str::to_owned),
        cwd: folder(&payload)?,
        happening: Happening::Other,
        person_can_answer: (agent.replies().is_attended).is_some_and(|test| test(&payload, env)),
        moment,
    };
    event.happening = match moment {
        None => Happening::Other,
        Some(Moment::SessionStart) => Happening::SessionStart,
        Some(Moment::SessionEnd) => Happening::SessionEnd,
        Some(Moment::Prompt) => {
            (agent.wire().read_prompt)(text(&payload, &["prompt"]).unwrap_or_default())
        }
        Some(Moment::AfterBatch) => settled_calls(&payload),
        Some(moment) => read_call(&mut event, moment, &mut payload, env)?,
    };
    Ok(event)
}

/// Also moves the event to the folder in which the call starts.
fn read_call(
    event: &mut Event,
    moment: Moment,
    payload: &mut Value,
    env: &Env,
) -> Result<Happening, WireError> {
    let input = take_tool_input(payload)?;
    let Some((call, cwd)) = calls::read(event.agent, payload, &input, &event.cwd, env)? else {
        return Ok(Happening::Other);
    };
    event.cwd = cwd;
    Ok(match moment {
        Moment::BeforeCall => Happening::Before(call),
        Moment::Asking => Happening::Asking(call),
        _ => Happening::After {
            end: endings::of_call(event.agent, moment, &call, payload),
            duration: duration(payload),
            call,
        },
    })
}

fn settled_calls(payload: &Value) -> Happening {
    let calls = payload["tool_calls"].as_array().into_iter().flatten();
    Happening::Settled {
        calls: calls
            .filter_map(|call| text(call, &["tool_use_id"]))
            .map(str::to_owned)
            .collect(),
    }
}

fn payload_field(key: &str) -> Keep {
    match key {
        "hook_event_name" | "hookEventName" | "session_id" | "sessionId" | "conversation_id"
        | "agent_id" | "tool_name" | "toolName" | "tool_use_id" | "duration_ms" | "duration"
        | "is_interrupt" | "failure_type" | "cursor_version" | "turn_id" | "timestamp"
        | "transcript_path" | "source" | "reason" | "permission_mode" => NAME,
        "cwd" => Keep::Scalar(LONGEST_PATH),
        "workspace_roots" => Keep::Items(&Keep::Scalar(4 << 10)),
        "prompt" => Keep::Scalar(256 << 10),
        "command" => Keep::Scalar(LONGEST),
        "tool_input" | "toolArgs" => Keep::FieldsOrText(input_field),
        "tool_response" | "toolResult" | "tool_result" => Keep::Fields(endings::response_field),
        "error" | "tool_output" => Keep::Ends,
        "tool_calls" => Keep::Items(&Keep::Fields(name_field)),
        "mcp_context" => Keep::Fields(name_field),
        _ => Keep::Nothing,
    }
}

/// The fields that say what is at risk survive, however much comes before them.
fn input_field(key: &str) -> Keep {
    match key {
        "command" | "patchText" => Keep::OrAny(LONGEST),
        _ if calls::COMMAND_FIELDS.contains(&key) || calls::PATCH_FIELDS.contains(&key) => {
            Keep::OrAny(LOOSE_STRING)
        }
        _ if calls::PATH_FIELDS.contains(&key) || calls::FOLDER_FIELDS.contains(&key) => {
            Keep::OrAny(LONGEST_PATH)
        }
        _ => Keep::Any,
    }
}

fn name_field(key: &str) -> Keep {
    match key {
        "tool_use_id" | "server_name" | "tool_name" => NAME,
        _ => Keep::Nothing,
    }
}

fn implied_moment(payload: &Value, phase: Phase) -> Option<Moment> {
    let has = |key| payload.get(key).is_some();
    match phase {
        Phase::Pre => Some(Moment::BeforeCall),
        Phase::Post if has("error") => Some(Moment::CallFailed),
        Phase::Post => Some(Moment::AfterCall),
        Phase::Event if has("tool_calls") => Some(Moment::AfterBatch),
        Phase::Event if has("tool_name") || has("toolName") => None,
        Phase::Event if has("prompt") => Some(Moment::Prompt),
        Phase::Event if has("source") => Some(Moment::SessionStart),
        Phase::Event if has("reason") => Some(Moment::SessionEnd),
        Phase::Event => None,
    }
}

/// The arguments may be an object, its JSON inside a string, or only a command or a patch.
fn take_tool_input(payload: &mut Value) -> Result<Value, WireError> {
    let input = ["tool_input", "toolArgs", "command"]
        .iter()
        .find_map(|key| payload.get_mut(key).map(Value::take));
    match input.unwrap_or_default() {
        Value::String(json) if is_object(&json) => {
            partial_json::read_object(json.as_bytes(), input_field)
        }
        Value::String(command) => Ok(Value::from_iter([("command", command)])),
        other => Ok(other),
    }
}

/// Without a folder in the payload, the hook's own is the best guess: clients start it in theirs.
fn folder(payload: &Value) -> Result<PathBuf, WireError> {
    let root = payload["workspace_roots"][0].as_str().unwrap_or(".");
    let folder = Path::new(root).join(text(payload, &["cwd"]).unwrap_or("."));
    let absolute = std::path::absolute(folder).map_err(|_| WireError::Missing("cwd"))?;
    Ok(absolute.components().collect())
}

fn duration(payload: &Value) -> Option<Duration> {
    let milliseconds = payload["duration_ms"]
        .as_f64()
        .or(payload["duration"].as_f64())?;
    // No command runs for a year, and callers subtract this from the present.
    (0.0..3e10)
        .contains(&milliseconds)
        .then(|| Duration::from_micros((milliseconds * 1e3) as u64))
}

/// Tells an object's JSON from a shell group such as `{ make; }`.
fn is_object(text: &str) -> bool {
    text.strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
}
