//! A plan and what came of it, as text or as JSON.

use std::collections::BTreeMap;

use anstyle::Style;
use anyhow::Result;
use bstr::ByteVec;
use serde::Serialize;
use serde_json::json;

use super::comparison::{Comparison, Reader};
use super::output::{BOLD, CYAN, DIM, GREEN, Out, RED, YELLOW};
use super::{Exit, json, rows};
use crate::model::{Action, ActionId, Kind, Subject, Worth};
use crate::recover::{ContentReader, Ended, Failure, Plan, Step, Verdict};
use crate::store::Store;
use crate::text::{count, shorten, visible};

/// Of the steps that went as planned. Every step that did not is listed.
const MOST_STEPS_SHOWN: usize = 20;
const COMMAND_COLUMNS: usize = 100;

/// After this many bytes of diffs, the remaining steps go without.
const MOST_DIFF_BYTES: usize = 32 << 20;

#[derive(Serialize)]
struct ReportForm<'r> {
    applied: bool,
    result: &'static str,
    complete: bool,
    fingerprint: &'r str,
    id: Option<ActionId>,
    actions: Vec<ActionId>,
    steps: Vec<json::StepForm<'r>>,
    failures: Vec<serde_json::Value>,
    warnings: Vec<String>,
}

pub(super) struct Report<'a> {
    pub store: &'a Store<'a>,
    pub plan: &'a Plan,
    /// `None` for a dry run that nothing stands in the way of.
    pub ended: Option<&'a Ended>,
    pub is_dry_run: bool,
    pub has_notable_steps: bool,
}

