//! What the header says about the whole: what is gone, how full the store is, and whether anything is being recorded.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;

use crate::clients::SettingsFault;
use crate::recover::browse::{self, IsWanted};
use crate::settings::Settings;
use crate::store::Store;

use crate::upkeep;

pub(crate) struct Overview {
    pub gone: usize,
    pub used_bytes: u64,
    /// Why nothing is being recorded: in a few words, and what to do.
    pub hook_trouble: Option<(&'static str, String)>,
}

impl Overview {
    pub(crate) fn read(
        store: &Store,
        cwd: &Path,
        project: Option<&Path>,
        is_wanted: IsWanted,
    ) -> Result<Self> {
        let mut gone = 0;
        browse::each_lost_file(store, project, |_, _| {
            gone += 1;
            if is_wanted() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        Ok(Self {
            gone,
            used_bytes: upkeep::usage(store.dir()),
            hook_trouble: hook_trouble(store.settings(), cwd),
        })
    }
}

fn hook_trouble(settings: &Settings, cwd: &Path) -> Option<(&'static str, String)> {
    let found = upkeep::installations(settings, &upkeep::places(settings, cwd)).ok()?;
    let mut installed = found
        .iter()
        .map(|(_, installation)| installation)
        .filter(|installation| !installation.files.is_empty())
        .peekable();
    if installed.peek().is_none() {
        return Some((
            "no hooks: run doover init",
            "Run `doover init` to record what your agent does.".to_owned(),
        ));
    }
    installed
        .flat_map(|installation| &installation.faults)
        .find_map(|fault| {
            let words = match fault {
                _ if fault.turns_hooks_off() => "hooks are off: run doover doctor",
                SettingsFault::BinaryMissing { .. } => "hooks are broken: run doover doctor",
                _ => return None,
            };
            Some((
                words,
                format!("Nothing is being recorded: {fault}. {}", fault.remedy()),
            ))
        })
}

/// With `~` for the home folder.
pub(crate) fn homely(path: &Path, settings: &Settings) -> String {
    crate::text::homely(path, &settings.user_home)
}
