//! What matters comes first, and noise is folded.

use crossterm::event::{MouseButton, MouseEventKind};

use crate::driver::Driver;
use crate::support::{Sandbox, has_program, opaque};

#[test]
fn buried_losses_are_on_the_first_screen_and_nothing_that_only_looks_like_them() {
    if !has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    for accident in ["rm notes.txt", "git checkout docs", "rm .env"] {
        sandbox.agent(accident);
        for step in 0..5 {
            sandbox.agent(&format!("echo {step} > dbg.py; echo {step} >> src/app.py"));
            sandbox.agent("rm dbg.py");
        }
    }
    sandbox.agent("git rm -q docs/faq.md");

    let mut console = Driver::on(&sandbox);
    for size in [(80, 24), (160, 45)] {
        console
            .resize(size)
            .sees("3 only copies gone")
            .has_selected("rm .env");
        console
            .sees("#23 .env  rm .env")
            .sees("#12 docs/guide.md  git checkout")
            .sees("#1 notes.txt  rm notes");
        console.lacks("conflict").lacks("↶");
    }
    console
        .sees("· built upon")
        .press("!")
        .has_selected("git checkout docs");
    console
        .mouse(MouseEventKind::Down(MouseButton::Left), "notes.txt  rm")
        .has_selected("rm notes.txt");
    console.press("uy\r").sees("2 only copies gone");
    console
        .press("2")
        .has_selected("✗ .env")
        .press("j")
        .has_selected("✗ docs/guide.md");
    console.press("j").has_selected("− docs/faq.md");
}

#[test]
fn noise_is_folded_in_every_list_until_z_shows_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo needle > old.log; echo 0 > app.log");
    sandbox.agent(&opaque("echo 1 >> app.log"));
    sandbox.agent(&opaque("echo 2 >> app.log"));
    sandbox.agent(&opaque("rm old.log notes.txt"));

    let mut console = Driver::on(&sandbox);
    console
        .sees("2 commands that changed nothing but noise")
        .sees("▸ logs, caches and build output");
    console
        .lacks("old.log")
        .press("2")
        .lacks("old.log")
        .press("3needle\r")
        .sees("0 found");
    console
        .press("1u")
        .sees("Brings back 1 file")
        .sees("1 of noise")
        .lacks("old.log");

    console.press("z").sees("restore old.log").press("\x1b");
    console
        .lacks("but noise")
        .sees("− old.log")
        .press("2")
        .sees("· old.log");
    console.press("3").sees("− old.log:1");
}

#[test]
fn only_copies_come_first_among_an_actions_files_and_a_marked_folder_leaves_them_out() {
    if !has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    sandbox.agent("rm -r docs");
    let mut console = Driver::on(&sandbox);
    console.sees("▾ only copies").sees("▌ ** − docs/guide.md");
    console.press("lj uy");
    assert!(sandbox.has("docs/faq.md") && !sandbox.has("docs/guide.md"));
}

#[test]
fn held_space_is_shown_and_only_a_typed_word_erases_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir photos; for n in $(seq 40); do { echo $n; head -c 8388608 /dev/zero; } > photos/$n; done");
    // Held files are only trusted by the user who holds them, so this runs as the console does.
    let mut run = std::process::Command::new(&sandbox.binary);
    run.args(["run", "-c", "rm -rf photos"])
        .env_clear()
        .envs(&sandbox.env)
        .current_dir(&sandbox.project);
    assert!(run.output().unwrap().status.success());
    let mut console = Driver::on(&sandbox);
    console
        .sees("MiB held")
        .sees("Its files still take up")
        .sees("D forget");
    console
        .press("Dy\r")
        .sees("Nothing was erased")
        .has_selected("rm -rf photos");
    console
        .press("Derase\r")
        .sees("Erased #1")
        .lacks("held")
        .lacks("gone");
    console.sees("Nothing is on record");
}
