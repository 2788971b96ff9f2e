//! Keys while a dialog is open.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use crate::model::Kind;
use crate::recover::{Request, What};
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{Dialog, Field, Prompt, Purpose, Report, Screen};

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
            (Dialog::Overlaps(overlaps), _) => self.press_in_overlaps(overlaps, command),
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
        match prompt.purpose {
            Purpose::Search => self.search(prompt.input.value()),
            Purpose::Content => self.search_content(prompt.input.value()),
            _ => {}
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
            (Purpose::Forget(action), Some(typed)) => self.forget(action, typed),
            (Purpose::Search, None) => self.search(""),
            (Purpose::Note(action), Some(note)) => self.set_pin(action, Some(note.to_owned())),
            (Purpose::Destination(request, base), Some(folder)) if !folder.is_empty() => {
                self.write_elsewhere(*request, &self.typed_path(&base, folder));
            }
            (Purpose::FilterPath, text) => {
                if let Some(text) = text {
                    self.filter_by_path(text);
                }
                self.open_filter(Field::Path);
            }
            (Purpose::FilterSince, text) => {
                if let Some(text) = text {
                    self.filter_since(text);
                }
                self.open_filter(Field::Since);
            }
            (Purpose::Content, None) if self.found.text.is_empty() => {
                self.switch_to(Screen::Timeline)
            }
            _ => {}
        }
    }

    pub(super) fn typed_path(&self, base: &Path, text: &str) -> PathBuf {
        Path::new(text)
            .strip_prefix("~")
            .map_or(base.join(text), |rest| self.settings.user_home.join(rest))
    }
}
