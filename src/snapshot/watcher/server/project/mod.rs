//! One project, watched without a break.
//!
//! Events only take notes. Watches are set just before an answer, and that answer names all that
//! has newly got one. So it does not matter what happened in a folder before it was watched.

mod events;
mod growth;

use std::collections::{BTreeSet, HashSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Break;
use super::changes::Changes;
use super::in_use::InUse;
use super::share::Room;
use super::watches::Watches;
use crate::disk::{self, Mount};
use crate::model::raw_path;
use crate::snapshot::watcher::client::{OVERLAY, file_system_of};
use crate::snapshot::watcher::{Answer, Clock, Extent};

pub(super) struct Project {
    root: PathBuf,
    mount: Option<Mount>,
    /// On an overlay, a file counts as closed while it is still mapped.
    is_overlay: bool,
    build_names: Vec<String>,
    /// The build folders that scans enter.
    entered: HashSet<PathBuf>,
    watches: Watches,
    room: Room,
    /// Folders that came, went or could not be watched. Nothing is known of what is below them.
    unsettled: BTreeSet<PathBuf>,
    /// Files that wait for a watch of their own, which alone hears that a file gets a second name
    /// elsewhere. `None` if the project has too many files for that.
    new_files: Option<HashSet<PathBuf>>,
    changes: Changes,
    in_use: InUse,
    /// The mark of the last rename that took a file from here that no one had open.
    closed_file_moved: Option<u32>,
}

impl Project {
    pub(super) fn new(root: &Path, build_names: &[String]) -> Result<Self, Break> {
        Ok(Self {
            root: root.to_owned(),
            mount: disk::mount_of(root).ok(),
            is_overlay: file_system_of(root) == Some(OVERLAY),
            build_names: build_names.to_vec(),
            entered: HashSet::new(),
            watches: Watches::new()?,
            room: Room::default(),
            unsettled: BTreeSet::from([root.to_owned()]),
            new_files: Some(HashSet::new()),
            changes: Changes::new(),
            in_use: InUse::default(),
            closed_file_moved: None,
        })
    }

    pub(super) fn passes_over(&self, build_names: &[String]) -> bool {
        self.build_names == build_names
    }

    pub(super) fn answer(&mut self, since: Option<Clock>) -> Answer {
        let mut changed = since.and_then(|since| self.changes.since(since));
        if let Some(changed) = &mut changed {
            let in_use = self.folders_in_use().into_iter();
            changed.extend(in_use.map(|folder| (raw_path::bytes(&folder).into(), Extent::Folder)));
        }
        Answer {
            clock: self.changes.now(),
            changed,
        }
    }

    fn folders_in_use(&self) -> HashSet<Rc<Path>> {
        let counted = self.in_use.counted_folders();
        let counted = counted.filter_map(|number| Some(&self.watches.folder(number)?.path));
        counted
            .chain(self.in_use.looked_up_folders())
            .cloned()
            .collect()
    }

    /// This can wait until the answer is out, which has named every folder that it may find.
    pub(super) fn look_for_files_in_use(&mut self) {
        for folder in self.in_use.look_up_if_in_doubt(&self.root) {
            self.changes.note(folder, Extent::Folder);
        }
    }
}

impl AsFd for Project {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.watches.queue.as_fd()
    }
}
