//! Listing the items of a MySQL or MariaDB database, each as `SHOW CREATE` gives it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::script::{SCRATCH_PREFIX, USUAL_MODE, literal};
use super::{Mysql, QUOTE, definition};
use crate::model::{GapCause, ItemId, ItemKind};
use crate::resources::sql::engine::{Listed, Obstacle, quoted};
use crate::resources::sql::table::item::{Counter, Item, Part, Stage};

/// A smaller table is simply read again. The server's word on when a table was written is not quite proof.
const TRUSTED_FROM_BYTES: u64 = 16 << 20;

/// A write in the same second as the last would leave no sign, so a fresh time counts for nothing.
const TABLES: &str = "
    SELECT table_name, table_type, coalesce(data_length, 0),
      if(engine = 'InnoDB' AND coalesce(update_time < now() - INTERVAL 2 SECOND, true),
         concat_ws(' ', create_time, update_time), '')
    FROM information_schema.tables WHERE table_schema = database()";

const TRIGGERS: &str = "
    SELECT event_object_table, trigger_name FROM information_schema.triggers WHERE trigger_schema = database()
    ORDER BY event_object_table, action_timing, event_manipulation, action_order";

const PROGRAMS: &str = "
    SELECT routine_type, routine_name FROM information_schema.routines WHERE routine_schema = database()";

const EVENTS: &str =
    "SELECT 'EVENT', event_name FROM information_schema.events WHERE event_schema = database()";

fn plain(id: ItemId, item: Item) -> Listed {
    Listed {
        id,
        item,
        bytes: 0,
        mark: None,
        is_readable: true,
    }
}

fn simple_item(noun: &str, name: &str, creation: Vec<String>) -> Item {
    let removal = format!("DROP {noun} IF EXISTS {}", quoted(name, QUOTE));
    Item {
        parts: vec![Part::new(Stage::Main, "", creation, Some(removal))],
        ..Item::default()
    }
}

