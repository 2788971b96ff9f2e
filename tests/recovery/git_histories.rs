//! Seeded random histories of git commands, rewound and redone against the states that really were.

use fastrand::Rng;

use crate::properties::{agent_runs, seeds};
use crate::support::{Sandbox, Tree};

const START: &str = "
    git config --global user.name dev; git config --global user.email dev@example.com
    git config --global init.defaultBranch main; git config --global protocol.file.allow always
    git config --global maintenance.auto false; git config --global init.templateDir ~/template
    mkdir ~/template; echo unnamed > ~/template/description
    git init -q; echo a > a; echo b > b; git add .; git commit -qm one; git branch x
    echo more >> a; git commit -qam two; git clone -q . ../upstream; echo stashed >> b; git stash -q";

/// The work trees that the commands make and use.
const PLACES: [&str; 5] = [".", "lib", "moved", "tree", "sub"];

/// What the sandbox's own view of a repository leaves out. `git status` also rewrites the index, as an editor would.
const PROBE: &str = "set +e; for place in . lib moved tree sub; do
    test -e $place/.git && git -C $place status --short && git -C $place config --local --list
    done; git worktree list --porcelain; true";

/// Commands that make, delete or move a repository, each with a path that must be there and one that must not.
const REBUILDS: [(&str, &str, &str); 17] = [
    (".git", "-", "rm -rf .git"),
    (".", ".git", "git init -q"),
    (
        ".",
        ".git",
        "git init -q; git add a b; git commit -qm fresh",
    ),
    (".git", "-", "rm -rf .git; git init -q"),
    (".", "lib", "git clone -q ../upstream lib"),
    (".", "lib/.git", "git init -q lib"),
    ("lib", "-", "rm -rf lib"),
    ("lib/.git", "-", "rm -rf lib/.git"),
    ("lib", "moved", "mv lib moved"),
    ("moved", "lib", "mv moved lib"),
    (".git", "tree", "git worktree add -q tree -B w"),
    (".git", "tree", "git worktree add -q --detach tree"),
    ("tree", "-", "git worktree remove --force tree"),
    ("tree", "-", "rm -rf tree; git worktree prune"),
    (".git", "sub", "git submodule add -q ../upstream sub"),
    ("sub/.git", "-", "git submodule deinit -q -f sub"),
    ("sub", "-", "git rm -qf sub; rm -rf .git/modules"),
];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn random_rebuild(sandbox: &Sandbox, random: &mut Rng) -> &'static str {
    let possible = REBUILDS
        .iter()
        .filter(|(present, absent, _)| sandbox.has(present) && !sandbox.has(absent));
    let commands: Vec<_> = possible.map(|(.., command)| *command).collect();
    pick(random, &commands)
}

fn random_work(random: &mut Rng, places: &[&str]) -> String {
    let (file, branch) = (pick(random, &["a", "b", "c"]), pick(random, &["x", "y"]));
    let write = format!("echo {} >> {file}", random.u32(..));
    let work = match random.usize(..16) {
        0..=4 => format!("{write}; git add {file}; git commit -qm work"),
        5 => format!("{write}; git add {file}"),
        6 => format!("{write}; git add -N {file}"),
        7 => format!("git checkout -q -B {branch}"),
        8 => format!("git branch -qD {branch}"),
        9 => format!("git tag -f v{branch}"),
        10 => format!("{write}; git stash -q"),
        11 => "git stash drop -q".to_owned(),
        12 => "git reset -q --hard HEAD~1".to_owned(),
        13 => "git gc -q --prune=now".to_owned(),
        14 => format!("git update-index --assume-unchanged {file}"),
        _ => "git checkout -q --detach".to_owned(),
    };
    format!("cd {} && {{ {work}; }}", pick(random, places))
}

fn random_command(sandbox: &Sandbox, random: &mut Rng) -> String {
    let mut places = PLACES.to_vec();
    // The project itself is always there, so the others need more weight to get their share.
    places.extend_from_within(1..);
    places.retain(|place| sandbox.has(&format!("{place}/.git")));
    let command = if places.is_empty() || random.bool() {
        random_rebuild(sandbox, random).to_owned()
    } else {
        random_work(random, &places)
    };
    format!("{command}\ntrue")
}

struct Truth {
    tree: Tree,
    probed: String,
}

impl Truth {
    fn of(sandbox: &Sandbox) -> Self {
        Self {
            tree: sandbox.tree(),
            probed: sandbox.sh(PROBE),
        }
    }

    #[track_caller]
    fn assert_holds(&self, sandbox: &Sandbox, when: &str) {
        sandbox.assert_tree(&self.tree, when);
        assert_eq!(sandbox.sh(PROBE), self.probed, "{when}");
    }
}

/// Runs a restore that must go through whole. Gives its id if it wrote anything.
#[track_caller]
fn restore(sandbox: &Sandbox, request: &str, when: &str) -> Option<i64> {
    let outcome = sandbox.json(request);
    let steps = outcome["steps"].as_array().into_iter().flatten();
    let remarks: Vec<String> = steps
        .filter(|step| step["reason"].is_string())
        .map(|step| format!("{} {}: {}", step["step"], step["name"], step["reason"]))
        .collect();
    assert_eq!(
        outcome["complete"], true,
        "{when}: {remarks:#?} {} {}",
        outcome["failures"], outcome["warnings"]
    );
    outcome["id"].as_i64()
}

/// The person puts a commit of their own on a new branch in each repository. No rewind may cost them that.
fn assert_force_spares_later_branches(sandbox: &Sandbox, when: &str) {
    let git_dirs = sandbox.sh("set +e; for place in . lib moved sub; do
        test -e $place/.git && git -C $place branch mine $(git -C $place commit-tree -m mine $(git -C $place write-tree)) &&
        git -C $place rev-parse --absolute-git-dir
        done; true");
    for _ in 0..2 {
        sandbox.run("undo --since 1 --force");
        for git_dir in git_dirs.lines() {
            println!("{when}: looking for the branch in {git_dir}");
            let git = format!("git --git-dir {git_dir}");
            sandbox.sh(&format!(
                "{git} rev-parse mine; {git} fsck --connectivity-only"
            ));
        }
    }
}

#[test]
fn a_rewind_gives_the_repositories_as_they_were_and_a_redo_as_they_became() {
    const ACTIONS: usize = 6;
    needs!("git");
    for seed in seeds(8) {
        let (sandbox, random) = (Sandbox::empty(), &mut Rng::with_seed(seed));
        println!("seed {seed}");
        sandbox.sh(START);
        let mut truths = vec![Truth::of(&sandbox)];
        for _ in 0..ACTIONS {
            let command = random_command(&sandbox, random);
            agent_runs(&sandbox, random, &command);
            truths.push(Truth::of(&sandbox));
        }
        let requests = [
            (random.usize(2..=ACTIONS), ""),
            (1, ""),
            (random.usize(1..=3), "--force"),
        ];
        for (since, flag) in requests {
            let request = format!("undo --since {since} {flag}");
            let when = format!("seed {seed}, {request}");
            let undo = restore(&sandbox, &request, &when);
            truths[since - 1].assert_holds(&sandbox, &when);
            let when = format!("{when}, redone");
            if let Some(undo) = undo {
                restore(&sandbox, &format!("redo {undo} {flag}"), &when);
            }
            truths[ACTIONS].assert_holds(&sandbox, &when);
        }
        assert_force_spares_later_branches(&sandbox, &format!("seed {seed}"));
    }
}
