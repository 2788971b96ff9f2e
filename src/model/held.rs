//! What an action keeps by hard link.

use std::path::PathBuf;

/// The deleted files that an action holds. They go on taking their space until they are freed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub files: usize,
    pub bytes: u64,
    /// The holding folder with the most bytes of them.
    pub folder: PathBuf,
    /// The free bytes on that folder's disk at the time, if it had little room even then.
    pub free_when_low: Option<u64>,
}
