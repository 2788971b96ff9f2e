//! The record of a restore that is under way.

use minicbor::{Decode, Encode};

use super::{Raw, each, is_default, stored};
use crate::model::Intent;

#[derive(Encode, Decode)]
struct IntentRecord<'a> {
    #[n(0)]
    token: i64,
    #[b(1)]
    folders: Vec<Raw<'a>>,
    #[b(2)]
    unlocked: Vec<(Raw<'a>, u32)>,
    #[cbor(n(3), skip_if = "is_default")]
    is_swapping: bool,
    #[cbor(n(4), skip_if = "is_default")]
    is_whole: bool,
}

impl<'a> From<&'a Intent> for IntentRecord<'a> {
    fn from(intent: &'a Intent) -> Self {
        let unlocked = intent.unlocked.iter();
        Self {
            token: intent.token,
            folders: each(&intent.folders),
            unlocked: unlocked
                .map(|(folder, mode)| (folder.into(), *mode))
                .collect(),
            is_swapping: intent.is_swapping,
            is_whole: intent.is_whole,
        }
    }
}

impl From<IntentRecord<'_>> for Intent {
    fn from(record: IntentRecord) -> Self {
        let unlocked = record.unlocked.into_iter();
        Self {
            token: record.token,
            folders: each(record.folders),
            unlocked: unlocked
                .map(|(folder, mode)| (folder.into(), mode))
                .collect(),
            is_swapping: record.is_swapping,
            is_whole: record.is_whole,
        }
    }
}

stored!(Intent, IntentRecord);
