//! The record of the snapshot of an action whose changes are not final.

use std::time::Duration;

use minicbor::{Decode, Encode};

use super::change::ResourceRecord;
use super::database::DatabaseReadingRecord;
use super::node::NodeRecord;
use super::{HashRecord, Raw, each, is_default, numbered, stored};
use crate::model::{Answer, Reach, Reading, Readings, Repository, Root, Snapshot, Timestamp};

numbered!(Reach as ReachRecord {
    0 => Entry,
    1 => Removed,
    2 => Target,
    3 => WorkTree,
    4 => Folder,
    5 => Shallow,
    6 => Likely,
    7 => Replaced,
});

#[derive(Encode, Decode)]
struct SnapshotRecord<'a> {
    #[b(0)]
    roots: Vec<RootRecord<'a>>,
    #[b(1)]
    readings: ReadingsRecord<'a>,
    #[n(3)]
    ready_at: i64,
    #[cbor(n(4), skip_if = "is_default")]
    detaches: bool,
    #[cbor(n(5), skip_if = "is_default")]
    runs_git: bool,
    #[n(6)]
    uptime_ms: Option<u64>,
}

impl<'a> From<&'a Snapshot> for SnapshotRecord<'a> {
    fn from(snapshot: &'a Snapshot) -> Self {
        Self {
            roots: each(&snapshot.roots),
            readings: (&snapshot.readings).into(),
            ready_at: snapshot.ready_at.as_millis(),
            detaches: snapshot.detaches,
            runs_git: snapshot.runs_git,
            uptime_ms: snapshot.uptime.map(|uptime| uptime.as_millis() as u64),
        }
    }
}

impl From<SnapshotRecord<'_>> for Snapshot {
    fn from(record: SnapshotRecord) -> Self {
        Self {
            roots: each(record.roots),
            readings: record.readings.into(),
            ready_at: Timestamp::from_millis(record.ready_at),
            detaches: record.detaches,
            runs_git: record.runs_git,
            uptime: record.uptime_ms.map(Duration::from_millis),
        }
    }
}

stored!(Snapshot, SnapshotRecord);

#[derive(Encode, Decode)]
struct RootRecord<'a> {
    #[b(0)]
    path: Raw<'a>,
    #[n(1)]
    reach: ReachRecord,
    #[b(2)]
    node: Option<NodeRecord<'a>>,
}

impl<'a> From<&'a Root> for RootRecord<'a> {
    fn from(root: &'a Root) -> Self {
        Self {
            path: (&root.path).into(),
            reach: root.reach.into(),
            node: root.node.as_ref().map(Into::into),
        }
    }
}

impl From<RootRecord<'_>> for Root {
    fn from(record: RootRecord) -> Self {
        Self {
            path: record.path.into(),
            reach: record.reach.into(),
            node: record.node.map(Into::into),
        }
    }
}

#[derive(Encode, Decode)]
struct ReadingsRecord<'a> {
    #[cbor(b(0), skip_if = "Vec::is_empty")]
    repositories: Vec<ReadingRecord<'a>>,
    #[cbor(b(1), skip_if = "Vec::is_empty")]
    custom: Vec<(ResourceRecord<'a>, Raw<'a>)>,
    #[cbor(b(2), skip_if = "Vec::is_empty")]
    databases: Vec<DatabaseReadingRecord<'a>>,
}

impl<'a> From<&'a Readings> for ReadingsRecord<'a> {
    fn from(readings: &'a Readings) -> Self {
        let custom = readings.custom.iter();
        Self {
            repositories: each(&readings.repositories),
            databases: each(&readings.databases),
            custom: custom
                .map(|(resource, state)| (resource.into(), state.into()))
                .collect(),
        }
    }
}

impl From<ReadingsRecord<'_>> for Readings {
    fn from(record: ReadingsRecord) -> Self {
        let custom = record.custom.into_iter();
        Self {
            repositories: each(record.repositories),
            databases: each(record.databases),
            unread: Vec::new(),
            custom: custom
                .map(|(resource, state)| (resource.into(), state.into()))
                .collect(),
        }
    }
}

#[derive(Encode, Decode)]
struct ReadingRecord<'a> {
    #[b(0)]
    work_tree: Raw<'a>,
    #[b(1)]
    git_dir: Raw<'a>,
    #[b(2)]
    common_dir: Raw<'a>,
    #[b(3)]
    refs: AnswerRecord<'a>,
    #[b(4)]
    index: AnswerRecord<'a>,
}

impl<'a> From<&'a Reading> for ReadingRecord<'a> {
    fn from(reading: &'a Reading) -> Self {
        Self {
            work_tree: (&reading.repository.work_tree).into(),
            git_dir: (&reading.repository.git_dir).into(),
            common_dir: (&reading.repository.common_dir).into(),
            refs: (&reading.refs).into(),
            index: (&reading.index).into(),
        }
    }
}

impl From<ReadingRecord<'_>> for Reading {
    fn from(record: ReadingRecord) -> Self {
        Self {
            repository: Repository {
                work_tree: record.work_tree.into(),
                git_dir: record.git_dir.into(),
                common_dir: record.common_dir.into(),
            },
            refs: record.refs.into(),
            index: record.index.into(),
        }
    }
}

#[derive(Encode, Decode)]
struct AnswerRecord<'a> {
    #[n(0)]
    listing: HashRecord,
    #[cbor(b(1), skip_if = "Vec::is_empty")]
    build_folders: Vec<Raw<'a>>,
}

impl<'a> From<&'a Answer> for AnswerRecord<'a> {
    fn from(answer: &'a Answer) -> Self {
        Self {
            listing: (&answer.listing).into(),
            build_folders: each(&answer.build_folders),
        }
    }
}

impl From<AnswerRecord<'_>> for Answer {
    fn from(record: AnswerRecord) -> Self {
        Self {
            listing: record.listing.into(),
            build_folders: each(record.build_folders),
        }
    }
}

stored!(Answer, AnswerRecord);
