//! Held files free no space: who is told, how long they stay, and how they are freed.

use serde_json::json;

use crate::large::{PHOTOS, links_held};
use crate::support::{Sandbox, opaque};

/// Holds 320 MiB as action 1.
fn after_a_large_delete() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&PHOTOS.replace("4M", "8M"));
    sandbox.agent("rm -rf photos");
    sandbox
}

fn held(sandbox: &Sandbox) -> Vec<(i64, u64)> {
    let status = sandbox.json("status");
    let pair =
        |one: &serde_json::Value| (one["id"].as_i64().unwrap(), one["files"].as_u64().unwrap());
    status["held"]
        .as_array()
        .unwrap()
        .iter()
        .map(pair)
        .collect()
}

#[test]
fn the_person_and_the_agent_learn_at_once_how_to_free_the_space() {
    let sandbox = after_a_large_delete();
    let said: serde_json::Value = serde_json::from_str(&sandbox.said()).unwrap();
    for message in [
        &said["systemMessage"],
        &said["hookSpecificOutput"]["additionalContext"],
    ] {
        let message = message.as_str().unwrap();
        assert!(
            message.contains("320.0 MiB") && message.contains("`doover forget 1`"),
            "{message}"
        );
    }
    assert!(sandbox.doover("status").contains("`doover forget 1` frees"));
    assert!(sandbox.json("forget 1")["bytes_freed"].as_u64().unwrap() >= 320 << 20);
    assert_eq!((links_held(&sandbox), held(&sandbox)), (0, vec![]));
}

#[test]
fn what_is_held_follows_undo_and_redo() {
    let sandbox = after_a_large_delete();
    sandbox.doover("undo 1 --path photos/a");
    assert_eq!(held(&sandbox), [(1, 20)]);
    sandbox.doover("undo 1");
    assert_eq!(held(&sandbox), []);
    sandbox.doover("redo");
    assert_eq!(held(&sandbox), [(4, 20)]);
    sandbox.doover("undo 1");
    assert_eq!(held(&sandbox), []);
}

#[test]
fn forget_frees_files_that_an_earlier_action_names_too() {
    let sandbox = after_a_large_delete();
    sandbox.doover("undo");
    let again = sandbox.agent("rm -rf photos");
    sandbox.doover(&format!("forget {again}"));
    assert_eq!(links_held(&sandbox), 0);
}

#[test]
fn above_the_limit_they_stay_for_a_day_and_push_nothing_else_out() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MAX_STORE_BYTES", "50MB");
    sandbox.sh(PHOTOS);
    sandbox.agent("rm notes.txt");
    sandbox.agent("rm -rf photos/a photos/b");
    sandbox.let_hours_pass(20);
    assert!(sandbox.doover("gc").contains("`doover forget 2` frees"));
    assert_eq!(held(&sandbox), [(2, 40)]);
    sandbox.let_hours_pass(5);
    sandbox.doover("pin 2");
    sandbox.doover("gc");
    assert_eq!(held(&sandbox), [(2, 40)]);
    sandbox.doover("unpin 2");
    sandbox.doover("gc");
    assert_eq!(links_held(&sandbox), 0);
    assert_eq!(sandbox.json("show 2")["gaps"][0]["why"], json!("not_held"));
    sandbox.exits(4, "undo 2");
    sandbox.doover("undo 1");
}

#[test]
fn they_go_first_when_their_disk_runs_low_and_the_person_is_told() {
    let mut sandbox = after_a_large_delete();
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    let forecast = sandbox.json("gc --dry-run");
    assert!(forecast["bytes_freed"].as_u64() >= Some(320 << 20));
    let said = sandbox.doover("gc");
    assert!(
        said.contains("gave up 40 files (320.0 MiB) that #1 deleted"),
        "{said}"
    );
    assert_eq!(links_held(&sandbox), 0);

    let mut sandbox = after_a_large_delete();
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    sandbox.set("DOOVER_GC_EVERY", "50");
    assert!(
        sandbox
            .before(&sandbox.shell_call("mkdir new"))
            .contains("running low")
    );
    sandbox.doover("gc");
    assert_eq!(links_held(&sandbox), 0);
}

#[test]
fn a_delete_too_large_to_list_comes_back_whole() {
    let sandbox = Sandbox::new();
    let fill = "for folder in a b c; do mkdir -p huge/$folder/sub; cd huge/$folder; seq 50001 | xargs touch; \
        ln -s 1 link; echo deep > sub/file; cd ../..; done";
    sandbox.sh(fill);
    let look = "find huge -printf '%p %y %m %s %T@ %n\\n' | grep -v ' d ' | sort | cksum";
    let before = sandbox.sh(look);
    sandbox.agent("rm -rf huge");
    assert_eq!(sandbox.json("log -n 1")[0]["counts"]["deleted"], 150_009);
    assert!(sandbox.doover("diff 1 huge/a/77").contains("deleted file"));
    sandbox.doover("undo 1 --path huge/a/77");
    assert!(sandbox.doover("undo 1").contains("not listed one by one"));
    assert_eq!(sandbox.sh(look), before);
    assert_eq!((links_held(&sandbox), held(&sandbox)), (0, vec![]));
}

