//! Deciding what each item of one database becomes.

use std::collections::BTreeMap;

use anyhow::Result;

use super::definition::Merge;
use super::{Clashes, Missing, Resolve, integrity};
use crate::model::{Choice, Engine, ItemId};
use crate::resources::sql::table::item::{self, Item, Items};
use crate::resources::sql::table::shelf::Shelf;

/// One change that is to be taken back.
#[derive(Clone, Debug)]
pub(crate) struct Reversal {
    pub before: Option<Item>,
    pub after: Option<Item>,
    pub missing: Missing,
}

#[derive(Debug)]
pub(crate) struct Decision {
    /// For clashes that have no choice, what overwriting would give.
    pub target: Option<Item>,
    pub clashes: Clashes,
    pub choice: Option<Choice>,
    /// The target's rows are exactly those from before, so they kept their keys then.
    pub(super) is_as_before: bool,
}

/// The choice for an item, given the clashes that it has.
type Chooser<'a> = &'a dyn Fn(&ItemId, &Clashes) -> Option<Choice>;

/// Each item's changes come newest first.
pub(crate) fn decide(
    shelf: &Shelf,
    engine: Engine,
    now: &Items,
    chains: BTreeMap<ItemId, Vec<Reversal>>,
    choose: Chooser,
) -> Result<BTreeMap<ItemId, Decision>> {
    let mut decisions = BTreeMap::new();
    for (id, chain) in chains {
        let chain = still_to_do(joined(chain), now.get(&id));
        let decision = decide_one(shelf, now.get(&id), &chain, &|clashes| choose(&id, clashes))?;
        decisions.insert(id, decision);
    }
    integrity::hold_back(shelf, engine, now, &mut decisions)?;
    for (id, decision) in &mut decisions {
        if decision.clashes.hold_back() {
            decision.choice = choose(id, &decision.clashes).map(|_| Choice::Keep);
        } else if !decision.clashes.left_out.is_empty() {
            decision.choice = decision.choice.or(choose(id, &decision.clashes));
        }
    }
    Ok(decisions)
}

/// Changes with nothing between them become one.
fn joined(chain: Vec<Reversal>) -> Vec<Reversal> {
    let mut joined: Vec<Reversal> = Vec::new();
    for older in chain {
        match joined.last_mut() {
            Some(newer)
                if older.missing == Missing::WasRemovedLater
                    && newer.missing == Missing::WasRemovedLater
                    && item::same(newer.before.as_ref(), older.after.as_ref()) =>
            {
                let passed = std::mem::replace(&mut newer.before, older.before);
                if let Some((before, passed)) = newer.before.as_mut().zip(passed) {
                    before.catch_up_with(&passed);
                }
            }
            _ => joined.push(older),
        }
    }
    joined
}

/// Newer changes that have been taken back already are passed over.
fn still_to_do(mut chain: Vec<Reversal>, now: Option<&Item>) -> Vec<Reversal> {
    let is_here = |link: &Reversal| {
        item::same(now, link.after.as_ref()) || item::same(now, link.before.as_ref())
    };
    let start = chain.iter().position(is_here).unwrap_or(0);
    chain.split_off(start)
}

fn decide_one(
    shelf: &Shelf,
    now: Option<&Item>,
    chain: &[Reversal],
    choose: &dyn Fn(&Clashes) -> Option<Choice>,
) -> Result<Decision> {
    let mut decision = follow(shelf, now, chain, Resolve::TakeTheirs)?;
    if !decision.clashes.any() {
        return Ok(decision);
    }
    let choice = choose(&decision.clashes);
    let resolve = match choice {
        Some(Choice::Keep) => Resolve::KeepOurs,
        Some(Choice::Merge) => Resolve::Merge,
        Some(Choice::Overwrite) | None => Resolve::TakeTheirs,
    };
    if resolve != Resolve::TakeTheirs {
        let resolved = follow(shelf, now, chain, resolve)?;
        let clashes = Clashes {
            taken_keys: resolved.clashes.taken_keys,
            ..decision.clashes
        };
        decision = Decision {
            clashes,
            ..resolved
        };
    }
    if decision.clashes.held.is_some() {
        decision.target = now.cloned();
        decision.is_as_before = false;
    }
    Ok(Decision { choice, ..decision })
}

fn follow(
    shelf: &Shelf,
    now: Option<&Item>,
    chain: &[Reversal],
    resolve: Resolve,
) -> Result<Decision> {
    let mut clashes = Clashes::default();
    let mut target = now.cloned();
    for link in chain {
        let mut merge = Merge {
            shelf,
            resolve,
            missing: link.missing,
            clashes: &mut clashes,
        };
        let mut merged = merge.item(link.after.as_ref(), target.as_ref(), link.before.as_ref())?;
        if let Some(merged) = &mut merged {
            for other in target.iter().chain(&link.before) {
                merged.catch_up_with(other);
            }
        }
        target = merged;
    }
    let oldest = chain.last().and_then(|link| link.before.as_ref());
    Ok(Decision {
        is_as_before: item::same(target.as_ref(), oldest),
        target,
        clashes,
        choice: None,
    })
}
