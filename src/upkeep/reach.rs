//! How far back history really goes, and which actions hold the store's space.

use anyhow::Result;

use super::marks::Marks;
use crate::model::{Action, ActionId, GapCause};
use crate::store::Store;
use crate::store::journal::{Filter, HEAVY_BYTES};

const HOLDERS_SHOWN: usize = 5;

pub(crate) struct Reach {
    /// The oldest action that is kept. One that is pinned counts only if all are, since it outlasts those around it.
    pub oldest: Option<Action>,
    /// The newest action that has lost content to the store's limit. Only those after it can be undone in full.
    pub evicted_until: Option<Action>,
    /// The actions that hold the most, largest first. Content that several need counts for the newest of them.
    pub holders: Vec<(Action, u64)>,
    /// What the copies of files as they are now take.
    pub current_bytes: u64,
}

impl Reach {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        store.read(|| {
            let journal = store.journal();
            let mut marks = Marks::of_caches(store)?;
            let current_bytes = marks.bytes;
            let with_gaps = Filter {
                with_gaps: true,
                ..Filter::default()
            };
            let was_evicted =
                |action: &Action| Ok(action.gaps.iter().any(|gap| gap.why == GapCause::Evicted));
            Ok(Self {
                oldest: journal
                    .oldest_kept()?
                    .map(|id| journal.action(id))
                    .transpose()?,
                evicted_until: journal.newest(&with_gaps, was_evicted)?,
                holders: largest_holders(store, &mut marks)?,
                current_bytes,
            })
        })
    }
}

/// Each counts with what it adds to `marks`.
fn largest_holders(store: &Store, marks: &mut Marks) -> Result<Vec<(Action, u64)>> {
    let journal = store.journal();
    let mut held: Vec<(u64, ActionId)> = Vec::new();
    for heavy in journal.heavy_actions()? {
        let before = marks.bytes;
        match heavy.known_bytes {
            Some(bytes) => marks.bytes += bytes,
            None => marks.action(heavy.id)?,
        }
        held.push((marks.bytes - before, heavy.id));
    }
    held.retain(|(bytes, _)| *bytes >= HEAVY_BYTES);
    held.sort_unstable_by(|one, other| other.cmp(one));
    let largest = held.into_iter().take(HOLDERS_SHOWN);
    largest
        .map(|(bytes, id)| Ok((journal.action(id)?, bytes)))
        .collect()
}
