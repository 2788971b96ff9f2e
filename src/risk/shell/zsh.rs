//! zsh's readings of a word, where they differ from bash's. Each is covered beside bash's own.

use super::fields::{Fields, Value};
use super::strings::blurred;
use super::world::World;
use super::{Analysis, Dialect};
use crate::risk::marked::{self, ANY, SOME, STAR};
use crate::risk::syntax::zsh::{Modifier, ZshParameter};
use crate::risk::syntax::{self, Quoting};
use crate::risk::{on_disk, paths};

fn modified(value: &str, modifier: Modifier, cwd: &str) -> String {
    let name = paths::base_name(value);
    let dot = value.rfind('.').filter(|&at| !value[at..].contains('/'));
    match modifier {
        Modifier::Letter('q' | 'Q') => value.to_owned(),
        Modifier::Letter('a') => paths::tidy(&paths::join(cwd, value)),
        Modifier::Letter('A' | 'P') => {
            let path = paths::join(cwd, value);
            on_disk::real(&path).unwrap_or_else(|| paths::tidy(&path))
        }
        // An unknown part may hold slashes and dots of its own.
        _ if name.contains([ANY, SOME]) => blurred(value),
        Modifier::Letter('h') => paths::folder_of(value).to_owned(),
        Modifier::Letter('t') => name.to_owned(),
        Modifier::Letter('r') => value[..dot.unwrap_or(value.len())].to_owned(),
        Modifier::Letter('e') => dot.map_or("", |at| &value[at + 1..]).to_owned(),
        Modifier::Letter('u') => value.to_uppercase(),
        Modifier::Letter(_) => value.to_lowercase(),
        Modifier::Head(count) => {
            let end = value
                .match_indices('/')
                .nth(count - 1)
                .map_or(value.len(), |(at, _)| at.max(1));
            value[..end].to_owned()
        }
        Modifier::Tail(count) => {
            let start = value
                .rmatch_indices('/')
                .nth(count - 1)
                .map_or(0, |(at, _)| at + 1);
            value[start..].to_owned()
        }
        Modifier::Replace { old, new, most } => value.replacen(old, new, most),
    }
}

/// The characters that `[2]` or `[1,-5]` picks from a scalar.
fn characters(value: &str, subscript: &str) -> Option<String> {
    let (first, last) = subscript.split_once(',').unwrap_or((subscript, subscript));
    let count = value.chars().count() as i64;
    let place = |index: &str| {
        index
            .parse::<i64>()
            .ok()
            .map(|at| if at < 0 { count + at + 1 } else { at })
    };
    let places = place(first)?..=place(last)?;
    Some(
        value
            .chars()
            .zip(1..)
            .filter(|(_, at)| places.contains(at))
            .map(|(c, _)| c)
            .collect(),
    )
}

/// A path with `*` for each part that is a pattern under `extended_glob`.
fn with_extended_patterns(field: &str) -> String {
    let widened = |part: &str| {
        if part.contains(['^', '~', '#']) {
            STAR.into()
        } else {
            part.to_owned()
        }
    };
    field
        .split('/')
        .map(widened)
        .collect::<Vec<String>>()
        .join("/")
}

impl Analysis<'_> {
    pub(super) fn unbraced(
        &mut self,
        world: &mut World,
        spelled: &str,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        match ZshParameter::after_dollar(spelled) {
            Some(parameter) if self.reads_as_zsh() => {
                self.zsh_parameter(world, &parameter, quoting, fields)
            }
            _ => self.pieces(world, syntax::word(&format!("${spelled}")), quoting, fields),
        }
    }

    /// Expands a `${...}` of zsh's own, and says whether it was one.
    pub(super) fn in_zsh_braces(
        &mut self,
        world: &mut World,
        flat: &str,
        quoting: Quoting,
        fields: &mut Fields,
    ) -> bool {
        let parameter =
            ZshParameter::in_braces(flat).filter(|_| self.dialect == Dialect::BashOrZsh);
        let Some(mut parameter) = parameter else {
            return false;
        };
        // To bash, the `h` of `${f:h}` is an offset: a variable, which is zero if it is not set.
        let is_variable = |modifier: &Modifier| match modifier {
            Modifier::Letter(letter) => self.lookup(world, &letter.to_string()).is_some(),
            _ => false,
        };
        let has_offset = parameter.modifiers.iter().any(is_variable);
        if !parameter.modifiers.is_empty() && !self.reads_as_zsh() {
            if has_offset {
                return false;
            }
            parameter.modifiers.clear();
        }
        self.zsh_parameter(world, &parameter, quoting, fields);
        true
    }

    fn zsh_parameter(
        &mut self,
        world: &mut World,
        parameter: &ZshParameter,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        let mut items = match parameter.base {
            "@" => world.arguments.to_vec(),
            name if marked::is_name(name) => self.variable(world, name),
            nested if nested.starts_with('$') => vec![self.expand_text(world, nested)],
            digit => vec![self.expand_text(world, &format!("${digit}"))],
        };
        if let (Some(subscript), [scalar]) = (parameter.subscript, &items[..]) {
            let part = characters(scalar, subscript).filter(|part| !part.is_empty());
            // It may as well be an array of one.
            items.extend(part);
        }
        let picks_some = parameter
            .subscript
            .is_some_and(|subscript| subscript != "@");
        if items.len() > 1 && (picks_some || parameter.switches.contains('^')) {
            items = vec![self.one_of(items)];
        }
        let home = self.home(world);
        for item in &mut items {
            for &modifier in &parameter.modifiers {
                *item = self.map_value(item, |value| modified(value, modifier, &world.cwd));
            }
            if let Some(rest) =
                paths::within(item, "~").filter(|_| parameter.switches.contains('~'))
            {
                *item = format!("{home}{rest}");
            }
        }
        let quoting = if parameter.switches.contains('=') {
            Quoting::Bare
        } else {
            quoting
        };
        self.push_value(
            Value {
                items,
                is_list: true,
            },
            quoting,
            fields,
        );
    }

    /// What zsh may make of a field: a path for `=program`, and patterns where `extended_glob` is on.
    pub(super) fn as_zsh_field(&mut self, world: &World, field: String) -> String {
        let program = field
            .strip_prefix('=')
            .filter(|name| !name.is_empty() && !name.contains(['=', '/']));
        if let Some(path) = program.and_then(|name| self.on_path(world, name))
            && self.reads_as_zsh()
        {
            return path;
        }
        if self.has_extended_globs && field.contains(['^', '~', '#']) && self.reads_as_zsh() {
            return with_extended_patterns(&field);
        }
        field
    }

    /// `~name` also stands for a variable that holds an absolute path.
    pub(super) fn named_folder(&mut self, world: &World, name: &str) -> Option<String> {
        self.scalar(world, name)
            .filter(|value| value.starts_with('/') && self.reads_as_zsh())
    }
}
