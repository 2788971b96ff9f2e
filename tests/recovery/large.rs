//! Deletes that are too large to copy: their files are held by hard links, and moved back.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::waiting::wait_until;
use crate::support::{Sandbox, opaque};

/// More bytes than are quick to copy, in files that take no space.
pub const PHOTOS: &str = "mkdir -p photos/{a,b}; for n in $(seq 20); do
    for folder in a b; do echo $folder$n > photos/$folder/$n; truncate -s 4M photos/$folder/$n; done; done";

fn with_photos() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(PHOTOS);
    sandbox
}

fn inode_and_links(sandbox: &Sandbox, path: &str) -> (u64, u64) {
    let file = sandbox.project.join(path).metadata().unwrap();
    (file.ino(), file.nlink())
}

pub fn links_held(sandbox: &Sandbox) -> usize {
    let held = sandbox.store().join("held").read_dir();
    held.map_or(0, Iterator::count)
}

#[test]
fn the_very_files_are_moved_back_and_held_again_by_a_redo() {
    let sandbox = with_photos();
    let photo = inode_and_links(&sandbox, "photos/a/7");
    sandbox.assert_round_trip("rm -rf photos");
    assert_eq!(inode_and_links(&sandbox, "photos/a/7"), photo);
    assert_eq!(links_held(&sandbox), 0);
    sandbox.doover("redo");
    assert_eq!(links_held(&sandbox), 40);
}

#[test]
fn every_way_of_unlinking_is_held() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh(PHOTOS);
    for command in [
        "find photos -type f -delete",
        "git clean -fdq",
        "rm -r photos; mkdir photos",
    ] {
        let photo = inode_and_links(&sandbox, "photos/b/3");
        sandbox.assert_round_trip(command);
        assert_eq!(inode_and_links(&sandbox, "photos/b/3"), photo, "{command}");
        assert_eq!(links_held(&sandbox), 0, "{command}");
    }
}

#[test]
fn many_small_files_are_held_whatever_the_limits() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir many; cd many; seq 5100 | split -l 1 -a 4");
    sandbox.set("DOOVER_MAX_BYTES", "1");
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    let before = sandbox.tree();
    sandbox.agent("rm -r many");
    assert!(!sandbox.said().contains("not saved"));
    sandbox.doover("gc");
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn one_file_of_many_comes_back_alone_or_as_a_copy() {
    let sandbox = with_photos();
    let before = sandbox.tree();
    let id = sandbox.agent("rm -rf photos");
    sandbox.doover(&format!("undo {id} --path photos/a/3 --to ~/copies").replace('~', ".."));
    assert_eq!(inode_and_links(&sandbox, "../copies/photos/a/3").1, 1);
    sandbox.doover(&format!("undo {id} --path photos/a/3"));
    assert_eq!(links_held(&sandbox), 39);
    sandbox.sh("rm -r ~/copies");
    sandbox.doover(&format!("undo {id}"));
    sandbox.assert_tree(&before, "after the rest");
}

#[test]
fn files_that_survive_are_not_held_afterwards() {
    let sandbox = with_photos();
    sandbox.agent("false && rm -r photos");
    assert_eq!(
        (
            links_held(&sandbox),
            inode_and_links(&sandbox, "photos/a/1").1
        ),
        (0, 1)
    );
}

