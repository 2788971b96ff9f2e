//! An abstract interpreter for shell lines. It reads the disk and runs nothing.
//!
//! Each way that the line may go is a [`World`], and every command is looked at in every world
//! that reaches it. Within one command, [`Analysis::choose`] picks among possibilities, and the
//! command is replayed until each has had its turn. All that any world may do is collected.

mod branches;
mod builtins;
mod choices;
mod conditions;
mod cover;
mod expand;
mod fields;
mod flow;
mod folders;
mod guesses;
mod links;
mod listing;
mod loops;
mod operators;
mod output;
mod parameter;
mod programs;
mod redirects;
mod scripts;
mod simple;
mod streams;
mod strings;
mod substitution;
mod world;
mod zsh;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use brush_parser::ast::{FunctionBody, Program};

use super::findings::Findings;
use super::foreseen::ForeseenDisk;
use super::landmarks::Landmarks;
use super::rules::ShippedRules;
use super::rules::user::UserRules;
use super::syntax::Lifted;
use super::{Risk, Situation};
use crate::risk::marked::{self, ANY};
use crate::risk::paths;
use choices::Choices;
use listing::Listing;
use substitution::{Failure, Pass};
use world::World;

/// The most commands that are looked at, counting each world and each round of a loop.
const MAX_STEPS: usize = 20_000;
/// The time for all of them, beyond that for listing folders.
const MAX_TIME: Duration = Duration::from_millis(500);
/// The most text that all expansions together may produce.
const MAX_EXPANDED: usize = 32 << 20;
/// How deep compound commands, functions, scripts and wrappers may nest, all told.
const MAX_DEPTH: usize = 48;

const TOO_INVOLVED: &str = "The line is too long or too involved to follow to its end.";

pub(super) fn analyse(command: &str, situation: &Situation, user_rules: &UserRules) -> Risk {
    let source = marked::from_bytes(command.as_bytes());
    let world = World::new(marked::from_path(situation.cwd));
    let mut analysis = Analysis::new(situation, user_rules, Pass::First);
    analysis.whole_shell(&source, world.clone());
    if analysis.needs_full_pass() {
        analysis = Analysis::new(situation, user_rules, Pass::Full);
        analysis.whole_shell(&source, world.clone());
    }
    if analysis.gave_up {
        analysis.guess_from_code(&world, &source);
    }
    if analysis.has_unknown_target {
        analysis.guess_from_what_was_read();
    }
    analysis.found.into_risk()
}

struct Analysis<'a> {
    env: &'a BTreeMap<String, String>,
    user_rules: &'a UserRules,
    shipped_rules: ShippedRules,
    /// The folder in which the line starts.
    start: String,
    dialect: Dialect,
    found: Findings,
    disk: ForeseenDisk,
    lifted: Vec<Lifted>,
    /// By flat source. They are kept to the end, so a function's address can be its key.
    programs: BTreeMap<String, Option<Rc<Program>>>,
    functions: BTreeMap<usize, Rc<FunctionBody>>,
    listings: Vec<Listing>,
    /// Names that the line makes for other paths, by linking, moving or copying.
    new_names: Vec<links::NewName>,
    /// Files to which the line writes known text, with that text.
    contents: Vec<(String, String)>,
    /// The standard input of the command at hand.
    input: String,
    stdout: Stdout,
    choices: Choices,
    enclosing: Enclosing,
    /// The arguments of programs whose output the line goes on to use, each with its folder.
    read_names: Vec<(String, String)>,
    has_unknown_target: bool,
    changes_git_settings: bool,
    has_extended_globs: bool,
    /// A pattern that matches nothing may give no word at all.
    has_null_globs: bool,
    /// Whether the commands of the substitution at hand can fail.
    failure: Failure,
    pass: Pass,
    steps: usize,
    expanded: usize,
    deadline: Instant,
    gave_up: bool,
    depth: usize,
}

/// The shell that reads the code at hand.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Bash,
    /// Both readings are covered. Each client picks the line's shell in a way of its own, and none says which.
    BashOrZsh,
}

