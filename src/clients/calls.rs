//! What a tool call puts at risk, from the tool's name and input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::sieve::{CUT, WireError, text};
use super::{Call, Work};

/// Where a file tool's input names its file.
pub(super) const PATH_FIELDS: &[&str] = &[
    "file_path",
    "notebook_path",
    "path",
    "filePath",
    "target_file",
];
/// Where a shell tool's input names the folder to run in.
pub(super) const FOLDER_FIELDS: &[&str] = &["dir_path", "working_directory", "workdir"];

const SHELL_TOOLS: &[&str] = &[
    "Bash",
    "Monitor",
    "Shell",
    "bash",
    "shell",
    "run_shell_command",
];
const FILE_TOOLS: &[&str] = &[
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "Delete",
    "apply_patch",
    "write_file",
    "replace",
    "create",
    "edit",
    "str_replace_editor",
];

/// `None` for a tool that puts nothing at risk. Moves `cwd` to where a command starts.
pub(super) fn read(
    payload: &Value,
    input: Value,
    cwd: &mut PathBuf,
) -> Result<Option<Call>, WireError> {
    let tool = tool_name(payload)?;
    let own_folder = text(&input, FOLDER_FIELDS).unwrap_or_default().to_owned();
    let mut description = None;
    let work = if SHELL_TOOLS.contains(&tool.as_str()) {
        *cwd = resolve(cwd, &own_folder);
        description = text(&input, &["description"]).map(str::to_owned);
        match command(&input) {
            Some(command) => patch_through_shell(&command, cwd).unwrap_or(Work::Shell { command }),
            // Monitor can also watch something that is not a command.
            None if tool == "Monitor" => return Ok(None),
            None => return Err(WireError::Missing("tool_input.command")),
        }
    } else if FILE_TOOLS.contains(&tool.as_str()) {
        file_work(&input, cwd)?
    } else if tool.starts_with("mcp_") || tool.starts_with("MCP:") {
        Work::Tool { arguments: input }
    } else {
        return Ok(None);
    };
    let id = text(payload, &["tool_use_id"])
        .map_or_else(|| digest(&tool, &own_folder, &work), str::to_owned);
    Ok(Some(Call {
        id,
        tool,
        description,
        work,
    }))
}

/// Gemini's MCP tools are named as the other clients name them, so that one rule serves all.
fn tool_name(payload: &Value) -> Result<String, WireError> {
    let mcp = &payload["mcp_context"];
    if let Some((server, tool)) = text(mcp, &["server_name"]).zip(text(mcp, &["tool_name"])) {
        return Ok(format!("mcp__{server}__{tool}"));
    }
    text(payload, &["tool_name", "toolName"])
        .or(payload.get("command").map(|_| "Shell"))
        .map(str::to_owned)
        .ok_or(WireError::Missing("tool_name"))
}

fn command(input: &Value) -> Option<String> {
    match &input["command"] {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        _ => None,
    }
}

fn resolve(cwd: &Path, path: &str) -> PathBuf {
    cwd.join(path).components().collect()
}

fn file_work(input: &Value, cwd: &Path) -> Result<Work, WireError> {
    if let Some(path) = text(input, PATH_FIELDS) {
        return Ok(Work::Files {
            paths: vec![resolve(cwd, path)],
        });
    }
    let patch = text(input, &["command", "input", "patch"])
        .ok_or(WireError::Missing("tool_input.file_path"))?;
    // Where the files cannot be told, the call stands as a program that nothing is known about.
    Ok(patch_work(patch, cwd).unwrap_or(Work::Shell {
        command: "apply_patch".into(),
    }))
}

/// The files that a patch in Codex's format adds, changes, deletes or moves to.
fn patch_work(patch: &str, cwd: &Path) -> Option<Work> {
    const HEADERS: [&str; 4] = [
        "*** Add File:",
        "*** Update File:",
        "*** Delete File:",
        "*** Move to:",
    ];
    const MAX_PATH_BYTES: usize = 1 << 20;

    let mut paths = BTreeSet::new();
    let mut bytes = 0;
    for line in patch.lines() {
        if let Some(path) = HEADERS
            .iter()
            .find_map(|header| line.trim_start().strip_prefix(header))
        {
            let path = resolve(cwd, path.trim());
            bytes += path.as_os_str().len();
            if bytes > MAX_PATH_BYTES {
                return None;
            }
            paths.insert(path);
        }
    }
    (!paths.is_empty() && !patch.ends_with(CUT)).then(|| Work::Files {
        paths: paths.into_iter().collect(),
    })
}

/// A command that is `apply_patch` with a literal here-document, and nothing else.
fn patch_through_shell(command: &str, cwd: &Path) -> Option<Work> {
    let (opening, rest) = command
        .trim()
        .strip_prefix("apply_patch")?
        .split_once('\n')?;
    let (patch, closing) = rest.rsplit_once('\n')?;
    let word = opening.trim().strip_prefix("<<")?.trim_start();
    let tag = word.trim_matches(['\'', '"']);
    let is_literal = tag != word || !patch.contains(['$', '`', '\\']);
    let is_whole = tag == closing
        && tag
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_')
        && !patch.lines().any(|line| line == tag);
    patch_work(patch, cwd).filter(|_| is_literal && is_whole)
}

/// Leaves out a file's new content, which the person may edit between the two hooks.
fn digest(tool: &str, folder: &str, work: &Work) -> String {
    let mut hasher = blake3::Hasher::new();
    let mut add = |part: &[u8]| _ = hasher.update(part).update(b"\0");
    add(tool.as_bytes());
    add(folder.as_bytes());
    match work {
        Work::Shell { command } => add(command.as_bytes()),
        Work::Files { paths } => paths
            .iter()
            .for_each(|path| add(path.as_os_str().as_encoded_bytes())),
        Work::Tool { arguments } => {
            let mut sorted = arguments.clone();
            sorted.sort_all_objects();
            add(sorted.to_string().as_bytes());
        }
    }
    hasher.finalize().to_hex()[..32].to_owned()
}
