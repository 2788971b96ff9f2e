//! What the store writes, as types of their own, so that a change to a live type cannot change the format by accident.
//!
//! A record is CBOR with numbered fields. A number is never used again or given another meaning. A field that is added
//! takes the next number and is an `Option`, or has `skip_if = "is_default"`, so that the bytes of older records stay
//! as they are. The files in `golden/` pin those bytes.

mod action;
mod change;
mod database;
mod entry;
#[cfg(test)]
mod golden;
mod held;
pub(super) mod listing;
mod node;
mod note;
mod pack;
mod restore;
mod snapshot;
mod watch;

use std::path::{Path, PathBuf};

use bstr::BString;
use minicbor::bytes::ByteArray;
use minicbor::{Decode, Encode};

use crate::model::{Hash, raw_path};

pub(crate) use change::{CHANGE_BYTES, HEAVY_BYTES};
pub(super) use change::{ChangeRow, ChangeRows, Gist};
pub(super) use entry::{ActionRow, Entry};
pub(super) use pack::{Form, PackTable, Packed, Recipe};

/// A live type that has a record.
pub(crate) trait Stored: Sized {
    fn encode_into(&self, bytes: &mut Vec<u8>);
    fn decode_from(decoder: &mut minicbor::Decoder) -> Option<Self>;
}

/// Makes a live type [`Stored`], given `From` in both directions between it and its record.
macro_rules! stored {
    ($live:ty, $record:ty) => {
        impl $crate::store::records::Stored for $live {
            fn encode_into(&self, bytes: &mut Vec<u8>) {
                $crate::store::records::append(&<$record>::from(self), bytes);
            }

            fn decode_from(decoder: &mut minicbor::Decoder) -> Option<Self> {
                decoder.decode::<$record>().ok().map(Self::from)
            }
        }
    };
}
use stored;

/// Declares the record of an enum without fields, which is just the number of its variant.
macro_rules! numbered {
    ($live:ident as $record:ident { $($number:tt => $variant:ident,)* }) => {
        #[derive(Clone, Copy, minicbor::Encode, minicbor::Decode)]
        #[cbor(index_only)]
        pub(super) enum $record {
            $(#[n($number)] $variant,)*
        }

        impl From<$live> for $record {
            fn from(live: $live) -> Self {
                match live {
                    $($live::$variant => Self::$variant,)*
                }
            }
        }

        impl From<$record> for $live {
            fn from(record: $record) -> Self {
                match record {
                    $($record::$variant => Self::$variant,)*
                }
            }
        }
    };
}
use numbered;

pub(super) fn append(record: &impl Encode<()>, bytes: &mut Vec<u8>) {
    minicbor::encode(record, bytes).expect("a vector never fills");
}

pub(super) fn encode(value: &impl Stored) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode_into(&mut bytes);
    bytes
}

pub(super) fn decode<T: Stored>(bytes: &[u8]) -> Option<T> {
    T::decode_from(&mut minicbor::Decoder::new(bytes))
}

/// The record followed by its checksum. SQLite does not notice every kind of damage.
pub(super) fn seal(value: &impl Stored) -> Vec<u8> {
    let mut bytes = encode(value);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The record in what [`seal`] gave, unless it is damaged.
pub(super) fn unseal(sealed: &[u8]) -> Option<&[u8]> {
    let (record, checksum) = sealed.split_last_chunk()?;
    (!record.is_empty() && crc32fast::hash(record).to_le_bytes() == *checksum).then_some(record)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Converts each item, from live to stored or back.
fn each<From: Into<To>, To>(items: impl IntoIterator<Item = From>) -> Vec<To> {
    items.into_iter().map(Into::into).collect()
}

/// A path, a name or a value, none of which need be UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(transparent)]
pub(super) struct Raw<'a>(#[cbor(b(0), with = "minicbor::bytes")] pub &'a [u8]);

impl<'a> From<&'a PathBuf> for Raw<'a> {
    fn from(path: &'a PathBuf) -> Self {
        Self::from(path.as_path())
    }
}

impl<'a> From<&'a Path> for Raw<'a> {
    fn from(path: &'a Path) -> Self {
        Self(raw_path::bytes(path))
    }
}

impl From<Raw<'_>> for PathBuf {
    fn from(raw: Raw) -> Self {
        raw_path::from_bytes(raw.0).to_owned()
    }
}

impl<'a> From<&'a BString> for Raw<'a> {
    fn from(bytes: &'a BString) -> Self {
        Self(bytes)
    }
}

impl From<Raw<'_>> for BString {
    fn from(raw: Raw) -> Self {
        raw.0.into()
    }
}

stored!(BString, Raw);

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(transparent)]
pub(super) struct HashRecord(#[n(0)] ByteArray<32>);

impl From<&Hash> for HashRecord {
    fn from(hash: &Hash) -> Self {
        Self((*hash.as_bytes()).into())
    }
}

impl From<HashRecord> for Hash {
    fn from(record: HashRecord) -> Self {
        Self::from_bytes(record.0.into())
    }
}

stored!(Hash, HashRecord);
