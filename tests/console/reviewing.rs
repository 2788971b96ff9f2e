//! Reading what a prompt or a session did, finding a text, and taking back single hunks.

use crate::driver::{Driver, ESC, demo};
use crate::support::Sandbox;

fn edit(script: &str) -> String {
    format!("sed '{script}' src/app.py > t; mv t src/app.py")
}

#[test]
fn a_prompt_and_a_session_show_their_net_change_and_u_takes_it_back() {
    let sandbox = Sandbox::new();
    let at_first = sandbox.tree();
    sandbox.prompt("first of all");
    sandbox.agent("echo kept > kept.txt");
    let before = sandbox.tree();
    sandbox.prompt("and then");
    sandbox.agent("echo draft > new.txt; echo x > scratch");
    sandbox.agent("echo final > new.txt; rm scratch");

    let mut console = Driver::on(&sandbox);
    console
        .press("gj")
        .has_selected("and then")
        .sees("In all, 2 actions created 1 file.");
    console
        .sees("+ final")
        .lacks("+ draft")
        .lacks("+ kept.txt")
        .sees("u undo this prompt");
    console
        .press("k")
        .has_selected("claude session session-1")
        .sees("+ kept.txt")
        .sees("+ new.txt");

    sandbox.agent("ls");
    console.tick().has_selected("claude session").press("juy");
    sandbox.assert_tree(&before, "after undoing the prompt");
    console.press("\rkuy");
    sandbox.assert_tree(&at_first, "after undoing the session");
}

#[test]
fn a_text_is_found_inside_files_and_opens_at_its_line() {
    let sandbox = Sandbox::new();
    sandbox.sh("{ seq 500; echo 'def prorated_refund(): pass'; seq 500; } > billing.py");
    sandbox.agent("rm billing.py");
    sandbox.agent("echo 'call prorated_refund' >> notes.txt");

    let mut console = Driver::on(&sandbox);
    console
        .press("3prorated\r")
        .sees("2 found")
        .has_selected("+ notes.txt:2  call prorated_refund");
    console
        .press("j")
        .has_selected("− billing.py:501")
        .sees("501 - def prorated_refund");
    console.press("uy");
    assert!(sandbox.has("billing.py"));
    console.press("\r1").has_selected("rm billing.py");
    console
        .press("3/nowhere\r")
        .sees("No action added or removed “nowhere”");
}

#[test]
fn only_marked_hunks_are_taken_back_also_after_later_edits() {
    let sandbox = Sandbox::new();
    sandbox.agent(&edit(
        "s/^line 3$/one/; s/^line 20$/two/; s/^line 38$/three/",
    ));
    sandbox.sh(&edit("s/^line 1$/mine/; /^line 10$/d"));
    let before = sandbox.read("src/app.py").unwrap();

    let mut console = Driver::on(&sandbox);
    console
        .press("ll } ")
        .sees("● ** + two")
        .press("{ ")
        .sees("undo 1 marked");
    console.press("}} ").sees("undo 2 marked").press("uy");
    let wanted = before.replace("two", "line 20").replace("three", "line 38");
    assert_eq!(sandbox.read("src/app.py"), Some(wanted));
}

#[test]
fn each_overlap_of_a_merge_gets_its_own_choice() {
    let sandbox = Sandbox::new();
    sandbox.agent(&edit(
        "s/^line 3$/one/; s/^line 20$/two/; s/^line 38$/three/",
    ));
    sandbox.sh(&edit("s/one/my first/; s/three/my last/"));
    let before = sandbox.read("src/app.py").unwrap();

    let mut console = Driver::on(&sandbox);
    console
        .press("um")
        .sees("Overlap 1 of 2 ** line 3")
        .sees("▎ my first")
        .sees("▎ line 3");
    console
        .press("e")
        .press(ESC)
        .press("y")
        .sees("Choose first");
    console
        .press("me")
        .sees("Overlap 2 of 2")
        .press("Oy")
        .sees("Merged 1 file");
    let wanted = before
        .replace("two", "line 20")
        .replace("my last", "line 38");
    assert_eq!(sandbox.read("src/app.py"), Some(wanted));
}

