//! Listing and removing content. Cleanup decides what goes; rows go before the files that they name.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::pack::{self, PackId};
use super::{Contents, HELD, PACKS};
use crate::disk;
use crate::model::Hash;
use crate::store::index::columns::hash_in;

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub hash: Hash,
    pub pack: Option<i64>,
    pub size: u64,
}

impl Contents<'_> {
    pub fn entries(&self) -> Result<Vec<Entry>> {
        self.index
            .rows("SELECT hash, pack, size FROM objects", [], |row| {
                Ok(Entry {
                    hash: hash_in(row, 0)?,
                    pack: row.get(1)?,
                    size: row.get(2)?,
                })
            })
    }

    /// The hash and size of every page.
    pub fn all_pages(&self) -> Result<Vec<(Hash, u64)>> {
        let sql = "SELECT hash, length(bytes) FROM pages";
        self.index
            .rows(sql, [], |row| Ok((hash_in(row, 0)?, row.get(1)?)))
    }

    pub fn remove_object(&self, hash: &Hash) -> Result<()> {
        self.index
            .execute("DELETE FROM objects WHERE hash = ?", [hash.as_bytes()])
    }

    pub fn remove_page(&self, hash: &Hash) -> Result<()> {
        self.index
            .execute("DELETE FROM pages WHERE hash = ?", [hash.as_bytes()])
    }

    pub fn remove_unnamed_inline(&self) -> Result<()> {
        self.index.execute(
            "DELETE FROM inline_objects WHERE id NOT IN (SELECT offset FROM objects WHERE pack IS NULL)",
            [],
        )
    }

    /// The bytes of content in a pack, whether or not they are still needed.
    pub fn pack_size(&self, pack: i64) -> u64 {
        let table = pack::read_table(self.dir, pack).ok().flatten();
        table.map_or(0, |table| {
            table.objects.iter().map(|object| object.stored).sum()
        })
    }

    /// Deletes the packs that no row names, and the links that are not `wanted`. No one else may be writing.
    pub fn remove_unnamed_files(&self, wanted: &HashSet<Hash>) -> Result<()> {
        // The rows are gone for good before the files are, or a power cut could bring back rows that name nothing.
        self.index.empty_wal()?;
        let sql = "SELECT DISTINCT pack FROM objects WHERE pack IS NOT NULL";
        let named: Vec<PackId> = self.index.rows(sql, [], |row| row.get(0))?;
        let named: HashSet<PackId> = named.into_iter().collect();
        for pack in pack::all(self.dir)? {
            if !named.contains(&pack) && pack::read_table(self.dir, pack)?.is_some() {
                pack::remove(self.dir, pack)?;
            }
        }
        let files = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        let is_unwanted = |link: &std::fs::DirEntry| {
            Hash::from_hex(link.file_name().as_encoded_bytes())
                .is_ok_and(|key| !wanted.contains(&key))
        };
        let is_litter = |file: &std::fs::DirEntry| {
            file.file_name()
                .as_encoded_bytes()
                .starts_with(disk::TEMP_PREFIX.as_bytes())
        };
        let litter = files(self.dir.to_owned())
            .chain(files(self.dir.join(PACKS)))
            .filter(is_litter);
        for file in files(self.dir.join(HELD)).filter(is_unwanted).chain(litter) {
            std::fs::remove_file(file.path())?;
        }
        Ok(())
    }
}
