//! Every recovery, by keys alone, and the rule that nothing is written before its plan is seen and confirmed.

use std::time::Instant;

use crossterm::event::Event;
use doover::model::{ActionId, Change, Counts, Subject, Worth};
use doover::settings::Settings;
use doover::store::Store;

use crate::driver::{Driver, ESC, key};
use crate::pty::PATIENCE;
use crate::support::Sandbox;

/// Three files that the agent edited: one edited since on another line, one on the same line, one untouched.
fn conflicted() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.sh("for f in a b c; do seq 20 > $f.txt; done");
    sandbox.agent("for f in a.txt b.txt c.txt; do sed '2s/.*/agent/' $f > t; mv t $f; done");
    sandbox.sh("echo mine >> a.txt; sed 's/agent/mine/' b.txt > t; mv t b.txt");
    sandbox
}

fn second_line(sandbox: &Sandbox, path: &str) -> String {
    sandbox
        .read(path)
        .unwrap()
        .lines()
        .nth(1)
        .unwrap()
        .to_owned()
}

#[test]
fn undo_and_redo_give_back_each_state() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    sandbox.agent("rm -r docs data; echo new > new.txt");
    let after = sandbox.tree();
    let mut console = Driver::on(&sandbox);
    console
        .press("u")
        .sees("Brings back 3 files ** Removes 1 file")
        .sees("+ restore ** docs/faq.md");
    sandbox.assert_tree(&after, "with the plan open");
    console
        .press("y")
        .sees("Brought back 3 files")
        .sees("doover redo 2");
    sandbox.assert_tree(&before, "after the undo");
    console
        .press("\r")
        .sees("rm -r docs ** ↶ undone")
        .lacks("gone")
        .press("r")
        .sees("redo #2")
        .press("y");
    sandbox.assert_tree(&after, "after the redo");
}

#[test]
fn only_y_on_a_plan_that_was_seen_writes() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut console = Driver::on(&sandbox);
    console.console.handle(&key('u'));
    console.console.handle(&key('y'));
    console.finish_work(Instant::now() + PATIENCE);
    console.console.handle(&key('y'));
    console
        .settle()
        .press("\r")
        .sees("Enter never writes")
        .send(&Event::Paste("y".to_owned()));
    console
        .resize((20, 5))
        .press("y")
        .resize((80, 24))
        .press("?y")
        .sees("nothing is written yet");
    assert!(!sandbox.has("notes.txt"));
    console.press("y");
    assert!(sandbox.has("notes.txt"));
}

#[test]
fn a_restore_shows_its_progress_and_takes_no_other_command_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    let mut console = Driver::on(&sandbox);
    console.press("u").console.handle(&key('y'));
    console.console.handle(&key('\x1b'));
    console
        .draw()
        .sees("Plan  undo #1 ** writing")
        .sees("The restore is under way")
        .lacks("y apply");
    assert!(
        ["Checking once more", "Restoring "]
            .iter()
            .any(|words| console.text().contains(words))
    );
    console
        .settle()
        .sees("Brought back 2 files")
        .lacks("under way");
}

#[test]
fn each_conflict_takes_a_choice_of_its_own() {
    let sandbox = conflicted();
    let mut console = Driver::on(&sandbox);
    console
        .press("u")
        .sees("2 conflicts to decide")
        .sees("a.txt: changed later, outside doover; merges cleanly");
    console
        .press("m")
        .has_selected("b.txt")
        .sees("now → if overwritten")
        .press("e")
        .press("y")
        .sees("Done in part");
    assert_eq!(
        ["a.txt", "b.txt", "c.txt"].map(|path| second_line(&sandbox, path)),
        ["2", "mine", "2"]
    );
    assert!(sandbox.read("a.txt").unwrap().ends_with("mine\n"));
}

#[test]
fn what_is_overwritten_can_be_had_back() {
    let sandbox = conflicted();
    let mine = sandbox.tree();
    let mut console = Driver::on(&sandbox);
    console.press("uOa").sees("Overwrites 2 files").press("y");
    assert_eq!(sandbox.read("a.txt"), sandbox.read("c.txt"));
    console.press("ry");
    sandbox.assert_tree(&mine, "after taking the undo back");
}

#[test]
fn a_choice_to_overwrite_does_not_outlive_the_content_it_was_made_for() {
    let sandbox = conflicted();
    let mut console = Driver::on(&sandbox);
    console.press("umO");
    sandbox.sh("echo newer >> b.txt");
    console
        .press("y")
        .sees("nothing was written")
        .sees("1 conflict to decide")
        .press("y");
    assert_eq!(second_line(&sandbox, "c.txt"), "agent");
}

#[test]
fn marks_limit_an_undo_to_some_files_or_join_several_actions() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs src; mv notes.txt moved.txt");
    let mut console = Driver::on(&sandbox);
    console
        .press("lg ")
        .go_to("moved")
        .press(" ")
        .sees("3 marked")
        .sees("u undo 3 marked")
        .press("uy");
    assert_eq!(
        ["docs/faq.md", "notes.txt", "moved.txt", "src"].map(|path| sandbox.has(path)),
        [true, true, false, false]
    );
    console.press("\r").sees("Undone in part").lacks("marked");

    let sandbox = Sandbox::new();
    for path in ["notes.txt", ".env", "link"] {
        sandbox.agent(&format!("rm {path}"));
    }
    Driver::on(&sandbox)
        .press("k jj u")
        .sees("undo #1 #3")
        .press("y");
    assert_eq!(
        ["notes.txt", ".env", "link"].map(|path| sandbox.has(path)),
        [true, false, true]
    );
}

