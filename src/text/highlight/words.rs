//! Which words differ between two lines that are alike.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::LONG_LINE;

/// In lines that share less than this, nearly all would be emphasised, which says nothing.
const LEAST_SHARED: f32 = 0.45;

pub(super) type Stretches = Vec<Range<usize>>;

/// The stretches that changed in each line, or `None` if the lines are not alike.
pub(super) fn changed(old: &[u8], new: &[u8]) -> Option<[Stretches; 2]> {
    if old.len().max(new.len()) > LONG_LINE {
        let start = shared_start(old, new);
        let shared_end = old[start..]
            .iter()
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        return Some(
            [old, new].map(|line| std::iter::once(start..line.len() - shared_end).collect()),
        );
    }
    let mut sides = [old, new].map(Side::new);
    for op in capture_diff_slices(Algorithm::Myers, &sides[0].words, &sides[1].words) {
        sides[0].pass(op.old_range(), op.tag());
        sides[1].pass(op.new_range(), op.tag());
    }
    let shared = sides[0].shared_ink + sides[1].shared_ink;
    let are_alike = shared as f32 >= LEAST_SHARED * (ink(old) + ink(new)) as f32;
    are_alike.then(|| sides.map(|side| side.changed))
}

/// One of the two lines, read from left to right.
struct Side<'l> {
    line: &'l [u8],
    words: Vec<&'l [u8]>,
    read_to: usize,
    shared_ink: usize,
    changed: Stretches,
}

impl<'l> Side<'l> {
    fn new(line: &'l [u8]) -> Self {
        Self {
            line,
            words: split(line),
            read_to: 0,
            shared_ink: 0,
            changed: Stretches::new(),
        }
    }

    /// Changes with only space between them become one.
    fn pass(&mut self, words: Range<usize>, tag: DiffTag) {
        let length: usize = self.words[words].iter().map(|word| word.len()).sum();
        let stretch = self.read_to..self.read_to + length;
        self.read_to = stretch.end;
        match self.changed.last_mut() {
            _ if tag == DiffTag::Equal => self.shared_ink += ink(&self.line[stretch]),
            _ if stretch.is_empty() => {}
            Some(last) if ink(&self.line[last.end..stretch.start]) == 0 => last.end = stretch.end,
            _ => self.changed.push(stretch),
        }
    }
}

pub(super) fn shared_start(old: &[u8], new: &[u8]) -> usize {
    old.iter().zip(new).take_while(|(a, b)| a == b).count()
}

fn ink(text: &[u8]) -> usize {
    text.iter()
        .filter(|byte| !byte.is_ascii_whitespace())
        .count()
}

/// Into words, runs of spaces, and single marks.
fn split(line: &[u8]) -> Vec<&[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    line.chunk_by(|a, b| is_letter(a) && is_letter(b) || (*a, *b) == (b' ', b' '))
        .collect()
}
