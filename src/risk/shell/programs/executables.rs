//! The file that a command runs: an installed program, or a script that can be followed.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use super::NO_RULE;
use crate::risk::rules::Rule;
use crate::risk::shell::world::World;
use crate::risk::shell::{Analysis, Dialect};
use crate::risk::{marked, on_disk, paths};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "ash"];

impl Analysis<'_> {
    /// The file that the shell would run for a program's name.
    pub(in crate::risk::shell) fn on_path(&self, world: &World, name: &str) -> Option<String> {
        let folders = self.scalar(world, "PATH")?;
        let mut files = folders
            .split(':')
            .map(|folder| paths::below(&paths::join(&world.cwd, folder), name));
        files.find(|file| on_disk::exists(file))
    }

    /// The file that is run, unless it is an installed program: one that a rule speaks for, or the system's.
    pub(super) fn own_file(
        &self,
        world: &World,
        program: &str,
        rule: Option<&Rule>,
    ) -> Option<String> {
        let usual_path = self.env.get("PATH").map_or("", String::as_str);
        let is_on_usual_path = |folder: &str| {
            folder.starts_with('/') && usual_path.split(':').any(|usual| usual == folder)
        };
        let is_installed_in =
            |folder: &str| on_disk::is_system(folder) || rule.is_some() && is_on_usual_path(folder);
        if program.contains('/') {
            let is_installed =
                rule.is_some() && is_installed_in(&paths::tidy(paths::folder_of(program)));
            return (!is_installed).then(|| program.to_owned());
        }
        let path = match world.own("PATH") {
            Some(path) => path,
            None if rule.is_some() => return None,
            None => usual_path,
        };
        path.split(':')
            .filter(|folder| !folder.is_empty() && !is_installed_in(folder))
            .map(|folder| paths::below(&paths::join(&world.cwd, folder), program))
            .find(|file| !marked::is_known(file) || self.disk.may_exist(file))
    }

    fn may_be_script(&self, path: &str) -> bool {
        let Some(mut file) = on_disk::open(path) else {
            return self.disk.is_rewritten(path);
        };
        let mut start = [0; 4];
        let is_binary =
            file.read_exact(&mut start).is_ok() && (!start.is_ascii() || start == *b"\x7fELF");
        let is_executable = file
            .metadata()
            .is_ok_and(|found| found.permissions().mode() & 0o111 != 0);
        let is_changed = self.found.may_remove(path) || self.found.may_change_modes(path);
        self.disk.is_rewritten(path) || !is_binary && (is_executable || is_changed)
    }

    /// `None` if the first line names a program that is no shell.
    fn dialect_of_script(&self, source: &str) -> Option<Dialect> {
        let Some(shebang) = source.strip_prefix("#!") else {
            return Some(self.dialect);
        };
        let mut words = shebang.lines().next()?.split_whitespace();
        let shell = words.find(|word| SHELLS.contains(&paths::base_name(word)))?;
        Some(Dialect::of_shell(shell))
    }

    /// Follows a program that is a shell script, and returns what it prints.
    pub(super) fn program_file(
        &mut self,
        world: &World,
        file: &str,
        arguments: &[String],
    ) -> Option<String> {
        let mut output = None;
        for path in self.paths(world, file) {
            if !self.may_be_script(&path) {
                return None;
            }
            for source in self.script_versions(world, &path) {
                if let Some(dialect) = self.dialect_of_script(&source) {
                    output = Some(self.run_script(world, dialect, file, &source, arguments));
                } else {
                    self.opaque(world, NO_RULE);
                    self.guess_from_code(world, &source);
                }
            }
        }
        output
    }
}
