//! Writing the steps of one database.
//!
//! 1. Read the database, and merge the plan's changes with whatever has been written since the plan was made.
//! 2. Stage what the engine cannot do in its transaction.
//! 3. Lock the tables, read them again, and merge again. Any clash now ends it, with nothing changed.
//! 4. Write, and commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::engine::work::{Targets, Work};
use super::engine::{Listed, Session};
use super::image::{Image, Scope};
use super::merge::{Missing, Reversal, decide};
use super::table::item::{self, Item, Items};
use super::table::shelf::Shelf;
use super::visit::{Purpose, Visit, logins_for};
use crate::model::{Database, Engine, ItemId, ItemKind, State, Step};
use crate::resources::Written;
use crate::store::Store;

const CHANGED: &str = "it changed while the restore was under way, and was left as it is";

type Reversals = BTreeMap<ItemId, Vec<Reversal>>;

struct Restore<'a> {
    shelf: &'a Shelf<'a>,
    engine: Engine,
    /// What the plan found and wants, as changes that are to be taken back.
    wishes: Reversals,
}

#[derive(Default)]
struct Outcome {
    /// The definitions as the server gives them afterwards, if any were written.
    read_back: Option<Items>,
    failures: Vec<(ItemId, anyhow::Error)>,
}

pub(super) fn id_of(step: &Step) -> &ItemId {
    let item = step.subject.database_item();
    &item
        .expect("only items of databases are handed to this module")
        .id
}

pub(super) fn write(store: &Store, database: &Database, steps: &[&Step]) -> Vec<Written> {
    match carry_out(store, database, steps) {
        Ok(outcome) => steps.iter().map(|step| outcome.written(step)).collect(),
        Err(error) => {
            let untouched = format!("nothing in {} was changed", database.name);
            let mut written = vec![Written::Failed(untouched.clone()); steps.len()];
            written[0] = Written::Failed(format!("{error:#}; {untouched}"));
            written
        }
    }
}

fn carry_out(store: &Store, database: &Database, steps: &[&Step]) -> Result<Outcome> {
    let shelf = Shelf::new(store);
    let mut restore = Restore {
        shelf: &shelf,
        engine: database.engine,
        wishes: Reversals::new(),
    };
    for step in steps {
        let wish = Reversal {
            before: Item::of(&step.target)?,
            after: Item::of(&step.now)?,
            missing: Missing::WasRemovedLater,
        };
        restore.wishes.insert(id_of(step).clone(), vec![wish]);
    }
    let logins = logins_for(store, database, &[]);
    let mut visit = Visit::begin(store, database, &logins, None, Purpose::Restore)?;
    let is_new = visit.session.is_none();
    if is_new {
        restore.make_database(&mut visit)?;
    }
    let (_, seen) = visit.image(&shelf)?;
    if is_new {
        restore.allow_for(&seen.items);
    }
    let session = visit.session.as_mut().context("the database is gone")?;
    let targets = restore.targets(&seen.items)?;
    let work = Work::new(&shelf, database.engine, &seen.items, &targets)?;
    let mut outcome = (restore.in_a_transaction(session.as_mut(), &seen, &targets, &work))
        .inspect_err(|_| session.abandon(&work))?;
    if let Some(Err(error)) = work
        .database_removal()
        .map(|sql| visit.run_from_outside(sql))
    {
        outcome.failures.push((ItemId::of_database(), error));
    }
    shelf.commit()?;
    Ok(outcome)
}

