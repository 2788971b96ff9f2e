//! Where the console opens, and keeping unfinished actions up to date.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::{Action, ActionId};
use crate::recover::browse::{self, Query};
use crate::store::journal::Filter;
use crate::store::{Rebuilt, Store};
use crate::tui::Console;
use crate::tui::state::Tone;
use crate::tui::work::Lane;
use crate::{record, recover};

/// An action with no known end is looked at this often, or less if looking takes over a fiftieth of the time.
pub(super) const SETTLE_EVERY: Duration = Duration::from_secs(3);
const SETTLE_SHARE: u32 = 50;

struct Opening {
    /// `None` for all projects.
    project: Option<PathBuf>,
    action: Option<ActionId>,
    rebuilt: Option<Rebuilt>,
}

impl Opening {
    /// By the journal alone, so that the first frame waits for no look at the disk.
    fn find(store: &Store, cwd: &Path, wanted: Option<ActionId>) -> Result<Self> {
        let named = wanted.map(|id| store.journal().action(id)).transpose()?;
        let project = project_to_show(store, cwd, named)?;
        let action = match wanted {
            Some(_) => wanted,
            None => browse::likely_most_pressing(store, project.as_deref())?,
        };
        Ok(Self {
            project,
            action,
            rebuilt: store.rebuilt().cloned(),
        })
    }
}

/// The project here, unless the named action is in another, or nothing is on record here.
fn project_to_show(store: &Store, cwd: &Path, named: Option<Action>) -> Result<Option<PathBuf>> {
    let here = recover::project_here(store, cwd)?;
    if let Some(named) = named {
        let around = here.filter(|here| named.project.starts_with(here));
        return Ok(around.or(Some(named.project)));
    }
    let any = store.journal().actions(&Filter {
        project: here.clone(),
        limit: Some(1),
        ..Filter::default()
    })?;
    Ok(here.filter(|_| !any.is_empty()))
}

/// What came of a look at the unfinished actions.
struct Settled {
    has_news: bool,
    /// Until the next look, if any action is still unfinished.
    pause: Option<Duration>,
}

impl Settled {
    fn after_looking(store: &Store) -> Result<Self> {
        let start = Instant::now();
        let before = store.journal().unsettled()?;
        record::settle(store)?;
        let after = store.journal().unsettled()?;
        let pause = SETTLE_EVERY.max(start.elapsed() * SETTLE_SHARE);
        Ok(Self {
            has_news: before != after,
            pause: (!after.is_empty()).then_some(pause),
        })
    }
}

impl Console {
    pub(in crate::tui) fn open(&mut self, wanted: Option<ActionId>) {
        let cwd = self.cwd.clone();
        self.is_touched |= wanted.is_some();
        self.workers.ask(
            Lane::Opening,
            move |job| Opening::find(&job.store()?, &cwd, wanted),
            Self::open_on,
        );
    }

    fn open_on(&mut self, opening: Opening) {
        let mut query = Query::default();
        query.filter.project = opening.project.clone();
        self.project = opening.project;
        self.timeline.set_query(query);
        if let Some(action) = opening.action {
            self.timeline.reveal(action);
        }
        self.settle_at = Some(Instant::now());
        if let Some(rebuilt) = opening.rebuilt {
            self.say(Tone::Bad, format!("Note that {rebuilt}."));
        }
    }

    /// Brings unfinished actions up to date. The first time, it also moves the selection to what is most pressing.
    pub(in crate::tui) fn settle(&mut self) {
        let is_first = !self.is_touched;
        let project = self.project.clone();
        self.workers.ask(
            Lane::Settle,
            move |job| {
                let store = job.store()?;
                let settled = Settled::after_looking(&store)?;
                if !is_first {
                    return Ok((settled, None));
                }
                Ok((settled, browse::most_pressing(&store, project.as_deref())?))
            },
            |console, (settled, most_pressing)| {
                console.settle_at = settled.pause.map(|pause| Instant::now() + pause);
                if let Some(action) = most_pressing
                    && !console.is_touched
                {
                    console.timeline.reveal(action);
                }
                console.is_touched = true;
                if settled.has_news {
                    console.look_again();
                }
            },
        );
    }
}
