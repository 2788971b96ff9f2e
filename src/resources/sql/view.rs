//! What changed in a table, in a form that the console and the command line can lay out.

use std::path::Path;

use anyhow::{Result, ensure};

use super::table::compare::{Pair, RowView, Tally};
use super::table::item::{Item, Rows, Stage};
use super::table::shelf::Shelf;
use super::table::{cells, join};
use super::{rows_in_words, sqlite_files};
use crate::model::{
    Change, ChangeKind, DatabaseItem, Engine, ItemId, Node, State, Subject, sqlite_family,
};
use crate::store::Store;

/// A SQLite file has to be read twice over to be compared.
const LARGEST_FILE_SHOWN: u64 = 512 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ItemDiff {
    /// Such as `table shop.users`. It is safe to print.
    pub title: String,
    /// What happened to it, in a few words.
    pub summary: String,
    /// Its SQL before and after, if that differs.
    pub definitions: Option<(String, String)>,
    /// Those of both sides.
    pub columns: Vec<String>,
    /// The first of the rows that differ.
    pub rows: Vec<RowView>,
    pub tally: Tally,
}

/// The SQL that makes an item, for a person to read.
pub(super) fn definition(engine: Engine, id: &ItemId, item: &Item) -> String {
    let quote = if engine == Engine::Mysql { '`' } else { '"' };
    let rest = item.parts.iter().filter(|part| part.stage > Stage::Inline);
    let mut statements = item.creation(&id.to_string(), quote);
    statements.extend(rest.flat_map(|part| part.create.iter().cloned()));
    statements.retain(|sql| !sql.starts_with("SET "));
    statements
        .iter()
        .map(|sql| format!("{};\n", sql.trim_end()))
        .collect()
}

/// Whether going from `old` to `new` deletes or overwrites anything.
pub(super) fn takes_away(shelf: &Shelf, old: Option<&Item>, new: Option<&Item>) -> Result<bool> {
    let (Some(old_item), Some(new_item)) = (old, new) else {
        return Ok(old.is_some());
    };
    if !old_item.parts.iter().all(|part| new_item.has(part)) {
        return Ok(true);
    }
    let Some(pair) = Pair::of(old, new) else {
        return Ok(old_item.table.is_some());
    };
    let is_kept = |column| pair.new.columns.iter().any(|new| new.same(column));
    let count = |item: &Item| item.rows().map_or(0, Rows::count);
    if !pair.old.columns.iter().all(is_kept) || count(new_item) < count(old_item) {
        return Ok(true);
    }
    let shared = pair.old.cell_names();
    let places = pair.new.places_of(&shared).unwrap_or_default();
    if count(new_item) == count(old_item) && shared == pair.new.cell_names() {
        return Ok(old_item.rows().map(Rows::essence) != new_item.rows().map(Rows::essence));
    }
    let mut has_lost = false;
    let mut kept = Vec::new();
    join::differences(shelf, &pair.old, &pair.new, |old, new| {
        cells::pick(new.unwrap_or_default(), &places, &mut kept);
        has_lost |= old.is_some_and(|old| new.is_none() || old != kept);
        Ok(())
    })?;
    Ok(has_lost)
}

/// What a step would do to a table's rows and to its definition.
pub(super) fn outlook(
    shelf: &Shelf,
    now: Option<&Item>,
    target: Option<&Item>,
) -> Result<Option<String>> {
    in_words(
        shelf,
        now,
        target,
        ["removed", "changed back", "put back"],
        "its definition goes back",
    )
}

fn in_words(
    shelf: &Shelf,
    old: Option<&Item>,
    new: Option<&Item>,
    words: [&str; 3],
    of_definition: &str,
) -> Result<Option<String>> {
    let mut phrases = Vec::new();
    if old
        .zip(new)
        .is_some_and(|(old, new)| !old.same_definition(new))
    {
        phrases.push(of_definition.to_owned());
    }
    if let Some(pair) = Pair::of(old, new) {
        phrases.extend(pair.describe(shelf, words)?);
    }
    Ok((!phrases.is_empty()).then(|| phrases.join(", ")))
}

/// What happened to an item of a database, in a few words. `None` for any other subject.
pub(crate) fn summary(store: &Store, change: &Change) -> Option<String> {
    change.subject.database_item()?;
    let old = Item::of(&change.before).ok()?;
    if change.after == State::Unread {
        let rows = old.as_ref().and_then(Item::rows).map(Rows::count);
        let saved = rows.map_or("saved".to_owned(), |rows| rows_in_words(rows) + " saved");
        return Some(format!("{saved}, not readable afterwards"));
    }
    let new = Item::of(&change.after).ok()?;
    let words = ["deleted", "changed", "added"];
    let details = in_words(
        &Shelf::new(store),
        old.as_ref(),
        new.as_ref(),
        words,
        "altered",
    )
    .ok()?;
    let fate = match (&old, &new) {
        (None, _) => Some("created"),
        (_, None) => Some("dropped"),
        (Some(old), Some(new)) if new.is_behind(old) && details.is_none() => {
            Some("its counter was set back")
        }
        _ => details.is_none().then_some("no row differs"),
    };
    let phrases: Vec<String> = fate.map(Into::into).into_iter().chain(details).collect();
    Some(phrases.join(", "))
}

/// How many rows of a table differ. `None` for any other subject, and where counting would be slow.
pub(crate) fn tally(store: &Store, change: &Change) -> Option<Tally> {
    change
        .subject
        .database_item()
        .filter(|_| change.after != State::Unread)?;
    let old = Item::of(&change.before).ok()?;
    let new = Item::of(&change.after).ok()?;
    let pair = Pair::of(old.as_ref(), new.as_ref()).filter(Pair::is_quick_to_count)?;
    Some(pair.compare(&Shelf::new(store), 0).ok()?.0)
}

