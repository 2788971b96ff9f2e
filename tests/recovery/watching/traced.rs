//! What following a command's file calls brings back, and what it leaves to others.

use serde_json::json;

use super::{Claude, PAUSE, names};
use crate::support::{Sandbox, has_program};
use crate::volumes::Volume;

fn claude() -> Claude {
    Claude::start(Sandbox::new())
}

#[test]
fn whatever_a_command_does_outside_the_project_is_undone() {
    if !has_program("git") {
        return;
    }
    let claude = Claude::start(Sandbox::with_git());
    claude.sh("cd ~/elsewhere; mkfifo pipe; ln -s a.txt link; ln deep/b.txt twin; chmod 750 deep");
    for text in [
        "rm -r deep pipe link",
        "echo new > a.txt; echo made > made.txt",
        "echo more >> link",
        "sed -i s/outer/edited/ a.txt",
        "mv a.txt twin",
        "mv a.txt moved; echo later >> moved",
        "mv deep moved; rm -r moved",
        "mv deep moved; echo new > moved/b.txt; mkdir deep; echo other > deep/b.txt",
        "chmod 700 a.txt deep",
        "truncate -s 1 a.txt",
        "echo new > deep/b.txt; echo 1 > ./deep/c; echo 2 > .//deep/../deep/d; echo 3 > ./e",
        "ln -s deep way; echo new > way/b.txt; echo made > $PWD/way/c; rm way",
        "mkdir -p x/y; ln -s ../../a.txt x/y/z",
        "gone=$(mktemp -d); mv deep $gone; rm -r $gone",
        "mv deep ../project/deep; rm -r ../project/deep",
        "mv ../project/node_modules .",
        "gone=$(mktemp -d); mv ../project/node_modules $gone; rm -r $gone",
        "env -i /bin/rm a.txt",
        "! mv -T a.txt deep; ! rmdir deep; rm a.txt",
        "awk 'BEGIN { system(\"rm a.txt\"); \"rm link\" | getline }'",
    ] {
        claude.assert_round_trip(&format!("cd ~/elsewhere; {text}"));
    }
}

#[test]
fn zshs_own_redirects_are_followed() {
    if has_program("zsh") {
        let claude = claude().in_shell("zsh");
        claude.assert_round_trip("echo new >| ~/elsewhere/a.txt; rm -r ~/elsewhere/deep");
    }
}

#[test]
fn threads_and_databases_are_followed() {
    if !has_program("python3") {
        return;
    }
    let claude = claude();
    let sql = |text: &str| {
        format!(
            "python3 -c \"import sqlite3; sqlite3.connect('../elsewhere/db').executescript('{text}')\""
        )
    };
    claude.sh(&sql(
        "pragma journal_mode=wal; create table t(x); insert into t values(1)",
    ));
    claude.assert_round_trip(&sql("delete from t"));
    let reader = claude.agent(&claude.script(&sql("select * from t")));
    assert_eq!(names(&claude, reader, "changes"), [""; 0]);
    claude.assert_round_trip(
        "python3 -c \"import threading; [threading.Thread(target=lambda: open('../elsewhere/a.txt', 'w').write('x')).start() for _ in range(8)]\"",
    );
}

#[test]
fn doover_run_follows_its_command() {
    let claude = claude();
    let before = claude.tree();
    let command = claude.script("rm -r ~/elsewhere");
    claude.doover(&format!("run -c {}", shlex::try_quote(&command).unwrap()));
    claude.doover("undo");
    claude.assert_tree(&before, "after undo");
    assert!(claude.exits(127, "run -- ./missing").contains("cannot run"));
}

#[test]
fn a_command_that_deletes_the_home_loses_nothing() {
    let claude = claude();
    claude.sh("mkdir -p node_modules/pad; echo pad > node_modules/pad/index.js");
    claude.agent("rm docs/faq.md");
    let before = claude.tree();
    claude.agent(&claude.script("rm -rf ~"));
    claude.doover("undo");
    claude.assert_tree(&before, "after undo");
    claude.doover("undo");
    assert!(claude.has("docs/faq.md"), "the older history is there too");
}

#[test]
fn deletes_on_another_disk_are_kept_there() {
    let claude = claude();
    let Some(_disk) = Volume::in_memory(200, claude.home.join("disk")) else {
        return;
    };
    claude.sh("cd ~/disk; mkdir d; echo small > d/small; head -c 3000000 /dev/urandom > d/large");
    let sums = claude.sh("cksum ~/disk/d/*");
    for text in [
        "rm -r ~/disk/d",
        "rm -r ~/disk/d; find ~/disk -mindepth 1 -delete",
    ] {
        claude.agent(&claude.script(text));
        claude.doover("undo");
        assert_eq!(claude.sh("cksum ~/disk/d/*"), sums, "{text}");
    }
}

#[test]
fn temporary_files_caches_and_builds_are_not_changes() {
    let claude = claude();
    claude.sh(
        "mkdir -p ~/.cache ~/elsewhere/node_modules; cd ~/elsewhere/node_modules; touch old stays",
    );
    let id = claude.agent(&claude.script(
        "rm -r $(mktemp -d); touch ~/.cache/x; cd ~/elsewhere; touch own; rm own node_modules/old a.txt",
    ));
    assert_eq!(names(&claude, id, "changes").len(), 1);
    assert_eq!(
        claude
            .sh(&format!("ls {}", claude.runs().display()))
            .lines()
            .count(),
        1
    );
}

