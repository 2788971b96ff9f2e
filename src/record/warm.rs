//! The first snapshot of a project, taken in the background before any command needs it.

use std::path::Path;

use anyhow::Result;

use crate::resources::sql;
use crate::settings::Settings;
use crate::snapshot;
use crate::store::{Store, shelter};

/// Fills the cache for the project around `cwd`, so that the first command finds little left to do.
pub(crate) fn warm(settings: &Settings, cwd: &Path, start_watcher: impl Fn(&Path)) -> Result<()> {
    shelter::keep_a_spare_of_a_binary_in_the_home(settings);
    let files = snapshot::warm(settings, cwd, start_watcher);
    // That can take long, and a store that was deleted meanwhile stays deleted.
    if settings.store_dir().is_dir() {
        sql::warm(&Store::open(settings)?, snapshot::site_of(cwd, settings))?;
    }
    files
}
