//! A small copy of a saved picture.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageReader, Limits, RgbaImage};

use crate::model::State;
use crate::recover::Content;
use crate::store::Store;

/// A few bytes can describe a huge picture, so both the file and what it decodes to are limited.
const LARGEST_FILE: u64 = 32 << 20;
const MOST_DECODED_BYTES: u64 = 128 << 20;
const LONGEST_SIDE: u32 = 16_384;
/// In pixels, of which a terminal's cell shows two.
const THUMBNAIL_SIDE: u32 = 64;
/// Enough of a file to tell its format.
const SIGNATURE_BYTES: usize = 32;

pub(crate) struct Picture {
    /// Of the original.
    pub size: (u32, u32),
    pub thumbnail: RgbaImage,
}

impl Picture {
    /// `None` unless it is a PNG, JPEG, GIF or WebP within the limits.
    pub(super) fn of(store: &Store, state: &State, content: &Content) -> Option<Self> {
        match content {
            Content::Bytes(bytes) => Self::decode(bytes),
            Content::TooLarge(..=LARGEST_FILE) => {
                let object = store.contents().object_of(state.node()?).ok()??;
                image::guess_format(&object.peek(SIGNATURE_BYTES)).ok()?;
                Self::decode(&object.read().ok()?)
            }
            _ => None,
        }
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut limits = Limits::default();
        limits.max_alloc = Some(MOST_DECODED_BYTES);
        limits.max_image_width = Some(LONGEST_SIDE);
        limits.max_image_height = Some(LONGEST_SIDE);
        let mut reader = ImageReader::new(Cursor::new(bytes))
            .with_guessed_format()
            .ok()?;
        reader.limits(limits);
        let mut decoder = reader.into_decoder().ok()?;
        if decoder.total_bytes() > MOST_DECODED_BYTES {
            return None;
        }
        let size = decoder.dimensions();
        let orientation = decoder.orientation().ok()?;
        let mut small = DynamicImage::from_decoder(decoder).ok()?;
        if size.0.max(size.1) > THUMBNAIL_SIDE {
            small = small.thumbnail(THUMBNAIL_SIDE, THUMBNAIL_SIDE);
        }
        small.apply_orientation(orientation);
        Some(Self {
            size,
            thumbnail: small.into_rgba8(),
        })
    }
}
