//! Settling for a list of actions, which shows only their counts.
//!
//! A command that never reports its end stays open for hours, and each look at it goes over all
//! that has changed since it began. So a list looks only at the open actions that it shows, and
//! not at one of which nothing is different since the last list.

use std::collections::HashSet;

use anyhow::Result;

use super::conclude::look_meanwhile;
use crate::disk;
use crate::model::{Action, Hash};
use crate::resources::Ask;
use crate::snapshot::Root;
use crate::store::Store;
use crate::store::journal::Filter;
use crate::trace::Run;

/// In the store: the fingerprints of the last looks, newest first, one to a line.
const FILE: &str = "glances";
const MOST_REMEMBERED: usize = 500;

/// Brings up to date the counts of the actions that `filter` lists.
pub(crate) fn settle_for_list(store: &Store, filter: &Filter) -> Result<()> {
    let mut open = store.journal().unsettled()?;
    if open.is_empty() {
        return Ok(());
    }
    let neighbours = digest_of_neighbours(store, &open)?;
    keep_listed(store, filter, &mut open)?;
    let path = store.dir().join(FILE);
    let remembered = std::fs::read_to_string(&path).unwrap_or_default();
    let mut just_scanned = Vec::new();
    let mut news = Vec::new();
    for action in &open {
        // The look itself reports a failure.
        let found = fingerprint(store, action, &neighbours, &mut just_scanned);
        let found = found.ok().flatten().map(|hash| hash.to_string());
        if found
            .as_ref()
            .is_none_or(|found| !remembered.contains(found))
        {
            let has_looked = look_meanwhile(store, action, &mut just_scanned)?;
            news.extend(found.filter(|_| has_looked));
        }
    }
    if !news.is_empty() {
        let all = news.iter().map(String::as_str).chain(remembered.lines());
        let kept: Vec<&str> = all.take(MOST_REMEMBERED).collect();
        let _ = disk::write_private(&path, &kept.join("\n"));
    }
    Ok(())
}

/// Where the list depends on what actions changed, any of them may turn out to be in it.
fn keep_listed(store: &Store, filter: &Filter, open: &mut Vec<Action>) -> Result<()> {
    let newest = Filter {
        session: filter.session.clone(),
        oldest: filter.oldest,
        limit: filter.limit,
        ..Filter::default()
    };
    if *filter == newest && filter.limit.is_some() {
        let listed = store.journal().actions(filter)?;
        let listed: HashSet<_> = listed.iter().map(|action| action.id).collect();
        open.retain(|action| listed.contains(&action.id));
    }
    Ok(())
}

/// Of the actions that have a say in whose a change is. `open` starts with the oldest.
fn digest_of_neighbours(store: &Store, open: &[Action]) -> Result<Hash> {
    let ended = store.journal().ended_during(&open[0])?;
    // An action that has been open for too long is given up, which a look must get the chance to do.
    let hour = disk::uptime().as_secs() / 3600;
    let mut digest = blake3::Hasher::new();
    digest.update(&hour.to_le_bytes());
    for other in open.iter().chain(&ended) {
        digest.update(format!("{:?}", (other.id, other.ending, other.ended_at)).as_bytes());
    }
    Ok(digest.finalize())
}

/// Of all that a look at the action goes by. `None` if it has to be looked at in any case.
fn fingerprint(
    store: &Store,
    action: &Action,
    neighbours: &Hash,
    just_scanned: &mut Vec<Root>,
) -> Result<Option<Hash>> {
    let run = Run::of(store.settings(), action);
    // All that keeps it open then is a process that may be gone by now.
    if run.as_ref().is_some_and(|run| run.ended_at().is_some()) {
        return Ok(None);
    }
    let Some(before) = store.journal().open_snapshot(action.id)? else {
        return Ok(None);
    };
    let now = before
        .again(store, Ask::OnlyLocal, None, just_scanned)?
        .snapshot;
    let facts = (action.id, neighbours, now, run.map(|run| run.stamps()));
    Ok(Some(blake3::hash(format!("{facts:?}").as_bytes())))
}
