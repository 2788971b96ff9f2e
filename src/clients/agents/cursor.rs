//! Cursor, as its documentation describes it.

use serde_json::Value;

use crate::clients::CallEnd;
use crate::clients::descriptor::{Descriptor, Format, Layout, Moment, Replies, Setup, Wire};
use crate::clients::endings::number_after;
use crate::clients::partial_json::text;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "cursor",
    title: "Cursor",
    wire: Wire {
        events: &[
            ("sessionStart", Moment::SessionStart),
            ("beforeSubmitPrompt", Moment::Prompt),
            ("preToolUse", Moment::BeforeCall),
            ("postToolUse", Moment::AfterCall),
            ("postToolUseFailure", Moment::CallFailed),
            ("sessionEnd", Moment::SessionEnd),
        ],
        other_events: &[
            ("beforeShellExecution", Moment::BeforeCall),
            ("afterShellExecution", Moment::AfterCall),
        ],
        has_sent,
        shell_tools: &["Shell"],
        file_tools: &["Write", "Delete"],
        harmless_tools: &["Read", "Grep"],
        read_end,
        ..Wire::PLAIN
    },
    replies: Replies {
        context_key: Some("additional_context"),
        needs_json: true,
        ..Replies::PLAIN
    },
    setup: Setup {
        programs: &["cursor", "cursor-agent"],
        user_folder: |places| places.home.join(".cursor"),
        project_folder: ".cursor",
        file: "hooks.json",
        format: Format {
            layout: Layout::Flat,
            ..Format::PLAIN
        },
        ..Setup::PLAIN
    },
};

fn has_sent(payload: &Value) -> bool {
    payload.get("cursor_version").is_some() || payload.get("conversation_id").is_some()
}

fn read_end(payload: &Value) -> CallEnd {
    let output = text(payload, &["tool_output"]).unwrap_or_default();
    CallEnd::Exited(number_after(output, "\"exitCode\":"))
}
