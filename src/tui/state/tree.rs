//! One action's changes as a tree, in a flat list: each folder is followed by all that it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::{Action, Change, ChangeKind, Node, Subject};
use crate::recover::browse::{self, IsWanted};
use crate::recover::{self, Cause, Verdict};
use crate::resources::git;
use crate::store::Store;
use crate::text::{diff, visible_path};

/// Lines are counted for small files, and only for a moment.
const COUNTING_TIME: Duration = Duration::from_millis(25);
const LARGEST_COUNTED: u64 = 256 << 10;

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
}

/// How an entry stands against the disk now, from the least to the most pressing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileFlag {
    #[default]
    Unknown,
    Back,
    Stays,
    CanUndo,
    Doubtful,
    Merges,
    Conflict,
    Lost,
}

pub(crate) struct Tree {
    pub action: Action,
    pub entries: Vec<Entry>,
}

impl Entry {
    fn new(name: String, kind: EntryKind, subject: Option<Subject>) -> Self {
        Self {
            name,
            kind,
            subject,
            companions: Vec::new(),
            depth: 0,
            end: 0,
            files: 0,
            bytes: 0,
            lines: None,
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.subject.as_ref()?.file()
    }
}

/// The `.git` that a path is in.
fn git_dir_around(path: &Path) -> Option<&Path> {
    git::is_inside_git_dir(path).then(|| {
        path.ancestors()
            .filter(|above| above.ends_with(".git"))
            .last()
    })?
}

impl Tree {
    pub(crate) fn read(store: &Store, action: Action, is_wanted: IsWanted) -> Result<Self> {
        let moved = browse::renames(store, &action)?;
        let origins: BTreeMap<&PathBuf, &PathBuf> =
            moved.iter().map(|(old, new)| (new, old)).collect();
        let (mut leaves, counting_ends) = (Leaves::default(), Instant::now() + COUNTING_TIME);
        for page in store
            .journal()
            .change_pages(action.id)
            .take_while(|_| is_wanted())
        {
            for change in page?
                .into_iter()
                .filter(|change| change.kind() != ChangeKind::Unchanged)
            {
                let lines = (Instant::now() < counting_ends)
                    .then(|| line_counts(store, &change))
                    .flatten();
                let is_moved = |path: &Path| moved.contains_key(path);
                let origin = change
                    .subject
                    .file()
                    .and_then(|path| origins.get(&path.to_owned()));
                leaves.add(
                    change,
                    &action.project,
                    lines,
                    origin.map(|old| old.as_path()),
                    is_moved,
                );
            }
        }
        let Leaves {
            mut files,
            mut repository,
            outside,
            ..
        } = leaves;
        repository.sort_by_key(|leaf| matches!(leaf.kind, EntryKind::Bundle(_)));
        let mut tree = Self {
            entries: Vec::with_capacity(files.len() + files.len() / 8),
            action,
        };
        let project = tree.action.project.clone();
        let is_inside = |path: &Path| path.starts_with(&project) && path != project;
        let elsewhere: Vec<_> = files
            .extract_if(.., |leaf| !leaf.path().is_some_and(is_inside))
            .collect();
        tree.nest(&mut files.into_iter(), &project, 0);
        let first_elsewhere = tree.entries.len();
        tree.nest(&mut elsewhere.into_iter(), Path::new("/"), 0);
        for entry in tree.entries[first_elsewhere..]
            .iter_mut()
            .filter(|entry| entry.depth == 0)
        {
            let slash = if entry.name.ends_with('/') { "/" } else { "" };
            entry.name = super::homely(entry.path().unwrap_or(&project), store.settings) + slash;
        }
        tree.head("git", repository);
        tree.head("outside the file system", outside);
        Ok(tree)
    }

