//! Copying a store to another file system, as far as time allows.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::Result;

use crate::disk;
use crate::settings::{CONFIG_FILE, USER_RULES};
use crate::store::content::{REGISTER, in_time};
use crate::store::journal::markers;
use crate::store::{RUINS_PREFIX, index, prepare_folder, reserve};

/// The clock is looked at each time that this much has been copied.
const BYTES_A_STEP: u64 = 8 << 20;

#[derive(PartialEq, Eq)]
pub(super) enum Copied {
    All,
    /// The journal and the settings are there, but not all content.
    InPart,
}

/// Whether an entry of the store's folder belongs to the other program named doover.
pub(super) fn is_the_other_doovers(name: &OsStr) -> bool {
    name == "store" || name.as_encoded_bytes().starts_with(b"journal.db")
}

/// Without these the copy would not be the same store, so they are copied however long that takes.
fn is_vital(name: &OsStr, entry: &Path) -> bool {
    let has_prefix = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
    let is_small = entry
        .symlink_metadata()
        .is_ok_and(|found| !found.is_dir() && found.len() < BYTES_A_STEP);
    let is_named = [CONFIG_FILE, USER_RULES, REGISTER, markers::FOLDER]
        .iter()
        .any(|vital| name == *vital);
    has_prefix("history.") || is_named || is_small
}

/// Copies what is vital, and then the content from the newest back. What the other doover keeps is never copied.
pub(super) fn copy_store(from: &Path, to: &Path, deadline: Option<Instant>) -> Result<Copied> {
    prepare_folder(to)?;
    index::remove_files(to)?;
    let mut content = Vec::new();
    let mut ruins = Vec::new();
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        if is_the_other_doovers(&name) || name == reserve::FILE {
            continue;
        }
        if is_vital(&name, &from.join(&name)) {
            copy_tree(&from.join(&name), &to.join(&name), None)?;
        } else if name.as_encoded_bytes().starts_with(RUINS_PREFIX.as_bytes()) {
            ruins.push(PathBuf::from(name));
        } else {
            content.push(PathBuf::from(name));
        }
    }
    let copy_rest = || {
        let newest_first = newest_first(from, to, content, deadline)?;
        newest_first
            .iter()
            .chain(&ruins)
            .try_for_each(|part| copy_tree(&from.join(part), &to.join(part), deadline))
    };
    let copied = match copy_rest() {
        Ok(()) => Copied::All,
        Err(error)
            if deadline.is_some()
                && (error.kind() == io::ErrorKind::TimedOut || disk::is_full(&error)) =>
        {
            Copied::InPart
        }
        Err(error) => return Err(error.into()),
    };
    disk::flush(&File::open(to)?)?;
    Ok(copied)
}

/// What is in the folders among `parts`, and the other parts themselves. A file of content never changes, so one that
/// `to` has already is left out.
fn newest_first(
    from: &Path,
    to: &Path,
    parts: Vec<PathBuf>,
    deadline: Option<Instant>,
) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for part in parts {
        if !from.join(&part).symlink_metadata()?.is_dir() {
            files.push((SystemTime::UNIX_EPOCH, part));
            continue;
        }
        disk::create_private_folder(&to.join(&part))?;
        for entry in from.join(&part).read_dir()? {
            in_time(deadline)?;
            let entry = entry?;
            let (file, found) = (part.join(entry.file_name()), entry.metadata()?);
            if found.is_dir() || !to.join(&file).exists() {
                files.push((found.modified()?, file));
            }
        }
    }
    files.sort_unstable();
    Ok(files.into_iter().rev().map(|(_, file)| file).collect())
}

pub(super) fn copy_tree(from: &Path, to: &Path, deadline: Option<Instant>) -> io::Result<()> {
    in_time(deadline)?;
    let source = from.symlink_metadata()?;
    if source.is_dir() {
        disk::create_private_folder(to)?;
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name), deadline)?;
        }
        return disk::write_through(&File::open(to)?);
    }
    let partial = to.with_file_name(format!("{}copy", disk::TEMP_PREFIX));
    let _ = fs::remove_file(&partial);
    if source.is_symlink() {
        std::os::unix::fs::symlink(from.read_link()?, &partial)?;
    } else if source.is_file() {
        copy_file(from, &partial, deadline).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    } else {
        return Ok(());
    }
    fs::rename(partial, to)
}

fn copy_file(from: &Path, to: &Path, deadline: Option<Instant>) -> io::Result<()> {
    let (source, mut copy) = (File::open(from)?, disk::private_file().open(to)?);
    while io::copy(&mut (&source).take(BYTES_A_STEP), &mut copy)? == BYTES_A_STEP {
        // Otherwise all the waiting for the disk would come after the deadline.
        disk::write_through(&copy)?;
        in_time(deadline)?;
    }
    let found = source.metadata()?;
    copy.set_permissions(found.permissions())?;
    copy.set_modified(found.modified()?)?;
    disk::write_through(&copy)
}
