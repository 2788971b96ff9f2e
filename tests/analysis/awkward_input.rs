//! Input that brush-parser misreads, rejects or never finishes is still answered and covered.

use doover::model::Effect;
use doover::risk::Access;

use crate::grammar::{Grammar, Shell};
use crate::scratch::Scratch;

#[test]
fn what_the_parser_alone_would_misread_is_read_rightly() {
    Scratch::new().check(&[
        ("( (rm -rf ~/ext) )", "~/ext"),
        ("((rm one); rm two)", "one two"),
        ("cat <<'EOF' > \"${HOME}/f\"\nnew\nEOF", "~/f"),
        ("cat <<'EOF' > \"$(pwd)/f\"\nnew\nEOF", "f"),
        ("D=src; cat <<E && rm -rf \"${D}/x\"\nE", "src/x"),
        (
            "echo \"$(cat <<'EOF'\n1) a lone \" and (\nEOF\nrm one)\"",
            "one",
        ),
        ("echo $( # it's\nrm one)", "one"),
        ("echo $(case a in a) rm one;; esac)", "one"),
        ("(case a in a) rm one;; esac)", "one"),
        ("select f in one; do rm $f; done", "one"),
        ("for ((;;)) do rm one; done", "one"),
        ("cat > one <<E\nnever ended", "one"),
        ("echo 99999999999>one", "one"),
        (
            "echo {1..99999999999999999999} ~99999999999999999999 {1..3..0}",
            "",
        ),
        (r"echo \$'a\'; rm one; echo '\'", "one"),
        ("!(rm one)", "one"),
        ("r\\\nm one # rm two", "one"),
    ]);
}

#[test]
fn past_a_limit_the_line_is_opaque_and_what_comes_before_is_covered() {
    let scratch = Scratch::new();
    let nested = |open: &str, close: &str, count| {
        format!("{}true{}", open.repeat(count), close.repeat(count))
    };
    let tails = [
        "echo $(cat <<'' ".to_owned(),
        "cat <<$(  ".to_owned(),
        format!("echo {}", "${a[".repeat(12)),
        "( ".repeat(40),
        "{ ".repeat(9000),
        "a[".repeat(40),
        nested("{ ", "; }", 9000),
        nested("$(", ")", 9000),
        nested("if true; then ", "; fi", 9000),
        nested("cat <(", ")", 9000),
        nested("case a in a) ", "\nesac", 30),
        "true; ".repeat(100_000),
        "f() { f; f; }; f".to_owned(),
        "cd a; cd b; ".repeat(200) + "rm x",
        "x='eval \"$x\"; eval \"$x\"'; eval \"$x\"".to_owned(),
        format!("rm {}", "{a,b}".repeat(40)),
        format!("{} true", "env ".repeat(5000)),
    ];
    for tail in tails {
        let risk = scratch.risk(&format!("rm ~/ext/a.txt\n{tail}"));
        let saved = scratch.saved(&risk);
        assert_eq!(risk.effect, Effect::Unknown, "{tail:.40}");
        assert!(
            saved.contains("~/ext/a.txt") && saved.contains("project"),
            "{tail:.40}: {saved:?}"
        );
    }
}

#[test]
fn a_script_that_is_too_involved_does_not_hide_the_rest_of_the_line() {
    let scratch = Scratch::new();
    scratch.write("proj/long.sh", "f() { f; f; }; f; rm ~/ext/a.txt");
    scratch.check(&[("sh long.sh; rm -r ~/ext/sub", "~/ext/sub project")]);
    assert!(
        scratch
            .with_access("sh long.sh", Access::Likely)
            .contains("~/ext/a.txt")
    );
}

#[test]
fn growth_that_would_exhaust_memory_is_cut_off() {
    let scratch = Scratch::new();
    let lines = [
        "rm one; cat <<'' ".to_owned(),
        format!("rm one; x=abcdefgh; {}", "x=$x$x; ".repeat(60)),
        format!(
            "rm one; {}",
            (0..40)
                .map(|number| format!("test -e f && v{number}=1; "))
                .collect::<String>()
        ),
        format!(
            "rm one; x='a '; {} echo {}",
            "x=$x$x; ".repeat(16),
            "$x ".repeat(2000)
        ),
        "rm one; while true; do x=$x$x.; cd ..; done".to_owned(),
        format!("rm one; echo {}{}", "{".repeat(5000), "}".repeat(5000)),
        format!("cat <<E\n$(rm one)\n{}E", "$HOME\n".repeat(60_000)),
        format!("cat > one <<'E'\n{}E", "a line of text\n".repeat(100_000)),
    ];
    for line in lines {
        assert!(
            scratch.saved(&scratch.risk(&line)).contains("one"),
            "{line:.40}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_utf8_keep_their_bytes() {
    let scratch = Scratch::new();
    let path = scratch
        .project
        .join(doover::model::raw_path::from_bytes(b"src/bad\xff"));
    std::fs::write(&path, "").unwrap();
    for line in ["rm src/bad*", r"rm $'src/bad\xff'"] {
        assert_eq!(scratch.risk(line).targets[0].path, path, "{line}");
    }
}

#[test]
fn a_pipe_named_as_a_script_is_not_opened() {
    let scratch = Scratch::new();
    let made = std::process::Command::new("mkfifo")
        .arg(scratch.project.join("pipe.py"))
        .status();
    assert!(made.unwrap().success());
    scratch.check(&[(
        "sh pipe.py; ./pipe.py; python pipe.py; rm $(cat pipe.py); tar xf pipe.py",
        "project",
    )]);
}

#[test]
fn damaged_lines_never_panic_and_whatever_is_unknown_covers_a_project() {
    let scratch = Scratch::new();
    let splinters = [
        "'", "\"", "`", "$(", ")", "${", "}", "<<", "\\", "\n", "é", "\u{FDD0}", "\0", "[", "-",
        "$((", "%", "*", ":",
    ];
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut line: Vec<String> = Grammar::new(seed, Shell::Zsh)
            .line()
            .chars()
            .map(String::from)
            .collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..line.len());
            line[at] = if random.bool() {
                String::new()
            } else {
                splinters[random.usize(..splinters.len())].to_owned()
            };
        }
        let mut setting = scratch.situation();
        setting.glob_time = Some(std::time::Duration::from_millis(5));
        let risk = doover::risk::of_command(&line.concat(), &setting);
        assert!(
            risk.effect != Effect::Unknown || !risk.projects.is_empty(),
            "seed {seed}"
        );
        assert!(
            risk.targets.iter().all(|target| target.path.is_absolute()),
            "seed {seed}"
        );
    }
}
