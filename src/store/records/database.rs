//! The records that name a database and an item in it.

use minicbor::{Decode, Encode};

use super::{HashRecord, Raw, numbered};
use crate::model::{Database, DatabaseItem, DatabaseReading, Engine, ItemId, ItemKind, Place};

numbered!(Engine as EngineRecord {
    0 => Postgres,
    1 => Mysql,
    2 => Sqlite,
});

numbered!(ItemKind as ItemKindRecord {
    0 => Database,
    1 => Schema,
    2 => Extension,
    3 => Type,
    4 => Sequence,
    5 => Function,
    6 => Procedure,
    7 => Table,
    8 => View,
    9 => Event,
    10 => Object,
});

#[derive(Encode, Decode)]
#[cbor(flat)]
enum PlaceRecord<'a> {
    #[n(0)]
    Tcp(#[b(0)] &'a str, #[n(1)] u16),
    #[n(1)]
    Socket(#[b(0)] Raw<'a>),
    #[n(2)]
    File(#[b(0)] Raw<'a>),
}

#[derive(Encode, Decode)]
struct DatabaseRecord<'a> {
    #[n(0)]
    engine: EngineRecord,
    #[b(1)]
    place: PlaceRecord<'a>,
    #[b(2)]
    name: &'a str,
}

impl<'a> From<&'a Database> for DatabaseRecord<'a> {
    fn from(database: &'a Database) -> Self {
        Self {
            engine: database.engine.into(),
            place: match &database.place {
                Place::Tcp { host, port } => PlaceRecord::Tcp(host, *port),
                Place::Socket(path) => PlaceRecord::Socket(path.into()),
                Place::File(path) => PlaceRecord::File(path.into()),
            },
            name: &database.name,
        }
    }
}

impl From<DatabaseRecord<'_>> for Database {
    fn from(record: DatabaseRecord) -> Self {
        Self {
            engine: record.engine.into(),
            place: match record.place {
                PlaceRecord::Tcp(host, port) => Place::Tcp {
                    host: host.to_owned(),
                    port,
                },
                PlaceRecord::Socket(path) => Place::Socket(path.into()),
                PlaceRecord::File(path) => Place::File(path.into()),
            },
            name: record.name.to_owned(),
        }
    }
}

#[derive(Encode, Decode)]
pub(super) struct DatabaseItemRecord<'a> {
    #[b(0)]
    database: DatabaseRecord<'a>,
    #[n(1)]
    kind: ItemKindRecord,
    #[b(2)]
    schema: &'a str,
    #[b(3)]
    name: &'a str,
}

impl<'a> From<&'a DatabaseItem> for DatabaseItemRecord<'a> {
    fn from(item: &'a DatabaseItem) -> Self {
        Self {
            database: (&item.database).into(),
            kind: item.id.kind.into(),
            schema: &item.id.schema,
            name: &item.id.name,
        }
    }
}

impl From<DatabaseItemRecord<'_>> for DatabaseItem {
    fn from(record: DatabaseItemRecord) -> Self {
        Self {
            database: record.database.into(),
            id: ItemId::new(record.kind.into(), record.schema, record.name),
        }
    }
}

#[derive(Encode, Decode)]
pub(super) struct DatabaseReadingRecord<'a> {
    #[b(0)]
    database: DatabaseRecord<'a>,
    #[n(1)]
    image: Option<HashRecord>,
}

impl<'a> From<&'a DatabaseReading> for DatabaseReadingRecord<'a> {
    fn from(reading: &'a DatabaseReading) -> Self {
        Self {
            database: (&reading.database).into(),
            image: reading.image.as_ref().map(Into::into),
        }
    }
}

impl From<DatabaseReadingRecord<'_>> for DatabaseReading {
    fn from(record: DatabaseReadingRecord) -> Self {
        Self {
            database: record.database.into(),
            image: record.image.map(Into::into),
        }
    }
}
