//! Files that are not plain.

use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::{OPAQUE_RM, Sandbox, can_run, opaque};

#[test]
fn odd_names_fifos_and_empty_folders() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p odd/empty; echo 1 > $'odd/new\\nline'; : > odd/nothing; mkfifo odd/pipe; ln -s gone odd/dangling; echo 2 > odd/$(printf 'x%.0s' $(seq 255))");
    if cfg!(target_os = "linux") {
        sandbox.sh("echo 3 > $'odd/bad\\xff'");
    }
    sandbox.assert_round_trip("rm -rf odd");
    sandbox.assert_round_trip("rm -f odd/x* odd/pipe");
}

#[test]
fn read_only_folders() {
    let sandbox = Sandbox::new();
    sandbox.sh("chmod 555 docs; chmod 444 docs/faq.md");
    sandbox.assert_round_trip("chmod u+w docs; rm -rf docs");
    sandbox
        .assert_round_trip("chmod u+w docs; rm -f docs/faq.md; echo x > docs/new; chmod u-w docs");
    sandbox.assert_round_trip("echo x > docs/guide.md");
}

#[test]
fn hard_links_stay_one_file() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln notes.txt docs/twin");
    for command in ["rm -r notes.txt docs", "echo through > notes.txt"] {
        sandbox.assert_round_trip(command);
        sandbox.sh("test notes.txt -ef docs/twin");
    }
}

#[test]
fn extended_attributes_come_back() {
    let sandbox = Sandbox::new();
    let paths = ["docs", "docs/faq.md"].map(|path| sandbox.project.join(path));
    if !can_run(
        "extended attributes",
        paths
            .iter()
            .all(|path| xattr::set(path, "user.colour", b"red").is_ok()),
    ) {
        return;
    }
    let colours = || {
        paths
            .each_ref()
            .map(|path| xattr::get(path, "user.colour").unwrap())
    };
    sandbox.assert_round_trip("rm -r docs");
    assert_eq!(colours(), [Some(b"red".to_vec()), Some(b"red".to_vec())]);

    let call = sandbox.shell_call("./recolour");
    sandbox.before(&call);
    xattr::remove(&paths[1], "user.colour").unwrap();
    sandbox.after(&call, (0, 60_000));
    sandbox.doover(&format!("undo {}", sandbox.last_id()));
    assert_eq!(colours()[1].as_deref(), Some(&b"red"[..]));
}

#[test]
fn holes_are_neither_stored_nor_filled() {
    let sandbox = Sandbox::new();
    sandbox.sh("printf middle | dd of=sparse.img bs=1 seek=3000000000 2>/dev/null; dd if=/dev/null of=sparse.img bs=1 seek=6000000000 2>/dev/null");
    sandbox.agent("./nothing; rm sparse.img");
    sandbox.doover("undo");
    let (file, mut middle) = (
        std::fs::File::open(sandbox.project.join("sparse.img")).unwrap(),
        [0; 8],
    );
    file.read_exact_at(&mut middle, 2_999_999_999).unwrap();
    assert_eq!(
        (&middle, file.metadata().unwrap().len()),
        (b"\0middle\0", 6_000_000_000)
    );
    assert!(
        file.metadata().unwrap().blocks() < 10_000
            && sandbox.json("status")["used_bytes"].as_u64().unwrap() < 5 << 20
    );
}

#[test]
fn an_unreadable_file_and_a_socket_do_not_spoil_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo x > locked; chmod 0 locked; mkdir -m 0 closed");
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.project.join("s")).unwrap();
    sandbox.agent(OPAQUE_RM);
    let said = sandbox.said();
    assert!(said.contains("locked") && said.contains("closed"), "{said}");
    sandbox.doover("undo");
    assert!(
        ["notes.txt", "locked", "closed", "s"]
            .iter()
            .all(|path| sandbox.has(path))
    );
    sandbox.agent("./nothing");
    assert!(
        !sandbox.said().contains("systemMessage"),
        "each cause is said once"
    );

    // What cannot be read can still be held.
    sandbox.assert_round_trip("rm -f locked notes.txt");
    let id = sandbox.agent("chmod 200 locked; echo x > locked; rm notes.txt");
    assert!(
        sandbox
            .exits(4, &format!("undo {id}"))
            .contains("could not be read")
    );
    assert!(sandbox.has("notes.txt"));
}

