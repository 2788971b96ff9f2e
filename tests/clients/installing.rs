use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use doover::clients::{
    Agent, Env, InstallError, Launcher, Places, Scope, SettingsEdit, plan_install, plan_removal,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::named;

pub const USER_FILE: &str = "home/.claude/settings.json";

/// As the other doover writes it.
pub const OTHER_DOOVER: &str = r#"{"hooks": {
  "PostToolUse": [{"hooks": [{"command": "doover hook post", "timeout": 20, "type": "command"}], "matcher": "Bash"}],
  "PreToolUse": [{"hooks": [{"command": "doover hook pre", "timeout": 20, "type": "command"}], "matcher": "Bash"}]}}"#;

pub struct Machine {
    root: TempDir,
    pub places: Places,
    /// Prints its arguments.
    pub binary: PathBuf,
}

impl Machine {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let project = root.path().join("project");
        let mut places = Places::new(&root.path().join("home"), &project, &project, &Env::new());
        places.system = root.path().join("system");
        let machine = Self {
            binary: root.path().join("it's $a \"bin\"/doover"),
            places,
            root,
        };
        machine.put(&machine.binary, "#!/bin/sh\necho \"$@\"\n");
        fs::set_permissions(&machine.binary, fs::Permissions::from_mode(0o755)).unwrap();
        machine
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(file)
    }

    pub fn put(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn launcher(&self) -> Launcher {
        Launcher {
            binary: self.binary.clone(),
            call_timeout: Duration::from_millis(319_500),
            event_timeout: Duration::from_secs(20),
        }
    }

    pub fn plan(&self, agent: Agent, scope: Scope) -> Result<SettingsEdit, InstallError> {
        plan_install(agent, scope, &self.places, &self.launcher())
    }

    pub fn install(&self, agent: Agent, scope: Scope) -> SettingsEdit {
        let edit = self.plan(agent, scope).unwrap();
        edit.write().unwrap();
        assert!(
            !self.plan(agent, scope).unwrap().changes(),
            "a second install changes\n{}",
            edit.after
        );
        edit
    }

    pub fn removal(&self, agent: Agent) -> SettingsEdit {
        plan_removal(agent, Scope::User, &self.places).unwrap()
    }
}

pub fn settings(edit: &SettingsEdit) -> Value {
    edit.after.parse().unwrap()
}

