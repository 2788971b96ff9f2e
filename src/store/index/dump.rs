//! The index as entries, from which a new log is made. Each record is checked on the way, so damage is not passed on.

use anyhow::Result;
use rusqlite::Row;

use super::Index;
use super::columns::{bytes_in, change_row_in, hash_in, sealed_in, unsound};
use crate::store::records::{ActionRow, Entry, Raw};

/// The rows of one table, and the entry for each.
type Table = (
    &'static str,
    for<'r> fn(&'r Row) -> rusqlite::Result<Entry<'r>>,
);

const TABLES: [Table; 9] = [
    ("SELECT id, session, at, text FROM prompts", prompt),
    (
        "SELECT id, call, prompt, heard_at, sealed, pin FROM actions",
        action,
    ),
    ("SELECT target, action, whole FROM reverts", revert),
    ("SELECT action, sealed FROM open_snapshots", open_snapshot),
    ("SELECT action, sealed FROM intent", intent),
    (
        "SELECT hash, bytes FROM objects JOIN inline_objects ON pack IS NULL AND id = offset",
        object,
    ),
    ("SELECT hash, bytes FROM pages", page),
    ("SELECT hash FROM evicted", evicted),
    ("SELECT 1 FROM state WHERE forgotten", |_| {
        Ok(Entry::Forgotten)
    }),
];

/// How many changes go into one entry.
const CHANGES_AN_ENTRY: usize = 512;

impl Index {
    pub(in crate::store) fn dump(&self, emit: &mut dyn FnMut(&Entry) -> Result<()>) -> Result<()> {
        emit(&Entry::LastIds {
            action: self.last_id_in("actions")?,
            prompt: self.last_id_in("prompts")?,
        })?;
        // The rest would keep a hook waiting. It follows when the upgrade ends.
        if self.has_old_tables()? {
            return emit(&Entry::Partial);
        }
        for (sql, entry_of) in TABLES {
            self.each(sql, [], |row| emit(&entry_of(row)?))?;
        }
        self.dump_changes(emit)
    }

    fn dump_changes(&self, emit: &mut dyn FnMut(&Entry) -> Result<()>) -> Result<()> {
        let mut run = ChangeRun::default();
        let sql = "SELECT path, subject, record, checksum, action, place FROM changes ORDER BY action, place";
        self.each(sql, [], |row| {
            let change = change_row_in(row)?;
            if !change.is_sound() {
                return Err(unsound().into());
            }
            let action = row.get(4)?;
            if action != run.action || run.count == CHANGES_AN_ENTRY {
                run.emit(emit)?;
                run = ChangeRun {
                    action,
                    first: row.get(5)?,
                    ..ChangeRun::default()
                };
            }
            crate::store::records::append(&change, &mut run.encoded);
            run.count += 1;
            Ok(())
        })?;
        run.emit(emit)
    }
}

/// Changes of one action that follow each other. They are encoded, since a row lasts only until the next is read.
#[derive(Default)]
struct ChangeRun {
    action: i64,
    first: usize,
    count: usize,
    encoded: Vec<u8>,
}

impl ChangeRun {
    fn emit(&self, emit: &mut dyn FnMut(&Entry) -> Result<()>) -> Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        let mut decoder = minicbor::Decoder::new(&self.encoded);
        emit(&Entry::Changes {
            action: self.action,
            first: self.first,
            rows: (0..self.count)
                .map(|_| decoder.decode())
                .collect::<Result<_, _>>()?,
        })
    }
}

fn prompt<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    Ok(Entry::Prompt {
        id: row.get(0)?,
        session: row.get_ref(1)?.as_str()?,
        at: row.get(2)?,
        text: row.get_ref(3)?.as_str()?,
    })
}

fn action<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    Ok(Entry::Action(ActionRow {
        id: row.get(0)?,
        call: row.get_ref(1)?.as_str_or_null()?,
        prompt: row.get(2)?,
        heard_at: row.get(3)?,
        sealed: sealed_in(row, 4)?,
        pin: row.get_ref(5)?.as_str_or_null()?,
    }))
}

fn revert<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    Ok(Entry::Revert {
        target: row.get(0)?,
        action: row.get(1)?,
        whole: row.get(2)?,
    })
}

fn open_snapshot<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    Ok(Entry::OpenSnapshot {
        action: row.get(0)?,
        sealed: Some(sealed_in(row, 1)?),
    })
}

fn intent<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    Ok(Entry::Intent {
        action: row.get(0)?,
        sealed: Some(sealed_in(row, 1)?),
    })
}

fn hashed<'r>(row: &'r Row) -> rusqlite::Result<(crate::model::Hash, Raw<'r>)> {
    let (hash, bytes) = (hash_in(row, 0)?, bytes_in(row, 1)?);
    if blake3::hash(bytes) == hash {
        Ok((hash, Raw(bytes)))
    } else {
        Err(unsound())
    }
}

fn object<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    let (hash, bytes) = hashed(row)?;
    Ok(Entry::Object {
        hash: (&hash).into(),
        bytes,
    })
}

fn page<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    let (hash, bytes) = hashed(row)?;
    Ok(Entry::Page {
        hash: (&hash).into(),
        bytes,
    })
}

fn evicted<'r>(row: &'r Row) -> rusqlite::Result<Entry<'r>> {
    Ok(Entry::Evicted {
        hash: (&hash_in(row, 0)?).into(),
    })
}
