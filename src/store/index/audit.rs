//! Checking the index against the files that it is made from. SQLite notices broken pages, but not changed values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use twox_hash::XxHash3_128;

use super::{Index, is_ruined};
use crate::store::content::pack;
use crate::store::log::{HEADER_BYTES, Log, Position};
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
    let mut bytes = Vec::with_capacity(512);
    records::append(entry, &mut bytes);
    // A sealed record ends with its own CRC, and the CRC of any such record is the same.
    XxHash3_128::oneshot(&bytes) as u32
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
    }

    /// Ids are never given out twice, so this can wait until all erasing is known.
    fn without_stale_reverts(mut self) -> Self {
        let actions = &self.actions;
        self.reverts.retain(|(target, action), _| {
            actions.contains_key(target) && actions.contains_key(action)
        });
        self
    }

    /// What the log says up to where the index has followed it. `None` if the log is in no state to tell.
    fn of_log(store: &Path, applied: Position) -> Result<Option<Self>> {
        // That part of the log never changes, so it needs no lock.
        let log = Log::open(store, |_| Ok(()))?;
        let Some(mut log) = log.filter(|log| log.end().generation == applied.generation) else {
            return Ok(None);
        };
        log.length = log.length.min(applied.offset);
        let mut digest = Self::default();
        let replayed = log.replay(HEADER_BYTES, |entry| {
            digest.add(entry);
            Ok(())
        })?;
        let is_whole = !replayed.met_damage && replayed.end == applied.offset && !digest.is_partial;
        Ok(is_whole.then(|| digest.without_stale_reverts()))
    }
}

impl Index {
    /// Checks all of the index, once for each connection. If it is damaged, the error says so.
    pub(in crate::store) fn audit(&self) -> Result<()> {
        if self.is_audited.swap(true, Relaxed) {
            return Ok(());
        }
        self.read(|| {
            // A second connection would not see this transaction's writes, and where hosts share the store it could wait on it.
            if self.is_shared || self.writing.borrow().is_some() {
                self.audit_pages()?;
                return self.audit_rows();
            }
            let dir = &self.dir;
            std::thread::scope(|scope| {
                let pages = scope.spawn(|| Self::open(dir)?.audit_pages());
                let rows = self.audit_rows();
                let pages = pages
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                if pages.as_ref().is_err_and(is_ruined) {
                    return Err(self.ruin("SQLite's own check of it fails"));
                }
                rows.and(pages)
            })
        })
    }

    fn audit_pages(&self) -> Result<()> {
        self.prepare_for_bulk()?;
        match self.value::<String>("PRAGMA integrity_check(1)", [])? {
            Some(fault) if fault != "ok" => Err(self.ruin(fault)),
            _ => Ok(()),
        }
    }

    fn audit_rows(&self) -> Result<()> {
        let mut own = Digest::default();
        self.dump(&mut |entry| {
            own.add(entry);
            Ok(())
        })?;
        // A transaction's own entries are not in the log yet.
        if self.writing.borrow().is_none()
            && let Some(logged) = Digest::of_log(&self.dir, self.state()?.applied)?
            && logged != own.without_stale_reverts()
        {
            return Err(self.ruin("it differs from the log"));
        }
        self.audit_objects()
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
