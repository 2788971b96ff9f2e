//! The log: all that the journal knows, in the order in which it was learnt. The index can be made from it and the packs.
//!
//! It only grows, until cleanup replaces it with a new generation that leaves out what was erased.

pub(super) mod frames;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::index::{FORMAT, NewerFormat};
use super::records::{self, Entry};
use crate::disk;
use frames::{COMPRESSED, ENDS, Frame, Frames, Places};

pub(super) const FILE: &str = "history.log";

const MAGIC: [u8; 8] = *b"dooverlg";
/// The magic, the format, the three numbers of [`Header`], and a checksum.
pub(super) const HEADER_BYTES: u64 = 48;
/// Entries are gathered into frames of about this size.
const FRAME_BYTES: usize = 256 << 10;

/// A point in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Position {
    pub generation: u64,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub generation: u64,
    /// Up to `starts_with`, this log says what the generation before it said up to here.
    pub replaces: u64,
    pub starts_with: u64,
}

impl Header {
    pub(super) fn encode(self) -> Vec<u8> {
        let numbers = [
            FORMAT.into(),
            self.generation,
            self.replaces,
            self.starts_with,
        ];
        let mut bytes = [&MAGIC, numbers.map(u64::to_le_bytes).as_flattened()].concat();
        bytes.extend(u64::from(crc32fast::hash(&bytes)).to_le_bytes());
        bytes
    }

    /// `None` if it is damaged.
    fn read(file: &File) -> Result<Option<Self>> {
        let mut words = [[0; 8]; HEADER_BYTES as usize / 8];
        match file.read_exact_at(words.as_flattened_mut(), 0) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            read => read?,
        }
        let [_, format, generation, replaces, starts_with, checksum] =
            words.map(u64::from_le_bytes);
        if words[0] != MAGIC || checksum != u64::from(crc32fast::hash(words[..5].as_flattened())) {
            return Ok(None);
        }
        if format > FORMAT.into() {
            return Err(NewerFormat(format).into());
        }
        Ok(Some(Self {
            generation,
            replaces,
            starts_with,
        }))
    }
}

pub(super) struct Log {
    file: File,
    /// `None` if it is damaged.
    pub header: Option<Header>,
    pub length: u64,
    /// Entries that wait for their frame to fill.
    waiting: Vec<u8>,
}

/// What reading a part of the log found.
pub(super) struct Replayed {
    /// Where the last whole transaction ends.
    pub end: u64,
    pub met_damage: bool,
}

impl Log {
    /// Opens the log, if there is one, and locks it with `lock`.
    pub(super) fn open(store: &Path, lock: fn(&File) -> io::Result<()>) -> Result<Option<Self>> {
        let file = match File::options()
            .read(true)
            .write(true)
            .open(store.join(FILE))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        lock(&file)?;
        Ok(Some(Self {
            header: Header::read(&file)?,
            length: file.metadata()?.len(),
            waiting: Vec::new(),
            file,
        }))
    }

    pub(super) fn end(&self) -> Position {
        Position {
            generation: self.header.map_or(0, |header| header.generation),
            offset: self.length,
        }
    }

