//! How an action ends decides what it is blamed for.

use std::time::Instant;

use serde_json::json;

use crate::support::{OPAQUE_RM, Sandbox};

#[test]
fn an_interrupted_command_can_be_undone_at_once() {
    let sandbox = Sandbox::new();
    let (before, call) = (sandbox.tree(), sandbox.shell_call("rm -rf docs"));
    sandbox.before(&call);
    sandbox.execute(&call);
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
    assert_eq!(
        sandbox.json("show 1")["counts"]["deleted"],
        2,
        "the record outlasts the undo"
    );
}

#[test]
fn an_interrupted_command_is_not_blamed_for_what_follows_the_next_prompt() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call(OPAQUE_RM);
    sandbox.before(&call);
    sandbox.execute(&call);
    sandbox.prompt("stop, what did you do?");
    sandbox.sh("rm docs/faq.md");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt") && !sandbox.has("docs/faq.md"));
}

#[test]
fn a_background_command_is_followed_until_it_ends() {
    let sandbox = Sandbox::new();
    let call = sandbox.call(
        "Bash",
        json!({ "command": OPAQUE_RM, "run_in_background": true }),
    );
    sandbox.before(&call);
    sandbox.fire(
        "PostToolUse",
        &call,
        json!({ "tool_response": { "backgroundTaskId": "b1" } }),
    );
    sandbox.fire(
        "PostToolBatch",
        &call,
        json!({ "tool_calls": [{ "tool_name": "Bash", "tool_use_id": call["tool_use_id"] }] }),
    );
    sandbox.agent("echo later > docs/faq.md");
    sandbox.execute(&call);
    let id = call["tool_use_id"].as_str().unwrap();
    sandbox.prompt(&format!("<task-notification>\n<task-id>b1</task-id>\n<tool-use-id>{id}</tool-use-id>\n<status>completed</status>\n</task-notification>"));
    sandbox.sh("rm docs/guide.md");
    sandbox.doover("undo 1");
    assert!(sandbox.has("notes.txt") && !sandbox.has("docs/guide.md"));
    assert_eq!(sandbox.read("docs/faq.md").unwrap(), "later\n");
}

#[test]
fn the_log_keeps_up_with_an_open_action_however_often_it_is_read() {
    let sandbox = Sandbox::new();
    let call = sandbox.call(
        "Bash",
        json!({ "command": "./serve.sh", "run_in_background": true }),
    );
    sandbox.before(&call);
    sandbox.fire(
        "PostToolUse",
        &call,
        json!({ "tool_response": { "backgroundTaskId": "b1" } }),
    );
    for (done, file) in ["notes.txt", "docs/faq.md", "src/app.py"]
        .iter()
        .enumerate()
    {
        sandbox.sh(&format!("rm {file}"));
        for _ in 0..3 {
            assert_eq!(sandbox.json("log")[0]["counts"]["deleted"], done + 1);
        }
    }
    sandbox.perform(&sandbox.shell_call("ls"));
    sandbox.sh("rm docs/guide.md");
    assert_eq!(sandbox.json("log -n 1 --path docs/guide.md")[0]["id"], 1);
}

#[test]
fn with_an_unknown_end_overwriting_or_removing_is_a_conflict() {
    let sandbox = Sandbox::new();
    sandbox.before(&sandbox.shell_call("./deploy.sh"));
    sandbox.sh("echo mine >> src/app.py; echo mine > mine.txt");
    let mine = sandbox.tree();
    sandbox.exits(1, "undo");
    assert!(sandbox.exits(3, "undo 1").contains("end is unknown"));
    sandbox.assert_tree(&mine, "after the refusals");
}

#[test]
fn a_denied_command_closes_with_no_changes() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("rm -r docs");
    sandbox.before(&call);
    sandbox.fire(
        "PostToolBatch",
        &call,
        json!({ "tool_calls": [{ "tool_name": "Bash", "tool_use_id": call["tool_use_id"] }] }),
    );
    sandbox.sh("rm -r docs");
    let action = sandbox.json("show 1");
    assert_eq!(
        (&action["ending"], &action["changes"]),
        (&json!("denied"), &json!([]))
    );
}

#[test]
fn a_denied_command_is_not_called_irreversible() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("kubectl delete pod web");
    sandbox.before(&call);
    sandbox.fire("PermissionDenied", &call, json!({}));
    let log = sandbox.doover("log");
    assert!(
        log.contains("[denied]") && !log.contains("irreversible"),
        "{log}"
    );
}

#[test]
fn what_a_detached_child_deletes_later_can_be_undone() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("echo new > docs/faq.md; (sleep 1; rm notes.txt) &");
    sandbox.before(&call);
    sandbox.sh("echo new > docs/faq.md");
    sandbox.after(&call, (0, 1));
    sandbox.sh("rm notes.txt");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
    assert_eq!(sandbox.read("docs/faq.md").unwrap(), "faq\n");
}

