//! Listing and removing content. Cleanup decides what goes; rows go before the files that they name.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::{Contents, HELD, PACKS, pack_path};
use crate::model::Hash;

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub hash: Hash,
    pub pack: Option<i64>,
    pub size: u64,
}

impl Contents<'_> {
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut select = self.db.prepare("SELECT hash, pack, size FROM objects")?;
        let entries = select.query_map([], |row| {
            Ok(Entry {
                hash: Hash::from_bytes(row.get(0)?),
                pack: row.get(1)?,
                size: row.get(2)?,
            })
        })?;
        Ok(entries.collect::<Result<_, _>>()?)
    }

    /// The hash and size of every page.
    pub fn all_pages(&self) -> Result<Vec<(Hash, u64)>> {
        let mut select = self.db.prepare("SELECT hash, length(bytes) FROM pages")?;
        Ok(select
            .query_map([], |row| Ok((Hash::from_bytes(row.get(0)?), row.get(1)?)))?
            .collect::<Result<_, _>>()?)
    }

    pub fn remove_object(&self, hash: &Hash) -> Result<()> {
        self.db
            .prepare_cached("DELETE FROM objects WHERE hash = ?")?
            .execute([hash.as_bytes()])?;
        Ok(())
    }

    pub fn remove_page(&self, hash: &Hash) -> Result<()> {
        self.db
            .prepare_cached("DELETE FROM pages WHERE hash = ?")?
            .execute([hash.as_bytes()])?;
        Ok(())
    }

    pub fn remove_unnamed_inline(&self) -> Result<()> {
        self.db.execute(
            "DELETE FROM inline_objects WHERE id NOT IN (SELECT offset FROM objects WHERE pack IS NULL)",
            [],
        )?;
        Ok(())
    }

    /// Without its holes.
    pub fn pack_size(&self, pack: i64) -> u64 {
        pack_path(self.dir, pack).metadata().map_or(0, |file| {
            file.len()
                .min(std::os::unix::fs::MetadataExt::blocks(&file) * 512)
        })
    }

    /// Packs that no row names, and links that are not in `wanted`. No one else may be writing.
    pub fn unnamed_files(&self, wanted: &HashSet<Hash>) -> Result<Vec<PathBuf>> {
        let mut select = self
            .db
            .prepare("SELECT DISTINCT pack FROM objects WHERE pack IS NOT NULL")?;
        let named: HashSet<PathBuf> = select
            .query_map([], |row| Ok(pack_path(self.dir, row.get(0)?)))?
            .collect::<Result<_, _>>()?;
        let files = |folder: &str| {
            self.dir
                .join(folder)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
        };
        let is_wanted = |link: &std::fs::DirEntry| {
            Hash::from_hex(link.file_name().as_encoded_bytes())
                .is_ok_and(|key| wanted.contains(&key))
        };
        let links = files(HELD)
            .filter(|link| !is_wanted(link))
            .map(|link| link.path());
        Ok(files(PACKS)
            .map(|pack| pack.path())
            .filter(|pack| !named.contains(pack))
            .chain(links)
            .collect())
    }
}
