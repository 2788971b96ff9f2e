//! Claude Code.

mod notices;
mod settings;
mod skills;

use std::path::Path;

use serde_json::Value;

use super::worktree;
use crate::clients::calls::{self, Reading, ToolUse};
use crate::clients::descriptor::{Descriptor, Moment, Replies, Setup, Wire};
use crate::clients::partial_json::text;
use crate::clients::{CallEnd, Env, WireError, Work};

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "claude",
    title: "Claude Code",
    wire: Wire {
        events: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::BeforeCall),
            ("PermissionRequest", Moment::Asking),
            ("PostToolUse", Moment::AfterCall),
            ("PostToolUseFailure", Moment::CallFailed),
            ("PermissionDenied", Moment::CallDenied),
            // Only this follows a call that a deny rule or another hook has stopped.
            ("PostToolBatch", Moment::AfterBatch),
            ("SessionEnd", Moment::SessionEnd),
        ],
        shell_tools: &["Bash"],
        file_tools: &["Write", "Edit", "MultiEdit", "NotebookEdit"],
        harmless_tools: &[
            "Read",
            "Glob",
            "Grep",
            "LSP",
            "Artifact",
            "EnterWorktree",
            "ExitPlanMode",
            "SlashCommand",
            "Workflow",
        ],
        read_tool,
        read_prompt: notices::read_prompt,
        read_end,
        ends_calls_with_turn: true,
        session_variable: Some("CLAUDE_CODE_SESSION_ID"),
        prelude_variable: Some("CLAUDE_ENV_FILE"),
        ..Wire::PLAIN
    },
    replies: Replies {
        listens_at: &[
            Moment::SessionStart,
            Moment::Prompt,
            Moment::BeforeCall,
            Moment::AfterCall,
            Moment::CallFailed,
            Moment::AfterBatch,
        ],
        is_attended: Some(is_attended),
        ..Replies::PLAIN
    },
    setup: Setup {
        programs: &["claude"],
        user_folder: settings::user_folder,
        project_folder: ".claude",
        tolerates_killed_hook: true,
        merges_equal_lines: true,
        more_sources: settings::more_sources,
        review: settings::review,
        ..Setup::PLAIN
    },
};

fn read_tool(tool: &ToolUse) -> Result<Option<Reading>, WireError> {
    let reading = match tool.name {
        "ExitWorktree" => worktree::read_removal(tool, tool.cwd),
        "PowerShell" => read_powershell(tool),
        "Skill" => skills::read(tool),
        // It can also watch something that is not a command.
        "Monitor" => calls::command_in(tool),
        _ => calls::read_tool(tool)?,
    };
    Ok(reading.map(|reading| {
        let sandboxed = as_in_sandbox(&reading.work, tool.env);
        reading.and(sandboxed)
    }))
}

/// PowerShell is not analysed. Many of its lines mean the same to `sh`, which tells their targets.
fn read_powershell(tool: &ToolUse) -> Option<Reading> {
    let script = text(tool.input, &["command"])?;
    let line = shlex::try_join(["pwsh", "-Command", script]);
    let work = line.map_or(Work::opaque(), Work::shell);
    Some(Reading::new(work, tool.cwd).and([Work::shell(script)]))
}

/// The sandbox gives a command another `TMPDIR` than the hook's, and nothing says if it is on.
fn as_in_sandbox(work: &Work, env: &Env) -> Option<Work> {
    let command = match work {
        Work::Shell { command } if command.contains("TMPDIR") => command,
        _ => return None,
    };
    let base = env.get("CLAUDE_CODE_TMPDIR").map_or("/tmp", String::as_str);
    let folder = Path::new(base).join(format!("claude-{}", rustix::process::getuid().as_raw()));
    let folder = shlex::try_quote(folder.to_str()?).ok()?;
    Some(Work::shell(format!("export TMPDIR={folder}\n{command}")))
}

fn read_end(payload: &Value) -> CallEnd {
    let response = &payload["tool_response"];
    if text(response, &["backgroundTaskId", "taskId"]).is_some() {
        CallEnd::StillRunning
    } else if response["interrupted"] == true {
        CallEnd::Interrupted
    } else {
        // `exitMeaning` explains a status other than 0 that is no failure, such as grep's 1.
        CallEnd::Exited(response["exitMeaning"].is_null().then_some(0))
    }
}

/// In a terminal the prompt appears in every permission mode. Under `-p` a request for it refuses
/// the call.
fn is_attended(payload: &Value, env: &Env) -> bool {
    let variable = |name| env.get(name).map(String::as_str);
    let has_person = match variable("CLAUDE_CODE_SESSION_ATTENDED") {
        Some(attended) => attended == "1",
        None => variable("CLAUDE_CODE_ENTRYPOINT") == Some("cli"),
    };
    // Whoever chose this mode is not watching for questions.
    has_person && payload["permission_mode"] != "dontAsk"
}
