//! Finding actions, and choosing what is taken back.

use serde_json::{Value, json};

use crate::support::{OPAQUE_RM, Sandbox};

fn ids(rows: &Value) -> Vec<i64> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row["id"].as_i64().unwrap())
        .collect()
}

#[test]
fn the_log_finds_paths_that_are_gone_sessions_and_changes() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    sandbox.agent_in("other", "ls");
    sandbox.agent_in("other", "rm notes.txt; mkdir docs-2");
    assert_eq!(ids(&sandbox.json("log --path docs/faq.md")), [1]);
    assert_eq!(ids(&sandbox.json("log --path src/../docs/")), [1]);
    assert_eq!(ids(&sandbox.json("log --path .")), [3, 1]);
    assert_eq!(ids(&sandbox.json("log --session oth")), [3, 2]);
    assert_eq!(ids(&sandbox.json("log --changed -n 1")), [3]);
}

#[test]
fn bare_undo_passes_over_what_destroyed_nothing() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    for command in [
        "ls",
        "./nothing",
        "mkdir later",
        "echo more >> notes.txt",
        "chmod +x src/app.py",
    ] {
        sandbox.agent(command);
    }
    sandbox.doover("undo");
    assert!(sandbox.has("docs/faq.md") && sandbox.has("later"));
    assert!(sandbox.exits(1, "undo").contains("nothing to undo"));
}

#[test]
fn bare_undo_passes_over_what_was_put_right_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    sandbox.agent("rm notes.txt");
    sandbox.sh("echo 'my notes' > notes.txt");
    sandbox.doover("undo");
    assert!(sandbox.has("docs/faq.md"));
}

#[test]
fn undo_walks_back_and_redo_walks_forward() {
    let sandbox = Sandbox::new();
    let mut trees = vec![sandbox.tree()];
    for word in ["one", "two", "three"] {
        sandbox.agent(&format!("echo {word} > notes.txt"));
        trees.push(sandbox.tree());
    }
    for (verb, at) in [
        ("undo", 2),
        ("undo", 1),
        ("redo", 2),
        ("undo", 1),
        ("undo", 0),
        ("redo", 1),
        ("redo", 2),
        ("redo", 3),
    ] {
        sandbox.doover(verb);
        sandbox.assert_tree(&trees[at], &format!("after {verb} to {at}"));
    }
    sandbox.exits(1, "redo");
}

#[test]
fn bare_undo_and_a_rewind_stay_in_their_project() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut call = sandbox.shell_call("rm a.txt");
    call["cwd"] = json!(sandbox.home.join("elsewhere"));
    sandbox.perform(&call);
    sandbox.doover("undo");
    sandbox.doover("undo --since 1");
    assert!(sandbox.has("notes.txt") && !sandbox.has("../elsewhere/a.txt"));
    sandbox.sh("cd ~; doover undo");
    assert!(sandbox.has("../elsewhere/a.txt"));
}

#[test]
fn a_rewind_is_one_entry_and_one_redo() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    for command in [
        "mkdir out && cp notes.txt out/",
        "echo x >> notes.txt",
        "mv docs out/",
        OPAQUE_RM,
        "doover undo",
        "rm -rf out src",
    ] {
        sandbox.agent(command);
    }
    let (after, last) = (sandbox.tree(), sandbox.last_id());
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
    assert_eq!(sandbox.last_id(), last + 1);
    sandbox.doover("redo");
    sandbox.assert_tree(&after, "after redo");
}

#[test]
fn several_actions_or_one_session_go_as_one() {
    let sandbox = Sandbox::new();
    sandbox.agent_in("first", "rm notes.txt");
    sandbox.agent_in("second", "echo theirs > src/b.py");
    sandbox.agent_in("first", "rm -r docs");
    for request in ["undo --session first", "undo 3 '#1'"] {
        sandbox.doover(request);
        assert!(sandbox.has("notes.txt") && sandbox.has("docs/faq.md") && sandbox.has("src/b.py"));
        sandbox.doover("redo 1");
        assert!(!sandbox.has("notes.txt") && !sandbox.has("docs"));
    }
}

#[test]
fn one_path_comes_back_with_its_folder_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.sh("chmod 700 docs");
    let before = sandbox.tree();
    sandbox.agent("rm -r docs notes.txt");
    assert!(
        sandbox
            .exits(1, "undo 1 --path src")
            .contains("was not changed")
    );
    sandbox.doover("undo --path docs/faq.md");
    assert!(
        sandbox.has("docs/faq.md") && !sandbox.has("docs/guide.md") && !sandbox.has("notes.txt")
    );
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undoing the rest");
}

#[test]
fn old_files_can_be_written_elsewhere_and_overwrite_nothing() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs; echo agent > notes.txt");
    sandbox.doover("undo 1 --to ../rescued/now");
    assert_eq!(
        sandbox.read("../rescued/now/notes.txt").unwrap(),
        "my notes\n"
    );
    assert!(sandbox.has("../rescued/now/docs/faq.md") && !sandbox.has("docs"));
    sandbox.sh("echo mine > ../rescued/now/notes.txt");
    sandbox.exits(3, "undo 1 --to ../rescued/now");
    assert_eq!(sandbox.read("../rescued/now/notes.txt").unwrap(), "mine\n");
    sandbox.doover("undo");
    assert!(sandbox.has("docs/faq.md"));
}

#[test]
fn a_dry_run_and_a_second_undo_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.agent(OPAQUE_RM);
    assert!(sandbox.doover("undo 1 --dry-run").contains("notes.txt"));
    assert!(!sandbox.has("notes.txt"));
    sandbox.doover("undo 1");
    assert!(sandbox.doover("undo 1").contains("Nothing to do"));
    assert_eq!(sandbox.last_id(), 2);
}

#[test]
fn a_command_that_reached_in_from_elsewhere_belongs_to_the_project() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    sandbox.agent("rm notes.txt");
    let mut call = sandbox.shell_call("rm -r project/docs");
    call["cwd"] = json!(sandbox.home);
    sandbox.perform(&call);
    assert_eq!(sandbox.json("undo --dry-run")["actions"], json!([2]));
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn what_was_undone_and_then_lost_again_is_in_force() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    sandbox.agent("rm notes.txt");
    sandbox.doover("undo");
    sandbox.sh("rm notes.txt");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt") && !sandbox.has("docs"));
}

#[test]
fn bare_undo_stops_once_at_a_command_that_was_not_covered() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    let missed = sandbox.shell_call("rm notes.txt");
    sandbox.after(&missed, sandbox.execute(&missed));
    assert!(sandbox.exits(4, "undo").contains("notes.txt"));
    assert!(!sandbox.has("docs"));
    sandbox.doover("undo");
    assert!(sandbox.has("docs"));
}
