//! Writing the SQL that would take changes back into a file, for `--to`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Seek};

use anyhow::{Result, bail};

use super::engine;
use super::engine::work::{Targets, Work};
use super::merge::Missing;
use super::restore::id_of;
use super::steps::{Planner, items_now};
use super::table::item::{Item, Items};
use super::table::shelf::Shelf;
use crate::model::{Chain, Choice, Database, ItemId, Verdict};
use crate::resources::CopiedFile;
use crate::store::Store;

/// The SQL that takes these changes back: from the database as it is now, or else as the changes left it.
pub(super) fn script(store: &Store, database: &Database, chains: &[&Chain]) -> Result<CopiedFile> {
    let own_store = Store::open(store.settings())?;
    let shelf = Shelf::new(&own_store);
    let mut now = items_now(&shelf, database, chains[0]).unwrap_or_default();
    let mut targets = script_targets(&shelf, database, &now, chains)?;
    if now.is_empty() || targets.is_empty() {
        now = as_left(chains)?;
        targets = script_targets(&shelf, database, &now, chains)?;
    }
    let work = Work::new(&shelf, database.engine, &now, &targets)?;
    let mut out = BufWriter::new(shelf.scratch_file()?);
    engine::write_script(database.engine, &shelf, &work, &mut out)?;
    let mut file = out.into_inner().map_err(|error| error.into_error())?;
    let size = file.stream_position()?;
    file.rewind()?;
    let batch = own_store.contents().batch();
    let hash = batch.save_file(&file, size, None)?;
    batch.commit(&own_store, || Ok(()))?;
    Ok(CopiedFile::stored(
        &format!("{}.sql", database.name),
        hash,
        size,
    ))
}

/// The changed items as the newest changes left them, and a stand-in for each other that they need.
fn as_left(chains: &[&Chain]) -> Result<Items> {
    let mut items = Items::new();
    let mut changed = BTreeSet::new();
    let mut needed = BTreeSet::from([ItemId::of_database()]);
    for link in chains.iter().copied().flatten().rev() {
        let Some(subject) = link.change.subject.database_item() else {
            continue;
        };
        changed.insert(subject.id.clone());
        needed.extend(
            Item::of(&link.change.before)?
                .iter()
                .flat_map(Item::needs)
                .cloned(),
        );
        match Item::of(&link.change.after)? {
            Some(item) => items.insert(subject.id.clone(), item),
            None => items.remove(&subject.id),
        };
    }
    items.extend(
        needed
            .difference(&changed)
            .map(|id| (id.clone(), Item::default())),
    );
    Ok(items)
}

fn script_targets(
    shelf: &Shelf,
    database: &Database,
    now: &Items,
    chains: &[&Chain],
) -> Result<Targets> {
    let planner = Planner {
        shelf,
        database,
        choose: &|_, _| Some(Choice::Overwrite),
        missing: Missing::WasRemovedLater,
    };
    let mut targets = Targets::new();
    for step in planner.steps(now, chains)? {
        if let Verdict::Lost(why) = step.verdict {
            bail!(
                "{} cannot be written: {why}",
                step.subject.label("/".as_ref())
            );
        }
        if step.writes() {
            targets.insert(id_of(&step).clone(), Item::of(&step.target)?);
        }
    }
    Ok(targets)
}
