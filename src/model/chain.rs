//! The changes that a plan takes back, strung together by subject.

use super::{ActionId, Change};

/// A change, with the action that made it.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub action: ActionId,
    pub change: Change,
}

impl Link {
    pub(crate) fn new(action: ActionId, change: Change) -> Self {
        Self { action, change }
    }
}

/// One subject's changes, newest first. It is never empty.
pub(crate) type Chain = [Link];

/// `links` are in the order of their subjects.
pub(crate) fn chains(links: &[Link]) -> impl Iterator<Item = &Chain> {
    links.chunk_by(|one, next| one.change.subject.cmp(&next.change.subject).is_eq())
}

/// Keeps the order within each subject.
pub(crate) fn sort_links(links: &mut [Link]) {
    links.sort_by(|one, other| one.change.subject.cmp(&other.change.subject));
}
