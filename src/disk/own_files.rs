//! doover's own files and folders, which are closed to other users.

use std::fs::{DirBuilder, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

/// A real folder that belongs to this user and is closed to everyone else.
pub fn is_private(folder: &Path) -> bool {
    let owner = rustix::process::geteuid().as_raw();
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && found.uid() == owner && found.mode() & 0o077 == 0)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options for a file that only its owner may read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    io::Write::write_all(
        &mut private_file().truncate(true).open(path)?,
        text.as_bytes(),
    )
}

/// False also on a disk that is mounted read-only, as the home is in a client's sandbox.
pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Tries `lock` until it succeeds or `patience` runs out.
pub fn wait_for_lock(
    patience: Duration,
    lock: impl Fn() -> Result<(), TryLockError>,
) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(1))
            }
            result => return Ok(result?),
        }
    }
}

/// How long ago a file was written. `None` if there is none, or the clock has been set back since.
pub fn age_of(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
