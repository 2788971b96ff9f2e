//! Bringing a project's watches level with its folders and files.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::BString;
use rustix::fs::{Dir, FileType};
use rustix::io::Errno;

use super::Project;
use crate::disk;
use crate::model::raw_path;
use crate::snapshot::watcher::Extent;
use crate::snapshot::watcher::address::path_of_handle;
use crate::snapshot::watcher::server::Break;
use crate::snapshot::watcher::server::share::Share;
use crate::snapshot::watcher::server::watches::{Depth, Folder, Number};

/// The watcher's own work makes events too, so it reads the queue after this many steps.
const STEPS_BETWEEN_READS: usize = 256;

impl Project {
    /// Afterwards, each folder either has its watch or counts as changed.
    pub(crate) fn catch_up(&mut self, entered: &[BString], share: &Share) -> Result<(), Break> {
        self.read_events()?;
        entered
            .iter()
            .for_each(|folder| self.enter(raw_path::from_bytes(folder)));
        let tops = self.take_unsettled();
        if tops.is_empty() && self.new_files.as_ref().is_none_or(HashSet::is_empty) {
            return Ok(());
        }
        self.room = share.room();
        for top in &tops {
            self.changes.note(top.as_path().into(), Extent::Tree);
        }
        let stale = tops.iter().flat_map(|top| self.watches.folders_from(top));
        self.remove_watches(stale.collect())?;
        self.watch_trees(tops, share)?;
        self.watch_new_files()?;
        share.declare(self.watches.count());
        Ok(())
    }

    fn enter(&mut self, build_folder: &Path) {
        if self.entered.contains(build_folder) {
            return;
        }
        self.entered.insert(build_folder.to_owned());
        self.unsettled.insert(build_folder.to_owned());
    }

    /// The outermost ones. What is in a folder that is not watched whole waits for that folder's turn.
    fn take_unsettled(&mut self) -> Vec<PathBuf> {
        let mut tops: Vec<PathBuf> = Vec::new();
        for path in std::mem::take(&mut self.unsettled) {
            let parent = self.watches.folder_at(raw_path::parent(&path));
            let is_in_sight =
                path == self.root || parent.is_some_and(|parent| parent.depth == Depth::Whole);
            if is_in_sight && !tops.last().is_some_and(|top| path.starts_with(top)) {
                tops.push(path);
            }
        }
        tops
    }

    fn remove_watches(&mut self, numbers: Vec<Number>) -> Result<(), Break> {
        for some in numbers.chunks(STEPS_BETWEEN_READS) {
            some.iter().for_each(|number| self.watches.remove(*number));
            self.read_events()?;
        }
        Ok(())
    }

    fn watch_trees(&mut self, mut waiting: Vec<PathBuf>, share: &Share) -> Result<(), Break> {
        let mut steps = 0;
        while let Some(path) = waiting.pop() {
            self.make_room_for_a_folder()?;
            match self.watch_folder(&path, &mut waiting) {
                Ok(()) => {}
                Err(error) if disk::is_full(&error) => return Err(Break::TooFewWatches),
                // It is tried again, and counts as changed, at each question.
                Err(_) => drop(self.unsettled.insert(path)),
            }
            steps += 1;
            if steps % STEPS_BETWEEN_READS == 0 {
                self.read_events()?;
                share.declare(self.watches.count());
                self.room = share.room();
            }
        }
        Ok(())
    }

    fn make_room_for_a_folder(&mut self) -> Result<(), Break> {
        self.give_up_files_if_too_many()?;
        if self.watches.count() >= self.room.for_folders {
            return Err(Break::TooFewWatches);
        }
        Ok(())
    }

    /// The watch is set before the folder is listed, so that no new name falls between the two.
    fn watch_folder(&mut self, path: &Path, waiting: &mut Vec<PathBuf>) -> io::Result<()> {
        let (parent, name) = disk::open_parent(path)?;
        let handle = match disk::open_child(parent, name) {
            Err(error) if is_no_folder(&error) => return Ok(()),
            opened => opened?,
        };
        if Some(disk::mount_of(&path_of_handle(handle.as_fd()))?) != self.mount {
            return Err(io::ErrorKind::CrossesDevices.into());
        }
        let depth = self.depth_for(path);
        let folder = Folder {
            path: path.into(),
            depth,
        };
        let displaced = self.watches.add_folder(&handle, folder)?;
        self.unsettled
            .extend(displaced.map(|path| path.to_path_buf()));
        match depth {
            Depth::Whole => self.list(handle, path, waiting),
            Depth::Top => Ok(()),
        }
    }

    fn depth_for(&self, path: &Path) -> Depth {
        let name = path.file_name().unwrap_or_default();
        let is_build_folder = self.build_names.iter().any(|build| name == build.as_str());
        if is_build_folder && path != self.root && !self.entered.contains(path) {
            Depth::Top
        } else {
            Depth::Whole
        }
    }

    fn list(&mut self, handle: File, path: &Path, folders: &mut Vec<PathBuf>) -> io::Result<()> {
        for entry in Dir::new(handle)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            let path = || path.join(raw_path::from_bytes(name));
            let kind = entry.file_type();
            if matches!(kind, FileType::Directory | FileType::Unknown)
                && name != b"."
                && name != b".."
            {
                folders.push(path());
            }
            if matches!(kind, FileType::RegularFile | FileType::Unknown) {
                self.in_use.doubt();
                let has_room = |files: &&mut HashSet<PathBuf>| files.len() <= self.room.for_files;
                if let Some(new_files) = self.new_files.as_mut().filter(has_room) {
                    new_files.insert(path());
                }
            }
        }
        Ok(())
    }

    fn watch_new_files(&mut self) -> Result<(), Break> {
        self.give_up_files_if_too_many()?;
        let files = self.new_files.as_mut().map(std::mem::take);
        for (step, file) in files.into_iter().flatten().enumerate() {
            let Some(folder) = self.watches.folder_at(raw_path::parent(&file)) else {
                continue;
            };
            let folder = Rc::clone(&folder.path);
            if self.watches.add_file(&file, &folder).is_err() {
                return self.give_up_files();
            }
            self.changes.note(folder, Extent::Folder);
            if step % STEPS_BETWEEN_READS == 0 {
                self.read_events()?;
            }
        }
        Ok(())
    }

    fn give_up_files_if_too_many(&mut self) -> Result<(), Break> {
        match &self.new_files {
            Some(files) if self.watches.count() + files.len() > self.room.for_files => {
                self.give_up_files()
            }
            _ => Ok(()),
        }
    }

    fn give_up_files(&mut self) -> Result<(), Break> {
        self.new_files = None;
        self.remove_watches(self.watches.files())
    }
}

fn is_no_folder(error: &io::Error) -> bool {
    let error = Errno::from_io_error(error);
    matches!(error, Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}
