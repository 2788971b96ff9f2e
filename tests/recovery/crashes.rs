//! Kills at every point, and many processes at once.
//!
//! `strace` kills the process on entering its Nth call of some kind, so that each kill lands at another known point.
//! `DOOVER_TEST_KILLS` sets how many there are in all.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::Sandbox;

#[cfg(target_os = "linux")]
mod kills {
    use std::collections::BTreeSet;
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    use serde_json::json;

    use crate::support::{Sandbox, Tree, event_of, format_1};

    const CALLS: [&str; 17] = [
        "openat",
        "pwrite64",
        "write",
        "fsync",
        "fdatasync",
        "renameat2",
        "renameat",
        "unlinkat",
        "unlink",
        "linkat",
        "mkdirat",
        "fchmod",
        "fchmodat",
        "ftruncate",
        "flock",
        "fcntl",
        "close",
    ];
    const ACCIDENT: &str = "rm -r tree notes.txt; for f in flat/*; do echo agent > $f; done; mkdir made; cp docs/* made; \
        rm -r src; echo file > src; chmod u+w data; rm data/photo.jpg; chmod u-w data; ./nothing";

    fn scene() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.sh("mkdir -p tree/a tree/b flat; for n in $(seq 12); do echo $n | tee tree/a/$n tree/b/$n > flat/$n; done; chmod 555 data");
        sandbox
    }

    /// Runs `round` with different kill points until its share of the kills has landed. It says whether its kill did.
    fn at_many_points(
        percent: usize,
        round: impl Fn(&dyn Fn(&Sandbox, &str, &str) -> bool) -> bool,
    ) {
        let in_all = std::env::var("DOOVER_TEST_KILLS").map_or(120, |kills| kills.parse().unwrap());
        let (mut random, mut tried, mut landed) = (fastrand::Rng::with_seed(6), BTreeSet::new(), 0);
        // For each call, a count that is known to be too high.
        let mut beyond = [256; CALLS.len()];
        while landed * 100 < percent * in_all {
            let untried = (0..CALLS.len())
                .flat_map(|call| (1..beyond[call]).map(move |nth| (call, nth)))
                .filter(|point| !tried.contains(point));
            let untried: Vec<_> = untried.collect();
            let &(call, _) = random
                .choice(&untried)
                .unwrap_or_else(|| panic!("only {landed} kill points exist: ask for fewer"));
            let call = if random.bool() {
                call
            } else {
                random
                    .choice(
                        untried
                            .iter()
                            .map(|(call, _)| *call)
                            .collect::<BTreeSet<_>>(),
                    )
                    .unwrap()
            };
            let counts: Vec<_> = untried
                .iter()
                .filter(|(other, _)| *other == call)
                .map(|(_, nth)| *nth)
                .collect();
            let nth = counts[(random.f64().powi(2) * counts.len() as f64) as usize];
            tried.insert((call, nth));
            let killed = |sandbox: &Sandbox, line: &str, input: &str| {
                let mut strace = sandbox.command("strace");
                strace.args([
                    "-f",
                    "-o",
                    "/dev/null",
                    "-e",
                    &format!("trace=?{}", CALLS[call]),
                    "-e",
                    &format!("inject=?{}:signal=KILL:when={nth}", CALLS[call]),
                ]);
                let mut child = strace
                    .arg(&sandbox.binary)
                    .args(line.split(' '))
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap();
                let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
                let was_killed = child.wait().unwrap().signal().is_some();
                println!(
                    "`{line}` at {} number {nth}: {}",
                    CALLS[call],
                    if was_killed { "killed" } else { "not reached" }
                );
                was_killed
            };
            if round(&killed) {
                landed += 1
            } else {
                beyond[call] = nth
            }
        }
    }

    fn assert_each_file_is_whole(sandbox: &Sandbox, old: &Tree, new: &Tree) {
        for (path, state) in sandbox
            .tree()
            .iter()
            .filter(|(path, _)| !path.to_string_lossy().contains(doover::disk::TEMP_PREFIX))
        {
            let is_folder = state.starts_with("40");
            assert!(
                is_folder || [old, new].iter().any(|tree| tree.get(path) == Some(state)),
                "{path:?} is neither old nor new"
            );
        }
    }

    #[test]
    fn an_undo_that_is_killed_leaves_whole_files_and_the_next_one_finishes() {
        needs!("strace");
        at_many_points(35, |killed| {
            let sandbox = scene();
            sandbox.agent("rm .env");
            let before = sandbox.tree();
            sandbox.agent(ACCIDENT);
            let after = sandbox.tree();
            let was_killed = killed(&sandbox, "undo 2", "");
            assert_each_file_is_whole(&sandbox, &before, &after);
            let is_over = sandbox.json("show 2")["undone"] == true;
            sandbox.doover(if is_over { "undo 2" } else { "undo" });
            sandbox.assert_tree(&before, "after the next undo");
            sandbox.doover("redo");
            sandbox.assert_tree(&after, "after one redo");
            sandbox.assert_store_is_sound();
            was_killed
        });
    }

    #[test]
    fn a_hook_that_is_killed_leaves_a_snapshot_or_a_gap() {
        needs!("strace");
        kill_hooks(true);
        kill_hooks(false);
    }

    fn kill_hooks(kills_pre: bool) {
        at_many_points(16, |killed| {
            let sandbox = scene();
            let (before, call) = (sandbox.tree(), sandbox.shell_call(ACCIDENT));
            let mut was_killed = kills_pre
                && killed(
                    &sandbox,
                    "hook pre",
                    &event_of("PreToolUse", &call, json!({})),
                );
            if !kills_pre {
                sandbox.before(&call);
            }
            let ended = sandbox.execute(&call);
            match kills_pre {
                true => drop(sandbox.after(&call, ended)),
                false => {
                    was_killed = killed(
                        &sandbox,
                        "hook post",
                        &event_of("PostToolUse", &call, json!({})),
                    )
                }
            }
            if sandbox.json("show 1")["gaps"] == json!([]) {
                sandbox.doover("undo 1 --force");
                sandbox.assert_tree(&before, "after undo");
            } else {
                assert!(
                    kills_pre
                        && sandbox.said().contains("did not finish")
                        && sandbox.doover("show 1").contains("/project/")
                );
                sandbox.assert_round_trip("rm -r docs flat");
            }
            sandbox.assert_store_is_sound();
            was_killed
        });
    }

    /// With no room for a copy, even small files are held.
    fn scene_to_hold() -> Sandbox {
        let mut sandbox = scene();
        sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
        sandbox
    }

    #[test]
    fn moving_held_files_back_and_holding_them_again_survive_a_kill() {
        needs!("strace");
        at_many_points(20, |killed| {
            let sandbox = scene_to_hold();
            let before = sandbox.tree();
            sandbox.agent("rm -r tree flat/* notes.txt");
            let after = sandbox.tree();
            let undo_was_killed = killed(&sandbox, "undo 1", "");
            sandbox.doover("undo 1");
            sandbox.assert_tree(&before, "after the next undo");
            assert_eq!(sandbox.sh("find . -type f -links +1"), "");
            let redo_was_killed = killed(&sandbox, "redo 1", "");
            sandbox.run("redo 1");
            sandbox.assert_tree(&after, "after the next redo");
            sandbox.doover("gc");
            sandbox.doover("undo 1");
            sandbox.assert_tree(&before, "after the last undo");
            undo_was_killed || redo_was_killed
        });
    }

    #[test]
    fn a_hook_that_is_killed_while_it_holds_leaves_the_files_or_a_gap() {
        needs!("strace");
        at_many_points(10, |killed| {
            let sandbox = scene_to_hold();
            let before = sandbox.tree();
            let call = sandbox.shell_call("rm -r tree; false && rm -r flat");
            let was_killed = killed(
                &sandbox,
                "hook pre",
                &event_of("PreToolUse", &call, json!({})),
            );
            sandbox.after(&call, sandbox.execute(&call));
            sandbox.doover("gc");
            if sandbox.json("show 1")["gaps"] == json!([]) {
                sandbox.doover("undo 1");
                sandbox.assert_tree(&before, "after undo");
            } else {
                assert!(sandbox.said().contains("did not finish"));
            }
            assert_eq!(sandbox.sh("find . -type f -links +1"), "");
            was_killed
        });
    }

    #[test]
    fn a_cleanup_that_is_killed_loses_nothing() {
        needs!("strace");
        at_many_points(33, |killed| {
            let sandbox = scene();
            sandbox.sh("for n in 1 2 3; do head -c 300000 /dev/urandom > junk$n; done");
            sandbox.agent("./nothing");
            let doomed = sandbox.agent("rm junk*");
            let before = sandbox.tree();
            let id = sandbox.agent(ACCIDENT);
            let was_killed = killed(&sandbox, &format!("forget {doomed}"), "");
            sandbox.assert_store_is_sound();
            sandbox.sh("rm ~/.doover/history.db*");
            sandbox.doover("gc");
            sandbox.doover(&format!("undo {id}"));
            sandbox.assert_tree(&before, "after undo");
            was_killed
        });
    }

    #[test]
    fn compressing_that_is_killed_loses_nothing() {
        needs!("strace");
        at_many_points(25, |killed| {
            let sandbox = scene();
            sandbox.sh("seq 300000 > large; seq 20000 > small");
            let before = sandbox.tree();
            sandbox.agent("echo more >> large; rm small");
            let was_killed = killed(&sandbox, "gc", "");
            sandbox.doover("gc");
            sandbox.doover("undo");
            sandbox.assert_tree(&before, "after undo");
            sandbox.assert_store_is_sound();
            was_killed
        });
    }

    #[test]
    fn a_rebuild_that_is_killed_starts_over() {
        needs!("strace");
        at_many_points(15, |killed| {
            let sandbox = scene();
            let before = sandbox.tree();
            sandbox.agent(ACCIDENT);
            sandbox.sh("cd ~/.doover; rm history.db-*; echo garbage > history.db");
            let was_killed = killed(&sandbox, "log", "");
            sandbox.doover("gc");
            sandbox.doover("undo");
            sandbox.assert_tree(&before, "after undo");
            sandbox.assert_store_is_sound();
            was_killed
        });
    }

    #[test]
    fn an_upgrade_that_is_killed_goes_on() {
        needs!("strace", "git");
        at_many_points(25, |killed| {
            let sandbox = format_1::busy_store();
            let was_killed = killed(&sandbox, "status", "");
            sandbox.doover("status");
            sandbox.sh("rm ~/.doover/history.db*");
            format_1::assert_all_comes_back(&sandbox);
            was_killed
        });
    }
}

