//! Listing and removing content. Cleanup decides what goes; rows go before the files that they name.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::pack::{self, PackId};
use super::{Contents, Object, PACKS, form_in};
use crate::disk;
use crate::model::Hash;
use crate::store::index::columns::hash_in;
use crate::store::records::{self, Form};

#[derive(Clone, Copy, Debug)]
pub struct StoredObject {
    pub hash: Hash,
    pub pack: Option<i64>,
    pub size: u64,
    /// The room that it takes, which for a file that is cut leaves out its pieces.
    pub stored: u64,
    pub(super) form: Form,
}

impl StoredObject {
    pub fn is_cut(&self) -> bool {
        self.form == Form::Cut
    }
}

impl Contents<'_> {
    pub fn entries(&self) -> Result<Vec<StoredObject>> {
        self.entries_where("1")
    }

    pub(crate) fn cut_files(&self) -> Result<Vec<StoredObject>> {
        self.entries_where(&format!("form = {}", Form::Cut as u8))
    }

    fn entries_where(&self, condition: &str) -> Result<Vec<StoredObject>> {
        let sql = format!(
            "SELECT hash, pack, size, coalesce(stored, size), form FROM objects WHERE {condition}"
        );
        self.index.rows(&sql, [], |row| {
            Ok(StoredObject {
                hash: hash_in(row, 0)?,
                pack: row.get(1)?,
                size: row.get(2)?,
                stored: row.get(3)?,
                form: form_in(row, 4)?,
            })
        })
    }

    /// The pieces that a file is cut into, if it is.
    pub(crate) fn pieces_of(&self, hash: &Hash) -> Result<Vec<Hash>> {
        let pieces = self.recipe_of(hash)?.into_iter().flat_map(|it| it.pieces);
        Ok(pieces.map(|(_, piece)| piece.into()).collect())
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
        let sql = "DELETE FROM inline_objects WHERE id NOT IN (SELECT offset FROM objects WHERE pack IS NULL)";
        self.index.execute(sql, [])
    }

    /// Notes why content that a change still names is gone.
    pub(crate) fn note_evicted(&self, hash: &Hash) -> Result<()> {
        self.index
            .record(&records::Entry::Evicted { hash: hash.into() })
    }

    /// Drops the notes of evicted content that no change names any more.
    pub(crate) fn prune_evicted(&self, is_named: impl Fn(&Hash) -> bool) -> Result<()> {
        let noted = self
            .index
            .rows("SELECT hash FROM evicted", [], |row| hash_in(row, 0))?;
        let mut unnamed = noted.iter().filter(|hash| !is_named(hash));
        unnamed.try_for_each(|hash| {
            self.index
                .execute("DELETE FROM evicted WHERE hash = ?", [hash.as_bytes()])
        })
    }

    fn packs_without_rows(&self) -> Result<Vec<PackId>> {
        let sql = "SELECT DISTINCT pack FROM objects WHERE pack IS NOT NULL";
        let named: HashSet<PackId> = self
            .index
            .rows(sql, [], |row| row.get(0))?
            .into_iter()
            .collect();
        let mut packs = pack::all(self.dir)?;
        packs.retain(|pack| !named.contains(pack));
        Ok(packs)
    }

    /// The packs of which neither the index nor they themselves say what they hold. Cleanup leaves them alone.
    pub(crate) fn unaccounted_packs(&self) -> Result<Vec<PathBuf>> {
        let mut unaccounted = Vec::new();
        for pack in self.packs_without_rows()? {
            if pack::read_table(self.dir, pack)?.is_none() {
                unaccounted.push(pack::path(self.dir, pack));
            }
        }
        Ok(unaccounted)
    }

    /// Puts back in the index what is wanted and missing from it, if any pack has it.
    /// True if there was any. No one else may be writing.
    pub(crate) fn find_strays(&self, is_wanted: impl Fn(&Hash) -> bool) -> Result<bool> {
        let mut has_found = false;
        for pack in pack::all(self.dir)? {
            for object in pack::read_table(self.dir, pack)?
                .unwrap_or_default()
                .objects
            {
                let hash = Hash::from(object.hash);
                if is_wanted(&hash) && self.uncut_object(&hash)?.is_none() {
                    self.add_rows(vec![(pack, object)])?;
                    if self.is_sound_by_itself(&hash)? {
                        has_found = true;
                    } else {
                        self.remove_object(&hash)?;
                    }
                }
            }
        }
        Ok(has_found)
    }

    fn is_sound_by_itself(&self, hash: &Hash) -> Result<bool> {
        match self.uncut_object(hash)? {
            Some(Object::Packed(located)) if located.form == Form::Cut => {
                Ok(self.recipe(&located)?.is_some())
            }
            Some(object) => Ok(!object
                .verify()
                .is_err_and(|error| super::Damaged::is(&error))),
            None => Ok(false),
        }
    }

    /// Deletes the packs that no row names, if they say what they hold or are among `known`, and what killed processes
    /// left unfinished. No one else may be writing.
    pub(crate) fn remove_unnamed_packs(&self, known: &HashSet<PackId>) -> Result<()> {
        // The rows are gone for good before the files are, or a power cut could bring back rows that name nothing.
        self.index.empty_wal()?;
        for pack in self.packs_without_rows()? {
            if known.contains(&pack) || pack::read_table(self.dir, pack)?.is_some() {
                pack::remove(self.dir, pack)?;
            }
        }
        for file in disk::entries_in(self.dir).chain(disk::entries_in(&self.dir.join(PACKS))) {
            if file
                .file_name()
                .as_encoded_bytes()
                .starts_with(disk::TEMP_PREFIX.as_bytes())
            {
                std::fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }

    /// Deletes those of `packs` that no row names any more. No one else may be writing.
    pub(crate) fn remove_replaced(&self, packs: &HashSet<PackId>) -> Result<()> {
        self.index.empty_wal()?;
        let unnamed = self.packs_without_rows()?;
        let mut replaced = unnamed.into_iter().filter(|pack| packs.contains(pack));
        Ok(replaced.try_for_each(|pack| pack::remove(self.dir, pack))?)
    }

    /// Deletes the links that are not `wanted`. No one else may be writing.
    pub(crate) fn remove_unwanted_links(&self, wanted: &HashSet<Hash>) -> Result<()> {
        let holdings = self.index.holdings();
        holdings.refresh();
        for holder in holdings.all() {
            for key in holder.keys().filter(|key| !wanted.contains(key)) {
                holder.remove(&key);
            }
        }
        holdings.remove_empty();
        Ok(())
    }
}
