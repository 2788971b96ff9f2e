//! The hook entries that doover writes, and how it knows them again.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::error::InstallError;
use super::places::Scope;
use crate::clients::descriptor::Moment;
use crate::clients::{Agent, Phase};

/// The program's name in a shared file, where no one machine's path belongs.
const PROGRAM: &str = "doover";

const MISSING_NOTICE: &str = r#"{"systemMessage":"doover has been moved or removed, so nothing can be undone. Run doover init again."}"#;

/// Some clients warn of anything longer, and nobody should wait to quit.
const SESSION_END_TIMEOUT: Duration = Duration::from_secs(3);
/// Clients hand a timeout to a timer that counts milliseconds in 31 bits.
const LONGEST_TIMEOUT_SECONDS: u64 = 2_000_000;

/// What the installed hooks run, and for how long a client lets them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launcher {
    /// Named in the user's settings. A project's file finds `doover` on `PATH`.
    pub binary: PathBuf,
    /// For the hooks before and after a call, which may have much to save.
    pub call_timeout: Duration,
    pub event_timeout: Duration,
}

impl Launcher {
    /// Each event with the entry that doover wants under it.
    pub(super) fn entries(
        &self,
        agent: Agent,
        scope: Scope,
    ) -> Result<Vec<(&'static str, Value)>, InstallError> {
        let unusable = || InstallError::UnusableBinary {
            path: self.binary.clone(),
        };
        let program = self.program(scope).ok_or_else(unusable)?;
        let format = &agent.setup().format;
        let mut entries = Vec::new();
        for &(event, moment) in agent.wire().events {
            let seconds = self.timeout_seconds(moment);
            let told = (moment.phase() != Phase::Event).then_some(seconds);
            let arguments = arguments(agent, moment.phase(), told);
            let line = Launch::of(agent, scope, moment).line(program, &arguments);
            let units = u128::from(seconds) * 1000 / format.timeout_unit.as_millis();
            let entry = json!({
                "type": "command",
                format.command_key: line.ok_or_else(unusable)?,
                format.timeout_key: units,
            });
            entries.push((event, entry));
        }
        Ok(entries)
    }

    fn program(&self, scope: Scope) -> Option<&str> {
        match scope {
            Scope::User => (self.binary.to_str())
                .filter(|program| self.binary.is_absolute() && is_doover(program)),
            Scope::Project => Some(PROGRAM),
        }
    }

    fn timeout_seconds(&self, moment: Moment) -> u64 {
        let timeout = match moment.phase() {
            _ if moment == Moment::SessionEnd => SESSION_END_TIMEOUT,
            Phase::Event => self.event_timeout,
            Phase::Pre | Phase::Post => self.call_timeout,
        };
        (timeout.as_secs_f64().ceil() as u64).clamp(1, LONGEST_TIMEOUT_SECONDS)
    }
}

/// A client does not tell a hook its timeout, so the command line does.
fn arguments(agent: Agent, phase: Phase, timeout_seconds: Option<u64>) -> String {
    let timeout = timeout_seconds.map(|seconds| format!(" --timeout {seconds}"));
    let timeout = timeout.unwrap_or_default();
    format!("hook {}{}{timeout}", phase.name(), agent.flag())
}

/// How a command line starts the hook. None of them fails when the program is missing.
#[derive(Clone, Copy)]
enum Launch {
    /// The hook replaces the shell, which saves a fork and lets the client's signals reach it.
    Exec,
    /// The same, and tells the person if the program is gone. Once a session is enough.
    ExecOrTell,
    /// The shell stays to hide the status of a hook that was killed, on which some clients block
    /// the call. One of those may also read another client's file in a project.
    Shielded,
    /// The same, for a client that needs JSON in any case.
    ShieldedWithJson,
}

impl Launch {
    const ALL: [Self; 4] = [
        Self::Exec,
        Self::ExecOrTell,
        Self::Shielded,
        Self::ShieldedWithJson,
    ];

    fn of(agent: Agent, scope: Scope, moment: Moment) -> Self {
        match scope {
            Scope::User if moment == Moment::SessionStart => Self::ExecOrTell,
            _ if agent.replies().needs_json => Self::ShieldedWithJson,
            Scope::User if agent.setup().tolerates_killed_hook => Self::Exec,
            _ => Self::Shielded,
        }
    }

    /// `None` if `program` cannot be quoted.
    fn line(self, program: &str, arguments: &str) -> Option<String> {
        let program = shlex::try_quote(program).ok()?;
        Some(match self {
            Self::Exec => format!("[ -x {program} ] || exit 0; exec {program} {arguments}"),
            Self::ExecOrTell => {
                format!("[ -x {program} ] && exec {program} {arguments}; echo '{MISSING_NOTICE}'")
            }
            Self::Shielded => format!("{program} {arguments} 2>/dev/null || true"),
            Self::ShieldedWithJson => format!("{program} {arguments} 2>/dev/null || echo '{{}}'"),
        })
    }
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
    pub(super) author: Author,
    pub(super) program: String,
    pub(super) argv: Vec<String>,
    /// When the client stops the hook.
    pub(super) timeout: Option<Duration>,
    /// When the hook is told that the client will stop it.
    pub(super) told_timeout: Option<Duration>,
}

fn is_doover(program: &str) -> bool {
    Path::new(program)
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(PROGRAM))
}

impl Entry {
    pub(super) fn recognise(agent: Agent, entry: &Value) -> Option<Self> {
        let format = &agent.setup().format;
        let command = entry[format.command_key].as_str()?;
        let direct = entry["args"].as_array().map(|arguments| {
            let arguments = arguments.iter().filter_map(Value::as_str);
            let words = [command].into_iter().chain(arguments);
            words.map(str::to_owned).collect::<Vec<_>>()
        });
        let words = direct.clone().or_else(|| shlex::split(command))?;
        let (program, phase) = words.windows(3).find_map(hook_call)?;
        let told = words.windows(2).find_map(timeout_option);

        let arguments = arguments(agent, phase, told);
        let writes_it =
            |launch: &Launch| launch.line(program, &arguments).as_deref() == Some(command);
        let is_bare = ["doover hook pre", "doover hook post"].contains(&command);
        let author = if is_bare && agent == Agent::default() {
            Author::OtherDoover
        } else if words[1..].join(" ") == arguments || Launch::ALL.iter().any(writes_it) {
            Author::Doover
        } else {
            Author::Person
        };
        let seconds = entry[format.timeout_key]
            .as_f64()
            .map(|units| units * format.timeout_unit.as_secs_f64());
        Some(Self {
            author,
            program: program.to_owned(),
            argv: direct.unwrap_or_else(|| ["/bin/sh", "-c", command].map(str::to_owned).into()),
            timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            told_timeout: told.map(Duration::from_secs),
        })
    }
}

/// The program and the phase, if these three words call the hook.
fn hook_call(words: &[String]) -> Option<(&str, Phase)> {
    let phase = Phase::named(words[2].trim_end_matches(';'))?;
    (is_doover(&words[0]) && words[1] == "hook").then_some((&words[0], phase))
}

fn timeout_option(words: &[String]) -> Option<u64> {
    let seconds = words[1].trim_end_matches(';').parse().ok();
    seconds.filter(|_| words[0] == "--timeout")
}
