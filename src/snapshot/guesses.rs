//! What any opaque command may reach beyond its project without naming it: where the project's links
//! lead, the repository's other work trees, and the files that set up the person's shell and git.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::place::{Tier, is_build_name, root_place};
use super::scan::Scanner;
use super::scope::{Guess, guessed_roots};
use super::{Reach, Root};
use crate::model::{Node, Timestamp};
use crate::resources::git::Repository;
use crate::settings::Settings;
use crate::store::{LargeFile, Store};
use crate::{disk, risk};

const MAX_LINKS: usize = 256;
const MAX_WORK_TREES: usize = 16;
const IN_HOME: [&str; 7] = [
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".gitconfig",
];
const OF_ZSH: [&str; 5] = [".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"];
const IN_CONFIG_HOME: [&str; 3] = ["git/config", "git/ignore", "fish/config.fish"];

impl Scanner<'_> {
    /// Saves these guesses, after the roots that have been `scanned`.
    pub(super) fn scan_surroundings(
        &mut self,
        cwd: &Path,
        scanned: &[&[Root]],
    ) -> Result<Vec<Root>> {
        let settings = self.store.settings();
        let mut paths = link_targets(std::mem::take(&mut self.links), cwd, settings);
        for project in scanned
            .iter()
            .copied()
            .flatten()
            .filter(|root| root.reach == Reach::WorkTree)
        {
            paths.extend(other_work_trees(&project.path, settings));
        }
        let mut guesses = start_up_files(settings);
        guesses.extend(paths.into_iter().map(Guess::at));
        drop_known_large(&mut guesses, self.store)?;
        let tried = guessed_roots(guesses, scanned, settings);
        let mut kept = tried.clone();
        self.scan(&mut kept)?;
        note_too_large(&tried, &kept, self.store)?;
        Ok(kept)
    }
}

/// Also those that do not exist, since an installer makes them.
fn start_up_files(settings: &Settings) -> Vec<Guess> {
    let home = &settings.user_home;
    let named = |variable: &str| {
        settings
            .env
            .get(variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let zsh_folder = named("ZDOTDIR").unwrap_or_else(|| home.clone());
    let config_home = named("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let mut files = Vec::new();
    let groups = [
        (home, &IN_HOME[..]),
        (&zsh_folder, &OF_ZSH),
        (&config_home, &IN_CONFIG_HOME),
    ];
    for (folder, names) in groups {
        files.extend(names.iter().map(|name| folder.join(name)));
    }
    files.extend(named("GIT_CONFIG_GLOBAL"));
    let mut places = Vec::new();
    for beside in files.chunk_by(|one, next| one.parent() == next.parent()) {
        let Some(folder) = beside[0]
            .parent()
            .and_then(|folder| folder.canonicalize().ok())
        else {
            continue;
        };
        for place in beside
            .iter()
            .filter_map(|file| Some(folder.join(file.file_name()?)))
        {
            let guess = Guess::at(place);
            if guess.node.as_ref().is_some_and(Node::is_link) {
                places.push(Guess::at(disk::resolve(&guess.path)));
            }
            places.push(guess);
        }
    }
    places
}

/// Where links lead, unless that is a build folder, a cache, the system or a folder as wide as the home.
fn link_targets(mut links: Vec<PathBuf>, cwd: &Path, settings: &Settings) -> Vec<PathBuf> {
    links.sort();
    links.retain(|link| !has_build_name(link, settings));
    links.truncate(MAX_LINKS);
    let is_wanted = |target: &PathBuf| {
        let may_be_made = !target.exists() && target.parent().is_some_and(Path::is_dir);
        !is_in_a_cache(target, settings)
            && (may_be_made || risk::is_worth_a_guess(target, cwd, &settings.env))
    };
    links
        .iter()
        .map(|link| disk::resolve(link))
        .filter(is_wanted)
        .collect()
}

fn has_build_name(path: &Path, settings: &Settings) -> bool {
    path.file_name()
        .is_some_and(|name| is_build_name(name.as_bytes(), settings))
}

/// As the output of Bazel is, to which a project has links.
fn is_in_a_cache(path: &Path, settings: &Settings) -> bool {
    let in_home = path
        .strip_prefix(&settings.user_home)
        .unwrap_or(Path::new(""));
    let top = root_place(&settings.user_home, Reach::Likely, settings);
    let folders = in_home.iter().take(2);
    folders
        .fold(top, |place, name| place.below(name.as_bytes(), settings))
        .tier
        == Tier::Build
}

/// The other work trees of a project's repository, those that changed last first.
fn other_work_trees(project: &Path, settings: &Settings) -> Vec<PathBuf> {
    let Some(repository) = Repository::at(project) else {
        return Vec::new();
    };
    let mut trees = risk::linked_work_trees(&repository.common_dir);
    trees.retain(|tree| tree.is_dir());
    trees.sort_by_cached_key(|tree| {
        std::cmp::Reverse(disk::look(tree).map(|node| node.stamp.ctime))
    });
    trees.truncate(MAX_WORK_TREES);
    let mut roots: Vec<PathBuf> = trees.iter().map(|tree| disk::resolve(tree)).collect();
    if repository.git_dir != repository.common_dir && repository.common_dir.ends_with(".git") {
        let main = repository.common_dir.parent().unwrap_or(project);
        roots.extend(working_entries(main, settings));
    }
    roots.retain(|root| !project.starts_with(root));
    roots
}

/// The main work tree is taken entry by entry, since it holds all history and often the other trees.
fn working_entries(main: &Path, settings: &Settings) -> Vec<PathBuf> {
    let entries = disk::entries_in(main).map(|entry| entry.path());
    let is_working = |path: &PathBuf| !path.ends_with(".git") && !has_build_name(path, settings);
    entries
        .filter(is_working)
        .filter(|_| !settings.is_too_wide(main))
        .collect()
}

/// Drops the folders that were found too large within the hour, so that not every command walks them.
fn drop_known_large(guesses: &mut Vec<Guess>, store: &Store) -> Result<()> {
    let mut found = guesses.iter().filter_map(|guess| guess.node.as_ref());
    if found.any(Node::is_folder) {
        let mut attempts = store.caches().large_files()?;
        attempts.retain(|attempt| attempt.hash.is_none() && attempt.is_recent());
        guesses.retain(|guess| attempts.iter().all(|attempt| attempt.path != guess.path));
    }
    Ok(())
}

/// Notes the folders among `tried` that the scan did not keep.
fn note_too_large(tried: &[Root], kept: &[Root], store: &Store) -> Result<()> {
    for root in tried
        .iter()
        .filter(|root| kept.iter().all(|other| other.path != root.path))
    {
        if let Some(node) = disk::look(&root.path).filter(|node| node.is_folder()) {
            let attempt = LargeFile {
                stamp: node.stamp,
                path: root.path.clone(),
                hash: None,
                at: Timestamp::now(),
                added: None,
            };
            store.write(|| store.caches().add_large_file(&attempt))?;
        }
    }
    Ok(())
}
