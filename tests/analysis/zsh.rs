//! No client says which shell will run a line, so zsh's reading is covered beside bash's.

use crate::scratch::Scratch;

#[test]
fn a_variable_stays_whole_and_the_last_stage_runs_in_the_shell() {
    Scratch::new().check(&[
        ("F='one two'; rm $F", "one two one_two"),
        ("f=one; echo two | read f; rm $f", "one two"),
    ]);
}

#[test]
fn each_operator_of_a_redirect_is_read() {
    Scratch::new().check(&[
        ("echo >! one", "one !"),
        ("echo >!one", "one !one"),
        (
            "echo 2>!one >>! two &>! three &>>!four >&! five",
            "one two three four five ! !one !four",
        ),
        (
            "echo >>|one &>|two >&|three >>&four >>&|five",
            "one two three four five",
        ),
        ("rm one &! rm two &|", "one two"),
        ("false &&! rm one; true &&! rm two", "two"),
    ]);
}

#[test]
fn modifiers_and_subscripts_are_applied() {
    Scratch::new().check(&[
        (
            "f=~/ext/sub/c.txt; rm -r $f:h",
            "~/ext/sub ~/ext/sub/c.txt:h",
        ),
        (r#"f=src/main.c; rm "$f:t:r.o""#, "main.o src/main.c:t:r.o"),
        (
            "f=x/y.tar.gz; rm ${f:r} ${f:e} ${f:u} ${f:gs/./_/}",
            "x/y.tar gz X/Y.TAR.GZ x/y_tar_gz x/y.tar.gz",
        ),
        (
            "f=w/x/y/z; rm ${f:h2} ${f:t2} ${${f:h}:t}",
            "w/x y/z y w/x/y/z",
        ),
        ("rm -r ${PWD:h}/ext", "~/ext ext"),
        ("a=(x/one y/two); rm ${a:t}", "one two x/one y/two"),
        ("a=(one two); rm $a[2]", "one two one[2] two[2]"),
        ("f=abc; rm ${f[1,-2]}", "ab abc"),
        ("p='~/ext/*.txt'; rm ${~p}", "~/ext/a.txt ~/ext/b.txt"),
        ("p='one two'; rm $=p", "one two one_two $=p"),
    ]);
}

#[test]
fn its_own_ways_to_name_files_and_folders_are_followed() {
    let scratch = Scratch::new();
    scratch.write("ext/sub/7.log", "");
    for (line, lost) in [
        ("cd proj ext; rm a.txt", "~/ext/a.txt"),
        ("pushd ~/ext; pushd ~; cd +1; rm a.txt", "~/ext/a.txt"),
        ("d=~/ext; rm ~d/a.txt", "~/ext/a.txt"),
        ("rm ~/ext/sub/<1-9>.log", "~/ext/sub/7.log"),
        ("rm ~/ext/(a|b).txt", "~/ext/b.txt"),
        ("rm ~/ext/**/*.txt(N.)", "~/ext/sub/c.txt"),
        ("cd ~/ext; ls *.log(N) | xargs rm", "~/ext/a.txt"),
        (
            "shopt -s nullglob; cd ~/ext; find *.log -delete",
            "~/ext/a.txt",
        ),
        ("rm ~/***/c.txt", "~/ext/sub/c.txt"),
        ("setopt extended_glob; rm ~/ext/^a.txt", "~/ext/b.txt"),
        ("PATH=~/ext:$PATH; /bin/rm =a.txt", "~/ext/a.txt"),
        (r"echo 'x\n../ext/a.txt' | xargs -d '\n' rm", "../ext/a.txt"),
    ] {
        let saved = scratch.saved(&scratch.risk(line));
        assert!(saved.contains(lost), "{line}: {saved:?}");
    }
}

#[test]
fn a_script_is_read_by_the_shell_that_runs_it() {
    let scratch = Scratch::new();
    scratch.write_script("proj/z", "#!/usr/bin/env zsh\nrm $1:t");
    scratch.write_script("proj/b", "#!/bin/bash\nrm $1:t");
    scratch.check(&[
        ("./z x/one", "one x/one:t"),
        ("zsh b x/one", "one x/one:t"),
        ("./b x/one", "x/one:t"),
        ("zsh -c 'rm $1:t' name x/one", "one x/one:t"),
    ]);
}
