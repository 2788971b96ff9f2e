//! Where the bytes of a held file are when its link is gone.
//!
//! That is so once it has been moved back, and from the start if the action only moved it. A later
//! snapshot may have copied the same version, or the file may still be about under another name.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::BString;

use crate::disk;
use crate::model::{ActionId, Body, Change, GapCause, Hash, Link, Node, State, Subject};
use crate::store::Store;
use crate::store::content::{Object, held_key};

#[derive(Clone, Debug)]
pub(super) enum StandIn {
    /// A snapshot copied the same version.
    Copy {
        object: Object,
        xattrs: Vec<(BString, BString)>,
    },
    /// The file itself, which the user may still write to.
    File(PathBuf),
}

impl StandIn {
    /// Hands the content of `node` to `read`. After an error, what that got must not be used.
    pub(super) fn read<T>(
        &self,
        node: &Node,
        read: impl FnOnce(&Object) -> io::Result<T>,
    ) -> io::Result<T> {
        match self {
            Self::Copy { object, .. } => read(object),
            Self::File(path) => {
                let result = read(&Object::Held {
                    link: path.clone(),
                    size: node.size(),
                });
                if !is_still_at(path, node) {
                    return Err(io::Error::other(GapCause::NotHeld.to_string()));
                }
                result
            }
        }
    }

    pub(super) fn xattrs(&self) -> io::Result<Vec<(BString, BString)>> {
        Ok(match self {
            Self::Copy { xattrs, .. } => xattrs.clone(),
            Self::File(path) => disk::read_xattrs(&File::open(path)?),
        })
    }
}

/// The stand-ins that have been found.
#[derive(Clone, Debug, Default)]
pub(super) struct Found(HashMap<Hash, StandIn>);

impl Found {
    pub(super) fn of(&self, node: &Node) -> Option<&StandIn> {
        self.0.get(&held_key(&node.stamp))
    }
}

/// Follows held files through the journal from name to name.
#[derive(Default)]
pub(super) struct Finder {
    pub found: Found,
    /// For each action that has been read, the names under which it left files.
    names_left_by: HashMap<ActionId, HashMap<Hash, PathBuf>>,
}

impl Finder {
    /// Knows from the start the held files that `links` left under some name and that are still as they were.
    pub(super) fn among(links: &[Link]) -> Self {
        let if_still_there = |Link { change, .. }: &Link| {
            let left = change.after.node().filter(|node| node.is_held())?;
            let path = change.subject.file()?;
            is_still_at(path, left).then(|| (held_key(&left.stamp), StandIn::File(path.to_owned())))
        };
        Self {
            found: Found(links.iter().filter_map(if_still_there).collect()),
            names_left_by: HashMap::new(),
        }
    }

    /// `path` is a name that the file has on record. `None` too if it is not a held file.
    pub(super) fn find(
        &mut self,
        store: &Store,
        path: &Path,
        node: &Node,
    ) -> Result<Option<&StandIn>> {
        if !node.is_held() {
            return Ok(None);
        }
        if self.found.of(node).is_none()
            && let Some(stand_in) = self.search(store, path, node)?
        {
            self.found.0.insert(held_key(&node.stamp), stand_in);
        }
        Ok(self.found.of(node))
    }

    fn search(&mut self, store: &Store, path: &Path, node: &Node) -> Result<Option<StandIn>> {
        let mut names = vec![path.to_owned()];
        let mut followed = HashSet::new();
        while let Some(name) = names.pop() {
            if is_still_at(&name, node) {
                return Ok(Some(StandIn::File(name)));
            }
            let subject = Subject::Path(name);
            for recorded in store.journal().changes_of(&subject, ActionId::NONE)? {
                if let Some(copy) = copy_in(store, &recorded.change, node)? {
                    return Ok(Some(copy));
                }
                let took_it_away = as_version_of(&recorded.change.before, node).is_some();
                if took_it_away && followed.insert(recorded.action) {
                    names.extend(self.name_left_by(store, recorded.action, node)?);
                }
            }
        }
        Ok(None)
    }

    fn name_left_by(
        &mut self,
        store: &Store,
        action: ActionId,
        node: &Node,
    ) -> Result<Option<PathBuf>> {
        let names = match self.names_left_by.entry(action) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(files_left_by(store, action)?),
        };
        Ok(names.get(&held_key(&node.stamp)).cloned())
    }
}

fn files_left_by(store: &Store, action: ActionId) -> Result<HashMap<Hash, PathBuf>> {
    let left_by = |change: &Change| {
        let node = change.after.node().filter(|node| node.is_file())?;
        Some((held_key(&node.stamp), change.subject.file()?.to_owned()))
    };
    let mut files = HashMap::new();
    for page in store.journal().change_pages(action) {
        files.extend(page?.iter().filter_map(left_by));
    }
    Ok(files)
}

fn as_version_of<'s>(state: &'s State, node: &Node) -> Option<&'s Node> {
    let file = state.node().filter(|file| file.is_file());
    file.filter(|file| file.stamp.same_bytes(&node.stamp))
}

fn copy_in(store: &Store, change: &Change, node: &Node) -> Result<Option<StandIn>> {
    let sides = [&change.before, &change.after].into_iter();
    for copy in sides.filter_map(|side| as_version_of(side, node)) {
        if let Some(object) = store.contents().object_of(copy)? {
            let xattrs = copy.xattrs.clone();
            return Ok(Some(StandIn::Copy { object, xattrs }));
        }
    }
    Ok(None)
}

fn is_still_at(path: &Path, node: &Node) -> bool {
    let now = disk::look(path);
    now.is_some_and(|now| now.is_file() && now.stamp.same_bytes(&node.stamp))
}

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
