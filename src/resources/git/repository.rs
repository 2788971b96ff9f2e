//! Finding a repository's folders without running git.

use std::path::{Path, PathBuf};

use super::layout::owner_of_worktree;
use crate::disk;
use crate::model::{Repository, raw_path};
use crate::text::git_config;

/// The folder that a one-line file such as `.git` or `commondir` points to.
fn pointed_to(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() < 8192)?;
    let text = std::fs::read(file).ok()?;
    let target = text.strip_prefix(prefix.as_bytes())?.trim_ascii();
    Some(disk::resolve(
        &file.parent()?.join(raw_path::from_bytes(target)),
    ))
}

/// A submodule's `config` names its work tree.
fn configured_work_tree(git_dir: &Path) -> Option<PathBuf> {
    let config = std::fs::read(git_dir.join("config")).ok()?;
    let path = git_config::value_of(&config, "core", "worktree")?;
    Some(disk::resolve(&git_dir.join(raw_path::from_bytes(&path))))
}

impl Repository {
    /// The repository whose work tree is exactly `folder`.
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        let marker = folder.join(".git");
        let git_dir = match marker.symlink_metadata().ok()? {
            found if found.is_dir() => marker,
            _ => pointed_to(&marker, "gitdir:").unwrap_or_else(|| disk::resolve(&marker)),
        };
        Self::with_git_dir(folder, git_dir)
    }

    /// The repository that git would use in `folder`.
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|above| match above.parent() {
            Some(work_tree) if above.ends_with(".git") => Self::at(work_tree),
            _ => Self::at(above).or_else(|| Self::with_git_dir(above, above.to_owned())),
        })
    }

    pub(crate) fn with_git_dir(work_tree: &Path, git_dir: PathBuf) -> Option<Self> {
        let common_dir =
            pointed_to(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
        Some(Self {
            work_tree: work_tree.to_owned(),
            git_dir,
            common_dir,
        })
        .filter(Self::exists)
    }

    /// The repository that has, or had, this git folder. Where its work tree cannot be told, the git folder stands in.
    pub(super) fn of_git_dir(git_dir: &Path) -> Self {
        let marker = pointed_to(&git_dir.join("gitdir"), "").unwrap_or_else(|| git_dir.to_owned());
        let work_tree = match marker.parent() {
            Some(folder) if marker.ends_with(".git") => folder.to_owned(),
            _ => configured_work_tree(git_dir).unwrap_or_else(|| git_dir.to_owned()),
        };
        let common_dir = pointed_to(&git_dir.join("commondir"), "");
        let owner = || owner_of_worktree(git_dir).unwrap_or(git_dir).to_owned();
        Self {
            work_tree,
            git_dir: git_dir.to_owned(),
            common_dir: common_dir.unwrap_or_else(owner),
        }
    }

    /// The other work trees that share its refs.
    pub(super) fn other_worktrees(&self) -> Vec<Self> {
        let linked = disk::entries_in(&self.common_dir.join("worktrees")).map(|it| it.path());
        let git_dirs = linked.chain([self.common_dir.clone()]);
        git_dirs
            .filter(|git_dir| *git_dir != self.git_dir)
            .filter_map(|git_dir| Self::at(&Self::of_git_dir(&git_dir).work_tree))
            .collect()
    }

    pub(crate) fn exists(&self) -> bool {
        self.git_dir.join("HEAD").is_file() && self.common_dir.join("objects").is_dir()
    }
}
