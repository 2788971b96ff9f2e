//! A line diff as plain data, which patches and the console both render.

use std::ops::Range;
use std::time::Duration;

use similar::{Algorithm, DiffOp, DiffTag, TextDiff, group_diff_ops};

/// After this long the diff is finished coarsely: still correct, but longer than it need be.
const TIME_LIMIT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The lines covered on each side, counted from 0.
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    /// Counted from 1, on each side that has the line.
    pub old_number: Option<usize>,
    pub new_number: Option<usize>,
    /// The line with its line end: in the new input if it was added, else in the old.
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Removed,
    Added,
}

impl LineKind {
    /// What starts the line in a unified diff.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Context => " ",
            Self::Removed => "-",
            Self::Added => "+",
        }
    }
}

impl Hunk {
    /// As in a unified diff: `@@ -1,3 +1,4 @@`.
    pub fn header(&self) -> String {
        let span = |lines: &Range<usize>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => format!("{}", lines.start + 1),
            length => format!("{},{length}", lines.start + 1),
        };
        format!("@@ -{} +{} @@", span(&self.old), span(&self.new))
    }
}

impl Line {
    /// This line's bytes, given the inputs of the diff.
    pub fn text<'a>(&self, old: &'a [u8], new: &'a [u8]) -> &'a [u8] {
        let side = if self.kind == LineKind::Added {
            new
        } else {
            old
        };
        &side[self.bytes.clone()]
    }
}

/// The changes, each with up to `context` unchanged lines on either side.
pub fn hunks(old: &[u8], new: &[u8], context: usize) -> Vec<Hunk> {
    let old = Lines::of(old);
    let new = Lines::of(new);
    let context = context.min(old.starts.len());
    group_diff_ops(compare(&old, &new), context)
        .iter()
        .filter_map(|group| hunk(group, &old, &new))
        .collect()
}

/// How many lines were added, and how many removed.
pub fn line_counts(old: &[u8], new: &[u8]) -> (usize, usize) {
    compare(&Lines::of(old), &Lines::of(new))
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .fold((0, 0), |(added, removed), op| {
            (added + op.new_range().len(), removed + op.old_range().len())
        })
}

/// Split at `\n` alone, as git does. `similar` would also split at a lone `\r`.
struct Lines<'a> {
    bytes: &'a [u8],
    /// Where each line starts, and then where the last one ends.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(bytes: &'a [u8]) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', bytes).map(|at| at + 1));
        if starts.last() != Some(&bytes.len()) {
            starts.push(bytes.len());
        }
        Self { bytes, starts }
    }

    fn range(&self, line: usize) -> Range<usize> {
        self.starts[line]..self.starts[line + 1]
    }

    fn slices(&self) -> Vec<&'a [u8]> {
        self.starts
            .windows(2)
            .map(|ends| &self.bytes[ends[0]..ends[1]])
            .collect()
    }
}

fn compare(old: &Lines, new: &Lines) -> Vec<DiffOp> {
    // A large delete is shown as thousands of these, and they need no search.
    if new.bytes.is_empty() && !old.bytes.is_empty() {
        return vec![DiffOp::Delete {
            old_index: 0,
            old_len: old.starts.len() - 1,
            new_index: 0,
        }];
    }
    TextDiff::configure()
        .algorithm(Algorithm::Myers)
        .indent_heuristic(true)
        .timeout(TIME_LIMIT)
        .diff_slices(&old.slices(), &new.slices())
        .ops()
        .to_vec()
}

fn hunk(group: &[DiffOp], old: &Lines, new: &Lines) -> Option<Hunk> {
    let mut lines = Vec::new();
    for op in group {
        let equal = op.tag() == DiffTag::Equal;
        lines.extend(
            op.old_range()
                .zip(op.new_range().start..)
                .map(|(at, new_at)| Line {
                    kind: if equal {
                        LineKind::Context
                    } else {
                        LineKind::Removed
                    },
                    old_number: Some(at + 1),
                    new_number: equal.then_some(new_at + 1),
                    bytes: old.range(at),
                }),
        );
        if !equal {
            lines.extend(op.new_range().map(|at| Line {
                kind: LineKind::Added,
                old_number: None,
                new_number: Some(at + 1),
                bytes: new.range(at),
            }));
        }
    }
    let first = group.first()?;
    let last = group.last()?;
    Some(Hunk {
        old: first.old_range().start..last.old_range().end,
        new: first.new_range().start..last.new_range().end,
        lines,
    })
}
