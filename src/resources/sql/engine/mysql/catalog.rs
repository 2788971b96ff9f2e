//! Listing the items of a MySQL or MariaDB database, each as `SHOW CREATE` gives it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::literals::literal;
use super::script::{SCRATCH_PREFIX, USUAL_MODE};
use super::{Mysql, QUOTE, definition, marks};
use crate::model::{GapCause, ItemId, ItemKind};
use crate::resources::sql::engine::{Listed, Obstacle, quoted};
use crate::resources::sql::table::item::{Counter, Item, Part, Stage};

/// A smaller table is simply read again.
const MARKED_FROM_BYTES: u64 = 16 << 20;

/// The last cell is empty for a table whose time of writing says nothing.
const TABLES: &str = "
    SELECT table_name, table_type, coalesce(data_length, 0),
      if(engine = 'InnoDB' AND create_options NOT LIKE '%partitioned%', coalesce(unix_timestamp(update_time), 0), '')
    FROM information_schema.tables WHERE table_schema = database()";

const TRIGGERS: &str = "
    SELECT event_object_table, trigger_name FROM information_schema.triggers WHERE trigger_schema = database()
    ORDER BY event_object_table, action_timing, event_manipulation, action_order";

const PROGRAMS: &str = "
    SELECT routine_type, routine_name FROM information_schema.routines WHERE routine_schema = database()";

const EVENTS: &str =
    "SELECT 'EVENT', event_name FROM information_schema.events WHERE event_schema = database()";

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

/// The statements that make a view or a stored program, under the settings in which it was made.
fn program(session: &mut Mysql, noun: &str, name: &str) -> Result<Vec<String>> {
    let shown = show(session, noun, name)?;
    // What the answer has between the name and the statement.
    let variables: &[&str] = match noun {
        "VIEW" => &[],
        "EVENT" => &["sql_mode", "time_zone"],
        _ => &["sql_mode"],
    };
    let Some((values, [statement, _client_charset, collation, ..])) =
        (shown.get(1..)).and_then(|rest| rest.split_at_checked(variables.len()))
    else {
        return Ok(Vec::new());
    };
    if statement.is_empty() {
        return Ok(Vec::new());
    }
    let settings: Vec<String> = (variables.iter().zip(values))
        .chain([(&"collation_connection", collation)])
        .map(|(variable, value)| format!("{variable} = {}", literal(value.as_bytes())))
        .collect();
    Ok(vec![
        format!("SET {}", settings.join(", ")),
        // MySQL keeps the semicolon that came between a trigger and the next statement, but not one that ends the text.
        statement.trim_end_matches(';').to_owned(),
        USUAL_MODE.to_owned(),
    ])
}

pub(super) fn list(session: &mut Mysql, only: Option<&BTreeSet<ItemId>>) -> Result<Vec<Listed>> {
    let mut listed = BTreeMap::new();
    let mut times = Vec::new();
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
        if let Some(written) = (written.parse().ok()).filter(|_| one.bytes >= MARKED_FROM_BYTES) {
            times.push((id.clone(), written));
        }
        listed.insert(id, one);
    }
    add_triggers(session, &mut listed)?;
    if only.is_none() {
        add_programs(session, &mut listed)?;
        add_needs_of_views(&mut listed);
    }
    add_marks(session, &mut listed, times)?;
    Ok(listed.into_values().collect())
}

/// `times` are when the large tables were last written.
fn add_marks(
    session: &mut Mysql,
    listed: &mut BTreeMap<ItemId, Listed>,
    times: Vec<(ItemId, u64)>,
) -> Result<()> {
    if times.is_empty() {
        return Ok(());
    }
    let openings = marks::ask_openings(session)?;
    for (id, written) in times {
        if let Some(table) = listed.get_mut(&id) {
            table.mark = session.activity.mark_of_table(written, openings);
        }
    }
    Ok(())
}

fn relation(session: &mut Mysql, id: ItemId) -> Result<Listed> {
    let noun = id.kind.to_string().to_uppercase();
    if id.kind == ItemKind::View {
        let view = simple_item(&noun, &id.name, program(session, &noun, &id.name)?);
        return Ok(Listed::new(id, view));
    }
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
        _ => simple_item(&noun, &id.name, Vec::new()),
    };
    Ok(Listed::new(id, item))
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
        listed.insert(
            id.clone(),
            Listed::new(id, simple_item(noun, name, creation)),
        );
    }
    let name = session.database.clone();
    let creation = show(session, "DATABASE", &name)?
        .into_iter()
        .skip(1)
        .take(1);
    let item = simple_item("DATABASE", &name, creation.collect());
    listed.insert(
        ItemId::of_database(),
        Listed::new(ItemId::of_database(), item),
    );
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
