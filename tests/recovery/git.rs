//! HEAD, refs, the stash and the index come back with the files.

use crate::support::waiting::let_stamps_settle;
use crate::support::{Sandbox, opaque};

fn each_round_trips(setup: &str, commands: &[&str]) {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh(setup);
    commands
        .iter()
        .for_each(|command| sandbox.assert_round_trip(command));
}

#[test]
fn resetting_and_checking_out() {
    each_round_trips(
        "true",
        &[
            "git reset --hard",
            "git reset --hard HEAD~2",
            "git reset HEAD~1",
            "git checkout topic -- .",
            "git checkout -f topic",
            "git checkout -f --detach HEAD~1",
            "git checkout -q --orphan fresh && git rm -rfq . && git clean -fd",
        ],
    );
}

#[test]
fn cleaning_and_stashing() {
    each_round_trips(
        "true",
        &[
            "git clean -fdx",
            "git clean -fX -- data/photo.jpg",
            "git stash -u",
            "git stash drop",
            "git stash drop 'stash@{1}'",
            "git stash clear",
        ],
    );
}

#[test]
fn deleting_and_rewriting_refs() {
    each_round_trips(
        "git pack-refs --all",
        &[
            "git branch -D topic",
            "git tag -d v1",
            "git branch -D topic && git branch topic/new",
            "git branch -m main trunk",
            "git commit --amend -qm reworded",
            "git reset -q --hard && git rebase topic",
        ],
    );
}

#[test]
fn a_merge_that_stopped_at_a_conflict() {
    let diverge = "git reset -q --hard; git checkout -q topic; echo other >> docs/faq.md; git commit -qam other; git checkout -q main";
    each_round_trips(diverge, &["git merge topic", "git rebase topic"]);
    each_round_trips(
        &format!("{diverge}; git merge topic || true"),
        &["git merge --abort"],
    );
}

#[test]
fn a_deleted_repository_comes_back_whole() {
    each_round_trips(
        "true",
        &[
            "rm -rf .git",
            &opaque("rm -rf .git"),
            "rm -rf .git && git init -q",
            "rm .git/index",
        ],
    );
}

#[test]
fn deleted_objects_come_back() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let before = sandbox.tree();
    sandbox.agent("rm -rf .git/objects/*");
    sandbox.doover("undo");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn worktrees_nested_repositories_and_another_folder() {
    let setup = "git worktree add -q ../tree topic; echo wip > ../tree/wip.txt; echo edit >> ../tree/src/topic.py
        git init -q vendor/lib; cd vendor/lib; echo a > a; git add a; git commit -qm a; echo b >> a; git commit -qam b";
    each_round_trips(
        setup,
        &[
            "git worktree remove --force ../tree",
            "git -C ../tree reset --hard HEAD~1",
            "cd vendor/lib && git reset --hard HEAD~1",
            &opaque("git -C vendor/lib reset --hard HEAD~1"),
        ],
    );
}

#[test]
fn pruned_objects_come_back_with_the_ref_that_needs_them() {
    needs!("git");
    let prune = "git reflog expire --expire=now HEAD refs/heads/main; git gc -q --prune=now";
    each_round_trips("true", &[&format!("git branch -D topic; {prune}")]);

    let sandbox = Sandbox::with_git();
    let before = sandbox.tree();
    sandbox.agent("git branch -D topic");
    sandbox.agent(prune);
    sandbox.doover("undo 1");
    sandbox.assert_tree(&before, "after undoing the first alone");

    let sandbox = Sandbox::with_git();
    sandbox.agent("git branch -D topic");
    sandbox.sh(prune);
    assert!(sandbox.exits(4, "undo 1").contains("pruned"));
}

#[test]
fn a_later_commit_is_a_conflict_only_on_its_own_ref() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.agent("git branch -D topic");
    sandbox.agent("git reset --hard HEAD~2");
    let head =
        sandbox.sh("echo new > new.txt; git add new.txt; git commit -qm later; git rev-parse HEAD");
    let mine = sandbox.tree();
    assert!(sandbox.exits(3, "undo 2").contains("git branch main"));
    sandbox.assert_tree(&mine, "after the refusal");
    sandbox.doover("undo 1");
    assert_eq!(
        sandbox.sh("git rev-parse -q --verify topic >/dev/null; git rev-parse HEAD"),
        head
    );
}

