//! Space that is kept back, and given up when the disk is full, so that the journal can still record an undo.

use std::io::Write;

use anyhow::Result;

use super::Store;
use crate::disk;
use crate::settings::Settings;

pub(super) const FILE: &str = "reserve";
const BYTES: u64 = 512 << 10;

impl<'a> Store<'a> {
    /// Opens the store for a person who wants something back, even if its disk is full.
    pub fn open_to_recover(settings: &'a Settings) -> Result<Self> {
        let dir = settings.store_dir();
        if disk::free_bytes(&dir).is_ok_and(|free| free < BYTES) {
            let _ = std::fs::remove_file(dir.join(FILE));
        }
        Self::open(settings)
    }

    /// Sets the reserve aside again, if there is plenty of room.
    pub fn keep_reserve(&self) {
        let path = self.dir().join(FILE);
        let plenty = self.settings.min_free_bytes.saturating_add(4 * BYTES);
        if !path.exists() && disk::free_bytes(self.dir()).is_ok_and(|free| free > plenty) {
            // Random bytes, which no file system can compress away.
            let mut filler = vec![0; BYTES as usize];
            blake3::Hasher::new().finalize_xof().fill(&mut filler);
            let file = disk::private_file().open(path);
            let _ = file.and_then(|mut file| file.write_all(&filler));
        }
    }
}
