//! `stores/N` was written by the first doover with format N. Those files never change.

use doover::store::index::FORMAT;
use serde_json::json;

use crate::in_repository;
use crate::support::{NOBODY, Sandbox, is_root};

#[test]
fn a_store_of_each_format_opens_whole() {
    for format in 1..=FORMAT {
        let sandbox = Sandbox::empty();
        let run = |program: &str, first: &str, second: &std::ffi::OsStr| {
            assert!(
                std::process::Command::new(program)
                    .arg(first)
                    .arg(second)
                    .arg(sandbox.store())
                    .status()
                    .unwrap()
                    .success()
            );
        };
        run(
            "cp",
            "-R",
            in_repository(&format!("tests/manual/stores/{format}")).as_os_str(),
        );
        if is_root() {
            run("chown", "-R", NOBODY.to_string().as_ref());
        }
        let log = sandbox.json("log");
        let commands: Vec<_> = log
            .as_array()
            .unwrap()
            .iter()
            .map(|action| action["command"].as_str().unwrap())
            .collect();
        assert_eq!(
            commands,
            [
                "ls",
                "undo #2",
                "git reset --hard HEAD~1; git stash drop",
                "rm -r docs"
            ]
        );
        assert_eq!(
            (&log[2]["undone"], &log[3]["note"], &log[3]["prompt"]),
            (&json!(true), &json!("keep"), &json!("tidy up"))
        );
        let changes = sandbox.json("show 2")["changes"].clone();
        let subjects: Vec<_> = changes
            .as_array()
            .unwrap()
            .iter()
            .map(|change| change["subject"].as_str().unwrap())
            .collect();
        assert_eq!(subjects, ["path", "git_ref", "git_stash", "git_index"]);

        sandbox.doover("gc --keep-days 0");
        sandbox.doover("undo 1 --to out");
        assert_eq!(
            sandbox.sh("cd out/docs; cat small.md; readlink link; cksum < packed.txt"),
            format!("small\nsmall.md\n{}", sandbox.sh("seq 15000 | cksum"))
        );
        let checks = sandbox.json("doctor --verify");
        let content: Vec<_> = checks["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["topic"] == "content")
            .map(|check| &check["health"])
            .collect();
        assert_eq!(content, ["ok"]);
    }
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
