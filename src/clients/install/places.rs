//! Where each client keeps its hooks.

use std::path::PathBuf;

use crate::clients::Agent;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    pub home: PathBuf,
    pub project: PathBuf,
    /// From `CLAUDE_CONFIG_DIR`.
    pub claude_config_dir: Option<PathBuf>,
    /// From `CODEX_HOME`.
    pub codex_home: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    /// The project's shared file, which is usually committed.
    Project,
}

/// A client with a settings file that doover writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Client {
    Claude,
    Codex,
    Gemini,
}

impl From<Agent> for Client {
    fn from(agent: Agent) -> Self {
        match agent {
            // Cursor and Copilot run the hooks in Claude Code's settings.
            Agent::Claude | Agent::Cursor | Agent::Copilot => Self::Claude,
            Agent::Codex => Self::Codex,
            Agent::Gemini => Self::Gemini,
        }
    }
}

impl Client {
    /// What names this client after `doover init` and `doover hook`.
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Claude => "",
            Self::Codex => " --agent codex",
            Self::Gemini => " --agent gemini",
        }
    }

    /// The command that writes this client's file.
    pub(super) fn init_command(self, scope: Scope) -> String {
        format!(
            "doover init{}{}",
            self.flag(),
            if scope == Scope::Project {
                " --project"
            } else {
                ""
            }
        )
    }
}

impl Places {
    pub(super) fn file(&self, client: Client, scope: Scope) -> PathBuf {
        let (moved, folder, name) = match client {
            Client::Claude => (self.claude_config_dir.as_ref(), ".claude", "settings.json"),
            Client::Codex => (self.codex_home.as_ref(), ".codex", "hooks.json"),
            Client::Gemini => (None, ".gemini", "settings.json"),
        };
        match (scope, moved) {
            (Scope::User, Some(moved)) if !moved.as_os_str().is_empty() => moved.join(name),
            (Scope::User, _) => self.home.join(folder).join(name),
            (Scope::Project, _) => self.project.join(folder).join(name),
        }
    }

    /// The files that exist and whose hooks add up, each once, with the scope that writes it.
    /// Where they disagree on a setting, the later one wins.
    pub(super) fn files(&self, client: Client) -> Vec<(PathBuf, Option<Scope>)> {
        let mut files = Vec::from(
            [Scope::User, Scope::Project].map(|scope| (self.file(client, scope), Some(scope))),
        );
        if client == Client::Claude {
            files.push((self.project.join(".claude/settings.local.json"), None));
        }
        let mut seen = std::collections::HashSet::new();
        files.retain(|(path, _)| path.canonicalize().is_ok_and(|real| seen.insert(real)));
        files
    }
}