#[test]
fn a_delete_too_large_to_list_still_names_what_matters() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("mkdir -p app/node_modules app/photos app/src; cd app
        seq 50001 | (cd node_modules && xargs touch && mkdir more && seq 50001 | (cd more && xargs touch))
        echo old > src/a.ts; git add src; git commit -qm app src; echo new > src/b.ts");
    sandbox.agent("rm -rf app");
    assert!(
        sandbox
            .said_in_full()
            .contains("only copy of app/src/b.ts.")
    );

    sandbox.doover("undo");
    sandbox.sh(
        "cd app; rm -r src; mv node_modules albums; echo 1 > photos/.DS_Store; touch photos/.keep
        echo 2 > photos/a.jpg; echo 3 > photos/b.jpg",
    );
    sandbox.agent("rm -rf app");
    let said = sandbox.said_in_full();
    assert!(
        said.contains("only copy of") && said.contains("app/photos/a.jpg and app/photos/b.jpg"),
        "{said}"
    );
}

const VIDEO: &str = "echo one > video; truncate -s 17M video";

#[test]
fn forget_leaves_the_files_that_a_later_action_holds() {
    let sandbox = after_a_large_delete();
    sandbox.doover("undo 1 --path photos/a");
    let back = sandbox.tree();
    let again = sandbox.agent("rm -rf photos/a");
    sandbox.doover("forget 1");
    assert_eq!(links_held(&sandbox), 20);
    sandbox.doover(&format!("undo {again}"));
    sandbox.assert_tree(&back, "after the undo");
}

#[test]
fn a_delete_that_waits_keeps_its_link_whatever_happens_meanwhile() {
    let meanwhile: [fn(&Sandbox); 2] = [
        |sandbox| {
            let other = sandbox.agent_in("other", "rm video");
            sandbox.doover(&format!("undo {other}"));
        },
        |sandbox| {
            sandbox.agent_in("other", "mv video film");
            sandbox.agent_in("other", "mv film video");
        },
    ];
    for happen in meanwhile {
        let sandbox = Sandbox::new();
        sandbox.sh(VIDEO);
        let before = sandbox.tree();
        let call = sandbox.shell_call("rm video");
        sandbox.before(&call);
        happen(&sandbox);
        sandbox.after(&call, sandbox.execute(&call));
        sandbox.doover("undo 1");
        sandbox.assert_tree(&before, "after the undo");
        assert_eq!(links_held(&sandbox), 0);
    }
}

#[test]
fn a_file_written_while_its_delete_waited_comes_back_after_a_redo() {
    let sandbox = Sandbox::new();
    sandbox.sh(VIDEO);
    let call = sandbox.shell_call("rm video");
    sandbox.before(&call);
    sandbox.sh("echo two >> video");
    let edited = sandbox.tree();
    sandbox.after(&call, sandbox.execute(&call));
    for line in ["undo", "redo", "undo 1"] {
        sandbox.doover(line);
    }
    sandbox.assert_tree(&edited, "after the second undo");
}

#[test]
fn a_rewind_knows_a_restored_file_that_was_then_held() {
    let sandbox = Sandbox::new();
    sandbox.sh(VIDEO);
    let before = sandbox.tree();
    sandbox.agent("echo two >> video");
    sandbox.agent("echo three >> video");
    sandbox.doover("undo 2");
    sandbox.agent("rm video");
    assert_eq!(links_held(&sandbox), 1);
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn an_open_action_with_no_room_is_not_blamed_for_a_restore() {
    let mut sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    let call = sandbox.shell_call("./serve");
    sandbox.before(&call);
    sandbox.doover("undo 1");
    sandbox.after(&call, (0, 600_000));
    assert_eq!(sandbox.json("show 2")["changes"], json!([]));
}

#[test]
fn a_write_is_on_record_although_another_agents_delete_of_the_file_waits() {
    let sandbox = Sandbox::new();
    sandbox.sh(VIDEO);
    let before = sandbox.tree();
    sandbox.before(&sandbox.shell_call("rm video"));
    let write = sandbox.agent_in("other", &opaque("echo two >> video"));
    sandbox.doover(&format!("undo {write}"));
    sandbox.assert_tree(&before, "after the undo");
}

#[test]
fn a_moved_file_that_was_edited_since_is_not_taken_away_even_by_force() {
    let sandbox = Sandbox::new();
    sandbox.sh(PHOTOS);
    sandbox.agent("mv photos album");
    sandbox.sh("echo mine > album/a/7");
    sandbox.exits(4, "undo 1 --force");
    assert_eq!(sandbox.read("album/a/7").as_deref(), Some("mine\n"));
    assert!(sandbox.has("photos/a/8"));
}

#[test]
fn a_moved_file_keeps_its_new_name_while_its_old_one_is_taken() {
    let sandbox = Sandbox::new();
    sandbox.sh(PHOTOS);
    sandbox.agent("mv photos album");
    sandbox.sh("mkdir -p photos/a; echo mine > photos/a/7");
    sandbox.exits(4, "undo 1 --skip-conflicts");
    assert!(sandbox.has("album/a/7") && sandbox.has("photos/a/8"));
}

#[test]
fn an_open_action_keeps_its_copy_of_a_file_that_another_held_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.sh(VIDEO);
    let before = sandbox.tree();
    let call = sandbox.shell_call(": > video");
    sandbox.before(&call);
    // With the cache gone, the other action knows of no copy.
    sandbox.sh("rm ~/.doover/history.db*");
    let other = sandbox.agent_in("other", "rm video");
    assert_eq!(links_held(&sandbox), 1);
    sandbox.doover(&format!("undo {other}"));
    sandbox.after(&call, sandbox.execute(&call));
    sandbox.doover("undo 1");
    sandbox.assert_tree(&before, "after the undo");
}

