//! Resources outside the file system, through the worked examples of the manual.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::Sandbox;
use crate::support::forem::Forem;

fn blog() -> Option<(Sandbox, Forem)> {
    let mut sandbox = Sandbox::new();
    Forem::start(&mut sandbox).map(|forem| (sandbox, forem))
}

#[test]
fn an_mcp_write_without_a_rule_is_flagged_and_a_read_is_not() {
    let sandbox = Sandbox::new();
    for tool in ["mcp__blog__get_article", "mcp__blog__update_article"] {
        let call = sandbox.call(
            tool,
            json!({ "id": 7, "body_markdown": "word ".repeat(500) }),
        );
        sandbox.before(&call);
        sandbox.after(&call, (0, 1));
    }
    let log = sandbox.json("log");
    assert_eq!(
        [0, 1].map(|at| log[at]["beyond_undo"].as_array().unwrap().len()),
        [1, 0]
    );
    let shown = log[0]["command"].as_str().unwrap();
    assert!(shown.contains("\"id\": 7") && shown.len() < 150, "{shown}");
}

#[test]
fn an_article_is_undone_and_redone_like_a_file() {
    let Some((sandbox, forem)) = blog() else {
        return;
    };
    forem.agent_sets(&sandbox, "title", "Clickbait");
    let requests = forem.requests();
    assert!(
        sandbox
            .doover("diff 1")
            .contains("+  \"title\": \"Clickbait\"")
    );
    assert_eq!(sandbox.json("show 1")["beyond_undo"], json!([]));
    assert_eq!(forem.requests(), requests, "looking does not call out");
    assert!(
        sandbox
            .doover("undo 1 --dry-run")
            .contains("no conditional write")
    );
    sandbox.doover("undo 1");
    assert_eq!(forem.get("title"), "On rivers");
    sandbox.doover("redo");
    assert_eq!(forem.get("title"), "Clickbait");
}

#[test]
fn a_later_manual_edit_is_a_conflict_that_merges_by_field() {
    let Some((sandbox, forem)) = blog() else {
        return;
    };
    forem.agent_sets(&sandbox, "title", "Clickbait");
    let stale = sandbox.json("undo 1 --dry-run")["fingerprint"].clone();
    forem.set("body_markdown", "A better body.");
    assert!(
        sandbox
            .exits(3, "undo 1")
            .contains("outside doover; merges cleanly")
    );
    sandbox.exits(3, &format!("undo 1 --merge --expect {stale}"));
    sandbox.doover("undo 1 --merge");
    assert_eq!(
        [forem.get("title"), forem.get("body_markdown")],
        ["On rivers", "A better body."]
    );
}

#[test]
fn a_second_tool_call_is_named_and_both_can_go_as_one() {
    let Some((sandbox, forem)) = blog() else {
        return;
    };
    forem.agent_sets(&sandbox, "title", "One");
    forem.agent_sets(&sandbox, "title", "Two");
    assert!(
        sandbox
            .exits(3, "undo 1 --merge")
            .contains("changed later by #2")
    );
    sandbox.doover("undo 1 2");
    assert_eq!(forem.get("title"), "On rivers");
}

#[test]
fn a_write_that_lands_after_the_plan_is_kept() {
    let Some((sandbox, forem)) = blog() else {
        return;
    };
    forem.agent_sets(&sandbox, "title", "Clickbait");
    forem.set_after_requests(1, "title", "Concurrent");
    assert!(sandbox.exits(4, "undo 1").contains("was left as it is"));
    assert_eq!(forem.get("title"), "Concurrent");

    forem.set("title", "Clickbait");
    forem.set_after_requests(2, "body_markdown", "Slipped in.");
    assert!(
        sandbox
            .doover("undo 1")
            .contains("differs from what was written")
    );
    assert_eq!(
        [forem.get("title"), forem.get("body_markdown")],
        ["On rivers", "Slipped in."]
    );
}

#[test]
fn a_service_that_is_down_is_a_gap_and_never_an_empty_state() {
    let Some((sandbox, forem)) = blog() else {
        return;
    };
    forem.agent_sets(&sandbox, "title", "Clickbait");
    forem.set_down(true);
    assert!(sandbox.exits(4, "undo 1 --force").contains("503"));
    forem.agent_sets(&sandbox, "title", "Unseen");
    let said = sandbox.said();
    assert!(
        said.contains("read program failed") && said.contains("503"),
        "{said}"
    );
    forem.set_down(false);
    sandbox.exits(4, "undo 2");
    assert_eq!(forem.get("title"), "Unseen");
}

#[test]
fn a_saved_state_outlives_a_read_that_fails_after_the_command() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        r#"mkdir -p ~/.doover/registry.d; echo before > ~/.doover/remote
cat > ~/.doover/registry.d/mine.yaml <<'END'
rules:
  - id: mine.setting
    match: {command: settings, subcommand: set}
    resource:
      key: {operand: 0}
      read: [sh, -c, "if test -e ../down; then echo service is down >&2; exit 1; fi; cat ../remote"]
      write: [sh, -c, "cat > ../remote"]