#[test]
fn rewind_and_undoing_a_session_take_back_several_actions() {
    let sandbox = Sandbox::new();
    sandbox.agent_in("other", "rm .env");
    let before = sandbox.tree();
    sandbox.agent("echo one > notes.txt");
    sandbox.agent("echo two > notes.txt; rm -r docs");
    let mut console = Driver::on(&sandbox);
    console
        .press("S")
        .sees("undo #2 #3")
        .press(ESC)
        .press("jU")
        .sees("undo #2 #3")
        .press("y");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn old_files_can_be_written_elsewhere() {
    let sandbox = conflicted();
    let mut console = Driver::on(&sandbox);
    console
        .press("x")
        .sees("Write into: ~/project/recovered-1")
        .press("\x15~/old\r")
        .sees("into ~/old")
        .press("y");
    assert_eq!(
        (
            second_line(&sandbox, "../old/b.txt"),
            second_line(&sandbox, "b.txt")
        ),
        ("2".into(), "mine".into())
    );
    console.press("\rux\x15~/old\r").sees("Nothing to do");
}

#[test]
fn lost_files_are_listed_across_actions_and_restored_from_there() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs");
    sandbox.agent("mv notes.txt moved.txt; rm src/app.py src/util.py");
    sandbox.sh("echo again > src/util.py");
    let mut console = Driver::on(&sandbox);
    console
        .press("2")
        .sees("4 files")
        .sees("src/util.py ** replaced")
        .has_selected("src/app.py")
        .sees("docs/guide.md ** #1")
        .sees("line 7");
    console
        .press("/FAQ\r")
        .has_selected("docs/faq.md")
        .lacks("guide.md")
        .press(" ")
        .press(ESC)
        .press("g u");
    console
        .sees("Brings back 2 files")
        .press("y\r")
        .has_selected("src/util.py")
        .sees("2 only copies gone");
    assert_eq!(
        ["docs/faq.md", "src/app.py", "docs/guide.md"].map(|path| sandbox.has(path)),
        [true, true, false]
    );
}

#[test]
fn any_recorded_version_of_a_file_can_be_restored() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo one > notes.txt");
    sandbox.sh("echo by-hand > notes.txt");
    sandbox.agent("echo two > notes.txt");
    let mut console = Driver::on(&sandbox);
    console
        .press("H")
        .sees("4 versions")
        .sees("echo two ** ● now")
        .has_selected("as #2 found it");
    console
        .press("ku")
        .sees("The file is like this now")
        .press("jj")
        .sees("- one")
        .sees("+ two");
    console
        .press("c")
        .sees("- my notes")
        .sees("+ one")
        .press("uy");
    assert_eq!(sandbox.read("notes.txt").unwrap(), "one\n");
    console
        .press("\r")
        .sees("5 versions")
        .press(ESC)
        .sees("Timeline");
}

#[test]
fn a_pin_takes_a_note_and_can_be_released() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut console = Driver::on(&sandbox);
    console
        .press("pquite useful\r")
        .sees("Pinned: quite useful")
        .sees("p unpin");
    assert_eq!(sandbox.json("show 1")["note"], "quite useful");
    console.press("p").sees("Unpinned #1").lacks("◆");
}

#[test]
fn a_plan_says_what_cannot_come_back_and_a_failed_one_says_why() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MAX_BYTES", "10KiB");
    sandbox.agent("echo gone > data/photo.jpg; rm notes.txt");
    let mut console = Driver::on(&sandbox);
    console.press("r").sees("Nothing to redo");
    console
        .press("u")
        .sees("Cannot bring back 1")
        .has_selected("lost")
        .sees("not saved: the snapshot reached its limit");
    console
        .press("y")
        .sees("Done in part")
        .sees("Brought back 1 file")
        .sees("Could not bring back 1");
}

#[test]
fn a_damaged_index_is_rebuilt_while_the_console_is_open() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    sandbox.agent("rm -r docs");
    let mut console = Driver::on(&sandbox);
    let index = rusqlite::Connection::open(sandbox.store().join("history.db")).unwrap();
    index
        .execute("UPDATE changes SET checksum = 0", [])
        .unwrap();
    drop(index);
    console
        .press("u")
        .sees("+ restore ** docs/faq.md")
        .press("y");
    sandbox.assert_tree(&before, "after the undo");
}

#[test]
fn the_plan_of_a_huge_delete_counts_the_files_that_are_too_many_to_list() {
    let sandbox = Sandbox::empty();
    sandbox.sh("mkdir many; echo 123456789 > many/one");
    sandbox.agent("rm -r many");
    // The record of the one file is repeated, which is much quicker than making and deleting them all.
    let settings = Settings::resolve(sandbox.env.clone()).unwrap();
    let store = Store::open(&settings).unwrap();
    let journal = store.journal();
    let mut action = journal.action(ActionId(1)).unwrap();
    let mut changes = journal.changes(action.id).unwrap();
    let file = changes.pop().unwrap();
    changes.extend((0..102_400).map(|nth| Change {
        subject: Subject::Path(sandbox.project.join(format!("many/{nth:06}"))),
        worth: Worth::Ordinary,
        ..file.clone()
    }));
    action.counts = Counts::of(&changes);
    journal.update(&action).unwrap();
    journal.set_changes(action.id, &changes).unwrap();
    drop(store);

    Driver::on(&sandbox)
        .press("u")
        .sees("Brings back 102,400 files (1000 KiB)")
        .sees("Steps  and 102,400 inside")
        .lacks("more files")
        .has_selected("many/");
}

#[test]
fn no_frame_after_a_restore_still_calls_its_files_gone() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut console = Driver::on(&sandbox);
    console.sees("1 only copy gone").press("u");
    console.console.handle(&key('y'));
    let deadline = Instant::now() + PATIENCE;
    while !console.draw().text().contains("Brought back") {
        assert!(console.console.take_one_answer(deadline));
    }
    console.lacks("gone");
}
