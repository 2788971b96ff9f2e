//! What a parameter holds, and the operators that give it a default.

use brush_parser::word::{Parameter, ParameterExpr as Expr, ParameterTestType, SpecialParameter};

use super::Analysis;
use super::fields::{Fields, Value};
use super::world::World;
use crate::risk::marked::{self, ANY, SOME};
use crate::risk::syntax::Quoting;

enum Lookup {
    Direct,
    /// `${!name}`
    Indirect,
}

#[rustfmt::skip]
fn subject_of(expression: &Expr) -> Option<(&Parameter, Lookup)> {
    match expression {
        Expr::Parameter { parameter, indirect, .. }
        | Expr::UseDefaultValues { parameter, indirect, .. }
        | Expr::AssignDefaultValues { parameter, indirect, .. }
        | Expr::IndicateErrorIfNullOrUnset { parameter, indirect, .. }
        | Expr::UseAlternativeValue { parameter, indirect, .. }
        | Expr::RemoveSmallestSuffixPattern { parameter, indirect, .. }
        | Expr::RemoveLargestSuffixPattern { parameter, indirect, .. }
        | Expr::RemoveSmallestPrefixPattern { parameter, indirect, .. }
        | Expr::RemoveLargestPrefixPattern { parameter, indirect, .. }
        | Expr::ReplaceSubstring { parameter, indirect, .. }
        | Expr::UppercaseFirstChar { parameter, indirect, .. }
        | Expr::UppercasePattern { parameter, indirect, .. }
        | Expr::LowercaseFirstChar { parameter, indirect, .. }
        | Expr::LowercasePattern { parameter, indirect, .. }
        | Expr::Substring { parameter, indirect, .. } => {
            Some((parameter, if *indirect { Lookup::Indirect } else { Lookup::Direct }))
        }
        _ => None,
    }
}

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

    /// What the parameter of an expression holds, before its operator is applied.
    pub(super) fn fetch(&mut self, world: &mut World, expression: &Expr) -> Value {
        let value = match subject_of(expression) {
            Some((parameter, Lookup::Direct)) => return self.value_of(world, parameter),
            Some((parameter, Lookup::Indirect)) => self.value_of(world, parameter),
            None => return Value::one(ANY),
        };
        match &value.items[..] {
            [name] if marked::is_name(name) => Value {
                items: self.variable(world, name),
                ..value
            },
            _ => Value::one(ANY),
        }
    }

    fn value_of(&mut self, world: &mut World, parameter: &Parameter) -> Value {
        match parameter {
            Parameter::Positional(number) => self.argument(world, *number as usize),
            Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate }) => {
                Value {
                    items: world.arguments.to_vec(),
                    is_list: !concatenate,
                }
            }
            Parameter::Special(SpecialParameter::PositionalParameterCount)
                if world
                    .arguments
                    .iter()
                    .all(|argument| marked::is_known(argument)) =>
            {
                Value::one(world.arguments.len().to_string())
            }
            Parameter::Special(SpecialParameter::ShellName) => {
                Value::one(self.scalar(world, "0").unwrap_or(SOME.into()))
            }
            Parameter::Special(_) => Value::one(SOME),
            Parameter::NamedWithAllIndices { name, concatenate } => Value {
                items: self.variable(world, name),
                is_list: !concatenate,
            },
            Parameter::Named(name) => self.any_element(world, name),
            Parameter::NamedWithIndex { name, index } => {
                self.expand_text(world, index);
                self.any_element(world, name)
            }
        }
    }

    fn argument(&mut self, world: &World, number: usize) -> Value {
        match world.arguments.get(number.saturating_sub(1)) {
            Some(argument) => Value::one(argument),
            None if world
                .arguments
                .iter()
                .all(|argument| marked::is_known(argument)) =>
            {
                Value::UNSET
            }
            // An unknown argument may stand for any number of them.
            None => Value::one(self.one_of(world.arguments.to_vec())),
        }
    }

    /// Any element may be meant, since bash counts from zero and zsh from one.
    fn any_element(&mut self, world: &mut World, name: &str) -> Value {
        match self.variable(world, name) {
            values if values.is_empty() => Value::UNSET,
            mut values if values.len() == 1 => Value::one(values.remove(0)),
            values => Value::one(self.one_of(values)),
        }
    }

    /// The value, unless the operators with a default take it as missing.
    fn unless_missing(
        &mut self,
        world: &mut World,
        expression: &Expr,
        test: &ParameterTestType,
    ) -> Option<Value> {
        let value = self.fetch(world, expression);
        let joined = value.items.concat();
        let may_be_either =
            !joined.is_empty() && joined.chars().all(|c| c == ANY || marked::is_listing(c));
        let is_missing = value.items.is_empty()
            || matches!(test, ParameterTestType::UnsetOrNull) && joined.is_empty()
            || may_be_either && self.choose(2) == 1;
        (!is_missing).then_some(value)
    }

    pub(super) fn parameter(
        &mut self,
        world: &mut World,
        expression: &Expr,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        let value = match expression {
            Expr::Parameter { .. } => self.fetch(world, expression),
            Expr::ParameterLength { .. } => Value::one(SOME),
            Expr::UseDefaultValues {
                test_type,
                default_value,
                ..
            } => {
                let Some(value) = self.unless_missing(world, expression, test_type) else {
                    return self.default_into(world, default_value.as_deref(), quoting, fields);
                };
                value
            }
            Expr::UseAlternativeValue {
                test_type,
                alternative_value,
                ..
            } => {
                if self.unless_missing(world, expression, test_type).is_some() {
                    return self.default_into(world, alternative_value.as_deref(), quoting, fields);
                }
                Value::one("")
            }
            Expr::AssignDefaultValues {
                parameter,
                test_type,
                default_value,
                ..
            } => self
                .unless_missing(world, expression, test_type)
                .unwrap_or_else(|| self.assign_default(world, parameter, default_value.as_deref())),
            Expr::IndicateErrorIfNullOrUnset {
                test_type,
                error_message,
                ..
            } => {
                self.unless_missing(world, expression, test_type)
                    .unwrap_or_else(|| {
                        self.expand_text(world, error_message.as_deref().unwrap_or_default());
                        // The shell stops here, so the empty reading never runs.
                        Value::one(ANY)
                    })
            }
            _ => self
                .operated(world, expression)
                .unwrap_or_else(|| Value::one(ANY)),
        };
        self.push_value(value, quoting, fields);
    }

    fn assign_default(
        &mut self,
        world: &mut World,
        parameter: &Parameter,
        word: Option<&str>,
    ) -> Value {
        let default = self.expand_text(world, word.unwrap_or_default());
        if let Parameter::Named(name) = parameter {
            world.set(name, &default);
        }
        Value::one(default)
    }

    fn default_into(
        &mut self,
        world: &mut World,
        word: Option<&str>,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        let word = word.unwrap_or_default();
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
}
