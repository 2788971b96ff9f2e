//! The entries of a tree that hold no others: one for each change that is worth a row.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Entry, EntryKind};
use crate::model::{Change, ChangeKind, DatabaseItem, ItemKind, Node, Subject};
use crate::record::Renames;
use crate::recover;
use crate::resources::{git, sql};
use crate::store::Store;
use crate::text::{diff, visible};

/// Lines are counted for small files, and only for a moment.
const COUNTING_TIME: Duration = Duration::from_millis(25);
const LARGEST_COUNTED: u64 = 256 << 10;

/// For a path, an entry's `name` is as yet only its ending.
pub(super) struct Leaves<'a> {
    pub files: Vec<Entry>,
    pub repository: Vec<Entry>,
    pub custom: Vec<Entry>,
    /// The items of each database, by its heading.
    pub databases: BTreeMap<String, Vec<Entry>>,
    store: &'a Store<'a>,
    project: &'a Path,
    moved: &'a Renames,
    /// For each new path, the old one.
    origins: BTreeMap<&'a Path, &'a Path>,
    has_bundle: BTreeSet<PathBuf>,
    counting_ends: Instant,
}

impl<'a> Leaves<'a> {
    pub(super) fn new(store: &'a Store<'a>, project: &'a Path, moved: &'a Renames) -> Self {
        Self {
            files: Vec::new(),
            repository: Vec::new(),
            custom: Vec::new(),
            databases: BTreeMap::new(),
            store,
            project,
            moved,
            origins: moved
                .iter()
                .map(|(old, new)| (new.as_path(), old.as_path()))
                .collect(),
            has_bundle: BTreeSet::new(),
            counting_ends: Instant::now() + COUNTING_TIME,
        }
    }

    /// Changes have to come in the order of their subjects.
    pub(super) fn add(&mut self, change: &Change) {
        let node = change.after.node().or(change.before.node());
        let name = if node.is_some_and(Node::is_folder) {
            "/"
        } else {
            ""
        };
        let has_time = Instant::now() < self.counting_ends;
        let leaf = Entry {
            files: 1,
            worth: change.worth,
            bytes: node.map_or(0, Node::size),
            lines: has_time.then(|| line_counts(self.store, change)).flatten(),
            ..Entry::new(
                name.to_owned(),
                EntryKind::Changed(change.kind()),
                Some(change.subject.clone()),
            )
        };
        match &change.subject {
            _ if change.kind() == ChangeKind::Unchanged => {}
            Subject::Path(path) => self.add_file(path, change.kind(), leaf),
            Subject::Pruned(_) => self.add_pruned(change.kind(), leaf),
            Subject::Database(item) => self.add_item(item, change, leaf),
            subject => {
                let label = subject.label(self.project);
                if subject.is_part_of_a_repository() {
                    let name = label.trim_start_matches("git ").to_owned();
                    self.repository.push(Entry { name, ..leaf });
                } else {
                    self.custom.push(Entry {
                        name: label,
                        ..leaf
                    });
                }
            }
        }
    }

    fn add_item(&mut self, item: &DatabaseItem, change: &Change, leaf: Entry) {
        let DatabaseItem { database, id } = item;
        let name = match id.kind {
            ItemKind::Table => id.to_string(),
            ItemKind::Database => "the database itself".to_owned(),
            kind => format!("{kind} {id}"),
        };
        let heading = visible(&format!("database {}", database.name)).into_owned();
        self.databases.entry(heading).or_default().push(Entry {
            name: visible(&name).into_owned(),
            rows: sql::tally(self.store, change),
            ..leaf
        });
    }

    fn add_pruned(&mut self, kind: ChangeKind, leaf: Entry) {
        match self.repository.first_mut() {
            Some(bundle) => {
                bundle.files += 1;
                bundle.bytes += leaf.bytes;
                bundle.companions.extend(leaf.subject);
            }
            None => self.repository.push(Entry {
                name: "objects and logs".to_owned(),
                kind: EntryKind::Bundle(kind),
                ..leaf
            }),
        }
    }

    fn add_file(&mut self, path: &Path, kind: ChangeKind, mut leaf: Entry) {
        let git_dir = git_dir_around(path);
        if git_dir.is_some_and(|git_dir| self.has_bundle.contains(git_dir))
            && let Some(bundle) = self.files.last_mut()
        {
            bundle.files += usize::from(leaf.name.is_empty());
            bundle.bytes += leaf.bytes;
            return;
        }
        // A folder with changes inside it is told by those.
        self.files.pop_if(|last| {
            last.name == "/" && last.path().is_some_and(|folder| path.starts_with(folder))
        });
        if let Some(git_dir) = git_dir {
            self.has_bundle.insert(git_dir.to_owned());
            leaf.name = "/".to_owned();
            leaf.kind = EntryKind::Bundle(kind);
            leaf.subject = Some(Subject::Path(git_dir.to_owned()));
        } else if let Some(old) = self.origins.get(path) {
            leaf.kind = EntryKind::Renamed;
            leaf.companions.push(Subject::Path(old.to_path_buf()));
        } else if self.moved.contains_key(path) {
            return;
        }
        self.files.push(leaf);
    }
}

/// The `.git` that a path is in.
pub(super) fn git_dir_around(path: &Path) -> Option<&Path> {
    git::is_inside_git_dir(path).then(|| {
        path.ancestors()
            .filter(|above| above.ends_with(".git"))
            .last()
    })?
}

fn line_counts(store: &Store, change: &Change) -> Option<(u32, u32)> {
    let text = |state: &crate::model::State| {
        let is_small = state
            .node()
            .is_some_and(|node| node.is_file() && node.size() <= LARGEST_COUNTED);
        let content = is_small.then(|| recover::content(store, &change.subject, state))?;
        content
            .bytes()
            .filter(|bytes| diff::is_text(bytes))
            .map(<[u8]>::to_vec)
    };
    (change.kind() == ChangeKind::Modified).then_some(())?;
    let (added, removed) = diff::line_counts(&text(&change.before)?, &text(&change.after)?);
    (added + removed > 0).then_some((added as u32, removed as u32))
}