END"#,
    );
    let remote = || sandbox.sh("cat ~/.doover/remote");
    let call = sandbox.shell_call("settings set colour red");
    sandbox.before(&call);
    sandbox.sh("echo after > ~/.doover/remote; touch ~/.doover/down");
    sandbox.after(&call, (0, 1));
    assert!(sandbox.doover("show 1").contains("service is down"));
    sandbox.doover("undo 1 --to ../copy");
    assert_eq!(sandbox.sh("cat ../copy/*"), "before\n");
    assert!(sandbox.exits(4, "undo --force").contains("service is down"));

    sandbox.sh("rm ~/.doover/down");
    let said = sandbox.exits(3, "undo");
    assert!(
        said.contains("could not be read after the command"),
        "{said}"
    );
    sandbox.doover("undo --force");
    assert_eq!(remote(), "before\n");
    sandbox.doover("redo");
    assert_eq!(remote(), "after\n");
}

#[test]
fn a_crontab_comes_back() {
    let mut sandbox = Sandbox::new();
    sandbox.install_example(&["crontab.yaml", "crontab.sh"]);
    sandbox.sh("mkdir ~/bin; echo '0 3 * * * backup' > ~/.doover/table");
    let stand_in = "#!/bin/sh\nt=~/.doover/table\ncase $1 in -l) cat $t 2>/dev/null || { echo 'no crontab for dev' >&2; exit 1; };; -r) rm $t;; -) cat > $t;; esac\n";
    std::fs::write(sandbox.home.join("bin/crontab"), stand_in).unwrap();
    std::fs::set_permissions(
        sandbox.home.join("bin/crontab"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    sandbox.set(
        "PATH",
        &format!("{}/bin:{}", sandbox.home.display(), sandbox.env["PATH"]),
    );
    sandbox.agent("crontab -r");
    sandbox.doover("undo");
    assert_eq!(sandbox.sh("crontab -l"), "0 3 * * * backup\n");
}

#[test]
fn keys_stay_text_and_reads_have_limits() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MAX_SNAPSHOT_MS", "1000");
    let rule = |tool: &str, read: &str| {
        format!(
            "  - {{id: {tool}, match: {{tool: mcp__x__{tool}}}, effect: destructive, resource: {{key: id, read: {read}, write: [cat]}}}}\n"
        )
    };
    let rules = [
        rule("echo", "[echo, '{key}']"),
        rule("slow", "[sleep, '60']"),
        rule("endless", "['yes']"),
    ]
    .concat();
    sandbox.sh("mkdir -p ~/.doover/registry.d");
    std::fs::write(
        sandbox.store().join("registry.d/x.yaml"),
        format!("rules:\n{rules}"),
    )
    .unwrap();
    let gaps = ["echo", "slow", "endless"].map(|tool| {
        let call = sandbox.call(
            &format!("mcp__x__{tool}"),
            json!({ "id": "$(touch ~/ran); touch ~/ran" }),
        );
        sandbox.before(&call);
        sandbox.after(&call, (0, 1));
        sandbox.json("log -n 1")[0]["gaps"].to_string()
    });
    assert_eq!(gaps[0], "[]");
    assert!(gaps[1].contains("sleep did not finish within"), "{gaps:?}");
    assert!(gaps[2].contains("it printed more than 4.0 MiB"), "{gaps:?}");
    assert!(!sandbox.has("../ran"));
}

/// The hooks see the command, which is never run.
fn only_shown(sandbox: &Sandbox, command: &str) -> i64 {
    let call = sandbox.shell_call(command);
    sandbox.before(&call);
    sandbox.after(&call, (0, 1));
    sandbox.last_id()
}

#[test]
fn an_action_beyond_undo_is_never_called_undone() {
    let sandbox = Sandbox::new();
    let first = sandbox.agent("rm notes.txt");
    let remote = only_shown(&sandbox, "kubectl delete namespace shop");
    for request in [format!("undo {remote} --dry-run"), format!("undo {remote}")] {
        assert!(
            sandbox
                .exits(4, &request)
                .contains("cannot reach all of #2")
        );
    }
    sandbox.doover(&format!("undo --since {first} --to ../copies"));
    let said = sandbox.exits(4, &format!("undo --since {first}"));
    assert!(
        said.contains("1 change made, and the rest is beyond undo"),
        "{said}"
    );
    assert!(sandbox.has("notes.txt"));
    sandbox.doover("redo");
    sandbox.doover(&format!("undo --since {first} --path notes.txt"));
}

#[test]
fn nothing_to_do_after_an_opaque_command_says_what_was_watched() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm -f missing");
    sandbox.agent("./nothing");
    sandbox.agent("ls");
    assert!(!sandbox.doover("undo 1").contains("watched"));
    for (status, request) in [(0, "undo 2"), (0, "undo --since 1"), (1, "undo")] {
        let said = sandbox.exits(status, request);
        assert!(said.contains("#2 could have written anywhere"), "{said}");
        assert!(said.contains(sandbox.project.to_str().unwrap()), "{said}");
    }
}
