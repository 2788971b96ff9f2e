//! Two texts compared and laid out in rows. Laying out is done once; painting is done for any lines on demand.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::syntax::{self, Reader};
use super::{LONG_LINE, Paint, words};
use crate::text::diff::{self, Line, LineKind};
use crate::text::visible_bytes;

const CONTEXT: usize = 3;
const BOM: &[u8] = "\u{feff}".as_bytes();
/// In a block with more pairs of lines than this, a line is compared only with the one opposite.
const MOST_PAIRS_TRIED: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// A hunk begins, after this many lines that are left out.
    Skipped(u32),
    /// Places in [`TextDiff::lines`]: on the left and on the right. In one column, only the first is used.
    Lines([Option<u32>; 2]),
}

impl Row {
    pub fn lines(self) -> impl Iterator<Item = usize> {
        let lines = if let Self::Lines(lines) = self {
            lines
        } else {
            [None; 2]
        };
        lines.into_iter().flatten().map(|line| line as usize)
    }
}

/// Lines that were replaced, and those that replaced them.
struct Block {
    removed: Range<usize>,
    added: Range<usize>,
}

#[derive(Default)]
pub struct TextDiff {
    name: PathBuf,
    old: Vec<u8>,
    new: Vec<u8>,
    /// The two sides end their lines differently, so carriage returns are shown.
    shows_returns: bool,
    blocks: Vec<Block>,
    /// The rows in one column, and side by side.
    pub unified: Vec<Row>,
    pub split: Vec<Row>,
    pub lines: Vec<Line>,
    /// Each hunk's `@@` line, with the place of its first line.
    pub hunks: Vec<(usize, String)>,
    pub added: usize,
    pub removed: usize,
}

impl TextDiff {
    /// `name` tells the language.
    pub fn new(name: &Path, mut old: Vec<u8>, mut new: Vec<u8>) -> Self {
        // A mark of byte order is shown only where it is the change.
        let may_lose_mark = |side: &[u8]| side.is_empty() || side.starts_with(BOM);
        if may_lose_mark(&old) && may_lose_mark(&new) {
            old.drain(..BOM.len().min(old.len()));
            new.drain(..BOM.len().min(new.len()));
        }
        let shows_returns = !old.is_empty()
            && !new.is_empty()
            && old.contains_str("\r\n") != new.contains_str("\r\n");
        let hunks = diff::hunks(&old, &new, CONTEXT);
        let mut this = Self {
            name: name.to_owned(),
            old,
            new,
            shows_returns,
            ..Self::default()
        };
        let mut shown_to = 0;
        for hunk in hunks {
            if hunk.old.start > shown_to {
                let skipped = Row::Skipped((hunk.old.start - shown_to) as u32);
                this.unified.push(skipped);
                this.split.push(skipped);
            }
            shown_to = hunk.old.end;
            let first = this.lines.len();
            this.hunks.push((first, hunk.header()));
            if first == 0 {
                this.lines = hunk.lines
            } else {
                this.lines.extend(hunk.lines)
            }
            this.lay_out(first);
        }
        this
    }

    /// One text with nothing to compare it with.
    pub fn whole(name: &Path, text: Vec<u8>) -> Self {
        let mut this = Self::new(name, text, Vec::new());
        this.lines
            .iter_mut()
            .for_each(|line| line.kind = LineKind::Context);
        this.removed = 0;
        this
    }

    /// The hunk that has this place in [`Self::lines`].
    pub fn hunk_of(&self, line: usize) -> usize {
        self.hunks
            .partition_point(|(first, _)| *first <= line)
            .saturating_sub(1)
    }

    /// The lines of the new text that a hunk shows, counted from 0.
    pub fn new_lines_of(&self, hunk: usize) -> Range<usize> {
        let first_of = |hunk: usize| {
            self.hunks
                .get(hunk)
                .map_or(self.lines.len(), |(first, _)| *first)
        };
        let shown = &self.lines[first_of(hunk)..first_of(hunk + 1)];
        let first = shown.iter().find_map(|line| line.new_number).unwrap_or(1);
        let last = shown
            .iter()
            .rev()
            .find_map(|line| line.new_number)
            .unwrap_or(0);
        first - 1..last
    }

