//! The hook never gets in the way, and never leaks.

use serde_json::json;

use crate::support::{OPAQUE_RM, Sandbox, event_of};

#[test]
fn it_exits_0_on_anything_and_records_why() {
    let sandbox = Sandbox::new();
    let cases: [(&[&str], &str); 7] = [
        (&["pre"], ""),
        (&["pre"], "{"),
        (&["post"], "[1]"),
        (&["pre", "--nope"], "{}"),
        (&["nope"], "{}"),
        (&[], ""),
        (&["event"], "\0\u{ff}"),
    ];
    for (arguments, input) in cases {
        sandbox.hook(arguments, input.as_bytes());
    }
    assert!(sandbox.said().contains("systemMessage"));
    assert!(sandbox.doover("status").contains("not understood"));
}

#[test]
fn it_exits_0_and_says_so_when_the_store_cannot_be_used() {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "DOOVER_HOME",
        sandbox.project.join("notes.txt/store").to_str().unwrap(),
    );
    assert!(
        sandbox
            .before(&sandbox.shell_call("rm -r docs"))
            .contains("not covered")
    );
    sandbox.set("DOOVER_HOME", &sandbox.env["HOME"].clone());
    assert!(
        sandbox
            .before(&sandbox.shell_call("rm -r docs"))
            .contains("a folder of its own")
    );
}

#[test]
fn ordinary_commands_raise_no_alarm() {
    let sandbox = Sandbox::new();
    for command in [
        "ls",
        "rm notes.txt",
        "./missing.sh",
        "mkdir -p node_modules/x",
        "echo x > /dev/null",
        "rm -rf not-there",
    ] {
        sandbox.agent(command);
    }
    assert_eq!(sandbox.said(), "");
}

#[test]
fn a_command_that_only_reads_does_not_open_the_database() {
    let sandbox = Sandbox::new();
    sandbox.perform(&sandbox.shell_call("cat notes.txt | wc -l"));
    assert!(!sandbox.store().join("history.db").exists());
    let action = &sandbox.json("log")[0];
    assert_eq!(
        (&action["effect"], &action["ending"]),
        (&json!("safe"), &json!("finished"))
    );
}

#[test]
fn the_timeline_has_the_description_the_prompt_and_the_agent() {
    let sandbox = Sandbox::new();
    sandbox.prompt("\n  tidy up the docs\nand then more");
    let mut call = sandbox.call(
        "Bash",
        json!({ "command": "rm -r docs; exit 3", "description": "Remove the docs" }),
    );
    call["agent_id"] = "helper".into();
    sandbox.perform(&call);
    let action = sandbox.json("show 1");
    let fields =
        ["prompt", "description", "agent", "subagent", "status"].map(|field| action[field].clone());
    assert_eq!(
        json!(fields),
        json!(["tidy up the docs", "Remove the docs", "claude", "helper", 3])
    );
}

#[test]
fn huge_or_ill_formed_events_still_get_their_snapshot() {
    let sandbox = Sandbox::new();
    for content in ["x".repeat(50 << 20), "LONE".to_owned()] {
        let call = sandbox.call(
            "Write",
            json!({ "content": content, "file_path": sandbox.project.join("notes.txt") }),
        );
        sandbox.hook(
            &["pre"],
            event_of("PreToolUse", &call, json!({}))
                .replace("LONE", "\\ud800")
                .as_bytes(),
        );
        sandbox.sh("echo new > notes.txt");
        sandbox.after(&call, (0, 1));
        sandbox.doover(&format!("undo {}", sandbox.last_id()));
        assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
    }
}

#[test]
fn secrets_and_tool_output_never_reach_the_store() {
    let (sandbox, secret) = (Sandbox::new(), "Zq7x9Kd2Lm4x9Kd2Lm4x9Kd2Lm4");
    sandbox.prompt(&format!("use API_TOKEN={secret} please"));
    let shell = sandbox.call(
        "Bash",
        json!({ "command": format!("mysql -p{secret} shop"), "description": format!("password={secret}") }),
    );
    let tool = sandbox.call(
        "mcp__db__update_user",
        json!({ "password": secret, "nested": { "api_key": secret } }),
    );
    for call in [shell, tool] {
        sandbox.before(&call);
        sandbox.fire(
            "PostToolUse",
            &call,
            json!({ "tool_response": { "stdout": secret } }),
        );
        assert!(!sandbox.store_holds(secret));
    }
    assert!(sandbox.doover("log").contains(" shop"));
    assert!(!sandbox.store_holds(secret));
}

#[test]
fn the_store_is_closed_to_others() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -m 755 ~/.doover; head -c 3000000 /dev/urandom > large; chmod 755 large");
    sandbox.agent(OPAQUE_RM);
    sandbox.doover("undo");
    sandbox.doover("gc");
    assert_eq!(
        sandbox.sh("find ~/.doover \\( -type d ! -perm 700 \\) -o \\( -type f ! -perm 600 \\)"),
        ""
    );
}

#[test]
fn a_rewritten_command_is_a_gap() {
    let sandbox = Sandbox::new();
    for shown in ["ls", "rm notes.txt"] {
        let mut call = sandbox.shell_call(shown);
        sandbox.before(&call);
        call["tool_input"]["command"] = "rm -rf ~/elsewhere".into();
        sandbox.after(&call, sandbox.execute(&call));
        let action = &sandbox.json("log -n 1")[0];
        assert_eq!(
            (&action["command"], &action["gaps"][0]["why"]),
            (&json!("rm -rf ~/elsewhere"), &json!("rewritten"))
        );
    }
    assert!(sandbox.said().contains("elsewhere"));
}

#[test]
fn hooks_that_are_installed_twice_record_the_change_once() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("rm notes.txt");
    (0..2).for_each(|_| _ = sandbox.before(&call));
    let ended = sandbox.execute(&call);
    (0..2).for_each(|_| _ = sandbox.after(&call, ended));
    assert_eq!(sandbox.json("log").as_array().unwrap().len(), 1);
    assert_eq!(
        sandbox.said_in_full().lines().count(),
        1,
        "one announcement"
    );
}

#[test]
fn the_agent_is_told_of_a_restore_once() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.doover("undo");
    let told = sandbox.prompt("go on");
    assert!(
        told.contains("additionalContext") && told.contains("notes.txt"),
        "{told}"
    );
    assert_eq!(sandbox.prompt("go on"), "");
}

#[test]
fn a_broken_rule_is_said_when_a_command_needs_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p ~/.doover/registry.d; printf 'rules:\\n  - id: z\\n    match: {command: zap}\\n    effect: nope\\n' > ~/.doover/registry.d/z.yaml");
    let said = ["ls", "zap x", "zap y"].map(|command| {
        sandbox
            .before(&sandbox.shell_call(command))
            .contains("z.yaml:4")
    });
    assert_eq!(said, [false, true, false]);
}

#[test]
fn an_irreversible_command_is_flagged_with_its_reason() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("git push --force origin main");
    assert!(sandbox.before(&call).contains("undo cannot reach"));
    sandbox.after(&call, (0, 1));
    assert!(sandbox.doover("log").contains("[irreversible]"));
    assert!(sandbox.exits(4, "undo 1").contains("cannot reach"));
}
