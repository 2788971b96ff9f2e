//! Which database is meant, and which table, view or other item in it. None of these holds a password.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::raw_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Engine {
    Postgres,
    /// MariaDB too.
    Mysql,
    Sqlite,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    Tcp { host: String, port: u16 },
    Socket(#[serde(with = "raw_path")] PathBuf),
    File(#[serde(with = "raw_path")] PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Database {
    pub engine: Engine,
    pub place: Place,
    pub name: String,
}

/// In the order in which items are made, unless one needs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Database,
    Schema,
    Extension,
    Type,
    Sequence,
    Function,
    Procedure,
    Table,
    View,
    Event,
    /// Something that is known to exist, but that doover cannot make.
    Object,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ItemId {
    pub kind: ItemKind,
    /// Empty where the engine has no schemas, and for an item that is in none.
    pub schema: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DatabaseItem {
    pub database: Database,
    pub id: ItemId,
}

impl ItemId {
    pub fn new(kind: ItemKind, schema: &str, name: &str) -> Self {
        Self {
            kind,
            schema: schema.to_owned(),
            name: name.to_owned(),
        }
    }

    /// The item that stands for the database itself.
    pub fn of_database() -> Self {
        Self::new(ItemKind::Database, "", "")
    }
}

/// The name as people write it, with its schema only if that is not the usual one.
impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.schema.as_str() {
            "" | "public" => f.write_str(&self.name),
            schema => write!(f, "{schema}.{}", self.name),
        }
    }
}

impl fmt::Display for ItemKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Postgres => "postgres",
            Self::Mysql => "mysql",
            Self::Sqlite => "sqlite",
        })
    }
}

/// Such as `postgres://localhost:5432/shop`.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { engine, name, .. } = self;
        match &self.place {
            Place::Tcp { host, port } => write!(f, "{engine}://{host}:{port}/{name}"),
            Place::Socket(path) => write!(f, "{engine}:///{name} at {}", path.display()),
            Place::File(path) => write!(f, "{}", path.display()),
        }
    }
}

/// Such as `table shop.users`.
impl fmt::Display for DatabaseItem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.id.kind {
            ItemKind::Database => write!(f, "database {}", self.database.name),
            kind => write!(f, "{kind} {}.{}", self.database.name, self.id),
        }
    }
}