#[test]
fn choices_for_overlaps_are_withdrawn_if_the_file_changes_before_they_are_applied() {
    let sandbox = Sandbox::new();
    sandbox.agent(&edit("s/^line 3$/one/"));
    sandbox.sh(&edit("s/one/mine/"));
    let mut console = Driver::on(&sandbox);
    console.press("umO");
    sandbox.sh(&edit("s/mine/unseen/"));
    console.press("yy").sees("Choose first");
    assert!(sandbox.read("src/app.py").unwrap().contains("unseen"));
}

#[test]
fn the_whole_file_is_shown_as_it_was_before_and_after() {
    let sandbox = Sandbox::new();
    sandbox.agent(&edit("s/^line 12$/changed/"));
    let mut console = Driver::on(&sandbox);
    console
        .lacks("2   line 2")
        .press("v")
        .sees("whole file, before")
        .sees("2   line 2")
        .sees("12   line 12");
    console
        .press("v")
        .sees("12   changed")
        .press("v")
        .sees("before → after");
}

#[test]
fn the_filter_takes_a_time_or_a_number() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.agent("rm docs/faq.md");
    let time = sandbox.json("show 2")["started"].clone();
    let mut console = Driver::on(&sandbox);
    for since in [time.as_str().unwrap(), "2"] {
        console
            .press(&format!("fjjj\r{since}\r"))
            .press(ESC)
            .sees("only: since 2");
        console.sees("#2 rm docs/faq.md").lacks("#1 rm notes.txt");
    }
    console
        .press("fjjj\r20m\r")
        .press(ESC)
        .sees("#1 rm notes.txt");
    console.press("fjjj\rsoon\r").sees("a time such as 20m");
}

#[test]
fn a_deleted_picture_is_previewed_unless_it_is_too_large_to_decode() {
    let sandbox = Sandbox::empty();
    let red = image::RgbImage::from_pixel(200, 100, image::Rgb([200, 0, 0]));
    red.save(sandbox.project.join("a.png")).unwrap();
    // A few bytes that claim to be 16,000 pixels square.
    let huge = b"GIF89a\x80\x3e\x80\x3e\0\0\0,\0\0\0\0\x01\0\x01\0\x80\0\0\0\0\0\0\x02\x02D\x01\0;";
    std::fs::write(sandbox.project.join("b.gif"), huge).unwrap();
    sandbox.agent("rm -f a.png b.gif");

    let mut console = Driver::on(&sandbox);
    console.sees("200×100");
    assert_eq!(
        console.cell_of("▀").fg,
        ratatui::style::Color::Rgb(200, 0, 0)
    );
    console.press("]").sees("a picture, 35 B").lacks("▀");
}

#[test]
fn a_long_prompt_leaves_room_for_what_came_of_it() {
    let sandbox = Sandbox::new();
    sandbox.prompt(&format!("{}last words", "and so on ".repeat(17)));
    sandbox.agent("echo new > new.txt");
    let push = sandbox.shell_call("git push --force");
    sandbox.before(&push);
    sandbox.after(&push, (0, 60_000));
    let mut console = Driver::on(&sandbox);
    console
        .resize((80, 24))
        .press("gj")
        .sees("In all, 2 actions created 1 file.")
        .sees("Undo cannot reach #2")
        .lacks("last words");
    console.press("\t\t\t").sees("last words");
    console.press("x").sees("Write into: ~/project/recovered-2");
}

#[test]
fn an_overlap_shows_the_ends_of_long_lines() {
    let sandbox = Sandbox::new();
    let start = "word ".repeat(30);
    sandbox.sh(&format!("echo {start} old-end > long.txt"));
    sandbox.agent("sed s/old-end/agent/ long.txt > t; mv t long.txt");
    sandbox.sh(&format!("echo {start} my-end > long.txt"));
    Driver::on(&sandbox)
        .resize((80, 24))
        .press("um")
        .sees("▎ ** my-end")
        .sees("▎ ** old-end");
}

#[test]
fn a_match_is_in_sight_however_far_into_its_line_and_also_in_a_deleted_row() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console
        .resize((120, 30))
        .press("3rate_for\r")
        .has_selected("rate_for");
    console
        .press("/Moreau\r")
        .sees("1 found")
        .has_selected("− shop.db")
        .has_selected("Ines Moreau");
    // Only the plan can tell that these rows merge.
    console
        .press("1")
        .sees("shop.db: changed later")
        .lacks("does not merge");
    console.press("u").sees("merges cleanly");
}
