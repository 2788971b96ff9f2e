//! The entries of the log. Applied in order to an empty index, they give the journal.

use minicbor::{Decode, Encode};

use super::{ChangeRow, HashRecord, Raw};

#[derive(Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(in crate::store) enum Entry<'a> {
    /// Adds an action, or replaces it. This is also how it is pinned.
    #[n(0)]
    Action(#[b(0)] ActionRow<'a>),
    /// Replaces an action's changes from the place `first` on.
    #[n(1)]
    Changes {
        #[n(0)]
        action: i64,
        #[n(1)]
        first: usize,
        #[b(2)]
        rows: Vec<ChangeRow<'a>>,
    },
    /// With no snapshot, the action's changes are final.
    #[n(2)]
    OpenSnapshot {
        #[n(0)]
        action: i64,
        #[b(1)]
        sealed: Option<Raw<'a>>,
    },
    /// `action` took back `target`: all of it that could be, if `whole`.
    #[n(3)]
    Revert {
        #[n(0)]
        target: i64,
        #[n(1)]
        action: i64,
        #[n(2)]
        whole: bool,
    },
    /// With no intent, no restore is under way.
    #[n(4)]
    Intent {
        #[n(0)]
        action: Option<i64>,
        #[b(1)]
        sealed: Option<Raw<'a>>,
    },
    #[n(5)]
    Prompt {
        #[n(0)]
        id: i64,
        #[b(1)]
        session: &'a str,
        #[n(2)]
        at: i64,
        #[b(3)]
        text: &'a str,
    },
    #[n(6)]
    Erase {
        #[n(0)]
        action: i64,
    },
    /// Something was forgotten. The next cleanup must leave no byte of what is erased.
    #[n(7)]
    Forgotten,
    /// Content that is too little for a pack of its own.
    #[n(8)]
    Object {
        #[n(0)]
        hash: HashRecord,
        #[b(1)]
        bytes: Raw<'a>,
    },
    #[n(9)]
    Page {
        #[n(0)]
        hash: HashRecord,
        #[b(1)]
        bytes: Raw<'a>,
    },
    /// A pack was added. It says itself what it holds.
    #[n(10)]
    Pack {
        #[n(0)]
        id: i64,
    },
    /// Content that a change still names was given up to make room.
    #[n(11)]
    Evicted {
        #[n(0)]
        hash: HashRecord,
    },
    /// The highest ids that have been given out, which may be those of things that are erased.
    #[n(12)]
    LastIds {
        #[n(0)]
        action: i64,
        #[n(1)]
        prompt: i64,
    },
    /// The history of an older format is not in this log yet.
    #[n(13)]
    Partial,
}

#[derive(Debug, PartialEq, Encode, Decode)]
pub(in crate::store) struct ActionRow<'a> {
    #[n(0)]
    pub id: i64,
    /// The digest of the session and the client's id for the call.
    #[b(1)]
    pub call: Option<&'a str>,
    #[n(2)]
    pub prompt: Option<i64>,
    /// When it began, or ended if it has, on the store's own clock.
    #[n(3)]
    pub heard_at: i64,
    #[b(4)]
    pub sealed: Raw<'a>,
    #[b(5)]
    pub pin: Option<&'a str>,
}
