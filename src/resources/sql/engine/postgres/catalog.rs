//! Listing a PostgreSQL database's items from its catalog, so that no `pg_dump` of the right version is needed.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use serde::Deserialize;

use super::{Postgres, sql_name};
use crate::model::{ItemId, ItemKind};
use crate::resources::sql::engine::Listed;
use crate::resources::sql::table::item::{
    Column, Constraint, Counter, Form, Item, Part, Rows, Stage, Table,
};

/// A catalog table's oid, and that of a row in it.
type Address = [i64; 2];

const PG_CLASS: i64 = 1259;

/// A column's default and a domain's check count as the column and the domain.
const DEPENDENCIES: &str = "
    SELECT json_build_object(
      'from', CASE WHEN a.oid IS NOT NULL THEN ARRAY[1259, a.adrelid::int8]
        WHEN k.oid IS NOT NULL THEN ARRAY[1247, k.contypid::int8] ELSE ARRAY[classid::int8, objid::int8] END,
      'column', coalesce(a.adnum, objsubid), 'to', ARRAY[refclassid::int8, refobjid::int8],
      'is_implied', deptype IN ('i', 'e') AND a.oid IS NULL AND objsubid = 0, 'is_member', deptype = 'e')
    FROM pg_depend LEFT JOIN pg_attrdef a ON classid = a.tableoid AND objid = a.oid
    LEFT JOIN pg_constraint k ON classid = k.tableoid AND objid = k.oid AND k.contypid <> 0
    WHERE objid >= 16384 AND deptype IN ('n', 'a', 'i', 'e')";

