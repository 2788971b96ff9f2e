//! Where the bytes of a held file are when its link is gone.
//!
//! That is so once it has been moved back, and from the start if the action only moved it. A later
//! snapshot may have copied the same version, or the file may still be about under another name.

use std::collections::{HashMap, HashSet};

use rustix::fs::CWD;

use crate::disk;
use crate::model::{Body, Hash, Link, Node, State};
use crate::store::Store;
use crate::store::content::held_key;

fn files_of(link: &Link) -> impl Iterator<Item = &Node> {
    let sides = [&link.change.before, &link.change.after];
    sides
        .into_iter()
        .filter_map(State::node)
        .filter(|node| node.is_file())
}

/// Puts a copy in place of each held file that has one among `links`.
pub(super) fn use_copies(store: &Store, links: &mut [Link]) {
    if !links.iter().flat_map(files_of).any(Node::is_held) {
        return;
    }
    follow_new_keys(store, links);
    let copied = links
        .iter()
        .flat_map(files_of)
        .filter(|node| node.content().is_some());
    let copies: HashMap<Hash, Node> = copied
        .map(|node| (held_key(&node.stamp), node.clone()))
        .collect();
    let sides = links
        .iter_mut()
        .flat_map(|link| [&mut link.change.before, &mut link.change.after]);
    for side in sides.filter(|_| !copies.is_empty()) {
        if let State::Node(
            node @ Node {
                body: Body::Held(_),
                ..
            },
        ) = side
            && let Some(copy) = copies.get(&held_key(&node.stamp))
            && store.holdings().intact_link_of(node).is_none()
        {
            node.body = copy.body.clone();
            node.xattrs = copy.xattrs.clone();
        }
    }
}

/// A file that was written to while its delete waited keeps the link of its earlier stamp. Once it has
/// come back, it is held under its true one.
fn follow_new_keys(store: &Store, links: &mut [Link]) {
    for link in links {
        if let State::Node(node) = &mut link.change.before
            && node
                .held_as()
                .is_some_and(|key| key != held_key(&node.stamp))
            && store.holdings().link_of(node).is_none()
        {
            node.body = Body::Held(held_key(&node.stamp));
        }
    }
}

/// The held files that the actions left under some name and that are still as they were, so that a
/// restore can take them from there.
pub(super) fn left_in_place(links: &[Link]) -> HashSet<Hash> {
    links.iter().filter_map(key_if_still_there).collect()
}

fn key_if_still_there(link: &Link) -> Option<Hash> {
    let left = link.change.after.node()?;
    let key = left.held_as()?;
    let now = disk::stat_at(CWD, link.change.subject.file()?.as_os_str()).ok()??;
    now.stamp.same_bytes(&left.stamp).then_some(key)
}
