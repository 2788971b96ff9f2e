//! Repositories that are made, deleted, moved and converted, with work in them before and after.

use crate::properties::MAY_RUN_GIT;
use crate::support::{Sandbox, opaque};

const COMMIT: &str = "echo $RANDOM >> work.txt && git add work.txt && git commit -qm work";
const ADD_SUBMODULE: &str = "git -c protocol.file.allow=always submodule add -q ../upstream sub";

/// A project in git, with another repository beside it.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.sh("git clone -q . ../upstream");
    sandbox
}

/// What editors and prompts do all the time. It rewrites the index, and changes nothing in it.
fn glance_at_every_repository(sandbox: &Sandbox) {
    sandbox.sh(
        "for git in $(find ~ -name .git -prune); do git -C $(dirname $git) status || true; done",
    );
}

#[track_caller]
fn assert_rewinds(sandbox: &Sandbox, commands: &[&str]) {
    let before = sandbox.tree();
    let ids: Vec<i64> = commands.iter().map(|it| sandbox.agent(it)).collect();
    let after = sandbox.tree();
    for flag in ["", "--force"] {
        glance_at_every_repository(sandbox);
        sandbox.doover(&format!("undo --since {} {flag}", ids[0]));
        sandbox.assert_tree(&before, &format!("after rewinding {commands:?} {flag}"));
        glance_at_every_repository(sandbox);
        sandbox.doover(&format!("redo {flag}"));
        sandbox.assert_tree(&after, &format!("after redoing {commands:?} {flag}"));
    }
    for _ in 0..2 {
        sandbox.doover(&format!("undo --since {} --force", ids[0]));
        sandbox.assert_tree(&before, &format!("after rewinding {commands:?} again"));
    }
}

#[test]
fn a_rewind_goes_through_a_fresh_start() {
    needs!("git");
    let fresh = [
        "rm -rf .git",
        "git init -q",
        "git add -A; git commit -qm fresh",
    ];
    assert_rewinds(&sandbox(), &fresh);
    assert_rewinds(
        &sandbox(),
        &[&["git branch -D topic", COMMIT], &fresh[..]].concat(),
    );
    assert_rewinds(&sandbox(), &[&fresh.join("; "), COMMIT]);
    assert_rewinds(
        &sandbox(),
        &[&opaque("rm -rf .git/*"), "git init -q", COMMIT],
    );
}

#[test]
fn objects_that_the_old_and_the_new_repository_both_had_stay() {
    needs!("git");
    let sandbox = sandbox();
    let before = sandbox.tree();
    sandbox.agent("rm -rf .git; git init -q");
    sandbox.agent("rm -rf .git");
    sandbox.agent("git init -q; git add src; git commit -qm fresh");
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after the rewind");
}

#[test]
fn a_rewind_goes_through_a_clone_a_worktree_and_a_submodule() {
    needs!("git");
    for (makes, folder) in [
        ("git clone -q ../upstream lib", "lib"),
        ("git worktree add -q .wt -b work", ".wt"),
        ("git worktree add -q ../tree -b work", "../tree"),
        (ADD_SUBMODULE, "sub"),
    ] {
        assert_rewinds(&sandbox(), &[makes, &format!("cd {folder} && {COMMIT}")]);
    }
}

#[test]
fn a_rewind_follows_the_agent_into_a_repository_that_it_made() {
    needs!("git");
    for makes in [
        "git worktree add -q ../new -b work",
        "git clone -q . ../new",
    ] {
        let sandbox = sandbox();
        let commit_in = |folder: &str| {
            let mut call = sandbox.shell_call(COMMIT);
            call["cwd"] = sandbox.home.join(folder).to_str().into();
            sandbox.perform(&call);
        };
        sandbox.agent(makes);
        commit_in("new");
        commit_in("upstream");
        assert_eq!(
            sandbox.json("undo --since 1")["actions"],
            serde_json::json!([1, 2])
        );
        assert!(!sandbox.has("../new"));
    }
}

#[test]
fn a_rewind_goes_through_moves_and_removals() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.sh("git clone -q ../upstream lib; git worktree add -q .wt -b work");
    let commit_in = |folder: &str| format!("cd {folder} && {COMMIT}");
    assert_rewinds(
        &sandbox,
        &[&commit_in("lib"), "mv lib moved", &commit_in("moved")],
    );
    assert_rewinds(
        &sandbox,
        &[
            &commit_in(".wt"),
            "git worktree remove --force .wt",
            "git branch -D work",
        ],
    );
    assert_rewinds(
        &sandbox,
        &["git worktree move .wt .other", &commit_in(".other")],
    );
}

