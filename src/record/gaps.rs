//! Telling the person what was not saved.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recorder;
use crate::model::{Effect, Gap, GapCause, Subject};
use crate::risk::{Access, Risk};
use crate::snapshot::{Shortfall, Taken};
use crate::text::visible_path;

impl Recorder<'_> {
    /// A gap in the project-wide snapshot is one cause for as long as it lasts.
    pub(super) fn announce_gaps_of(&mut self, taken: &Taken, project: &Path) {
        for gap in &taken.gaps {
            if taken.named_gap {
                self.announce_gap(gap);
            } else {
                self.announce_gap_once_for(&project.to_string_lossy(), gap);
            }
        }
    }

    /// Each set of names is a cause of its own.
    pub(super) fn announce_gap(&mut self, gap: &Gap) {
        self.announce_gap_once_for(&gap.names.join("\0"), gap);
    }

    fn announce_gap_once_for(&mut self, place: &str, gap: &Gap) {
        self.say_once(
            &[&format!("{:?}", gap.why), place],
            &format!("not saved, so undo cannot bring it back: {gap}"),
        );
    }
}

/// Why the person should decide about a destructive command, if so.
pub(super) fn reason_to_ask(taken: &Result<Taken>, risk: &Risk) -> Option<String> {
    let taken = match taken {
        Ok(taken) => taken,
        Err(_) if risk.effect != Effect::Destructive => return None,
        Err(error) => {
            return Some(format!(
                "doover could not save what this command puts at risk: {error:#}"
            ));
        }
    };
    let Shortfall { gaps, bytes } = &taken.shortfall;
    let is_unread = |gap: &&Gap| gap.why == GapCause::ReadFailed;
    let gap = gaps.first().or(taken.gaps.iter().find(is_unread))?;
    let amount = match bytes {
        0 => "a part".to_owned(),
        bytes => bytesize::ByteSize(*bytes).to_string(),
    };
    Some(format!(
        "doover could not save {amount} of what this command may destroy, so undo could not bring it back. {gap}"
    ))
}

/// A gap that names all that is at risk.
pub(super) fn uncovered(risk: &Risk, why: GapCause) -> Vec<Gap> {
    let targets = risk
        .targets
        .iter()
        .filter(|target| target.access != Access::Likely)
        .map(|target| &target.path);
    let paths = targets
        .chain(&risk.projects)
        .chain(&risk.repositories)
        .map(|path: &PathBuf| visible_path(path).into_owned());
    let resources = risk
        .resources
        .iter()
        .map(|resource| Subject::Custom(resource.clone()).label(Path::new("/")));
    let mut gaps = Vec::new();
    paths
        .chain(resources)
        .for_each(|name| Gap::note(&mut gaps, why, || name));
    gaps
}
