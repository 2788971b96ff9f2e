//! `explain`: what the hook would make of a command.

use anyhow::Result;
use serde_json::json;

use super::output::{BOLD, DIM, Out};
use super::{Context, Exit, json};
use crate::model::Subject;
use crate::risk::Access;
use crate::text::{visible, visible_path};
use crate::{disk, record, snapshot};

pub(super) fn explain(context: &Context, words: &[String], out: &mut Out) -> Result<Exit> {
    let command = match words {
        [line] => line.clone(),
        words => shlex::try_join(words.iter().map(String::as_str))?,
    };
    let risk = record::risk_of_command(&context.settings, &command, &context.cwd);
    risk.rule_faults
        .iter()
        .for_each(|fault| super::output::warn(&fault.to_string()));
    let mut projects: Vec<_> = risk
        .projects
        .iter()
        .map(|folder| snapshot::project_of(&disk::resolve(folder), &context.settings))
        .collect();
    projects.dedup();
    let (guesses, named): (Vec<_>, Vec<_>) =
        (risk.targets.iter()).partition(|target| target.access == Access::Likely);
    let named = || named.iter().copied().flat_map(snapshot::saved_for);
    let guesses = || guesses.iter().copied().flat_map(snapshot::saved_for);
    if context.json {
        out.json(&json!({
            "effect": risk.effect,
            "paths": named().chain(guesses()).map(|path| json::path(&path)).collect::<Vec<_>>(),
            "fallback": !projects.is_empty(),
            "likely": guesses().map(|path| json::path(&path)).collect::<Vec<_>>(),
            "projects": projects.iter().map(|path| json::path(path)).collect::<Vec<_>>(),
            "repositories": risk.repositories.iter().map(|path| json::path(path)).collect::<Vec<_>>(),
            "resources": risk.resources,
            "reasons": risk.reasons,
        }))?;
        return Ok(Exit::Done);
    }
    out.field("Effect", out.paint(BOLD, risk.effect))?;
    let saved = named()
        .map(|path| (visible_path(&path).into_owned(), ""))
        .chain(
            projects
                .iter()
                .map(|path| (visible_path(path).into_owned(), "  the whole project")),
        )
        .chain(risk.wide_work_trees.iter().map(|tree| {
            (
                visible_path(&tree.root).into_owned(),
                "  what git tracks there",
            )
        }))
        .chain(risk.repositories.iter().map(|path| {
            (
                visible_path(path).into_owned(),
                "  git's refs, stash and index",
            )
        }))
        .chain(risk.resources.iter().map(|resource| {
            (
                Subject::Custom(resource.clone()).label(&context.cwd),
                "  an outside resource",
            )
        }))
        .chain(guesses().map(|path| (visible_path(&path).into_owned(), "  a guess, saved last")));
    for (at, (name, remark)) in saved.enumerate() {
        out.field(
            if at == 0 { "Saves" } else { "" },
            format_args!("{name}{}", out.paint(DIM, remark)),
        )?;
    }
    if risk.is_opaque() {
        let others = "the project's links and other worktrees, and your shell's and git's settings";
        out.field(
            "",
            format_args!("{others}{}", out.paint(DIM, "  guesses, saved last")),
        )?;
    }
    if !snapshot::is_needed(&risk) {
        out.field("Saves", "nothing")?;
    }
    for (at, reason) in risk.reasons.iter().enumerate() {
        let rule = reason
            .rule
            .as_ref()
            .map(|rule| format!("  rule {}", visible(rule)))
            .unwrap_or_default();
        out.field(
            if at == 0 { "Why" } else { "" },
            format_args!("{}{}", visible(&reason.text), out.paint(DIM, rule)),
        )?;
    }
    Ok(Exit::Done)
}
