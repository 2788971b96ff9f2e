//! The command line's own behaviour: output, exit statuses, `init`, `doctor`, `explain` and `run`.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Sandbox, text_of};

#[test]
fn names_commands_and_content_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.sh("printf 'a\\033]0;x\\007b\\n' > $'evil\\033[2J.txt'");
    sandbox.prompt("\x1b[2J");
    sandbox.agent("echo new | tee evil*.txt # \x1b]0;x\x07 \u{202e} \u{9b}");
    sandbox.doover("pin 1 --note '\x1b[1m'");
    for line in [
        "log",
        "show 1",
        "undo 1 --dry-run",
        "log --json",
        "diff 1 --json",
        "explain -- rm evil*",
        "undo --path '\x1b'",
    ] {
        assert!(
            !text_of(&sandbox.run(line)).contains(['\x1b', '\x07', '\u{202e}', '\u{9b}']),
            "{line}"
        );
    }
    assert!(
        sandbox.json("log")[0]["command"]
            .as_str()
            .unwrap()
            .contains('\u{202e}')
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.sh("seq 100000 > long");
    sandbox.agent("rm long");
    for line in [
        "diff 1",
        "log",
        "man",
        "licenses",
        "completions bash",
        "undo 1",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox
            .command(&sandbox.binary)
            .args(line.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), text_of(&output)),
            (Some(0), String::new()),
            "{line}"
        );
    }
}

#[test]
fn a_piped_diff_is_a_patch() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.agent("git reset -q --hard HEAD~1; rm -r docs notes.txt; echo new > src/new.py; chmod +x src/app.py; ln -sfn docs link");
    sandbox.sh("echo later >> src/new.py");
    assert!(
        sandbox.doover("diff 1 src").contains("+later")
            && !sandbox.doover("diff 1 --after").contains("+later")
    );
    assert!(!sandbox.doover("diff 1 src").contains("docs/"));
    sandbox.sh("doover diff 1 > ~/patch; git apply -R ~/patch");
    assert_eq!(
        sandbox
            .doover("diff 1 docs notes.txt link src/new.py src/app.py")
            .lines()
            .filter(|line| !line.starts_with('#'))
            .count(),
        0
    );
}

#[test]
fn every_report_has_json_and_errors_say_what_to_do() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    for line in [
        "init",
        "doctor",
        "log",
        "show 1",
        "diff 1",
        "undo",
        "redo",
        "pin 1",
        "unpin 1",
        "status",
        "gc",
        "explain -- ls",
        "forget 1",
    ] {
        let report = sandbox.json(line);
        assert!(
            report.get("error").is_none() && (report.is_object() || report.is_array()),
            "{line}: {report}"
        );
    }
    assert!(
        sandbox.json("show 99")["error"]
            .as_str()
            .unwrap()
            .contains("doover log")
    );
    assert!(sandbox.exits(2, "undo notes.txt").contains("--path"));
    assert!(
        sandbox.doover("").contains('#'),
        "without a terminal, bare doover prints the log"
    );
}

#[test]
fn explain_says_what_would_be_saved_and_runs_nothing() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("explain -- 'rm -r docs; touch made'");
    assert_eq!(
        (&report["effect"], &report["fallback"]),
        (&json!("destructive"), &json!(false))
    );
    assert_eq!(
        report["paths"],
        json!([sandbox.project.join("docs"), sandbox.project.join("made")])
    );
    assert!(sandbox.doover("explain -- rm -r docs").contains("rule rm"));
    assert_eq!(sandbox.json("explain -- ./deploy.sh")["fallback"], true);
    assert!(sandbox.has("docs") && !sandbox.has("made"));
}

#[test]
fn run_records_a_command_and_passes_on_its_streams_and_status() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.sh(
            "echo in | doover run -c 'cat; echo err >&2; rm notes.txt; exit 7' 2>&1 || echo $?"
        ),
        "in\nerr\ndoover: #1 deleted the only copy of notes.txt. `doover undo 1` brings it back.\n7\n"
    );
    sandbox.doover("run --agent aider -- rm -r docs 'no such; file' -f");
    sandbox.exits(127, "run -- no-such-program");
    sandbox.exits(143, "run -c 'kill $$'");
    assert_eq!(
        [
            sandbox.json("show 1")["status"].clone(),
            sandbox.json("show 2")["agent"].clone()
        ],
        [json!(7), json!("aider")]
    );
    sandbox.doover("undo 1 2");
    assert!(sandbox.has("notes.txt") && sandbox.has("docs/faq.md"));
}

#[test]
fn init_adds_itself_once_and_takes_itself_out() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/config; echo '{\"z\": 1, \"a\": 2}' > ~/config/settings.json");
    sandbox.set(
        "CLAUDE_CONFIG_DIR",
        sandbox.home.join("config").to_str().unwrap(),
    );
    let settings = || sandbox.read("../config/settings.json").unwrap();
    let original = settings();
    assert!(sandbox.doover("init --dry-run").contains("hook pre"));
    assert_eq!(settings(), original);
    assert_eq!(
        [(); 2].map(|()| sandbox.json("init")["changes"].clone()),
        [true, false]
    );
    assert!(settings().contains(sandbox.binary.to_str().unwrap()));
    sandbox.doover("init --remove");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&settings())
            .unwrap()
            .to_string(),
        r#"{"z":1,"a":2}"#
    );
    sandbox.doover("init --project");
    assert!(sandbox.has(".claude/settings.json"));
}

#[test]
fn doctor_rehearses_a_recovery_and_names_what_is_wrong() {
    let mut sandbox = Sandbox::new();
    assert!(sandbox.exits(1, "doctor").contains("doover init"));
    for agent in ["claude", "gemini"] {
        sandbox.doover(&format!("init --agent {agent}"));
    }
    let report = sandbox.doover("doctor");
    assert!(
        report.matches(" ms, and undo brought it back").count() == 2
            && report.contains("no event has been received"),
        "{report}"
    );

    sandbox.sh("mkdir ~/bin ~/.doover/registry.d; cp /bin/sh ~/bin/doover; printf 'rules:\\n  - id: x\\n    effect: nope\\n' > ~/.doover/registry.d/bad.yaml");
    sandbox.set(
        "PATH",
        &format!("{}/bin:{}", sandbox.home.display(), sandbox.env["PATH"]),
    );
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    sandbox.set("DOOVER_MAX_SNAPSHOT_MS", "90000");
    let report = sandbox.exits(1, "doctor");
    for finding in ["bin/doover", "bad.yaml", "nearly full", "timeout"] {
        assert!(report.contains(finding), "{finding} is not in:\n{report}");
    }
    sandbox.sh("chmod 500 ~/.doover");
    assert!(sandbox.exits(1, "doctor").contains("writable"));
}
