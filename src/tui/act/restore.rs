//! Every way of getting something back leads through one plan: it is made, shown, decided on, and only then applied.

use std::path::Path;
use std::sync::Arc;

use crate::model::{Action, Kind, Subject};
use crate::recover::browse::Undone;
use crate::recover::{self, Choice, Ended, Outcome, Progress, Request, What};
use crate::text::visible;
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{Dialog, Pane, Place, Purpose, Report, Review, Screen, Sheet, homely};
use crate::tui::work::Lane;
use crate::{disk, record};

impl Console {
    /// What `u` would ask for here.
    fn undo_request(&self) -> Option<Request> {
        let what = match self.place.screen {
            Screen::Plan => return self.review.as_ref().map(|review| review.request.clone()),
            Screen::Timeline if !self.timeline.marks.is_empty() => {
                What::Actions(self.timeline.marks.iter().copied().collect())
            }
            Screen::Timeline => {
                let mut request = Request::new(self.timeline.what()?);
                if let Some(files) = self.current_files() {
                    files.limit(&mut request);
                }
                return Some(request);
            }
            Screen::Lost if !self.lost.marks.is_empty() => {
                What::Picked(self.lost.marks.iter().cloned().collect())
            }
            Screen::Lost => self
                .lost
                .selected()
                .map(|(file, _)| What::Picked(vec![(file.action, file.path.clone())]))?,
            Screen::Found => {
                let (action, found) = self.found.selected()?;
                let mut request = Request::new(What::Actions(vec![action.id]));
                match &found.subject {
                    Subject::Path(path) => request.paths.push(path.clone()),
                    other => request.subjects.push(other.clone()),
                }
                return Some(request);
            }
            Screen::History => {
                let versions = self.versions.as_ref()?;
                let version = versions.selected()?;
                What::Version {
                    action: version.action.id,
                    path: versions.path.clone(),
                    side: version.side,
                }
            }
        };
        Some(Request::new(what))
    }

    /// Whether `r` would redo the selected action, as opposed to the newest undo.
    pub(in crate::tui) fn is_on_redoable(&self) -> bool {
        self.action().is_some_and(|action| {
            let undone = self
                .timeline
                .standing(action.id)
                .map(|standing| standing.undone);
            (action.kind == Kind::Undo) == (undone.unwrap_or_default() == Undone::Not)
        })
    }

    pub(super) fn review_for(&mut self, command: Command) {
        let newest_of_group = self
            .timeline
            .group()
            .filter(|_| command == Command::UndoSession)
            .map(|(_, newest)| newest);
        let what = match (command, self.action().or(newest_of_group)) {
            (Command::Rewind, Some(action)) => What::Since(action.id),
            (Command::UndoSession, Some(action)) => What::Session(action.session.clone()),
            (Command::Redo, Some(action)) if self.is_on_redoable() => What::Redo(action.id),
            (Command::Redo, _) => What::RedoNewest {
                project: self.timeline.query.filter.project.clone(),
            },
            _ => {
                if let Some(request) = self.undo_request() {
                    self.open_review(request);
                }
                return;
            }
        };
        self.open_review(Request::new(what));
    }

    pub(super) fn open_review(&mut self, request: Request) {
        let came_from = self
            .review
            .take()
            .map_or(self.place, |replaced| replaced.came_from);
        self.review = Some(Review::new(request, came_from));
        self.sought.clear();
        self.move_to(Place {
            screen: Screen::Plan,
            focus: Pane::List,
        });
        self.replan();
    }

    pub(in crate::tui) fn close_review(&mut self) {
        self.workers.cancel(Lane::Plan);
        if let Some(review) = self.review.take() {
            self.move_to(review.came_from);
        }
    }

    pub(super) fn replan(&mut self) {
        let noise = self.timeline.noise;
        let Some(request) = self.review.as_ref().map(|review| review.request.clone()) else {
            return;
        };
        self.workers.ask(
            Lane::Plan,
            move |job| {
                let store = job.store()?;
                record::settle(&store)?;
                recover::plan(&store, &request).map(|plan| Sheet::of(plan, noise))
            },
            |console, sheet| {
                if let Some(review) = &mut console.review {
                    review.set_sheet(sheet);
                }
            },
        );
    }

    pub(super) fn ask_for_destination(&mut self) {
        let planned = self
            .review
            .as_ref()
            .and_then(|review| review.sheet.as_ref()?.plan.actions.first());
        let of_group = self.timeline.group().map(|(_, newest)| newest);
        let (project, name) = match planned.or(self.action()).or(of_group) {
            Some(action) => (action.project.clone(), format!("recovered-{}", action.id)),
            None => (self.cwd.clone(), "recovered".to_owned()),
        };
        let suggestion = homely(&project.join(name), &self.settings);
        if let Some(request) = self.undo_request() {
            self.prompt(
                Purpose::Destination(Box::new(request), project),
                &suggestion,
            );
        }
    }

