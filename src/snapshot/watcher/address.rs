//! Where a project's watcher is found: a few files in the store, which only its owner can reach.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};

use crate::model::raw_path;

const FOLDER: &str = "watchers";

pub(crate) struct Address {
    pub folder: PathBuf,
    name: String,
}

impl Address {
    pub(crate) fn of(store: &Path, project: &Path) -> Self {
        let digest = blake3::hash(raw_path::bytes(project)).to_hex();
        Self {
            folder: store.join(FOLDER),
            name: digest[..24].to_owned(),
        }
    }

    /// A store that is gone stays gone.
    pub(crate) fn prepare(&self) -> io::Result<()> {
        match rustix::fs::mkdir(&self.folder, rustix::fs::Mode::RWXU) {
            Err(rustix::io::Errno::EXIST) => Ok(()),
            made => Ok(made?),
        }
    }

    pub(crate) fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(&self.name).with_extension(extension)
    }

    /// A socket's path can be only about 100 bytes long, so this one leads through the open `folder`.
    pub(super) fn socket(&self, folder: &File) -> PathBuf {
        let folder = path_of_handle(std::os::fd::AsFd::as_fd(folder));
        folder.join(&self.name).with_extension("socket")
    }
}

/// A path that leads to what is open, wherever that has been moved since.
pub(super) fn path_of_handle(handle: BorrowedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}
