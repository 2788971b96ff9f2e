//! Questions to the disk as it is now, about paths that are given as marked text.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

use super::{marked, paths};
use crate::text::without_bom;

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

pub(super) fn exists(path: &str) -> bool {
    marked::to_path(path).symlink_metadata().is_ok()
}

pub(super) fn is_folder(path: &str) -> bool {
    marked::to_path(path).is_dir()
}

pub(super) fn is_disk(path: &str) -> bool {
    let found = marked::to_path(path).metadata();
    found.is_ok_and(|found| found.file_type().is_block_device())
}

pub(super) fn real(path: &str) -> Option<String> {
    marked::to_path(path)
        .canonicalize()
        .ok()
        .map(marked::from_path)
}

pub(super) fn is_system(path: &str) -> bool {
    SYSTEM_FOLDERS
        .iter()
        .any(|folder| paths::within(path, folder).is_some())
}

/// A folder that holds many unrelated things.
pub(super) fn is_shared(path: &str) -> bool {
    SHARED_FOLDERS.contains(&path) || SYSTEM_FOLDERS.contains(&path)
}

/// Opens a regular file. A FIFO or a device would block, or lose what is read.
pub(super) fn open(path: &str) -> Option<File> {
    let path = Some(marked::to_path(path)).filter(|path| path.is_file())?;
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
        .ok()
}

/// The content of a small regular file.
pub(super) fn read_bytes(path: &str) -> Option<Vec<u8>> {
    let file =
        open(path).filter(|file| file.metadata().is_ok_and(|found| found.len() <= MAX_READ))?;
    first_bytes(file)
}

/// As much of a file as may be read, if it is too long to be read whole.
pub(super) fn start_of_long_file(path: &str) -> Option<String> {
    let file =
        open(path).filter(|file| file.metadata().is_ok_and(|found| found.len() > MAX_READ))?;
    Some(marked::from_bytes(&first_bytes(file)?))
}

fn first_bytes(file: File) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_READ).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The content of a small regular file, as marked text.
pub(super) fn read(path: &str) -> Option<String> {
    let text = marked::from_bytes(&read_bytes(path)?);
    Some(without_bom(&text).to_owned())
}

/// The nearest folder at or above `folder` that holds an entry called `name`.
pub(super) fn folder_holding(folder: &str, name: &str) -> Option<String> {
    let start = marked::to_path(&real(folder).unwrap_or_else(|| paths::tidy(folder)));
    start
        .ancestors()
        .find(|above| above.join(name).exists())
        .map(marked::from_path)
}
