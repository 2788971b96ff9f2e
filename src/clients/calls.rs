//! What a tool call puts at risk, from the tool's name and input.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::partial_json::text;
use super::{Agent, Call, Env, WireError, Work, patch};
use crate::model::Effect;
use crate::risk;

/// Where a shell tool's input has its command.
pub(super) const COMMAND_FIELDS: &[&str] = &["command", "cmd", "command_line", "commandLine"];
/// Where a shell tool's input names the folder to run in.
pub(super) const FOLDER_FIELDS: &[&str] = &[
    "dir_path",
    "directory",
    "working_directory",
    "workdir",
    "cwd",
];
/// Where a file tool's input names its file.
pub(super) const PATH_FIELDS: &[&str] = &[
    "file_path",
    "notebook_path",
    "path",
    "filePath",
    "target_file",
];
/// Where a file tool's input has its patch.
pub(super) const PATCH_FIELDS: &[&str] = &["command", "input", "patch", "patchText"];

/// How the names of the fields end in which an unknown tool may be given a path.
const PATH_ENDINGS: &[&str] = &["path", "file", "filename", "source", "destination"];
const MOST_PATHS: usize = 1024;

/// A call as the client sent it.
pub(super) struct ToolUse<'a> {
    pub(super) agent: Agent,
    pub(super) name: &'a str,
    pub(super) input: &'a Value,
    pub(super) cwd: &'a Path,
    /// The hook's variables.
    pub(super) env: &'a Env,
}

impl ToolUse<'_> {
    /// A path in the tool's input. Many tools expand `~`, and one that does not finds nothing to destroy there.
    fn resolve(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), self.env.get("HOME")) {
            (Ok(rest), Some(home)) if !self.cwd.join(path).exists() => {
                resolve(&self.cwd.join(home), rest)
            }
            _ => resolve(self.cwd, path),
        }
    }
}

/// What a call does, and where.
pub(super) struct Reading {
    pub(super) work: Work,
    pub(super) others: Vec<Work>,
    pub(super) cwd: PathBuf,
}

impl Reading {
    pub(super) fn new(work: Work, cwd: &Path) -> Self {
        Self {
            work,
            others: Vec::new(),
            cwd: cwd.to_owned(),
        }
    }

