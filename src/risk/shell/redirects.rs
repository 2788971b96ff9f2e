//! Redirects: the files that they write, and where they make a command's streams lead.

use brush_parser::ast::{
    IoFileRedirectKind as Kind, IoFileRedirectTarget as To, IoRedirect, ProcessSubstitutionKind,
    SubshellCommand,
};

use super::world::{Status, World};
use super::{Analysis, Stdout};
use crate::model::Effect;
use crate::risk::Access;
use crate::risk::marked::{self, ANY};

/// Where the standard streams of a command lead, if not where they did.
#[derive(Default)]
pub(super) struct Streams {
    pub(super) input: Option<String>,
    /// The files that take standard output. Empty if it goes to something else.
    output: Option<Vec<String>>,
    /// A file is opened. If that fails, the command is not run.
    may_fail: bool,
}

impl Analysis<'_> {
    /// The name of the pipe. What comes out of it is kept as that file's content.
    pub(super) fn process_substitution(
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
                // Flattening turns every here-document into a here-string.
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
        let is_input = descriptor.unwrap_or(0) == 0;
        let operator = match kind {
            Kind::Read | Kind::DuplicateInput if !is_input => return,
            Kind::Read => {
                streams.input = Some(self.content_of(world, &names));
                return;
            }
            Kind::DuplicateInput => {
                streams.input = Some(ANY.into());
                return;
            }
            Kind::DuplicateOutput => {
                names.retain(|name| !is_descriptor(name));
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
        let is_captured = streams.output.is_none() && self.stdout == Stdout::Captured;
        match (operator, descriptor.unwrap_or(1)) {
            ("<>", _) => streams.input = Some(ANY.into()),
            (_, 1) => streams.output = Some(files),
            // Another descriptor than that for errors now leads into the captured output.
            (">&", 0 | 3..) if is_captured => world.output.push(ANY),
            _ => {}
        }
    }

    fn write_to(&mut self, world: &World, names: &[String], operator: &str) -> Vec<String> {
        let mut files: Vec<String> = names
            .iter()
            .flat_map(|name| self.paths(world, name))
            .collect();
        let has_no_match = files.is_empty() && !names.iter().all(|name| marked::is_known(name));
        files.retain(|file| self.cover_path(world, file, Access::Write));
        if !files.is_empty() || has_no_match {
            let (effect, reason) = if operator.ends_with(">>") {
                (Effect::Mutating, "A redirect appends to a file.")
            } else {
                (Effect::Destructive, "A redirect overwrites a file.")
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
        let Some(skipped) = skipped else {
            return ends;
        };
        for end in &mut ends {
            end.status = end.status.or(Status::Failed);
        }
        let is_same = |end: &World| {
            end.cwd == skipped.cwd && end.variables == skipped.variables && end.flow == skipped.flow
        };
        if !ends.iter().any(is_same) {
            ends.push(skipped.ending(Status::Failed));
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
            return self.with_streams(streams.input, self.stdout, |this| work(this, world));
        };
        let stdout = if files.is_empty() {
            Stdout::Unread
        } else {
            Stdout::Captured
        };
        let printed = std::mem::take(&mut world.output);
        let mut ends = self.with_streams(streams.input, stdout, |this| work(this, world));
        for end in &mut ends {
            let content = std::mem::replace(&mut end.output, printed.clone());
            self.note_content(&files, &content);
        }
        ends
    }
}

fn opens_file(names: &[String]) -> bool {
    !matches!(names, [only] if only.starts_with("/dev/"))
}

/// `2`, or `2-` or `-`, which close one.
fn is_descriptor(name: &str) -> bool {
    name.trim_end_matches('-')
        .bytes()
        .all(|byte| byte.is_ascii_digit())
}
