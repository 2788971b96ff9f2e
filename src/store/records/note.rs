//! The record of a note in the inbox.

use minicbor::{Decode, Encode};

use super::action::{ActionRecord, EndingRecord};
use super::stored;
use crate::model::Timestamp;
use crate::store::journal::inbox::{End, Note};

#[derive(Encode, Decode)]
#[cbor(flat)]
enum NoteRecord<'a> {
    #[n(0)]
    Prompt {
        #[b(0)]
        session: &'a str,
        #[n(1)]
        at: i64,
        #[b(2)]
        text: &'a str,
    },
    #[n(1)]
    Began {
        #[b(0)]
        call: &'a str,
        #[b(1)]
        action: Box<ActionRecord<'a>>,
    },
    #[n(2)]
    Ended {
        #[b(0)]
        call: &'a str,
        #[n(1)]
        end: EndRecord,
    },
    #[n(3)]
    Trouble {
        #[n(0)]
        at: i64,
        #[b(1)]
        text: &'a str,
    },
}

impl<'a> From<&'a Note> for NoteRecord<'a> {
    fn from(note: &'a Note) -> Self {
        match note {
            Note::Prompt { session, at, text } => Self::Prompt {
                session,
                at: at.as_millis(),
                text,
            },
            Note::Began { call, action } => Self::Began {
                call,
                action: Box::new(action.as_ref().into()),
            },
            Note::Ended { call, end } => Self::Ended {
                call,
                end: end.into(),
            },
            Note::Trouble { at, text } => Self::Trouble {
                at: at.as_millis(),
                text,
            },
        }
    }
}

impl From<NoteRecord<'_>> for Note {
    fn from(record: NoteRecord) -> Self {
        match record {
            NoteRecord::Prompt { session, at, text } => Self::Prompt {
                session: session.to_owned(),
                at: Timestamp::from_millis(at),
                text: text.to_owned(),
            },
            NoteRecord::Began { call, action } => Self::Began {
                call: call.to_owned(),
                action: Box::new((*action).into()),
            },
            NoteRecord::Ended { call, end } => Self::Ended {
                call: call.to_owned(),
                end: end.into(),
            },
            NoteRecord::Trouble { at, text } => Self::Trouble {
                at: Timestamp::from_millis(at),
                text: text.to_owned(),
            },
        }
    }
}

stored!(Note, NoteRecord);

#[derive(Encode, Decode)]
struct EndRecord {
    #[n(0)]
    at: i64,
    #[n(1)]
    ending: EndingRecord,
    #[n(2)]
    status: Option<i32>,
    #[n(3)]
    duration_ms: Option<i64>,
}

impl From<&End> for EndRecord {
    fn from(end: &End) -> Self {
        Self {
            at: end.at.as_millis(),
            ending: end.ending.into(),
            status: end.status,
            duration_ms: end.duration_ms,
        }
    }
}

impl From<EndRecord> for End {
    fn from(record: EndRecord) -> Self {
        Self {
            at: Timestamp::from_millis(record.at),
            ending: record.ending.into(),
            status: record.status,
            duration_ms: record.duration_ms,
        }
    }
}
