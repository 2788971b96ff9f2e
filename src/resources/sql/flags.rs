//! Whether the saving of a database has made good what a command was flagged for.

use super::capture::name_of;
use super::find::{self, Aim};
use super::sqlite_files;
use crate::model::{Action, Change, Database, Effect, Gap, GapCause, Readings};
use crate::resources::Site;
use crate::risk::{DatabaseCall, DatabaseHarm};
use crate::settings::Settings;
use crate::store::Store;

/// What is known, when a command's flags are looked at, of what was saved for it.
struct Evidence<'a> {
    store: &'a Store<'a>,
    readings: &'a Readings,
    gaps: &'a [Gap],
    /// Empty before the command has run.
    changes: &'a [Change],
}

/// Takes from an action each reason that it is beyond undo which the saving of a database has made untrue.
pub(crate) fn lift_flags(
    action: &mut Action,
    calls: &[DatabaseCall],
    store: &Store,
    readings: &Readings,
    changes: &[Change],
) {
    let gaps = action.gaps.clone();
    let evidence = Evidence {
        store,
        readings,
        gaps: &gaps,
        changes,
    };
    let site = Site {
        root: action.project.clone(),
        folder: action.cwd.clone(),
    };
    let is_made_good = |text: &str| {
        let harm = DatabaseHarm::ToData(text.to_owned());
        let mut harming = calls.iter().filter(|call| call.harm == harm).peekable();
        harming.peek().is_some() && harming.all(|call| evidence.covers(call, calls, &site))
    };
    let count = action.reasons.len();
    action.reasons.retain(|reason| !is_made_good(&reason.text));
    if action.reasons.len() < count {
        let left = action.reasons.iter().map(|reason| reason.effect);
        action.effect = left.fold(Effect::Unknown, Effect::max);
    }
}

/// Whether a database server was found for an action, saved or not.
pub(crate) fn has_met_a_server(action: &Action, readings: &Readings) -> bool {
    let is_of_a_server = |gap: &Gap| {
        gap.why.hides_rows()
            || matches!(gap.why, GapCause::DatabaseRemote | GapCause::DatabaseTunnel)
    };
    !readings.databases.is_empty() || action.gaps.iter().any(is_of_a_server)
}

impl Evidence<'_> {
    fn settings(&self) -> &Settings {
        self.store.settings()
    }

    fn covers(&self, call: &DatabaseCall, line: &[DatabaseCall], site: &Site) -> bool {
        let is_partly_saved = |gap: &Gap| {
            matches!(
                gap.why,
                GapCause::DatabaseOutOfTime | GapCause::DatabaseForbidden
            )
        };
        if self.gaps.iter().any(is_partly_saved) {
            return false;
        }
        // A wrapper such as `dotenv -e .env.production` points the tool elsewhere as well as its own flags do.
        let goes_elsewhere = line.iter().any(find::may_go_elsewhere);
        match find::aim_of(self.settings(), call) {
            Aim::These(logins) => logins.iter().all(|login| self.is_saved(&login.database)),
            Aim::Unknown => false,
            Aim::TheProjects if goes_elsewhere => false,
            Aim::TheProjects if call.is_remote => self.reached_a_saved_server(line),
            Aim::TheProjects => self.covers_the_projects(call, site),
        }
    }

    fn is_saved(&self, database: &Database) -> bool {
        (self.readings.databases.iter()).any(|reading| reading.database == *database)
    }

    /// Which container a command ran in is not known, but it shows when a saved database changes.
    fn reached_a_saved_server(&self, line: &[DatabaseCall]) -> bool {
        let is_a_container_engine = |call: &DatabaseCall| {
            ["docker", "podman", "nerdctl"]
                .iter()
                .any(|name| call.program.starts_with(name))
        };
        let is_of_a_server = |change: &Change| change.subject.database_item().is_some();
        line.iter()
            .filter(|call| !call.is_remote)
            .all(is_a_container_engine)
            && self.changes.iter().any(is_of_a_server)
    }

    fn covers_the_projects(&self, call: &DatabaseCall, site: &Site) -> bool {
        let folder = call.folder.as_ref().unwrap_or(&site.folder);
        let site = Site {
            root: site.root.clone(),
            folder: folder.clone(),
        };
        let mut findings = find::in_project(self.settings(), &site, &find::read_bytes);
        let is_near = |finding: &find::Finding| {
            (finding.folder.as_ref()).is_none_or(|found_in| folder.starts_with(found_in))
        };
        if findings.iter().any(is_near) {
            findings.retain(is_near);
        }
        let databases = || findings.iter().map(|finding| &finding.login.database);
        let is_out_of_harms_way = |database: &Database| {
            let name = name_of(database);
            let is_stopped =
                |gap: &Gap| gap.why == GapCause::DatabaseStopped && gap.names.contains(&name);
            self.is_saved(database) || self.gaps.iter().any(is_stopped)
        };
        let changed_a_saved_file = || {
            let is_restorable = |change: &&Change| change.lost().is_none();
            let mut restorable = self.changes.iter().filter(is_restorable);
            restorable.any(|change| sqlite_files::is_of_one(self.store, change))
        };
        databases().all(is_out_of_harms_way)
            && (databases().any(|database| self.is_saved(database)) || changed_a_saved_file())
    }
}
