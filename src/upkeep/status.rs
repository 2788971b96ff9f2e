//! How large the store is, how much room it has, and what it has missed lately.

use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::disk;
use crate::model::{Action, Timestamp};
use crate::store::content::PACKS;
use crate::store::journal::Filter;
use crate::store::{RUINS_PREFIX, Store};

const RECENT: Duration = Duration::from_hours(24);

pub(crate) struct Status {
    pub store: PathBuf,
    pub used_bytes: u64,
    pub free_bytes: u64,
    /// What can still be saved before the store's limit or the disk's floor is reached.
    pub headroom_bytes: u64,
    pub actions: usize,
    pub pinned: usize,
    pub newest: Option<Action>,
    /// Of the last day, newest first.
    pub with_gaps: Vec<Action>,
    pub troubles: Vec<(Timestamp, String)>,
    /// Databases that were found damaged and set aside.
    pub ruins: Vec<PathBuf>,
}

/// The disk space that the journal and the content take. Held files are counted apart.
pub(crate) fn usage(dir: &Path) -> u64 {
    let packs = disk::entries_in(&dir.join(PACKS)).filter_map(|entry| entry.metadata().ok());
    let journal = crate::store::journal_files(dir).filter_map(|file| file.metadata().ok());
    journal.chain(packs).map(|file| file.blocks() * 512).sum()
}

impl Status {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        let journal = store.journal();
        let settings = store.settings();
        let since = Timestamp::now() - RECENT;
        let used_bytes = usage(store.dir());
        let free_bytes = disk::free_bytes(store.dir())?;
        let below_limit = settings
            .max_store_bytes
            .map_or(u64::MAX, |limit| limit.saturating_sub(used_bytes));
        let (actions, pinned) = journal.totals()?;
        let mut with_gaps = journal.actions(&Filter {
            with_gaps: true,
            limit: Some(10),
            ..Filter::default()
        })?;
        with_gaps.retain(|action| action.started_at >= since);
        Ok(Self {
            store: store.dir().to_owned(),
            used_bytes,
            free_bytes,
            headroom_bytes: free_bytes
                .saturating_sub(settings.min_free_bytes)
                .min(below_limit),
            actions,
            pinned,
            newest: journal.newest(&Filter::default(), |_| Ok(true))?,
            with_gaps,
            troubles: journal.troubles(since)?,
            ruins: ruins_in(store.dir()),
        })
    }
}

fn ruins_in(store: &Path) -> Vec<PathBuf> {
    let is_ruins = |entry: &DirEntry| {
        entry
            .file_name()
            .to_string_lossy()
            .starts_with(RUINS_PREFIX)
    };
    let ruins = disk::entries_in(store).filter(is_ruins);
    ruins.map(|entry| entry.path()).collect()
}