    /// Takes the leaves that are below `base` from the front of `leaves`, which are in order.
    fn nest(&mut self, leaves: &mut std::vec::IntoIter<Entry>, base: &Path, depth: usize) {
        fn path_of(leaf: &Entry) -> &Path {
            leaf.path().unwrap_or(Path::new(""))
        }
        while let Some(Ok(rest)) = leaves
            .as_slice()
            .first()
            .map(|first| path_of(first).strip_prefix(base))
        {
            let (name, child) = (
                visible_path(rest).into_owned(),
                base.join(rest.iter().next().unwrap_or_default()),
            );
            let group = leaves.as_slice();
            let group = &group[..group
                .partition_point(|leaf| path_of(leaf).starts_with(&child))
                .max(1)];
            let (first, last) = (path_of(&group[0]), path_of(&group[group.len() - 1]));
            // A chain of folders that each hold only the next is one row.
            let shared = first
                .ancestors()
                .skip(1)
                .find(|above| last.starts_with(above) && above.starts_with(&child));
            match shared.filter(|shared| *shared != base).map(Path::to_owned) {
                Some(folder) => {
                    let name = format!(
                        "{}/",
                        visible_path(folder.strip_prefix(base).unwrap_or(&folder))
                    );
                    let entry =
                        Entry::new(name, EntryKind::Folder, Some(Subject::Path(folder.clone())));
                    self.enclose(entry, depth, |tree| tree.nest(leaves, &folder, depth + 1));
                }
                None => {
                    let Some(leaf) = leaves.next() else { return };
                    self.enclose(
                        Entry {
                            name: name + &leaf.name,
                            ..leaf
                        },
                        depth,
                        |_| {},
                    );
                }
            }
        }
    }

    fn head(&mut self, name: &str, leaves: Vec<Entry>) {
        if !leaves.is_empty() {
            let add_all = |tree: &mut Self| {
                leaves
                    .into_iter()
                    .for_each(|leaf| tree.enclose(leaf, 1, |_| {}))
            };
            self.enclose(
                Entry::new(name.to_owned(), EntryKind::Folder, None),
                0,
                add_all,
            );
        }
    }

    /// Adds an entry, and sums up in it whatever `fill` adds below it.
    fn enclose(&mut self, entry: Entry, depth: usize, fill: impl FnOnce(&mut Self)) {
        let at = self.entries.len();
        self.entries.push(Entry { depth, ..entry });
        fill(self);
        let (files, bytes) =
            self.children(at + 1, self.entries.len())
                .fold((0, 0), |(files, bytes), child| {
                    (
                        files + self.entries[child].files,
                        bytes + self.entries[child].bytes,
                    )
                });
        let end = self.entries.len();
        let entry = &mut self.entries[at];
        (entry.end, entry.files, entry.bytes) = (end, entry.files + files, entry.bytes + bytes);
    }

    /// The entry at `first` and its siblings before `end`.
    pub(crate) fn children(&self, first: usize, end: usize) -> impl Iterator<Item = usize> {
        let within = move |at: usize| (at < end).then_some(at);
        std::iter::successors(within(first), move |at| within(self.entries[*at].end))
    }

