//! Seeded random trees, changes and histories.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fastrand::Rng;

use crate::support::{Sandbox, Tree};

/// Few names, so that changes collide often.
fn random_path(random: &mut Rng) -> String {
    let names: Vec<_> = (0..random.usize(1..=3))
        .map(|_| ["a", "b", "c d"][random.usize(..3)])
        .collect();
    format!("'{}'", names.join("/"))
}

/// Links point at nothing, so that no script can leave the project through one.
fn random_script(random: &mut Rng, steps: usize) -> String {
    let step = |_| {
        let (path, other, text) = (random_path(random), random_path(random), random.u64(..));
        match random.usize(..12) {
            0 | 1 => format!("mkdir -p {path}"),
            2..=4 => format!("mkdir -p \"$(dirname {path})\"; seq -f '{text} %g' 9 > {path}"),
            5 => format!("test -f {path} && echo {text} >> {path}"),
            6 => format!("rm -rf {path}"),
            7 => format!("mv {path} {other}"),
            8 => format!("rm -rf {path}; ln -s missing/{text} {path}"),
            9 => format!(
                "test ! -L {path} && chmod {} {path}",
                ["700", "755", "750"][random.usize(..3)]
            ),
            10 => format!("rm -rf {path}; echo {text} > {path}"),
            _ => format!("test -f {path} && ln {path} {other}"),
        }
    };
    (0..steps).map(step).collect::<Vec<_>>().join("\n") + "\ntrue"
}

fn person_runs(sandbox: &Sandbox, script: &str) {
    sandbox.sh(&format!("set +e\n{script}"));
}

/// Half the time, analysis is shown the script. Otherwise it is opaque.
pub fn agent_runs(sandbox: &Sandbox, random: &mut Rng, script: &str) -> i64 {
    println!("agent:\n{script}");
    let opaque = format!("{MAY_RUN_GIT}; ./opaque");
    let call = sandbox.shell_call(if random.bool() { script } else { &opaque });
    sandbox.before(&call);
    person_runs(sandbox, script);
    sandbox.after(&call, (0, 60_000));
    sandbox.last_id()
}

/// `DOOVER_TEST_HISTORIES` gives another count, or a range such as `40..41`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(asked) = std::env::var("DOOVER_TEST_HISTORIES") else {
        return 0..usual;
    };
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn undo_gives_the_state_before_and_redo_the_state_after() {
    for seed in seeds(40) {
        let (sandbox, random) = (Sandbox::empty(), &mut Rng::with_seed(seed));
        person_runs(&sandbox, &random_script(random, 14));
        let mut trees = vec![sandbox.tree()];
        for _ in 0..3 {
            let script = random_script(random, 5);
            agent_runs(&sandbox, random, &script);
            trees.push(sandbox.tree());
        }
        for (request, at) in [("undo 3", 2), ("undo --since 1", 0)] {
            let is_written = sandbox.json(request)["id"].is_i64();
            sandbox.assert_tree(&trees[at], &format!("seed {seed}, after {request}"));
            if is_written {
                sandbox.doover("redo");
            }
            sandbox.assert_tree(
                &trees[3],
                &format!("seed {seed}, after the redo of {request}"),
            );
        }
    }
}

/// Every line of every file. Each that is written is unique, so it can be followed through moves and merges.
fn lines_of(sandbox: &Sandbox) -> BTreeSet<String> {
    sandbox
        .sh("find . -type f -exec cat {} +")
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn no_restore_loses_what_it_displaces_or_removes_outside_work_unforced() {
    for seed in seeds(25) {
        let (sandbox, random) = (Sandbox::empty(), &mut Rng::with_seed(seed));
        person_runs(&sandbox, &random_script(random, 10));
        // The lines that the person wrote, each with the newest action at that time.
        let mut mine: Vec<(i64, String)> = Vec::new();
        let mut restores: Vec<(i64, Tree)> = Vec::new();
        let mut last = sandbox.agent("ls");
        for turn in 0..14 {
            let (tree, lines, target) = (sandbox.tree(), lines_of(&sandbox), random.i64(1..=last));
            let request = match random.usize(..8) {
                0..=2 => {
                    let script = random_script(random, 3);
                    last = agent_runs(&sandbox, random, &script);
                    continue;
                }
                3 | 4 => {
                    let (path, line) = (random_path(random), format!("mine {turn}"));
                    println!("person: {line} into {path}");
                    person_runs(
                        &sandbox,
                        &format!("mkdir -p \"$(dirname {path})\"; echo {line} >> {path}; true"),
                    );
                    mine.push((last, line));
                    continue;
                }
                5 => format!("undo {target}"),
                6 => format!("undo --since {target}"),
                _ => ["undo", "redo"][random.usize(..2)].to_owned(),
            };
            let flag = [
                "",
                "--merge",
                "--skip-conflicts",
                "--merge --skip-conflicts",
                "--force",
            ][random.usize(..5)];
            let outcome = sandbox.json(&format!("{request} {flag}"));
            let when = format!("seed {seed}, turn {turn}, after {request} {flag}");
            println!("{when}: {}", outcome["result"]);
            let Some(id) = outcome["id"].as_i64() else {
                sandbox.assert_tree(&tree, &when);
                continue;
            };
            assert_eq!(outcome["failures"], serde_json::json!([]), "{when}");
            let (left, newest_undone) = (
                lines_of(&sandbox),
                outcome["actions"]
                    .as_array()
                    .unwrap()
                    .last()
                    .unwrap()
                    .as_i64()
                    .unwrap(),
            );
            let removed = mine.iter().find(|(after, line)| {
                *after >= newest_undone && lines.contains(line) && !left.contains(line)
            });
            assert!(
                flag == "--force" || removed.is_none(),
                "{when}, {removed:?} is gone"
            );
            let now = sandbox.tree();
            let is_displaced = |(path, state): &(PathBuf, String)| {
                state.starts_with("100") && now.get(path) != Some(state)
            };
            restores.push((id, tree.into_iter().filter(is_displaced).collect()));
            last = id;
        }
        sandbox.doover("gc");
        for (id, displaced) in restores {
            let folder = sandbox.home.join(format!("displaced-by-{id}"));
            sandbox.doover(&format!("undo {id} --to {}", folder.display()));
            let copies: BTreeSet<_> = sandbox
                .tree()
                .into_iter()
                .filter(|(path, _)| sandbox.home.join(path).starts_with(&folder))
                .map(|(_, state)| state)
                .collect();
            assert_eq!(
                displaced.iter().find(|(_, state)| !copies.contains(*state)),
                None,
                "seed {seed}: #{id} lost a file"
            );
        }
    }
}

/// With only the hooks to go by, a commit is a conflict unless the command is known to run git.
pub const MAY_RUN_GIT: &str = "test $RANDOM = never && git commit";
