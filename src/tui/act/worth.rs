//! Going to what matters most, and showing what matters least.

use crate::model::{ActionId, Noise};
use crate::recover::browse::Loss;
use crate::tui::Console;
use crate::tui::state::{Screen, Tone};

impl Console {
    pub(in crate::tui) fn losses(&self) -> &[Loss] {
        self.overview
            .as_ref()
            .map_or(&[], |overview| &overview.losses)
    }

    /// The next older one, going round.
    pub(super) fn go_to_next_loss(&mut self) {
        let here = self.timeline.position().unwrap_or(ActionId::MAX);
        let mut ids = self.losses().iter().map(|loss| loss.action.id);
        let newest = ids.clone().next();
        if let Some(action) = ids.find(|id| *id < here).or(newest) {
            self.go_to_loss(action);
        }
    }

    pub(super) fn go_to_loss(&mut self, action: ActionId) {
        if self.timeline.query != self.unfiltered() {
            self.timeline.set_query(self.unfiltered());
        }
        self.switch_to(Screen::Timeline);
        self.timeline.reveal(action);
    }

    pub(super) fn toggle_noise(&mut self) {
        let (noise, words) = match self.timeline.noise {
            Noise::Folded => (Noise::Shown, "Logs, caches and build output are shown."),
            Noise::Shown => (Noise::Folded, "Logs, caches and build output are folded."),
        };
        self.timeline.set_noise(noise);
        if let Some(files) = &mut self.files {
            files.set_noise(noise);
        }
        self.search_content(&self.found.text.clone());
        self.replan();
        self.say(Tone::Hint, words);
    }
}
