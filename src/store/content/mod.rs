//! Content by hash. A file of up to one chunk lives in a pack, or in SQLite if it came with few others. A larger one is
//! a pack of its own, cloned where the file system can.

mod batch;
mod held;
mod object;
mod pages;
mod sweep;

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};

use crate::model::{Body, Hash, Node};
use crate::store::index;

pub use batch::Batch;
pub use held::{HOLD_FROM, Holder};
pub use object::{Damaged, Object};
pub use pages::{Listing, NewPages, Page};
pub use sweep::Entry;

pub const PACKS: &str = "packs";
pub const HELD: &str = "held";

#[derive(Clone, Copy)]
pub struct Contents<'a> {
    pub db: &'a Connection,
    dir: &'a Path,
}

fn pack_path(store: &Path, pack: i64) -> PathBuf {
    store.join(PACKS).join(format!("{pack:016x}"))
}

impl<'a> Contents<'a> {
    pub fn new(db: &'a Connection, dir: &'a Path) -> Self {
        Self { db, dir }
    }

    pub fn batch(&self) -> Batch {
        Batch::new(self.dir)
    }

    /// A handle that any thread can read, if the content is in the store.
    pub fn object(&self, hash: &Hash) -> Result<Option<Object>> {
        let sql = "SELECT pack, offset, size, (SELECT bytes FROM inline_objects WHERE pack IS NULL AND id = offset)
                   FROM objects WHERE hash = ?";
        let row = self
            .db
            .prepare_cached(sql)?
            .query_row([hash.as_bytes()], |row| row.try_into())
            .optional()?;
        Ok(row.map(
            |(pack, offset, size, bytes): (_, _, _, Option<Vec<u8>>)| match pack {
                Some(pack) => Object::Packed {
                    hash: *hash,
                    pack: pack_path(self.dir, pack),
                    offset,
                    size,
                },
                None => Object::Inline {
                    hash: *hash,
                    bytes: bytes.unwrap_or_default(),
                },
            },
        ))
    }

    /// The saved bytes of a regular file, hashed or held.
    pub fn object_of(&self, node: &Node) -> Result<Option<Object>> {
        match &node.body {
            Body::File(hash) => self.object(hash),
            Body::Held(key) => Ok(self.held_object(key, node)),
            _ => Ok(None),
        }
    }

    /// Stops trusting a damaged object, so that the next snapshot saves it afresh.
    pub fn discard(&self, hash: &Hash) -> Result<()> {
        index::write(self.db, || {
            self.remove_object(hash)?;
            self.forget_caches()
        })
    }

    /// Makes the next snapshot read everything again.
    pub fn forget_caches(&self) -> Result<()> {
        Ok(self
            .db
            .execute_batch("DELETE FROM folders; DELETE FROM large_files; DELETE FROM git_reads")?)
    }
}
