//! From input to changes of state. A command that cannot act says why, and the footer offers only those that can.

mod dialogs;
mod filter;
mod forget;
mod marks;
mod mouse;
mod navigate;
mod obstacles;
mod overlaps;
mod restore;
mod search;
mod worth;

use crossterm::event::{Event, KeyEvent, KeyEventKind};

use super::Console;
use super::console::Errand;
use super::keys::{self, Command};
use super::state::{Dialog, Field, Pane, Place, Purpose, Screen, Tone};
use super::work::Lane;
use crate::model::ActionId;
use crate::text::{shorten, visible, visible_path};

/// Terminals drop a longer clipboard message without a word.
const MOST_COPIED_BYTES: usize = 74_000;

impl Console {
    /// Gives whether there is anything new to draw.
    pub fn handle(&mut self, event: &Event) -> bool {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(*key),
            Event::Mouse(mouse) if self.point(*mouse) => {}
            Event::Paste(text) => self.paste(text),
            // The person may have been editing files in another window.
            Event::FocusGained => self.look_again(),
            Event::Resize(..) => {}
            _ => return false,
        }
        self.load();
        true
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        self.is_touched = true;
        let command = keys::command_for(key, self.place.screen);
        let command = match self.dialog.take() {
            Some(dialog) => self.press_in(dialog, key, command),
            None => command,
        };
        let Some(command) = command else { return };
        match self.obstacle(command) {
            Some(reason) => self.say(Tone::Hint, reason),
            None => self.perform(command),
        }
    }

    fn perform(&mut self, command: Command) {
        match command {
            Command::Move(motion) => self.go(self.place.focus, motion),
            Command::Scroll(motion) => self.go(Pane::Diff, motion),
            Command::CyclePanes(direction) => self.cycle_panes(direction),
            Command::Sideways(direction) => self.go_sideways(direction),
            Command::Open => self.go_in(),
            Command::Back => self.go_out(),
            Command::Zoom => self.is_zoomed = !self.is_zoomed,
            Command::Pan(direction) => self.diff.pan_by(direction),
            Command::File(direction) => self.step_to_file(direction),
            Command::Hunk(direction) if self.diff.step_to_hunk(direction) => {}
            Command::Hunk(_) => self.say(Tone::Hint, "There is no further hunk that way."),
            Command::Split => self.diff.toggle_split(),
            Command::Wrap => self.diff.toggle_wrap(),
            Command::Compare => self.compare_next(),
            Command::WholeFile => self.diff.compare = self.diff.compare.next_whole(),
            Command::Search if self.is_on_matches() => self.open_found(),
            Command::Search => self.prompt(Purpose::Search, ""),
            Command::Again(direction) => self.find_next(direction),
            Command::Filter => self.open_filter(Field::Project),
            Command::Timeline => self.open_timeline(),
            Command::Lost => self.switch_to(Screen::Lost),
            Command::Found => self.open_found(),
            Command::NextLoss => self.go_to_next_loss(),
            Command::Noise => self.toggle_noise(),
            Command::History => self.open_history(),
            Command::Mark => self.mark(),
            Command::MarkAll => self.mark_all(),
            Command::Undo | Command::Rewind | Command::UndoSession | Command::Redo => {
                self.review_for(command)
            }
            Command::Elsewhere => self.ask_for_destination(),
            Command::Forget => self.ask_to_forget(),
            Command::Pin => self.toggle_pin(),
            Command::Apply => self.apply(),
            Command::Choose(choice) => self.choose(choice),
            Command::KeepBoth => {}
            Command::ChooseForAll => self.choose_for_all(),
            Command::Pager => self.page(),
            Command::Copy => self.copy(),
            Command::Refresh => self.refresh(),
            Command::Help => self.dialog = Some(Dialog::Help { top: 0 }),
            Command::Quit => self.errand = Some(Errand::Quit),
            Command::Suspend => self.errand = Some(Errand::Suspend),
        }
    }

    fn compare_next(&mut self) {
        match (self.place.screen, &mut self.versions) {
            (Screen::History, Some(versions)) => versions.shows_steps = !versions.shows_steps,
            _ => self.diff.compare = self.diff.compare.next(),
        }
    }

    pub(super) fn refresh(&mut self) {
        self.errand = Some(Errand::Repaint);
        self.look_again();
        if self.timeline.is_loaded {
            self.settle()
        } else {
            self.open(None)
        }
        self.replan();
    }

    /// Whether the person is looking at the action itself, as opposed to one of its files.
    fn is_on_command(&self) -> bool {
        let Place { screen, focus } = self.place;
        let is_in_timeline = screen == Screen::Timeline && focus == Pane::List;
        self.action().is_some() && (focus == Pane::Detail || is_in_timeline)
    }

    fn page(&mut self) {
        let text = self
            .diff
            .preview
            .as_ref()
            .and_then(|preview| preview.text.as_deref());
        let text = match text.filter(|_| !self.is_on_command()) {
            Some(text) => Some(text.plain()),
            None => self.action().map(|action| {
                action
                    .command
                    .lines()
                    .map(|line| format!("{}\n", visible(line)))
                    .collect()
            }),
        };
        self.errand = text.map(Errand::Page);
    }

    fn copy(&mut self) {
        let path = self.path().filter(|_| !self.is_on_command());
        let Some(text) = path
            .map(|path| path.to_string_lossy().into_owned())
            .or_else(|| Some(self.action()?.command.clone()))
        else {
            return;
        };
        if text.len() > MOST_COPIED_BYTES {
            return self.say(
                Tone::Hint,
                "This is too long for a terminal's clipboard. Press o for the pager.",
            );
        }
        let what = path.map_or("the command".into(), |path| {
            shorten(&visible_path(path), 200).into_owned()
        });
        self.say(Tone::Good, format!("Copied {what}"));
        self.errand = Some(Errand::Copy(text));
    }

    fn toggle_pin(&mut self) {
        match self
            .action()
            .map(|action| (action.id, action.pin.is_some()))
        {
            Some((action, true)) => self.set_pin(action, None),
            Some((action, false)) => self.prompt(Purpose::Note(action), ""),
            None => {}
        }
    }

    fn set_pin(&mut self, action: ActionId, note: Option<String>) {
        let said = match note {
            Some(_) => format!("Pinned #{action}. It stays through any cleanup."),
            None => format!("Unpinned #{action}. It expires like any other action."),
        };
        self.workers.ask(
            Lane::Write,
            move |job| job.store()?.journal().set_pin(action, note.as_deref()),
            |console, ()| {
                console.say(Tone::Good, said);
                console.look_again();
            },
        );
    }
}
