//! One state that the shell may be in, and how several are kept few.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::Analysis;
use crate::risk::marked::{self, ANY, SOME};

/// Past this many, worlds that differ only in their values are joined.
const MAX_WORLDS: usize = 16;
/// A longer value becomes unknown, so that `x=$x$x` in a loop stays small.
pub(super) const MAX_VALUE: usize = 256 << 10;

#[derive(Clone, Default, PartialEq)]
pub(super) struct World {
    pub cwd: String,
    /// Those that the line has set or unset. The rest are in the environment.
    pub variables: Variables,
    /// What the locals of the running function hide.
    pub hidden: Vec<(String, Option<Variable>)>,
    /// `$1` and on.
    pub arguments: Rc<[String]>,
    pub functions: BTreeMap<String, Function>,
    pub aliases: BTreeMap<String, String>,
    pub exports_all: bool,
    pub traps: Vec<String>,
    pub pushed: Vec<String>,
    /// Folders that this way through the line has surely made.
    pub made: BTreeSet<String>,
    /// A name that is not in the environment may still be set by the user's start-up files. Once
    /// one is read, the world takes all such names either as unset or as unknown.
    pub missing_is_unset: Option<bool>,
    /// This way through the line needs a substitution to fail, with no sign that it will.
    pub supposes_failure: bool,
    /// A substitution in the command at hand has failed, which is the status of a bare assignment.
    pub substitution_failed: bool,
    /// What has been printed, while that matters.
    pub output: String,
    /// How the last command ended.
    pub status: Status,
    pub flow: Flow,
}

/// Worlds are copied and compared for every command, so they share this until one changes it.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Variables(Rc<BTreeMap<String, Variable>>);

