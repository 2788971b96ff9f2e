//! The record of an entry of the file system. Every hook reads and writes one for each file of the project.

use minicbor::{Decode, Encode};

use super::{HashRecord, Raw, is_default, numbered, stored};
use crate::model::{Body, GapCause, Node, Stamp};

numbered!(GapCause as GapCauseRecord {
    0 => OutOfTime,
    1 => Unlisted,
    2 => TooManyFiles,
    3 => TooManyBytes,
    4 => NoRoom,
    5 => OverShare,
    6 => Unreadable,
    7 => TooDeep,
    8 => Special,
    9 => BuildFolder,
    10 => Shallow,
    11 => Churning,
    12 => OwnStore,
    13 => Damaged,
    14 => HookFailed,
    15 => Rewritten,
    16 => Passthrough,
    17 => GitFailed,
    18 => Pruned,
    19 => ReadFailed,
    20 => InCloud,
    21 => EmptyBuildFolder,
    22 => NotHeld,
    23 => Evicted,
    29 => RecordLost,
    24 => WrittenWhileHeld,
    30 => DatabaseStopped,
    31 => DatabaseSilent,
    32 => DatabaseRefused,
    33 => DatabaseLocked,
    34 => DatabaseOutOfTime,
    35 => DatabaseTooLarge,
    36 => DatabaseRemote,
    37 => DatabaseTunnel,
    38 => DatabaseForbidden,
    39 => DatabaseFailed,
    40 => DatabaseUnsaved,
    41 => DatabaseNoRoom,
    50 => ReadFailedAfter,
    51 => Stale,
    52 => Untraced,
});

#[derive(Encode, Decode)]
pub(super) struct NodeRecord<'a> {
    #[b(0)]
    body: BodyRecord<'a>,
    #[n(1)]
    mode: u32,
    #[n(2)]
    user: u32,
    #[n(3)]
    group: u32,
    #[n(4)]
    stamp: StampRecord,
    #[cbor(n(5), skip_if = "is_default")]
    settled: bool,
    #[cbor(n(6), skip_if = "is_default")]
    other_names: u32,
    #[cbor(n(7), skip_if = "is_default")]
    sparse: bool,
    #[cbor(b(8), skip_if = "Vec::is_empty")]
    xattrs: Vec<(Raw<'a>, Raw<'a>)>,
}

impl<'a> From<&'a Node> for NodeRecord<'a> {
    fn from(node: &'a Node) -> Self {
        let xattrs = node.xattrs.iter();
        Self {
            body: (&node.body).into(),
            mode: node.mode,
            user: node.owner.0,
            group: node.owner.1,
            stamp: (&node.stamp).into(),
            settled: node.settled,
            other_names: node.other_names,
            sparse: node.sparse,
            xattrs: xattrs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        }
    }
}

impl From<NodeRecord<'_>> for Node {
    fn from(record: NodeRecord) -> Self {
        let xattrs = record.xattrs.into_iter();
        Self {
            body: record.body.into(),
            mode: record.mode,
            owner: (record.user, record.group),
            stamp: record.stamp.into(),
            settled: record.settled,
            other_names: record.other_names,
            sparse: record.sparse,
            xattrs: xattrs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        }
    }
}

stored!(Node, NodeRecord);

#[derive(Encode, Decode)]
#[cbor(flat)]
enum BodyRecord<'a> {
    #[n(0)]
    File(#[n(0)] HashRecord),
    #[n(1)]
    Held(#[n(0)] HashRecord),
    #[n(2)]
    Folder(#[n(0)] HashRecord),
    #[n(3)]
    Link(#[b(0)] Raw<'a>),
    #[n(4)]
    Fifo,
    #[n(5)]
    Unsaved(#[n(0)] GapCauseRecord),
}

impl<'a> From<&'a Body> for BodyRecord<'a> {
    fn from(body: &'a Body) -> Self {
        match body {
            Body::File(hash) => Self::File(hash.into()),
            Body::Held(key) => Self::Held(key.into()),
            Body::Folder(listing) => Self::Folder(listing.into()),
            Body::Link(target) => Self::Link(target.into()),
            Body::Fifo => Self::Fifo,
            Body::Unsaved(why) => Self::Unsaved((*why).into()),
        }
    }
}

impl From<BodyRecord<'_>> for Body {
    fn from(record: BodyRecord) -> Self {
        match record {
            BodyRecord::File(hash) => Self::File(hash.into()),
            BodyRecord::Held(key) => Self::Held(key.into()),
            BodyRecord::Folder(listing) => Self::Folder(listing.into()),
            BodyRecord::Link(target) => Self::Link(target.into()),
            BodyRecord::Fifo => Self::Fifo,
            BodyRecord::Unsaved(why) => Self::Unsaved(why.into()),
        }
    }
}

#[derive(Encode, Decode)]
struct StampRecord {
    #[n(0)]
    inode: u64,
    #[n(1)]
    size: u64,
    #[n(2)]
    mtime: i64,
    #[n(3)]
    ctime: i64,
}

impl From<&Stamp> for StampRecord {
    fn from(stamp: &Stamp) -> Self {
        Self {
            inode: stamp.inode,
            size: stamp.size,
            mtime: stamp.mtime,
            ctime: stamp.ctime,
        }
    }
}

impl From<StampRecord> for Stamp {
    fn from(record: StampRecord) -> Self {
        Self {
            inode: record.inode,
            size: record.size,
            mtime: record.mtime,
            ctime: record.ctime,
        }
    }
}

stored!(Stamp, StampRecord);
