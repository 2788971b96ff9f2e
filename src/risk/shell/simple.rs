//! One simple command: its assignments, redirects and words.

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item,
    IoFileRedirectKind as Kind, IoFileRedirectTarget as To, IoRedirect, ProcessSubstitutionKind,
    SimpleCommand, SubshellCommand,
};

use super::Analysis;
use super::world::{MAX_VALUE, World};
use crate::model::Effect;
use crate::risk::text::{self, ANY};
use crate::risk::{Access, syntax};

/// Where the standard streams of a command lead, if not where they did.
#[derive(Default)]
pub(super) struct Streams {
    input: Option<String>,
    /// The files that take standard output. Empty if it goes to something else.
    output: Option<Vec<String>>,
    /// A file is opened. If that fails, the command is not run.
    may_fail: bool,
}

const DECLARATIONS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

impl Analysis<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand, mut world: World) -> Vec<World> {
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
        if words.is_empty() {
            if let Some(input) = streams.input.filter(|_| self.capturing) {
                world.output += &input;
            }
            return vec![world.ending(None)];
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
            world.succeeded = None;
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

    /// The name of the pipe. What comes out of it is kept as that file's content.
    fn process_substitution(
        &mut self,
        world: &World,
        kind: &ProcessSubstitutionKind,
        inner: &SubshellCommand,
    ) -> String {
        let input = matches!(kind, ProcessSubstitutionKind::Write).then(|| ANY.into());
        let outputs = self.nested(world, |this| {
            this.outputs(world, input, |this, worlds| this.list(&inner.list, worlds))
        });
        let path = format!("/dev/fd/{}", 63 + self.contents.len());
        self.contents.extend(
            outputs
                .into_iter()
                .flatten()
                .map(|output| (path.clone(), output)),
        );
        path
    }

    pub(super) fn redirect_all<'r>(
        &mut self,
        world: &mut World,
        redirects: impl Iterator<Item = &'r IoRedirect>,
    ) -> Streams {
        let mut streams = Streams::default();
        for redirect in redirects {
            match redirect {
                IoRedirect::File(descriptor, kind, to) => {
                    self.redirect(world, *descriptor, kind, to, &mut streams)
                }
                IoRedirect::OutputAndError(word, appends) => {
                    let names = self.redirect_names(world, &word.value);
                    streams.may_fail |= opens_file(&names);
                    streams.output =
                        Some(self.write_to(world, &names, if *appends { "&>>" } else { "&>" }));
                }
                IoRedirect::HereString(descriptor, word) => {
                    let content = self.expand_text(world, &word.value) + "\n";
                    if descriptor.unwrap_or(0) == 0 {
                        streams.input = Some(content);
                    }
                }
                // Masking turns every here-document into a here-string.
                IoRedirect::HereDocument(..) => self.give_up(world),
            }
        }
        streams
    }

    fn redirect_names(&mut self, world: &mut World, word: &str) -> Vec<String> {
        let fields = self.expand_fields(world, word);
        self.glob_all(world, &fields)
    }

