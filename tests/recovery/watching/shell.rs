//! The true start and end of a command, which need no trace.

use serde_json::json;

use super::{Claude, PAUSE, names};
use crate::support::{Sandbox, has_program};

fn in_each_shell(test: impl Fn(Claude)) {
    for shell in ["bash", "zsh"].into_iter().filter(|it| has_program(it)) {
        let mut sandbox = Sandbox::new();
        sandbox.set("DOOVER_TRACE", "false");
        test(Claude::start(sandbox).in_shell(shell));
    }
}

#[test]
fn the_snapshot_is_brought_up_to_date_after_a_prompt() {
    in_each_shell(|claude| {
        let call = claude.shell_call("rm *.txt; echo 'it'\\''s' > src/app.py");
        claude.before(&call);
        claude.fire("PermissionRequest", &call, json!({}));
        claude.sh("echo new > new.txt; echo mine >> src/app.py");
        let mine = claude.tree();
        claude.finish(&call, &claude.execute(&call));
        assert!(!claude.doover("undo").contains("prompt"));
        claude.assert_tree(&mine, "after undo");
        assert_eq!(claude.json("show 1")["watched"]["method"], "shell");
    });
}

#[test]
fn a_background_command_ends_when_its_shell_does() {
    in_each_shell(|claude| {
        let command = claude.script("echo agent > notes.txt; exit 3");
        let call = claude.call(
            "Bash",
            json!({ "command": command, "run_in_background": true }),
        );
        claude.before(&call);
        let launched = json!({ "tool_response": { "backgroundTaskId": "b1" } });
        claude.fire("PostToolUse", &call, launched);
        let output = claude.execute(&call);
        assert_eq!((output.status.code(), &*output.stderr), (Some(3), &b""[..]));
        claude.sh("echo mine >> src/app.py");
        assert_eq!(names(&claude, 1, "changes"), ["notes.txt"]);
        assert_eq!(claude.json("show 1")["status"], 3);
        claude.doover("undo");
        assert_eq!(claude.read("notes.txt").unwrap(), "my notes\n");
    });
}

#[test]
fn what_a_killed_command_overwrote_is_no_conflict() {
    in_each_shell(|claude| {
        let call = claude.shell_call(&claude.script(&format!("echo agent > notes.txt; {PAUSE}")));
        claude.before(&call);
        let mut shell = claude.start_and_pause(&call);
        shell.kill().unwrap();
        shell.wait().unwrap();
        claude.doover("undo");
        assert_eq!(claude.read("notes.txt").unwrap(), "my notes\n");
    });
}

#[test]
fn a_shell_takes_only_the_ticket_of_its_own_command() {
    in_each_shell(|claude| {
        let waiting = claude.shell_call("rm notes.txt");
        claude.before(&waiting);
        claude.agent("ls");
        claude.fire("PermissionDenied", &waiting, json!({}));
        assert_eq!(claude.json("show 1")["ending"], "denied");
        let left = claude.sh(&format!("find {} -mindepth 2", claude.runs().display()));
        assert_eq!(left, "", "nothing waits once the command is denied");
    });
}

#[test]
fn a_command_runs_as_ever_when_doover_is_gone() {
    in_each_shell(|mut claude| {
        let call = claude.shell_call("rm notes.txt; echo done; exit 5");
        claude.before(&call);
        claude.prelude = (claude.prelude).replace(claude.binary.to_str().unwrap(), "/gone/doover");
        let output = claude.execute(&call);
        assert_eq!(output.status.code(), Some(5));
        assert_eq!([output.stdout, output.stderr], [&b"done\n"[..], b""]);
    });
}
