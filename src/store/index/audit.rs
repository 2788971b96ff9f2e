//! Checking the index against the files that it is made from. SQLite notices broken pages, but not changed values.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Index;
use crate::store::content::pack;
use crate::store::log::{HEADER_BYTES, Log};
use crate::store::records::{self, Entry};

/// Checksums of all that decides what an undo does and what a cleanup keeps.
#[derive(Default, PartialEq)]
struct Digest {
    actions: BTreeMap<i64, u32>,
    changes: BTreeMap<i64, Vec<u32>>,
    open_snapshots: BTreeMap<i64, u32>,
    reverts: BTreeMap<(i64, i64), bool>,
    is_partial: bool,
}

fn checksum(entry: &Entry) -> u32 {
    let mut bytes = Vec::new();
    records::append(entry, &mut bytes);
    // A sealed record ends with its own CRC, and the CRC of any such record is the same.
    let hash = blake3::hash(&bytes);
    u32::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

impl Digest {
    fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Action(row) => _ = self.actions.insert(row.id, checksum(entry)),
            Entry::Changes {
                action,
                first,
                rows,
            } => {
                let checksums = self.changes.entry(*action).or_default();
                checksums.resize(*first, 0);
                checksums.extend(rows.iter().map(|row| row.checksum));
                if checksums.is_empty() {
                    self.changes.remove(action);
                }
            }
            Entry::OpenSnapshot {
                action,
                sealed: None,
            } => _ = self.open_snapshots.remove(action),
            Entry::OpenSnapshot { action, .. } => {
                _ = self.open_snapshots.insert(*action, checksum(entry))
            }
            Entry::Revert {
                target,
                action,
                whole,
            } => _ = self.reverts.insert((*target, *action), *whole),
            Entry::Erase { action } => self.erase(*action),
            Entry::Partial => self.is_partial = true,
            _ => {}
        }
    }

    fn erase(&mut self, id: i64) {
        self.actions.remove(&id);
        self.changes.remove(&id);
        self.changes.remove(&-id);
        self.open_snapshots.remove(&id);
        self.reverts
            .retain(|(target, action), _| *target != id && *action != id);
    }
}

impl Index {
    /// Checks all of the index, once for each connection. If it is damaged, the error says so.
    pub(in crate::store) fn audit(&self) -> Result<()> {
        if self.is_audited.replace(true) {
            return Ok(());
        }
        self.read(|| {
            match self.value::<String>("PRAGMA integrity_check(1)", [])? {
                Some(fault) if fault != "ok" => return Err(self.ruin(fault)),
                _ => {}
            }
            let mut own = Digest::default();
            self.dump(&mut |entry| {
                own.add(entry);
                Ok(())
            })?;
            if self.digest_of_log()?.is_some_and(|logged| logged != own) {
                return Err(self.ruin("it differs from the log"));
            }
            self.audit_objects()
        })
    }

    /// What the log says up to where the index has followed it. `None` if the log is in no state to tell.
    fn digest_of_log(&self) -> Result<Option<Digest>> {
        let applied = self.state()?.applied;
        // That part of the log never changes, so it needs no lock. This transaction's own entries are not in it yet.
        let log = Log::open(&self.dir, |_| Ok(()))?.filter(|_| self.writing.borrow().is_none());
        let Some(mut log) = log.filter(|log| log.end().generation == applied.generation) else {
            return Ok(None);
        };
        log.length = log.length.min(applied.offset);
        let mut digest = Digest::default();
        let replayed = log.replay(HEADER_BYTES, |entry| {
            digest.add(entry);
            Ok(())
        })?;
        let is_whole = !replayed.met_damage && replayed.end == applied.offset && !digest.is_partial;
        Ok(is_whole.then_some(digest))
    }

    /// Each row must be one that its pack lists.
    fn audit_objects(&self) -> Result<()> {
        let mut rows: BTreeMap<i64, BTreeSet<_>> = BTreeMap::new();
        let sql = "SELECT pack, hash, offset, size, form FROM objects WHERE pack IS NOT NULL";
        self.each(sql, [], |row| {
            let object: ([u8; 32], u64, u64, u8) =
                (row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?);
            rows.entry(row.get(0)?).or_default().insert(object);
            Ok(())
        })?;
        for (pack, mut unlisted) in rows {
            let Some(table) = pack::read_table(&self.dir, pack)? else {
                continue;
            };
            for object in table.objects {
                let hash = *crate::model::Hash::from(object.hash).as_bytes();
                unlisted.remove(&(hash, object.offset, object.size, object.form as u8));
            }
            if !unlisted.is_empty() {
                return Err(self.ruin("it differs from a pack's own table"));
            }
        }
        Ok(())
    }
}
