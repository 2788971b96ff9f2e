//! Collects what the analysis finds, and settles it into a [`Risk`] of bounded size.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Access, Risk, Target};
use crate::model::{Effect, Reason, Resource};

/// Past these counts, entries give way to the folder that holds them.
const MAX_SIBLINGS: usize = 1000;
const MAX_TARGETS: usize = 5000;

#[derive(Default)]
pub(super) struct Findings {
    /// Each path is spelled without `.` or a trailing slash.
    targets: BTreeMap<PathBuf, Access>,
    pub projects: BTreeSet<PathBuf>,
    pub repositories: BTreeSet<PathBuf>,
    resources: BTreeSet<Resource>,
    pub detaches: bool,
    /// The line gives a file a second name.
    pub makes_links: bool,
    /// The line changes permissions or owners.
    pub changes_modes: bool,
    reasons: Vec<Reason>,
    /// Grows with each part that is not read-only.
    pub harms: usize,
}

impl Findings {
    pub(super) fn note(&mut self, effect: Effect, rule: Option<&str>, text: &str) {
        self.harms += usize::from(effect != Effect::Safe);
        let same = |known: &Reason| (known.effect, &*known.text) == (effect, text);
        if !self.reasons.iter().any(same) {
            let (rule, text) = (rule.map(str::to_owned), text.to_owned());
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

    /// Takes over the reasons that are beyond undo from a part that runs on another machine.
    pub(super) fn keep_irreversible(&mut self, remote: Findings) {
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
            _ => Access::Write,
        };
    }

    /// Whether the line so far may have removed a folder, or closed one that `is_old`.
    pub(super) fn threatens(&self, folder: &Path, is_old: bool) -> bool {
        let harms = |access: &Access| {
            matches!(access, Access::Unlink | Access::Write)
                || is_old && self.changes_modes && *access == Access::Entry
        };
        folder
            .ancestors()
            .any(|above| self.targets.get(above).is_some_and(harms))
    }

    pub(super) fn into_risk(mut self) -> Risk {
        self.collapse();
        self.demote_rewritten();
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
            resources: self.resources.into_iter().collect(),
            reasons: self.reasons,
            rule_faults: Vec::new(),
            detaches: self.detaches,
        }
    }

    fn collapse(&mut self) {
        let mut most = MAX_SIBLINGS;
        while self.targets.len() > MAX_SIBLINGS
            && (most == MAX_SIBLINGS || self.targets.len() > MAX_TARGETS)
            && most > 0
        {
            let mut folders: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
            for path in self
                .targets
                .keys()
                .filter(|path| path.file_name().is_some())
            {
                let folder = path.parent().unwrap_or(path);
                folders
                    .entry(folder.to_owned())
                    .or_default()
                    .push(path.clone());
            }
            for (folder, entries) in folders
                .into_iter()
                .filter(|(_, entries)| entries.len() > most)
            {
                // What a link leads to is not in the folder.
                for entry in entries.iter().filter(|entry| !entry.is_symlink()) {
                    self.targets.remove(entry);
                }
                self.add(&folder, Access::Write);
            }
            most /= 4;
        }
    }

    /// A file is only unlinked if nothing else in the line can write to it under any name.
    fn demote_rewritten(&mut self) {
        if self
            .targets
            .values()
            .all(|&access| access != Access::Unlink)
        {
            return;
        }
        let others = self
            .targets
            .iter()
            .filter(|(_, access)| matches!(access, Access::Write | Access::Entry));
        let written: BTreeSet<PathBuf> = others
            .map(|(path, _)| path.canonicalize().unwrap_or_else(|_| real_entry(path)))
            .collect();
        let has_other_names = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|found| found.is_file() && found.nlink() > 1)
        };
        let aliased = self.makes_links || written.iter().any(has_other_names);
        if written.is_empty() {
            return;
        }
        for (path, access) in self
            .targets
            .iter_mut()
            .filter(|(_, access)| **access == Access::Unlink)
        {
            let real = real_entry(path);
            let below = written
                .range(real.clone()..)
                .next()
                .is_some_and(|next| next.starts_with(&real));
            let above = real.ancestors().any(|folder| written.contains(folder));
            if (aliased || below || above) && !path.is_symlink() {
                *access = Access::Write;
            }
        }
    }
}

/// The path with the links among its parents resolved.
fn real_entry(path: &Path) -> PathBuf {
    let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    resolved().unwrap_or_else(|| path.to_owned())
}
