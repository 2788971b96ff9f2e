//! Taking back part of a file: only some hunks, or with a choice for each overlap.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use super::merge::{merged_mode, with_bytes};
use super::observe::look_at;
use super::{
    Cause, Choice, Conflict, NetChange, NothingToDo, Request, Step, Verdict, content, select,
};
use crate::model::{Chain, Node, State, Subject, chains};
use crate::store::Store;
use crate::text::diff::{self, Region};
use crate::text::visible_path;

/// How many of a file's hunks an error lists.
const MOST_HUNKS_NAMED: usize = 8;

/// Lines of a file, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Lines {
    Now(Vec<Range<usize>>),
    /// In the file as the actions left it.
    AsLeft(Vec<Range<usize>>),
}

/// Which text an overlap gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pick {
    Mine,
    Old,
    /// The old lines, and then the present ones.
    Both,
}

/// For each overlap that is decided, by [`Overlap::key`].
pub(crate) type Picks = BTreeMap<usize, Pick>;

/// Lines that the actions changed, and later work changed again.
#[derive(Clone, Debug)]
pub(crate) struct Overlap {
    /// Its first line as the actions left it, which later edits do not move.
    pub key: usize,
    /// Counted from 1, in the file as it is now.
    pub line: usize,
    pub mine: Vec<u8>,
    pub old: Vec<u8>,
}

/// One file, and the hunks in it that a request asks for.
struct Hunks {
    before: Vec<u8>,
    now: Vec<u8>,
    regions: Vec<Region>,
}

impl Hunks {
    fn of(store: &Store, request: &Request, chain: &Chain, now: &State) -> Result<Self> {
        let net = NetChange::of(chain);
        let subject = &net.change.subject;
        let path = subject.file().unwrap_or(Path::new(""));
        let mut hunks = Self::read(store, &net, now).with_context(|| {
            format!("{} has no hunks to choose from: it has to be a text file, as it was and as it is now", visible_path(path))
        })?;
        let Some(lines) = request.lines.get(path) else {
            return Ok(hunks);
        };
        let all = std::mem::take(&mut hunks.regions);
        hunks.regions = all
            .iter()
            .filter(|region| lines.touch(region))
            .cloned()
            .collect();
        if hunks.regions.is_empty() && !all.is_empty() && matches!(lines, Lines::Now(_)) {
            return Err(no_hunk_there(path, &all).into());
        }
        Ok(hunks)
    }

    fn read(store: &Store, net: &NetChange, now: &State) -> Option<Self> {
        let change = &net.change;
        let text_of = |state: &State| {
            state.node().filter(|node| node.is_file())?;
            Some(content(store, &change.subject, state).bytes()?.to_vec())
        };
        // All the lines of a file that was created are one hunk.
        let before = match &change.before {
            State::Absent => Vec::new(),
            state => state
                .node()
                .filter(|node| node.is_file())
                .and(net.old_content(store).bytes())?
                .to_vec(),
        };
        let now = text_of(now)?;
        let regions = diff::regions(&before, &text_of(&change.after)?, &now)?;
        Some(Self {
            before,
            now,
            regions,
        })
    }

    fn overlaps(&self) -> impl Iterator<Item = &Region> {
        self.regions.iter().filter(|region| region.is_overlap)
    }

    /// An overlap with no pick gets the old text.
    fn taken_back(&self, picks: &Picks) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.now.len());
        let mut copied_to = 0;
        for region in &self.regions {
            let pick = picks
                .get(&region.lines_as_left.start)
                .filter(|_| region.is_overlap);
            let pick = pick.copied().unwrap_or(Pick::Old);
            if pick == Pick::Mine {
                continue;
            }
            let old = &self.before[region.bytes_before.clone()];
            text.extend(&self.now[copied_to..region.bytes_now.start]);
            text.extend(old);
            copied_to = if pick == Pick::Both {
                region.bytes_now.start
            } else {
                region.bytes_now.end
            };
            if !old.is_empty() && !old.ends_with(b"\n") && copied_to < self.now.len() {
                text.push(b'\n');
            }
        }
        text.extend(&self.now[copied_to..]);
        text
    }
}

impl Step {
    /// It is a file that was edited both by the actions and since, so choices for its overlaps may make it merge.
    pub(crate) fn may_merge_by_hand(&self) -> bool {
        let is_edited_since = self.conflict().is_some_and(|conflict| {
            matches!(conflict.cause, Cause::Later(_) | Cause::Unrecorded(_))
        });
        let is_file = |state: &State| state.node().is_some_and(Node::is_file);
        is_edited_since && is_file(&self.now) && is_file(&self.target)
    }
}

impl Lines {
    fn touch(&self, region: &Region) -> bool {
        let (wanted, hunk) = match self {
            Self::Now(wanted) => (wanted, &region.lines_now),
            Self::AsLeft(wanted) => (wanted, &region.lines_as_left),
        };
        wanted.iter().any(|wanted| diff::touches(hunk, wanted))
    }
}

fn no_hunk_there(path: &Path, all: &[Region]) -> NothingToDo {
    let place = |region: &Region| match region.lines_now.len() {
        0 => region.lines_now.start.max(1).to_string(),
        1 => region.lines_now.end.to_string(),
        _ => format!("{}-{}", region.lines_now.start + 1, region.lines_now.end),
    };
    let places: Vec<_> = all.iter().take(MOST_HUNKS_NAMED).map(place).collect();
    let more = if all.len() > places.len() {
        ", and more"
    } else {
        ""
    };
    NothingToDo(format!(
        "none of these changes is on those lines of {}; they are now on {}{more}",
        visible_path(path),
        places.join(", ")
    ))
}

