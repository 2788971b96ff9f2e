//! The bytes behind a state, for showing and merging.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::Step;
use super::stand_ins::Finder;
use crate::disk;
use crate::model::{Body, GapCause, Hash, Node, State, Subject};
use crate::resources::{git, kind_of};
use crate::store::Store;
use crate::store::content::Object;
use crate::text::diff::MAX_TEXT_BYTES;

/// A larger file gains nothing from being read ahead, and many of them would take much memory.
const LARGEST_READ_AHEAD: u64 = 64 << 10;
/// Fewer are read sooner than a thread starts.
const FEWEST_READ_AHEAD: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Nothing is there, or a folder or a FIFO is.
    None,
    /// A file's bytes, a link's target, or the value of a subject that is not a path.
    Bytes(Vec<u8>),
    TooLarge(u64),
    Unavailable(GapCause),
}

impl Content {
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// Reads the content of many states.
pub(crate) struct ContentReader<'s> {
    store: &'s Store<'s>,
    stand_ins: Finder,
    /// By what each file is saved as.
    ahead: HashMap<Hash, Vec<u8>>,
}

impl<'s> ContentReader<'s> {
    /// How many subjects are worth reading ahead at a time.
    pub(crate) const RUN: usize = 512;

    pub(crate) fn new(store: &'s Store<'s>) -> Self {
        Self {
            store,
            stand_ins: Finder::default(),
            ahead: HashMap::new(),
        }
    }

    /// Has all workers read the small files among the states that will be asked for next.
    pub(crate) fn read_ahead<'n>(&mut self, states: impl Iterator<Item = &'n State>) {
        let is_small = |node: &&Node| node.is_file() && node.size() <= LARGEST_READ_AHEAD;
        let files: Vec<_> = states.filter_map(State::node).filter(is_small).collect();
        if files.len() < FEWEST_READ_AHEAD {
            return;
        }
        // Only this thread can ask the index.
        let copy_of = |node: &Node| self.store.contents().object(&node.content()?).ok()?;
        let copies: Vec<_> = files.iter().map(|node| copy_of(node)).collect();
        let holdings = self.store.holdings();
        let read = |(node, copy): (&Node, Option<Object>)| {
            let object = copy.or_else(|| Some(holdings.intact_link_of(node)?.as_object()))?;
            Some((node.saved_as()?, object.read().ok()?))
        };
        let files = files.into_par_iter().zip(copies);
        self.ahead = disk::on_workers(|| files.filter_map(read).collect());
    }

    /// Read from the store, or from a file of the user's if that is where the state is.
    pub(crate) fn content(&mut self, subject: &Subject, state: &State) -> Content {
        let node = match state {
            State::Absent => return Content::None,
            State::Unread => return Content::Unavailable(GapCause::Unreadable),
            State::Value(value) => {
                let bytes = kind_of(subject).map(|kind| kind.bytes(self.store, subject, value));
                return bytes.map_or(Content::None, Content::Bytes);
            }
            State::Node(node) => node,
        };
        match &node.body {
            Body::Link(target) => Content::Bytes(target.to_vec()),
            _ if !node.is_file() => node.unsaved().map_or(Content::None, Content::Unavailable),
            _ if node.size() > MAX_TEXT_BYTES as u64 => Content::TooLarge(node.size()),
            _ => match self.bytes_of(subject, node) {
                Some(bytes) => Content::Bytes(bytes),
                None => {
                    Content::Unavailable(why_not(self.store, node).unwrap_or(GapCause::Damaged))
                }
            },
        }
    }

    /// Like [`ContentReader::content`], but with a name in place of each id of git's, for a person to read.
    pub(crate) fn shown_content(&mut self, subject: &Subject, state: &State) -> Content {
        let in_words = |value| git::in_words(self.store, subject, value);
        match state.value().and_then(in_words) {
            Some(words) => Content::Bytes(words),
            None => self.content(subject, state),
        }
    }

    /// What is there now, and what the step would put there.
    pub(crate) fn sides_of(&mut self, step: &Step) -> (Content, Content) {
        let target = match &step.made {
            Some(bytes) => Content::Bytes(bytes.clone()),
            None => self.content(&step.subject, &step.target),
        };
        (self.content(&step.subject, &step.now), target)
    }

    fn bytes_of(&mut self, subject: &Subject, node: &Node) -> Option<Vec<u8>> {
        let read_ahead = node.saved_as().and_then(|key| self.ahead.remove(&key));
        let from_store = || self.store.contents().object_of(node).ok()??.read().ok();
        if let Some(bytes) = read_ahead.or_else(from_store) {
            return Some(bytes);
        }
        let path = subject.file()?;
        if let Some(stand_in) = self.stand_ins.find(self.store, path, node).ok()? {
            return stand_in.read(node, Object::read).ok();
        }
        let mut bytes = Vec::new();
        let mut file = open_if_unchanged(path, node)?.take(node.size());
        file.read_to_end(&mut bytes).ok().map(|_| bytes)
    }
}

pub(crate) fn content(store: &Store, subject: &Subject, state: &State) -> Content {
    ContentReader::new(store).content(subject, state)
}

pub(crate) fn shown_content(store: &Store, subject: &Subject, state: &State) -> Content {
    ContentReader::new(store).shown_content(subject, state)
}

/// Writes a file of any size, as it once was at `path`, in little memory.
pub(crate) fn write_file(
    store: &Store,
    path: &Path,
    node: &Node,
    to: &mut dyn Write,
) -> Result<()> {
    if let Some(object) = store.contents().object_of(node)? {
        object.write_to(to)?;
    } else if let Some(stand_in) = Finder::default().find(store, path, node)? {
        stand_in.read(node, |object| object.write_to(to))?;
    } else if let Some(mut file) = open_if_unchanged(path, node) {
        io::copy(&mut file, to)?;
    } else {
        bail!("{}", why_not(store, node)?);
    }
    Ok(())
}

fn open_if_unchanged(path: &Path, node: &Node) -> Option<File> {
    let (folder, name) = disk::open_parent(path).ok()?;
    let (file, found) = disk::open_file(folder, name).ok()?;
    (found.stamp == node.stamp).then_some(file)
}

fn why_not(store: &Store, node: &Node) -> Result<GapCause> {
    node.unsaved()
        .map_or_else(|| store.contents().why_missing(node), Ok)
}

impl super::Plan {
    /// What a subject is now, and what its step would make it.
    pub(crate) fn states_of(&self, subject: &Subject) -> Option<[State; 2]> {
        let at = self
            .steps
            .binary_search_by(|step| step.subject.cmp(subject));
        let step = &self.steps[at.ok()?];
        Some([step.now.clone(), step.target.clone()])
    }
}

impl Step {
    pub(crate) fn contents(&self, store: &Store) -> (Content, Content) {
        ContentReader::new(store).sides_of(self)
    }
}
