//! The shell lines behind a task's name: scripts in package.json, and recipes of make and just.

use std::collections::{BTreeMap, BTreeSet};

use super::Call;
use crate::model::Effect;
use crate::risk::marked::ANY;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::risk::{on_disk, paths, rules};

const MAX_RECIPES: usize = 40;
const MAX_VARIABLE_DEPTH: usize = 6;
const MAX_LINE: usize = 16 << 10;

#[derive(Default)]
struct Recipe {
    needs: String,
    lines: Vec<String>,
}

/// As much of a makefile or a justfile as can be read without running anything.
#[derive(Default)]
struct Makefile {
    variables: BTreeMap<String, String>,
    recipes: BTreeMap<String, Recipe>,
    first: Option<String>,
}

impl Makefile {
    fn parse(source: &str) -> Self {
        let mut file = Self::default();
        file.variables.extend(
            [("RM", "rm -f"), ("MAKE", "make")]
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        let mut current: Vec<String> = Vec::new();
        for line in source.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if line.starts_with(['\t', ' ']) && !current.is_empty() {
                let command = line.trim_start_matches(['\t', ' ', '@', '-', '+']);
                current.iter().for_each(|name| {
                    file.recipes
                        .entry(name.clone())
                        .or_default()
                        .lines
                        .push(command.to_owned())
                });
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            if let Some((name, value)) = line
                .split_once('=')
                .filter(|(name, _)| !name.trim_end_matches(':').contains(':'))
            {
                file.assign(name, value.trim());
                current.clear();
            } else if let Some((names, needs)) = line.split_once(':') {
                current = names
                    .split_whitespace()
                    .filter(|name| !name.starts_with('.'))
                    .take(MAX_RECIPES)
                    .map(str::to_owned)
                    .collect();
                file.first = file.first.take().or(current.first().cloned());
                let (needs, command) = needs
                    .trim_start_matches(':')
                    .split_once(';')
                    .unwrap_or((needs, ""));
                for name in &current {
                    let recipe = file.recipes.entry(name.clone()).or_default();
                    recipe.needs += &format!(" {needs}");
                    recipe.lines.push(command.to_owned());
                }
            }
        }
        file
    }

    fn assign(&mut self, left: &str, value: &str) {
        let name = left
            .trim_end_matches([':', '?', '+', '!', ' ', '\t'])
            .rsplit(' ')
            .next()
            .unwrap_or(left);
        let value = match (left.chars().last(), self.variables.get(name)) {
            (Some('!'), _) => ANY.into(),
            (Some('?'), Some(_)) => return,
            (Some('+'), Some(old)) => format!("{old} {value}"),
            _ => value.to_owned(),
        };
        self.variables.insert(name.to_owned(), value);
    }

    /// A line with its variables replaced. Functions and what is not defined become unknown.
    fn expand(&self, line: &str, depth: usize, outside: &dyn Fn(&str) -> Option<String>) -> String {
        let (mut expanded, mut rest) = (String::new(), line);
        while let Some((before, after)) = rest.split_once('$').filter(|_| expanded.len() < MAX_LINE)
        {
            expanded += before;
            let mut open = 0;
            let end = after.char_indices().find(|&(_, c)| {
                open += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
                open <= 0
            });
            let (reference, remaining) =
                after.split_at(end.map_or(after.len(), |(at, c)| at + c.len_utf8()));
            let name = reference.trim_matches(['(', ')', '{', '}']);
            expanded += &match self.variables.get(name) {
                _ if name == "$" => "$".to_owned(),
                Some(value) if depth < MAX_VARIABLE_DEPTH && value.matches('$').count() <= 8 => {
                    self.expand(value, depth + 1, outside)
                }
                _ => outside(name).unwrap_or(ANY.into()),
            };
            rest = remaining;
        }
        expanded + rest
    }

    /// A line of a justfile with each `{{ name }}` replaced.
    fn interpolate(&self, line: &str) -> String {
        let mut parts = line.split("{{");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |line, part| {
            let (name, after) = part.split_once("}}").unwrap_or(("", part));
            let quoted = self.variables.get(name.trim()).filter(|value| {
                value.matches(['"', '\'']).count() == 2 && value.starts_with(['"', '\''])
            });
            line + &quoted.map_or(ANY.into(), |value| {
                value.trim_matches(['"', '\'']).to_owned()
            }) + after
        })
    }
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
        for cwd in self.known_folders(&call.world) {
            let folder = on_disk::folder_holding(&cwd, "package.json");
            let manifest = folder
                .as_ref()
                .and_then(|folder| on_disk::read(&paths::below(folder, "package.json")));
            let manifest: serde_json::Value = manifest
                .and_then(|source| serde_json::from_str(&source).ok())
                .unwrap_or_default();
            for prefix in ["pre", "", "post"] {
                if let Some(line) = manifest["scripts"][format!("{prefix}{name}")].as_str() {
                    let mut child = World {
                        cwd: folder.clone().unwrap_or_default(),
                        ..self.child(&call.world)
                    };
                    child.arguments = if prefix.is_empty() {
                        arguments.into()
                    } else {
                        [].into()
                    };
                    let passed = if child.arguments.is_empty() {
                        ""
                    } else {
                        " \"$@\""
                    };
                    self.child_shell(&format!("{line}{passed}"), child);
                    is_script = true;
                }
            }
        }
        // yarn, pnpm and bun run an installed program where no script has the name.
        let is_own_verb =
            ["install", "link", "unlink", "test", "init", "patch", "env"].contains(&name.as_str());
        if !is_script
            && !is_own_verb
            && call.name != "npm"
            && rules::shipped(name, arguments).is_some()
        {
            let start = call
                .arguments
                .iter()
                .position(|argument| argument == name)
                .unwrap_or_default();
            self.launch(&call.world, &call.arguments[start..]);
        }
    }

    pub(super) fn make(&mut self, call: &Call) {
        let is_just = call.name == "just";
        let usual: &[&str] = if is_just {
            &["justfile", "Justfile", ".justfile"]
        } else {
            &["GNUmakefile", "makefile", "Makefile"]
        };
        let named = call.options.values_of(&call.scope.script_flags);
        for cwd in self.known_folders(&call.world) {
            let mut names = named
                .iter()
                .map(String::as_str)
                .chain(usual.iter().copied());
            let Some(source) = names.find_map(|name| on_disk::read(&paths::join(&cwd, name)))
            else {
                continue;
            };
            let mut file = Makefile::parse(&source);
            let (settings, goals): (Vec<String>, _) = call
                .options
                .operands
                .iter()
                .cloned()
                .partition(|operand| operand.contains('='));
            settings
                .iter()
                .filter_map(|setting| setting.split_once('='))
                .for_each(|(name, value)| file.assign(name, value));
            let goals = if goals.is_empty() {
                file.first.iter().cloned().collect()
            } else {
                goals
            };
            self.run_recipes(
                &file,
                goals,
                &World {
                    cwd,
                    ..self.child(&call.world)
                },
                is_just,
            );
        }
    }

    fn run_recipes(
        &mut self,
        file: &Makefile,
        mut waiting: Vec<String>,
        world: &World,
        is_just: bool,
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
            let expand = |line: &String| {
                if is_just {
                    file.interpolate(line)
                } else {
                    file.expand(line, 0, &outside)
                }
            };
            waiting.extend(expand(&recipe.needs).split_whitespace().map(str::to_owned));
            let lines: Vec<String> = recipe
                .lines
                .iter()
                .filter(|line| !line.trim().is_empty())
                .map(expand)
                .collect();
            for line in lines {
                self.child_shell(&line, world.clone());
            }
        }
    }
}