/// Narrows the step for a whole file to what the request asks for within it, if it asks for any such thing.
pub(super) fn narrow(
    store: &Store,
    request: &Request,
    chain: &Chain,
    mut step: Step,
) -> Result<Step> {
    let Some(path) = step.subject.file() else {
        return Ok(step);
    };
    let has_lines = request.lines.contains_key(path);
    let picks = request
        .picks
        .get(path)
        .filter(|_| step.conflict().is_some());
    if !has_lines && picks.is_none()
        || !matches!(step.verdict, Verdict::Restore | Verdict::Conflict(_))
    {
        return Ok(step);
    }
    let hunks = Hunks::of(store, request, chain, &step.now)?;
    let no_picks = Picks::new();
    let picks = picks.unwrap_or(&no_picks);
    let merges = hunks
        .overlaps()
        .all(|overlap| picks.contains_key(&overlap.lines_as_left.start));
    if !merges && !has_lines {
        return Ok(step);
    }
    let choice = request.choice_for(&step.subject, merges);
    let is_overwritten = choice == Some(Choice::Overwrite);
    if is_overwritten && !has_lines {
        return Ok(step);
    }
    let bytes = hunks.taken_back(if is_overwritten { &no_picks } else { picks });
    step.verdict = match hunks.overlaps().next() {
        None if bytes == hunks.now => Verdict::Done,
        None if has_lines => Verdict::Restore,
        _ => {
            let cause = step
                .conflict()
                .map_or(Cause::Unrecorded(None), |conflict| conflict.cause);
            Verdict::Conflict(Conflict {
                cause,
                merges,
                choice,
            })
        }
    };
    if let Some(now) = step.now.node() {
        let mode = if has_lines {
            None
        } else {
            mode_taken_back(chain, now)
        };
        let node = Node {
            mode: mode.unwrap_or(now.mode),
            ..now.clone()
        };
        step.target = State::Node(with_bytes(node, &bytes));
        step.made = Some(bytes);
    }
    Ok(step)
}

fn mode_taken_back(chain: &Chain, now: &Node) -> Option<u32> {
    let after = chain.first()?.change.after.node()?;
    let before = chain.last()?.change.before.node()?;
    merged_mode(now.mode, after.mode, before.mode)
}

/// The overlaps that keep a file of this request from merging.
pub(crate) fn overlaps(store: &Store, request: &Request, path: &Path) -> Result<Vec<Overlap>> {
    let subject = Subject::Path(path.to_owned());
    let links = select::select(store, request)?.links;
    let chain = chains(&links).find(|chain| chain[0].change.subject == subject);
    let now = look_at(path).unwrap_or(State::Absent);
    let hunks = Hunks::of(
        store,
        request,
        chain.context("this plan does not change that file")?,
        &now,
    )?;
    let overlap = |region: &Region| Overlap {
        key: region.lines_as_left.start,
        line: region.lines_now.start + 1,
        mine: hunks.now[region.bytes_now.clone()].to_vec(),
        old: hunks.before[region.bytes_before.clone()].to_vec(),
    };
    Ok(hunks.overlaps().map(overlap).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(words: &str) -> Vec<u8> {
        words
            .split(' ')
            .flat_map(|word| format!("{word}\n").into_bytes())
            .collect()
    }

    fn hunks(before: &str, as_left: &str, now: &str) -> Hunks {
        let regions = diff::regions(&text(before), &text(as_left), &text(now)).unwrap();
        Hunks {
            before: text(before),
            now: text(now),
            regions,
        }
    }

    #[test]
    fn lines_are_those_of_the_file_as_it_is_now() {
        // The action changed `b`, removed `e` and added `Z`. Then someone put `mine` on top.
        let table = [
            (1, "mine a B c d f g Z"),
            (3, "mine a b c d f g Z"),
            (5, "mine a B c d e f g Z"),
            (6, "mine a B c d e f g Z"),
            (8, "mine a B c d f g"),
        ];
        for (line, wanted) in table {
            let mut hunks = hunks("a b c d e f g", "a B c d f g Z", "mine a B c d f g Z");
            let lines = Lines::Now(Vec::from_iter(Some(line - 1..line)));
            hunks.regions.retain(|region| lines.touch(region));
            assert_eq!(hunks.taken_back(&Picks::new()), text(wanted), "line {line}");
        }
    }

    #[test]
    fn each_overlap_gets_its_own_pick_and_the_rest_is_taken_back() {
        let hunks = hunks("a 1 b 2 c", "A 1 B 2 C", "x 1 B 2 y");
        let table = [
            ([Pick::Mine, Pick::Old], "x 1 b 2 c"),
            ([Pick::Old, Pick::Mine], "a 1 b 2 y"),
            ([Pick::Both, Pick::Both], "a x 1 b 2 c y"),
        ];
        for (picks, wanted) in table {
            let keys = hunks.overlaps().map(|overlap| overlap.lines_as_left.start);
            assert_eq!(hunks.taken_back(&keys.zip(picks).collect()), text(wanted));
        }
    }
}
