//! The records of a change: its subject, its two states and its flags.

use std::ops::Range;

use minicbor::{Decode, Encode};

use super::database::DatabaseItemRecord;
use super::node::NodeRecord;
use super::watch::OriginRecord;
use super::{Raw, Stored, append, decode, is_default, numbered, stored};
use crate::model::{Change, Resource, State, Subject, Worth, raw_path};

/// About what a change takes in the index and the log.
pub(crate) const CHANGE_BYTES: u64 = 400;
/// An action that may take this much is heavy. The index `actions_of_note` has the same number.
pub(crate) const HEAVY_BYTES: u64 = 100_000;

numbered!(Worth as WorthRecord {
    0 => OnlyCopy,
    1 => Ordinary,
    2 => Noise,
});

/// A change without its subject, which is looked up and so has columns of its own.
#[derive(Encode, Decode)]
struct ChangeRecord<'a> {
    #[b(0)]
    before: StateRecord<'a>,
    #[b(1)]
    after: StateRecord<'a>,
    #[cbor(n(2), skip_if = "is_default")]
    named: bool,
    #[n(3)]
    origin: Option<OriginRecord>,
    #[n(4)]
    worth: Option<WorthRecord>,
}

impl<'a> From<&'a Change> for ChangeRecord<'a> {
    fn from(change: &'a Change) -> Self {
        Self {
            before: (&change.before).into(),
            after: (&change.after).into(),
            named: change.named,
            origin: OriginRecord::of(change.origin),
            worth: (change.worth != Worth::Ordinary).then(|| change.worth.into()),
        }
    }
}

impl ChangeRecord<'_> {
    fn of(self, subject: Subject) -> Change {
        Change {
            subject,
            before: self.before.into(),
            after: self.after.into(),
            named: self.named,
            worth: self.worth.map(Into::into).unwrap_or_default(),
            origin: self.origin.map(Into::into).unwrap_or_default(),
        }
    }
}

#[derive(Encode, Decode)]
#[cbor(flat)]
enum StateRecord<'a> {
    #[n(0)]
    Absent,
    #[n(1)]
    Node(#[b(0)] NodeRecord<'a>),
    #[n(2)]
    Value(#[b(0)] Raw<'a>),
    #[n(3)]
    Unread,
}

impl<'a> From<&'a State> for StateRecord<'a> {
    fn from(state: &'a State) -> Self {
        match state {
            State::Absent => Self::Absent,
            State::Node(node) => Self::Node(node.into()),
            State::Value(value) => Self::Value(value.into()),
            State::Unread => Self::Unread,
        }
    }
}

impl From<StateRecord<'_>> for State {
    fn from(record: StateRecord) -> Self {
        match record {
            StateRecord::Absent => Self::Absent,
            StateRecord::Unread => Self::Unread,
            StateRecord::Node(node) => Self::Node(node.into()),
            StateRecord::Value(value) => Self::Value(value.into()),
        }
    }
}

#[derive(Encode, Decode)]
#[cbor(flat)]
enum SubjectRecord<'a> {
    #[n(0)]
    Path(#[b(0)] Raw<'a>),
    #[n(1)]
    Pruned(#[b(0)] Raw<'a>),
    #[n(2)]
    Ref {
        #[b(0)]
        git_dir: Raw<'a>,
        #[b(1)]
        name: Raw<'a>,
    },
    #[n(3)]
    Stash {
        #[b(0)]
        git_dir: Raw<'a>,
        #[b(1)]
        commit: Raw<'a>,
    },
    #[n(4)]
    Staged {
        #[b(0)]
        git_dir: Raw<'a>,
        #[b(1)]
        name: Raw<'a>,
        #[b(2)]
        path: Raw<'a>,
    },
    #[n(5)]
    Custom(#[b(0)] ResourceRecord<'a>),
    #[n(6)]
    Database(#[b(0)] DatabaseItemRecord<'a>),
}

impl<'a> From<&'a Subject> for SubjectRecord<'a> {
    fn from(subject: &'a Subject) -> Self {
        match subject {
            Subject::Path(path) => Self::Path(path.into()),
            Subject::Pruned(path) => Self::Pruned(path.into()),
            Subject::Ref { git_dir, name } => Self::Ref {
                git_dir: git_dir.into(),
                name: name.into(),
            },
            Subject::Stash { git_dir, commit } => Self::Stash {
                git_dir: git_dir.into(),
                commit: commit.into(),
            },
            Subject::Staged {
                git_dir,
                name,
                path,
            } => Self::Staged {
                git_dir: git_dir.into(),
                name: name.into(),
                path: path.into(),
            },
            Subject::Custom(resource) => Self::Custom(resource.into()),
            Subject::Database(item) => Self::Database(item.as_ref().into()),
        }
    }
}

impl From<SubjectRecord<'_>> for Subject {
    fn from(record: SubjectRecord) -> Self {
        match record {
            SubjectRecord::Path(path) => Self::Path(path.into()),
            SubjectRecord::Pruned(path) => Self::Pruned(path.into()),
            SubjectRecord::Ref { git_dir, name } => Self::Ref {
                git_dir: git_dir.into(),
                name: name.into(),
            },
            SubjectRecord::Stash { git_dir, commit } => Self::Stash {
                git_dir: git_dir.into(),
                commit: commit.into(),
            },
            SubjectRecord::Staged {
                git_dir,
                name,
                path,
            } => Self::Staged {
                git_dir: git_dir.into(),
                name: name.into(),
                path: path.into(),
            },
            SubjectRecord::Custom(resource) => Self::Custom(resource.into()),
            SubjectRecord::Database(item) => Self::Database(Box::new(item.into())),
        }
    }
}

stored!(Subject, SubjectRecord);

#[derive(Encode, Decode)]
pub(super) struct ResourceRecord<'a> {
    #[b(0)]
    rule: &'a str,
    #[b(1)]
    key: &'a str,
}

