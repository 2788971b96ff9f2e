//! `undo` and `redo`: from arguments to a request.

use anyhow::Result;

use super::output::{self, Out};
use super::report::Report;
use super::{Context, Exit, arguments};
use crate::model::Worth;
use crate::recover::{self, Ended, Lines, Policy, Request, Verdict, What};
use crate::store::Store;
use crate::text::visible_path;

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
        tables: arguments.table.clone(),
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
    request.asker = crate::record::asker(&context.settings, &context.cwd);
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
        has_notable_steps: plan
            .steps
            .iter()
            .any(|step| step.worth != Worth::Noise && step.verdict != Verdict::Done),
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
