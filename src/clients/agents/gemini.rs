//! Gemini CLI.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::clients::calls::{self, Reading, ToolUse};
use crate::clients::descriptor::{Descriptor, Format, Moment, Replies, Setup, Syntax, Wire};
use crate::clients::install::Places;
use crate::clients::partial_json::text;
use crate::clients::{WireError, Work, endings};

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "gemini",
    title: "Gemini CLI",
    wire: Wire {
        events: &[
            ("SessionStart", Moment::SessionStart),
            ("BeforeAgent", Moment::Prompt),
            ("BeforeTool", Moment::BeforeCall),
            ("AfterTool", Moment::AfterCall),
            ("SessionEnd", Moment::SessionEnd),
        ],
        has_sent,
        shell_tools: &["run_shell_command"],
        file_tools: &["write_file", "replace"],
        harmless_tools: &["glob", "grep_search", "exit_plan_mode"],
        mcp_name,
        read_tool,
        read_end: endings::of_report,
        gives_call_ids: false,
        ..Wire::PLAIN
    },
    replies: Replies::PLAIN,
    setup: Setup {
        programs: &["gemini"],
        user_folder,
        project_folder: ".gemini",
        format: Format {
            syntax: Syntax::JsonWithComments,
            timeout_unit: Duration::from_millis(1),
            ..Format::PLAIN
        },
        review: |survey, _| survey.heed_switch("hooksConfig.enabled", &Value::Bool(false)),
        ..Setup::PLAIN
    },
};

/// The variable stands in for the home folder, not for `.gemini`.
fn user_folder(places: &Places) -> PathBuf {
    let home = places.named_by("GEMINI_CLI_HOME");
    home.as_ref().unwrap_or(&places.home).join(".gemini")
}

fn has_sent(payload: &Value) -> bool {
    text(payload, &["hook_event_name"])
        .is_some_and(|event| event.starts_with("Before") || event.starts_with("After"))
}

fn mcp_name(_tool: &str, payload: &Value) -> Option<String> {
    let server = text(&payload["mcp_context"], &["server_name"])?;
    let tool = text(&payload["mcp_context"], &["tool_name"])?;
    Some(format!("mcp__{server}__{tool}"))
}

fn read_tool(tool: &ToolUse) -> Result<Option<Reading>, WireError> {
    let reading = calls::read_tool(tool)?;
    Ok(reading.map(|reading| reading.and(corrections(tool))))
}

/// After the hook has seen a path that leads nowhere, Gemini corrects it. It drops a leading `@`,
/// and for `replace` it searches the project for a file whose path ends that way.
fn corrections(tool: &ToolUse) -> Vec<Work> {
    let is_edit = DESCRIPTOR.wire.file_tools.contains(&tool.name);
    let Some(given) = text(tool.input, &["file_path"]).filter(|_| is_edit) else {
        return Vec::new();
    };
    if tool.cwd.join(given).exists() {
        return Vec::new();
    }
    let cleaned = given.replace('\0', "");
    let bare = match cleaned.strip_prefix('@') {
        Some(rest) => rest.trim_start_matches(['/', '\\']),
        None => &cleaned,
    };
    let path = calls::resolve(tool.cwd, bare);
    let is_searched_for = tool.name == "replace" && Path::new(bare).is_relative() && !path.exists();
    let stripped = (bare != given && !bare.is_empty()).then(|| Work::Files { paths: vec![path] });
    let anywhere = is_searched_for.then(Work::opaque);
    stripped.into_iter().chain(anywhere).collect()
}
