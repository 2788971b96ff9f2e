//! Which repository a call of git means, and which programs its settings make it run.

use doover::model::Effect;
use doover::risk::{Access, WorkTree};

use crate::scratch::Scratch;

#[test]
fn git_is_followed_to_the_repository_that_it_is_pointed_at() {
    let scratch = Scratch::new();
    scratch.write("ext/.git/HEAD", "");
    let ext = scratch.home.join("ext");
    for line in [
        "git -C ~/ext reset --hard",
        "cd ../ext && git stash",
        "git --git-dir ~/ext/.git --work-tree=$HOME/ext checkout .",
    ] {
        let risk = scratch.risk(line);
        assert!(
            risk.repositories.contains(&ext) && risk.projects.contains(&ext),
            "{line}"
        );
    }
    scratch.write(
        "proj/.git/config",
        format!("[remote \"origin\"]\n\turl = {}\n", ext.display()),
    );
    assert!(scratch.risk("git push").repositories.contains(&ext));
    assert!(
        scratch
            .risk("GIT_DIR=~/ext/.git git branch -D x")
            .repositories
            .contains(&ext)
    );
    assert_eq!(
        scratch.risk("git commit -C HEAD").repositories,
        [scratch.project]
    );
}

#[test]
fn a_linked_work_tree_is_found_by_its_short_name() {
    let scratch = Scratch::new();
    scratch.write(
        "proj/.git/worktrees/sub/gitdir",
        format!("{}/ext/sub/.git\n", scratch.home.display()),
    );
    scratch.check(&[("git worktree remove -f sub", "sub ~/ext/sub repository")]);
}

#[test]
fn a_live_hook_makes_the_subcommands_that_run_it_opaque() {
    let scratch = Scratch::new();
    scratch.write_script("proj/.git/hooks/pre-push.sample", "");
    assert_eq!(scratch.risk("git push").effect, Effect::Externalizing);
    scratch.write_script("proj/.git/hooks/pre-commit", "");
    scratch.check(&[
        ("git commit -m x", "repository project"),
        ("git add .", "repository"),
    ]);
    scratch.write("proj/.git/config", "[core]\n\thooksPath = .husky\n");
    scratch.write_script("proj/.husky/pre-push", "");
    scratch.check(&[
        ("git commit -m x", "repository"),
        ("git push", "repository project"),
    ]);
}

#[test]
fn hooks_are_found_through_every_file_of_settings() {
    let moved = "[core]\n\thooksPath = ~/hooks\n";
    for files in [
        &[
            ("proj/.git/config", "[include]\npath = ../.shared"),
            ("proj/.shared", moved),
        ][..],
        &[
            (".gitconfig", "[includeIf \"gitdir:~/proj/\"] path = work"),
            ("work", moved),
        ],
        &[
            (".gitconfig", "[include]\r\npath = \"~/a b\" ; one\r\n"),
            ("a b", "[Include]\nPath=c"),
            ("c", moved),
        ],
        &[(
            ".config/git/config",
            "\u{FEFF}[core]\nhookspath = ../ho\\\noks",
        )],
        &[("proj/.git/config.worktree", moved)],
        &[(
            "proj/.git/config",
            "[hook \"lint\"]\ncommand = ./lint\nevent = pre-commit",
        )],
    ] {
        let scratch = Scratch::new();
        scratch.write_script("hooks/pre-commit", "");
        scratch.check(&[("git commit -m x", "repository")]);
        for (file, content) in files {
            scratch.write(file, content);
        }
        scratch.check(&[
            ("git commit -m x", "repository project"),
            ("git tag v1", "repository"),
        ]);
    }
}

#[test]
fn a_conditional_setting_does_not_hide_the_usual_hooks_and_a_circle_of_includes_ends() {
    let scratch = Scratch::new();
    scratch.write_script("proj/.git/hooks/pre-commit", "rm ~/ext/a.txt");
    scratch.write(".gitconfig", "[includeIf \"onbranch:x\"]\npath = work");
    scratch.write(
        "work",
        "[core]\nhooksPath = none\n[include]\npath = work\npath = work",
    );
    scratch.check(&[("git commit -m x", "repository project")]);
    assert!(
        scratch
            .with_access("git commit -m x", Access::Likely)
            .contains("~/ext/a.txt")
    );
}

#[test]
fn a_setting_that_names_a_program_makes_the_subcommands_that_run_it_opaque() {
    for (config, runs_it, does_not) in [
        (
            "[diff]\nexternal = ./x",
            "git diff",
            "git diff --no-ext-diff",
        ),
        (
            "[diff \"pdf\"]\ncommand = ./x",
            "git diff HEAD",
            "git log -p",
        ),
        ("[diff \"pdf\"]\ntextconv = ./x", "git show", "git status"),
        ("[filter \"x\"]\nclean = ./x", "git add .", "git log"),
        ("[core]\nfsmonitor = ./x", "git status", "git log"),
        (
            "[filter \"lfs\"]\nclean = git-lfs clean -- %f",
            "git config diff.external ./x; git diff",
            "git add .",
        ),
        (
            "",
            "git config core.hooksPath x; git commit",
            "git config user.name me; git commit",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("proj/.git/config", config);
        assert!(scratch.risk(runs_it).is_opaque(), "{runs_it}");
        assert!(scratch.risk(does_not).projects.is_empty(), "{does_not}");
    }
}

#[test]
fn a_remote_that_mirrors_makes_a_plain_push_irreversible() {
    let scratch = Scratch::new();
    scratch.write("proj/.git/config", "[remote \"copy\"]\nmirror");
    assert_eq!(scratch.risk("git push copy").effect, Effect::Irreversible);
    assert_eq!(scratch.risk("git push").effect, Effect::Externalizing);
}

#[test]
fn a_work_tree_that_is_the_home_is_covered_by_what_it_tracks() {
    let scratch = Scratch::new();
    scratch.write(".git/HEAD", "");
    scratch.write(".dotfiles/config", "[core]\nworktree = ..");
    for (line, git_folder) in [
        ("cd; git checkout .", ".git"),
        ("cd ~/ext; git reset --hard", ".git"),
        ("git --git-dir=$HOME/.bare --work-tree=$HOME stash", ".bare"),
        ("GIT_DIR=~/.dotfiles git switch other", ".dotfiles"),
    ] {
        let risk = scratch.risk(line);
        let home = WorkTree {
            root: scratch.home.clone(),
            git_folder: scratch.home.join(git_folder),
        };
        assert_eq!(risk.wide_work_trees, [home], "{line}");
        assert!(!risk.projects.contains(&scratch.home), "{line}");
    }
    assert!(
        scratch
            .risk("git reset --hard; cd; git add .")
            .wide_work_trees
            .is_empty()
    );
}
