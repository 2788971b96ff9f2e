//! The footer, and the notice above it.

use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};

use super::canvas::Canvas;
use super::parts::{join, key_hint, prose, shorten_start, span, width_of};
use crate::recover::Choice;
use crate::text::number;
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{Dialog, Group, Motion, Pane, Prompt, Purpose, Screen, Tone};

const BETWEEN_HINTS: &str = "  ";
/// More would be a wall of text, and `?` has them all.
const MOST_HINTS: usize = 9;

type Hint = (Command, Option<String>);

impl Console {
    /// Gives the place of the cursor, if the person is typing.
    pub(super) fn draw_footer(&self, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let theme = canvas.theme;
        let area = area.inner(Margin::new(1, 0));
        if let Some(Dialog::Prompt(prompt)) = &self.dialog {
            return Some(draw_prompt(canvas, area, prompt));
        }
        let lasting: &[Command] = match &self.dialog {
            None if !self.is_writing() => &[Command::Help, Command::Quit],
            Some(Dialog::Report(_)) => &[Command::Quit],
            _ => &[],
        };
        let lasting = lasting
            .iter()
            .map(|command| key_hint(*command, None, theme));
        let right = join(lasting, Span::raw(BETWEEN_HINTS));
        let hints = match &self.dialog {
            Some(dialog) => hints_in(dialog),
            None => self.hints(),
        };
        let mut used = width_of(&right);
        let mut left = Vec::new();
        for (command, word) in hints.into_iter().take(MOST_HINTS) {
            let hint = key_hint(command, word, theme);
            used += width_of(&hint) + BETWEEN_HINTS.len();
            if used > area.width.into() {
                break;
            }
            left.push(hint);
        }
        canvas.row(area, 0, join(left, Span::raw(BETWEEN_HINTS)), right);
        None
    }

    /// What is most worth pressing here, first.
    fn hints(&self) -> Vec<Hint> {
        use Command::*;
        let screen = self.place.screen;
        let focus = self.place.focus;
        let in_diff = [
            Split,
            Compare,
            WholeFile,
            File(1),
            Hunk(1),
            Wrap,
            Search,
            Zoom,
            Pager,
        ];
        let (first, rest): (&[Command], &[Command]) = match (screen, focus) {
            (Screen::Plan, _) => (
                &[
                    Apply,
                    Choose(Choice::Merge),
                    Choose(Choice::Keep),
                    Choose(Choice::Overwrite),
                    Back,
                    ChooseForAll,
                ],
                if focus == Pane::Diff {
                    &in_diff
                } else {
                    &[Elsewhere, Scroll(Motion::Rows(1)), Split, Search]
                },
            ),
            (_, Pane::Diff) if self.file_with_hunks().is_some() => (
                &[Undo, Mark, Hunk(1), Back],
                &[Split, Compare, File(1), WholeFile, Search],
            ),
            (_, Pane::Diff) => (&[Undo, Back], &in_diff),
            (_, Pane::Detail) => (&[Undo, Back], &[Copy, Pager, Pin]),
            (_, Pane::Files) => (
                &[Undo, Mark, History, Back],
                &[Elsewhere, Split, Compare, Search, MarkAll],
            ),
            (Screen::Lost, _) => (
                &[Undo, Mark, Search, Timeline],
                &[MarkAll, Noise, History, Elsewhere, Copy],
            ),
            (Screen::Found, _) => (
                &[Undo, Search, Timeline, Back],
                &[History, Compare, WholeFile],
            ),
            (Screen::History, _) => (
                &[Undo, Compare, Back],
                &[Elsewhere, Split, Scroll(Motion::Rows(1))],
            ),
            _ if self.timeline.rows.is_empty() => (&[Filter], &[]),
            _ if self.action().is_some_and(|action| action.held.is_some()) => {
                (&[Undo, Open, Forget, Lost], &[Found, Search, Pin])
            }
            _ if self.is_on_redoable() => (&[Redo, Open, Lost], &[Search, Filter, Rewind, Pin]),
            _ if self.timeline.group().is_some() => (
                &[Undo, Open, File(1), Scroll(Motion::Rows(1))],
                &[Split, Zoom, Lost, Found],
            ),
            _ => (
                &[Undo, Open, Lost, Found],
                &[
                    Search, Rewind, Noise, Filter, Pin, Mark, Split, Compare, History, Redo,
                ],
            ),
        };
        let again = (!self.sought.is_empty()).then_some(Again(1));
        first
            .iter()
            .copied()
            .chain(again)
            .chain(rest.iter().copied())
            .filter(|command| self.obstacle(*command).is_none())
            .map(|command| (command, self.word_for(command)))
            .collect()
    }

