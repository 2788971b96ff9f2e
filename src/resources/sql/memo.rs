//! What doover remembers of one database between commands, and the lock that keeps its own visits apart.
//!
//! Losing a memo costs only time. It holds no password: it says in which folders the settings are that do.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine::Obstacle;
use super::table::item::{decode, encode};
use crate::disk;
use crate::model::{Database, GapCause, Hash, raw_path};
use crate::resources::Site;
use crate::store::Store;

const FOLDER: &str = "databases";
const MEMO: &str = "memo";
const SITES_KEPT: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Memo {
    /// The last image that was taken.
    pub image: Option<Hash>,
    /// The listener that was found to be a server.
    pub listener: Option<String>,
    /// A few bits of the digest of each login that this listener refused: enough to know it again, and no more.
    pub refused: Vec<[u8; 3]>,
    /// The user of the last login that worked.
    pub user: Option<String>,
    sites: Vec<StoredSite>,
    /// The settings as they were when a login last worked. If a command removes them, the snapshot has their content.
    pub files: Vec<SettingsFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SettingsFile {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub content: Hash,
}

impl SettingsFile {
    pub(super) fn of(path: &Path, bytes: &[u8]) -> Self {
        Self {
            path: path.to_owned(),
            content: disk::hash_bytes(bytes),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredSite {
    #[serde(with = "raw_path")]
    root: PathBuf,
    #[serde(with = "raw_path")]
    folder: PathBuf,
}

fn path_of(store: &Store, database: &Database, extension: &str) -> PathBuf {
    let digest = blake3::hash(&encode(database)).to_hex();
    let name = format!("{}.{extension}", &digest[..32]);
    store.dir().join(FOLDER).join(name)
}

fn read(path: &Path) -> Option<Memo> {
    decode(&std::fs::read(path).ok()?).ok()
}

impl Memo {
    pub(super) fn of(store: &Store, database: &Database) -> Self {
        read(&path_of(store, database, MEMO)).unwrap_or_default()
    }

    /// Those that were written in the last `period`.
    pub(super) fn recent(store: &Store, period: Duration) -> Vec<Self> {
        let is_recent = |path: &PathBuf| disk::age_of(path).is_none_or(|age| age < period);
        let paths = disk::entries_in(&store.dir().join(FOLDER)).map(|entry| entry.path());
        let memos = paths.filter(|path| path.extension().is_some_and(|it| it == MEMO));
        memos
            .filter(is_recent)
            .filter_map(|path| read(&path))
            .collect()
    }

    pub(super) fn save(&self, store: &Store, database: &Database) -> Result<()> {
        if *self == Self::of(store, database) {
            return Ok(());
        }
        let folder = store.dir().join(FOLDER);
        disk::create_private_folder(&folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        std::fs::write(&file, encode(self))?;
        file.persist(path_of(store, database, MEMO))?;
        Ok(())
    }

    /// The latest first.
    pub(super) fn sites(&self) -> impl Iterator<Item = Site> {
        self.sites.iter().map(|site| Site {
            root: site.root.clone(),
            folder: site.folder.clone(),
        })
    }

    pub(super) fn add_site(&mut self, site: &Site) {
        let site = StoredSite {
            root: site.root.clone(),
            folder: site.folder.clone(),
        };
        self.sites.retain(|known| *known != site);
        self.sites.insert(0, site);
        self.sites.truncate(SITES_KEPT);
    }
}

/// The right to visit a database. Whoever waits for it can ask the holder to leave.
pub(super) struct Turn {
    _held: File,
    wanted: File,
}

impl Turn {
    /// Waits for `patience`, then asks the holder to leave and waits for `grace` more.
    pub(super) fn take(
        store: &Store,
        database: &Database,
        patience: Duration,
        grace: Duration,
    ) -> Result<Self> {
        disk::create_private_folder(&store.dir().join(FOLDER))?;
        let held = disk::private_file().open(path_of(store, database, "lock"))?;
        let wanted = disk::private_file().open(path_of(store, database, "wanted"))?;
        if disk::wait_for_lock(patience, || held.try_lock()).is_err() {
            let waited = disk::wait_for_lock(grace, || {
                wanted.try_lock_shared().and_then(|()| held.try_lock())
            });
            wanted.unlock()?;
            waited.map_err(|_| Obstacle(GapCause::DatabaseOutOfTime))?;
        }
        Ok(Self {
            _held: held,
            wanted,
        })
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.wanted.try_lock().is_err() || self.wanted.unlock().is_err()
    }
}
