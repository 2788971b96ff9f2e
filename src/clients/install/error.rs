//! Why a settings file was left as it was.

use std::io;
use std::path::PathBuf;

use crate::text::{visible, visible_path};

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("cannot read {}: {cause}", visible_path(.path))]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot parse {} at line {line}, column {column}: {}", visible_path(.path), visible(.reason))]
    Unparsable {
        path: PathBuf,
        line: usize,
        column: usize,
        reason: String,
    },
    #[error("cannot use {}: {reason}", visible_path(.path))]
    Misshapen { path: PathBuf, reason: String },
    #[error("cannot write {}: {cause}", visible_path(.path))]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{} changed while it was being edited; run the command again", visible_path(.path))]
    Changed { path: PathBuf },
    #[error("a hook cannot run {}: it needs an absolute UTF-8 path to a file whose name starts with `doover`", visible_path(.path))]
    UnusableBinary { path: PathBuf },
}
