//! Transactions, which keep the index and the log in step.
//!
//! A writer locks the index and then the log. It appends to the log before it commits, so a kill between the two leaves
//! the log ahead, and the next process applies what the index lacks. Only the log is ever synced for a transaction.

use std::fs::File;
use std::io;

use anyhow::Result;
use rusqlite::{Transaction, TransactionBehavior};

use super::Index;
use crate::store::log::{Log, NextLog, Position};
use crate::store::records::Entry;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::store) enum Durability {
    #[default]
    SurvivesKill,
    /// Every earlier transaction then does too.
    SurvivesPowerCut,
}

pub(super) struct Writing {
    log: Log,
    /// How far the index had followed the log before this transaction.
    applied: Position,
    /// Where this transaction's own entries start.
    start: u64,
}

impl Index {
    /// Runs many reads against one state of the index, and locks only once for all of them.
    pub(in crate::store) fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Runs `work` in one transaction, or as part of the one that is open.
    pub(in crate::store) fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.write_so_that(Durability::SurvivesKill, work)
    }

    pub(in crate::store) fn write_so_that<T>(
        &self,
        durability: Durability,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if self.has_met_damage.get() {
            return Err(self.ruin("an earlier read found that"));
        }
        let is_inside_a_read = !self.db.is_autocommit() && self.writing.borrow().is_none();
        if is_inside_a_read {
            // Writing is the only way to take the lock in a transaction that has begun.
            self.execute("UPDATE state SET commits = commits", [])?;
        }
        self.transact(TransactionBehavior::Immediate, || {
            if self.writing.borrow().is_none() {
                self.writing.replace(Some(self.catch_up()?));
            }
            self.durability.set(self.durability.get().max(durability));
            work()
        })
    }

    /// A transaction that the log has no part in. It is on disk when it returns.
    pub(in crate::store) fn write_unlogged<T>(
        &self,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.script("PRAGMA synchronous = FULL")?;
        let result = self.transact(TransactionBehavior::Immediate, work);
        self.script("PRAGMA synchronous = NORMAL")?;
        result
    }

    /// Applies an entry to the index, and appends it to the log.
    pub(in crate::store) fn record(&self, entry: &Entry) -> Result<()> {
        self.write(|| {
            self.apply(entry)?;
            self.log(entry)
        })
    }

    /// Appends an entry that the caller has applied itself, in a transaction that writes.
    pub(in crate::store) fn log(&self, entry: &Entry) -> Result<()> {
        let mut writing = self.writing.borrow_mut();
        let writing = writing.as_mut().expect("a transaction that writes is open");
        Ok(writing.log.append(entry)?)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = self.checked(Transaction::new_unchecked(&self.db, behavior))?;
        let result = work();
        let mut writing = self.writing.take();
        let durability = self.durability.take();
        let committed = result.and_then(|value| {
            if let Some(writing) = &mut writing {
                self.finish_log(writing, durability)?;
            }
            self.checked(transaction.commit()).map(|()| value)
        });
        // The log is still locked, so no one has seen these entries.
        if let (Err(_), Some(writing)) = (&committed, &mut writing) {
            let _ = writing.log.cut_at(writing.start);
        }
        committed
    }

    fn finish_log(&self, writing: &mut Writing, durability: Durability) -> Result<()> {
        writing.log.end_transaction()?;
        if durability == Durability::SurvivesPowerCut {
            writing.log.sync()?;
        }
        if writing.log.end() != writing.applied {
            self.set_state(writing.log.end(), self.state()?.clock.advanced())?;
        }
        Ok(())
    }

    /// Brings the index and the log level, whichever is behind.
    fn catch_up(&self) -> Result<Writing> {
        let applied = self.state()?.applied;
        let followed = match Log::open(&self.dir, File::lock)? {
            Some(log) => self.offset_in(&log, applied)?.map(|offset| (log, offset)),
            None => None,
        };
        let log = match followed {
            Some((log, offset)) if offset == log.length => log,
            Some((mut log, offset)) => {
                let replayed = log.replay(offset, |entry| self.apply(entry))?;
                log.cut_at(replayed.end)?;
                log
            }
            None => self.next_log()?.replace(&self.dir, applied)?,
        };
        Ok(Writing {
            start: log.length,
            applied,
            log,
        })
    }

    /// How far into `log` the index is, or `None` if the log is damaged or knows less than the index.
    fn offset_in(&self, log: &Log, applied: Position) -> Result<Option<u64>> {
        let Some(header) = log.header else {
            return Ok(None);
        };
        let offset = match header.generation.checked_sub(applied.generation) {
            None => return Ok(None),
            Some(0) => applied.offset,
            Some(1) if header.replaces == applied.offset => header.starts_with,
            Some(_) => return Err(self.ruin("it is older than the log")),
        };
        Ok((offset <= log.length).then_some(offset))
    }

    /// Levels the index and the log for a process that may only read. A writer that is at work has done so itself.
    pub(in crate::store) fn follow_log(&self, applied: Position) -> Result<()> {
        let is_busy = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
        let end = match Log::open(&self.dir, |file| Ok(file.try_lock_shared()?)) {
            Err(error) if error.downcast_ref().is_some_and(is_busy) => return Ok(()),
            opened => opened?.map(|log| log.end()),
        };
        if end == Some(applied) {
            return Ok(());
        }
        self.write(|| Ok(()))
    }

    fn next_log(&self) -> Result<NextLog> {
        let mut next = NextLog::begin(&self.dir)?;
        self.dump(&mut |entry| Ok(next.append(entry)?))?;
        Ok(next)
    }

    /// Replaces the log with one that holds only what the index does now. Writers wait only for its last step.
    pub(in crate::store) fn rewrite_log(&self) -> Result<()> {
        self.write(|| Ok(()))?;
        let (mut next, dumped) = self.read(|| Ok((self.next_log()?, self.state()?.applied)))?;
        next.sync()?;
        self.write(|| {
            let mut writing = self.writing.borrow_mut();
            let writing = writing.as_mut().expect("a transaction that writes is open");
            let end = writing.log.end();
            // Otherwise another process has just written it afresh.
            if end.generation == dumped.generation {
                next.take_over(&writing.log, dumped.offset)?;
                writing.log = next.replace(&self.dir, end)?;
                writing.start = writing.log.length;
            }
            Ok(())
        })
    }
}
