//! Retention, pins, `forget`, and what the store takes.

use serde_json::Value;

use crate::support::waiting::{let_stamps_settle, wait_until};
use crate::support::{Sandbox, opaque};

/// An action that is the only holder of 4 MB, half in small files and half in one large one.
fn delete_something_large(sandbox: &Sandbox) -> i64 {
    sandbox.sh("mkdir heap; head -c 2000000 /dev/urandom > heap/large; for n in $(seq 10); do head -c 200000 /dev/urandom > heap/$n; done");
    sandbox.agent("rm -r heap")
}

fn ids(sandbox: &Sandbox) -> Vec<Value> {
    sandbox
        .json("log")
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["id"].clone())
        .collect()
}

#[test]
fn old_actions_go_with_their_space_and_pins_stay() {
    let mut sandbox = Sandbox::new();
    (0..3).for_each(|_| _ = delete_something_large(&sandbox));
    sandbox.doover("pin 2 --note 'keep this'");
    sandbox.let_hours_pass(8 * 24);
    let size = sandbox.stored_bytes();
    sandbox.set("DOOVER_KEEP_DAYS", "9");
    assert_eq!(sandbox.json("gc")["actions_erased"], 0);
    sandbox.env.remove("DOOVER_KEEP_DAYS");
    assert_eq!(sandbox.json("gc --dry-run")["actions_erased"], 2);
    assert_eq!(ids(&sandbox), [3, 2, 1]);
    sandbox.doover("gc");
    assert_eq!(ids(&sandbox), [2]);
    assert!(sandbox.stored_bytes() < size - 7_500_000);
    assert!(sandbox.doover("show 2").contains("keep this"));
    sandbox.doover("undo 2");
    sandbox.doover("unpin 2");
    assert_eq!(sandbox.json("gc")["actions_erased"], 1);
}

#[test]
fn the_oldest_go_first_for_space_but_never_the_last_hour() {
    let mut sandbox = Sandbox::new();
    (0..3).for_each(|_| _ = delete_something_large(&sandbox));
    sandbox.let_hours_pass(2);
    delete_something_large(&sandbox);
    sandbox.set("DOOVER_MAX_STORE_BYTES", "10MB");
    sandbox.doover("gc");
    assert_eq!(ids(&sandbox), [4, 3]);
    assert!(sandbox.stored_bytes() < 10_000_000);
    sandbox.set("DOOVER_MAX_STORE_BYTES", "1KB");
    assert!(sandbox.doover("gc").contains("still over its limit"));
    sandbox.doover("undo 4");
}

#[test]
fn a_pack_that_is_mostly_dead_is_rewritten() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir heap; for n in $(seq 40); do head -c 100000 /dev/urandom > heap/$n; done");
    let_stamps_settle();
    sandbox.agent("./nothing");
    sandbox.sh("rm heap/[1-3]?");
    sandbox.agent("./nothing");
    sandbox.doover("gc");
    assert!(sandbox.stored_bytes() < 2_200_000);
    sandbox.assert_round_trip("rm -r heap");
}

#[test]
fn cleanup_keeps_the_snapshot_of_a_running_command() {
    let sandbox = Sandbox::new();
    let (before, call) = (sandbox.tree(), sandbox.shell_call(&opaque("rm -r *")));
    sandbox.before(&call);
    let ended = sandbox.execute(&call);
    sandbox.doover("gc");
    sandbox.after(&call, ended);
    sandbox.doover("gc");
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn forget_leaves_no_trace_of_what_only_that_action_held() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo very-private-words > docs/diary");
    let_stamps_settle();
    sandbox.agent("./nothing");
    sandbox.agent("rm notes.txt");
    let id = sandbox.agent("rm docs/diary # an-embarrassing-command");
    assert!(sandbox.store_holds("very-private-words"));
    sandbox.doover(&format!("pin {id}"));
    assert!(sandbox.exits(1, &format!("forget {id}")).contains("pinned"));
    sandbox.doover(&format!("unpin {id}"));
    sandbox.doover(&format!("forget {id}"));
    assert!(
        !sandbox.store_holds("very-private-words")
            && !sandbox.store_holds("an-embarrassing-command")
    );
    sandbox.exits(1, &format!("show {id}"));
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
    assert!(sandbox.agent("ls") > id + 1, "ids are never used again");
}

#[test]
fn cleanup_runs_by_itself_in_the_background() {
    let mut sandbox = Sandbox::new();
    delete_something_large(&sandbox);
    sandbox.let_hours_pass(8 * 24);
    sandbox.set("DOOVER_GC_EVERY", "2");
    sandbox.agent("rm notes.txt");
    let is_done = || sandbox.store().join("size-after-cleanup").exists();
    wait_until("the cleanup ended", is_done);
    assert_eq!(ids(&sandbox), [2]);
}

#[test]
fn a_command_that_changes_nothing_costs_almost_no_disk() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir many; for n in $(seq 700); do echo $n > many/$n; done");
    let_stamps_settle();
    let size_after = |commands: u64| {
        (0..commands).for_each(|_| sandbox.perform(&sandbox.shell_call("./nothing")));
        sandbox.doover("gc");
        sandbox.stored_bytes()
    };
    let first = size_after(1);
    assert!(size_after(30) < first + 30 * 2_000);
}
