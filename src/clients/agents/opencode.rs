//! OpenCode. It has no hooks that run a command, so `init` writes a plugin that runs doover's.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use crate::clients::CallEnd;
use crate::clients::descriptor::{
    Descriptor, Format, Layout, Moment, Replies, Setup, Syntax, Wire,
};
use crate::clients::install::Places;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "opencode",
    title: "OpenCode",
    wire: Wire {
        events: &[
            ("session.created", Moment::SessionStart),
            ("chat.message", Moment::Prompt),
            ("tool.execute.before", Moment::BeforeCall),
            ("tool.execute.after", Moment::AfterCall),
            ("tool.error", Moment::CallFailed),
            ("dispose", Moment::SessionEnd),
        ],
        shell_tools: &["bash", "shell"],
        file_tools: &["write", "edit", "multiedit", "patch", "apply_patch"],
        harmless_tools: &[
            "read",
            "glob",
            "grep",
            "lsp",
            "task",
            "plan_enter",
            "plan_exit",
        ],
        mcp_name,
        read_end,
        ..Wire::PLAIN
    },
    replies: Replies {
        context_key: Some("additionalContext"),
        ..Replies::PLAIN
    },
    setup: Setup {
        programs: &["opencode"],
        user_folder,
        project_folder: ".opencode",
        file: "plugins/doover.ts",
        format: Format {
            syntax: Syntax::Script(include_str!("opencode.ts")),
            layout: Layout::Flat,
            is_own_file: true,
            timeout_unit: Duration::from_millis(1),
            ..Format::PLAIN
        },
        tolerates_killed_hook: true,
        next_step: Some("OpenCode loads the plugin when it next starts."),
        ..Setup::PLAIN
    },
};

fn user_folder(places: &Places) -> PathBuf {
    let base = places.named_by("XDG_CONFIG_HOME");
    let base = base.unwrap_or_else(|| places.home.join(".config"));
    base.join("opencode")
}

/// An MCP tool has the name of its server and an underscore before its own.
fn mcp_name(tool: &str, _payload: &Value) -> Option<String> {
    tool.contains('_').then(|| format!("mcp_{tool}"))
}

fn read_end(payload: &Value) -> CallEnd {
    let response = &payload["tool_response"];
    if response["running"] == true {
        CallEnd::StillRunning
    } else if response["interrupted"] == true {
        CallEnd::Interrupted
    } else {
        let status = response["exit"].as_i64();
        CallEnd::Exited(status.and_then(|status| status.try_into().ok()))
    }
}
