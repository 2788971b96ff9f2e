//! The programs that git runs because of its hooks and settings. They make a call opaque.

use std::os::unix::fs::PermissionsExt;

use super::{Call, Repository};
use crate::model::Effect;
use crate::risk::git_config::{GitConfig, GitSetting};
use crate::risk::git_folder::GitFolder;
use crate::risk::marked::{self, ANY};
use crate::risk::paths;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::text::words::is_among;

const SYSTEM_FILES: [&str; 3] = [
    "/etc/gitconfig",
    "/usr/local/etc/gitconfig",
    "/opt/homebrew/etc/gitconfig",
];
const MAX_SETTINGS_IN_ENVIRONMENT: usize = 100;
/// The subcommands that can show the content of files.
const SHOWS_CONTENT: &str = "diff show log whatchanged blame annotate reflog stash range-diff";
/// The subcommands that can pass files of the work tree through a filter without rewriting the tree.
const READS_WORK_TREE: &str = "add stage commit status diff hash-object";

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

/// Settings that make git run nothing, by how their names start.
const PLAIN_SETTINGS: &str = "advice. color. commit.gpgsign core.abbrev core.autocrlf core.filemode core.quotepath \
    diff.noprefix diff.renames gc.auto init.defaultbranch log. merge.conflictstyle pull. push. rebase.autos safe.directory \
    status. tag.gpgsign user.";

pub(super) fn is_plain_setting(setting: &str) -> bool {
    let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
    let name = name.to_lowercase();
    let is_idle = matches!(value, "" | "cat" | "true" | "false" | ":" | "/dev/null");
    is_idle && !name.starts_with("alias.") && marked::is_known(&name)
        || PLAIN_SETTINGS
            .split(' ')
            .any(|start| name.starts_with(start))
}

/// The names of the hooks that a call runs.
fn hooks_of<'c>(call: &'c Call) -> impl Iterator<Item = &'static str> + 'c {
    let is_run = |(_, subcommands): &&(&str, &str)| {
        call.scope.repository
            && (*subcommands == "*" || is_among(subcommands, call.git_subcommand()))
    };
    HOOKS
        .iter()
        .filter(is_run)
        .flat_map(|(hooks, _)| hooks.split(' '))
}

/// Whether a call may run the program that a setting names.
fn runs(call: &Call, setting: &GitSetting, config: &GitConfig) -> bool {
    let subcommand = call.git_subcommand();
    match (setting.section.as_str(), setting.name.as_str()) {
        _ if setting.is_off() => false,
        ("diff", "external" | "command") => {
            subcommand == "diff" && !call.has_argument("--no-ext-diff")
        }
        ("diff", "textconv") => {
            is_among(SHOWS_CONTENT, subcommand) && !call.has_argument("--no-textconv")
        }
        // Git LFS is set up on most machines, and writes only in the git folder.
        ("filter", "clean" | "process") => {
            is_among(READS_WORK_TREE, subcommand) && !setting.value.starts_with("git-lfs ")
        }
        ("core", "fsmonitor") => {
            is_among(READS_WORK_TREE, subcommand) && setting.value.contains(['/', ' '])
        }
        ("hook", "command") => config.settings.iter().any(|event| {
            event.is("hook", "event")
                && event.subsection == setting.subsection
                && hooks_of(call).any(|hook| hook == event.value)
        }),
        ("alias", name) => {
            call.rule.id == "git"
                && call
                    .arguments
                    .first()
                    .is_some_and(|word| word.eq_ignore_ascii_case(name))
        }
        _ => false,
    }
}

impl Analysis<'_> {
    pub(super) fn git_config(&self, world: &World, folder: &GitFolder) -> GitConfig {
        let variable = |name: &str| self.scalar(world, name).filter(|value| !value.is_empty());
        let home = self.home(world);
        let mut files: Vec<String> = match variable("GIT_CONFIG_SYSTEM") {
            Some(file) => vec![file],
            None => SYSTEM_FILES.map(str::to_owned).into(),
        };
        if let Some(file) = variable("GIT_CONFIG_GLOBAL") {
            files.push(file);
        } else {
            let shared =
                variable("XDG_CONFIG_HOME").unwrap_or_else(|| paths::below(&home, ".config"));
            files.push(paths::below(&shared, "git/config"));
            files.push(paths::below(&home, ".gitconfig"));
        }
        files.push(paths::below(&folder.common, "config"));
        files.push(paths::below(&folder.own, "config.worktree"));
        let mut config = GitConfig::read(&files, &home);
        let count = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok());
        for number in 0..count.unwrap_or(0).min(MAX_SETTINGS_IN_ENVIRONMENT) {
            let part = |part| variable(&format!("GIT_CONFIG_{part}_{number}")).unwrap_or_default();
            config.set(&part("KEY"), &part("VALUE"));
        }
        if let Some(program) = variable("GIT_EXTERNAL_DIFF") {
            config.set("diff.external", &program);
        }
        config
    }

    pub(super) fn follow_settings(&mut self, call: &Call, repository: &Repository) {
        let config = &repository.config;
        let top = World {
            cwd: repository.root.clone(),
            ..call.world.clone()
        };
        for hook in self.live_hooks(call, repository) {
            self.opaque(
                &top,
                "The repository has hooks, which run code of their own.",
            );
            self.guess_from_file(&top, &hook);
        }
        for setting in config
            .settings
            .iter()
            .filter(|setting| runs(call, setting, config))
        {
            self.opaque(&top, "A setting makes git run another program.");
            self.guess_from_code(&top, &setting.value);
            for word in setting
                .value
                .trim_start_matches('!')
                .split_whitespace()
                .take(2)
            {
                self.guess_from_file(&top, word);
            }
        }
        let may_run_any = call.scope.repository || is_among(SHOWS_CONTENT, call.git_subcommand());
        let is_changed = self.changes_git_settings
            || config.files.iter().any(|file| self.disk.is_rewritten(file));
        if call.git_subcommand() == "config" {
            let is_plain = call
                .options
                .operands
                .iter()
                .take(2)
                .any(|key| is_plain_setting(&format!("{key}={ANY}")));
            self.changes_git_settings |= call.rule.effect != Effect::Safe && !is_plain;
        } else if may_run_any && is_changed {
            self.opaque(
                &top,
                "The line changes git's settings, which can make git run other programs.",
            );
        }
    }

    fn live_hooks(&self, call: &Call, repository: &Repository) -> Vec<String> {
        let folder_of = |moved: Option<&str>| match moved {
            Some(moved) => repository.config.path(&repository.root, moved),
            None => paths::below(&repository.folder.common, "hooks"),
        };
        let is_live = |hook: &String| {
            let mode = marked::to_path(hook)
                .metadata()
                .map_or(0, |found| found.permissions().mode());
            mode & 0o111 != 0 || self.disk.is_rewritten(hook) || self.found.may_change_modes(hook)
        };
        let mut hooks = Vec::new();
        for folder in repository
            .config
            .possible_in_core("hookspath")
            .into_iter()
            .map(folder_of)
        {
            hooks.extend(
                hooks_of(call)
                    .map(|hook| paths::below(&folder, hook))
                    .filter(is_live),
            );
        }
        hooks
    }
}
