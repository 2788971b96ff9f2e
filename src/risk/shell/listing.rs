//! Values that stand for any of several: the lines of `find`, `ls` or a file.
//!
//! A listing is worked out only when something is written to one of its items, so
//! `find . | xargs grep x` walks nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Analysis;
use super::programs::Search;
use super::world::World;
use crate::risk::glob::MAX_MATCHES;
use crate::risk::marked::{self, ANY, Case, SOME};
use crate::risk::{on_disk, paths};

/// Past these, a value with listings in it is known only up to their folders.
const MAX_LISTINGS_IN_VALUE: usize = 8;
const MAX_RESOLVED: usize = 8 << 20;
const MAX_ITEMS: usize = 4 * MAX_MATCHES;

#[derive(Clone, PartialEq)]
pub(super) enum Listing {
    Items(Rc<[String]>),
    /// The lines of this text, in which there may be listings again.
    Lines(String),
    /// The content of a file. In a stream it is that content exactly.
    File(String),
    /// The matches of a pattern in a folder.
    Glob {
        cwd: String,
        pattern: String,
    },
    /// What `ls` prints for them.
    Ls {
        cwd: String,
        pattern: String,
    },
    Found(Rc<Search>),
    /// The items of another listing, whole and split at blanks.
    Words(char),
    /// The items of another listing, or nothing: what a substitution gives if it finds nothing.
    OrNothing(char),
    NotEmpty(String),
    /// What `read` makes of a line: trimmed, and if `is_split` any part of it between separators.
    Parts {
        whole: String,
        separators: String,
        is_split: bool,
    },
}

/// The value up to its first unknown part, with any text after it.
fn with_any_end(value: &str) -> String {
    format!("{}{ANY}", marked::known_start(value))
}

/// A value in which `mark` has too many items, with only the folder of each put in.
fn up_to_folders(value: &str, mark: char, items: &[String]) -> Vec<String> {
    let start = marked::known_start(value);
    let Some(after) = value[start.len()..]
        .strip_prefix(mark)
        .filter(|_| start.len() < 4096)
    else {
        return vec![with_any_end(value)];
    };
    let stays_inside = |item: &String| !item.contains(ANY) && !item.ends_with("..");
    let is_exact = after.is_empty() && items.len() < MAX_ITEMS && items.iter().all(stays_inside);
    let end = if is_exact { SOME } else { ANY };
    let folders: BTreeSet<&str> = items
        .iter()
        .map(|item| &item[..item.rfind('/').map_or(0, |at| at + 1)])
        .collect();
    let with_folder = |folder| format!("{start}{}{end}", marked::known_start(folder));
    folders.into_iter().map(with_folder).collect()
}

