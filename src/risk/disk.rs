//! The disk as a line will find it: what is there now, and what the line's earlier parts put there.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use super::text::{self, SOME, STAR};

/// A glob or a search with more matches than this stands for its whole folder.
pub(super) const MAX_MATCHES: usize = 20_000;
/// Scripts and lists that are longer than this are not read.
const MAX_READ: u64 = 256 << 10;

const SYSTEM_FOLDERS: &[&str] = &[
    "/Applications",
    "/Library",
    "/System",
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/nix",
    "/opt/homebrew",
    "/private/etc",
    "/proc",
    "/run",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache",
    "/var/lib",
    "/var/log",
];
const SHARED_FOLDERS: &[&str] = &[
    "/",
    "/Users",
    "/Volumes",
    "/home",
    "/media",
    "/mnt",
    "/opt",
    "/private",
    "/private/tmp",
    "/srv",
    "/tmp",
    "/var",
    "/var/folders",
    "/var/tmp",
];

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

pub(super) struct Disk {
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

pub(super) fn exists(path: &str) -> bool {
    text::to_path(path).symlink_metadata().is_ok()
}

pub(super) fn is_folder(path: &str) -> bool {
    text::to_path(path).is_dir()
}

pub(super) fn real(path: &str) -> Option<String> {
    text::to_path(path).canonicalize().ok().map(text::from_path)
}

pub(super) fn is_system(path: &str) -> bool {
    SYSTEM_FOLDERS
        .iter()
        .any(|folder| text::within(path, folder).is_some())
}

/// A folder that holds many unrelated things.
pub(super) fn is_shared(path: &str) -> bool {
    SHARED_FOLDERS.contains(&path) || SYSTEM_FOLDERS.contains(&path)
}

/// Opens a regular file. A FIFO or a device would block, or lose what is read.
pub(super) fn open(path: &str) -> Option<File> {
    let path = Some(text::to_path(path)).filter(|path| path.is_file())?;
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
        .ok()
}

/// The content of a small regular file.
pub(super) fn read(path: &str) -> Option<String> {
    let file =
        open(path).filter(|file| file.metadata().is_ok_and(|found| found.len() <= MAX_READ))?;
    let mut bytes = Vec::new();
    file.take(MAX_READ).read_to_end(&mut bytes).ok()?;
    Some(text::from_bytes(
        bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes),
    ))
}

/// The nearest folder at or above `folder` that holds an entry called `name`.
pub(super) fn folder_holding(folder: &str, name: &str) -> Option<String> {
    let start = text::to_path(&real(folder).unwrap_or_else(|| text::tidy(folder)));
    start
        .ancestors()
        .find(|above| above.join(name).exists())
        .map(text::from_path)
}

