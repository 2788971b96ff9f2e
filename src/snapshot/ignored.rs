//! Whether git ignores a build folder. Ignore files are read only along the way to such a folder.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bstr::BString;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::model::{Hash, raw_path};
use crate::resources::git::Repository;

#[derive(Default)]
pub(crate) struct Ignores {
    by_folder: Mutex<HashMap<PathBuf, Arc<Level>>>,
    global: OnceLock<Gitignore>,
}

struct Level {
    patterns: Gitignore,
    is_top: bool,
    /// The digest of rules that can change with no event in their own folder.
    unwatched: Option<Hash>,
}

impl Ignores {
    pub(crate) fn ignores(&self, work_tree: &Path, folder: &Path) -> bool {
        let mut top = work_tree;
        for above in folder
            .ancestors()
            .skip(1)
            .take_while(|above| above.starts_with(work_tree))
        {
            let level = self.level(above);
            let verdict = level.patterns.matched_path_or_any_parents(folder, true);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
            if level.is_top {
                top = above;
                break;
            }
        }
        let global = self
            .global
            .get_or_init(|| GitignoreBuilder::new("").build_global().0);
        folder
            .strip_prefix(top)
            .is_ok_and(|inside| global.matched_path_or_any_parents(inside, true).is_ignore())
    }

    fn level(&self, folder: &Path) -> Arc<Level> {
        let mut levels = self
            .by_folder
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let read = || Arc::new(Level::read(folder));
        Arc::clone(levels.entry(folder.to_owned()).or_insert_with(read))
    }

    /// Of the rules that were read in or below `root`, those of which a watcher does not hear.
    pub(super) fn unwatched_levels(&self, root: &Path) -> Vec<(BString, Hash)> {
        let levels = self
            .by_folder
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        levels
            .iter()
            .filter_map(|(folder, level)| Some((folder, level.unwatched?)))
            .filter(|(folder, _)| folder.starts_with(root))
            .map(|(folder, digest)| (raw_path::bytes(folder).into(), digest))
            .collect()
    }
}

impl Level {
    fn read(folder: &Path) -> Self {
        let own = folder.join(".gitignore").symlink_metadata();
        let is_unwatched = own.is_ok_and(|own| own.is_symlink() || own.nlink() > 1)
            || folder.join(".git").symlink_metadata().is_ok();
        // The digest comes first, so that a change in between counts as news next time.
        let unwatched = is_unwatched.then(|| digest_of_level(folder));
        let repository = Repository::at(folder);
        let mut builder = GitignoreBuilder::new(folder);
        for file in files_of_level(folder, repository.as_ref()) {
            builder.add(file);
        }
        Self {
            patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()),
            is_top: repository.is_some(),
            unwatched,
        }
    }
}

fn files_of_level(folder: &Path, repository: Option<&Repository>) -> impl Iterator<Item = PathBuf> {
    let excluded = repository.map(|repository| repository.common_dir.join("info/exclude"));
    let files = excluded.into_iter().chain([folder.join(".gitignore")]);
    files.filter(|file| file.is_file())
}

pub(super) fn digest_of_level(folder: &Path) -> Hash {
    let repository = Repository::at(folder);
    let mut digest = blake3::Hasher::new();
    digest.update(&[u8::from(repository.is_some())]);
    for file in files_of_level(folder, repository.as_ref()) {
        digest.update(blake3::hash(&std::fs::read(file).unwrap_or_default()).as_bytes());
    }
    digest.finalize()
}

/// The text of the user's own ignore file.
pub(super) fn global_rules() -> Vec<u8> {
    let file = gitconfig_excludes_path().filter(|file| file.is_file());
    file.and_then(|file| std::fs::read(file).ok())
        .unwrap_or_default()
}
