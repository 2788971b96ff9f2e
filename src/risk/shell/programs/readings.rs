//! From a rule and some arguments to a [`Call`]. Where they can be read in two ways, each has its turn.

use std::borrow::Cow;

use super::Call;
use crate::risk::rules::matching::{Matched, Matcher};
use crate::risk::rules::{Paths, Reader, Rule, Scope};
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;

/// Whether it matters to a rule which operand comes last.
fn writes_to_last_operand(scope: &Scope) -> bool {
    scope.paths == Paths::PositionalLast || scope.reader == Some(Reader::Rsync)
}

impl Analysis<'_> {
    /// `None` if the rule does not match.
    pub(super) fn select<'c>(
        &mut self,
        world: &World,
        name: &'c str,
        arguments: &'c [String],
        rule: &'c Rule,
    ) -> Option<Call<'c>> {
        let Matched {
            rule,
            scope,
            options,
        } = self.reading_in_this_replay(world, arguments, rule)?;
        let mut world = world.clone();
        for folder in options.values_of(&scope.dir_flags) {
            self.enter(&mut world, &folder);
        }
        Some(Call {
            world,
            name,
            arguments,
            rule,
            scope,
            options,
            follows_wide_change: !self.found.projects.is_empty(),
        })
    }

    /// No rule lists every flag. In `sync from to --level 4`, the last word may be the flag's value.
    fn reading_in_this_replay<'c>(
        &mut self,
        world: &World,
        arguments: &[String],
        rule: &'c Rule,
    ) -> Option<Matched<'c>> {
        let mut scope = self.scope_in_this_replay(&rule.scope, arguments);
        let usual = self.matched(world, arguments, rule, scope.clone())?;
        let doubtful = usual.options.flags_before_late_operands();
        if doubtful.is_empty() || !writes_to_last_operand(&usual.scope) || self.choose(2) == 0 {
            return Some(usual);
        }
        scope.to_mut().flag_args.0.extend(doubtful);
        self.matched(world, arguments, rule, scope)
    }

    /// GNU's and BSD's programs may disagree on whether a flag takes a value.
    fn scope_in_this_replay<'c>(
        &mut self,
        usual: &'c Scope,
        arguments: &[String],
    ) -> Cow<'c, Scope> {
        let mut scope = Cow::Borrowed(usual);
        for flag in usual.maybe_flag_args.iter() {
            let is_given = |argument: &String| {
                argument.starts_with('-') && argument.contains(flag.trim_start_matches('-'))
            };
            if arguments.iter().any(is_given) && self.choose(2) == 1 {
                scope.to_mut().flag_args.0.push(flag.clone());
            }
        }
        scope
    }

    fn matched<'c>(
        &mut self,
        world: &World,
        arguments: &[String],
        rule: &'c Rule,
        scope: Cow<'c, Scope>,
    ) -> Option<Matched<'c>> {
        let mut read_input = |files: &[String]| self.statements_given(world, files);
        let mut matcher = Matcher {
            arguments,
            read_input: &mut read_input,
        };
        matcher.select(rule, scope)
    }
}