impl Disk {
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
        let path = text::to_path(folder);
        let found = path.ancestors().find_map(|above| {
            Some(
                above
                    .canonicalize()
                    .ok()?
                    .join(path.strip_prefix(above).ok()?),
            )
        });
        let resolved = text::tidy(&text::from_path(found.unwrap_or(path)));
        self.real_folders
            .borrow_mut()
            .insert(folder.to_owned(), resolved.clone());
        resolved
    }

    /// The entry that a path names, and what it leads to if it is a link.
    pub(super) fn places(&self, path: &str) -> impl Iterator<Item = String> + use<> {
        let entry = text::tidy(&text::below(
            &self.real_folder(text::folder_of(path)),
            text::base_name(path),
        ));
        let leads_to = text::to_path(&entry)
            .is_symlink()
            .then(|| self.real_folder(&entry));
        [entry].into_iter().chain(leads_to)
    }

    pub(super) fn note_made(&mut self, path: &str, filled: bool) {
        for place in self.places(path) {
            if filled {
                self.filled.insert(place.clone());
            }
            self.made.insert(place);
        }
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
        let (start, left) = (Instant::now(), self.time.map(|time| time - self.spent));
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
        for entry in fs::read_dir(text::to_path(folder))
            .into_iter()
            .flatten()
            .flatten()
        {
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
                name: text::from_path(entry.file_name()),
                kind,
            });
        }
        if self.is_rewritten(folder) && !text::to_path(folder).is_file() {
            entries.push(Entry {
                name: SOME.into(),
                kind: Kind::Other,
            });
        }
        let place = if self.made.is_empty() {
            String::new()
        } else {
            self.real_folder(folder)
        };
        let prefix = text::below(&place, "");
        let made = self
            .made
            .range(prefix.clone()..)
            .map_while(|path| path.strip_prefix(&prefix));
        let names = made
            .filter_map(|rest| rest.split('/').next())
            .filter(|name| !name.is_empty());
        entries.extend(names.map(|name| Entry {
            name: name.to_owned(),
            kind: Kind::Other,
        }));
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        entries.dedup_by(|later, first| later.name == first.name);
        Some(entries)
    }

    /// What a pattern matches under any of the shells' options: with dot files, in either case, and
    /// with `**` entering folders. Where a folder cannot be listed, the match has an unknown part.
    pub(super) fn glob(&mut self, cwd: &str, pattern: &str) -> Vec<String> {
        self.timed(|disk, is_late| {
            let mut found = vec![String::new()];
            let mut parts = pattern.split_inclusive('/').peekable();
            while let Some(part) = parts.next() {
                let mut next = Vec::new();
                for prefix in &found {
                    if !part.contains(text::is_wildcard) || !text::is_known(prefix) {
                        next.push(format!(
                            "{prefix}{}",
                            part.replace(text::is_wildcard, &SOME.to_string())
                        ));
                        continue;
                    }
                    let before = next.len();
                    if disk
                        .matches(cwd, prefix, part, is_late, &mut next)
                        .is_none()
                    {
                        next.truncate(before);
                        next.push(format!(
                            "{prefix}{SOME}{}",
                            &part[part.trim_end_matches('/').len()..]
                        ));
                    }
                }
                if parts.peek().is_none() && !part.contains(text::is_wildcard) {
                    next.retain(|path| {
                        !text::is_known(path) || disk.may_exist(&text::join(cwd, path))
                    });
                }
                found = next;
            }
            found
        })
    }

    pub(super) fn may_exist(&self, path: &str) -> bool {
        exists(path)
            || self.places(path).any(|place| self.made.contains(&place))
            || self.is_rewritten(path)
    }

    fn matches(
        &self,
        cwd: &str,
        prefix: &str,
        part: &str,
        is_late: &dyn Fn() -> bool,
        found: &mut Vec<String>,
    ) -> Option<()> {
        let pattern = part.trim_end_matches('/');
        let slash = &part[pattern.len()..];
        let recurses = pattern.chars().eq([STAR, STAR]);
        if recurses && !slash.is_empty() {
            found.push(prefix.to_owned());
        }
        let mut waiting = vec![prefix.to_owned()];
        while let Some(folder) = waiting.pop() {
            let mut entries = self.list(&text::join(cwd, &folder), is_late)?;
            entries.retain(|entry| {
                !text::is_known(&entry.name)
                    || text::fits(pattern, &entry.name, true)
                    || text::fits(pattern, &entry.name, false)
            });
            // The last match may be a destination, so those that need an option go first.
            entries.sort_by_cached_key(|entry| {
                !entry.name.starts_with('.') && text::fits(pattern, &entry.name, false)
            });
            for entry in entries {
                let path = format!("{folder}{}", entry.name);
                if recurses && entry.kind == Kind::Folder {
                    waiting.push(format!("{path}/"));
                }
                let is_file = entry.kind == Kind::File
                    || entry.kind == Kind::Link && !is_folder(&text::join(cwd, &path));
                if slash.is_empty() || !is_file {
                    found.push(path + slash);
                }
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        }
        Some(())
    }
}
