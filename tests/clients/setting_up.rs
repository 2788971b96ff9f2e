//! `init` and `doctor` in the real binary, and the time that an installed hook gives itself.

use std::io::Read;
use std::process::Stdio;

use doover::clients::Agent;
use serde_json::Value;

use crate::support::Sandbox;

const CLAUDE_FILE: &str = "../.claude/settings.json";

fn before_hook(sandbox: &Sandbox) -> Value {
    let mut settings: Value = sandbox.read(CLAUDE_FILE).unwrap().parse().unwrap();
    settings["hooks"]["PreToolUse"][0]["hooks"][0].take()
}

#[test]
fn the_hooks_of_every_agent_pass_the_doctors_rehearsal() {
    let sandbox = Sandbox::new();
    for name in Agent::names() {
        sandbox.doover(&format!("init --agent {name}"));
    }
    let report = sandbox.exits(1, "doctor");
    assert!(report.contains("not trusted"), "{report}");
    let rehearsed = report.matches("the hooks in ").count();
    assert_eq!(rehearsed, Agent::ALL.len() - 1, "{report}");
}

#[test]
fn init_all_protects_each_installed_agent_although_one_file_is_broken() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/bin");
    let path = sandbox.env["PATH"].clone();
    let bin = sandbox.home.join("bin").display().to_string();
    sandbox.set("PATH", &bin);
    assert!(
        sandbox
            .exits(1, "init --all")
            .contains("no agent was found")
    );
    sandbox.set("PATH", &path);
    sandbox
        .sh("mkdir ~/.gemini ~/.qwen; echo '{oops' > ~/.gemini/settings.json; touch ~/bin/copilot");
    sandbox.set("PATH", &bin);

    sandbox.doover("init");
    let report = sandbox.doover("doctor");
    assert!(
        report.contains("run `doover init --agent qwen`"),
        "{report}"
    );
    let said = sandbox.exits(1, "init --all");
    assert!(said.contains("Gemini CLI: cannot parse"), "{said}");
    assert!(sandbox.has("../.qwen/settings.json") && sandbox.has("../.copilot/hooks/doover.json"));
    assert!(!sandbox.has("../.cursor"));
}

#[test]
fn the_timeout_follows_the_limit_for_named_targets() {
    let mut sandbox = Sandbox::new();
    sandbox.doover("init");
    assert_eq!(before_hook(&sandbox)["timeout"], 330);
    assert!(!sandbox.doover("doctor").contains("again"));
    sandbox.set("DOOVER_MAX_TARGET_MS", "600000");
    assert!(sandbox.doover("doctor").contains("run `doover init` again"));
    sandbox.doover("init");
    let hook = before_hook(&sandbox);
    assert_eq!(hook["timeout"], 630);
    assert!(hook["command"].as_str().unwrap().ends_with("--timeout 630"));
}

#[test]
fn a_hook_that_hangs_gives_up_by_itself() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&sandbox.binary);
    command.args(["hook", "pre", "--timeout", "1"]);
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut hook = command.spawn().unwrap();
    // Its input stays open and empty meanwhile.
    let mut said = String::new();
    let mut output = hook.stdout.take().unwrap();
    output.read_to_string(&mut said).unwrap();
    assert!(hook.wait().unwrap().success() && said.contains("was stopped"));
}

#[test]
fn the_hooks_name_a_package_managers_link_and_not_the_version_behind_it() {
    let sandbox = Sandbox::new();
    let binary = sandbox.binary.display();
    sandbox.sh(&format!(
        "mkdir ~/bin; ln -s {binary} ~/bin/doover; PATH=~/bin:$PATH doover init"
    ));
    let command = before_hook(&sandbox)["command"].to_string();
    assert!(command.contains(&format!("exec {}/bin/doover", sandbox.home.display())));
}
