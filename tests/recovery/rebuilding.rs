//! The index is only an index: whatever happens to it, the log and the packs give it back.

use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use crate::support::{Sandbox, Tree, opaque};

const PAGE: usize = 4096;

/// A pinned loss, an undone edit, a command that only read, and a background command whose snapshot is still open.
fn with_a_history() -> (Sandbox, Tree) {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir many; for n in $(seq 60); do seq $n 900 > many/$n; done; seq 400000 > large");
    let before = sandbox.tree();
    sandbox.prompt("tidy up");
    sandbox.agent("rm -r many large notes.txt");
    sandbox.doover("pin 1 --note keep");
    sandbox.agent("echo agent > docs/faq.md");
    sandbox.doover("undo 2");
    sandbox.agent("ls");
    let call = sandbox.call(
        "Bash",
        json!({ "command": opaque("rm -r src"), "run_in_background": true }),
    );
    sandbox.before(&call);
    sandbox.fire(
        "PostToolUse",
        &call,
        json!({ "tool_response": { "backgroundTaskId": "b1" } }),
    );
    sandbox.execute(&call);
    (sandbox, before)
}

#[track_caller]
fn assert_all_comes_back(sandbox: &Sandbox, before: &Tree, when: &str) {
    sandbox.doover("undo 5");
    sandbox.doover("undo 1");
    sandbox.assert_tree(before, when);
}

fn damage(sandbox: &Sandbox, file: &str, offset: usize, bytes: &[u8]) {
    let file = std::fs::File::options()
        .write(true)
        .open(sandbox.store().join(file));
    file.unwrap().write_all_at(bytes, offset as u64).unwrap();
}

fn length_of(sandbox: &Sandbox, file: &str) -> usize {
    sandbox.store().join(file).metadata().unwrap().len() as usize
}

fn run_sql(sandbox: &Sandbox, sql: &str) {
    let db = rusqlite::Connection::open(sandbox.store().join("history.db")).unwrap();
    db.execute_batch(sql).unwrap();
}

/// Keeps the home as it is now, and gives what puts it back that way.
fn remember_home(sandbox: &Sandbox) -> impl Fn() {
    sandbox.sh("cp -a ~ ~/../kept");
    || drop(sandbox.sh("cd /; rm -rf ~; cp -a \"${HOME%/*}/kept\" ~"))
}

#[test]
fn a_deleted_index_comes_back_with_ids_pins_and_prompts() {
    for cleans_up_first in [false, true] {
        let (sandbox, before) = with_a_history();
        if cleans_up_first {
            sandbox.doover("gc");
        }
        let log: Value = sandbox.json("log");
        sandbox.sh("rm ~/.doover/history.db*");
        assert!(sandbox.doover("gc").contains("Nothing was lost"));
        assert_eq!(sandbox.json("log"), log);
        assert_eq!(sandbox.agent("ls"), 6);
        assert_all_comes_back(&sandbox, &before, "after a rebuild");
        sandbox.assert_store_is_sound();
    }
}

