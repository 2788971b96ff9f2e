//! The shell lines behind a task's name: scripts in package.json, and recipes of make and just.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Call;
use crate::model::Effect;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::risk::syntax::makefile::{MAX_RECIPES, Makefile};
use crate::risk::{on_disk, paths, rules};

/// Subcommands of the package managers that have the name of a program with a rule.
const OWN_VERBS: [&str; 7] = ["install", "link", "unlink", "test", "init", "patch", "env"];

#[derive(Clone, Copy)]
enum Runner {
    Make,
    Just,
}

impl Runner {
    fn usual_files(self) -> [&'static str; 3] {
        match self {
            Self::Make => ["GNUmakefile", "makefile", "Makefile"],
            Self::Just => ["justfile", "Justfile", ".justfile"],
        }
    }
}

/// The nearest package.json at or above `cwd`, with its folder.
fn package_around(cwd: &str) -> Option<(String, Value)> {
    let folder = on_disk::folder_holding(cwd, "package.json")?;
    let source = on_disk::read(&paths::below(&folder, "package.json"))?;
    Some((folder, serde_json::from_str(&source).ok()?))
}

impl Analysis<'_> {
    pub(super) fn package_script(&mut self, call: &Call) {
        let words = [&call.options.subcommand[..], &call.options.operands].concat();
        let is_run = words
            .first()
            .is_some_and(|word| word == "run" || word == "run-script");
        let Some((name, arguments)) = words[usize::from(is_run)..].split_first() else {
            return;
        };
        if call.rule.effect != Effect::Unknown || call.scope.runs.is_some() {
            return;
        }
        let mut is_script = false;
        for (folder, package) in self
            .known_folders(&call.world)
            .iter()
            .filter_map(|cwd| package_around(cwd))
        {
            for (prefix, passed) in [("pre", &[][..]), ("", arguments), ("post", &[])] {
                if let Some(line) = package["scripts"][format!("{prefix}{name}")].as_str() {
                    self.run_package_line(call, &folder, line, passed);
                    is_script = true;
                }
            }
        }
        // yarn, pnpm and bun run an installed program where no script has the name.
        let may_be_program =
            !is_script && call.name != "npm" && !OWN_VERBS.contains(&name.as_str());
        if may_be_program && rules::is_shipped_for(name) {
            let start = call.arguments.iter().position(|argument| argument == name);
            self.launch(&call.world, &call.arguments[start.unwrap_or_default()..]);
        }
    }

    fn run_package_line(&mut self, call: &Call, folder: &str, line: &str, arguments: &[String]) {
        let child = World {
            cwd: folder.to_owned(),
            arguments: arguments.into(),
            ..self.child(&call.world)
        };
        let passed = if arguments.is_empty() { "" } else { " \"$@\"" };
        self.child_shell(&format!("{line}{passed}"), child);
    }

    pub(super) fn make(&mut self, call: &Call) {
        let runner = if call.name == "just" {
            Runner::Just
        } else {
            Runner::Make
        };
        let mut names = call.options.values_of(&call.scope.script_flags);
        names.extend(runner.usual_files().map(str::to_owned));
        for cwd in self.known_folders(&call.world) {
            let Some(source) = names
                .iter()
                .find_map(|name| on_disk::read(&paths::join(&cwd, name)))
            else {
                continue;
            };
            let mut file = Makefile::parse(&source);
            let mut goals = Vec::new();
            for operand in &call.options.operands {
                match operand.split_once('=') {
                    Some((name, value)) => file.assign(name, value),
                    None => goals.push(operand.clone()),
                }
            }
            if goals.is_empty() {
                goals.extend(file.first.clone());
            }
            let world = World {
                cwd,
                ..self.child(&call.world)
            };
            self.run_recipes(runner, &file, goals, &world);
        }
    }

    fn run_recipes(
        &mut self,
        runner: Runner,
        file: &Makefile,
        mut waiting: Vec<String>,
        world: &World,
    ) {
        let mut done = BTreeSet::new();
        while let Some(goal) = waiting.pop().filter(|_| done.len() < MAX_RECIPES) {
            let Some(recipe) = file
                .recipes
                .get(&goal)
                .filter(|_| done.insert(goal.clone()))
            else {
                continue;
            };
            let outside = |name: &str| match name {
                "@" => Some(goal.clone()),
                "CURDIR" | "shell pwd" => Some(world.cwd.clone()),
                _ => self.scalar(world, name),
            };
            let expand = |line: &String| match runner {
                Runner::Just => file.interpolate(line),
                Runner::Make => file.expand(line, 0, &outside),
            };
            waiting.extend(expand(&recipe.needs).split_whitespace().map(str::to_owned));
            let lines: Vec<String> = recipe.lines.iter().map(expand).collect();
            for line in lines.iter().filter(|line| !line.trim().is_empty()) {
                self.child_shell(line, world.clone());
            }
        }
    }
}
