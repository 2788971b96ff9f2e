//! What a plan does about logs, caches and build output.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{Request, Stays, Step, Verdict, What};
use crate::model::{ActionId, Chain, State, Subject, Timestamp, Worth, sqlite_family};
use crate::store::Store;

/// The clock of files lags a little behind the one that times commands.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// Gives a step its worth. Noise is restored where nothing is in the way and is otherwise left, unless it was asked for.
pub(super) fn weigh(
    request: &Request,
    named: &HashSet<&Path>,
    chain: &Chain,
    mut step: Step,
) -> Step {
    step.worth = chain
        .iter()
        .map(|link| link.change.worth)
        .min()
        .unwrap_or_default();
    if step.worth != Worth::Noise {
        return step;
    }
    if step
        .subject
        .file()
        .is_some_and(|path| is_asked_for(request, named, path))
    {
        step.worth = Worth::Ordinary;
        return step;
    }
    match step.verdict {
        // What is gone for good is always said, so that it can be made again.
        Verdict::Lost(why) if why.is_about_a_build() || step.now.is_absent() => {}
        Verdict::Conflict(_) | Verdict::Lost(_) | Verdict::Blocked(_) => {
            step.verdict = Verdict::Stays(Stays::Noise)
        }
        _ => {}
    }
    step
}

/// By its own name, or by that of its database. A folder that merely holds it does not count.
fn is_asked_for(request: &Request, named: &HashSet<&Path>, path: &Path) -> bool {
    match &request.what {
        What::Picked(_) | What::Version { .. } => true,
        _ => sqlite_family(path)
            .iter()
            .any(|member| named.contains(member.as_path())),
    }
}

/// What a command writes into a build folder is not on record, but the file's time tells which command it was.
pub(super) fn builder_of(
    store: &Store,
    subject: &Subject,
    now: &State,
    since: ActionId,
) -> Result<Option<ActionId>> {
    let build_folders = &store.settings().skip_dirs;
    let is_built = |path: &Path| {
        path.iter()
            .any(|name| build_folders.iter().any(|build| name == build.as_str()))
    };
    let Some(node) = now.node().filter(|_| subject.file().is_some_and(is_built)) else {
        return Ok(None);
    };
    let written = Timestamp::from_millis(node.stamp.ctime / 1_000_000);
    let journal = store.journal();
    Ok(journal
        .running_at(written, since)?
        .max(journal.running_at(written + FILE_CLOCK_LAG, since)?))
}
