//! The real program in a pseudo-terminal.

use rustix::process::Signal;

use crate::pty::{LIGHT, Pty};
use crate::support::Sandbox;
use crate::support::forem::Forem;

fn open(sandbox: &Sandbox) -> Pty {
    let mut console = Pty::start(
        &[sandbox.binary.to_str().unwrap()],
        &sandbox.project,
        &sandbox.env,
        (120, 30),
    );
    console.wait_for("u undo #");
    console
}

fn with_deleted_notes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox
}

#[test]
fn a_deleted_file_is_found_and_restored() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs data");
    sandbox.agent("rm notes.txt");
    let mut console = open(&sandbox);
    console.press("2/faq\r", "only: faq");
    console.wait_until("only the one file", |console| {
        console.text().contains(" 1 file ")
    });
    console.press("u", "y apply");
    console.press("y", "Brought back 1 file");
    assert_eq!(
        (
            sandbox.read("docs/faq.md").as_deref(),
            sandbox.has("docs/guide.md")
        ),
        (Some("faq\n"), false)
    );
}

#[test]
fn a_conflict_is_merged() {
    let sandbox = Sandbox::new();
    let before = sandbox.read("src/app.py").unwrap();
    sandbox.agent("sed '3s/line/agent/' src/app.py > t; mv t src/app.py");
    sandbox.sh("echo mine >> src/app.py");
    let mut console = open(&sandbox);
    console.press("u", "1 conflict to decide");
    console.press("m", "y apply");
    console.press("y", "Merged 1 file");
    assert_eq!(sandbox.read("src/app.py").unwrap(), before + "mine\n");
}

#[test]
fn an_articles_title_is_taken_back_and_its_later_body_kept() {
    let mut sandbox = Sandbox::new();
    let Some(forem) = Forem::start(&mut sandbox) else {
        return;
    };
    forem.agent_sets(&sandbox, "title", "Clickbait");
    forem.set("body_markdown", "A better body.");
    let requests = forem.requests();
    let mut console = open(&sandbox);
    console.wait_for("On rivers");
    assert_eq!(forem.requests(), requests, "browsing does not call out");
    console.press("u", "1 conflict to decide");
    console.press("m", "y apply");
    console.press("y", "1 outside resource");
    console.wait_for("Done");
    assert_eq!(
        [forem.get("title"), forem.get("body_markdown")],
        ["On rivers", "A better body."]
    );
}

#[test]
fn a_plan_that_goes_stale_is_shown_again_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -r docs notes.txt");
    let mut console = open(&sandbox);
    console.press("u", "y apply");
    sandbox.sh("echo newer > notes.txt");
    console.press("y", "nothing was written");
    console.wait_for("1 conflict to decide");
    assert_eq!(
        (sandbox.read("notes.txt").as_deref(), sandbox.has("docs")),
        (Some("newer\n"), false)
    );
}

#[test]
fn an_action_is_pinned_and_new_ones_arrive() {
    let sandbox = with_deleted_notes();
    let mut console = open(&sandbox);
    sandbox.agent("rm .env");
    console.wait_for("rm .env");
    console.press("pkeep\r", "Pinned #1");
    assert_eq!(sandbox.json("show 1")["note"], "keep");
}

#[test]
fn it_follows_the_terminals_size() {
    let sandbox = with_deleted_notes();
    let mut console = open(&sandbox);
    for (size, text) in [
        ((24, 6), "Too small"),
        ((60, 16), "Timeline"),
        ((160, 45), "my notes"),
    ] {
        console.resize(size);
        console.wait_for(text);
    }
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    let sandbox = with_deleted_notes();
    let ways: [fn(&mut Pty); 5] = [
        |console| console.send("q"),
        |console| console.send("/typing\x03"),
        |console| console.signal(Signal::TERM),
        |console| console.signal(Signal::INT),
        |console| console.signal(Signal::HUP),
    ];
    for leave in ways {
        let mut console = open(&sandbox);
        assert!(!console.is_restored());
        leave(&mut console);
        assert_eq!((console.wait_for_exit(), console.is_restored()), (0, true));
    }
}

#[test]
fn suspending_gives_the_terminal_back_until_it_is_resumed() {
    let sandbox = with_deleted_notes();
    let mut console = Pty::start(
        &["bash", "--norc", "-i"],
        &sandbox.project,
        &sandbox.env,
        (120, 30),
    );
    console.press("sh -c 'doover; echo ended'\n", "u undo #");
    console.press("\x1a", "Stopped");
    assert!(!console.screen().alternate_screen());
    console.press("fg\n", "rm notes.txt");
    console.press("q", "\nended");
}

#[test]
fn the_pager_gets_the_file_and_the_keys_and_the_clipboard_gets_the_command() {
    let mut sandbox = with_deleted_notes();
    sandbox.set(
        "PAGER",
        "sed 's/^/paged: /'; read answer < /dev/tty; test \"$answer\" = quit",
    );
    let mut console = open(&sandbox);
    console.wait_for("my notes");
    console.press("y", "Copied the command");
    assert!(String::from_utf8_lossy(&console.written).contains("\x1b]52;c;cm0gbm90ZXMudHh0"));
    console.press("lo", "paged: my notes");
    console.press("quit\n", "Timeline");
    assert!(!console.text().contains("failed"));
    console.press("o", "paged: my notes");
    console.press("other\n", "failed (exit status: 1)");
}

#[test]
fn the_theme_follows_the_terminals_background() {
    let sandbox = with_deleted_notes();
    let badge = |colours| {
        let mut console = Pty::start(
            &[sandbox.binary.to_str().unwrap()],
            &sandbox.project,
            &sandbox.env,
            (80, 24),
        );
        console.colours = colours;
        console.wait_for("Timeline");
        console.screen().cell(0, 2).unwrap().fgcolor()
    };
    assert_eq!(badge(LIGHT), vt100::Color::Rgb(0xff, 0xff, 0xff));
    assert_eq!(badge(crate::pty::DARK), vt100::Color::Rgb(0x14, 0x16, 0x1c));
}
