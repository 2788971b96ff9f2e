//! The one table of keys. Input, the footer, the help and the manual all come from it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Motion, Screen};
use crate::recover::Choice;

/// Where a command has a number, it is a direction: 1 or -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Command {
    Move(Motion),
    CyclePanes(isize),
    Sideways(isize),
    Open,
    Back,
    Zoom,
    Scroll(Motion),
    Pan(isize),
    File(isize),
    Hunk(isize),
    Split,
    Compare,
    WholeFile,
    Wrap,
    Search,
    Again(isize),
    Filter,
    Timeline,
    Lost,
    Found,
    NextLoss,
    Noise,
    History,
    Mark,
    MarkAll,
    Undo,
    Rewind,
    UndoSession,
    Redo,
    Elsewhere,
    Pin,
    Forget,
    Apply,
    Choose(Choice),
    KeepBoth,
    ChooseForAll,
    Pager,
    Copy,
    Refresh,
    Help,
    Quit,
    Suspend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Recover,
    /// These hold only in a plan, and there they come first.
    Plan,
    Find,
    Move,
    Diff,
    General,
}

impl Topic {
    pub(super) const ALL: [Self; 6] = [
        Self::Recover,
        Self::Plan,
        Self::Find,
        Self::Move,
        Self::Diff,
        Self::General,
    ];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Recover => "Take back",
            Self::Plan => "In a plan",
            Self::Find => "Find",
            Self::Move => "Move",
            Self::Diff => "Diff",
            Self::General => "General",
        }
    }
}

pub(super) struct Binding {
    pub topic: Topic,
    /// For each command, the names of its keys with spaces between.
    keys: &'static [(&'static str, Command)],
    /// For the footer.
    word: &'static str,
    pub help: &'static str,
}

impl Binding {
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.keys.iter().flat_map(|(names, _)| names.split(' '))
    }
}

const fn row(
    topic: Topic,
    keys: &'static [(&'static str, Command)],
    word: &'static str,
    help: &'static str,
) -> Binding {
    Binding {
        topic,
        keys,
        word,
        help,
    }
}

