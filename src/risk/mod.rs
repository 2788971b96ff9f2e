//! From a command to its effect, targets and reasons. Nothing from the command is ever run.

mod verdict;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub use verdict::{Access, Effect, Reason, Resource, Risk, Target};

/// Where a command will run, and how long it may be looked at.
pub struct Setting<'a> {
    pub cwd: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    /// The folder of the user's own rule files. It need not exist.
    pub user_rules: &'a Path,
    /// The time allowed for listing folders, as globs need. `None` is no limit.
    pub glob_time: Option<Duration>,
}

/// What a shell command line puts at risk.
pub fn of_command(_command: &str, setting: &Setting) -> Risk {
    Risk {
        effect: Effect::Unknown,
        projects: vec![setting.cwd.to_owned()],
        ..Risk::default()
    }
}

/// What a call of a tool outside the shell, such as an MCP tool, puts at risk.
pub fn of_tool_call(_tool: &str, _arguments: &serde_json::Value, _setting: &Setting) -> Risk {
    Risk::default()
}
