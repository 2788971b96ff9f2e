//! `cd`, `pushd` and `popd`, each of which may fail and leave the shell where it was.

use rustix::fs::{Access, access};

use super::Analysis;
use super::world::World;
use crate::risk::marked::{self, ANY, FRESH};
use crate::risk::{on_disk, paths};

/// A `cd` that may lead to more folders than this leads to an unknown one.
const MAX_FOLDERS: usize = 2000;

impl Analysis<'_> {
    pub(super) fn change_folder(
        &mut self,
        name: &str,
        arguments: &[String],
        mut world: World,
    ) -> Vec<World> {
        let is_flag = |word: &&String| {
            word.len() > 1
                && word.starts_with('-')
                && !word[1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let operands: Vec<String> = arguments
            .iter()
            .filter(|word| !is_flag(word))
            .cloned()
            .collect();
        let operands = self.glob_all(&world, &operands);
        let stayed = world.clone().ending(Some(false));
        let turns_stack = |word: &str| word.len() > 1 && word.starts_with(['+', '-']);
        let to = match (name, &operands[..]) {
            ("pushd" | "popd", _)
                if arguments
                    .iter()
                    .any(|word| turns_stack(word) && word != "--") =>
            {
                let all = self.one_of(
                    [
                        &world.pushed[..],
                        std::slice::from_ref(&world.cwd),
                        &operands,
                    ]
                    .concat(),
                );
                world.pushed = vec![all.clone(); world.pushed.len()];
                all
            }
            ("pushd" | "popd", []) => match world.pushed.pop() {
                Some(folder) => folder,
                None => return vec![stayed],
            },
            (_, []) => self.home(&world),
            (_, [only]) if only == "-" => self.scalar(&world, "OLDPWD").unwrap_or(ANY.into()),
            (_, several) => self.one_of(several.to_vec()),
        };
        let is_physical = arguments.iter().any(|word| word == "-P");
        let (cwd, is_sure) = self.destination(&world, &to, is_physical);
        let old = std::mem::replace(&mut world.cwd, cwd);
        if name == "pushd" {
            world.pushed.push(old.clone());
        }
        world.set("OLDPWD", old);
        world.variables.remove("PWD");
        let stayed = Some(stayed).filter(|_| !is_sure || operands.len() > 1);
        [world.ending(Some(true))]
            .into_iter()
            .chain(stayed)
            .collect()
    }

    /// Where `cd` leads, and whether it is sure to get there.
    fn destination(&mut self, world: &World, to: &str, is_physical: bool) -> (String, bool) {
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
            let real = (is_physical || path.contains("..") && !on_disk::is_folder(&tidy))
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
