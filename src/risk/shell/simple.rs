//! One simple command: its assignments and words, and what it calls.

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, SimpleCommand,
};

use super::world::{Status, World};
use super::{Analysis, Stdout};
use crate::risk::marked::ANY;
use crate::risk::syntax;

const DECLARATIONS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

impl Analysis<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand, mut world: World) -> Vec<World> {
        world.substitution_failed = false;
        let before = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let after = command.suffix.iter().flat_map(|suffix| &suffix.0);
        let words = self.words(command, &mut world);
        let redirects = before.clone().chain(after).filter_map(|item| match item {
            Item::IoRedirect(redirect) => Some(redirect),
            _ => None,
        });
        let streams = self.redirect_all(&mut world, redirects);
        let mut saved = Vec::new();
        for item in before {
            if let Item::AssignmentWord(assignment, _) = item {
                let name = name_of(assignment);
                saved.push((name.to_owned(), world.variables.get(name).cloned()));
                self.assign(&mut world, assignment);
            }
        }
        let has_failed = std::mem::take(&mut world.substitution_failed);
        if words.is_empty() {
            if let Some(input) = streams.input.filter(|_| self.stdout == Stdout::Captured) {
                world.output += &input;
            }
            return vec![world.ending(if has_failed {
                Status::Failed
            } else {
                Status::Either
            })];
        }
        for (name, _) in &saved {
            world
                .variables
                .entry(name.clone())
                .and_modify(|variable| variable.exported = true);
        }
        let mut ends = self.through(streams, world, |this, world| this.call(&words, world));
        for end in &mut ends {
            end.restore(saved.clone());
        }
        ends
    }

    fn words(&mut self, command: &SimpleCommand, world: &mut World) -> Vec<String> {
        let Some(name) = command
            .word_or_name
            .as_ref()
            .map(|word| word.value.as_str())
        else {
            return Vec::new();
        };
        let mut words = self.expand_name(world, name);
        // A declaration expands all its values before it assigns any.
        let before = DECLARATIONS.contains(&name).then(|| world.clone());
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::IoRedirect(_) => {}
                Item::AssignmentWord(assignment, _) if let Some(before) = &before => {
                    let variable = name_of(assignment);
                    if matches!(name, "local" | "declare" | "typeset")
                        && !words.iter().any(|word| word == "-g")
                    {
                        world
                            .hidden
                            .push((variable.to_owned(), world.variables.get(variable).cloned()));
                    }
                    let mut assigned = before.clone();
                    self.assign(&mut assigned, assignment);
                    world
                        .variables
                        .extend(assigned.variables.remove_entry(variable));
                    words.push(format!("{variable}+="));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) if name == syntax::CONDITION => {
                    words.push(self.expand_pattern(world, &word.value));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.expand_fields(world, &word.value))
                }
                Item::ProcessSubstitution(kind, inner) => {
                    words.push(self.process_substitution(world, kind, inner))
                }
            }
        }
        words
    }

    /// Runs an alias, a function, a builtin or a program.
    pub(super) fn call(&mut self, words: &[String], mut world: World) -> Vec<World> {
        let Some((name, arguments)) = words.split_first() else {
            return vec![world];
        };
        let mut ends = Vec::new();
        // Whether an alias is in force yet depends on where lines end, so both readings count.
        if let Some(value) = world.aliases.get(name) {
            let mut inner = World {
                arguments: self.glob_all(&world, arguments).into(),
                ..world.clone()
            };
            inner.aliases.remove(name);
            let aliased = self.evaluate(&format!("{value} \"$@\""), inner);
            let restored = |end| World {
                arguments: world.arguments.clone(),
                aliases: world.aliases.clone(),
                ..end
            };
            ends.extend(aliased.into_iter().map(restored));
        }
        if let Some(&function) = world.functions.get(name) {
            ends.extend(self.call_function(function.key, arguments, world));
        } else {
            world.status = Status::Either;
            ends.extend(self.builtin_or_program(words, world));
        }
        ends
    }

    fn assign(&mut self, world: &mut World, assignment: &Assignment) {
        let name = name_of(assignment);
        let mut old = self.lookup(world, name).unwrap_or_default();
        let values = match (&assignment.value, &assignment.name) {
            (AssignmentValue::Scalar(word), AssignmentName::VariableName(_)) => {
                let kept = old
                    .first()
                    .filter(|_| assignment.append)
                    .cloned()
                    .unwrap_or_default();
                old.splice(
                    ..old.len().min(1),
                    [kept + &self.expand_text(world, &word.value)],
                );
                old
            }
            (AssignmentValue::Scalar(word), AssignmentName::ArrayElementName(_, index)) => {
                self.expand_text(world, index);
                old.push(self.expand_text(world, &word.value));
                if assignment.append {
                    old.push(ANY.into());
                }
                vec![self.one_of(old)]
            }
            (AssignmentValue::Array(elements), _) => {
                old.retain(|_| assignment.append);
                for (key, word) in elements {
                    key.iter()
                        .for_each(|key| drop(self.expand_text(world, &key.value)));
                    let fields = self.expand_fields(world, &word.value);
                    for item in self.glob_all(world, &fields) {
                        old.push(self.never_empty(item));
                    }
                }
                old
            }
        };
        world.set_all(name, values);
    }
}

fn name_of(assignment: &Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
        &assignment.name;
    name
}
