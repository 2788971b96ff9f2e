//! A search inside content, whose matches arrive a few at a time.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Cursor;
use crate::model::{Action, Noise};
use crate::recover::browse::IsWanted;
use crate::recover::search::{Match, Search};
use crate::store::Store;
use crate::store::journal::Filter;

/// What has been found is handed over this often.
const BATCH_TIME: Duration = Duration::from_millis(30);
/// The search pauses once it is this far ahead of the cursor.
const MOST_AHEAD: usize = 5_000;

#[derive(Default)]
pub(crate) struct Found {
    pub text: String,
    pub matches: Vec<(Arc<Action>, Match)>,
    pub cursor: Cursor,
    /// How many versions were too large to be searched.
    pub too_large: usize,
    /// `None` once all has been searched.
    search: Option<Arc<Mutex<Search>>>,
}

pub(crate) struct Batch {
    matches: Vec<(Arc<Action>, Match)>,
    too_large: usize,
    is_last: bool,
}

impl Found {
    pub(crate) fn start(text: &str, filter: Filter, noise: Noise) -> Self {
        Self {
            text: text.to_owned(),
            search: Search::new(text, filter, noise)
                .ok()
                .map(|search| Arc::new(Mutex::new(search))),
            ..Self::default()
        }
    }

    pub(crate) fn selected(&self) -> Option<&(Arc<Action>, Match)> {
        self.matches.get(self.cursor.at)
    }

    pub(crate) fn is_done(&self) -> bool {
        self.search.is_none()
    }

    /// The work that gives the next batch, if one is due.
    pub(crate) fn next_batch(
        &self,
    ) -> Option<impl FnOnce(&Store, IsWanted) -> Result<Batch> + use<>> {
        let search = self
            .search
            .clone()
            .filter(|_| self.matches.len() < self.cursor.at + MOST_AHEAD)?;
        Some(move |store: &Store, is_wanted: IsWanted| {
            read_batch(
                &mut search.lock().unwrap_or_else(PoisonError::into_inner),
                store,
                is_wanted,
            )
        })
    }

    pub(crate) fn add(&mut self, batch: Batch) {
        self.matches.extend(batch.matches);
        self.too_large = batch.too_large;
        if batch.is_last {
            self.stop();
        }
    }

    pub(crate) fn stop(&mut self) {
        self.search = None;
    }
}

fn read_batch(search: &mut Search, store: &Store, is_wanted: IsWanted) -> Result<Batch> {
    let start = Instant::now();
    let mut matches = Vec::new();
    let mut is_last = false;
    while !is_last && start.elapsed() < BATCH_TIME {
        match search.step(store, is_wanted)? {
            Some((action, found)) => {
                let action = Arc::new(action);
                matches.extend(found.into_iter().map(|one| (action.clone(), one)));
            }
            None => is_last = true,
        }
    }
    Ok(Batch {
        matches,
        too_large: search.too_large,
        is_last,
    })
}
