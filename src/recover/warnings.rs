//! What a person should know before confirming a plan.

use std::path::Path;

use super::{Request, Step, Warning};
use crate::disk;
use crate::model::{Action, Effect, Ending, Gap, GapCause, Node};
use crate::resources::writes_by_kind;
use crate::store::Store;
use crate::text::visible_path;

const MOST_WATCHES_SHOWN: usize = 3;

/// What the actions did that the plan does not reach. A request for a part of them makes no such claim.
pub(super) fn warnings_about_actions(actions: &[Action], request: &Request) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if request.is_partial() {
        return warnings;
    }
    for action in actions {
        warnings.extend(about_the_watch(action));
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
    if actions.iter().all(|action| action.counts.total() == 0) {
        let newest = actions.iter().rev().filter_map(what_was_watched);
        warnings.extend(newest.take(MOST_WATCHES_SHOWN));
    }
    warnings
}

fn about_the_watch(action: &Action) -> Vec<Warning> {
    let watch = &action.watch;
    let mut warnings = Vec::new();
    let blind_spots: Vec<String> = watch.blind_spots().collect();
    if !blind_spots.is_empty() {
        warnings.push(Warning::NotFollowed {
            action: action.id,
            blind_spots,
        });
    }
    if watch.by_others > 0 {
        warnings.push(Warning::LeftToOthers {
            action: action.id,
            count: watch.by_others,
        });
    }
    if watch.prompt_waited && action.counts.total() > 0 {
        warnings.push(Warning::PromptWaited(action.id));
    }
    warnings
}

/// `None` unless the action ran, and analysis could not tell all that it would write.
pub(super) fn what_was_watched(action: &Action) -> Option<Warning> {
    let effects = action.reasons.iter().map(|reason| reason.effect);
    let is_opaque = effects
        .chain([action.effect])
        .any(|it| it == Effect::Unknown);
    // These gaps have a warning of their own, which says that less was watched.
    let has_blind_spot = action.gaps.iter().any(may_hide_changes);
    if !is_opaque || has_blind_spot || action.ending == Ending::Denied {
        return None;
    }
    if action.watch.is_complete() {
        return Some(Warning::NothingSeen(action.id));
    }
    let mut places = action.watch.places.clone();
    if places.is_empty() {
        places.push(visible_path(&action.project).into_owned());
    }
    Some(Warning::OnlyWatched {
        action: action.id,
        places,
    })
}

fn may_hide_changes(gap: &Gap) -> bool {
    gap.why.hides_changes()
        || matches!(
            gap.why,
            GapCause::Shallow | GapCause::Passthrough | GapCause::ReadFailedAfter
        )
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

pub(super) fn warnings_of_resources(store: &Store, steps: &[Step]) -> Vec<Warning> {
    writes_by_kind(steps)
        .flat_map(|(kind, steps)| kind.warnings(store, &steps))
        .collect()
}

/// It takes a look at every process.
pub(super) fn files_held_open(steps: &[Step]) -> Vec<Warning> {
    let displacing = steps.iter().filter(|step| step.displaces_file());
    let displaced: Vec<&Path> = displacing.filter_map(|step| step.subject.file()).collect();
    if displaced.is_empty() {
        return Vec::new();
    }
    let open = disk::OpenFiles::now();
    let mut warnings = Vec::new();
    for path in displaced {
        warnings.extend(open.users_of(path).iter().map(|user| Warning::HeldOpen {
            path: path.to_owned(),
            pid: user.pid,
            program: user.name(),
        }));
    }
    warnings
}
