//! Listing the items of a SQLite database.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Params};

use super::QUOTE;
use crate::model::{ItemId, ItemKind};
use crate::resources::sql::engine::quoted;
use crate::resources::sql::table::item::{
    Column, Constraint, Counter, Form, Item, Items, Part, Reference, Stage, Table,
};

/// Every cell of the answer, as text. NULL is empty.
fn answer<const N: usize>(
    db: &Connection,
    sql: &str,
    values: impl Params,
) -> Result<Vec<[String; N]>> {
    let cells = |row: &rusqlite::Row| {
        let cell = |at| row.get::<_, String>(at).unwrap_or_default();
        Ok(std::array::from_fn(cell))
    };
    let mut statement = db.prepare(sql)?;
    let rows = statement.query_map(values, cells)?;
    Ok(rows.collect::<Result<_, _>>()?)
}

fn names(db: &Connection, sql: &str, of: &str) -> Result<Vec<String>> {
    Ok(answer::<1>(db, sql, [of])?.concat())
}

/// Without SQLite's own, and those of full-text indexes.
pub(super) fn table_names(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT name FROM pragma_table_list
        WHERE schema = ? AND type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'";
    names(db, sql, "main")
}

pub(super) fn list(db: &Connection) -> Result<Items> {
    let mut items = Items::from([(ItemId::of_database(), database(db)?)]);
    let all = answer(
        db,
        "SELECT s.type, s.name, coalesce(owner.name, s.tbl_name), s.sql, owner.type FROM sqlite_schema s
         LEFT JOIN pragma_table_list owner ON owner.schema = 'main' AND owner.name = s.tbl_name COLLATE NOCASE
         WHERE s.sql IS NOT NULL AND s.name NOT LIKE 'sqlite\\_%' ESCAPE '\\'
         ORDER BY s.type IN ('index', 'trigger'), s.name",
        [],
    )?;
    for [sort, name, owner, sql, owner_sort] in all {
        let kind = match owner_sort.as_str() {
            "view" => ItemKind::View,
            "virtual" | "shadow" => ItemKind::Object,
            _ => ItemKind::Table,
        };
        let removal = Some(format!("DROP {sort} {}", quoted(&name, QUOTE)));
        let title = format!("{sort} {name}");
        let item = items.entry(ItemId::new(kind, "", &owner)).or_default();
        let part = match (kind, sort.as_str()) {
            (ItemKind::Object, _) => opaque(db, &name, &owner_sort, &sql)?,
            (_, "table") => {
                describe_table(db, &name, sql, item)?;
                Part::new(Stage::Main, "", Vec::new(), removal)
            }
            (_, "view") => Part::new(Stage::Main, "", vec![sql], removal),
            (_, "index") => Part {
                constraint: unique_columns(db, &owner, &name)?.map(Constraint::Unique),
                ..Part::new(Stage::Index, &title, vec![sql], removal)
            },
            _ => Part::new(Stage::Trigger, &title, vec![sql], removal),
        };
        item.parts.push(part);
    }
    Ok(items)
}

/// Many migration tools keep their version here.
fn database(db: &Connection) -> Result<Item> {
    let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let setting = vec![format!("PRAGMA user_version = {version}")];
    Ok(Item {
        parts: vec![Part::new(Stage::Setting, "user_version", setting, None)],
        ..Item::default()
    })
}

/// The tables behind a full-text index make sense only as a whole. A digest tells that they changed, and no more.
fn opaque(db: &Connection, name: &str, sort: &str, sql: &str) -> Result<Part> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(sql.as_bytes());
    if sort == "shadow" {
        let query = format!("SELECT * FROM {}", quoted(name, QUOTE));
        super::each_row(db, &query, |row| {
            hasher.update(row).update(b"\n");
            Ok(())
        })?;
    }
    Ok(Part::new(
        Stage::Main,
        &hasher.finalize().to_hex(),
        Vec::new(),
        None,
    ))
}

fn key_of(db: &Connection, table: &str) -> Result<Vec<String>> {
    let sql = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk";
    names(db, sql, table)
}

