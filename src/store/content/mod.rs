//! Content by hash. A file of up to one chunk lives in a pack, or in the log and the index if it came with few others.
//! A larger one is a pack of its own, cloned where the file system can, or is cut into pieces.

mod batch;
mod compact;
mod cut;
mod earlier;
mod held;
mod holdings;
mod object;
pub(super) mod pack;
mod pages;
mod sweep;
mod whole;

use anyhow::Result;
use rusqlite::Row;
use rusqlite::types::ValueRef::{Blob, Integer, Null};

use super::index::Index;
use super::index::columns::{bytes_in, unsound};
use super::records::{self, Form, Packed, Recipe};
use crate::model::{Body, GapCause, Hash, Node, SQLITE_HEADER};
use object::Located;
use pack::PackId;

pub use batch::Batch;
pub(crate) use compact::{Rewrite, Waste};
pub use held::{Link, held_key};
pub(super) use holdings::REGISTER;
pub use holdings::{Holder, Holdings};
pub(crate) use object::OpenPacks;
pub use object::{Damaged, Object};
pub use pack::PACKS;
pub(crate) use pages::{Listing, NewPages, Page};
pub use sweep::StoredObject;
pub(super) use whole::in_time;

pub const HELD: &str = "held";

#[derive(Clone, Copy)]
pub struct Contents<'a> {
    index: &'a Index,
    dir: &'a std::path::Path,
}

fn form_in(row: &Row, column: usize) -> rusqlite::Result<Form> {
    let number: usize = row.get(column)?;
    Form::ALL.get(number).copied().ok_or_else(unsound)
}

impl<'a> Contents<'a> {
    pub(super) fn new(index: &'a Index) -> Self {
        Self {
            index,
            dir: index.dir(),
        }
    }

    pub fn batch(&self) -> Batch {
        Batch::new(self.dir)
    }

    /// A handle that any thread can read, if the content is in the store.
    pub fn object(&self, hash: &Hash) -> Result<Option<Object>> {
        self.object_up_to(hash, u64::MAX)
    }

    /// Of a file that is cut, it has only the pieces that start before `end`.
    fn object_up_to(&self, hash: &Hash, end: u64) -> Result<Option<Object>> {
        match self.uncut_object(hash)? {
            Some(Object::Packed(located)) if located.form == Form::Cut => {
                self.index.read(|| self.put_together(&located, end))
            }
            object => Ok(object),
        }
    }

    /// For a file that is cut into pieces, this is its recipe.
    fn uncut_object(&self, hash: &Hash) -> Result<Option<Object>> {
        let sql = "SELECT pack, offset, size, form, coalesce(stored, size),
                       (SELECT bytes FROM inline_objects WHERE pack IS NULL AND id = offset)
                   FROM objects WHERE hash = ?";
        self.index.row(sql, [hash.as_bytes()], |row| {
            let Some(pack) = row.get(0)? else {
                let bytes = bytes_in(row, 5)?.to_vec();
                let is_sound = blake3::hash(&bytes) == *hash;
                return is_sound
                    .then_some(Object::Inline { hash: *hash, bytes })
                    .ok_or_else(unsound);
            };
            Ok(Object::Packed(Located {
                hash: *hash,
                pack: pack::path(self.dir, pack),
                offset: row.get(1)?,
                size: row.get(2)?,
                form: form_in(row, 3)?,
                stored: row.get(4)?,
                file: None,
            }))
        })
    }

    /// `None` unless the store has this content in pieces.
    fn recipe_of(&self, hash: &Hash) -> Result<Option<Recipe>> {
        match self.uncut_object(hash)? {
            Some(Object::Packed(located)) if located.form == Form::Cut => self.recipe(&located),
            _ => Ok(None),
        }
    }

    /// `None` if the recipe is damaged.
    fn recipe(&self, located: &Located) -> Result<Option<Recipe>> {
        let sealed = match located.stored_bytes() {
            Err(error) if Damaged::is(&error) => return Ok(None),
            read => read?,
        };
        let recipe: Option<Recipe> = records::unseal(&sealed).and_then(records::decode);
        Ok(recipe.filter(|recipe| Hash::from(recipe.hash) == located.hash))
    }

