//! Collects what the analysis finds, and settles it into a [`Risk`] of bounded size.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::removals::{self, Move, Writes, WrittenPaths};
use super::{Access, DatabaseCall, DatabaseHarm, Risk, Target, WorkTree, marked, paths};
use crate::model::{Effect, Reason, Resource};

/// Past these counts, entries give way to the folder that holds them.
const MAX_SIBLINGS: usize = 1000;
const MAX_TARGETS: usize = 5000;
/// Past this count, only calls that are known to harm a database are noted.
const MAX_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Findings {
    /// Each path is spelled without `.` or a trailing slash.
    targets: BTreeMap<PathBuf, Access>,
    pub projects: BTreeSet<PathBuf>,
    pub repositories: BTreeSet<PathBuf>,
    pub wide_work_trees: BTreeSet<WorkTree>,
    resources: BTreeSet<Resource>,
    pub database_calls: Vec<DatabaseCall>,
    pub detaches: bool,
    /// The line gives a file a second name.
    pub makes_links: bool,
    /// The line changes permissions or owners.
    pub changes_modes: bool,
    /// The line changes the times, modes or attributes of an entry.
    pub changes_entries: bool,
    pub(super) moves: Vec<Move>,
    reasons: Vec<Reason>,
    /// Grows with each part that is not read-only.
    pub harms: usize,
    /// How many of those are under `doover run`, if the line calls it.
    pub harms_under_run: Option<usize>,
}

impl Findings {
    pub(super) fn note(&mut self, effect: Effect, rule: Option<&str>, text: &str) {
        self.harms += usize::from(effect != Effect::Safe);
        let same = |known: &Reason| (known.effect, &*known.text) == (effect, text);
        if !self.reasons.iter().any(same) {
            let rule = rule.map(str::to_owned);
            let text = text.to_owned();
            self.reasons.push(Reason { effect, rule, text });
        }
    }

    pub(super) fn note_rule(&mut self, effect: Effect, rule: &str, reason: Option<&str>) {
        let usual = match effect {
            Effect::Safe => "It only reads.",
            Effect::Mutating => "It creates or adds, and removes nothing.",
            Effect::Externalizing => "It changes something that is not a file on this machine.",
            Effect::Destructive => "It can overwrite or remove files.",
            Effect::Unknown => "It runs code whose effect is not known.",
            Effect::Irreversible => "It changes something that undo cannot reach.",
        };
        self.note(effect, Some(rule), reason.unwrap_or(usual));
    }

    pub(super) fn note_resource(&mut self, resource: Resource) {
        let text = "It changes a resource that one of your rules can read and write.";
        self.note(Effect::Destructive, Some(&resource.rule), text);
        self.resources.insert(resource);
    }

    pub(super) fn wants_a_call(&self, harm: &DatabaseHarm) -> bool {
        *harm != DatabaseHarm::Unknown || self.database_calls.len() < MAX_CALLS
    }

    /// Takes over the reasons that are beyond undo from a part that runs on another machine.
    pub(super) fn keep_irreversible(&mut self, remote: Findings) {
        let calls = remote.database_calls.into_iter();
        self.database_calls.extend(calls.map(|call| DatabaseCall {
            folder: None,
            is_remote: true,
            ..call
        }));
        for reason in remote.reasons {
            match reason.effect {
                Effect::Irreversible => {
                    self.note(reason.effect, reason.rule.as_deref(), &reason.text)
                }
                Effect::Destructive => self.note(
                    Effect::Irreversible,
                    reason.rule.as_deref(),
                    "It overwrites or removes files on another machine or in a container.",
                ),
                _ => {}
            }
        }
    }

    pub(super) fn add(&mut self, path: &Path, access: Access) {
        let known = self
            .targets
            .entry(path.components().collect())
            .or_insert(access);
        *known = match (*known, access) {
            (Access::Likely, other) | (other, Access::Likely) => other,
            (one, other) if one == other => one,
            // To make a folder again, or to change its mode, writes to no file in it.
            (Access::Entry, Access::Unlink) | (Access::Unlink, Access::Entry)
                if !removals::is_file_or_link(path) =>
            {
                Access::Unlink
            }
            _ => Access::Write,
        };
    }

    /// Whether the line so far may have removed or replaced what is at a path.
    pub(crate) fn may_remove(&self, path: &str) -> bool {
        self.is_at_or_below(path, &[Access::Unlink, Access::Write])
    }