impl Restore<'_> {
    fn make_database(&self, visit: &mut Visit) -> Result<()> {
        let id = ItemId::of_database();
        let wish = self.wishes.get(&id).context("the database is gone")?;
        let targets = Targets::from([(id, wish[0].before.clone())]);
        let creation =
            Work::new(self.shelf, self.engine, &Items::new(), &targets)?.database_creation();
        visit.run_from_outside(&creation.context("the database is gone")?)
    }

    /// A database is made with a schema and grants of its own, which are nobody's later work.
    fn allow_for(&mut self, fresh: &Items) {
        for (id, wish) in &mut self.wishes {
            if id.kind <= ItemKind::Extension {
                wish[0].after = fresh.get(id).cloned();
            }
        }
    }

    fn targets(&self, now: &Items) -> Result<Targets> {
        let decisions = decide(
            self.shelf,
            self.engine,
            now,
            self.wishes.clone(),
            &|_, _| None,
        )?;
        let mut targets = Targets::new();
        for (id, decision) in decisions {
            let is_unread = now.get(&id).is_some_and(Item::is_unread);
            ensure!(
                !decision.clashes.any() && !is_unread,
                "{} {id}: {CHANGED}",
                id.kind
            );
            targets.insert(id, decision.target);
        }
        Ok(targets)
    }

    fn in_a_transaction(
        &self,
        session: &mut dyn Session,
        seen: &Image,
        planned: &Targets,
        staged: &Work,
    ) -> Result<Outcome> {
        session.stage(self.shelf, staged)?;
        let locked = session.lock(staged)?;
        let now = self.read_locked(session, seen, &locked)?;
        let is_as_seen = |id: &ItemId| item::same(now.get(id), seen.items.get(id));
        if locked.iter().all(is_as_seen) {
            return self.write(session, staged, planned);
        }
        // A row written since into a table that is dropped would be on record nowhere.
        ensure!(staged.dropped.iter().all(|(id, _)| is_as_seen(id)), CHANGED);
        let targets = self.targets(&now)?;
        let work = Work::new(self.shelf, self.engine, &now, &targets)?;
        ensure!(
            work.made == staged.made && work.written.is_subset(&locked),
            CHANGED
        );
        self.write(session, &work, &targets)
    }

    fn read_locked(
        &self,
        session: &mut dyn Session,
        seen: &Image,
        locked: &BTreeSet<ItemId>,
    ) -> Result<Items> {
        let scope = Scope {
            tables: Some(locked),
            ..Scope::ALL
        };
        let mut fresh = Image::read(session, self.shelf, seen, &scope)?.items;
        let mut now = seen.items.clone();
        for id in locked {
            now.insert(id.clone(), fresh.remove(id).context(CHANGED)?);
        }
        Ok(now)
    }

    fn write(&self, session: &mut dyn Session, work: &Work, targets: &Targets) -> Result<Outcome> {
        self.shelf.commit()?;
        let failures = session.write(self.shelf, work)?;
        let has_defaults = |table: &Listed| {
            let target = targets.get(&table.id).and_then(Option::as_ref);
            target
                .and_then(Item::rows)
                .is_some_and(|rows| rows.has_defaults)
        };
        let scope = Scope {
            wants_rows: &has_defaults,
            ..Scope::ALL
        };
        let read_back = (work.changes_definitions() || !failures.is_empty())
            .then(|| Image::read(session, self.shelf, &Image::default(), &scope));
        // Where the writing is already for good, it must get on record whether or not it can be read back.
        let read_back = match self.engine {
            Engine::Mysql => read_back.and_then(Result::ok),
            _ => read_back.transpose()?,
        };
        session.commit()?;
        Ok(Outcome {
            read_back: read_back.map(|image| image.items),
            failures,
        })
    }
}

impl Outcome {
    fn written(&self, step: &Step) -> Written {
        let id = id_of(step);
        let failure = self.failures.iter().find(|(failed, _)| failed == id);
        let became = self.became(step);
        match (failure, became) {
            (Some((_, error)), Some(became)) if id.kind != ItemKind::Database => {
                Written::FellShort {
                    became,
                    reason: format!("{error:#}"),
                }
            }
            (Some((_, error)), _) => Written::Failed(format!("{error:#}")),
            (None, Some(became)) if !step.target.is_absent() => Written::Became(became),
            (None, _) => Written::AsPlanned,
        }
    }

    /// The definition as it was read back, with the rows that the step wanted: later ones are not the restore's.
    fn became(&self, step: &Step) -> Option<State> {
        let mut item = self.read_back.as_ref()?.get(id_of(step)).cloned();
        if let Some(table) = item.as_mut().and_then(|item| item.table.as_mut())
            && table.rows.is_none()
        {
            let mut versions = [&step.target, &step.now]
                .into_iter()
                .filter_map(|state| Item::of(state).ok()??.table);
            table.rows = versions
                .find(|version| version.cell_names() == table.cell_names())?
                .rows;
        }
        Some(Item::state(item.as_ref()))
    }
}
