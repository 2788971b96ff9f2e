//! The record of what an action holds.

use minicbor::{Decode, Encode};

use super::Raw;
use crate::model::Held;

#[derive(Encode, Decode)]
pub(super) struct HeldRecord<'a> {
    #[n(0)]
    files: usize,
    #[n(1)]
    bytes: u64,
    #[b(2)]
    folder: Raw<'a>,
    #[n(3)]
    free_when_low: Option<u64>,
}

impl<'a> From<&'a Held> for HeldRecord<'a> {
    fn from(held: &'a Held) -> Self {
        Self {
            files: held.files,
            bytes: held.bytes,
            folder: (&held.folder).into(),
            free_when_low: held.free_when_low,
        }
    }
}

impl From<HeldRecord<'_>> for Held {
    fn from(record: HeldRecord) -> Self {
        Self {
            files: record.files,
            bytes: record.bytes,
            folder: record.folder.into(),
            free_when_low: record.free_when_low,
        }
    }
}
