//! Asking the workers for whatever the state lacks. It runs after every change, and a lane ignores a need that it has
//! met already, so nothing else has to remember what to reload.

mod files;
mod opening;
mod preview;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Console;
use super::state::{LostPage, Overview, Screen};
use super::work::{Job, Lane};
use crate::model::{Action, ActionId};
use crate::recover::browse::{self, Standing};

use opening::SETTLE_EVERY;

/// Flags are handed over this often, so that quick ones do not wait for slow ones.
const STANDINGS_BATCH: Duration = Duration::from_millis(20);
/// While a larger action is read, the files of the one before would be in sight long enough to mislead.
const MOST_READ_UNNOTICED: usize = 2_000;

impl Console {
    pub(super) fn load(&mut self) {
        if self.timeline.reach == 0 || self.is_writing() {
            return;
        }
        self.load_timeline();
        // All else waits for the first frame.
        if !self.timeline.is_loaded || self.areas.is_empty() {
            return;
        }
        if self
            .settle_at
            .take_if(|due| *due <= Instant::now())
            .is_some()
        {
            self.settle();
        }
        match self.place.screen {
            Screen::Timeline => self.load_files(),
            Screen::Lost => self.load_lost(),
            Screen::History => self.load_versions(),
            Screen::Found => self.load_found(),
            Screen::Plan => {}
        }
        self.load_preview();
        self.load_paint();
        self.load_standings();
        self.load_overview();
    }

    fn load_timeline(&mut self) {
        if !self.workers.is_busy(Lane::Timeline) {
            self.timeline.follow_cursor();
        }
        let timeline = &self.timeline;
        self.workers.need(
            Lane::Timeline,
            (
                timeline.query.clone(),
                timeline.anchor,
                timeline.reach,
                self.look,
            ),
            |job, (query, anchor, reach, _)| {
                query.window(&job.store()?, anchor, reach, job.is_wanted)
            },
            |console, window| {
                let is_live = window.actions.iter().any(browse::has_unknown_end);
                console.timeline.set_window(window);
                if console.settle_at.is_none() && !console.workers.is_busy(Lane::Settle) && is_live
                {
                    console.settle_at = Some(Instant::now() + SETTLE_EVERY);
                }
            },
        );
    }

    fn load_overview(&mut self) {
        if self.workers.is_busy(Lane::Overview) {
            return;
        }
        self.workers.need(
            Lane::Overview,
            (
                self.cwd.clone(),
                self.timeline.query.filter.project.clone(),
                self.look,
            ),
            |job, (cwd, project, _)| {
                Overview::read(&job.store()?, &cwd, project.as_deref(), job.is_wanted)
            },
            |console, overview| console.overview = Some(overview),
        );
    }

    fn load_standings(&mut self) {
        if self.workers.is_busy(Lane::Standings) {
            return;
        }
        let due = self.standings_due();
        if due.is_empty() {
            return;
        }
        let look = self.look;
        self.workers.need(
            Lane::Standings,
            (due, look),
            |job, (due, _)| read_standings(job, due),
            move |console, found| {
                for (action, standing) in found {
                    console.timeline.standings.insert(action, (look, standing));
                }
            },
        );
    }

    /// The actions in sight whose standing is unknown or old, the quick ones first.
    fn standings_due(&self) -> Vec<Action> {
        let is_due = |action: &&Action| {
            let known = self.timeline.standings.get(&action.id);
            action.counts.total() > 0 && known.is_none_or(|(look, _)| *look < self.look)
        };
        let in_sight = self
            .action()
            .into_iter()
            .chain(self.timeline.on_screen())
            .chain(&self.timeline.recent);
        // The person is waiting for the files, which a slow standing would have to share the processor with.
        let is_reading_files = self.workers.is_busy(Lane::Files);
        let mut listed = HashSet::new();
        let mut due: Vec<Action> = in_sight
            .filter(is_due)
            .filter(|action| !(is_reading_files && is_large(action)))
            .filter(|action| listed.insert(action.id))
            .cloned()
            .collect();
        due.sort_by_key(is_large);
        due
    }

    fn load_lost(&mut self) {
        self.lost.follow_cursor();
        self.workers.need(
            Lane::List,
            (
                self.timeline.query.filter.project.clone(),
                self.lost.sought.clone(),
                self.lost.limit,
                self.timeline.noise,
                self.look,
            ),
            |job, (project, sought, limit, noise, _)| {
                LostPage::read(
                    &job.store()?,
                    project.as_deref(),
                    &sought,
                    limit,
                    noise,
                    job.is_wanted,
                )
            },
            |console, page| console.lost.set_page(page),
        );
    }

    fn load_found(&mut self) {
        if !self.workers.is_busy(Lane::Found)
            && let Some(read) = self.found.next_batch()
        {
            self.workers.ask(
                Lane::Found,
                |job| read(&job.store()?, job.is_wanted),
                |console, batch| console.found.add(batch),
            );
        }
    }

    fn load_versions(&mut self) {
        let Some(versions) = &self.versions else {
            return;
        };
        self.workers.need(
            Lane::List,
            (versions.path.clone(), self.look),
            |job, (path, _)| browse::versions(&job.store()?, &path),
            |console, list| {
                if let Some(versions) = &mut console.versions {
                    versions.set_list(list);
                }
            },
        );
    }
}

fn is_large(action: &Action) -> bool {
    action.counts.total() > MOST_READ_UNNOTICED
}

/// Of the first few of `due`, and at least of one.
fn read_standings(job: Job, due: Vec<Action>) -> Result<Vec<(ActionId, Standing)>> {
    let store = job.store()?;
    let start = Instant::now();
    let mut found = Vec::new();
    for action in due {
        let is_slow = start.elapsed() > STANDINGS_BATCH || is_large(&action);
        if is_slow && !found.is_empty() {
            break;
        }
        found.push((action.id, Standing::of(&store, &action, job.is_wanted)?));
    }
    Ok(found)
}
