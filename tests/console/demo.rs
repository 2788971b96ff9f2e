//! `doover demo`.

use crate::pty::Pty;
use crate::support::Sandbox;

/// The demo's folder goes into `~/tmp`.
fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::empty();
    sandbox.sh("mkdir ~/tmp");
    let folder = sandbox.home.join("tmp");
    sandbox.set("TMPDIR", folder.to_str().unwrap());
    sandbox
}

#[test]
fn going_by_the_footer_the_photos_are_back_in_two_keys() {
    let sandbox = sandbox();
    let untouched = sandbox.tree();
    let mut console = Pty::start(
        &[sandbox.binary.to_str().unwrap(), "demo"],
        &sandbox.project,
        &sandbox.env,
        (80, 24),
    );
    console.wait_for("50 only copies gone");
    let folder = sandbox
        .home
        .join("tmp")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for first_offer in [" u undo", " y apply"] {
        console.wait_until(first_offer, |console| {
            console
                .text()
                .lines()
                .last()
                .unwrap()
                .starts_with(first_offer)
        });
        assert!(!folder.join("code/shop/photos").exists());
        console.send(&first_offer[1..2]);
    }
    console.wait_for("Brought back 49 files");
    assert_eq!(
        folder
            .join("code/shop/photos/products")
            .read_dir()
            .unwrap()
            .count(),
        36
    );
    console.send("q");
    assert_eq!((console.wait_for_exit(), console.is_restored()), (0, true));
    sandbox.assert_tree(&untouched, "after the demo");
    assert!(!sandbox.store().exists());
}

#[test]
fn without_a_terminal_it_prints_the_log_and_can_be_kept() {
    let sandbox = sandbox();
    let log = sandbox.json("demo");
    assert!(
        log.as_array()
            .unwrap()
            .iter()
            .any(|action| action["effect"] == "irreversible")
    );
    let said = sandbox.doover("demo --keep");
    let (_, go_on) = said.split_once("To go on with it: ").unwrap();
    assert!(
        said.contains("rm -rf photos/")
            && sandbox
                .sh(&format!("{} undo", go_on.trim()))
                .contains("Done")
    );
}

#[test]
fn it_needs_no_git() {
    let mut sandbox = sandbox();
    sandbox
        .sh("mkdir ~/bin; for p in sh cat chmod du grep ls mkdir mv rm sed wc; do ln -s $(command -v $p) ~/bin; done");
    let path = sandbox.home.join("bin");
    sandbox.set("PATH", path.to_str().unwrap());
    let log = sandbox.doover("demo");
    assert!(
        log.contains("rm -rf photos/") && !log.contains("git branch"),
        "{log}"
    );
}
