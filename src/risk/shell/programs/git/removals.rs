//! `git clean` and `git rm`, which only unlink.
//!
//! Which files git will pick is not worked out. The tree is named, less `.git` and less the ignored
//! folders that git will surely leave, since those are often most of it.

use ignore::gitignore::Gitignore;

use super::{Call, Repository};
use crate::risk::foreseen::{ForeseenDisk, Kind};
use crate::risk::git_config::GitConfig;
use crate::risk::marked::{self, ANY};
use crate::risk::shell::Analysis;
use crate::risk::{Access, on_disk, paths};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Ignored {
    Stays,
    MayGo,
}

/// A walk that names a tree in as few paths as it can while it leaves out ignored folders.
struct Sparing<'w> {
    disk: &'w ForeseenDisk,
    is_late: &'w dyn Fn() -> bool,
    ignored: Ignored,
    /// The `.git` of the repository that git runs in. Any other may go with its folder.
    own_git: Option<String>,
    /// The ignore files from the walk's start down to the folder at hand.
    ignore_files: Vec<Gitignore>,
}

impl Sparing<'_> {
    /// The paths that stand for `folder`, or `None` if it is named whole.
    fn parts_of(&mut self, folder: &str) -> Option<Vec<String>> {
        let entries = self.disk.list(folder, self.is_late)?;
        let ignore_file = paths::below(folder, ".gitignore");
        let patterns = match on_disk::open(&ignore_file) {
            _ if self.ignored == Ignored::MayGo => Gitignore::empty(),
            _ if self.disk.may_be_gone(&ignore_file) => return None,
            Some(_) => Gitignore::new(marked::to_path(&ignore_file)).0,
            None => Gitignore::empty(),
        };
        self.ignore_files.push(patterns);
        let mut parts = Vec::new();
        let mut spares_any = false;
        for entry in entries {
            let path = paths::below(folder, &entry.name);
            let may_hold_ignored = entry.kind == Kind::Folder && self.ignored == Ignored::Stays;
            let inner = if self.own_git.as_ref() == Some(&path)
                || may_hold_ignored && self.is_ignored(&path)
            {
                Some(Vec::new())
            } else if may_hold_ignored && self.ignore_files.len() < MAX_DEPTH {
                self.parts_of(&path)
            } else {
                None
            };
            spares_any |= inner.is_some();
            parts.extend(inner.unwrap_or(vec![path]));
        }
        self.ignore_files.pop();
        spares_any.then_some(parts)
    }

    fn is_ignored(&self, folder: &str) -> bool {
        let folder = marked::to_path(folder);
        let mut verdicts = self
            .ignore_files
            .iter()
            .rev()
            .map(|file| file.matched(&folder, true));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Whether git takes a pathspec for a path and nothing else.
fn is_plain(pathspec: &str) -> bool {
    !pathspec.starts_with(':') && !pathspec.contains(['*', '?', '[', '\\', ANY])
}

/// An ignored folder goes whole even if only a path in it is named, and any folder on the way may be one.
fn widened(call: &Call, repositories: &[Repository], path: String) -> String {
    if !call.options.has("-x -X") {
        return path;
    }
    let tidy = paths::tidy(&path);
    let folder = on_disk::real(paths::folder_of(&tidy))
        .unwrap_or_else(|| paths::folder_of(&tidy).to_owned());
    let topmost = |one: &Repository| {
        let root = on_disk::real(&one.root)?;
        let name = paths::within(&folder, &root)?.split('/').nth(1)?;
        Some(paths::below(&root, name))
    };
    repositories.iter().find_map(topmost).unwrap_or(path)
}

impl Analysis<'_> {
    /// Says whether all that the call can remove was covered.
    pub(super) fn git_clean(&mut self, call: &Call, repositories: &[Repository]) -> bool {
        let options = &call.options;
        // Forced twice, it removes nested repositories whole.
        let forces = options
            .flags
            .iter()
            .filter(|(flag, _)| flag == "-f" || flag.starts_with("--f"));
        let reaches_ignored = options.has("-x -X -e --exclude")
            || forces.count() > 1
            || options.unsure
            || repositories
                .iter()
                .any(|one| self.may_ignore_less(call, &one.root));
        let ignored = if reaches_ignored {
            Ignored::MayGo
        } else {
            Ignored::Stays
        };
        let tops = match &options.operands[..] {
            operands if !operands.iter().all(|operand| is_plain(operand)) => {
                repositories.iter().map(|one| one.root.clone()).collect()
            }
            [] => self.starting_folders(call, repositories),
            operands => operands.to_vec(),
        };
        for top in tops {
            for path in self.paths(&call.world, &top) {
                self.cover_removals(
                    call,
                    repositories,
                    &widened(call, repositories, path),
                    ignored,
                );
            }
        }
        !repositories.is_empty()
    }

    /// Git works from the current folder, or from the top of a work tree that does not hold it.
    fn starting_folders(&mut self, call: &Call, repositories: &[Repository]) -> Vec<String> {
        let cwd = on_disk::real(&call.world.cwd).unwrap_or_default();
        let start = |one: &Repository| {
            let root = on_disk::real(&one.root).unwrap_or_else(|| one.root.clone());
            if paths::within(&cwd, &root).is_some() {
                ".".to_owned()
            } else {
                root
            }
        };
        repositories.iter().map(start).collect()
    }

    /// Says whether all that the call can remove was covered.
    pub(super) fn git_rm(&mut self, call: &Call, repositories: &[Repository]) -> bool {
        let options = &call.options;
        let is_plain_call = options.operands.iter().all(|operand| is_plain(operand))
            && !options.has("--pathspec-from-file")
            && self.starting_folders(call, repositories) == ["."];
        if !is_plain_call {
            return false;
        }
        for operand in &options.operands {
            self.cover_removals(call, repositories, operand, Ignored::MayGo);
            for path in self.paths(&call.world, operand) {
                self.cover_emptied_folders(call, &path, &repositories[0].root);
            }
        }
        let submodules = paths::below(&repositories[0].root, ".gitmodules");
        if on_disk::exists(&submodules) {
            self.cover(&call.world, &submodules, Access::Write);
            // The git folder of a submodule is moved, not unlinked.
            let listed = GitConfig::read(&[submodules], "").settings;
            for setting in listed
                .iter()
                .filter(|setting| setting.is("submodule", "path"))
            {
                let git =
                    paths::below(&paths::below(&repositories[0].root, &setting.value), ".git");
                if on_disk::is_folder(&git) && self.found.may_remove(&git) {
                    self.cover(&call.world, &git, Access::Write);
                }
            }
        }
        true
    }

    /// Git removes the folders that it has emptied.
    fn cover_emptied_folders(&mut self, call: &Call, path: &str, root: &str) {
        let path = paths::tidy(path);
        let mut folder = paths::folder_of(marked::known_folder_or_all(&path));
        while paths::within(folder, root).is_some_and(|rest| rest.len() > 1) {
            self.cover_path(&call.world, folder, Access::Entry);
            folder = paths::folder_of(folder);
        }
    }

    fn cover_removals(
        &mut self,
        call: &Call,
        repositories: &[Repository],
        pathspec: &str,
        ignored: Ignored,
    ) {
        for path in self.paths(&call.world, pathspec) {
            let folder = paths::tidy(&path);
            let is_entered = on_disk::is_folder(&path)
                && (path.ends_with("/.") || !marked::to_path(&folder).is_symlink());
            let is_root = |one: &Repository| on_disk::real(&one.root) == on_disk::real(&path);
            let own_git = repositories
                .iter()
                .all(is_root)
                .then(|| paths::below(&folder, ".git"));
            let walk = |disk: &ForeseenDisk, is_late: &dyn Fn() -> bool| {
                Sparing {
                    disk,
                    is_late,
                    ignored,
                    own_git,
                    ignore_files: Vec::new(),
                }
                .parts_of(&folder)
            };
            let parts = is_entered.then(|| self.off_the_clock(|disk| disk.timed(walk)));
            let Some(parts) = parts.flatten() else {
                self.cover_path(&call.world, &path, Access::Unlink);
                continue;
            };
            self.cover_path(&call.world, &folder, Access::Entry);
            for part in parts {
                self.cover_path(&call.world, &part, Access::Unlink);
            }
        }
    }
}
