//! The kernel's watches of one project, and what each of them stands for.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::ops::Bound::{Included, Unbounded};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::rc::Rc;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::{Errno, Result};

use crate::snapshot::watcher::address::path_of_handle;

/// What the kernel calls a watch.
pub(super) type Number = i32;

/// Adding to a mask never takes from a watch that turns out to exist.
const OF_ANYTHING: WatchFlags = WatchFlags::MASK_ADD
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CLOSE_WRITE);
const OF_TOP: WatchFlags = OF_ANYTHING
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE);
const OF_FOLDER: WatchFlags = OF_TOP
    .union(WatchFlags::OPEN)
    .union(WatchFlags::CLOSE_NOWRITE);
/// A file's own event comes between those of its folder, so that two openings are not merged into one.
const OF_FILE: WatchFlags = OF_ANYTHING
    .union(WatchFlags::DONT_FOLLOW)
    .union(WatchFlags::OPEN);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// The folders in it are watched too.
    Whole,
    /// It is a build folder, of which a scan wants only the stamp.
    Top,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub path: Rc<Path>,
    pub depth: Depth,
}

pub(super) struct Watches {
    pub queue: Rc<OwnedFd>,
    folders: HashMap<Number, Folder>,
    numbers: BTreeMap<Rc<Path>, Number>,
    /// The folders in which each watched file has had a name.
    files: HashMap<Number, Vec<Rc<Path>>>,
}

impl Watches {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            queue: Rc::new(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?),
            folders: HashMap::new(),
            numbers: BTreeMap::new(),
            files: HashMap::new(),
        })
    }

    pub(super) fn count(&self) -> usize {
        self.folders.len() + self.files.len()
    }

    pub(super) fn folder(&self, number: Number) -> Option<&Folder> {
        self.folders.get(&number)
    }

    pub(super) fn folder_at(&self, path: &Path) -> Option<&Folder> {
        self.folder(*self.numbers.get(path)?)
    }

    pub(super) fn folders_of_file(&self, number: Number) -> &[Rc<Path>] {
        self.files.get(&number).map_or(&[], Vec::as_slice)
    }

    /// If the open folder was watched under another path, that one is given back, and has no watch now.
    pub(super) fn add_folder(&mut self, handle: &File, folder: Folder) -> Result<Option<Rc<Path>>> {
        let events = match folder.depth {
            Depth::Whole => OF_FOLDER,
            Depth::Top => OF_TOP,
        };
        let number = inotify::add_watch(&self.queue, path_of_handle(handle.as_fd()), events)?;
        let displaced = self.forget(number);
        self.numbers.insert(Rc::clone(&folder.path), number);
        self.folders.insert(number, folder);
        Ok(displaced)
    }

    /// A file that is gone or cannot be read needs no watch. So the only error is that none are left.
    pub(super) fn add_file(&mut self, path: &Path, folder: &Rc<Path>) -> Result<()> {
        match inotify::add_watch(&self.queue, path, OF_FILE) {
            Ok(number) if !self.folders.contains_key(&number) => {
                let folders = self.files.entry(number).or_default();
                if !folders.contains(folder) {
                    folders.reserve_exact(1);
                    folders.push(Rc::clone(folder));
                }
                Ok(())
            }
            Err(Errno::NOSPC) => Err(Errno::NOSPC),
            _ => Ok(()),
        }
    }

    /// Forgets a watch that the kernel has ended. Gives its path if it was a folder's.
    pub(super) fn forget(&mut self, number: Number) -> Option<Rc<Path>> {
        self.files.remove(&number);
        let folder = self.folders.remove(&number)?;
        self.numbers.remove(&folder.path);
        Some(folder.path)
    }

    pub(super) fn folders_from(&self, top: &Path) -> Vec<Number> {
        self.numbers
            .range::<Path, _>((Included(top), Unbounded))
            .take_while(|(path, _)| path.starts_with(top))
            .map(|(_, number)| *number)
            .collect()
    }

    pub(super) fn files(&self) -> Vec<Number> {
        self.files.keys().copied().collect()
    }

    /// This puts an event in the queue.
    pub(super) fn remove(&mut self, number: Number) {
        let _ = inotify::remove_watch(&self.queue, number);
        self.forget(number);
    }
}
