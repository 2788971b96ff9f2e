//! Whether a change of a ref, the stash or the index lost anything.

use std::time::Duration;

use super::{Git, SYMBOLIC};
use crate::model::{Action, Change, ChangeKind, Effect, State, Subject};
use crate::settings::Settings;

/// This runs in a hook.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn destroys(settings: &Settings, action: &Action, change: &Change) -> bool {
    let (git_dir, name) = match &change.subject {
        Subject::Ref { git_dir, name } => (git_dir, name),
        Subject::Staged { .. } => return action.effect == Effect::Destructive,
        _ => return change.kind() != ChangeKind::Created,
    };
    let is_tag = name.starts_with(b"refs/tags/");
    let is_detached_head =
        name == "HEAD" && !is_symbolic(&change.before) && !is_symbolic(&change.after);
    let holds_work = is_tag || is_detached_head || name.starts_with(b"refs/heads/");
    match (change.before.value(), change.after.value()) {
        _ if !holds_work => false,
        (Some(old), Some(new)) => {
            is_tag || !Git::new(settings, git_dir, PATIENCE).is_ancestor(old, new)
        }
        (old, _) => old.is_some(),
    }
}

fn is_symbolic(head: &State) -> bool {
    head.value()
        .is_some_and(|value| value.starts_with(SYMBOLIC))
}
