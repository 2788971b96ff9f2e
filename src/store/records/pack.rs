//! The records by which a pack says what it holds, and a large file says which pieces it is made of.

use minicbor::{Decode, Encode};

use super::{HashRecord, Stored, append};

/// How an object's bytes are kept. The numbers are also those in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub(in crate::store) enum Form {
    /// As they are, until cleanup has tried to make them smaller.
    #[n(0)]
    Fresh = 0,
    /// As they are, since compressing them does not pay.
    #[n(1)]
    Plain = 1,
    #[n(2)]
    Compressed = 2,
    /// As a sealed [`Recipe`].
    #[n(3)]
    Cut = 3,
    /// As they are, in blocks that the file system shares with the file that they came from.
    #[n(4)]
    Cloned = 4,
}

impl Form {
    pub(in crate::store) const ALL: [Self; 5] = [
        Self::Fresh,
        Self::Plain,
        Self::Compressed,
        Self::Cut,
        Self::Cloned,
    ];
}

/// Where in its pack an object is.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub(in crate::store) struct Packed {
    #[n(0)]
    pub hash: HashRecord,
    #[n(1)]
    pub offset: u64,
    #[n(2)]
    pub size: u64,
    #[n(3)]
    pub form: Form,
    /// The bytes that it takes there. For a large file that is kept whole, they leave out its holes.
    #[n(4)]
    pub stored: u64,
}

#[derive(Debug, Default, PartialEq, Encode, Decode)]
pub(in crate::store) struct PackTable {
    #[n(0)]
    pub objects: Vec<Packed>,
}

#[derive(Debug, PartialEq, Encode, Decode)]
pub(in crate::store) struct Recipe {
    /// The hash of the whole file.
    #[n(0)]
    pub hash: HashRecord,
    /// Each piece with its offset, in order. What no piece covers is zeros.
    #[n(1)]
    pub pieces: Vec<(u64, HashRecord)>,
    /// Likewise each chunk that is not all zeros. They show which pieces the next version shares.
    #[cbor(n(2), default)]
    pub chunks: Vec<(u64, HashRecord)>,
}

impl Stored for PackTable {
    fn encode_into(&self, bytes: &mut Vec<u8>) {
        append(self, bytes);
    }

    fn decode_from(decoder: &mut minicbor::Decoder) -> Option<Self> {
        decoder.decode().ok()
    }
}

impl Stored for Recipe {
    fn encode_into(&self, bytes: &mut Vec<u8>) {
        append(self, bytes);
    }

    fn decode_from(decoder: &mut minicbor::Decoder) -> Option<Self> {
        decoder.decode().ok()
    }
}
