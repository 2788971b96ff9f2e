//! A stand-in for an agent: it calls the hooks as a client does, and runs the command in between.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::disk;
use crate::settings::Settings;
use crate::store::Store;

const PATIENCE: Duration = Duration::from_secs(60);
const MOST_OUTPUT: usize = 1 << 20;

pub(super) struct Stage<'a> {
    doover: &'a Path,
    pub env: BTreeMap<String, String>,
    pub project: &'a Path,
    agent: &'static str,
    calls: usize,
}

impl<'a> Stage<'a> {
    pub(super) fn new(doover: &'a Path, env: &BTreeMap<String, String>, project: &'a Path) -> Self {
        Self {
            doover,
            env: env.clone(),
            project,
            agent: "claude",
            calls: 0,
        }
    }

    fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str], input: &str) -> Result<()> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(&self.env)
            .current_dir(self.project);
        let output = disk::output_within(&mut command, input.as_bytes(), PATIENCE, MOST_OUTPUT)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "`{}` failed: {}",
            arguments.join(" "),
            complaint.trim()
        );
        Ok(())
    }

    /// What a person types. No hook sees it.
    pub(super) fn by_hand(&self, script: &str) -> Result<()> {
        self.run("sh", &["-ec", script], "")
    }

    pub(super) fn doover(&self, arguments: &[&str]) -> Result<()> {
        self.run(self.doover, arguments, "")
    }

    /// What the shop's own code does to its database.
    pub(super) fn sql(&self, path: &str, statements: &str) -> Result<()> {
        let database = rusqlite::Connection::open(self.project.join(path))?;
        Ok(database.execute_batch(statements)?)
    }

    pub(super) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.project.join(path);
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        Ok(std::fs::write(path, bytes)?)
    }

    fn fire(&self, phase: &str, event: &str, parts: &[&Value]) -> Result<()> {
        let mut payload = json!({ "session_id": format!("demo-{}", self.agent), "cwd": self.project, "hook_event_name": event });
        for (name, value) in parts.iter().filter_map(|part| part.as_object()).flatten() {
            payload[name] = value.clone();
        }
        self.run(
            self.doover,
            &["hook", phase, "--agent", self.agent],
            &payload.to_string(),
        )
    }

    pub(super) fn prompt(&mut self, agent: &'static str, text: &str) -> Result<()> {
        self.agent = agent;
        self.fire("event", "UserPromptSubmit", &[&json!({ "prompt": text })])
    }

    fn announce(&mut self, tool: &str, input: Value) -> Result<Value> {
        self.calls += 1;
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": format!("call-{}", self.calls) });
        self.fire("pre", "PreToolUse", &[&call]).map(|()| call)
    }

    /// A command that the person refuses.
    pub(super) fn deny(&mut self, command: &str, description: &str) -> Result<()> {
        let call = self.announce(
            "Bash",
            json!({ "command": command, "description": description }),
        )?;
        self.fire("event", "PermissionDenied", &[&call])
    }

    /// Announces a call, lets `effect` happen, and reports its end.
    pub(super) fn call(
        &mut self,
        tool: &str,
        input: Value,
        effect: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let call = self.announce(tool, input)?;
        let start = Instant::now();
        effect(self)?;
        self.fire(
            "post",
            "PostToolUse",
            &[
                &call,
                &json!({ "duration_ms": start.elapsed().as_millis(), "tool_response": {} }),
            ],
        )
    }

    pub(super) fn shell(&mut self, command: &str, description: &str) -> Result<()> {
        self.call(
            "Bash",
            json!({ "command": command, "description": description }),
            |stage| stage.by_hand(command),
        )
    }

    /// Journals a command that is never run.
    pub(super) fn pretend(&mut self, command: &str, description: &str) -> Result<()> {
        self.call(
            "Bash",
            json!({ "command": command, "description": description }),
            |_| Ok(()),
        )
    }

    pub(super) fn edit(&mut self, path: &str, old: &str, new: &str) -> Result<()> {
        let input =
            json!({ "file_path": self.project.join(path), "old_string": old, "new_string": new });
        self.call("Edit", input, |stage| stage.replace(path, old, new))
    }

    pub(super) fn replace(&self, path: &str, old: &str, new: &str) -> Result<()> {
        let text = std::fs::read_to_string(self.project.join(path))?;
        ensure!(text.contains(old), "{path} does not hold {old:?}");
        self.write(path, text.replace(old, new))
    }

    pub(super) fn last_action(&self) -> Result<String> {
        let settings = Settings::resolve(self.env.clone())?;
        Ok(Store::open(&settings)?.journal().last_id()?.to_string())
    }
}
