//! Each construct of the shell leads to the paths that it really touches.

use doover::model::Effect;

use crate::scratch::Scratch;

const EXT: &str = "~/ext/a.txt ~/ext/b.txt ~/ext/my_file.md ~/ext/sub";

#[test]
fn variables_and_their_operators_are_followed() {
    Scratch::new().check(&[
        (r#"rm -rf "$HOME/ext""#, "~/ext"),
        (r#"D=~/ext; rm -rf "${D:?}"/*"#, EXT),
        (
            r#"f=~/ext/a.txt; mv "$f" "${f%.txt}.md""#,
            "~/ext/a.txt ~/ext/a.md",
        ),
        (
            r#"f=x/y/A.TXT; g=${f##*/}; rm "${g,,}" "${f/y/z}" "${f:2:1}""#,
            "a.txt x/z/A.TXT y",
        ),
        (r#"rm -r "${PWD%/*}/ext""#, "~/ext"),
        (
            r#"a=(one "t wo"); a+=(three); rm "${a[@]}""#,
            "one t_wo three",
        ),
        (r#"a=(one two); rm "${a[1]}""#, "one two"),
        ("F='one two'; rm $F", "one two one_two"),
        (r#"bash -c 'F="one two"; rm $F'"#, "one two"),
        ("IFS=:; F=one:two; rm $F", "one two one:two"),
        ("E=; rm -r ~/ext/$E", "~/ext"),
        ("E=; rm ${E:-one} ${E:+two} ${E:=three} $E", "one three"),
        ("n=D; D=one; rm ${!n}", "one"),
        ("D=one; D=two rm $D; rm $D.x", "one one.x"),
        ("D=one; export D=two E=$D; rm $E", "one"),
        ("set -- one two; shift; rm $1", "two"),
        ("HOME=/nowhere; rm ~/x", "/nowhere/x"),
        ("printf -v f '%s.%s' one two; rm $f", "one.two"),
        (r"rm $'a\x2etxt'", "a.txt"),
    ]);
}

#[test]
fn a_name_missing_from_the_environment_may_be_empty_or_anything() {
    Scratch::new().check(&[
        ("rm -r ~/ext/$MISSING", "~/ext project"),
        (r#"rm -r "$MISSING/gone""#, "/gone project"),
        (r#"rm -r "${MISSING:?}/gone""#, "project"),
        (r#"set -u; rm -r "$MISSING"/*"#, "project"),
        (r#"[ -n "$MISSING" ] && rm -r "$MISSING"/*"#, "project"),
        ("echo $MISSING; cat $MISSING", ""),
    ]);
}

#[test]
fn a_path_known_in_part_covers_the_folder_that_is_known() {
    Scratch::new().check(&[
        ("rm ~/ext/$(jq -r .x a.txt)", "~/ext project"),
        ("cp a.txt ~/ext/copy-$(date +%s)", "~/ext ~/ext/copy-"),
        ("echo x > ~/.prof$RANDOM", "~/.profile"),
        ("rm -r ~/ext/sub/$(find . -name none)", "~/ext/sub"),
        ("echo x > /$(jq . a.txt)", "project"),
        (
            r#"d=$(mktemp -d) || exit; cd "$d"; rm -rf ./*; echo x > "$d/f""#,
            "",
        ),
    ]);
}

#[test]
fn braces_and_globs_take_the_widest_reading() {
    let scratch = Scratch::new();
    scratch.write("ext/sub/.hidden", "");
    scratch.write("ext/sub/deep/D.TXT", "");
    scratch.check(&[
        ("/bin/rm ~/ext/{a,b}.txt", "~/ext/a.txt ~/ext/b.txt"),
        (
            "touch f{08..10} {a,b{1,2}} '{x,y}'",
            "f08 f09 f10 a b1 b2 {x,y}",
        ),
        (
            "rm ~/ext/sub/*",
            "~/ext/sub/.hidden ~/ext/sub/c.txt ~/ext/sub/deep",
        ),
        (
            "rm ~/ext/sub/**/*.txt",
            "~/ext/sub/c.txt ~/ext/sub/deep/D.TXT ~/ext/sub/**/*.txt",
        ),
        ("rm ~/ext/[a].t?t '*.txt'", "~/ext/a.txt *.txt"),
        ("rm ~/ext/!(a.txt)", EXT),
        ("P='*.txt'; rm $P", "a.txt b.txt"),
    ]);
}

#[test]
fn a_change_of_folder_may_fail() {
    Scratch::new().check(&[
        ("cd ~/ext; rm a.txt", "~/ext/a.txt"),
        ("cd ~/ext; cd missing; rm x", "~/ext/x ~/ext/missing/x"),
        ("cd missing && rm x", "missing/x"),
        ("cd missing || exit; rm x", "missing/x"),
        ("mkdir new; cd new; rm x", "new new/x"),
        ("rm -r src; cd src; rm x", "src src/x x"),
        ("(cd src); rm x", "x"),
        ("cd src 2>/dev/null; rm x", "src/x"),
        ("cd src 2>none/log; rm x", "none/log src/x x"),
        ("mkdir -p src; cd src; rm x", "src src/x"),
        ("chmod 0 src; cd src; rm x", "src src/x x"),
        ("cd src | true; rm x", "x"),
        ("pushd ../ext; rm x; popd; rm y", "~/ext/x y"),
        ("cd src; cd -; rm x", "x"),
        ("cd; rm x", "~/x"),
    ]);
}

#[test]
fn something_opaque_covers_each_folder_that_it_may_run_in() {
    let scratch = Scratch::new();
    let projects = scratch.risk("cd ../ext; cd missing; ./tool").projects;
    assert_eq!(
        projects,
        [scratch.home.join("ext"), scratch.home.join("ext/missing")]
    );
    assert_eq!(
        scratch.risk("cd $(tool) && tool").projects,
        [scratch.project]
    );
}

#[test]
fn every_branch_round_and_call_is_followed() {
    Scratch::new().check(&[
        ("if [ -d x ]; then f=one; else f=two; fi; rm $f", "one two"),
        ("f=one; case $f in one) rm yes;; *) rm no;; esac", "yes"),
        (
            "case $(date) in a) f=one;& b) rm $f.x;; esac",
            "one.x .x project",
        ),
        (
            r#"for f in ~/ext/*.txt; do mv "$f" "$f.old"; done"#,
            "~/ext/a.txt ~/ext/b.txt ~/ext/a.txt.old ~/ext/b.txt.old",
        ),
        ("f=one; while test -e x; do rm $f; f=two; done", "one two"),
        ("for ((i=0;i<3;i++)); do rm ~/ext/sub/$i; done", "~/ext/sub"),
        ("for f in one two; do rm $f; break; done", "one"),
        ("sh -c 'break; return; rm one'", "one"),
        (
            r#"wipe() { local d=$1; rm -rf "$d"; }; d=two; wipe one; rm $d"#,
            "one two",
        ),
        (
            "rm() { :; }; rm one; command rm two; bash -c 'rm three'",
            "two three",
        ),
        ("trap 'rm $f' EXIT; f=one", "one"),
        ("alias zap='rm -r'\nzap one", "one project"),
        ("f=one; eval \"rm $f\"", "one"),
        (
            "D=one; export E=two; sh -c 'rm x$E'; F=three sh -c 'rm $F'",
            "xtwo three",
        ),
        ("coproc rm one", "one"),
    ]);
}

#[test]
fn redirects_substitutions_and_documents_are_followed() {
    Scratch::new().check(&[
        (
            "echo >one 2>>two &>three 3<>four >|five >&six 2>&1 <a.txt >/dev/null",
            "one two three four five six",
        ),
        ("{ echo; } >one; exec {fd}>two", "one two"),
        (
            r#"echo "$(rm one)" `rm two` <(rm three) ${X:-$(rm four)} $(( $(rm five) ))"#,
            "one two three four five",
        ),
        (
            "[[ -n $(rm one) && a < b ]]; (( $(rm two) > 1 ))",
            "one two",
        ),
        ("cat <<E\n$(rm one)\nE\ncat <<'E'\n$(rm two)\nE", "one"),
        ("sh <<-E\n\trm one\n\tE", "one"),
        ("echo 'rm one' | bash", "one"),
        (
            r#"rm -r "$(cd ../ext && pwd)/sub" "$(dirname src/main.c)""#,
            "~/ext/sub src",
        ),
    ]);
}

#[test]
fn operands_that_are_listed_cover_what_is_listed() {
    let scratch = Scratch::new();
    scratch.write("proj/list", "../ext/a.txt\none\n");
    let texts = "~/ext/a.txt ~/ext/b.txt ~/ext/sub/c.txt";
    scratch.check(&[
        ("find ~/ext -name '*.txt' -print0 | xargs -0 rm", texts),
        (
            r#"find ~/ext -name '*.txt' | sort | while read -r f; do rm "$f"; done"#,
            texts,
        ),
        (
            r#"find ~/ext -name '*.txt' -exec sh -c 'rm "$1"' _ {} \;"#,
            texts,
        ),
        (
            "find ~/ext -name sub -prune -o -name '?.txt' -exec rm {} +",
            "~/ext/a.txt ~/ext/b.txt",
        ),
        (
            r"find ~/ext -name c.txt -execdir mv {} d.txt \;",
            "~/ext/sub/c.txt ~/ext/sub/d.txt",
        ),
        ("find . -name '*.js' -mtime +1 -delete", "dist/app.js"),
        (
            "rm $(ls -t ~/ext/*.txt | head -1)",
            "~/ext/a.txt ~/ext/b.txt",
        ),
        (
            "for f in $(ls ~/ext/sub); do rm ~/ext/sub/$f; done",
            "~/ext/sub/c.txt",
        ),
        (
            "find ~/ext -name '*.md' | xargs rm",
            "~/ext/my_file.md ~/ext/my file.md",
        ),
        (
            "grep -rl x . --include='*.js' | xargs sed -i s/x/y/",
            "dist/app.js",
        ),
        ("xargs rm < list", "../ext/a.txt one"),
        ("rm $(cat list)", "../ext/a.txt one"),
        ("find ~ -type f | xargs grep -l x | head", ""),
    ]);
}

#[test]
fn what_the_line_has_made_is_taken_into_account() {
    Scratch::new().check(&[
        (
            "touch c.txt; cp *.txt src",
            "c.txt src/a.txt src/b.txt src/c.txt",
        ),
        ("ln -s ~/ext out; rm -r out/*", "out ~/ext"),
        ("mv src dist/x; cp dist/x/* ~/ext", "src dist/x ~/ext"),
        ("ln ~/ext/a.txt twin; echo x > twin", "twin ~/ext/a.txt"),
        (
            "cat > s.sh <<'E'\nrm ~/ext/a.txt\nE\nsh s.sh",
            "s.sh ~/ext/a.txt project",
        ),
    ]);
}

#[test]
fn scripts_that_are_run_or_sourced_are_followed() {
    let scratch = Scratch::new();
    scratch.write_script(
        "proj/bin/clean",
        "#!/bin/sh\ncd \"$(dirname \"$0\")/..\"\nrm -rf \"$HOME/ext/$1\" dist\n",
    );
    scratch.write("proj/settings", "OUT=~/ext/sub\n");
    scratch.check(&[
        ("bin/clean sub", "~/ext/sub dist"),
        ("bash bin/clean sub", "~/ext/sub dist"),
        ("PATH=bin:$PATH clean sub", "~/ext/sub dist"),
        (". ./settings; rm -r $OUT", "~/ext/sub"),
        ("./missing.sh", "project"),
    ]);
}

#[test]
fn only_what_is_not_read_only_detaches() {
    let scratch = Scratch::new();
    for line in [
        "rm a.txt &",
        "nohup tool",
        "setsid rm a.txt",
        "coproc tool",
        "sh -c 'tool &'",
    ] {
        assert!(scratch.risk(line).detaches, "{line}");
    }
    for line in ["sleep 1 & rm a.txt", "nohup ls", "tool"] {
        assert!(!scratch.risk(line).detaches, "{line}");
    }
}

#[test]
fn effects_are_told_apart() {
    let scratch = Scratch::new();
    for (line, effect) in [
        ("", Effect::Safe),
        ("git log --oneline | head -5 2>/dev/null", Effect::Safe),
        (
            "sed -n '1,20p' a.txt && grep -rn x . | sort | uniq -c",
            Effect::Safe,
        ),
        ("echo x >> a.txt", Effect::Mutating),
        ("git push", Effect::Externalizing),
        ("echo x > a.txt", Effect::Destructive),
        (
            "find . -name none -exec sed -i s/a/b/ {} +",
            Effect::Destructive,
        ),
        (r#"eval "$X""#, Effect::Unknown),
        ("sort $(tool) a.txt", Effect::Unknown),
        ("PAGER=./tool git log", Effect::Unknown),
        ("./ls", Effect::Unknown),
        ("tool; cat a.txt > /dev/sda", Effect::Irreversible),
    ] {
        assert_eq!(scratch.risk(line).effect, effect, "{line}");
    }
}
