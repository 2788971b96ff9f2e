//! The records of how an action was watched, and of whose a change is.

use minicbor::{Decode, Encode};

use super::{each, is_default, numbered};
use crate::model::{Doubt, Method, Obstacle, Origin, Unfollowed, Watch};

numbered!(Method as MethodRecord {
    0 => Hooks,
    1 => Shell,
    2 => Trace,
});

numbered!(Obstacle as ObstacleRecord {
    0 => Static,
    1 => OwnCalls,
    2 => OtherLoader,
    3 => OtherUser,
    4 => Confined,
    5 => Sensitive,
    6 => AsksAServer,
    7 => Unknown,
});

numbered!(Doubt as DoubtRecord {
    0 => EndUnknown,
    1 => BeforeTheStart,
    2 => Overlap,
    3 => Commit,
    4 => Unseen,
    5 => EditedSince,
});

/// An origin that is merely inferred has no record.
#[derive(Encode, Decode)]
#[cbor(flat)]
pub(super) enum OriginRecord {
    #[n(0)]
    Seen,
    #[n(1)]
    Uncertain(#[n(0)] DoubtRecord),
    #[n(2)]
    Others,
}

impl OriginRecord {
    pub(super) fn of(origin: Origin) -> Option<Self> {
        match origin {
            Origin::Inferred => None,
            Origin::Seen => Some(Self::Seen),
            Origin::Uncertain(doubt) => Some(Self::Uncertain(doubt.into())),
            Origin::Others => Some(Self::Others),
        }
    }
}

impl From<OriginRecord> for Origin {
    fn from(record: OriginRecord) -> Self {
        match record {
            OriginRecord::Seen => Self::Seen,
            OriginRecord::Uncertain(doubt) => Self::Uncertain(doubt.into()),
            OriginRecord::Others => Self::Others,
        }
    }
}

#[derive(Encode, Decode)]
pub(super) struct WatchRecord<'a> {
    #[n(0)]
    method: MethodRecord,
    #[cbor(b(1), skip_if = "Vec::is_empty")]
    places: Vec<&'a str>,
    #[cbor(b(2), skip_if = "Vec::is_empty")]
    unfollowed: Vec<UnfollowedRecord<'a>>,
    #[cbor(n(3), skip_if = "is_default")]
    missed_calls: bool,
    #[cbor(n(4), skip_if = "is_default")]
    has_true_end: bool,
    #[cbor(n(5), skip_if = "is_default")]
    prompt_waited: bool,
    #[cbor(n(6), skip_if = "is_default")]
    by_others: usize,
}

impl<'a> From<&'a Watch> for WatchRecord<'a> {
    fn from(watch: &'a Watch) -> Self {
        Self {
            method: watch.method.into(),
            places: watch.places.iter().map(String::as_str).collect(),
            unfollowed: each(&watch.unfollowed),
            missed_calls: watch.missed_calls,
            has_true_end: watch.has_true_end,
            prompt_waited: watch.prompt_waited,
            by_others: watch.by_others,
        }
    }
}

impl From<WatchRecord<'_>> for Watch {
    fn from(record: WatchRecord) -> Self {
        Self {
            method: record.method.into(),
            places: each(record.places),
            unfollowed: each(record.unfollowed),
            missed_calls: record.missed_calls,
            has_true_end: record.has_true_end,
            prompt_waited: record.prompt_waited,
            by_others: record.by_others,
        }
    }
}

#[derive(Encode, Decode)]
struct UnfollowedRecord<'a> {
    #[b(0)]
    program: &'a str,
    #[n(1)]
    why: ObstacleRecord,
}

impl<'a> From<&'a Unfollowed> for UnfollowedRecord<'a> {
    fn from(unfollowed: &'a Unfollowed) -> Self {
        Self {
            program: &unfollowed.program,
            why: unfollowed.why.into(),
        }
    }
}

impl From<UnfollowedRecord<'_>> for Unfollowed {
    fn from(record: UnfollowedRecord) -> Self {
        Self {
            program: record.program.to_owned(),
            why: record.why.into(),
        }
    }
}
