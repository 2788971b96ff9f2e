//! What git's rules cannot say in a table: which repository is meant, whether hooks run, and the
//! folders that some subcommands fill or empty.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Call;
use crate::model::Effect;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::risk::text::{self, ANY, SOME};
use crate::risk::{Access, disk};

/// Settings that make git run nothing, by how their names start.
const PLAIN_SETTINGS: &str = "advice. color. commit.gpgsign core.abbrev core.autocrlf core.filemode core.quotepath \
    diff.noprefix diff.renames gc.auto init.defaultbranch log. merge.conflictstyle pull. push. rebase.autos safe.directory \
    status. tag.gpgsign user.";
/// The subcommands that run each hook.
const HOOKS: [(&str, &str); 8] = [
    (
        "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit",
        "commit merge pull rebase cherry-pick revert",
    ),
    (
        "post-checkout",
        "checkout switch restore worktree rebase bisect",
    ),
    ("post-merge", "merge pull"),
    ("pre-rebase post-rewrite", "rebase pull commit"),
    ("pre-push", "push"),
    ("applypatch-msg pre-applypatch post-applypatch", "am"),
    ("pre-auto-gc", "gc"),
    ("reference-transaction post-index-change", "*"),
];

fn is_plain_setting(setting: &str) -> bool {
    let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
    let name = name.to_lowercase();
    let is_idle = matches!(value, "" | "cat" | "true" | "false" | ":" | "/dev/null");
    is_idle && !name.starts_with("alias.") && text::is_known(&name)
        || PLAIN_SETTINGS
            .split(' ')
            .any(|start| name.starts_with(start))
}

/// The last value of a key in the text of a git configuration.
fn setting<'c>(config: &'c str, key: &str) -> Option<&'c str> {
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    Some(
        settings
            .rfind(|(name, _)| name.trim().eq_ignore_ascii_case(key))?
            .1
            .trim()
            .trim_matches('"'),
    )
}

