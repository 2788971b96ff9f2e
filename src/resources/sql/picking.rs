//! Picking the changes of tables by their names, for `--table`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::sqlite_files;
use super::steps::item_of;
use super::table::item::Item;
use super::table::shelf::Shelf;
use crate::model::{Chain, DatabaseItem, ItemKind, Link, Subject, chains, sort_links};
use crate::store::Store;
use crate::text::visible;

/// The changes of the tables with these names, and of whatever went with them that they cannot come back without.
pub(crate) fn pick_tables(store: &Store, links: &[Link], names: &[String]) -> Result<Vec<Link>> {
    let own_store = Store::open(store.settings())?;
    let mut all = sqlite_files::by_table(&Shelf::new(&own_store), links)?;
    let is_of_a_server = |link: &&Link| link.change.subject.database_item().is_some();
    all.extend(links.iter().filter(is_of_a_server).cloned());
    sort_links(&mut all);
    let mut picked = BTreeSet::new();
    for name in names {
        let found: Vec<&Chain> = chains(&all)
            .filter(|chain| is_called(item_of(chain), name))
            .collect();
        if found.is_empty() {
            bail!(no_such_table(&all, name));
        }
        for chain in found {
            pick_with_needs(&all, chain, &mut picked)?;
        }
    }
    all.retain(|link| picked.contains(&link.change.subject));
    Ok(all)
}

fn no_such_table(all: &[Link], name: &str) -> String {
    let items = chains(all).map(|chain| &item_of(chain).id);
    let tables = items.filter(|id| id.kind == ItemKind::Table);
    let tables: Vec<String> = tables.map(ToString::to_string).collect();
    let text = if tables.is_empty() {
        format!("no table was changed, so there is no {name} to take back")
    } else {
        format!(
            "no table {name} was changed. These were: {}",
            tables.join(", ")
        )
    };
    visible(&text).into_owned()
}

fn is_called(item: &DatabaseItem, name: &str) -> bool {
    let DatabaseItem { database, id } = item;
    let names = [
        id.name.clone(),
        format!("{}.{}", id.schema, id.name),
        format!("{}.{id}", database.name),
    ];
    id.kind != ItemKind::Database && names.iter().any(|own| own == name)
}

fn pick_with_needs(all: &[Link], chain: &Chain, picked: &mut BTreeSet<Subject>) -> Result<()> {
    let oldest = &chain[chain.len() - 1].change;
    if !picked.insert(oldest.subject.clone()) {
        return Ok(());
    }
    let before = Item::of(&oldest.before)?.unwrap_or_default();
    let is_needed = |other: &&Chain| {
        let DatabaseItem { database, id } = item_of(other);
        *database == item_of(chain).database
            && other[0].change.after.value().is_none()
            && (id.kind == ItemKind::Database || before.needs().any(|need| need == id))
    };
    (chains(all).filter(is_needed)).try_for_each(|other| pick_with_needs(all, other, picked))
}
