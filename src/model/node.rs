//! One entry of the file system, as it was seen.

use std::sync::LazyLock;

use bstr::BString;
use rustix::process::{getegid, geteuid};
use serde::{Deserialize, Serialize};

use super::GapCause::{self, BuildFolder, EmptyBuildFolder};

pub use blake3::Hash;

const TYPE_BITS: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub body: Body,
    /// With the file type bits.
    pub mode: u32,
    pub owner: (u32, u32),
    pub stamp: Stamp,
    /// The stamp was older than one clock tick when the body was read, so any later write changes it.
    pub settled: bool,
    /// How many other names share the inode.
    pub other_names: u32,
    pub sparse: bool,
    pub xattrs: Vec<(BString, BString)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Body {
    File(Hash),
    /// A file kept by a hard link, and never read. The value names the link.
    Held(Hash),
    /// The hash of its listing.
    Folder(Hash),
    Link(BString),
    Fifo,
    /// It exists, but what it holds is unknown.
    Unsaved(GapCause),
}

/// What `stat` says about whether an entry has changed. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub mtime: i64,
    pub ctime: i64,
}

impl Stamp {
    /// Like `==`, but blind to what a rename, a new link or a `chmod` does.
    pub fn same_bytes(&self, other: &Self) -> bool {
        (self.inode, self.size, self.mtime) == (other.inode, other.size, other.mtime)
    }
}

impl Node {
    /// A folder that no snapshot describes, such as a missing parent.
    pub fn new_folder() -> Self {
        Self::made_up(Body::Folder(Hash::from_bytes([0; 32])), FOLDER | 0o755, 0)
    }

    /// A private file that no snapshot describes.
    pub fn new_file(hash: Hash, size: u64) -> Self {
        Self::made_up(Body::File(hash), FILE | 0o600, size)
    }

    fn made_up(body: Body, mode: u32, size: u64) -> Self {
        static OWNER: LazyLock<(u32, u32)> =
            LazyLock::new(|| (geteuid().as_raw(), getegid().as_raw()));
        let mtime = super::Timestamp::now()
            .as_millis()
            .saturating_mul(1_000_000);
        Self {
            body,
            mode,
            owner: *OWNER,
            stamp: Stamp {
                size,
                mtime,
                ..Stamp::default()
            },
            settled: false,
            other_names: 0,
            sparse: false,
            xattrs: Vec::new(),
        }
    }

    pub fn is_folder(&self) -> bool {
        self.mode & TYPE_BITS == FOLDER
    }

    pub fn is_file(&self) -> bool {
        self.mode & TYPE_BITS == FILE
    }

    pub fn is_link(&self) -> bool {
        self.mode & TYPE_BITS == LINK
    }

    pub fn is_linked(&self) -> bool {
        self.other_names > 0
    }

    pub fn is_read_only(&self) -> bool {
        self.mode & 0o222 == 0
    }

    pub fn permissions(&self) -> u32 {
        self.mode & !TYPE_BITS
    }

    pub fn size(&self) -> u64 {
        if self.is_folder() { 0 } else { self.stamp.size }
    }

    /// The hash of a regular file's saved bytes.
    pub fn content(&self) -> Option<Hash> {
        match self.body {
            Body::File(hash) => Some(hash),
            _ => None,
        }
    }

    /// The key of the link that holds a regular file.
    pub fn held_as(&self) -> Option<Hash> {
        match self.body {
            Body::Held(key) => Some(key),
            _ => None,
        }
    }

    pub fn is_held(&self) -> bool {
        self.held_as().is_some()
    }

    /// What a regular file's bytes are kept under, whether they are copied or held.
    pub fn saved_as(&self) -> Option<Hash> {
        self.content().or(self.held_as())
    }

    /// Attributes are read along with the body.
    pub fn knows_attributes(&self) -> bool {
        self.unsaved().is_none() && !self.is_held()
    }

    pub fn unsaved(&self) -> Option<GapCause> {
        match self.body {
            Body::Unsaved(why) => Some(why),
            _ => None,
        }
    }

    /// Whether this record can stand in for reading `seen` again.
    pub fn vouches_for(&self, seen: &Self) -> bool {
        self.settled && self.stamp == seen.stamp && self.mode == seen.mode
    }

    /// The same type and bytes. What a folder holds is compared entry by entry, not here.
    pub fn same_body(&self, other: &Self) -> bool {
        if self.mode & TYPE_BITS != other.mode & TYPE_BITS {
            return false;
        }
        match (&self.body, &other.body) {
            (Body::Unsaved(BuildFolder), Body::Unsaved(EmptyBuildFolder))
            | (Body::Unsaved(EmptyBuildFolder), Body::Unsaved(BuildFolder)) => false,
            _ if self.is_folder() => true,
            (Body::Held(_), _) | (_, Body::Held(_)) => self.stamp.same_bytes(&other.stamp),
            (Body::Unsaved(_), _) | (_, Body::Unsaved(_)) => {
                // A new ctime may hide a write that put the mtime back, unless a new mode accounts for it.
                self.stamp == other.stamp
                    || self.mode != other.mode && self.stamp.same_bytes(&other.stamp)
            }
            (ours, theirs) => ours == theirs,
        }
    }

    /// The same type, bytes and permissions.
    pub fn same_body_and_mode(&self, other: &Self) -> bool {
        self.mode == other.mode && self.same_body(other)
    }

    /// Alike, with the same owner and extended attributes too.
    pub fn same(&self, other: &Self) -> bool {
        self.same_body_and_mode(other) && self.owner == other.owner && self.xattrs == other.xattrs
    }
}
