//! How far back history really goes, and which actions hold the store's space.

use anyhow::Result;

use super::marks::Marks;
use crate::model::{Action, ActionId, GapCause};
use crate::store::Store;
use crate::store::journal::Filter;

const HOLDERS_SHOWN: usize = 5;
/// An action that holds less is not worth naming.
const NOTABLE_BYTES: u64 = 100_000;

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
            let actions = journal.candidates()?;
            let mut marks = Marks::of_caches(store)?;
            let current_bytes = marks.bytes;
            let mut held: Vec<(u64, ActionId)> = Vec::new();
            for action in actions.iter().filter(|action| action.holds_content) {
                let before = marks.bytes;
                marks.action(action.id)?;
                held.push((marks.bytes - before, action.id));
            }
            held.retain(|(bytes, _)| *bytes >= NOTABLE_BYTES);
            held.sort_unstable_by(|one, other| other.cmp(one));
            held.truncate(HOLDERS_SHOWN);
            let holders = held
                .into_iter()
                .map(|(bytes, id)| Ok((journal.action(id)?, bytes)));

            let oldest = actions
                .iter()
                .rfind(|action| !action.must_stay)
                .or(actions.last());
            let with_gaps = Filter {
                with_gaps: true,
                ..Filter::default()
            };
            let was_evicted =
                |action: &Action| Ok(action.gaps.iter().any(|gap| gap.why == GapCause::Evicted));
            Ok(Self {
                oldest: oldest.map(|action| journal.action(action.id)).transpose()?,
                evicted_until: journal.newest(&with_gaps, was_evicted)?,
                holders: holders.collect::<Result<_>>()?,
                current_bytes,
            })
        })
    }
}
