//! Listings by hash: a folder's entries, or a repository's refs or index.
//!
//! A long listing is cut where the names say so, not at fixed counts. One new entry then changes one page, however
//! large the folder is.

use anyhow::{Context, Result};
use bstr::BString;

use super::{Contents, Damaged};
use crate::disk;
use crate::model::Hash;
use crate::store::records::listing::{self, Listed};
use crate::store::records::{Entry, Raw};

/// Sorted by name.
pub(crate) type Listing<T> = Vec<(BString, T)>;

/// A name, with its old and its new value.
pub(crate) type Difference<T> = (BString, Option<T>, Option<T>);

const LONGEST_UNCUT: usize = 512;

#[derive(Clone, Debug)]
pub(crate) struct Page {
    pub hash: Hash,
    pub bytes: Vec<u8>,
}

impl Page {
    fn of(bytes: Vec<u8>) -> Self {
        Self {
            hash: blake3::hash(&bytes),
            bytes,
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        blake3::hash(&self.bytes) == self.hash
    }

    /// The pages that this one stands for, if it holds no entries itself.
    pub(crate) fn parts(&self) -> Option<Vec<Hash>> {
        listing::decode_parts(&self.bytes)
    }

    /// The entries of a listing's pages, or `None` if one is damaged.
    pub(crate) fn entries<T: Listed>(pages: &[Self]) -> Option<Listing<T>> {
        let mut all = Vec::new();
        for page in pages {
            if !page.is_sound() {
                return None;
            }
            listing::decode_entries(&page.bytes, &mut all)?;
        }
        Some(all)
    }
}

/// Pages that wait to be written.
#[derive(Default)]
pub(crate) struct NewPages(Vec<Page>);

impl NewPages {
    /// Adds the pages of a listing that are not `stored` already, and gives its hash.
    pub(crate) fn add<T: Listed + Sync>(
        &mut self,
        listing: &[(BString, T)],
        stored: impl Fn(&Hash) -> bool,
    ) -> Hash {
        let mut add = |page: Page| {
            let hash = page.hash;
            self.0.extend((!stored(&hash)).then_some(page));
            hash
        };
        if listing.len() <= LONGEST_UNCUT {
            return add(Page::of(listing::encode_entries(listing)));
        }
        let cuts = listing.split_inclusive(|(name, _)| blake3::hash(name).as_bytes()[0] == 0);
        let pages = disk::share_out(cuts.collect(), |part| {
            Page::of(listing::encode_entries(part))
        });
        let parts: Vec<Hash> = pages.into_iter().map(&mut add).collect();
        add(Page::of(listing::encode_parts(&parts)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Contents<'_> {
    pub(crate) fn insert_pages(&self, pages: &NewPages) -> Result<()> {
        let insert = |page: &Page| {
            let sql = "SELECT 1 FROM pages WHERE hash = ? AND bytes = ?";
            if self
                .index
                .exists(sql, (page.hash.as_bytes(), &page.bytes))?
            {
                return Ok(());
            }
            self.index.record(&Entry::Page {
                hash: (&page.hash).into(),
                bytes: Raw(&page.bytes),
            })
        };
        self.index.write(|| pages.0.iter().try_for_each(insert))
    }

    pub(crate) fn page(&self, hash: &Hash) -> Result<Option<Page>> {
        let bytes = self
            .index
            .value("SELECT bytes FROM pages WHERE hash = ?", [hash.as_bytes()])?;
        Ok(bytes.map(|bytes| Page { hash: *hash, bytes }))
    }

    /// The entries of a listing's pages. The log has a copy of each, so one that is damaged is damage to the index.
    pub(crate) fn entries_in<T: Listed>(&self, pages: &[Page]) -> Result<Listing<T>> {
        Page::entries(pages).ok_or_else(|| self.index.ruin("a listing fails its hash"))
    }

    /// The pages that hold the entries of the listing that starts with `top`.
    pub(crate) fn leaves(&self, top: Page) -> Result<Vec<Page>> {
        match top.parts() {
            Some(parts) => parts
                .iter()
                .map(|part| self.page(part)?.context(Damaged))
                .collect(),
            None => Ok(vec![top]),
        }
    }

    pub(crate) fn listing<T: Listed>(&self, hash: &Hash) -> Result<Listing<T>> {
        self.entries_in(&self.leaves(self.page(hash)?.context(Damaged)?)?)
    }

    /// Each name whose value differs between two listings. Shared pages are not decoded.
    pub(crate) fn differences<T: Listed + PartialEq>(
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
        if !old.is_empty() && !new.is_empty() {
            let (in_old, in_new) = (hashes(&old), hashes(&new));
            old.retain(|page| !in_new.contains(&page.hash));
            new.retain(|page| !in_old.contains(&page.hash));
        }

        let mut old = self.entries_in::<T>(&old)?.into_iter().peekable();
        let mut found = Vec::with_capacity(old.len());
        for (name, value) in self.entries_in::<T>(&new)? {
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