    fn put_together(&self, located: &Located, end: u64) -> Result<Option<Object>> {
        let Some(recipe) = self.recipe(located)? else {
            return Ok(None);
        };
        let mut pieces = Vec::new();
        for (offset, hash) in recipe.pieces.into_iter().filter(|(at, _)| *at < end) {
            match self.uncut_object(&hash.into())? {
                Some(piece) => pieces.push((offset, piece)),
                None => return Ok(None),
            }
        }
        Ok(Some(Object::Cut {
            hash: located.hash,
            size: located.size,
            pieces,
        }))
    }

    /// The saved bytes of a regular file, hashed or held.
    pub fn object_of(&self, node: &Node) -> Result<Option<Object>> {
        match &node.body {
            Body::File(hash) => self.object(hash),
            Body::Held(_) => {
                let link = self.index.holdings().intact_link_of(node);
                Ok(link.as_ref().map(Link::as_object))
            }
            _ => Ok(None),
        }
    }

    /// What [`Object::peek`] gives for a regular file, without looking up the pieces that lie further on.
    pub(crate) fn start_of(&self, node: &Node, length: usize) -> Result<Option<Vec<u8>>> {
        let object = match node.content() {
            Some(hash) => self.object_up_to(&hash, length as u64)?,
            None => self.object_of(node)?,
        };
        Ok(object.map(|object| object.peek(length)))
    }

    pub(crate) fn is_sqlite(&self, node: &Node) -> Result<bool> {
        let start = self.start_of(node, SQLITE_HEADER.len())?;
        Ok(start.is_some_and(|start| start == SQLITE_HEADER))
    }

    /// Why [`Contents::object_of`] has nothing for a file that was saved.
    pub fn why_missing(&self, node: &Node) -> Result<GapCause> {
        let sql = "SELECT 1 FROM evicted WHERE hash = ?";
        match node.content() {
            Some(hash) if self.index.exists(sql, [hash.as_bytes()])? => Ok(GapCause::Evicted),
            None if node.is_held() => Ok(GapCause::NotHeld),
            // Before a file is given up for lost, the index has to prove that the fault is not its own.
            _ => self.index.audit().map(|()| GapCause::Damaged),
        }
    }

    /// Stops trusting a damaged object, so that the next snapshot saves it afresh.
    pub fn discard(&self, hash: &Hash) -> Result<()> {
        let mut damaged = vec![*hash];
        if let Some(object) = self.object(hash)? {
            damaged.extend(object.damaged_pieces());
        }
        self.index.write(|| {
            damaged
                .iter()
                .try_for_each(|hash| self.remove_object(hash))?;
            super::Caches::new(self.index).clear()
        })
    }

    /// Adds to the index what a pack says that it holds. False if it does not say.
    pub(super) fn take_in_pack(&self, pack: PackId) -> Result<bool> {
        let table = pack::read_table(self.dir, pack)?;
        let Some(table) = table.filter(|_| pack::path(self.dir, pack).exists()) else {
            return Ok(false);
        };
        let rows = table.objects.into_iter().map(|object| (pack, object));
        self.add_rows(rows.collect()).map(|()| true)
    }

    fn add_rows(&self, rows: Vec<(PackId, Packed)>) -> Result<()> {
        let with_hash = |(pack, object): (PackId, Packed)| (Hash::from(object.hash), pack, object);
        let mut rows: Vec<_> = rows.into_iter().map(with_hash).collect();
        rows.sort_unstable_by_key(|(hash, ..)| *hash.as_bytes());
        let values = rows.iter().map(|(hash, pack, object)| {
            let differs = object.stored != object.size;
            [
                Blob(hash.as_bytes()),
                Integer(*pack),
                Integer(object.offset as i64),
                Integer(object.size as i64),
                Integer(object.form as i64),
                if differs {
                    Integer(object.stored as i64)
                } else {
                    Null
                },
            ]
        });
        self.index
            .insert_all("INSERT OR REPLACE INTO objects", values)
    }
}
