//! Telling only copies from ordinary changes and from noise.

use serde_json::{Value, json};

use crate::support::{Sandbox, opaque};

/// The names of an action's changes that have this worth.
fn of_worth(sandbox: &Sandbox, id: i64, worth: &str) -> Vec<String> {
    let action = sandbox.json(&format!("show {id}"));
    let changes = action["changes"].as_array().unwrap().iter();
    let wanted = changes.filter(|change| change["worth"] == worth);
    wanted
        .map(|change| change["name"].as_str().unwrap().to_owned())
        .collect()
}

/// Runs the commands of each row in turn, and checks the only copies that the last one took.
fn assert_only_copies(rows: &[(&str, &[&str], &[&str])]) {
    for (by_hand, commands, wanted) in rows {
        let sandbox = Sandbox::with_git();
        sandbox.sh(by_hand);
        let last = commands
            .iter()
            .map(|command| sandbox.agent(command))
            .max()
            .unwrap();
        assert_eq!(
            of_worth(&sandbox, last, "only_copy"),
            *wanted,
            "{commands:?}"
        );
        let said = sandbox.said_in_full();
        assert_eq!(
            said.contains("only copy"),
            !wanted.is_empty(),
            "{commands:?}: {said}"
        );
    }
}

#[test]
fn what_git_cannot_return_is_an_only_copy() {
    needs!("git");
    assert_only_copies(&[
        (
            "",
            &["git clean -fdx"],
            &[".env", "data/photo.jpg", "notes.txt"],
        ),
        ("", &["rm -r docs"], &["docs/guide.md"]),
        ("", &["git reset --hard"], &["docs/guide.md", "src/util.py"]),
        ("", &["git restore ."], &["docs/guide.md"]),
        (
            "",
            &["git checkout -f topic"],
            &["docs/guide.md", "src/util.py"],
        ),
        ("", &[&opaque("git checkout -- docs")], &["docs/guide.md"]),
        ("", &[": > .env"], &[".env"]),
        ("", &["echo something else > notes.txt"], &["notes.txt"]),
        (
            "",
            &["mv notes.txt docs/", "rm docs/notes.txt"],
            &["docs/notes.txt"],
        ),
        (
            "",
            &["echo more >> notes.txt", "rm notes.txt"],
            &["notes.txt"],
        ),
        (
            "mkdir src/cache; echo mine > src/cache/lru.py",
            &["rm -r src/cache"],
            &["src/cache/lru.py"],
        ),
        (
            "mkdir many; seq 1 300 | (cd many; split -l1); git add many; git commit -qm m many; echo mine > many/x",
            &["rm -r many"],
            &["many/x"],
        ),
        (
            "git worktree add -q wt topic; echo mine > wt/wip",
            &["git worktree remove -f wt"],
            &["wt/wip"],
        ),
        ("", &["rm -rf .git"], &[".git"]),
    ]);
}

#[test]
fn tidying_takes_no_only_copy() {
    needs!("git");
    assert_only_copies(&[
        (
            "",
            &[
                "echo 1 > dbg.py",
                "echo 2 >> dbg.py",
                "mv dbg.py d.py",
                "rm d.py",
            ],
            &[],
        ),
        ("echo x > app.log", &["rm -rf node_modules app.log"], &[]),
        ("", &["git rm -q docs/faq.md"], &[]),
        ("", &["rm src/util.py"], &[]),
        ("", &["mv notes.txt docs/"], &[]),
        (
            "",
            &["sed -i.b s/notes/memo/ notes.txt", "rm notes.txt.b"],
            &[],
        ),
        (
            "",
            &["echo try >> src/app.py", "git checkout src/app.py"],
            &[],
        ),
        (
            "echo mine >> src/app.py",
            &[
                "echo 1 >> src/app.py",
                "git commit -qam 1",
                "echo 2 >> src/app.py",
                "git checkout src/app.py",
            ],
            &[],
        ),
        ("", &["git stash -u", "git stash pop"], &[]),
        ("", &["git stash", "git stash apply", "git stash drop"], &[]),
        (
            "",
            &["echo more >> docs/guide.md; git commit -qam more"],
            &[],
        ),
        ("", &["echo more >> docs/guide.md; git add docs"], &[]),
        (
            "git commit -qam all",
            &["git switch topic", "git switch main"],
            &[],
        ),
        ("git commit -qam all", &["git reset --hard HEAD~2"], &[]),
        (
            "git config core.autocrlf true; rm src/app.py; git checkout src/app.py",
            &["rm src/app.py"],
            &[],
        ),
        (
            "git worktree add -q wt topic",
            &["git worktree remove wt"],
            &[],
        ),
    ]);
}

#[test]
fn a_large_file_that_was_edited_in_place_is_an_only_copy_although_git_has_its_size() {
    needs!("git");
    let commit = "head -c 9000000 /dev/zero > big.db; touch -d '-1 minute' big.db; git add big.db; git commit -qm big";
    let edit = "echo x | dd of=big.db conv=notrunc status=none; touch -d '+1 minute' big.db";
    assert_only_copies(&[
        (commit, &["rm big.db"], &[]),
        (&format!("{commit}; {edit}"), &["rm big.db"], &["big.db"]),
    ]);
}

