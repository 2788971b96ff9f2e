//! The changes of an action or a group as a tree, in a flat list: each folder is followed by all that it holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::leaves::Leaves;
use crate::model::{Action, ChangeKind, Counts, Subject, Worth, raw_path};
use crate::record;
use crate::recover::browse::IsWanted;
use crate::recover::{Net, What};
use crate::resources::sql;
use crate::store::Store;
use crate::text::visible_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    Folder,
    Changed(ChangeKind),
    Renamed,
    /// The inside of a repository, as one row.
    Bundle(ChangeKind),
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub name: String,
    pub kind: EntryKind,
    pub worth: Worth,
    /// `None` for a heading.
    pub subject: Option<Subject>,
    /// What goes with it in an undo: a renamed file's old path, or the objects that were pruned.
    pub companions: Vec<Subject>,
    pub depth: usize,
    /// The place after the last entry that it holds.
    pub end: usize,
    pub files: usize,
    pub bytes: u64,
    /// Added and removed.
    pub lines: Option<(u32, u32)>,
    pub rows: Option<sql::Tally>,
}

/// Whose changes a tree shows.
pub(crate) enum Source {
    Action(Box<Action>),
    Net(Arc<Net>),
}

pub(crate) struct Tree {
    /// What would take all of it back.
    pub what: What,
    pub source: Source,
    pub project: PathBuf,
    pub counts: Counts,
    pub entries: Vec<Entry>,
    /// The only copies are listed apart, so a folder does not stand for all that changed in it.
    pub has_only_copies_apart: bool,
    /// The names of the first few things that others changed while the action was open.
    pub by_others: Vec<String>,
}

impl Entry {
    pub(super) fn new(name: String, kind: EntryKind, subject: Option<Subject>) -> Self {
        Self {
            name,
            kind,
            worth: Worth::Ordinary,
            subject,
            companions: Vec::new(),
            depth: 0,
            end: 0,
            files: 0,
            bytes: 0,
            lines: None,
            rows: None,
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.subject.as_ref()?.file()
    }
}

fn names_by_others(store: &Store, action: &Action) -> Result<Vec<String>> {
    const MOST_NAMED: usize = 20;
    if action.watch.by_others == 0 {
        return Ok(Vec::new());
    }
    let changes = store.journal().changes_by_others(action.id)?;
    let names = changes
        .iter()
        .map(|change| change.subject.label(&action.project));
    Ok(names.take(MOST_NAMED).collect())
}

impl Tree {
    pub(crate) fn of_action(store: &Store, action: Action, is_wanted: IsWanted) -> Result<Self> {
        let moved = record::renames(store, &action)?;
        let mut leaves = Leaves::new(store, &action.project, &moved);
        for page in store
            .journal()
            .change_pages(action.id)
            .take_while(|_| is_wanted())
        {
            page?.iter().for_each(|change| leaves.add(change));
        }
        let tree = Self {
            what: What::Actions(vec![action.id]),
            project: action.project.clone(),
            counts: action.counts,
            source: Source::Action(Box::new(action.clone())),
            entries: Vec::new(),
            has_only_copies_apart: false,
            by_others: names_by_others(store, &action)?,
        };
        Ok(tree.with(leaves, store))
    }

    /// The net change of a prompt or a session.
    pub(crate) fn of_group(store: &Store, what: What, project: PathBuf) -> Result<Self> {
        let net = Net::of(store, what.clone())?;
        let changes: Vec<_> = net.changes.iter().map(|net| net.change.clone()).collect();
        let moved = record::renames_among(&changes);
        let mut leaves = Leaves::new(store, &project, &moved);
        changes.iter().for_each(|change| leaves.add(change));
        let tree = Self {
            what,
            project: project.clone(),
            counts: Counts::of(&changes),
            source: Source::Net(Arc::new(net)),
            entries: Vec::new(),
            has_only_copies_apart: false,
            by_others: Vec::new(),
        };
        Ok(tree.with(leaves, store))
    }

