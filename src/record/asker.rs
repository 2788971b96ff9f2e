//! Knowing that it is an agent who runs `doover undo`, and which. The pre hook sees the command and leaves a marker.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Recorder;
use crate::clients::Agent;
use crate::disk;
use crate::model::raw_path;
use crate::settings::Settings;
use crate::snapshot::project_of;
use crate::store::journal::markers;

/// A marker outlives a call that is turned down where the client does not report that.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Asker {
    pub agent: String,
    pub session: String,
    pub subagent: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Marker {
    asker: Asker,
    #[serde(with = "raw_path")]
    project: PathBuf,
    /// Its commands' variables name the session, so a command without them is not its own.
    names_its_session: bool,
    uptime: Duration,
}

impl Recorder<'_> {
    pub(super) fn expect_a_restore(&self, key: &str) -> Result<()> {
        let agent: Option<Agent> = self.agent.parse().ok();
        let marker = Marker {
            asker: Asker {
                agent: self.agent.to_owned(),
                session: self.session.to_owned(),
                subagent: self.subagent.map(str::to_owned),
            },
            project: project_of(&disk::resolve(&self.cwd), self.settings),
            names_its_session: agent.is_some_and(|it| it.session_variable().is_some()),
            uptime: disk::uptime(),
        };
        Ok((self.markers()).mark_restoring(key, &serde_json::to_string(&marker)?)?)
    }
}

/// The agent whose command this process is, if it is one's. `None` for the person.
pub(crate) fn asker(settings: &Settings, cwd: &Path) -> Option<Asker> {
    let session = Agent::session_in(&settings.env);
    let project = project_of(&disk::resolve(cwd), settings);
    let is_fresh = |marker: &Marker| {
        (disk::uptime().checked_sub(marker.uptime)).is_some_and(|age| age < LONGEST_WAIT)
    };
    let is_ours = |marker: &Marker| match session {
        Some(session) if *session == marker.asker.session => true,
        _ if marker.names_its_session => false,
        _ => marker.project == project && !std::io::stdin().is_terminal(),
    };
    let texts = markers::restoring(&settings.store_dir());
    let all = texts
        .iter()
        .filter_map(|text| serde_json::from_str(text).ok());
    let newest = all
        .filter(is_fresh)
        .filter(is_ours)
        .max_by_key(|it| it.uptime);
    newest.map(|marker| marker.asker)
}
