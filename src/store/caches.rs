//! What spares a snapshot from reading again what it has read before. Losing any of it costs only time.
//!
//! A folder's last listing is its cache: each entry holds the stamp that vouches for its hash.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::params;

use super::content::{Contents, Page};
use super::index::Index;
use super::index::columns::{hash_in, path_in, record_in};
use super::records;
use crate::model::{Answer, Hash, Stamp, Timestamp, raw_path};

const HOUR: Duration = Duration::from_hours(1);

pub(crate) struct CachedFolder {
    pub hash: Hash,
    pub leaves: Vec<Page>,
    /// While the folder has this stamp, it has these names.
    pub stamp: Option<Stamp>,
}

pub(crate) type CachedFolders = HashMap<Vec<u8>, CachedFolder>;

/// One reading of a large file, which the cache of its folder would forget too soon.
pub(crate) struct LargeFile {
    pub stamp: Stamp,
    pub path: PathBuf,
    /// `None` if reading it ran out of time.
    pub hash: Option<Hash>,
    pub at: Timestamp,
    /// If it was cut into pieces, the bytes of those that were new.
    pub added: Option<u64>,
}

impl LargeFile {
    pub(crate) fn is_recent(&self) -> bool {
        (Timestamp::now() - HOUR..Timestamp::now() + HOUR).contains(&self.at)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Caches<'a> {
    index: &'a Index,
}

impl<'a> Caches<'a> {
    pub(super) fn new(index: &'a Index) -> Self {
        Self { index }
    }

    /// Makes the next snapshot read everything again.
    pub(crate) fn clear(&self) -> Result<()> {
        self.drop_baselines()?;
        self.index
            .script("DELETE FROM folders; DELETE FROM large_files; DELETE FROM readings")
    }

    /// Adds the cache of one folder, if it has one.
    pub(crate) fn load_folder(&self, folder: &Path, into: &mut CachedFolders) -> Result<()> {
        self.load(folder, Default::default(), into)
    }

    /// Adds the caches of a folder and of all below it.
    pub(crate) fn load_tree(&self, root: &Path, into: &mut CachedFolders) -> Result<()> {
        self.load(root, raw_path::range_below(root), into)
    }

    /// Whether more folders are cached below `root` than a small project has.
    pub(crate) fn has_many_below(&self, root: &Path) -> Result<bool> {
        let sql = "SELECT 1 FROM folders WHERE path >= ? AND path < ? LIMIT 1 OFFSET 50";
        self.index.exists(sql, raw_path::range_below(root))
    }

    fn load(
        &self,
        root: &Path,
        (from, to): (Vec<u8>, Vec<u8>),
        into: &mut CachedFolders,
    ) -> Result<()> {
        let sql = "SELECT path, stamp, hash, bytes FROM folders JOIN pages ON pages.id = page WHERE path = ?1 UNION ALL
             SELECT path, stamp, hash, bytes FROM folders JOIN pages ON pages.id = page WHERE path >= ?2 AND path < ?3";
        self.index
            .each(sql, params![raw_path::bytes(root), from, to], |row| {
                let hash = hash_in(row, 2)?;
                let top = Page {
                    hash,
                    bytes: row.get(3)?,
                };
                if let Ok(leaves) = Contents::new(self.index).leaves(top) {
                    // A stamp of an older format is as good as none.
                    let stamp = record_in(row, 1).ok();
                    into.insert(
                        row.get(0)?,
                        CachedFolder {
                            hash,
                            leaves,
                            stamp,
                        },
                    );
                }
                Ok(())
            })
    }

    /// A listing as the cache of a folder. `None` if a part of it is missing.
    pub(crate) fn folder_with(
        &self,
        hash: &Hash,
        stamp: Option<Stamp>,
    ) -> Result<Option<CachedFolder>> {
        let contents = Contents::new(self.index);
        let leaves = contents
            .page(hash)?
            .and_then(|top| contents.leaves(top).ok());
        Ok(leaves.map(|leaves| CachedFolder {
            hash: *hash,
            leaves,
            stamp,
        }))
    }

    pub(crate) fn baseline(&self, root: &Path) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT hash, bytes FROM baselines WHERE root = ?";
        let stored = self.index.row(sql, [raw_path::bytes(root)], |row| {
            Ok(Page {
                hash: hash_in(row, 0)?,
                bytes: row.get(1)?,
            })
        })?;
        Ok(stored.filter(Page::is_sound).map(|stored| stored.bytes))
    }

    pub(crate) fn set_baseline(&self, root: &Path, bytes: &[u8]) -> Result<()> {
        self.index.execute(
            "INSERT OR REPLACE INTO baselines VALUES (?, ?, ?)",
            params![raw_path::bytes(root), blake3::hash(bytes).as_bytes(), bytes],
        )
    }

    /// A baseline names a whole tree and keeps none of it alive, so this must go with any deletion of content.
    pub(crate) fn drop_baselines(&self) -> Result<()> {
        self.index.script("DELETE FROM baselines")
    }

