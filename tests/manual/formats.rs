//! A store of each format. Those files never change.

use serde_json::{Value, json};

use crate::in_repository;
use crate::support::Sandbox;
use crate::support::format_1::{self, give_to_the_user};

#[test]
fn a_small_store_of_format_1_opens_whole() {
    assert_opens_whole(&with_store_of_format(1));
}

#[test]
fn a_small_store_of_format_2_opens_whole_with_its_index_or_without() {
    let without_index = with_store_of_format(2);
    std::fs::remove_file(without_index.store().join("history.db")).unwrap();
    for sandbox in [with_store_of_format(2), without_index] {
        assert_opens_whole(&sandbox);
        assert_eq!(
            sandbox.sh("cksum < out/docs/cut.txt"),
            sandbox.sh("yes 'a large file' | head -c 3000000 | cksum")
        );
    }
}

fn with_store_of_format(format: u32) -> Sandbox {
    let sandbox = Sandbox::empty();
    let mut copy = std::process::Command::new("cp");
    copy.arg("-R")
        .arg(in_repository(&format!("tests/manual/stores/{format}")))
        .arg(sandbox.store());
    assert!(copy.status().unwrap().success());
    give_to_the_user(&sandbox.store());
    sandbox
}

fn assert_opens_whole(sandbox: &Sandbox) {
    let log = sandbox.json("log");
    let commands = [
        "ls",
        "undo #2",
        "git reset --hard HEAD~1; git stash drop",
        "rm -r docs",
    ];
    assert_eq!(each(&log, "command"), commands);
    assert_eq!(
        (&log[2]["undone"], &log[3]["note"], &log[3]["prompt"]),
        (&json!(true), &json!("keep"), &json!("tidy up"))
    );
    let changes = &sandbox.json("show 2")["changes"];
    assert_eq!(
        each(changes, "subject"),
        ["path", "git_ref", "git_stash", "git_index"]
    );

    sandbox.doover("gc --keep-days 0");
    sandbox.doover("undo 1 --to out");
    assert_eq!(
        sandbox.sh("cd out/docs; cat small.md; readlink link; cksum < packed.txt"),
        format!("small\nsmall.md\n{}", sandbox.sh("seq 15000 | cksum"))
    );
    sandbox.assert_store_is_sound();
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[key].as_str().unwrap()).collect()
}

#[test]
fn work_that_was_under_way_in_format_1_goes_on() {
    format_1::assert_all_comes_back(&format_1::busy_store());
}

#[test]
fn a_hook_is_the_first_to_open_a_store_of_format_1() {
    let sandbox = format_1::busy_store();
    sandbox.perform(&sandbox.shell_call("rm src/app.py"));
    assert_eq!(sandbox.last_id(), 11);
    format_1::assert_all_comes_back(&sandbox);
}

#[test]
fn an_upgraded_store_needs_its_index_no_more_than_a_new_one() {
    let sandbox = format_1::busy_store();
    sandbox.doover("status");
    sandbox.sh("rm ~/.doover/history.db*");
    assert!(sandbox.doover("status").contains("Nothing was lost"));
    format_1::assert_all_comes_back(&sandbox);
}

/// A change to how large files are hashed would orphan every one that is stored.
#[test]
fn the_hash_of_a_large_file_is_as_the_format_says() {
    let chunk = 1 << 20;
    let bytes = [vec![0; chunk], vec![7; 10]].concat();
    let mut hasher = blake3::Hasher::new_derive_key("doover large file 1");
    hasher
        .update(&(bytes.len() as u64).to_le_bytes())
        .update(&(chunk as u64).to_le_bytes())
        .update(blake3::hash(&[7; 10]).as_bytes());
    assert_eq!(doover::disk::hash_bytes(&bytes), hasher.finalize());
}
