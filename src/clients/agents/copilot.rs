//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::descriptor::{Descriptor, Format, Layout, Moment, Replies, Setup, Wire};
use crate::clients::endings::number_after;
use crate::clients::install::Places;
use crate::clients::partial_json::text;
use crate::clients::{CallEnd, Env, Happening};

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "copilot",
    title: "Copilot CLI",
    wire: Wire {
        events: &[
            ("sessionStart", Moment::SessionStart),
            ("userPromptSubmitted", Moment::Prompt),
            ("preToolUse", Moment::BeforeCall),
            ("postToolUse", Moment::AfterCall),
            ("postToolUseFailure", Moment::CallFailed),
            ("sessionEnd", Moment::SessionEnd),
        ],
        has_sent,
        has_own_hook,
        shell_tools: &["bash"],
        file_tools: &["create", "edit", "str_replace_editor", "apply_patch"],
        harmless_tools: &["view", "grep", "rg", "glob"],
        mcp_name,
        read_prompt,
        read_end,
        gives_call_ids: false,
        session_variable: Some("COPILOT_AGENT_SESSION_ID"),
        ..Wire::PLAIN
    },
    replies: Replies {
        listens_at: &[Moment::AfterCall, Moment::CallFailed],
        context_key: Some("additionalContext"),
        ..Replies::PLAIN
    },
    setup: Setup {
        programs: &["copilot"],
        user_folder,
        project_folder: ".github",
        file: "hooks/doover.json",
        format: Format {
            layout: Layout::Flat,
            is_own_file: true,
            command_key: "bash",
            timeout_key: "timeoutSec",
            ..Format::PLAIN
        },
        review: |survey, _| survey.heed_switch("disableAllHooks", &Value::Bool(true)),
        ..Setup::PLAIN
    },
};

fn user_folder(places: &Places) -> PathBuf {
    places
        .named_by("COPILOT_HOME")
        .unwrap_or_else(|| places.home.join(".copilot"))
}

fn has_sent(payload: &Value) -> bool {
    let has = |key| payload.get(key).is_some();
    has("sessionId") || has("toolName") || (has("timestamp") && !has("transcript_path"))
}

/// Copilot also runs the hooks in a project's Claude Code settings. Its calls have no ids, so
/// with both sets at work each would be recorded twice.
fn has_own_hook(env: &Env) -> bool {
    let (Some(home), Some(project)) = (env.get("HOME"), env.get("COPILOT_PROJECT_DIR")) else {
        return false;
    };
    let project = Path::new(project);
    let places = Places::new(Path::new(home), project, project, env);
    let setup = &DESCRIPTOR.setup;
    [user_folder(&places), project.join(setup.project_folder)]
        .iter()
        .any(|folder| folder.join(setup.file).is_file())
}

/// Only an MCP tool has a hyphen in its name, after that of its server.
fn mcp_name(tool: &str, _payload: &Value) -> Option<String> {
    let (server, tool) = tool.split_once('-')?;
    Some(format!("mcp__{server}__{tool}"))
}

fn read_prompt(prompt: &str) -> Happening {
    if prompt.starts_with("<system_notification>") {
        return Happening::Other;
    }
    Happening::Prompt {
        text: prompt.to_owned(),
    }
}

/// The status is in the last line of what the model is told.
fn read_end(payload: &Value) -> CallEnd {
    let result = text(&payload["toolResult"], &["textResultForLlm"])
        .or(text(&payload["tool_result"], &["text_result_for_llm"]));
    let last_line = result.unwrap_or_default().lines().last().unwrap_or("");
    match number_after(last_line, "completed with exit code ") {
        None if last_line.contains(" is still running after ") => CallEnd::StillRunning,
        status => CallEnd::Exited(status),
    }
}