#[rustfmt::skip]
pub(super) const BINDINGS: &[Binding] = {
    use {Command::*, Motion::*};
    &[
        row(Topic::Recover, &[("u", Undo)], "undo", "Undo this, or what is marked"),
        row(Topic::Recover, &[("U", Rewind)], "rewind to here", "Undo this and all that followed"),
        row(Topic::Recover, &[("S", UndoSession)], "undo session", "Undo this action's whole session"),
        row(Topic::Recover, &[("r", Redo)], "redo", "Redo: take an undo back"),
        row(Topic::Recover, &[("x", Elsewhere)], "write elsewhere", "Write the old files to a folder"),
        row(Topic::Recover, &[("Space", Mark)], "mark", "Mark an action, folder, file or hunk"),
        row(Topic::Recover, &[("a", MarkAll)], "mark all", "Mark all files, or none"),
        row(Topic::Recover, &[("p", Pin)], "pin", "Pin, with a note; or unpin"),
        row(Topic::Recover, &[("D", Forget)], "forget", "Erase an action for good, freeing space"),
        row(Topic::Plan, &[("y", Apply)], "apply", "Apply the plan. No other key writes"),
        row(Topic::Plan, &[("m", Choose(Choice::Merge))], "merge", "Conflict: merge, asking about overlaps"),
        row(Topic::Plan, &[("e", Choose(Choice::Keep))], "keep mine", "Conflict: keep the file as it is"),
        row(Topic::Plan, &[("O", Choose(Choice::Overwrite))], "overwrite", "Conflict: overwrite, saving it first"),
        row(Topic::Plan, &[("b", KeepBoth)], "both", "Overlap: the old lines, then mine"),
        row(Topic::Plan, &[("a", ChooseForAll)], "same for the rest", "Repeat the last choice for the rest"),
        row(Topic::Find, &[("1", Timeline)], "timeline", "The timeline"),
        row(Topic::Find, &[("2", Lost)], "lost files", "Lost files, only copies first"),
        row(Topic::Find, &[("3", Found)], "find text", "Find text that was added or removed"),
        row(Topic::Find, &[("!", NextLoss)], "next loss", "Next action that lost an only copy"),
        row(Topic::Find, &[("z", Noise)], "noise", "Show or fold logs, caches and builds"),
        row(Topic::Find, &[("H", History)], "history", "Every version of this file"),
        row(Topic::Find, &[("/", Search)], "search", "Search commands, paths or the diff"),
        row(Topic::Find, &[("n", Again(1)), ("N", Again(-1))], "next match", "Next and previous match"),
        row(Topic::Find, &[("f", Filter)], "filter", "Filter by agent, state, time or path"),
        row(Topic::Move, &[("j ↓", Move(Rows(1))), ("k ↑", Move(Rows(-1)))], "move", "Down and up"),
        row(Topic::Move, &[("PgDn", Move(HalfPages(2))), ("PgUp", Move(HalfPages(-2)))], "page", "By a page"),
        row(Topic::Move, &[("g Home", Move(First)), ("G End", Move(Last))], "ends", "To the top and the bottom"),
        row(Topic::Move, &[("h ←", Sideways(-1)), ("l →", Sideways(1))], "pane", "Between list, files and diff"),
        row(Topic::Move, &[("Tab", CyclePanes(1)), ("Shift-Tab", CyclePanes(-1))], "pane", "Through all panes"),
        row(Topic::Move, &[("Enter", Open)], "open", "Go in; fold or unfold"),
        row(Topic::Move, &[("Esc", Back)], "back", "Go out; clear search, marks, filter"),
        row(Topic::Move, &[("+", Zoom)], "zoom", "Give this pane the whole screen"),
        row(Topic::Diff, &[("J", Scroll(Rows(1))), ("K", Scroll(Rows(-1)))], "scroll", "Scroll, from any pane"),
        row(Topic::Diff, &[("Ctrl-d", Scroll(HalfPages(1))), ("Ctrl-u", Scroll(HalfPages(-1)))], "scroll", "By half a page"),
        row(Topic::Diff, &[("<", Pan(-1)), (">", Pan(1))], "pan", "Scroll sideways"),
        row(Topic::Diff, &[("[", File(-1)), ("]", File(1))], "next file", "Previous and next file"),
        row(Topic::Diff, &[("{", Hunk(-1)), ("}", Hunk(1))], "next hunk", "Previous and next hunk"),
        row(Topic::Diff, &[("s", Split)], "side by side", "Side by side, or unified"),
        row(Topic::Diff, &[("c", Compare)], "compare", "Change what is compared"),
        row(Topic::Diff, &[("v", WholeFile)], "whole file", "The whole file: before, then after"),
        row(Topic::Diff, &[("w", Wrap)], "wrap", "Wrap long lines"),
        row(Topic::General, &[("o", Pager)], "pager", "Open the diff or command in the pager"),
        row(Topic::General, &[("y", Copy)], "copy", "Copy the command or the path"),
        row(Topic::General, &[("Ctrl-l", Refresh)], "refresh", "Look at the disk again"),
        row(Topic::General, &[("?", Help)], "help", "This help"),
        row(Topic::General, &[("Ctrl-z", Suspend)], "suspend", "Suspend"),
        row(Topic::General, &[("q Ctrl-c", Quit)], "quit", "Quit"),
    ]
};

fn name_of(key: KeyEvent) -> Option<String> {
    let name = match key.code {
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            return Some(format!("Ctrl-{letter}"));
        }
        KeyCode::Char(letter) if !key.modifiers.contains(KeyModifiers::ALT) => {
            return Some(letter.into());
        }
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        _ => return None,
    };
    Some(name.to_owned())
}

pub(super) fn command_for(key: KeyEvent, screen: Screen) -> Option<Command> {
    let name = name_of(key)?;
    let is_of_plan = |row: &&Binding| row.topic == Topic::Plan;
    let first = BINDINGS
        .iter()
        .filter(|row| is_of_plan(row) && screen == Screen::Plan);
    let others = BINDINGS.iter().filter(|row| !is_of_plan(row));
    first
        .chain(others)
        .flat_map(|row| row.keys)
        .find(|(names, _)| names.split(' ').any(|one| one == name))
        .map(|(_, command)| *command)
}

/// A command's first key, and its word for the footer.
pub(super) fn hint(command: Command) -> (&'static str, &'static str) {
    let of_row = |row: &Binding| {
        let (names, _) = row.keys.iter().find(|(_, bound)| *bound == command)?;
        Some((names.split(' ').next()?, row.word))
    };
    BINDINGS.iter().find_map(of_row).unwrap_or_default()
}

/// The table as Markdown.
pub fn manual() -> String {
    let mut table = "| Topic | Keys | Action |\n|---|---|---|\n".to_owned();
    for rows in BINDINGS.chunk_by(|one, next| one.topic == next.topic) {
        for (nth, row) in rows.iter().enumerate() {
            let keys: Vec<_> = row.names().map(|name| format!("`{name}`")).collect();
            let topic = if nth == 0 { row.topic.title() } else { "" };
            table += &format!("| {topic} | {} | {} |\n", keys.join(" "), row.help);
        }
    }
    table
}
