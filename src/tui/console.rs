//! The console as a whole: its state, and the three things that happen to it: input, answers and time.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ratatui::layout::Rect;

use super::state::{
    Dialog, DiffPane, Files, Found, Lost, Notice, Overview, Pane, Place, Review, Screen, Timeline,
    Tone, Versions,
};
use super::work::{Answer, Lane, Message, Workers};
use crate::model::{Action, ActionId};
use crate::recover::NothingToDo;
use crate::settings::Settings;
use crate::store::journal::inbox;
use crate::text;
use crate::text::highlight::{Depth, Paint, Theme, ThemeName};

/// How often the journal's files are looked at for news, and how often progress is drawn.
const PULSE: Duration = Duration::from_millis(250);
const PROGRESS_PULSE: Duration = Duration::from_millis(60);

pub struct Launch {
    pub settings: Settings,
    pub cwd: PathBuf,
    /// The action to open on, instead of the one that a bare undo would take.
    pub action: Option<ActionId>,
}

/// Something that only the owner of the terminal can do.
pub(super) enum Errand {
    Quit,
    Suspend,
    Page(String),
    Copy(String),
    Repaint,
}

pub struct Console {
    pub theme: Theme,
    pub(super) settings: Arc<Settings>,
    pub(super) cwd: PathBuf,
    /// The project that the console opened on, which the filter can return to.
    pub(super) project: Option<PathBuf>,
    pub(super) workers: Workers,

    pub(super) place: Place,
    pub(super) is_zoomed: bool,
    pub(super) timeline: Timeline,
    pub(super) files: Option<Files>,
    pub(super) diff: DiffPane,
    pub(super) lost: Lost,
    pub(super) found: Found,
    pub(super) versions: Option<Versions>,
    pub(super) review: Option<Review>,
    pub(super) overview: Option<Overview>,
    pub(super) command_paint: Option<(ActionId, Vec<Paint>)>,
    pub(super) detail_top: usize,
    pub(super) sought: String,
    pub(super) dialog: Option<Dialog>,
    pub(super) notice: Option<Notice>,
    pub(super) errand: Option<Errand>,
    /// The inside of each pane, as last drawn.
    pub(super) areas: Vec<(Pane, Rect)>,
    /// The inside of the list of losses, as last drawn.
    pub(super) losses_area: Rect,
    /// The selection is no longer the console's to choose.
    pub(super) is_touched: bool,

    /// Grows whenever the journal or the disk may have changed. All that was read under an older one is read again.
    pub(super) look: u64,
    pub(super) settle_at: Option<Instant>,
    /// A damaged index is rebuilt unasked only once, so that a failing disk cannot keep the console busy.
    has_met_damage: bool,
    journal_version: [Option<(u64, SystemTime)>; 2],
}

impl Console {
    /// Starts reading at once, and returns without waiting.
    pub fn new(launch: Launch) -> Self {
        let settings = Arc::new(launch.settings);
        let mut console = Self {
            theme: Theme::named(ThemeName::Mono, Depth::Few),
            journal_version: inbox::version(&settings.store_dir()),
            workers: Workers::new(settings.clone()),
            settings,
            cwd: launch.cwd,
            project: None,
            place: Place {
                screen: Screen::Timeline,
                focus: Pane::List,
            },
            is_zoomed: false,
            timeline: Timeline::default(),
            files: None,
            diff: DiffPane::default(),
            lost: Lost::default(),
            found: Found::default(),
            versions: None,
            review: None,
            overview: None,
            command_paint: None,
            detail_top: 0,
            sought: String::new(),
            dialog: None,
            notice: None,
            errand: None,
            areas: Vec::new(),
            losses_area: Rect::ZERO,
            is_touched: false,
            look: 0,
            has_met_damage: false,
            settle_at: None,
        };
        console.open(launch.action);
        console
    }

