//! A `doover run` that an agent starts is recorded by the agent's hook, and not a second time by
//! itself. The hook has to do it, since a client's sandbox may keep `run` from writing the store.

use std::time::Duration;

use super::Recorder;
use crate::clients::Call;
use crate::disk;
use crate::risk::Risk;
use crate::snapshot;
use crate::store::journal::markers;

/// An older snapshot may be that of a call that never ran, and lack what has been edited since.
const FRESH: Duration = Duration::from_secs(30);

impl Recorder<'_> {
    /// Tells the `doover run` inside an open call what the hook has saved for it.
    pub(super) fn take_over_run(&self, risk: &Risk, key: &str) {
        // Only `run` itself sees the end of a command that is sent to the background.
        if risk.runs_doover_run && !risk.detaches {
            let markers = self.markers();
            // Without these, `run` just records the command too.
            let _ = markers.mark_open(key);
            let _ = markers.mark_covered(key, &self.parts_of(risk));
        }
    }

    /// Whether a hook has saved all that this call of `doover run` puts at risk.
    pub(crate) fn is_taken_over(&self, call: &Call) -> bool {
        let folder = self.settings.store_dir();
        let covers = markers::covers_of_open_calls(&folder);
        if covers.is_empty() {
            return false;
        }
        let needed = self.parts_of(&self.risk_of(call));
        let can_record = disk::is_writable(&folder);
        covers
            .iter()
            .filter(|cover| cover.age < FRESH || !can_record)
            .any(|cover| needed.iter().all(|part| cover.parts.contains(part)))
    }

    /// A name for the project, and for each thing at risk.
    fn parts_of(&self, risk: &Risk) -> Vec<String> {
        let project = snapshot::project_of(&disk::resolve(&self.cwd), self.settings);
        let mut parts = vec![format!("in {project:?}")];
        parts.extend(risk.targets.iter().map(|target| format!("{target:?}")));
        parts.extend(risk.projects.iter().map(|top| format!("project {top:?}")));
        parts.extend(risk.repositories.iter().map(|top| format!("git {top:?}")));
        parts.extend(risk.resources.iter().map(|one| format!("{one:?}")));
        parts.iter().map(|part| markers::digest(&[part])).collect()
    }
}
