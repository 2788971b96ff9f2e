//! Putting on record what an action changed, at its end or whenever someone looks while that is unknown.

use std::fs::File;
use std::time::Duration;

use anyhow::Result;

use super::harm;
use super::look::{Findings, Look, Looker};
use super::neighbours::Neighbours;
use super::worth::{self, TakenAway};
use crate::disk;
use crate::model::{
    Action, Change, Counts, Doubt, Ending, Gap, GapCause, Origin, Timestamp, Watch,
};
use crate::resources::Ask;
use crate::snapshot::{Root, Snapshot};
use crate::store::content::Damaged;
use crate::store::{self, Store};
use crate::trace::{Run, Session};

/// An action whose end never comes is looked at for this long. After that it would only be blamed for other work.
const LONGEST_WATCH: Duration = Duration::from_secs(12 * 3600);

/// Brings up to date the changes of every action that has no certain end. Call it before showing or undoing anything.
pub(crate) fn settle(store: &Store) -> Result<()> {
    let mut just_scanned = Vec::new();
    for listed in store.journal().unsettled()? {
        look_meanwhile(store, &listed, &mut just_scanned)?;
    }
    Ok(())
}

/// [`settle`] lets a full disk pass, so that what is on record can still be read. A plan must not: it would leave out all
/// that an open action has changed since. Fails if that is so for an action that `matters`.
pub(crate) fn ensure_settled(store: &Store, matters: impl Fn(&Action) -> bool) -> Result<()> {
    if store.room() > 0 {
        return Ok(());
    }
    let mut just_scanned = Vec::new();
    for listed in store.journal().unsettled()?.iter().filter(|it| matters(it)) {
        if let Some(mut open) = Open::take(store, listed)?
            && let Err(error) = open.conclude(Look::Meanwhile, &mut just_scanned)
            && store::is_full(&error)
        {
            anyhow::bail!(
                "the disk that holds {} is too full to record what #{} changed. Nothing was changed. Free some room there and try again",
                crate::text::visible_path(store.dir()),
                listed.id
            );
        }
    }
    Ok(())
}

/// False if the action's record could not be brought up to date. What it has can still be shown and undone.
pub(super) fn look_meanwhile(
    store: &Store,
    listed: &Action,
    just_scanned: &mut Vec<Root>,
) -> Result<bool> {
    let Some(mut open) = Open::take(store, listed)? else {
        return Ok(false);
    };
    match open.conclude(Look::Meanwhile, just_scanned) {
        Err(error) if store::is_full(&error) || error.is::<Damaged>() => Ok(false),
        concluded => concluded.map(|_| true),
    }
}

/// An action whose changes are not final. No one else looks at its run meanwhile.
pub(super) struct Open<'a> {
    store: &'a Store<'a>,
    pub action: Action,
    pub run: Option<Run>,
    /// Its command with nothing masked, if the hook was told it. It may hold the password of a database.
    pub command: Option<String>,
    _lock: Option<File>,
}

#[derive(Default)]
pub(super) struct Concluded {
    pub bytes_read: u64,
    /// What was destroyed without having been saved, and has not been named to the person yet.
    pub losses: Vec<Gap>,
    pub only_copies: TakenAway,
}

impl<'a> Open<'a> {
    /// Gives the action as it is once any other look at it is over. `None` if it has been erased.
    pub(super) fn take(store: &'a Store<'a>, listed: &Action) -> Result<Option<Self>> {
        const PATIENCE: Duration = Duration::from_secs(300);
        let lock = match Run::of(store.settings(), listed) {
            Some(run) => run.lock(PATIENCE)?,
            None => None,
        };
        Ok(store.journal().find(listed.id)?.map(|action| Self {
            store,
            run: lock
                .as_ref()
                .and_then(|_| Run::of(store.settings(), &action)),
            action,
            command: None,
            _lock: lock,
        }))
    }

    pub(super) fn snapshot(&self) -> Result<Option<Snapshot>> {
        self.store.journal().open_snapshot(self.action.id)
    }

