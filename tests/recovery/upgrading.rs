//! A store of format 1 is upgraded whatever gets in the way.

use crate::support::Sandbox;
use crate::support::format_1::{self, busy_store};

/// Adds actions that are older than the fixture's, each with a copy of the changes of #1.
fn add_old_actions(sandbox: &Sandbox, count: usize) {
    let db = rusqlite::Connection::open(sandbox.store().join("history.db")).unwrap();
    db.execute_batch(&format!(
        "CREATE TEMP TABLE ids AS WITH RECURSIVE n(id) AS (VALUES (1001) UNION ALL SELECT id + 1 FROM n LIMIT {count}) SELECT id FROM n;
         INSERT INTO actions SELECT ids.id, NULL, kind, agent, session, subagent, prompt, cwd, project, command, description,
             effect, reasons, started_at, ended_at, duration_ms, ending, status, gaps, counts, destroys, NULL
             FROM ids, actions WHERE actions.id = 1;
         INSERT INTO changes SELECT NULL, ids.id, path, subject, before, after, kind, named, uncertain
             FROM ids, changes WHERE action = 1 ORDER BY ids.id, changes.id"
    ))
    .unwrap();
}

#[test]
fn a_long_history_arrives_whole_while_hooks_go_on() {
    let sandbox = busy_store();
    add_old_actions(&sandbox, 2_000);
    sandbox.perform(&sandbox.shell_call("rm src/app.py"));
    sandbox.perform(&sandbox.shell_call("rm notes.txt"));
    assert_eq!(sandbox.json("status")["actions"], 2_012);
    assert_eq!(sandbox.last_id(), 3_003);
    for id in (1_001..=3_000).step_by(111) {
        assert_eq!(
            sandbox.json(&format!("show {id}"))["changes"],
            sandbox.json("show 1")["changes"]
        );
    }
    sandbox.doover("undo 3002");
    assert!(sandbox.has("src/app.py"));
    sandbox.assert_store_is_sound();
}

#[test]
fn the_old_program_may_work_until_the_first_step_is_done() {
    let sandbox = busy_store();
    let format = || std::fs::read(sandbox.store().join("history.db")).unwrap()[63];
    sandbox.perform(&sandbox.shell_call("pwd"));
    assert_eq!(
        format(),
        1,
        "a command that only reads leaves the upgrade to others"
    );
    assert_eq!(sandbox.json("show 11")["command"], "pwd");
    assert_eq!(
        format(),
        2,
        "the old program's hook reads the format from the file itself"
    );
    format_1::assert_all_comes_back(&sandbox);
}
