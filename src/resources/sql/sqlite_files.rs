//! A SQLite database is saved and restored as files. Where that will not do, its versions are read as tables.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::capture::between;
use super::engine::{self, Access};
use super::image::{Image, Scope};
use super::merge::Missing;
use super::steps::{self, Planner};
use super::table::shelf::Shelf;
use crate::disk;
use crate::model::{
    Change, ChangeKind, Choice, Database, Engine, Link, Node, Place, State, Step, Subject, Verdict,
    chains, sort_links, sqlite_family,
};
use crate::resources::Judge;
use crate::store::Store;
use crate::store::content::Damaged;

/// The place in a database's family of the file that any reader writes, and that SQLite makes again by itself.
const SHARED_MEMORY: usize = 2;
const SMALLEST_PAGE: u64 = 512;
/// For a larger file, whether it merges is not worked out until a merge is asked for.
const TRIED_BYTES: u64 = 64 << 20;

/// Whether a change is to a SQLite database's main file.
pub(super) fn is_of_one(store: &Store, change: &Change) -> bool {
    is_database(store, &change.before) || is_database(store, &change.after)
}

fn is_database(store: &Store, state: &State) -> bool {
    let has_pages = |node: &&Node| {
        node.is_file() && node.size() > 0 && node.size().is_multiple_of(SMALLEST_PAGE)
    };
    let is_sqlite = |node| store.contents().is_sqlite(node).unwrap_or(false);
    state.node().filter(has_pages).is_some_and(is_sqlite)
}

fn database_at(path: &Path) -> Database {
    Database {
        engine: Engine::Sqlite,
        place: Place::File(path.to_owned()),
        name: path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
    }
}

/// Whether a change is to the content of a database that is still there, or to that of a log.
pub(super) fn may_alter_rows(store: &Store, change: &Change) -> bool {
    let (Some(path), Some(new)) = (change.subject.file(), change.after.node()) else {
        return false;
    };
    let is_as_it_was = change.before.node().is_some_and(|old| old.same_body(new));
    !is_as_it_was && (is_log(path) || is_database(store, &change.before))
}

fn is_log(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"-wal")
}

/// One of the two states of a change.
type Side = fn(&Change) -> &State;

fn files_on<'c>(family: &[&'c Change], side: Side) -> Vec<(&'c Path, &'c State)> {
    let file = |change: &&'c Change| Some((change.subject.file()?, side(change)));
    family.iter().filter_map(file).collect()
}

/// Reads a copy of a saved version. `files` are the states of the database and of those side files that are known.
/// The default stands for a database that was not there.
fn read_copy<T: Default>(
    store: &Store,
    files: &[(&Path, &State)],
    read: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let folder = tempfile::Builder::new()
        .prefix(disk::TEMP_PREFIX)
        .tempdir_in(store.dir())?;
    let copies = sqlite_family(&folder.path().join("copy"));
    for (path, state) in files {
        let place = sqlite_family(path).iter().position(|member| member == path);
        if let Some((node, at)) = state.node().zip(place.filter(|at| *at != SHARED_MEMORY)) {
            copy(store, path, node, &File::create_new(&copies[at])?)?;
        }
    }
    if !copies[0].exists() {
        return Ok(T::default());
    }
    read(&copies[0])
}

fn image_of(shelf: &Shelf, files: &[(&Path, &State)]) -> Result<Image> {
    read_copy(shelf.store(), files, |copy| {
        let mut session = engine::open_sqlite(copy, Access::Write)?;
        Image::take(session.as_mut(), shelf, &Image::default(), &Scope::ALL)
    })
}

/// How many rows each table has on one side of an action's changes to the files of one database.
pub(super) fn row_counts(
    store: &Store,
    family: &[&Change],
    side: Side,
) -> Result<BTreeMap<String, u64>> {
    read_copy(store, &files_on(family, side), engine::row_counts)
}

/// From the store, or from the file itself if that is where the version is.
fn copy(store: &Store, path: &Path, node: &Node, mut to: &File) -> Result<()> {
    if let Some(object) = store.contents().object_of(node)? {
        object.copy_to(to, disk::Zeros::Written)?;
        return Ok(());
    }
    let (mut file, found) = disk::open_file(rustix::fs::CWD, path.as_os_str())?;
    anyhow::ensure!(found.stamp == node.stamp, Damaged);
    std::io::copy(&mut file, &mut to)?;
    Ok(())
}

/// What changed in the tables, given one action's changes to the files of one database.
pub(super) fn changes_by_table(
    shelf: &Shelf,
    path: &Path,
    family: &[&Change],
) -> Result<Vec<Change>> {
    let before = image_of(shelf, &files_on(family, |change| &change.before))?;
    let after = image_of(shelf, &files_on(family, |change| &change.after))?;
    shelf.commit()?;
    Ok(between(shelf, &database_at(path), &before, Some(after)))
}

/// The links of each database that was there before its oldest change, by the path of its main file.
fn families<'a>(store: &Store, links: &'a [Link]) -> BTreeMap<PathBuf, Vec<&'a Link>> {
    // A database is always recorded with its side files.
    let logs = links.iter().filter_map(|link| link.change.subject.file());
    let logs = logs.filter(|path| is_log(path));
    let mains: BTreeSet<PathBuf> = logs.map(|log| sqlite_family(log)[0].clone()).collect();
    let links_of = |path: &PathBuf| {
        let subject = Subject::Path(path.clone());
        let start = links.partition_point(|link| link.change.subject < subject);
        links[start..]
            .iter()
            .take_while(move |link| link.change.subject == subject)
    };
    let was_a_database = |path: &PathBuf| {
        links_of(path)
            .last()
            .is_some_and(|oldest| is_database(store, &oldest.change.before))
    };
    let family = |path: PathBuf| {
        let members = sqlite_family(&path).iter().flat_map(links_of).collect();
        (path, members)
    };
    mains
        .into_iter()
        .filter(was_a_database)
        .map(family)
        .collect()
}

