//! From a line's bytes to styled spans that are safe to show. The cost follows what is shown, not the line's length.

use std::borrow::Cow;
use std::ops::Range;

use crossterm::terminal::{Clear, ClearType};
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{LONG_LINE, Theme, Token};
use crate::text::diff::LineKind;
use crate::text::{visible, visible_bytes};

const TAB: &str = "    ";
/// Allows for emoji sequences and stacked marks.
const MOST_BYTES_A_COLUMN: usize = 16;

/// What is known about one line beyond its bytes. The default is plain.
#[derive(Clone, Debug, Default)]
pub struct Paint {
    /// Where each token ends.
    pub(super) tokens: Vec<(usize, Token)>,
    pub(super) changed: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub theme: &'a Theme,
    pub paint: Option<&'a Paint>,
    pub kind: LineKind,
    /// Text to mark, in any ASCII case.
    pub sought: &'a str,
}

impl<'a> Look<'a> {
    pub fn new(theme: &'a Theme, paint: Option<&'a Paint>, kind: LineKind) -> Self {
        Self {
            theme,
            paint,
            kind,
            sought: "",
        }
    }

    /// The style of the whole line, and that of its changed words.
    pub fn tints(&self) -> (Style, Style) {
        match self.kind {
            LineKind::Context => (Style::new(), Style::new()),
            LineKind::Removed => (self.theme.removed_line, self.theme.removed_word),
            LineKind::Added => (self.theme.added_line, self.theme.added_word),
        }
    }

    pub fn sign(&self) -> (&'static str, Style) {
        let style = match self.kind {
            LineKind::Context => self.theme.faint,
            LineKind::Removed => self.theme.danger,
            LineKind::Added => self.theme.good,
        };
        (self.kind.sign(), style)
    }

    fn style_at(&self, at: usize) -> Style {
        let (line, word) = self.tints();
        let Some(paint) = self.paint else { return line };
        let token = paint
            .tokens
            .get(paint.tokens.partition_point(|(end, _)| *end <= at));
        let is_changed = paint.changed.iter().any(|stretch| stretch.contains(&at));
        // The grey of a comment would be lost on the stronger tint.
        let token = token
            .map(|(_, token)| *token)
            .filter(|token| !is_changed || *token != Token::Comment);
        let style = token.map_or(line, |token| self.theme.token(token).patch(line));
        if is_changed { style.patch(word) } else { style }
    }
}

struct Glyph<'a> {
    at: usize,
    text: Cow<'a, str>,
    width: usize,
    /// It stands for something that cannot be shown as it is.
    is_escape: bool,
}

fn glyphs(line: &[u8], range: Range<usize>) -> impl Iterator<Item = Glyph<'_>> {
    let mut at = range.start;
    let mut column = 0;
    let units = line[range].utf8_chunks().flat_map(|chunk| {
        chunk
            .valid()
            .graphemes(true)
            .map(Ok)
            .chain(chunk.invalid().chunks(1).map(Err))
    });
    units.map(move |unit| {
        let (text, length) = match unit {
            Ok("\t") if line.len() > LONG_LINE => (Cow::Borrowed(" "), 1),
            Ok("\t") => (Cow::Borrowed(&TAB[column % TAB.len()..]), 1),
            Ok(grapheme) => (visible(grapheme), grapheme.len()),
            Err(byte) => (visible_bytes(byte), 1),
        };
        let glyph = Glyph {
            at,
            width: text.width(),
            is_escape: matches!(text, Cow::Owned(_)),
            text,
        };
        at += length;
        column += glyph.width;
        glyph
    })
}

/// As much of `range` of the line as fits in `width` columns, and whether that was all of it.
pub fn spans(
    line: &[u8],
    range: Range<usize>,
    width: usize,
    look: Look,
) -> (Vec<Span<'static>>, bool) {
    let end = range.end.min(
        range
            .start
            .saturating_add(width.saturating_add(1).saturating_mul(MOST_BYTES_A_COLUMN)),
    );
    let mut spans = Vec::<Span>::new();
    let mut used = 0;
    let mut found_until = 0;
    for glyph in glyphs(line, range.start..end) {
        used += glyph.width;
        if used > width {
            return (spans, false);
        }
        let here = line[glyph.at..].get(..look.sought.len());
        if here.is_some_and(|here| here.eq_ignore_ascii_case(look.sought.as_bytes())) {
            found_until = glyph.at + look.sought.len();
        }
        let style = match look.style_at(glyph.at) {
            style if glyph.at < found_until => style.patch(look.theme.found),
            style if glyph.is_escape => style.patch(look.theme.warning),
            style => style,
        };
        match spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(&glyph.text),
            _ => spans.push(Span::styled(glyph.text.into_owned(), style)),
        }
    }
    (spans, end == range.end)
}

/// A whole line with its escape sequences, for printing outside the console. Its tint runs to the terminal's edge.
pub fn for_stream(lead: Span, line: &[u8], look: Look) -> String {
    let (tint, _) = look.tints();
    let to_the_edge = tint
        .bg
        .map(|_| Span::styled(Clear(ClearType::UntilNewLine).to_string(), tint));
    let all = [lead]
        .into_iter()
        .chain(spans(line, 0..line.len(), usize::MAX, look).0)
        .chain(to_the_edge);
    all.map(|span| span.style.into_crossterm().apply(&span.content).to_string())
        .collect()
}

/// Where the line goes on after its first `columns`.
pub fn after_columns(line: &[u8], columns: usize) -> usize {
    if line.len() > LONG_LINE || columns == 0 {
        return boundary(line, columns);
    }
    overflow(line, 0, columns).unwrap_or(line.len())
}

/// How many rows the line takes when it is wrapped.
pub fn piece_count(line: &[u8], width: usize) -> usize {
    if line.len() > LONG_LINE {
        line.len().div_ceil(width.max(1))
    } else {
        piece_starts(line, width).count()
    }
}

/// The part of the line that is in its `nth` row when it is wrapped.
pub fn piece(line: &[u8], width: usize, nth: usize) -> Range<usize> {
    if line.len() > LONG_LINE {
        return boundary(line, nth * width)..boundary(line, (nth + 1) * width);
    }
    let mut starts = piece_starts(line, width).skip(nth);
    starts.next().unwrap_or(line.len())..starts.next().unwrap_or(line.len())
}

fn piece_starts(line: &[u8], width: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), move |start| overflow(line, *start, width))
}

/// The first glyph that does not fit, after one that is taken whether it fits or not.
fn overflow(line: &[u8], start: usize, width: usize) -> Option<usize> {
    let mut used = 0;
    let is_over = |glyph: &Glyph| {
        used += glyph.width;
        used > width && glyph.at > start
    };
    glyphs(line, start..line.len())
        .find(is_over)
        .map(|glyph| glyph.at)
}

/// The start of the character at or after `at`.
fn boundary(line: &[u8], at: usize) -> usize {
    let at = at.min(line.len());
    at + line[at..]
        .iter()
        .take(3)
        .take_while(|byte| **byte & 0xc0 == 0x80)
        .count()
}