#[test]
fn sixteen_agents_beside_cleanup_lose_nothing() {
    let sandbox = Sandbox::new();
    sandbox.sh("for a in $(seq 16); do mkdir agent$a; for n in 1 2 3; do head -c 40000 /dev/urandom > agent$a/$n; echo same > agent$a/same$n; done; done");
    let (before, is_over) = (sandbox.tree(), AtomicBool::new(false));
    let work = |agent: usize| {
        for (file, opaque) in [(1, ""), (2, "./nothing; "), (3, "")] {
            let mut call = sandbox.shell_call(&format!("{opaque}rm {file} same{file}"));
            call["session_id"] = format!("agent{agent}").into();
            call["cwd"] = serde_json::json!(sandbox.project.join(format!("agent{agent}")));
            sandbox.perform(&call);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::iter::repeat_with(|| sandbox.doover("gc")).find(|_| is_over.load(Relaxed))
        });
        let agents: Vec<_> = (1..=16)
            .map(|agent| scope.spawn(move || work(agent)))
            .collect();
        let ended_well = agents
            .into_iter()
            .filter_map(|agent| agent.join().ok())
            .count();
        is_over.store(true, Relaxed);
        assert_eq!(ended_well, 16);
    });
    assert_eq!(sandbox.said(), "");
    (0..48).for_each(|_| _ = sandbox.doover("undo"));
    sandbox.assert_tree(&before, "after every undo");
}
