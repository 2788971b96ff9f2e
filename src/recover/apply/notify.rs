//! Telling the agents that work in a project which files a restore changed under them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::Failure;
use crate::model::{Kind, Subject, Timestamp};
use crate::recover::{Plan, Step};
use crate::store::Store;
use crate::store::journal::Filter;
use crate::store::journal::markers::Markers;

const STILL_AT_WORK: Duration = Duration::from_hours(12);
const ACTIONS_SEARCHED: i64 = 500;
const MOST_NAMED: usize = 30;

pub(super) fn agents(store: &Store, plan: &Plan, failures: &[Failure]) -> Result<()> {
    let failed: BTreeSet<_> = failures.iter().map(|failure| &failure.subject).collect();
    let is_gits_own =
        |step: &Step| step.subject.is_git_file() || matches!(step.subject, Subject::Staged { .. });
    let mut written: Vec<_> = plan
        .writes()
        .filter(|step| !is_gits_own(step) && !failed.contains(&step.subject))
        .collect();
    if written.len() > MOST_NAMED {
        // A folder that came or went stands for all that is in it.
        let is_inside = |step: &Step, folder: &Step| {
            step.subject
                .file()
                .zip(folder.subject.file())
                .is_some_and(|(path, folder)| path.starts_with(folder))
        };
        written.dedup_by(|step, above| !above.only_adjusts() && is_inside(step, above));
    }
    if written.is_empty() || plan.kind == Kind::Copy {
        return Ok(());
    }
    let names: Vec<_> = written
        .iter()
        .take(MOST_NAMED)
        .map(|step| format!("{} ({})", step.subject.label("/".as_ref()), step.verb()))
        .collect();
    let more = if written.len() > MOST_NAMED {
        format!(", and {} more", written.len() - MOST_NAMED)
    } else {
        String::new()
    };
    let notice = format!(
        "doover was used to {}, which changed these since you last saw them: {}{more}. Read them again before you rely on them.",
        plan.title(),
        names.join(", ")
    );
    for session in sessions_to_tell(store, plan)? {
        // The files are back; a notice that cannot be left must not make it look otherwise.
        if let Err(error) = Markers::of(store.dir(), &session).leave_for_agent(&notice) {
            crate::store::diagnostics::note(store.settings(), "notice for an agent", error);
        }
    }
    Ok(())
}

/// Those whose actions were taken back, and those that have lately worked in the project.
fn sessions_to_tell(store: &Store, plan: &Plan) -> Result<BTreeSet<String>> {
    let journal = store.journal();
    let lately = Filter {
        project: Some(plan.project.clone()),
        oldest: Some(journal.last_id()?.offset(-ACTIONS_SEARCHED)),
        ..Filter::default()
    };
    let at_work = journal.sessions_since(&lately, Timestamp::now() - STILL_AT_WORK)?;
    let undone = plan.actions.iter().map(|action| action.session.clone());
    let all = undone.chain(at_work);
    Ok(all.filter(|session| !session.is_empty()).collect())
}
