//! The rows that a restore takes out of a table and puts into it, kept in scratch files.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::Result;

use super::item::{Block, Table};
use super::shelf::Shelf;
use super::{cells, join, rows};

/// Rows that can be gone through in order.
pub(crate) enum Source {
    Blocks(Vec<Block>),
    Spooled { file: File, rows: u64 },
}

pub(crate) enum Removal {
    /// The keys of the rows that go.
    Keys(Source),
    /// A row of a bag cannot be named, so all go, and those that stay are put back.
    Everything { rows: u64 },
}

pub(crate) struct Delta {
    pub removed: Removal,
    pub added: Source,
}

struct Spool {
    file: BufWriter<File>,
    rows: u64,
}

impl Spool {
    fn new(shelf: &Shelf) -> Result<Self> {
        Ok(Self {
            file: BufWriter::new(shelf.scratch_file()?),
            rows: 0,
        })
    }

    fn push(&mut self, row: &[u8]) -> Result<()> {
        self.rows += 1;
        self.file.write_all(row)?;
        Ok(self.file.write_all(b"\n")?)
    }

    fn finish(self) -> Result<Source> {
        Ok(Source::Spooled {
            file: self.file.into_inner().map_err(|error| error.into_error())?,
            rows: self.rows,
        })
    }
}

impl Source {
    pub(crate) fn count(&self) -> u64 {
        match self {
            Self::Blocks(blocks) => blocks.iter().map(|block| block.rows).sum(),
            Self::Spooled { rows, .. } => *rows,
        }
    }

    pub(crate) fn each_row(
        &self,
        shelf: &Shelf,
        mut each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Blocks(blocks) => shelf.each_row(blocks, each),
            Self::Spooled { file, .. } => {
                let mut reader = BufReader::new(file);
                reader.rewind()?;
                reader.split(b'\n').try_for_each(|row| each(&row?))
            }
        }
    }
}

impl Delta {
    /// Both tables have the same columns. A row that changes is removed and added.
    pub(crate) fn between(shelf: &Shelf, now: &Table, target: &Table) -> Result<Self> {
        if rows::without(now.blocks(), target.blocks()).is_empty() {
            return Ok(Self {
                removed: Removal::Keys(Source::Blocks(Vec::new())),
                added: Source::Blocks(rows::without(target.blocks(), now.blocks())),
            });
        }
        let mut removed = Spool::new(shelf)?;
        let mut added = Spool::new(shelf)?;
        let places = now.identity();
        let mut key = Vec::new();
        join::differences(shelf, now, target, |old, new| {
            if let Some(old) = old {
                cells::pick(old, &places, &mut key);
                removed.push(&key)?;
            }
            new.map_or(Ok(()), |new| added.push(new))
        })?;
        if (now.is_bag() || now.key != target.key) && removed.rows > 0 {
            return Ok(Self {
                removed: Removal::Everything {
                    rows: now.blocks().iter().map(|block| block.rows).sum(),
                },
                added: Source::Blocks(target.blocks().to_vec()),
            });
        }
        Ok(Self {
            removed: Removal::Keys(removed.finish()?),
            added: added.finish()?,
        })
    }

    pub(crate) fn removes(&self) -> bool {
        !matches!(&self.removed, Removal::Keys(keys) if keys.count() == 0)
    }

    pub(crate) fn size(&self) -> u64 {
        match &self.removed {
            Removal::Keys(keys) => keys.count() + self.added.count(),
            Removal::Everything { rows } => rows + self.added.count(),
        }
    }
}
