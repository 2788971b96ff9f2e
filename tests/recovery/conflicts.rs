//! A restore never costs later work.

use std::process::Stdio;

use serde_json::json;

use crate::support::Sandbox;

/// Replaces a line of `src/app.py`, in a way that GNU and BSD tools share.
fn edit(from: &str, to: &str) -> String {
    format!("sed 's/^{from}$/{to}/' src/app.py > ~/edited && mv ~/edited src/app.py")
}

#[test]
fn a_persons_edit_refuses_the_whole_undo_and_redo_returns_what_force_replaced() {
    let sandbox = Sandbox::new();
    sandbox.agent(&format!("rm notes.txt; {}", edit("line 3", "agent")));
    sandbox.sh(&edit("agent", "person"));
    let mine = sandbox.tree();
    let refusal = sandbox.exits(3, "undo 1");
    assert!(
        refusal.contains("src/app.py") && refusal.contains("outside doover; does not merge"),
        "{refusal}"
    );
    sandbox.exits(3, "undo 1 --merge");
    sandbox.assert_tree(&mine, "after the refusals");
    sandbox.doover("undo 1 --force");
    assert!(sandbox.read("src/app.py").unwrap().contains("line 3\n") && sandbox.has("notes.txt"));
    sandbox.doover("redo");
    sandbox.assert_tree(&mine, "after redo");
}

#[test]
fn a_conflict_names_the_later_action() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo one > notes.txt");
    sandbox.agent("echo two > notes.txt");
    assert!(sandbox.exits(3, "undo 1").contains("changed later by #2"));
    assert_eq!(
        sandbox.json("undo 1")["steps"][0]["conflict"],
        json!({ "cause": "later", "action": 2, "merges": false })
    );
}

#[test]
fn merge_keeps_later_lines_line_ends_and_a_later_mode() {
    let sandbox = Sandbox::new();
    sandbox.sh("printf 'a\\r\\nb\\r\\nc\\r\\nd\\r\\ne' > crlf.txt");
    sandbox.agent("printf 'AGENT\\r\\nb\\r\\nc\\r\\nd\\r\\ne' > crlf.txt");
    sandbox.sh("printf 'AGENT\\r\\nb\\r\\nc\\r\\nd\\r\\nMINE' > crlf.txt; chmod 700 crlf.txt");
    let mine = sandbox.tree();
    assert!(sandbox.exits(3, "undo 1").contains("merges cleanly"));
    sandbox.doover("undo 1 --merge");
    assert_eq!(
        sandbox.read("crlf.txt").unwrap(),
        "a\r\nb\r\nc\r\nd\r\nMINE"
    );
    sandbox.sh("test -x crlf.txt");
    assert!(sandbox.doover("undo 1 --merge").contains("Nothing to do"));
    sandbox.doover("redo");
    sandbox.assert_tree(&mine, "after redo");
}

#[test]
fn a_rewind_keeps_an_edit_made_between_two_of_its_actions() {
    let sandbox = Sandbox::new();
    sandbox.agent(&edit("line 3", "first"));
    sandbox.sh(&edit("line 20", "person"));
    sandbox.agent(&edit("line 38", "second"));
    sandbox.exits(3, "undo --since 1");
    sandbox.doover("undo --since 1 --merge");
    let text = sandbox.read("src/app.py").unwrap();
    assert!(
        text.contains("line 3\n") && text.contains("person\n") && text.contains("line 38\n"),
        "{text}"
    );
}

#[test]
fn skipping_conflicts_does_the_rest_and_spares_the_last_copy() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs; mv notes.txt moved.txt");
    sandbox.sh("mkdir docs; echo mine > docs/faq.md; echo other > notes.txt");
    sandbox.exits(4, "undo 1 --skip-conflicts");
    let texts = ["docs/guide.md", "docs/faq.md", "notes.txt", "moved.txt"]
        .map(|path| sandbox.read(path).unwrap());
    assert_eq!(texts, ["guide\n", "mine\n", "other\n", "my notes\n"]);
}

#[test]
fn a_folder_that_the_action_made_stays_if_it_holds_later_work() {
    let sandbox = Sandbox::new();
    sandbox.agent("mkdir -p out/deep && echo x > out/deep/made");
    sandbox.sh("echo mine > out/mine");
    assert!(sandbox.doover("undo 1").contains("holds other work"));
    assert!(sandbox.has("out/mine") && !sandbox.has("out/deep"));
}

#[test]
fn a_folder_in_the_way_is_saved_whole_before_it_is_forced_out() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.sh("mkdir -p notes.txt/deep; echo mine > notes.txt/deep/mine");
    let mine = sandbox.tree();
    sandbox.exits(3, "undo 1");
    sandbox.doover("undo 1 --force");
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
    sandbox.doover("redo");
    sandbox.assert_tree(&mine, "after redo");
}

