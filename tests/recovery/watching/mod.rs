//! Watching a command from the inside, and telling whose each change is.

mod blame;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod full_disks;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
#[allow(dead_code)]
#[path = "../../support/servers.rs"]
mod servers;
mod shell;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod traced;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod transparency;

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::Sandbox;

/// A sandbox whose commands start as under Claude Code: after the text that the session's hook left for them.
struct Claude {
    sandbox: Sandbox,
    prelude: String,
    shell: &'static str,
}

impl Deref for Claude {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Claude {
    fn start(mut sandbox: Sandbox) -> Self {
        let file = sandbox.home.with_file_name("prelude.sh");
        sandbox.set("CLAUDE_ENV_FILE", file.to_str().unwrap());
        let session = json!({ "session_id": "session-1", "cwd": sandbox.project });
        sandbox.fire("SessionStart", &session, json!({ "source": "startup" }));
        sandbox.env.remove("CLAUDE_ENV_FILE");
        Self {
            prelude: std::fs::read_to_string(file).unwrap(),
            sandbox,
            shell: "bash",
        }
    }

    fn in_shell(mut self, shell: &'static str) -> Self {
        self.shell = shell;
        self
    }

    fn shell_for(&self, prelude: &str, command: &str) -> Command {
        let word = format!("'{}'", command.replace('\'', r#"'"'"'"#));
        let mut shell = self.command(self.shell);
        shell.args(["-c", &format!("true && {prelude}\n: && eval {word}")]);
        shell.env("CLAUDE_CODE_SESSION_ID", "session-1");
        shell
    }

    fn shell_of(&self, call: &Value) -> Command {
        let command = call["tool_input"]["command"].as_str().unwrap();
        self.shell_for(self.prelude.trim_end(), command)
    }

    fn execute(&self, call: &Value) -> Output {
        self.shell_of(call).output().unwrap()
    }

    fn finish(&self, call: &Value, output: &Output) -> i64 {
        self.after(call, (output.status.code().unwrap_or(1), 1));
        self.last_id()
    }

    /// Runs a command between its hooks, and gives its action's id.
    fn agent(&self, command: &str) -> i64 {
        let call = self.shell_call(command);
        self.before(&call);
        self.finish(&call, &self.execute(&call))
    }

    /// Starts a command that calls `pause`, and gives it once it has got there. It goes on when its input is closed.
    fn start_and_pause(&self, call: &Value) -> Child {
        let mut shell = self.shell_of(call);
        let streams = shell.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = streams.spawn().unwrap();
        let mut line = String::new();
        let mut printed = BufReader::new(child.stdout.as_mut().unwrap());
        printed.read_line(&mut line).unwrap();
        assert_eq!(line, "paused\n");
        child
    }

    /// Runs `first`, then the person's `meanwhile`, then `second`, all within one opaque command.
    #[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
    fn agent_around(&self, first: &str, meanwhile: &str, second: &str) -> i64 {
        let call = self.shell_call(&self.script(&format!("{first}\n{PAUSE}\n{second}")));
        self.before(&call);
        let id = self.last_id();
        let child = self.start_and_pause(&call);
        self.sh(meanwhile);
        self.finish(&call, &child.wait_with_output().unwrap());
        id
    }

    /// A command that runs `text` in its own shell, from a file that analysis cannot find.
    fn script(&self, text: &str) -> String {
        let file = self.home.with_file_name("script");
        std::fs::write(file, text).unwrap();
        r#"eval "$(cat "$(echo ../../fpevcg | tr a-z n-za-m)")""#.to_owned()
    }

    /// Undo gives the state before the opaque `text`, and redo the state after it.
    #[track_caller]
    #[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
    fn assert_round_trip(&self, text: &str) {
        let before = self.tree();
        let id = self.agent(&self.script(text));
        let after = self.tree();
        assert_ne!(before, after, "`{text}` changed nothing");
        self.doover(&format!("undo {id}"));
        self.assert_tree(&before, &format!("after undoing `{text}`"));
        self.doover("redo");
        self.assert_tree(&after, &format!("after redoing `{text}`"));
        self.doover(&format!("undo {id}"));
    }

    /// Where the runs and sessions of this store wait.
    fn runs(&self) -> &Path {
        let waiting = Path::new(self.prelude.split('\'').nth(1).unwrap());
        waiting.ancestors().nth(2).unwrap()
    }
}

const PAUSE: &str = "echo paused; read -r _ || :";

impl Drop for Claude {
    fn drop(&mut self) {
        assert!(self.runs().to_string_lossy().ends_with(".runs"));
        let _ = std::fs::remove_dir_all(self.runs());
    }
}

/// The names of an action's changes, or of those that are set apart.
fn names(sandbox: &Sandbox, id: i64, list: &str) -> Vec<String> {
    let action = sandbox.json(&format!("show {id}"));
    let changes = action[list].as_array().unwrap().iter();
    changes
        .map(|change| change["name"].as_str().unwrap().to_owned())
        .collect()
}
