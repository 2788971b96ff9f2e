//! Making content take less room, which is too slow for a hook: compressing it, cutting large files into pieces that
//! their versions share, and copying what is left of wasteful packs.
//!
//! A new copy is on disk before the index names it. The old one is then garbage, which cleanup deletes.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io;

use anyhow::Result;
use rayon::prelude::*;

use super::batch::{Batch, INLINE_BYTES, PACK_BYTES};
use super::earlier::Shared;
use super::pack::{self, PackId};
use super::{Contents, Damaged, Object, StoredObject};
use crate::disk::{self, CHUNK};
use crate::model::Hash;
use crate::store::records::Form;

/// Packs smaller than this are put together once there are many.
const SMALL_PACK_BYTES: u64 = 1 << 20;
const MANY_PACKS: usize = 32;

/// How much of a pack may be content that nothing needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waste {
    Little,
    None,
}

/// Some objects that would be better off written again.
pub(crate) struct Rewrite {
    objects: Vec<StoredObject>,
}

impl Rewrite {
    /// The packs that it takes the place of.
    pub(crate) fn packs(&self) -> impl Iterator<Item = PackId> {
        self.objects.iter().filter_map(|object| object.pack)
    }

    /// The most room that it needs.
    pub(crate) fn bytes(&self) -> u64 {
        self.objects.iter().map(|object| object.stored).sum()
    }
}

impl StoredObject {
    fn is_whole_large_file(&self) -> bool {
        self.size > CHUNK && self.form != Form::Cut
    }
}

impl Contents<'_> {
    /// The shared packs that are not compressed yet or hold too much waste, and content that has no pack.
    pub(crate) fn packs_to_rewrite(&self, waste: Waste) -> Result<Vec<Rewrite>> {
        let mut packs: BTreeMap<Option<PackId>, Vec<StoredObject>> = BTreeMap::new();
        for entry in self
            .entries()?
            .into_iter()
            .filter(|entry| !entry.is_whole_large_file())
        {
            packs.entry(entry.pack).or_default().push(entry);
        }
        let packs: Vec<Rewrite> = packs
            .into_values()
            .map(|objects| Rewrite { objects })
            .collect();
        let is_small = |pack: &Rewrite| pack.bytes() < SMALL_PACK_BYTES;
        let has_many_small = packs.iter().filter(|pack| is_small(pack)).count() > MANY_PACKS;

        let mut rewrites: Vec<Rewrite> = Vec::new();
        for pack in packs {
            if !(has_many_small && is_small(&pack) || self.is_worth_rewriting(&pack, waste)?) {
                continue;
            }
            match rewrites.last_mut() {
                Some(last) if last.bytes() + pack.bytes() <= PACK_BYTES / 2 => {
                    last.objects.extend(pack.objects)
                }
                _ => rewrites.push(pack),
            }
        }
        Ok(rewrites)
    }

    fn is_worth_rewriting(&self, pack: &Rewrite, waste: Waste) -> Result<bool> {
        let Some(id) = pack.objects[0].pack else {
            return Ok(pack.bytes() > INLINE_BYTES as u64);
        };
        if pack.objects.iter().any(|object| object.form == Form::Fresh) {
            return Ok(true);
        }
        let Some(table) = pack::read_table(self.dir, id)? else {
            return Ok(true);
        };
        let size: u64 = table.objects.iter().map(|object| object.stored).sum();
        let allowed = if waste == Waste::None { 0 } else { size / 8 };
        Ok(size.saturating_sub(pack.bytes()) > allowed)
    }

    /// The large files that are plain copies, and those of `clones` that are clones.
    pub(crate) fn files_to_cut(&self, clones: &HashSet<Hash>) -> Result<Vec<Rewrite>> {
        let is_wanted = |entry: &StoredObject| {
            entry.is_whole_large_file()
                && (entry.form == Form::Fresh || clones.contains(&entry.hash))
        };
        let alone = |entry: StoredObject| Rewrite {
            objects: vec![entry],
        };
        Ok(self
            .entries()?
            .into_iter()
            .filter(is_wanted)
            .map(alone)
            .collect())
    }

    /// What proves damaged on the way stops being trusted.
    pub(crate) fn rewrite(&self, rewrite: &Rewrite) -> Result<()> {
        let batch = self.batch().compacting();
        let mut objects = Vec::new();
        self.index.read(|| {
            for entry in &rewrite.objects {
                objects.extend(
                    self.uncut_object(&entry.hash)?
                        .map(|object| (entry, object)),
                );
            }
            Ok(())
        })?;
        // Files that were saved together stay together.
        objects.sort_by_key(|(entry, object)| match object {
            Object::Packed(located) => (entry.pack, located.offset),
            _ => (None, 0),
        });
        let damaged_of =
            |(entry, object): &(&StoredObject, Object)| match write_again(&batch, entry, object) {
                Ok(()) => None,
                Err(error) if Damaged::is(&error) => Some(Ok(entry.hash)),
                Err(error) => Some(Err(error)),
            };
        let damaged: io::Result<Vec<Hash>> =
            disk::on_workers(|| objects.par_iter().filter_map(damaged_of).collect());
        let damaged = damaged?;
        batch.commit_to(self.index, || {
            damaged.iter().try_for_each(|hash| self.discard(hash))
        })
    }
}

fn write_again(batch: &Batch, entry: &StoredObject, object: &Object) -> io::Result<()> {
    match object {
        Object::Packed(located) if entry.is_whole_large_file() => {
            let cut = File::open(&located.pack)
                .and_then(|file| batch.save_pieces(&file, entry.size, Shared::default(), None));
            match cut.map_err(super::object::as_damage)? {
                cut if cut.hash == entry.hash => batch.add_recipe(&cut),
                _ => Err(Damaged.into()),
            }
        }
        Object::Packed(located) if entry.form != Form::Fresh => batch.add(
            &entry.hash,
            entry.size,
            entry.form,
            &located.stored_bytes()?,
        ),
        _ => batch.add_compressed(&entry.hash, &object.read()?),
    }
}
