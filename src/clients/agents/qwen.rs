//! Qwen Code.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::worktree;
use crate::clients::calls::{self, Reading, ToolUse};
use crate::clients::descriptor::{Descriptor, Format, Moment, Replies, Setup, Syntax, Wire};
use crate::clients::install::Places;
use crate::clients::partial_json::text;
use crate::clients::{Happening, WireError, endings};

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "qwen",
    title: "Qwen Code",
    wire: Wire {
        events: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::BeforeCall),
            ("PostToolUse", Moment::AfterCall),
            ("PostToolUseFailure", Moment::CallFailed),
            ("SessionEnd", Moment::SessionEnd),
        ],
        shell_tools: &["run_shell_command", "monitor"],
        file_tools: &["write_file", "edit", "notebook_edit"],
        harmless_tools: &["glob", "grep_search", "lsp"],
        read_tool,
        read_prompt,
        read_end: endings::of_report,
        session_variable: Some("QWEN_CODE_SESSION_ID"),
        ..Wire::PLAIN
    },
    replies: Replies {
        listens_at: &[Moment::AfterCall, Moment::CallFailed],
        ..Replies::PLAIN
    },
    setup: Setup {
        programs: &["qwen"],
        user_folder,
        project_folder: ".qwen",
        format: Format {
            syntax: Syntax::JsonWithComments,
            // Newer versions count in seconds, but all read 1000 or more as milliseconds.
            timeout_unit: Duration::from_millis(1),
            ..Format::PLAIN
        },
        tolerates_killed_hook: true,
        review: |survey, _| survey.heed_switch("disableAllHooks", &Value::Bool(true)),
        ..Setup::PLAIN
    },
};

fn user_folder(places: &Places) -> PathBuf {
    places
        .named_by("QWEN_HOME")
        .unwrap_or_else(|| places.home.join(".qwen"))
}

fn read_tool(tool: &ToolUse) -> Result<Option<Reading>, WireError> {
    if tool.name != "exit_worktree" {
        return calls::read_tool(tool);
    }
    let name = text(tool.input, &["name"]).unwrap_or_default();
    let folders = tool.cwd.ancestors();
    let mut candidates = folders.map(|folder| folder.join(".qwen/worktrees").join(name));
    let found = candidates.find(|worktree| worktree.is_dir());
    Ok(worktree::read_removal(
        tool,
        found.as_deref().unwrap_or(tool.cwd),
    ))
}

/// An empty prompt follows each tool's result.
fn read_prompt(prompt: &str) -> Happening {
    if prompt.is_empty() || prompt.starts_with("<task-notification>") {
        return Happening::Other;
    }
    Happening::Prompt {
        text: prompt.to_owned(),
    }
}
