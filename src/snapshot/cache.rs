//! The stat cache. A folder's last listing is its cache: each entry holds the stamp that vouches for its hash.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::params;

use crate::model::{Hash, Stamp, Timestamp, raw_path};
use crate::store::content::{Contents, Page};
use crate::store::index::Packed;

const HOUR: Duration = Duration::from_hours(1);

pub(super) struct CachedFolder {
    pub hash: Hash,
    pub leaves: Vec<Page>,
    /// While the folder has this stamp, it has these names.
    pub stamp: Option<Stamp>,
}

pub(super) type CachedFolders = HashMap<Vec<u8>, CachedFolder>;

/// One reading of a large file, which the cache of its folder would forget too soon.
pub(super) struct LargeFile {
    pub stamp: Stamp,
    pub path: PathBuf,
    /// `None` if reading it ran out of time.
    pub hash: Option<Hash>,
    pub at: Timestamp,
}

impl LargeFile {
    pub(super) fn is_recent(&self) -> bool {
        self.at.age() < HOUR
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Caches<'a>(pub Contents<'a>);

impl Caches<'_> {
    /// Adds `root` and, if `below`, every cached folder below it.
    pub(super) fn load(&self, root: &Path, below: bool, into: &mut CachedFolders) -> Result<()> {
        let (from, to) = if below {
            raw_path::range_below(root)
        } else {
            Default::default()
        };
        let mut select = self.0.db.prepare_cached(
            "SELECT path, stamp, hash, bytes FROM folders JOIN pages ON pages.id = page WHERE path = ?1 UNION ALL
             SELECT path, stamp, hash, bytes FROM folders JOIN pages ON pages.id = page WHERE path >= ?2 AND path < ?3",
        )?;
        let mut rows = select.query(params![raw_path::bytes(root), from, to])?;
        while let Some(row) = rows.next()? {
            let hash = Hash::from_bytes(row.get(2)?);
            if let Ok(leaves) = self.0.leaves(Page {
                hash,
                bytes: row.get(3)?,
            }) {
                let stamp = row
                    .get::<_, Option<Packed<Stamp>>>(1)?
                    .map(|packed| packed.0);
                into.insert(
                    row.get(0)?,
                    CachedFolder {
                        hash,
                        leaves,
                        stamp,
                    },
                );
            }
        }
        Ok(())
    }

    pub(super) fn set_folder(&self, path: &Path, hash: &Hash, stamp: Option<Stamp>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO folders SELECT ?, id, ? FROM pages WHERE hash = ?";
        self.0.db.prepare_cached(sql)?.execute(params![
            raw_path::bytes(path),
            stamp.map(Packed),
            hash.as_bytes()
        ])?;
        Ok(())
    }

    pub(crate) fn drop_folder(&self, path: &Path) -> Result<()> {
        self.0
            .db
            .prepare_cached("DELETE FROM folders WHERE path = ?")?
            .execute([raw_path::bytes(path)])?;
        Ok(())
    }

    pub(super) fn drop_tree(&self, path: &Path) -> Result<()> {
        self.0
            .db
            .prepare_cached("DELETE FROM folders WHERE path >= ? AND path < ?")?
            .execute(raw_path::range_below(path))?;
        self.drop_folder(path)
    }

    /// Every cached folder, with the hash of its listing.
    pub(crate) fn folders(&self) -> Result<Vec<(PathBuf, Hash)>> {
        let mut select = self
            .0
            .db
            .prepare("SELECT path, hash FROM folders JOIN pages ON pages.id = page")?;
        let rows = select.query_map([], |row| {
            Ok((path_in(row, 0)?, Hash::from_bytes(row.get(1)?)))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Notes that the cache below `root` is still of use. Once in a few minutes is enough, and spares a write.
    pub(super) fn touch_root(&self, root: &Path) -> Result<()> {
        let sql = "INSERT INTO scanned_roots VALUES (?1, ?2) ON CONFLICT DO UPDATE SET at = ?2 WHERE at < ?2 - 300000";
        self.0
            .db
            .prepare_cached(sql)?
            .execute(params![raw_path::bytes(root), Timestamp::now()])?;
        Ok(())
    }

    /// Each scanned root, with when it was last scanned.
    pub(crate) fn roots(&self) -> Result<Vec<(PathBuf, Timestamp)>> {
        let mut select = self.0.db.prepare("SELECT path, at FROM scanned_roots")?;
        Ok(select
            .query_map([], |row| Ok((path_in(row, 0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?)
    }

    pub(crate) fn drop_roots_before(&self, cutoff: Timestamp) -> Result<()> {
        self.0
            .db
            .execute("DELETE FROM scanned_roots WHERE at < ?", [cutoff])?;
        Ok(())
    }

    pub(super) fn large_files(&self) -> Result<Vec<LargeFile>> {
        let sql = "SELECT stamp, path, hash, at FROM large_files WHERE hash IS NULL OR hash IN (SELECT hash FROM objects)";
        let mut select = self.0.db.prepare_cached(sql)?;
        let rows = select.query_map([], |row| {
            let hash = row.get::<_, Option<_>>(2)?.map(Hash::from_bytes);
            Ok(LargeFile {
                stamp: row.get::<_, Packed<_>>(0)?.0,
                path: path_in(row, 1)?,
                hash,
                at: row.get(3)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn add_large_file(&self, file: &LargeFile) -> Result<()> {
        let hash = file.hash.as_ref().map(Hash::as_bytes);
        let mut insert = self
            .0
            .db
            .prepare_cached("INSERT OR REPLACE INTO large_files VALUES (?, ?, ?, ?)")?;
        insert.execute(params![
            Packed(file.stamp),
            raw_path::bytes(&file.path),
            hash,
            file.at
        ])?;
        Ok(())
    }

    /// Forgets large files whose content is gone, and old attempts.
    pub(crate) fn prune_large_files(&self) -> Result<()> {
        let sql = "DELETE FROM large_files WHERE iif(hash IS NULL, at < ?, hash NOT IN (SELECT hash FROM objects))";
        self.0.db.execute(sql, [Timestamp::now() - HOUR])?;
        Ok(())
    }
}

fn path_in(row: &rusqlite::Row, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(raw_path::from_bytes(row.get_ref(column)?.as_blob()?).to_owned())
}
