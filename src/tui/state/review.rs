//! A plan under review: the request, what it came to, and how far the person has got with it.

use std::sync::Arc;

use super::{Cursor, Place, Tally};
use crate::model::{Noise, Worth};
use crate::recover::{Choice, Plan, Progress, Request, Step, Verdict, Warning};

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

/// Whether a folder comes or goes, and `next` is inside it.
fn is_told_by(step: &Step, next: &Step) -> bool {
    let paths = step.subject.file().zip(next.subject.file());
    let is_made = step.now.is_absent() && step.target.is_folder();
    let is_removed = step.now.is_folder() && step.target.is_absent();
    (is_made || is_removed) && paths.is_some_and(|(folder, next)| next.starts_with(folder))
}

/// The places of the steps that are left to do, and how many of noise were left out. Noise stays where there is nothing else.
fn steps_to_tell(plan: &Plan, noise: Noise) -> (Vec<usize>, usize) {
    let steps = &plan.steps;
    let mut places: Vec<_> = (0..steps.len())
        .filter(|at| steps[*at].verdict != Verdict::Done)
        .collect();
    let all = places.len();
    if places.iter().any(|at| steps[*at].worth != Worth::Noise) {
        places.retain(|at| noise.admits(steps[*at].worth) || steps[*at].falls_short());
    }
    let folded = all - places.len();
    (places, folded)
}

impl Sheet {
    /// As in the timeline, a folder counts only if nothing in it does.
    pub(crate) fn of(mut plan: Plan, noise: Noise) -> Self {
        // The tally counts those files with the rest.
        plan.warnings
            .retain(|warning| !matches!(warning, Warning::Unlisted(_)));
        let (places, folded) = steps_to_tell(&plan, noise);
        let mut rows = Vec::new();
        let mut unlisted = 0;
        let mut tally = Tally::of_bulk(&plan);
        for (nth, &at) in places.iter().enumerate() {
            let step = &plan.steps[at];
            let next = places.get(nth + 1).map(|next| &plan.steps[*next]);
            let is_routine = step.verdict == Verdict::Restore;
            if is_routine && next.is_some_and(|next| is_told_by(step, next)) {
                // One row stands for all the inside of a repository.
                if step.subject.file().is_some_and(|it| it.ends_with(".git")) {
                    rows.push(at);
                }
                continue;
            }
            let holds_bulk = plan.bulk.is_some() && is_routine && step.target.is_folder();
            if !holds_bulk {
                tally.add(step);
            }
            if is_routine && step.subject.is_git_file() {
                unlisted += 1;
            } else {
                rows.push(at);
            }
        }
        rows.sort_by_key(|at| {
            let step = &plan.steps[*at];
            (
                step.conflict().is_none(),
                step.verdict == Verdict::Restore,
                step.worth,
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
        Self {
            request,
            sheet: None,
            cursor: Cursor::default(),
            is_shown: false,
            went_stale: false,
            error: None,
            last_choice: None,
            progress: None,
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
