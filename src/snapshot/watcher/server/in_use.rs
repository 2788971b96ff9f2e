//! The folders in which a file is open. A program that has mapped a file into its memory writes to
//! it without any event, so these folders count as changed for as long as that may go on.
//!
//! Opening and closing are counted. What was opened where no watch could see it is looked up in `/proc`.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;

use super::watches::Number;
use crate::disk::{self, OpenFiles};
use crate::model::raw_path;

/// The kernel merges equal events, so counts can stay too high. With this many, `/proc` is asked instead.
const MOST_COUNTED: usize = 1_000;

#[derive(Default)]
pub(super) struct InUse {
    /// By the folder's watch and the hash of the file's name.
    counted: HashMap<(Number, u64), u32>,
    hasher: RandomState,
    looked_up: HashSet<Rc<Path>>,
    is_in_doubt: bool,
}

impl InUse {
    fn key(&self, folder: Number, name: &[u8]) -> (Number, u64) {
        (folder, self.hasher.hash_one(name))
    }

    pub(super) fn opened(&mut self, folder: Number, name: &[u8]) {
        *self.counted.entry(self.key(folder, name)).or_default() += 1;
    }

    pub(super) fn closed(&mut self, folder: Number, name: &[u8]) {
        let key = self.key(folder, name);
        match self.counted.get_mut(&key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.counted.remove(&key)),
        }
    }

    /// Notes that a name is gone. True if its file may be open.
    pub(super) fn left(&mut self, folder: Number, path: &Path, name: &[u8]) -> bool {
        self.counted.remove(&self.key(folder, name)).is_some() || self.looked_up.contains(path)
    }

    /// A file may be open that has not been counted.
    pub(super) fn doubt(&mut self) {
        self.is_in_doubt = true;
    }

    pub(super) fn counted_folders(&self) -> impl Iterator<Item = Number> {
        self.counted.keys().map(|(folder, _)| *folder)
    }

    pub(super) fn looked_up_folders(&self) -> impl Iterator<Item = &Rc<Path>> {
        self.looked_up.iter()
    }

    /// Gives the folders that are no longer known to be in use, and may have been written to until now.
    pub(super) fn look_up_if_in_doubt(&mut self, root: &Path) -> Vec<Rc<Path>> {
        if self.counted.len() > MOST_COUNTED {
            self.counted = HashMap::new();
        } else if !self.is_in_doubt {
            return Vec::new();
        }
        self.is_in_doubt = false;
        let earlier = std::mem::replace(&mut self.looked_up, folders_in_use(root));
        earlier.difference(&self.looked_up).cloned().collect()
    }
}

/// Descriptors are read first, since a file may be mapped and then closed meanwhile.
fn folders_in_use(root: &Path) -> HashSet<Rc<Path>> {
    let mut folders = HashSet::new();
    let mut add = |file: &Path| {
        let folder = file.parent().filter(|folder| folder.starts_with(root));
        folders.extend(folder.map(Rc::from));
    };
    OpenFiles::now().paths().for_each(&mut add);
    for process in disk::entries_in(Path::new("/proc")) {
        let mappings = std::fs::read(process.path().join("maps")).unwrap_or_default();
        for file in mappings.lines().filter_map(shared_file) {
            add(raw_path::from_bytes(&file.replace("\\012", "\n")));
        }
    }
    folders
}

fn shared_file(mapping: &[u8]) -> Option<&[u8]> {
    let permissions = mapping.split_str(" ").nth(1)?;
    let path = &mapping[mapping.find_byte(b'/')?..];
    permissions.ends_with(b"s").then_some(path)
}
