//! The targets that a rule's `scope` names among the operands and flags of a call.

use super::Call;
use crate::model::Effect;
use crate::risk::marked::{self, SOME};
use crate::risk::rules::{Paths, RuleAccess, Scope};
use crate::risk::shell::Analysis;
use crate::risk::syntax::braces;
use crate::risk::{Access, on_disk, paths};

/// The names that a program makes from that of an operand.
fn derived(name: &str, scope: &Scope) -> Vec<String> {
    let changed = |change: &String| {
        let (old, new) = change.split_once('=').unwrap_or((change, ""));
        name.strip_suffix(old).map(|stem| format!("{stem}{new}"))
    };
    let mut names: Vec<String> = scope.strip_suffixes.iter().filter_map(changed).collect();
    let missing = scope.missing_suffix.as_ref().filter(|_| names.is_empty());
    let added = scope
        .add_suffixes
        .iter()
        .chain(missing)
        .filter(|_| name != "." && !name.is_empty());
    names.extend(added.map(|suffix| name.to_owned() + &suffix.replace('*', &SOME.to_string())));
    names
}

impl Analysis<'_> {
    pub(super) fn cover_operands(&mut self, call: &Call) {
        let flagged = call.options.values_of(&call.scope.path_flags);
        self.overwrite(call, &flagged);
        let mut named = self.named_operands(call);
        self.cover_derived(
            call,
            if call.scope.paths == Paths::None {
                &flagged
            } else {
                &named
            },
        );
        match (call.name, call.options.operands.first()) {
            ("tee", _) => {
                let files: Vec<String> = named
                    .iter()
                    .flat_map(|name| self.paths(&call.world, name))
                    .collect();
                self.note_content(&files, &self.input.clone());
            }
            // A number is a descriptor.
            ("flock", Some(lock)) if lock.parse::<u8>().is_err() => {
                self.cover(&call.world, lock, Access::Entry)
            }
            _ => {}
        }
        for path in call.scope.also.iter() {
            named.extend(self.fixed_paths(call, path));
        }
        self.cover_as_the_rule_says(call, &named);
    }

    fn cover_derived(&mut self, call: &Call, originals: &[String]) {
        if call.scope.add_suffixes.is_empty() && call.scope.strip_suffixes.is_empty() {
            return;
        }
        for original in originals {
            for name in self.resolve(original) {
                self.cover_all(&call.world, &derived(&name, &call.scope), Access::Write);
            }
        }
    }

    fn cover_as_the_rule_says(&mut self, call: &Call, names: &[String]) {
        let world = &call.world;
        if call.scope.access == RuleAccess::Entry {
            self.found.changes_entries |= call.rule.id != "mkdir";
            self.found.changes_modes |= call.rule.effect == Effect::Destructive;
        }
        let recurses = call.options.has_any(call.scope.recursive_flags.iter());
        for name in names {
            match call.scope.access {
                RuleAccess::Sources => {
                    self.cover_sources(world, name.strip_suffix("/...").unwrap_or(name))
                }
                RuleAccess::Unlink => self.cover(world, name, Access::Unlink),
                RuleAccess::Entry if !recurses => self.cover(world, name, Access::Entry),
                RuleAccess::Entry | RuleAccess::Write => self.cover(world, name, Access::Write),
            }
        }
    }

    fn named_operands(&mut self, call: &Call) -> Vec<String> {
        let Call {
            world,
            scope,
            options,
            ..
        } = call;
        let skip = if options.has_any(scope.skip_unless.iter()) {
            0
        } else {
            scope.skip
        };
        let operands = options.operands.get(skip..).unwrap_or_default();
        let mut named = match scope.paths {
            Paths::Positional => operands.to_vec(),
            Paths::PositionalFirst => operands.first().cloned().into_iter().collect(),
            Paths::PositionalLast => operands.last().cloned().into_iter().collect(),
            Paths::None | Paths::RedirectTarget | Paths::Repo => Vec::new(),
        };
        if scope.globs {
            let patterns = named.iter().flat_map(|name| braces::expand(name));
            let patterns: Vec<String> = patterns.map(|pattern| marked::live(&pattern)).collect();
            named.retain(|name| on_disk::exists(&paths::join(&world.cwd, name)));
            named.extend(self.glob_all(world, &patterns));
        }
        if scope.only_existing {
            named.retain(|name| {
                let path = paths::join(&world.cwd, name.strip_suffix("/...").unwrap_or(name));
                !marked::is_known(&path) || self.disk.may_exist(&path)
            });
        }
        if named.is_empty() {
            named.extend(scope.default_path.clone());
        }
        named
    }

    /// A path of `also`: from home with `~/`, from a variable with `$NAME/`, and with `^FILE/` from
    /// each folder at or above the working one that holds that file. Patterns give only matches.
    fn fixed_paths(&mut self, call: &Call, path: &str) -> Vec<String> {
        let world = &call.world;
        let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        let starts: Vec<String> = if let Some(marker) = first.strip_prefix('^') {
            let folders = self.known_folders(world);
            let above = folders.iter().flat_map(|folder| {
                std::iter::successors(Some(folder.as_str()), |folder| {
                    (*folder != "/").then(|| paths::folder_of(folder))
                })
            });
            let holders: Vec<String> = above
                .filter(|folder| on_disk::exists(&paths::below(folder, marker)))
                .map(str::to_owned)
                .collect();
            if holders.is_empty() { folders } else { holders }
        } else if let Some(variable) = first.strip_prefix('$').or((first == "~").then_some("HOME"))
        {
            self.scalar(world, variable)
                .into_iter()
                .filter(|value| !value.is_empty())
                .collect()
        } else {
            vec![marked::live(first)]
        };
        let paths: Vec<String> = starts
            .into_iter()
            .map(|start| start + &marked::live(rest))
            .collect();
        let mut found = self.glob_all(world, &paths);
        found.retain(|found| !path.contains(['*', '?']) || !found.contains(['*', '?']));
        found
    }
}
