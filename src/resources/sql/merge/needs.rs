//! Keeping an item that later work has come to need, and leaving out what cannot stand without something that is gone.

use std::collections::{BTreeMap, HashSet};

use super::Decision;
use crate::model::{ItemId, ItemKind};
use crate::resources::sql::table::item::{Item, Items, Part};

pub(super) type Decisions = BTreeMap<ItemId, Decision>;

pub(super) fn outcome<'a>(
    now: &'a Items,
    decisions: &'a Decisions,
) -> impl Iterator<Item = (&'a ItemId, &'a Item)> {
    let untouched = now.iter().filter(|(id, _)| !decisions.contains_key(id));
    let decided = decisions.iter();
    untouched.chain(decided.filter_map(|(id, one)| Some((id, one.target.as_ref()?))))
}

/// True if an item was kept, which may in turn need others.
pub(super) fn keep_what_is_needed(now: &Items, decisions: &mut Decisions) -> bool {
    let database = ItemId::of_database();
    let is_going = |id: &ItemId| {
        now.contains_key(id) && decisions.get(id).is_some_and(|one| one.target.is_none())
    };
    let mut needed = BTreeMap::new();
    for (id, item) in outcome(now, decisions) {
        let home = (id.kind != ItemKind::Database).then_some(&database);
        for need in item.needs().chain(home).filter(|need| is_going(need)) {
            needed.insert(need.clone(), format!("{} {id} needs it", id.kind));
        }
    }
    for (id, why) in &needed {
        if let Some(decision) = decisions.get_mut(id) {
            decision.stay(now.get(id), why);
        }
    }
    !needed.is_empty()
}

/// True if an item does not come back after all, which others may in turn need.
pub(super) fn leave_out_what_lacks(now: &Items, decisions: &mut Decisions) -> bool {
    let database = ItemId::of_database();
    let there: HashSet<ItemId> = outcome(now, decisions).map(|(id, _)| id.clone()).collect();
    let mut has_changed = false;
    for (id, decision) in decisions
        .iter_mut()
        .filter(|(_, one)| one.clashes.held.is_none())
    {
        let Some(target) = &mut decision.target else {
            continue;
        };
        let present = now.get(id);
        let is_lacking = |need: &&ItemId| {
            !there.contains(*need)
                && !present.is_some_and(|item| item.needs().any(|own| own == *need))
        };
        let home = Some(&database).filter(|_| present.is_none());
        let lacking = target.core_needs().chain(home).find(is_lacking).cloned();
        if let Some(need) = lacking {
            decision.stay(
                present,
                &format!("it needs {} {need}, which is gone", need.kind),
            );
            has_changed = true;
            continue;
        }
        let lacks = |part: &mut Part| part.needs.iter().any(|need| is_lacking(&need));
        let left_out = target.parts.extract_if(.., lacks);
        decision
            .clashes
            .left_out
            .extend(left_out.map(|part| part.name));
    }
    has_changed
}

impl Decision {
    pub(super) fn stay(&mut self, now: Option<&Item>, why: &str) {
        self.target = now.cloned();
        self.clashes.held = Some(why.to_owned());
        self.is_as_before = false;
    }
}
