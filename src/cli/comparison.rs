//! Printing diffs and commands: as a patch in a pipe, and with syntax colours on a terminal.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use bstr::ByteSlice;
use bytesize::ByteSize;
use ratatui::text::Span;

use super::output::{BOLD, CYAN, GREEN, Out, RED};

use super::rows;
use crate::model::{Node, State, Subject, raw_path};
use crate::recover::Content;
use crate::resources::ShownAs;
use crate::resources::sql::GridLine;
use crate::text::diff::{self, LineKind, Side};
use crate::text::highlight::{self, Look, TextDiff, Theme};
use crate::text::{visible, visible_bytes};

const PLAIN_FILE: u32 = 0o100_644;
/// Of each file. Syntax costs about a second for ten thousand lines, and the rest are still tinted.
const MOST_LINES_PAINTED: usize = 5_000;

/// Whom a diff in a pipe is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    /// Control characters are made visible.
    Person,
    /// The patch goes out byte for byte.
    Program,
}

/// One subject in two states.
pub(super) struct Comparison<'a> {
    pub subject: &'a Subject,
    pub project: &'a Path,
    pub old: (&'a State, Content),
    pub new: (&'a State, Content),
    /// The rows that differ, if it is a table or a SQLite file.
    pub rows: Vec<GridLine>,
}

impl Comparison<'_> {
    /// For a file, a patch that `git apply` takes. For anything else, comment lines that it passes over.
    pub(super) fn patch(&self) -> Vec<u8> {
        let mut patch = rows::as_comments(&self.rows).into_bytes();
        if patch.is_empty() || self.subject.file().is_some() {
            patch.extend(self.patch_of_content());
        }
        patch
    }

    fn patch_of_content(&self) -> Vec<u8> {
        let label = self.subject.label(self.project);
        let obstacle = [&self.old.1, &self.new.1]
            .into_iter()
            .find_map(|content| match content {
                Content::TooLarge(size) => {
                    Some(format!("too large to compare ({})", ByteSize(*size)))
                }
                Content::Unavailable(why) => Some(format!("not saved: {why}")),
                _ => None,
            });
        if let Some(obstacle) = obstacle {
            return format!("# {label}: {obstacle}\n").into_bytes();
        }
        let [old, new] = [&self.old, &self.new].map(|(state, content)| {
            Some(Side {
                mode: state.node().map_or(PLAIN_FILE, |node| node.mode),
                bytes: content.bytes()?,
            })
        });
        match self.subject {
            _ if old.is_none() && new.is_none() => Vec::new(),
            Subject::Path(path) => {
                let name = path
                    .strip_prefix(self.project)
                    .or(path.strip_prefix("/"))
                    .unwrap_or(path);
                diff::patch(raw_path::bytes(name), old, new)
            }
            subject if subject.shown_as() == ShownAs::Document => {
                diff::patch(label.replace(' ', "/").as_bytes(), old, new)
            }
            Subject::Pruned(_) => Vec::new(),
            _ => {
                let [old, new] = [old, new]
                    .map(|side| side.map_or("none".into(), |side| visible_bytes(side.bytes)));
                format!("# {label}: {old} -> {new}\n").into_bytes()
            }
        }
    }

    /// On a terminal, the reader is always a person.
    pub(super) fn print(&self, reader: Reader, out: &mut Out) -> Result<()> {
        if !self.rows.is_empty() && (out.is_terminal || reader == Reader::Person) {
            return rows::print(&self.rows, out);
        }
        let patch = self.patch();
        if reader == Reader::Program && !out.is_terminal {
            return out.raw(&patch);
        }
        let text = self.text().filter(|_| out.is_terminal && out.has_colour);
        // The hunks of a text are drawn afresh, with its syntax.
        for line in patch
            .lines()
            .take_while(|line| text.is_none() || !line.starts_with(b"@@"))
        {
            let style = match line.first() {
                _ if text.is_some() => BOLD,
                Some(b'+') => GREEN,
                Some(b'-') => RED,
                Some(b'@') => CYAN,
                Some(b' ' | b'\\') => anstyle::Style::new(),
                _ => BOLD,
            };
            out.styled_line(style, visible_bytes(&line.replace("\t", "    ")))?;
        }
        text.map_or(Ok(()), |text| print_hunks(&text, out))
    }

    /// `None` unless the patch is one run of hunks.
    fn text(&self) -> Option<TextDiff> {
        let [old, new] = [&self.old, &self.new].map(|(state, content)| match content.bytes() {
            Some(bytes) if diff::is_text(bytes) && state.node().is_none_or(Node::is_file) => {
                Some(bytes.to_vec())
            }
            _ => state.is_absent().then(Vec::new),
        });
        let name = match self.subject {
            Subject::Path(path) => path,
            subject if subject.shown_as() == ShownAs::Document => Path::new("json"),
            _ => return None,
        };
        Some(TextDiff::new(name, old?, new?))
    }
}

/// The terminal is asked for its background once, and only if something is highlighted.
fn theme() -> &'static Theme {
    static THEME: OnceLock<Theme> = OnceLock::new();
    THEME.get_or_init(|| Theme::for_terminal(|name| std::env::var(name).ok()))
}

fn print_hunks(text: &TextDiff, out: &mut Out) -> Result<()> {
    let theme = theme();
    let paints = text
        .paint(0..text.lines.len().min(MOST_LINES_PAINTED), &|| true)
        .unwrap_or_default();
    let mut hunks = text.hunks.iter().peekable();
    for (at, line) in text.lines.iter().enumerate() {
        if let Some((_, header)) = hunks.next_if(|(first, _)| *first == at) {
            out.styled_line(CYAN, header)?;
        }
        let look = Look::new(theme, paints.get(at), line.kind);
        let (sign, style) = look.sign();
        out.line(highlight::for_stream(
            Span::styled(sign, look.tints().0.patch(style)),
            text.text(at),
            look,
        ))?;
        if text.lacks_line_end(at) {
            out.line("\\ No newline at end of file")?;
        }
    }
    Ok(())
}

pub(super) fn print_command(command: &str, out: &mut Out) -> Result<()> {
    if !out.is_terminal || !out.has_colour {
        return command
            .lines()
            .try_for_each(|line| out.styled_line(BOLD, visible(line)));
    }
    let paints = highlight::paint_command(command);
    command.lines().enumerate().try_for_each(|(at, line)| {
        let look = Look::new(theme(), paints.get(at), LineKind::Context);
        out.line(highlight::for_stream(
            Span::default(),
            line.as_bytes(),
            look,
        ))
    })
}
