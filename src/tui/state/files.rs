//! The files pane: a tree, with what is folded and what is marked.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Cursor, Entry, EntryKind, FileFlag, Tree};
use crate::model::{Noise, Subject, Worth};
use crate::recover::{Lines, Request};

pub(crate) struct Files {
    pub tree: Arc<Tree>,
    /// Empty until the disk has been looked at.
    pub flags: Vec<FileFlag>,
    /// The entries that are not folded away.
    pub rows: Vec<usize>,
    pub cursor: Cursor,
    pub folded: BTreeSet<usize>,
    /// For each entry. A folder is marked through what it holds.
    marks: Vec<bool>,
    /// The marked hunks of each file, by their lines as the action left it.
    hunks: BTreeMap<PathBuf, Vec<Range<usize>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marking {
    Selected,
    All,
}

impl Files {
    pub(crate) fn new(tree: Tree) -> Self {
        let marks = vec![false; tree.entries.len()];

        let mut files = Self {
            tree: Arc::new(tree),
            flags: Vec::new(),
            rows: Vec::new(),
            cursor: Cursor::default(),
            folded: BTreeSet::new(),
            marks,
            hunks: BTreeMap::new(),
        };
        files.select(files.leaf_from(0).unwrap_or(0));
        files
    }

    /// Takes over the place, folds and marks from an earlier tree of the same action.
    pub(crate) fn carry_over(&mut self, earlier: &Self) {
        let tree = self.tree.clone();
        let named = |entry: &Entry| {
            (
                entry.subject.clone(),
                entry.subject.is_none().then(|| entry.name.clone()),
            )
        };
        let places: BTreeMap<_, _> = tree.entries.iter().map(named).zip(0..).collect();
        let now_at = |at: usize| places.get(&named(&earlier.tree.entries[at])).copied();
        self.folded = earlier.folded.iter().copied().filter_map(now_at).collect();
        (0..earlier.marks.len())
            .filter(|at| earlier.marks[*at])
            .filter_map(now_at)
            .for_each(|at| self.marks[at] = true);
        self.cursor = earlier.cursor;
        self.hunks.clone_from(&earlier.hunks);
        self.select(earlier.at().and_then(now_at).unwrap_or(0));
    }

    pub(crate) fn at(&self) -> Option<usize> {
        self.rows.get(self.cursor.at).copied()
    }

    /// The selected file, or the first in the selected folder.
    pub(crate) fn leaf(&self) -> Option<&Entry> {
        self.tree.entries.get(self.leaf_from(self.at()?)?)
    }

    fn is_leaf(&self, at: &usize) -> bool {
        self.tree.entries[*at].kind != EntryKind::Folder
    }

    fn leaf_from(&self, at: usize) -> Option<usize> {
        (at..self.marks.len()).find(|at| self.is_leaf(at))
    }

    /// Unfolds whatever hides it.
    pub(crate) fn select(&mut self, entry: usize) {
        let entries = &self.tree.entries;
        self.folded
            .retain(|folder| !(folder + 1..entries[*folder].end).contains(&entry));
        let next = |at: &usize| {
            Some(if self.folded.contains(at) {
                entries.get(*at)?.end
            } else {
                at + 1
            })
        };
        self.rows = std::iter::successors(Some(0), next)
            .take_while(|at| *at < entries.len())
            .collect();
        self.cursor.at = self.rows.partition_point(|row| *row < entry);
    }

    /// Gives whether there was another file that way.
    pub(crate) fn step_to_file(&mut self, direction: isize) -> bool {
        let next = self.at().and_then(|at| match direction {
            1 => self.leaf_from(self.leaf_from(at)? + 1),
            _ => (0..at).rfind(|at| self.is_leaf(at)),
        });
        next.map(|entry| self.select(entry)).is_some()
    }

