//! Shell code that arrives as text: the line itself, `eval`, `sh -c`, scripts and traps.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use brush_parser::ast::Program;

use super::substitution::trusted_output;
use super::world::{Flow, Status, World};
use super::{Analysis, Dialect, Enclosing};
use crate::risk::marked::{self, ANY};
use crate::risk::syntax;

const UNPARSED: &str = "It could not be parsed, or is past a limit of length or nesting.";
const UNKNOWN_CODE: &str = "It runs shell code that is not known until it runs.";
/// Of source that does not parse, longer lines are only searched for paths.
const MAX_SALVAGED_LINE: usize = 4096;
const SHELL_SYNTAX: [char; 12] = [' ', '\t', ';', '&', '|', '<', '>', '$', '`', '~', '\'', '"'];
/// Of the lines that are fed to a shell, the first are followed and the next are searched for paths.
const MAX_FOLLOWED_ITEMS: usize = 200;
const MAX_GUESSED_ITEMS: usize = 1000;

impl Analysis<'_> {
    /// Runs source as a shell of its own, to its end and through its traps.
    pub(super) fn whole_shell(&mut self, source: &str, world: World) -> Vec<World> {
        let ends = self.enclosed(Enclosing::default(), |this| this.evaluate(source, world));
        self.spring_traps(&ends);
        ends
    }

    /// Runs source in a new `sh`, and returns what it prints.
    pub(super) fn child_shell(&mut self, source: &str, child: World) -> String {
        self.child_of_dialect(Dialect::Bash, source, child)
    }

    pub(super) fn child_of_dialect(
        &mut self,
        dialect: Dialect,
        source: &str,
        child: World,
    ) -> String {
        let start = child.clone();
        let had_given_up = std::mem::take(&mut self.gave_up);
        let outer_dialect = std::mem::replace(&mut self.dialect, dialect);
        let ends = self.on_half_of_what_is_left(|this| this.whole_shell(source, child));
        self.dialect = outer_dialect;
        if self.gave_up {
            self.guess_from_code(&start, source);
        }
        self.gave_up |= had_given_up;
        let mut outputs: Vec<String> = ends
            .into_iter()
            .filter_map(|end| trusted_output(&start, end))
            .collect();
        outputs.dedup();
        self.any_stream_of(&outputs)
    }

    /// Keeps steps and time back, so that a long script does not hide the rest of the line.
    fn on_half_of_what_is_left<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let kept_steps = self.steps / 2;
        let kept_time = self.deadline.saturating_duration_since(Instant::now()) / 2;
        self.steps -= kept_steps;
        self.deadline -= kept_time;
        let result = work(self);
        self.steps += kept_steps;
        self.deadline += kept_time;
        result
    }

    pub(super) fn spring_traps<'w>(&mut self, ends: impl IntoIterator<Item = &'w World>) {
        for end in ends {
            for code in &end.traps {
                self.evaluate(
                    code,
                    World {
                        traps: Vec::new(),
                        flow: Flow::Next,
                        ..end.clone()
                    },
                );
            }
        }
    }

    /// Runs source in the shell at hand.
    pub(super) fn evaluate(&mut self, source: &str, world: World) -> Vec<World> {
        let mut ends = Vec::new();
        for text in self.texts_of_code(&world, source) {
            if text.contains(ANY) {
                self.has_unknown_target = true;
                self.opaque(&world, UNKNOWN_CODE);
            }
            let run = |this: &mut Self| match syntax::flatten(&text, &mut this.lifted) {
                Some(flat) => this.run_flat(&flat, &text, vec![world.clone()]),
                None => this.salvage(&text, vec![world.clone()]),
            };
            ends.extend(
                self.nested(&world, run)
                    .unwrap_or_else(|| vec![world.clone()]),
            );
        }
        ends
    }

    /// A listing in code stands for one word. Where an item is more than that, the item is code too.
    fn texts_of_code(&mut self, world: &World, source: &str) -> Vec<String> {
        let mut texts = vec![source.to_owned()];
        let marks: BTreeSet<char> = source.chars().filter(|&c| marked::is_listing(c)).collect();
        for mark in marks {
            let is_whole_line = source.lines().any(|line| line.trim().chars().eq([mark]));
            let mut items = self.resolve(&mark.to_string());
            items.retain(|item| is_whole_line || item.contains(SHELL_SYNTAX));
            if !items.is_empty() {
                self.has_unknown_target = true;
                self.opaque(world, UNKNOWN_CODE);
            }
            for item in items.iter().take(MAX_GUESSED_ITEMS) {
                let text = source.replace(mark, item);
                if texts.len() <= MAX_FOLLOWED_ITEMS && !self.is_late() {
                    texts.push(text);
                } else {
                    self.guess_from_code(world, &text);
                }
            }
        }
        texts
    }

    pub(super) fn run_flat(&mut self, flat: &str, source: &str, worlds: Vec<World>) -> Vec<World> {
        match self.parse(flat) {
            Some(program) => self.run_program(&program, worlds),
            None => self.salvage(source, worlds),
        }
    }

    fn parse(&mut self, flat: &str) -> Option<Rc<Program>> {
        let known = self.programs.entry(flat.to_owned());
        known
            .or_insert_with(|| syntax::program(flat).map(Rc::new))
            .clone()
    }

    fn run_program(&mut self, program: &Program, mut worlds: Vec<World>) -> Vec<World> {
        for list in &program.complete_commands {
            worlds = self.list(list, worlds);
        }
        worlds
    }

    /// The shell runs what comes before a syntax error, and it may accept what the parser here does
    /// not. So each line that parses is followed, and of the others each command that does.
    fn salvage(&mut self, source: &str, mut worlds: Vec<World>) -> Vec<World> {
        for world in &worlds {
            self.opaque(world, UNPARSED);
            self.guess_from_code(world, source);
        }
        for line in source
            .lines()
            .filter(|line| line.len() <= MAX_SALVAGED_LINE)
        {
            if worlds.first().is_none_or(|world| !self.spend(world)) {
                break;
            }
            if !self.try_fragment(line, &mut worlds) {
                for part in line.split([';', '&', '|', '(', ')', '`']) {
                    let is_reserved = |word: &&str| {
                        [
                            "if", "then", "else", "elif", "while", "until", "do", "{", "!",
                        ]
                        .contains(word)
                    };
                    let words: Vec<&str> =
                        part.split_whitespace().skip_while(is_reserved).collect();
                    self.try_fragment(&words.join(" "), &mut worlds);
                }
            }
        }
        worlds
            .into_iter()
            .map(|world| world.ending(Status::Either))
            .collect()
    }

    fn try_fragment(&mut self, fragment: &str, worlds: &mut Vec<World>) -> bool {
        let Some(program) =
            syntax::flatten(fragment, &mut self.lifted).and_then(|flat| self.parse(&flat))
        else {
            return false;
        };
        *worlds = self.run_program(&program, std::mem::take(worlds));
        // The fragment may have been under a condition.
        worlds.iter_mut().for_each(|world| world.flow = Flow::Next);
        true
    }

    pub(super) fn source(&mut self, arguments: &[String], mut world: World) -> Vec<World> {
        let arguments = self.glob_all(&world, arguments);
        let Some((file, arguments)) = arguments.split_first() else {
            return vec![world];
        };
        let outer = world.arguments.clone();
        let saved = world.variables.get("BASH_SOURCE").cloned();
        if !arguments.is_empty() {
            world.arguments = arguments.into();
        }
        world.set("BASH_SOURCE", file.clone());
        let mut ends = Vec::new();
        for version in self.script_versions(&world, file) {
            ends.extend(self.enclosed(
                Enclosing {
                    can_return: true,
                    ..self.enclosing
                },
                |this| this.evaluate(&version, world.clone()),
            ));
        }
        if ends.is_empty() {
            ends.push(world);
        }
        for end in &mut ends {
            end.restore(vec![("BASH_SOURCE".to_owned(), saved.clone())]);
            if !arguments.is_empty() {
                end.arguments = outer.clone();
            }
            if end.flow == Flow::Return {
                end.flow = Flow::Next;
            }
        }
        ends
    }

    /// The texts that a script file may have. If one is unknown, the call is opaque.
    pub(super) fn script_versions(&mut self, world: &World, file: &str) -> Vec<String> {
        let mut versions = Vec::new();
        if matches!(file, "-" | "/dev/stdin") {
            versions.push(self.read_stream(&self.input.clone()));
        } else {
            for path in self.paths(world, file) {
                versions.extend(self.versions_of(&path));
            }
        }
        let count = versions.len();
        versions.retain(|version| !version.trim().chars().eq([ANY]) && !version.contains('\0'));
        if versions.len() < count
            || versions
                .iter()
                .any(|version| version.contains(marked::is_listing))
        {
            self.has_unknown_target = true;
            self.opaque(world, UNKNOWN_CODE);
        }
        versions
    }

    /// Runs a script file in a new shell, and returns what it prints.
    pub(super) fn run_script(
        &mut self,
        world: &World,
        dialect: Dialect,
        file: &str,
        source: &str,
        arguments: &[String],
    ) -> String {
        let mut child = self.child(world);
        child.arguments = self.glob_all(world, arguments).into();
        child.set("0", file);
        child.set("BASH_SOURCE", file);
        self.child_of_dialect(dialect, source, child)
    }
}
