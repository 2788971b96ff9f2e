//! What saved content takes, and what goes first when there is too much of it.

use crate::support::{Sandbox, opaque};

/// Writes `bytes` random bytes over those at `offset`, in a way that no analysis sees.
fn scribble(file: &str, offset: usize, bytes: usize) -> String {
    opaque(&format!(
        "head -c {bytes} /dev/urandom | dd of={file} bs=1000 seek={} conv=notrunc status=none",
        offset / 1000
    ))
}

#[test]
fn source_code_takes_under_two_fifths_of_its_size() {
    let sandbox = Sandbox::empty();
    let mut copy = std::process::Command::new("cp");
    copy.arg("-R")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
        .arg(&sandbox.project);
    assert!(copy.status().unwrap().success());
    crate::support::format_1::give_to_the_user(&sandbox.project);
    let size: u64 = sandbox
        .sh("find src -type f | xargs cat | wc -c")
        .trim()
        .parse()
        .unwrap();
    let before = sandbox.tree();
    sandbox.agent("rm -r src");
    sandbox.doover("gc");
    let packed: u64 = sandbox
        .sh("cat ~/.doover/packs/* | wc -c")
        .trim()
        .parse()
        .unwrap();
    assert!(packed < size * 2 / 5, "{packed} of {size}");
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn versions_of_a_large_file_share_what_they_have_in_common() {
    let sandbox = Sandbox::empty();
    sandbox.sh("head -c 6000000 /dev/urandom > large");
    let mut versions = vec![sandbox.tree()];
    for step in 1..=6 {
        // Every other edit moves all that follows it.
        let shift = opaque(&format!("(echo {step}; cat large) > next; mv next large"));
        sandbox.agent(&if step % 2 == 0 {
            shift
        } else {
            scribble("large", step * 900_000, 100)
        });
        versions.push(sandbox.tree());
    }
    sandbox.doover("gc");
    assert!(
        sandbox.stored_bytes() < 9_500_000,
        "{}",
        sandbox.stored_bytes()
    );
    sandbox.sh("rm ~/.doover/history.db*");
    for step in (1..=6).rev() {
        sandbox.doover(&format!("undo {step}"));
        sandbox.assert_tree(&versions[step - 1], &format!("after undoing #{step}"));
    }
    sandbox.assert_store_is_sound();
}

#[test]
fn a_file_that_is_cut_keeps_its_holes_and_can_be_printed() {
    let sandbox = Sandbox::empty();
    sandbox.sh("truncate -s 12000001 holes; seq 30000 | dd of=holes bs=1000 seek=3100 conv=notrunc; cp holes ~/twin");
    sandbox.agent("echo small > holes");
    sandbox.doover("gc");
    sandbox.sh("doover cat 1 holes | cmp - ~/twin");
    sandbox.doover("undo");
    sandbox.sh("cmp holes ~/twin; test $(du -k holes | cut -f1) -lt 4000");
}

#[test]
fn a_damaged_piece_spoils_no_later_version() {
    let sandbox = Sandbox::empty();
    sandbox.sh("head -c 3000000 /dev/urandom > large");
    let start = std::fs::read(sandbox.project.join("large")).unwrap()[..64].to_vec();
    sandbox.agent(&scribble("large", 2_000_000, 100));
    sandbox.doover("gc");
    for pack in sandbox.stored_files() {
        let mut bytes = std::fs::read(&pack).unwrap();
        if let Some(at) = memchr::memmem::find(&bytes, &start) {
            bytes[at] ^= 1;
            std::fs::write(pack, bytes).unwrap();
        }
    }
    sandbox.sh("echo more >> large");
    let before = sandbox.tree();
    sandbox.agent("echo small > large");
    sandbox.doover("gc");
    sandbox.doover("undo 2");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn large_superseded_versions_go_before_small_only_copies() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("head -c 2000000 /dev/urandom > cache");
    let before = sandbox.tree();
    sandbox.agent("rm -r docs");
    sandbox.agent(&scribble("cache", 0, 2_000_000));
    sandbox.agent(&format!(
        "rm notes.txt; {}",
        scribble("cache", 0, 2_000_000)
    ));
    (0..4).for_each(|_| _ = sandbox.agent(&scribble("cache", 0, 2_000_000)));
    sandbox.let_hours_pass(2);
    sandbox.agent("./nothing");
    sandbox.set("DOOVER_MAX_STORE_BYTES", "7.5MB");
    let cleanup = sandbox.json("gc");
    assert_eq!(
        (&cleanup["actions_erased"], &cleanup["versions_evicted"]),
        (&0.into(), &4.into())
    );
    assert!(sandbox.stored_bytes() < 7_500_000);
    sandbox.sh("rm ~/.doover/history.db*");
    sandbox.assert_store_is_sound();

    let status = sandbox.json("status");
    assert_eq!(status["evicted_until"], 6);
    let holders: Vec<_> = status["largest"]
        .as_array()
        .unwrap()
        .iter()
        .map(|holder| &holder["id"])
        .collect();
    assert!(holders.len() == 2 && holders.contains(&&2.into()) && holders.contains(&&7.into()));
    assert!(sandbox.doover("status").contains("Back to   #1"));

    let said = sandbox.exits(4, "undo 3 --force");
    assert!(
        said.contains("within its limit") && !said.contains("damaged"),
        "{said}"
    );
    sandbox.doover("undo 2 --force");
    sandbox.doover("undo 1");
    sandbox.assert_tree(&before, "with the file as the person left it");
}

#[test]
fn a_clock_that_is_set_erases_nothing() {
    let mut sandbox = Sandbox::new();
    let before = sandbox.tree();
    sandbox.agent("rm notes.txt");
    sandbox.set("DOOVER_KEEP_DAYS", "2");
    for (offset, command) in [
        ("+400d", "rm -r docs"),
        ("-400d", "rm -r src"),
        ("+400d", "ls"),
        ("+0", "ls"),
    ] {
        if !sandbox.set_clock(offset) {
            return;
        }
        sandbox.agent(command);
        assert_eq!(sandbox.json("gc")["actions_erased"], 0, "at {offset}");
    }
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after undo");
    // Nor does an action that is dated in the future stay for ever.
    sandbox.let_hours_pass(49);
    assert_eq!(sandbox.json("gc")["actions_erased"], 6);
}

#[test]
fn a_very_large_file_is_churning_only_if_its_content_is_new() {
    let sandbox = Sandbox::empty();
    sandbox.sh("head -c 70000000 /dev/urandom > large");
    let before = sandbox.tree();
    for step in 1..=17 {
        sandbox.agent(&scribble("large", step * 4_000_000, 100));
    }
    assert!(!sandbox.said().contains("keeps changing"));
    assert!(
        sandbox.stored_bytes() < 400_000_000,
        "{}",
        sandbox.stored_bytes()
    );
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn small_files_that_every_command_saves_again_are_stored_once() {
    let sandbox = Sandbox::new();
    sandbox.sh("head -c 20000 /dev/urandom > ~/.bashrc");
    let log_bytes = || {
        sandbox
            .store()
            .join("history.log")
            .metadata()
            .unwrap()
            .len()
    };
    sandbox.agent(&opaque("true"));
    let at_first = log_bytes();
    sandbox.agent(&opaque("true"));
    assert!(log_bytes() - at_first < 20_000);
}
