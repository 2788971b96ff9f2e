//! What programs put at risk where that depends on the disk.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::symlink;

use doover::model::Effect;
use doover::risk::Access;

use crate::scratch::{Scratch, words};

#[test]
fn an_archive_puts_only_its_members_at_risk() {
    let scratch = Scratch::new();
    let gzip = flate2::write::GzEncoder::new(
        File::create(scratch.project.join("x.tgz")).unwrap(),
        Default::default(),
    );
    let mut tar = tar::Builder::new(gzip);
    let mut zip = zip::ZipWriter::new(File::create(scratch.project.join("x.zip")).unwrap());
    for name in ["sub/c.txt", "new/deep/d.txt"] {
        tar.append_path_with_name(scratch.project.join("a.txt"), name)
            .unwrap();
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(b"x").unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap();
    zip.finish().unwrap();
    scratch.check(&[
        (
            "tar xzf x.tgz -C ~/ext",
            "~/ext/sub ~/ext/sub/c.txt ~/ext/new",
        ),
        ("tar -xf x.tgz --strip-components=1", "c.txt deep"),
        (
            "unzip -o x.zip -d ~/ext",
            "~/ext/sub ~/ext/sub/c.txt ~/ext/new",
        ),
        ("unzip -j x.zip", "c.txt d.txt"),
        ("cp a.txt x.tgz; tar xf x.tgz -C ~/ext", "x.tgz ~/ext"),
    ]);
}

#[test]
fn copies_and_links_land_where_the_program_puts_them() {
    let scratch = Scratch::new();
    symlink("../ext", scratch.project.join("out")).unwrap();
    symlink("../../ext/a.txt", scratch.project.join("dist/main.c")).unwrap();
    scratch.write("proj/new/dist/main.c", "");
    scratch.check(&[
        ("mv src out", "src out/src"),
        (
            "ln -sf ~/.profile out/a.txt; echo > dist/main.c",
            "out/a.txt dist/main.c ~/.profile",
        ),
        (
            "rm out/a.txt; touch ~/ext/a*",
            "out/a.txt ~/ext/a.txt ~/ext/a*",
        ),
        (
            "touch ~/ext/sub/d; cp out/sub/* src",
            "~/ext/sub/d src/c.txt src/d",
        ),
        ("ln -sfn src out", "out"),
        ("ln -sf a.txt out", "out/a.txt"),
        ("cp -r new/dist .", "dist dist/main.c"),
        (
            "mv out moved; rm moved/a.txt",
            "out moved moved/a.txt out/a.txt ../ext/a.txt",
        ),
        ("chmod 600 dist/main.c", "dist/main.c ~/ext/a.txt"),
    ]);
}

#[test]
fn thousands_of_siblings_give_way_to_their_folder() {
    let scratch = Scratch::new();
    (0..1200).for_each(|number| scratch.write(&format!("ext/many/{number}"), ""));
    scratch.check(&[
        ("rm ~/ext/many/*", "~/ext/many"),
        ("touch ~/ext/sub/{1..99999}", "~/ext/sub"),
    ]);
}

#[test]
fn a_glob_that_runs_out_of_time_covers_its_folder() {
    let scratch = Scratch::new();
    let mut setting = scratch.setting();
    setting.glob_time = Some(std::time::Duration::ZERO);
    for line in ["rm ~/ext/*/c.txt", "find ~/ext -name c.txt -delete"] {
        assert_eq!(
            scratch.saved(&doover::risk::of_command(line, &setting)),
            words("~/ext"),
            "{line}"
        );
    }
}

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
        scratch.with_access("cd ~/ext/sub; git clean -fdX", Access::Write),
        words("~/ext")
    );
    assert_eq!(
        scratch.risk("git commit -C HEAD").repositories,
        [scratch.project]
    );
}

#[test]
fn a_clean_reaches_ignored_folders_once_the_ignore_file_may_have_changed() {
    Scratch::new().check(&[
        ("git clean -fd", "project"),
        ("git rm -rf . && git clean -fd", ". project repository"),
        (
            "rm .gitignore; git stash -u",
            ". .gitignore project repository",
        ),
    ]);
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
fn tasks_are_followed_into_their_lines_and_builds_name_no_build_folder() {
    let scratch = Scratch::new();
    let scripts = r#"{"scripts": {"prewipe": "rm one", "wipe": "npm run deep", "deep": "rm -r ../ext", "db": "prisma migrate reset", "loop": "npm run loop"}}"#;
    scratch.write("proj/package.json", scripts);
    scratch.write(
        "proj/Makefile",
        "D ?= $(HOME)/ext\nall: tidy\n\tcc x.c\ntidy:\n\t-rm -f $(D)/a.txt \\\n\t  two\n",
    );
    scratch.write(
        "proj/justfile",
        "out := \"dist\"\nclean:\n    rm -r {{ out }}\n",
    );
    scratch.check(&[
        ("cd src && npm run wipe", "one ../ext project"),
        ("npm run loop", "project"),
        ("make", "~/ext/a.txt two project"),
        ("make tidy D=src", "src/a.txt two project"),
        ("just clean", "dist project"),
        ("npm ci && cargo build && pip install .", "project"),
    ]);
    assert_eq!(scratch.risk("pnpm db").effect, Effect::Irreversible);
}

#[test]
fn each_cause_is_given_once_and_quotes_no_argument() {
    let reasons = Scratch::new()
        .risk("git push -f secret; git push --force; psql -c 'drop table secret'")
        .reasons;
    assert_eq!(reasons.len(), 2);
    assert!(
        reasons
            .iter()
            .all(|reason| reason.effect == Effect::Irreversible && !reason.text.contains("secret"))
    );
}
