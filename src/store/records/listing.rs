//! The record of one page of a listing: either names with their values, or the hashes of other pages.
//!
//! It is an array of its kind and one more array. In a page of entries, names and values alternate.

use bstr::BString;
use minicbor::{Decoder, Encoder};
use serde::de::DeserializeOwned;

use super::Stored;
use crate::model::{Hash, Node};
use crate::store::upgrade::format_1;

const ENTRIES: u8 = 0;
const PARTS: u8 = 1;

/// What the entries of a listing can hold.
pub(crate) trait Listed: Stored {
    /// The entries of a page that format 1 wrote.
    fn entries_of_format_1(_bytes: &[u8]) -> Option<Vec<(BString, Self)>> {
        None
    }
}

impl Listed for Node {
    fn entries_of_format_1(bytes: &[u8]) -> Option<Vec<(BString, Self)>> {
        old_entries::<format_1::Node, _>(bytes)
    }
}

impl Listed for BString {
    fn entries_of_format_1(bytes: &[u8]) -> Option<Vec<(BString, Self)>> {
        old_entries::<BString, _>(bytes)
    }
}

fn old_entries<Old: DeserializeOwned + Into<T>, T>(bytes: &[u8]) -> Option<Vec<(BString, T)>> {
    let format_1::Page::<Old>::Entries(entries) = postcard::from_bytes(bytes).ok()? else {
        return None;
    };
    Some(
        entries
            .into_iter()
            .map(|(name, old)| (name, old.into()))
            .collect(),
    )
}

/// Such a page starts with its kind, and no CBOR array does.
fn kind_in_format_1(bytes: &[u8]) -> Option<u8> {
    bytes
        .first()
        .copied()
        .filter(|first| [ENTRIES, PARTS].contains(first))
}

fn begin(kind: u8, items: usize) -> Vec<u8> {
    const USUAL_ITEM_BYTES: usize = 52;
    let mut encoder = Encoder::new(Vec::with_capacity(16 + items * USUAL_ITEM_BYTES));
    let begun = encoder
        .array(2)
        .and_then(|page| page.u8(kind)?.array(items as u64));
    begun.expect("a vector never fills");
    encoder.into_writer()
}

/// The number of items, if the page is of this kind.
fn enter(decoder: &mut Decoder, kind: u8) -> Option<usize> {
    decoder.array().ok()?;
    decoder.u8().ok().filter(|found| *found == kind)?;
    let items = usize::try_from(decoder.array().ok()??).ok()?;
    (items <= decoder.input().len()).then_some(items)
}

pub(in crate::store) fn encode_entries<T: Listed>(entries: &[(BString, T)]) -> Vec<u8> {
    let mut bytes = begin(ENTRIES, 2 * entries.len());
    for (name, value) in entries {
        name.encode_into(&mut bytes);
        value.encode_into(&mut bytes);
    }
    bytes
}

pub(in crate::store) fn decode_entries<T: Listed>(
    bytes: &[u8],
    into: &mut Vec<(BString, T)>,
) -> Option<()> {
    if kind_in_format_1(bytes).is_some() {
        into.extend(T::entries_of_format_1(bytes)?);
        return Some(());
    }
    let mut decoder = Decoder::new(bytes);
    let count = enter(&mut decoder, ENTRIES)? / 2;
    into.reserve(count);
    for _ in 0..count {
        into.push((
            BString::decode_from(&mut decoder)?,
            T::decode_from(&mut decoder)?,
        ));
    }
    Some(())
}

pub(in crate::store) fn encode_parts(parts: &[Hash]) -> Vec<u8> {
    let mut bytes = begin(PARTS, parts.len());
    parts.iter().for_each(|part| part.encode_into(&mut bytes));
    bytes
}

/// `None` for a page of entries.
pub(in crate::store) fn decode_parts(bytes: &[u8]) -> Option<Vec<Hash>> {
    if let Some(kind) = kind_in_format_1(bytes) {
        return match (kind == PARTS).then(|| postcard::from_bytes(bytes).ok())?? {
            format_1::Page::<()>::Parts(parts) => Some(super::each(parts)),
            format_1::Page::Entries(_) => None,
        };
    }
    let mut decoder = Decoder::new(bytes);
    (0..enter(&mut decoder, PARTS)?)
        .map(|_| Hash::decode_from(&mut decoder))
        .collect()
}