    /// A flag for each entry. A folder has the most pressing of what it holds.
    pub(crate) fn flags(&self, store: &Store, is_wanted: IsWanted) -> Result<Vec<FileFlag>> {
        let leaves = self
            .entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.kind != EntryKind::Folder);
        let places: BTreeMap<&Subject, usize> = leaves
            .flat_map(|(at, entry)| {
                entry
                    .subject
                    .iter()
                    .chain(&entry.companions)
                    .map(move |subject| (subject, at))
            })
            .collect();
        let mut flags = vec![FileFlag::Unknown; self.entries.len()];
        browse::each_step(store, &self.action, is_wanted, |step| {
            let flag = match step.verdict {
                Verdict::Restore => FileFlag::CanUndo,
                Verdict::Done => FileFlag::Back,
                Verdict::Stays(_) => FileFlag::Stays,
                Verdict::Conflict(conflict) if conflict.cause == Cause::UncertainEnd => {
                    FileFlag::Doubtful
                }
                Verdict::Conflict(conflict) if conflict.merges => FileFlag::Merges,
                Verdict::Conflict(_) => FileFlag::Conflict,
                Verdict::Lost(_) | Verdict::Blocked(_) => FileFlag::Lost,
            };
            let bundle = || {
                places.get(&Subject::Path(
                    git_dir_around(step.subject.file()?)?.to_owned(),
                ))
            };
            places
                .get(&step.subject)
                .or_else(bundle)
                .into_iter()
                .for_each(|at| flags[*at] = flags[*at].max(flag));
        })?;
        for at in (0..flags.len()).rev() {
            flags[at] = self
                .children(at + 1, self.entries[at].end)
                .map(|child| flags[child])
                .fold(flags[at], Ord::max);
        }
        Ok(flags)
    }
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

/// The entries that hold no others. For a path, `name` is as yet only its ending.
#[derive(Default)]
struct Leaves {
    files: Vec<Entry>,
    repository: Vec<Entry>,
    outside: Vec<Entry>,
    has_bundle: BTreeSet<PathBuf>,
}

impl Leaves {
    fn add(
        &mut self,
        change: Change,
        project: &Path,
        lines: Option<(u32, u32)>,
        origin: Option<&Path>,
        is_moved: impl Fn(&Path) -> bool,
    ) {
        let (kind, node) = (change.kind(), change.after.node().or(change.before.node()));
        let (bytes, ending) = (
            node.map_or(0, Node::size),
            if node.is_some_and(Node::is_folder) {
                "/"
            } else {
                ""
            },
        );
        let leaf = |name: &str, kind, subject| Entry {
            files: 1,
            bytes,
            lines,
            ..Entry::new(name.into(), kind, Some(subject))
        };
        let Subject::Path(path) = &change.subject else {
            let label = change.subject.label(project);
            return match (&change.subject, self.repository.first_mut()) {
                (Subject::Pruned(_), Some(bundle)) => {
                    (bundle.files, bundle.bytes) = (bundle.files + 1, bundle.bytes + bytes);
                    bundle.companions.push(change.subject);
                }
                (Subject::Pruned(_), None) => {
                    self.repository.push(leaf(
                        "objects and logs",
                        EntryKind::Bundle(kind),
                        change.subject,
                    ));
                }
                (subject, _) if !subject.is_part_of_a_repository() => {
                    self.outside
                        .push(leaf(&label, EntryKind::Changed(kind), change.subject))
                }
                _ => self.repository.push(leaf(
                    label.trim_start_matches("git "),
                    EntryKind::Changed(kind),
                    change.subject,
                )),
            };
        };
        let git_dir = git_dir_around(path);
        if let Some(bundle) = self
            .files
            .last_mut()
            .filter(|_| git_dir.is_some_and(|it| self.has_bundle.contains(it)))
        {
            (bundle.files, bundle.bytes) = (
                bundle.files + usize::from(ending.is_empty()),
                bundle.bytes + bytes,
            );
            return;
        }
        // A folder with changes inside it is told by those.
        self.files.pop_if(|last| {
            last.name == "/" && last.path().is_some_and(|folder| path.starts_with(folder))
        });
        match (git_dir, origin) {
            (Some(git_dir), _) => {
                self.has_bundle.insert(git_dir.to_owned());
                self.files.push(leaf(
                    "/",
                    EntryKind::Bundle(kind),
                    Subject::Path(git_dir.to_owned()),
                ));
            }
            (_, Some(old)) => {
                let companions = vec![Subject::Path(old.to_owned())];
                self.files.push(Entry {
                    companions,
                    ..leaf("", EntryKind::Renamed, change.subject)
                });
            }
            _ if is_moved(path) => {}
            _ => self
                .files
                .push(leaf(ending, EntryKind::Changed(kind), change.subject)),
        }
    }
}
