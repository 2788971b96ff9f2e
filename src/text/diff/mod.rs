//! Differences between versions of a file's content, and merges of them. Everything works on
//! bytes, so line ends and encodings pass through unchanged.

mod hunks;
mod merge;
mod patch;
mod regions;

pub use hunks::{Hunk, Line, LineKind, hunks, line_counts};
pub use merge::{MAX_MERGE_LINES, merge_json, merge_text};
pub use patch::{Side, patch};
pub use regions::{Region, regions, touches};

/// Larger content is treated as binary: neither compared by line nor merged.
pub const MAX_TEXT_BYTES: usize = 8 << 20;

/// Whether this is at most [`MAX_TEXT_BYTES`] long and free of NUL bytes.
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_TEXT_BYTES && memchr::memchr(0, bytes).is_none()
}
