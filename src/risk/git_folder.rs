//! Where a repository keeps its own files.

use super::{marked, on_disk, paths};
use crate::disk;

#[derive(Clone)]
pub(super) struct GitFolder {
    /// Holds the work tree's HEAD and index.
    pub(super) own: String,
    /// Holds the objects, hooks and settings, which all work trees share.
    pub(super) common: String,
}

/// The path in a file that points to a folder.
fn follow(folder: &str, file: &str) -> Option<String> {
    let content = on_disk::read(&paths::below(folder, file))?;
    Some(paths::join(
        folder,
        content.trim_start_matches("gitdir:").trim(),
    ))
}

impl GitFolder {
    pub(super) fn at(own: String) -> Self {
        let common = follow(&own, "commondir").unwrap_or_else(|| own.clone());
        Self { own, common }
    }

    pub(super) fn of_work_tree(root: &str) -> Self {
        Self::at(follow(root, ".git").unwrap_or_else(|| paths::below(root, ".git")))
    }

    /// That of the repository which git finds from `folder`.
    pub(super) fn around(folder: &str) -> Option<Self> {
        on_disk::folder_holding(folder, ".git").map(|root| Self::of_work_tree(&root))
    }

    /// The work trees that `git worktree add` has made.
    pub(super) fn linked_trees(&self) -> Vec<String> {
        let folder = marked::to_path(&self.common).join("worktrees");
        let records = disk::entries_in(&folder);
        let links =
            records.filter_map(|record| follow(&marked::from_path(record.path()), "gitdir"));
        links
            .map(|link| paths::tidy(paths::folder_of(&link)))
            .collect()
    }
}