    fn redirect(
        &mut self,
        world: &mut World,
        descriptor: Option<i32>,
        kind: &Kind,
        to: &To,
        streams: &mut Streams,
    ) {
        let mut names = match to {
            To::Filename(word) | To::Duplicate(word) => self.redirect_names(world, &word.value),
            To::ProcessSubstitution(kind, inner) => {
                vec![self.process_substitution(world, kind, inner)]
            }
            To::Fd(_) => Vec::new(),
        };
        streams.may_fail |= matches!(to, To::Filename(_)) && opens_file(&names);
        let operator = match kind {
            Kind::Read | Kind::DuplicateInput => {
                if descriptor.unwrap_or(0) == 0 {
                    let is_file = matches!(kind, Kind::Read);
                    streams.input = Some(if is_file {
                        self.content_of(world, &names)
                    } else {
                        ANY.into()
                    });
                }
                return;
            }
            Kind::DuplicateOutput => {
                names.retain(|name| {
                    !name
                        .trim_end_matches('-')
                        .chars()
                        .all(|c| c.is_ascii_digit())
                });
                ">&"
            }
            Kind::Append => ">>",
            Kind::ReadAndWrite => "<>",
            Kind::Write | Kind::Clobber => ">",
        };
        if names.iter().any(|name| name == "/dev/stdout") {
            return;
        }
        let files = self.write_to(world, &names, operator);
        if descriptor.unwrap_or(1) == 1 && operator != "<>" {
            streams.output = Some(files);
        } else if operator == "<>" {
            streams.input = Some(ANY.into());
        } else if operator == ">&"
            && streams.output.is_none()
            && self.capturing
            && descriptor != Some(2)
        {
            // Another descriptor now leads into the captured output.
            world.output.push(ANY);
        }
    }

    fn write_to(&mut self, world: &World, names: &[String], operator: &str) -> Vec<String> {
        let mut files: Vec<String> = names
            .iter()
            .flat_map(|name| self.paths(world, name))
            .collect();
        let has_no_match = files.is_empty() && !names.iter().all(|name| text::is_known(name));
        files.retain(|file| self.cover_path(world, file, Access::Write));
        if !files.is_empty() || has_no_match {
            let (effect, reason) = match operator.ends_with(">>") {
                true => (Effect::Mutating, "A redirect appends to a file."),
                false => (Effect::Destructive, "A redirect overwrites a file."),
            };
            self.found.note(effect, None, reason);
            let rules = self.user_rules.near("redirect");
            for rule in rules.filter(|rule| {
                rule.when.redirect.as_deref() == Some(operator) && rule.effect > effect
            }) {
                self.found
                    .note_rule(rule.effect, &rule.id, rule.reason.as_deref());
                if rule.effect == Effect::Unknown {
                    self.cover_project(world);
                }
            }
        }
        files
    }

    /// Runs `work` with redirected streams, unless they cannot be opened.
    pub(super) fn through(
        &mut self,
        streams: Streams,
        world: World,
        work: impl FnOnce(&mut Self, World) -> Vec<World>,
    ) -> Vec<World> {
        let skipped = streams.may_fail.then(|| world.clone());
        let mut ends = self.remembering_output(streams, world, work);
        if let Some(skipped) = skipped {
            ends.iter_mut()
                .for_each(|end| end.succeeded = end.succeeded.filter(|&succeeded| !succeeded));
            let is_same = |end: &World| {
                (&end.cwd, &end.variables, end.flow)
                    == (&skipped.cwd, &skipped.variables, skipped.flow)
            };
            if !ends.iter().any(is_same) {
                ends.push(skipped.ending(Some(false)));
            }
        }
        ends
    }

    fn remembering_output(
        &mut self,
        streams: Streams,
        mut world: World,
        work: impl FnOnce(&mut Self, World) -> Vec<World>,
    ) -> Vec<World> {
        let Some(files) = streams.output else {
            return self.with_streams(streams.input, self.capturing, |this| work(this, world));
        };
        let printed = std::mem::take(&mut world.output);
        let mut ends =
            self.with_streams(streams.input, !files.is_empty(), |this| work(this, world));
        for end in &mut ends {
            let content = std::mem::replace(&mut end.output, printed.clone());
            self.note_content(&files, &content);
        }
        ends
    }

    pub(super) fn note_content(&mut self, files: &[String], content: &str) {
        for file in files.iter().filter(|_| content.len() <= MAX_VALUE).take(4) {
            let written = (text::tidy(file), content.to_owned());
            if !self.contents.contains(&written) {
                self.contents.push(written);
            }
        }
    }
}

fn opens_file(names: &[String]) -> bool {
    !matches!(names, [only] if only.starts_with("/dev/"))
}

fn name_of(assignment: &Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
        &assignment.name;
    name
}
