//! One look at what an action has changed so far, with all that its snapshot, its shell and its trace say of whose each
//! change is.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::attribute::{Party, Role};
use super::timing::{End, Prompt, Timing, Wait};
use super::worth::is_noisy_file;
use crate::model::{
    Action, Change, ChangeKind, Doubt, Ending, Gap, GapCause, Method, Origin, Subject, Watch,
    sqlite_family,
};
use crate::resources::{Ask, Found, git};
use crate::snapshot::{Folded, Root, Snapshot};
use crate::store::Store;
use crate::text::visible_path;
use crate::trace::{Additions, Run, Trace, Witness};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// The action is over.
    Last,
    Meanwhile,
}

pub(super) struct Looker<'a> {
    pub store: &'a Store<'a>,
    pub action: &'a Action,
    pub run: Option<&'a Run>,
    /// With nothing masked, if it is known.
    pub command: Option<&'a str>,
    pub look: Look,
}

pub(super) struct Findings {
    /// In the order of their subjects, like `by_others`.
    pub changes: Vec<Change>,
    pub by_others: Vec<Change>,
    /// The rest of a huge delete.
    pub folded: Folded,
    pub watch: Watch,
    /// Of this look, not of the snapshot.
    pub gaps: Vec<Gap>,
    pub bytes_read: u64,
}

impl Findings {
    /// What could not be seen now is looked for again later.
    pub(super) fn is_blind(&self) -> bool {
        self.gaps.iter().any(|gap| gap.why == GapCause::Unlisted)
            || self.changes.iter().any(Change::locks_a_folder)
    }
}

impl Looker<'_> {
    /// `just_scanned` saves several looks at one project from each walking it.
    pub(super) fn findings(
        &self,
        before: &Snapshot,
        just_scanned: &mut Vec<Root>,
    ) -> Result<Findings> {
        let store = self.store;
        let ask = match self.look {
            Look::Last => Ask::Everything,
            Look::Meanwhile => Ask::OnlyLocal,
        };
        let command = self
            .command
            .map(|command| (command, self.action.cwd.as_path()));
        let after = before.again(store, ask, command, just_scanned)?;
        // Read after the disk, so that it knows of all that the look has found.
        let trace = match self.run {
            Some(run) => Trace::of(run)?,
            None => None,
        };
        let mut folded = Folded::new(is_noisy_file);
        // A trace and an earlier look are both compared with the changes one by one.
        let may_fold = trace.is_none() && self.action.counts.total() == 0;
        let folding = may_fold.then_some(&mut folded);
        let mut found = store.read(|| before.changed_files(&after.snapshot, store, folding))?;
        let witness = trace
            .as_ref()
            .map(|trace| Witness::of(trace, found.iter().map(|found| &found.change)));
        let additions = match &witness {
            Some(witness) => {
                let earlier = store.journal().changes(self.action.id)?;
                witness.add_changes(store, &mut found, &earlier)?
            }
            None => Additions::default(),
        };
        let sides = [before, &after.snapshot].map(|side| side.with_roots(&additions.companions));
        store.read(|| sides[0].complete_changes(&sides[1], store, &mut found))?;

        let mut changes = self.with_origins(found, before, witness.as_ref());
        let mut by_others = additions.by_others;
        by_others.extend(changes.extract_if(.., |change| change.origin == Origin::Others));
        by_others.sort_by(|one, other| one.subject.cmp(&other.subject));
        let watch = self.watch(before, witness);
        let mut gaps = after.gaps;
        gaps.extend(watch.missed_calls.then(gap_in_trace));
        if self.is_stale() {
            let what = || "what was changed while the command waited to start".to_owned();
            Gap::note(&mut gaps, GapCause::Stale, what);
        }
        Ok(Findings {
            changes,
            by_others,
            folded,
            watch,
            gaps,
            bytes_read: after.bytes_read + additions.bytes_read,
        })
    }

    fn with_origins(
        &self,
        found: Vec<Found>,
        before: &Snapshot,
        witness: Option<&Witness>,
    ) -> Vec<Change> {
        let timing = Timing::of(&found, self.end(before), self.wait(before));
        // All that outlives such a command is followed, so what is not seen after its end is not its work.
        let has_only_survivors = witness.is_some()
            && !before.detaches
            && self.look == Look::Meanwhile
            && self.action.ended_at.is_some();
        let by_time = |found: &Found| match timing.origin_of(found) {
            Origin::Uncertain(Doubt::EndUnknown) if has_only_survivors => Origin::Others,
            origin => origin,
        };
        let with_origin = |one: Found| {
            let seen = witness.and_then(|witness| witness.origin_of(&one.change));
            Change {
                origin: seen.unwrap_or_else(|| by_time(&one)),
                ..one.change
            }
        };
        let mut changes: Vec<Change> = found.into_iter().map(with_origin).collect();
        if self.is_stale() {
            doubt_what_the_snapshot_says(&mut changes, witness);
        }
        keep_companions_together(&mut changes);
        git::settle_index_entries(&mut changes);
        if !before.runs_git && Party::of(self.action).role == Role::Opaque {
            git::doubt_commits_and_worktrees(self.store.settings(), &mut changes);
        }
        changes
    }

    fn end(&self, before: &Snapshot) -> End {
        let reported = (self.action.ended_at).filter(|_| self.action.ending == Ending::Finished);
        let is_as_reported = self.look == Look::Last
            && (self.action.status.is_some() || !self.action.watch.has_true_end);
        match (reported, self.run.and_then(Run::ended_at)) {
            (Some(_), _) if is_as_reported => End::Now,
            _ if before.detaches && self.look == Look::Meanwhile => End::Unknown,
            (_, Some(end)) | (Some(end), _) => End::At(end),
            (None, None) => End::Unknown,
        }
    }

    fn is_stale(&self) -> bool {
        self.run.is_some_and(Run::is_stale)
    }

    fn has_true_start(&self) -> bool {
        self.run.is_some_and(Run::has_started)
    }

    fn wait(&self, before: &Snapshot) -> Option<Wait> {
        let action = self.action;
        let is_needed = action.ending == Ending::Finished && !self.has_true_start();
        Some(Wait {
            snapshot_ready: before.ready_at,
            reported_end: action.ended_at.filter(|_| is_needed)?,
            duration: Duration::from_millis(action.duration_ms?.try_into().ok()?),
            prompt: if action.watch.prompt_waited {
                Prompt::Waited
            } else {
                Prompt::NotReported
            },
        })
    }

    fn watch(&self, before: &Snapshot, witness: Option<Witness>) -> Watch {
        const MOST_PLACES: usize = 8;
        // The single files among the guesses are many, and are spoken of as a kind.
        let is_folder = |root: &&Root| root.node.as_ref().is_some_and(|node| node.is_folder());
        let guessed = before
            .roots
            .iter()
            .filter(|root| !root.reach.is_named())
            .filter(is_folder);
        let known = &self.action.watch;
        let seen = witness.map_or_else(Watch::default, |witness| witness.watch);
        Watch {
            method: match seen.method {
                Method::Hooks if self.has_true_start() => Method::Shell,
                method => method,
            },
            places: guessed
                .take(MOST_PLACES)
                .map(|root| visible_path(&root.path).into_owned())
                .collect(),
            has_true_end: known.has_true_end,
            prompt_waited: known.prompt_waited && !self.has_true_start(),
            ..seen
        }
    }
}

