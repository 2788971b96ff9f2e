//! Values that stand for any of several: the lines of `find`, `ls` or a file.
//!
//! A listing is worked out only when something is written to one of its items, so
//! `find . | xargs grep x` walks nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Analysis;
use super::programs::Search;
use super::world::World;
use crate::risk::disk::{self, MAX_MATCHES};
use crate::risk::text::{self, ANY, SOME};

/// Past these, a value with listings in it is known only up to their folders.
const MAX_LISTINGS_IN_VALUE: usize = 8;
const MAX_RESOLVED: usize = 8 << 20;

#[derive(Clone, PartialEq)]
pub(super) enum Listing {
    Items(Rc<[String]>),
    /// The lines of this text, in which there may be listings again.
    Lines(String),
    /// The content of a file. In a stream it is that content exactly.
    File(String),
    /// The matches of a pattern in a folder, or with `entered` what `ls` prints for them.
    Glob {
        cwd: String,
        pattern: String,
        entered: bool,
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
fn known_start(value: &str) -> String {
    format!(
        "{}{ANY}",
        &value[..value.find(text::is_unknown).unwrap_or(value.len())]
    )
}

impl Analysis<'_> {
    pub(super) fn defer(&mut self, listing: Listing) -> String {
        let known = self.listings.iter().rposition(|known| *known == listing);
        let index = known.unwrap_or_else(|| {
            self.listings.push(listing);
            self.listings.len() - 1
        });
        text::listing_mark(index).into()
    }

    /// A value that may be any of `items`.
    pub(super) fn one_of(&mut self, items: Vec<String>) -> String {
        let nested = |item: &String| {
            let index = item.parse().ok().and_then(text::listing_index);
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

    /// A stream of any of the lines of another, in any order.
    pub(super) fn some_lines_of(&mut self, stream: String) -> String {
        if stream.lines().any(|line| line.starts_with('-'))
            || stream.lines().all(|line| line.chars().eq([ANY]))
        {
            return format!("{ANY}\n");
        }
        self.defer(Listing::Lines(stream)) + "\n"
    }

    /// A stream of the content of files.
    pub(super) fn content_of(&mut self, world: &World, names: &[String]) -> String {
        let content = |name: &String| match name.as_str() {
            "-" | "/dev/stdin" => self.input.clone(),
            "/dev/null" => String::new(),
            _ => match text::join(&world.cwd, name) {
                path if text::is_known(&path) && !path.contains(text::is_wildcard) => {
                    self.defer(Listing::File(path))
                }
                _ => format!("{ANY}\n"),
            },
        };
        names.iter().map(content).collect()
    }

    /// The text of a stream, with the files in it read.
    pub(super) fn read_stream(&mut self, stream: &str) -> String {
        let mut read = String::new();
        for c in stream.chars() {
            match text::listing_index(c).and_then(|index| self.listings.get(index)) {
                Some(Listing::File(path)) => match &self.versions_of(&path.clone())[..] {
                    [only] => read += only,
                    several => read += &(several.join("\n") + "\n"),
                },
                _ => read.push(c),
            }
        }
        read
    }

    /// What a file may hold when the line gets to it.
    pub(super) fn versions_of(&mut self, path: &str) -> Vec<String> {
        let tidy = text::tidy(path);
        let (written, others): (Vec<_>, _) = std::mem::take(&mut self.contents)
            .into_iter()
            .partition(|(file, _)| *file == tidy);
        // While a file is being read it is out of the table, as it may be made from itself.
        self.contents = others;
        let mut versions: Vec<String> = written
            .iter()
            .map(|(_, content)| self.read_stream(content))
            .collect();
        self.contents.extend(written);
        if text::within(&tidy, "/dev").is_none() && text::within(&tidy, "/proc").is_none() {
            versions.extend(disk::read(path));
        }
        if versions.is_empty() || self.disk.is_rewritten(path) {
            versions.push(ANY.into());
        }
        versions
    }

    /// Each text that a value with listings in it may be.
    pub(super) fn resolve(&mut self, value: &str) -> Vec<String> {
        if value.matches(text::is_listing).count() > MAX_LISTINGS_IN_VALUE {
            return vec![known_start(value)];
        }
        let Some((index, mark)) = value
            .chars()
            .find_map(|c| Some((text::listing_index(c)?, c)))
        else {
            return vec![value.to_owned()];
        };
        let items = self.items(index);
        let others = value.chars().filter_map(text::listing_index).skip(1);
        let count = others.fold(items.len(), |count, index| {
            count.saturating_mul(self.items(index).len())
        });
        if count > 2 * MAX_MATCHES || count * value.len() > MAX_RESOLVED || self.is_late() {
            let folders: BTreeSet<&str> = items
                .iter()
                .map(|item| &item[..item.rfind('/').map_or(0, |at| at + 1)])
                .collect();
            let start = known_start(value);
            let has_items_next =
                value[start.len() - ANY.len_utf8()..].starts_with(mark) && start.len() < 4096;
            let with_folder = |folder: &&str| known_start(&start.replacen(ANY, folder, 1));
            return if has_items_next {
                folders.iter().map(with_folder).collect()
            } else {
                vec![start]
            };
        }
        // To take `"$(ls -d build*)"/*` for `/*` while there are matches would be a false alarm.
        let leads = value
            .strip_prefix(mark)
            .and_then(|rest| rest.strip_prefix('/'));
        let spares_root = items.len() > 1
            && leads.is_some_and(|rest| rest.is_empty() || rest.starts_with(text::is_wildcard));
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
                .take(4 * MAX_MATCHES)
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
            Listing::Words(mark) => {
                let mut items = self.resolve(&mark.to_string());
                let words = items
                    .iter()
                    .filter(|item| item.contains(char::is_whitespace))
                    .flat_map(|item| item.split_whitespace());
                let patterns = items
                    .iter()
                    .filter(|item| item.contains(['*', '?', '[']))
                    .map(|item| text::live(item));
                let more: Vec<String> = words.map(str::to_owned).chain(patterns).collect();
                items.extend(more);
                items
            }
            Listing::Parts {
                whole,
                separators,
                is_split,
            } => {
                let mut items = Vec::new();
                for line in self.resolve(whole) {
                    let line =
                        line.trim_matches(|c: char| c.is_whitespace() && separators.contains(c));
                    let is_separator = |c| *is_split && separators.contains(c);
                    let tails = line
                        .match_indices(is_separator)
                        .take(8)
                        .map(|(at, found)| line[at + found.len()..].trim_start());
                    items.extend(line.split(is_separator).chain(tails).map(str::to_owned));
                }
                items
            }
            Listing::Found(search) => self.run_search(search),
            Listing::Glob {
                cwd,
                pattern,
                entered,
            } => {
                let mut items = Vec::new();
                for cwd in self.resolve(cwd) {
                    let world = World::new(cwd);
                    let named = self.resolve(pattern);
                    for name in self.glob_all(&world, &named) {
                        let path = text::join(&world.cwd, &name);
                        if *entered && !text::to_path(&path).is_file() {
                            let entries = self.off_the_clock(|disk| {
                                disk.timed(|disk, is_late| disk.list(&path, is_late))
                            });
                            let entries = entries.filter(|_| text::is_known(&path));
                            items.extend(entries.map_or(vec![SOME.into()], |all| {
                                all.into_iter().map(|entry| entry.name).collect()
                            }));
                        }
                        if !*entered || !disk::is_folder(&path) {
                            items.push(name);
                        }
                    }
                }
                items
            }
        }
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
        let mark = value.parse().ok().filter(|&mark| text::is_listing(mark));
        mark.map_or(value, |mark| self.defer(Listing::OrNothing(mark)))
    }

    /// A value as an item of a list, where nothing gives no item at all.
    pub(super) fn never_empty(&mut self, value: String) -> String {
        if value.contains(text::is_listing) {
            self.defer(Listing::NotEmpty(value))
        } else {
            value
        }
    }

    /// The words that a value may give where the shell or `xargs` splits it at blanks.
    pub(super) fn with_its_words(&mut self, value: &str) -> String {
        if !value.contains(text::is_listing) {
            return value.to_owned();
        }
        value
            .chars()
            .map(|c| {
                if text::is_listing(c) {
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
            if !field.contains(text::is_wildcard) {
                all.push(field.clone());
            } else if field.contains(text::is_listing) || world.cwd.contains(text::is_listing) {
                all.push(self.defer(Listing::Glob {
                    cwd: world.cwd.clone(),
                    pattern: field.clone(),
                    entered: false,
                }));
            } else if !text::is_known(&text::join(&world.cwd, field))
                || all.len() > MAX_MATCHES
                || self.is_late()
            {
                all.push(field.replace(text::is_wildcard, &SOME.to_string()));
            } else {
                let found = self.off_the_clock(|disk| disk.glob(&world.cwd, field));
                // A match may need a shell option, or be gone by then. Without one, the pattern stays.
                let is_sure = |path: &String| {
                    text::fits(field, path, false)
                        && !text::base_name(path).starts_with('.')
                        && (!text::is_known(path)
                            || !self.disk.may_be_gone(&text::join(&world.cwd, path)))
                };
                if !found.iter().any(is_sure) && !field.starts_with('-') || found.is_empty() {
                    all.push(text::literal(field));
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
