//! The files that make up one SQLite database.

use std::path::{Path, PathBuf};

use super::raw_path;

pub const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";
pub const SQLITE_SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The database that `path` would belong to, if it has the name of a side file.
pub fn sqlite_database_of(path: &Path) -> Option<&Path> {
    let name = raw_path::bytes(path);
    let mut suffixes = SQLITE_SIDE_FILES.iter();
    let stem = suffixes.find_map(|suffix| name.strip_suffix(suffix.as_bytes()));
    stem.map(raw_path::from_bytes)
}

/// The database that `path` is, or is a side file of, followed by its side files.
pub fn sqlite_family(path: &Path) -> [PathBuf; 4] {
    let database = sqlite_database_of(path).unwrap_or(path);
    let [wal, shm, journal] =
        SQLITE_SIDE_FILES.map(|suffix| raw_path::with_suffix(database, suffix));
    [database.to_owned(), wal, shm, journal]
}
