//! Splits arguments into flags and operands as a rule describes them.

use super::format::Scope;
use crate::risk::marked::{self, ANY};

#[derive(Default)]
pub(crate) struct Options {
    pub flags: Vec<(String, Option<String>)>,
    /// Without the words of the subcommand.
    pub operands: Vec<String>,
    pub subcommand: Vec<String>,
    /// An unknown argument may be a flag.
    pub unsure: bool,
    /// A word of the subcommand may be the value of a flag that the rule does not know.
    pub(super) may_be_misread: bool,
    /// The long flags that stand right before an operand, each with that operand's place.
    before_operands: Vec<(String, usize)>,
}

/// Long options may be cut short, as GNU programs and git allow.
pub(super) fn spells(given: &str, flag: &str) -> bool {
    given == flag || given.len() > 3 && given.starts_with("--") && flag.starts_with(given)
}

fn takes_value(scope: &Scope, flag: &str) -> bool {
    let lists = [
        &scope.path_flags,
        &scope.dir_flags,
        &scope.line_flags,
        &scope.script_flags,
    ];
    let is_known = || {
        scope
            .known_flags
            .iter()
            .any(|known| known.iter().any(|name| name == flag))
    };
    let mut names = lists.into_iter().flat_map(|list| list.iter());
    scope.flag_args.iter().any(|name| name == flag)
        || names.any(|name| name == flag || spells(flag, name) && !is_known() && flag.len() > 4)
}

impl Options {
    /// `depth` leading operands are the subcommand.
    pub(crate) fn parse(arguments: &[String], scope: &Scope, depth: usize) -> Self {
        let mut options = Self::default();
        let mut rest = arguments.iter();
        let mut may_await_value = false;
        while let Some(argument) = rest.next() {
            if argument == "--" {
                options.operands.extend(rest.by_ref().cloned());
            } else if argument.len() > 1 && argument.starts_with('-') {
                options.flag(argument, &mut rest, scope);
                may_await_value = options.flags.last().is_some_and(|(name, value)| {
                    value.is_none() && !scope.attached_flags.contains(name)
                });
            } else {
                options.unsure |= argument.starts_with(ANY);
                if std::mem::take(&mut may_await_value) {
                    options.note_possible_value(depth);
                }
                options.operands.push(argument.clone());
                if (scope.runs.is_some() && !scope.after_dashes || scope.flags_first)
                    && options.operands.len() > depth + scope.skip
                {
                    options.operands.extend(rest.by_ref().cloned());
                }
            }
        }
        options.subcommand = options
            .operands
            .drain(..depth.min(options.operands.len()))
            .collect();
        options
    }

    /// The next operand follows a flag that may take a value, for all the rule says.
    fn note_possible_value(&mut self, depth: usize) {
        let Some(place) = self.operands.len().checked_sub(depth) else {
            self.may_be_misread = true;
            return;
        };
        if let Some((flag, _)) = self.flags.last().filter(|(flag, _)| flag.starts_with("--")) {
            self.before_operands.push((flag.clone(), place));
        }
    }

    /// The long flags that stand right before an operand which comes after a source and a destination.
    pub(crate) fn flags_before_late_operands(&self) -> Vec<String> {
        let late = self.before_operands.iter().filter(|(_, place)| *place >= 2);
        late.map(|(flag, _)| flag.clone()).collect()
    }

    fn flag(&mut self, argument: &str, rest: &mut std::slice::Iter<String>, scope: &Scope) {
        if scope.single_dash || argument.starts_with("--") {
            let (name, value) = match argument.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None if takes_value(scope, argument) => (argument, rest.next().cloned()),
                None => (argument, None),
            };
            self.unsure |= !marked::is_known(name);
            self.flags.push((name.to_owned(), value));
            return;
        }
        for (at, letter) in argument.char_indices().skip(1) {
            let name = format!("-{letter}");
            let attached = &argument[at + letter.len_utf8()..];
            self.unsure |= letter == ANY;
            let value = if scope.attached_flags.contains(&name) {
                Some(attached.to_owned())
            } else if !takes_value(scope, &name) {
                self.flags.push((name, None));
                continue;
            } else if attached.is_empty() {
                rest.next().cloned()
            } else {
                Some(attached.to_owned())
            };
            self.flags.push((name, value));
            return;
        }
    }

    /// Whether any of the flags, which have blanks between them, was given.
    pub(crate) fn has(&self, flags: &str) -> bool {
        self.has_any(flags.split(' '))
    }

    pub(crate) fn has_any(&self, flags: impl IntoIterator<Item: AsRef<str>>) -> bool {
        let given = |flag: &str| self.flags.iter().any(|(name, _)| spells(name, flag));
        flags.into_iter().any(|flag| given(flag.as_ref()))
    }

    /// The values of the flags, which have blanks between them.
    pub(crate) fn values(&self, flags: &str) -> Vec<String> {
        self.values_of(&flags.split(' ').collect::<Vec<_>>())
    }

    pub(crate) fn values_of(&self, flags: &[impl AsRef<str>]) -> Vec<String> {
        let wanted = |name: &str| flags.iter().any(|flag| spells(name, flag.as_ref()));
        let given = self.flags.iter().filter(|(name, _)| wanted(name));
        given.filter_map(|(_, value)| value.clone()).collect()
    }

    pub(crate) fn value(&self, flags: &str) -> Option<String> {
        self.values(flags).pop()
    }

    /// Whether a flag was given that a rule with `known_flags` does not list.
    pub(crate) fn has_strange_flag(&self, scope: &Scope) -> bool {
        scope.known_flags.as_ref().is_some_and(|known| {
            self.flags.iter().any(|(name, _)| {
                let is_count = name[1..].bytes().all(|byte| byte.is_ascii_digit());
                let listed = known.contains(name) || scope.attached_flags.contains(name);
                !(is_count || listed || takes_value(scope, name))
            })
        })
    }
}
