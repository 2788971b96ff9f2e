//! What the header says about the whole: what is gone, how full the store is, and whether anything is being recorded.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;

use crate::clients::SettingsFault;
use crate::model::{Action, ActionId, Noise};
use crate::recover::browse::{self, IsWanted, Loss};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::held_until;
use crate::upkeep;

pub(crate) struct Overview {
    /// Newest first.
    pub losses: Vec<Loss>,
    /// Files that are gone. They are counted only if there is no loss to tell of.
    pub deleted: usize,
    pub used_bytes: u64,
    pub holds: Vec<Hold>,
    /// Why nothing is being recorded: in a few words, and what to do.
    pub hook_trouble: Option<(&'static str, String)>,
}

/// Deleted files of one action that still take up their space.
pub(crate) struct Hold {
    pub action: ActionId,
    pub bytes: u64,
    /// In words.
    pub until: String,
}

fn holds(store: &Store) -> Result<Vec<Hold>> {
    let hold = |action: &Action| {
        Ok(Hold {
            action: action.id,
            bytes: action.held_bytes(),
            until: held_until(store.held_until(action)?),
        })
    };
    store.holding_actions()?.iter().map(hold).collect()
}

impl Overview {
    pub(crate) fn read(
        store: &Store,
        cwd: &Path,
        project: Option<&Path>,
        is_wanted: IsWanted,
    ) -> Result<Self> {
        let of_project = Filter {
            project: project.map(Path::to_owned),
            ..Filter::default()
        };
        let losses = browse::losses(store, of_project, is_wanted)?;
        let mut deleted = 0;
        if losses.is_empty() {
            browse::each_lost_file(store, project, Noise::Folded, |_, _| {
                deleted += 1;
                if is_wanted() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })?;
        }
        Ok(Self {
            holds: holds(store)?,
            losses,
            deleted,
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
