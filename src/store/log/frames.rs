//! Checksummed frames in a file that grows at its end. A reader finds its way back in after damage or a torn write.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const MAGIC: [u8; 4] = *b"\xf7dvr";
/// The magic, the checksum, the length and the flags.
const HEAD_BYTES: usize = 13;
const SEARCH_BYTES: u64 = 1 << 20;

/// The frame is the last of its transaction.
pub(in crate::store) const ENDS: u8 = 1;
pub(in crate::store) const COMPRESSED: u8 = 2;

/// Whether a frame's checksum covers its place. If it does, saved content that holds frames cannot pass for them.
#[derive(Clone, Copy)]
pub(in crate::store) enum Places {
    Checked,
    /// Writers append at the same time, and do not know where.
    Unchecked,
}

pub(in crate::store) struct Frame {
    pub flags: u8,
    pub payload: Vec<u8>,
    /// Where the next frame starts.
    pub end: u64,
}

fn checksum(place: u64, flags: u8, payload: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&place.to_le_bytes());
    hasher.update(&[flags]);
    hasher.update(payload);
    hasher.finalize().to_le_bytes()
}

/// What comes before the payload in a frame that is to start at `place`, which is 0 where places are unchecked.
pub(in crate::store) fn head(place: u64, flags: u8, payload: &[u8]) -> io::Result<Vec<u8>> {
    let length = u32::try_from(payload.len()).map_err(io::Error::other)?;
    let checksum = checksum(place, flags, payload);
    Ok([&MAGIC[..], &checksum, &length.to_le_bytes(), &[flags]].concat())
}

/// The sound frames in a part of a file.
pub(in crate::store) struct Frames<'a> {
    file: &'a File,
    places: Places,
    at: u64,
    end: u64,
    /// Some bytes were passed over, as they belong to no sound frame.
    pub met_damage: bool,
}

impl<'a> Frames<'a> {
    pub(in crate::store) fn of(file: &'a File, part: std::ops::Range<u64>, places: Places) -> Self {
        Self {
            file,
            places,
            at: part.start,
            end: part.end,
            met_damage: false,
        }
    }

    pub(in crate::store) fn read(&mut self) -> io::Result<Option<Frame>> {
        while self.at < self.end {
            if let Some(frame) = self.frame_here()? {
                self.at = frame.end;
                return Ok(Some(frame));
            }
            self.met_damage = true;
            self.at = self.next_magic(self.at + 1)?;
        }
        Ok(None)
    }

    fn frame_here(&self) -> io::Result<Option<Frame>> {
        let start = self.at + HEAD_BYTES as u64;
        if start > self.end {
            return Ok(None);
        }
        let mut head = [0; HEAD_BYTES];
        self.file.read_exact_at(&mut head, self.at)?;
        let length = u32::from_le_bytes([head[8], head[9], head[10], head[11]]);
        let end = start + u64::from(length);
        if head[..4] != MAGIC || end > self.end {
            return Ok(None);
        }
        let mut payload = vec![0; length as usize];
        self.file.read_exact_at(&mut payload, start)?;
        let place = match self.places {
            Places::Checked => self.at,
            Places::Unchecked => 0,
        };
        let flags = head[12];
        let is_sound = head[4..8] == checksum(place, flags, &payload);
        Ok(is_sound.then_some(Frame {
            flags,
            payload,
            end,
        }))
    }

    fn next_magic(&self, mut from: u64) -> io::Result<u64> {
        while from + HEAD_BYTES as u64 <= self.end {
            let mut window = vec![0; SEARCH_BYTES.min(self.end - from) as usize];
            self.file.read_exact_at(&mut window, from)?;
            match memchr::memmem::find(&window, &MAGIC) {
                Some(found) => return Ok(from + found as u64),
                None => from += (window.len() - MAGIC.len()) as u64,
            }
        }
        Ok(self.end)
    }
}