fn run(edit: &SettingsEdit, event: &str, path: &Path) -> Output {
    let settings = settings(edit);
    let line = settings["hooks"][event][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    Command::new("/bin/sh")
        .args(["-c", line])
        .env("PATH", path)
        .output()
        .unwrap()
}

#[test]
fn each_client_gets_its_file_its_flag_and_its_unit_of_time() {
    for (agent, file, event, arguments, timeout) in [
        (
            named("claude"),
            USER_FILE,
            "PostToolUseFailure",
            "hook post --timeout 320\n",
            320,
        ),
        (
            named("codex"),
            "home/.codex/hooks.json",
            "PreToolUse",
            "hook pre --agent codex --timeout 320\n",
            320,
        ),
        (
            named("gemini"),
            "home/.gemini/settings.json",
            "BeforeTool",
            "hook pre --agent gemini --timeout 320\n",
            320_000,
        ),
        (
            named("qwen"),
            "home/.qwen/settings.json",
            "PreToolUse",
            "hook pre --agent qwen --timeout 320\n",
            320_000,
        ),
    ] {
        let machine = Machine::new();
        let edit = machine.install(agent, Scope::User);
        assert_eq!(fs::read_to_string(machine.path(file)).unwrap(), edit.after);
        assert_eq!(
            run(&edit, event, Path::new("/")).stdout,
            arguments.as_bytes()
        );
        assert_eq!(
            settings(&edit)["hooks"][event][0]["hooks"][0]["timeout"],
            timeout
        );
        assert_eq!(
            edit.notes.iter().any(|note| note.contains("trust")),
            agent == named("codex")
        );
        assert_eq!(machine.removal(agent).after, "{}\n");
    }
}

#[test]
fn a_moved_configuration_folder_is_honoured() {
    for (agent, variable, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/doover.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/doover.ts"),
        ("qwen", "QWEN_HOME", "settings.json"),
    ] {
        let mut machine = Machine::new();
        machine.places.env.insert(variable.into(), "moved".into());
        let written = machine.install(named(agent), Scope::User).path;
        assert_eq!(written, machine.path("project/moved").join(file));
    }
}

#[test]
fn cursors_file_keeps_other_hooks_and_always_gets_json() {
    let original = "{\n  \"version\": 1,\n  \"hooks\": {\n    \"preToolUse\": [\n      {\"command\": \"guard\"}\n    ]\n  }\n}\n";
    let machine = Machine::new();
    machine.put("home/.cursor/hooks.json", original);
    let entries =
        settings(&machine.install(named("cursor"), Scope::User))["hooks"]["preToolUse"].take();
    assert_eq!(
        (&entries[0]["command"], &entries[1]["timeout"]),
        (&json!("guard"), &json!(320))
    );
    fs::remove_file(&machine.binary).unwrap();
    let line = entries[1]["command"].as_str().unwrap();
    let output = Command::new("/bin/sh").args(["-c", line]).output().unwrap();
    assert!(output.status.success() && output.stdout == b"{}\n");
    assert_eq!(machine.removal(named("cursor")).after, original);
}

#[test]
fn a_file_of_doovers_own_goes_with_its_hooks() {
    let machine = Machine::new();
    let copilot = machine.install(named("copilot"), Scope::User);
    assert_eq!(settings(&copilot)["version"], 1);
    let entry = &settings(&copilot)["hooks"]["preToolUse"][0];
    assert_eq!(entry["timeoutSec"], 320);
    assert!(entry["bash"].as_str().unwrap().ends_with("|| true"));
    let opencode = machine.install(named("opencode"), Scope::User);
    assert!(opencode.after.contains("hook pre --agent opencode"));
    for (agent, edit) in [("copilot", copilot), ("opencode", opencode)] {
        machine.removal(named(agent)).write().unwrap();
        assert!(!edit.path.exists() && !machine.removal(named(agent)).changes());
    }
}

#[test]
fn a_plugin_is_renewed_unless_it_is_someone_elses() {
    let machine = Machine::new();
    let edit = machine.install(named("opencode"), Scope::User);
    machine.put(&edit.path, edit.after.replace("execFile", "older"));
    assert_eq!(
        machine.install(named("opencode"), Scope::User).after,
        edit.after
    );
    machine.put(&edit.path, "export const Mine = 1;");
    let refusal = machine.plan(named("opencode"), Scope::User).unwrap_err();
    assert!(refusal.to_string().ends_with("doover did not write it"));
}

#[test]
fn a_missing_binary_blocks_nothing_and_is_said_when_a_session_starts() {
    for (agent, event) in [
        (named("claude"), "PreToolUse"),
        (named("gemini"), "BeforeTool"),
    ] {
        let machine = Machine::new();
        let edit = machine.install(agent, Scope::User);
        assert!(
            run(&edit, "SessionStart", Path::new("/"))
                .stdout
                .starts_with(b"hook event")
        );
        fs::remove_file(&machine.binary).unwrap();
        let before_call = run(&edit, event, Path::new("/"));
        assert!(
            before_call.status.success()
                && before_call.stdout.is_empty()
                && before_call.stderr.is_empty()
        );
        let notice: Value =
            serde_json::from_slice(&run(&edit, "SessionStart", Path::new("/")).stdout).unwrap();
        assert!(
            notice["systemMessage"]
                .as_str()
                .unwrap()
                .contains("doover init")
        );
    }
}

#[test]
fn a_shared_file_names_no_path_and_survives_a_killed_hook() {
    let machine = Machine::new();
    let edit = machine.install(named("claude"), Scope::Project);
    let bin = machine.binary.parent().unwrap();
    assert_eq!(edit.path, machine.path("project/.claude/settings.json"));
    assert_eq!(
        run(&edit, "PreToolUse", bin).stdout,
        b"hook pre --timeout 320\n"
    );
    let without = run(&edit, "PreToolUse", Path::new("/"));
    assert!(without.status.success() && without.stdout.is_empty());
    machine.put(&machine.binary, "#!/bin/sh\nkill -9 $$\n");
    assert!(run(&edit, "PreToolUse", bin).status.success());
}

#[test]
fn installing_and_removing_leaves_every_other_byte() {
    let plain = "{\n  \"z\": 1.50,\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"matcher\": \"Bash\", \"hooks\": [{\"command\": \"echo \\u00e9\"}]}\n    ],\n    \"Stop\": []\n  },\n  \"a\": [1e3, 123456789012345678901234]\n}\n";
    let windows = format!(
        "\u{feff}{}",
        plain.replace('\n', "\r\n").replace("  ", "\t")
    );
    for original in [
        plain,
        plain.trim_end(),
        &windows,
        "{\n    \"model\": \"m\"\n}\n",
    ] {
        let machine = Machine::new();
        machine.put(USER_FILE, original);
        let after = machine.install(named("claude"), Scope::User).after;
        let indent = original.lines().nth(1).unwrap().split('"').next().unwrap();
        assert!(
            after
                .lines()
                .any(|line| line == format!("{indent}{indent}\"SessionEnd\": [")),
            "{after}"
        );
        assert_eq!(
            after.matches("\r\n").count() == after.matches('\n').count(),
            original == windows
        );
        assert_eq!(machine.removal(named("claude")).after, original);
    }
}

#[test]
fn empty_files_read_as_no_settings() {
    for original in ["", " \r\n", "\u{feff}", "{}", r#"{"hooks": null}"#] {
        let machine = Machine::new();
        assert!(!machine.removal(named("claude")).changes());
        machine.put(USER_FILE, original);
        assert!(!machine.removal(named("claude")).changes());
        let after: Value = machine
            .install(named("claude"), Scope::User)
            .after
            .trim_start_matches('\u{feff}')
            .parse()
            .unwrap();
        assert_eq!(after["hooks"].as_object().unwrap().len(), 9);
    }
}

#[test]
fn geminis_comments_are_kept() {
    let original = "// mine\n{\n  /* dark */\n  \"theme\": \"x\" // yes\n}\n";
    let machine = Machine::new();
    machine.put("home/.gemini/settings.json", original);
    assert!(
        machine
            .install(named("gemini"), Scope::User)
            .after
            .contains("BeforeTool")
    );
    assert_eq!(machine.removal(named("gemini")).after, original);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let deep = "[".repeat(100_000);
    for (content, reason) in [
        (&b"{\n  \"a\": 1,\n}"[..], "line 2, column 9"),
        (b"{\n  // no\n}", "line 2, column 3"),
        (
            b"{\n\"\xe9\": 1}",
            "line 2, column 2: The text is not UTF-8",
        ),
        (deep.as_bytes(), "line 1"),
        (b"[]", "does not hold a JSON object"),
        (br#"{"hooks": []}"#, "`hooks` is not an object"),
        (
            br#"{"hooks": {"PreToolUse": {}}}"#,
            "`hooks.PreToolUse` is not a list",
        ),
        (br#"{"hooks": {}, "hooks": {}}"#, "`hooks` twice"),
    ] {
        let machine = Machine::new();
        machine.put(USER_FILE, content);
        let message = machine
            .plan(named("claude"), Scope::User)
            .unwrap_err()
            .to_string();
        assert!(
            message.contains(reason) && message.contains("settings.json"),
            "{message}"
        );
    }
}

#[test]
fn the_other_doovers_hooks_and_a_moved_binary_are_replaced() {
    let mut machine = Machine::new();
    let fresh = settings(&machine.install(named("claude"), Scope::User));
    machine.put(USER_FILE, OTHER_DOOVER);
    let edit = machine.install(named("claude"), Scope::User);
    assert_eq!(settings(&edit), fresh);
    assert!(edit.notes[0].contains("other doover"));
    machine.binary = "/opt/doover".into();
    assert!(
        !machine
            .install(named("claude"), Scope::User)
            .after
            .contains("$a")
    );
}

#[test]
fn other_hooks_and_a_persons_own_line_around_ours_are_kept() {
    let (guard, wrapped) = (
        json!({"command": "guard hook pre"}),
        json!([{"hooks": [{"command": "log && doover hook post"}]}]),
    );
    let machine = Machine::new();
    machine.put(
        USER_FILE,
        json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "doover hook pre"}, guard]}], "PostToolUse": wrapped}})
            .to_string(),
    );
    let edit = machine.install(named("claude"), Scope::User);
    assert_eq!(settings(&edit)["hooks"]["PostToolUse"], wrapped);
    assert!(
        edit.notes
            .iter()
            .any(|note| note.contains("own command line for PostToolUse"))
    );
    assert_eq!(
        settings(&machine.removal(named("claude"))),
        json!({"hooks": {"PreToolUse": [{"hooks": [guard]}], "PostToolUse": wrapped}})
    );
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let machine = Machine::new();
    let real = machine.path("home/dotfiles/claude.json");
    fs::create_dir_all(machine.path("home/.claude")).unwrap();
    symlink("../dotfiles/claude.json", machine.path(USER_FILE)).unwrap();
    machine.install(named("claude"), Scope::User);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    machine.removal(named("claude")).write().unwrap();
    assert!(machine.path(USER_FILE).is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), "{}\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_edit_made_meanwhile_is_not_overwritten() {
    let machine = Machine::new();
    let edit = machine.plan(named("claude"), Scope::User).unwrap();
    machine.put(USER_FILE, "{\"new\": 1}");
    assert!(matches!(edit.write(), Err(InstallError::Changed { .. })));
}