    /// Whether the line so far may have changed the permissions on the way to a path.
    pub(crate) fn may_change_modes(&self, path: &str) -> bool {
        self.changes_modes && self.is_at_or_below(path, &[Access::Entry])
    }

    fn is_at_or_below(&self, path: &str, accesses: &[Access]) -> bool {
        let path = marked::to_path(&paths::tidy(path));
        let mut found = path.ancestors().filter_map(|above| self.targets.get(above));
        found.any(|access| accesses.contains(access))
    }

    pub(super) fn into_risk(mut self) -> Risk {
        self.doubt_moves();
        self.collapse();
        self.doubt_removals();
        let effect = self
            .reasons
            .iter()
            .map(|reason| reason.effect)
            .max()
            .unwrap_or_default();
        self.reasons
            .retain(|reason| reason.effect != Effect::Safe || effect == Effect::Safe);
        let targets = self
            .targets
            .into_iter()
            .map(|(path, access)| Target { path, access });
        Risk {
            effect,
            targets: targets.collect(),
            projects: self.projects.into_iter().collect(),
            repositories: self.repositories.into_iter().collect(),
            wide_work_trees: self.wide_work_trees.into_iter().collect(),
            resources: self.resources.into_iter().collect(),
            database_calls: self.database_calls,
            reasons: self.reasons,
            rule_faults: Vec::new(),
            detaches: self.detaches,
            runs_doover_run: self.harms_under_run == Some(self.harms),
        }
    }

    /// What is moved is only unlinked if nothing in the line can write to it under its new name.
    fn doubt_moves(&mut self) {
        let mut moves = std::mem::take(&mut self.moves);
        if moves.is_empty() {
            return;
        }
        let mut written = WrittenPaths::default();
        for (path, _) in self
            .targets
            .iter()
            .filter(|(_, access)| **access == Access::Write)
        {
            written.add(path);
        }
        // What one move brings may be taken further by a later one, so each doubt is passed back.
        moves.reverse();
        let mut count_before = usize::MAX;
        while moves.len() < count_before {
            count_before = moves.len();
            moves.retain(|one| !self.doubt_move(one, &mut written));
        }
    }

    /// Says whether the sources of a move had to be taken as written.
    fn doubt_move(&mut self, one: &Move, written: &mut WrittenPaths) -> bool {
        if !self.changes_entries && !one.destinations.iter().any(|to| written.overlap(to)) {
            return false;
        }
        for source in &one.sources {
            written.add(source);
            self.add(source, Access::Write);
        }
        true
    }

    /// A file is only unlinked if nothing else in the line can write to it under any name.
    fn doubt_removals(&mut self) {
        if !self
            .targets
            .values()
            .any(|&access| access == Access::Unlink)
        {
            return;
        }
        let mut writes = Writes::default();
        for (path, access) in &self.targets {
            writes.add(path, *access);
        }
        for folder in &self.repositories {
            writes.add_repository(folder);
        }
        if self.makes_links {
            writes.may_reach_anything();
        }
        for (path, access) in &mut self.targets {
            if *access == Access::Unlink && writes.may_reach(path) {
                *access = Access::Write;
            }
        }
    }

    fn collapse(&mut self) {
        if self.targets.len() > MAX_SIBLINGS {
            self.collapse_folders_of_more_than(MAX_SIBLINGS);
        }
        let mut most = MAX_SIBLINGS / 4;
        while self.targets.len() > MAX_TARGETS && most > 0 {
            self.collapse_folders_of_more_than(most);
            most /= 4;
        }
    }

    fn collapse_folders_of_more_than(&mut self, most: usize) {
        let mut folders: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for path in self.targets.keys() {
            if let Some(folder) = path.file_name().and(path.parent()) {
                folders
                    .entry(folder.to_owned())
                    .or_default()
                    .push(path.clone());
            }
        }
        folders.retain(|_, entries| entries.len() > most);
        for (folder, entries) in folders {
            let is_unlinked = |entry: &PathBuf| self.targets.get(entry) == Some(&Access::Unlink);
            let is_never_written =
                |entry: &PathBuf| is_unlinked(entry) || entry.symlink_metadata().is_err();
            if entries.iter().any(is_unlinked) && entries.iter().all(is_never_written) {
                for entry in &entries {
                    self.targets.remove(entry);
                }
                self.add(&removals::entered(&folder), Access::Unlink);
            } else {
                // What a link leads to is not in the folder.
                for entry in entries.iter().filter(|entry| !entry.is_symlink()) {
                    self.targets.remove(entry);
                }
                self.add(&folder, Access::Write);
            }
        }
    }
}
