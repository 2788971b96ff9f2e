use std::fs;
use std::process::Command;
use std::time::Duration;

use doover::clients::{Agent, Installation, Scope, SettingsFault, inspect};

use serde_json::json;

use crate::installing::{Machine, OTHER_DOOVER, USER_FILE, settings};
use crate::named;

fn inspected(machine: &Machine, agent: Agent) -> Installation {
    inspect(
        agent,
        &machine.places,
        &machine.launcher(),
        Duration::from_secs(5),
    )
}

fn installed() -> Machine {
    let machine = Machine::new();
    machine.install(named("claude"), Scope::User);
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
        inspected(&Machine::new(), named("claude")),
        Installation::default()
    );
    let mut machine = installed();
    machine.places.project = machine.places.home.clone();
    let found = inspected(&machine, named("claude"));
    assert_eq!(
        (found.files, found.faults),
        (vec![machine.path(USER_FILE)], vec![])
    );
    for (argv, expected) in [
        (found.pre_command.unwrap(), "hook pre --timeout 320\n"),
        (found.post_command.unwrap(), "hook post --timeout 320\n"),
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
        fault(&machine, named("claude")).ends_with(
            "missing or not executable. To point them at this binary, run `doover init`."
        )
    );
}

#[test]
fn a_second_installation_is_found() {
    let machine = installed();
    assert!(machine.install(named("claude"), Scope::Project).notes[0].contains("also runs doover"));
    assert_eq!(
        fault(&machine, named("claude")),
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
        fault(&machine, named("claude"))
            .starts_with("`disableAllHooks` in project/.claude/settings.json")
    );
    machine.put(
        "project/.claude/settings.local.json",
        r#"{"disableAllHooks": false}"#,
    );
    assert_eq!(inspected(&machine, named("claude")).faults, []);
}

#[test]
fn a_short_timeout_and_a_missing_event_are_found() {
    let machine = Machine::new();
    let edit = machine.install(named("gemini"), Scope::User);
    machine.put(&edit.path, edit.after.replace("320000", "20"));
    assert!(fault(&machine, named("gemini")).starts_with("the client stops the hook after 20ms"));
    let mut settings = settings(&edit);
    settings["hooks"]["AfterTool"].take();
    machine.put(&edit.path, settings.to_string());
    assert_eq!(
        fault(&machine, named("gemini")),
        "no hook is installed for AfterTool. To complete the set, run `doover init --agent gemini`."
    );
}

#[test]
fn the_other_doover_is_not_an_installation() {
    let machine = Machine::new();
    machine.put(USER_FILE, OTHER_DOOVER);
    assert!(inspected(&machine, named("claude")).files.is_empty());
    assert!(
        fault(&machine, named("claude"))
            .ends_with("other doover (0.2). To be rid of them, run `doover init`.")
    );
}

#[test]
fn a_broken_file_is_named_with_its_line() {
    let machine = installed();
    machine.put("project/.claude/settings.local.json", "{\n  oops");
    assert!(
        fault(&machine, named("claude"))
            .starts_with("cannot parse project/.claude/settings.local.json at line 2")
    );
}

#[test]
fn codex_hooks_are_faulty_until_each_is_trusted() {
    let machine = Machine::new();
    let file = machine.install(named("codex"), Scope::User).path;
    let trust = |event| {
        format!(
            "[hooks.state.\"{}:{event}:0:0\"]\ntrusted_hash = \"sha256:0\"\n",
            file.display()
        )
    };
    let most = [
        "session_start",
        "user_prompt_submit",
        "permission_request",
        "post_tool_use",
        "session_end",
    ]
    .map(trust)
    .concat();
    machine.put("home/.codex/config.toml", &most);
    assert!(fault(&machine, named("codex")).contains("not trusted: PreToolUse. "));
    machine.put("home/.codex/config.toml", most + &trust("pre_tool_use"));
    assert_eq!(inspected(&machine, named("codex")).faults, []);
}

#[test]
fn every_client_finds_what_init_wrote() {
    for &agent in Agent::ALL {
        for scope in [Scope::User, Scope::Project] {
            let machine = Machine::new();
            let edit = machine.install(agent, scope);
            let mut found = inspected(&machine, agent);
            found
                .faults
                .retain(|fault| !matches!(fault, SettingsFault::NotTrusted { .. }));
            assert_eq!((found.files, found.faults), (vec![edit.path], vec![]));
            assert!(found.pre_command.is_some() && found.post_command.is_some());
        }
    }
}

#[test]
fn hooks_of_the_first_release_are_outdated_until_init_runs_again() {
    let machine = Machine::new();
    let binary = shlex::try_quote(machine.binary.to_str().unwrap()).unwrap();
    let mut old = settings(&machine.install(named("claude"), Scope::User));
    let fresh = old.clone();
    let line = format!("[ -x {binary} ] || exit 0; exec {binary} hook pre");
    let hooks = json!([{"type": "command", "command": line, "timeout": 30}]);
    old["hooks"]["PreToolUse"] =
        json!([{"matcher": "Bash|Write", "hooks": hooks}, {"matcher": "mcp__.*", "hooks": hooks}]);
    old["hooks"]["PermissionRequest"] = json!([]);
    machine.put(USER_FILE, old.to_string());
    assert!(fault(&machine, named("claude")).ends_with("up to date, run `doover init` again."));
    assert_eq!(
        settings(&machine.install(named("claude"), Scope::User)),
        fresh
    );
}

/// Moves the user's hooks into a plugin that is turned on.
fn as_plugin(machine: &Machine) {
    let hooks = fs::read_to_string(machine.path(USER_FILE)).unwrap();
    machine.put("plugin/hooks/hooks.json", hooks);
    let copies = json!([{"scope": "user", "installPath": machine.path("plugin")}]);
    let list = json!({"version": 2, "plugins": {"undo@shop": copies}});
    machine.put(
        "home/.claude/plugins/installed_plugins.json",
        list.to_string(),
    );
    machine.put(USER_FILE, r#"{"enabledPlugins": {"undo@shop": true}}"#);
}

#[test]
fn hooks_from_a_plugin_count_while_it_is_on() {
    let machine = installed();
    as_plugin(&machine);
    let found = inspected(&machine, named("claude"));
    assert_eq!(
        (found.files, found.faults),
        (vec![machine.path("plugin/hooks/hooks.json")], vec![])
    );
    machine.install(named("claude"), Scope::User);
    assert!(fault(&machine, named("claude")).ends_with("turn off the plugin undo@shop."));
    machine.put(
        "project/.claude/settings.local.json",
        r#"{"enabledPlugins": {"undo@shop": false}}"#,
    );
    assert_eq!(inspected(&machine, named("claude")).faults, []);
}

#[test]
fn an_organisation_that_allows_only_its_own_hooks_is_found() {
    let folder = if cfg!(target_os = "macos") {
        "system/Library/Application Support/ClaudeCode"
    } else {
        "system/etc/claude-code"
    };
    let only_managed = r#"{"allowManagedHooksOnly": true}"#;
    let machine = installed();
    machine.put("project/.claude/settings.json", only_managed);
    assert_eq!(inspected(&machine, named("claude")).faults, []);
    machine.put(
        format!("{folder}/managed-settings.d/10-hooks.json"),
        only_managed,
    );
    assert!(fault(&machine, named("claude")).starts_with("`allowManagedHooksOnly` in system/"));

    let managed = machine.path(format!("{folder}/managed-settings.json"));
    fs::copy(machine.path(USER_FILE), &managed).unwrap();
    let found = inspected(&machine, named("claude"));
    assert_eq!((found.files, found.faults), (vec![managed], vec![]));
}
