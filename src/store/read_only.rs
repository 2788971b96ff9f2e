//! Reading a store that cannot be written, as from inside a client's sandbox.
//!
//! Opening a store takes in what the hooks have left for it, and that writes. So a private copy of
//! the journal is opened instead, with links to the saved content.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::disk;
use crate::settings::Settings;
use crate::text::visible_path;

/// What the names of the index, the log and the inbox start with.
const JOURNAL_PREFIX: &[u8] = b"history.";

/// Stands in for a store until it is dropped.
pub(crate) struct StandIn(TempDir);

/// Whether there is a store, which this process may not write.
pub(crate) fn is_confined(settings: &Settings) -> bool {
    let store = settings.store_dir();
    !disk::is_writable(&store) && store.is_dir()
}

impl StandIn {
    /// Copies the journal, and points `settings` at the copy.
    pub(crate) fn install(settings: &mut Settings) -> Result<Self> {
        let store = settings.store_dir();
        let stand_in = Self::of(&store).with_context(|| {
            let store = visible_path(&store);
            format!(
                "the store in {store} cannot be written from here, or copied in order to read it"
            )
        })?;
        settings.home = stand_in.0.path().to_owned();
        Ok(stand_in)
    }

    fn of(store: &Path) -> Result<Self> {
        let copy = tempfile::Builder::new().prefix("doover-").tempdir()?;
        super::prepare_folder(copy.path())?;
        let mut entries = store.read_dir()?.collect::<Result<Vec<_>, _>>()?;
        // The index comes before the log, which may then be ahead of it but never behind.
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let twin = copy.path().join(entry.file_name());
            if entry.path().is_dir() {
                std::os::unix::fs::symlink(entry.path(), twin)?;
            } else if entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(JOURNAL_PREFIX)
            {
                copy_file(&entry.path(), &twin)?;
            }
        }
        Ok(Self(copy))
    }
}

fn copy_file(original: &Path, twin: &Path) -> io::Result<()> {
    match File::open(original) {
        // A hook has finished with it meanwhile.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        opened => io::copy(&mut opened?, &mut disk::private_file().open(twin)?).map(drop),
    }
}
