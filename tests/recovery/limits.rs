//! A capture that is cut short says so, and what it did not capture is never deleted.

use serde_json::json;

use crate::support::waiting::let_stamps_settle;
use crate::support::{OPAQUE_RM, Sandbox, opaque};

fn with_many_files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir many; for n in $(seq 100); do echo $n > many/$n; done");
    let_stamps_settle();
    sandbox
}

#[test]
fn what_was_saved_comes_back_and_the_rest_is_named() {
    let mut sandbox = with_many_files();
    sandbox.set("DOOVER_MAX_FILES", "30");
    sandbox.agent("rm -r many");
    assert!(sandbox.said().contains("DOOVER_MAX_FILES"));
    assert_eq!(sandbox.json("show 1")["counts"]["lost"], 70);
    assert!(sandbox.doover("status").contains("many/"));
    assert_eq!(sandbox.exits(4, "undo").matches("  lost ").count(), 70);
    assert_eq!(sandbox.sh("ls many").lines().count(), 30);
    sandbox.exits(1, "undo");
}

#[test]
fn the_new_name_of_something_unsaved_is_not_removed() {
    let mut sandbox = with_many_files();
    sandbox.set("DOOVER_MAX_FILES", "30");
    sandbox.agent("mv many moved");
    sandbox.exits(4, "undo");
    assert_eq!(sandbox.sh("ls moved").lines().count(), 100);
}

#[test]
fn a_capture_carries_on_at_the_next_hook() {
    let mut sandbox = with_many_files();
    sandbox.set("DOOVER_MAX_FILES", "30");
    sandbox.agent("./nothing");
    sandbox.agent("./nothing");
    sandbox.assert_round_trip("rm -r many");
}

#[test]
fn named_targets_and_working_files_come_before_the_rest() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir node_modules; for n in $(seq 50); do echo $n > node_modules/$n; done; head -c 2000000 /dev/urandom > a-large");
    sandbox.set("DOOVER_MAX_FILES", "9");
    sandbox.agent(&format!("rm -r ~/elsewhere; {}", opaque("rm -rf * .env")));
    sandbox.exits(4, "undo");
    assert!(
        [
            "../elsewhere/deep/b.txt",
            "src/app.py",
            ".env",
            "data/photo.jpg"
        ]
        .iter()
        .all(|path| sandbox.has(path))
    );
    assert!(!sandbox.has("a-large") && !sandbox.has("node_modules/1"));
}

#[test]
fn capture_stays_above_the_free_space_floor() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    sandbox.agent(": > data/photo.jpg");
    assert!(sandbox.said().contains("DOOVER_MIN_FREE_BYTES"));
    assert_eq!(sandbox.json("status")["headroom_bytes"], 0);
    assert!(!sandbox.store().join("packs").exists());
}

#[test]
fn from_the_home_folder_the_fallback_is_shallow_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo top > ~/notes.txt");
    let mut call = sandbox.shell_call(OPAQUE_RM);
    call["cwd"] = json!(sandbox.home);
    sandbox.perform(&call);
    assert!(
        sandbox.said().contains("only the files at the top") && !sandbox.store_holds("line 40")
    );
    sandbox.doover("undo 1");
    assert!(sandbox.has("../notes.txt"));
}

#[test]
fn passthrough_saves_only_known_targets() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_UNKNOWN_POLICY", "passthrough");
    sandbox.agent("./nothing; rm docs/faq.md");
    assert!(sandbox.said().contains("DOOVER_UNKNOWN_POLICY") && !sandbox.store_holds("line 40"));
    sandbox.doover("undo");
    assert!(sandbox.has("docs/faq.md"));
}

#[test]
fn a_store_inside_the_project_does_not_capture_itself() {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "DOOVER_HOME",
        sandbox.project.join("store").to_str().unwrap(),
    );
    sandbox.agent(OPAQUE_RM);
    assert_eq!(
        sandbox.json("show 1")["changes"].as_array().unwrap().len(),
        1
    );
    assert_eq!(sandbox.said(), "");
}

#[test]
fn settings_come_from_the_file_and_then_the_environment() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/.doover; printf '\\357\\273\\277keep_days = 3\\r\\n\\tmax_store_bytes = \"2 GiB\"\\r\\nskip_dirs = [\"a\"]' > ~/.doover/config.toml");
    let limits = |sandbox: &Sandbox| {
        ["keep_days", "max_store_bytes"].map(|key| sandbox.json("status")[key].as_u64())
    };
    assert_eq!(limits(&sandbox), [Some(3), Some(2 << 30)]);
    sandbox.set("DOOVER_KEEP_DAYS", "0");
    sandbox.set("DOOVER_MAX_STORE_BYTES", "5MB");
    assert_eq!(limits(&sandbox), [None, Some(5_000_000)]);
}

#[test]
fn a_bad_setting_is_named_and_stops_cleanup_but_not_protection() {
    let sandbox = Sandbox::new();
    for (config, complaint) in [
        ("keep_days = \"forever\"", "keep_days"),
        ("keep_dayz = 9", "no such setting"),
        ("\n\nkeep_days = ", "line 3"),
    ] {
        sandbox.sh(&format!(
            "mkdir -p ~/.doover; echo '{config}' > ~/.doover/config.toml"
        ));
        sandbox.assert_round_trip("rm notes.txt");
        assert!(sandbox.said().contains(complaint));
        assert!(sandbox.exits(1, "gc").contains(complaint));
    }
}
