//! Reading and writing what actions changed.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use rusqlite::{Row, params};

use super::Journal;
use crate::model::{ActionId, Change, Counts, Gap, GapCause, Subject, raw_path};
use crate::store::index::Index;
use crate::store::index::columns::{change_row_in, unsound};
use crate::store::records::{self, ChangeRows, Entry};

const SELECT: &str = "SELECT path, subject, record, checksum, action, place FROM changes";

/// How many changes are encoded, or read, at a time.
const CHANGES_A_PAGE: usize = 2_000;

/// A change, with the action that made it.
#[derive(Clone, Debug, PartialEq)]
pub struct Recorded {
    pub action: ActionId,
    pub change: Change,
}

fn read_change(row: &Row) -> rusqlite::Result<Change> {
    change_row_in(row)?.change().ok_or_else(unsound)
}

/// Reads changes that must follow each other from the place `first` on, so that one that is missing is noticed.
fn read_from(first: usize) -> impl FnMut(&Row) -> rusqlite::Result<Change> {
    let mut places = first..;
    move |row| {
        if places.next() == Some(row.get(5)?) {
            read_change(row)
        } else {
            Err(unsound())
        }
    }
}

pub(super) fn subject_columns(subject: &Subject) -> (Option<&[u8]>, Option<Vec<u8>>) {
    let is_just_a_path = matches!(subject, Subject::Path(_));
    (
        subject.path().map(raw_path::bytes),
        (!is_just_a_path).then(|| records::encode(subject)),
    )
}

fn set_apart_from(action: ActionId) -> ActionId {
    ActionId(-action.0)
}

pub(crate) struct ChangeWriter<'a> {
    index: &'a Index,
    action: ActionId,
    written: usize,
    waiting: Vec<Change>,
}

impl ChangeWriter<'_> {
    pub(crate) fn push(&mut self, change: Change) -> Result<()> {
        self.waiting.push(change);
        if self.waiting.len() == CHANGES_A_PAGE {
            let page = std::mem::take(&mut self.waiting);
            self.write(&page)?;
        }
        Ok(())
    }

    fn write(&mut self, changes: &[Change]) -> Result<()> {
        if self.written == 0 && changes.len() >= CHANGES_A_PAGE {
            self.index.prepare_for_bulk()?;
        }
        let mut pages = changes.chunks(CHANGES_A_PAGE).map(ChangeRows::of);
        if pages.len() < 2 {
            return pages.try_for_each(|page| self.write_page(&page));
        }
        // One thread encodes the next page while this one inserts the last.
        std::thread::scope(|scope| {
            let (sender, encoded) = std::sync::mpsc::sync_channel(1);
            scope.spawn(move || pages.try_for_each(|page| sender.send(page).ok()));
            encoded
                .into_iter()
                .try_for_each(|page| self.write_page(&page))
        })
    }

    /// A page takes the place of all from its first change on.
    fn write_page(&mut self, page: &ChangeRows) -> Result<()> {
        let (action, first) = (self.action.0, self.written);
        let rows = page.rows();
        self.written += rows.len();
        self.index.write(|| {
            self.index.put_changes(action, first, &rows, &page.gists)?;
            self.index.log(&Entry::Changes {
                action,
                first,
                rows,
            })
        })
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        let page = std::mem::take(&mut self.waiting);
        if self.written == 0 || !page.is_empty() {
            self.write_page(&ChangeRows::of(&page))?;
        }
        Ok(())
    }
}

impl<'a> Journal<'a> {
    pub(super) fn select_changes(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<Recorded>> {
        self.index
            .rows(&format!("{SELECT} WHERE {condition}"), params, |row| {
                Ok(Recorded {
                    action: row.get(4)?,
                    change: read_change(row)?,
                })
            })
    }

    /// Replaces an action's changes. They must be in the order of their subjects.
    pub fn set_changes(&self, action: ActionId, changes: &[Change]) -> Result<()> {
        self.index.write(|| {
            let mut writer = self.write_changes(action);
            writer.write(changes)?;
            writer.finish()
        })
    }

    /// Like [`Journal::set_changes`], for more changes than fit in memory. It needs a transaction that writes.
    pub(crate) fn write_changes(&self, action: ActionId) -> ChangeWriter<'a> {
        ChangeWriter {
            index: self.index,
            action,
            written: 0,
            waiting: Vec::new(),
        }
    }

    /// In the order of their subjects.
    pub fn changes(&self, action: ActionId) -> Result<Vec<Change>> {
        self.changes_from(action, 0, i64::MAX as usize)
    }

    /// Up to `most` changes from the place `first` on. An undo must never take some of them for all.
    fn changes_from(&self, action: ActionId, first: usize, most: usize) -> Result<Vec<Change>> {
        self.index.read(|| {
            let sql = format!("{SELECT} WHERE action = ? AND place >= ? ORDER BY place LIMIT ?");
            let changes = self
                .index
                .rows(&sql, params![action, first, most], read_from(first))?;
            let in_all: Option<usize> = self
                .index
                .value("SELECT changes FROM actions WHERE id = ?", [action])?;
            if in_all.is_some_and(|in_all| in_all.saturating_sub(first).min(most) != changes.len())
            {
                return Err(self.index.ruin("changes of an action are missing"));
            }
            Ok(changes)
        })
    }

