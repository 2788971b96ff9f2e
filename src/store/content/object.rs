//! Reading saved content. Whatever is restored or shown is checked against its hash.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use crate::disk::{self, CHUNK, Zeros};
use crate::model::Hash;
use crate::store::records::Form;

#[derive(Debug, thiserror::Error)]
#[error("its saved copy is damaged")]
pub struct Damaged;

impl Damaged {
    pub fn is(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

impl From<Damaged> for io::Error {
    fn from(damaged: Damaged) -> Self {
        Self::new(io::ErrorKind::InvalidData, damaged)
    }
}

#[derive(Clone, Debug)]
pub enum Object {
    Inline {
        hash: Hash,
        bytes: Vec<u8>,
    },
    Packed(Located),
    /// Each piece has its offset and is checked against its own hash. What no piece covers is zeros.
    Cut {
        hash: Hash,
        size: u64,
        pieces: Vec<(u64, Object)>,
    },
    Held {
        link: PathBuf,
        size: u64,
    },
}

/// An object in a pack.
#[derive(Clone, Debug)]
pub struct Located {
    pub(super) hash: Hash,
    pub(super) pack: PathBuf,
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) form: Form,
    pub(super) stored: u64,
    /// The pack, if [`OpenPacks`] has opened it.
    pub(super) file: Option<Arc<File>>,
}

/// Opens each pack once for all the objects that are about to be read from it. It stays open as long as they last.
#[derive(Default)]
pub(crate) struct OpenPacks(HashMap<OsString, Arc<File>>);

impl OpenPacks {
    pub(crate) fn lend_to(&mut self, object: &mut Object) {
        const MOST_OPEN: usize = 64;
        let Object::Packed(located) = object else {
            return;
        };
        let path = located.pack.as_os_str();
        located.file = self.0.get(path).cloned();
        if located.file.is_none() && self.0.len() < MOST_OPEN {
            located.file = File::open(path).ok().map(Arc::new);
            self.0
                .extend(located.file.clone().map(|file| (path.to_owned(), file)));
        }
    }
}

/// A pack that is missing or short is damage. Any other failure says nothing about the content.
pub(super) fn as_damage(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => Damaged.into(),
        _ => error,
    }
}

impl Located {
    pub(super) fn stored_bytes(&self) -> io::Result<Vec<u8>> {
        let pack = match &self.file {
            Some(file) => file,
            None => &File::open(&self.pack).map_err(as_damage)?,
        };
        if self.stored > CHUNK && self.stored > pack.metadata()?.len() {
            return Err(Damaged.into());
        }
        let mut bytes = vec![0; self.stored as usize];
        pack.read_exact_at(&mut bytes, self.offset)
            .map_err(as_damage)?;
        Ok(bytes)
    }

    /// The content, which is at most one chunk.
    fn small_content(&self) -> io::Result<Vec<u8>> {
        let mut bytes = self.stored_bytes()?;
        if self.form == Form::Compressed {
            bytes = zstd::bulk::decompress(&bytes, self.size as usize).map_err(|_| Damaged)?;
        }
        if blake3::hash(&bytes) == self.hash {
            Ok(bytes)
        } else {
            Err(Damaged.into())
        }
    }
}

fn read_whole(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size as usize];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut bytes));
    read.map(|()| bytes).map_err(as_damage)
}

type Visitor<'a> = &'a (dyn Fn(u64, &[u8]) -> io::Result<()> + Sync);

impl Object {
    pub fn size(&self) -> u64 {
        match self {
            Self::Inline { bytes, .. } => bytes.len() as u64,
            Self::Packed(located) => located.size,
            Self::Cut { size, .. } | Self::Held { size, .. } => *size,
        }
    }

    /// The file that starts with this content as it is, for a large file that is kept whole.
    pub(super) fn whole_file(&self) -> Option<&Path> {
        match self {
            Self::Packed(located) if located.size > CHUNK => Some(&located.pack),
            Self::Held { link, .. } => Some(link),
            _ => None,
        }
    }