#[test]
fn a_dropped_stash_is_an_only_copy() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let id = sandbox.agent("git stash clear");
    assert_eq!(of_worth(&sandbox, id, "only_copy").len(), 2);
    assert!(
        sandbox
            .doover("status --line")
            .contains("2 only copies gone")
    );
    sandbox.doover("undo");
    assert!(!sandbox.doover("status --line").contains("gone"));
}

#[test]
fn what_another_session_or_a_person_wrote_is_not_this_sessions_own() {
    let sandbox = Sandbox::new();
    sandbox.agent_in("other", "echo 1 > theirs");
    sandbox.agent("echo 2 > edited; echo 3 > own");
    sandbox.sh("echo mine >> edited");
    let id = sandbox.agent("rm theirs edited own");
    assert_eq!(of_worth(&sandbox, id, "only_copy"), ["edited", "theirs"]);
}

#[test]
fn each_file_of_a_deleted_tree_is_judged_by_its_own_past_and_its_own_repository() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("mkdir -p tree/a tree/a.d tree/kept/deep");
    sandbox.sh("for name in a/1 a/3 a.d/1 a.txt kept/deep/1 z; do echo $name > tree/$name; done");
    sandbox.sh("git add tree/kept; git commit -qm kept tree/kept");
    sandbox.agent("echo own > tree/a/2; echo too > tree/a.d/2; echo also > tree/y");
    let id = sandbox.agent("rm -r tree");
    assert_eq!(
        of_worth(&sandbox, id, "only_copy"),
        ["tree/a/1", "tree/a/3", "tree/a.d/1", "tree/a.txt", "tree/z"]
    );
}

#[test]
fn the_person_gets_one_line_and_the_agent_the_command_that_returns_it() {
    let sandbox = Sandbox::new();
    let id = sandbox.agent("rm .env");
    let said: Value = serde_json::from_str(&sandbox.said_in_full()).unwrap();
    assert_eq!(
        said["systemMessage"],
        format!("doover: #{id} deleted the only copy of .env. `doover undo {id}` brings it back.")
    );
    let to_agent = said["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap();
    assert!(
        to_agent.contains(&format!("`doover undo {id}`")),
        "{to_agent}"
    );

    assert_eq!(
        sandbox.doover("status --line"),
        format!("doover: 1 only copy gone (doover undo {id})\n")
    );
    sandbox.sh("echo EMPTY= > .env");
    assert!(
        sandbox.doover("log").contains("[only copy gone]"),
        "another file took its name"
    );
    sandbox.doover("undo --force");
    assert_eq!(sandbox.json("status --line")["only_copies_gone"], 0);
}

#[test]
fn each_irreversible_command_is_announced_and_the_agent_learns_of_doover_at_its_start() {
    let sandbox = Sandbox::new();
    for pod in ["web-1", "web-2"] {
        let said = sandbox.before(&sandbox.shell_call(&format!("kubectl delete pod {pod}")));
        assert!(said.contains("undo cannot reach"), "{pod}: {said}");
    }
    let start = json!({ "session_id": "new", "cwd": sandbox.project });
    let said = sandbox.fire("SessionStart", &start, json!({ "source": "startup" }));
    assert!(
        said.contains("additionalContext")
            && said.contains("doover undo")
            && !said.contains("systemMessage"),
        "{said}"
    );
}

#[test]
fn noise_is_untracked_and_not_named_by_the_command() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("echo coverage >> .gitignore; mkdir coverage logs; echo a | tee app.log kept.log coverage/i.html logs/day.md; git add kept.log");
    let id = sandbox.agent(&opaque(
        "echo b | tee app.log kept.log coverage/i.html logs/day.md x.pyc",
    ));
    assert_eq!(
        of_worth(&sandbox, id, "noise"),
        ["app.log", "coverage/i.html", "x.pyc"]
    );
    let counts = &sandbox.json(&format!("show {id}"))["counts"];
    assert_eq!(
        [&counts["modified"], &counts["created"], &counts["noise"]],
        [2, 0, 3]
    );
    let patch = sandbox.doover(&format!("diff {id}"));
    assert!(
        !patch.contains("app.log") && patch.contains("# 3 more changes"),
        "{patch}"
    );
    assert!(
        sandbox
            .doover(&format!("diff {id} --noise"))
            .contains("app.log")
    );

    let id = sandbox.agent("rm -r app.log coverage");
    assert!(of_worth(&sandbox, id, "noise").is_empty());
}

#[test]
fn a_bare_undo_passes_over_noise_which_a_number_still_takes_back() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir .cache; echo 1 > .cache/state");
    sandbox.agent("rm notes.txt");
    let id = sandbox.agent(&opaque("echo 2 > .cache/state"));
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
    assert_eq!(sandbox.read(".cache/state").unwrap(), "2\n");
    sandbox.doover(&format!("undo {id}"));
    assert_eq!(sandbox.read(".cache/state").unwrap(), "1\n");
}

