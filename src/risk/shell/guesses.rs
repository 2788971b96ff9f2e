//! Guesses at what an opaque program touches: the existing paths that its arguments and code name.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::Analysis;
use super::world::World;
use crate::risk::marked::{self, ANY};
use crate::risk::syntax::mentions::{MAX_CANDIDATES, candidates, deletes_home};
use crate::risk::{Access, on_disk, paths};

const MAX_CODE: usize = 256 << 10;
const MAX_SCRIPTS: usize = 3;
/// Guessing may go on for this long after the time for the line itself is up.
const GUESSING_TIME: Duration = Duration::from_millis(100);
const CODE_EXTENSIONS: [&str; 16] = [
    "py", "js", "mjs", "cjs", "ts", "mts", "tsx", "rb", "pl", "php", "lua", "go", "R", "swift",
    "sh", "exs",
];
const HOME_SPELLINGS: [&str; 7] = [
    "~",
    "$HOME",
    "${HOME}",
    "$ENV{HOME}",
    "${process.env.HOME}",
    "${os.homedir()}",
    "{Path.home()}",
];

/// The argument itself, and the parts of `--out=x`, `-ox`, `here:in-container` or `sqlite:///x`.
fn names_in_argument(argument: &str) -> Vec<&str> {
    let attached = argument.strip_prefix('-').and_then(|flag| flag.get(1..));
    let parts = argument
        .split(['=', ':', ',', '@'])
        .filter(|part| part.len() < argument.len());
    let mut names = vec![argument];
    names.extend(attached.filter(|value| value.contains('/')));
    names.extend(parts.take(8));
    names
}

fn is_code_file(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| CODE_EXTENSIONS.contains(&extension))
}

impl Analysis<'_> {
    pub(super) fn guess(&mut self, path: &str) {
        if self.landmarks().is_worth_a_guess(path) {
            self.found.add(&marked::to_path(path), Access::Likely);
        }
    }

    pub(super) fn guess_from_arguments(&mut self, world: &World, arguments: &[String]) {
        let mut arguments = self.glob_all(world, arguments);
        arguments.truncate(MAX_CANDIDATES);
        for argument in &arguments {
            if argument.contains(['(', '\n', '"', '\'', ' ']) {
                self.guess_from_code(world, argument);
            }
            for name in names_in_argument(argument) {
                self.guess_name(world, name);
            }
        }
        for script in arguments
            .iter()
            .filter(|argument| is_code_file(argument))
            .take(MAX_SCRIPTS)
        {
            self.guess_from_file(world, script);
        }
        let exported = world
            .variables
            .values()
            .filter(|variable| variable.exported);
        for value in exported.filter_map(|variable| variable.values.first()) {
            self.guess_name(world, value);
        }
        self.guess_from_input(world);
    }

    fn guess_from_input(&mut self, world: &World) {
        if self.input.trim().chars().eq([ANY]) {
            return;
        }
        let input = self.read_stream(&self.input.clone());
        self.guess_from_code(world, &input);
        for line in input
            .lines()
            .filter(|line| line.contains(marked::is_listing))
            .take(MAX_SCRIPTS)
        {
            self.guess_name(world, line);
        }
    }

    pub(super) fn note_read(&mut self, world: &World, arguments: &[String]) {
        let room = MAX_CANDIDATES.saturating_sub(self.read_names.len());
        let names = arguments
            .iter()
            .filter(|argument| !argument.starts_with('-'))
            .take(room);
        self.read_names
            .extend(names.map(|name| (world.cwd.clone(), name.clone())));
    }

    /// A path that is not known most likely comes from what the line has listed or read.
    pub(super) fn guess_from_what_was_read(&mut self) {
        let names: BTreeSet<(String, String)> =
            std::mem::take(&mut self.read_names).into_iter().collect();
        for (index, (cwd, name)) in names.into_iter().enumerate() {
            let world = World::new(cwd);
            self.guess_name(&world, &name);
            if index < 4 * MAX_SCRIPTS {
                self.guess_from_file(&world, &name);
            }
        }
    }

    pub(super) fn guess_from_file(&mut self, world: &World, file: &str) {
        for path in self.paths(world, file).iter().take(MAX_SCRIPTS) {
            for code in self.versions_of(path) {
                self.guess_from_code(world, &code);
                // Scripts often name paths from their own folder.
                if code.contains("__file__")
                    || code.contains("__dirname")
                    || code.contains("import.meta")
                {
                    self.guess_from_code(
                        &World {
                            cwd: paths::folder_of(path).to_owned(),
                            ..world.clone()
                        },
                        &code,
                    );
                }
            }
        }
    }

    pub(super) fn guess_from_code(&mut self, world: &World, code: &str) {
        let code = &code[..code.floor_char_boundary(MAX_CODE)];
        let mut bases = Vec::new();
        if ["HOME", "home", "Home", "~"]
            .iter()
            .any(|word| code.contains(word))
        {
            bases.push(self.home(world));
            if deletes_home(code) {
                self.found.add(&marked::to_path(&bases[0]), Access::Write);
            }
        }
        if ["pardir", ".parent", "dirname"]
            .iter()
            .any(|word| code.contains(word))
        {
            bases.push("..".to_owned());
        }
        for name in candidates(code) {
            self.guess_name(world, &name);
            if let Some(value) = self
                .scalar(world, &name)
                .filter(|value| value.starts_with('/') && marked::is_name(&name))
            {
                self.guess_name(world, &value);
            }
            // `Path.home() / "notes"`, `${home}/notes`
            let tail = name.rsplit('}').next().unwrap_or(&name);
            let tail = tail
                .strip_prefix("HOME/")
                .unwrap_or(tail)
                .trim_start_matches('/');
            for base in bases.iter().filter(|_| !tail.is_empty()) {
                self.guess_name(world, &paths::below(base, tail));
            }
        }
    }

    /// Whether a missing path looks like a new file beyond the project, which undo should remove.
    fn may_be_created(&self, path: &str) -> bool {
        let is_outside = paths::within(&paths::tidy(path), &paths::tidy(&self.start)).is_none();
        is_outside
            && paths::base_name(path).contains(char::is_alphanumeric)
            && !on_disk::exists(path)
            && on_disk::is_folder(paths::folder_of(path))
    }

    pub(super) fn guess_name(&mut self, world: &World, name: &str) {
        if Instant::now() > self.deadline + GUESSING_TIME
            || name.is_empty()
            || name.starts_with(['-', ANY])
            || name.len() > 4096
        {
            return;
        }
        let in_home = HOME_SPELLINGS
            .iter()
            .find_map(|home| paths::within(name, home));
        let name = in_home.map_or(name.to_owned(), |rest| self.home(world) + rest);
        for path in self.paths(world, &name).iter().take(MAX_CANDIDATES) {
            // Of a pattern or a template, only the folder is known.
            let open = path
                .find(|c| marked::is_unknown(c) || "*?{$%".contains(c))
                .filter(|_| !on_disk::exists(path));
            let known = open.map_or(path.as_str(), |at| {
                &path[..path[..at].rfind('/').unwrap_or(0)]
            });
            if on_disk::exists(known) && !(open.is_some() && known == world.cwd) {
                self.guess(known);
            } else if self.may_be_created(known) {
                self.guess(paths::folder_of(known));
            }
        }
    }
}
