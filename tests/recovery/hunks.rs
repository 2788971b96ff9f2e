//! Taking back only some lines of a file.

use crate::support::Sandbox;

/// The action changes lines 3 and 30, and then a person puts a line on top.
fn two_hunks() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let id =
        sandbox.agent("sed 's/^line 3$/good/; s/^line 30$/bad/' src/app.py > t; mv t src/app.py");
    sandbox.sh("{ echo mine; cat src/app.py; } > t; mv t src/app.py");
    (sandbox, format!("undo {id} --path src/app.py"))
}

#[test]
fn only_the_hunk_on_those_lines_is_taken_back_and_redo_returns_it() {
    let (sandbox, undo) = two_hunks();
    let before = sandbox.read("src/app.py").unwrap();
    sandbox.doover(&format!("{undo} --lines 25-35"));
    assert_eq!(
        sandbox.read("src/app.py"),
        Some(before.replace("bad", "line 30"))
    );
    assert_eq!(sandbox.json("show 1")["undone"], false);
    sandbox.doover("redo");
    assert_eq!(sandbox.read("src/app.py"), Some(before));
}

#[test]
fn lines_that_name_no_hunk_are_refused_with_where_the_hunks_are() {
    let (sandbox, undo) = two_hunks();
    let before = sandbox.tree();
    assert!(
        sandbox
            .exits(1, &format!("{undo} --lines 30"))
            .contains("now on 4, 31")
    );
    for wrong in ["0", "9-3", "x", "4 --path notes.txt"] {
        sandbox.exits(2, &format!("{undo} --lines {wrong}"));
    }
    sandbox.exits(2, "undo 1 --lines 4");
    sandbox.assert_tree(&before, "after the refusals");

    let id = sandbox.agent("echo more >> data/photo.jpg");
    let said = sandbox.exits(1, &format!("undo {id} --path data/photo.jpg --lines 1"));
    assert!(said.contains("text file"), "{said}");
}

#[test]
fn an_overlap_is_a_conflict_only_if_it_is_asked_for_and_force_overwrites_only_it() {
    let (sandbox, undo) = two_hunks();
    sandbox.sh("sed s/bad/worse/ src/app.py > t; mv t src/app.py");
    let before = sandbox.read("src/app.py").unwrap();
    sandbox.exits(3, &format!("{undo} --lines 31"));
    sandbox.doover(&format!("{undo} --lines 31 --force"));
    assert_eq!(
        sandbox.read("src/app.py"),
        Some(before.replace("worse", "line 30"))
    );
    sandbox.doover("redo");
    sandbox.doover(&format!("{undo} --lines 4"));
    assert_eq!(
        sandbox.read("src/app.py"),
        Some(before.replace("good", "line 3"))
    );
}

#[test]
fn line_ends_and_a_missing_last_one_are_kept() {
    let sandbox = Sandbox::empty();
    sandbox.sh("printf 'a\\r\\n1\\r\\n2\\r\\nz' > f");
    let id = sandbox.agent("printf 'A\\r\\n1\\r\\n2\\r\\nZ' > f");
    sandbox.doover(&format!("undo {id} --path f --lines 4"));
    assert_eq!(sandbox.read("f").unwrap(), "A\r\n1\r\n2\r\nz");
}

#[test]
fn a_bare_undo_does_not_pass_over_the_hunks_that_are_left() {
    let sandbox = Sandbox::new();
    let original = sandbox.read("src/app.py");
    sandbox.agent("rm notes.txt");
    sandbox.agent("sed 's/^line 3$/good/; s/^line 30$/bad/' src/app.py > t; mv t src/app.py");
    sandbox.doover("undo 2 --path src/app.py --lines 30");
    sandbox.exits(3, "undo");
    sandbox.doover("undo --merge");
    assert_eq!(sandbox.read("src/app.py"), original);
    assert!(!sandbox.has("notes.txt"));
}