/// For a command of whose file calls some or all could not be written down.
pub(super) fn gap_in_trace() -> Gap {
    Gap {
        why: GapCause::Untraced,
        count: 1,
        names: vec!["files outside the project".to_owned()],
    }
}

/// For a snapshot from before a wait. Only a complete trace knows better what the command found, and only of files.
fn doubt_what_the_snapshot_says(changes: &mut [Change], witness: Option<&Witness>) {
    let is_complete = witness.is_some_and(|witness| witness.watch.is_complete());
    for change in changes.iter_mut().filter(|it| it.origin.is_certain()) {
        let is_known =
            is_complete && change.origin == Origin::Seen && change.subject.file().is_some();
        if !is_known {
            change.origin = Origin::Uncertain(Doubt::BeforeTheStart);
        }
    }
}

/// An unchanged file is on record only as a part of its database or its git folder, so it goes where their changes go.
fn keep_companions_together(changes: &mut [Change]) {
    for at in 0..changes.len() {
        let is_companion = changes[at].kind() == ChangeKind::Unchanged;
        let Some(path) = changes[at].subject.file().filter(|_| is_companion) else {
            continue;
        };
        let origin_of = |member: PathBuf| {
            let subject = Subject::Path(member);
            let change = &changes[changes
                .binary_search_by(|it| it.subject.cmp(&subject))
                .ok()?];
            (change.kind() != ChangeKind::Unchanged).then_some(change.origin)
        };
        let of_database = sqlite_family(path).into_iter().find_map(origin_of);
        if let Some(origin) =
            of_database.or((changes[at].origin == Origin::Others).then_some(Origin::Inferred))
        {
            changes[at].origin = origin;
        }
    }
}
