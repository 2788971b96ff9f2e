//! The pieces of text that panes are drawn from, cut or wrapped to fit.

use std::borrow::Cow;

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::highlight::{Look, Theme};
use crate::text::{diff, highlight, shorten, visible};
use crate::tui::keys::{self, Command};

/// No row is wider, so no more of a text is looked at.
const LONGEST_ROW: usize = 1_000;

pub(super) type Spans = Vec<Span<'static>>;

pub(super) fn span(text: impl Into<Cow<'static, str>>, style: Style) -> Span<'static> {
    Span::styled(text, style)
}

pub(super) fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// At most `width` wide, with `…` where it was cut.
pub(super) fn fit(mut spans: Spans, width: usize) -> Spans {
    if width_of(&spans) <= width {
        return spans;
    }
    let mut room = width;
    let mut kept = 0;
    for span in &spans {
        kept += 1;
        if span.width() >= room {
            break;
        }
        room -= span.width();
    }
    spans.truncate(kept);
    // The padding makes the last one too wide, so it gets its `…` even if it would just fit.
    if let Some(last) = spans.last_mut() {
        last.content = shorten(&format!("{}  ", last.content), room)
            .into_owned()
            .into();
    }
    spans
}

/// For paths, whose end says the most.
pub(super) fn shorten_start(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |(_, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used <= width
    };
    let start = text
        .grapheme_indices(true)
        .rev()
        .take_while(fits)
        .last()
        .map_or(text.len(), |(at, _)| at);
    format!("…{}", &text[start..])
}

/// A path with its folder in the background.
pub(super) fn path_spans(label: &str, width: usize, sought: &str, theme: &Theme) -> Spans {
    let mut label = shorten_start(label, width);
    // Half a folder's name is only noise.
    if let Some(slash) = label
        .trim_end_matches('/')
        .find('/')
        .filter(|_| label.starts_with('…'))
    {
        label.replace_range('…'.len_utf8()..slash, "");
    }
    let (folder, name) = label.split_at(
        label
            .trim_end_matches('/')
            .rfind('/')
            .map_or(0, |slash| slash + 1),
    );
    [
        marked(folder, theme.muted, sought, theme),
        marked(name, Style::new(), sought, theme),
    ]
    .concat()
}

/// The first line of a person's text, made visible, with what they search for marked.
pub(super) fn marked(text: &str, style: Style, sought: &str, theme: &Theme) -> Spans {
    let text = text.trim_start_matches('\n');
    let start = &text[..text.floor_char_boundary(LONGEST_ROW)];
    let line = start.lines().next().unwrap_or_default().as_bytes();
    let look = Look {
        sought,
        ..Look::new(theme, None, diff::LineKind::Context)
    };
    let (mut spans, _) = highlight::spans(line, 0..line.len(), LONGEST_ROW, look);
    spans
        .iter_mut()
        .for_each(|span| span.style = style.patch(span.style));
    spans.extend((line.len() < text.trim_end().len()).then(|| span(" …", theme.faint)));
    spans
}

/// Wrapped text, hanging from a sign.
pub(super) fn prose(sign: &str, text: &str, style: Style, width: usize) -> Vec<Spans> {
    let (first, rest) = if sign.is_empty() {
        (String::new(), "")
    } else {
        (format!("{sign} "), "  ")
    };
    let options = textwrap::Options::new(width.max(4))
        .initial_indent(&first)
        .subsequent_indent(rest);
    textwrap::wrap(&visible(text), options)
        .into_iter()
        .map(|line| vec![span(line.into_owned(), style)])
        .collect()
}

/// A command's key, and what it does.
pub(super) fn key_hint(command: Command, word: Option<String>, theme: &Theme) -> Spans {
    let (key, usual) = keys::hint(command);
    vec![
        span(key, theme.key),
        span(
            format!(" {}", word.as_deref().unwrap_or(usual)),
            theme.muted,
        ),
    ]
}

pub(super) fn join(parts: impl IntoIterator<Item = Spans>, between: Span<'static>) -> Spans {
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(&between)
}
