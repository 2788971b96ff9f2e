//! The names that a line makes for existing paths, by linking, moving or copying, and where they lead.

use super::Analysis;
use super::world::World;
use crate::risk::{Access, marked, paths};

pub(super) const MAX_NEW_NAMES: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    /// Writing to the new name writes to the original.
    Link,
    /// Only the links in what was copied or moved lead anywhere.
    Copy,
}

#[derive(PartialEq)]
pub(super) struct NewName {
    name: String,
    /// The name with the links among its parents resolved.
    entry: String,
    original: String,
    naming: Naming,
}

impl NewName {
    /// What follows this name in a path, which is given in several spellings.
    fn rest_of<'p>(&self, spellings: &'p [String]) -> Option<&'p str> {
        spellings
            .iter()
            .find_map(|path| paths::within(path, &self.name).or(paths::within(path, &self.entry)))
    }
}

impl Analysis<'_> {
    pub(super) fn note_new_name(
        &mut self,
        world: &World,
        name: &str,
        original: &str,
        naming: Naming,
    ) {
        if naming == Naming::Copy && self.is_plain_file(original) {
            return;
        }
        self.found.makes_links |= naming == Naming::Link;
        let new = NewName {
            name: paths::tidy(name),
            entry: self.disk.places(name).next().unwrap_or_default(),
            original: original.to_owned(),
            naming,
        };
        if self.new_names.len() >= MAX_NEW_NAMES {
            if naming == Naming::Link {
                self.give_up(world);
            }
        } else if !self.new_names.contains(&new) && new.name != paths::tidy(original) {
            self.new_names.push(new);
        }
    }

    fn is_plain_file(&self, path: &str) -> bool {
        let found = marked::to_path(path).symlink_metadata();
        found.is_ok_and(|found| found.is_file()) && !self.disk.is_rewritten(path)
    }

    /// What a path may lead to by a link that the line makes, moves or copies.
    pub(super) fn originals(&self, path: &str, access: Access) -> Vec<String> {
        if self.new_names.is_empty() {
            return Vec::new();
        }
        let followed = if access == Access::Unlink { 1 } else { 2 };
        let mut spellings = vec![path.replace("/./", "/"), paths::tidy(path)];
        spellings.extend(self.disk.places(path).take(followed));
        let mut originals = Vec::new();
        for new in &self.new_names {
            let Some(rest) = new.rest_of(&spellings) else {
                continue;
            };
            let original = format!("{}{rest}", new.original.trim_end_matches('/'));
            let is_followed = !rest.is_empty() || access != Access::Unlink;
            if is_followed && (new.naming == Naming::Link || self.passes_a_link(&original, rest)) {
                originals.push(original);
            }
        }
        originals
    }

    /// Whether there is a link in `rest`, which `path` ends with, or just before it.
    fn passes_a_link(&self, path: &str, rest: &str) -> bool {
        let known = marked::to_path(marked::known_start(path));
        let mut parts = known.ancestors().take(rest.matches('/').count() + 1);
        let is_on_the_way =
            |new: &NewName| new.naming == Naming::Link && paths::within(path, &new.name).is_some();
        parts.any(|part| part.components().as_path().is_symlink())
            || self.new_names.iter().any(is_on_the_way)
    }
}
