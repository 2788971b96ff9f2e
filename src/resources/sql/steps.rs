//! From the changes of a database's items to the steps of a plan.

use std::collections::BTreeMap;

use anyhow::Result;

use super::engine::Obstacle;
use super::merge::{Clashes, Decision, Missing, Reversal, decide};
use super::table::item::{self, Item, Items};
use super::table::shelf::Shelf;
use super::view;
use super::visit::{Purpose, Visit, logins_for};
use crate::model::{
    Blocked, Cause, Chain, Choice, Conflict, Database, DatabaseItem, GapCause, ItemId, ItemKind,
    Link, State, Step, Subject, Verdict, chains,
};
use crate::resources::{Judge, Site};
use crate::store::Store;
use crate::text::visible;

/// The choice for a subject, given whether its clashes merge.
pub(super) type Chooser<'a> = &'a dyn Fn(&Subject, bool) -> Option<Choice>;

pub(super) fn item_of(chain: &Chain) -> &DatabaseItem {
    let subject = &chain[0].change.subject;
    subject
        .database_item()
        .expect("only items of databases are handed to this module")
}

/// The chains of each database. `all` are in the order of their subjects.
pub(super) fn by_database<'a>(
    all: &'a [&'a Chain],
) -> impl Iterator<Item = (&'a Database, &'a [&'a Chain])> {
    let groups = all.chunk_by(|one, next| item_of(one).database == item_of(next).database);
    groups.map(|group| (&item_of(group[0]).database, group))
}

/// Reads the database as it is now, with the settings of the project in which the action ran.
pub(super) fn items_now(shelf: &Shelf, database: &Database, chain: &Chain) -> Result<Items> {
    let store = shelf.store();
    let site = store.journal().find(chain[0].action)?.map(|action| Site {
        root: action.project,
        folder: action.cwd,
    });
    let logins = logins_for(store, database, site.as_slice());
    let mut visit = Visit::begin(store, database, &logins, site.as_ref(), Purpose::Plan)?;
    Ok(visit.image(shelf)?.1.items)
}

/// The steps for the items in `links`, which are in the order of their subjects.
pub(super) fn plan(judge: &dyn Judge, links: &[Link], choose: Chooser) -> Result<Vec<Step>> {
    if links.is_empty() {
        return Ok(Vec::new());
    }
    // The planner is in the middle of reading the store, and rows have to be put into it.
    let store = Store::open(judge.store().settings())?;
    let shelf = Shelf::new(&store);
    let all: Vec<&Chain> = chains(links).collect();
    let mut steps = Vec::new();
    for (database, chains) in by_database(&all) {
        let planner = Planner {
            shelf: &shelf,
            database,
            choose,
            missing: if judge.is_resuming() {
                Missing::ComesBack
            } else {
                Missing::WasRemovedLater
            },
        };
        let planned =
            items_now(&shelf, database, chains[0]).and_then(|now| planner.steps(&now, chains));
        steps.extend(planned.unwrap_or_else(|error| blocked(database, chains, &error)));
    }
    shelf.commit()?;
    Ok(steps)
}

fn blocked(database: &Database, chains: &[&Chain], error: &anyhow::Error) -> Vec<Step> {
    let reason = match Obstacle::cause_of(error) {
        GapCause::DatabaseStopped => format!("{database} is not running. Start it, and undo again"),
        GapCause::DatabaseRefused => format!(
            "{database} refused every login that doover could find. Put its URL in DATABASE_URL, and undo again"
        ),
        _ => format!("{database}: {error:#}"),
    };
    let step = |chain: &&Chain| {
        let verdict = Verdict::Blocked(Blocked::Unreachable(reason.clone()));
        unwritten(chain, chain[0].change.after.clone(), verdict)
    };
    chains.iter().map(step).collect()
}

fn unwritten(chain: &Chain, now: State, verdict: Verdict) -> Step {
    let oldest = &chain[chain.len() - 1].change;
    Step::new(oldest.subject.clone(), now, oldest.before.clone(), verdict)
}

/// Puts back what `wanted` has and the item now lacks, and leaves all that it has.
fn only_what_is_missing(wanted: Option<&Item>) -> Reversal {
    Reversal {
        before: wanted.cloned(),
        after: wanted.cloned(),
        missing: Missing::ComesBack,
    }
}

pub(super) struct Planner<'a> {
    pub shelf: &'a Shelf<'a>,
    pub database: &'a Database,
    pub choose: Chooser<'a>,
    pub missing: Missing,
}

