//! The home and the folder in which a line starts, and what they make of other folders.

use std::collections::BTreeMap;

use super::{on_disk, paths};

pub(super) struct Landmarks<'a> {
    pub(super) env: &'a BTreeMap<String, String>,
    pub(super) start: &'a str,
}

impl Landmarks<'_> {
    /// Whether a folder holds many unrelated things, as the home and `/tmp` do.
    pub(super) fn is_crowded(&self, folder: &str) -> bool {
        let is_it = |value: &String| {
            paths::tidy(value) == folder || on_disk::real(value).is_some_and(|real| real == folder)
        };
        let is_named = |variable| self.env.get(variable).is_some_and(is_it);
        on_disk::is_shared(folder) || is_named("HOME") || is_named("TMPDIR")
    }

    pub(super) fn is_project(&self, folder: &str) -> bool {
        let is_root = || on_disk::exists(&paths::below(folder, ".git"));
        !self.is_crowded(folder) && (folder == paths::tidy(self.start) || is_root())
    }

    /// Whether a folder is crowded or holds the home, so that it is no project.
    pub(super) fn is_above_projects(&self, folder: &str) -> bool {
        let folder = paths::tidy(folder);
        let holds = |home: &String| paths::within(home, &folder).is_some();
        self.is_crowded(&folder) || self.env.get("HOME").is_some_and(holds)
    }

    /// Whether a path exists, and is neither installed software nor a folder that would set off a crawl.
    pub(super) fn is_worth_a_guess(&self, path: &str) -> bool {
        let Some(real) = on_disk::real(path) else {
            return false;
        };
        let is_special = ["/dev", "/proc", "/sys"]
            .iter()
            .any(|folder| paths::within(&real, folder).is_some());
        let is_installed =
            on_disk::is_system(&real) && (real.contains("/bin/") || real.contains("/lib/"));
        !(is_special || is_installed || on_disk::is_folder(&real) && self.is_too_wide(&real))
    }

    fn is_too_wide(&self, real: &str) -> bool {
        let mut users_folders = vec![self.start];
        users_folders.extend(self.env.get("HOME").map(String::as_str));
        let is_in = |folder: &&str| paths::within(real, folder).is_some();
        let holds = |folder: &&str| {
            on_disk::real(folder).is_some_and(|inner| paths::within(&inner, real).is_some())
        };
        on_disk::is_system(real) && !users_folders.iter().any(is_in)
            || self.is_crowded(real)
            || users_folders.iter().any(holds)
    }
}
