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
        let Call {
            world,
            scope,
            options,
            ..
        } = call;
        let flagged = options.values_of(&scope.path_flags);
        self.overwrite(call, &flagged);
        let mut named = self.named_operands(call);
        if !scope.add_suffixes.is_empty() || !scope.strip_suffixes.is_empty() {
            let originals = if scope.paths == Paths::None {
                &flagged
            } else {
                &named
            };
            let names: Vec<String> = originals
                .iter()
                .flat_map(|name| self.resolve(name))
                .collect();
            names
                .iter()
                .for_each(|name| self.cover_all(world, &derived(name, scope), Access::Write));
        }
        if call.name == "tee" {
            let files: Vec<String> = named
                .iter()
                .flat_map(|name| self.paths(world, name))
                .collect();
            self.note_content(&files, &self.input.clone());
        }
        named.extend(
            scope
                .also
                .iter()
                .flat_map(|path| self.fixed_paths(call, path)),
        );
        self.found.changes_entries |= scope.access == RuleAccess::Entry && call.rule.id != "mkdir";
        self.found.changes_modes |=
            scope.access == RuleAccess::Entry && call.rule.effect == Effect::Destructive;
        match scope.access {
            RuleAccess::Sources => named.iter().for_each(|name| {
                self.cover_sources(world, name.strip_suffix("/...").unwrap_or(name))
            }),
            RuleAccess::Unlink => self.cover_all(world, &named, Access::Unlink),
            RuleAccess::Entry if !options.has_any(scope.recursive_flags.iter()) => {
                self.cover_all(world, &named, Access::Entry)
            }
            RuleAccess::Entry | RuleAccess::Write => self.cover_all(world, &named, Access::Write),
        }
        if call.name == "flock" {
            let is_file = |operand: &&String| operand.parse::<u8>().is_err();
            options
                .operands
                .iter()
                .take(1)
                .filter(is_file)
                .for_each(|lock| self.cover(world, lock, Access::Entry));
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
