//! Space that is kept back, and given up when the disk is full, so that the journal can still record an undo.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::Store;
use crate::disk;
use crate::settings::Settings;

pub(super) const FILE: &str = "reserve";
const BYTES: u64 = 512 << 10;

/// Frees enough of the reserve for a hook's note. Half of it always stays for an undo.
pub(crate) fn spare_room_for_a_note(store: &Path) -> std::io::Result<()> {
    const FOR_A_NOTE: u64 = 16 << 10;
    let file = std::fs::File::options()
        .write(true)
        .open(store.join(FILE))?;
    let left = file.metadata()?.len();
    if left > BYTES / 2 {
        file.set_len(left - FOR_A_NOTE)?;
    }
    Ok(())
}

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
        let is_whole = path.metadata().is_ok_and(|file| file.len() == BYTES);
        if !is_whole && disk::free_bytes(self.dir()).is_ok_and(|free| free > plenty) {
            // Random bytes, which no file system can compress away.
            let mut filler = vec![0; BYTES as usize];
            blake3::Hasher::new().finalize_xof().fill(&mut filler);
            let file = disk::private_file().open(path);
            let _ = file.and_then(|mut file| file.write_all(&filler));
        }
    }
}