    fn with(mut self, leaves: Leaves, store: &Store) -> Self {
        let Leaves {
            mut files,
            mut repository,
            custom,
            databases,
            ..
        } = leaves;
        repository.sort_by_key(|leaf| matches!(leaf.kind, EntryKind::Bundle(_)));
        self.entries.reserve(files.len() + files.len() / 8);
        let project = self.project.clone();
        let noise = self.take_out(store, &mut files, Worth::Noise);
        let has = |worth| {
            files.iter().any(|leaf| {
                leaf.worth == worth && leaf.name != "/" && leaf.kind != EntryKind::Renamed
            })
        };
        self.has_only_copies_apart = has(Worth::OnlyCopy) && has(Worth::Ordinary);
        if self.has_only_copies_apart {
            let only_copies = self.take_out(store, &mut files, Worth::OnlyCopy);
            self.head("only copies", only_copies);
        }
        let is_inside = |path: &Path| below(&project, path).is_some();
        let elsewhere: Vec<_> = files
            .extract_if(.., |leaf| !leaf.path().is_some_and(is_inside))
            .collect();
        self.nest(&mut files.into_iter(), &project, 0);
        let first_elsewhere = self.entries.len();
        self.nest(&mut elsewhere.into_iter(), Path::new("/"), 0);
        for entry in self.entries[first_elsewhere..]
            .iter_mut()
            .filter(|entry| entry.depth == 0)
        {
            let slash = if entry.name.ends_with('/') { "/" } else { "" };
            entry.name = super::homely(entry.path().unwrap_or(&project), store.settings()) + slash;
        }
        for (name, items) in databases {
            self.head(&name, items);
        }
        self.head("git", repository);
        self.head("outside the file system", custom);
        self.head("logs, caches and build output", noise);
        self
    }

    /// The leaves of one worth, each named by its whole path.
    fn take_out(&self, store: &Store, leaves: &mut Vec<Entry>, worth: Worth) -> Vec<Entry> {
        let mut taken: Vec<_> = leaves.extract_if(.., |leaf| leaf.worth == worth).collect();
        for leaf in &mut taken {
            let label = leaf
                .subject
                .iter()
                .map(|subject| subject.short_label(&self.project, &store.settings().user_home));
            leaf.name = label.chain([leaf.name.clone()]).collect();
        }
        taken
    }

    /// Takes the leaves that are below `base` from the front of `leaves`, which are in order.
    fn nest(&mut self, leaves: &mut std::vec::IntoIter<Entry>, base: &Path, depth: usize) {
        while let Some(first) = leaves.as_slice().first()
            && let Some(rest) = below(base, path_of(first))
        {
            let name = visible_path(rest).into_owned();
            if let Some(folder) = first_folder(leaves.as_slice(), base) {
                let name = format!("{}/", visible_path(below(base, &folder).unwrap_or(&folder)));
                let subject = Subject::Path(folder.clone());
                let entry = Entry::new(name, EntryKind::Folder, Some(subject));
                self.enclose(entry, depth, |tree| tree.nest(leaves, &folder, depth + 1));
            } else if let Some(mut leaf) = leaves.next() {
                leaf.name = name + &leaf.name;
                self.enclose(leaf, depth, |_| {});
            }
        }
    }

    fn head(&mut self, name: &str, leaves: Vec<Entry>) {
        let Some(worth) = leaves.iter().map(|leaf| leaf.worth).min() else {
            return;
        };
        let heading = Entry {
            worth,
            ..Entry::new(name.to_owned(), EntryKind::Folder, None)
        };
        self.enclose(heading, 0, |tree| {
            for leaf in leaves {
                tree.enclose(leaf, 1, |_| {});
            }
        });
    }

    /// Adds an entry, and sums up in it whatever `fill` adds below it.
    fn enclose(&mut self, entry: Entry, depth: usize, fill: impl FnOnce(&mut Self)) {
        let at = self.entries.len();
        self.entries.push(Entry { depth, ..entry });
        fill(self);
        let end = self.entries.len();
        let mut child = at + 1;
        while child < end {
            self.entries[at].files += self.entries[child].files;
            self.entries[at].bytes += self.entries[child].bytes;
            child = self.entries[child].end;
        }
        self.entries[at].end = end;
    }
}

fn path_of(leaf: &Entry) -> &Path {
    leaf.path().unwrap_or(Path::new(""))
}

/// The part of `path` that is below `folder`. It goes by bytes, since parsing each of many paths is slow.
fn below<'p>(folder: &Path, path: &'p Path) -> Option<&'p Path> {
    let folder = raw_path::bytes(folder);
    let rest = raw_path::bytes(path).strip_prefix(folder.strip_suffix(b"/").unwrap_or(folder))?;
    rest.strip_prefix(b"/").map(raw_path::from_bytes)
}

/// The folder that the first of `leaves` is in, unless that is `base`. A chain of folders that each hold only the next
/// counts as one.
fn first_folder(leaves: &[Entry], base: &Path) -> Option<PathBuf> {
    let first = path_of(leaves.first()?);
    let rest = raw_path::bytes(below(base, first)?);
    let child = base.join(raw_path::from_bytes(&rest[..memchr::memchr(b'/', rest)?]));
    let inside = leaves.partition_point(|leaf| below(&child, path_of(leaf)).is_some());
    let last = path_of(leaves[..inside].last()?);
    let mut folders = first.ancestors().skip(1);
    folders
        .find(|folder| last.starts_with(folder))
        .map(Path::to_owned)
}