fn table_links(shelf: &Shelf, path: &Path, family: &[&Link]) -> Result<Vec<Link>> {
    let of_main_file = (family.iter()).filter(|link| link.change.subject.file() == Some(path));
    let mut links = Vec::new();
    for action in of_main_file.map(|link| link.action) {
        let own = family.iter().filter(|link| link.action == action);
        let files: Vec<&Change> = own.map(|link| &link.change).collect();
        let changed = files
            .iter()
            .filter(|file| file.kind() != ChangeKind::Unchanged);
        let origin = changed
            .map(|file| file.origin)
            .find(|origin| !origin.is_certain());
        let origin = origin.unwrap_or(files[0].origin);
        let changes = changes_by_table(shelf, path, &files)
            .with_context(|| format!("cannot read the tables of {}", database_at(path).name))?;
        links.extend(
            changes
                .into_iter()
                .map(|change| Link::new(action, Change { origin, ..change })),
        );
    }
    sort_links(&mut links);
    Ok(links)
}

/// The changes that `links` make to SQLite files, as changes of their tables.
pub(super) fn by_table(shelf: &Shelf, links: &[Link]) -> Result<Vec<Link>> {
    let mut all = Vec::new();
    for (path, family) in families(shelf.store(), links) {
        all.extend(table_links(shelf, &path, &family)?);
    }
    Ok(all)
}

/// Takes out of `links` each database whose files are in conflict, and gives its steps: for its tables if a merge is
/// chosen, and otherwise for its files, which then say whether one would be clean.
pub(super) fn plan(judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut taken = BTreeSet::new();
    for (path, family) in families(judge.store(), links) {
        if let Some(own) = plan_one(judge, &path, &family)? {
            steps.extend(own);
            taken.extend(sqlite_family(&path).map(Subject::Path));
        }
    }
    if !taken.is_empty() {
        links.retain(|link| !taken.contains(&link.change.subject));
    }
    Ok(steps)
}

fn plan_one(judge: &dyn Judge, path: &Path, family: &[&Link]) -> Result<Option<Vec<Step>>> {
    let mut links: Vec<Link> = family.iter().copied().cloned().collect();
    sort_links(&mut links);
    let mut files = judge.steps(&links)?;
    let wants_a_merge =
        (files.iter()).any(|step| judge.choice_for(&step.subject, true) == Some(Choice::Merge));
    let is_open = || !disk::OpenFiles::now().users_of(path).is_empty();
    let main = files.iter().find(|step| step.subject.file() == Some(path));
    let Some(size) = main.and_then(|step| step.now.node()).map(Node::size) else {
        return Ok(None);
    };
    if !(files.iter().any(is_real_conflict) || wants_a_merge && is_open()) {
        return Ok(None);
    }
    let mut merges = true;
    if wants_a_merge || size <= TRIED_BYTES {
        let tables = table_steps(judge, path, family, (!wants_a_merge).then_some(&files));
        let tables = tables.unwrap_or_default();
        let is_possible =
            |step: &Step| !matches!(step.verdict, Verdict::Lost(_) | Verdict::Blocked(_));
        let can_be_merged = !tables.is_empty() && tables.iter().all(is_possible);
        if wants_a_merge && can_be_merged {
            return Ok(Some(tables));
        }
        let is_clean = |step: &Step| step.conflict().is_none_or(|one| one.merges);
        merges = can_be_merged && tables.iter().all(is_clean);
        if wants_a_merge {
            // To open the database may have changed its side files.
            files = judge.steps(&links)?;
        }
    }
    for step in &mut files {
        if let Verdict::Conflict(conflict) = &mut step.verdict {
            conflict.merges = merges;
        }
    }
    Ok(Some(files))
}

/// Any reader changes the shared memory file, and makes an empty log.
fn is_real_conflict(step: &Step) -> bool {
    let is_empty = |state: &State| state.node().is_none_or(|node| node.size() == 0);
    let is_shared_memory =
        (step.subject.file()).is_some_and(|path| sqlite_family(path)[SHARED_MEMORY] == path);
    step.conflict().is_some()
        && !is_shared_memory
        && !(is_empty(&step.now) && is_empty(&step.target))
}

/// With `files`, the present is read from a copy of them, so that their own steps still hold afterwards.
fn table_steps(
    judge: &dyn Judge,
    path: &Path,
    family: &[&Link],
    files: Option<&Vec<Step>>,
) -> Result<Vec<Step>> {
    let store = Store::open(judge.store().settings())?;
    let shelf = Shelf::new(&store);
    let links = table_links(&shelf, path, family)?;
    let choose = |subject: &Subject, merges: bool| {
        (judge.choice_for(subject, merges)).or(merges.then_some(Choice::Merge))
    };
    let Some(files) = files else {
        return steps::plan(judge, &links, &choose);
    };
    let present: Vec<_> = files
        .iter()
        .filter_map(|step| Some((step.subject.file()?, &step.now)))
        .collect();
    let planner = Planner {
        shelf: &shelf,
        database: &database_at(path),
        choose: &choose,
        missing: Missing::WasRemovedLater,
    };
    planner.steps(
        &image_of(&shelf, &present)?.items,
        &chains(&links).collect::<Vec<_>>(),
    )
}
