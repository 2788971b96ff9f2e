//! A SQLite database and its side files go together.

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::support::{NOBODY, Sandbox, is_root};

/// Runs `sql` as a program that crashes afterwards would, so that its log stays behind, and gives the table's sum.
fn run(sandbox: &Sandbox, sql: &str) -> Option<i64> {
    let path = sandbox.project.join("app.db");
    let db = Connection::open(&path).unwrap();
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    db.execute_batch(sql).unwrap();
    for file in doover::model::sqlite_family(&path)
        .iter()
        .filter(|_| is_root())
    {
        let _ = std::os::unix::fs::chown(file, Some(NOBODY), Some(NOBODY));
    }
    db.query_row("SELECT sum(x) FROM t", [], |row| row.get(0))
        .ok()
}

fn with_database() -> Sandbox {
    let sandbox = Sandbox::new();
    run(
        &sandbox,
        "CREATE TABLE t (x); INSERT INTO t VALUES (1); PRAGMA journal_mode = WAL; INSERT INTO t VALUES (2)",
    );
    sandbox
}

fn agent_runs(sandbox: &Sandbox, sql: &str) {
    let call = sandbox.shell_call("./migrate");
    sandbox.before(&call);
    run(sandbox, sql);
    sandbox.after(&call, (0, 60_000));
}

#[test]
fn a_dropped_table_comes_back_with_the_rows_in_the_log() {
    let sandbox = with_database();
    agent_runs(&sandbox, "DROP TABLE t");
    assert_eq!(
        run(&sandbox, ""),
        None,
        "and a reader in between is no conflict"
    );
    sandbox.doover("undo 1 --path app.db");
    assert_eq!(run(&sandbox, ""), Some(3));
}

#[test]
fn a_later_checkpoint_makes_all_its_files_one_conflict() {
    let sandbox = with_database();
    agent_runs(&sandbox, "DELETE FROM t");
    run(
        &sandbox,
        "INSERT INTO t VALUES (40); PRAGMA wal_checkpoint(TRUNCATE)",
    );
    sandbox.exits(3, "undo 1");
    sandbox.exits(4, "undo 1 --skip-conflicts");
    assert_eq!(run(&sandbox, ""), Some(40));
    sandbox.doover("undo 1 --force");
    assert_eq!(run(&sandbox, ""), Some(3));
    sandbox.doover("redo");
    assert_eq!(run(&sandbox, ""), Some(40));
}

#[test]
fn naming_the_database_saves_its_log_too() {
    let sandbox = with_database();
    sandbox.agent("rm app.db");
    sandbox.sh("rm app.db-wal app.db-shm");
    sandbox.doover("undo 1 --force");
    assert_eq!(run(&sandbox, ""), Some(3));
}

#[test]
fn reading_a_database_changes_nothing() {
    let sandbox = with_database();
    agent_runs(&sandbox, "");
    assert_eq!(sandbox.json("log --changed"), serde_json::json!([]));
}

#[test]
fn a_database_that_counts_as_noise_keeps_its_later_rows() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir .cache; touch .cache/app.db; ln -s .cache/app.db app.db");
    run(&sandbox, "CREATE TABLE t (x); INSERT INTO t VALUES (1)");
    let call = sandbox.shell_call("./task");
    sandbox.before(&call);
    run(&sandbox, "DELETE FROM t");
    sandbox.after(&call, (0, 600_000));
    assert_eq!(sandbox.json("show 1")["changes"][0]["worth"], "noise");
    run(&sandbox, "INSERT INTO t VALUES (2)");
    sandbox.doover("undo 1");
    assert_eq!(run(&sandbox, ""), Some(2));
    sandbox.doover("undo 1 --path .cache/app.db --force");
    assert_eq!(run(&sandbox, ""), Some(1));
}
