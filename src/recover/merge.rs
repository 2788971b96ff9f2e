//! Taking changes back out of a state that has later work in it.

use super::content;
use crate::disk;
use crate::model::{Body, Chain, Change, Link, Node, State, Subject};
use crate::resources::{kind_of, merge_of_file};
use crate::store::Store;
use crate::text::diff;

pub(super) struct Merged {
    pub state: State,
    /// A file's bytes, if the store does not have them.
    pub new_bytes: Option<Vec<u8>>,
}

/// A resource's own bookkeeping merges without being asked to.
pub(super) fn is_unasked(subject: &Subject) -> bool {
    subject.file().and_then(merge_of_file).is_some()
}

/// Takes back each change, newest first, and keeps all else. `None` if that is not clean.
pub(super) fn take_back(store: &Store, changes: &Chain, state: &State) -> Option<Merged> {
    let mut merged = Merged {
        state: state.clone(),
        new_bytes: None,
    };
    for Link { change, .. } in changes {
        if !change.origin.is_certain() {
            return None;
        }
        merged = match kind_of(&change.subject) {
            Some(kind) => Merged {
                state: kind.merge(store, change, &merged.state)?,
                new_bytes: None,
            },
            None => take_back_from_file(store, change, merged)?,
        };
    }
    Some(merged)
}

fn take_back_from_file(store: &Store, change: &Change, so_far: Merged) -> Option<Merged> {
    let Subject::Path(path) = &change.subject else {
        return None;
    };
    let now = file_in(&so_far.state)?;
    let after = file_in(&change.after)?;
    let before = file_in(&change.before)?;
    let mut node = Node {
        mode: merged_mode(now.mode, after.mode, before.mode)?,
        ..now.clone()
    };
    let mut new_bytes = so_far.new_bytes;
    if !after.same_body(before) {
        let bytes_of = |state| Some(content(store, &change.subject, state).bytes()?.to_vec());
        let merge = merge_of_file(path).unwrap_or(diff::merge_text);
        let ours = new_bytes.or_else(|| bytes_of(&so_far.state))?;
        let bytes = merge(&bytes_of(&change.after)?, &ours, &bytes_of(&change.before)?)?;
        node = with_bytes(node, &bytes);
        new_bytes = Some(bytes);
    }
    Some(Merged {
        state: State::Node(node),
        new_bytes,
    })
}

fn file_in(state: &State) -> Option<&Node> {
    state.node().filter(|node| node.is_file())
}

/// The file, with bytes that no snapshot has seen.
pub(super) fn with_bytes(mut node: Node, bytes: &[u8]) -> Node {
    node.body = Body::File(disk::hash_bytes(bytes));
    node.stamp.size = bytes.len() as u64;
    node.other_names = 0;
    node
}

/// `None` if the action and later work each set a mode of their own.
pub(super) fn merged_mode(now: u32, after: u32, before: u32) -> Option<u32> {
    if after == before {
        Some(now)
    } else {
        (now == after || now == before).then_some(before)
    }
}
