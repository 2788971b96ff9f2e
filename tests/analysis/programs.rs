//! What programs put at risk where that depends on the disk.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::symlink;

use doover::model::Effect;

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

#[test]
fn a_line_is_left_to_doover_run_only_if_all_its_harm_is_under_it() {
    let scratch = Scratch::new();
    assert!(
        scratch
            .risk("cd src && doover run -c 'rm a; tool'")
            .runs_doover_run
    );
    assert!(
        !scratch
            .risk("rm a.txt; doover run -- rm b.txt")
            .runs_doover_run
    );
    assert!(!scratch.risk("ls").runs_doover_run);
}
