//! Writing one plan. The order of the writes is what keeps the promises:
//!
//! 1. Save all that will be replaced or removed. Note where files will be staged.
//! 2. Stage each new file beside its place, checking its hash. Meanwhile, journal every change that is to be made.
//! 3. Sync the staged files and the journal.
//! 4. Swap each path in one step, and look at what came out.
//! 5. Drop the links of held files that are back.
//! 6. Write refs and other resources, each only if it still is what was found.
//! 7. Save again what commands that still wait are about to change.
//!
//! A kill leaves whole files. The next restore clears the leftovers, and finishes what the journal says was begun.

use anyhow::Result;

use super::files::FileWork;
use super::save::{self, Saved};
use super::{
    Ended, Outcome, Progress, Results, afterwards, beyond_files, entry, leftovers, notify,
};
use crate::disk;
use crate::model::{Action, ActionId, Blocked, Intent, Step, Verdict, Warning, raw_path};
use crate::record;
use crate::recover::warnings::files_held_open;
use crate::recover::{Extent, Plan};
use crate::store::{Store, diagnostics};

pub(super) fn execute(store: &Store, mut plan: Plan, progress: &Progress) -> Result<Outcome> {
    if !needs_an_entry(store, &plan) {
        let nothing = Ended::Applied {
            action: None,
            failures: Vec::new(),
        };
        return Ok(nothing.with(plan));
    }
    progress.start(plan.write_count());
    beyond_files::prepare(store, &plan)?;
    let awaited = afterwards::links_awaited(store, &plan)?;
    let written = save_and_write_files(store, &mut plan, progress);
    let mut released = afterwards::release_held(store, &plan.steps, &awaited);
    if matches!(written, Ok(Some(_))) {
        released += afterwards::finish_bulk(store, &plan, &awaited)?;
    }
    store.holdings().remove_empty();
    let written = written.map_err(|error| save::explain_if_full(store, &plan, error))?;
    let Some((id, mut results)) = written else {
        return Ok(Ended::Stale.with(plan));
    };
    results.extend(beyond_files::write(store, &mut plan, progress));
    let failures = entry::record_end(store, &plan, id, results).map_err(explain_late_failure)?;
    if save_again_for_waiting(store, &plan) {
        afterwards::release_held(
            store,
            &plan.steps,
            &afterwards::links_awaited(store, &plan)?,
        );
    }
    afterwards::recount_held(store, &plan, id, released)?;
    if let Some(held) = store
        .journal()
        .action(id)?
        .held
        .filter(record::is_worth_saying)
    {
        plan.warnings.push(Warning::StillHeld {
            restore: id,
            bytes: held.bytes,
        });
    }
    notify::agents(store, &plan, &failures)?;
    // The files are back. Without the cache they are merely read again.
    let _ = afterwards::prime_cache(store, &plan, &plan.steps);
    let action = Some(id);
    Ok(Ended::Applied { action, failures }.with(plan))
}

/// True if that was done for any command. The files are back, so a failure must not make it look otherwise.
fn save_again_for_waiting(store: &Store, plan: &Plan) -> bool {
    let written: Vec<_> = plan
        .writes()
        .filter_map(|step| step.subject.file())
        .collect();
    record::save_again_for_waiting(store, &written).unwrap_or_else(|error| {
        diagnostics::note(
            store.settings(),
            "saving for a command that waits",
            format_args!("{error:#}"),
        );
        false
    })
}

fn explain_late_failure(error: anyhow::Error) -> anyhow::Error {
    if !crate::store::is_full(&error) {
        return error;
    }
    anyhow::anyhow!(
        "the files were written, but the store's disk is too full to record how that ended. Free 2 MiB there and run the same command again, which finishes it"
    )
}

fn needs_an_entry(store: &Store, plan: &Plan) -> bool {
    let has_one = plan.resumes.or(plan.extends).is_some();
    has_one || plan.writes().next().is_some() || meets_a_new_loss(store, plan)
}