impl Dialect {
    fn of_shell(name: &str) -> Self {
        match paths::base_name(name) {
            "zsh" => Self::BashOrZsh,
            _ => Self::Bash,
        }
    }
}

/// What `break` and `return` can leave. Where there is nothing, the shell passes over them.
#[derive(Clone, Copy, Default)]
struct Enclosing {
    loops: usize,
    can_return: bool,
}

impl Enclosing {
    const FUNCTION: Self = Self {
        loops: 0,
        can_return: true,
    };
}

/// Where the standard output of the command at hand goes.
#[derive(Clone, Copy, PartialEq)]
enum Stdout {
    Unread,
    /// Into a pipe, a substitution or a file, which the line may go on to read.
    Captured,
}

impl<'a> Analysis<'a> {
    fn new(situation: &Situation<'a>, user_rules: &'a UserRules, pass: Pass) -> Self {
        Self {
            env: situation.env,
            user_rules,
            shipped_rules: ShippedRules::default(),
            start: marked::from_path(situation.cwd),
            dialect: Dialect::BashOrZsh,
            found: Findings::default(),
            disk: ForeseenDisk::new(situation.glob_time),
            lifted: Vec::new(),
            programs: BTreeMap::new(),
            functions: BTreeMap::new(),
            listings: Vec::new(),
            new_names: Vec::new(),
            contents: Vec::new(),
            input: ANY.into(),
            stdout: Stdout::Unread,
            choices: Choices::default(),
            enclosing: Enclosing::default(),
            read_names: Vec::new(),
            has_unknown_target: false,
            changes_git_settings: false,
            has_extended_globs: false,
            has_null_globs: false,
            failure: Failure::Never,
            pass,
            steps: MAX_STEPS,
            expanded: 0,
            deadline: Instant::now() + MAX_TIME,
            gave_up: false,
            depth: 0,
        }
    }

    /// Accounts for one step. Without steps or time left, the rest of the line is opaque.
    fn spend(&mut self, world: &World) -> bool {
        let can_go_on = self.steps > 0 && !self.is_late() && !self.needs_full_pass();
        self.steps = self.steps.saturating_sub(1);
        if !can_go_on {
            self.give_up(world);
        }
        can_go_on
    }

    fn landmarks(&self) -> Landmarks<'_> {
        Landmarks {
            env: self.env,
            start: &self.start,
        }
    }

    fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    /// Accounts for the text of one expansion, and says whether there is room for it.
    fn has_room_for(&mut self, text: &str) -> bool {
        self.expanded += text.len() + size_of::<String>() * text.matches([' ', '\n']).count();
        self.expanded < MAX_EXPANDED
    }

    fn give_up(&mut self, world: &World) {
        self.gave_up = true;
        self.opaque(world, TOO_INVOLVED);
    }

    /// Runs `work` one level deeper, unless that is too deep.
    fn nested<T>(&mut self, world: &World, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.give_up(world);
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    /// Runs `work` with other standard streams.
    fn with_streams<T>(
        &mut self,
        input: Option<String>,
        stdout: Stdout,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_input = input.map(|input| std::mem::replace(&mut self.input, input));
        let outer_stdout = std::mem::replace(&mut self.stdout, stdout);
        let result = work(self);
        self.stdout = outer_stdout;
        if let Some(input) = outer_input {
            self.input = input;
        }
        result
    }

    fn enclosed<T>(&mut self, enclosing: Enclosing, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.enclosing, enclosing);
        let result = work(self);
        self.enclosing = outer;
        result
    }

    /// Runs `work` that goes on in the background.
    fn detached<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let harms = self.found.harms;
        let result = work(self);
        self.found.detaches |= self.found.harms > harms;
        result
    }

    /// Runs `work` that lists folders, whose time is counted apart.
    fn off_the_clock<T>(&mut self, work: impl FnOnce(&mut ForeseenDisk) -> T) -> T {
        let before = self.disk.time_spent();
        let result = work(&mut self.disk);
        self.deadline += self.disk.time_spent() - before;
        result
    }
}
