//! What each entry of the log does to the index. Applying one twice does no harm.

use anyhow::{Context, Result};
use rusqlite::params;
use rusqlite::types::ValueRef::{Blob, Integer};

use super::Index;
use super::columns::kind_column;
use crate::model::{Action, Ending, Hash, raw_path};
use crate::store::content::Contents;
use crate::store::records::{self, ActionRow, ChangeRow, Entry, Gist};

impl Index {
    pub(in crate::store) fn apply(&self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::Action(row) => self.put_action(row),
            Entry::Changes { action, first, rows } => {
                let gists: Vec<_> = rows.iter().map(ChangeRow::gist).collect();
                self.put_changes(*action, *first, rows, &gists)
            }
            Entry::OpenSnapshot { action, sealed: Some(sealed) } => self.execute(
                "INSERT OR REPLACE INTO open_snapshots VALUES (?, ?)",
                params![action, sealed],
            ),
            Entry::OpenSnapshot { action, sealed: None } => {
                self.execute("DELETE FROM open_snapshots WHERE action = ?", [action])
            }
            Entry::Revert { target, action, whole } => self.execute(
                "INSERT OR REPLACE INTO reverts VALUES (?, ?, ?)",
                params![target, action, whole],
            ),
            Entry::Intent { action, sealed: Some(sealed) } => self.execute(
                "INSERT OR REPLACE INTO intent VALUES (1, ?, ?)",
                params![action, sealed],
            ),
            Entry::Intent { sealed: None, .. } => self.execute("DELETE FROM intent", []),
            Entry::Prompt { id, session, at, text } => self.execute(
                "INSERT OR REPLACE INTO prompts VALUES (?, ?, ?, ?)",
                params![id, session, at, text],
            ),
            Entry::Erase { action } => self.erase_action(*action),
            Entry::Forgotten => self.execute("UPDATE state SET forgotten = 1", []),
            Entry::Object { hash, bytes } => self.put_inline_object(&(*hash).into(), bytes.0),
            Entry::Page { hash, bytes } => self.execute(
                "INSERT INTO pages (hash, bytes) VALUES (?1, ?2) ON CONFLICT (hash) DO UPDATE SET bytes = ?2 WHERE bytes != ?2",
                params![Hash::from(*hash).as_bytes(), bytes],
            ),
            Entry::Pack { id } => Contents::new(self).take_in_pack(*id).map(drop),
            Entry::Evicted { hash } => self.execute(
                "INSERT OR IGNORE INTO evicted VALUES (?)",
                [Hash::from(*hash).as_bytes()],
            ),
            Entry::LastIds { action, prompt } => {
                self.raise_last_id("actions", *action)?;
                self.raise_last_id("prompts", *prompt)
            }
            Entry::Partial => Ok(()),
        }
    }

    /// `started_at` keeps its first value, by which a start that is reported twice is known.
    fn put_action(&self, row: &ActionRow) -> Result<()> {
        let action: Action = records::unseal(row.sealed.0)
            .and_then(records::decode)
            .context("the record of an action cannot be read")?;
        let description = action.description.as_deref().unwrap_or_default();
        let words = format!("{}\n{description}", action.command).to_ascii_lowercase();
        self.execute(
            "INSERT INTO actions VALUES (?1, ?2, ?3, ?4, ?5, 0, (SELECT coalesce(max(place) + 1, 0) FROM changes WHERE action = ?1),
                 ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, 0)
             ON CONFLICT (id) DO UPDATE SET heard_at = ?4, pin = ?5, ended_at = ?11, is_open = ?12, has_gaps = ?13,
                 changed = ?14, deletes = ?15, destroys = ?16, only_copies = ?17, words = ?18, turn = ?19, sealed = ?20, holds = ?21",
            params![
                row.id,
                row.call,
                row.prompt,
                row.heard_at,
                row.pin,
                kind_column(action.kind),
                action.agent,
                action.session,
                raw_path::bytes(&action.project),
                action.started_at,
                action.ended_at,
                action.ending == Ending::Open,
                !action.gaps.is_empty(),
                action.counts.total() > 0,
                action.counts.deleted > 0,
                action.destroys,
                action.counts.only_copies > 0,
                words,
                action.turns.ended,
                row.sealed,
                action.held.is_some(),
            ],
        )
    }

    pub(in crate::store) fn put_changes(
        &self,
        action: i64,
        first: usize,
        rows: &[ChangeRow],
        gists: &[Gist],
    ) -> Result<()> {
        self.execute(
            "DELETE FROM changes WHERE action = ? AND place >= ?",
            params![action, first],
        )?;
        let weight: u64 = gists.iter().map(|gist| gist.weight).sum();
        self.execute(
            "UPDATE actions SET revision = (SELECT commits FROM state), changes = iif(?1 > 0, ?2, changes), weight = weight + ?3
             WHERE id = abs(?1)",
            params![action, first + rows.len(), weight],
        )?;
        let values = (0..rows.len()).map(|at| {
            let row = &rows[at];
            [
                Integer(action),
                Integer((first + at) as i64),
                row.path.map(|path| path.0).into(),
                row.subject.map(|subject| subject.0).into(),
                Blob(row.record.0),
                Integer(row.checksum.into()),
                Integer(gists[at].is_only_copy.into()),
            ]
        });
        // `OR FAIL` spares SQLite a journal for each statement. A failure ends the whole transaction anyway.
        self.insert_all("INSERT OR FAIL INTO changes", values)
    }

    fn erase_action(&self, action: i64) -> Result<()> {
        let statements = [
            "DELETE FROM changes WHERE action IN (?1, -?1)",
            "DELETE FROM open_snapshots WHERE action = ?1",
            "DELETE FROM reverts WHERE target = ?1 OR action = ?1",
            "DELETE FROM actions WHERE id = ?1",
        ];
        statements
            .iter()
            .try_for_each(|sql| self.execute(sql, [action]))
    }

    fn put_inline_object(&self, hash: &Hash, bytes: &[u8]) -> Result<()> {
        self.execute("INSERT INTO inline_objects (bytes) VALUES (?)", [bytes])?;
        self.execute(
            "INSERT OR REPLACE INTO objects (hash, offset, size) VALUES (?, last_insert_rowid(), ?)",
            params![hash.as_bytes(), bytes.len()],
        )
    }

    fn raise_last_id(&self, table: &str, id: i64) -> Result<()> {
        let last = self.last_id_in(table)?.max(id);
        self.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])?;
        self.execute(
            "INSERT INTO sqlite_sequence VALUES (?, ?)",
            params![table, last],
        )
    }
}
