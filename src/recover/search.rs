//! Searching inside saved content for the actions that added or removed a text.
//!
//! A change matches if the text occurs more or less often after it than before. Each distinct version is read once.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::browse::IsWanted;
use super::{Content, content};
use crate::model::{Action, ActionId, Change, Hash, Noise, State, Subject, Worth, sqlite_family};
use crate::resources::sql;
use crate::store::Store;
use crate::store::journal::{Filter, Towards};

/// A version is read into memory whole.
pub(crate) const LARGEST_SEARCHED: u64 = 128 << 20;
const ACTIONS_A_PAGE: usize = 64;
/// Of each version. Further lines are counted, but cannot be pointed to.
const MOST_LINES_KEPT: usize = 256;
/// Bytes on either side of the text.
const EXCERPT_REACH: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Went {
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Match {
    pub subject: Subject,
    pub worth: Worth,
    pub went: Went,
    /// Counted from 1, in the version that has the text. In a SQLite file, among the items and rows that differ.
    pub line: usize,
    pub excerpt: Arc<[u8]>,
}

impl Match {
    fn between(
        subject: Subject,
        worth: Worth,
        before: &Occurrences,
        after: &Occurrences,
    ) -> Option<Self> {
        let (went, more, fewer) = match after.count.cmp(&before.count) {
            Ordering::Equal => return None,
            Ordering::Greater => (Went::Added, after, before),
            Ordering::Less => (Went::Removed, before, after),
        };
        let (line, excerpt) = first_surplus(more, fewer)?.clone();
        Some(Self {
            subject,
            worth,
            went,
            line,
            excerpt,
        })
    }
}

/// Where one version has the text.
#[derive(Default)]
struct Occurrences {
    count: usize,
    lines: Vec<(usize, Arc<[u8]>)>,
}

/// A search that is under way. It goes from the newest action to the oldest, and can be taken up with another store.
pub(crate) struct Search {
    finder: Finder<'static>,
    ignores_case: bool,
    filter: Filter,
    noise: Noise,
    waiting: VecDeque<Action>,
    /// All that is newer has been fetched.
    fetched_to: ActionId,
    versions: HashMap<Hash, Arc<Occurrences>>,
    /// Versions share most of their lines.
    excerpts: HashSet<Arc<[u8]>>,
    /// How many versions were too large to be searched.
    pub too_large: usize,
}

impl Search {
    /// A text without capitals matches in any ASCII case.
    pub(crate) fn new(text: &str, filter: Filter, noise: Noise) -> Result<Self> {
        ensure!(!text.is_empty(), "the text to search for is empty");
        Ok(Self {
            finder: Finder::new(text).into_owned(),
            ignores_case: !text.bytes().any(|byte| byte.is_ascii_uppercase()),
            filter: Filter {
                changed: true,
                ..filter
            },
            noise,
            waiting: VecDeque::new(),
            fetched_to: ActionId::MAX,
            versions: HashMap::new(),
            excerpts: HashSet::new(),
            too_large: 0,
        })
    }

    /// The next action with its matches, which may be none.
    pub(crate) fn step(
        &mut self,
        store: &Store,
        is_wanted: IsWanted,
    ) -> Result<Option<(Action, Vec<Match>)>> {
        if self.waiting.is_empty() {
            let page = store.journal().beside(
                &self.filter,
                self.fetched_to,
                Towards::Older,
                ACTIONS_A_PAGE,
            )?;
            self.waiting = page.into();
        }
        let Some(action) = self.waiting.pop_front() else {
            return Ok(None);
        };
        self.fetched_to = action.id;
        let mut found = Vec::new();
        for page in store.journal().change_pages(action.id) {
            for change in page?.iter().take_while(|_| is_wanted()) {
                if self.covers(change)
                    && let Some(one) = self.compare(store, action.id, change)
                {
                    found.push((one, whole_file(change)));
                }
            }
        }
        // A database and its log give the same match.
        found.dedup_by(|(one, _), (other, _)| one.subject == other.subject);
        Ok(Some((action, without_moves(found))))
    }

    fn covers(&self, change: &Change) -> bool {
        let subject = &change.subject;
        let is_gits_own = subject.git_dir().is_some() || subject.is_git_file();
        let is_asked_for = self
            .filter
            .path
            .as_ref()
            .is_none_or(|wanted| subject.file().is_some_and(|path| path.starts_with(wanted)));
        is_asked_for && !is_gits_own && self.noise.admits(change.worth)
    }

    fn compare(&mut self, store: &Store, action: ActionId, change: &Change) -> Option<Match> {
        let before = self.occurrences(store, &change.subject, &change.before)?;
        let after = self.occurrences(store, &change.subject, &change.after)?;
        if before.count + after.count == 0 {
            return None;
        }
        let Some((database, [before, after])) = self.in_rows(store, action, change) else {
            return Match::between(change.subject.clone(), change.worth, &before, &after);
        };
        Match::between(database, change.worth, &before, &after)
    }

    /// For a file of a SQLite database: its main file, and the text in the rows that differ, before and after. The file's
    /// bytes do not tell, since a deleted row can stay in a free page.
    fn in_rows(
        &mut self,
        store: &Store,
        action: ActionId,
        change: &Change,
    ) -> Option<(Subject, [Occurrences; 2])> {
        let path = change.subject.file()?;
        let states = |subject: &Subject| {
            if *subject == change.subject {
                return Some([change.before.clone(), change.after.clone()]);
            }
            let recorded = store.journal().change_until(subject, action).ok()??;
            (recorded.action == action).then_some([recorded.change.before, recorded.change.after])
        };
        let mut sides = [Occurrences::default(), Occurrences::default()];
        let mut rows = 0;
        let read = sql::each_difference(store, path, &states, |texts| {
            rows += 1;
            for (side, text) in sides.iter_mut().zip(texts) {
                self.scan(text.as_bytes(), rows, side);
            }
        });
        let [main, ..] = sqlite_family(path);
        read?.ok().map(|()| (Subject::Path(main), sides))
    }

    /// `None` if what the subject held is not known.
    fn occurrences(
        &mut self,
        store: &Store,
        subject: &Subject,
        state: &State,
    ) -> Option<Arc<Occurrences>> {
        let Some(node) = state.node().filter(|node| node.is_file()) else {
            return match content(store, subject, state) {
                Content::Bytes(bytes) => Some(self.scan_whole(&bytes)),
                Content::None => Some(Arc::default()),
                _ => None,
            };
        };
        if let Some(known) = node.content().and_then(|hash| self.versions.get(&hash)) {
            return Some(known.clone());
        }
        if node.size() > LARGEST_SEARCHED {
            self.too_large += 1;
            return None;
        }
        let bytes = store.contents().object_of(node).ok()??.read().ok()?;
        let found = self.scan_whole(&bytes);
        if let Some(hash) = node.content() {
            self.versions.insert(hash, found.clone());
        }
        Some(found)
    }

    fn scan_whole(&mut self, bytes: &[u8]) -> Arc<Occurrences> {
        let mut found = Occurrences::default();
        self.scan(bytes, 1, &mut found);
        Arc::new(found)
    }

    /// `line` is the one that the bytes start in.
    fn scan(&mut self, bytes: &[u8], mut line: usize, found: &mut Occurrences) {
        let lowered = self.ignores_case.then(|| bytes.to_ascii_lowercase());

        let mut counted_to = 0;
        for at in self.finder.find_iter(lowered.as_deref().unwrap_or(bytes)) {
            found.count += 1;
            if found.lines.len() == MOST_LINES_KEPT {
                continue;
            }
            line += memchr::memchr_iter(b'\n', &bytes[counted_to..at]).count();
            counted_to = at;
            let text = excerpt(bytes, at, self.finder.needle().len());
            let shared = self
                .excerpts
                .get(text)
                .cloned()
                .unwrap_or_else(|| text.into());
            self.excerpts.insert(shared.clone());
            found.lines.push((line, shared));
        }
    }
}

/// As much of the line around a match as is worth showing. In a binary file, a NUL byte ends a line too.
fn excerpt(bytes: &[u8], at: usize, length: usize) -> &[u8] {
    let from = at.saturating_sub(EXCERPT_REACH);
    let to = bytes.len().min(at + length + EXCERPT_REACH);
    let start = bytes[from..at]
        .rfind_byteset(b"\n\0")
        .map_or(from, |end| from + end + 1);
    let end = bytes[at..to]
        .find_byteset(b"\n\0")
        .map_or(to, |end| at + end);
    bytes[start..end].trim_ascii()
}

/// The first line of `more` that `fewer` has no twin for.
fn first_surplus<'o>(more: &'o Occurrences, fewer: &Occurrences) -> Option<&'o (usize, Arc<[u8]>)> {
    let mut twins: Vec<_> = fewer.lines.iter().map(|(_, text)| text).collect();
    for line in &more.lines {
        match twins.iter().position(|twin| **twin == line.1) {
            Some(at) => drop(twins.swap_remove(at)),
            None => return Some(line),
        }
    }
    more.lines.last()
}

/// The content of a file that came or went as a whole.
fn whole_file(change: &Change) -> Option<Hash> {
    match (&change.before, &change.after) {
        (State::Absent, only) | (only, State::Absent) => only.content(),
        _ => None,
    }
}

/// A file that only got a new name neither added nor removed anything.
fn without_moves(found: Vec<(Match, Option<Hash>)>) -> Vec<Match> {
    let contents_that = |went: Went| -> HashSet<Hash> {
        let of_kind = found.iter().filter(|(one, _)| one.went == went);
        of_kind.filter_map(|(_, whole)| *whole).collect()
    };
    let moved = &contents_that(Went::Added) & &contents_that(Went::Removed);
    let stayed_put = found
        .into_iter()
        .filter(|(_, whole)| whole.is_none_or(|hash| !moved.contains(&hash)));
    let mut matches: Vec<_> = stayed_put.map(|(one, _)| one).collect();
    matches.sort_by_key(|one| one.worth);
    matches
}
