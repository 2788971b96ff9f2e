//! Calls of programs: finding the rules for one, and doing what they say.

mod archives;
mod batches;
mod copies;
mod databases;
mod downloads;
mod executables;
mod far_away;
mod file_tools;
mod find;
mod git;
mod interpreters;
mod operands;
mod readings;
mod requests;
mod shells;
mod tasks;
mod text_tools;
mod users_rules;
mod wrappers;

use std::borrow::Cow;

use super::substitution::Failure;
use super::world::World;
use super::{Analysis, Stdout};
use crate::model::Effect;
use crate::risk::marked::{self, ANY};
use crate::risk::rules::options::Options;
use crate::risk::rules::{Paths, Reader, Rule, Scope};
use crate::risk::{Access, DatabaseHarm, paths};
pub(super) use find::Search;

const NO_RULE: &str = "No rule says what this program does.";
/// Variables that make even a program that only reads run other code or write a file.
const HOOKING_VARIABLES: &str = "BASH_ENV DYLD_INSERT_LIBRARIES EDITOR GH_PAGER GIT_CONFIG_COUNT \
    GIT_CONFIG_GLOBAL GIT_CONFIG_PARAMETERS GIT_EDITOR GIT_EXEC_PATH GIT_EXTERNAL_DIFF GIT_INDEX_FILE \
    GIT_PAGER GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND LD_AUDIT LD_PRELOAD LESSOPEN MANPAGER PAGER \
    RIPGREP_CONFIG_PATH TAR_OPTIONS VISUAL";

/// A call of a program, as one rule reads it.
struct Call<'c> {
    /// In the folder that the call's own flags choose.
    world: World,
    name: &'c str,
    arguments: &'c [String],
    rule: &'c Rule,
    scope: Cow<'c, Scope>,
    options: Options,
    /// An earlier part of the line may have changed any file of a project.
    follows_wide_change: bool,
}

impl Rule {
    /// Whether the rule is the same whatever the arguments, so that they need no expanding.
    fn only_reads(&self) -> bool {
        let scope = &self.scope;
        let is_plain =
            scope.reader.is_none() && scope.runs.is_none() && scope.known_flags.is_none();
        self.effect == Effect::Safe
            && self.cases.is_empty()
            && is_plain
            && scope.path_flags.is_empty()
    }
}

fn sets_hooking_variable(world: &World) -> bool {
    // Most names in a line are in lower case, and need no search.
    let is_hooking = |name: &str| {
        name.starts_with(char::is_uppercase) && HOOKING_VARIABLES.split(' ').any(|one| one == name)
    };
    let names = world.variables.keys().filter(|name| is_hooking(name));
    let mut values = names.filter_map(|name| world.own(name));
    values.any(|value| !matches!(value.as_str(), "" | "cat" | "true" | ":" | "/dev/null"))
}

