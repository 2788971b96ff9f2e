//! What a person should know before confirming a plan.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Request, Step, Warning};
use crate::disk;
use crate::model::{Action, Gap, GapCause, Node};
use crate::resources::writes_by_kind;
use crate::store::Store;

/// What the actions did that the plan does not reach. A request for a part of them makes no such claim.
pub(super) fn warnings_about_actions(actions: &[Action], request: &Request) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if request.is_partial() {
        return warnings;
    }
    for action in actions {
        for reason in action.beyond_undo() {
            warnings.push(Warning::BeyondUndo {
                action: action.id,
                reason: reason.text.clone(),
            });
        }
        for gap in action.gaps.iter().filter(|gap| may_hide_changes(gap)) {
            warnings.push(Warning::Uncovered {
                action: action.id,
                gap: gap.clone(),
            });
        }
    }
    warnings
}

fn may_hide_changes(gap: &Gap) -> bool {
    gap.why.hides_changes() || matches!(gap.why, GapCause::Shallow | GapCause::Passthrough)
}

pub(super) fn warnings_about_steps(steps: &[Step]) -> impl Iterator<Item = Warning> {
    steps
        .iter()
        .filter(|step| opens_a_locked_folder(step))
        .filter_map(|step| Some(Warning::Unseen(step.subject.file()?.to_owned())))
}

fn opens_a_locked_folder(step: &Step) -> bool {
    const READ_AND_SEARCH: u32 = 0o500;
    let is_open = |folder: &Node| folder.mode & READ_AND_SEARCH == READ_AND_SEARCH;
    let (Some(now), Some(target)) = (step.now.node(), step.target.node()) else {
        return false;
    };
    step.writes() && now.is_folder() && target.is_folder() && !is_open(now) && is_open(target)
}

/// The warnings that take a look at processes and rules, which a mere glance at a plan goes without.
pub(super) fn warnings_about_now(store: &Store, steps: &[Step]) -> Vec<Warning> {
    let mut warnings = files_held_open(steps);
    for (kind, steps) in writes_by_kind(steps) {
        warnings.extend(kind.warnings(store, &steps));
    }
    warnings
}

fn files_held_open(steps: &[Step]) -> Vec<Warning> {
    let displacing = steps.iter().filter(|step| step.displaces_file());
    let displaced: BTreeSet<&Path> = displacing.filter_map(|step| step.subject.file()).collect();
    if displaced.is_empty() {
        return Vec::new();
    }
    let open = disk::OpenFiles::now();
    let mut warnings = Vec::new();
    for path in displaced {
        warnings.extend(open.users_of(path).iter().map(|user| Warning::HeldOpen {
            path: path.to_owned(),
            pid: user.pid,
            program: user.name.clone(),
        }));
    }
    warnings
}