    /// Replaces what others changed while the action was open. No query for changes gives these.
    pub fn set_changes_by_others(&self, action: ActionId, changes: &[Change]) -> Result<()> {
        self.set_changes(set_apart_from(action), changes)
    }

    /// In the order of their subjects.
    pub fn changes_by_others(&self, action: ActionId) -> Result<Vec<Change>> {
        self.changes(set_apart_from(action))
    }

    /// An action's changes in the order of their subjects, a page at a time.
    pub fn change_pages(self, action: ActionId) -> impl Iterator<Item = Result<Vec<Change>>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let first = next.take()?;
            let page = self.changes_from(action, first, CHANGES_A_PAGE);
            if page.as_ref().is_ok_and(|page| page.len() == CHANGES_A_PAGE) {
                next = Some(first + CHANGES_A_PAGE);
            }
            Some(page)
        })
    }

    /// Up to `most` of the changes by which an action took an only copy away, from the first on.
    pub(crate) fn first_only_copies(&self, action: ActionId, most: usize) -> Result<Vec<Change>> {
        let sql = format!(
            "{SELECT} INDEXED BY changes_of_only_copies WHERE action = ? AND only_copy ORDER BY place LIMIT ?"
        );
        self.index.rows(&sql, params![action, most], read_change)
    }

    /// The same, among every `stride`th change of the action.
    pub(crate) fn spread_of_only_copies(
        &self,
        action: ActionId,
        stride: usize,
    ) -> Result<Vec<Change>> {
        let sql = "WITH RECURSIVE places (at) AS (
                SELECT 0 UNION ALL SELECT at + ?2 FROM places WHERE at + ?2 < (SELECT changes FROM actions WHERE id = ?1))
            SELECT path, subject, record, checksum FROM places CROSS JOIN changes ON action = ?1 AND place = at WHERE only_copy";
        self.index.rows(sql, params![action, stride], read_change)
    }

    /// Visits the changes of many actions in one pass, with those that others made meanwhile.
    pub(crate) fn visit_changes(
        &self,
        actions: &HashSet<ActionId>,
        mut visit: impl FnMut(&Change) -> Result<()>,
    ) -> Result<()> {
        self.index.read(|| {
            let mut own_changes = 0;
            self.index.each(SELECT, [], |row| {
                let action: i64 = row.get(4)?;
                own_changes += u64::from(action > 0);
                if actions.contains(&ActionId(action.saturating_abs())) {
                    visit(&read_change(row)?)?;
                }
                Ok(())
            })?;
            let in_all = self.index.value("SELECT sum(changes) FROM actions", [])?;
            if in_all.flatten() > Some(own_changes) {
                return Err(self.index.ruin("changes of an action are missing"));
            }
            Ok(())
        })
    }

    /// After a part of the log was lost: drops what belongs to no action, and gives each action that lacks some of its
    /// changes a gap.
    pub(in crate::store) fn mend_torn_actions(&self) -> Result<()> {
        self.index.script(
            "DELETE FROM changes WHERE abs(action) NOT IN (SELECT id FROM actions);
             DELETE FROM open_snapshots WHERE action NOT IN (SELECT id FROM actions);
             DELETE FROM intent WHERE action NOT IN (SELECT id FROM actions);
             DELETE FROM reverts WHERE action NOT IN (SELECT id FROM actions) OR target NOT IN (SELECT id FROM actions)",
        )?;
        let sql = "SELECT action FROM changes GROUP BY action HAVING max(place) >= count(*)";
        let torn: Vec<ActionId> = self.index.rows(sql, [], |row| row.get(0))?;
        for id in &torn {
            let left = self.select_changes("action = ? ORDER BY place", [id])?;
            self.set_changes(
                *id,
                &left.into_iter().map(|one| one.change).collect::<Vec<_>>(),
            )?;
        }
        for mut action in self.select("changed", [])? {
            let left = Counts::of(&self.changes(action.id)?);
            if torn.contains(&action.id) || left.total() < action.counts.total() {
                Gap::note(&mut action.gaps, GapCause::RecordLost, || {
                    "some of its changes".to_owned()
                });
                self.update(&action)?;
            }
        }
        Ok(())
    }

    /// The changes of one subject by actions after `since`, oldest first.
    pub fn changes_of(&self, subject: &Subject, since: ActionId) -> Result<Vec<Recorded>> {
        let (path, record) = subject_columns(subject);
        self.select_changes(
            "path IS ? AND subject IS ? AND action > ? ORDER BY action",
            params![path, record, since],
        )
    }

    /// The objects and reflogs that actions after `since` pruned from a repository.
    pub fn pruned_from(&self, git_dir: &Path, since: ActionId) -> Result<Vec<Recorded>> {
        let mut found =
            self.select_changes("path IS NULL AND action > ? ORDER BY action", [since])?;
        found.retain(|recorded| matches!(&recorded.change.subject, Subject::Pruned(path) if path.starts_with(git_dir)));
        Ok(found)
    }
}
