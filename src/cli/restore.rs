//! `undo` and `redo`: one plan, as text or as JSON.

use std::collections::BTreeMap;

use anstyle::Style;
use anyhow::Result;
use bstr::ByteSlice;
use serde_json::json;

use super::comparison::{Comparison, Reader};
use super::output::{self, BOLD, CYAN, DIM, GREEN, Out, RED, YELLOW};
use super::{Context, Exit, arguments, json};
use crate::model::{Kind, Subject};
use crate::recover::{self, Ended, Failure, Lines, Plan, Policy, Request, Step, Verdict, What};
use crate::store::Store;
use crate::text::{count, shorten, visible, visible_path};

/// Of the steps that went as planned. Every step that did not is listed.
const MOST_STEPS_SHOWN: usize = 20;
/// After this many bytes of diffs, the remaining steps go without.
const MOST_DIFF_BYTES: usize = 32 << 20;

pub(super) fn undo(context: &Context, arguments: &arguments::Undo, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let what = match context.stretch(&store, &arguments.stretch)? {
        Some(stretch) => stretch,
        None if arguments.ids.is_empty() => What::Newest {
            project: recover::project_here(&store, &context.cwd)?,
        },
        None => {
            let ids = arguments
                .ids
                .iter()
                .map(|when| context.action_at(&store, *when));
            What::Actions(ids.collect::<Result<_>>()?)
        }
    };
    let mut request = Request {
        paths: arguments
            .path
            .iter()
            .map(|path| context.locate(path))
            .collect(),
        to: arguments
            .to
            .as_ref()
            .map(|folder| crate::disk::resolve(&context.cwd.join(folder))),
        ..Request::new(what)
    };
    if !arguments.lines.is_empty() {
        let [file] = request.paths.as_slice() else {
            arguments::refuse("--lines needs exactly one --path")
        };
        anyhow::ensure!(
            file.is_file(),
            "--lines counts the lines of a file as it is now, and {} is not one",
            visible_path(file)
        );
        request
            .lines
            .insert(file.clone(), Lines::Now(arguments.lines.clone()));
    }
    restore(context, &store, request, &arguments.how, out)
}

pub(super) fn redo(context: &Context, arguments: &arguments::Redo, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let what = match arguments.id {
        Some(when) => What::Redo(context.action_at(&store, when)?),
        None => What::RedoNewest {
            project: recover::project_here(&store, &context.cwd)?,
        },
    };
    restore(context, &store, Request::new(what), &arguments.how, out)
}

fn restore(
    context: &Context,
    store: &Store,
    mut request: Request,
    how: &arguments::How,
    out: &mut Out,
) -> Result<Exit> {
    request.policy = Policy {
        merge: how.merge,
        force: how.force,
        skip: how.skip_conflicts,
    };
    let (plan, ended) = if how.dry_run {
        let plan = output::with_progress("Checking", |_| recover::plan(store, &request))?;
        let is_stale = how
            .expect
            .as_ref()
            .is_some_and(|expected| *expected != plan.fingerprint);
        let ended = if is_stale {
            Some(Ended::Stale)
        } else {
            plan.undecided().next().map(|_| Ended::Refused)
        };
        (plan, ended)
    } else {
        let outcome = output::with_progress("Restoring", |progress| {
            recover::apply(store, &request, how.expect.as_deref(), progress)
        })?;
        (outcome.plan, Some(outcome.ended))
    };
    let report = Report {
        store,
        plan: &plan,
        ended: ended.as_ref(),
        is_dry_run: how.dry_run,
    };
    match if context.json {
        report.as_json(out)
    } else {
        report.as_text(out)
    } {
        Err(error) if !output::is_closed_pipe(&error) => Err(error),
        _ => Ok(report.exit()),
    }
}

struct Report<'a> {
    store: &'a Store<'a>,
    plan: &'a Plan,
    /// `None` for a dry run that nothing stands in the way of.
    ended: Option<&'a Ended>,
    is_dry_run: bool,
}