/// Gives the two states of a subject that are being compared, if they are known.
pub(crate) type States<'a> = &'a dyn Fn(&Subject) -> Option<[State; 2]>;

/// The differences in an item, or in each table of the SQLite database that a file belongs to. `None` for anything else.
pub(super) fn diff(
    store: &Store,
    subject: &Subject,
    states: States,
    most_rows: usize,
) -> Option<Result<Vec<ItemDiff>>> {
    let Some(path) = subject.file() else {
        subject.database_item()?;
        let change = change_of(subject.clone(), states)?;
        return Some(diff_item(store, &change, most_rows).map(|diff| vec![diff]));
    };
    let mut diffs = Vec::new();
    let read = each_item_in_file(store, path, states, |store, change| {
        diffs.push(diff_item(store, change, most_rows)?);
        Ok(())
    })?;
    Some(read.map(|()| diffs))
}

/// Visits the old and the new text of each definition and row that differs in the SQLite database that a file belongs to.
/// `None` for any other file.
pub(crate) fn each_difference(
    store: &Store,
    path: &Path,
    states: States,
    mut visit: impl FnMut([String; 2]),
) -> Option<Result<()>> {
    each_item_in_file(store, path, states, |store, change| {
        let old = Item::of(&change.before)?;
        let new = Item::of(&change.after)?;
        if let Some(subject) = change.subject.database_item() {
            visit([&old, &new].map(|item| sql_of(subject, item.as_ref())));
        }
        let Some(pair) = Pair::of(old.as_ref(), new.as_ref()) else {
            return Ok(());
        };
        join::differences(&Shelf::new(store), &pair.old, &pair.new, |old, new| {
            visit([old, new].map(|row| row.map_or(String::new(), |row| row_text(row, " | "))));
            Ok(())
        })
    })
}

pub(super) fn row_text(row: &[u8], between: &str) -> String {
    let shown = |cell: &[u8]| {
        cells::Cell::parse(cell)
            .shown()
            .unwrap_or_else(|| "NULL".to_owned())
    };
    cells::split(row)
        .map(shown)
        .collect::<Vec<_>>()
        .join(between)
}

fn sql_of(subject: &DatabaseItem, item: Option<&Item>) -> String {
    item.map_or(String::new(), |item| {
        definition(subject.database.engine, &subject.id, item)
    })
}

fn change_of(subject: Subject, states: States) -> Option<Change> {
    let [before, after] = states(&subject)?;
    Some(Change::new(subject, before, after))
}

/// Visits the change of each table or other item. `None` if the file belongs to no SQLite database.
fn each_item_in_file(
    store: &Store,
    path: &Path,
    states: States,
    visit: impl FnMut(&Store, &Change) -> Result<()>,
) -> Option<Result<()>> {
    let [path, side_files @ ..] = sqlite_family(path);
    let of_file = |path| change_of(Subject::Path(path), states);
    let main = of_file(path.clone()).filter(|main| sqlite_files::is_of_one(store, main))?;
    let mut family = vec![main];
    family.extend(side_files.into_iter().filter_map(of_file));
    Some(each_item_in_family(store, &path, &family, visit))
}

fn each_item_in_family(
    store: &Store,
    path: &Path,
    family: &[Change],
    mut visit: impl FnMut(&Store, &Change) -> Result<()>,
) -> Result<()> {
    let sizes = family
        .iter()
        .flat_map(|file| [&file.before, &file.after])
        .filter_map(State::node);
    let largest = sizes.map(Node::size).max().unwrap_or(0);
    ensure!(
        largest <= LARGEST_FILE_SHOWN,
        "it is larger than {}",
        bytesize::ByteSize(LARGEST_FILE_SHOWN)
    );
    // The caller may be in the middle of reading the store, and the rows have to be put into it.
    let store = Store::open(store.settings())?;
    let family: Vec<&Change> = family.iter().collect();
    let mut changes = sqlite_files::changes_by_table(&Shelf::new(&store), path, &family)?;
    changes.retain(|one| one.kind() == ChangeKind::Modified || !is_the_database(one));
    changes.iter().try_for_each(|change| visit(&store, change))
}

fn is_the_database(change: &Change) -> bool {
    (change.subject.database_item()).is_some_and(|item| item.id == ItemId::of_database())
}

fn diff_item(store: &Store, change: &Change, most_rows: usize) -> Result<ItemDiff> {
    let mut diff = ItemDiff {
        title: change.subject.label("/".as_ref()),
        summary: summary(store, change).unwrap_or_default(),
        ..ItemDiff::default()
    };
    let Some(subject) = change.subject.database_item() else {
        return Ok(diff);
    };
    let old = Item::of(&change.before)?;
    let new = Item::of(&change.after)?;
    if change.after == State::Unread {
        return Ok(diff);
    }
    if !old
        .as_ref()
        .zip(new.as_ref())
        .is_some_and(|(old, new)| old.same_definition(new))
    {
        diff.definitions = Some((sql_of(subject, old.as_ref()), sql_of(subject, new.as_ref())));
    }
    if let Some(pair) = Pair::of(old.as_ref(), new.as_ref()) {
        (diff.tally, diff.rows) = pair.compare(&Shelf::new(store), most_rows)?;
        diff.columns = pair.columns;
    }
    Ok(diff)
}