#[test]
fn a_bare_repository_is_one_thing_whether_it_is_pushed_to_or_worked_in() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.sh("git clone -q --bare . data/mirror.git");
    let refs = || {
        sandbox.sh("git -C data/mirror.git for-each-ref; git -C data/mirror.git fsck --no-dangling")
    };
    let before = refs();
    let first = sandbox.agent(&opaque("git push -q data/mirror.git topic:pushed"));
    sandbox.agent("git -C data/mirror.git branch -f pushed main");
    let after = refs();
    sandbox.doover(&format!("undo --since {first}"));
    assert_eq!(refs(), before);
    sandbox.doover("redo");
    assert_eq!(refs(), after);
}

#[test]
fn the_reflog_comes_back_with_a_replaced_repository() {
    needs!("git");
    let sandbox = sandbox();
    let reflog = sandbox.sh("git reflog");
    sandbox.agent("rm -rf .git; git init -q -b main; git add -A; git commit -qm fresh");
    sandbox.sh("touch src/app.py; git status");
    sandbox.doover("undo");
    assert_eq!(sandbox.sh("git reflog"), reflog);
}

#[test]
fn a_later_branch_is_carried_into_the_repository_that_comes_back() {
    needs!("git");
    let sandbox = sandbox();
    let main = sandbox.sh("git rev-parse main");
    sandbox.agent("rm -rf .git");
    sandbox.agent("git init -q -b main; git add -A; git commit -qm fresh");
    let mine = sandbox.sh("git branch mine; git rev-parse mine");
    sandbox.doover("undo --since 1 --force");
    assert_eq!(
        sandbox.sh("git fsck --no-dangling; git rev-parse main mine"),
        main + &mine
    );
}

#[test]
fn a_later_commit_in_a_new_repository_is_a_conflict_that_names_its_branch() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.agent("git clone -q ../upstream lib");
    sandbox.agent(&format!("cd lib && {COMMIT}"));
    let used = sandbox.tree();
    let said = sandbox.exits(3, "undo 1");
    assert!(
        said.contains("git branch main in lib/.git  changed later by #2"),
        "{said}"
    );
    sandbox.doover("undo 1 --force");
    assert!(!sandbox.has("lib/.git"));
    sandbox.doover("redo");
    sandbox.assert_tree(&used, "after redo");
}

#[test]
fn force_removes_no_branch_that_the_actions_did_not_make() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.agent("git clone -q ../upstream lib");
    let mine = sandbox.sh("git -C lib branch mine; git -C lib rev-parse mine");
    sandbox.exits(3, "undo 1");
    // That doover has deleted and restored it since does not make it the agent's.
    sandbox.agent("rm -rf lib");
    sandbox.doover("undo 2");
    sandbox.exits(3, "undo --since 1");
    assert!(
        sandbox
            .exits(4, "undo 1 --force")
            .contains("has been used since")
    );
    assert_eq!(
        sandbox.sh("cd lib; git fsck --no-dangling; git rev-parse mine"),
        mine
    );
}

#[test]
fn a_worktree_that_has_been_used_stays_in_working_order() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.agent("git worktree add -q .wt -b work");
    let head = sandbox.sh(&format!("cd .wt; {COMMIT}; git rev-parse HEAD"));
    sandbox.exits(4, "undo 1 --skip-conflicts");
    assert_eq!(sandbox.sh("git -C .wt rev-parse HEAD"), head);
}

#[test]
fn an_opaque_commit_in_another_worktree_is_taken_back_with_its_index() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.sh("git worktree add -q ../tree topic; echo new > ../tree/new.txt");
    let commit = opaque("cd ../tree; git add new.txt; git commit -qm new");
    sandbox.assert_round_trip(&format!("{MAY_RUN_GIT}; {commit}"));
}

#[test]
fn a_change_of_format_is_taken_back_whole() {
    needs!("git");
    let migrate = "git refs migrate --ref-format=reftable";
    let without_reflogs = || {
        let sandbox = sandbox();
        // Git before 2.48 migrates no repository that has any.
        sandbox.sh("git stash clear; git config core.logAllRefUpdates false; rm -r .git/logs");
        sandbox
    };
    let can_migrate = without_reflogs().sh(&format!("{migrate} && echo yes; true")) == "yes\n";
    if !crate::support::can_run("git 2.46", can_migrate) {
        return;
    }
    assert_rewinds(&without_reflogs(), &[migrate]);
    assert_rewinds(&without_reflogs(), &[COMMIT, migrate, COMMIT]);
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        assert_rewinds(
            &sandbox(),
            &["rm -rf .git", &format!("git init -q {format}"), COMMIT],
        );
        assert_rewinds(
            &sandbox(),
            &[&format!("rm -rf .git; git init -q {format}"), COMMIT],
        );
    }

    let sandbox = without_reflogs();
    sandbox.agent(migrate);
    let head = sandbox.sh(&format!("{COMMIT}; git rev-parse HEAD"));
    sandbox.exits(4, "undo 1 --path .git/config");
    sandbox.doover("undo 1");
    assert_eq!(
        sandbox.sh("git fsck --no-dangling; git rev-parse --show-ref-format HEAD"),
        format!("files\n{head}")
    );
}

