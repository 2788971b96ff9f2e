//! Whose a change is, with nothing but the hooks to go by.

use serde_json::{Value, json};

use crate::support::{OPAQUE_RM, Sandbox, has_program, opaque};

/// An opaque command that does nothing, while the person does `meanwhile`.
fn tests_run_while(sandbox: &Sandbox, meanwhile: &str) -> i64 {
    let call = sandbox.shell_call("./run-tests");
    sandbox.before(&call);
    let id = sandbox.last_id();
    sandbox.sh(meanwhile);
    sandbox.after(&call, (0, 60_000));
    id
}

fn call_in(sandbox: &Sandbox, session: &str, command: &str) -> Value {
    let mut call = sandbox.shell_call(command);
    call["session_id"] = session.into();
    call
}

#[test]
fn a_commit_made_while_tests_ran_is_a_conflict_with_its_files() {
    if !has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    let first = sandbox.agent("rm notes.txt");
    tests_run_while(
        &sandbox,
        "echo mine > src/mine.py; git add src/mine.py; git commit -qm mine src/mine.py",
    );
    let said = sandbox.exits(3, &format!("undo --since {first}"));
    assert!(
        said.contains("not known to have made this commit"),
        "{said}"
    );
    sandbox.exits(4, &format!("undo --since {first} --skip-conflicts"));
    assert!(sandbox.has("notes.txt") && sandbox.has("src/mine.py"));
    assert_eq!(
        sandbox.sh("git log -1 --format=%s; git status -s src/mine.py"),
        "mine\n"
    );
}

#[test]
fn a_worktree_made_while_tests_ran_stays_whole() {
    if !has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    let id = tests_run_while(&sandbox, "git worktree add -q data/agent -b agent");
    sandbox.run(&format!("undo {id} --skip-conflicts"));
    assert_eq!(sandbox.sh("cd data/agent; git status -sb"), "## agent\n");
}

#[test]
fn a_reset_and_a_commit_that_the_command_names_are_its_own() {
    if !has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    sandbox.assert_round_trip(&opaque("git reset -q --hard @~1"));
    sandbox.assert_round_trip(&format!("{OPAQUE_RM}; git commit -qam more"));
}

#[test]
fn what_two_opaque_commands_overwrite_is_shown_on_both_and_rewound_with_both() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    let calls = ["app", "util"].map(|name| {
        call_in(
            &sandbox,
            name,
            &opaque(&format!("echo new > src/{name}.py")),
        )
    });
    for call in &calls {
        sandbox.before(call);
    }
    for call in &calls {
        sandbox.execute(call);
    }
    for call in &calls {
        sandbox.after(call, (0, 60_000));
    }
    for id in [1, 2] {
        let changes = sandbox.json(&format!("show {id}"))["changes"].clone();
        assert_eq!([&changes[0]["doubt"], &changes[1]["doubt"]], ["overlap"; 2]);
        sandbox.exits(3, &format!("undo {id}"));
    }
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn an_agents_bare_undo_takes_back_its_own_command_and_is_logged_as_its_own() {
    let sandbox = Sandbox::new();
    sandbox.agent_in("first", "rm notes.txt");
    sandbox.agent_in("second", "rm docs/faq.md");
    let call = call_in(&sandbox, "first", "doover undo");
    sandbox.before(&call);
    sandbox.sh("CLAUDE_CODE_SESSION_ID=first doover undo");
    assert!(sandbox.has("notes.txt") && !sandbox.has("docs/faq.md"));
    let undo = sandbox.json("show 3");
    assert_eq!([&undo["agent"], &undo["session"]], ["claude", "first"]);

    sandbox.doover("undo");
    assert!(
        sandbox.has("docs/faq.md"),
        "the person's undo is not the agent's"
    );
    assert_eq!(sandbox.json("show 4")["agent"], "doover");
}

#[test]
fn an_agent_whose_commands_name_no_session_is_known_by_its_hook() {
    let sandbox = Sandbox::new();
    let cursor = |session: &str, command: &str| {
        let mut call = call_in(&sandbox, session, command);
        call["cursor_version"] = "1".into();
        call["tool_name"] = "Shell".into();
        sandbox.perform(&call);
    };
    cursor("first", "rm notes.txt");
    cursor("second", "rm docs/faq.md");
    cursor("first", "doover undo");
    assert!(sandbox.has("notes.txt") && !sandbox.has("docs/faq.md"));
    cursor("first", "doover undo");
    assert!(
        !sandbox.has("docs/faq.md"),
        "it has nothing left of its own"
    );
    sandbox.doover("undo");
    assert!(sandbox.has("docs/faq.md"));
}

#[test]
fn the_plan_warns_of_edits_made_while_a_prompt_waited() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("echo agent > notes.txt");
    sandbox.before(&call);
    sandbox.fire("PermissionRequest", &call, json!({}));
    sandbox.after(&call, (sandbox.execute(&call).0, 60_000));
    assert!(
        sandbox
            .doover("undo --dry-run")
            .contains("permission prompt")
    );
    sandbox.agent("echo again > notes.txt");
    assert!(
        !sandbox
            .doover("undo --dry-run")
            .contains("permission prompt")
    );
}

#[test]
fn history_keeps_its_order_when_the_clock_is_set() {
    let mut sandbox = Sandbox::new();
    let before = sandbox.tree();
    let commands = ["echo one > notes.txt", "echo two > notes.txt", OPAQUE_RM];
    for (command, [start, end]) in
        commands
            .into_iter()
            .zip([["+0", "+2d"], ["-1h", "-2h"], ["-3h", "+1h"]])
    {
        if !sandbox.set_clock(start) {
            return;
        }
        sandbox.prompt(command);
        let call = sandbox.shell_call(command);
        sandbox.before(&call);
        sandbox.execute(&call);
        assert!(sandbox.set_clock(end));
        sandbox.after(&call, (0, 1));
        let action = &sandbox.json("log -n 1")[0];
        assert_eq!(
            [&action["prompt"], &action["ending"]],
            [command, "finished"]
        );
    }
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn a_clock_set_forward_does_not_end_the_watch_of_a_running_command() {
    let mut sandbox = Sandbox::new();
    let call = sandbox.shell_call(OPAQUE_RM);
    sandbox.before(&call);
    if !sandbox.set_clock("+2d") {
        return;
    }
    sandbox.doover("log");
    assert!(sandbox.set_clock("+0"));
    sandbox.after(&call, sandbox.execute(&call));
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
}