    pub(crate) fn set_folder(&self, path: &Path, hash: &Hash, stamp: Option<Stamp>) -> Result<()> {
        self.index.execute(
            "INSERT OR REPLACE INTO folders SELECT ?, id, ? FROM pages WHERE hash = ?",
            params![
                raw_path::bytes(path),
                stamp.as_ref().map(records::seal),
                hash.as_bytes()
            ],
        )
    }

    pub(crate) fn drop_folder(&self, path: &Path) -> Result<()> {
        self.index.execute(
            "DELETE FROM folders WHERE path = ?",
            [raw_path::bytes(path)],
        )
    }

    pub(crate) fn drop_tree(&self, path: &Path) -> Result<()> {
        let sql = "DELETE FROM folders WHERE path >= ? AND path < ?";
        self.index.execute(sql, raw_path::range_below(path))?;
        self.drop_folder(path)
    }

    /// Every cached folder, with the hash of its listing.
    pub(crate) fn folders(&self) -> Result<Vec<(PathBuf, Hash)>> {
        let sql = "SELECT path, hash FROM folders JOIN pages ON pages.id = page";
        self.index
            .rows(sql, [], |row| Ok((path_in(row, 0)?, hash_in(row, 1)?)))
    }

    /// Notes that the cache below `root` is still of use. Once in a few minutes is enough, and spares a write.
    pub(crate) fn touch_root(&self, root: &Path) -> Result<()> {
        self.index.execute(
            "INSERT INTO scanned_roots VALUES (?1, ?2) ON CONFLICT DO UPDATE SET at = ?2 WHERE abs(at - ?2) > 300000",
            params![raw_path::bytes(root), self.index.now()?],
        )
    }

    /// Each scanned root, with when it was last scanned, on the store's clock.
    pub(crate) fn roots(&self) -> Result<Vec<(PathBuf, Timestamp)>> {
        let sql = "SELECT path, at FROM scanned_roots";
        self.index
            .rows(sql, [], |row| Ok((path_in(row, 0)?, row.get(1)?)))
    }

    pub(crate) fn drop_roots_before(&self, cutoff: Timestamp) -> Result<()> {
        self.index
            .execute("DELETE FROM scanned_roots WHERE at < ?", [cutoff])
    }

    /// In the order in which they were read.
    pub(crate) fn large_files(&self) -> Result<Vec<LargeFile>> {
        let sql = "SELECT stamp, path, hash, at, added FROM large_files
            WHERE hash IS NULL OR hash IN (SELECT hash FROM objects) ORDER BY at";
        self.index.rows(sql, [], |row| {
            Ok(LargeFile {
                stamp: record_in(row, 0)?,
                path: path_in(row, 1)?,
                hash: row.get::<_, Option<_>>(2)?.map(Hash::from_bytes),
                at: row.get(3)?,
                added: row.get(4)?,
            })
        })
    }

    pub(crate) fn add_large_file(&self, file: &LargeFile) -> Result<()> {
        self.index.execute(
            "INSERT OR REPLACE INTO large_files VALUES (?, ?, ?, ?, ?)",
            params![
                records::seal(&file.stamp),
                raw_path::bytes(&file.path),
                file.hash.as_ref().map(Hash::as_bytes),
                file.at,
                file.added
            ],
        )
    }

    /// Forgets large files whose content is gone, and old attempts.
    pub(crate) fn prune_large_files(&self) -> Result<()> {
        let sql = "DELETE FROM large_files WHERE iif(hash IS NULL, at < ?, hash NOT IN (SELECT hash FROM objects))";
        self.index.execute(sql, [Timestamp::now() - HOUR])
    }

    /// What git said of `file` when all that it depends on had this fingerprint.
    pub(crate) fn reading(&self, file: &Path, fingerprint: &Hash) -> Result<Option<Answer>> {
        self.index.row(
            "SELECT sealed FROM readings WHERE file = ? AND fingerprint = ?",
            params![raw_path::bytes(file), fingerprint.as_bytes()],
            |row| record_in(row, 0),
        )
    }

    pub(crate) fn set_reading(
        &self,
        file: &Path,
        fingerprint: &Hash,
        answer: &Answer,
    ) -> Result<()> {
        self.index.execute(
            "INSERT OR REPLACE INTO readings VALUES (?, ?, ?)",
            params![
                raw_path::bytes(file),
                fingerprint.as_bytes(),
                records::seal(answer)
            ],
        )
    }

    /// Each file whose reading is cached, with the listing that the cache names.
    pub(crate) fn readings(&self) -> Result<Vec<(PathBuf, Hash)>> {
        self.index
            .rows("SELECT file, sealed FROM readings", [], |row| {
                Ok((path_in(row, 0)?, record_in::<Answer>(row, 1)?.listing))
            })
    }

    pub(crate) fn drop_reading(&self, file: &Path) -> Result<()> {
        self.index.execute(
            "DELETE FROM readings WHERE file = ?",
            [raw_path::bytes(file)],
        )
    }
}