impl Analysis<'_> {
    pub(super) fn defer(&mut self, listing: Listing) -> String {
        let known = self.listings.iter().rposition(|known| *known == listing);
        let index = known.unwrap_or_else(|| {
            self.listings.push(listing);
            self.listings.len() - 1
        });
        marked::listing_mark(index).into()
    }

    /// A value that may be any of `items`.
    pub(super) fn one_of(&mut self, items: Vec<String>) -> String {
        let nested = |item: &String| {
            let index = item.parse().ok().and_then(marked::listing_index);
            match index.and_then(|index| self.listings.get(index)) {
                Some(Listing::Items(inner)) => inner.to_vec(),
                _ => vec![item.clone()],
            }
        };
        let mut items: Vec<String> = items.iter().flat_map(nested).collect();
        items.sort();
        items.dedup();
        match &items[..] {
            [only] => only.clone(),
            // A listing is never taken for a flag.
            _ if items.iter().any(|item| item.starts_with('-')) => ANY.into(),
            _ => self.defer(Listing::Items(items.into())),
        }
    }

    /// Each text that a value with listings in it may be.
    pub(super) fn resolve(&mut self, value: &str) -> Vec<String> {
        if value.matches(marked::is_listing).count() > MAX_LISTINGS_IN_VALUE {
            return vec![with_any_end(value)];
        }
        let Some((index, mark)) = value
            .chars()
            .find_map(|c| Some((marked::listing_index(c)?, c)))
        else {
            return vec![value.to_owned()];
        };
        let items = self.items(index);
        let others = value.chars().filter_map(marked::listing_index).skip(1);
        let count = others.fold(items.len(), |count, index| {
            count.saturating_mul(self.items(index).len())
        });
        if count > 2 * MAX_MATCHES || count * value.len() > MAX_RESOLVED || self.is_late() {
            return up_to_folders(value, mark, &items);
        }
        // To take `"$(ls -d build*)"/*` for `/*` while there are matches would be a false alarm.
        let leads = value
            .strip_prefix(mark)
            .and_then(|rest| rest.strip_prefix('/'));
        let spares_root = items.len() > 1
            && leads.is_some_and(|rest| rest.is_empty() || rest.starts_with(marked::is_wildcard));
        let kept = items
            .iter()
            .filter(|item| !(spares_root && item.is_empty()));
        kept.flat_map(|item| self.resolve(&value.replacen(mark, item, 1)))
            .collect()
    }

    /// The items of a listing, none of which has a listing in it.
    fn items(&mut self, index: usize) -> Rc<[String]> {
        let unknown = Listing::Items([ANY.into()].into());
        let Some(listing) = self
            .listings
            .get_mut(index)
            .map(|slot| std::mem::replace(slot, unknown))
        else {
            return [ANY.into()].into();
        };
        let found = self.nested(&World::new(self.start.clone()), |this| {
            let items = this.work_out(&listing);
            items
                .iter()
                .flat_map(|item| this.resolve(item))
                .take(MAX_ITEMS)
                .collect::<Vec<_>>()
        });
        let mut items = found.unwrap_or(vec![ANY.into()]);
        items.sort();
        items.dedup();
        let items: Rc<[String]> = items.into();
        // A file may be written again, but a search is made once.
        let is_settled = matches!(listing, Listing::Found(_));
        self.listings[index] = if is_settled {
            Listing::Items(items.clone())
        } else {
            listing
        };
        items
    }

    fn work_out(&mut self, listing: &Listing) -> Vec<String> {
        match listing {
            Listing::Items(items) => items.to_vec(),
            Listing::Lines(stream) => lines(&self.read_stream(stream)),
            Listing::File(path) => lines(&self.versions_of(path).join("\n")),
            Listing::OrNothing(mark) => vec![mark.to_string(), String::new()],
            Listing::NotEmpty(value) => self
                .resolve(value)
                .into_iter()
                .filter(|item| !item.is_empty())
                .collect(),
            Listing::Words(mark) => with_words(self.resolve(&mark.to_string())),
            Listing::Parts {
                whole,
                separators,
                is_split,
            } => {
                let cuts = if *is_split { separators } else { "" };
                let lines = self.resolve(whole);
                lines
                    .iter()
                    .flat_map(|line| parts_of(line, separators, cuts))
                    .collect()
            }
            Listing::Found(search) => self.run_search(search),
            Listing::Glob { cwd, pattern } => {
                self.matches_in(cwd, pattern, |_, _, name| vec![name])
            }
            Listing::Ls { cwd, pattern } => self.matches_in(cwd, pattern, Self::printed_by_ls),
        }
    }

    /// The matches of a pattern in each folder that `cwd` may be, as `print` shows them.
    fn matches_in(
        &mut self,
        cwd: &str,
        pattern: &str,
        print: fn(&mut Self, &str, String) -> Vec<String>,
    ) -> Vec<String> {
        let mut items = Vec::new();
        let patterns = self.resolve(pattern);
        for world in self.resolve(cwd).into_iter().map(World::new) {
            for name in self.glob_all(&world, &patterns) {
                items.extend(print(self, &world.cwd, name));
            }
        }
        items
    }

    fn printed_by_ls(&mut self, cwd: &str, name: String) -> Vec<String> {
        let path = paths::join(cwd, &name);
        if marked::to_path(&path).is_file() {
            return vec![name];
        }
        let mut items = self.names_in(&path).unwrap_or(vec![SOME.into()]);
        if !on_disk::is_folder(&path) {
            items.push(name);
        }
        items
    }

    /// The names in a folder, unless it is not known, or they are too many or take too long.
    pub(super) fn names_in(&mut self, folder: &str) -> Option<Vec<String>> {
        if !marked::is_known(folder) {
            return None;
        }
        let entries =
            self.off_the_clock(|disk| disk.timed(|disk, is_late| disk.list(folder, is_late)))?;
        (entries.len() <= MAX_MATCHES)
            .then(|| entries.into_iter().map(|entry| entry.name).collect())
    }

    /// Applies `change` to each text that a value may be.
    pub(super) fn map_value(&mut self, value: &str, change: impl Fn(&str) -> String) -> String {
        let items = self.resolve(value);
        let changed = items
            .iter()
            .filter(|item| !item.is_empty() || items.len() == 1)
            .map(|item| {
                if self.is_late() {
                    ANY.into()
                } else {
                    change(item)
                }
            });
        let changed = changed.collect();
        self.one_of(changed)
    }

    /// The value of a substitution, which is empty if a listing that it consists of is.
    pub(super) fn or_nothing(&mut self, value: String) -> String {
        let mark = value.parse().ok().filter(|&mark| marked::is_listing(mark));
        mark.map_or(value, |mark| self.defer(Listing::OrNothing(mark)))
    }

    /// A value as an item of a list, where nothing gives no item at all.
    pub(super) fn never_empty(&mut self, value: String) -> String {
        if value.contains(marked::is_listing) {
            self.defer(Listing::NotEmpty(value))
        } else {
            value
        }
    }

    /// The words that a value may give where the shell or `xargs` splits it at blanks.
    pub(super) fn with_its_words(&mut self, value: &str) -> String {
        if !value.contains(marked::is_listing) {
            return value.to_owned();
        }
        value
            .chars()
            .map(|c| {
                if marked::is_listing(c) {
                    self.defer(Listing::Words(c))
                } else {
                    c.into()
                }
            })
            .collect()
    }

    /// The fields with their wildcards expanded. One that matches nothing stays as it was typed.
    pub(super) fn glob_all(&mut self, world: &World, fields: &[String]) -> Vec<String> {
        let mut all = Vec::new();
        for field in fields {
            if !field.contains(marked::is_wildcard) {
                all.push(field.clone());
            } else if field.contains(marked::is_listing) || world.cwd.contains(marked::is_listing) {
                all.push(self.defer(Listing::Glob {
                    cwd: world.cwd.clone(),
                    pattern: field.clone(),
                }));
            } else if !marked::is_known(&paths::join(&world.cwd, field))
                || all.len() > MAX_MATCHES
                || self.is_late()
            {
                all.push(field.replace(marked::is_wildcard, &SOME.to_string()));
            } else {
                let found = self.off_the_clock(|disk| disk.glob(&world.cwd, field));
                // A match may need a shell option, or be gone by then. Without one, the pattern stays.
                let is_sure = |path: &String| {
                    marked::fits(field, path, Case::Exact)
                        && !paths::base_name(path).starts_with('.')
                        && (!marked::is_known(path)
                            || !self.disk.may_be_gone(&paths::join(&world.cwd, path)))
                };
                if !found.iter().any(is_sure) && !field.starts_with('-') || found.is_empty() {
                    all.push(marked::literal(field));
                }
                all.extend(found);
            }
        }
        all
    }
}

pub(super) fn lines(stream: &str) -> Vec<String> {
    stream
        .split(['\n', '\0'])
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The items, the words in them, and the patterns that they are when not quoted.
fn with_words(mut items: Vec<String>) -> Vec<String> {
    let words = items
        .iter()
        .filter(|item| item.contains(char::is_whitespace))
        .flat_map(|item| item.split_whitespace());
    let patterns = items
        .iter()
        .filter(|item| item.contains(['*', '?', '[']))
        .map(|item| marked::live(item));
    let more: Vec<String> = words.map(str::to_owned).chain(patterns).collect();
    items.extend(more);
    items
}

/// What `read` may put in a variable: a part of the trimmed line, or all that follows a cut.
fn parts_of(line: &str, separators: &str, cuts: &str) -> Vec<String> {
    let line = line.trim_matches(|c: char| c.is_whitespace() && separators.contains(c));
    let is_cut = |c| cuts.contains(c);
    let tails = line
        .match_indices(is_cut)
        .take(8)
        .map(|(at, found)| line[at + found.len()..].trim_start());
    line.split(is_cut).chain(tails).map(str::to_owned).collect()
}
