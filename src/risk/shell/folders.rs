//! `cd`, `pushd` and `popd`, each of which may fail and leave the shell where it was.

use rustix::fs::{Access, access};

use super::Analysis;
use super::world::{Status, World};
use crate::risk::marked::{self, ANY, FRESH};
use crate::risk::{on_disk, paths};

/// A `cd` that may lead to more folders than this leads to an unknown one.
const MAX_FOLDERS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Links {
    Kept,
    Resolved,
}

fn is_flag(word: &str) -> bool {
    word.strip_prefix('-')
        .is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()))
}

impl Analysis<'_> {
    pub(super) fn change_folder(
        &mut self,
        name: &str,
        arguments: &[String],
        mut world: World,
    ) -> Vec<World> {
        let operands: Vec<String> = arguments
            .iter()
            .filter(|word| !is_flag(word))
            .cloned()
            .collect();
        let operands = self.glob_all(&world, &operands);
        let stayed = world.clone().ending(Status::Failed);
        let Some(to) = self.folder_meant(name, arguments, &operands, &mut world) else {
            return vec![stayed];
        };
        let links = if arguments.iter().any(|word| word == "-P") {
            Links::Resolved
        } else {
            Links::Kept
        };
        let (cwd, is_sure) = self.destination(&world, &to, links);
        let old = std::mem::replace(&mut world.cwd, cwd);
        if name == "pushd" {
            world.pushed.push(old.clone());
        }
        world.set("OLDPWD", old);
        world.variables.remove("PWD");
        let mut ends = vec![world.ending(Status::Succeeded)];
        if !is_sure || operands.len() > 1 {
            ends.push(stayed);
        }
        ends
    }

    /// The folder that the arguments stand for, or `None` if there is none.
    fn folder_meant(
        &mut self,
        name: &str,
        arguments: &[String],
        operands: &[String],
        world: &mut World,
    ) -> Option<String> {
        let uses_stack = matches!(name, "pushd" | "popd");
        let turns_stack =
            |word: &String| word.len() > 1 && word.starts_with(['+', '-']) && word != "--";
        if uses_stack && arguments.iter().any(turns_stack) || operands.iter().any(turns_stack) {
            let any =
                self.one_of([&world.pushed, std::slice::from_ref(&world.cwd), operands].concat());
            world.pushed = vec![any.clone(); world.pushed.len()];
            return Some(any);
        }
        Some(match operands {
            [] if uses_stack => world.pushed.pop()?,
            [] => self.home(world),
            [only] if only == "-" => self.scalar(world, "OLDPWD").unwrap_or(ANY.into()),
            [old, new] if self.reads_as_zsh() => {
                self.map_value(&world.cwd, |cwd| cwd.replacen(old, new, 1))
            }
            [only] => only.clone(),
            // An old bash takes the first of several, and a new one none.
            several => {
                let may_be_there = |name: &&String| {
                    let path = paths::join(&world.cwd, name);
                    !marked::is_known(&path) || self.disk.may_exist(&path)
                };
                let there: Vec<String> = several.iter().filter(may_be_there).cloned().collect();
                (!there.is_empty()).then(|| self.one_of(there))?
            }
        })
    }

    /// Where `cd` leads, and whether it is sure to get there.
    fn destination(&mut self, world: &World, to: &str, links: Links) -> (String, bool) {
        let mut paths = if to.is_empty() {
            vec![world.cwd.clone()]
        } else {
            self.paths(world, to)
        };
        if !to.starts_with(['/', '.']) {
            let search = self.scalar(world, "CDPATH").unwrap_or_default();
            let found = search
                .split(':')
                .filter(|folder| !folder.is_empty())
                .map(|folder| paths::join(&paths::join(&world.cwd, folder), to));
            paths.extend(found.filter(|path| on_disk::is_folder(path)));
        }
        if paths.len() > MAX_FOLDERS {
            return (ANY.into(), false);
        }
        let settle = |path: &String| {
            let tidy = paths::tidy(path);
            // Where the path as spelled leads nowhere, the shell lets the kernel resolve `..`.
            let real = (links == Links::Resolved
                || path.contains("..") && !on_disk::is_folder(&tidy))
            .then(|| on_disk::real(path));
            real.flatten().unwrap_or(tidy)
        };
        let folders: Vec<String> = paths.iter().map(settle).collect();
        let is_sure = paths.len() == 1
            && self.can_enter(world, &paths[0])
            && self.can_enter(world, &folders[0]);
        (self.one_of(folders), is_sure)
    }

    /// Notes the folders that a `mkdir` cannot fail to make, so that a `cd` there cannot fail either.
    pub(super) fn note_folders_made(&self, world: &mut World, arguments: &[String]) {
        let makes_parents = arguments.iter().any(|word| word == "-p");
        if arguments
            .iter()
            .any(|word| word.starts_with('-') && word != "-p" || word.contains(".."))
        {
            return;
        }
        for path in arguments
            .iter()
            .filter(|word| *word != "-p")
            .map(|word| paths::tidy(&paths::join(&world.cwd, word)))
            .collect::<Vec<_>>()
        {
            let place = marked::to_path(&path);
            let mut above = place
                .ancestors()
                .take(if makes_parents { usize::MAX } else { 2 });
            let base = above.find(|folder| folder.symlink_metadata().is_ok());
            let is_open = base.is_some_and(|base| {
                base.is_dir() && access(base, Access::WRITE_OK | Access::EXEC_OK).is_ok()
            });
            if is_open && marked::is_known(&path) && !path.contains(marked::is_wildcard) {
                world.made.insert(path);
            }
        }
    }

    fn can_enter(&self, world: &World, path: &str) -> bool {
        if path.ends_with(FRESH) {
            return true;
        }
        let is_open =
            on_disk::is_folder(path) && access(marked::to_path(path), Access::EXEC_OK).is_ok();
        (is_open || world.made.contains(&paths::tidy(path)))
            && !self.found.may_remove(path)
            && !(is_open && self.found.may_change_modes(path))
    }
}
