//! Where the clients keep their settings.

use std::path::{Path, PathBuf};

use crate::clients::{Agent, Env};
use crate::disk;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    pub home: PathBuf,
    pub project: PathBuf,
    /// The folder under which the settings for the whole machine are.
    pub system: PathBuf,
    /// The variables, some of which move a client's folder.
    pub env: Env,
    cwd: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    /// The project's shared file, which is usually committed.
    Project,
}

impl Places {
    pub fn new(home: &Path, project: &Path, cwd: &Path, env: &Env) -> Self {
        Self {
            home: home.to_owned(),
            project: project.to_owned(),
            system: PathBuf::from("/"),
            env: env.clone(),
            cwd: cwd.to_owned(),
        }
    }

    /// The folder that a variable names, if it is set.
    pub(in crate::clients) fn named_by(&self, variable: &str) -> Option<PathBuf> {
        let value = self.env.get(variable).filter(|value| !value.is_empty())?;
        Some(self.cwd.join(value))
    }

    /// The file that `init` writes.
    pub(super) fn file(&self, agent: Agent, scope: Scope) -> PathBuf {
        let setup = agent.setup();
        let folder = match scope {
            Scope::User => (setup.user_folder)(self),
            Scope::Project => self.project.join(setup.project_folder),
        };
        folder.join(setup.file)
    }
}

/// Whether the client is installed: it has a folder of settings, or its program is on `PATH`.
pub fn is_present(agent: Agent, places: &Places) -> bool {
    let setup = agent.setup();
    let is_on_path = |program: &&str| disk::on_path(program, &places.env).next().is_some();
    (setup.user_folder)(places).is_dir() || setup.programs.iter().any(is_on_path)
}

impl Agent {
    /// The command that writes this client's file.
    pub fn init_command(self, scope: Scope) -> String {
        match scope {
            Scope::User => format!("doover init{}", self.flag()),
            Scope::Project => format!("doover init{} --project", self.flag()),
        }
    }
}
