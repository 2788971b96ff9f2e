//! Whether git ignores a build folder. Ignore files are read only along the way to such a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::resources::git::Repository;

#[derive(Default)]
pub(crate) struct Ignores {
    by_folder: Mutex<HashMap<PathBuf, Arc<Level>>>,
    global: OnceLock<Gitignore>,
}

struct Level {
    patterns: Gitignore,
    is_top: bool,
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
        let read = || {
            let repository = Repository::at(folder);
            let files = repository
                .iter()
                .map(|repository| repository.common_dir.join("info/exclude"))
                .chain([folder.join(".gitignore")]);
            let mut builder = GitignoreBuilder::new(folder);
            for file in files.filter(|file| file.is_file()) {
                builder.add(file);
            }
            Arc::new(Level {
                patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()),
                is_top: repository.is_some(),
            })
        };
        Arc::clone(levels.entry(folder.to_owned()).or_insert_with(read))
    }
}
