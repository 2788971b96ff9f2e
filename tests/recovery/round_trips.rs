//! Undo gives the state before a command, and redo the state after it.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::waiting::let_stamps_settle;
use crate::support::{OPAQUE_RM, Sandbox, opaque};

fn each_round_trips(commands: &[&str]) {
    let sandbox = Sandbox::new();
    commands
        .iter()
        .for_each(|command| sandbox.assert_round_trip(command));
}

#[test]
fn deleting() {
    each_round_trips(&[
        "rm notes.txt",
        "rm -rf docs data",
        "rm -rf * .env",
        "rm notes.txt missing",
        "rm link",
        "cd .. && rm -rf project",
        OPAQUE_RM,
    ]);
}

#[test]
fn moving_and_overwriting() {
    each_round_trips(&[
        "mv notes.txt src/app.py",
        "mv docs ~/elsewhere/",
        "mv src tmp; mv docs src; mv tmp docs",
        "cp notes.txt link",
        "echo x > .env",
        "echo more >> ~/elsewhere/a.txt",
        "sed -i.bak s/line/row/ src/app.py",
        "cat > src/new.py <<'EOF'\nprint(1)\nEOF",
        "mkdir -p a/b && touch a/b/c",
    ]);
}

#[test]
fn changing_type_or_mode() {
    each_round_trips(&[
        "rm -r docs && echo file > docs",
        "rm notes.txt && mkdir -p notes.txt/inner && echo x > notes.txt/inner/x",
        "rm -r docs && ln -s src docs",
        "ln -sfn docs link",
        "chmod -R 700 src",
        "chmod 000 notes.txt",
        "chmod 000 docs",
    ]);
}

#[test]
fn damage_outside_the_project() {
    each_round_trips(&[
        "rm -rf \"$HOME/elsewhere\"",
        "D=~/elsewhere; rm -rf \"${D:?}\"/*",
        "find ~/elsewhere -name '*.txt' -delete",
        "bash -c 'cd ~/elsewhere && rm a.txt'",
        "for f in ~/elsewhere/*.txt; do mv \"$f\" ~/elsewhere/same; done",
    ]);
}

#[test]
fn an_opaque_command_in_a_subfolder_covers_the_repository() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let mut call = sandbox.shell_call(&opaque("rm ../notes.txt"));
    call["cwd"] = json!(sandbox.project.join("src"));
    sandbox.perform(&call);
    assert!(!sandbox.has("notes.txt"));
    sandbox.doover("undo");
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
}

#[test]
fn the_file_tools_are_recorded() {
    let sandbox = Sandbox::new();
    for (tool, field) in [
        ("Write", "file_path"),
        ("Edit", "file_path"),
        ("NotebookEdit", "notebook_path"),
    ] {
        let call = sandbox.call(tool, json!({ field: sandbox.project.join("notes.txt") }));
        sandbox.before(&call);
        sandbox.sh("echo new > notes.txt");
        sandbox.after(&call, (0, 1));
        assert!(
            sandbox
                .doover("log -n 1")
                .contains(&format!("{tool} notes.txt"))
        );
        sandbox.doover(&format!("undo {}", sandbox.last_id()));
        assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
    }
}

#[test]
fn only_what_the_action_changed_is_touched() {
    let sandbox = Sandbox::new();
    let id = sandbox.agent(&format!("{OPAQUE_RM}; chmod 600 src/util.py"));
    sandbox.sh("echo more >> docs/faq.md; echo mine > src/mine.py");
    let inodes = || {
        ["src", "src/app.py", "src/util.py", "docs/faq.md"]
            .map(|path| sandbox.project.join(path).metadata().unwrap().ino())
    };
    let before = inodes();
    sandbox.doover(&format!("undo {id}"));
    assert_eq!(inodes(), before);
    assert!(sandbox.has("notes.txt") && sandbox.has("src/mine.py"));
    assert_eq!(sandbox.read("docs/faq.md").unwrap(), "faq\nmore\n");
}

#[test]
fn a_returned_file_keeps_its_date_and_a_replaced_one_looks_new() {
    let sandbox = Sandbox::new();
    sandbox.sh("touch -t 202001010000 data/photo.jpg data src/app.py");
    let mtime = |path: &str| sandbox.project.join(path).metadata().unwrap().mtime();
    let old = mtime("data");
    sandbox.agent("rm -r data; echo new > src/app.py");
    sandbox.doover("undo");
    assert_eq!([mtime("data"), mtime("data/photo.jpg")], [old, old]);
    assert!(mtime("src/app.py") >= mtime("notes.txt"));
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen() {
    let sandbox = Sandbox::new();
    let_stamps_settle();
    sandbox.agent("./nothing");
    sandbox
        .sh("touch -r notes.txt ~/stamp; echo 'MY NOTES' > notes.txt; touch -r ~/stamp notes.txt");
    sandbox.agent(OPAQUE_RM);
    sandbox.doover("undo");
    assert_eq!(sandbox.read("notes.txt").unwrap(), "MY NOTES\n");
}

#[test]
fn an_ignored_build_folder_is_passed_over_unless_it_is_named_or_tracked() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh(
        "mkdir build dist; echo kept > build/a; echo tracked > dist/a; echo dist/ >> .gitignore; git add -f dist/a",
    );
    let id = sandbox.agent(&opaque("rm -r build dist node_modules"));
    assert!(sandbox.said().contains("node_modules"));
    assert!(
        sandbox
            .exits(4, &format!("undo {id}"))
            .contains("build folder")
    );
    assert!(sandbox.has("build/a") && sandbox.has("dist/a") && !sandbox.has("node_modules"));

    sandbox.sh("mkdir node_modules; echo patched > node_modules/a.js");
    sandbox.assert_round_trip("rm -rf node_modules");
}
