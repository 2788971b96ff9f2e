//! The warm-up and the watcher as processes. That a hinted scan equals a walk is tested beside the watcher's code.

use std::fs::File;
use std::path::PathBuf;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::waiting::{let_stamps_settle, wait_until};
use crate::support::{OPAQUE_RM, Sandbox, can_run, is_root, opaque};

pub fn watchers_file(sandbox: &Sandbox, extension: &str) -> Option<PathBuf> {
    let files = sandbox.store().join("watchers").read_dir().ok()?;
    let mut paths = files.map(|file| file.unwrap().path());
    paths.find(|path| path.extension() == Some(extension.as_ref()))
}

fn warm_up(sandbox: &Sandbox) {
    let_stamps_settle();
    sandbox.hook(&["--warm", sandbox.project.to_str().unwrap()], b"");
}

/// A watcher that was started by hand, as a small project never gets one.
struct Watcher(Child);

impl Watcher {
    fn start(sandbox: &Sandbox) -> Self {
        warm_up(sandbox);
        let mut command = sandbox.command(&sandbox.binary);
        command.args(["hook", "--watch"]).arg(&sandbox.project);
        let watcher = Self(command.current_dir("/").spawn().unwrap());
        wait_until("it listens", || watchers_file(sandbox, "socket").is_some());
        warm_up(sandbox);
        watcher
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    #[track_caller]
    fn assert_ends(&mut self) {
        let child = std::cell::RefCell::new(&mut self.0);
        wait_until("it ends", || {
            child.borrow_mut().try_wait().unwrap().is_some()
        });
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_large_project_gets_a_watcher_by_itself_until_the_store_is_gone() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MAX_FILES", "8000");
    sandbox.sh("mkdir -p many/{1..20}; for n in {1..20}; do (cd many/$n; touch {1..1001}); done");
    sandbox.agent(&opaque("true"));
    assert!(sandbox.said().contains("not saved"));
    wait_until("the warm-up ends", || {
        watchers_file(&sandbox, "warming").is_none()
    });

    sandbox.set("DOOVER_MAX_FILES", "5");
    let id = sandbox.agent(&opaque("rm many/9/999"));
    assert_eq!(sandbox.said(), "");
    sandbox.doover(&format!("undo {id}"));
    assert!(sandbox.has("many/9/999"));

    let lock = File::open(watchers_file(&sandbox, "lock").unwrap()).unwrap();
    assert!(lock.try_lock().is_err());
    sandbox.sh("rm -r \"$DOOVER_HOME\"");
    wait_until("the watcher ends", || lock.try_lock().is_ok());
    assert!(!sandbox.store().exists());
}

#[test]
fn a_small_project_is_warmed_up_whole_and_gets_no_watcher() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MAX_FILES", "2");
    warm_up(&sandbox);
    sandbox.assert_round_trip(OPAQUE_RM);
    assert_eq!(sandbox.said(), "");
    assert!(!sandbox.store().join("watchers").exists());
}

#[test]
fn a_stopped_or_killed_watcher_costs_only_time() {
    let sandbox = Sandbox::new();
    let watcher = Watcher::start(&sandbox);
    for (signal, file) in [
        (Signal::CONT, "src/app.py"),
        (Signal::STOP, "docs/faq.md"),
        (Signal::CONT, "src/util.py"),
        (Signal::KILL, "data/photo.jpg"),
    ] {
        watcher.signal(signal);
        sandbox.sh(&format!("echo mine >> {file}"));
        sandbox.assert_round_trip(&opaque(&format!("rm {file}")));
    }
}

#[test]
fn a_folder_is_watched_once_it_can_be_read() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p docs/locked/deep; echo one > docs/locked/deep/file; chmod 0 docs/locked");
    let _watcher = Watcher::start(&sandbox);
    sandbox.sh("chmod 755 docs/locked");
    for _ in 0..2 {
        sandbox.assert_round_trip(&opaque("echo more >> docs/locked/deep/file"));
    }
}

#[test]
fn a_hint_never_names_content_that_is_gone() {
    let sandbox = Sandbox::new();
    let _watcher = Watcher::start(&sandbox);
    for loss in [
        "doover forget ID",
        "doover gc",
        "rm \"$DOOVER_HOME\"/history.db*",
    ] {
        let id = sandbox.agent(&opaque("echo $RANDOM >> docs/guide.md"));
        // Until its stamp has aged, the folder is looked at again in any case.
        let stamp =
            doover::disk::stat_open(&File::open(sandbox.project.join("docs/guide.md")).unwrap())
                .unwrap()
                .stamp;
        wait_until("it ages", || {
            doover::disk::is_settled(&stamp, doover::disk::now_ns())
        });
        warm_up(&sandbox);
        sandbox.sh(&loss.replace("ID", &id.to_string()));
        sandbox.assert_round_trip(&opaque("rm -r docs src data"));
    }
}

#[test]
fn a_mount_inside_the_project_is_walked() {
    let sandbox = Sandbox::new();
    let _watcher = Watcher::start(&sandbox);
    let run = |words: &[&str]| {
        let mut command = std::process::Command::new(words[0]);
        command.args(&words[1..]).current_dir(&sandbox.project);
        command.status().is_ok_and(|status| status.success())
    };
    let mount = ["mount", "--bind", "../elsewhere", "docs"];
    if !can_run("the right to mount", is_root() && run(&mount)) {
        return;
    }
    let covered = std::panic::catch_unwind(|| {
        sandbox.agent(&opaque("true"));
        sandbox.sh("echo mine > ../elsewhere/deep/b.txt");
        let id = sandbox.agent(&opaque("rm docs/deep/b.txt"));
        sandbox.doover(&format!("undo {id}"));
        sandbox.read("docs/deep/b.txt")
    });
    assert!(run(&["umount", "--lazy", "docs"]));
    assert_eq!(covered.unwrap().as_deref(), Some("mine\n"));
    sandbox.assert_round_trip(&opaque("rm docs/faq.md"));
}

#[test]
fn the_watcher_ends_when_the_program_is_replaced_or_the_project_is_moved() {
    for change in [
        "cp ~/doover ~/new; mv ~/new ~/doover",
        "mv ~/project ~/moved",
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.sh("cp \"$(command -v doover)\" ~/doover");
        sandbox.binary = sandbox.home.join("doover");
        let mut watcher = Watcher::start(&sandbox);
        assert!(watcher.0.try_wait().unwrap().is_none());
        sandbox.sh(change);
        watcher.assert_ends();
    }
}