#[test]
fn a_log_that_went_on_blocks_neither_undo_nor_redo() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo started > app.log");
    let id = sandbox.agent(&opaque("echo formatted >> src/app.py; echo a >> app.log"));
    sandbox.doover(&format!("undo {id}"));
    sandbox.sh("echo b >> app.log");
    sandbox.doover("redo");
    sandbox.exits(3, &format!("undo {id} --path app.log"));
    sandbox.doover(&format!("undo {id}"));
    assert!(!sandbox.read("src/app.py").unwrap().contains("formatted"));
    assert_eq!(sandbox.read("app.log").unwrap(), "started\nb\n");
    assert_eq!(sandbox.json(&format!("show {id}"))["undone"], true);
}

#[test]
fn a_clean_is_undone_although_the_server_has_begun_a_new_log() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("rm -r node_modules; echo old > app.log");
    let id = sandbox.agent("git clean -fdx");
    sandbox.sh("echo new > app.log");
    sandbox.doover(&format!("undo {id}"));
    assert!(sandbox.has(".env"));
    assert_eq!(sandbox.read("app.log").unwrap(), "new\n");
}

#[test]
fn an_action_is_undone_once_all_its_parts_are_and_never_if_it_changed_nothing() {
    let sandbox = Sandbox::new();
    let id = sandbox.agent("rm notes.txt docs/faq.md");
    let call = sandbox.shell_call("git push --force");
    sandbox.before(&call);
    sandbox.after(&call, (0, 1));
    sandbox.doover(&format!("undo {id} --path notes.txt"));
    assert!(sandbox.doover("log").contains("[partly undone]"));
    sandbox.doover(&format!("undo {id} --path docs/faq.md"));
    assert!(!sandbox.doover("log").contains("partly"));
    assert_eq!(sandbox.json(&format!("show {id}"))["undone"], true);

    sandbox.agent("rm .env");
    sandbox.run(&format!("undo --since {}", id + 1));
    assert_eq!(sandbox.json(&format!("show {}", id + 1))["undone"], false);
}

#[test]
fn a_conflict_with_the_agents_own_build_names_the_build() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("echo dist >> .gitignore; mkdir dist; echo old > dist/app.js");
    let id = sandbox.agent("rm -rf dist");
    let build = sandbox.agent(&opaque("mkdir dist; echo new > dist/app.js"));
    let said = sandbox.exits(3, &format!("undo {id}"));
    assert!(
        said.contains(&format!("changed later by #{build}")) && !said.contains("outside"),
        "{said}"
    );
}

#[test]
fn a_commit_changes_no_file_and_its_diff_names_it() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    let id = sandbox.agent("git commit -qam 'Say more'");
    assert_eq!(sandbox.json("log --path docs/guide.md"), json!([]));
    let short = sandbox.sh("git rev-parse --short HEAD");
    sandbox.sh("git commit -qm later --allow-empty");
    let patch = sandbox.doover(&format!("diff {id}"));
    assert!(
        patch.contains(&format!(" three -> {} Say more", short.trim())),
        "{patch}"
    );
    assert_eq!(patch.lines().count(), 1, "{patch}");
}

#[test]
fn what_a_command_made_beside_a_running_server_is_still_the_sessions_own() {
    let sandbox = Sandbox::new();
    let server = sandbox.call(
        "Bash",
        json!({ "command": "./serve", "run_in_background": true }),
    );
    sandbox.before(&server);
    sandbox.fire(
        "PostToolUse",
        &server,
        json!({ "tool_response": { "backgroundTaskId": "b1" } }),
    );
    sandbox.agent(&opaque("echo generated > migration.py"));
    let id = sandbox.agent("rm migration.py");
    assert!(of_worth(&sandbox, id, "only_copy").is_empty());
}

#[test]
fn the_status_line_judges_very_many_only_copies_by_a_sample() {
    let sandbox = Sandbox::with_git();
    sandbox.sh("for half in a b; do mkdir -p raw/$half; for n in $(seq 400); do echo $half$n > raw/$half/$n; done; done");
    let id = sandbox.agent("rm -r raw");
    let gone = || {
        sandbox.json("status --line")["only_copies_gone"]
            .as_u64()
            .unwrap()
    };
    assert!(
        sandbox
            .doover("status --line")
            .contains("about 800 only copies")
    );
    sandbox.doover(&format!("undo {id} --path raw/a"));
    assert!((380..420).contains(&gone()));
    assert!(sandbox.doover("log").contains("only copy gone"));
    sandbox.doover(&format!("undo {id}"));
    assert_eq!(gone(), 0);
    assert!(!sandbox.doover("log").contains("only copy gone"));
}

#[test]
fn the_status_line_knows_a_project_that_was_only_reached_from_elsewhere() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir -p ~/{reached,untouched}/.git; echo mine > ~/reached/file");
    sandbox.agent("rm ~/reached/file");
    let home = std::path::PathBuf::from(sandbox.sh("echo ~").trim_end());
    sandbox.project = home.join("reached");
    assert_eq!(sandbox.json("status --line")["newest"], 1);
    sandbox.project = home.join("untouched");
    assert!(sandbox.doover("status --line").contains("nothing recorded"));
}
