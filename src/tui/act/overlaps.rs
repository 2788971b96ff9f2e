//! Merging a file whose merge is not clean, with a choice for each overlap.

use std::path::PathBuf;

use crate::model::Subject;
use crate::recover::{self, Choice, Pick, Picks};
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{Dialog, Overlaps, Tone};
use crate::tui::work::Lane;

const PAGE: usize = 10;

impl Console {
    pub(super) fn open_overlaps(&mut self, path: PathBuf) {
        let Some(review) = &self.review else { return };
        let request = review.request.clone();
        let file = path.clone();
        self.workers.ask(
            Lane::Search,
            move |job| Ok(recover::overlaps(&job.store()?, &request, &file).unwrap_or_default()),
            |console, list| {
                if list.is_empty() {
                    return console.say(
                        Tone::Hint,
                        "This cannot be merged line by line. Keep it, or overwrite it.",
                    );
                }
                console.dialog = Some(Dialog::Overlaps(Overlaps {
                    path,
                    list,
                    at: 0,
                    top: 0,
                    picks: Picks::new(),
                }));
            },
        );
    }

    /// Nothing is chosen for the file until the last overlap is decided.
    pub(super) fn press_in_overlaps(&mut self, mut overlaps: Overlaps, command: Option<Command>) {
        match command {
            Some(Command::Back | Command::Quit) => return,
            Some(Command::Choose(Choice::Keep)) => overlaps.pick(Pick::Mine),
            Some(Command::Choose(Choice::Overwrite)) => overlaps.pick(Pick::Old),
            Some(Command::KeepBoth) => overlaps.pick(Pick::Both),
            Some(Command::Sideways(-1)) => {
                overlaps.at = overlaps.at.saturating_sub(1);
                overlaps.top = 0;
            }
            Some(Command::Move(motion)) => {
                overlaps.top = overlaps.top.saturating_add_signed(motion.rows(PAGE))
            }
            _ => {}
        }
        if overlaps.at < overlaps.list.len() {
            self.dialog = Some(Dialog::Overlaps(overlaps));
        } else if let Some(review) = &mut self.review {
            review
                .request
                .picks
                .insert(overlaps.path.clone(), overlaps.picks);
            self.decide(vec![Subject::Path(overlaps.path)], Choice::Merge);
        }
    }
}

impl Overlaps {
    fn pick(&mut self, pick: Pick) {
        self.picks.insert(self.list[self.at].key, pick);
        self.at += 1;
        self.top = 0;
    }
}
