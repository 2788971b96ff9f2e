//! Splits arguments into flags and operands as a rule describes them, and picks the rule's case.

use super::Effect;
use super::format::{Match, Rule, Scope, Words};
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
    may_be_misread: bool,
}

/// A rule that matches a call, with the scope that it inherits.
pub(crate) struct Matched<'a> {
    pub rule: &'a Rule,
    pub scope: Scope,
    pub options: Options,
}

/// Long options may be cut short, as GNU programs and git allow.
fn spells(given: &str, flag: &str) -> bool {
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
        let (mut rest, mut may_await_value) = (arguments.iter(), false);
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
                options.may_be_misread |=
                    std::mem::take(&mut may_await_value) && options.operands.len() < depth;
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
            let (name, attached) = (format!("-{letter}"), &argument[at + letter.len_utf8()..]);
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

impl Scope {
    fn inheriting(&self, parent: &Scope) -> Scope {
        let both = |list: fn(&Scope) -> &Words| Words([&list(parent)[..], list(self)].concat());
        Scope {
            flag_args: both(|scope| &scope.flag_args),
            attached_flags: both(|scope| &scope.attached_flags),
            path_flags: both(|scope| &scope.path_flags),
            dir_flags: both(|scope| &scope.dir_flags),
            line_flags: both(|scope| &scope.line_flags),
            script_flags: both(|scope| &scope.script_flags),
            single_dash: self.single_dash || parent.single_dash,
            reader: self.reader.or(parent.reader),
            ..self.clone()
        }
    }
}

fn is_like(pattern: &str, word: &str) -> bool {
    pattern == word || pattern.contains(['*', '?', '[']) && marked::fnmatch(pattern, word, false)
}

impl Match {
    fn has_subcommand(&self, operands: &[String]) -> bool {
        let mut levels = self.subcommand.iter().zip(operands);
        operands.len() >= self.subcommand.len()
            && levels.all(|(level, word)| level.split('|').any(|name| is_like(name, word)))
    }
}

/// One call of a program, as far as matching needs it.
pub(crate) struct Matcher<'a> {
    pub arguments: &'a [String],
    /// Reads what the call is given on standard input and in the files of its `script_flags`.
    pub read_input: &'a mut dyn FnMut(&[String]) -> String,
}

impl Matcher<'_> {
    /// The rule, or the first of its cases that matches, or `None` if the rule itself does not.
    pub(crate) fn select<'r>(&mut self, rule: &'r Rule) -> Option<Matched<'r>> {
        self.select_within(rule, rule.scope.clone(), 0)
    }

    fn select_within<'r>(
        &mut self,
        rule: &'r Rule,
        scope: Scope,
        above: usize,
    ) -> Option<Matched<'r>> {
        let depth = above + rule.when.subcommand.len();
        let options = Options::parse(self.arguments, &scope, depth);
        if !rule.when.has_subcommand(options.subcommand.get(above..)?)
            || !self.holds(rule, &scope, &options)
        {
            return None;
        }
        let mut cases = rule
            .cases
            .iter()
            .filter(|case| case.when.has_subcommand(&options.operands));
        let case =
            cases.find_map(|case| self.select_within(case, case.scope.inheriting(&scope), depth));
        case.or(Some(Matched {
            rule,
            scope,
            options,
        }))
    }

    fn holds(&mut self, rule: &Rule, scope: &Scope, options: &Options) -> bool {
        let when = &rule.when;
        // A flag that makes a call safe must be spelled in full, and not be switched off again.
        let is_given = |(name, value): &(String, Option<String>)| {
            when.flags_any.contains(name) && !matches!(value.as_deref(), Some("false" | "none"))
        };
        // A flag such as `-delete` is read as several letters unless the rule says `single_dash`.
        let is_spelled_whole = |flag: &String| {
            flag.len() > 2 && !flag.starts_with("--") && self.arguments.contains(flag)
        };
        let has_flag = match rule.effect {
            Effect::Safe => options.flags.iter().any(is_given),
            _ => {
                options.has_any(when.flags_any.iter())
                    || when.flags_any.iter().any(is_spelled_whole)
            }
        };
        let has_argument = |list: &Words| {
            self.arguments
                .iter()
                .any(|argument| list.iter().any(|like| is_like(like, argument)))
        };
        (when.flags_any.is_empty() || has_flag)
            && !(options.may_be_misread && rule.effect == Effect::Safe)
            && !options.has_any(when.flags_none.iter())
            && when
                .max_operands
                .is_none_or(|most| options.operands.len() <= most)
            && (when.last_operand.is_empty()
                || options
                    .operands
                    .last()
                    .is_some_and(|last| when.last_operand.iter().any(|like| is_like(like, last))))
            && (when.args_any.is_empty() || has_argument(&when.args_any))
            && !has_argument(&when.args_none)
            && (when.text_any.is_empty() || self.mentions(&when.text_any, scope, options))
    }

    fn mentions(&mut self, wanted: &[String], scope: &Scope, options: &Options) -> bool {
        let input = (self.read_input)(&options.values_of(&scope.script_flags));
        let texts = self.arguments.iter().chain([&input]);
        let mut words =
            texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.any(|word| {
            wanted
                .iter()
                .any(|listed| listed.eq_ignore_ascii_case(word))
        })
    }
}
