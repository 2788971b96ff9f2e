//! Programs that run another: `sudo`, `env`, `timeout`, `ssh` and their like.

use std::mem::{replace, take};
use std::time::Duration;

use super::Call;
use crate::risk::foreseen::ForeseenDisk;
use crate::risk::marked::{self, ANY, FRESH};
use crate::risk::rules::Runs;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;

impl Analysis<'_> {
    /// Runs words as a new process, and returns what it prints.
    pub(super) fn launch(&mut self, world: &World, words: &[String]) -> String {
        if !self.spend(world) {
            return ANY.into();
        }
        let silent = World {
            output: String::new(),
            ..world.clone()
        };
        let ends = self.nested(world, |this| this.builtin_or_program(words, silent));
        ends.into_iter().flatten().map(|end| end.output).collect()
    }

    /// Runs the operands and the `line_flags` of a wrapper.
    pub(super) fn run_wrapped(&mut self, call: &Call) -> Option<String> {
        let mut output = None;
        for line in call.options.values_of(&call.scope.line_flags) {
            output = Some(self.child_shell(&line, self.child(&call.world)));
        }
        let mut words = call
            .options
            .operands
            .get(call.scope.skip..)
            .unwrap_or_default();
        words = words.strip_prefix(&["--".to_owned()]).unwrap_or(words);
        let Some(runs) = call.scope.runs else {
            return output;
        };
        Some(match runs {
            // Without a command, the shell on the other side reads standard input.
            Runs::RemoteLine if words.is_empty() => {
                self.remotely(|this, world| this.child_shell("sh", world))
            }
            _ if words.is_empty() => return output,
            Runs::Command => self.wrapped_command(call, words),
            Runs::Line => self.child_shell(&words.join(" "), self.child(&call.world)),
            Runs::Remote => self.remotely(|this, world| this.launch(&world, words)),
            Runs::RemoteLine => {
                self.remotely(|this, world| this.child_shell(&words.join(" "), world))
            }
        })
    }

    pub(super) fn under_doover_run(&mut self, call: &Call) -> Option<String> {
        let counted = self.found.harms_under_run.unwrap_or(0);
        let before = self.found.harms;
        let output = self.run_wrapped(call);
        self.found.harms_under_run = Some(counted + self.found.harms - before);
        output
    }

    fn wrapped_command(&mut self, call: &Call, mut words: &[String]) -> String {
        let mut world = call.world.clone();
        for name in call
            .options
            .values("-u --unset")
            .iter()
            .filter(|_| call.name == "env")
        {
            world.set_all(name, Vec::new());
        }
        words = words.strip_prefix(&["-".to_owned()]).unwrap_or(words);
        while let Some((name, value)) = words
            .first()
            .and_then(|word| word.split_once('='))
            .filter(|(name, _)| marked::is_name(name))
        {
            world.export(name, value);
            words = &words[1..];
        }
        let mut words = words.to_vec();
        match words.first_mut() {
            None => return format!("{ANY}\n"),
            // `flock FILE -c LINE`
            Some(first) if first == "-c" => drop(words.splice(..0, ["sh".to_owned()])),
            // A package runner may be given a version.
            Some(first) if !first.contains('/') => {
                first.truncate(first.find('@').unwrap_or(first.len()))
            }
            Some(_) => {}
        }
        self.launch(&world, &words)
    }

    /// Looks at what runs on another machine or in a container, only to learn if it is for good.
    pub(super) fn remotely(&mut self, work: impl FnOnce(&mut Self, World) -> String) -> String {
        let found = take(&mut self.found);
        let disk = replace(&mut self.disk, ForeseenDisk::new(Some(Duration::ZERO)));
        let new_names = take(&mut self.new_names);
        let contents = self.contents.clone();
        work(self, World::new(format!("/{FRESH}")));
        let remote = replace(&mut self.found, found);
        self.disk = disk;
        self.new_names = new_names;
        self.contents = contents;
        self.found.keep_irreversible(remote);
        format!("{ANY}\n")
    }
}
