//! Telling a file that was moved from one that was deleted and another that was created.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;

use crate::model::{Action, Change, Hash, Node, State, Subject};
use crate::store::Store;

/// Each old path with its new one.
pub(crate) type Renames = BTreeMap<PathBuf, PathBuf>;

/// What makes a file the same one under another name.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Inode(u64, u64, i64),
    Content(Hash),
}

pub(super) fn identities(node: &Node) -> impl Iterator<Item = Identity> {
    let stamp = node.stamp;
    let inode =
        (!node.is_folder()).then_some(Identity::Inode(stamp.inode, stamp.size, stamp.mtime));
    let content = node.content().filter(|_| node.size() > 0);
    inode.into_iter().chain(content.map(Identity::Content))
}

/// Sees all changes twice: first for what arrived, then for what left.
#[derive(Default)]
struct Matcher {
    arrivals: Vec<Option<PathBuf>>,
    by_identity: HashMap<Identity, usize>,
    renames: Renames,
}

impl Matcher {
    fn note_arrival(&mut self, change: &Change) {
        if let (Subject::Path(path), State::Absent, State::Node(node)) =
            (&change.subject, &change.before, &change.after)
        {
            let at = self.arrivals.len();
            self.by_identity
                .extend(identities(node).map(|identity| (identity, at)));
            self.arrivals.push(Some(path.clone()));
        }
    }

    fn note_departure(&mut self, change: &Change) {
        if let (Subject::Path(path), State::Node(node), State::Absent) =
            (&change.subject, &change.before, &change.after)
        {
            let arrival = identities(node)
                .find_map(|known| self.arrivals[*self.by_identity.get(&known)?].take());
            self.renames
                .extend(arrival.map(|arrival| (path.clone(), arrival)));
        }
    }
}

/// The files that an action moved.
pub(crate) fn renames(store: &Store, action: &Action) -> Result<Renames> {
    let mut matcher = Matcher::default();
    if action.counts.created > 0 && action.counts.deleted > 0 {
        for note in [Matcher::note_arrival, Matcher::note_departure] {
            for page in store.journal().change_pages(action.id) {
                page?.iter().for_each(|change| note(&mut matcher, change));
            }
        }
    }
    Ok(matcher.renames)
}

pub(crate) fn renames_among(changes: &[Change]) -> Renames {
    let mut matcher = Matcher::default();
    changes
        .iter()
        .for_each(|change| matcher.note_arrival(change));
    changes
        .iter()
        .for_each(|change| matcher.note_departure(change));
    matcher.renames
}