#[test]
fn a_tree_deeper_than_the_longest_path() {
    let sandbox = Sandbox::new();
    let descend = "cd deep; for n in $(seq 30); do d=$(printf '%0200d' $n);";
    sandbox.sh(&format!(
        "mkdir deep; {descend} mkdir $d; cd $d; done; echo bottom > file"
    ));
    sandbox.agent("rm -rf deep");
    sandbox.doover("undo");
    assert_eq!(
        sandbox.sh(&format!("{descend} cd $d; done; cat file")),
        "bottom\n"
    );
    sandbox.doover("redo");
    assert!(!sandbox.has("deep"));
}

#[test]
fn a_file_that_changes_while_it_is_read_is_read_again_next_time() {
    let sandbox = Sandbox::new();
    sandbox.sh("head -c 3000000 /dev/urandom > busy");
    let (file, stop) = (
        std::fs::File::options()
            .write(true)
            .open(sandbox.project.join("busy"))
            .unwrap(),
        AtomicBool::new(false),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0u64..).take_while(|_| !stop.load(Relaxed)).for_each(|n| {
                file.write_all_at(&n.to_le_bytes(), n * 4099 % 2_900_000)
                    .unwrap()
            })
        });
        sandbox.agent("./nothing");
        stop.store(true, Relaxed);
    });
    sandbox.assert_round_trip(&opaque("rm busy"));
    assert!(
        sandbox
            .run("doctor --verify")
            .stdout
            .windows(8)
            .any(|word| word == b"rehashed")
    );
}

#[test]
fn a_large_file_that_is_only_unlinked_is_kept_without_a_copy() {
    let sandbox = Sandbox::new();
    sandbox.sh("head -c 17000000 /dev/urandom > large");
    let (before, links) = (sandbox.tree(), || {
        sandbox.project.join("large").metadata().unwrap().nlink()
    });
    let inode = sandbox.project.join("large").metadata().unwrap().ino();
    sandbox.agent("false && rm large");
    assert_eq!(links(), 1, "a link to a file that survives is dropped");

    sandbox.agent("rm large");
    assert!(
        sandbox
            .stored_files()
            .iter()
            .any(|file| file.metadata().unwrap().ino() == inode)
    );
    for cleanup in ["status", "gc"] {
        sandbox.doover(cleanup);
        sandbox.doover("undo 2");
        sandbox.assert_tree(&before, "after undo");
        assert_eq!(links(), 1);
        assert!(sandbox.doover("undo 2").contains("Nothing to do"));
        sandbox.doover("redo");
    }
}

#[test]
fn a_large_file_with_another_name_is_copied() {
    let sandbox = Sandbox::new();
    let sum = sandbox.sh("head -c 17000000 /dev/urandom > large; ln large ~/twin; cksum < large");
    sandbox.agent("rm large");
    sandbox.sh("echo changed >> ~/twin");
    sandbox.doover("undo");
    assert_eq!(sandbox.sh("cksum < large"), sum);
}

#[test]
fn large_git_packs_cost_no_space_until_they_are_deleted() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("head -c 17000000 /dev/urandom > blob; git add blob; git -c core.compression=0 commit -qm blob; git -c core.compression=0 gc -q; rm blob");
    sandbox.agent("./nothing");
    assert!(sandbox.json("status")["used_bytes"].as_u64().unwrap() < 2 << 20);
    sandbox.assert_round_trip(&opaque("rm -rf .git"));
}

#[test]
fn a_write_through_a_hard_link_is_taken_back_under_every_name() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln notes.txt ~/elsewhere/twin");
    sandbox.assert_round_trip("echo a much longer text > notes.txt");
    sandbox.sh("test notes.txt -ef ~/elsewhere/twin");
}

#[test]
fn what_a_command_did_behind_a_folder_that_it_locked() {
    let sandbox = Sandbox::new();
    sandbox.assert_round_trip("rm docs/faq.md; echo x > docs/guide.md; chmod 000 docs");
    sandbox.assert_round_trip("find ~/elsewhere -depth -exec chmod 600 {} +");
}

#[test]
fn a_large_file_that_grew_while_the_prompt_waited_comes_back_as_it_was_deleted() {
    let sandbox = Sandbox::new();
    sandbox.sh("head -c 17000000 /dev/urandom > large");
    let call = sandbox.shell_call("rm large");
    sandbox.before(&call);
    let sum = sandbox.sh("echo more >> large; cksum < large");
    sandbox.after(&call, sandbox.execute(&call));
    sandbox.doover("undo");
    assert_eq!(sandbox.sh("cksum < large"), sum);
}
