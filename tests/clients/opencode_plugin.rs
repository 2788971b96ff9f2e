//! The plugin for OpenCode, run by Node against a stand-in for each version of the client.

use std::process::Command;

use doover::clients::{CallEnd, Env, Event, Happening, Phase, Scope, read_event};

use crate::installing::Machine;
use crate::named;
use crate::reading_events::{call, shell};
use crate::support::can_run;

const VERSION_1: &str = r#"
const client = { tui: { showToast: async ({ body }) => console.log(body.message) } };
const hooks = await plugin.server({ client, directory: "/p" });
const info = { id: "child", parentID: "s" };
await hooks.event({ event: { type: "session.created", properties: { info } } });
const call = { tool: "bash", sessionID: "child", callID: "1", args: { command: "rm a" } };
await hooks["tool.execute.before"](call, call);
const result = { output: "out", metadata: { exit: 3 } };
await hooks["tool.execute.after"](call, result);
console.log(JSON.stringify(result.output));
await hooks["tool.execute.before"]({ ...call, callID: "2" }, call);
const state = { status: "error", error: "The user rejected permission to use this tool call." };
const part = { ...call, callID: "2", type: "tool", state };
await hooks.event({ event: { type: "message.part.updated", properties: { part } } });
"#;

const VERSION_2: &str = r#"
const hooks = {};
const hook = async (name, callback) => { hooks[name] = callback; };
await plugin.setup({ location: { directory: "/p" }, session: { hook }, tool: { hook } });
const script = { tool: "execute", sessionID: "s", id: "1", input: { code: "" } };
const inner = ["rm a", "rm b"].map((command) => ({ ...script, tool: "shell", input: { command } }));
for (const call of [script, ...inner]) await hooks["execute.before"](call);
for (const call of [...inner, script]) {
  await hooks["execute.after"]({ ...call, status: "completed", result: { output: { exit: 0 } } });
}
"#;

/// What the client printed, and the calls that the hooks were told of.
fn run(client: &str) -> Option<(String, Vec<Event>)> {
    let node = || {
        let mut node = Command::new("node");
        node.args(["--experimental-strip-types", "--input-type=module", "-e"]);
        node
    };
    let is_there = node()
        .arg("0")
        .output()
        .is_ok_and(|ran| ran.status.success());
    if !can_run("Node 22.6 or later", is_there) {
        return None;
    }
    let machine = Machine::new();
    let plugin = machine.install(named("opencode"), Scope::User).path;
    let reply = r#"{"systemMessage":"warning","additionalContext":"note"}"#;
    let hook = format!("#!/bin/sh\n{{ cat; echo; }} >> \"$HEARD\"; echo '{reply}'\n");
    machine.put(&machine.binary, hook);
    machine.put(
        plugin.with_file_name("package.json"),
        r#"{"type": "module"}"#,
    );
    let output = node()
        .arg(format!("import plugin from {plugin:?}; {client}"))
        .env("HEARD", machine.path("heard"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let heard = std::fs::read_to_string(machine.path("heard")).unwrap();
    let read = |line: &str| {
        read_event(
            line.as_bytes(),
            Phase::Event,
            named("opencode"),
            &Env::new(),
        )
    };
    let mut events: Vec<_> = heard.lines().map(|line| read(line).unwrap()).collect();
    events.retain(|event| event.happening != Happening::Other);
    Some((String::from_utf8(output.stdout).unwrap(), events))
}

#[test]
fn a_subagents_calls_are_reported_with_their_ends_and_replies_are_passed_on() {
    let Some((printed, events)) = run(VERSION_1) else {
        return;
    };
    assert!(printed.starts_with("warning\n") && printed.contains(r#""out\n\nnote""#));
    assert_eq!(call(events[0].clone()).work, shell("rm a"));
    let mut ends = Vec::new();
    for event in events {
        assert_eq!(event.session, "s");
        assert_eq!(event.subagent.as_deref(), Some("child"));
        if let Happening::After { end, .. } = event.happening {
            ends.push(end);
        }
    }
    assert_eq!(ends, [CallEnd::Exited(Some(3)), CallEnd::Denied]);
}

#[test]
fn the_calls_of_one_script_are_told_apart() {
    let Some((_, events)) = run(VERSION_2) else {
        return;
    };
    let calls: Vec<_> = events.into_iter().map(call).collect();
    assert_ne!(calls[0].id, calls[1].id);
    assert_eq!(calls[..2], calls[2..]);
}
