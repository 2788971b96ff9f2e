//! Git's settings, read as git reads them, includes and all, without running it.
//!
//! The condition of an `includeIf` may hold by the time git runs, so every such file is read, and
//! what it sets counts as one more possibility.

use super::{marked, on_disk, paths};
use crate::text::git_config::{self, Setting};

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_FILES: usize = 64;

#[derive(Clone)]
pub(super) struct GitSetting {
    /// In lower case, as the name is.
    pub(super) section: String,
    pub(super) subsection: String,
    pub(super) name: String,
    pub(super) value: String,
    certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Sure,
    Conditional,
}

#[derive(Clone, Default)]
pub(super) struct GitConfig {
    pub(super) settings: Vec<GitSetting>,
    /// Every file that git would read, whether or not it exists.
    pub(super) files: Vec<String>,
    home: String,
}

impl GitSetting {
    fn new(setting: Setting, certainty: Certainty) -> Self {
        Self {
            section: setting.section,
            subsection: marked::from_bytes(&setting.subsection),
            name: setting.name,
            value: marked::from_bytes(&setting.value),
            certainty,
        }
    }

    pub(super) fn is(&self, section: &str, name: &str) -> bool {
        self.section == section && self.name == name
    }

    pub(super) fn is_off(&self) -> bool {
        let off = ["", "false", "no", "off", "0"];
        off.iter().any(|word| self.value.eq_ignore_ascii_case(word))
    }
}

impl GitConfig {
    /// Later files override earlier ones.
    pub(super) fn read(files: &[String], home: &str) -> Self {
        let mut config = Self {
            home: home.to_owned(),
            ..Self::default()
        };
        for file in files {
            config.read_file(file, Certainty::Sure, 0);
        }
        config
    }

    fn read_file(&mut self, file: &str, certainty: Certainty, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || self.files.len() >= MAX_FILES {
            return;
        }
        self.files.push(file.to_owned());
        for setting in git_config::parse(&on_disk::read_bytes(file).unwrap_or_default()) {
            let setting = GitSetting::new(setting, certainty);
            let included = match setting.section.as_str() {
                "include" if setting.name == "path" => certainty,
                "includeif" if setting.name == "path" => Certainty::Conditional,
                _ => {
                    self.settings.push(setting);
                    continue;
                }
            };
            let path = self.path(paths::folder_of(file), &setting.value);
            self.read_file(&path, included, depth + 1);
        }
    }

    /// Adds a setting that is given by its dotted key, as in the environment.
    pub(super) fn set(&mut self, key: &str, value: &str) {
        let (header, name) = key.rsplit_once('.').unwrap_or(("", key));
        let (section, subsection) = header.split_once('.').unwrap_or((header, ""));
        self.settings.push(GitSetting {
            section: section.to_lowercase(),
            subsection: subsection.to_owned(),
            name: name.to_lowercase(),
            value: value.to_owned(),
            certainty: Certainty::Sure,
        });
    }

    /// A value that is a path, as seen from `folder`.
    pub(super) fn path(&self, folder: &str, value: &str) -> String {
        match paths::within(value, "~") {
            Some(rest) => format!("{}{rest}", self.home),
            None => paths::join(folder, value),
        }
    }

    /// Each value that a key of `[core]` may have. `None` stands for its not being set.
    pub(super) fn possible_in_core(&self, name: &str) -> Vec<Option<&str>> {
        let mut possible = vec![None];
        for setting in self
            .settings
            .iter()
            .filter(|setting| setting.is("core", name))
        {
            if setting.certainty == Certainty::Sure {
                possible.clear();
            }
            possible.push(Some(setting.value.as_str()));
        }
        possible
    }
}
