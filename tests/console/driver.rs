//! The console on ratatui's test backend. After each key it waits until no work is left, and never sleeps.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use doover::cli::demo::Demo;
use doover::model::ActionId;
use doover::settings::Settings;
use doover::text::highlight::{Depth, Theme, ThemeName};
use doover::tui::{Console, Launch};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Cell;
use unicode_width::UnicodeWidthStr;

use crate::pty::PATIENCE;
use crate::support::Sandbox;

pub const WIDE: (u16, u16) = (160, 45);
pub const ESC: &str = "\x1b";

pub struct Driver {
    pub console: Console,
    pub terminal: Terminal<TestBackend>,
}

pub fn demo() -> Demo {
    let env = BTreeMap::from([("PATH".to_owned(), std::env::var("PATH").unwrap())]);
    Demo::stage(Path::new(env!("CARGO_BIN_EXE_doover")), &env).unwrap()
}

pub fn key(letter: char) -> Event {
    Event::Key(match letter {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x01'..='\x1a' => KeyEvent::new(
            KeyCode::Char((letter as u8 + b'a' - 1) as char),
            KeyModifiers::CONTROL,
        ),
        _ => KeyCode::Char(letter).into(),
    })
}

impl Driver {
    pub fn start(settings: Settings, cwd: &Path, action: Option<i64>) -> Self {
        let mut console = Console::new(Launch {
            settings,
            cwd: cwd.to_owned(),
            action: action.map(ActionId),
        });
        console.theme = Theme::named(ThemeName::Dark, Depth::Full);
        let mut driver = Self {
            console,
            terminal: Terminal::new(TestBackend::new(WIDE.0, WIDE.1)).unwrap(),
        };
        driver.settle();
        driver
    }

    pub fn on(sandbox: &Sandbox) -> Self {
        Self::start(
            Settings::resolve(sandbox.env.clone()).unwrap(),
            &sandbox.project,
            None,
        )
    }

    pub fn on_demo(demo: &Demo) -> Self {
        Self::start(demo.settings.clone(), &demo.project, None)
    }

    pub fn draw(&mut self) -> &mut Self {
        self.terminal
            .draw(|frame| self.console.draw(frame))
            .unwrap();
        self
    }

    /// Takes in answers without drawing. Gives whether there were any.
    pub fn finish_work(&mut self, deadline: Instant) -> bool {
        let mut was_busy = false;
        while Instant::now() < deadline && self.console.take_one_answer(deadline) {
            was_busy = true;
        }
        assert!(
            Instant::now() < deadline,
            "the console never came to rest:\n{}",
            self.text()
        );
        was_busy
    }

    pub fn settle(&mut self) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.draw().finish_work(deadline) {}
        self
    }

    pub fn tick(&mut self) -> &mut Self {
        self.console.tick();
        self.settle()
    }

    pub fn send(&mut self, event: &Event) -> &mut Self {
        self.console.handle(event);
        self.settle()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        keys.chars()
            .fold(self, |driver, letter| driver.send(&key(letter)))
    }

    /// Selects the nearest match, and ends the search.
    pub fn go_to(&mut self, text: &str) -> &mut Self {
        self.press("/")
            .send(&Event::Paste(text.to_owned()))
            .press("\r")
            .press(ESC)
    }

    #[track_caller]
    pub fn mouse(&mut self, kind: MouseEventKind, text: &str) -> &mut Self {
        let (column, row) = self.place_of(text);
        self.send(&Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }))
    }

    pub fn resize(&mut self, (width, height): (u16, u16)) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.send(&Event::Resize(width, height))
    }

    pub fn rows(&self) -> Vec<String> {
        let buffer = self.terminal.backend().buffer();
        let text_of = |cells: &[Cell]| {
            let mut text = String::new();
            for (column, cell) in cells.iter().enumerate() {
                text += if text.width() > column {
                    ""
                } else {
                    cell.symbol()
                };
            }
            text
        };
        buffer
            .content
            .chunks(usize::from(buffer.area.width).max(1))
            .map(text_of)
            .collect()
    }

    pub fn text(&self) -> String {
        self.rows().join("\n")
    }

    #[track_caller]
    pub fn place_of(&self, text: &str) -> (u16, u16) {
        let found = self
            .rows()
            .iter()
            .zip(0..)
            .find_map(|(row, y)| Some((row[..row.find(text)?].width() as u16, y)));
        found.unwrap_or_else(|| panic!("{text:?} is not on screen:\n{}", self.text()))
    }

    #[track_caller]
    pub fn cell_of(&self, text: &str) -> Cell {
        self.terminal.backend().buffer()[self.place_of(text)].clone()
    }

    /// Some row holds these parts in this order, with ` ** ` for anything between them.
    #[track_caller]
    pub fn sees(&mut self, pattern: &str) -> &mut Self {
        let matches = |row: &String| {
            pattern
                .split(" ** ")
                .try_fold(row.as_str(), |rest, part| Some(rest.split_once(part)?.1))
                .is_some()
        };
        assert!(
            self.rows().iter().any(matches),
            "{pattern:?} is not on screen:\n{}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(
            !self.text().contains(text),
            "{text:?} is on screen:\n{}",
            self.text()
        );
        self
    }

    /// In the list on the left.
    #[track_caller]
    pub fn has_selected(&mut self, text: &str) -> &mut Self {
        let row = self
            .rows()
            .into_iter()
            .find_map(|row| Some(row.strip_prefix("│▌")?.split(['│', '┃']).next()?.to_owned()));
        assert!(
            row.is_some_and(|row| row.contains(text)),
            "{text:?} is not selected:\n{}",
            self.text()
        );
        self
    }
}
