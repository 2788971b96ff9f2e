//! Reading saved content. Whatever is restored or shown is checked against its hash.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::disk::{self, CHUNK};
use crate::model::Hash;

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
    Packed {
        hash: Hash,
        pack: PathBuf,
        offset: u64,
        size: u64,
    },
    Held {
        link: PathBuf,
        size: u64,
    },
}

/// A pack that is missing or short is damage. Any other failure says nothing about the content.
fn as_damage(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => Damaged.into(),
        _ => error,
    }
}

impl Object {
    pub fn size(&self) -> u64 {
        match self {
            Self::Inline { bytes, .. } => bytes.len() as u64,
            Self::Packed { size, .. } | Self::Held { size, .. } => *size,
        }
    }

    /// Hands the content to `each` piece by piece, in any order and without its holes, and gives its hash.
    /// If that is an error, what `each` got must not be used.
    fn visit(&self, each: impl Fn(u64, &[u8]) -> io::Result<()> + Sync) -> io::Result<Hash> {
        let small = |bytes: &[u8]| each(0, bytes).map(|()| blake3::hash(bytes));
        let (found, expected) = match self {
            Self::Inline { hash, bytes } => (small(bytes), Some(hash)),
            Self::Packed {
                hash,
                pack,
                offset,
                size,
            } if *size <= CHUNK => {
                let mut bytes = vec![0; *size as usize];
                (
                    File::open(pack)
                        .and_then(|pack| pack.read_exact_at(&mut bytes, *offset))
                        .and_then(|()| small(&bytes)),
                    Some(hash),
                )
            }
            Self::Packed {
                hash, pack, size, ..
            } => (
                File::open(pack).and_then(|pack| disk::hash_in_chunks(&pack, *size, &each)),
                Some(hash),
            ),
            Self::Held { link, size } => (
                File::open(link).and_then(|link| disk::hash_in_chunks(&link, *size, &each)),
                None,
            ),
        };
        let found = found.map_err(as_damage)?;
        if expected.is_some_and(|expected| *expected != found) {
            Err(Damaged.into())
        } else {
            Ok(found)
        }
    }

    /// Up to `length` bytes from the start, unchecked: enough to tell what kind of file it is.
    pub fn peek(&self, length: usize) -> Vec<u8> {
        let mut start = vec![0; length.min(self.size() as usize)];
        let read = match self {
            Self::Inline { bytes, .. } => return bytes[..start.len()].to_vec(),
            Self::Packed { pack, offset, .. } => {
                File::open(pack).and_then(|pack| pack.read_exact_at(&mut start, *offset))
            }
            Self::Held { link, .. } => {
                File::open(link).and_then(|link| link.read_exact_at(&mut start, 0))
            }
        };
        read.map(|()| start).unwrap_or_default()
    }

    pub fn verify(&self) -> io::Result<Hash> {
        self.visit(|_, _| Ok(()))
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let whole = std::sync::Mutex::new(vec![0; self.size() as usize]);
        self.visit(|offset, bytes| {
            whole
                .lock()
                .unwrap_or_else(std::sync::PoisonError::into_inner)[offset as usize..]
                [..bytes.len()]
                .copy_from_slice(bytes);
            Ok(())
        })?;
        Ok(whole
            .into_inner()
            .unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    /// Fills a new, empty file.
    pub fn copy_to(&self, file: &File, sparse: bool) -> io::Result<Hash> {
        let is_large = self.size() > CHUNK;
        if let Self::Packed { pack: source, .. } | Self::Held { link: source, .. } = self
            && is_large
            && File::open(source)
                .and_then(|source| reflink_copy::reflink_file(&source, file))
                .is_ok()
        {
            return self.verify();
        }
        if is_large || sparse {
            file.set_len(self.size())?;
        }
        self.visit(|offset, bytes| {
            disk::write_at(file, offset, bytes, sparse)?;
            if is_large && offset % (16 * CHUNK) == 0 {
                disk::start_writeback(file);
            }
            Ok(())
        })
    }
}