const SEQUENCES: &str = "
    SELECT json_build_object('oid', s.seqrelid::int8, 'name', s.seqrelid::regclass::text,
      'descends', s.seqincrement < 0,
      'column', CASE WHEN a.atttypid IN (20, 21, 23) AND NOT s.seqcycle THEN a.attname END)
    FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid AND c.relpersistence <> 't'
    LEFT JOIN pg_depend d ON d.classid = 1259 AND d.objid = c.oid AND d.refclassid = 1259 AND d.deptype IN ('a', 'i')
    LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE has_schema_privilege(c.relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
    ORDER BY c.relname";

#[derive(Deserialize)]
struct PartRow {
    id: ItemId,
    address: Address,
    stage: Stage,
    name: String,
    create: Vec<String>,
    drop: Option<String>,
    constraint: Option<Constraint>,
}

#[derive(Deserialize)]
struct TableRow {
    oid: i64,
    id: ItemId,
    verb: String,
    partition: Option<String>,
    options: String,
    columns: Vec<ColumnRow>,
    key: Vec<String>,
    holds_rows: bool,
    is_readable: bool,
    bytes: u64,
    mark: String,
}

#[derive(Deserialize)]
struct ColumnRow {
    number: i32,
    name: String,
    is_generated: bool,
    definition: String,
}

#[derive(Deserialize)]
struct SequenceRow {
    oid: i64,
    name: String,
    descends: bool,
    column: Option<String>,
}

#[derive(Deserialize)]
struct Dependency {
    from: Address,
    column: i32,
    to: Address,
    /// `from` came with `to`, and is never made on its own.
    is_implied: bool,
    /// `to` is an extension.
    is_member: bool,
}

/// Which item each object belongs to, and which items each needs.
struct Graph {
    owners: HashMap<Address, ItemId>,
    came_with: HashMap<Address, Address>,
    needs: HashMap<(Address, i32), Vec<ItemId>>,
}

impl Graph {
    fn new(parts: &[PartRow], dependencies: &[Dependency]) -> Self {
        let addressed = parts.iter().filter(|part| part.address[0] != 0);
        let implied = dependencies.iter().filter(|one| one.is_implied);
        let mut graph = Self {
            owners: addressed
                .map(|part| (part.address, part.id.clone()))
                .collect(),
            came_with: implied.map(|one| (one.from, one.to)).collect(),
            needs: HashMap::new(),
        };
        let members = dependencies.iter().filter(|one| one.is_member);
        let members: HashSet<Address> = members.map(|one| one.from).collect();
        for one in dependencies.iter().filter(|one| !one.is_implied) {
            if !members.contains(&one.from) {
                graph.add_need(one);
            }
        }
        graph
    }

    /// The part that an object is, or came with.
    fn part_of(&self, address: Address) -> Option<Address> {
        const DEEPEST: usize = 8;
        let upwards = std::iter::successors(Some(address), |at| self.came_with.get(at).copied());
        upwards
            .take(DEEPEST)
            .find(|at| self.owners.contains_key(at))
    }

    fn item_of(&self, address: Address) -> Option<&ItemId> {
        self.owners.get(&self.part_of(address)?)
    }

    fn add_need(&mut self, dependency: &Dependency) -> Option<()> {
        let part = self.part_of(dependency.from)?;
        let needed = self.item_of(dependency.to)?.clone();
        let item = &self.owners[&part];
        let is_column = part == dependency.from && item.kind == ItemKind::Table;
        if needed != *item {
            let column = if is_column { dependency.column } else { 0 };
            self.needs.entry((part, column)).or_default().push(needed);
        }
        Some(())
    }

    fn needs_of(&self, address: Address, column: i32) -> Vec<ItemId> {
        let mut needs = self
            .needs
            .get(&(address, column))
            .cloned()
            .unwrap_or_default();
        needs.sort();
        needs.dedup();
        needs
    }
}

pub(super) fn list(session: &mut Postgres) -> Result<Vec<Listed>> {
    let parts: Vec<PartRow> = session.records(include_str!("items.sql"))?;
    let graph = Graph::new(&parts, &session.records(DEPENDENCIES)?);
    let mut listed: BTreeMap<ItemId, Listed> = BTreeMap::new();
    for row in parts {
        let entry =
            (listed.entry(row.id.clone())).or_insert_with(|| Listed::new(row.id, Item::default()));
        entry.item.parts.push(Part {
            needs: graph.needs_of(row.address, 0),
            constraint: row.constraint,
            ..Part::new(row.stage, &row.name, row.create, row.drop)
        });
    }
    for row in session.records::<TableRow>(include_str!("tables.sql"))? {
        if let Some(entry) = listed.get_mut(&row.id) {
            describe_table(entry, row, &graph);
        }
    }
    for (sequence, value) in sequences(session)? {
        let owner = graph.item_of([PG_CLASS, sequence.oid]);
        if let Some(entry) = owner.and_then(|id| listed.get_mut(id)) {
            entry.item.counters.push(Counter {
                name: sequence.name,
                value,
                descends: sequence.descends,
                column: sequence.column,
            });
        }
    }
    Ok(listed.into_values().collect())
}

fn describe_table(listed: &mut Listed, row: TableRow, graph: &Graph) {
    let numbers: Vec<i32> = row.columns.iter().map(|column| column.number).collect();
    let column = |column: ColumnRow| Column {
        needs: graph.needs_of([PG_CLASS, row.oid], column.number),
        name: column.name,
        definition: column.definition,
        is_generated: column.is_generated,
    };
    let TableRow { verb, options, .. } = row;
    let form = match row.partition {
        Some(bounds) => Form::Whole(format!("{verb} {}{bounds}{options}", sql_name(&row.id))),
        None => Form::Assembled { verb, options },
    };
    listed.item.table = Some(Table {
        form,
        columns: row.columns.into_iter().map(column).collect(),
        key: row.key,
        rows: (!row.holds_rows).then(Rows::default),
    });
    listed.bytes = row.bytes;
    listed.mark = Some(format!("{} {numbers:?}", row.mark));
    listed.is_readable = row.is_readable;
}

/// Each sequence, with the last number that it gave out.
fn sequences(session: &mut Postgres) -> Result<Vec<(SequenceRow, i64)>> {
    let rows: Vec<SequenceRow> = session.records(SEQUENCES)?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let query = |row: &SequenceRow| {
        let last = super::last_number(row.descends);
        format!("SELECT {last} FROM {};", row.name)
    };
    let values: Vec<i128> = session.records(&rows.iter().map(query).collect::<String>())?;
    let clamped = |value: i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    Ok(rows
        .into_iter()
        .zip(values.into_iter().map(clamped))
        .collect())
}