    /// Noise stays in sight where there is nothing else.
    pub(crate) fn set_noise(&mut self, noise: Noise) {
        let heading = self
            .tree
            .entries
            .iter()
            .position(|entry| entry.worth == Worth::Noise);
        let Some((heading, at)) = heading.filter(|heading| *heading > 0).zip(self.at()) else {
            return;
        };
        match noise {
            Noise::Folded => self.folded.insert(heading),
            Noise::Shown => self.folded.remove(&heading),
        };
        self.select(at.min(heading));
    }

    /// Gives whether a folder was selected.
    pub(crate) fn toggle_fold(&mut self) -> bool {
        let Some(folder) = self.at().filter(|at| !self.is_leaf(at)) else {
            return false;
        };
        if !self.folded.remove(&folder) {
            self.folded.insert(folder);
        }
        self.select(folder);
        true
    }

    /// Of the files at and below this entry: how many are marked, and how many are not.
    pub(crate) fn marks_in(&self, at: usize) -> (usize, usize) {
        self.count_marks(at..self.tree.entries[at].end)
    }

    fn count_marks(&self, range: Range<usize>) -> (usize, usize) {
        match self.marks[range.clone()]
            .iter()
            .filter(|mark| **mark)
            .count()
        {
            0 => (0, range.len()),
            marked => (marked, range.filter(|at| self.is_leaf(at)).count() - marked),
        }
    }

    pub(crate) fn marked(&self) -> usize {
        self.marks.iter().filter(|mark| **mark).count()
    }

    /// Marks the selected entry, or the whole tree; or unmarks it, if all of it is marked.
    pub(crate) fn toggle_marks(&mut self, marking: Marking) {
        let Some(at) = self.at() else { return };
        let range = if marking == Marking::All {
            0..self.marks.len()
        } else {
            at..self.tree.entries[at].end
        };
        let (_, unmarked) = self.count_marks(range.clone());
        range.for_each(|at| self.marks[at] = unmarked > 0 && self.is_leaf(&at));
    }

    pub(crate) fn toggle_hunk(&mut self, path: &Path, lines: Range<usize>) {
        let marked = self.hunks.entry(path.to_owned()).or_default();
        match marked.iter().position(|other| *other == lines) {
            Some(at) => drop(marked.remove(at)),
            None => marked.push(lines),
        }
        self.hunks.retain(|_, marked| !marked.is_empty());
    }

    pub(crate) fn hunks_marked_in(&self, entry: &Entry) -> &[Range<usize>] {
        entry
            .path()
            .and_then(|path| self.hunks.get(path))
            .map_or(&[], Vec::as_slice)
    }

    /// Files and hunks together.
    pub(crate) fn all_marked(&self) -> usize {
        self.marked() + self.hunks.values().map(Vec::len).sum::<usize>()
    }

    pub(crate) fn clear_marks(&mut self) {
        self.marks.fill(false);
        self.hunks.clear();
    }

    /// Limits a request to what is marked.
    pub(crate) fn limit(&self, request: &mut Request) {
        self.limit_to_files(request);
        for (path, lines) in &self.hunks {
            if !request.paths.iter().any(|whole| path.starts_with(whole)) {
                request.paths.push(path.clone());
                request
                    .lines
                    .insert(path.clone(), Lines::AsLeft(lines.clone()));
            }
        }
    }

    fn limit_to_files(&self, request: &mut Request) {
        let mut taken_to = 0;
        for (at, entry) in self.tree.entries.iter().enumerate() {
            let stands_for_all = self.is_leaf(&at) || !self.tree.has_only_copies_apart;
            let is_whole = at >= taken_to
                && entry.subject.is_some()
                && stands_for_all
                && self.marks_in(at).1 == 0;
            taken_to = if is_whole { entry.end } else { taken_to };
            let companions = entry.companions.iter().filter(|_| self.marks[at]);
            for subject in entry.subject.iter().filter(|_| is_whole).chain(companions) {
                match subject {
                    Subject::Path(path) => request.paths.push(path.clone()),
                    other => request.subjects.push(other.clone()),
                }
            }
        }
    }
}
