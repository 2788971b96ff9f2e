//! How the model's values go into columns and come out again.

use std::path::PathBuf;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, Value, ValueRef};
use rusqlite::{Row, ToSql};

use crate::model::{ActionId, Hash, Kind, Timestamp, raw_path};
use crate::store::records::{self, ChangeRow, Raw, Stored};

impl ToSql for ActionId {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for ActionId {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

impl From<ActionId> for Value {
    fn from(id: ActionId) -> Self {
        Self::Integer(id.0)
    }
}

impl ToSql for Timestamp {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.as_millis().to_sql(column)
    }
}

impl FromSql for Timestamp {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self::from_millis)
    }
}

impl ToSql for Raw<'_> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

pub(in crate::store) fn kind_column(kind: Kind) -> &'static str {
    match kind {
        Kind::Shell => "shell",
        Kind::Edit => "edit",
        Kind::Tool => "tool",
        Kind::Undo => "undo",
        Kind::Redo => "redo",
        Kind::Copy => "copy",
    }
}

/// The error for a value that the index cannot have been given.
pub(in crate::store) fn unsound() -> rusqlite::Error {
    FromSqlError::other(std::io::Error::other("a record fails its checksum")).into()
}

pub(in crate::store) fn bytes_in<'r>(row: &'r Row, column: usize) -> rusqlite::Result<&'r [u8]> {
    Ok(row.get_ref(column)?.as_blob()?)
}

pub(in crate::store) fn path_in(row: &Row, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(raw_path::from_bytes(bytes_in(row, column)?).to_owned())
}

pub(in crate::store) fn hash_in(row: &Row, column: usize) -> rusqlite::Result<Hash> {
    row.get(column).map(Hash::from_bytes)
}

/// A sealed record as it is, once its checksum has been checked.
pub(in crate::store) fn sealed_in<'r>(row: &'r Row, column: usize) -> rusqlite::Result<Raw<'r>> {
    let sealed = bytes_in(row, column)?;
    records::unseal(sealed)
        .map(|_| Raw(sealed))
        .ok_or_else(unsound)
}

pub(in crate::store) fn record_in<T: Stored>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let record = records::unseal(bytes_in(row, column)?);
    record.and_then(records::decode).ok_or_else(unsound)
}

/// A change's row, from its path, subject, record and checksum in the first four columns.
pub(in crate::store) fn change_row_in<'r>(row: &'r Row) -> rusqlite::Result<ChangeRow<'r>> {
    Ok(ChangeRow {
        path: row.get_ref(0)?.as_blob_or_null()?.map(Raw),
        subject: row.get_ref(1)?.as_blob_or_null()?.map(Raw),
        record: Raw(bytes_in(row, 2)?),
        checksum: row.get(3)?,
    })
}