    /// For a driver without a terminal. Gives `false` if no work is left, or none ended before `deadline`.
    pub fn take_one_answer(&mut self, deadline: Instant) -> bool {
        if self.workers.is_idle() {
            return false;
        }
        let patience = deadline.saturating_duration_since(Instant::now());
        let Ok(Message::Answer(answer)) = self.workers.inbox.recv_timeout(patience) else {
            return false;
        };
        self.take(answer);
        true
    }

    /// Notices what time has brought. Gives whether there is anything new to draw.
    pub fn tick(&mut self) -> bool {
        if self.is_writing() {
            return true;
        }
        // An agent that never pauses must not keep a slow read from ever finishing.
        let slow_lanes = [
            Lane::Opening,
            Lane::Timeline,
            Lane::Files,
            Lane::Flags,
            Lane::Preview,
            Lane::List,
        ];
        let is_reading = slow_lanes
            .into_iter()
            .any(|lane| self.workers.is_busy(lane));
        if !is_reading && inbox::version(&self.settings.store_dir()) != self.journal_version {
            self.look_again();
        }
        self.load();
        false
    }

    pub(super) fn pulse(&self) -> Duration {
        if self.is_writing() {
            PROGRESS_PULSE
        } else {
            PULSE
        }
    }

    pub(super) fn look_again(&mut self) {
        self.look += 1;
        self.journal_version = inbox::version(&self.settings.store_dir());
    }

    /// Gives whether there is anything new to draw.
    pub(super) fn take(&mut self, answer: Answer) -> bool {
        if !self.workers.accept(&answer) {
            return false;
        }
        // What a routine look at unfinished actions finds, it has the other lanes read.
        let is_routine = answer.lane == Lane::Settle && self.is_touched && answer.effect.is_ok();
        match answer.effect {
            Ok(effect) => effect(self),
            Err(error) => self.fail(answer.lane, &error),
        }
        self.load();
        !is_routine
    }

    fn fail(&mut self, lane: Lane, error: &anyhow::Error) {
        if lane == Lane::Found {
            self.found.stop();
        }
        // Opening the store again rebuilds its index. A restore is not repeated without the person's word.
        if crate::store::is_ruined(error) && lane != Lane::Write && !self.has_met_damage {
            self.has_met_damage = true;
            self.say(
                Tone::Hint,
                "The store's index is damaged, so doover is rebuilding it.",
            );
            return self.refresh();
        }
        let is_nothing_to_do = error.is::<NothingToDo>();
        let next_step = match crate::upkeep::advice_for(error) {
            Some(advice) => advice,
            None if is_nothing_to_do => "",
            None => "Ctrl-l tries again, and `doover doctor` checks the store.",
        };
        let mut said = text::visible(&format!("{error:#}. {next_step}"))
            .trim_end()
            .to_owned();
        if let Some(first) = said.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        match self
            .review
            .as_mut()
            .filter(|_| matches!(lane, Lane::Plan | Lane::Write))
        {
            Some(_) if is_nothing_to_do => {
                self.close_review();
                self.say(Tone::Hint, said);
            }
            Some(review) => {
                review.error = Some(said);
                review.progress = None;
            }
            None => self.say(Tone::Bad, said),
        }
    }

    pub(super) fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.notice = Some(Notice {
            tone,
            text: text.into(),
        });
    }

    pub(super) fn is_writing(&self) -> bool {
        self.review
            .as_ref()
            .is_some_and(|review| review.progress.is_some())
    }

    /// The action that the screen is about.
    pub(super) fn action(&self) -> Option<&Action> {
        match self.place.screen {
            Screen::Timeline => self.timeline.selected(),
            Screen::Lost => self.lost.selected().map(|(_, action)| action),
            Screen::History => self
                .versions
                .as_ref()?
                .selected()
                .map(|version| &version.action),
            Screen::Found => self.found.selected().map(|(action, _)| &**action),
            Screen::Plan => None,
        }
    }

    /// The files pane, unless it still shows the action that was selected before.
    pub(super) fn current_files(&self) -> Option<&Files> {
        self.files
            .as_ref()
            .filter(|files| Some(&files.tree.what) == self.timeline.what().as_ref())
    }
}