impl Analysis<'_> {
    /// Looks at a call of a program, and returns what it prints.
    pub(super) fn program(&mut self, world: &World, words: &[String]) -> String {
        let Some((program, arguments)) = words.split_first() else {
            return String::new();
        };
        if sets_hooking_variable(world) {
            self.opaque(
                world,
                "A variable that it sets makes programs run other code.",
            );
        }
        let name = paths::base_name(program);
        self.note_failure(Failure::of_program(name, arguments));
        let shipped = self.shipped_rules.for_call(name, arguments);
        let harms = self.found.harms;
        let file = self.own_file(world, program, shipped.as_deref());
        let script_output = file
            .as_ref()
            .and_then(|file| self.program_file(world, file, arguments));
        let by_rules = |this: &mut Self| this.by_rules(world, name, arguments, shipped.as_deref());
        let rule_output = self.nested(world, by_rules).flatten();
        // A shipped rule does not speak for another file of the same name.
        let is_impostor = file.is_some() && shipped.is_some() && name != "doover";
        if script_output.is_none() && (rule_output.is_none() || is_impostor) {
            self.opaque(world, NO_RULE);
            let may_be_script = !program.contains('/') && program.contains('.');
            self.guess_from_arguments(world, if may_be_script { words } else { arguments });
        }
        if rule_output.is_none() {
            self.judge_stranger(world, program, arguments);
        }
        if self.found.harms > harms {
            self.note_call(world, name, arguments, DatabaseHarm::Unknown);
        }
        script_output
            .or(rule_output)
            .unwrap_or_else(|| format!("{ANY}\n"))
    }

    /// Applies the user's rules and the shipped one, and returns what is printed. `None` if none matches.
    fn by_rules(
        &mut self,
        world: &World,
        name: &str,
        arguments: &[String],
        shipped: Option<&Rule>,
    ) -> Option<String> {
        let is_for_it = |rule: &&Rule| rule.when.command.iter().any(|command| command == name);
        let user_rules: Vec<&Rule> = self.user_rules.near(name).filter(is_for_it).collect();
        if let Some(rule) = shipped.filter(|rule| rule.only_reads() && user_rules.is_empty()) {
            self.note_effect(rule);
            return Some(self.output_of(world, name, arguments));
        }
        let mut arguments = self.glob_all(world, arguments);
        let mut world = world.clone();
        if shipped.is_some_and(|rule| rule.scope.reader == Some(Reader::Git)) {
            self.take_git_options(&mut world, &mut arguments);
        }
        let mut output = None;
        let mut has_resource = false;
        for rule in user_rules {
            match self.select(&world, name, &arguments, rule) {
                Some(call) if rule.resource.is_some() => {
                    has_resource |= self.name_resource(rule, &call)
                }
                Some(call) => output = Some(self.apply_user_rule(&call, shipped)),
                None => {}
            }
        }
        if let Some(call) = shipped.and_then(|rule| self.select(&world, name, &arguments, rule)) {
            // A resource of the user's brings back what the shipped rule takes to be beyond undo.
            let is_beyond_undo = matches!(
                call.rule.effect,
                Effect::Externalizing | Effect::Irreversible
            );
            if !(has_resource && is_beyond_undo) {
                self.note_effect(call.rule);
            }
            output = Some(self.apply(&call));
        }
        output.or_else(|| has_resource.then(|| format!("{ANY}\n")))
    }

    /// Changes folder as a program does, with links resolved by the kernel.
    fn enter(&mut self, world: &mut World, folder: &str) {
        if !folder.is_empty() {
            let folders = self.paths(world, folder);
            world.cwd = self.one_of(folders);
        }
    }

    fn apply(&mut self, call: &Call) -> String {
        self.cover_widely(call);
        self.note_database_rule(call);
        self.judge_opaque_call(call);
        self.cover_operands(call);
        let scope = &call.scope;
        let output = if scope.detaches {
            self.detached(|this| this.run_wrapped(call))
        } else if call.rule.id == "doover.run" {
            self.under_doover_run(call)
        } else {
            self.run_wrapped(call)
        };
        self.found.detaches |= scope.detaches && call.rule.effect != Effect::Safe;
        if scope.reader.is_some() && self.stdout == Stdout::Captured {
            self.note_read(&call.world, call.arguments);
        }
        let read = scope.reader.and_then(|reader| self.read_with(reader, call));
        read.or(output)
            .unwrap_or_else(|| self.output_of(&call.world, call.name, call.arguments))
    }

    /// Covers the project and the repository, where the rule says so or cannot vouch for the call.
    fn cover_widely(&mut self, call: &Call) {
        let Call {
            world,
            rule,
            scope,
            options,
            ..
        } = call;
        let is_unknown = rule.effect == Effect::Unknown;
        let has_strange_flag = options.has_strange_flag(scope);
        let is_unsure =
            options.unsure && rule.effect != Effect::Irreversible && scope.runs.is_none();
        // Git's reader knows better which work tree is meant.
        let wants_project = scope.project && scope.reader != Some(Reader::Git);
        if is_unknown || wants_project || scope.paths == Paths::Repo {
            self.cover_project(world);
        } else if has_strange_flag {
            self.opaque(world, "It is given a flag that its rule does not know.");
        } else if is_unsure && !scope.project {
            self.opaque(
                world,
                "An argument is not known until it runs, and it may be a flag.",
            );
        }
        if (is_unknown || has_strange_flag) && scope.runs.is_none() {
            self.guess_from_arguments(world, call.arguments);
        }
        if scope.repository || scope.paths == Paths::Repo {
            self.cover_repository(world);
        }
    }

    fn note_effect(&mut self, rule: &Rule) {
        self.found
            .note_rule(rule.effect, &rule.id, rule.reason.as_deref());
    }

    /// Runs a reader, and returns what the program prints if the reader knows.
    fn read_with(&mut self, reader: Reader, call: &Call) -> Option<String> {
        match reader {
            Reader::Find => return Some(self.find(call)),
            Reader::Fd => return Some(self.fd(call)),
            Reader::Git => return self.git(call),
            Reader::Mktemp => return Some(self.mktemp(call)),
            Reader::Shell => return Some(self.shell(call)),
            Reader::ShellInput => return Some(self.shell_on_input(call)),
            Reader::Xargs => return Some(self.xargs(call)),
            Reader::Awk => self.awk(call),
            Reader::Copy | Reader::Link | Reader::Move | Reader::Rsync => self.copy(reader, call),
            Reader::Curl => self.curl(call),
            Reader::Dd => self.dd(call),
            Reader::Interpreter => self.interpreter(call),
            Reader::Make => self.make(call),
            Reader::Package => self.package_script(call),
            Reader::Parallel => self.parallel(call),
            Reader::Rename => self.rename(call),
            Reader::Request => self.cover_local_server(call),
            Reader::Rmdir => self.rmdir(call),
            Reader::Sed => self.sed(call),
            Reader::ShellLines => self.shell_on_operands(call),
            Reader::Tar => self.tar(call),
            Reader::Unzip => self.unzip(call),
            Reader::Wget => self.wget(call),
        }
        None
    }

    /// Covers files that a call overwrites although its rule alone does not say so.
    fn overwrite(&mut self, call: &Call, values: &[String]) {
        for value in values.iter().filter(|value| *value != "-") {
            let paths = self.paths(&call.world, value);
            let files = paths
                .iter()
                .filter(|path| self.cover_path(&call.world, path, Access::Write))
                .count();
            if files > 0 || paths.is_empty() && !marked::is_known(value) {
                self.found
                    .note_rule(Effect::Destructive, &call.rule.id, None);
            }
        }
    }
}
