//! What can be wrong with a store, as far as callers act on it.

use rusqlite::ErrorCode;

use super::FORMAT;
use crate::disk;

#[derive(Debug, thiserror::Error)]
#[error(
    "the store has format {0}, but this doover reads up to format {FORMAT}; it was left untouched. Upgrade doover"
)]
pub(in crate::store) struct NewerFormat(pub u64);

#[derive(Debug, thiserror::Error)]
#[error("the store's index is damaged ({0})")]
pub(in crate::store) struct Ruined(pub String);

/// Whether the index is damaged. It is rebuilt when the store is next opened.
pub(crate) fn is_ruined(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<Ruined>())
}

pub(crate) fn is_newer(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<NewerFormat>())
}

pub(crate) fn is_full(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| match cause.downcast_ref::<rusqlite::Error>() {
            Some(error) => error.sqlite_error_code() == Some(ErrorCode::DiskFull),
            None => cause.downcast_ref().is_some_and(disk::is_full),
        })
}

/// Whether only damage to the index explains this error.
pub(super) fn shows_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::Error;
    let is_impossible_value = matches!(
        error,
        Error::FromSqlConversionFailure(..)
            | Error::InvalidColumnType(..)
            | Error::IntegralValueOutOfRange(..)
            | Error::Utf8Error(..)
    );
    // A table or a column is missing if the text of the schema is damaged.
    let is_missing = error.to_string().starts_with("no such ");
    let code = error.sqlite_error_code();
    is_impossible_value
        || is_missing
        || matches!(
            code,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
        )
}
