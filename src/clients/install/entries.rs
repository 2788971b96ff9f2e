//! The hook entries that doover writes, and how it knows them again.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::places::{Client, Scope};
use crate::clients::Phase;

/// The program's name in a shared file, where no one machine's path belongs.
pub(super) const PROGRAM: &str = "doover";

const MISSING_NOTICE: &str = r#"{"systemMessage":"doover has been moved or removed, so nothing can be undone. Run doover init again."}"#;

/// Codex warns of anything longer, and nobody should wait to quit.
const SESSION_END_TIMEOUT: Duration = Duration::from_secs(3);

impl Client {
    pub(super) fn events(self) -> &'static [(&'static str, Phase)] {
        use Phase::{Event, Post, Pre};
        match self {
            // Only `PostToolBatch` follows a call that a deny rule or another hook has stopped.
            Self::Claude => &[
                ("SessionStart", Event),
                ("UserPromptSubmit", Event),
                ("PreToolUse", Pre),
                ("PostToolUse", Post),
                ("PostToolUseFailure", Post),
                ("PermissionDenied", Post),
                ("PostToolBatch", Event),
                ("SessionEnd", Event),
            ],
            Self::Codex => &[
                ("SessionStart", Event),
                ("UserPromptSubmit", Event),
                ("PreToolUse", Pre),
                ("PostToolUse", Post),
                ("SessionEnd", Event),
            ],
            Self::Gemini => &[
                ("SessionStart", Event),
                ("BeforeAgent", Event),
                ("BeforeTool", Pre),
                ("AfterTool", Post),
                ("SessionEnd", Event),
            ],
        }
    }

    fn matchers(self) -> &'static [&'static str] {
        match self {
            // A plain list is matched by exact name, and other clients can map it to their own
            // tools. With a pattern in it, `Write` would also match `TodoWrite`.
            Self::Claude => &["Bash|Monitor|Write|Edit|MultiEdit|NotebookEdit", "mcp__.*"],
            Self::Codex => &["^(Bash|apply_patch|mcp__.+)$"],
            Self::Gemini => &["^(run_shell_command|write_file|replace|mcp_.+)$"],
        }
    }

    /// What 1 means in an entry's `timeout`.
    pub(super) fn timeout_unit(self) -> Duration {
        if self == Self::Gemini {
            Duration::from_millis(1)
        } else {
            Duration::from_secs(1)
        }
    }
}

/// How a command line starts the hook. None of them fails when the program is missing.
#[derive(Clone, Copy)]
enum Launch {
    /// The hook replaces the shell, which saves a fork and lets the client's signals reach it.
    Exec,
    /// The same, and tells the person if the program is gone. Once a session is enough.
    ExecOrTell,
    /// The shell stays to hide the status of a hook that was killed. Gemini blocks a call on
    /// such a status, as does Copilot, which reads a project's Claude settings.
    Shielded,
}

impl Launch {
    fn line(self, program: &str, arguments: &str) -> Option<String> {
        let program = shlex::try_quote(program).ok()?;
        Some(match self {
            Self::Exec => format!("[ -x {program} ] || exit 0; exec {program} {arguments}"),
            Self::ExecOrTell => {
                format!("[ -x {program} ] && exec {program} {arguments}; echo '{MISSING_NOTICE}'")
            }
            Self::Shielded => format!("{program} {arguments} 2>/dev/null || true"),
        })
    }
}

fn subcommand(phase: Phase) -> &'static str {
    match phase {
        Phase::Pre => "pre",
        Phase::Post => "post",
        Phase::Event => "event",
    }
}

/// Each event with the groups that doover wants under it. `None` if `program` cannot be quoted.
pub(super) fn wanted(
    client: Client,
    scope: Scope,
    program: &str,
    timeout: Duration,
) -> Option<Vec<(&'static str, Vec<Value>)>> {
    let groups = |&(event, phase): &(&'static str, Phase)| {
        let launch = match (scope, client, event) {
            (Scope::User, _, "SessionStart") => Launch::ExecOrTell,
            (Scope::User, Client::Claude | Client::Codex, _) => Launch::Exec,
            _ => Launch::Shielded,
        };
        let timeout = if event == "SessionEnd" {
            SESSION_END_TIMEOUT
        } else {
            timeout
        };
        // Clients hand it to a timer that counts milliseconds in 31 bits.
        let units = timeout
            .as_millis()
            .clamp(1, 2_000_000_000)
            .div_ceil(client.timeout_unit().as_millis());
        let command = launch.line(
            program,
            &format!("hook {}{}", subcommand(phase), client.flag()),
        )?;
        let hooks = json!([{"type": "command", "command": command, "timeout": units}]);
        Some((
            event,
            match phase {
                Phase::Event => vec![json!({"hooks": hooks})],
                _ => client
                    .matchers()
                    .iter()
                    .map(|matcher| json!({"matcher": matcher, "hooks": hooks}))
                    .collect(),
            },
        ))
    };
    client.events().iter().map(groups).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    Doover,
    /// The unrelated crate of the same name.
    OtherDoover,
    /// Someone's own command line around the hook, which is theirs to change.
    Person,
}

/// An entry that runs `doover hook`.
pub(super) struct Entry {
    pub author: Author,
    pub program: String,
    pub argv: Vec<String>,
}

pub(super) fn is_doover(program: &str) -> bool {
    Path::new(program)
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(PROGRAM))
}

impl Entry {
    pub(super) fn recognise(client: Client, entry: &Value) -> Option<Self> {
        let command = entry["command"].as_str()?;
        let arguments = entry["args"]
            .as_array()
            .map(|words| words.iter().filter_map(Value::as_str));
        let (words, argv) = match arguments {
            Some(arguments) => {
                let argv: Vec<_> = std::iter::once(command)
                    .chain(arguments)
                    .map(str::to_owned)
                    .collect();
                (argv.clone(), argv)
            }
            None => (
                shlex::split(command)?,
                ["/bin/sh", "-c", command].map(str::to_owned).into(),
            ),
        };
        let (program, phase) = words.windows(3).find_map(|call| {
            let phase = [Phase::Pre, Phase::Post, Phase::Event]
                .into_iter()
                .find(|&phase| subcommand(phase) == call[2].trim_end_matches(';'))?;
            (is_doover(&call[0]) && call[1] == "hook").then_some((&call[0], subcommand(phase)))
        })?;

        let arguments = format!("hook {phase}{}", client.flag());
        let launches = [Launch::Exec, Launch::ExecOrTell, Launch::Shielded];
        let author = if client == Client::Claude
            && command == format!("{PROGRAM} {arguments}")
            && phase != "event"
        {
            Author::OtherDoover
        } else if words[1..].join(" ") == arguments
            || launches
                .iter()
                .any(|launch| launch.line(program, &arguments).as_deref() == Some(command))
        {
            Author::Doover
        } else {
            Author::Person
        };
        Some(Self {
            author,
            program: program.clone(),
            argv,
        })
    }
}