    /// Closes an action that never ran.
    pub(super) fn dismiss(&mut self) -> Result<()> {
        let journal = self.store.journal();
        let before = self.snapshot()?;
        let action = &mut self.action;
        action.gaps.clear();
        action.counts = Counts::default();
        action.destroys = false;
        action.held = None;
        action.watch.by_others = 0;
        self.store.write(|| {
            journal.set_changes(action.id, &[])?;
            journal.set_changes_by_others(action.id, &[])?;
            journal.drop_open_snapshot(action.id)?;
            journal.update(action)
        })?;
        before.map_or(Ok(()), |before| self.release(&before))
    }

    /// Whether an action that was reported as denied left its mark all the same.
    pub(super) fn seems_to_have_run(&self) -> Result<bool> {
        let store = self.store;
        if self.run.as_ref().is_some_and(Run::has_started) {
            return Ok(true);
        }
        let Some(mut before) = self.snapshot()? else {
            return Ok(false);
        };
        before.roots.retain(|root| root.reach.is_named());
        before.readings = Default::default();
        let after = before.again(store, Ask::OnlyLocal, None, &mut Vec::new())?;
        let mut found = Vec::new();
        for one in before.changed_files(&after.snapshot, store, None)? {
            let origin = Origin::Uncertain(Doubt::EndUnknown);
            found.push(Change {
                origin,
                ..one.change
            });
        }
        let unexplained = Neighbours::of(store, &self.action)?.own_changes(found, &[])?;
        // An overlapping action may have left the changes of these paths to this one.
        let overlaps = store.journal().last_id()? > self.action.id;
        Ok(unexplained
            .iter()
            .any(|change| overlaps || change.after.is_absent()))
    }

    pub(super) fn conclude(
        &mut self,
        look: Look,
        just_scanned: &mut Vec<Root>,
    ) -> Result<Concluded> {
        let store = self.store;
        let Some(before) = self.snapshot()? else {
            return self.conclude_unsaved(look);
        };
        let as_listed = self.action.clone();
        let is_given_up = is_old(&self.action, &before);
        if is_given_up {
            self.stop_waiting_for_the_end();
        }
        let looker = Looker {
            store,
            action: &self.action,
            run: self.run.as_ref(),
            command: self.command.as_deref(),
            look,
        };
        let mut findings = looker.findings(&before, just_scanned)?;
        let is_final =
            is_given_up || self.is_over(look, &before, &findings.watch) && !findings.is_blind();
        note_gaps_of_look(&mut self.action, &findings.gaps);
        let batch = store.contents().batch();
        let mut held = findings.folded.take_held();
        let closing = is_final.then_some(as_listed.id);
        before.secure(store, &mut findings.changes, &batch, &mut held, closing)?;
        before.secure(store, &mut findings.by_others, &batch, &mut held, closing)?;
        self.action.held = held.sum(store.settings());
        // These may run git, which should not happen while the journal is locked.
        worth::assess(store, &self.action, &mut findings.changes, &before)?;
        self.action.destroys = harm::destroys(store, &self.action, &findings.changes);

        let concluded = batch.commit(store, || {
            let journal = store.journal();
            // The hook that closes it may have come first while this was only a look.
            if look == Look::Meanwhile && journal.find(as_listed.id)?.as_ref() != Some(&as_listed) {
                return Ok(Concluded::default());
            }
            let concluded = self.put_on_record(findings)?;
            if look == Look::Last || self.action != as_listed {
                journal.update(&self.action)?;
            }
            if is_final {
                journal.drop_open_snapshot(as_listed.id)?;
            }
            Ok(concluded)
        })?;
        if is_final {
            self.release(&before)?;
        }
        Ok(concluded)
    }

    fn conclude_unsaved(&mut self, look: Look) -> Result<Concluded> {
        if look == Look::Last {
            self.action.destroys |= harm::destroys(self.store, &self.action, &[]);
            self.store.journal().update(&self.action)?;
        }
        Ok(Concluded::default())
    }

    fn stop_waiting_for_the_end(&mut self) {
        self.action.ended_at.get_or_insert_with(Timestamp::now);
        if self.action.ending == Ending::Open {
            self.action.ending = Ending::Interrupted;
        }
    }

