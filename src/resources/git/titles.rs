//! Git's ids in words that a person knows.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::{Git, SYMBOLIC};
use crate::model::Subject;
use crate::store::Store;

/// As git shortens an id.
const SHORT_ID: usize = 7;

/// For a ref, its commit, such as `1a2b3c4 Open the shop`. `None` where the value says it best.
pub(crate) fn in_words(store: &Store, subject: &Subject, value: &[u8]) -> Option<Vec<u8>> {
    match subject {
        Subject::Ref { git_dir, .. } if !value.starts_with(SYMBOLIC) => {
            let words = [
                &b"log"[..],
                b"-1",
                b"--format=%h %s",
                b"--end-of-options",
                value,
                b"--",
            ];
            let title =
                Git::unhurried(store.settings(), git_dir).run(&words.map(OsStr::from_bytes), b"");
            Some(title.ok()?.trim_ascii().to_vec()).filter(|title| !title.is_empty())
        }
        Subject::Staged { .. } if value.lines().count() > 1 => Some(b"in conflict".to_vec()),
        Subject::Staged { .. } => {
            let mut fields = value.split_str(" ");
            let mode = fields.next()?;
            let id = fields.next()?.get(..SHORT_ID)?;
            let kind: &[u8] = if mode == b"100755" {
                b"executable "
            } else {
                b""
            };
            Some([kind, b"version ", id].concat())
        }
        _ => None,
    }
}
