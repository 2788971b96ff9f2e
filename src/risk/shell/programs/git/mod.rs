//! What git's rules cannot say in a table: which repository is meant, and what a subcommand does to
//! the folders in and around it.

mod configured;
mod elsewhere;
mod removals;

use super::Call;
use crate::model::Effect;
use crate::risk::git_config::GitConfig;
use crate::risk::git_folder::GitFolder;
use crate::risk::marked::{self, ANY, SOME};
use crate::risk::rules::Reader;
use crate::risk::shell::substitution::Failure;
use crate::risk::shell::world::World;
use crate::risk::shell::{Analysis, Stdout};
use crate::risk::{Access, WorkTree, on_disk, paths};
use configured::is_plain_setting;

/// One repository that a call may work in.
struct Repository {
    folder: GitFolder,
    root: String,
    config: GitConfig,
}

impl Call<'_> {
    fn git_subcommand(&self) -> &str {
        self.options.subcommand.first().map_or("", String::as_str)
    }

    fn has_argument(&self, wanted: &str) -> bool {
        self.arguments.iter().any(|argument| argument == wanted)
    }
}

impl Analysis<'_> {
    /// Takes the options before the subcommand, whose letters mean other things after it.
    pub(super) fn take_git_options(&mut self, world: &mut World, arguments: &mut Vec<String>) {
        let is_option = |word: &&String| {
            word.starts_with('-') && !matches!(word.as_str(), "--version" | "-v" | "--help" | "-h")
        };
        let mut rest = &arguments[..];
        while let Some(option) = rest.first().filter(is_option) {
            rest = &rest[1..];
            let (name, attached) = option
                .split_once('=')
                .map_or((option.as_str(), None), |(name, value)| (name, Some(value)));
            let mut value = || {
                attached
                    .map(str::to_owned)
                    .or_else(|| rest.split_off_first().cloned())
                    .unwrap_or_default()
            };
            match name {
                "-C" => self.enter(world, &value()),
                "--git-dir" => world.export("GIT_DIR", value()),
                "--work-tree" => world.export("GIT_WORK_TREE", value()),
                "-c" if is_plain_setting(&value()) => {}
                "-P"
                | "--no-pager"
                | "--no-optional-locks"
                | "--literal-pathspecs"
                | "--no-replace-objects"
                | "--bare" => {}
                _ => self.opaque(world, "An option can make git run other programs."),
            }
        }
        *arguments = rest.to_vec();
    }

    pub(super) fn git(&mut self, call: &Call) -> Option<String> {
        let repositories = self.repositories_of(&call.world);
        for repository in &repositories {
            self.follow_settings(call, repository);
        }
        if call.rule.effect != Effect::Safe {
            self.cover_named_git_folder(call);
            self.change_work_trees(call, &repositories);
            self.change_elsewhere(call, &repositories);
        }
        if self.stdout == Stdout::Unread {
            return None;
        }
        self.printed_by_git(call, &repositories)
    }

    fn repositories_of(&mut self, world: &World) -> Vec<Repository> {
        let mut repositories = Vec::new();
        for cwd in self.known_folders(world) {
            let here = World {
                cwd,
                ..world.clone()
            };
            if let Some(named) = self.scalar(world, "GIT_DIR") {
                for folder in self.paths(&here, &named) {
                    repositories.extend(self.open_repository(
                        &here,
                        GitFolder::at(folder),
                        &here.cwd,
                    ));
                }
            } else if let Some(root) = on_disk::folder_holding(&here.cwd, ".git") {
                repositories.extend(self.open_repository(
                    &here,
                    GitFolder::of_work_tree(&root),
                    &root,
                ));
            }
        }
        repositories
    }

    /// The repository once for each root that its work tree may have.
    fn open_repository(
        &mut self,
        world: &World,
        folder: GitFolder,
        usual_root: &str,
    ) -> Vec<Repository> {
        let config = self.git_config(world, &folder);
        let roots = match self.scalar(world, "GIT_WORK_TREE") {
            Some(named) => self.paths(world, &named),
            None => {
                let root_of = |set: Option<&str>| {
                    set.map_or(usual_root.to_owned(), |set| config.path(&folder.own, set))
                };
                config
                    .possible_in_core("worktree")
                    .into_iter()
                    .map(root_of)
                    .collect()
            }
        };
        let at_root = |root: String| Repository {
            folder: folder.clone(),
            root: paths::tidy(&root),
            config: config.clone(),
        };
        roots.into_iter().map(at_root).collect()
    }

    fn printed_by_git(&mut self, call: &Call, repositories: &[Repository]) -> Option<String> {
        let asks_for_a_path = |argument: &String| {
            argument.contains("-dir")
                || argument.contains("-path")
                || argument.starts_with("--show")
        };
        let lists_ignored = call.options.has("-i --ignored")
            || call.options.has("-o --others") && !call.has_argument("--exclude-standard");
        match call.git_subcommand() {
            "rev-parse" if call.has_argument("--show-toplevel") => {
                Some(self.top_level(&call.world, repositories) + "\n")
            }
            "rev-parse" if call.arguments.iter().any(asks_for_a_path) => None,
            "rev-parse" | "merge-base" | "rev-list" | "describe" | "symbolic-ref" => {
                Some(format!("{SOME}\n"))
            }
            "branch" if call.has_argument("--show-current") => Some(format!("{SOME}\n")),
            "ls-files" if lists_ignored => Some(format!("./{SOME}\n")),
            _ => None,
        }
    }

    fn top_level(&mut self, world: &World, repositories: &[Repository]) -> String {
        if !self
            .resolve(&world.cwd)
            .iter()
            .all(|cwd| marked::is_known(cwd))
        {
            return ANY.into();
        }
        if repositories.is_empty() {
            // Unless the line has made a repository here by then.
            self.note_failure(Failure::Likely);
            return world.cwd.clone();
        }
        self.one_of(repositories.iter().map(|one| one.root.clone()).collect())
    }

    fn cover_named_git_folder(&mut self, call: &Call) {
        let Some(named) = self
            .scalar(&call.world, "GIT_DIR")
            .filter(|_| call.scope.repository)
        else {
            return;
        };
        for folder in self.paths(&call.world, &named) {
            match paths::tidy(&folder).strip_suffix("/.git") {
                Some(root) => self.cover_repository(&World::new(root.to_owned())),
                None => drop(self.cover_path(&call.world, &folder, Access::Write)),
            }
        }
    }

    fn change_work_trees(&mut self, call: &Call, repositories: &[Repository]) {
        let is_followed = match call.rule.id.as_str() {
            "git.clean" => self.git_clean(call, repositories),
            "git.rm" => self.git_rm(call, repositories),
            _ => !call.scope.project && call.rule.effect != Effect::Unknown,
        };
        if is_followed {
            return;
        }
        // A patch may name files that git does not track.
        let keeps_to_tracked =
            !matches!(call.git_subcommand(), "apply" | "am") && !repositories.is_empty();
        if !keeps_to_tracked || !self.landmarks().is_above_projects(&call.world.cwd) {
            self.cover_project(&call.world);
        }
        for repository in repositories {
            self.cover_work_tree(call, repository);
        }
        // Tracked files may lie in a folder that the project's snapshot passes over.
        for operand in call
            .options
            .operands
            .iter()
            .filter(|operand| *operand != ".")
        {
            self.guess_name(&call.world, operand);
        }
    }

    fn cover_work_tree(&mut self, call: &Call, repository: &Repository) {
        let root = &repository.root;
        let is_wide = self.landmarks().is_above_projects(root);
        if is_wide {
            self.found.wide_work_trees.insert(WorkTree {
                root: marked::to_path(root),
                git_folder: marked::to_path(&repository.folder.own),
            });
        } else if on_disk::folder_holding(&call.world.cwd, ".git").as_ref() != Some(root) {
            self.cover_project(&World::new(root.clone()));
        }
        let takes_untracked = call.options.has("-u --include-untracked");
        match call.git_subcommand() {
            "mv" if is_wide => self.copy(Reader::Move, call),
            "stash"
                if call.options.has("-a --all")
                    || takes_untracked && (is_wide || self.may_ignore_less(call, root)) =>
            {
                self.cover(&call.world, root, Access::Write);
            }
            _ => {}
        }
    }

    /// Whether the line may have changed what git ignores.
    fn may_ignore_less(&self, call: &Call, root: &str) -> bool {
        let is_changed = |folder: &str| self.found.may_remove(&paths::below(folder, ".gitignore"));
        call.follows_wide_change || is_changed(root) || is_changed(&call.world.cwd)
    }
}
