//! An undo harms nothing beside what it takes back, and claims no more than it did.

use crate::support::waiting::Waiting;
use crate::support::{Sandbox, opaque};

#[test]
fn a_backup_made_of_hard_links_after_the_action_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo rewritten > notes.txt");
    sandbox.sh("ln notes.txt ~/backup");
    sandbox.doover("undo");
    assert_eq!(
        sandbox.sh("cat notes.txt ~/backup"),
        "my notes\nrewritten\n"
    );
}

#[test]
fn an_older_name_that_cannot_be_told_from_a_backup_is_named_as_not_back() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln notes.txt ~/twin");
    sandbox.agent("echo rewritten > notes.txt");
    sandbox.sh("ln notes.txt ~/backup");
    assert!(sandbox.exits(4, "undo").contains("other hard links"));
    assert_eq!(
        sandbox.sh("cat notes.txt ~/backup"),
        "my notes\nrewritten\n"
    );
}

#[test]
fn a_rewind_across_a_new_hard_link() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    let first = sandbox.agent("echo more >> notes.txt");
    sandbox.agent("ln notes.txt twin");
    let after = sandbox.tree();
    sandbox.doover(&format!("undo --since {first}"));
    sandbox.assert_tree(&before, "after undo");
    sandbox.doover("redo");
    sandbox.assert_tree(&after, "after redo");
}

#[test]
fn a_database_that_a_process_has_open_waits_until_that_has_stopped() {
    needs!("python3");
    let sandbox = Sandbox::new();
    let connect = "import sqlite3; c = sqlite3.connect('app.db', isolation_level=None)";
    let query =
        |sql: &str| format!("python3 -c \"{connect}; print(c.execute('{sql}').fetchall())\"");
    sandbox.sh(&query("pragma journal_mode = wal"));
    sandbox.sh(&query("create table t as select 1 as x"));
    let serve =
        format!("{connect}; c.execute('insert into t values (2)'); print(flush=True); input()");
    let mut server = Waiting::start(sandbox.command("python3").args(["-c", &serve]));
    sandbox.agent(&format!("{}; rm notes.txt", query("delete from t")));

    let refusal = sandbox.exits(4, "undo --force");
    assert!(
        refusal.contains(&format!("(process {})", server.id())),
        "{refusal}"
    );
    assert!(sandbox.has("notes.txt"));
    server.finish();
    sandbox.doover("undo --force");
    assert_eq!(sandbox.sh(&query("select x from t")), "[(1,), (2,)]\n");
}

#[cfg(target_os = "linux")]
#[test]
fn an_attribute_that_the_user_may_not_set_is_named() {
    if !crate::support::can_run("root", crate::support::is_root()) {
        return;
    }
    let sandbox = Sandbox::new();
    let mut may_bind_low_ports = [0; 20];
    may_bind_low_ports[..8].copy_from_slice(&[1, 0, 0, 2, 0, 4, 0, 0]);
    let path = sandbox.project.join("notes.txt");
    xattr::set(path, "security.capability", &may_bind_low_ports).unwrap();
    sandbox.agent("rm notes.txt");
    assert!(sandbox.exits(4, "undo").contains("security.capability"));
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
}

#[test]
fn a_build_folder_that_was_emptied_is_a_gap_and_one_that_was_filled_is_not() {
    needs!("git");
    let mut sandbox = Sandbox::with_git();
    sandbox.set("DOOVER_TRACE", "false");
    let emptied = sandbox.agent(&opaque("rm node_modules/pad/index.js; touch node_modules"));
    assert!(
        sandbox
            .exits(4, &format!("undo {emptied}"))
            .contains("node_modules")
    );
    let filled = sandbox.agent(&opaque("echo pad > node_modules/index.js"));
    assert_eq!(
        sandbox.json(&format!("show {filled}"))["gaps"],
        serde_json::json!([])
    );
}