#[test]
fn an_open_action_uses_the_copy_from_which_a_file_was_restored_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.sh(VIDEO);
    let before = sandbox.tree();
    let call = sandbox.shell_call(": > video");
    sandbox.before(&call);
    for command in ["echo two >> video", "rm video"] {
        let other = sandbox.agent_in("other", command);
        sandbox.doover(&format!("undo {other}"));
    }
    sandbox.after(&call, sandbox.execute(&call));
    sandbox.doover("undo 1");
    sandbox.assert_tree(&before, "after the undo");
}

/// Too large for a `mv` to copy.
const FILM: &str = "echo one > film; truncate -s 129M film";

#[test]
fn a_file_that_was_only_moved_is_read_from_wherever_it_is_now() {
    let afterwards = ["true", "mv clip ~/far", "echo two >> clip"];
    for later in afterwards {
        let sandbox = Sandbox::new();
        sandbox.sh(FILM);
        let look = |path: &str| sandbox.sh(&format!("stat -c '%s %h' {path}; head -c 4 {path}"));
        let before = look("film");
        sandbox.agent("mv film clip");
        sandbox.agent(later);
        let printed = sandbox.run("cat 1 film").stdout;
        assert!(printed.len() == 129 << 20 && printed.starts_with(b"one\n"));
        sandbox.doover("undo 1 --to old");
        assert_eq!(look("old/film"), before, "{later}");
        sandbox.doover("undo 1 --path film");
        assert_eq!(look("film"), before, "{later}");
        assert_eq!(sandbox.has("clip"), !later.starts_with("mv"));
    }
}

#[test]
fn a_move_that_was_taken_back_by_half_can_be_taken_back_whole() {
    let sandbox = Sandbox::new();
    sandbox.sh(FILM);
    let before = sandbox.tree();
    sandbox.agent("mv film clip");
    sandbox.doover("undo 1 --path film");
    sandbox.doover("undo 1");
    sandbox.assert_tree(&before, "after both");
}

#[test]
fn a_moved_file_that_was_written_to_does_not_pass_for_the_old_one() {
    let sandbox = Sandbox::new();
    sandbox.sh(FILM);
    sandbox.agent("mv film clip");
    sandbox.sh("echo two >> clip");
    sandbox.exits(1, "cat 1 film");
    sandbox.exits(4, "undo 1 --path film");
    assert!(!sandbox.has("film"));
}

#[test]
fn a_small_held_file_is_known_by_its_bytes() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{PHOTOS}; echo kept > photos/index"));
    sandbox.agent("rm -rf photos");
    assert_eq!(held(&sandbox), [(1, 41)]);
    sandbox.sh("mkdir photos; echo kept > photos/index");
    sandbox.doover("undo 1");
    assert!(sandbox.has("photos/a/7"));
}

#[test]
fn a_command_that_waits_through_an_undo_can_itself_be_undone() {
    // Each has the other agent's command before and after the hook of the one that waits.
    let table = [
        (VIDEO, "true", "rm video", "echo two >> video"),
        (FILM, "true", "mv film clip", "echo two >> film"),
        (VIDEO, "rm video", "rm video", "true"),
        (VIDEO, "rm video", ": > video", "true"),
        (FILM, "mv film clip", "mv notes.txt film", "true"),
    ];
    for (scene, earlier, waiting, meanwhile) in table {
        let sandbox = Sandbox::new();
        sandbox.sh(scene);
        let before = sandbox.tree();
        sandbox.agent_in("other", earlier);
        let call = sandbox.shell_call(waiting);
        sandbox.before(&call);
        sandbox.agent_in("other", meanwhile);
        sandbox.doover(if earlier == "true" {
            "undo 3"
        } else {
            "undo 1"
        });
        sandbox.after(&call, sandbox.execute(&call));
        sandbox.doover("undo 2");
        sandbox.assert_tree(&before, waiting);
        assert_eq!(sandbox.sh("find . -type f -links +1"), "", "{waiting}");
    }
}