    fn frames(&self, part: std::ops::Range<u64>) -> Frames<'_> {
        Frames::of(&self.file, part, Places::Checked)
    }

    /// Hands `apply` each entry from `start` on, but for those of a transaction that never ended.
    pub(super) fn replay(
        &self,
        start: u64,
        mut apply: impl FnMut(&Entry) -> Result<()>,
    ) -> Result<Replayed> {
        let mut survey = self.frames(start..self.length);
        let mut end = start;
        while let Some(frame) = survey.read()? {
            if frame.flags & ENDS != 0 {
                end = frame.end;
            }
        }
        let mut frames = self.frames(start..end);
        while let Some(frame) = frames.read()? {
            let payload = payload_of(frame)?;
            let mut decoder = minicbor::Decoder::new(&payload);
            while decoder.position() < payload.len() {
                apply(
                    &decoder
                        .decode()
                        .context("an entry of the log cannot be read")?,
                )?;
            }
        }
        Ok(Replayed {
            end,
            met_damage: survey.met_damage,
        })
    }

    pub(super) fn append(&mut self, entry: &Entry) -> io::Result<()> {
        if self.waiting.len() >= FRAME_BYTES {
            self.write_waiting(0)?;
        }
        records::append(entry, &mut self.waiting);
        Ok(())
    }

    /// Ends the transaction that the entries since the last call make up.
    pub(super) fn end_transaction(&mut self) -> io::Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.write_waiting(ENDS)
    }

    fn write_waiting(&mut self, flags: u8) -> io::Result<()> {
        let mut payload = std::mem::take(&mut self.waiting);
        self.write_frame(flags, &payload)?;
        payload.clear();
        self.waiting = payload;
        Ok(())
    }

    fn write_frame(&mut self, flags: u8, payload: &[u8]) -> io::Result<()> {
        let head = frames::head(self.length, flags, payload)?;
        let start = self.length + head.len() as u64;
        self.file.write_all_at(&head, self.length)?;
        self.file.write_all_at(payload, start)?;
        self.length = start + payload.len() as u64;
        Ok(())
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// Drops all that comes after `offset`.
    pub(super) fn cut_at(&mut self, offset: u64) -> io::Result<()> {
        self.waiting.clear();
        self.length = offset;
        self.file.set_len(offset)
    }
}

fn payload_of(frame: Frame) -> io::Result<Vec<u8>> {
    if frame.flags & COMPRESSED == 0 {
        Ok(frame.payload)
    } else {
        zstd::decode_all(frame.payload.as_slice())
    }
}

/// The next generation of the log, while it is written beside the present one.
pub(super) struct NextLog {
    log: Log,
    path: TempPath,
}

impl NextLog {
    pub(super) fn begin(store: &Path) -> io::Result<Self> {
        let (file, path) = tempfile::Builder::new()
            .prefix(disk::TEMP_PREFIX)
            .tempfile_in(store)?
            .into_parts();
        file.lock()?;
        let log = Log {
            file,
            header: None,
            length: HEADER_BYTES,
            waiting: Vec::new(),
        };
        Ok(Self { log, path })
    }

    pub(super) fn append(&mut self, entry: &Entry) -> io::Result<()> {
        records::append(entry, &mut self.log.waiting);
        if self.log.waiting.len() >= FRAME_BYTES {
            self.write_waiting()?;
        }
        Ok(())
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        /// Setting up the compressor would cost a hook that makes a new store more than it saves.
        const WORTH_COMPRESSING: usize = 1024;
        let payload = std::mem::take(&mut self.log.waiting);
        match payload.len() {
            0 => Ok(()),
            1..WORTH_COMPRESSING => self.log.write_frame(ENDS, &payload),
            _ => self
                .log
                .write_frame(ENDS | COMPRESSED, &zstd::bulk::compress(&payload, 1)?),
        }
    }

    /// Puts what has been appended on disk, so that taking the old log's place is quick.
    pub(super) fn sync(&mut self) -> io::Result<()> {
        self.write_waiting()?;
        self.log.sync()
    }

    /// Adds all that `old` holds from `start` on.
    pub(super) fn take_over(&mut self, old: &Log, start: u64) -> Result<()> {
        let replayed = old.replay(start, |entry| Ok(self.append(entry)?))?;
        anyhow::ensure!(!replayed.met_damage, "the end of the log is damaged");
        Ok(())
    }

    /// Takes the place of the log, which the index has followed up to `old`.
    pub(super) fn replace(mut self, store: &Path, old: Position) -> io::Result<Log> {
        self.write_waiting()?;
        let header = Header {
            generation: old.generation + 1,
            replaces: old.offset,
            starts_with: self.log.length,
        };
        self.log.file.write_all_at(&header.encode(), 0)?;
        self.log.header = Some(header);
        // The first generation takes the place of nothing, and the index can write it again.
        if old.generation > 0 {
            self.log.sync()?;
        }
        self.path.persist(store.join(FILE))?;
        File::open(store)?.sync_all()?;
        Ok(self.log)
    }
}
