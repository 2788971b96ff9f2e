//! Listings by hash: a folder's entries, or a repository's refs or index.
//!
//! A long listing is cut where the names say so, not at fixed counts. One new entry then changes one page, however
//! large the folder is.

use anyhow::{Context, Result};
use bstr::BString;
use rusqlite::{OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Contents, Damaged};
use crate::model::Hash;

/// Sorted by name.
pub type Listing<T> = Vec<(BString, T)>;

/// A name, with its old and its new value.
pub(super) type Difference<T> = (BString, Option<T>, Option<T>);

const LONGEST_UNCUT: usize = 512;

#[derive(Serialize, Deserialize)]
enum Encoded<Entries> {
    Entries(Entries),
    Parts(Vec<Hash>),
}

#[derive(Clone, Debug)]
pub struct Page {
    pub hash: Hash,
    pub bytes: Vec<u8>,
}

impl Page {
    fn encode<T: Serialize>(page: &Encoded<&[(BString, T)]>) -> Self {
        let bytes = postcard::to_stdvec(page)
            .expect("a listing has a known length and a vector never fills");
        Self {
            hash: blake3::hash(&bytes),
            bytes,
        }
    }

    pub fn is_sound(&self) -> bool {
        blake3::hash(&self.bytes) == self.hash
    }

    /// The pages that this one stands for, if it holds no entries itself.
    pub fn parts(&self) -> Option<Vec<Hash>> {
        const PARTS_TAG: u8 = 1;
        (self.bytes.first() == Some(&PARTS_TAG))
            .then(|| postcard::from_bytes(&self.bytes[1..]).ok())?
    }

    /// The entries of a listing's pages, or `None` if one is damaged.
    pub fn entries<T: DeserializeOwned>(pages: &[Self]) -> Option<Listing<T>> {
        let mut all = Vec::new();
        for page in pages {
            match postcard::from_bytes::<Encoded<Listing<T>>>(&page.bytes) {
                Ok(Encoded::Entries(entries)) if page.is_sound() && all.is_empty() => all = entries,
                Ok(Encoded::Entries(entries)) if page.is_sound() => all.extend(entries),
                _ => return None,
            }
        }
        Some(all)
    }
}

/// Pages that wait to be written.
#[derive(Default)]
pub struct NewPages(Vec<Page>);

impl NewPages {
    /// Adds the pages of a listing that are not `stored` already, and gives its hash.
    pub fn add<T: Serialize>(
        &mut self,
        listing: &[(BString, T)],
        stored: impl Fn(&Hash) -> bool,
    ) -> Hash {
        let mut add = |encoded: Encoded<&[(BString, T)]>| {
            let page = Page::encode(&encoded);
            let hash = page.hash;
            self.0.extend((!stored(&hash)).then_some(page));
            hash
        };
        if listing.len() <= LONGEST_UNCUT {
            return add(Encoded::Entries(listing));
        }
        let cuts = listing.split_inclusive(|(name, _)| blake3::hash(name).as_bytes()[0] == 0);
        let parts = cuts.map(|part| add(Encoded::Entries(part))).collect();
        add(Encoded::Parts(parts))
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Contents<'_> {
    pub fn insert_pages(&self, pages: &NewPages) -> Result<()> {
        for page in &pages.0 {
            let sql = "INSERT INTO pages (hash, bytes) VALUES (?1, ?2) ON CONFLICT (hash) DO UPDATE SET bytes = ?2 WHERE bytes != ?2";
            self.db
                .prepare_cached(sql)?
                .execute(params![page.hash.as_bytes(), page.bytes])?;
        }
        Ok(())
    }

    pub fn page(&self, hash: &Hash) -> Result<Option<Page>> {
        let mut select = self
            .db
            .prepare_cached("SELECT bytes FROM pages WHERE hash = ?")?;
        Ok(select
            .query_row([hash.as_bytes()], |row| row.get(0))
            .optional()?
            .map(|bytes| Page { hash: *hash, bytes }))
    }

    /// The pages that hold the entries of the listing that starts with `top`.
    pub fn leaves(&self, top: Page) -> Result<Vec<Page>> {
        match top.parts() {
            Some(parts) => parts
                .iter()
                .map(|part| self.page(part)?.context(Damaged))
                .collect(),
            None => Ok(vec![top]),
        }
    }

    pub fn listing<T: DeserializeOwned>(&self, hash: &Hash) -> Result<Listing<T>> {
        Page::entries(&self.leaves(self.page(hash)?.context(Damaged)?)?).context(Damaged)
    }

    /// Each name whose value differs between two listings. Shared pages are not decoded.
    pub fn differences<T: DeserializeOwned + PartialEq>(
        &self,
        old: Option<&Hash>,
        new: Option<&Hash>,
    ) -> Result<Vec<Difference<T>>> {
        if old == new {
            return Ok(Vec::new());
        }
        let leaves = |hash: Option<&Hash>| {
            hash.map_or(Ok(Vec::new()), |hash| {
                self.leaves(self.page(hash)?.context(Damaged)?)
            })
        };
        let (mut old, mut new) = (leaves(old)?, leaves(new)?);
        let hashes = |pages: &[Page]| {
            pages
                .iter()
                .map(|page| page.hash)
                .collect::<std::collections::HashSet<_>>()
        };
        let (in_old, in_new) = (hashes(&old), hashes(&new));
        old.retain(|page| !in_new.contains(&page.hash));
        new.retain(|page| !in_old.contains(&page.hash));

        let mut old = Page::entries::<T>(&old)
            .context(Damaged)?
            .into_iter()
            .peekable();
        let mut found = Vec::new();
        for (name, value) in Page::entries::<T>(&new).context(Damaged)? {
            while let Some((gone, value)) = old.next_if(|(other, _)| *other < name) {
                found.push((gone, Some(value), None));
            }
            let was = old
                .next_if(|(other, _)| *other == name)
                .map(|(_, value)| value);
            if was.as_ref() != Some(&value) {
                found.push((name, was, Some(value)));
            }
        }
        found.extend(old.map(|(gone, value)| (gone, Some(value), None)));
        Ok(found)
    }
}
