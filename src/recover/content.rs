//! The bytes behind a state, for showing and merging.

use std::io::Read;

use super::Step;
use crate::disk;
use crate::model::{Body, GapCause, State, Subject};
use crate::resources::kind_of;
use crate::store::Store;
use crate::text::diff::MAX_TEXT_BYTES;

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

/// Read from the store, or from the subject's own file if that is where the state is.
pub(crate) fn content(store: &Store, subject: &Subject, state: &State) -> Content {
    let node = match state {
        State::Absent => return Content::None,
        State::Unread => return Content::Unavailable(GapCause::Unreadable),
        State::Value(value) => {
            let bytes = kind_of(subject).map(|kind| kind.bytes(store, subject, value));
            return bytes.map_or(Content::None, Content::Bytes);
        }
        State::Node(node) => node,
    };
    match &node.body {
        Body::Link(target) => return Content::Bytes(target.to_vec()),
        _ if !node.is_file() => return node.unsaved().map_or(Content::None, Content::Unavailable),
        _ if node.size() > MAX_TEXT_BYTES as u64 => return Content::TooLarge(node.size()),
        _ => {}
    }
    let from_store = || store.contents().object_of(node).ok()??.read().ok();
    let from_disk = || {
        let (folder, name) = disk::open_parent(subject.file()?).ok()?;
        let (file, found) = disk::open_file(folder, name).ok()?;
        let mut bytes = Vec::new();
        file.take(node.size())
            .read_to_end(&mut bytes)
            .ok()
            .filter(|_| {
                found.stamp == node.stamp || node.is_held() && found.stamp.same_bytes(&node.stamp)
            })?;
        Some(bytes)
    };
    let why_not = || {
        let why = node
            .unsaved()
            .or_else(|| store.contents().why_missing(node).ok());
        Content::Unavailable(why.unwrap_or(GapCause::Damaged))
    };
    from_store()
        .or_else(from_disk)
        .map_or_else(why_not, Content::Bytes)
}

/// Like [`content`], but with a name in place of each id of git's, for a person to read.
pub(crate) fn shown_content(store: &Store, subject: &Subject, state: &State) -> Content {
    match state
        .value()
        .and_then(|value| crate::resources::git::in_words(store, subject, value))
    {
        Some(words) => Content::Bytes(words),
        None => content(store, subject, state),
    }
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
    /// What is there now, and what the step would put there.
    pub(crate) fn contents(&self, store: &Store) -> (Content, Content) {
        let target = self.made.clone().map_or_else(
            || content(store, &self.subject, &self.target),
            Content::Bytes,
        );
        (content(store, &self.subject, &self.now), target)
    }
}
