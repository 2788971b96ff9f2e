//! The general rules for destruction beyond this machine, where no rule of the program's own speaks.

use super::Call;
use super::shells::is_command_line;
use crate::model::Effect;
use crate::risk::inline_code::{self, Loss};
use crate::risk::rules::{self, Reader};
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::risk::{DatabaseHarm, marked, on_disk, paths, verbs};
use crate::text::words::is_among;

const BY_VERB: &str = "It looks as if it deletes, resets or replaces something that is kept elsewhere, which is probably beyond undo.";
const BY_CODE: &str =
    "Its code looks as if it drops or resets what a server holds, which is probably beyond undo.";
const BY_SQL: &str = "Its code looks as if it drops or resets the tables of a database.";
/// The files in which a project names the programs that it makes.
const MANIFESTS: [&str; 5] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "go.mod",
];
/// The folders in a project that hold other people's programs.
const INSTALLED: [&str; 4] = ["/node_modules/", "venv/", "/vendor/", "/site-packages/"];
/// The subcommands with which frameworks run code.
const CONSOLES: &str = "runner r console c tinker shell shell_plus dbshell eval eval-file php:eval";

#[derive(Clone, Copy)]
enum Sign {
    Verb,
    Code(Loss),
}

/// An argument, or of `--flag=value` the value.
fn value_in(argument: &str) -> &str {
    match argument.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => value,
        _ => argument,
    }
}

/// Whether a manifest gives a package or a program this name. To depend on one does not count.
fn declares(file: &str, manifest: &str, name: &str) -> bool {
    if file == "package.json" {
        let package: serde_json::Value = serde_json::from_str(manifest).unwrap_or_default();
        return package["name"] == name || package["bin"].get(name).is_some();
    }
    manifest.lines().any(|line| {
        let (key, value) = line.split_once(['=', ' ']).unwrap_or_default();
        let value = value.trim_matches([' ', '=', '"', '\'']);
        let is_entry_point = key == name && value.contains(':') && !value.contains('{');
        is_entry_point || matches!(key, "name" | "module") && paths::base_name(value) == name
    })
}

impl Analysis<'_> {
    /// Judges a call of a program that has no rule.
    pub(super) fn judge_stranger(&mut self, world: &World, program: &str, arguments: &[String]) {
        // Of a line that does not parse, a piece may start in the middle of a command.
        if program.starts_with('-') {
            return;
        }
        let name = paths::base_name(program);
        if let Some(sign) = self.sign_of_destruction(world, name, arguments)
            && !self.is_projects_own(world, program)
        {
            self.flag(sign, world, name);
        }
        self.follow_commands_among(world, arguments);
    }

    /// Judges a call of which its rule says only that it is opaque.
    pub(super) fn judge_opaque_call(&mut self, call: &Call) {
        if call.rule.effect != Effect::Unknown || call.scope.runs.is_some() {
            return;
        }
        let runs_code = matches!(
            call.scope.reader,
            Some(Reader::Interpreter | Reader::Package)
        ) || call
            .arguments
            .iter()
            .take(2)
            .any(|word| is_among(CONSOLES, word));
        let sign = if call.scope.service {
            self.follow_commands_among(&call.world, call.arguments);
            self.sign_of_destruction(&call.world, call.name, call.arguments)
        } else {
            runs_code
                .then(|| self.sign_in_code(call.arguments))
                .flatten()
        };
        if let Some(sign) = sign {
            self.flag(sign, &call.world, call.name);
        }
    }

    fn flag(&mut self, sign: Sign, world: &World, name: &str) {
        let (rule, reason) = match sign {
            Sign::Verb => ("general.verb", BY_VERB),
            Sign::Code(Loss::Other) => ("general.code", BY_CODE),
            Sign::Code(Loss::OwnRows) => {
                self.note_call(world, name, &[], DatabaseHarm::ToData(BY_SQL.to_owned()));
                ("general.code", BY_SQL)
            }
        };
        self.found
            .note_rule(Effect::Irreversible, rule, Some(reason));
    }

    fn sign_of_destruction(&self, world: &World, name: &str, arguments: &[String]) -> Option<Sign> {
        let is_local_file = |word: &str| on_disk::exists(&paths::join(&world.cwd, word));
        if verbs::ask_to_destroy(name, arguments, is_local_file)
            || verbs::has_destroying_order(&self.input)
        {
            return Some(Sign::Verb);
        }
        let mut values = arguments.iter().map(|argument| value_in(argument));
        if values.any(inline_code::is_statement) || inline_code::is_statement(&self.input) {
            return Some(Sign::Code(Loss::Other));
        }
        self.sign_in_code(arguments)
    }

    /// Looks at the arguments that are code, and at what the line itself gives as input.
    fn sign_in_code(&self, arguments: &[String]) -> Option<Sign> {
        let is_code = |text: &&String| {
            text.contains(['(', '\n', '`']) || text.contains("_all") || text.contains("::")
        };
        let code: Vec<&str> = arguments
            .iter()
            .chain([&self.input])
            .filter(is_code)
            .map(String::as_str)
            .collect();
        inline_code::loss_by(&code.join("\n")).map(Sign::Code)
    }

    /// `vault-tool exec prod -- aws s3 rm ...` most likely runs what follows the dashes, and
    /// `cloud ssh web -C 'rm ...'` runs its line on another machine.
    fn follow_commands_among(&mut self, world: &World, arguments: &[String]) {
        let dashes = arguments.iter().position(|argument| argument == "--");
        let command = dashes.map_or(&[][..], |at| &arguments[at + 1..]);
        let is_command = command
            .first()
            .is_some_and(|name| rules::is_shipped_for(name));
        let mut subcommands = arguments.iter().take(dashes.unwrap_or(usize::MAX).min(4));
        if subcommands.any(|word| word == "ssh") {
            let values = arguments.iter().map(|argument| value_in(argument));
            let mut lines: Vec<&str> = values.filter(|value| is_command_line(value)).collect();
            let joined = command.join(" ");
            lines.extend(is_command.then_some(&*joined));
            for line in lines {
                self.remotely(|this, far| this.child_shell(line, far));
            }
        } else if is_command {
            self.launch(world, command);
        }
    }

    /// What the project's own programs delete is most likely in the project, which is saved.
    fn is_projects_own(&self, world: &World, program: &str) -> bool {
        let root = on_disk::folder_holding(&self.start, ".git")
            .filter(|root| !self.landmarks().is_above_projects(root));
        let root = root.unwrap_or_else(|| paths::tidy(&self.start));
        let file = if program.contains('/') {
            Some(paths::join(&world.cwd, program))
        } else {
            self.on_path(world, program)
        };
        let is_in_project = |file: String| {
            let file = paths::tidy(&file);
            let inside =
                paths::within(&file, &root).filter(|_| !self.landmarks().is_above_projects(&root));
            !marked::is_known(&file)
                || inside.is_some_and(|rest| !INSTALLED.iter().any(|folder| rest.contains(folder)))
        };
        let name = paths::base_name(program);
        let is_declared = |file: &&str| {
            on_disk::read(&paths::below(&root, file))
                .is_some_and(|manifest| declares(file, &manifest, name))
        };
        file.is_some_and(is_in_project)
            || paths::base_name(&root) == name
            || on_disk::is_folder(&paths::below(&root, &format!("cmd/{name}")))
            || MANIFESTS.iter().any(is_declared)
    }
}
