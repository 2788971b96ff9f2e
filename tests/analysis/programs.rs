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
    let mut setting = scratch.situation();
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

#[test]
fn the_flags_of_the_bsd_programs_are_read_too() {
    Scratch::new().check(&[
        ("cp -pS a.txt ~/ext/b.txt", "~/ext/b.txt"),
        (
            "install -b -B .was a.txt b.txt",
            "b.txt b.txt.was b.txt.old b.txt.~1~ b.txt.~2~ b.txt.~3~",
        ),
        ("find -d ~/ext/sub -name '*.txt' -delete", "~/ext/sub/c.txt"),
        (
            "find -Ex -f ~/ext/sub src -type f -delete",
            "~/ext/sub/c.txt src/main.c",
        ),
        ("find ~/ext/sub -depth 1 -type f -delete", "~/ext/sub/c.txt"),
        ("find -O3 -D stat src -type f -delete", "src/main.c"),
        ("sed -i bak s/a/b/ a.txt", "a.txt a.txtbak"),
        ("sed -I '' s/a/b/ a.txt", "a.txt"),
    ]);
}

#[test]
fn a_dry_run_that_is_switched_off_again_is_none() {
    let scratch = Scratch::new();
    for line in [
        "kubectl delete pod web --dry-run=client --dry-run=none",
        "helm uninstall web --dry-run=false",
        "npm publish --dry-run --no-dry-run",
        "aws s3 rm s3://b/x --dryrun --no-dryrun",
    ] {
        assert_eq!(scratch.risk(line).effect, Effect::Irreversible, "{line}");
    }
    assert_eq!(
        scratch.risk("git clean --no-dry-run -n").effect,
        Effect::Safe
    );
}

#[test]
fn a_request_to_a_server_on_this_machine_covers_the_project() {
    let scratch = Scratch::new();
    for line in [
        "curl -s -X DELETE http://localhost:3000/api/items",
        "curl 127.0.0.1:8000/reset",
        "curl -d x=1 'http://me:pw@[::1]:80/'",
        "curl --url http://0.0.0.0:$RANDOM/",
        "curl https://shop.test/x https://example.com",
        "curl --unix-socket tmp/app.sock http://app/x",
        "curl http://$(hostname):3000",
        "wget -qO- http://API.localhost/x",
        "xh post :3000/items",
    ] {
        assert!(scratch.risk(line).is_opaque(), "{line}");
    }
    scratch.check(&[
        ("curl https://example.com/localhost?to=127.0.0.1", ""),
        (
            "curl -d x https://localhost.example.com https://203.0.113.7",
            "",
        ),
    ]);
}

#[test]
fn a_line_that_is_fed_to_a_shell_covers_the_project_and_what_it_names() {
    let scratch = Scratch::new();
    scratch.write("proj/lines", "true\nrm ~/ext/a.txt\n");
    scratch.write("proj/quoted", "'rm ~/ext/a.txt'\n");
    for line in [
        "echo 'rm ~/ext/a.txt' | xargs -I{} sh -c '{}'",
        "echo 'rm ~/ext/a.txt' | xargs -0 bash -c",
        r#"echo "'rm ~/ext/a.txt'" | xargs sh -c"#,
        "xargs -n1 sh -c < quoted",
        "cat lines | xargs -I CMD -P4 sh -c 'cd src && CMD'",
        r"xargs -a lines -d '\n' -n1 sh -c",
        "echo 'x; rm ~/ext/a.txt' | xargs -I{} sh -c 'echo {}'",
        "echo '~/ext/a.txt' | xargs -I{} sh -c 'rm {}'",
        r#"while read -r line; do sh -c "$line"; done < lines"#,
        "parallel < lines",
    ] {
        let saved = scratch.saved(&scratch.risk(line));
        assert!(
            saved.contains("project") && saved.contains("~/ext/a.txt"),
            "{line}: {saved:?}"
        );
    }
    scratch.check(&[("ls src | xargs -I{} sh -c 'rm src/{}'", "src/main.c")]);
}

#[test]
fn a_destination_is_covered_though_the_value_of_an_unknown_flag_follows_it() {
    let scratch = Scratch::new();
    for (line, lost) in [
        ("aws s3 sync s3://b ~/ext --page-size 9", "~/ext"),
        ("rclone sync r:b ~/ext --fast-list --checkers 4", "~/ext"),
        ("rsync a.txt ~/ext --modify-window 1", "~/ext/a.txt"),
        ("rsync a.txt b.txt --progress ~/ext", "~/ext/b.txt"),
    ] {
        let saved = scratch.saved(&scratch.risk(line));
        assert!(saved.contains(lost), "{line}: {saved:?}");
    }
}
