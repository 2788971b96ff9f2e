//! Where the console opens, and keeping unfinished actions up to date.

use std::time::{Duration, Instant};

use crate::model::ActionId;
use crate::recover::browse;
use crate::store::journal::Filter;
use crate::tui::Console;
use crate::tui::state::Tone;
use crate::tui::work::Lane;
use crate::{record, recover};

/// An action with no known end is looked at this often, or less if looking takes over a fiftieth of the time.
pub(super) const SETTLE_EVERY: Duration = Duration::from_secs(3);
const SETTLE_SHARE: u32 = 50;

impl Console {
    /// Finds where to open, by the journal alone, so that the first frame waits for no look at the disk.
    pub(in crate::tui) fn open(&mut self, wanted: Option<ActionId>) {
        let cwd = self.cwd.clone();
        self.workers.ask(
            Lane::Opening,
            move |job| {
                let store = job.store()?;
                let here = recover::project_here(&store, &cwd)?;
                let named = wanted.map(|id| store.journal().action(id)).transpose()?;
                let in_here = Filter {
                    project: here.clone(),
                    limit: Some(1),
                    ..Filter::default()
                };
                let project = match &named {
                    Some(action)
                        if !here
                            .as_ref()
                            .is_some_and(|here| action.project.starts_with(here)) =>
                    {
                        Some(action.project.clone())
                    }
                    None if store.journal().actions(&in_here)?.is_empty() => None,
                    _ => here,
                };
                let first = match named {
                    Some(named) => Some(named.id),
                    None => browse::likely_most_pressing(&store, project.as_deref())?,
                };
                Ok((project, first, store.rebuilt().cloned()))
            },
            move |console, (project, first, rebuilt)| {
                console.project = project.clone();
                console.timeline.set_query(browse::Query {
                    filter: Filter {
                        project,
                        ..Filter::default()
                    },
                    ..Default::default()
                });
                first
                    .into_iter()
                    .for_each(|action| console.timeline.reveal(action));
                console.is_touched = console.is_touched || wanted.is_some();
                console.settle_at = Some(Instant::now());
                if let Some(rebuilt) = rebuilt {
                    console.say(Tone::Bad, format!("Note that {rebuilt}."));
                }
            },
        );
    }

    /// Brings unfinished actions up to date. The first time, it also moves the selection to what is most pressing.
    pub(in crate::tui) fn settle(&mut self) {
        let opens_on = (!self.is_touched).then(|| self.project.clone());
        self.workers.ask(
            Lane::Settle,
            move |job| {
                let (store, start) = (job.store()?, Instant::now());
                let before = store.journal().unsettled()?;
                record::settle(&store)?;
                let (after, pause) = (
                    store.journal().unsettled()?,
                    SETTLE_EVERY.max(start.elapsed() * SETTLE_SHARE),
                );
                let next = opens_on
                    .map(|project| browse::most_pressing(&store, project.as_deref()))
                    .transpose()?;
                Ok((
                    before != after,
                    (!after.is_empty()).then_some(pause),
                    next.flatten(),
                ))
            },
            |console, (has_news, pause, next)| {
                console.settle_at = pause.map(|pause| Instant::now() + pause);
                next.filter(|_| !console.is_touched)
                    .into_iter()
                    .for_each(|action| console.timeline.reveal(action));
                console.is_touched = true;
                if has_news {
                    console.look_again();
                }
            },
        );
    }
}
