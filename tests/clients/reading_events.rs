//! Payloads under `payloads/` were recorded from the real clients. Those of Cursor and Copilot
//! follow their documentation.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use doover::clients::{Agent, Call, CallEnd, Event, Happening, Phase, Work, read_event};
use serde_json::{Value, json};

const PAYLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/payloads");

pub fn recorded(name: &str) -> Event {
    let agent = name.split('/').next().unwrap().parse().unwrap();
    read_event(
        File::open(format!("{PAYLOADS}/{name}.json")).unwrap(),
        Phase::Event,
        Some(agent),
    )
    .unwrap()
}

pub fn sent(phase: Phase, payload: Value) -> Event {
    read_event(payload.to_string().as_bytes(), phase, None).unwrap()
}

pub fn call(event: Event) -> Call {
    match event.happening {
        Happening::Before(call) | Happening::After { call, .. } => call,
        other => panic!("not a call: {other:?}"),
    }
}

fn end(event: Event) -> CallEnd {
    match event.happening {
        Happening::After { end, .. } => end,
        other => panic!("not an end: {other:?}"),
    }
}

pub fn shell(command: &str) -> Work {
    Work::Shell {
        command: command.into(),
    }
}

pub fn files(paths: &[&str]) -> Work {
    Work::Files {
        paths: paths.iter().map(PathBuf::from).collect(),
    }
}

fn work(tool: &str, input: Value) -> Work {
    call(sent(
        Phase::Pre,
        json!({"cwd": "/p", "tool_name": tool, "tool_input": input}),
    ))
    .work
}

#[test]
fn a_command_comes_with_its_id_description_and_duration() {
    let call = Call {
        id: "toolu_main_0_0".into(),
        tool: "Bash".into(),
        description: Some("Remove a.txt".into()),
        work: shell("rm a.txt && echo removed"),
    };
    let expected = Event {
        agent: Agent::Claude,
        name: "PreToolUse".into(),
        session: "7bffcbe6-f4b9-4d9d-a8c7-c9a67c0aeac9".into(),
        subagent: None,
        cwd: "/home/dev/project".into(),
        happening: Happening::Before(call.clone()),
    };
    assert_eq!(recorded("claude/bash_ok.pre"), expected);
    let after = Happening::After {
        call,
        end: CallEnd::Exited(Some(0)),
        duration: Some(Duration::from_millis(28)),
    };
    assert_eq!(recorded("claude/bash_ok.post").happening, after);
    assert_eq!(
        recorded("claude/subagent_bash.pre").subagent.as_deref(),
        Some("a7bf1112cfc13aa25")
    );
}

#[test]
fn each_way_of_ending_is_told_apart() {
    for (name, expected) in [
        ("claude/bash_fail.failure", CallEnd::Exited(Some(3))),
        ("claude/bash_grep_nomatch.post", CallEnd::Exited(None)),
        ("claude/bash_background.post", CallEnd::StillRunning),
        (
            "claude/bash_timeout_backgrounded.post",
            CallEnd::StillRunning,
        ),
        ("claude/bash_timeout_killed.failure", CallEnd::Interrupted),
        ("claude/monitor.post", CallEnd::StillRunning),
        ("claude/permission_denied_auto_mode", CallEnd::Denied),
        ("claude/notebook_edit.post", CallEnd::Exited(Some(0))),
        ("codex/bash_fail.post", CallEnd::Exited(None)),
        ("gemini/shell_ok.after", CallEnd::Exited(Some(0))),
        ("gemini/shell_fail.after", CallEnd::Exited(Some(3))),
        ("gemini/shell_background.after", CallEnd::StillRunning),
    ] {
        assert_eq!(end(recorded(name)), expected, "{name}");
    }
}

#[test]
fn events_between_calls_are_read() {
    let id = || "toolu_main_0_0".to_owned();
    for (name, expected) in [
        ("claude/session_start", Happening::SessionStart),
        ("codex/session_end", Happening::SessionEnd),
        (
            "gemini/before_agent",
            Happening::Prompt { text: "go".into() },
        ),
        (
            "claude/bash_denied.batch",
            Happening::Settled { calls: vec![id()] },
        ),
        (
            "claude/bash_background.finished",
            Happening::BackgroundEnded {
                calls: vec![(id(), Some(0))],
            },
        ),
        (
            "claude/bash_background.failed",
            Happening::BackgroundEnded {
                calls: vec![(id(), Some(4))],
            },
        ),
        ("claude/permission_request", Happening::Other),
        ("gemini/after_agent", Happening::Other),
    ] {
        assert_eq!(recorded(name).happening, expected, "{name}");
    }
}

#[test]
fn both_hooks_of_every_recorded_call_agree_on_its_id() {
    let mut pairs = 0;
    for (client, before, after) in [
        ("claude", ".pre", ".post"),
        ("codex", ".pre", ".post"),
        ("gemini", ".before", ".after"),
    ] {
        for file in fs::read_dir(Path::new(PAYLOADS).join(client)).unwrap() {
            let name = format!(
                "{client}/{}",
                file.unwrap().path().file_stem().unwrap().display()
            );
            let event = recorded(&name);
            let twin = name.replace(before, after);
            if twin != name && Path::new(&format!("{PAYLOADS}/{twin}.json")).exists() {
                assert_eq!(call(event).id, call(recorded(&twin)).id, "{name}");
                pairs += 1;
            }
        }
    }
    assert_eq!(pairs, 14);
    assert_ne!(
        call(recorded("gemini/shell_ok.before")).id,
        call(recorded("gemini/shell_fail.after")).id
    );
}