    pub(super) fn and(mut self, others: impl IntoIterator<Item = Work>) -> Self {
        self.others.extend(others);
        self
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Shell,
    File,
    Harmless,
}

/// The call and the folder in which it starts, or `None` if it puts nothing at risk.
pub(super) fn read(
    agent: Agent,
    payload: &Value,
    input: &Value,
    cwd: &Path,
    env: &Env,
) -> Result<Option<(Call, PathBuf)>, WireError> {
    let name = tool_name(agent, payload)?;
    let tool = ToolUse {
        agent,
        name: &name,
        input,
        cwd,
        env,
    };
    let Some(reading) = (agent.wire().read_tool)(&tool)? else {
        return Ok(None);
    };
    let id =
        text(payload, &["tool_use_id"]).map_or_else(|| digest(&tool, &reading.work), str::to_owned);
    // The fields of any other tool's input are its own, and may mean anything.
    let is_shell = matches!(reading.work, Work::Shell { .. });
    let description = text(input, &["description"]).filter(|_| is_shell);
    let call = Call {
        id,
        in_background: is_shell && asks_for_background(&tool),
        tool: name,
        description: description.map(str::to_owned),
        work: reading.work,
        other_readings: reading.others,
    };
    Ok(Some((call, reading.cwd)))
}

fn asks_for_background(tool: &ToolUse) -> bool {
    let input = tool.input;
    tool.name.eq_ignore_ascii_case("monitor")
        || input["run_in_background"] == true
        || input["is_background"] == true
        || input["background"] == true
        || input["mode"] == "async"
        || input["detach"] == true
}

/// MCP tools are named alike for all clients, so that one rule serves them all.
fn tool_name(agent: Agent, payload: &Value) -> Result<String, WireError> {
    let name = text(payload, &["tool_name", "toolName"])
        .or(payload.get("command").map(|_| agent.shell_tool()))
        .ok_or(WireError::Missing("tool_name"))?;
    let as_mcp = match role_of(agent, name) {
        Some(_) => None,
        None => (agent.wire().mcp_name)(name, payload),
    };
    Ok(as_mcp.unwrap_or_else(|| name.to_owned()))
}

/// Clients borrow each other's names for tools, so any descriptor may know one.
fn role_of(agent: Agent, tool: &str) -> Option<Role> {
    [agent].iter().chain(Agent::ALL).find_map(|agent| {
        let wire = agent.wire();
        let roles = [
            (wire.shell_tools, Role::Shell),
            (wire.file_tools, Role::File),
            (wire.harmless_tools, Role::Harmless),
        ];
        let (_, role) = roles.into_iter().find(|(names, _)| names.contains(&tool))?;
        Some(role)
    })
}

/// Reads a call by the role of its tool.
pub(super) fn read_tool(tool: &ToolUse) -> Result<Option<Reading>, WireError> {
    match role_of(tool.agent, tool.name) {
        Some(Role::Shell) => command_in(tool)
            .map(Some)
            .ok_or(WireError::Missing("tool_input.command")),
        Some(Role::File) => files_in(tool).map(Some),
        Some(Role::Harmless) => Ok(None),
        None => Ok(read_unknown(tool)),
    }
}

/// The command that a tool is given, if it is given one.
pub(super) fn command_in(tool: &ToolUse) -> Option<Reading> {
    let command = COMMAND_FIELDS
        .iter()
        .find_map(|field| command_line(&tool.input[field]))?;
    let cwd = tool.resolve(text(tool.input, FOLDER_FIELDS).unwrap_or("."));
    let work = patch::work_through_shell(&command, &cwd).unwrap_or(Work::Shell { command });
    Some(Reading::new(work, &cwd))
}

fn command_line(command: &Value) -> Option<String> {
    match command {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        _ => None,
    }
}

fn files_in(tool: &ToolUse) -> Result<Reading, WireError> {
    let work = match text(tool.input, PATH_FIELDS) {
        Some(path) => Work::Files {
            paths: vec![tool.resolve(path)],
        },
        None => {
            let patch =
                text(tool.input, PATCH_FIELDS).ok_or(WireError::Missing("tool_input.file_path"))?;
            // If the files cannot be told, the call stands as a program that nothing is known about.
            patch::work(patch, tool.cwd).unwrap_or(Work::shell("apply_patch"))
        }
    };
    Ok(Reading::new(work, tool.cwd))
}

/// A tool that no descriptor names is covered for any command, patch or paths that it carries.
fn read_unknown(tool: &ToolUse) -> Option<Reading> {
    let patched = text(tool.input, PATCH_FIELDS).and_then(|patch| patch::work(patch, tool.cwd));
    let command = command_in(tool);
    let cwd = command.as_ref().map_or(tool.cwd, |reading| &reading.cwd);
    let cwd = cwd.to_owned();

    let mut works = Vec::new();
    if tool.name.starts_with("mcp_") || tool.name.starts_with("MCP:") {
        works.push(Work::Tool {
            arguments: tool.input.clone(),
        });
    }
    works.extend(patched);
    works.extend(command.map(|reading| reading.work));
    works.extend(work_on_paths(tool));
    let mut works = works.into_iter();
    Some(Reading::new(works.next()?, &cwd).and(works))
}

fn work_on_paths(tool: &ToolUse) -> Option<Work> {
    let fields = tool.input.as_object()?.iter();
    let paths: Vec<_> = fields
        .filter(|(field, _)| names_path(field))
        .flat_map(|(_, value)| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        })
        .filter_map(Value::as_str)
        .filter(|path| !path.is_empty() && !path.contains(['\n', '\0']))
        .map(|path| tool.resolve(path))
        .take(MOST_PATHS)
        .collect();
    let may_write = risk::effect_of_tool_name(tool.name) != Effect::Safe;
    (may_write && !paths.is_empty()).then_some(Work::Files { paths })
}

fn names_path(field: &str) -> bool {
    let field = field.to_ascii_lowercase();
    let singular = field.trim_end_matches('s');
    PATH_ENDINGS.iter().any(|ending| singular.ends_with(ending))
}

pub(super) fn resolve(cwd: &Path, path: impl AsRef<Path>) -> PathBuf {
    cwd.join(path).components().collect()
}

/// Leaves out a file's new content, which the person may edit between the two hooks.
fn digest(tool: &ToolUse, work: &Work) -> String {
    let mut hasher = blake3::Hasher::new();
    let mut add = |part: &[u8]| _ = hasher.update(part).update(b"\0");
    add(tool.name.as_bytes());
    add(text(tool.input, FOLDER_FIELDS).unwrap_or("").as_bytes());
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