#[test]
fn work_done_while_the_permission_prompt_waits_is_kept() {
    let mut sandbox = Sandbox::new();
    let call = sandbox.shell_call(OPAQUE_RM);
    sandbox.before(&call);
    sandbox.sh("echo mine >> src/app.py; echo mine > src/mine.py");
    if !sandbox.set_clock("+1m") {
        return;
    }
    sandbox.after(&call, sandbox.execute(&call));
    sandbox.exits(3, "undo 1");
    sandbox.exits(4, "undo 1 --skip-conflicts");
    assert!(sandbox.has("notes.txt") && sandbox.has("src/mine.py"));
    assert!(sandbox.read("src/app.py").unwrap().ends_with("mine\n"));
}

#[test]
fn a_change_that_an_overlapping_action_accounts_for_is_not_taken_back() {
    let sandbox = Sandbox::new();
    let (call, start) = (sandbox.shell_call(OPAQUE_RM), Instant::now());
    sandbox.before(&call);
    sandbox.agent_in("second", "echo theirs > src/b.py; echo theirs >> notes.txt");
    sandbox.execute(&call);
    sandbox.after(&call, (0, start.elapsed().as_millis()));
    sandbox.doover("undo 1");
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\ntheirs\n");
    assert!(sandbox.has("src/b.py"));
}

#[test]
fn an_action_that_names_a_path_takes_it_from_an_opaque_one_that_closed_first() {
    let sandbox = Sandbox::new();
    let (opaque, mut named) = (
        sandbox.shell_call(OPAQUE_RM),
        sandbox.shell_call("echo theirs > docs/faq.md"),
    );
    named["session_id"] = "second".into();
    for call in [&opaque, &named] {
        sandbox.before(call);
    }
    for call in [&opaque, &named] {
        sandbox.execute(call);
    }
    for call in [&opaque, &named] {
        sandbox.after(call, (0, 60_000));
    }
    sandbox.doover("undo 1");
    assert_eq!(sandbox.read("docs/faq.md").unwrap(), "theirs\n");
    sandbox.doover("undo 2");
    assert_eq!(sandbox.read("docs/faq.md").unwrap(), "faq\n");
}

#[test]
fn doover_run_by_the_agent_records_itself_once() {
    let sandbox = Sandbox::new();
    sandbox.agent("doover run -- rm -r docs");
    sandbox.agent("./nothing; doover undo");
    assert_eq!(
        ["log", "log --changed"].map(|line| sandbox.json(line).as_array().unwrap().len()),
        [3, 2]
    );
    sandbox.exits(1, "undo");
    assert!(sandbox.has("docs/faq.md"));
}

#[test]
fn a_command_whose_end_was_lost_is_not_taken_for_a_denied_one() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("rm notes.txt");
    sandbox.before(&call);
    sandbox.execute(&call);
    sandbox.fire(
        "PostToolBatch",
        &call,
        json!({ "tool_calls": [{ "tool_use_id": call["tool_use_id"] }] }),
    );
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
}

#[test]
fn the_targets_of_a_running_command_are_its_own() {
    let sandbox = Sandbox::new();
    let (opaque, mut named) = (
        sandbox.shell_call(OPAQUE_RM),
        sandbox.shell_call("echo theirs > src/b.py"),
    );
    named["session_id"] = "second".into();
    sandbox.before(&opaque);
    sandbox.before(&named);
    sandbox.execute(&named);
    sandbox.after(&opaque, (sandbox.execute(&opaque).0, 60_000));
    sandbox.doover("undo 1");
    assert!(sandbox.has("notes.txt") && sandbox.has("src/b.py"));
}

#[test]
fn a_loss_stays_on_record_while_another_agents_delete_of_the_file_waits() {
    let sandbox = Sandbox::new();
    sandbox.before(&sandbox.shell_call("rm notes.txt"));
    let other = sandbox.agent_in("other", OPAQUE_RM);
    sandbox.doover(&format!("undo {other}"));
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
}

#[test]
fn a_delete_that_ends_later_claims_its_file() {
    let sandbox = Sandbox::new();
    let call = sandbox.shell_call("rm notes.txt");
    sandbox.before(&call);
    let mut opaque = sandbox.shell_call("./task");
    opaque["session_id"] = json!("other");
    sandbox.before(&opaque);
    sandbox.execute(&call);
    sandbox.after(&opaque, (0, 600_000));
    sandbox.after(&call, (0, 600_000));
    assert_eq!(sandbox.json("show 2")["changes"], json!([]));
    assert_eq!(sandbox.json("show 1")["counts"]["deleted"], 1);
}

#[test]
fn an_end_that_is_reported_late_does_not_drop_a_named_change() {
    let mut sandbox = Sandbox::new();
    let call = sandbox.shell_call("echo agent > notes.txt");
    sandbox.before(&call);
    sandbox.execute(&call);
    if !sandbox.set_clock("+1m") {
        return;
    }
    sandbox.after(&call, (0, 1));
    sandbox.doover("undo");
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
}
