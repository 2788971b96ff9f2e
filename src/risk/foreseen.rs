//! The disk as a line will find it: what is there now, and what the line's earlier parts put there.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::marked::{self, SOME};
use super::{on_disk, paths};
use crate::disk;

pub(super) struct Entry {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    /// Something else, or something that the line has yet to make.
    Other,
}

pub(super) struct ForeseenDisk {
    /// The time allowed for listing folders, and how much of it is gone.
    time: Option<Duration>,
    spent: Duration,
    /// Paths that the line may have made by now, and those among them whose content it sets.
    made: BTreeSet<String>,
    filled: BTreeSet<String>,
    removed: BTreeSet<String>,
    /// Those three are kept with links resolved, so that any name for a folder finds them.
    real_folders: RefCell<BTreeMap<String, String>>,
}

impl ForeseenDisk {
    pub(super) fn new(time: Option<Duration>) -> Self {
        Self {
            time,
            spent: Duration::ZERO,
            made: BTreeSet::new(),
            filled: BTreeSet::new(),
            removed: BTreeSet::new(),
            real_folders: RefCell::default(),
        }
    }

    /// A folder's path with links resolved, as far as it exists.
    fn real_folder(&self, folder: &str) -> String {
        if let Some(known) = self.real_folders.borrow().get(folder) {
            return known.clone();
        }
        let path = marked::to_path(folder);
        let found = path.ancestors().find_map(|above| {
            Some(
                above
                    .canonicalize()
                    .ok()?
                    .join(path.strip_prefix(above).ok()?),
            )
        });
        let resolved = paths::tidy(&marked::from_path(found.unwrap_or(path)));
        self.real_folders
            .borrow_mut()
            .insert(folder.to_owned(), resolved.clone());
        resolved
    }

    /// The entry that a path names, and what it leads to if it is a link.
    pub(super) fn places(&self, path: &str) -> impl Iterator<Item = String> + use<> {
        let entry = paths::tidy(&paths::below(
            &self.real_folder(paths::folder_of(path)),
            paths::base_name(path),
        ));
        let leads_to = marked::to_path(&entry)
            .is_symlink()
            .then(|| self.real_folder(&entry));
        [entry].into_iter().chain(leads_to)
    }

    /// Notes that a path may come to exist, or get new entries whose names are noted too.
    pub(crate) fn note_made(&mut self, path: &str) {
        let places = self.places(path);
        self.made.extend(places);
    }

    /// Notes that anything may come to be at and below a path.
    pub(crate) fn note_filled(&mut self, path: &str) {
        let places = self.places(path);
        self.filled.extend(places);
        self.note_made(path);
    }

    /// Whether the line may have changed what is at or below `path`, by writing to it or above it.
    pub(super) fn is_rewritten(&self, path: &str) -> bool {
        self.is_at_or_below(path, &self.filled)
    }

    pub(super) fn note_removed(&mut self, path: &str) {
        let entry = self.places(path).next();
        self.removed.extend(entry);
    }

    pub(super) fn may_be_gone(&self, path: &str) -> bool {
        self.is_at_or_below(path, &self.removed) || self.is_rewritten(path)
    }

    fn is_at_or_below(&self, path: &str, tops: &BTreeSet<String>) -> bool {
        !tops.is_empty()
            && self.places(path).any(|place| {
                let mut above = place.match_indices('/').map(|(at, _)| &place[..at.max(1)]);
                tops.contains(&place) || above.any(|folder| tops.contains(folder))
            })
    }

    /// Runs `work` on the clock for listing. It is told when its time is up.
    pub(super) fn timed<T>(&mut self, work: impl FnOnce(&Self, &dyn Fn() -> bool) -> T) -> T {
        let start = Instant::now();
        let left = self.time.map(|time| time - self.spent);
        let result = work(self, &|| left.is_some_and(|left| start.elapsed() >= left));
        self.spent += start.elapsed().min(left.unwrap_or(Duration::MAX));
        result
    }

    pub(super) fn time_spent(&self) -> Duration {
        self.spent
    }

    /// The entries of a folder in order, or `None` if time is up. One with an unknown name stands
    /// for whatever the line puts there.
    pub(super) fn list(&self, folder: &str, is_late: &dyn Fn() -> bool) -> Option<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in disk::entries_in(&marked::to_path(folder)) {
            if is_late() {
                return None;
            }
            let kind = match entry.file_type() {
                Ok(kind) if kind.is_file() => Kind::File,
                Ok(kind) if kind.is_dir() => Kind::Folder,
                Ok(kind) if kind.is_symlink() => Kind::Link,
                _ => Kind::Other,
            };
            entries.push(Entry {
                name: marked::from_path(entry.file_name()),
                kind,
            });
        }
        let foreseen = self.names_to_come(folder).into_iter();
        entries.extend(foreseen.map(|name| Entry {
            name,
            kind: Kind::Other,
        }));
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        entries.dedup_by(|later, first| later.name == first.name);
        Some(entries)
    }

    /// The names that the line may have put in a folder by now.
    fn names_to_come(&self, folder: &str) -> Vec<String> {
        if self.made.is_empty() {
            return Vec::new();
        }
        let prefix = paths::below(&self.real_folder(folder), "");
        let below = self
            .made
            .range(prefix.clone()..)
            .map_while(|path| path.strip_prefix(&prefix));
        let names = below.filter_map(|rest| rest.split('/').next());
        let mut names: Vec<String> = names
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        if self.is_rewritten(folder) && !marked::to_path(folder).is_file() {
            names.push(SOME.into());
        }
        names
    }

    pub(super) fn may_exist(&self, path: &str) -> bool {
        on_disk::exists(path)
            || self.places(path).any(|place| self.made.contains(&place))
            || self.is_rewritten(path)
    }
}