#[test]
fn a_later_stash_and_a_later_add_are_kept() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let stashes = sandbox.sh("git stash list --format=%H");
    sandbox.agent("git stash drop; git reset -q");
    let newest = sandbox.sh("git stash push -q docs; git add notes.txt; git rev-parse stash");
    sandbox.doover("undo 1");
    assert_eq!(sandbox.sh("git stash list --format=%H"), newest + &stashes);
    assert_eq!(
        sandbox.sh("git diff --cached --name-only"),
        "notes.txt\nsrc/util.py\n"
    );
}

#[test]
fn objects_stay_and_bare_undo_passes_over_a_commit() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.agent("rm notes.txt");
    let id = sandbox.agent("git add -A && git commit -qm more");
    let commit = sandbox.sh("git rev-parse HEAD");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
    sandbox.doover(&format!("undo {id}"));
    assert_ne!(sandbox.sh("git rev-parse HEAD"), commit);
    sandbox.sh(&format!("git cat-file -e {commit}"));
}

#[test]
fn a_repository_that_has_been_used_is_not_taken_apart() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("rm -rf .git");
    sandbox.agent("git init -q && git add src && git commit -qm first");
    sandbox.sh("git add docs; git commit -qm mine");
    sandbox.exits(4, "undo 1 --skip-conflicts");
    assert_eq!(
        sandbox.sh("git fsck --no-dangling; git log --format=%s"),
        "mine\nfirst\n"
    );
}

#[test]
fn a_rewind_goes_through_the_deletion_of_the_repository() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let before = sandbox.tree();
    sandbox.agent("git reset --hard HEAD~1");
    sandbox.agent("rm -rf .git");
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn gits_locks_are_respected() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.agent("git reset --hard");
    let after = sandbox.tree();
    sandbox.sh("touch .git/index.lock");
    assert!(sandbox.exits(1, "undo").contains("index.lock"));
    sandbox.assert_tree(&after, "while the lock is held");
}

#[test]
fn capture_writes_nothing_into_the_repository_and_runs_none_of_its_programs() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("git config core.fsmonitor 'touch ~/ran'; touch src/app.py");
    let_stamps_settle();
    sandbox.sh("touch ~/stamp");
    let_stamps_settle();
    sandbox.agent("./nothing");
    assert_eq!(
        sandbox.sh("find . -newer ~/stamp; ls ~ | grep ran || true"),
        ""
    );
}

#[test]
fn a_commit_made_while_the_prompt_waits_is_kept() {
    needs!("git");
    let mut sandbox = Sandbox::with_git();
    let call = sandbox.shell_call("git branch -D topic");
    sandbox.before(&call);
    let head = sandbox.sh("git commit -qam mine; git rev-parse HEAD");
    if !sandbox.set_clock("+1m") {
        return;
    }
    sandbox.after(&call, sandbox.execute(&call));
    sandbox.exits(3, "undo");
    sandbox.exits(4, "undo --skip-conflicts");
    assert_eq!(
        sandbox.sh("git rev-parse -q --verify topic >/dev/null; git rev-parse HEAD"),
        head
    );
}

#[test]
fn a_reset_during_an_opaque_command_is_its_own() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let (before, calls) = (
        sandbox.tree(),
        ["./tests", "git reset --hard HEAD~1"].map(|command| sandbox.shell_call(command)),
    );
    calls.iter().for_each(|call| _ = sandbox.before(call));
    sandbox.execute(&calls[1]);
    calls
        .iter()
        .for_each(|call| _ = sandbox.after(call, (0, 60_000)));
    sandbox.doover("undo 2");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn an_expired_stash_and_index_flags_come_back() {
    each_round_trips(
        "git update-index --skip-worktree src/app.py",
        &[
            "git reflog expire --expire=now --all",
            "rm .git/index; git reset -q",
        ],
    );
}

#[test]
fn a_branch_comes_back_with_its_upstream_after_other_settings_changed() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("git branch -q -u main topic");
    sandbox.agent("git branch -D topic");
    sandbox.sh("git config alias.st status");
    sandbox.doover("undo");
    assert_eq!(
        sandbox.sh("git config branch.topic.merge; git config alias.st"),
        "refs/heads/main\nstatus\n"
    );
}

#[test]
fn a_branch_that_is_checked_out_is_not_removed() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.agent("git branch new");
    sandbox.sh("git checkout -q new");
    assert!(sandbox.exits(3, "undo 1").contains("in use"));
}

#[test]
fn the_first_commit_of_an_orphan_branch_can_be_taken_back() {
    each_round_trips("git checkout -q --orphan fresh", &["git commit -qm first"]);
}
