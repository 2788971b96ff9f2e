//! Telling logs, caches, coverage and build output by their names.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::model::raw_path;
use crate::settings::Settings;
use crate::snapshot::Ignores;

/// Only tools write into these.
const TOOL_FOLDERS: [&str; 17] = [
    "__pycache__",
    "node_modules",
    "htmlcov",
    ".cache",
    ".vite",
    ".nyc_output",
    ".sass-cache",
    ".hypothesis",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".parcel-cache",
    ".turbo",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".npm",
];
/// People keep their own work under such names too, so these and the build folders count only where git ignores them.
const FOLDERS_IF_IGNORED: [&str; 5] = ["cache", "coverage", "log", "logs", "test-results"];
const FILES: [&str; 8] = [
    ".coverage",
    ".DS_Store",
    ".eslintcache",
    ".stylelintcache",
    ".phpunit.result.cache",
    "coverage.xml",
    "lcov.info",
    "nohup.out",
];
const EXTENSIONS: [&str; 11] = [
    "log",
    "pid",
    "pyc",
    "pyo",
    "o",
    "class",
    "gcda",
    "gcno",
    "profraw",
    "tsbuildinfo",
    "swp",
];

pub(super) struct NoiseNames<'a> {
    settings: &'a Settings,
    project: &'a Path,
    ignores: Ignores,
    /// For each folder that was asked about, the outermost folder of noise that it is or is in.
    folders: HashMap<&'a OsStr, Option<&'a Path>>,
}

impl<'a> NoiseNames<'a> {
    pub(super) fn new(settings: &'a Settings, project: &'a Path) -> Self {
        Self {
            settings,
            project,
            ignores: Ignores::default(),
            folders: HashMap::new(),
        }
    }

    /// The file itself or a folder above it, if its name says that it is noise.
    pub(super) fn around_file(&mut self, file: &'a Path) -> Option<&'a Path> {
        self.around_folder(raw_path::parent(file))
            .or_else(|| is_noisy_file(file).then_some(file))
    }

    pub(super) fn around_folder(&mut self, folder: &'a Path) -> Option<&'a Path> {
        if let Some(known) = self.folders.get(folder.as_os_str()) {
            return *known;
        }
        // A project may well live in a folder called `build` or `.cache`.
        let parent = (folder.parent()).filter(|_| !raw_path::is_within(self.project, folder));
        let found = parent.and_then(|parent| {
            self.around_folder(parent)
                .or_else(|| self.is_noisy_folder(folder).then_some(folder))
        });
        self.folders.insert(folder.as_os_str(), found);
        found
    }

    pub(super) fn is_ignored(&self, path: &Path) -> bool {
        path.starts_with(self.project) && self.ignores.ignores(self.project, path)
    }

    fn is_noisy_folder(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let may_be = FOLDERS_IF_IGNORED.contains(&&*name)
            || self.settings.skip_dirs.iter().any(|build| *build == name);
        TOOL_FOLDERS.contains(&&*name)
            || name.ends_with(".egg-info")
            || may_be && self.is_ignored(folder)
    }
}

pub(in crate::record) fn is_noisy_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().as_bytes();
    // A rotated log, such as `app.log.1`.
    let is_number = |part: &&[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let mut endings = name
        .rsplit(|byte| *byte == b'.')
        .take(memchr::memchr_iter(b'.', name).count());
    let extension = endings.find(|part| !is_number(part));
    FILES.iter().any(|known| known.as_bytes() == name)
        || EXTENSIONS
            .iter()
            .any(|known| Some(known.as_bytes()) == extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_noise_by_its_extension_and_not_by_a_word_in_its_name() {
        for name in ["app.log", "app.log.12", "a.b.pyc", ".coverage", "nohup.out"] {
            assert!(is_noisy_file(Path::new(name)), "{name}");
        }
        for name in [
            "log",
            "o",
            "log.1",
            "catalog",
            "log.py",
            "work.log.md",
            ".coveragerc",
        ] {
            assert!(!is_noisy_file(Path::new(name)), "{name}");
        }
    }
}
