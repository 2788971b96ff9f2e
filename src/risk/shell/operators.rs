//! The operators of `${...}` that cut or change a value.

use brush_parser::word::{
    Parameter, ParameterExpr as Expr, ParameterTransformOp, SpecialParameter,
};

use super::Analysis;
use super::fields::Value;
use super::strings::{Cut, blurred, replaced, slice, with_first, without_prefix, without_suffix};
use super::world::World;
use crate::risk::marked::{self, ANY, SOME};

/// Cutting by a pattern takes quadratic time, so longer values become unknown.
const MAX_CUT: usize = 300;

/// The value after an operator with a pattern. Either of the two may have unknown parts.
fn changed(expression: &Expr, value: &str, pattern: &str, replacement: &str) -> String {
    let is_known = marked::is_known(value) && marked::is_known(pattern) && !pattern.contains('(');
    match expression {
        _ if value.len() > MAX_CUT || pattern.len() > MAX_CUT => ANY.into(),
        Expr::RemoveSmallestSuffixPattern { .. } if is_known => {
            without_suffix(value, pattern, Cut::Shortest)
        }
        Expr::RemoveLargestSuffixPattern { .. } if is_known => {
            without_suffix(value, pattern, Cut::Longest)
        }
        Expr::RemoveSmallestSuffixPattern { .. } | Expr::RemoveLargestSuffixPattern { .. } => {
            blurred(value)
        }
        Expr::RemoveSmallestPrefixPattern { .. } if is_known => {
            without_prefix(value, pattern, Cut::Shortest)
        }
        Expr::RemoveLargestPrefixPattern { .. } if is_known => {
            without_prefix(value, pattern, Cut::Longest)
        }
        Expr::ReplaceSubstring { match_kind, .. } if is_known && !replacement.contains('&') => {
            replaced(value, pattern, replacement, match_kind)
        }
        Expr::ReplaceSubstring { .. } => blurred(value).replace(SOME, &ANY.to_string()),
        Expr::UppercasePattern { .. } if pattern.is_empty() => value.to_uppercase(),
        Expr::LowercasePattern { .. } if pattern.is_empty() => value.to_lowercase(),
        Expr::UppercaseFirstChar { .. } if pattern.is_empty() => {
            with_first(value, str::to_uppercase)
        }
        Expr::LowercaseFirstChar { .. } if pattern.is_empty() => {
            with_first(value, str::to_lowercase)
        }
        _ => ANY.into(),
    }
}

impl Analysis<'_> {
    /// `None` if nothing is known of the result.
    pub(super) fn operated(&mut self, world: &mut World, expression: &Expr) -> Option<Value> {
        match expression {
            Expr::RemoveSmallestSuffixPattern { pattern, .. }
            | Expr::RemoveLargestSuffixPattern { pattern, .. }
            | Expr::RemoveSmallestPrefixPattern { pattern, .. }
            | Expr::RemoveLargestPrefixPattern { pattern, .. }
            | Expr::UppercaseFirstChar { pattern, .. }
            | Expr::UppercasePattern { pattern, .. }
            | Expr::LowercaseFirstChar { pattern, .. }
            | Expr::LowercasePattern { pattern, .. } => Some(self.by_pattern(
                world,
                expression,
                pattern.as_deref().unwrap_or_default(),
                "",
            )),
            Expr::ReplaceSubstring {
                pattern,
                replacement,
                ..
            } => {
                let replacement =
                    self.expand_text(world, replacement.as_deref().unwrap_or_default());
                Some(self.by_pattern(world, expression, pattern, &replacement))
            }
            Expr::Substring {
                parameter,
                offset,
                length,
                ..
            } => {
                let offset = self.number(world, &offset.value);
                let length = match length {
                    Some(length) => Some(self.number(world, &length.value)?),
                    None => None,
                };
                substring(self.fetch(world, expression), parameter, offset?, length)
            }
            // It runs the substitutions in the value.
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

    fn by_pattern(
        &mut self,
        world: &mut World,
        expression: &Expr,
        pattern: &str,
        replacement: &str,
    ) -> Value {
        let pattern = self.expand_pattern(world, pattern);
        let mut value = self.fetch(world, expression);
        for item in &mut value.items {
            *item = self.map_value(item, |item| {
                changed(expression, item, &pattern, replacement)
            });
        }
        value
    }

    fn number(&mut self, world: &mut World, word: &str) -> Option<isize> {
        self.expand_text(world, word)
            .trim_matches([' ', '(', ')'])
            .parse()
            .ok()
    }
}

fn substring(
    value: Value,
    parameter: &Parameter,
    offset: isize,
    length: Option<isize>,
) -> Option<Value> {
    if !value.items.iter().all(|item| marked::is_known(item)) {
        return None;
    }
    let items = match parameter {
        Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
            slice(&value.items, offset - isize::from(offset > 0), length)
        }
        Parameter::NamedWithAllIndices { .. } => slice(&value.items, offset, length),
        _ => {
            let characters: Vec<char> = value.items.concat().chars().collect();
            vec![slice(&characters, offset, length).into_iter().collect()]
        }
    };
    Some(Value { items, ..value })
}
