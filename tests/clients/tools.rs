//! Tools that destroy without being a plain shell or file tool, from the hook to the undo.

use serde_json::{Value, json};

use crate::support::{Sandbox, has_program};

/// The hooks see `call`, while the tool does what `effect` does.
fn act(sandbox: &Sandbox, call: &Value, effect: &str) {
    sandbox.before(call);
    sandbox.sh(effect);
    sandbox.after(call, (0, 60_000));
}

fn actions(sandbox: &Sandbox) -> usize {
    sandbox.json("log").as_array().unwrap().len()
}

#[test]
fn an_unknown_tool_is_covered_for_the_command_or_paths_that_it_carries() {
    let patch = "*** Begin Patch\n*** Delete File: ../elsewhere/a.txt\n*** End Patch";
    for (tool, input) in [
        (
            "run_terminal",
            json!({"cmd": "rm a.txt", "cwd": "../elsewhere"}),
        ),
        ("Frobnicate", json!({"path": "../elsewhere/a.txt"})),
        ("Frobnicate", json!({"path": "../elsewhere"})),
        ("mcp__fs__write_file", json!({"path": "~/elsewhere/a.txt"})),
        ("Write", json!({"file_path": "~/elsewhere/a.txt"})),
        (
            "run_terminal",
            json!({"cmd": "rm a.txt", "cwd": "~/elsewhere"}),
        ),
        ("remove_all", json!({"targetPaths": ["x", "../elsewhere"]})),
        ("patcher", json!({"input": patch})),
        (
            "mcp__fs__move_file",
            json!({"source": "../elsewhere/a.txt", "destination": "b"}),
        ),
        (
            "mcp__term__execute",
            json!({"command": "rm ~/elsewhere/a.txt"}),
        ),
        ("PowerShell", json!({"command": "rm ~/elsewhere/a.txt"})),
        (
            "PowerShell",
            json!({"command": "Remove-Item -Recurse -Force ~/elsewhere"}),
        ),
    ] {
        let sandbox = Sandbox::new();
        let call = sandbox.call(tool, input);
        act(&sandbox, &call, "rm ~/elsewhere/a.txt");
        sandbox.run("undo 1");
        assert!(sandbox.has("../elsewhere/a.txt"), "{call}");
    }
}

#[test]
fn a_tool_that_only_reads_leaves_no_action() {
    let sandbox = Sandbox::new();
    for (tool, input) in [
        ("Read", json!({"file_path": "notes.txt"})),
        ("Glob", json!({"path": "/", "pattern": "*"})),
        ("list_directory", json!({"dir_path": "/"})),
        ("TodoWrite", json!({"todos": []})),
        ("Skill", json!({"skill": "unknown"})),
        ("ExitWorktree", json!({"action": "keep"})),
    ] {
        act(&sandbox, &sandbox.call(tool, input), "true");
    }
    assert_eq!(actions(&sandbox), 0);
}

#[test]
fn powershell_covers_the_project() {
    let sandbox = Sandbox::new();
    let input = json!({"command": "gci *.txt | % { $_.Delete() }"});
    act(&sandbox, &sandbox.call("PowerShell", input), "rm notes.txt");
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt"));
}

#[test]
fn a_worktree_that_the_client_removes_comes_back_with_its_branch() {
    if !has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    sandbox.sh(
        "git worktree add -q .claude/worktrees/w -b w; cd .claude/worktrees/w
        echo done > done; git add done; git commit -qm done; echo wip > docs/wip",
    );
    let mut call = sandbox.call("ExitWorktree", json!({"action": "remove"}));
    let checkout = call["cwd"].take();
    call["cwd"] = format!("{}/.claude/worktrees/w/docs", checkout.as_str().unwrap()).into();
    sandbox.before(&call);
    sandbox.sh("git worktree remove --force .claude/worktrees/w; git branch -qD w");
    call["cwd"] = checkout;
    sandbox.after(&call, (0, 60_000));
    sandbox.doover("undo");
    let state = sandbox.sh("cd .claude/worktrees/w; git log -1 --format=%s w; git status -s");
    assert_eq!(state, "done\n?? docs/wip\n");
}

#[test]
fn the_commands_inside_a_skill_are_covered() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p ~/.claude/skills/tidy
        printf 'Go!`x` Now: !`rm notes.txt`\\r\\n```!\\r\\nrm -r $ARGUMENTS\\r\\n```\\r\\n' > ~/.claude/skills/tidy/SKILL.md");
    let call = sandbox.call("Skill", json!({"skill": "tidy", "args": "../elsewhere"}));
    act(&sandbox, &call, "rm -r notes.txt ../elsewhere");
    assert_eq!(
        sandbox.json("show 1")["command"],
        "rm -r ../elsewhere\nrm notes.txt"
    );
    sandbox.doover("undo");
    assert!(sandbox.has("notes.txt") && sandbox.has("../elsewhere/deep/b.txt"));
}

#[test]
fn a_path_that_gemini_corrects_is_covered() {
    for (tool, given) in [
        ("replace", "util.py"),
        ("replace", "@util.py"),
        ("write_file", "@src/util.py"),
        ("write_file", "@/src/util.py"),
    ] {
        let sandbox = Sandbox::new();
        let payload = sandbox.call(tool, json!({"file_path": given})).to_string();
        sandbox.hook(&["pre", "--agent", "gemini"], payload.as_bytes());
        sandbox.sh("echo changed > src/util.py");
        sandbox.hook(&["post", "--agent", "gemini"], payload.as_bytes());
        sandbox.doover("undo 1");
        assert_eq!(sandbox.read("src/util.py").unwrap(), "def helper(): pass\n");
    }
}

#[test]
fn the_temporary_folder_of_claudes_sandbox_is_covered() {
    let mut sandbox = Sandbox::new();
    let base = sandbox.home.join("tmp").display().to_string();
    sandbox.set("TMPDIR", &base);
    sandbox.set("CLAUDE_CODE_TMPDIR", &base);
    let file = "$TMPDIR/claude-$(id -u)/draft";
    sandbox.sh(&format!("mkdir -p $(dirname {file}); echo mine > {file}"));
    act(
        &sandbox,
        &sandbox.shell_call("rm $TMPDIR/draft"),
        &format!("rm {file}"),
    );
    sandbox.doover("undo");
    assert_eq!(sandbox.sh(&format!("cat {file}")), "mine\n");
}
