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