/// The folder that holds a work tree's hooks and settings.
fn common_folder(root: &str) -> String {
    let follow = |folder: &str, file: &str| {
        let content = disk::read(&text::below(folder, file))?;
        Some(text::join(
            folder,
            content.trim_start_matches("gitdir:").trim(),
        ))
    };
    let own = follow(root, ".git").unwrap_or_else(|| text::below(root, ".git"));
    follow(&own, "commondir").unwrap_or(own)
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
        let subcommand = call.options.subcommand.first().map_or("", String::as_str);
        let mut tree = call.world.clone();
        let work_tree = self.scalar(&call.world, "GIT_WORK_TREE");
        self.enter(&mut tree, work_tree.as_deref().unwrap_or_default());
        if call.rule.effect != Effect::Safe {
            self.change_repository(call, &tree, subcommand);
        }
        let asks = |flag: &str| call.arguments.iter().any(|argument| argument == flag);
        match subcommand {
            _ if !self.capturing => None,
            "rev-parse" if asks("--show-toplevel") => Some(self.work_tree_root(&tree) + "\n"),
            "rev-parse"
                if call.arguments.iter().any(|argument| {
                    argument.contains("-dir")
                        || argument.contains("-path")
                        || argument.starts_with("--show")
                }) =>
            {
                None
            }
            "rev-parse" | "merge-base" | "rev-list" | "describe" | "symbolic-ref" => {
                Some(format!("{SOME}\n"))
            }
            "branch" if asks("--show-current") => Some(format!("{SOME}\n")),
            "ls-files"
                if call.options.has("-i --ignored")
                    || call.options.has("-o --others") && !asks("--exclude-standard") =>
            {
                Some(format!("./{SOME}\n"))
            }
            _ => None,
        }
    }

    fn work_tree_root(&mut self, tree: &World) -> String {
        let is_named = self
            .scalar(tree, "GIT_WORK_TREE")
            .or(self.scalar(tree, "GIT_DIR"))
            .is_some();
        self.map_value(&tree.cwd, |cwd| match disk::folder_holding(cwd, ".git") {
            _ if !text::is_known(cwd) => ANY.into(),
            Some(root) if !is_named => root,
            _ => cwd.to_owned(),
        })
    }

    fn change_repository(&mut self, call: &Call, tree: &World, subcommand: &str) {
        let Call {
            world,
            options,
            scope,
            ..
        } = call;
        let named = self
            .scalar(world, "GIT_DIR")
            .map(|folder| self.paths(world, &folder))
            .unwrap_or_default();
        for folder in named.iter().filter(|_| scope.repository) {
            match text::tidy(folder).strip_suffix("/.git") {
                Some(root) => self.cover_repository(&World::new(root.to_owned())),
                None => drop(self.cover_path(world, folder, Access::Write)),
            }
        }
        if scope.project || call.rule.effect == Effect::Unknown {
            self.cover_project(tree);
            // Tracked files may lie in a folder that the project's snapshot passes over.
            options
                .operands
                .iter()
                .filter(|operand| *operand != ".")
                .for_each(|operand| self.guess_name(world, operand));
        }
        let roots = self
            .known_folders(world)
            .into_iter()
            .filter_map(|cwd| disk::folder_holding(&cwd, ".git"));
        let folders: Vec<String> = roots
            .map(|root| common_folder(&root))
            .chain(named)
            .collect();
        if scope.repository
            && folders
                .iter()
                .any(|folder| self.has_live_hook(world, folder, subcommand))
        {
            self.opaque(
                tree,
                "The repository has hooks, which run code of their own.",
            );
        }
        let second = options.subcommand.get(1).map_or("", String::as_str);
        match (subcommand, second) {
            ("clean" | "stash", _) if self.reaches_ignored(call, subcommand) => {
                self.cover_work_tree(tree)
            }
            ("worktree", "remove" | "move") => self.cover_linked_trees(call, &folders),
            ("clone", _) => self.cover_clone(call),
            ("init", _) => self.cover(
                world,
                &text::below(
                    options.operands.first().map_or(".", String::as_str),
                    if options.has("--bare") { "" } else { ".git" },
                ),
                Access::Write,
            ),
            ("push", _) => self.cover_local_remote(call, &folders),
            _ => {}
        }
    }

    /// Whether a `git clean` or a `git stash` may take files that git ignores now.
    fn reaches_ignored(&mut self, call: &Call, subcommand: &str) -> bool {
        let options = &call.options;
        let forced = options
            .flags
            .iter()
            .filter(|(flag, _)| flag == "-f" || flag == "--force")
            .count();
        let (takes_untracked, takes_all) = match subcommand {
            "clean" => (true, options.has("-x -X") || forced > 1),
            _ => (
                options.has("-u --include-untracked"),
                options.has("-a --all"),
            ),
        };
        let root = self.work_tree_root(&call.world);
        let ignore_files =
            [&root, &call.world.cwd].map(|folder| text::to_path(folder).join(".gitignore"));
        let may_ignore_less = call.follows_wide_change
            || ignore_files
                .iter()
                .any(|file| self.found.threatens(file, false));
        call.rule.effect == Effect::Destructive && (takes_all || takes_untracked && may_ignore_less)
    }

    fn cover_work_tree(&mut self, tree: &World) {
        let root = self.work_tree_root(tree);
        self.cover(tree, &root, Access::Write);
    }

    /// A remote that is a folder on this machine is a repository that can be saved.
    fn cover_local_remote(&mut self, call: &Call, git_folders: &[String]) {
        let remote = call
            .options
            .operands
            .first()
            .map_or("origin", String::as_str);
        let configs = git_folders
            .iter()
            .filter_map(|folder| disk::read(&text::below(folder, "config")));
        let address = |config: String| {
            let section = config
                .split(&format!("[remote \"{remote}\"]"))
                .nth(1)?
                .split("\n[")
                .next()?;
            setting(section, "url").map(str::to_owned)
        };
        for address in configs.filter_map(address).chain([remote.to_owned()]) {
            let folder = text::join(
                &call.world.cwd,
                address
                    .trim_start_matches("file://")
                    .trim_end_matches("/.git"),
            );
            if disk::exists(&text::below(&folder, ".git")) {
                self.cover_repository(&World::new(folder));
            }
        }
    }

    fn cover_clone(&mut self, call: &Call) {
        let folder = match &call.options.operands[..] {
            [_, folder, ..] => folder.clone(),
            [address] => {
                let name = text::base_name(address.trim_end_matches("/.git"))
                    .rsplit(':')
                    .next()
                    .unwrap_or(address);
                name.trim_end_matches(".git").to_owned()
                    + if call.options.has("--bare --mirror") {
                        ".git"
                    } else {
                        ""
                    }
            }
            [] => return,
        };
        self.cover(&call.world, &folder, Access::Write);
    }

    /// A linked work tree may be named by the last parts of its path.
    fn cover_linked_trees(&mut self, call: &Call, git_folders: &[String]) {
        let Some(name) = call.options.operands.first() else {
            return;
        };
        let entries = git_folders.iter().flat_map(|folder| {
            fs::read_dir(text::to_path(folder).join("worktrees"))
                .into_iter()
                .flatten()
                .flatten()
        });
        let links =
            entries.filter_map(|entry| disk::read(&text::from_path(entry.path().join("gitdir"))));
        let trees: Vec<String> = links
            .map(|link| text::folder_of(link.trim()).to_owned())
            .filter(|tree| tree.ends_with(&format!("/{name}")))
            .collect();
        self.cover_all(&call.world, &trees, Access::Write);
    }

    fn has_live_hook(&self, world: &World, git_folder: &str, subcommand: &str) -> bool {
        let home = self.home(world);
        let files = [
            text::below(git_folder, "config"),
            text::below(&home, ".gitconfig"),
            text::below(&home, ".config/git/config"),
        ];
        let moved = files
            .iter()
            .filter_map(|file| disk::read(file))
            .find_map(|config| {
                let value = setting(&config, "hookspath")?;
                Some(
                    value
                        .strip_prefix('~')
                        .map_or_else(|| value.to_owned(), |rest| home.clone() + rest),
                )
            });
        let root = disk::folder_holding(&world.cwd, ".git").unwrap_or_default();
        let folder = moved.map_or_else(
            || text::below(git_folder, "hooks"),
            |path| text::join(&root, &path),
        );
        let is_run = |(_, subcommands): &&(&str, &str)| {
            subcommands
                .split(' ')
                .any(|name| name == subcommand || name == "*")
        };
        HOOKS
            .iter()
            .filter(is_run)
            .flat_map(|(hooks, _)| hooks.split(' '))
            .map(|hook| text::below(&folder, hook))
            .any(|hook| {
                let is_executable = text::to_path(&hook)
                    .metadata()
                    .is_ok_and(|found| found.permissions().mode() & 0o111 != 0);
                is_executable || self.disk.is_rewritten(&hook)
            })
    }
}
