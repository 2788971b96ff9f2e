use std::fs;
use std::process::Command;
use std::time::Duration;

use doover::clients::{Agent, Installation, Scope, SettingsFault, inspect};

use crate::installing::{Machine, OTHER_DOOVER, USER_FILE, settings};

fn inspected(machine: &Machine, agent: Agent) -> Installation {
    inspect(agent, &machine.places, Duration::from_secs(5))
}

fn installed() -> Machine {
    let machine = Machine::new();
    machine.install(Agent::Claude, Scope::User);
    machine
}

/// The one fault, with its remedy.
fn fault(machine: &Machine, agent: Agent) -> String {
    match &inspected(machine, agent).faults[..] {
        [fault] => {
            format!("{fault}. {}", fault.remedy()).replace(machine.path("").to_str().unwrap(), "")
        }
        faults => panic!("{faults:?}"),
    }
}

#[test]
fn a_sound_installation_has_no_faults_and_its_commands_run() {
    assert_eq!(
        inspected(&Machine::new(), Agent::Claude),
        Installation::default()
    );
    let mut machine = installed();
    machine.places.project = machine.places.home.clone();
    let found = inspected(&machine, Agent::Claude);
    assert_eq!(
        (found.files, found.binary, found.faults),
        (vec![machine.path(USER_FILE)], Some(machine.binary), vec![])
    );
    for (argv, expected) in [
        (found.pre_command.unwrap(), "hook pre\n"),
        (found.post_command.unwrap(), "hook post\n"),
    ] {
        assert_eq!(
            Command::new(&argv[0])
                .args(&argv[1..])
                .output()
                .unwrap()
                .stdout,
            expected.as_bytes()
        );
    }
}

#[test]
fn a_binary_that_has_gone_is_found() {
    let machine = installed();
    fs::remove_file(&machine.binary).unwrap();
    assert!(
        fault(&machine, Agent::Claude).ends_with(
            "missing or not executable. To point them at this binary, run `doover init`."
        )
    );
}

#[test]
fn a_second_installation_is_found() {
    let machine = installed();
    assert!(machine.install(Agent::Claude, Scope::Project).notes[0].contains("also runs doover"));
    assert_eq!(
        fault(&machine, Agent::Claude),
        "the hooks are installed twice, in home/.claude/settings.json and project/.claude/settings.json. To keep one set, run `doover init --project --remove`."
    );
}

#[test]
fn the_nearest_file_decides_whether_hooks_are_off() {
    let machine = installed();
    machine.put(
        "project/.claude/settings.json",
        r#"{"disableAllHooks": true}"#,
    );
    assert!(
        fault(&machine, Agent::Claude)
            .starts_with("`disableAllHooks` in project/.claude/settings.json")
    );
    machine.put(
        "project/.claude/settings.local.json",
        r#"{"disableAllHooks": false}"#,
    );
    assert_eq!(inspected(&machine, Agent::Claude).faults, []);
}

#[test]
fn a_short_timeout_and_a_missing_event_are_found() {
    let machine = Machine::new();
    let edit = machine.install(Agent::Gemini, Scope::User);
    machine.put(&edit.path, edit.after.replace("19500", "20"));
    assert!(fault(&machine, Agent::Gemini).starts_with("the client stops the hook after 20ms"));
    let mut settings = settings(&edit);
    settings["hooks"]["AfterTool"].take();
    machine.put(&edit.path, settings.to_string());
    assert_eq!(
        fault(&machine, Agent::Gemini),
        "no hook is installed for AfterTool. To complete the set, run `doover init --agent gemini`."
    );
}

#[test]
fn the_other_doover_is_not_an_installation() {
    let machine = Machine::new();
    machine.put(USER_FILE, OTHER_DOOVER);
    assert!(inspected(&machine, Agent::Claude).files.is_empty());
    assert!(
        fault(&machine, Agent::Claude)
            .ends_with("other doover (0.2). To be rid of them, run `doover init`.")
    );
}

#[test]
fn a_broken_file_is_named_with_its_line() {
    let machine = installed();
    machine.put("project/.claude/settings.local.json", "{\n  oops");
    assert!(
        fault(&machine, Agent::Claude)
            .starts_with("cannot parse project/.claude/settings.local.json at line 2")
    );
}

#[test]
fn codex_hooks_are_faulty_until_each_is_trusted() {
    let machine = Machine::new();
    let file = machine.install(Agent::Codex, Scope::User).path;
    let trust = |event| {
        format!(
            "[hooks.state.\"{}:{event}:0:0\"]\ntrusted_hash = \"sha256:0\"\n",
            file.display()
        )
    };
    let most = [
        "session_start",
        "user_prompt_submit",
        "post_tool_use",
        "session_end",
    ]
    .map(trust)
    .concat();
    machine.put("home/.codex/config.toml", &most);
    assert_eq!(
        inspected(&machine, Agent::Codex).faults,
        [SettingsFault::NotTrusted {
            events: vec!["PreToolUse"]
        }]
    );
    machine.put("home/.codex/config.toml", most + &trust("pre_tool_use"));
    assert_eq!(inspected(&machine, Agent::Codex).faults, []);
}