#[test]
fn nothing_is_written_through_a_parent_that_has_become_a_link() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm docs/faq.md");
    sandbox.sh("rm -r docs; ln -s ~/elsewhere docs");
    sandbox.exits(3, "undo 1");
    sandbox.exits(4, "undo 1 --skip-conflicts");
    sandbox.doover("undo 1 --force");
    assert!(sandbox.has("docs/faq.md") && !sandbox.has("../elsewhere/faq.md"));
}

#[test]
fn what_cannot_be_saved_is_not_replaced_even_by_force() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo agent > notes.txt");
    sandbox.sh("echo secret work > notes.txt; chmod 0 notes.txt");
    assert!(
        sandbox
            .exits(4, "undo 1 --force")
            .contains("cannot be saved")
    );
    assert_eq!(
        sandbox.sh("chmod 600 notes.txt; cat notes.txt"),
        "secret work\n"
    );
}

#[test]
fn the_preview_is_binding() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo agent > notes.txt");
    sandbox.sh("echo first > notes.txt");
    let preview = || sandbox.json("undo 1 --force --dry-run");
    let plan = preview();
    assert_eq!(plan["applied"], false);
    assert!(
        plan["steps"][0]["diff"]
            .as_str()
            .unwrap()
            .contains("-first\n+my notes")
    );
    sandbox.sh("echo second > notes.txt");
    sandbox.exits(
        3,
        &format!("undo 1 --force --expect {}", plan["fingerprint"]),
    );
    assert_eq!(sandbox.read("notes.txt").unwrap(), "second\n");
    assert_eq!(
        sandbox.json(&format!(
            "undo 1 --force --expect {}",
            preview()["fingerprint"]
        ))["applied"],
        true
    );
    assert_eq!(sandbox.read("notes.txt").unwrap(), "my notes\n");
}

/// Holds the undo just before its first swap, which is after its last check, and runs `write` in that gap.
#[cfg(target_os = "linux")]
fn undo_with_a_write_in_the_gap(sandbox: &Sandbox, write: &str) -> String {
    let log = sandbox.home.join(".doover/trace");
    let mut strace = sandbox.command("strace");
    strace
        .args([
            "-f",
            "-e",
            "trace=renameat,renameat2",
            "-e",
            "inject=renameat,renameat2:delay_enter=1500000:when=1",
            "-o",
        ])
        .arg(&log);
    let undo = strace
        .arg(&sandbox.binary)
        .args(["undo", "1"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    crate::support::waiting::wait_until("the undo came to its rename", || {
        std::fs::read_to_string(&log).is_ok_and(|trace| trace.contains("renameat"))
    });
    sandbox.sh(write);
    let output = undo.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(4));
    crate::support::text_of(&output)
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_between_the_check_and_the_swap_is_kept() {
    needs!("strace");
    let cases = [
        (
            "echo agent > notes.txt",
            "echo racer > notes.txt",
            "notes.txt",
        ),
        (
            "echo agent > notes.txt",
            "echo racer > ~/new; mv ~/new notes.txt",
            "notes.txt",
        ),
        ("rm notes.txt", "echo racer > notes.txt", "notes.txt"),
        ("echo agent > made.txt", "echo racer > made.txt", "made.txt"),
    ];
    std::thread::scope(|scope| {
        for (command, write, path) in cases {
            scope.spawn(move || {
                let sandbox = Sandbox::new();
                sandbox.agent(command);
                assert!(
                    undo_with_a_write_in_the_gap(&sandbox, write).contains("was left as it is")
                );
                assert_eq!(sandbox.read(path).unwrap(), "racer\n");
                assert!(!sandbox.sh("ls -A").contains("doover"));
            });
        }
    });
}

#[test]
fn of_two_undos_that_race_one_does_the_work() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir many; for n in $(seq 300); do echo $n > many/$n; done");
    let before = sandbox.tree();
    sandbox.agent("rm many/*; echo agent > notes.txt");
    let racers = [(); 2].map(|()| {
        sandbox
            .command(&sandbox.binary)
            .args(["undo", "1"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(racers.map(|mut racer| racer.wait().unwrap().success()) == [true; 2]);
    sandbox.assert_tree(&before, "after both");
    assert_eq!(sandbox.last_id(), 2);
}

#[test]
fn the_plan_warns_of_a_process_that_holds_a_file_open() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo agent > notes.txt");
    let mut holder = sandbox
        .command("sleep")
        .arg("60")
        .stdin(std::fs::File::open(sandbox.project.join("notes.txt")).unwrap())
        .spawn()
        .unwrap();
    let plan = sandbox.doover("undo 1 --dry-run");
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert!(
        plan.contains(&format!("(process {})", holder.id())),
        "{plan}"
    );
}
