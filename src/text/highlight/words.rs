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
    let (lines, words) = ([old, new], [old, new].map(split));
    let (mut stretches, mut ends, mut shared) = ([Stretches::new(), Stretches::new()], [0, 0], 0);
    for op in capture_diff_slices(Algorithm::Myers, &words[0], &words[1]) {
        for (side, range) in [op.old_range(), op.new_range()].into_iter().enumerate() {
            let stretch = ends[side]
                ..ends[side]
                    + words[side][range]
                        .iter()
                        .map(|word| word.len())
                        .sum::<usize>();
            ends[side] = stretch.end;
            match stretches[side].last_mut() {
                _ if op.tag() == DiffTag::Equal => shared += ink(&lines[side][stretch]),
                _ if stretch.is_empty() => {}
                Some(last) if ink(&lines[side][last.end..stretch.start]) == 0 => {
                    last.end = stretch.end
                }
                _ => stretches[side].push(stretch),
            }
        }
    }
    (shared as f32 >= LEAST_SHARED * (ink(old) + ink(new)) as f32).then_some(stretches)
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
