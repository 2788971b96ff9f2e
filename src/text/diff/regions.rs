//! The places in a text where an earlier change could be taken back, one by one.

use std::ops::Range;

use similar::{MergeResolution, TextMerge};

use super::merge::can_merge;

/// One hunk of the change, found in the text as it is now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its lines, counted from 0, in the text as it is now and as the change left it.
    pub lines_now: Range<usize>,
    pub lines_as_left: Range<usize>,
    /// Its bytes in the text as it is now and as it was before the change.
    pub bytes_now: Range<usize>,
    pub bytes_before: Range<usize>,
    /// Later work changed these lines too, or the ones next to them.
    pub is_overlap: bool,
}

/// `None` if the texts cannot be merged at all.
pub fn regions(before: &[u8], as_left: &[u8], now: &[u8]) -> Option<Vec<Region>> {
    if ![before, as_left, now].into_iter().all(can_merge) {
        return None;
    }
    let merge = TextMerge::from_lines(as_left, now, before);
    let in_left = Starts::of((0..merge.base_len()).filter_map(|line| merge.base_line(line)));
    let in_now = Starts::of((0..merge.ours_len()).filter_map(|line| merge.ours_line(line)));
    let in_before = Starts::of((0..merge.theirs_len()).filter_map(|line| merge.theirs_line(line)));
    let of_change = merge
        .regions()
        .iter()
        .filter(|region| region.is_conflict() || region.resolution() == MergeResolution::Theirs);
    let regions = of_change.map(|region| Region {
        lines_now: in_now.lines(region.ours_range()),
        lines_as_left: in_left.lines(region.base_range()),
        bytes_now: in_now.bytes(region.ours_range()),
        bytes_before: in_before.bytes(region.theirs_range()),
        is_overlap: region.is_conflict(),
    });
    Some(regions.collect())
}

/// Whether a hunk touches any of `wanted`. One that only removed lines lies between two, and touches both.
pub fn touches(hunk: &Range<usize>, wanted: &Range<usize>) -> bool {
    if hunk.is_empty() {
        wanted.start <= hunk.start && hunk.start <= wanted.end
    } else {
        wanted.start < hunk.end && hunk.start < wanted.end
    }
}

/// Where each of the merge's lines starts. It also splits at a lone `\r`, which people's line numbers do not.
struct Starts {
    bytes: Vec<usize>,
    lines: Vec<usize>,
}

impl Starts {
    fn of<'t>(pieces: impl Iterator<Item = &'t [u8]>) -> Self {
        let mut starts = Self {
            bytes: vec![0],
            lines: vec![0],
        };
        for (at, piece) in pieces.enumerate() {
            starts.bytes.push(starts.bytes[at] + piece.len());
            starts
                .lines
                .push(starts.lines[at] + usize::from(!piece.ends_with(b"\r")));
        }
        starts
    }

    fn bytes(&self, pieces: Range<usize>) -> Range<usize> {
        self.bytes[pieces.start]..self.bytes[pieces.end]
    }

    fn lines(&self, pieces: Range<usize>) -> Range<usize> {
        self.lines[pieces.start]..self.lines[pieces.end]
    }
}
