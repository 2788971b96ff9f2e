//! Keys while a dialog is open.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use crate::disk;
use crate::model::Kind;
use crate::recover::browse::Only;
use crate::recover::{Request, What};
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{Dialog, Field, FilterMenu, Prompt, Purpose, Report, homely};
use crate::tui::work::Lane;

const HELP_PAGE: usize = 16;
const LONGEST_PASTE: usize = 4_096;

impl Console {
    /// The dialog is closed unless this puts it back. Gives a command that is to go on to the panes.
    pub(super) fn press_in(
        &mut self,
        dialog: Dialog,
        key: KeyEvent,
        command: Option<Command>,
    ) -> Option<Command> {
        let is_global = matches!(command, Some(Command::Quit | Command::Suspend));
        if is_global && key.modifiers.contains(KeyModifiers::CONTROL) {
            self.dialog = Some(dialog);
            return command;
        }
        match (dialog, command) {
            (Dialog::Prompt(prompt), _) => self.press_in_prompt(prompt, key),
            (Dialog::Help { top }, Some(Command::Move(motion))) => {
                self.dialog = Some(Dialog::Help {
                    top: top.saturating_add_signed(motion.rows(HELP_PAGE)),
                });
            }
            (Dialog::Help { .. }, _)
            | (Dialog::Filter(_), Some(Command::Back | Command::Filter | Command::Quit)) => {}
            (Dialog::Filter(menu), _) => self.press_in_filter(menu, command),
            (
                Dialog::Report(Report {
                    action: Some(action),
                    kind,
                    ..
                }),
                Some(Command::Redo),
            ) => {
                let what = if kind == Kind::Undo {
                    What::Redo(action)
                } else {
                    What::Actions(vec![action])
                };
                self.open_review(Request::new(what));
            }
            (Dialog::Report(_), _) => return command.filter(|_| is_global),
        }
        None
    }

    pub(super) fn prompt(&mut self, purpose: Purpose, text: &str) {
        self.dialog = Some(Dialog::Prompt(Prompt {
            purpose,
            input: Input::new(text.to_owned()),
        }));
    }

    /// Pasted text is only ever text, never keys.
    pub(super) fn paste(&mut self, text: &str) {
        if let Some(Dialog::Prompt(mut prompt)) = self
            .dialog
            .take_if(|dialog| matches!(dialog, Dialog::Prompt(_)))
        {
            for letter in text
                .chars()
                .filter(|letter| !letter.is_control())
                .take(LONGEST_PASTE)
            {
                prompt.input.handle(InputRequest::InsertChar(letter));
            }
            self.keep_typing(prompt);
        }
    }

    fn keep_typing(&mut self, prompt: Prompt) {
        if matches!(prompt.purpose, Purpose::Search) {
            self.search(prompt.input.value());
        }
        self.dialog = Some(Dialog::Prompt(prompt));
    }

    fn press_in_prompt(&mut self, mut prompt: Prompt, key: KeyEvent) {
        if !matches!(key.code, KeyCode::Enter | KeyCode::Esc) {
            prompt.input.handle_event(&Event::Key(key));
            return self.keep_typing(prompt);
        }
        let text = Some(prompt.input.value().trim()).filter(|_| key.code == KeyCode::Enter);
        match (prompt.purpose, text) {
            (Purpose::Search, None) => self.search(""),
            (Purpose::Note(action), Some(note)) => self.set_pin(action, Some(note.to_owned())),
            (Purpose::Destination(request, base), Some(folder)) if !folder.is_empty() => {
                self.write_elsewhere(*request, &self.typed_path(&base, folder));
            }
            (Purpose::FilterPath, text) => {
                if let Some(text) = text {
                    let mut query = self.timeline.query.clone();
                    let path = disk::resolve_parents(&self.typed_path(&self.cwd, text));
                    query.filter.path = (!text.is_empty()).then_some(path);
                    self.timeline.set_query(query);
                }
                self.open_filter(Field::ALL.len() - 1);
            }
            _ => {}
        }
    }

    fn typed_path(&self, base: &Path, text: &str) -> PathBuf {
        Path::new(text)
            .strip_prefix("~")
            .map_or(base.join(text), |rest| self.settings.user_home.join(rest))
    }

    pub(super) fn open_filter(&mut self, at: usize) {
        self.dialog = Some(Dialog::Filter(FilterMenu {
            at,
            ..FilterMenu::default()
        }));
        self.workers.ask(
            Lane::Search,
            |job| job.store()?.journal().agents(),
            |console, agents| {
                if let Some(Dialog::Filter(menu)) = &mut console.dialog {
                    menu.agents = agents;
                }
            },
        );
    }

    fn press_in_filter(&mut self, mut menu: FilterMenu, command: Option<Command>) {
        let direction = match command {
            Some(Command::Move(motion)) => {
                menu.at = menu
                    .at
                    .saturating_add_signed(motion.rows(1))
                    .min(Field::ALL.len() - 1);
                None
            }
            Some(Command::Sideways(direction)) => Some(direction),
            Some(Command::Open | Command::Mark) => Some(1),
            _ => None,
        };
        if let Some(direction) = direction {
            let mut query = self.timeline.query.clone();
            let filter = &mut query.filter;
            match Field::ALL[menu.at] {
                Field::Project => turn(
                    &mut filter.project,
                    &[self.project.clone(), None],
                    direction,
                ),
                Field::Agent => {
                    let agents: Vec<_> = menu
                        .agents
                        .iter()
                        .cloned()
                        .map(Some)
                        .chain([None])
                        .collect();
                    turn(&mut filter.agent, &agents, direction);
                }
                Field::State => turn(&mut query.only, &Only::ALL, direction),
                Field::Path => {
                    let text = filter
                        .path
                        .as_deref()
                        .map(|path| homely(path, &self.settings));
                    return self.prompt(Purpose::FilterPath, &text.unwrap_or_default());
                }
            }
            self.timeline.set_query(query);
        }
        self.dialog = Some(Dialog::Filter(menu));
    }
}

/// Moves `value` on to the next of `values`, going round.
fn turn<T: Clone + PartialEq>(value: &mut T, values: &[T], direction: isize) {
    let at = values.iter().position(|one| one == value).unwrap_or(0) as isize;
    value.clone_from(&values[(at + direction).rem_euclid(values.len() as isize) as usize]);
}
