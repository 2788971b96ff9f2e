//! A change is (subject, before, after), whether the subject is a path, part of a repository or of a database, or a user's resource.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::Serialize;

use super::Worth;
use super::{DatabaseItem, GapCause, Node, Origin, raw_path};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Subject {
    /// Absolute, with no link among its parents.
    Path(#[serde(with = "raw_path")] PathBuf),
    /// An object or reflog deleted from a repository that stayed. It is put back, but never removed again.
    Pruned(#[serde(with = "raw_path")] PathBuf),
    /// `HEAD` or a full ref name. Its value is an object id or `ref: NAME`.
    Ref {
        #[serde(with = "raw_path")]
        git_dir: PathBuf,
        name: BString,
    },
    /// Its value is its place, counted from the oldest entry, and its message.
    Stash {
        #[serde(with = "raw_path")]
        git_dir: PathBuf,
        commit: BString,
    },
    /// An index entry. Its value has one line of mode, object id, stage and flags for each stage.
    Staged {
        #[serde(with = "raw_path")]
        git_dir: PathBuf,
        name: BString,
        #[serde(with = "raw_path")]
        path: PathBuf,
    },
    Custom(Resource),
    /// A table, a view or the like. Its value holds its definition, and names the content that holds its rows.
    Database(Box<DatabaseItem>),
}

/// Something outside the file system that a user's rule knows how to read and write.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Resource {
    pub rule: String,
    pub key: String,
}

/// Paths first, each folder before what is in it. Large plans spend much of their time here.
impl Ord for Subject {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Path(one), Self::Path(other)) => raw_path::compare(one, other),
            (Self::Database(one), Self::Database(other)) => one.cmp(other),
            _ => self.sort_key().cmp(&other.sort_key()),
        }
    }
}

impl PartialOrd for Subject {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Subject {
    fn sort_key(&self) -> (u8, &Path, &[u8]) {
        match self {
            Self::Path(path) => (0, path, b""),
            Self::Pruned(path) => (1, path, b""),
            Self::Ref { git_dir, name } => (2, git_dir, name),
            Self::Stash { git_dir, commit } => (3, git_dir, commit),
            Self::Staged { git_dir, name, .. } => (4, git_dir, name),
            Self::Custom(resource) => (5, Path::new(&resource.rule), resource.key.as_bytes()),
            Self::Database(_) => (6, Path::new(""), b""),
        }
    }

    /// The place in the user's files that this is about.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) | Self::Staged { path, .. } => Some(path),
            _ => None,
        }
    }

    /// The file or folder that a restore of this writes.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Path(path) | Self::Pruned(path) => Some(path),
            _ => None,
        }
    }

    /// A ref, a stash entry, an index entry, or a file that git pruned.
    pub fn is_part_of_a_repository(&self) -> bool {
        matches!(self, Self::Pruned(_)) || self.git_dir().is_some()
    }

    pub fn database_item(&self) -> Option<&DatabaseItem> {
        match self {
            Self::Database(item) => Some(item),
            _ => None,
        }
    }

    pub fn git_dir(&self) -> Option<&Path> {
        match self {
            Self::Ref { git_dir, .. }
            | Self::Stash { git_dir, .. }
            | Self::Staged { git_dir, .. } => Some(git_dir),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Absent,
    Node(Node),
    /// The state of a subject that is not a path.
    Value(BString),
    /// It was saved before a command, and could not be read after it.
    Unread,
}

impl State {
    pub fn node(&self) -> Option<&Node> {
        match self {
            Self::Node(node) => Some(node),
            _ => None,
        }
    }

    pub fn value(&self) -> Option<&[u8]> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        *self == Self::Absent
    }

    pub fn is_folder(&self) -> bool {
        self.node().is_some_and(Node::is_folder)
    }

    pub fn content(&self) -> Option<super::Hash> {
        self.node()?.content()
    }

    pub fn unsaved(&self) -> Option<GapCause> {
        self.node()?.unsaved()
    }

    /// Equal as far as a person's work goes: see [`Node::same_body_and_mode`].
    pub fn same_body_and_mode(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Node(ours), Self::Node(theirs)) => ours.same_body_and_mode(theirs),
            _ => self == other,
        }
    }

    /// Equal in all that a restore would set: see [`Node::same`].
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Node(ours), Self::Node(theirs)) => ours.same(theirs),
            _ => self == other,
        }
    }
}

impl From<Option<Node>> for State {
    fn from(node: Option<Node>) -> Self {
        node.map_or(Self::Absent, Self::Node)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub subject: Subject,
    pub before: State,
    pub after: State,
    /// The command named this subject, as opposed to it turning up in the project-wide snapshot.
    pub named: bool,
    pub origin: Origin,
    pub worth: Worth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Deleted,
    Modified,
    Created,
    /// Recorded only because it belongs to a SQLite database that did change.
    Unchanged,
}

impl ChangeKind {
    pub fn between(before: &State, after: &State) -> Self {
        match (before, after) {
            _ if before.same(after) => Self::Unchanged,
            (State::Absent, _) => Self::Created,
            (_, State::Absent) => Self::Deleted,
            _ => Self::Modified,
        }
    }
}

impl Change {
    pub fn new(subject: Subject, before: State, after: State) -> Self {
        Self {
            subject,
            before,
            after,
            named: false,
            worth: Worth::Ordinary,
            origin: Origin::Inferred,
        }
    }

    pub fn kind(&self) -> ChangeKind {
        ChangeKind::between(&self.before, &self.after)
    }

    /// The action made a folder unreadable, so that what it did inside could not be seen.
    pub fn locks_a_folder(&self) -> bool {
        self.before.is_folder()
            && self.before.unsaved().is_none()
            && self.after.is_folder()
            && self.after.unsaved() == Some(GapCause::Unreadable)
    }

    /// Why what the action destroyed cannot come back, if it cannot.
    pub fn lost(&self) -> Option<GapCause> {
        let before = self.before.node()?;
        let body_stayed = self
            .after
            .node()
            .is_some_and(|after| after.same_body(before));
        before.unsaved().filter(|_| !body_stayed)
    }
}