/// The answer of `SHOW CREATE`, or nothing if this user may not see it.
fn show(session: &mut Mysql, noun: &str, name: &str) -> Result<Vec<String>> {
    match session.table(&format!("SHOW CREATE {noun} {}", quoted(name, QUOTE))) {
        Ok(mut rows) => Ok(rows.pop().unwrap_or_default()),
        Err(error) if Obstacle::cause_of(&error) == GapCause::DatabaseFailed => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// A stored program keeps the SQL mode in which it was made.
fn program(session: &mut Mysql, noun: &str, name: &str) -> Result<Vec<String>> {
    let shown = show(session, noun, name)?;
    let statement = shown.get(if noun == "EVENT" { 3 } else { 2 });
    Ok(match statement.filter(|statement| !statement.is_empty()) {
        Some(statement) => vec![
            format!("SET sql_mode = {}", literal(shown[1].as_bytes())),
            statement.clone(),
            USUAL_MODE.to_owned(),
        ],
        None => Vec::new(),
    })
}

pub(super) fn list(session: &mut Mysql, only: Option<&BTreeSet<ItemId>>) -> Result<Vec<Listed>> {
    let mut listed = BTreeMap::new();
    for row in session.table(TABLES)? {
        let [name, sort, bytes, written] = row.as_slice() else {
            continue;
        };
        let kind = match sort.as_str() {
            "VIEW" => ItemKind::View,
            "SEQUENCE" => ItemKind::Sequence,
            _ => ItemKind::Table,
        };
        let id = ItemId::new(kind, "", name);
        if name.starts_with(SCRATCH_PREFIX) || only.is_some_and(|only| !only.contains(&id)) {
            continue;
        }
        let mut one = relation(session, id.clone())?;
        one.bytes = bytes.parse().unwrap_or(0);
        one.mark = (one.bytes >= TRUSTED_FROM_BYTES && !written.is_empty())
            .then(|| format!("{written} {}", session.definitions_mark));
        listed.insert(id, one);
    }
    add_triggers(session, &mut listed)?;
    if only.is_none() {
        add_programs(session, &mut listed)?;
        add_needs_of_views(&mut listed);
    }
    Ok(listed.into_values().collect())
}

fn relation(session: &mut Mysql, id: ItemId) -> Result<Listed> {
    let noun = id.kind.to_string().to_uppercase();
    let statement = show(session, &noun, &id.name)?.into_iter().nth(1);
    let item = match (id.kind, statement) {
        (ItemKind::Table, Some(statement)) => definition::table(&id.name, &statement)?,
        (ItemKind::Sequence, Some(statement)) => {
            let statement = statement.replacen("SEQUENCE", "SEQUENCE IF NOT EXISTS", 1);
            Item {
                counters: sequence_counter(session, &id.name)?,
                ..simple_item(&noun, &id.name, vec![statement])
            }
        }
        (_, statement) => simple_item(&noun, &id.name, statement.into_iter().collect()),
    };
    Ok(plain(id, item))
}

fn sequence_counter(session: &mut Mysql, name: &str) -> Result<Vec<Counter>> {
    let rows = session.table(&format!(
        "SELECT next_not_cached_value - increment, increment < 0 FROM {}",
        quoted(name, QUOTE)
    ))?;
    let counter = |row: &Vec<String>| {
        Some(Counter {
            name: name.to_owned(),
            value: row.first()?.parse().ok()?,
            descends: row.get(1)? == "1",
            column: None,
        })
    };
    Ok(rows.iter().filter_map(counter).collect())
}

fn add_triggers(session: &mut Mysql, listed: &mut BTreeMap<ItemId, Listed>) -> Result<()> {
    for row in session.table(TRIGGERS)? {
        if let [table, name] = row.as_slice()
            && let Some(one) = listed.get_mut(&ItemId::new(ItemKind::Table, "", table))
        {
            let creation = program(session, "TRIGGER", name)?;
            let removal = format!("DROP TRIGGER IF EXISTS {}", quoted(name, QUOTE));
            // What could not be put back is never taken away.
            let removal = (!creation.is_empty()).then_some(removal);
            let name = format!("trigger {name}");
            (one.item.parts).push(Part::new(Stage::Trigger, &name, creation, removal));
        }
    }
    Ok(())
}

/// Routines, events and the database itself.
fn add_programs(session: &mut Mysql, listed: &mut BTreeMap<ItemId, Listed>) -> Result<()> {
    for row in [session.table(PROGRAMS)?, session.table(EVENTS)?].concat() {
        let [noun, name] = row.as_slice() else {
            continue;
        };
        let (kind, creation) = match noun.as_str() {
            "FUNCTION" => (ItemKind::Function, program(session, noun, name)?),
            "PROCEDURE" => (ItemKind::Procedure, program(session, noun, name)?),
            "EVENT" => (ItemKind::Event, program(session, noun, name)?),
            _ => (ItemKind::Object, Vec::new()),
        };
        let id = ItemId::new(kind, "", name);
        listed.insert(id.clone(), plain(id, simple_item(noun, name, creation)));
    }
    let name = session.database.clone();
    let creation = show(session, "DATABASE", &name)?
        .into_iter()
        .skip(1)
        .take(1);
    let item = simple_item("DATABASE", &name, creation.collect());
    listed.insert(ItemId::of_database(), plain(ItemId::of_database(), item));
    Ok(())
}

/// A view needs whatever it names after FROM or JOIN, or calls.
fn add_needs_of_views(listed: &mut BTreeMap<ItemId, Listed>) {
    let ids: Vec<ItemId> = listed.keys().cloned().collect();
    for view in (listed.values_mut()).filter(|one| one.id.kind == ItemKind::View) {
        let Some(main) = view.item.parts.first_mut() else {
            continue;
        };
        let statement = main.create.concat();
        let is_named = |id: &&ItemId| {
            let name = quoted(&id.name, QUOTE);
            statement.match_indices(&name).any(|(at, _)| {
                let before = statement[..at].trim_end_matches([' ', '(']);
                id.kind == ItemKind::Function
                    || before.ends_with("from")
                    || before.ends_with("join")
            })
        };
        let others = ids.iter().filter(|id| **id != view.id);
        main.needs = others.filter(is_named).cloned().collect();
    }
}
