//! A stand-in for Claude Code, which calls the real hooks.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Sandbox, event_of, text_of};

impl Sandbox {
    pub fn call(&self, tool: &str, input: Value) -> Value {
        let id = format!("call-{}", self.calls.fetch_add(1, Relaxed));
        json!({ "session_id": "session-1", "cwd": self.project, "tool_name": tool, "tool_input": input, "tool_use_id": id })
    }

    pub fn shell_call(&self, command: &str) -> Value {
        self.call("Bash", json!({ "command": command }))
    }

    /// Runs a hook on raw input, checks that it exits 0, and gives what it printed.
    #[track_caller]
    pub fn hook(&self, arguments: &[&str], input: &[u8]) -> String {
        let mut command = self.command(&self.binary);
        let mut child = command
            .arg("hook")
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0), "the hook must exit 0");
        let printed = text_of(&output);
        self.said.lock().unwrap().push_str(&printed);
        printed
    }

    /// Sends `payload`, with the fields of `more`, as Claude Code's `event`.
    #[track_caller]
    pub fn fire(&self, event: &str, payload: &Value, more: Value) -> String {
        let phase = match event {
            "PreToolUse" => "pre",
            "PostToolUse" | "PostToolUseFailure" => "post",
            _ => "event",
        };
        self.hook(&[phase], event_of(event, payload, more).as_bytes())
    }

    pub fn before(&self, call: &Value) -> String {
        self.fire("PreToolUse", call, json!({}))
    }

    /// Runs a call's command, and gives its exit status and duration.
    pub fn execute(&self, call: &Value) -> (i32, u128) {
        let (start, mut bash) = (Instant::now(), self.command("bash"));
        bash.args(["-c", call["tool_input"]["command"].as_str().unwrap()])
            .current_dir(call["cwd"].as_str().unwrap());
        (
            bash.output().unwrap().status.code().unwrap_or(1),
            start.elapsed().as_millis(),
        )
    }

    pub fn after(&self, call: &Value, (status, ms): (i32, u128)) -> String {
        match status {
            0 => self.fire(
                "PostToolUse",
                call,
                json!({ "duration_ms": ms, "tool_response": { "stdout": "" } }),
            ),
            _ => self.fire(
                "PostToolUseFailure",
                call,
                json!({ "duration_ms": ms, "error": format!("Exit code {status}") }),
            ),
        }
    }

    pub fn perform(&self, call: &Value) {
        self.before(call);
        self.after(call, self.execute(call));
    }

    /// Runs a command as an agent would, and gives its action's id.
    pub fn agent(&self, command: &str) -> i64 {
        self.agent_in("session-1", command)
    }

    pub fn agent_in(&self, session: &str, command: &str) -> i64 {
        let mut call = self.shell_call(command);
        call["session_id"] = session.into();
        self.perform(&call);
        self.last_id()
    }

    pub fn prompt(&self, text: &str) -> String {
        self.fire(
            "UserPromptSubmit",
            &json!({ "session_id": "session-1", "cwd": self.project }),
            json!({ "prompt": text }),
        )
    }

    /// All that the hooks have printed since this was last asked.
    pub fn said_in_full(&self) -> String {
        std::mem::take(&mut self.said.lock().unwrap())
    }

    /// The same, without the replies that only announce a lost only copy, as most deletes in a test cause.
    pub fn said(&self) -> String {
        let only_announces = |reply: &str| {
            let reply: Value = serde_json::from_str(reply).unwrap_or_default();
            let message = reply["systemMessage"].as_str();
            message.is_some_and(|message| {
                message
                    .lines()
                    .all(|line| line.contains("the only copy of"))
            })
        };
        let said = self.said_in_full();
        said.split_inclusive('\n')
            .filter(|reply| !only_announces(reply))
            .collect()
    }
}