impl Report<'_> {
    fn failures(&self) -> &[Failure] {
        match self.ended {
            Some(Ended::Applied { failures, .. }) => failures,
            _ => &[],
        }
    }

    pub(super) fn exit(&self) -> Exit {
        match self.ended {
            Some(Ended::Refused | Ended::Stale) => Exit::Refused,
            _ if self.plan.falls_short() || !self.failures().is_empty() => Exit::Partly,
            _ => Exit::Done,
        }
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.plan
            .steps
            .iter()
            .filter(|step| step.verdict != Verdict::Done)
    }

    fn comparison<'s>(&'s self, step: &'s Step, reader: &mut ContentReader) -> Comparison<'s> {
        let (now, target) = reader.sides_of(step);
        Comparison {
            rows: rows::of(self.store, &step.subject, &|subject| {
                self.plan.states_of(subject)
            }),
            subject: &step.subject,
            project: &self.plan.project,
            old: (&step.now, now),
            new: (&step.target, target),
        }
    }

    fn step_forms(&self) -> Vec<json::StepForm<'_>> {
        let steps: Vec<_> = self.steps().collect();
        let mut reader = ContentReader::new(self.store);
        let mut forms = Vec::with_capacity(steps.len());
        let mut diff_bytes = 0;
        for run in steps.chunks(ContentReader::RUN) {
            if diff_bytes < MOST_DIFF_BYTES {
                reader.read_ahead(run.iter().flat_map(|step| [&step.now, &step.target]));
            }
            for step in run {
                let diff = (diff_bytes < MOST_DIFF_BYTES && has_diff(step)).then(|| {
                    self.comparison(step, &mut reader)
                        .patch()
                        .into_string_lossy()
                });
                diff_bytes += diff.as_ref().map_or(0, String::len);
                forms.push(json::step(step, self.plan, diff));
            }
        }
        forms
    }

    pub(super) fn as_json(&self, out: &mut Out) -> Result<()> {
        let failure = |failure: &Failure| {
            json::with(
                json::subject(&failure.subject, &self.plan.project),
                json!({ "reason": failure.reason }),
            )
        };
        let (result, action) = match self.ended {
            None => ("planned", None),
            Some(Ended::Applied { action, .. }) => ("applied", *action),
            Some(Ended::Refused) => ("conflict", None),
            Some(Ended::Stale) => ("stale", None),
        };
        out.json(&ReportForm {
            applied: result == "applied",
            result,
            complete: self.exit() == Exit::Done,
            fingerprint: &self.plan.fingerprint,
            id: action,
            actions: self.plan.actions.iter().map(|action| action.id).collect(),
            steps: self.step_forms(),
            failures: self.failures().iter().map(failure).collect(),
            warnings: self.plan.warnings.iter().map(ToString::to_string).collect(),
        })
    }

    pub(super) fn as_text(&self, out: &mut Out) -> Result<()> {
        let command = match self.plan.actions.as_slice() {
            [only] => format!("  {}", shorten(&visible(command_of(only)), COMMAND_COLUMNS)),
            _ => String::new(),
        };
        out.line(format_args!(
            "{}{command}",
            out.paint(BOLD, self.plan.title())
        ))?;
        self.list_steps(out)?;
        if self.is_dry_run {
            self.show_edits(out)?;
        }
        out.line("")?;
        self.plan
            .warnings
            .iter()
            .try_for_each(|warning| out.styled_line(YELLOW, warning))?;
        self.conclude(out)
    }

    fn show_edits(&self, out: &mut Out) -> Result<()> {
        let is_edit = |step: &&Step| {
            has_diff(step)
                && !step.now.is_absent()
                && !step.target.is_absent()
                && step.subject.git_dir().is_none()
                && !self.is_folded(step)
        };
        let mut reader = ContentReader::new(self.store);
        for step in self.steps().filter(is_edit) {
            out.line("")?;
            self.comparison(step, &mut reader)
                .print(Reader::Person, out)?;
        }
        Ok(())
    }

    fn list_steps(&self, out: &mut Out) -> Result<()> {
        let failed: BTreeMap<&Subject, &str> = self
            .failures()
            .iter()
            .map(|failure| (&failure.subject, failure.reason.as_str()))
            .collect();
        let is_routine =
            |step: &&Step| step.verdict == Verdict::Restore && !failed.contains_key(&step.subject);
        let (mut routine, mut notable): (Vec<_>, Vec<_>) = self
            .steps()
            .filter(|step| !self.is_folded(step) || failed.contains_key(&step.subject))
            .partition(is_routine);
        routine.sort_by_cached_key(|step| (step.worth, step.subject.is_git_file()));
        notable.sort_by_key(|step| step.worth);
        let shown = match self.ended {
            _ if self.is_dry_run => routine.len(),
            Some(Ended::Refused) => 0,
            _ => routine.len().min(MOST_STEPS_SHOWN),
        };
        let print = |step: &Step, out: &mut Out| {
            let (verb, remark) = failed
                .get(&step.subject)
                .map_or((step.verb(), step.remark()), |reason| {
                    ("failed", Some(visible(reason).into_owned()))
                });

            let remark = remark
                .map(|remark| format!("  {}", out.paint(DIM, remark)))
                .unwrap_or_default();
            out.line(format_args!(
                "  {:<10}{}{remark}",
                out.paint(style_of(verb), verb),
                step.label(&self.plan.project)
            ))
        };
        routine[..shown]
            .iter()
            .try_for_each(|step| print(step, out))?;
        if shown > 0 && shown < routine.len() {
            out.styled_line(
                DIM,
                format_args!("  and {}", count(routine.len() - shown, "other")),
            )?;
        }
        notable.iter().try_for_each(|step| print(step, out))?;
        self.sum_up_noise(out)
    }

    /// A plan that has nothing but noise lists it, and so does any plan for what cannot come back.
    fn is_folded(&self, step: &Step) -> bool {
        self.has_notable_steps && step.worth == Worth::Noise && !step.falls_short()
    }

    fn sum_up_noise(&self, out: &mut Out) -> Result<()> {
        let folded: Vec<_> = self.steps().filter(|step| self.is_folded(step)).collect();
        if folded.is_empty() || self.ended == Some(&Ended::Refused) {
            return Ok(());
        }
        let stay = match folded.iter().filter(|step| !step.writes()).count() {
            0 => String::new(),
            staying => format!("; {staying} left as they are now"),
        };
        out.styled_line(
            DIM,
            format_args!(
                "  and {} in logs, caches or build output{stay}",
                count(folded.len(), "path")
            ),
        )
    }

    fn conclude(&self, out: &mut Out) -> Result<()> {
        let plan = self.plan;
        let written = plan.write_count().saturating_sub(self.failures().len());
        let short =
            plan.steps.iter().filter(|step| step.falls_short()).count() + self.failures().len();
        match self.ended {
            Some(Ended::Stale) => out.styled_line(
                RED,
                "Nothing was written: the files are no longer as that plan found them. Above is the plan as it is now.",
            ),
            Some(Ended::Refused) => self.explain_refusal(out),
            _ if written == 0 && short == 0 => self.explain_idleness(out),
            None => out.line(format_args!(
                "Dry run: {} would be made. To apply exactly this, replace --dry-run with --expect {}",
                count(written, "change"),
                out.paint(BOLD, &plan.fingerprint)
            )),
            Some(Ended::Applied { action, .. }) => {
                let back = action.filter(|_| written > 0).map(|id| match plan.kind {
                    Kind::Undo => format!(" `doover redo {id}` takes this back."),
                    _ => format!(" `doover undo {id}` takes this back."),
                });
                let (style, result) = match short {
                    0 if self.exit() == Exit::Done => (GREEN, format!("Done: {}.", count(written, "change"))),
                    0 => (YELLOW, format!("Done in part: {} made, and the rest is beyond undo.", count(written, "change"))),
                    _ => (YELLOW, format!("Done in part: {} made, {short} not.", count(written, "change"))),
                };
                out.line(format_args!("{}{}", out.paint(style, result), back.unwrap_or_default()))
            }
        }
    }

    fn explain_idleness(&self, out: &mut Out) -> Result<()> {
        if self.plan.falls_short() {
            out.styled_line(YELLOW, "Nothing was written: what is left is beyond undo.")
        } else if self.plan.steps.is_empty() {
            out.line("Nothing to do: no change is on record for this.")
        } else {
            out.line("Nothing to do: all that can be taken back already is.")
        }
    }

    fn explain_refusal(&self, out: &mut Out) -> Result<()> {
        let conflicts = self.plan.undecided().count();
        let merging = self
            .plan
            .undecided()
            .filter(|step| step.conflict().is_some_and(|conflict| conflict.merges))
            .count();
        let is_copy = self.plan.kind == Kind::Copy;
        out.styled_line(
            RED,
            format_args!(
                "Nothing was written: {} with later work.",
                count(conflicts, "conflict")
            ),
        )?;
        let options = [
            (
                merging > 0,
                "--merge",
                format!(
                    "keeps the later edits and takes back the rest ({merging} of {conflicts} merge cleanly)"
                ),
            ),
            (
                true,
                "--skip-conflicts",
                "leaves those as they are, and does the rest".to_owned(),
            ),
            (
                !is_copy,
                "--force",
                "overwrites them; what it replaces is saved first".to_owned(),
            ),
            (
                self.plan.kind == Kind::Undo,
                "--to DIR",
                "writes the old files to another folder".to_owned(),
            ),
        ];
        options
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .try_for_each(|(_, option, effect)| {
                out.line(format_args!("  {:<18}{effect}", out.paint(BOLD, option)))
            })
    }
}

fn has_diff(step: &Step) -> bool {
    step.writes() || step.conflict().is_some()
}

/// For a restore, the command that it took back.
fn command_of(action: &Action) -> &str {
    let taken_back = action.description.as_ref();
    taken_back
        .filter(|_| action.kind.is_restore())
        .unwrap_or(&action.command)
}

fn style_of(verb: &str) -> Style {
    match verb {
        "restore" => GREEN,
        "revert" | "merge" | "remove" => CYAN,
        "conflict" | "failed" | "lost" => RED,
        _ => YELLOW,
    }
}
