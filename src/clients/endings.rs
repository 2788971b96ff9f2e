//! How a call ended. Few clients have a field for the exit status, so it is read from their wording.

use serde_json::Value;

use super::descriptor::Moment;
use super::partial_json::{Keep, text};
use super::{Agent, Call, CallEnd, Work};

/// The parts of a tool's response that tell how a call ended.
pub(super) fn response_field(key: &str) -> Keep {
    match key {
        "interrupted" | "backgroundTaskId" | "taskId" | "exitMeaning" | "exit" | "running" => {
            Keep::Scalar(64)
        }
        "llmContent" | "textResultForLlm" | "text_result_for_llm" => Keep::Ends,
        "error" => Keep::Fields(|_| Keep::Nothing),
        _ => Keep::Nothing,
    }
}

pub(super) fn of_call(agent: Agent, moment: Moment, call: &Call, payload: &Value) -> CallEnd {
    let end = match moment {
        Moment::CallDenied => return CallEnd::Denied,
        Moment::CallFailed => return of_failure(payload),
        _ => (agent.wire().read_end)(payload),
    };
    // The fields of any other tool's response are its own, and may mean anything.
    let is_shell = matches!(call.work, Work::Shell { .. });
    match end {
        _ if call.in_background => CallEnd::StillRunning,
        CallEnd::StillRunning | CallEnd::Interrupted if !is_shell => CallEnd::Exited(None),
        end => end,
    }
}

fn of_failure(payload: &Value) -> CallEnd {
    let error = text(payload, &["error"]).unwrap_or_default();
    let first_line = error.lines().next().unwrap_or_default();
    let status =
        number_after(first_line, "Exit code ").or_else(|| number_after(error, "\nExit Code: "));
    let timed_out = matches!(status, None | Some(137 | 143))
        && error
            .lines()
            .any(|line| line.starts_with("Command timed out"));
    if payload["failure_type"] == "permission_denied" {
        CallEnd::Denied
    } else if timed_out || payload["is_interrupt"] == true || payload["failure_type"] == "timeout" {
        CallEnd::Interrupted
    } else {
        CallEnd::Exited(status)
    }
}

/// Reads the report that a tool makes for the model in `llmContent`.
pub(super) fn of_report(payload: &Value) -> CallEnd {
    const IN_BACKGROUND: &[&str] = &[
        "Command moved to background",
        "Command is running in background",
        "Background shell started",
        "Monitor started",
    ];
    const CANCELLED: &[&str] = &[
        "Command was cancelled",
        "Command was automatically cancelled",
        "Command timed out",
    ];
    let response = &payload["tool_response"];
    let Some(content) = text(response, &["llmContent"]) else {
        return CallEnd::Exited(None);
    };
    let report = content.trim_start_matches("<untrusted_context>\n");
    let opens_with = |openings: &[&str]| openings.iter().any(|opening| report.starts_with(opening));
    if opens_with(IN_BACKGROUND) {
        CallEnd::StillRunning
    } else if opens_with(CANCELLED) {
        CallEnd::Interrupted
    } else {
        let succeeded = response["error"].is_null() && !report.contains("\nSignal: ");
        CallEnd::Exited(number_after(report, "\nExit Code: ").or(succeeded.then_some(0)))
    }
}

/// The number after the last `label`.
pub(super) fn number_after(text: &str, label: &str) -> Option<i32> {
    let (_, rest) = text.rsplit_once(label)?;
    rest.trim_start()
        .split(|letter: char| !letter.is_ascii_digit() && letter != '-')
        .next()?
        .parse()
        .ok()
}