#[test]
fn the_index_is_deleted_while_a_command_runs() {
    let sandbox = Sandbox::new();
    let (before, call) = (sandbox.tree(), sandbox.shell_call(&opaque("rm -r *")));
    sandbox.before(&call);
    let ended = sandbox.execute(&call);
    sandbox.sh("rm ~/.doover/history.db*");
    assert!(sandbox.after(&call, ended).contains("rebuilt"));
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn no_page_of_the_index_is_needed() {
    let (sandbox, before) = with_a_history();
    sandbox.doover("log");
    sandbox.doover("gc");
    let start_over = remember_home(&sandbox);
    for page in 0..length_of(&sandbox, "history.db") / PAGE {
        start_over();
        damage(&sandbox, "history.db", page * PAGE, &[0; PAGE]);
        // Each way in is the first to meet some of the pages.
        match page % 3 {
            0 => sandbox.perform(&sandbox.shell_call("./nothing")),
            1 => drop(sandbox.doover("gc")),
            _ => {}
        }
        sandbox.doover("undo 1");
        sandbox.doover("undo 5 --force");
        sandbox.assert_tree(&before, &format!("with page {page} zeroed"));
    }
}

#[test]
fn cleanup_believes_the_files_and_not_an_index_that_sqlite_finds_sound() {
    let (sandbox, before) = with_a_history();
    sandbox.doover("log");
    let start_over = remember_home(&sandbox);
    for mistake in [
        "DELETE FROM changes WHERE action = 1 AND place > 30",
        "DELETE FROM actions WHERE id = 1",
        "UPDATE actions SET pin = NULL, heard_at = heard_at - 1000000000",
        "UPDATE objects SET offset = offset + 1 WHERE pack NOTNULL AND size < 100000",
        "DELETE FROM objects WHERE pack NOTNULL AND size % 2",
        "DELETE FROM objects WHERE pack NOTNULL",
    ] {
        start_over();
        run_sql(&sandbox, mistake);
        sandbox.doover("gc");
        assert_eq!(sandbox.json("show 1")["note"], "keep", "{mistake}");
        sandbox.doover("undo 1");
        sandbox.doover("undo 5 --force");
        sandbox.assert_tree(&before, mistake);
    }
}

#[test]
fn an_undo_does_not_take_a_wrong_index_for_lost_files() {
    let (sandbox, before) = with_a_history();
    sandbox.doover("log");
    let start_over = remember_home(&sandbox);
    for mistake in [
        "DELETE FROM changes WHERE action = 1 AND place = 30",
        "DELETE FROM changes WHERE action = 1 AND place > 30",
        "DELETE FROM actions WHERE id = 1",
        "UPDATE changes SET path = CAST(path || 'x' AS BLOB) WHERE action = 1 AND place = 30",
        "UPDATE objects SET hash = randomblob(32) WHERE size > 1000000",
    ] {
        start_over();
        run_sql(&sandbox, mistake);
        sandbox.doover("undo 1");
        sandbox.doover("undo 5 --force");
        sandbox.assert_tree(&before, mistake);
    }
}

#[test]
fn an_old_copy_of_the_index_catches_up() {
    for meanwhile in ["log", "gc"] {
        let sandbox = Sandbox::new();
        sandbox.agent("rm notes.txt");
        sandbox.sh("mkdir ~/old; cp ~/.doover/history.db* ~/old");
        sandbox.agent("rm -r data");
        sandbox.doover(meanwhile);
        sandbox.sh("rm ~/.doover/history.db*; cp ~/old/* ~/.doover");
        sandbox.doover("gc");
        sandbox.doover("undo --since 1");
        assert!(sandbox.has("notes.txt") && sandbox.has("data/photo.jpg"));
    }
}

#[test]
fn a_lost_or_damaged_log_is_written_again_from_the_index() {
    let harms: [fn(&Sandbox); 4] = [
        |sandbox| drop(sandbox.sh("rm ~/.doover/history.log")),
        |sandbox| drop(sandbox.sh("truncate -s 1000 ~/.doover/history.log")),
        |sandbox| damage(sandbox, "history.log", 0, &[0; 100]),
        |sandbox| damage(sandbox, "history.log", 2000, &[0; 100]),
    ];
    for harm in harms {
        let (sandbox, before) = with_a_history();
        harm(&sandbox);
        sandbox.doover("gc");
        sandbox.sh("rm ~/.doover/history.db*");
        assert!(sandbox.doover("status").contains("Nothing was lost"));
        assert_all_comes_back(&sandbox, &before, "after both were lost in turn");
    }
}

#[test]
fn a_torn_end_of_the_log_is_dropped() {
    let (sandbox, before) = with_a_history();
    sandbox.sh("tail -c +49 ~/.doover/history.log | head -c 700 > ~/../torn; cat ~/../torn >> ~/.doover/history.log");
    assert_all_comes_back(&sandbox, &before, "after a torn write");
    sandbox.sh("rm ~/.doover/history.db*");
    assert!(sandbox.doover("status").contains("Nothing was lost"));
}

#[test]
fn with_the_log_gone_too_cleanup_deletes_no_content() {
    let sandbox = Sandbox::new();
    let photo = std::fs::read(sandbox.project.join("data/photo.jpg")).unwrap();
    sandbox.agent("rm -r data");
    sandbox.sh("rm ~/.doover/history.db* ~/.doover/history.log");
    assert!(sandbox.doover("gc").contains("set aside"));
    sandbox.doover("gc");
    let holds_it = |file| std::fs::read(file).unwrap().starts_with(&photo);
    assert!(sandbox.stored_files().into_iter().any(holds_it));
    sandbox.assert_round_trip("rm -r docs");
}

#[test]
fn what_a_damaged_log_still_has_is_kept_and_the_rest_is_a_gap() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.sh("mkdir many; cd many; seq 4500 | xargs touch");
    sandbox.agent("rm -r many");
    let log = std::fs::read(sandbox.store().join("history.log")).unwrap();
    let first_change = memchr::memmem::find(&log, b"/many/10").unwrap();
    sandbox.agent("rm -r docs");
    damage(&sandbox, "history.log", first_change, &[0; 100]);
    sandbox.sh("rm ~/.doover/history.db*");
    assert!(sandbox.doover("status").contains("may be missing"));
    sandbox.doover("undo 3");
    sandbox.doover("undo 1");
    assert!(sandbox.has("notes.txt") && sandbox.has("docs/faq.md"));
    sandbox.exits(4, "undo 2");
}