/// A loss is put on record once, so that the next bare undo goes further back.
fn meets_a_new_loss(store: &Store, plan: &Plan) -> bool {
    let can_be_tried_again =
        |step: &Step| matches!(step.verdict, Verdict::Blocked(Blocked::Unreachable(_)));
    let is_first_try = |action: &Action| {
        let restores = store.journal().standing_restores(action.id);
        action.destroys && restores.is_ok_and(|restores| restores.is_empty())
    };
    plan.extent == Extent::Whole
        && plan.falls_short()
        && !plan.steps.iter().any(can_be_tried_again)
        && plan.actions.iter().any(is_first_try)
}

/// `None` if a path is no longer what the plan found. Then, and after an error, nothing has changed.
fn save_and_write_files(
    store: &Store,
    plan: &mut Plan,
    progress: &Progress,
) -> Result<Option<(ActionId, Results)>> {
    if save::displaced(store, plan)? == Saved::Stale {
        return Ok(None);
    }
    let mut held_open = Vec::new();
    let written = write_files(store, plan, progress, &mut held_open);
    plan.warnings.append(&mut held_open);
    written
}

/// Adds to `held_open` the files that processes have open just before they are swapped.
fn write_files(
    store: &Store,
    plan: &Plan,
    progress: &Progress,
    held_open: &mut Vec<Warning>,
) -> Result<Option<(ActionId, Results)>> {
    let token = disk::now_ns();
    let mut work = FileWork::new(store, plan, token, progress);
    let folders = work.touched_folders().into_iter();
    let mut staging = Staging {
        store,
        plan,
        intent: Intent {
            token,
            folders: folders
                .map(|folder| raw_path::bytes(folder).into())
                .collect(),
            unlocked: work.read_only_folders(),
            is_swapping: false,
            is_whole: plan.extent == Extent::Whole,
        },
        entry: None,
    };
    // Looking at every process takes about as long as staging waits for the disk.
    let staged = std::thread::scope(|scope| {
        scope.spawn(|| *held_open = files_held_open(&plan.steps));
        staging.stage(&mut work)
    });
    match staging.entry {
        Some(id) if staged.is_ok() && work.is_as_found() => {
            work.swap(&staging.intent);
            Ok(Some((id, work.finish(store)?)))
        }
        _ => {
            let called_off = staging.call_off();
            staged.and(called_off).map(|()| None)
        }
    }
}

/// A restore up to the moment of its first swap, until when it can be called off.
struct Staging<'a> {
    store: &'a Store<'a>,
    plan: &'a Plan,
    intent: Intent,
    /// The restore's entry in the journal, once it has one.
    entry: Option<ActionId>,
}

impl Staging<'_> {
    fn stage(&mut self, work: &mut FileWork) -> Result<()> {
        let store = self.store;
        self.note_intent(self.plan.resumes)?;
        work.find_objects(store)?;
        work.stage_during(store, &self.intent, || {
            self.entry = Some(entry::record_start(store, self.plan, &self.intent)?);
            store.settle_writes();
            Ok(())
        })?;
        self.intent.is_swapping = true;
        self.note_intent(self.entry)
    }

    fn note_intent(&self, restore: Option<ActionId>) -> Result<()> {
        let store = self.store;
        store.write_durably(|| store.journal().set_intent(restore, &self.intent))
    }

    fn call_off(mut self) -> Result<()> {
        let journal = self.store.journal();
        self.intent.is_swapping = false;
        leftovers::clear_staged(&self.intent);
        self.store.write(|| {
            if self.plan.resumes.is_some() {
                return journal.set_intent(self.plan.resumes, &self.intent);
            }
            if let Some(id) = self.entry.filter(|_| self.plan.extends.is_none()) {
                journal.erase(id)?;
            }
            journal.end_intent()
        })
    }
}