    /// Where the table's word would be too vague.
    fn word_for(&self, command: Command) -> Option<String> {
        let marks = match self.place.screen {
            Screen::Lost => self.lost.marks.len(),
            _ => self.timeline.marks.len() + self.marked_files(),
        };
        Some(match (command, self.place.screen) {
            (Command::Undo, Screen::History) => "restore this version".to_owned(),
            (Command::Undo, Screen::Lost) if marks > 0 => {
                format!("restore {} marked", number(marks))
            }
            (Command::Undo, Screen::Lost) => "restore".to_owned(),
            (Command::Undo, _) if marks > 0 => format!("undo {} marked", number(marks)),
            (Command::Undo, Screen::Found) => "undo it in this file".to_owned(),
            (Command::Undo, _) => match self.timeline.group() {
                Some((Group::Session, _)) => "undo this session".to_owned(),
                Some((Group::Prompt, _)) => "undo this prompt".to_owned(),
                None => format!("undo #{}", self.action()?.id),
            },
            (Command::Mark, _) if self.place.focus == Pane::Diff => "mark hunk".to_owned(),
            (Command::Back, Screen::Plan) if self.place.focus == Pane::List => "cancel".to_owned(),
            (Command::Open, _) if self.current_files().is_some() => "files".to_owned(),
            (Command::Split, _) if self.diff.wants_split => "unified".to_owned(),
            (Command::Pin, _) => self.action()?.pin.as_ref().map(|_| "unpin".to_owned())?,
            _ => return None,
        })
    }

    pub(super) fn draw_notice(&self, canvas: &mut Canvas, body: Rect) {
        let Some(notice) = &self.notice else { return };
        let (sign, style) = match notice.tone {
            Tone::Good => ("✓", canvas.theme.good),
            Tone::Hint => ("›", canvas.theme.warning),
            Tone::Bad => ("✗", canvas.theme.danger),
        };
        let lines = prose(sign, &notice.text, style, usize::from(body.width) - 4);
        let height = lines.len().min(body.height.into()) as u16;
        let width = if let [only] = lines.as_slice() {
            width_of(only) as u16 + 2
        } else {
            body.width - 2
        };
        let area = Rect::new(body.x + 1, body.bottom() - height, width, height).intersection(body);
        Clear.render(area, canvas.buffer);
        canvas.lines(area.inner(Margin::new(1, 0)), lines);
    }
}

fn hints_in(dialog: &Dialog) -> Vec<Hint> {
    let down = Command::Move(Motion::Rows(1));
    let mut hints = Vec::new();
    match dialog {
        Dialog::Prompt(_) => {}
        Dialog::Help { .. } => hints.extend([(down, "scroll"), (Command::Back, "close")]),
        Dialog::Filter(_) => hints.extend([
            (down, "move"),
            (Command::Open, "change"),
            (Command::Back, "done"),
        ]),
        Dialog::Overlaps(overlaps) => {
            hints.push((Command::Choose(Choice::Keep), "keep mine"));
            hints.push((Command::Choose(Choice::Overwrite), "take the old"));
            hints.push((Command::KeepBoth, "both"));
            hints.extend((overlaps.at > 0).then_some((Command::Sideways(-1), "previous")));
            hints.push((Command::Back, "cancel"));
        }
        Dialog::Report(report) => {
            hints.push((Command::Open, "continue"));
            hints.extend(report.action.map(|_| (Command::Redo, "take this back")));
        }
    }
    let worded = |(command, word): (Command, &str)| (command, Some(word.to_owned()));
    hints.into_iter().map(worded).collect()
}

fn draw_prompt(canvas: &mut Canvas, area: Rect, prompt: &Prompt) -> Position {
    let theme = canvas.theme;
    let (label, verb) = match &prompt.purpose {
        Purpose::Search => ("Search".to_owned(), "keep"),
        Purpose::Note(action) => (format!("Note for #{action}"), "pin"),
        Purpose::Destination(..) => ("Write into".to_owned(), "plan"),
        Purpose::Content => ("Find text".to_owned(), "keep"),
        Purpose::FilterSince => (
            "Since (20m, 14:30, yesterday, or a number)".to_owned(),
            "filter",
        ),
        Purpose::Forget(action) => (
            format!("Type erase to lose #{action} and what it saved"),
            "confirm",
        ),
        Purpose::FilterPath => ("Only this path".to_owned(), "filter"),
    };
    let label = span(format!("{label}: "), theme.key);
    let hints = [(Command::Open, verb), (Command::Back, "cancel")]
        .map(|(command, word)| key_hint(command, Some(word.to_owned()), theme));
    let right = if area.width >= 70 {
        join(hints, Span::raw(BETWEEN_HINTS))
    } else {
        Vec::new()
    };
    let room = usize::from(area.width).saturating_sub(label.width() + width_of(&right) + 2);
    let value = prompt.input.value();
    let (before, after) = value.split_at(
        value
            .char_indices()
            .nth(prompt.input.cursor())
            .map_or(value.len(), |(at, _)| at),
    );
    let before = Span::raw(shorten_start(&crate::text::visible(before), room));
    let column = (label.width() + before.width()).min(area.width.into());
    let cursor = Position::new(area.x + column as u16, area.y);
    canvas.row(
        area,
        0,
        vec![
            label,
            before,
            Span::raw(crate::text::visible(after).into_owned()),
        ],
        right,
    );
    cursor
}
