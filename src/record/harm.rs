//! Whether an action deleted or overwrote something, which is what a bare `undo` looks for.

use crate::model::{Action, Change, ChangeKind, Effect, Ending, GapCause, Node, Subject};
use crate::resources::kind_of;
use crate::store::Store;

/// A larger file that grew is taken to have been appended to if its start is the same.
const COMPARED_BYTES: usize = 16 << 20;
const EXECUTE_BITS: u32 = 0o111;

pub(super) fn destroys(store: &Store, action: &Action, changes: &[Change]) -> bool {
    let is_harm = |change: &Change| match (&change.subject, change.kind()) {
        (_, ChangeKind::Unchanged) | (Subject::Pruned(_), _) => false,
        (Subject::Path(_), ChangeKind::Deleted) => change.lost() != Some(GapCause::BuildFolder),
        // While the end is unknown, any other change is more likely the person's own.
        _ if !change.origin.is_certain() && !change.named => false,
        (Subject::Path(_), ChangeKind::Modified) => {
            match (change.before.node(), change.after.node()) {
                (Some(old), Some(new)) if old.same_body(new) => {
                    changes.len() > 1
                        || old.mode | new.mode & EXECUTE_BITS != new.mode
                        || old.owner != new.owner
                }
                (Some(old), Some(new)) => !was_appended_to(store, old, new),
                _ => true,
            }
        }
        (subject, _) => kind_of(subject).is_some_and(|kind| kind.destroys(store, action, change)),
    };
    // What a command did unseen must not send a bare undo on to an older one.
    let ran_unseen = action.ending == Ending::Finished
        && action
            .gaps
            .iter()
            .any(|gap| matches!(gap.why, GapCause::HookFailed | GapCause::Rewritten));
    ran_unseen && action.effect >= Effect::Destructive || changes.iter().any(is_harm)
}

fn was_appended_to(store: &Store, old: &Node, new: &Node) -> bool {
    let length = (old.size() as usize).min(COMPARED_BYTES);
    let start_of = |node: &Node| Some(store.contents().object_of(node).ok()??.peek(length));
    let has_same_start = || {
        start_of(old)
            .zip(start_of(new))
            .map_or(old.stamp.inode == new.stamp.inode, |(old, new)| old == new)
    };
    new.size() > old.size() && has_same_start()
}