#[test]
fn file_tools_give_absolute_paths() {
    assert_eq!(
        call(recorded("claude/edit.pre")).work,
        files(&["/home/dev/project/f.txt"])
    );
    assert_eq!(
        call(recorded("claude/notebook_edit.pre")).work,
        files(&["/home/dev/project/n.ipynb"])
    );
    assert_eq!(
        call(recorded("codex/apply_patch.pre")).work,
        files(&["/home/dev/project/n.txt"])
    );
    assert_eq!(
        call(recorded("gemini/write_file.before")).work,
        files(&["/home/dev/project/n.txt"])
    );
    assert_eq!(
        recorded("gemini/shell_dir_path.before").cwd,
        Path::new("/home/dev/project/sub")
    );
}

#[test]
fn a_patch_names_every_file_it_touches() {
    let patch = "*** Begin Patch\r\n*** Update File: a b.txt\r\n*** Move to: /q/c\r\n+*** Add File: no\r\n*** Delete File: ./d\r\n*** End Patch";
    let touched = files(&["/p/a b.txt", "/p/d", "/q/c"]);
    assert_eq!(work("apply_patch", json!({"command": patch})), touched);
    let through_shell = format!("apply_patch <<'EOF'\n{patch}\nEOF\n");
    assert_eq!(work("Bash", json!({"command": through_shell})), touched);
    for more in [
        format!("{through_shell}rm x\nEOF"),
        through_shell.replacen('\n', " && rm x\n", 1),
    ] {
        assert_eq!(work("Bash", json!({"command": more})), shell(&more));
    }
    assert_eq!(
        work("apply_patch", json!({"command": "?"})),
        shell("apply_patch")
    );
}

#[test]
fn mcp_tools_keep_their_arguments_and_other_tools_are_passed_over() {
    let arguments =
        json!({"id": 7, "path": ["a", {"b": null}], "command": {"x": 1.5}, "title": "é\n"});
    assert_eq!(
        work("mcp__blog__update", arguments.clone()),
        Work::Tool { arguments }
    );
    let gemini = json!({"hook_event_name": "BeforeTool", "cwd": "/p", "tool_name": "mcp_blog_update", "tool_input": {}, "mcp_context": {"server_name": "blog", "tool_name": "update"}});
    assert_eq!(call(sent(Phase::Pre, gemini)).tool, "mcp__blog__update");
    let read = json!({"cwd": "/p", "tool_name": "Read", "tool_input": {"file_path": "a"}});
    assert_eq!(sent(Phase::Pre, read).happening, Happening::Other);
}

#[test]
fn cursor_is_recognised_in_claudes_settings() {
    let mut payload = json!({"hook_event_name": "preToolUse", "cursor_version": "2", "conversation_id": "c", "cwd": "", "workspace_roots": ["/p"],
        "tool_name": "Shell", "tool_use_id": "t", "tool_input": {"command": "rm a", "working_directory": "sub"}});
    let event = sent(Phase::Pre, payload.clone());
    assert_eq!(
        (event.agent, event.session.as_str(), event.cwd.to_str()),
        (Agent::Cursor, "c", Some("/p/sub"))
    );
    assert_eq!(call(event).work, shell("rm a"));
    payload["hook_event_name"] = "postToolUse".into();
    payload["tool_output"] = r#"{"exitCode":2,"stdout":""}"#.into();
    assert_eq!(
        end(sent(Phase::Post, payload.clone())),
        CallEnd::Exited(Some(2))
    );
    payload["hook_event_name"] = "postToolUseFailure".into();
    payload["failure_type"] = "permission_denied".into();
    assert_eq!(end(sent(Phase::Post, payload)), CallEnd::Denied);
    let older = json!({"hook_event_name": "beforeShellExecution", "conversation_id": "c", "cwd": "/p", "command": "rm a"});
    assert_eq!(call(sent(Phase::Pre, older)).work, shell("rm a"));
}

#[test]
fn copilot_is_read_in_both_of_its_spellings() {
    let before = sent(
        Phase::Pre,
        json!({"sessionId": "s", "cwd": "/p", "toolName": "bash", "toolArgs": r#"{ "command": "rm a"}"#}),
    );
    let after = sent(
        Phase::Post,
        json!({"sessionId": "s", "cwd": "/p", "toolName": "bash", "toolArgs": {"command": "rm a"}, "error": "no"}),
    );
    assert_eq!(
        (before.agent, after.name.as_str()),
        (Agent::Copilot, "PostToolUseFailure")
    );
    assert_eq!(call(before), call(after));
    let write = sent(
        Phase::Pre,
        json!({"hook_event_name": "PreToolUse", "timestamp": "t", "cwd": "/p", "tool_name": "Write", "tool_input": {"path": "a"}}),
    );
    assert_eq!(write.agent, Agent::Copilot);
    assert_eq!(call(write).work, files(&["/p/a"]));
}
