//! A staged incident to practise on. It lives in a temporary folder with a home and a store of its own, and its history
//! is real: the commands run, between the same hooks that an agent calls.

mod photo;
mod stage;
mod story;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::disk;
use crate::settings::Settings;

use stage::Stage;

/// All that the demo takes from the person's environment.
const INHERITED: [&str; 10] = [
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "DOOVER_THEME",
    "PAGER",
    "DEVELOPER_DIR",
];

/// Dropping it removes its folder.
pub struct Demo {
    folder: TempDir,
    pub settings: Settings,
    pub project: PathBuf,
}

impl Demo {
    /// `doover` is the program whose hooks are called.
    pub fn stage(doover: &Path, env: &BTreeMap<String, String>) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("doover-demo-")
            .tempdir()
            .context("cannot make a folder for the demo")?;
        let home = disk::resolve(folder.path());
        let (project, home) = (
            home.join("code/shop"),
            home.to_str()
                .context("the temporary folder's name is not UTF-8")?,
        );
        let own = [
            ("HOME", home),
            ("DOOVER_HOME", &format!("{home}/.doover")),
            ("DOOVER_MIN_FREE_BYTES", "0"),
            ("DOOVER_GC_EVERY", "0"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        let inherited = INHERITED
            .into_iter()
            .filter_map(|name| Some((name, env.get(name)?.as_str())));
        let settings = Settings::resolve(
            inherited
                .chain(own)
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )?;
        std::fs::create_dir_all(&project)?;
        story::play(&mut Stage::new(doover, &settings.env, &project))
            .context("cannot stage the demo")?;
        Ok(Self {
            folder,
            settings,
            project,
        })
    }

    /// Leaves the folder in place when this is dropped.
    pub fn keep(&mut self) {
        self.folder.disable_cleanup(true);
    }
}