impl Report<'_> {
    fn failures(&self) -> &[Failure] {
        match self.ended {
            Some(Ended::Applied { failures, .. }) => failures,
            _ => &[],
        }
    }

    fn exit(&self) -> Exit {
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

    fn comparison<'s>(&'s self, step: &'s Step) -> Comparison<'s> {
        let (now, target) = step.contents(self.store);
        Comparison {
            subject: &step.subject,
            project: &self.plan.project,
            old: (&step.now, now),
            new: (&step.target, target),
        }
    }

    fn as_json(&self, out: &mut Out) -> Result<()> {
        let mut diff_bytes = 0;
        let mut step_of = |step: &Step| {
            let has_diff =
                diff_bytes < MOST_DIFF_BYTES && (step.writes() || step.conflict().is_some());
            let diff = has_diff.then(|| self.comparison(step).patch().to_str_lossy().into_owned());
            diff_bytes += diff.as_ref().map_or(0, String::len);
            json::step(step, self.plan, diff)
        };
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
        out.json(&json!({
            "applied": result == "applied",
            "result": result,
            "complete": self.exit() == Exit::Done,
            "fingerprint": self.plan.fingerprint,
            "id": action,
            "actions": self.plan.actions.iter().map(|action| action.id).collect::<Vec<_>>(),
            "steps": self.steps().map(&mut step_of).collect::<Vec<_>>(),
            "failures": self.failures().iter().map(failure).collect::<Vec<_>>(),
            "warnings": self.plan.warnings.iter().map(ToString::to_string).collect::<Vec<_>>(),
        }))
    }

    fn as_text(&self, out: &mut Out) -> Result<()> {
        let command = match self.plan.actions.as_slice() {
            [only] => format!(
                "  {}",
                shorten(
                    &visible(
                        only.description
                            .as_ref()
                            .filter(|_| only.kind.is_restore())
                            .unwrap_or(&only.command)
                    ),
                    100
                )
            ),
            _ => String::new(),
        };
        out.line(format_args!(
            "{}{command}",
            out.paint(BOLD, self.plan.title())
        ))?;
        self.list_steps(out)?;
        if self.is_dry_run {
            let is_edit = |step: &&Step| {
                !step.now.is_absent()
                    && !step.target.is_absent()
                    && step.subject.git_dir().is_none()
            };
            for step in self
                .steps()
                .filter(|step| step.writes() || step.conflict().is_some())
                .filter(is_edit)
            {
                out.line("")?;
                self.comparison(step).print(Reader::Person, out)?;
            }
        }
        out.line("")?;
        self.plan
            .warnings
            .iter()
            .try_for_each(|warning| out.styled_line(YELLOW, warning))?;
        self.conclude(out)
    }

    fn list_steps(&self, out: &mut Out) -> Result<()> {
        let failed: BTreeMap<&Subject, &str> = self
            .failures()
            .iter()
            .map(|failure| (&failure.subject, failure.reason.as_str()))
            .collect();
        let is_routine =
            |step: &&Step| step.verdict == Verdict::Restore && !failed.contains_key(&step.subject);
        let (mut routine, notable): (Vec<_>, Vec<_>) = self.steps().partition(is_routine);
        routine.sort_by_cached_key(|step| {
            step.subject
                .file()
                .is_some_and(crate::resources::git::is_inside_git_dir)
        });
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
        notable.iter().try_for_each(|step| print(step, out))
    }

    fn conclude(&self, out: &mut Out) -> Result<()> {
        let plan = self.plan;
        let written = plan.writes().count().saturating_sub(self.failures().len());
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

fn style_of(verb: &str) -> Style {
    match verb {
        "restore" => GREEN,
        "revert" | "merge" | "remove" => CYAN,
        "conflict" | "failed" | "lost" => RED,
        _ => YELLOW,
    }
}
