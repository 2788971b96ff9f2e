//! The files that make up one SQLite database.

use std::path::{Path, PathBuf};

use super::raw_path;

pub const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";
pub const SQLITE_SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The database that `path` is, or is a side file of, followed by its side files.
pub fn sqlite_family(path: &Path) -> [PathBuf; 4] {
    let name = raw_path::bytes(path);
    let stem = SQLITE_SIDE_FILES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix.as_bytes()));
    let database = raw_path::from_bytes(stem.unwrap_or(name));
    let [wal, shm, journal] =
        SQLITE_SIDE_FILES.map(|suffix| raw_path::with_suffix(database, suffix));
    [database.to_owned(), wal, shm, journal]
}