    pub(super) fn write_elsewhere(&mut self, mut request: Request, folder: &Path) {
        request.to = Some(disk::resolve(folder));
        request.choices.clear();
        request.lines.clear();
        request.picks.clear();
        self.open_review(request);
    }

    pub(super) fn choose(&mut self, choice: Choice) {
        let Some(review) = &self.review else { return };
        let Some(step) = review.step() else { return };
        let is_clean = step.conflict().is_some_and(|conflict| conflict.merges);
        match step.subject.file() {
            Some(path)
                if choice == Choice::Merge
                    && (!is_clean || review.request.picks.contains_key(path)) =>
            {
                self.open_overlaps(path.to_owned())
            }
            _ => self.decide(vec![step.subject.clone()], choice),
        }
    }

    pub(super) fn choose_for_all(&mut self) {
        let Some((sheet, choice)) = self
            .review
            .as_ref()
            .and_then(|review| review.sheet.as_ref().zip(review.last_choice))
        else {
            return;
        };
        self.decide(
            sheet
                .plan
                .undecided()
                .map(|step| step.subject.clone())
                .collect(),
            choice,
        );
    }

    pub(super) fn decide(&mut self, subjects: Vec<Subject>, choice: Choice) {
        let Some(review) = &mut self.review else {
            return;
        };
        review
            .request
            .choices
            .extend(subjects.into_iter().map(|subject| (subject, choice)));
        review.last_choice = Some(choice);
        review.went_stale = false;
        self.replan();
    }

    /// A `y` that was typed before the plan was on screen confirms nothing.
    pub(super) fn apply(&mut self) {
        let Some(review) = self.review.as_mut().filter(|review| review.is_shown) else {
            return;
        };
        let Some(expected) = review
            .sheet
            .as_ref()
            .map(|sheet| sheet.plan.fingerprint.clone())
        else {
            return;
        };
        let request = review.request.clone();
        let progress = Arc::new(Progress::default());
        review.progress = Some(progress.clone());
        let noise = self.timeline.noise;
        self.workers.ask(
            Lane::Write,
            move |job| {
                let Outcome { plan, ended } =
                    recover::apply(&job.store()?, &request, Some(&expected), &progress)?;
                Ok((Sheet::of(plan, noise), ended))
            },
            |console, (sheet, ended)| console.conclude(sheet, ended),
        );
    }

    fn conclude(&mut self, sheet: Sheet, ended: Ended) {
        self.notice = None;
        self.look_again();
        let Some(review) = &mut self.review else {
            return;
        };
        let Ended::Applied { action, failures } = ended else {
            review.went_stale = true;
            review.set_sheet(sheet);
            return self.withdraw_overwrites();
        };
        let plan = &sheet.plan;
        let failure = |failure: &recover::Failure| {
            format!(
                "{}: {}",
                failure.subject.label(&plan.project),
                visible(&failure.reason)
            )
        };
        let is_lasting =
            |warning: &&recover::Warning| !matches!(warning, recover::Warning::Unconditional(_));
        self.dialog = Some(Dialog::Report(Report {
            kind: plan.kind,
            title: plan.title(),
            action,
            tally: sheet.tally.clone(),
            destination: review.request.to.clone(),
            is_complete: failures.is_empty() && !plan.falls_short(),
            failures: failures.iter().map(failure).collect(),
            warnings: plan
                .warnings
                .iter()
                .filter(is_lasting)
                .map(ToString::to_string)
                .collect(),
        }));
        self.clear_marks();
        self.close_review();
        self.drop_stale_alarms(&plan.actions);
    }

    /// Looking at a huge restore again takes seconds, during which its files must not still be called gone.
    fn drop_stale_alarms(&mut self, taken_back: &[Action]) {
        self.workers.cancel(Lane::Overview);
        self.workers.cancel(Lane::Standings);
        for action in taken_back {
            self.timeline.standings.remove(&action.id);
            if let Some(overview) = &mut self.overview {
                overview.losses.retain(|loss| loss.action.id != action.id);
            }
        }
    }

    /// A choice to overwrite a file or an overlap was about the lines that were shown, so it is asked for again once they
    /// have changed.
    fn withdraw_overwrites(&mut self) {
        let Some(Review { request, .. }) = &mut self.review else {
            return;
        };
        let overwrites = request
            .choices
            .extract_if(.., |_, choice| *choice == Choice::Overwrite)
            .count();
        let picks = std::mem::take(&mut request.picks);
        if overwrites + picks.len() > 0 {
            self.replan();
        }
    }
}