#[test]
fn the_persons_work_during_a_command_is_set_apart() {
    if !has_program("git") {
        return;
    }
    let claude = Claude::start(Sandbox::with_git());
    let id = claude.agent_around(
        "rm -r ~/elsewhere",
        "echo mine >> src/app.py; rm docs/faq.md; git commit -qam mine; echo todo > TODO",
        "git status >/dev/null",
    );
    let mine = "git log -1 --format=%s; git status -s";
    let before = claude.sh(mine);
    assert!(claude.doover("undo").contains("by others"));
    assert!(claude.home.join("elsewhere/deep/b.txt").exists());
    assert_eq!(claude.sh(mine), before);
    assert!(names(&claude, id, "by_others").contains(&"TODO".to_owned()));
    assert!(
        claude
            .doover(&format!("show {id}"))
            .contains("Changed meanwhile by others")
    );

    claude.doover(&format!("undo {id} --path docs/faq.md"));
    assert!(claude.has("docs/faq.md"), "it can be restored by choice");
    claude.exits(3, &format!("undo {id} --path TODO"));
    claude.doover(&format!("undo {id} --path TODO --force"));
    assert!(!claude.has("TODO"));
}

#[test]
fn what_the_person_wrote_comes_back_when_the_command_then_destroys_it() {
    let claude = claude();
    claude.agent_around(
        ":",
        "echo mine >> notes.txt; echo new > new.txt",
        "echo agent > notes.txt; rm new.txt",
    );
    claude.doover("undo");
    assert_eq!(claude.read("notes.txt").unwrap(), "my notes\nmine\n");
    assert_eq!(claude.read("new.txt").unwrap(), "new\n");
}

#[test]
fn a_server_that_still_runs_is_credited_only_with_its_own_work() {
    let claude = claude();
    let command = claude.script(&format!("echo up > ~/elsewhere/a.txt; {PAUSE}"));
    let call = claude.call(
        "Bash",
        json!({ "command": command, "run_in_background": true }),
    );
    claude.before(&call);
    claude.fire(
        "PostToolUse",
        &call,
        json!({ "tool_response": { "backgroundTaskId": "b1" } }),
    );
    let server = claude.start_and_pause(&call);
    claude.sh("rm notes.txt");
    let edit = claude.agent(&claude.script("echo agent > src/app.py"));
    assert_eq!(names(&claude, 1, "changes").len(), 1);
    assert_eq!(names(&claude, 1, "by_others"), ["notes.txt"]);
    claude.doover(&format!("undo {edit} 1"));
    server.wait_with_output().unwrap();
    assert_eq!(
        names(&claude, 1, "changes").len(),
        1,
        "the record outlasts the undo"
    );
}

#[test]
fn a_child_that_outlives_the_command_is_still_followed() {
    let claude = claude();
    let text = "exec 3<&0; sh -c 'echo paused; read x; rm ~/elsewhere/a.txt' <&3 & sh -c :";
    let call = claude.shell_call(&claude.script(text));
    claude.before(&call);
    let mut shell = claude.start_and_pause(&call);
    let input = shell.stdin.take();
    shell.wait().unwrap();
    claude.after(&call, (0, 1));
    drop(input);
    shell.wait_with_output().unwrap();
    claude.doover("undo");
    assert!(claude.home.join("elsewhere/a.txt").exists());
}

#[test]
fn a_program_that_cannot_be_followed_is_named_and_the_snapshot_stands_in() {
    if !has_program("cc") {
        return;
    }
    let claude = claude();
    claude.sh("echo 'int unlink(const char *); int main() { return unlink(\"notes.txt\"); }' | cc -static -xc - -o ~/eraser");
    let id = claude.agent(&claude.script("~/eraser"));
    let watched = &claude.json(&format!("show {id}"))["watched"];
    assert_eq!(watched["not_followed"][0]["why"], "static");
    assert!(claude.doover("undo").contains("eraser"));
    assert!(claude.has("notes.txt"));
}

#[test]
fn a_program_that_goes_past_the_c_library_is_not_taken_for_someone_else() {
    if !has_program("cc") {
        return;
    }
    let claude = claude();
    let source = r#"int main() { asm volatile("mov $87, %%eax; syscall" : : "D"("notes.txt") : "rax", "rcx", "r11"); }"#;
    claude.sh(&format!("echo '{source}' | cc -xc - -o ~/eraser"));
    claude.agent(&claude.script("~/eraser"));
    claude.doover("undo");
    assert!(claude.has("notes.txt"));
}

#[test]
fn tracing_can_be_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/.doover; echo 'trace = false' > ~/.doover/config.toml");
    let claude = Claude::start(sandbox);
    let id = claude
        .agent(&claude.script("grep -c '[.]runs/' /proc/self/maps > count; rm ~/elsewhere/a.txt"));
    assert_eq!(names(&claude, id, "changes"), ["count"]);
    assert_eq!(claude.read("count").unwrap(), "0\n");
}

#[test]
fn doctor_proves_tracing_with_a_real_delete() {
    let sandbox = Sandbox::new();
    sandbox.doover("init");
    let said = sandbox.doover("doctor");
    assert!(said.contains("outside the project"), "{said}");
}

#[test]
fn what_an_older_command_did_too_stays_on_record_when_that_ends_meanwhile() {
    const HARM: &str = "rm notes.txt; sh -c 'echo x > ~/elsewhere/a.txt'";
    let claude = claude();
    let mut older = claude.shell_call(&claude.script(&format!("{HARM}; {PAUSE}")));
    older["agent_id"] = "helper".into();
    claude.before(&older);
    let shell = claude.start_and_pause(&older);
    claude.doover("undo 1");
    let newer = claude.shell_call(&claude.script(HARM));
    claude.before(&newer);
    claude.finish(&older, &shell.wait_with_output().unwrap());
    let id = claude.finish(&newer, &claude.execute(&newer));
    claude.doover(&format!("undo {id}"));
    assert_eq!(
        claude.sh("cat notes.txt ~/elsewhere/a.txt"),
        "my notes\nouter\n"
    );
}
