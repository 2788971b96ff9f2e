//! From any client's payload to an [`Event`]. The clients copy each other's format loosely, so
//! one reader knows every spelling of a field.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::sieve::{self, Keep, LONGEST, WireError, text};
use super::{Agent, Event, Happening, calls, endings};

/// Which `doover hook` subcommand was called. It decides when a payload names no event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pre,
    Post,
    Event,
}

const NAME: Keep = Keep::Scalar(1 << 10);
const PATH: Keep = Keep::Scalar(64 << 10);

/// Reads one event, in under 64 MB of memory whatever the input. A command is kept up to 4 MiB,
/// a prompt up to 256 KiB, and an MCP tool's arguments up to 2 MiB; what was cut ends in `…`.
///
/// `agent` is the client that the hook was installed for. Other clients also run the hooks in
/// Claude Code's settings, so there the payload decides.
pub fn read_event(
    input: impl Read,
    phase: Phase,
    agent: Option<Agent>,
) -> Result<Event, WireError> {
    let mut payload = sieve::read_object(BufReader::with_capacity(64 << 10, input), payload_field)?;
    let agent = agent
        .filter(|&agent| agent != Agent::Claude)
        .unwrap_or_else(|| sender(&payload));
    let name = text(&payload, &["hook_event_name", "hookEventName"])
        .unwrap_or_else(|| implied_name(&payload, phase))
        .to_owned();
    let input = take_tool_input(&mut payload)?;
    let mut cwd = folder(&payload)?;

    let happening = match name.to_ascii_lowercase().as_str() {
        "sessionstart" => Happening::SessionStart,
        "sessionend" => Happening::SessionEnd,
        "userpromptsubmit" | "userpromptsubmitted" | "beforesubmitprompt" | "beforeagent" => {
            let prompt = text(&payload, &["prompt"]).unwrap_or_default();
            match endings::of_background_tasks(prompt) {
                Some(calls) => Happening::BackgroundEnded { calls },
                None => Happening::Prompt {
                    text: prompt.to_owned(),
                },
            }
        }
        "pretooluse" | "beforetool" | "beforeshellexecution" => {
            calls::read(&payload, input, &mut cwd)?.map_or(Happening::Other, Happening::Before)
        }
        after @ ("posttooluse"
        | "posttoolusefailure"
        | "permissiondenied"
        | "aftertool"
        | "aftershellexecution") => {
            let end = endings::of_call(agent, after, &payload, &input);
            let duration = duration(&payload);
            calls::read(&payload, input, &mut cwd)?.map_or(Happening::Other, |call| {
                Happening::After {
                    call,
                    end,
                    duration,
                }
            })
        }
        "posttoolbatch" => {
            let calls = payload["tool_calls"].as_array().into_iter().flatten();
            Happening::Settled {
                calls: calls
                    .filter_map(|call| text(call, &["tool_use_id"]))
                    .map(str::to_owned)
                    .collect(),
            }
        }
        _ => Happening::Other,
    };
    Ok(Event {
        agent,
        name,
        session: text(&payload, &["session_id", "sessionId", "conversation_id"])
            .unwrap_or_default()
            .to_owned(),
        subagent: text(&payload, &["agent_id"]).map(str::to_owned),
        cwd,
        happening,
    })
}

fn payload_field(key: &str) -> Keep {
    match key {
        "hook_event_name" | "hookEventName" | "session_id" | "sessionId" | "conversation_id"
        | "agent_id" | "tool_name" | "toolName" | "tool_use_id" | "duration_ms" | "duration"
        | "is_interrupt" | "failure_type" | "cursor_version" | "turn_id" | "timestamp"
        | "transcript_path" | "source" | "reason" => NAME,
        "cwd" => PATH,
        "workspace_roots" => Keep::Items(&Keep::Scalar(4 << 10)),
        "prompt" => Keep::Scalar(256 << 10),
        "command" => Keep::Scalar(LONGEST),
        "tool_input" | "toolArgs" => Keep::FieldsOrText(input_field),
        "tool_response" => Keep::Fields(endings::response_field),
        "error" | "tool_output" => Keep::Ends,
        "tool_calls" => Keep::Items(&Keep::Fields(batch_field)),
        "mcp_context" => Keep::Fields(mcp_field),
        _ => Keep::Nothing,
    }
}

/// The fields that say what is at risk survive, however much comes before them.
fn input_field(key: &str) -> Keep {
    match key {
        "command" => Keep::OrAny(LONGEST),
        _ if calls::PATH_FIELDS.contains(&key) || calls::FOLDER_FIELDS.contains(&key) => {
            Keep::OrAny(64 << 10)
        }
        _ => Keep::Any,
    }
}

fn batch_field(key: &str) -> Keep {
    if key == "tool_use_id" {
        NAME
    } else {
        Keep::Nothing
    }
}

fn mcp_field(key: &str) -> Keep {
    if matches!(key, "server_name" | "tool_name") {
        NAME
    } else {
        Keep::Nothing
    }
}

fn sender(payload: &Value) -> Agent {
    let has = |key| payload.get(key).is_some();
    let event = text(payload, &["hook_event_name"]).unwrap_or_default();
    if has("cursor_version") || has("conversation_id") {
        Agent::Cursor
    } else if has("turn_id") {
        Agent::Codex
    } else if event.starts_with("Before") || event.starts_with("After") {
        Agent::Gemini
    } else if has("sessionId") || has("toolName") || (has("timestamp") && !has("transcript_path")) {
        Agent::Copilot
    } else {
        Agent::Claude
    }
}

fn implied_name(payload: &Value, phase: Phase) -> &'static str {
    let has = |key| payload.get(key).is_some();
    match phase {
        Phase::Pre => "PreToolUse",
        Phase::Post if has("error") => "PostToolUseFailure",
        Phase::Post => "PostToolUse",
        Phase::Event if has("tool_calls") => "PostToolBatch",
        Phase::Event if has("tool_name") || has("toolName") => "",
        Phase::Event if has("prompt") => "UserPromptSubmit",
        Phase::Event if has("source") => "SessionStart",
        Phase::Event if has("reason") => "SessionEnd",
        Phase::Event => "",
    }
}

/// Copilot and Cursor may send the arguments as JSON inside a string. Cursor's shell events have
/// the command at the top.
fn take_tool_input(payload: &mut Value) -> Result<Value, WireError> {
    let input = ["tool_input", "toolArgs", "command"]
        .iter()
        .find_map(|key| payload.get_mut(key).map(Value::take));
    match input.unwrap_or_default() {
        Value::String(json) if is_object(&json) => sieve::read_object(json.as_bytes(), input_field),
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