#[test]
fn a_second_try_holds_what_an_unanswered_first_one_held() {
    let sandbox = with_photos();
    let before = sandbox.tree();
    let first = sandbox.shell_call("rm -rf photos");
    let mut second = sandbox.shell_call("rm -r photos");
    second["session_id"] = "session-2".into();
    sandbox.before(&first);
    sandbox.before(&second);
    sandbox.fire("PermissionDenied", &first, json!({}));
    sandbox.after(&second, sandbox.execute(&second));
    sandbox.doover("undo 2");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn a_large_move_is_taken_back_without_a_copy() {
    let sandbox = with_photos();
    let photo = inode_and_links(&sandbox, "photos/a/7");
    sandbox.assert_round_trip("mv photos ~/archive");
    assert_eq!(inode_and_links(&sandbox, "photos/a/7"), photo);
    assert_eq!(links_held(&sandbox), 0);
}

#[test]
fn a_rewind_uses_a_later_copy_of_a_file_that_was_moved_back() {
    let sandbox = with_photos();
    let before = sandbox.tree();
    let first = sandbox.agent("rm -rf photos");
    sandbox.doover("undo");
    sandbox.agent("echo new > photos/a/1");
    sandbox.doover(&format!("undo --since {first}"));
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn a_write_to_a_held_file_is_never_passed_off_as_the_original() {
    let mut sandbox = with_photos();
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    sandbox.agent(&format!(
        "{}; rm -r photos",
        opaque("echo spoilt > photos/a/1")
    ));
    assert!(sandbox.exits(4, "undo").contains("photos/a/1"));
    assert!(!sandbox.has("photos/a/1") && sandbox.has("photos/a/2"));
}

#[test]
fn an_open_file_is_copied() {
    let sandbox = with_photos();
    let path = sandbox.project.join("photos/a/1");
    let sum = sandbox.sh("cksum < photos/a/1");
    let mut writer = sandbox.command("bash");
    let script = "exec 3>> \"$0\"; echo; read; echo later >&3";
    let mut writer = crate::support::waiting::Waiting::start(writer.args(["-c", script]).arg(path));
    sandbox.agent("rm -r photos");
    writer.finish();
    sandbox.doover("undo");
    assert_eq!(sandbox.sh("cksum < photos/a/1"), sum);
}

fn reply_to(sandbox: &Sandbox, command: &str) -> Value {
    serde_json::from_str(&sandbox.before(&sandbox.shell_call(command))).unwrap_or_default()
}

#[test]
fn what_cannot_be_saved_goes_to_the_prompt_where_a_person_can_answer() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir node_modules; head -c 70000 /dev/urandom > node_modules/pad");
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    let decision = |reply: &Value| reply["hookSpecificOutput"]["permissionDecision"].clone();
    let unattended = reply_to(&sandbox, ": > data/photo.jpg");
    assert!(decision(&unattended).is_null() && unattended["systemMessage"].is_string());

    sandbox.set("CLAUDE_CODE_ENTRYPOINT", "cli");
    let asked = reply_to(&sandbox, ": > data/photo.jpg");
    assert_eq!(decision(&asked), "ask");
    let reason = asked["hookSpecificOutput"]["permissionDecisionReason"].to_string();
    assert!(
        reason.contains("68.4 KiB") && reason.contains("too full"),
        "{reason}"
    );
    for quiet in [": > node_modules/pad", "rm data/photo.jpg", "./nothing"] {
        assert!(decision(&reply_to(&sandbox, quiet)).is_null(), "{quiet}");
    }
    sandbox.set("DOOVER_ON_GAP", "warn");
    assert!(decision(&reply_to(&sandbox, ": > data/photo.jpg")).is_null());
}

#[test]
fn the_next_command_does_not_read_what_an_undo_wrote() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir many; cd many; seq 300 | split -l 1 -a 4");
    sandbox.agent("rm -r many");
    sandbox.doover("undo");
    sandbox.set("DOOVER_MAX_FILES", "20");
    sandbox.agent("./nothing");
    assert!(!sandbox.said().contains("not saved"));
}

#[test]
fn an_undo_leaves_no_more_to_read_than_the_next_command_may_copy() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("for n in $(seq 300); do mkdir -p many/$n; echo $n > many/$n/only; done");
    sandbox.agent("rm -r many");
    sandbox.set("DOOVER_MAX_FILES", "20");
    sandbox.doover("undo");
    sandbox.agent("./nothing");
    assert!(!sandbox.said().contains("not saved"));
}

#[test]
fn another_process_finishes_writing_the_index_after_a_large_delete() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir many; cd many; seq 6000 | split -l 1 -a 100");
    let id = sandbox.agent("rm -r many");
    let wal = sandbox.store().join("history.db-wal");
    wait_until("the write-ahead log was emptied", || {
        wal.metadata().is_ok_and(|wal| wal.len() == 0)
    });
    sandbox.doover(&format!("undo {id}"));
    assert_eq!(sandbox.sh("ls many | wc -l").trim(), "6000");
    sandbox.assert_store_is_sound();
}