#[test]
fn an_intent_to_add_comes_back_as_one() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.sh("touch empty; git add empty; echo run > 'a *.sh'; chmod +x 'a *.sh'; ln -s empty pointer
        echo x > data/ignored; git add -Nf notes.txt 'a *.sh' pointer data/ignored
        git update-index --assume-unchanged src/app.py; git update-index --skip-worktree docs/faq.md");
    let status = || sandbox.sh("git status --short; git ls-files -sv");
    for command in [
        "git reset --hard",
        "git rm -rq --cached -f .",
        "git add -A",
        "git add -N .gitignore; git reset -qN",
    ] {
        let before = status();
        let id = sandbox.agent(command);
        let after = status();
        sandbox.doover(&format!("undo {id}"));
        assert_eq!(status(), before, "after undoing `{command}`");
        sandbox.doover("redo");
        assert_eq!(status(), after, "after redoing `{command}`");
        sandbox.doover(&format!("undo {id}"));
    }
}

#[test]
fn a_blobless_clone_has_lost_nothing_that_it_can_fetch() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.sh("git config uploadpack.allowFilter true
        git clone -q --filter=blob:none file://$PWD lib; git -C lib read-tree HEAD~2");
    sandbox.assert_round_trip("git -C lib read-tree HEAD");
    sandbox.sh("cd lib; git branch -q --no-track far origin/topic; git remote set-head origin -d");
    sandbox.assert_round_trip("git -C lib branch -D far; git -C lib branch -rD origin/topic");
}

#[test]
fn no_hook_of_the_repository_runs_during_a_restore() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.agent("git reset -q --hard HEAD~1");
    // Git before 2.54 takes no notice of the hooks in its config.
    sandbox.sh(
        r#"printf '#!/bin/sh\ntouch ~/ran\n' > ~/hook; chmod +x ~/hook
        for event in reference-transaction post-index-change; do
            cp ~/hook .git/hooks/$event; git config --global --add 'hook.a=b.event' $event
        done
        git config --global 'hook.a=b.command' ~/hook"#,
    );
    sandbox.doover("undo");
    assert!(!sandbox.has("../ran"));
    sandbox.sh("git branch proof; test -e ~/ran");
}

#[cfg(target_os = "linux")]
#[test]
fn a_rewind_that_is_killed_while_it_replaces_a_repository_is_finished_by_the_next() {
    needs!("git", "strace");
    for nth in [1, 4, 9, 14, 20] {
        let sandbox = sandbox();
        let before = sandbox.tree();
        for command in [
            "git reset -q --hard HEAD~1",
            "rm -rf .git",
            "git init -q",
            COMMIT,
        ] {
            sandbox.agent(command);
        }
        let after = sandbox.tree();
        let kill = format!("-e trace=renameat2 -e inject=renameat2:signal=KILL:when={nth}");
        sandbox.sh(&format!(
            "! strace -f -o /dev/null {kill} doover undo --since 1"
        ));
        sandbox.doover("undo");
        sandbox.assert_tree(&before, &format!("after a kill at rename {nth}"));
        sandbox.doover("redo");
        sandbox.assert_tree(&after, &format!("after a kill at rename {nth} and a redo"));
    }
}

#[test]
fn files_of_gits_own_that_a_command_names_are_one_with_later_commits() {
    needs!("git");
    assert_rewinds(&sandbox(), &["rm .git/index", "git reset -q", COMMIT]);
    assert_rewinds(
        &sandbox(),
        &["cp .git/refs/heads/topic .git/refs/heads/main", COMMIT],
    );
    assert_rewinds(&sandbox(), &["rm .git/HEAD", "git init -q -b main", COMMIT]);
    assert_rewinds(
        &sandbox(),
        &[COMMIT, "rm -rf .git/*", "git init -q", COMMIT],
    );
}

#[test]
fn a_later_repacking_is_no_work_of_the_persons() {
    needs!("git");
    let sandbox = sandbox();
    sandbox.agent("git clone -q --template= ../upstream lib");
    sandbox.sh("git -C lib gc -q; git -C lib fetch -q");
    sandbox.doover("undo 1");
    assert!(!sandbox.has("lib"));
}
