//! Payloads under `payloads/` were recorded from the real clients. Those of Cursor follow its
//! documentation.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use doover::clients::{Agent, Call, CallEnd, Env, Event, Happening, Phase, Work, read_event};
use serde_json::{Value, json};

use crate::named;

const PAYLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/payloads");

pub fn recorded(name: &str) -> Event {
    let agent = named(name.split('/').next().unwrap());
    let payload = File::open(format!("{PAYLOADS}/{name}.json")).unwrap();
    let phase = match name.rsplit('.').next() {
        Some("pre") => Phase::Pre,
        Some("post") => Phase::Post,
        _ => Phase::Event,
    };
    read_event(payload, phase, agent, &Env::new()).unwrap()
}

pub fn sent(phase: Phase, payload: Value) -> Event {
    sent_in(&Env::new(), phase, payload)
}

pub fn sent_in(env: &Env, phase: Phase, payload: Value) -> Event {
    read_event(payload.to_string().as_bytes(), phase, Agent::default(), env).unwrap()
}

pub fn call(event: Event) -> Call {
    match event.happening {
        Happening::Before(call) | Happening::Asking(call) | Happening::After { call, .. } => call,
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
        other_readings: Vec::new(),
        in_background: false,
    };
    let event = recorded("claude/bash_ok.pre");
    assert_eq!(event.agent, named("claude"));
    assert_eq!(event.session, "7bffcbe6-f4b9-4d9d-a8c7-c9a67c0aeac9");
    assert_eq!(event.cwd, Path::new("/home/dev/project"));
    assert_eq!(event.happening, Happening::Before(call.clone()));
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
        ("copilot/bash_fail.post", CallEnd::Exited(Some(3))),
        ("copilot/bash_slow.post", CallEnd::StillRunning),
        ("qwen/shell_ok.post", CallEnd::Exited(Some(0))),
        ("qwen/shell_fail.failure", CallEnd::Exited(Some(3))),
        ("qwen/shell_timeout.failure", CallEnd::Interrupted),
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
        ("copilot/notice", Happening::Other),
        ("qwen/empty_prompt", Happening::Other),
        ("copilot/session_start", Happening::SessionStart),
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
        ("copilot", ".pre", ".post"),
        ("qwen", ".pre", ".post"),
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
    assert_eq!(pairs, 16);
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
        call(recorded("copilot/apply_patch.pre")).work,
        files(&["/home/dev/project/p"])
    );
    assert_eq!(
        recorded("qwen/shell_ok.pre").cwd,
        Path::new("/home/dev/project/sub")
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
        (named("cursor"), "c", Some("/p/sub"))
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
        (named("copilot"), "postToolUseFailure")
    );
    assert_eq!(call(before), call(after));
    let write = sent(
        Phase::Pre,
        json!({"hook_event_name": "PreToolUse", "timestamp": "t", "cwd": "/p", "tool_name": "Write", "tool_input": {"path": "a"}}),
    );
    assert_eq!(write.agent, named("copilot"));
    assert_eq!(call(write).work, files(&["/p/a"]));
}

#[test]
fn a_prompt_for_permission_and_a_wish_for_the_background_are_read() {
    assert!(matches!(
        recorded("claude/permission_request").happening,
        Happening::Asking(_)
    ));
    for name in ["claude/bash_background.pre", "claude/monitor.pre"] {
        assert!(call(recorded(name)).in_background, "{name}");
    }
}

#[test]
fn a_person_can_answer_only_in_an_attended_session() {
    for (entrypoint, attended, mode, expected) in [
        ("cli", Some("1"), "default", true),
        ("cli", Some("1"), "bypassPermissions", true),
        ("cli", Some("1"), "dontAsk", false),
        ("cli", Some("0"), "default", false),
        ("sdk-cli", Some("0"), "default", false),
        ("cli", None, "auto", true),
        ("sdk-ts", None, "default", false),
    ] {
        let mut env = Env::from([("CLAUDE_CODE_ENTRYPOINT".into(), entrypoint.into())]);
        env.extend(attended.map(|value| ("CLAUDE_CODE_SESSION_ATTENDED".into(), value.into())));
        let mut payload = json!({"cwd": "/p", "permission_mode": mode, "tool_name": "Bash", "tool_input": {"command": "rm a"}});
        let event = sent_in(&env, Phase::Pre, payload.clone());
        assert_eq!(event.person_can_answer, expected, "{env:?} {mode}");
        // Another client that was started from that session inherits its variables.
        payload["turn_id"] = "1".into();
        assert!(!sent_in(&env, Phase::Pre, payload).person_can_answer);
    }
}

#[test]
fn copilot_is_not_heard_twice_through_a_projects_claude_settings() {
    let machine = crate::installing::Machine::new();
    let env = [("HOME", "home"), ("COPILOT_PROJECT_DIR", "project")]
        .map(|(name, folder)| (name.into(), machine.path(folder).display().to_string()));
    let payload = json!({"timestamp": "t", "cwd": "/p", "tool_name": "Bash", "tool_input": {"command": "rm a"}});
    let heard = || sent_in(&Env::from(env.clone()), Phase::Pre, payload.clone()).happening;
    assert!(matches!(heard(), Happening::Before(_)));
    machine.install(named("copilot"), doover::clients::Scope::User);
    assert_eq!(heard(), Happening::Other);
}

#[test]
fn the_plugin_for_opencode_tells_how_a_call_ended() {
    for (response, expected) in [
        (
            json!({"exit": 3, "interrupted": false}),
            CallEnd::Exited(Some(3)),
        ),
        (
            json!({"exit": null, "interrupted": true}),
            CallEnd::Interrupted,
        ),
        (json!({"running": true}), CallEnd::StillRunning),
    ] {
        let payload =
            json!({"hook_event_name": "tool.execute.after", "cwd": "/p", "tool_name": "shell",
            "tool_input": {"command": "make"}, "tool_response": response})
            .to_string();
        let event = read_event(
            payload.as_bytes(),
            Phase::Post,
            named("opencode"),
            &Env::new(),
        );
        assert_eq!(end(event.unwrap()), expected);
    }
}