impl<'a> From<&'a Resource> for ResourceRecord<'a> {
    fn from(resource: &'a Resource) -> Self {
        Self {
            rule: &resource.rule,
            key: &resource.key,
        }
    }
}

impl From<ResourceRecord<'_>> for Resource {
    fn from(record: ResourceRecord) -> Self {
        Self {
            rule: record.rule.to_owned(),
            key: record.key.to_owned(),
        }
    }
}

/// A change as both the index and the log hold it.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub(in crate::store) struct ChangeRow<'a> {
    /// The place in the user's files that it is about.
    #[b(0)]
    pub path: Option<Raw<'a>>,
    /// The record of the subject, unless that is just the path.
    #[b(1)]
    pub subject: Option<Raw<'a>>,
    #[b(2)]
    pub record: Raw<'a>,
    #[n(3)]
    pub checksum: u32,
}

/// What the index repeats of a change's record, for searching.
#[derive(Default)]
pub(in crate::store) struct Gist {
    /// No less than what the change and its content take, or else enough to make its action heavy.
    pub weight: u64,
    pub is_only_copy: bool,
}

impl Gist {
    fn of(change: &Change) -> Self {
        let copied_bytes = |state: &State| match state {
            State::Node(node) if node.content().is_some() => node.size().min(HEAVY_BYTES),
            _ => 0,
        };
        Self {
            weight: match change.subject {
                Subject::Path(_) => {
                    CHANGE_BYTES + copied_bytes(&change.before) + copied_bytes(&change.after)
                }
                // The state of a resource may name content of any size.
                _ => HEAVY_BYTES,
            },
            is_only_copy: change.worth == Worth::OnlyCopy,
        }
    }
}

impl ChangeRow<'_> {
    fn true_checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for part in [self.path, self.subject, Some(self.record)]
            .into_iter()
            .flatten()
        {
            hasher.update(part.0);
        }
        hasher.finalize()
    }

    pub(in crate::store) fn is_sound(&self) -> bool {
        self.checksum == self.true_checksum()
    }

    pub(in crate::store) fn gist(&self) -> Gist {
        self.change().as_ref().map(Gist::of).unwrap_or_default()
    }

    /// `None` if the row is damaged.
    pub(in crate::store) fn change(&self) -> Option<Change> {
        if !self.is_sound() {
            return None;
        }
        let subject = match self.subject {
            Some(subject) => decode(subject.0)?,
            None => Subject::Path(self.path?.into()),
        };
        let record: ChangeRecord = minicbor::decode(self.record.0).ok()?;
        Some(record.of(subject))
    }
}

/// Some changes, encoded into one buffer.
pub(in crate::store) struct ChangeRows<'a> {
    changes: &'a [Change],
    bytes: Vec<u8>,
    /// For each change, where its subject and its record are.
    places: Vec<(Range<usize>, Range<usize>)>,
    checksums: Vec<u32>,
    pub gists: Vec<Gist>,
}

impl<'a> ChangeRows<'a> {
    pub(in crate::store) fn of(changes: &'a [Change]) -> Self {
        let mut encoded = Self {
            changes,
            bytes: Vec::new(),
            places: Vec::with_capacity(changes.len()),
            checksums: vec![0; changes.len()],
            gists: changes.iter().map(Gist::of).collect(),
        };
        for (at, change) in changes.iter().enumerate() {
            let bytes = &mut encoded.bytes;
            let start = bytes.len();
            if !matches!(change.subject, Subject::Path(_)) {
                change.subject.encode_into(bytes);
            }
            let middle = bytes.len();
            append(&ChangeRecord::from(change), bytes);
            encoded.places.push((start..middle, middle..bytes.len()));
            encoded.checksums[at] = encoded.row(at).true_checksum();
        }
        encoded
    }

    pub(in crate::store) fn rows(&self) -> Vec<ChangeRow<'_>> {
        (0..self.changes.len()).map(|at| self.row(at)).collect()
    }

    fn row(&self, at: usize) -> ChangeRow<'_> {
        let (subject, record) = self.places[at].clone();
        ChangeRow {
            path: self.changes[at]
                .subject
                .path()
                .map(raw_path::bytes)
                .map(Raw),
            subject: (!subject.is_empty()).then(|| Raw(&self.bytes[subject])),
            record: Raw(&self.bytes[record]),
            checksum: self.checksums[at],
        }
    }
}
