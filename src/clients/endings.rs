//! How a call ended. No client has a field for the exit status, so it is read from their wording.

use serde_json::Value;

use super::sieve::{Keep, text};
use super::{Agent, CallEnd};

/// The parts of `tool_response` that tell how a call ended.
pub(super) fn response_field(key: &str) -> Keep {
    match key {
        "interrupted" | "backgroundTaskId" | "taskId" | "exitMeaning" => Keep::Scalar(64),
        "llmContent" => Keep::Ends,
        "error" => Keep::Fields(|_| Keep::Nothing),
        _ => Keep::Nothing,
    }
}

/// `event` is the event's name in lower case.
pub(super) fn of_call(agent: Agent, event: &str, payload: &Value, input: &Value) -> CallEnd {
    let in_background = input["run_in_background"] == true
        || input["is_background"] == true
        || input["mode"] == "async"
        || input["detach"] == true;
    let is_shell = !text(payload, &["tool_name", "toolName"])
        .is_some_and(|tool| tool.to_ascii_lowercase().starts_with("mcp"));
    let response = &payload["tool_response"];
    match (event, agent) {
        ("permissiondenied", _) => CallEnd::Denied,
        ("posttoolusefailure", _) => of_failure(payload),
        _ if is_shell && in_background => CallEnd::StillRunning,
        (_, Agent::Claude) if is_shell => of_claude_success(response),
        (_, Agent::Claude) => CallEnd::Exited(Some(0)),
        (_, Agent::Gemini) => of_gemini_call(response),
        (_, Agent::Cursor) => CallEnd::Exited(
            text(payload, &["tool_output"])
                .and_then(|output| number_after(output, "\"exitCode\":")),
        ),
        (_, Agent::Codex | Agent::Copilot) => CallEnd::Exited(None),
    }
}

fn of_failure(payload: &Value) -> CallEnd {
    let error = text(payload, &["error"]).unwrap_or_default();
    let mut lines = error.lines();
    let status = lines
        .next()
        .and_then(|line| number_after(line, "Exit code "));
    let timed_out = matches!(status, Some(137 | 143))
        && lines.any(|line| line.starts_with("Command timed out"));
    if payload["failure_type"] == "permission_denied" {
        CallEnd::Denied
    } else if timed_out || payload["is_interrupt"] == true || payload["failure_type"] == "timeout" {
        CallEnd::Interrupted
    } else {
        CallEnd::Exited(status)
    }
}

fn of_claude_success(response: &Value) -> CallEnd {
    if text(response, &["backgroundTaskId", "taskId"]).is_some() {
        CallEnd::StillRunning
    } else if response["interrupted"] == true {
        CallEnd::Interrupted
    } else {
        // `exitMeaning` explains a status other than 0 that is no failure, such as grep's 1.
        CallEnd::Exited(response["exitMeaning"].is_null().then_some(0))
    }
}

fn of_gemini_call(response: &Value) -> CallEnd {
    let Some(content) = text(response, &["llmContent"]) else {
        return CallEnd::Exited(None);
    };
    let report = content.trim_start_matches("<untrusted_context>\n");
    let opens_with = |openings: &[&str]| openings.iter().any(|opening| report.starts_with(opening));
    if opens_with(&[
        "Command moved to background",
        "Command is running in background",
    ]) {
        CallEnd::StillRunning
    } else if opens_with(&[
        "Command was cancelled",
        "Command was automatically cancelled",
    ]) {
        CallEnd::Interrupted
    } else {
        let succeeded = response["error"].is_null() && !report.contains("\nSignal: ");
        CallEnd::Exited(number_after(report, "\nExit Code: ").or(succeeded.then_some(0)))
    }
}

/// The calls that a prompt reports as ended, if it is the client's notice and not the person's.
pub(super) fn of_background_tasks(prompt: &str) -> Option<Vec<(String, Option<i32>)>> {
    let notices = prompt.trim_start().strip_prefix("<task-notification>")?;
    let ended = notices.split("<task-notification>").filter_map(|notice| {
        let stated = element(notice, "summary")
            .and_then(|summary| number_after(summary.rsplit('"').next()?, "exit code "));
        let status = match element(notice, "status")? {
            "running" | "pending" => return None,
            "completed" => stated.or(Some(0)),
            _ => stated,
        };
        Some((element(notice, "tool-use-id")?.to_owned(), status))
    });
    Some(ended.collect())
}

fn element<'a>(notice: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = notice.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

/// The number after the last `label`.
fn number_after(text: &str, label: &str) -> Option<i32> {
    let (_, rest) = text.rsplit_once(label)?;
    rest.trim_start()
        .split(|letter: char| !letter.is_ascii_digit() && letter != '-')
        .next()?
        .parse()
        .ok()
}
