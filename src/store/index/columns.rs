//! How the model's values go into columns and come out again.

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, Value, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{ActionId, Timestamp};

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

/// A column that holds postcard.
pub struct Packed<T>(pub T);

impl<T: Serialize> ToSql for Packed<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        column.assign_transient_blob(
            postcard::to_stdvec(&self.0)
                .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?,
        )
    }
}

impl<T: DeserializeOwned> FromSql for Packed<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        postcard::from_bytes(value.as_blob()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

/// A column that holds JSON. A lone string, such as the name of a variant, goes without its quotes.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        column.assign_transient_text(text.trim_matches('"'))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let text = value.as_str()?;
        let parsed = if text.starts_with(['[', '{']) {
            serde_json::from_str(text)
        } else {
            serde_json::from_value(text.into())
        };
        parsed.map(Self).map_err(FromSqlError::other)
    }
}