impl Planner<'_> {
    pub(super) fn steps(&self, now: &Items, chains: &[&Chain]) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let mut reversals = BTreeMap::new();
        let mut pending = BTreeMap::new();
        for &chain in chains {
            let id = &item_of(chain).id;
            let own = self.reversals(chain)?;
            match self.obstacle(id, now.get(id), &own)? {
                Some(verdict) => steps.push(unwritten(chain, Item::state(now.get(id)), verdict)),
                None => {
                    reversals.insert(id.clone(), own);
                    pending.insert(id, chain);
                }
            }
        }
        let choose = |id: &ItemId, clashes: &Clashes| {
            (self.choose)(&pending[id][0].change.subject, clashes.merge_cleanly())
        };
        let decide = |reversals| decide(self.shelf, self.database.engine, now, reversals, &choose);
        let mut decisions = decide(reversals.clone())?;
        let mut doubts = BTreeMap::new();
        for (id, decision) in &decisions {
            let Some(doubt) = self.doubt(pending[id], now.get(id), decision)? else {
                continue;
            };
            if doubt.is_kept() {
                let wanted = decision.target.as_ref().or(now.get(id));
                reversals.insert(id.clone(), vec![only_what_is_missing(wanted)]);
            }
            doubts.insert(id.clone(), doubt);
        }
        if doubts.values().any(Conflict::is_kept) {
            decisions = decide(reversals)?;
        }
        for (id, decision) in decisions {
            let doubt = doubts.remove(&id);
            steps.push(self.step(pending[&id], now.get(&id), decision, doubt)?);
        }
        Ok(steps)
    }

    /// The conflict of a change that may be someone else's, if taking it back would delete or overwrite anything.
    fn doubt(
        &self,
        chain: &Chain,
        now: Option<&Item>,
        decision: &Decision,
    ) -> Result<Option<Conflict>> {
        let Some(doubt) = chain.iter().find_map(|link| link.change.origin.doubt()) else {
            return Ok(None);
        };
        let takes_away = view::takes_away(self.shelf, now, decision.target.as_ref())?;
        Ok(takes_away.then(|| Conflict {
            cause: doubt.into(),
            merges: false,
            choice: (self.choose)(&chain[0].change.subject, false),
        }))
    }

    fn reversals(&self, chain: &Chain) -> Result<Vec<Reversal>> {
        let mut reversals: Vec<Reversal> = Vec::new();
        let mut missing = self.missing;
        for (nth, Link { change, .. }) in chain.iter().enumerate() {
            let before = match change.before {
                State::Unread => Some(Item::unread()),
                _ => Item::of(&change.before)?,
            };
            let after = Item::of(&change.after)?;
            // A stretch in which the rows are not known is passed over. Whatever went in it comes back.
            if before.as_ref().is_some_and(Item::is_unread) && nth + 1 < chain.len() {
                missing = Missing::ComesBack;
                continue;
            }
            if change.after == State::Unread || after.as_ref().is_some_and(Item::is_unread) {
                missing = Missing::ComesBack;
            }
            reversals.push(Reversal {
                before,
                after: after.filter(|item| !item.is_unread()),
                missing: std::mem::replace(&mut missing, self.missing),
            });
        }
        Ok(reversals)
    }

    /// The verdict, if it is clear without a look at any row.
    fn obstacle(
        &self,
        id: &ItemId,
        now: Option<&Item>,
        chain: &[Reversal],
    ) -> Result<Option<Verdict>> {
        let goal = chain.last().and_then(|oldest| oldest.before.as_ref());
        let is_hopeless = |item: &Item| !item.can_be_made() && id.kind != ItemKind::Database;
        if goal.is_some_and(Item::is_unread) {
            return Ok(Some(Verdict::Lost(GapCause::DatabaseUnsaved)));
        }
        if item::same(now, goal) {
            return Ok(None);
        }
        if goal.is_some_and(is_hopeless) {
            return Ok(Some(Verdict::Lost(GapCause::DatabaseUnsaved)));
        }
        if now.is_some_and(is_hopeless) {
            return Ok(Some(Verdict::Blocked(Blocked::Unreadable)));
        }
        for block in goal.map_or(&[][..], Item::blocks) {
            if !self.shelf.has(&block.hash)? {
                return Ok(Some(Verdict::Lost(GapCause::Damaged)));
            }
        }
        Ok(None)
    }

    fn step(
        &self,
        chain: &Chain,
        now: Option<&Item>,
        decision: Decision,
        doubt: Option<Conflict>,
    ) -> Result<Step> {
        let subject = &chain[0].change.subject;
        let target = decision.target.as_ref();
        let is_behind = now
            .zip(target)
            .is_some_and(|(now, target)| now.is_behind(target));
        let changes = is_behind || !item::same(now, target);
        let mut step = Step::new(
            subject.clone(),
            Item::state(now),
            Item::state(target),
            Verdict::Restore,
        );
        let mut notes = Vec::new();
        let mut conflict = doubt;
        if decision.clashes.any() {
            notes.push(decision.clashes.describe());
            // What a key holds back stays, whatever is chosen about the doubt.
            if doubt.is_none() || decision.clashes.hold_back() {
                conflict = Some(Conflict {
                    cause: self.cause(chain, &decision.clashes)?,
                    merges: doubt.is_none() && decision.clashes.merge_cleanly(),
                    choice: decision.choice,
                });
            }
        }
        if let Some(conflict) = conflict {
            step.verdict = Verdict::Conflict(conflict);
            step.writes_the_rest = changes;
        } else if !changes {
            step.verdict = Verdict::Done;
        }
        if changes && !step.is_undecided() {
            notes.extend(view::outlook(self.shelf, now, target)?);
        }
        step.note = (!notes.is_empty()).then(|| visible(&notes.join("; ")).into_owned());
        Ok(step)
    }

    fn cause(&self, chain: &Chain, clashes: &Clashes) -> Result<Cause> {
        if clashes.rows == 0 && clashes.whole.is_none() {
            return Ok(Cause::InTheWay);
        }
        if chain.iter().any(|link| link.change.after == State::Unread) {
            return Ok(Cause::UncertainEnd);
        }
        let journal = self.shelf.store().journal();
        let later = journal.changes_of(&chain[0].change.subject, chain[0].action)?;
        // A later action may have changed other rows of the table, so it is only named as the last that is known.
        Ok(Cause::Unrecorded(later.last().map(|last| last.action)))
    }
}
