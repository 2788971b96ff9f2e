//! doover inside a client's sandbox, where the hooks can write the store and a command cannot.

use crate::support::Sandbox;

/// Runs `work` while nothing in the store can be written.
fn confined<T>(sandbox: &Sandbox, work: impl FnOnce() -> T) -> T {
    sandbox.sh("chmod -R a-w ~/.doover");
    let result = work();
    sandbox.sh("chmod -R u+w ~/.doover");
    result
}

#[test]
fn the_hook_saves_what_a_confined_doover_run_deletes() {
    let sandbox = Sandbox::new();
    let line = "doover run -- rm notes.txt 2>&1; doover run -c 'rm -r docs' 2>&1";
    let call = sandbox.shell_call(line);
    sandbox.before(&call);
    assert_eq!(confined(&sandbox, || sandbox.sh(line)), "");
    sandbox.after(&call, (0, 60_000));
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt") && sandbox.has("docs/faq.md"));
}

#[test]
fn doover_run_records_what_no_open_call_covers() {
    let sandbox = Sandbox::new();
    sandbox.agent("doover run -- rm notes.txt");
    sandbox.before(&sandbox.shell_call("doover run -- rm link"));
    sandbox.sh("echo newer > notes.txt; doover run -- rm notes.txt");
    let newest = &sandbox.json("log")[0];
    assert_eq!(newest["agent"], "run");
    sandbox.doover(&format!("undo {}", newest["id"]));
    assert_eq!(sandbox.read("notes.txt").unwrap(), "newer\n");
}

#[test]
fn the_history_can_be_read_while_confined_and_undo_says_why_it_cannot_run() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/tmp");
    sandbox.set("TMPDIR", sandbox.home.join("tmp").to_str().unwrap());
    sandbox.agent("rm notes.txt");
    sandbox.perform(&sandbox.shell_call("ls docs"));
    confined(&sandbox, || {
        let log = sandbox.doover("log");
        assert!(
            log.contains("rm notes.txt") && log.contains("ls docs"),
            "{log}"
        );
        assert!(sandbox.doover("diff 1").contains("-my notes"));
        assert_eq!(sandbox.doover("cat 1 notes.txt"), "my notes\n");
        assert!(sandbox.exits(1, "undo").contains("run this outside it"));
        assert!(sandbox.doover("run -- true").contains("saves nothing"));
    });
    assert_eq!(sandbox.sh("ls -A ~/tmp"), "");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
}
