//! The subcommands of git that reach beyond the work tree: new repositories, other trees, remotes.

use super::{Call, Repository};
use crate::model::Effect;
use crate::risk::git_config::GitSetting;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::risk::{Access, on_disk, paths};

/// The folder that `git clone` makes when it is given none.
fn clone_name(call: &Call, address: &str) -> String {
    let last = paths::base_name(address.trim_end_matches("/.git"));
    let name = last
        .rsplit(':')
        .next()
        .unwrap_or(last)
        .trim_end_matches(".git");
    let ending = if call.options.has("--bare --mirror") {
        ".git"
    } else {
        ""
    };
    format!("{name}{ending}")
}

/// Whether a remote's setting makes a plain push overwrite or delete.
fn forces_push(setting: &GitSetting) -> bool {
    setting.is("remote", "mirror") && !setting.is_off()
        || setting.is("remote", "push") && setting.value.starts_with('+')
}

impl Analysis<'_> {
    pub(super) fn change_elsewhere(&mut self, call: &Call, repositories: &[Repository]) {
        let second = call.options.subcommand.get(1).map_or("", String::as_str);
        let world = &call.world;
        match (call.git_subcommand(), &call.options.operands[..]) {
            ("worktree", [name, ..]) if matches!(second, "remove" | "move") => {
                // A linked work tree may be named by the last parts of its path.
                let trees = repositories
                    .iter()
                    .flat_map(|one| one.folder.linked_trees());
                let named: Vec<String> = trees
                    .filter(|tree| tree.ends_with(&format!("/{name}")))
                    .collect();
                self.cover_all(world, &named, Access::Write);
            }
            ("clone", [_, folder, ..]) => self.cover(world, folder, Access::Write),
            ("clone", [address]) => self.cover(world, &clone_name(call, address), Access::Write),
            ("init", operands) => {
                let folder = operands.first().map_or(".", String::as_str);
                let inside = if call.options.has("--bare") {
                    ""
                } else {
                    ".git"
                };
                self.cover(world, &paths::below(folder, inside), Access::Write);
            }
            ("push", _) => self.git_push(call, repositories),
            _ => {}
        }
    }

    fn git_push(&mut self, call: &Call, repositories: &[Repository]) {
        let remote = call
            .options
            .operands
            .first()
            .map_or("origin", String::as_str);
        let settings = repositories.iter().flat_map(|one| &one.config.settings);
        let mut addresses = vec![remote];
        for setting in settings.filter(|setting| setting.subsection == remote) {
            if setting.is("remote", "url") || setting.is("remote", "pushurl") {
                addresses.push(&setting.value);
            } else if forces_push(setting) {
                let reason = "It overwrites or deletes history on the remote.";
                self.found
                    .note_rule(Effect::Irreversible, "git.push-force", Some(reason));
            }
        }
        // A remote that is a folder on this machine is a repository that can be saved.
        for address in addresses {
            let path = address
                .trim_start_matches("file://")
                .trim_end_matches("/.git");
            let folder = paths::join(&call.world.cwd, path);
            if on_disk::exists(&paths::below(&folder, ".git")) {
                self.cover_repository(&World::new(folder));
            }
        }
    }
}