fn describe_table(db: &Connection, name: &str, sql: String, item: &mut Item) -> Result<()> {
    let columns = answer(
        db,
        "SELECT name, concat(type, iif(\"notnull\", ' NOT NULL', ''), ' DEFAULT ' || dflt_value), iif(hidden, 'yes', '')
         FROM pragma_table_xinfo(?) ORDER BY cid",
        [name],
    )?;
    let column = |[name, definition, generated]: [String; 3]| Column {
        name,
        definition,
        is_generated: !generated.is_empty(),
        needs: Vec::new(),
    };
    let mut key = key_of(db, name)?;
    if has_null_in(db, name, &key)? {
        key.clear();
    }
    if sql.to_uppercase().contains("AUTOINCREMENT") {
        item.counters.push(counter(db, name));
    }
    item.parts.extend(inline_constraints(db, name)?);
    item.table = Some(Table {
        form: Form::Whole(sql),
        columns: columns.into_iter().map(column).collect(),
        key,
        rows: None,
    });
    Ok(())
}

/// SQLite lets a primary key be NULL, in any number of rows.
fn has_null_in(db: &Connection, table: &str, columns: &[String]) -> Result<bool> {
    let tests = columns
        .iter()
        .map(|column| format!(" OR {} IS NULL", quoted(column, QUOTE)));
    let tests: String = tests.collect();
    let sql = format!("SELECT 1 FROM {} WHERE 0{tests}", quoted(table, QUOTE));
    Ok(db.query_row(&sql, [], |_| Ok(())).optional()?.is_some())
}

fn counter(db: &Connection, table: &str) -> Counter {
    let sql = "SELECT seq FROM sqlite_sequence WHERE name = ?";
    Counter {
        name: table.to_owned(),
        value: db.query_row(sql, [table], |row| row.get(0)).unwrap_or(0),
        descends: false,
        column: None,
    }
}

/// `None` unless the index is unique over plain columns of all rows.
fn unique_columns(db: &Connection, table: &str, index: &str) -> Result<Option<Vec<String>>> {
    let columns = answer::<1>(
        db,
        "SELECT c.name FROM pragma_index_list(?1) i, pragma_index_info(i.name) c
         WHERE i.name = ?2 AND i.\"unique\" AND NOT i.partial ORDER BY c.seqno",
        [table, index],
    )?;
    let columns = columns.concat();
    Ok((!columns.is_empty() && !columns.contains(&String::new())).then_some(columns))
}

/// They are in the table's own statement. These parts only say what must hold.
fn inline_constraints(db: &Connection, table: &str) -> Result<Vec<Part>> {
    let mut constraints = Vec::new();
    for index in names(
        db,
        "SELECT name FROM pragma_index_list(?) WHERE origin = 'u'",
        table,
    )? {
        constraints.extend(unique_columns(db, table, &index)?.map(Constraint::Unique));
    }
    constraints.extend(
        references(db, table)?
            .into_iter()
            .map(Constraint::Reference),
    );
    let part = |constraint: Constraint| {
        let name = match &constraint {
            Constraint::Unique(columns) => format!("unique ({})", columns.join(", ")),
            Constraint::Reference(one) => format!("({}) to {}", one.columns.join(", "), one.parent),
        };
        Part {
            constraint: Some(constraint),
            ..Part::new(Stage::Inline, &name, Vec::new(), None)
        }
    };
    Ok(constraints.into_iter().map(part).collect())
}

fn references(db: &Connection, table: &str) -> Result<Vec<Reference>> {
    let pairs = answer(
        db,
        "SELECT cast(k.id AS text), coalesce(s.name, k.\"table\"), k.\"from\", k.\"to\" FROM pragma_foreign_key_list(?) k
         LEFT JOIN sqlite_schema s ON s.type = 'table' AND s.name = k.\"table\" COLLATE NOCASE ORDER BY k.id, k.seq",
        [table],
    )?;
    let mut references = BTreeMap::new();
    for [number, parent, column, parent_column] in pairs {
        let reference = references.entry(number).or_insert_with(|| Reference {
            columns: Vec::new(),
            parent: ItemId::new(ItemKind::Table, "", &parent),
            parent_columns: Vec::new(),
            acts_on_delete: false,
            is_checked: true,
        });
        reference.columns.push(column);
        if parent_column.is_empty() {
            reference.parent_columns = key_of(db, &parent)?;
        } else {
            reference.parent_columns.push(parent_column);
        }
    }
    Ok(references.into_values().collect())
}