#[test]
fn a_pack_that_nothing_accounts_for_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r data");
    sandbox.sh("cd ~/.doover/packs; echo unknown > 00000000000000aa; echo mine > notes");
    sandbox.doover("forget 1");
    assert_eq!(
        sandbox.sh("ls ~/.doover/packs"),
        "00000000000000aa\nnotes\n"
    );
    assert!(
        sandbox
            .json("doctor")
            .to_string()
            .contains("00000000000000aa")
    );
}

#[test]
fn what_was_forgotten_stays_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.prompt("an awkward request");
    sandbox.sh("echo very-private-words > a-telling-name");
    let id = sandbox.agent("rm a-telling-name # an-embarrassing-command");
    sandbox.prompt("something else");
    sandbox.doover(&format!("forget {id}"));
    sandbox.sh("rm ~/.doover/history.db*");
    sandbox.exits(1, &format!("show {id}"));
    // The index is not compressed, and has all that the log and the packs do.
    for text in [
        "very-private-words",
        "a-telling-name",
        "an-embarrassing",
        "an awkward",
    ] {
        assert!(!sandbox.store_holds(text), "{text}");
    }
    assert_eq!(sandbox.agent("ls"), id + 1, "ids are never used again");
}

#[test]
fn a_held_file_outlives_the_index() {
    let sandbox = Sandbox::new();
    sandbox.sh("head -c 40000000 /dev/urandom > large");
    let before = sandbox.tree();
    sandbox.agent("rm large");
    assert_ne!(sandbox.sh("ls ~/.doover/held"), "");
    sandbox.sh("rm ~/.doover/history.db*");
    sandbox.doover("gc");
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn a_log_of_a_newer_format_is_refused_even_without_its_index() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut header = std::fs::read(sandbox.store().join("history.log")).unwrap();
    header.truncate(40);
    header[8] = 99;
    header.extend(u64::from(crc32fast::hash(&header)).to_le_bytes());
    damage(&sandbox, "history.log", 0, &header);
    sandbox.sh("rm ~/.doover/history.db*");
    assert!(sandbox.exits(1, "gc").contains("format 99"));
    assert!(!sandbox.store().join("history.db").exists());
}

#[test]
fn doctor_tells_what_went_wrong_in_the_background() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_GC_EVERY", "1");
    sandbox.set("DOOVER_MAX_STORE_BYTES", "1KB");
    let token = "ghp_0123456789abcdefghijABCDEFGHIJ012345";
    sandbox.set("DOOVER_KEEP_DAYS", token);
    for _ in 0..3 {
        sandbox.hook(&["--clean-up"], b"");
    }
    let report = sandbox.json("doctor");
    let logged: Vec<_> = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["topic"] == "logged")
        .collect();
    assert_eq!(logged.len(), 1);
    assert!(
        logged[0]["finding"]
            .as_str()
            .unwrap()
            .contains("nothing was erased")
    );
    assert!(!sandbox.store_holds(token));

    sandbox
        .sh("head -c 40000 /dev/zero | tee ~/.doover/diagnostics.old >> ~/.doover/diagnostics.log");
    sandbox.hook(&["--clean-up"], b"");
    assert!(length_of(&sandbox, "diagnostics.log") < 1000);
}

#[test]
fn damage_that_hides_the_newest_action_does_not_send_undo_to_an_older_one() {
    let hidings = [
        "UPDATE actions SET destroys = 0 WHERE id = 2",
        "UPDATE actions SET kind = 'shelm' WHERE id = 2",
        "DELETE FROM actions WHERE id = 2",
        "UPDATE actions SET destroys = 0",
    ];
    for hide in hidings {
        let sandbox = Sandbox::new();
        sandbox.agent("rm notes.txt");
        sandbox.agent("rm docs/faq.md");
        run_sql(&sandbox, hide);
        sandbox.doover("undo");
        assert!(
            sandbox.has("docs/faq.md") && !sandbox.has("notes.txt"),
            "{hide}"
        );
    }
}
