//! What a line is known only to unlink. Capture keeps that by hard links, so no write may reach it.

use std::fs::hard_link;
use std::os::unix::fs::symlink;

use doover::risk::Access;

use crate::scratch::{Scratch, words};

#[track_caller]
fn check(scratch: &Scratch, rows: &[(&str, &str)]) {
    for (line, unlinked) in rows {
        assert_eq!(
            scratch.with_access(line, Access::Unlink),
            words(unlinked),
            "{line}"
        );
    }
}

#[test]
fn each_way_of_removing_only_unlinks() {
    let scratch = Scratch::new();
    symlink("../ext/sub", scratch.project.join("out")).unwrap();
    check(
        &scratch,
        &[
            ("rm -r src/ ./dist/.", "src dist"),
            ("rm -r out/", "~/ext/sub"),
            ("unlink a.txt; rmdir -p src/new", "a.txt src/new"),
            ("rimraf dist; shx rm a.txt", "dist a.txt"),
            ("cd src; find . -delete", "src src/main.c"),
            ("find src -type f -exec rm {} +", "src/main.c"),
            ("ls src | (cd src; xargs rm)", "src/main.c"),
            ("rm -r src && mkdir -p src/new && echo > src/new/x", "src"),
            ("mv a.txt b.txt", "a.txt b.txt"),
            ("mkdir new && mv src new && echo > b.txt", "src new"),
            ("mv *.txt ~/ext", "a.txt b.txt ~/ext/a.txt ~/ext/b.txt"),
            ("rm -r src; mv dist src", "dist src src/dist"),
            ("rsync -a --delete ~/ext/sub/ dist", "dist/app.js"),
            ("git rm -r a.txt src", "a.txt src"),
        ],
    );
}

#[test]
fn a_file_is_not_only_unlinked_if_anything_in_the_line_can_write_to_it() {
    let scratch = Scratch::new();
    symlink("a.txt", scratch.project.join("link")).unwrap();
    symlink("src", scratch.project.join("sources")).unwrap();
    symlink("nowhere", scratch.project.join("dangling")).unwrap();
    hard_link(scratch.home.join("ext/a.txt"), scratch.home.join("twin")).unwrap();
    check(
        &scratch,
        &[
            ("rm a.txt; echo > b.txt", "a.txt"),
            ("echo > a.txt; rm a.txt", ""),
            ("echo > link; rm a.txt", ""),
            ("echo > src/main.c; rm -r src", ""),
            ("echo > sources/main.c; rm -r src", ""),
            ("chmod 600 src/main.c; rm -r src", ""),
            ("chmod -R u+w src; rm src/main.c", ""),
            ("echo > ~/twin; rm -r ~/ext", ""),
            ("ln src/main.c new; echo > new; rm -r src", ""),
            ("git commit -am x; rm -r ~/proj", ""),
            ("rm -P a.txt; shred -u b.txt; trash src", ""),
            ("mv a.txt c.txt; echo >> c.txt", ""),
            ("mv a.txt c.txt; echo >> C.TXT", "c.txt"),
            ("mv a.txt nowhere; echo >> dangling", "nowhere"),
            ("mv a.txt c.txt; touch c.txt", "c.txt"),
            ("mv src one; mv one two; echo > two/main.c", "two"),
            ("d=$(mktemp -d) && mv a.txt $d && echo >> $d/a.txt", ""),
            ("mv -b a.txt b.txt", ""),
            ("echo > b.txt; mv a.txt b.txt", ""),
            ("cp a.txt b.txt", ""),
            ("rsync -a --delete --inplace ~/ext/sub/ ~/ext/sub/", ""),
            ("rsync -ab --delete src/ dist", ""),
        ],
    );
}

#[test]
fn a_list_that_is_too_long_leaves_its_folder_only_unlinked() {
    let scratch = Scratch::new();
    (0..1200).for_each(|number| scratch.write(&format!("ext/many/{number}"), ""));
    symlink("../ext/many", scratch.project.join("out")).unwrap();
    let lines = [
        "rm ~/ext/many/*",
        "rm out/*",
        "find ~/ext/many -type f -delete",
        "find out/ -type f -print0 | xargs -0 rm",
        "cd out; ls | xargs rm",
        "for f in out/*; do rm \"$f\"; done",
    ];
    let mut setting = scratch.situation();
    for glob_time in [None, Some(std::time::Duration::ZERO)] {
        setting.glob_time = glob_time;
        for line in lines {
            let risk = doover::risk::of_command(line, &setting);
            assert_eq!(scratch.saved(&risk), words("~/ext/many"), "{line}");
            assert_eq!(risk.targets[0].access, Access::Unlink, "{line}");
        }
    }
}

#[test]
fn git_clean_unlinks_in_the_tree_less_the_ignored_folders_that_it_will_leave() {
    let scratch = Scratch::new();
    scratch.write("proj/.gitignore", "dist/\ncache\n");
    scratch.write("proj/src/cache/x", "");
    scratch.write("proj/lib/.gitignore", "!cache\n");
    scratch.write("proj/lib/cache/x", "");
    let files = ".gitignore Makefile a.txt b.txt package.json lib";
    let everything = format!("{files} src dist");
    check(
        &scratch,
        &[
            ("git clean -fd", &format!("{files} src/main.c")),
            ("git clean -fdx", &everything),
            ("git clean -fd -e '!dist'", &everything),
            ("rm .gitignore; git clean -fd", &everything),
            ("git reset --hard; git clean -fd", &everything),
            ("cd src; git clean -fdx :/", &everything),
            ("cd src; git clean -fdx", "src"),
            (
                "git clean -fX lib/cache/x; cd src/cache; git clean -fx",
                "lib src",
            ),
            ("git clean -f a.txt lib", "a.txt lib"),
        ],
    );
    assert!(scratch.risk("git clean -fdx").projects.is_empty());
}

#[test]
fn a_nested_repository_goes_with_its_git_folder_and_what_it_ignores() {
    let scratch = Scratch::new();
    scratch.write("proj/lib/.git/HEAD", "");
    scratch.write("proj/lib/.gitignore", "out");
    scratch.write("proj/lib/out/x", "");
    check(
        &scratch,
        &[("git clean -ffd lib", "lib"), ("git rm -f lib", "lib")],
    );
    scratch.write("proj/.gitmodules", "[submodule \"lib\"]\npath = lib");
    check(&scratch, &[("git rm -f lib", "")]);
    scratch.check(&[("git rm -f lib", "lib lib/.git .gitmodules repository")]);
}