    /// Hands the content to `each` piece by piece, in any order and without its holes, and gives its hash.
    /// If that is an error, what `each` got must not be used.
    fn visit(&self, each: Visitor) -> io::Result<Hash> {
        let hash_of = |path: &Path| {
            let file = File::open(path);
            file.and_then(|file| disk::hash_in_chunks(&file, self.size(), each))
                .map_err(as_damage)
        };
        match self {
            Self::Inline { hash, bytes } => each(0, bytes).map(|()| *hash),
            Self::Packed(located) if located.size <= CHUNK => {
                each(0, &located.small_content()?).map(|()| located.hash)
            }
            Self::Packed(located) if hash_of(&located.pack)? == located.hash => Ok(located.hash),
            Self::Packed(_) => Err(Damaged.into()),
            Self::Cut { hash, pieces, .. } => {
                let visit_piece = |(start, piece): &(u64, Self)| {
                    piece
                        .visit(&|offset, bytes| each(start + offset, bytes))
                        .map(drop)
                };
                disk::on_workers(|| pieces.par_iter().try_for_each(visit_piece)).map(|()| *hash)
            }
            Self::Held { link, size } if *size <= CHUNK => {
                let bytes = read_whole(link, *size)?;
                each(0, &bytes).map(|()| blake3::hash(&bytes))
            }
            Self::Held { link, .. } => hash_of(link),
        }
    }

    /// Up to `length` bytes from the start, perhaps unchecked: enough to tell what kind of file it is.
    pub fn peek(&self, length: usize) -> Vec<u8> {
        let mut start = vec![0; length.min(self.size() as usize)];
        let read_from = |path: &Path, offset: u64, start: &mut [u8]| {
            File::open(path).and_then(|file| file.read_exact_at(start, offset))
        };
        let read = match self {
            Self::Inline { bytes, .. } => bytes.as_slice().read_exact(&mut start),
            Self::Packed(located) if located.form == Form::Compressed => located
                .small_content()
                .and_then(|bytes| bytes.as_slice().read_exact(&mut start)),
            Self::Packed(located) => read_from(&located.pack, located.offset, &mut start),
            Self::Cut { pieces, .. } => pieces.iter().try_for_each(|(offset, piece)| {
                let Some(rest) = start.get_mut(*offset as usize..) else {
                    return Ok(());
                };
                let wanted = rest.len().min(piece.size() as usize);
                piece
                    .peek(wanted)
                    .as_slice()
                    .read_exact(&mut rest[..wanted])
            }),
            Self::Held { link, .. } => read_from(link, 0, &mut start),
        };
        read.map(|()| start).unwrap_or_default()
    }

    pub fn verify(&self) -> io::Result<Hash> {
        self.visit(&|_, _| Ok(()))
    }

    pub(super) fn damaged_pieces(&self) -> Vec<Hash> {
        let Self::Cut { pieces, .. } = self else {
            return Vec::new();
        };
        let if_damaged = |(_, piece): &(u64, Self)| match piece {
            Self::Packed(located) if piece.verify().is_err_and(|error| Damaged::is(&error)) => {
                Some(located.hash)
            }
            _ => None,
        };
        pieces.iter().filter_map(if_damaged).collect()
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        // It has no hash on record to be checked against.
        if let Self::Held { link, size } = self {
            return read_whole(link, *size);
        }
        let whole = Mutex::new(vec![0; self.size() as usize]);
        self.visit(&|offset, bytes| {
            let mut whole = whole.lock().unwrap_or_else(PoisonError::into_inner);
            let place = whole.get_mut(offset as usize..offset as usize + bytes.len());
            place.ok_or(Damaged)?.copy_from_slice(bytes);
            Ok(())
        })?;
        Ok(whole.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Writes the content in order, in little memory. No byte is written before it has been checked.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(path) = self.whole_file() {
            self.verify()?;
            return io::copy(&mut File::open(path)?.take(self.size()), out).map(drop);
        }
        let Self::Cut { size, pieces, .. } = self else {
            return out.write_all(&self.read()?);
        };
        let mut written = 0;
        for (offset, piece) in pieces {
            io::copy(&mut io::repeat(0).take(offset.saturating_sub(written)), out)?;
            piece.write_to(out)?;
            written = offset + piece.size();
        }
        io::copy(&mut io::repeat(0).take(size.saturating_sub(written)), out).map(drop)
    }

    /// Fills a new, empty file.
    pub fn copy_to(&self, file: &File, zeros: Zeros) -> io::Result<Hash> {
        let is_large = self.size() > CHUNK;
        let clone = |source: &Path| reflink_copy::reflink_file(&File::open(source)?, file);
        let is_cloned = is_large
            && self
                .whole_file()
                .is_some_and(|source| clone(source).is_ok());
        // This also cuts off the table that a clone of a pack ends with.
        if is_large || zeros == Zeros::LeftAsHoles {
            file.set_len(self.size())?;
        }
        if is_cloned {
            return self.verify();
        }
        self.visit(&|offset, bytes| {
            disk::write_at(file, offset, bytes, zeros)?;
            if is_large && offset % (16 * CHUNK) < bytes.len() as u64 {
                disk::start_writeback(file);
            }
            Ok(())
        })
    }
}
