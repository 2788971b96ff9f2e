//! The store's folder, and the lock on it.

use std::fs::{File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::is_confined;
use crate::disk;
use crate::settings::Settings;
use crate::text::visible_path;

const LOCK: &str = "history.lock";
const PATIENCE: Duration = Duration::from_secs(10);

/// Finds the store, creating its folder if need be, and locks it.
pub fn lock_store(
    settings: &Settings,
    lock: fn(&File) -> Result<(), TryLockError>,
) -> Result<(PathBuf, File)> {
    loop {
        let dir = settings.store_dir();
        prepare_folder(&dir)?;
        let file = match disk::private_file().open(dir.join(LOCK)) {
            Err(error) if is_confined(settings) => anyhow::bail!(
                "it is not writable from here ({error}). In an agent's sandbox only log, show, diff and cat work, so run this outside it"
            ),
            opened => opened?,
        };
        disk::wait_for_lock(PATIENCE, || lock(&file))
            .context("another doover process holds its lock")?;
        if settings.store_dir() == dir {
            return Ok((dir, file));
        }
    }
}

/// Creates the store's folder, and closes it to others even if someone else made it.
pub fn prepare_folder(dir: &Path) -> io::Result<()> {
    const STICKY: u32 = 0o1000;
    if disk::is_private(dir) {
        return Ok(());
    }
    let close = |()| match dir.metadata()?.permissions().mode() & STICKY {
        0 => std::fs::set_permissions(dir, Permissions::from_mode(0o700)),
        _ => Err(io::Error::other(
            "it is shared with other users, and the store needs a folder of its own",
        )),
    };
    let named = |error: io::Error| {
        io::Error::new(
            error.kind(),
            format!("cannot use {} as the store: {error}", visible_path(dir)),
        )
    };
    disk::create_private_folder(dir)
        .and_then(close)
        .map_err(named)
}
