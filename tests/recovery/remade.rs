//! A git folder that one command deleted and made again, in a history that format 1 recorded.

use doover::model::{ActionId, ChangeKind};
use doover::settings::Settings;
use doover::store::Store;

use crate::support::Sandbox;

const REMAKE: &str = "rm -rf .git && git init -q -b main";
const COMMIT: &str = "echo $RANDOM >> work.txt && git add work.txt && git commit -qm work";

/// Format 1 had only the files that differed on record.
fn remake_as_of_old(sandbox: &Sandbox) {
    let id = ActionId(sandbox.agent(REMAKE));
    let settings = Settings::resolve(sandbox.env.clone()).unwrap();
    let store = Store::open(&settings).unwrap();
    let mut changes = store.journal().changes(id).unwrap();
    let all = changes.len();
    changes.retain(|change| change.kind() != ChangeKind::Unchanged);
    assert!(changes.len() < all);
    let rewrite = || store.journal().set_changes(id, &changes);
    store.write(rewrite).unwrap();
    drop(store);
    crate::support::format_1::give_to_the_user(&sandbox.store());
}

fn repository(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "git fsck --no-dangling; cat .git/HEAD; git for-each-ref; git stash list; git ls-files -s",
    )
}

#[test]
fn a_rewind_across_it_meets_no_conflict() {
    needs!("git");
    let switch = format!("git checkout -qb other && {COMMIT}");
    let afterwards: [&[&str]; 4] = [
        &[COMMIT],
        &[&switch],
        &[COMMIT, "rm -rf .git"],
        &[COMMIT, REMAKE, COMMIT],
    ];
    for packing in ["true", "git gc -q"] {
        for commands in afterwards {
            let sandbox = Sandbox::with_git();
            sandbox.sh(packing);
            let before = repository(&sandbox);
            remake_as_of_old(&sandbox);
            for command in commands {
                match *command {
                    REMAKE => remake_as_of_old(&sandbox),
                    _ => drop(sandbox.agent(command)),
                }
            }
            let after = sandbox.has(".git").then(|| repository(&sandbox));
            sandbox.doover("undo --since 1");
            assert_eq!(repository(&sandbox), before, "{packing}: {commands:?}");
            sandbox.doover("redo");
            assert_eq!(sandbox.has(".git").then(|| repository(&sandbox)), after);
        }
    }
}

#[test]
fn a_later_commit_is_a_conflict_only_on_its_own_branch() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("git gc -q");
    let old_main = sandbox.sh("git rev-parse main");
    remake_as_of_old(&sandbox);
    sandbox.sh(&format!("{COMMIT}; git branch mine"));
    let mine = sandbox.sh("git rev-parse mine");
    let refusal = sandbox.exits(3, "undo 1");
    assert!(
        refusal.contains("git branch main") && refusal.contains("1 conflict"),
        "{refusal}"
    );
    sandbox.doover("undo 1 --force");
    assert_eq!(sandbox.sh("git rev-parse main mine"), old_main + &mine);
}
