//! What a person should know before confirming a plan.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Plan, Request, Step, Warning};
use crate::disk;
use crate::model::{Action, GapCause, State, Subject};
use crate::resources::custom;
use crate::store::Store;

pub(super) fn warnings_about(actions: &[Action], request: &Request) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for action in actions.iter().filter(|_| !request.is_partial()) {
        warnings.extend(action.beyond_undo().map(|reason| Warning::BeyondUndo {
            action: action.id,
            reason: reason.text.clone(),
        }));
        let hiding = action.gaps.iter().filter(|gap| {
            gap.why.hides_changes() || matches!(gap.why, GapCause::Shallow | GapCause::Passthrough)
        });
        warnings.extend(hiding.map(|gap| Warning::Uncovered {
            action: action.id,
            gap: gap.clone(),
        }));
    }
    warnings
}

pub(super) fn warnings_about_steps(steps: &[Step]) -> impl Iterator<Item = Warning> {
    let is_readable = |state: &State| {
        state
            .node()
            .filter(|node| node.is_folder())
            .map(|folder| folder.mode & 0o500 == 0o500)
    };
    let opens = move |step: &&Step| {
        step.writes()
            && (is_readable(&step.now), is_readable(&step.target)) == (Some(false), Some(true))
    };
    steps
        .iter()
        .filter(opens)
        .filter_map(|step| Some(Warning::Unseen(step.subject.file()?.to_owned())))
}

pub(super) fn add_warnings_about_now(store: &Store, plan: &mut Plan) {
    let displacing = plan.steps.iter().filter(|step| step.displaces_file());
    let displaced: BTreeSet<&Path> = displacing.filter_map(|step| step.subject.file()).collect();
    let mut warnings = Vec::new();
    if !displaced.is_empty() {
        let open = disk::OpenFiles::now();
        for path in displaced {
            warnings.extend(open.users_of(path).iter().map(|user| Warning::HeldOpen {
                path: path.to_owned(),
                pid: user.pid,
                program: user.name.clone(),
            }));
        }
    }
    for step in plan.writes() {
        if let Subject::Custom(resource) = &step.subject
            && custom::programs(store.settings, resource)
                .is_ok_and(|programs| !programs.conditional)
        {
            warnings.push(Warning::Unconditional(step.subject.clone()));
        }
    }
    plan.warnings.append(&mut warnings);
}