    /// Whether nothing of the command can still be running.
    fn is_over(&self, look: Look, before: &Snapshot, watch: &Watch) -> bool {
        let action = &self.action;
        let has_ended =
            look == Look::Last || action.ending == Ending::Finished || action.watch.has_true_end;
        let has_survivors = |run: &Run| run.has_trace() && run.has_survivors();
        let may_run_on_unseen = before.detaches && !watch.is_complete();
        has_ended && !may_run_on_unseen && !self.run.as_ref().is_some_and(has_survivors)
    }

    /// Writes the action's own changes and those set apart.
    fn put_on_record(&mut self, findings: Findings) -> Result<Concluded> {
        let journal = self.store.journal();
        let id = self.action.id;
        let earlier = journal.changes(id)?;
        let found = findings.changes.len();
        let mut changes = findings.changes;
        let mut by_others = findings.by_others;
        if !(changes.is_empty() && by_others.is_empty() && earlier.is_empty()) {
            let neighbours = Neighbours::of(self.store, &self.action)?;
            changes = neighbours.own_changes(changes, &earlier)?;
            by_others = neighbours.own_changes(by_others, &[])?;
        }
        let mut counts = Counts::of(&changes);
        let mut only_copies = TakenAway::default();
        let home = &self.store.settings().user_home;
        let note = |change: &Change| only_copies.note(change, &self.action.project, home);
        if findings.folded.is_empty() {
            changes.iter().for_each(note);
            if !are_the_same(&changes, &earlier) {
                journal.set_changes(id, &changes)?;
            }
        } else {
            counts += findings.folded.journal(self.store, id, &changes, note)?;
        }
        if self.action.watch.by_others + by_others.len() > 0
            && !are_the_same(&by_others, &journal.changes_by_others(id)?)
        {
            journal.set_changes_by_others(id, &by_others)?;
        }
        let action = &mut self.action;
        action.watch = findings.watch;
        action.watch.by_others = Counts::of(&by_others).total();
        action.counts = counts;
        if changes.len() != found || !earlier.is_empty() {
            action.destroys = harm::destroys(self.store, action, &changes);
        }
        Ok(Concluded {
            bytes_read: findings.bytes_read,
            losses: note_losses(action, &changes),
            only_copies,
        })
    }

    /// Lets go of all that was kept only in case the command needed it.
    fn release(&mut self, before: &Snapshot) -> Result<()> {
        let settings = self.store.settings();
        if let Some(run) = self.run.take() {
            if let Some(session) = Session::of(settings, &self.action.session) {
                session.withdraw(&run);
            }
            run.remove();
        }
        before.release_survivors(self.store, self.action.id)
    }
}

/// By the machine's uptime, which no one sets. After a restart, nothing of the command is left.
fn is_old(action: &Action, before: &Snapshot) -> bool {
    match before.uptime {
        Some(then) => (disk::uptime().checked_sub(then)).is_none_or(|age| age > LONGEST_WATCH),
        None => action.started_at.age() > LONGEST_WATCH,
    }
}

fn are_the_same(new: &[Change], old: &[Change]) -> bool {
    let is_the_same = |(new, old): (&Change, &Change)| {
        new.subject == old.subject
            && new.origin == old.origin
            && new.before.same(&old.before)
            && new.after.same(&old.after)
    };
    new.len() == old.len() && new.iter().zip(old).all(is_the_same)
}

/// Most gaps of a look only mean that a state afterwards is not saved. These few belong to the action.
fn note_gaps_of_look(action: &mut Action, gaps: &[Gap]) {
    use GapCause::{ReadFailedAfter, Stale, Untraced};
    let lasts = |gap: &&Gap| matches!(gap.why, ReadFailedAfter | Stale | Untraced);
    for gap in gaps.iter().filter(lasts) {
        Gap::merge(&mut action.gaps, gap);
    }
}

/// Adds to the action's gaps what was destroyed without having been saved, and gives the part that is news.
fn note_losses(action: &mut Action, changes: &[Change]) -> Vec<Gap> {
    let known: Vec<GapCause> = action.gaps.iter().map(|gap| gap.why).collect();
    let mut news = Vec::new();
    for change in changes {
        let Some(why) = change.lost() else { continue };
        let name = || change.subject.label("/".as_ref());
        if !known.contains(&why) {
            Gap::note(&mut action.gaps, why, name);
        }
        if !known.contains(&why) || !change.named {
            Gap::note(&mut news, why, name);
        }
    }
    news
}
