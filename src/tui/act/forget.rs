//! Erasing an action. Nothing can take that back, so it takes a typed word and not just a key.

use crate::text::size;

use crate::model::ActionId;
use crate::tui::Console;
use crate::tui::state::{Purpose, Tone};
use crate::tui::work::Lane;
use crate::upkeep;

const CONFIRMATION: &str = "erase";

impl Console {
    pub(super) fn ask_to_forget(&mut self) {
        if let Some(action) = self.action() {
            self.prompt(Purpose::Forget(action.id), "");
        }
    }

    pub(super) fn forget(&mut self, action: ActionId, typed: &str) {
        if typed != CONFIRMATION {
            return self.say(Tone::Hint, "Nothing was erased.");
        }
        self.say(Tone::Hint, format!("Erasing #{action}…"));
        self.workers.ask(
            Lane::Write,
            move |job| upkeep::forget(&job.store()?, action),
            move |console, cleanup| {
                console.say(
                    Tone::Good,
                    format!("Erased #{action}, and freed {}.", size(cleanup.bytes_freed)),
                );
                console.stop_showing(action);
            },
        );
    }

    /// Whatever is still being read about it would fail.
    fn stop_showing(&mut self, action: ActionId) {
        for lane in [
            Lane::Timeline,
            Lane::Standings,
            Lane::Files,
            Lane::Flags,
            Lane::Preview,
            Lane::Overview,
        ] {
            self.workers.cancel(lane);
        }
        self.timeline.remove(action);
        self.files = None;
        self.search_content("");
        self.look_again();
    }
}