    fn lay_out(&mut self, mut at: usize) {
        self.unified
            .extend((at..self.lines.len()).map(|line| Row::Lines([Some(line as u32), None])));
        while at < self.lines.len() {
            let [context, removed, added] = [LineKind::Context, LineKind::Removed, LineKind::Added]
                .map(|kind| {
                    let start = at;
                    at += self.lines[at..]
                        .iter()
                        .take_while(|line| line.kind == kind)
                        .count();
                    start..at
                });
            self.split
                .extend(context.map(|line| Row::Lines([Some(line as u32); 2])));
            let opposite = |nth| {
                Row::Lines([&removed, &added].map(|side| Some(side.clone().nth(nth)? as u32)))
            };
            self.split
                .extend((0..removed.len().max(added.len())).map(opposite));
            self.removed += removed.len();
            self.added += added.len();
            if !removed.is_empty() && !added.is_empty() {
                self.blocks.push(Block { removed, added });
            }
        }
    }

    /// One side is empty, so this is a whole file more than it is a change.
    pub fn is_one_sided(&self) -> bool {
        self.old.is_empty() || self.new.is_empty()
    }

    pub fn lacks_line_end(&self, line: usize) -> bool {
        !self.lines[line].text(&self.old, &self.new).ends_with(b"\n")
    }

    /// Without its line end.
    pub fn text(&self, line: usize) -> &[u8] {
        let text = self.lines[line].text(&self.old, &self.new);
        let without_return = text.strip_suffix(b"\r\n").filter(|_| !self.shows_returns);
        without_return.or(text.strip_suffix(b"\n")).unwrap_or(text)
    }

    /// As plain text with nothing hidden in it: the whole file if one side is empty, or else a unified diff.
    pub fn plain(&self) -> String {
        let mut plain = String::new();
        let mut hunks = self.hunks.iter().peekable();
        for (at, line) in self.lines.iter().enumerate() {
            if !self.is_one_sided() {
                plain.extend(
                    hunks
                        .next_if(|(first, _)| *first == at)
                        .map(|(_, header)| format!("{header}\n")),
                );
                plain += line.kind.sign();
            }
            let cells: Vec<_> = self
                .text(at)
                .split(|byte| *byte == b'\t')
                .map(visible_bytes)
                .collect();
            plain += &cells.join("\t");
            plain.push('\n');
        }
        plain
    }

    /// If the first line that changed is very long, as in a minified file: how far into it the change is.
    pub fn far_change(&self) -> Option<usize> {
        let block = self.blocks.first()?;
        let old = self.text(block.removed.start);
        let new = self.text(block.added.start);
        (old.len().min(new.len()) > LONG_LINE).then(|| words::shared_start(old, new))
    }

    /// The paint of each of these lines, or `None` once it is no longer wanted.
    pub fn paint(&self, lines: Range<usize>, is_wanted: &dyn Fn() -> bool) -> Option<Vec<Paint>> {
        let mut paints = vec![Paint::default(); lines.len()];
        let sample = if self.new.is_empty() {
            &self.old
        } else {
            &self.new
        };
        if let Some(language) = syntax::language_of(&self.name, sample) {
            let mut readers = [&self.old, &self.new].map(|text| Reader::new(text, language));
            for (line, paint) in self.lines[lines.clone()].iter().zip(&mut paints) {
                let reader = &mut readers[usize::from(line.kind == LineKind::Added)];
                paint.tokens = reader.tokens(line.bytes.clone(), is_wanted)?;
            }
        }
        let first = self
            .blocks
            .partition_point(|block| block.added.end <= lines.start);
        for block in self.blocks[first..]
            .iter()
            .take_while(|block| block.removed.start < lines.end)
        {
            for (line, changed) in self
                .changed_words(block, &lines)
                .filter(|(line, _)| lines.contains(line))
            {
                paints[line - lines.start].changed = changed;
            }
        }
        Some(paints)
    }

    /// Pairs each removed line with the next added one that is like it.
    fn changed_words(
        &self,
        block: &Block,
        wanted: &Range<usize>,
    ) -> impl Iterator<Item = (usize, words::Stretches)> {
        let Block { removed, added } = block;
        let searches =
            removed.len() != added.len() && removed.len() * added.len() <= MOST_PAIRS_TRIED;
        let mut unpaired = added.start;
        let pair = move |(old, opposite): (usize, usize)| {
            let mut candidates = if searches {
                unpaired..added.end
            } else if wanted.contains(&old) || wanted.contains(&opposite) {
                opposite..added.end.min(opposite + 1)
            } else {
                return None;
            };
            let (new, [in_old, in_new]) = candidates
                .find_map(|new| Some((new, words::changed(self.text(old), self.text(new))?)))?;
            unpaired = new + 1;
            Some([(old, in_old), (new, in_new)])
        };
        removed
            .clone()
            .zip(added.start..)
            .filter_map(pair)
            .flatten()
    }
}