impl Deref for Variables {
    type Target = BTreeMap<String, Variable>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Variables {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Rc::make_mut(&mut self.0)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Variable {
    /// One for a scalar, none if unset.
    pub values: Rc<[String]>,
    pub exported: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Function {
    /// Where [`Analysis`] keeps its body.
    pub key: usize,
    pub exported: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Status {
    Succeeded,
    Failed,
    #[default]
    Either,
}

impl Status {
    /// That of a condition, which holds, does not, or cannot be told.
    pub(super) fn of_test(holds: Option<bool>) -> Self {
        match holds {
            Some(true) => Self::Succeeded,
            Some(false) => Self::Failed,
            None => Self::Either,
        }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Self::Succeeded => Self::Failed,
            Self::Failed => Self::Succeeded,
            Self::Either => Self::Either,
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Either }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Flow {
    #[default]
    Next,
    Break(usize),
    Continue(usize),
    Return,
    Exit,
}

impl World {
    pub(super) fn new(cwd: String) -> Self {
        Self {
            cwd,
            ..Self::default()
        }
    }

    pub(super) fn set_all(&mut self, name: &str, mut values: Vec<String>) {
        if values.iter().map(|value| value.len() + 1).sum::<usize>() > MAX_VALUE {
            values = vec![ANY.into()];
        }
        let exported =
            self.exports_all || self.variables.get(name).is_some_and(|known| known.exported);
        self.variables.insert(
            name.to_owned(),
            Variable {
                values: values.into(),
                exported,
            },
        );
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.set_all(name, vec![value.into()]);
    }

    pub(super) fn export(&mut self, name: &str, value: impl Into<String>) {
        let values = [value.into()].into();
        self.variables.insert(
            name.to_owned(),
            Variable {
                values,
                exported: true,
            },
        );
    }

    pub(super) fn restore(&mut self, saved: Vec<(String, Option<Variable>)>) {
        for (name, variable) in saved.into_iter().rev() {
            match variable {
                Some(variable) => self.variables.insert(name, variable),
                None => self.variables.remove(&name),
            };
        }
    }

    /// The value that the line itself gave to a variable.
    pub(super) fn own(&self, name: &str) -> Option<&String> {
        self.variables.get(name)?.values.first()
    }

    pub(super) fn ending(mut self, status: Status) -> Self {
        self.status = status;
        self
    }

    /// Takes in a world that differs at most in its status, or in needing a failure to come about.
    fn absorbs(&mut self, other: &mut World) -> bool {
        let status = std::mem::replace(&mut other.status, self.status);
        let supposes_failure =
            std::mem::replace(&mut other.supposes_failure, self.supposes_failure);
        let is_same = self == other;
        other.status = status;
        other.supposes_failure = supposes_failure;
        if is_same {
            self.status = self.status.or(status);
            self.supposes_failure &= supposes_failure;
        }
        is_same
    }

    /// This world after a subshell, of which only the output and the status come back.
    pub(super) fn after(&self, subshell: World) -> Self {
        Self {
            supposes_failure: self.supposes_failure
                || subshell.supposes_failure && subshell.output != self.output,
            output: subshell.output,
            status: subshell.status,
            ..self.clone()
        }
    }
}

impl Analysis<'_> {
    /// The values of a variable, or `None` if neither the line nor the environment has it.
    pub(super) fn lookup(&self, world: &World, name: &str) -> Option<Vec<String>> {
        if let Some(variable) = world.variables.get(name) {
            return Some(variable.values.to_vec());
        }
        Some(vec![match name {
            "PWD" => world.cwd.clone(),
            "IFS" => " \t\n".to_owned(),
            "RANDOM" | "SRANDOM" | "BASHPID" | "PPID" | "SECONDS" | "EPOCHSECONDS" | "LINENO"
            | "UID" | "EUID" | "OSTYPE" | "HOSTNAME" | "PIPESTATUS" => SOME.into(),
            "_" | "OLDPWD" | "BASH_REMATCH" => ANY.into(),
            _ => marked::from_bytes(self.env.get(name)?.as_bytes()),
        }])
    }

    pub(super) fn scalar(&self, world: &World, name: &str) -> Option<String> {
        self.lookup(world, name)?.into_iter().next()
    }

    pub(super) fn home(&self, world: &World) -> String {
        self.scalar(world, "HOME").unwrap_or_else(|| ANY.into())
    }

    /// The state in which a program that this shell starts begins.
    pub(super) fn child(&self, world: &World) -> World {
        let mut child = World::new(world.cwd.clone());
        child.made = world.made.clone();
        child.missing_is_unset = world.missing_is_unset;
        child.supposes_failure = world.supposes_failure;
        child.functions = world.functions.clone();
        child.functions.retain(|_, function| function.exported);
        for (name, variable) in world.variables.iter() {
            if variable.exported || self.env.contains_key(name) {
                child.variables.insert(
                    name.clone(),
                    Variable {
                        exported: true,
                        ..variable.clone()
                    },
                );
            }
        }
        child
    }

    /// The same possibilities in fewer worlds.
    pub(super) fn merge(&mut self, worlds: Vec<World>) -> Vec<World> {
        let mut merged: Vec<World> = Vec::new();
        for mut world in worlds {
            if !merged.iter_mut().any(|known| known.absorbs(&mut world)) {
                merged.push(world);
            }
            if merged.len() > MAX_WORLDS {
                merged = self.join_alike(merged);
            }
        }
        merged
    }

    fn join_alike(&mut self, worlds: Vec<World>) -> Vec<World> {
        let mut joined: Vec<World> = Vec::new();
        for world in worlds {
            let is_alike = |known: &&mut World| {
                known.flow == world.flow && known.supposes_failure == world.supposes_failure
            };
            match joined.iter_mut().find(is_alike) {
                Some(known) => self.join(known, world),
                None => joined.push(world),
            }
        }
        joined
    }

    fn join(&mut self, into: &mut World, other: World) {
        let names: BTreeSet<String> = into
            .variables
            .keys()
            .chain(other.variables.keys())
            .cloned()
            .collect();
        for name in names {
            if into.variables.get(&name) != other.variables.get(&name) {
                let values = |world| {
                    self.lookup(world, &name)
                        .filter(|all| !all.is_empty())
                        .unwrap_or(vec![String::new()])
                };
                let both = [values(into), values(&other)].concat();
                let exported = [&*into, &other].iter().any(|world| {
                    world
                        .variables
                        .get(&name)
                        .is_some_and(|known| known.exported)
                });
                let values = [self.one_of(both)].into();
                into.variables.insert(name, Variable { values, exported });
            }
        }
        if into.arguments != other.arguments {
            into.arguments = [ANY.into()].into();
        }
        if into.functions != other.functions || into.aliases != other.aliases {
            self.give_up(into);
        }
        if into.pushed != other.pushed {
            into.pushed = vec![self.one_of([into.pushed.clone(), other.pushed].concat())];
        }
        if into.output != other.output {
            into.output = self.some_lines_of(format!("{}\n{}", into.output, other.output));
        }
        into.cwd = self.one_of(vec![into.cwd.clone(), other.cwd]);
        into.made.retain(|folder| other.made.contains(folder));
        into.traps.extend(other.traps);
        into.traps.sort();
        into.traps.dedup();
        into.status = into.status.or(other.status);
        into.missing_is_unset = into
            .missing_is_unset
            .filter(|_| into.missing_is_unset == other.missing_is_unset);
    }
}
