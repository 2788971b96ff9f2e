//! Parameter expansion and its operators.

use brush_parser::word::{
    Parameter, ParameterExpr as Expr, ParameterTestType, ParameterTransformOp, SpecialParameter,
};

use super::Analysis;
use super::fields::{Fields, Value};
use super::strings::{blurred, recased, replaced, slice, without_prefix, without_suffix};
use super::world::World;
use crate::risk::marked::{self, ANY, SOME};
use crate::risk::syntax::Quoting;

/// Cutting by a pattern takes quadratic time, so longer values become unknown.
const MAX_CUT: usize = 300;

impl Analysis<'_> {
    pub(super) fn variable(&mut self, world: &mut World, name: &str) -> Vec<String> {
        self.lookup(world, name).unwrap_or_else(|| {
            let is_unset = world
                .missing_is_unset
                .unwrap_or_else(|| self.choose(2) == 0);
            world.missing_is_unset = Some(is_unset);
            if is_unset {
                Vec::new()
            } else {
                vec![ANY.into()]
            }
        })
    }

    fn fetch(&mut self, world: &mut World, parameter: &Parameter, indirect: bool) -> Value {
        let arguments = world.arguments.clone();
        // An unknown argument may stand for any number of them.
        let uncounted = arguments
            .iter()
            .position(|argument| !marked::is_known(argument));
        let (items, is_list) = match parameter {
            Parameter::Positional(number) => match (*number as usize).saturating_sub(1) {
                index
                    if uncounted.is_some_and(|first| first < index) && index >= arguments.len() =>
                {
                    (vec![self.one_of(arguments.to_vec())], false)
                }
                index => (arguments.get(index).cloned().into_iter().collect(), false),
            },
            Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate }) => {
                (arguments.to_vec(), !concatenate)
            }
            Parameter::Special(SpecialParameter::PositionalParameterCount)
                if uncounted.is_none() =>
            {
                (vec![arguments.len().to_string()], false)
            }
            Parameter::Special(SpecialParameter::ShellName) => {
                (vec![self.scalar(world, "0").unwrap_or(SOME.into())], false)
            }
            Parameter::Special(_) => (vec![SOME.into()], false),
            Parameter::NamedWithAllIndices { name, concatenate } => {
                (self.variable(world, name), !concatenate)
            }
            // Any element may be meant: bash and zsh count from different ends of zero.
            Parameter::Named(name) | Parameter::NamedWithIndex { name, .. } => {
                if let Parameter::NamedWithIndex { index, .. } = parameter {
                    self.expand_text(world, index);
                }
                let values = self.variable(world, name);
                (
                    if values.len() > 1 {
                        vec![self.one_of(values)]
                    } else {
                        values
                    },
                    false,
                )
            }
        };
        match &items[..] {
            _ if !indirect => Value { items, is_list },
            [name] if marked::is_name(name) => Value {
                items: self.variable(world, name),
                is_list,
            },
            _ => Value::one(ANY),
        }
    }

    /// Whether the operators with a default take the value as missing.
    fn is_missing(&mut self, value: &Value, test: &ParameterTestType) -> bool {
        let joined = value.items.concat();
        let may_be_either =
            !joined.is_empty() && joined.chars().all(|c| c == ANY || marked::is_listing(c));
        value.items.is_empty()
            || matches!(test, ParameterTestType::UnsetOrNull) && joined.is_empty()
            || may_be_either && self.choose(2) == 1
    }

    pub(super) fn parameter(
        &mut self,
        world: &mut World,
        expression: &Expr,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        let value = match expression {
            Expr::Parameter {
                parameter,
                indirect,
            } => self.fetch(world, parameter, *indirect),
            Expr::UseDefaultValues {
                parameter,
                indirect,
                test_type,
                default_value: word,
            }
            | Expr::AssignDefaultValues {
                parameter,
                indirect,
                test_type,
                default_value: word,
            }
            | Expr::IndicateErrorIfNullOrUnset {
                parameter,
                indirect,
                test_type,
                error_message: word,
            }
            | Expr::UseAlternativeValue {
                parameter,
                indirect,
                test_type,
                alternative_value: word,
            } => {
                let value = self.fetch(world, parameter, *indirect);
                let word = word.as_deref().unwrap_or_default();
                match (expression, self.is_missing(&value, test_type)) {
                    (Expr::UseAlternativeValue { .. }, true) => Value::one(""),
                    (Expr::UseAlternativeValue { .. }, false)
                    | (Expr::UseDefaultValues { .. }, true) => {
                        return self.default_into(world, word, quoting, fields);
                    }
                    (_, false) => value,
                    (Expr::AssignDefaultValues { .. }, true) => {
                        let default = self.expand_text(world, word);
                        if let Parameter::Named(name) = parameter {
                            world.set(name, default.clone());
                        }
                        Value::one(default)
                    }
                    // The shell stops here, so the empty reading never runs.
                    _ => {
                        self.expand_text(world, word);
                        Value::one(ANY)
                    }
                }
            }
            Expr::ParameterLength { .. } => Value::one(SOME),
            _ => self
                .operated(world, expression)
                .unwrap_or_else(|| Value::one(ANY)),
        };
        self.push_value(value, quoting, fields);
    }

    fn default_into(
        &mut self,
        world: &mut World,
        word: &str,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        if quoting == Quoting::Quoted && !word.contains('@') {
            fields.push_expansion("", Quoting::Quoted);
        }
        if quoting == Quoting::Bare
            && !word.starts_with('~')
            && !word.contains(['$', '\'', '"', '\\'])
        {
            fields.push_expansion(word, Quoting::Bare);
        } else {
            self.expand_into(world, word, quoting, fields);
        }
    }

    fn operated(&mut self, world: &mut World, expression: &Expr) -> Option<Value> {
        match expression {
            Expr::RemoveSmallestSuffixPattern {
                parameter,
                indirect,
                pattern,
            }
            | Expr::RemoveLargestSuffixPattern {
                parameter,
                indirect,
                pattern,
            } => {
                let longest = matches!(expression, Expr::RemoveLargestSuffixPattern { .. });
                let pattern = self.known_pattern(world, pattern.as_deref());
                self.changed(world, parameter, *indirect, |value| match &pattern {
                    Some(pattern) if marked::is_known(value) => {
                        without_suffix(value, pattern, longest)
                    }
                    _ => blurred(value),
                })
            }
            Expr::RemoveSmallestPrefixPattern {
                parameter,
                indirect,
                pattern,
            }
            | Expr::RemoveLargestPrefixPattern {
                parameter,
                indirect,
                pattern,
            } => {
                let longest = matches!(expression, Expr::RemoveLargestPrefixPattern { .. });
                let pattern = self.known_pattern(world, pattern.as_deref());
                self.changed(world, parameter, *indirect, |value| match &pattern {
                    Some(pattern) if marked::is_known(value) => {
                        without_prefix(value, pattern, longest)
                    }
                    _ => ANY.into(),
                })
            }
            Expr::ReplaceSubstring {
                parameter,
                indirect,
                pattern,
                replacement,
                match_kind,
            } => {
                let pattern = self.known_pattern(world, Some(pattern));
                let with = self.expand_text(world, replacement.as_deref().unwrap_or_default());
                self.changed(world, parameter, *indirect, |value| match &pattern {
                    Some(pattern) if marked::is_known(value) && !with.contains('&') => {
                        replaced(value, pattern, &with, match_kind)
                    }
                    _ => blurred(value).replace(SOME, &ANY.to_string()),
                })
            }
            Expr::UppercaseFirstChar {
                parameter,
                indirect,
                pattern,
            }
            | Expr::UppercasePattern {
                parameter,
                indirect,
                pattern,
            }
            | Expr::LowercaseFirstChar {
                parameter,
                indirect,
                pattern,
            }
            | Expr::LowercasePattern {
                parameter,
                indirect,
                pattern,
            } => {
                let upper = matches!(
                    expression,
                    Expr::UppercaseFirstChar { .. } | Expr::UppercasePattern { .. }
                );
                let only_first = matches!(
                    expression,
                    Expr::UppercaseFirstChar { .. } | Expr::LowercaseFirstChar { .. }
                );
                self.known_pattern(world, pattern.as_deref())
                    .filter(String::is_empty)?;
                self.changed(world, parameter, *indirect, |value| {
                    recased(value, upper, only_first)
                })
            }
            Expr::Substring {
                parameter,
                indirect,
                offset,
                length,
            } => {
                let mut number = |word: &str| {
                    self.expand_text(world, word)
                        .trim_matches([' ', '(', ')'])
                        .parse::<isize>()
                        .ok()
                };
                let (offset, length) = (
                    number(&offset.value),
                    length.as_ref().map(|length| number(&length.value)),
                );
                self.substring(
                    world,
                    parameter,
                    *indirect,
                    offset?,
                    length.map_or(Some(None), |length| length.map(Some))?,
                )
            }
            Expr::Transform {
                op: ParameterTransformOp::PromptExpand,
                ..
            } => {
                self.give_up(world);
                None
            }
            _ => None,
        }
    }

    fn substring(
        &mut self,
        world: &mut World,
        parameter: &Parameter,
        indirect: bool,
        offset: isize,
        length: Option<isize>,
    ) -> Option<Value> {
        let mut value = self.fetch(world, parameter, indirect);
        if !value.items.iter().all(|item| marked::is_known(item)) {
            return None;
        }
        value.items = match parameter {
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
                slice(&value.items, offset - isize::from(offset > 0), length)
            }
            Parameter::NamedWithAllIndices { .. } => slice(&value.items, offset, length),
            _ => vec![
                slice(
                    &value.items.concat().chars().collect::<Vec<_>>(),
                    offset,
                    length,
                )
                .into_iter()
                .collect(),
            ],
        };
        Some(value)
    }

    fn known_pattern(&mut self, world: &mut World, word: Option<&str>) -> Option<String> {
        let pattern = self.expand_pattern(world, word.unwrap_or_default());
        (marked::is_known(&pattern) && pattern.len() <= MAX_CUT && !pattern.contains('('))
            .then_some(pattern)
    }

    fn changed(
        &mut self,
        world: &mut World,
        parameter: &Parameter,
        indirect: bool,
        change: impl Fn(&str) -> String,
    ) -> Option<Value> {
        let mut value = self.fetch(world, parameter, indirect);
        for item in &mut value.items {
            *item = self.map_value(item, |item| {
                if item.len() > MAX_CUT {
                    ANY.into()
                } else {
                    change(item)
                }
            });
        }
        Some(value)
    }
}
