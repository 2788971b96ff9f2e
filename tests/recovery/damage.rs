//! Damage to the store itself, and commands that would delete it.

use std::path::PathBuf;

use crate::support::Sandbox;
use crate::support::waiting::let_stamps_settle;

fn overwrite(path: &PathBuf, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}

fn spoil_the_photo(sandbox: &Sandbox, photo: &[u8]) {
    let holder = |file: &PathBuf| {
        Some((
            file.clone(),
            memchr::memmem::find(&std::fs::read(file).unwrap(), &photo[..64])?,
        ))
    };
    let (file, at) = sandbox.stored_files().iter().find_map(holder).unwrap();
    overwrite(&file, |bytes| bytes[at] ^= 1);
}

fn verify(sandbox: &Sandbox) -> String {
    sandbox.doover("init");
    sandbox.exits(1, "doctor --verify")
}

#[test]
fn a_corrupt_object_spoils_only_its_file_and_is_saved_afresh() {
    let sandbox = Sandbox::new();
    let photo = std::fs::read(sandbox.project.join("data/photo.jpg")).unwrap();
    sandbox.sh("cp data/photo.jpg ~/photo.jpg");
    sandbox.agent("rm -r data docs");
    spoil_the_photo(&sandbox, &photo);
    assert!(sandbox.exits(4, "undo 1").contains("damaged"));
    assert!(sandbox.has("docs/faq.md") && !sandbox.has("data/photo.jpg"));
    assert!(verify(&sandbox).contains("photo.jpg of #1 cannot be restored"));
    sandbox.sh("cp ~/photo.jpg data");
    sandbox.assert_round_trip("rm -r data");
}

#[test]
fn verify_finds_a_corrupt_object_before_it_is_needed() {
    let sandbox = Sandbox::new();
    let_stamps_settle();
    sandbox.agent("./nothing");
    spoil_the_photo(
        &sandbox,
        &std::fs::read(sandbox.project.join("data/photo.jpg")).unwrap(),
    );
    assert!(verify(&sandbox).contains("1 object damaged"));
    sandbox.assert_round_trip("rm -r data");
    sandbox.doover("doctor --verify");
}

#[test]
fn an_undo_does_not_rely_on_a_corrupt_copy_of_what_it_replaces() {
    let sandbox = Sandbox::new();
    sandbox.agent("head -c 100000 /dev/urandom > notes.txt");
    let after = sandbox.tree();
    spoil_the_photo(
        &sandbox,
        &std::fs::read(sandbox.project.join("notes.txt")).unwrap(),
    );
    sandbox.doover("undo");
    sandbox.doover("redo");
    sandbox.assert_tree(&after, "after redo");
}

#[test]
fn a_ruined_index_is_rebuilt_and_protection_goes_on() {
    let ruin_all: fn(&mut Vec<u8>) = |bytes| bytes.fill(0xff);
    let ruin_all_but_the_header: fn(&mut Vec<u8>) = |bytes| bytes[4096..].fill(0xff);
    for ruin in [ruin_all, ruin_all_but_the_header, Vec::clear] {
        let sandbox = Sandbox::new();
        sandbox.agent("rm data/photo.jpg");
        sandbox.doover("gc");
        overwrite(&sandbox.store().join("history.db"), ruin);
        sandbox.assert_round_trip("rm -r docs");
        assert!(sandbox.said().contains("damaged"));
        sandbox.doover("undo 1");
        assert!(sandbox.has("data/photo.jpg"));
        sandbox.assert_store_is_sound();
    }
}

#[test]
fn a_store_of_a_newer_format_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    rusqlite::Connection::open(sandbox.store().join("history.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let checksums = || sandbox.sh("cd ~/.doover; find . -type f | sort | xargs cksum");
    let before = checksums();
    for command in ["ls", "rm -r docs"] {
        sandbox.perform(&sandbox.shell_call(command));
    }
    assert!(sandbox.said().contains("format 99"));
    for line in ["log", "undo", "gc", "doctor --verify"] {
        assert!(sandbox.exits(1, line).contains("format 99"), "{line}");
    }
    assert_eq!(checksums(), before);
}

#[test]
fn deleting_the_home_does_not_take_the_snapshots_with_it() {
    let sandbox = Sandbox::new();
    let (before, call) = (sandbox.tree(), sandbox.shell_call("rm -rf ~/* ~/.[a-z]*"));
    let said = sandbox.before(&call);
    sandbox.doover("log");
    sandbox.execute(&call);
    assert!(!sandbox.store().exists());
    let spare = said
        .split_once("run: ")
        .unwrap()
        .1
        .split_once('"')
        .unwrap()
        .0;
    sandbox.sh(spare);
    sandbox.assert_tree(&before, "after undo");
    assert!(sandbox.store().join("history.db").exists());
}

#[test]
fn a_store_comes_home_when_the_threat_was_denied() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let call = sandbox.shell_call("rm -rf ~/.doover");
    sandbox.before(&call);
    assert!(!sandbox.store().join("history.db").exists());
    sandbox.fire("PermissionDenied", &call, serde_json::json!({}));
    assert!(sandbox.store().join("history.db").exists());
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
}

#[test]
fn over_the_limits_the_most_precious_files_of_a_home_are_kept() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir -p ~/.cache/pip; for n in $(seq 60); do echo $n > ~/.cache/pip/$n; done");
    sandbox.set("DOOVER_MAX_FILES", "20");
    sandbox.agent("rm -rf ~/* ~/.[a-z]*");
    sandbox.exits(4, "undo");
    assert!(
        [
            "src/app.py",
            ".env",
            "data/photo.jpg",
            "../elsewhere/deep/b.txt"
        ]
        .iter()
        .all(|path| sandbox.has(path))
    );
}

#[test]
fn the_home_folder_itself_comes_back_even_if_a_script_deleted_it() {
    for command in [
        "rm -rf ~",
        "python3 -c \"import os, shutil; shutil.rmtree(os.path.expanduser('~'))\"",
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh("chmod 750 ~");
        let before = sandbox.tree();
        assert!(
            sandbox
                .before(&sandbox.shell_call(command))
                .contains("/var/tmp/")
        );
        sandbox.sh("rm -rf ~");
        sandbox.doover("undo");
        sandbox.assert_tree(&before, "after undo");
    }
}

#[test]
fn the_old_copy_of_a_named_target_is_checked_before_it_becomes_the_only_one() {
    let sandbox = Sandbox::new();
    let_stamps_settle();
    sandbox.agent("./nothing");
    spoil_the_photo(
        &sandbox,
        &std::fs::read(sandbox.project.join("data/photo.jpg")).unwrap(),
    );
    sandbox.assert_round_trip("rm -r data");
}

#[test]
fn the_other_doovers_store_comes_home_with_ours() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.sh("cd ~/.doover; mkdir store; echo old | tee store/object > journal.db");
    let call = sandbox.shell_call("rm -rf ~/.doover");
    sandbox.before(&call);
    sandbox.sh("echo new > ~/.doover/journal.db");
    sandbox.fire("PermissionDenied", &call, serde_json::json!({}));
    let theirs = sandbox.sh("cd ~/.doover; cat store/object journal.db.older journal.db");
    assert_eq!(theirs, "old\nold\nnew\n");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
}
