//! Whether an action wiped a table, which is the loss of an only copy.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::table::item::{Item, Rows};
use super::{sqlite_files, view};
use crate::model::{Action, ActionId, Change, Node, Place, State, Subject, sqlite_family};
use crate::store::Store;

/// This runs in the hook, and to count the rows of a SQLite file is to copy two versions of it out of the store.
const LARGEST_FILE_COUNTED: u64 = 128 << 20;
/// So many of the session's earlier changes to a file are searched for the one that filled a table.
const MOST_EARLIER_CHANGES: usize = 8;

/// Whether a table lost most of its rows, and those were not just what the same session had put into it.
/// `change` is one of `all`, and may be to a SQLite file or its log.
pub(crate) fn wipes_a_table(
    store: &Store,
    action: &Action,
    change: &Change,
    all: &[Change],
) -> Result<bool> {
    match change.subject.file() {
        Some(_) if sqlite_files::may_alter_rows(store, change) => {
            wipes_one_in_a_file(store, action, change, all)
        }
        None if change.subject.database_item().is_some() && change.after != State::Unread => {
            wipes_one_on_a_server(store, action, change, all)
        }
        _ => Ok(false),
    }
}

/// Whether a restore put rows back into the SQLite file that `change` was to. It is on record as changes of tables.
pub(crate) fn is_merged_back(store: &Store, change: &Change, restore: ActionId) -> Result<bool> {
    let path = change.subject.file();
    let Some(path) = path.filter(|_| sqlite_files::may_alter_rows(store, change)) else {
        return Ok(false);
    };
    let [main, ..] = sqlite_family(path);
    let file = Place::File(main);
    let written = store.journal().changes(restore)?;
    let mut items = written.iter().filter_map(|one| one.subject.database_item());
    Ok(items.any(|item| item.database.place == file))
}

fn is_most(lost: u64, had: u64) -> bool {
    lost > had / 2
}

fn is_of_the_session(store: &Store, other: ActionId, action: &Action) -> Result<bool> {
    let other = store.journal().find(other)?;
    Ok(other.is_some_and(|other| other.session == action.session))
}

fn rows_in(state: &State) -> u64 {
    let item = Item::of(state).ok().flatten();
    item.as_ref().and_then(Item::rows).map_or(0, Rows::count)
}

fn wipes_one_on_a_server(
    store: &Store,
    action: &Action,
    change: &Change,
    all: &[Change],
) -> Result<bool> {
    let had = rows_in(&change.before);
    let lost = match view::tally(store, change) {
        Some(tally) => tally.deleted,
        None => had.saturating_sub(rows_in(&change.after)),
    };
    if !is_most(lost, had) || is_renamed(change, all) {
        return Ok(false);
    }
    let last = (store.journal()).change_until(&change.subject, action.id.previous())?;
    match last.filter(|it| rows_in(&it.change.before) == 0 && rows_in(&it.change.after) >= had) {
        Some(filling) => Ok(!is_of_the_session(store, filling.action, action)?),
        None => Ok(true),
    }
}

/// A table that got a new name is on record as one that went and one that came with the same rows.
fn is_renamed(change: &Change, all: &[Change]) -> bool {
    let essence = |state: &State| Some(Item::of(state).ok()??.rows()?.essence());
    let rows = essence(&change.before);
    let mut created = all
        .iter()
        .filter(|other| other.subject.database_item().is_some() && other.before.is_absent());
    change.after.is_absent() && created.any(|other| essence(&other.after) == rows)
}

/// How many rows each table of a SQLite file had on both sides of an action.
struct Counts {
    before: BTreeMap<String, u64>,
    after: BTreeMap<String, u64>,
}

impl Counts {
    /// `None` if the file is too large, or is not among `changes`, or cannot be read.
    fn of(store: &Store, path: &Path, changes: &[Change]) -> Option<Self> {
        let members = sqlite_family(path).map(Subject::Path);
        let is_member = |change: &&Change| members.contains(&change.subject);
        let family: Vec<&Change> = changes.iter().filter(is_member).collect();
        let mut states = family.iter().flat_map(|file| [&file.before, &file.after]);
        if states.any(|state| state.node().map_or(0, Node::size) > LARGEST_FILE_COUNTED) {
            return None;
        }
        Some(Self {
            before: sqlite_files::row_counts(store, &family, |change| &change.before).ok()?,
            after: sqlite_files::row_counts(store, &family, |change| &change.after).ok()?,
        })
    }

    /// Before and after.
    fn of_table(&self, name: &str) -> [u64; 2] {
        [&self.before, &self.after].map(|counts| counts.get(name).copied().unwrap_or(0))
    }

    /// Each with the number of rows that it had. One that went when another came with as many only got a new name.
    fn wiped(&self) -> BTreeMap<String, u64> {
        let is_new = |name: &String| !self.before.contains_key(name);
        let came_with = |had: u64| (self.after.iter()).any(|(it, has)| *has == had && is_new(it));
        let mut wiped = self.before.clone();
        wiped.retain(|name, had| match self.after.get(name) {
            Some(left) => is_most(had.saturating_sub(*left), *had),
            None => *had > 0 && !came_with(*had),
        });
        wiped
    }
}

/// The main file speaks for its database, and the log does only while that has stayed as it was.
fn wipes_one_in_a_file(
    store: &Store,
    action: &Action,
    change: &Change,
    all: &[Change],
) -> Result<bool> {
    let Some(path) = change.subject.file() else {
        return Ok(false);
    };
    let [main, ..] = sqlite_family(path);
    let is_main_as_it_was =
        |it: &Change| it.subject.file() == Some(&main) && it.before.same_body_and_mode(&it.after);
    if path != main && !all.iter().any(is_main_as_it_was) {
        return Ok(false);
    }
    match Counts::of(store, &main, all) {
        Some(counts) => Ok(!were_filled_by_the_session(
            store,
            action,
            &main,
            counts.wiped(),
        )?),
        None => Ok(false),
    }
}

/// Whether each of `tables` was empty until the last command of the session that changed its number of rows.
fn were_filled_by_the_session(
    store: &Store,
    action: &Action,
    path: &Path,
    mut tables: BTreeMap<String, u64>,
) -> Result<bool> {
    let journal = store.journal();
    let mut until = action.id.previous();
    for _ in 0..MOST_EARLIER_CHANGES {
        if tables.is_empty() {
            break;
        }
        let last = journal.change_until(&Subject::Path(path.to_owned()), until)?;
        let Some(earlier) = last.map(|last| last.action) else {
            break;
        };
        if !is_of_the_session(store, earlier, action)? {
            break;
        }
        let Some(counts) = Counts::of(store, path, &journal.changes(earlier)?) else {
            break;
        };
        for (name, had) in tables.clone() {
            match counts.of_table(&name) {
                [0, filled] if filled >= had => drop(tables.remove(&name)),
                [before, after] if before == after && after >= had => {}
                _ => return Ok(false),
            }
        }
        until = earlier.previous();
    }
    Ok(tables.is_empty())
}
