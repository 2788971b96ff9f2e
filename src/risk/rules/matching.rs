//! Picks the case of a rule that a call matches.

use std::borrow::Cow;

use super::format::{Match, Rule, Scope, Words};
use super::options::{Options, spells};
use crate::model::Effect;
use crate::risk::marked::{self, Case};

/// A rule that matches a call, with the scope that it inherits.
pub(crate) struct Matched<'a> {
    pub rule: &'a Rule,
    pub scope: Cow<'a, Scope>,
    pub options: Options,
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
            service: self.service || parent.service,
            reader: self.reader.or(parent.reader),
            database: self.database.or(parent.database),
            ..self.clone()
        }
    }
}

fn is_like(pattern: &str, word: &str) -> bool {
    pattern == word
        || pattern.contains(['*', '?', '[']) && marked::fnmatch(pattern, word, Case::Exact)
}

fn is_like_any(patterns: &Words, word: &str) -> bool {
    patterns.iter().any(|pattern| is_like(pattern, word))
}

fn is_switched_off(value: Option<&str>) -> bool {
    let off = ["false", "none", "no", "0"];
    value.is_some_and(|value| off.iter().any(|word| value.eq_ignore_ascii_case(word)))
}

/// Whether `given` is the `--no-` form of `flag`.
fn negates(given: &str, flag: &str) -> bool {
    let Some(name) = given.strip_prefix("--no-") else {
        return false;
    };
    flag.strip_prefix("--")
        .is_some_and(|long| long.starts_with(name))
        || flag.strip_prefix('-') == Some(name)
}

impl Options {
    /// Whether one of the flags is given, in full, and nothing after it may switch it off again.
    fn surely_has(&self, flags: &[String]) -> bool {
        let mut is_on = false;
        for (name, value) in &self.flags {
            if flags.contains(name) {
                is_on = !is_switched_off(value.as_deref());
            } else if flags.iter().any(|flag| negates(name, flag)) {
                is_on = false;
            }
        }
        is_on
    }

    /// Whether a flag is given, and not switched off again under the same name.
    fn still_has(&self, flag: &str) -> bool {
        let mut mentions = self.flags.iter().rev();
        let last = mentions.find(|(name, _)| spells(name, flag) || negates(name, flag));
        last.is_some_and(|(name, value)| spells(name, flag) && !is_switched_off(value.as_deref()))
    }
}

impl Match {
    fn has_subcommand(&self, operands: &[String]) -> bool {
        let mut levels = self.subcommand.iter().zip(operands);
        operands.len() >= self.subcommand.len()
            && levels.all(|(level, word)| level.split('|').any(|name| is_like(name, word)))
    }

    fn fits_operands(&self, operands: &[String]) -> bool {
        let fits_last = operands
            .last()
            .is_some_and(|last| is_like_any(&self.last_operand, last));
        self.max_operands.is_none_or(|most| operands.len() <= most)
            && (self.last_operand.is_empty() || fits_last)
    }

    fn fits_arguments(&self, arguments: &[String]) -> bool {
        let has_one_of = |patterns| {
            arguments
                .iter()
                .any(|argument| is_like_any(patterns, argument))
        };
        (self.args_any.is_empty() || has_one_of(&self.args_any)) && !has_one_of(&self.args_none)
    }

    /// For a rule that calls a command safe, any doubt about a flag counts against it.
    fn surely_fits_flags(&self, options: &Options) -> bool {
        !options.may_be_misread
            && (self.flags_any.is_empty() || options.surely_has(&self.flags_any))
            && !options.has_any(self.flags_none.iter())
    }

    fn fits_flags(&self, options: &Options, arguments: &[String]) -> bool {
        // A flag such as `-delete` is read as several letters unless the rule says `single_dash`.
        let is_spelled_whole =
            |flag: &String| flag.len() > 2 && !flag.starts_with("--") && arguments.contains(flag);
        let has_one =
            options.has_any(self.flags_any.iter()) || self.flags_any.iter().any(is_spelled_whole);
        (self.flags_any.is_empty() || has_one)
            && !self.flags_none.iter().any(|flag| options.still_has(flag))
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
    pub(crate) fn select<'r>(
        &mut self,
        rule: &'r Rule,
        scope: Cow<'r, Scope>,
    ) -> Option<Matched<'r>> {
        self.select_within(rule, scope, 0)
    }

    fn select_within<'r>(
        &mut self,
        rule: &'r Rule,
        scope: Cow<'r, Scope>,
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
        let case = cases.find_map(|case| {
            self.select_within(case, Cow::Owned(case.scope.inheriting(&scope)), depth)
        });
        case.or(Some(Matched {
            rule,
            scope,
            options,
        }))
    }

    fn holds(&mut self, rule: &Rule, scope: &Scope, options: &Options) -> bool {
        let when = &rule.when;
        let fits_flags = match rule.effect {
            Effect::Safe => when.surely_fits_flags(options),
            _ => when.fits_flags(options, self.arguments),
        };
        fits_flags
            && when.fits_operands(&options.operands)
            && when.fits_arguments(self.arguments)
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
