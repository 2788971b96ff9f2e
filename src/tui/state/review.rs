//! A plan under review: the request, what it came to, and how far the person has got with it.

use std::sync::Arc;

use super::{Cursor, Place};
use crate::model::{ChangeKind, Node};
use crate::model::{Noise, Worth};
use crate::recover::{Choice, Plan, Progress, Request, Step, Verdict};

/// What a plan does, in numbers. As in the timeline, a folder counts only if nothing in it does.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub restored: usize,
    pub restored_bytes: u64,
    pub reverted: usize,
    pub merged: usize,
    pub overwritten: usize,
    pub removed: usize,
    pub git: usize,
    pub custom: usize,
    pub tables: usize,
    /// Views, types and all else in a database.
    pub definitions: usize,
    pub kept: usize,
    pub lost: usize,
    pub undecided: usize,
}

impl Tally {
    fn add(&mut self, step: &Step) {
        let counter = match (
            &step.verdict,
            step.conflict().and_then(|conflict| conflict.choice),
        ) {
            (Verdict::Done | Verdict::Stays(_), _) => return,
            (Verdict::Lost(_) | Verdict::Blocked(_), _) => &mut self.lost,
            (Verdict::Conflict(_), None) => &mut self.undecided,
            (_, Some(Choice::Keep)) if !step.writes() => &mut self.kept,
            _ if let Some(item) = step.subject.database_item() => match item.id.kind {
                crate::model::ItemKind::Table => &mut self.tables,
                _ => &mut self.definitions,
            },
            _ if step.subject.is_part_of_a_repository() => &mut self.git,
            _ if step.subject.file().is_none() => &mut self.custom,
            (_, Some(Choice::Merge)) => &mut self.merged,
            (_, Some(Choice::Overwrite)) => &mut self.overwritten,
            _ => match ChangeKind::between(&step.now, &step.target) {
                ChangeKind::Created => {
                    self.restored_bytes += step.target.node().map_or(0, Node::size);
                    &mut self.restored
                }
                ChangeKind::Deleted => &mut self.removed,
                _ => &mut self.reverted,
            },
        };
        *counter += 1;
    }
}

/// A plan, laid out to be read.
pub(crate) struct Sheet {
    pub plan: Arc<Plan>,
    /// Places among the plan's steps, those that need attention first.
    pub rows: Vec<usize>,
    /// Routine steps inside a repository, which are counted but not listed.
    pub unlisted: usize,
    /// Steps for noise, which are neither counted nor listed.
    pub folded: usize,
    pub tally: Tally,
    pub has_writes: bool,
    /// Some step is more than routine.
    pub has_remarks: bool,
}

impl Sheet {
    pub(crate) fn of(plan: Plan, noise: Noise) -> Self {
        let (mut rows, mut unlisted, mut tally) = (Vec::new(), 0, Tally::default());
        let mut live: Vec<_> = plan
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.verdict != Verdict::Done)
            .collect();
        let mut folded = 0;
        if live.iter().any(|(_, step)| step.worth != Worth::Noise) {
            folded = live
                .extract_if(.., |(_, step)| {
                    !noise.admits(step.worth) && !step.falls_short()
                })
                .count();
        }
        for (nth, (at, step)) in live.iter().enumerate() {
            let next = live.get(nth + 1).and_then(|(_, next)| next.subject.file());
            let is_routine = step.verdict == Verdict::Restore;
            let only_holds = step
                .subject
                .file()
                .zip(next)
                .is_some_and(|(folder, next)| next.starts_with(folder))
                && [&step.now, &step.target]
                    .iter()
                    .any(|state| state.is_absent())
                && [&step.now, &step.target]
                    .iter()
                    .any(|state| state.is_folder());
            if is_routine && only_holds {
                // One row stands for all the inside of a repository.
                rows.extend(
                    step.subject
                        .file()
                        .is_some_and(|folder| folder.ends_with(".git"))
                        .then_some(*at),
                );
                continue;
            }
            tally.add(step);
            if is_routine && step.subject.is_git_file() {
                unlisted += 1
            } else {
                rows.push(*at)
            }
        }
        rows.sort_by_key(|at| {
            (
                plan.steps[*at].conflict().is_none(),
                plan.steps[*at].verdict == Verdict::Restore,
                plan.steps[*at].worth,
            )
        });
        let has_writes = plan.writes().next().is_some() || plan.resumes.is_some();
        let has_remarks = rows
            .first()
            .is_some_and(|at| plan.steps[*at].verdict != Verdict::Restore);
        Self {
            plan: Arc::new(plan),
            rows,
            unlisted,
            folded,
            tally,
            has_writes,
            has_remarks,
        }
    }

    pub(crate) fn step(&self, row: usize) -> Option<&Step> {
        self.plan.steps.get(*self.rows.get(row)?)
    }
}

pub(crate) struct Review {
    pub request: Request,
    pub sheet: Option<Sheet>,
    pub cursor: Cursor,
    /// This very sheet has been on screen. Until then it cannot be confirmed.
    pub is_shown: bool,
    /// The disk moved after the last sheet was confirmed, and this one took its place.
    pub went_stale: bool,
    pub error: Option<String>,
    pub last_choice: Option<Choice>,
    /// While it is being written.
    pub progress: Option<Arc<Progress>>,
    pub came_from: Place,
}

impl Review {
    pub(crate) fn new(request: Request, came_from: Place) -> Self {
        let (sheet, cursor, error, last_choice, progress) = Default::default();
        Self {
            request,
            sheet,
            cursor,
            is_shown: false,
            went_stale: false,
            error,
            last_choice,
            progress,
            came_from,
        }
    }

    pub(crate) fn step(&self) -> Option<&Step> {
        self.sheet.as_ref()?.step(self.cursor.at)
    }

    /// Goes on to the next conflict that has no choice, if there is one.
    pub(crate) fn set_sheet(&mut self, sheet: Sheet) {
        let is_open = |row| sheet.step(row).is_some_and(Step::is_undecided);
        let last = sheet.rows.len().saturating_sub(1);
        self.cursor.at = super::find_round(sheet.rows.len(), self.cursor.at, 1, is_open)
            .unwrap_or(self.cursor.at.min(last));
        self.sheet = Some(sheet);
        self.is_shown = false;
        self.error = None;
        self.progress = None;
    }
}
