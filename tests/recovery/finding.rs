//! Finding an action by its content, its time or its prompt, and reading what it did.

use serde_json::Value;

use crate::support::Sandbox;

fn ids(actions: &Value) -> Vec<i64> {
    let actions = actions.as_array().unwrap();
    actions
        .iter()
        .map(|action| action["id"].as_i64().unwrap())
        .collect()
}

#[test]
fn search_lists_the_actions_that_added_or_removed_a_text() {
    let sandbox = Sandbox::new();
    let added = sandbox.agent("echo 'def prorated_refund(): pass' >> src/app.py");
    sandbox.agent("echo more >> src/app.py");
    sandbox.agent("mv src/app.py src/main.py");
    let removed = sandbox.agent("rm -r src");

    let found = sandbox.json("log --search prorated_refund");
    assert_eq!(ids(&found), [removed, added]);
    let first = &found[0]["matches"][0];
    assert_eq!(first["name"], "src/main.py");
    assert_eq!(first["change"], "removed");
    assert_eq!(first["line"], 41);
    assert_eq!(ids(&sandbox.json("log --search prorated -n 1")), [removed]);
    assert_eq!(
        ids(&sandbox.json("log --search prorated --path src/app.py")).last(),
        Some(&added)
    );
    assert!(ids(&sandbox.json("log --search Prorated")).is_empty());
    let text = sandbox.doover("log --search prorated");
    assert!(
        text.contains("removed src/main.py:41  def prorated_refund(): pass"),
        "{text}"
    );
    assert!(sandbox.exits(1, "log --search ''").contains("empty"));
}

#[test]
fn search_reads_binary_and_large_files_and_shows_no_control_characters() {
    let sandbox = Sandbox::new();
    sandbox.sh("{ head -c 9000000 /dev/zero; printf 'Ada \\033[2JLovelace'; } > big.bin");
    let id = sandbox.agent("rm big.bin");
    assert_eq!(ids(&sandbox.json("log --search lovelace")), [id]);
    assert!(!sandbox.doover("log --search lovelace").contains('\x1b'));
}

#[test]
fn cat_gives_a_file_as_it_was_around_any_action() {
    let sandbox = Sandbox::new();
    let photo = std::fs::read(sandbox.project.join("data/photo.jpg")).unwrap();
    let first = sandbox.agent("rm data/photo.jpg");
    let second = sandbox.agent("echo new > notes.txt");

    assert_eq!(
        sandbox.run(&format!("cat {first} data/photo.jpg")).stdout,
        photo
    );
    assert_eq!(
        sandbox.doover(&format!("cat {second} notes.txt")),
        "my notes\n"
    );
    assert_eq!(
        sandbox.doover(&format!("cat {second} notes.txt --after")),
        "new\n"
    );
    assert_eq!(
        sandbox.doover(&format!("cat {first} notes.txt --after")),
        "my notes\n"
    );
    assert_eq!(sandbox.doover(&format!("cat {first} docs/faq.md")), "faq\n");

    sandbox.sh("echo mine > docs/faq.md");
    let refused = [
        ("docs/faq.md", "not on record"),
        ("data/photo.jpg --after", "there was no"),
        ("docs", "not a file"),
    ];
    for (path, reason) in refused {
        let said = sandbox.exits(1, &format!("cat {first} {path}"));
        assert!(said.contains(reason), "{path}: {said}");
    }
}

#[test]
fn a_time_stands_for_the_actions_from_then_on() {
    let sandbox = Sandbox::new();
    let early = sandbox.agent("rm notes.txt");
    let middle = sandbox.agent("rm docs/faq.md");
    let late = sandbox.agent("rm docs/guide.md");
    let time = sandbox.json(&format!("show {middle}"))["started"].clone();

    assert_eq!(
        ids(&sandbox.json(&format!("log --since {time}"))),
        [late, middle]
    );
    assert_eq!(ids(&sandbox.json(&format!("log --since {late}"))), [late]);
    assert_eq!(ids(&sandbox.json("log --since 20m")), [late, middle, early]);
    assert_eq!(sandbox.json(&format!("show {time}"))["id"], middle);
    assert_eq!(sandbox.doover(&format!("cat {time} docs/faq.md")), "faq\n");
    let patch = sandbox.doover(&format!("diff --since {time}"));
    assert!(
        patch.contains("-faq") && patch.contains("-guide") && !patch.contains("notes"),
        "{patch}"
    );

    assert!(
        sandbox
            .exits(1, "undo --since 2999-01-01")
            .contains("since")
    );
    assert!(sandbox.exits(2, "undo --since soon").contains("14:30"));
    sandbox.doover(&format!("undo --since {time}"));
    assert!(
        sandbox.has("docs/faq.md") && sandbox.has("docs/guide.md") && !sandbox.has("notes.txt")
    );
}

#[test]
fn a_prompt_is_shown_as_its_net_change_and_taken_back_as_one() {
    let sandbox = Sandbox::new();
    sandbox.prompt("first");
    sandbox.agent("echo kept > kept.txt");
    let before = sandbox.tree();
    sandbox.prompt("second");
    let member = sandbox.agent("echo a > new.txt; echo x > scratch");
    sandbox.agent("echo b > new.txt; rm scratch; rm notes.txt");

    let patch = sandbox.doover(&format!("diff --prompt {member}"));
    assert!(
        patch.contains("+b") && patch.contains("-my notes"),
        "{patch}"
    );
    assert!(
        !patch.contains("+a") && !patch.contains("scratch") && !patch.contains("kept"),
        "{patch}"
    );
    let patch = sandbox.doover("diff --session session-1 kept.txt");
    assert!(
        patch.contains("+kept") && !patch.contains("new.txt"),
        "{patch}"
    );

    sandbox.doover(&format!("undo --prompt {member}"));
    sandbox.assert_tree(&before, "after undoing the prompt");
}

#[test]
fn a_net_change_leaves_out_what_others_wrote_in_between() {
    let sandbox = Sandbox::new();
    let first = sandbox.agent("sed -i.b 's/^line 3$/one/' src/app.py; rm src/app.py.b");
    sandbox.agent_in("other", "echo theirs >> src/app.py");
    sandbox.agent("sed -i.b 's/^line 20$/two/' src/app.py; rm src/app.py.b");
    let patch = sandbox.doover("diff --session session-1");
    assert!(
        patch.contains("+one") && patch.contains("+two") && !patch.contains("theirs"),
        "{patch}"
    );
    assert!(
        sandbox
            .exits(1, &format!("diff --prompt {first}"))
            .contains("no prompt is on record")
    );
}

#[test]
fn the_log_is_grouped_by_prompt_and_names_project_and_session() {
    let sandbox = Sandbox::new();
    sandbox.prompt("tidy up");
    sandbox.agent("rm notes.txt");
    sandbox.agent("rm docs/faq.md");
    sandbox.prompt("#7 is next");
    sandbox.agent("ls");
    let log = sandbox.doover("log");
    let starts = [
        "Prompt: #7 is next  (claude in ~/project, session session-1)",
        "#3 ",
        "",
        "Prompt: tidy up ",
        "#2 ",
        "#1 ",
    ];
    assert_eq!(log.lines().count(), starts.len(), "{log}");
    for (line, start) in log.lines().zip(starts) {
        assert!(line.starts_with(start), "{log}");
    }
}
