//! Whether an action deleted or overwrote something, which is what a bare `undo` looks for.

use crate::model::Worth;
use crate::model::{
    Action, Change, ChangeKind, Doubt, Effect, Ending, Gap, GapCause, Node, Subject,
};
use crate::resources::kind_of;
use crate::store::Store;

/// A larger file that grew is taken to have been appended to if its start is the same.
const COMPARED_BYTES: usize = 16 << 20;
const EXECUTE_BITS: u32 = 0o111;

pub(super) fn destroys(store: &Store, action: &Action, changes: &[Change]) -> bool {
    if let [only] = changes
        && only_makes_executable(only)
    {
        return false;
    }
    let mut notable = changes.iter().filter(|change| change.worth != Worth::Noise);
    ran_unseen(action) || notable.any(|change| is_harm(store, action, change))
}

/// What a command did unseen must not send a bare undo on to an older one.
fn ran_unseen(action: &Action) -> bool {
    let hides_all = |gap: &Gap| matches!(gap.why, GapCause::HookFailed | GapCause::Rewritten);
    action.ending == Ending::Finished
        && action.effect >= Effect::Destructive
        && action.gaps.iter().any(hides_all)
}

fn is_harm(store: &Store, action: &Action, change: &Change) -> bool {
    // While the end is unknown, all but a deletion is more likely the person's own.
    let is_likely_the_persons = change.origin.doubt() == Some(Doubt::EndUnknown) && !change.named;
    match (&change.subject, change.kind()) {
        (_, ChangeKind::Unchanged) | (Subject::Pruned(_), _) => false,
        (Subject::Path(_), ChangeKind::Created) => false,
        _ if change.lost() == Some(GapCause::BuildFolder) => false,
        (Subject::Path(_), ChangeKind::Deleted) => true,
        _ if is_likely_the_persons => false,
        (Subject::Path(_), ChangeKind::Modified) => !only_appends(store, change),
        (subject, _) => kind_of(subject).is_some_and(|kind| kind.destroys(store, action, change)),
    }
}

fn nodes_of(change: &Change) -> Option<(&Node, &Node)> {
    change.before.node().zip(change.after.node())
}

fn only_makes_executable(change: &Change) -> bool {
    nodes_of(change).is_some_and(|(old, new)| {
        let with_new_execute_bits = old.mode | (new.mode & EXECUTE_BITS);
        old.same_body(new) && old.owner == new.owner && new.mode == with_new_execute_bits
    })
}

fn only_appends(store: &Store, change: &Change) -> bool {
    let Some((old, new)) = nodes_of(change).filter(|(old, new)| new.size() > old.size()) else {
        return false;
    };
    let length = (old.size() as usize).min(COMPARED_BYTES);
    let start_of = |node: &Node| store.contents().start_of(node, length).ok()?;
    match start_of(old).zip(start_of(new)) {
        Some((old_start, new_start)) => old_start.len() == length && old_start == new_start,
        None => old.stamp.inode == new.stamp.inode,
    }
}
